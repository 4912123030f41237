//! Generated code can write to the build folder, whose programs a later build runs with wider
//! rights. So whatever changed there while such code ran is thrown away, and cargo makes it again.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use walkdir::WalkDir;

use super::remove;

/// A file beyond the sandbox's reach, so that it outlasts a run that is killed. Its age is all that counts.
pub struct Seal(pub PathBuf);

impl Seal {
    pub fn set(&self) -> io::Result<()> {
        fs::write(&self.0, "")
    }

    pub fn open(&self, target_dir: &Path) -> io::Result<()> {
        if target_dir.is_symlink() {
            remove(target_dir)?;
        }
        let changed_at = |file: fs::Metadata| (file.ctime(), file.ctime_nsec());
        let Ok(sealed_at) = fs::metadata(&self.0).map(changed_at) else { return Ok(()) };
        let entries = WalkDir::new(target_dir).min_depth(1).into_iter();
        let changed: Vec<_> = entries
            .filter_entry(|entry| entry.depth() > 1 || super::changes::is_cargos(entry.path()))
            .flatten()
            .filter(|entry| !entry.file_type().is_dir())
            .filter(|entry| entry.metadata().is_ok_and(|file| changed_at(file) > sealed_at))
            .collect();
        for file in changed {
            remove(file.path())?;
            // cargo does not miss what a build script wrote, unless the script's whole run is gone.
            let mut units = file.path().ancestors().take(file.depth() - 1);
            if let Some(unit) =
                units.find(|unit| unit.parent().is_some_and(|parent| parent.ends_with("build")))
            {
                remove(unit)?;
            }
        }
        fs::remove_file(&self.0)
    }
}
