//! Fetches a published crate through cargo.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use cargo_metadata::Metadata;

use super::Bench;
use super::measure::succeed;

/// Writes the release's files into `copy`, over any that are there.
pub fn unpack(bench: &Bench, name: &str, version: &str, copy: &Path) -> Result<()> {
    let user = bench.folder.join("fetch");
    fs::create_dir_all(user.join("src"))?;
    fs::write(user.join("src/lib.rs"), "")?;
    let manifest =
        format!("[package]\nname = \"fetch\"\nedition = \"2021\"\n[dependencies]\n{name} = \"={version}\"");
    fs::write(user.join("Cargo.toml"), manifest)?;
    let metadata: Metadata = serde_json::from_str(
        &succeed(bench.command("cargo", &user).args(["metadata", "--format-version=1"]))?.stdout,
    )?;
    let package =
        metadata.packages.iter().find(|package| package.name == name).context("cargo did not fetch it")?;
    let published = package.manifest_path.parent().context("a manifest with no folder")?;
    for entry in walkdir::WalkDir::new(published) {
        let entry = entry?;
        let to = copy.join(entry.path().strip_prefix(published)?);
        if entry.file_type().is_dir() {
            fs::create_dir_all(to)?
        } else {
            fs::write(to, fs::read(entry.path())?)?
        }
    }
    Ok(())
}
