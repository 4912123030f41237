//! Tells which of a child's calls the sandbox denies, though the user could have made them.

use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};

use rustix::fs::Access;

use super::call::Intent;
use super::listener::Answer;
use crate::sys::Denials;
use crate::sys::sandbox::Paths;
use crate::sys::system::read;
use crate::sys::system::rules::Sockets;

pub struct Policy {
    /// All by their real paths.
    writable: Vec<PathBuf>,
    surrounding: Vec<PathBuf>,
    toolchain: Vec<PathBuf>,
    /// Where the child writes to copies of its own.
    pub private: Vec<PathBuf>,
    sockets: Sockets,
    refuses_unix_sockets: bool,
    /// No read-only mount stops changes of a file's mode, owner or times, so the monitor must.
    pub guards_metadata: bool,
}

impl Policy {
    pub fn new(paths: &Paths, sockets: Sockets, guards_metadata: bool) -> Self {
        let real = |folders: &[PathBuf]| folders.iter().flat_map(|folder| folder.canonicalize()).collect();
        Self {
            writable: real(&paths.writable),
            surrounding: real(&paths.surrounding),
            toolchain: real(&paths.toolchain),
            private: Vec::new(),
            sockets,
            refuses_unix_sockets: sockets.excludes_unix(),
            guards_metadata,
        }
    }

    /// Adds to `denials` what the call is denied. Most denials are the kernel's, and there the answer is to continue.
    pub fn decide(&self, intent: Intent, denials: &mut Denials) -> Answer {
        let may_write = |path: &Path| rustix::fs::access(path, Access::WRITE_OK).is_ok();
        let (file, is_possible, is_guarded) = match intent {
            Intent::OpenSocket { is_unix } => {
                let is_refused = self.sockets == Sockets::None || (is_unix && self.refuses_unix_sockets);
                denials.connections.socket |= is_refused;
                return if is_refused { Answer::Refuse } else { Answer::Continue };
            }
            Intent::ConnectToPath(_) | Intent::ConnectToName(_) if self.sockets == Sockets::Any => {
                return Answer::Continue;
            }
            Intent::ConnectToPath(path) => {
                let is_socket = path.metadata().is_ok_and(|file| file.file_type().is_socket());
                denials.connections.socket |= is_socket && !lies_in(&path, &self.writable);
                return Answer::Continue;
            }
            Intent::ConnectToName(name) => {
                denials.connections.socket |= read("/proc/self/net/unix").contains(&format!(" @{name}\n"));
                return Answer::Continue;
            }
            Intent::Move { from, to } => {
                // Each private copy is a mount of its own, and cannot move a real folder either.
                let [left, entered] = [&from, &to].map(|path| self.private_folder_of(path));
                if left != entered || (left.is_some() && from.is_dir()) {
                    denials.file.get_or_insert(to);
                }
                return Answer::Continue;
            }
            Intent::ChangeMetadata(None) if self.guards_metadata => return Answer::Refuse,
            Intent::ChangeMetadata(None) => return Answer::Continue,
            Intent::ChangeMetadata(Some(file)) => (file, true, self.guards_metadata),
            Intent::Write(file) => {
                // A device or a stream, such as `/dev/tty`, may be missing under any other runner too.
                let is_possible =
                    (file.is_file() || file.is_dir()) && !file.starts_with("/proc") && may_write(&file);
                (file, is_possible, false)
            }
            Intent::ChangeEntry(file) => {
                let is_possible = file.parent().is_some_and(|folder| folder.is_dir() && may_write(folder));
                (file, is_possible, false)
            }
        };
        // The surrounding folders may lie in a private one, and Landlock cannot make an exception for them.
        let is_surrounding = lies_in(&file, &self.surrounding);
        if lies_in(&file, &self.writable) || (!is_surrounding && self.has_private_copy(&file)) {
            return Answer::Continue;
        }
        if is_possible && !self.is_a_tools_cache(&file) {
            denials.file.get_or_insert(file);
        }
        if is_guarded || is_surrounding { Answer::Refuse } else { Answer::Continue }
    }

    fn private_folder_of(&self, file: &Path) -> Option<&PathBuf> {
        self.private.iter().find(|folder| file.starts_with(folder) && !lies_in(file, &self.writable))
    }

    /// In a user namespace, an overlay copies no file or folder that has another owner or group than the user's.
    fn has_private_copy(&self, file: &Path) -> bool {
        let Some(top) = self.private_folder_of(file).filter(|_| !lies_in(file, &self.toolchain)) else {
            return false;
        };
        let user = (rustix::process::geteuid().as_raw(), rustix::process::getegid().as_raw());
        let mut copied = file.ancestors().take_while(|path| path != top).flat_map(Path::symlink_metadata);
        user.0 == 0 || copied.all(|entry| (entry.uid(), entry.gid()) == user)
    }

    /// cargo and Python do the same whether or not they can write there.
    fn is_a_tools_cache(&self, file: &Path) -> bool {
        let in_toolchain =
            self.toolchain.iter().find_map(|home| file.strip_prefix(home).ok()?.iter().next()?.to_str());
        in_toolchain.is_some_and(|name| name.starts_with('.') || ["registry", "git", "tmp"].contains(&name))
            || file.iter().any(|name| name == "__pycache__")
    }
}

fn lies_in(file: &Path, folders: &[PathBuf]) -> bool {
    folders.iter().any(|folder| file.starts_with(folder))
}
