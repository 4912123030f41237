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
    /// None of them means the whole crate.
    pub modules: &'static [&'static str],
}

const fn subject(name: &'static str, version: &'static str, modules: &'static [&'static str]) -> Subject {
    Subject { name, version, modules }
}

/// Services, command-line tools and libraries over other crates' types.
pub const APPLICATIONS: [Subject; 8] = [
    subject("mini-redis", "0.4.1", &["src/frame.rs", "src/db.rs", "src/connection.rs"]),
    subject(
        "hyperfine",
        "1.20.0",
        &["src/export/csv.rs", "src/parameter/range_step.rs", "src/outlier_detection.rs"],
    ),
    subject("tokio-retry", "0.3.2", &["src/lib.rs"]),
    subject("rolling-file", "0.2.0", &["src/lib.rs"]),
    subject("ar", "0.9.0", &["src/lib.rs"]),
    subject("json-patch", "6.0.0", &["src/lib.rs"]),
    subject("choose", "1.3.7", &["src/choice/mod.rs"]),
    subject("cargo-platform", "0.3.3", &["src/cfg.rs"]),
];

/// Small libraries with no I/O.
pub const LIBRARIES: [Subject; 6] = [
    subject("humantime", "2.4.0", &["src/duration.rs"]),
    subject("semver", "1.0.28", &["src/eval.rs"]),
    subject("shlex", "2.0.1", &["src/bytes.rs"]),
    subject("httpdate", "1.0.4", &["src/date.rs"]),
    subject("strsim", "0.11.1", &["src/lib.rs"]),
    subject("lru", "0.19.2", &["src/lib.rs"]),
];

pub const WHOLE: [Subject; 6] = [
    subject("version-compare", "0.2.2", &[]),
    subject("heck", "0.5.0", &[]),
    subject("colorsys", "0.7.3", &[]),
    subject("semver", "1.0.28", &[]),
    subject("httpdate", "1.0.4", &[]),
    subject("cargo-platform", "0.3.3", &[]),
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
        // cargo-gamma reads the metadata of every platform's dependencies offline.
        succeed(bench.command("cargo", &copy).arg("fetch"))?;
        succeed(bench.command("cargo", &copy).args(["test", "--tests"]))?;
        Ok(copy)
    }

    /// The rebuild is an incremental one, after a line has been added above the module's functions.
    pub fn floor(&self, bench: &Bench, dir: &Path) -> Result<Floor> {
        let (file, build) = (dir.join(self.modules.first().unwrap_or(&"src/lib.rs")), || {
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
