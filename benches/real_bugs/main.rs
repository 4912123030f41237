//! crucible on bugs that published crates had and mended, as listed in `pairs.toml`. Prints Markdown.
//!
//! - Caught: a test that was written for the mended code fails on the old code.
//! - Flagged: a bug that is suspected in the old code is gone in the mended code.
//! - Pinned: a test that was kept for the old code fails on the mended code. Fewer is better.
//!
//! `cargo bench --bench real_bugs [-- NAME...]`, where a name is `CRATE` or `CRATE@OLD`. With `--check` it only sees
//! that the old tests pass on both versions. `--adversary` runs the experiment with that role instead.
//! `CRUCIBLE_BENCH_EXE` names another executable to measure.

mod adversary;
#[path = "../common/mod.rs"]
mod common;
mod harden;
mod package;
mod splice;
mod suite;
mod trial;

use std::fs;
use std::path::Path;
use std::time::UNIX_EPOCH;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use common::Bench;
use package::Pair;
use trial::Answer;

#[derive(Deserialize)]
struct List {
    pair: Vec<Pair>,
}

fn main() -> Result<()> {
    let (flags, names): (Vec<_>, Vec<_>) = std::env::args().skip(1).partition(|arg| arg.starts_with('-'));
    let mut pairs = toml::from_str::<List>(include_str!("pairs.toml"))?.pair;
    let is_named = |pair: &Pair, name: &String| *name == pair.name || *name == pair.id();
    for name in &names {
        ensure!(pairs.iter().any(|pair| is_named(pair, name)), "no pair is named {name}");
    }
    pairs.retain(|pair| names.is_empty() || names.iter().any(|name| is_named(pair, name)));
    if flags.iter().any(|flag| flag == "--adversary") {
        pairs.retain(|pair| adversary::PAIRS.contains(&pair.id().as_str()));
        return adversary::table(&pairs);
    } else if !flags.iter().any(|flag| flag == "--check") {
        return table(&pairs);
    }
    pairs.iter().try_for_each(|pair| {
        in_new_folder(|bench| trial::check(bench, pair))?.with_context(|| pair.id())?;
        println!("{}: the old tests pass on both", pair.id());
        Ok(())
    })
}

fn table(pairs: &[Pair]) -> Result<()> {
    harden::executable()?;
    let started = UNIX_EPOCH.elapsed()?.as_secs().to_string();
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("real_bugs").join(started);
    eprintln!("Results and patches go to {}", folder.display());
    println!(
        "| Pair | Bug | Survivors | Killed | Caught | Flagged | Pinned |\n|---|---|---|---|---|---|---|"
    );
    let (mut survivors, mut killed, mut totals) = (0, 0, [0; 3]);
    for pair in pairs {
        let records = folder.join(pair.id());
        fs::create_dir_all(&records)?;
        let outcome = in_new_folder(|bench| trial::run(bench, pair, &records))?;
        let mut cells = vec![format!("{} {} to {}", pair.name, pair.old, pair.new), pair.bug.clone()];
        match outcome.survivors_and_killed {
            Some((before, dead)) => {
                (survivors, killed) = (survivors + before, killed + dead);
                cells.extend([before.to_string(), dead.to_string()]);
            }
            None => cells.extend([String::new(), String::new()]),
        }
        let records = ["caught.txt", "flagged.txt", "pinned.txt"].map(|name| records.join(name));
        for ((answer, record), total) in outcome.answers.iter().zip(records).zip(&mut totals) {
            *total += usize::from(matches!(answer, Ok(Some(_))));
            cells.push(cell(answer, &record)?);
        }
        println!("| {} |", cells.join(" | "));
    }
    let [caught, flagged, pinned] = totals;
    println!("| All {} | | {survivors} | {killed} | {caught} | {flagged} | {pinned} |", pairs.len());
    Ok(())
}

/// The failures behind a yes, or the whole of an error, go to `record`.
fn cell(answer: &Answer, record: &Path) -> Result<String> {
    let (cell, detail) = match answer {
        Ok(None) => return Ok("no".to_owned()),
        Ok(Some(failures)) => ("yes".to_owned(), failures.clone()),
        Err(error) => {
            let error = format!("{error:#}");
            let start = String::from_iter(error.chars().take_while(|c| *c != '\n').take(120));
            (format!("no verdict ({})", start.replace('|', "\\|")), error)
        }
    };
    fs::write(record, detail)?;
    Ok(cell)
}

/// It holds the cache too, so no verdict is carried from one executable to another.
fn in_new_folder<T>(work: impl FnOnce(&Bench) -> T) -> Result<T> {
    let folder = tempfile::Builder::new().prefix("crucible-real-bugs-").tempdir()?;
    Ok(work(&Bench::in_folder(folder.path().to_owned())?))
}

impl Bench {
    fn in_folder(folder: std::path::PathBuf) -> Result<Self> {
        fs::create_dir_all(&folder)?;
        Ok(Self { folder, jobs: std::thread::available_parallelism()?.get() })
    }
}
