//! Reads from a child's system call what the child is about to do.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use libc::*;

/// The flags of `open` with which a file may change.
pub const WRITING: [c_int; 4] = [O_WRONLY, O_RDWR, O_CREAT, O_TRUNC];

/// Which arguments name a file.
#[derive(Clone, Copy)]
pub enum Operand {
    Path(usize),
    /// A folder's descriptor, and in the next argument a path from there.
    At(usize),
    Descriptor,
}

/// Whether a call on a symlink acts on what that points to.
#[derive(Clone, Copy)]
pub enum Follows {
    Always,
    Never,
    /// Unless this argument holds `AT_SYMLINK_NOFOLLOW`.
    ByFlag(usize),
}

/// The kinds of system call that the sandbox may deny.
#[derive(Clone, Copy)]
pub enum Kind {
    /// With its flags in this argument.
    Open(Operand, usize),
    /// `openat2`, whose third argument points to its flags.
    OpenHow,
    Write(Operand),
    Create(Operand),
    Remove(Operand),
    Rename(Operand, Operand),
    Link(Operand, Operand),
    Metadata(Operand, Follows),
    Socket,
    Bind,
    Connect,
}

use Follows::{Always, ByFlag, Never};
use Operand::{At, Descriptor, Path as Named};

const CALLS: &[(c_long, Kind)] = &[
    (SYS_openat, Kind::Open(At(0), 2)),
    (SYS_openat2, Kind::OpenHow),
    (SYS_mkdirat, Kind::Create(At(0))),
    (SYS_mknodat, Kind::Create(At(0))),
    (SYS_symlinkat, Kind::Create(At(1))),
    (SYS_linkat, Kind::Link(At(0), At(2))),
    (SYS_unlinkat, Kind::Remove(At(0))),
    (SYS_renameat2, Kind::Rename(At(0), At(2))),
    // Landlock covers it only from Linux 6.2.
    (SYS_truncate, Kind::Metadata(Named(0), Always)),
    (SYS_fchmod, Kind::Metadata(Descriptor, Always)),
    (SYS_fchmodat, Kind::Metadata(At(0), Always)),
    (SYS_fchown, Kind::Metadata(Descriptor, Always)),
    (SYS_fchownat, Kind::Metadata(At(0), ByFlag(4))),
    (SYS_utimensat, Kind::Metadata(At(0), ByFlag(3))),
    (SYS_setxattr, Kind::Metadata(Named(0), Always)),
    (SYS_lsetxattr, Kind::Metadata(Named(0), Never)),
    (SYS_fsetxattr, Kind::Metadata(Descriptor, Always)),
    (SYS_removexattr, Kind::Metadata(Named(0), Always)),
    (SYS_lremovexattr, Kind::Metadata(Named(0), Never)),
    (SYS_fremovexattr, Kind::Metadata(Descriptor, Always)),
    // `fchmodat2`, `setxattrat` and `removexattrat`, which have these numbers on every architecture.
    (452, Kind::Metadata(At(0), ByFlag(3))),
    (463, Kind::Metadata(At(0), ByFlag(2))),
    (466, Kind::Metadata(At(0), ByFlag(2))),
    (SYS_socket, Kind::Socket),
    (SYS_bind, Kind::Bind),
    (SYS_connect, Kind::Connect),
    #[cfg(not(target_arch = "riscv64"))]
    // The libc crate has no name for `renameat` on every architecture that has the call.
    (if cfg!(target_arch = "x86_64") { 264 } else { 38 }, Kind::Rename(At(0), At(2))),
];

/// The system calls that newer architectures do without.
#[cfg(target_arch = "x86_64")]
const OLDER_CALLS: &[(c_long, Kind)] = &[
    (SYS_open, Kind::Open(Named(0), 1)),
    (SYS_creat, Kind::Write(Named(0))),
    (SYS_mkdir, Kind::Create(Named(0))),
    (SYS_mknod, Kind::Create(Named(0))),
    (SYS_symlink, Kind::Create(Named(1))),
    (SYS_link, Kind::Link(Named(0), Named(1))),
    (SYS_unlink, Kind::Remove(Named(0))),
    (SYS_rmdir, Kind::Remove(Named(0))),
    (SYS_rename, Kind::Rename(Named(0), Named(1))),
    (SYS_chmod, Kind::Metadata(Named(0), Always)),
    (SYS_chown, Kind::Metadata(Named(0), Always)),
    (SYS_lchown, Kind::Metadata(Named(0), Never)),
    (SYS_utime, Kind::Metadata(Named(0), Always)),
    (SYS_utimes, Kind::Metadata(Named(0), Always)),
    (SYS_futimesat, Kind::Metadata(At(0), Always)),
];
#[cfg(not(target_arch = "x86_64"))]
const OLDER_CALLS: &[(c_long, Kind)] = &[];

