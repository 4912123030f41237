//! A copy of a pair's old release, in which the production code of the mended file can be swapped.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use serde::Deserialize;

use crate::common::{Bench, published};
use crate::splice::splice;

/// An entry of `pairs.toml`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pair {
    #[serde(rename = "crate")]
    pub name: String,
    pub old: String,
    pub new: String,
    pub file: String,
    pub bug: String,
    #[serde(default)]
    flags: Vec<String>,
    #[serde(default)]
    bench_only: Vec<String>,
}

impl Pair {
    pub fn id(&self) -> String {
        format!("{}@{}", self.name, self.old)
    }
}

#[derive(Clone, Copy)]
pub enum Code {
    Old,
    New,
}

pub struct Package<'a> {
    pub bench: &'a Bench,
    pub pair: &'a Pair,
    pub dir: PathBuf,
    old: String,
    new: String,
}

impl<'a> Package<'a> {
    /// The old release as it is. Of an earlier copy only the build folder stays.
    pub fn unpack(bench: &'a Bench, pair: &'a Pair) -> Result<Self> {
        let (dir, mended) = (bench.folder.join(&pair.name), bench.folder.join("mended"));
        for entry in fs::read_dir(&dir).into_iter().flatten() {
            match entry?.path() {
                path if path.ends_with("target") => {}
                path if path.is_dir() => fs::remove_dir_all(path)?,
                path => fs::remove_file(path)?,
            }
        }
        published::unpack(bench, &pair.name, &pair.old, &dir)?;
        published::unpack(bench, &pair.name, &pair.new, &mended)?;
        if !pair.bench_only.is_empty() {
            drop_benchmarks(&dir, &pair.bench_only)?;
        }
        fs::copy(dir.join(&pair.file), bench.folder.join("old.rs"))?;
        Self::open(bench, pair)
    }

    /// One that was unpacked before, as it is now.
    pub fn open(bench: &'a Bench, pair: &'a Pair) -> Result<Self> {
        let dir = bench.folder.join(&pair.name);
        let [old, new] = [bench.folder.join("old.rs"), bench.folder.join("mended").join(&pair.file)]
            .map(fs::read_to_string);
        // A test may hold `html_root_url` against the package's version.
        let [from, to] = [&pair.new, &pair.old].map(|version| format!("/{}/{version}\"", pair.name));
        Ok(Self { bench, pair, dir, old: old?, new: new?.replace(&from, &to) })
    }

    /// The tests that the file has now stay.
    pub fn put(&self, code: Code) -> Result<()> {
        let code = match code {
            Code::Old => &self.old,
            Code::New => &self.new,
        };
        let file = self.dir.join(&self.pair.file);
        Ok(fs::write(&file, splice(code, &fs::read_to_string(&file)?)?)?)
    }

    /// For `cargo test` and `crucible harden`, which take the same flags.
    pub fn command(&self, program: impl AsRef<Path>, subcommand: &str) -> Command {
        let mut command = self.bench.command(program.as_ref(), &self.dir);
        command.args([subcommand, "-j", &self.bench.jobs.to_string()]).args(&self.pair.flags);
        command
    }
}

/// `cargo test` builds their dependencies too, which takes longer than all the rest.
fn drop_benchmarks(dir: &Path, dependencies: &[String]) -> Result<()> {
    let file = dir.join("Cargo.toml");
    let mut manifest: toml::Table = toml::from_str(&fs::read_to_string(&file)?)?;
    manifest.remove("bench");
    if let Some(toml::Value::Table(all)) = manifest.get_mut("dev-dependencies") {
        all.retain(|name, _| !dependencies.iter().any(|dropped| dropped == name));
    }
    if dir.join("benches").exists() {
        fs::remove_dir_all(dir.join("benches"))?;
    }
    Ok(fs::write(file, toml::to_string(&manifest)?)?)
}
