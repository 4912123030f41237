//! Builds a package's tests with plain cargo, and runs chosen ones.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail};
use cargo_metadata::Message;

use crate::common::measure::{measure, succeed};
use crate::package::Package;

const TEST_LIMIT: Duration = Duration::from_secs(30);

pub struct Test {
    program: PathBuf,
    /// As libtest has it.
    pub name: String,
}

/// All but the doctests. A build that fails is an error, so it never passes for a failing test.
pub fn build(package: &Package) -> Result<Vec<Test>> {
    let mut cargo = package.command("cargo", "test");
    cargo.args(["--tests", "--no-run", "--message-format=json-render-diagnostics"]);
    let built = measure(&mut cargo, Duration::MAX)?;
    if built.code != Some(0) {
        let first = built.stderr.lines().find(|line| line.starts_with("error"));
        bail!("build {}\n{}", first.unwrap_or("error"), built.stderr);
    }
    let mut tests = Vec::new();
    for message in Message::parse_stream(built.stdout.as_bytes()) {
        if let Message::CompilerArtifact(artifact) = message?
            && artifact.profile.test
            && let Some(program) = artifact.executable
        {
            let list = succeed(package.bench.command(&program, &package.dir).arg("--list"))?.stdout;
            let names = list.lines().filter_map(|line| line.strip_suffix(": test"));
            tests.extend(names.map(|name| Test { program: program.clone().into(), name: name.to_owned() }));
        }
    }
    Ok(tests)
}

impl Test {
    /// By its full name or its bare one.
    pub fn is_named(&self, name: &str) -> bool {
        self.name == name || self.name.ends_with(&format!("::{name}"))
    }

    /// What it printed, if it fails. It has a process to itself, so a hang or an abort hides no other test.
    pub fn failure(&self, package: &Package) -> Result<Option<String>> {
        let mut command = package.bench.command(&self.program, &package.dir);
        command.env("CARGO_MANIFEST_DIR", &package.dir).args(["--include-ignored", "--exact", &self.name]);
        let done = measure(&mut command, TEST_LIMIT)?;
        Ok((done.code != Some(0)).then(|| format!("{}:{}{}", self.name, done.stdout, done.stderr)))
    }
}
