//! Executable files: our own, and those that a build makes.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

/// Linux can name it only through `/proc`; without that, the name that started us does.
pub fn own_program() -> io::Result<PathBuf> {
    std::env::current_exe().or_else(|error| {
        which::which(std::env::args_os().next().unwrap_or_default()).map_err(|_| error)?.canonicalize()
    })
}

/// Keeps it where the next build cannot replace it. It is a link, where possible: running a file that was just written can fail as "busy".
pub fn keep_program(built: &Path, kept: &Path) -> io::Result<()> {
    fs::hard_link(built, kept).or_else(|_| fs::copy(built, kept).map(drop))
}

/// The shared libraries that the programs load when they start. Empty on a system with no `ldd`.
pub fn shared_libraries<'p>(programs: impl IntoIterator<Item = &'p PathBuf>) -> BTreeSet<PathBuf> {
    let listed = super::run(super::keyless("ldd").args(programs), super::Limits::WIDE);
    let listed = listed.map(|done| done.stdout).unwrap_or_default();
    // As in `libz.so.1 => /usr/lib/libz.so.1 (0x00007f3a)`.
    let paths = listed.lines().filter_map(|line| line.split_once(" => ")?.1.rsplit_once(" (0x"));
    paths.map(|(path, _)| PathBuf::from(path)).collect()
}
