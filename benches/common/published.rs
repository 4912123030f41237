//! Fetches a published crate through cargo.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

use super::Bench;
use super::measure::succeed;

/// Writes the release's files into `copy`, over any that are there.
pub fn unpack(bench: &Bench, name: &str, version: &str, copy: &Path) -> Result<()> {
    // Unlike a dependency on it, this also unpacks a crate that is only a program.
    succeed(bench.command("cargo", &bench.folder).args(["info", &format!("{name}@{version}")]))?;
    let config = cargo_config2::Config::load_with_cwd(&bench.folder)?;
    let home = config.cargo_home().context("cargo has no home folder")?;
    let registries = fs::read_dir(home.join("registry/src"))?.flatten();
    let mut folders = registries.map(|registry| registry.path().join(format!("{name}-{version}")));
    let published = &folders.find(|folder| folder.exists()).context("cargo did not fetch it")?;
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
