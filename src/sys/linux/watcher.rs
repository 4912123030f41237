//! Hears from the kernel which entries of some folders were touched, which spares looking at them all.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsStr;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use rustix::io::Errno;

pub struct Watcher {
    events: OwnedFd,
    folders: HashMap<i32, PathBuf>,
}

impl Watcher {
    /// Returns None if the user has no watcher left.
    pub fn new() -> Option<Self> {
        let events = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok()?;
        Some(Self { events, folders: HashMap::new() })
    }

    /// Returns false if the folder cannot be watched.
    pub fn watch(&mut self, folder: &Path) -> bool {
        let writes = WatchFlags::MODIFY | WatchFlags::ATTRIB | WatchFlags::CLOSE_WRITE;
        let names = WatchFlags::CREATE | WatchFlags::DELETE | WatchFlags::MOVE;
        let watch = inotify::add_watch(&self.events, folder, writes | names | WatchFlags::DONT_FOLLOW);
        watch.map(|number| self.folders.insert(number, folder.to_owned())).is_ok()
    }

    /// What was touched since the last call. Returns None if events were lost.
    pub fn touched(&mut self) -> Option<BTreeSet<PathBuf>> {
        let mut buffer = [MaybeUninit::uninit(); 4096];
        let mut reader = inotify::Reader::new(&self.events, &mut buffer);
        let mut touched = BTreeSet::new();
        loop {
            match reader.next() {
                Err(Errno::AGAIN) => return Some(touched),
                Ok(event) if !event.events().contains(ReadFlags::QUEUE_OVERFLOW) => {
                    let entry = self.folders.get(&event.wd()).zip(event.file_name());
                    touched
                        .extend(entry.map(|(folder, name)| folder.join(OsStr::from_bytes(name.to_bytes()))));
                }
                _ => return None,
            }
        }
    }
}
