//! Clears a build folder of what an earlier run left that could sway this one.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::changes::is_cargos;
use super::remove;

/// Empties `CARGO_TARGET_TMPDIR`, and removes the binaries and libraries that tests find by path. One that this run
/// does not build would still hold the switches of another set of mutants. Cargo links back those that it does build.
/// `targets` are the names of the workspace's targets.
pub fn remove_from(target_dir: &Path, targets: &[&str]) -> Result<()> {
    let temp = target_dir.join("tmp");
    if temp.symlink_metadata().is_ok() {
        remove(&temp)?;
        fs::create_dir(temp)?;
    }
    for top in entries(target_dir).filter(|top| is_cargos(top) && !top.is_symlink()) {
        // The folder of a target triple holds those of the profiles.
        let is_profile = |folder: &PathBuf| !folder.is_symlink() && folder.join(".cargo-lock").exists();
        for profile in entries(&top).chain([top.clone()]).filter(is_profile) {
            let examples = Some(profile.join("examples")).filter(|folder| !folder.is_symlink());
            let files = entries(&profile).chain(examples.iter().flat_map(|folder| entries(folder)));
            files.filter(|file| is_product(file, targets)).try_for_each(|file| remove(&file))?;
        }
    }
    Ok(())
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// A build script may put other files there, and is not run again when they are missing.
fn is_product(file: &Path, targets: &[&str]) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let is_of = |target: &&str| {
        name == *target || name == format!("{DLL_PREFIX}{}{DLL_SUFFIX}", target.replace('-', "_"))
    };
    file.is_file() && targets.iter().any(is_of)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_cargo_links_back_goes() {
        let library = format!("a-b-c/debug/libshop{DLL_SUFFIX}");
        let gone = ["debug/shop", "debug/examples/demo", &library, "tmp/job.lock"];
        let kept = [
            "debug/.cargo-lock",
            "debug/deps/shop",
            "debug/examples/demo-0123456789abcdef",
            "a-b-c/debug/.cargo-lock",
            "a-b-c/debug/deps/shop",
            "debug/shop.toml",
            "debug/libvendored.so",
            "cache/data",
        ];
        let folder = tempfile::tempdir().unwrap();
        let at = |file: &str| folder.path().join(file);
        gone.iter().chain(&kept).for_each(|file| crate::text::write_atomically(&at(file), "").unwrap());
        remove_from(folder.path(), &["shop", "demo"]).unwrap();
        assert_eq!(
            (gone.map(|file| at(file).exists()), kept.map(|file| at(file).exists())),
            ([false; 4], [true; 8])
        );
    }
}
