//! What stored verdicts save: a first run, one on the unchanged tree, and one after an edit in one function.

use std::fs;
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::common::Bench;
use crate::common::measure::succeed;
use crate::subject::{Subject, whole};

/// Each has ten modules or more.
const SUBJECTS: [Subject; 3] =
    [whole("colorsys", "0.7.3"), whole("mini-redis", "0.4.1"), whole("choose", "1.3.7")];
const EDITS: usize = 5;

pub fn table(bench: &Bench) -> Result<()> {
    println!(
        "\n## Reruns\n\n| Crate | Mutants | First run | Unchanged | After each of {EDITS} edits |\n|---|---|---|---|---|"
    );
    for subject in &SUBJECTS {
        let dir = subject.unpack(bench)?;
        succeed(bench.command(env!("CARGO_BIN_EXE_crucible"), &dir).arg("clean"))?;
        let score = || succeed(&mut bench.crucible(&dir, "score", None));
        let (first, unchanged) = (score()?, score()?);
        let report: Value = serde_json::from_str(&first.stdout)?;
        let mutants = report["mutants"].as_array().context("a result with no mutants")?;
        // One that replaces a body starts where that does.
        let mut bodies = Vec::from_iter(
            mutants.iter().filter(|mutant| mutant["operator"] == "result" && mutant["status"] == "killed"),
        );
        bodies.dedup_by_key(|mutant| (&mutant["file"], &mutant["function"]));
        let mut edited = Vec::new();
        for body in fastrand::Rng::with_seed(1).choose_multiple(bodies, EDITS) {
            let file = dir.join(body["file"].as_str().unwrap_or_default());
            let mut lines = Vec::from_iter(fs::read_to_string(&file)?.lines().map(str::to_owned));
            let place = |key: &str| body[key].as_u64().unwrap_or(1) as usize - 1;
            lines[place("line")].insert_str(place("column"), "let _edited = 1; ");
            fs::write(&file, lines.join("\n") + "\n")?;
            edited.push(score()?.time);
        }
        edited.sort();
        let seconds = |time: &Duration| format!("{:.1}", time.as_secs_f64());
        let edited = Vec::from_iter(edited.iter().map(seconds)).join(", ");
        println!(
            "| {} | {} | {} | {} | {edited} |",
            subject.name,
            mutants.len(),
            seconds(&first.time),
            seconds(&unchanged.time)
        );
    }
    Ok(())
}
