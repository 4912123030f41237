//! The experiment of `experiments/adversary-real-bugs.md`: the loop with an Adversary, and without.
//!
//! Its runs wait for replies, so their folders stay in the temporary folder, and each call takes them as far as they can go.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::common::Bench;
use crate::harden::{Report, harden, resume};
use crate::package::{Code, Package, Pair};
use crate::trial::kept_tests_fail;

pub const PAIRS: [&str; 6] = [
    "diffy@0.2.0",
    "indenter@0.3.1",
    "http-range-header@0.4.0",
    "chunked_transfer@0.3.0",
    "slab@0.1.0",
    "wildmatch@2.3.3",
];
const FLAGS: &str = "--tester manual --rounds 2 --no-witnesses --no-tidy --place tests/hardened.rs";
const ARMS: [(&str, &str); 2] = [("without", ""), ("with", "--adversary manual")];

pub fn table(pairs: &[Pair]) -> Result<()> {
    println!(
        "| Pair | Arm | Calls | Survivors | Killed | Defects | Missed by the old tests | Killed | Caught |"
    );
    println!("|---|---|---|---|---|---|---|---|---|");
    for pair in pairs {
        let folder = std::env::temp_dir().join("crucible-adversary").join(pair.id());
        for (arm, flags) in ARMS {
            let bench = Bench::in_folder(folder.join(arm))?;
            let flags = Vec::from_iter(FLAGS.split(' ').chain(flags.split_whitespace()));
            println!(
                "| {} {} | {arm} | {} |",
                pair.name,
                pair.old,
                row(&bench, pair, &flags, &folder.join("prompts"))?
            );
        }
    }
    Ok(())
}

fn row(bench: &Bench, pair: &Pair, flags: &[&str], prompts: &Path) -> Result<String> {
    let (record, finished) = (bench.folder.join("run"), bench.folder.join("row.md"));
    if finished.exists() {
        return Ok(fs::read_to_string(finished)?);
    }
    let is_begun = record.with_extension("json").exists();
    let package = if is_begun { Package::open(bench, pair)? } else { Package::unpack(bench, pair)? };
    let mut report = if is_begun {
        serde_json::from_str(&fs::read_to_string(record.with_extension("json"))?)?
    } else {
        package.put(Code::New)?;
        harden(&package, flags, &record)?
    };
    while !report.waiting.is_empty() {
        let unanswered = exchange(&report, prompts)?;
        if !unanswered.is_empty() {
            return Ok(format!(
                "waits for {}",
                Vec::from_iter(unanswered.iter().map(|file| file.to_string_lossy())).join(", ")
            ));
        }
        report = resume(&package, &record)?;
    }

    let caught = match kept_tests_fail(&package, &report, Code::Old) {
        Ok(failures) => failures
            .map_or(Ok("no"), |said| fs::write(bench.folder.join("caught.txt"), said).map(|()| "yes"))?,
        Err(error) => {
            fs::write(bench.folder.join("error.txt"), format!("{error:#}")).map(|()| "no verdict")?
        }
    };
    let (survivors, killed) = report.figures.survivors_and_killed();
    let defects = report.adversary.as_ref().map_or(" | | ".to_owned(), |defects| {
        let (missed, killed) = defects.survivors_and_killed();
        format!("{} | {missed} | {killed}", defects.mutants())
    });
    let row = format!("{} | {survivors} | {killed} | {defects} | {caught}", report.calls());
    fs::write(finished, &row)?;
    Ok(row)
}

/// Each distinct prompt has one file in `prompts`, and its reply goes beside that. Returns the replies that are missing.
fn exchange(report: &Report, prompts: &Path) -> Result<Vec<PathBuf>> {
    fs::create_dir_all(prompts)?;
    let mut unanswered = Vec::new();
    for waiting in &report.waiting {
        let (prompt, mut number) = (fs::read_to_string(&waiting.prompt_file)?, 1);
        let file = |number, kind| prompts.join(format!("{number}.{kind}.md"));
        while fs::read_to_string(file(number, "prompt")).is_ok_and(|other| other != prompt) {
            number += 1;
        }
        fs::write(file(number, "prompt"), prompt)?;
        match file(number, "reply") {
            reply if reply.exists() => _ = fs::copy(reply, &waiting.reply_file)?,
            reply => unanswered.push(reply),
        }
    }
    Ok(unanswered)
}
