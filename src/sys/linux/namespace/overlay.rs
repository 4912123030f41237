//! Copy-on-write views of the folders to which tests commonly write, such as `/tmp` and the home folder.
//!
//! A test sees the real content, and its own changes. Those are kept in memory, and end with the mount namespace.

use std::fs::{self, File};
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::{Path, PathBuf};

use rustix::fs::CWD;
use rustix::mount::{self, MountFlags, MoveMountFlags, OpenTreeFlags, UnmountFlags};

pub struct Overlay {
    /// The folder that takes the changes. No path leads there.
    changes: File,
}

impl Overlay {
    /// Covers `folder`, but for the `exposed` folders in it, which stay as they are.
    /// Returns None, with nothing changed, where the system does not allow that.
    pub fn mount(folder: &Path, exposed: &[PathBuf]) -> io::Result<Option<Self>> {
        let mut exposed = Vec::from_iter(exposed.iter().filter(|path| path.starts_with(folder)));
        exposed.sort();
        let whole_tree =
            OpenTreeFlags::OPEN_TREE_CLONE | OpenTreeFlags::OPEN_TREE_CLOEXEC | OpenTreeFlags::AT_RECURSIVE;
        let trees = exposed.iter().map(|path| mount::open_tree(CWD, *path, whole_tree));
        let (Ok(trees), Ok(real)) = (trees.collect::<Result<Vec<OwnedFd>, _>>(), File::open(folder)) else {
            return Ok(None);
        };
        if mount::mount("tmpfs", folder, "tmpfs", MountFlags::NOSUID | MountFlags::NODEV, c"size=1g").is_err()
        {
            return Ok(None);
        }
        let Ok(overlay) = Self::over(&real, folder) else {
            mount::unmount(folder, UnmountFlags::DETACH)?;
            return Ok(None);
        };
        for (tree, path) in trees.iter().zip(exposed) {
            mount::move_mount(tree, "", CWD, path, MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH)?;
        }
        Ok(Some(overlay))
    }

    /// `folder` is an empty file system by now, which hides the `real` one.
    fn over(real: &File, folder: &Path) -> io::Result<Self> {
        let [changes, work] = ["changes", "work"].map(|name| {
            fs::create_dir(folder.join(name))?;
            File::open(folder.join(name))
        });
        let (changes, work) = (changes?, work?);
        // Without these attributes, which tmpfs has from Linux 6.6, a real folder could not be replaced.
        rustix::fs::fsetxattr(&work, "user.crucible", b"", rustix::fs::XattrFlags::empty())?;
        changes.set_permissions(real.metadata()?.permissions())?;
        let [lower, upper, work] = [real, &changes, &work].map(path_of);
        let options =
            std::ffi::CString::new(format!("lowerdir={lower},upperdir={upper},workdir={work},userxattr"))?;
        mount::mount(
            "overlay",
            folder,
            "overlay",
            MountFlags::NOSUID | MountFlags::NODEV,
            options.as_c_str(),
        )?;
        Ok(Self { changes })
    }

    pub fn has_changed(&self) -> bool {
        !fs::read_dir(path_of(&self.changes)).is_ok_and(|mut entries| entries.next().is_none())
    }
}

fn path_of(folder: &File) -> String {
    format!("/proc/self/fd/{}", folder.as_raw_fd())
}
