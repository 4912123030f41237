//! What a developer waits for, on crucible's own mutants: the first `score`, later ones, and a default `harden`.

use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::common::Bench;
use crate::common::measure::succeed;
use crate::subject::Subject;

pub fn table(bench: &Bench, subjects: &[&Subject]) -> Result<()> {
    println!(
        "\n| Crate | Mutants | First run | Unchanged | After an edit | `harden` |\n|---|---|---|---|---|---|"
    );
    for subject in subjects {
        let dir = subject.unpack(bench)?;
        succeed(bench.command(env!("CARGO_BIN_EXE_crucible"), &dir).arg("clean"))?;
        let run = |command| succeed(&mut bench.crucible(&dir, command, subject.modules));
        let (first, unchanged) = (run("score")?, run("score")?);
        let report: Value = serde_json::from_str(&first.stdout)?;
        let mutants = report["mutants"].as_array().context("a result with no mutants")?;
        edit_a_function(&dir, mutants)?;
        let edited = run("score")?;
        let hardened = run("harden")?;
        let seconds = [first, unchanged, edited, hardened].map(|done| seconds(done.time)).join(" | ");
        println!("| {} | {} | {seconds} |", subject.name, mutants.len());
    }
    Ok(())
}

fn seconds(time: Duration) -> String {
    format!("{:.1}", time.as_secs_f64())
}

/// Adds a statement to a function that the tests run, chosen by a fixed seed.
fn edit_a_function(dir: &Path, mutants: &[Value]) -> Result<()> {
    // A mutant that replaces a body starts where that does.
    let mut bodies = Vec::from_iter(
        mutants.iter().filter(|mutant| mutant["operator"] == "result" && mutant["status"] == "killed"),
    );
    bodies.dedup_by_key(|mutant| (&mutant["file"], &mutant["function"]));
    let body = fastrand::Rng::with_seed(1).choice(bodies).context("no function that a test runs")?;
    let file = dir.join(body["file"].as_str().unwrap_or_default());
    let mut lines = Vec::from_iter(fs::read_to_string(&file)?.split_inclusive('\n').map(str::to_owned));
    let place = |key: &str| body[key].as_u64().unwrap_or(1) as usize - 1;
    lines[place("line")].insert_str(place("column"), "let _edited = 1; ");
    Ok(fs::write(&file, lines.concat())?)
}