/// The calls that read a file or ask about it.
pub const LOOKS: &[(c_long, Operand)] = &[
    (SYS_openat, At(0)),
    (SYS_statx, At(0)),
    (SYS_faccessat, At(0)),
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    (SYS_newfstatat, At(0)),
    #[cfg(target_arch = "x86_64")]
    (SYS_open, Named(0)),
    #[cfg(target_arch = "x86_64")]
    (SYS_stat, Named(0)),
    #[cfg(target_arch = "x86_64")]
    (SYS_access, Named(0)),
];

/// Each with its number.
pub fn kinds() -> impl Iterator<Item = (c_long, Kind)> {
    CALLS.iter().chain(OLDER_CALLS).copied()
}

/// A system call that has not begun yet.
pub struct Call {
    pub thread: u32,
    pub number: c_long,
    pub args: [u64; 6],
}

/// What a call would do if nothing denied it. Paths are absolute, and lead through no symlink.
#[derive(Debug, PartialEq)]
pub enum Intent {
    /// Changes the content of a file that exists.
    Write(PathBuf),
    /// Adds an entry to a folder, or removes or replaces one.
    ChangeEntry(PathBuf),
    /// Gives a file another name, which works only within one mount.
    Move {
        from: PathBuf,
        to: PathBuf,
    },
    /// Changes a file's mode, owner, times, length or attributes. None if the file cannot be told.
    ChangeMetadata(Option<PathBuf>),
    OpenSocket {
        is_unix: bool,
    },
    ConnectToPath(PathBuf),
    /// To a Unix socket that has a name, and no file.
    ConnectToName(String),
}

impl Call {
    /// Empty for a call that would change nothing, as the removal of a file that does not exist.
    pub fn intents(&self) -> Vec<Intent> {
        let exists = |path: &PathBuf| path.symlink_metadata().is_ok();
        let entry = |operand| self.file(operand, false);
        let open = |operand, flags: c_int| {
            let file = WRITING.iter().any(|flag| flags & flag != 0).then(|| self.file(operand, true))??;
            match (exists(&file), flags & O_CREAT != 0) {
                (true, true) if flags & O_EXCL != 0 => None,
                (true, _) if file.is_dir() && flags & O_TMPFILE != O_TMPFILE => None,
                (true, _) => Some(Intent::Write(file)),
                (false, creates) => creates.then_some(Intent::ChangeEntry(file)),
            }
        };
        let intent = kinds().find(|(number, _)| *number == self.number).map(|(_, kind)| kind);
        Vec::from_iter(match intent {
            None => None,
            Some(Kind::Open(operand, flags)) => open(operand, self.args[flags] as c_int),
            Some(Kind::OpenHow) => self
                .memory(self.args[2], 4)
                .and_then(|flags| open(At(0), c_int::from_le_bytes(flags.try_into().ok()?))),
            Some(Kind::Write(operand)) => open(operand, O_CREAT),
            Some(Kind::Create(operand)) => entry(operand).filter(|new| !exists(new)).map(Intent::ChangeEntry),
            Some(Kind::Remove(operand)) => entry(operand).filter(exists).map(Intent::ChangeEntry),
            Some(kind @ (Kind::Rename(from, to) | Kind::Link(from, to))) => {
                let Some((from, to)) = entry(from).zip(entry(to)) else { return Vec::new() };
                let removed =
                    Some(from.clone()).filter(|from| matches!(kind, Kind::Rename(..)) && exists(from));
                let changed = removed.into_iter().chain([to.clone()]).map(Intent::ChangeEntry);
                return changed.chain([Intent::Move { from, to }]).collect();
            }
            Some(Kind::Metadata(operand, follows)) => {
                let follows = match follows {
                    Always => true,
                    Never => false,
                    ByFlag(flags) => self.args[flags] as c_int & AT_SYMLINK_NOFOLLOW == 0,
                };
                let file = self.file(operand, follows);
                file.as_ref().is_none_or(exists).then_some(Intent::ChangeMetadata(file))
            }
            Some(Kind::Socket) => Some(Intent::OpenSocket { is_unix: self.args[0] as c_int == AF_UNIX }),
            Some(Kind::Bind) => match self.unix_address() {
                Some(Intent::ConnectToPath(path)) if !exists(&path) => Some(Intent::ChangeEntry(path)),
                _ => None,
            },
            Some(Kind::Connect) => self.unix_address(),
        })
    }

    pub fn file_looked_at(&self) -> Option<PathBuf> {
        self.file(LOOKS.iter().find(|(number, _)| *number == self.number)?.1, false)
    }

    pub fn lists_a_folder(&self) -> bool {
        self.number == SYS_openat && self.args[2] as c_int & O_DIRECTORY != 0
    }

    /// What connecting to the call's address would mean, if that is a Unix socket's.
    fn unix_address(&self) -> Option<Intent> {
        let address = self.memory(self.args[1], size_of::<sockaddr_un>().min(self.args[2] as usize))?;
        Some(match address.strip_prefix(&(AF_UNIX as u16).to_ne_bytes())? {
            [] => return None,
            [0, name @ ..] => Intent::ConnectToName(String::from_utf8_lossy(name).into_owned()),
            path => Intent::ConnectToPath(self.resolve(AT_FDCWD, until_zero(path), true)?),
        })
    }

