//! Code that takes a path, with no test to start from.

use super::{added, hardened, search};
use crate::support::{MANIFEST, Project};

const NOTES: &str = "use std::{fs, io, path::Path};
pub fn is_long(path: impl AsRef<Path>) -> io::Result<bool> { Ok(fs::read_to_string(path)?.len() > 2) }
pub fn save(file_path: &str, count: u8) -> io::Result<()> { fs::write(file_path, format!(\"count={}\", count / 2)) }
pub fn is_note(path: &Path) -> bool { path.ends_with(\"notes.txt\") }
";

#[test]
#[ignore = "slow"]
fn it_fills_a_file_before_the_call_and_reads_one_after_it() {
    for edition in ["2015", "2024"] {
        let project = Project::with_module(NOTES);
        project.write("Cargo.toml", MANIFEST.replace("2021", edition));
        let patch = hardened(&project, "");
        for words in
            ["struct TempDir(", "join(\"notes.txt\")", "fs::write(&path, ", "fs::read_to_string(&path)"]
        {
            assert!(patch.contains(words), "{words} in {patch}");
        }
        assert!(patch.contains("is_note(Path::new("), "{patch}");
    }
}

#[test]
#[ignore = "slow"]
fn it_uses_tempfile_where_the_package_has_that() {
    let project = Project::with_module(NOTES);
    project.write("Cargo.toml", format!("{MANIFEST}[dev-dependencies]\ntempfile = \"3\"\n"));
    let patch = hardened(&project, "");
    assert!(patch.contains("use tempfile::TempDir;") && !patch.contains("struct TempDir"), "{patch}");
}

#[test]
#[ignore = "slow"]
fn it_pins_nothing_beside_its_folder_and_nothing_of_the_machine() {
    let project = Project::with_module(
        "use std::{fs, os::unix::fs::MetadataExt, path::Path};
        pub fn by_sibling(dir: &Path, n: u8) -> bool { dir.is_dir() && fs::write(dir.with_extension(\"bak\"), [n]).is_ok() && n > 1 }
        pub fn by_owner(path: &Path, n: u8) -> Option<u32> { Some(fs::metadata(path).ok()?.uid() + u32::from(n)) }
        pub fn by_name(path: &Path, n: u8) -> Option<String> { Some(format!(\"{} {}\", path.canonicalize().ok()?.display(), n / 2)) }
        pub fn by_size(dir: &Path, n: u8) -> Option<u64> { Some(fs::metadata(dir).ok().filter(|it| it.is_dir())?.len() + u64::from(n)) }
        pub fn by_order(dir: &Path, n: u8) -> Option<Vec<String>> {
            fs::write(dir.join(\"one\"), [n]).and_then(|()| fs::write(dir.join(\"two\"), [n])).ok()?;
            Some(fs::read_dir(dir).ok()?.flatten().map(|it| it.file_name().to_string_lossy().into_owned()).collect())
        }
        pub fn steady(path: &Path, n: u8) -> bool { path.exists() && n > 1 }",
    );
    let ran = search(&project, "");
    for mutant in [
        "with >= in by_sibling",
        "replace + with - in by_owner",
        "replace 2 with 3 in by_name",
        "replace + with - in by_size",
    ] {
        assert_ne!(ran.mutant(mutant)["status"], "killed", "{mutant}: {}", added(&ran));
    }
    assert!(!added(&ran).contains("\"one\""), "{}", added(&ran));
    assert_eq!(ran.mutant("with >= in steady")["status"], "killed");
}

#[test]
#[ignore = "slow"]
fn it_puts_the_entries_that_the_code_looks_for_into_a_folder() {
    let project = Project::with_module(
        r#"use std::path::Path;
        pub fn kind(dir: &Path) -> u8 {
            if dir.join("package.json").is_file() { return 7; }
            if dir.join("target").is_dir() { 4 } else { 0 }
        }"#,
    );
    let patch = hardened(&project, "");
    for words in ["join(\"package.json\")", "fs::create_dir(dir.path().join(\"target\"))"] {
        assert!(patch.contains(words), "{words} in {patch}");
    }
}

#[test]
#[ignore = "slow"]
fn it_makes_no_entry_and_pins_no_path_that_would_differ_on_windows() {
    let project = Project::with_module(
        r#"use std::{fs, path::Path};
        pub fn has_device(dir: &Path) -> Option<u8> { dir.join("aux").is_dir().then_some(7) }
        pub fn inner(dir: &Path) -> Option<String> {
            let path = fs::read_dir(dir.join("assets")).ok()?.next()?.ok()?.path();
            Some(path.strip_prefix(dir).ok()?.display().to_string().repeat(2))
        }
        pub fn steady(dir: &Path) -> Option<u8> { dir.join("target").is_dir().then_some(4) }"#,
    );
    let ran = search(&project, "");
    let patch = added(&ran);
    assert!(!patch.contains("\"aux\"") && !patch.contains("assets/"), "{patch}");
    assert_eq!(ran.mutant("4 with 5")["status"], "killed", "{patch}");
}
