//! The published crates that are measured on.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use cargo_metadata::Message;

use crate::common::measure::succeed;
use crate::common::{Bench, published};

pub struct Subject {
    pub name: &'static str,
    version: &'static str,
    /// None for the whole crate.
    pub module: Option<&'static str>,
}

const fn subject(name: &'static str, version: &'static str, module: &'static str) -> Subject {
    Subject { name, version, module: Some(module) }
}

pub const fn whole(name: &'static str, version: &'static str) -> Subject {
    Subject { name, version, module: None }
}

pub const LARGE: [Subject; 6] = [
    subject("humantime", "2.4.0", "src/duration.rs"),
    subject("semver", "1.0.28", "src/eval.rs"),
    subject("shlex", "2.0.1", "src/bytes.rs"),
    subject("httpdate", "1.0.4", "src/date.rs"),
    subject("strsim", "0.11.1", "src/lib.rs"),
    subject("lru", "0.19.2", "src/lib.rs"),
];

pub const SMALL: [Subject; 3] = [
    subject("version-compare", "0.2.2", "src/version.rs"),
    subject("heck", "0.5.0", "src/lib.rs"),
    subject("colorsys", "0.7.3", "src/hsl/mod.rs"),
];

pub const WHOLE: [Subject; 6] = [
    whole("version-compare", "0.2.2"),
    whole("heck", "0.5.0"),
    whole("colorsys", "0.7.3"),
    whole("semver", "1.0.28"),
    whole("httpdate", "1.0.4"),
    whole("cargo-platform", "0.3.3"),
];

/// What no tool can do without.
pub struct Floor {
    pub rebuild: Duration,
    /// Starting a test program that runs no test.
    pub launch: Duration,
    pub suite: Duration,
}

impl Subject {
    /// A fresh copy, after a plain `cargo test`.
    pub fn unpack(&self, bench: &Bench) -> Result<PathBuf> {
        let copy = bench.folder.join(self.name);
        published::unpack(bench, self.name, self.version, &copy)?;
        succeed(bench.command("cargo", &copy).args(["test", "--tests"]))?;
        Ok(copy)
    }

    /// The rebuild is an incremental one, after a line has been added above the module's functions.
    pub fn floor(&self, bench: &Bench, dir: &Path) -> Result<Floor> {
        let (file, build) = (dir.join(self.module.unwrap_or("src/lib.rs")), || {
            succeed(bench.command("cargo", dir).args([
                "test",
                "--tests",
                "--no-run",
                "--message-format=json",
            ]))
        });
        let text = fs::read_to_string(&file)?;
        fs::write(&file, format!("\n{text}"))?;
        let edited = build();
        fs::write(&file, text)?;
        let (rebuild, built) = (edited?.time, build()?);

        let (mut launch, mut suite) = (Duration::MAX, Duration::ZERO);
        for message in Message::parse_stream(built.stdout.as_bytes()) {
            if let Message::CompilerArtifact(cargo_metadata::Artifact {
                executable: Some(program),
                profile,
                ..
            }) = message?
                && profile.test
            {
                let run = |args: &[&str]| -> Result<Duration> {
                    let started = std::time::Instant::now();
                    bench.command(&program, dir).arg("--test-threads=1").args(args).output()?;
                    Ok(started.elapsed())
                };
                suite += run(&[])?;
                launch = launch.min(run(&["--exact", "none"])?);
            }
        }
        Ok(Floor { rebuild, launch, suite })
    }
}
