//! Installs and runs the other tools, and reads their verdicts.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::common::Bench;
use crate::common::measure::{Measured, measure, succeed};
use crate::subject::Subject;

const LIMIT: Duration = Duration::from_secs(300);

#[derive(Clone, Copy, PartialEq)]
pub enum Peer {
    Mutants,
    Gamma,
}

/// What all three tools can tell apart.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Verdict {
    Detected,
    Missed,
    Unviable,
    NotJudged,
}

#[derive(Serialize, Deserialize)]
pub struct Run {
    pub measured: Measured,
    /// Its mutants, for `--mutants`.
    pub list: PathBuf,
    /// None if it did not finish.
    pub verdicts: Option<BTreeMap<String, Verdict>>,
}

impl Peer {
    pub fn name_and_version(self) -> (&'static str, &'static str) {
        match self {
            Peer::Mutants => ("cargo-mutants", "27.1.0"),
            Peer::Gamma => ("cargo-gamma", "0.4.0"),
        }
    }

    pub fn install(self, bench: &Bench) -> Result<()> {
        let (name, version) = self.name_and_version();
        succeed(bench.command("cargo", &bench.folder).args([
            "install",
            "--locked",
            "--root",
            "peers",
            name,
            "--version",
            version,
        ]))
        .map(drop)
    }

    fn command(self, bench: &Bench, dir: &Path) -> Command {
        let (name, _) = self.name_and_version();
        let mut command = bench.command(bench.folder.join("peers/bin").join(name), dir);
        command.arg(name.trim_start_matches("cargo-"));
        command
    }

    /// Under `--keep`, the last run where there is one. That spares most of the time while crucible is being tuned.
    pub fn last_or_new_run(self, bench: &Bench, subject: &Subject, dir: &Path) -> Result<Run> {
        let scope = if subject.modules.is_empty() { "whole" } else { "modules" };
        let out = bench.folder.join(format!("out/{}/{}-{scope}", self.name_and_version().0, subject.name));
        let saved = out.join("run.json");
        if std::env::args().any(|arg| arg == "--keep") && saved.exists() {
            return Ok(serde_json::from_slice(&fs::read(saved)?)?);
        }
        let _ = fs::remove_dir_all(&out);
        fs::create_dir_all(&out)?;
        let run = self.run(bench, dir, subject.modules, &out)?;
        let _ = fs::remove_dir_all(out.join("cache"));
        fs::write(saved, serde_json::to_vec(&run)?)?;
        Ok(run)
    }

    fn run(self, bench: &Bench, dir: &Path, modules: &[&str], out: &Path) -> Result<Run> {
        let file = Vec::from_iter(modules.iter().map(|module| format!("--file={module}")));
        let jobs = bench.jobs.to_string();
        let (list, command) = (out.join("list.json"), || self.command(bench, dir));
        match self {
            Peer::Mutants => {
                fs::write(&list, succeed(command().args(&file).args(["--list", "--json"]))?.stdout)?;
                let mut run = command();
                // With the build folder, its copies have their dependencies built.
                run.args(&file)
                    .args(["--jobs", &jobs, "--copy-target=true", "--output"])
                    .arg(out)
                    .args(["--", "--tests"]);
                let measured = measure(&mut run, LIMIT)?;
                let verdicts = matches!(measured.code, Some(0 | 2 | 3))
                    .then(|| mutants_verdicts(&out.join("mutants.out")))
                    .transpose()?;
                Ok(Run { measured, list, verdicts })
            }
            Peer::Gamma => {
                succeed(command().args(["list", "mutants"]).args(&file).arg("--json-report").arg(&list))?;
                let run = |artifacts: &str| {
                    let mut run = command();
                    run.args(["run", "--no-relaunch"])
                        .args(&file)
                        .args(["--jobs", &jobs, "--cache-dir"])
                        .arg(out.join("cache"));
                    run.arg("--artifact-dir").arg(out.join(artifacts));
                    run
                };
                // It has a build folder of its own. A run on one mutant builds the dependencies there.
                let first = stryker_mutants(&serde_json::from_slice(&fs::read(&list)?)?)
                    .next()
                    .map(|mutant| mutant["id"].clone());
                measure(
                    run("warm").args(["--mutant", first.unwrap_or_default().as_str().unwrap_or_default()]),
                    LIMIT,
                )?;
                let (measured, report) =
                    (measure(&mut run("timed"), LIMIT)?, out.join("timed/gamma-report.json"));
                if measured.code != Some(0) {
                    return Ok(Run { measured, list, verdicts: None });
                }
                let verdicts = stryker_mutants(&serde_json::from_slice(&fs::read(&report)?)?)
                    .map(gamma_verdict)
                    .collect();
                Ok(Run { measured, list: report, verdicts: Some(verdicts) })
            }
        }
    }
}

fn mutants_verdicts(out: &Path) -> Result<BTreeMap<String, Verdict>> {
    let mut verdicts = BTreeMap::new();
    for (file, verdict) in [
        ("caught", Verdict::Detected),
        ("timeout", Verdict::Detected),
        ("missed", Verdict::Missed),
        ("unviable", Verdict::Unviable),
    ] {
        verdicts.extend(
            fs::read_to_string(out.join(file).with_extension("txt"))?
                .lines()
                .map(|name| (name.to_owned(), verdict)),
        );
    }
    Ok(verdicts)
}

fn stryker_mutants(report: &Value) -> impl Iterator<Item = &Value> {
    report["files"]
        .as_object()
        .into_iter()
        .flat_map(|files| files.values())
        .flat_map(|file| file["mutants"].as_array())
        .flatten()
}

fn gamma_verdict(mutant: &Value) -> (String, Verdict) {
    let reason = mutant["statusReason"].as_str().unwrap_or_default();
    let verdict = match mutant["status"].as_str().unwrap_or_default() {
        "Killed" | "Timeout" => Verdict::Detected,
        "Survived" if reason.starts_with("timed out") || reason.starts_with("out of memory") => {
            Verdict::Detected
        }
        "Survived" | "NoCoverage" => Verdict::Missed,
        "CompileError" => Verdict::Unviable,
        _ => Verdict::NotJudged,
    };
    (mutant["id"].as_str().unwrap_or_default().to_owned(), verdict)
}
