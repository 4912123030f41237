//! A file as git keeps it: its bytes, and whether it can be run.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::Path;

/// What files become, by their paths from the workspace root. None takes a file away.
pub type Replacements = BTreeMap<String, Option<Blob>>;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Blob {
    pub bytes: Vec<u8>,
    pub is_executable: bool,
}

impl Blob {
    pub fn read(file: &Path) -> io::Result<Self> {
        Ok(Self::like(file, std::fs::read(file)?))
    }

    /// Other bytes, executable if `file` is.
    pub fn like(file: &Path, bytes: impl Into<Vec<u8>>) -> Self {
        let is_executable = file.metadata().is_ok_and(|file| file.permissions().mode() & 0o100 != 0);
        Self { bytes: bytes.into(), is_executable }
    }

    pub(super) fn create(&self, file: &Path) -> io::Result<()> {
        let mode = if self.is_executable { 0o777 } else { 0o666 };
        File::options().write(true).create_new(true).mode(mode).open(file)?.write_all(&self.bytes)
    }
}