    fn file(&self, operand: Operand, follows: bool) -> Option<PathBuf> {
        let (folder, address) = match operand {
            Named(path) => (AT_FDCWD, self.args[path]),
            At(folder) => (self.args[folder] as c_int, self.args[folder + 1]),
            Descriptor => (self.args[0] as c_int, 0),
        };
        let path = if address == 0 { Vec::new() } else { self.memory(address, PATH_MAX as usize)? };
        self.resolve(folder, until_zero(&path), follows)
    }

    /// An empty `path` stands for the descriptor `folder` itself.
    fn resolve(&self, folder: c_int, path: &Path, follows: bool) -> Option<PathBuf> {
        let own = PathBuf::from(format!("/proc/{}", self.thread));
        let stream =
            ["/dev/stdin", "/dev/stdout", "/dev/stderr"].iter().position(|name| path == Path::new(name));
        let path = match (path.strip_prefix("/proc/self"), path.strip_prefix("/dev/fd")) {
            _ if let Some(number) = stream => own.join(format!("fd/{number}")),
            (Ok(rest), _) => own.join(rest),
            (_, Ok(rest)) => own.join("fd").join(rest),
            _ if path.is_absolute() => path.to_owned(),
            _ => {
                let link =
                    if folder == AT_FDCWD { own.join("cwd") } else { own.join(format!("fd/{folder}")) };
                // A pipe's or a socket's link holds no path, and stands for no file.
                Path::new("/proc").join(fs::read_link(link).ok()?).join(path).components().collect()
            }
        };
        let unfollowed = usize::from(!follows && path.file_name().is_some());
        let mut ancestors = path.ancestors().skip(unfollowed);
        let (real, rest) =
            ancestors.find_map(|known| Some((known.canonicalize().ok()?, path.strip_prefix(known).ok()?)))?;
        Some(real.components().chain(rest.components()).collect())
    }

    /// Fewer bytes where the thread's memory ends sooner.
    fn memory(&self, address: u64, length: usize) -> Option<Vec<u8>> {
        let mut bytes = vec![0; length];
        let read =
            File::open(format!("/proc/{}/mem", self.thread)).ok()?.read_at(&mut bytes, address).ok()?;
        bytes.truncate(read);
        Some(bytes)
    }
}

fn until_zero(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes.split(|byte| *byte == 0).next().unwrap_or_default()))
}

#[cfg(test)]
mod tests {
    use std::ffi::CString;
    use std::os::fd::AsRawFd;

    use super::*;

    #[test]
    fn a_call_is_read_as_what_it_would_change() {
        let temp = tempfile::tempdir().unwrap();
        let folder = temp.path().canonicalize().unwrap();
        fs::write(folder.join("old"), "").unwrap();
        std::os::unix::fs::symlink("old", folder.join("link")).unwrap();
        let open = File::open(&folder).unwrap();
        let intents = |number, name: &str, rest: [c_int; 2]| {
            let name = CString::new(name).unwrap();
            let args = [open.as_raw_fd() as u64, name.as_ptr() as u64, rest[0] as u64, rest[1] as u64, 0, 0];
            Call { thread: std::process::id(), number, args }.intents()
        };
        let [old, new, link] = ["old", "new", "link"].map(|name| move |folder: &Path| folder.join(name));
        assert_eq!(intents(SYS_openat, "link", [O_WRONLY, 0]), [Intent::Write(old(&folder))]);
        assert_eq!(intents(SYS_openat, "./new", [O_CREAT, 0]), [Intent::ChangeEntry(new(&folder))]);
        assert_eq!(intents(SYS_unlinkat, "link", [0, 0]), [Intent::ChangeEntry(link(&folder))]);
        assert_eq!(intents(SYS_utimensat, "link", [0, 0]), [Intent::ChangeMetadata(Some(old(&folder)))]);
        assert_eq!(
            intents(SYS_utimensat, "link", [0, AT_SYMLINK_NOFOLLOW]),
            [Intent::ChangeMetadata(Some(link(&folder)))]
        );
        assert_eq!(intents(SYS_fchmod, "", [0, 0]), [Intent::ChangeMetadata(Some(folder.clone()))]);
        let idle = [
            (SYS_openat, "old", O_RDONLY),
            (SYS_openat, "new", O_WRONLY),
            (SYS_openat, "old", O_CREAT | O_EXCL),
            (SYS_openat, ".", O_WRONLY),
            (SYS_mkdirat, "old", 0),
            (SYS_unlinkat, "new", 0),
            (SYS_fchmodat, "new", 0),
        ];
        for (number, name, flags) in idle {
            assert_eq!(intents(number, name, [flags, 0]), [], "{number} {name}");
        }
    }
}
