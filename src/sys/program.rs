//! Keeps a built program where the next build cannot replace it.

use std::path::Path;
use std::{fs, io};

/// It is a link, where possible: running a file that was just written can fail as "busy".
pub fn keep_program(built: &Path, kept: &Path) -> io::Result<()> {
    fs::hard_link(built, kept).or_else(|_| fs::copy(built, kept).map(drop))
}
