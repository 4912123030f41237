//! Whether a verdict may depend on the date, and so holds only for a day.

use std::path::Path;
use std::time::SystemTime;

use walkdir::WalkDir;

use crate::project::is_rust;

/// How code asks for today's date.
const CALLS: [&str; 8] = [
    "SystemTime::now",
    "UNIX_EPOCH.elapsed",
    "now_local",
    "Utc::now",
    "Local::now",
    "now_utc",
    "Zoned::now",
    "Timestamp::now",
];

/// In UTC.
pub fn today() -> String {
    humantime::format_rfc3339(SystemTime::now()).to_string()[.."YYYY-MM-DD".len()].to_owned()
}

pub fn is_read_by(source: &str) -> bool {
    CALLS.iter().any(|call| source.contains(call))
}

/// `folder` holds a dependency's sources. Those that are gone, or that bind a C library, may do anything.
pub fn may_be_read_in(folder: &Path) -> bool {
    let manifest =
        folder.ancestors().find_map(|package| std::fs::read_to_string(package.join("Cargo.toml")).ok());
    let binds_a_library = manifest.is_some_and(|text| text.lines().any(|line| line.starts_with("links = ")));
    let mut files = WalkDir::new(folder).into_iter().flatten().filter(|file| is_rust(file.path()));
    let asks =
        |text: String| text.lines().any(|line| !line.trim_start().starts_with("//") && is_read_by(line));
    binds_a_library
        || !folder.exists()
        || files.any(|file| std::fs::read_to_string(file.path()).is_ok_and(asks))
}
