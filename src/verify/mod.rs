//! Checks a run's claims with no model and no switch: by patching the source and plain `cargo test`.

mod paper;

use std::collections::BTreeSet;

use anyhow::Result;

use crate::error::refuse;
use crate::harden::StoredPatch;
use crate::process::Leeway;
use crate::progress::Progress;
use crate::receipt::{self, Ending, FalseClaim, Meta, Outcome, Report, RunFolder};
use crate::referee::{Basis, Engine, Proof, Referee, Scope, Status, Suite, Verdict, Workspace};
use crate::text;

/// The stored report, with the verdict of this check. `leeway` is the checker's: a run cannot widen its own sandbox.
pub fn verify(
    folder: &RunFolder,
    report: Report,
    leeway: Leeway,
    jobs: usize,
    progress: &dyn Progress,
) -> Result<Report> {
    if !report.is_final() {
        refuse!(
            "{} has no final score to verify. Finish it with `crucible resume`.",
            folder.path().display()
        );
    }
    let mut false_claims = paper::check(folder, &report)?;
    let proven = match reprove(folder, &report, leeway, jobs, progress, &mut false_claims) {
        Ok(proven) => proven,
        // A check that breaks off hides nothing that it has found.
        Err(error) if !false_claims.is_empty() => {
            progress.note(&format!("the other claims were not checked: {error:#}"));
            0
        }
        Err(error) => return Err(error),
    };
    let without = match report.excluded_tests.len() {
        0 => String::new(),
        excluded => format!(", without the {} that the run excluded", text::count(excluded, "existing test")),
    };
    Ok(Report {
        verdict: if false_claims.is_empty() { Ending::Verified } else { Ending::Refuted },
        reason: Some(format!(
            "{} proven again by patch and plain `cargo test`{without}",
            text::count(proven, "kill")
        )),
        false_claims,
        ..report
    })
}

/// How many kills hold.
fn reprove(
    folder: &RunFolder,
    report: &Report,
    leeway: Leeway,
    jobs: usize,
    progress: &dyn Progress,
    false_claims: &mut Vec<FalseClaim>,
) -> Result<usize> {
    let meta: Meta = folder.read(receipt::META)?;
    let root = meta.workspace_root(folder)?;
    let patch = report.patch.as_ref().map(|_| StoredPatch::open(folder, &meta, report)).transpose()?;
    let applied = patch.as_ref().filter(|patch| patch.is_applied).map(|patch| &patch.addition);
    let has_moved = |file: &&String| {
        !meta.is_unchanged(&root, file) && applied.is_none_or(|applied| applied.path != **file)
    };
    if let Some(file) = meta.source_hashes.keys().find(has_moved) {
        refuse!(
            "{file} is not as the run found it, so its claims cannot be checked here. Check out {} first.",
            meta.head_sha.as_deref().unwrap_or("those sources")
        );
    }
    let (workspace, module) = (Workspace::load(&root.join(&meta.dir))?, root.join(&meta.module));
    let (suite, list) = (Suite { leeway, ..meta.suite.clone() }, folder.list()?);
    let scope = Scope::resolve(
        workspace,
        &module.to_string_lossy(),
        suite,
        Basis { list: list.as_ref(), unpatched: applied },
    )?;
    if let Some(file) = meta.added_test(&scope, patch.as_ref().map(|patch| patch.addition.path.as_str())) {
        refuse!("{file} is new since the run, so its claims cannot be checked here. Move it away first.");
    }
    let claim = |index: usize| report.mutants.iter().find(|claim| claim.id == scope.mutants[index].id);
    let ids: BTreeSet<_> = scope.mutants.iter().map(|mutant| &mutant.id).collect();
    if report.mutants.len() != ids.len() || (0..scope.mutants.len()).any(|index| claim(index).is_none()) {
        if meta.tool_version != env!("CARGO_PKG_VERSION") {
            refuse!(
                "this version plants other mutants than the one that made the run. Verify it with crucible {}.",
                meta.tool_version
            );
        }
        let made_up = report
            .mutants
            .iter()
            .filter(|claim| !ids.contains(&claim.id))
            .map(|claim| FalseClaim::about(claim, "the module has no such mutant"));
        false_claims.extend(made_up.chain([FalseClaim::general("its list of mutants is not the module's")]));
    }

    let mut referee = Referee::open(&scope, Engine::Rebuild, jobs, progress)?;
    applied.map(|applied| referee.take_back(applied)).transpose()?;
    referee.exclude_all(&report.excluded_tests);
    let proven = referee.prove(Proof::Plain)?;
    // To call a survivor one flatters nothing, unless a new test is said to kill it.
    let claims: Vec<_> = (0..scope.mutants.len())
        .filter_map(|index| Some((index, claim(index)?)))
        .filter(|(_, claim)| !(claim.status.is_survivor() && claim.baseline_status.is_survivor()))
        .collect();
    let before =
        referee.judge_plainly(&proven, &claims.iter().map(|(index, _)| *index).collect::<Vec<_>>())?;
    let is_new = |index: usize| {
        claim(index).is_some_and(|claim| claim.status.is_detected() && !claim.baseline_status.is_detected())
    };
    let new: Vec<_> = claims.iter().map(|(index, _)| *index).filter(|index| is_new(*index)).collect();
    let names: Vec<_> = report
        .tests
        .iter()
        .filter(|test| test.outcome == Outcome::Kept)
        .map(|test| test.name.as_str())
        .collect();
    let after = match patch
        .as_ref()
        .map(|patch| referee.judge_patched(&proven, &patch.addition, &names, &new))
        .transpose()?
    {
        Some(Err(failure)) => {
            false_claims
                .push(FalseClaim::general(format!("its patch does not pass `cargo test`: {failure}")));
            return Ok(0);
        }
        Some(Ok(verdicts)) => verdicts,
        None => before.clone(),
    };

    let (mut held, mut open) = (0, None);
    for (index, claim) in claims {
        let (before, after): (&Verdict, _) = (&before[&index], after.get(&index).filter(|_| is_new(index)));
        let last = after.unwrap_or(before);
        let wrong = match claim.status {
            status if status.is_detected() && last.status == Status::Unjudged => {
                open = Some(format!("{}: {}", claim.name, last.reason.as_deref().unwrap_or_default()));
                continue;
            }
            status if status.is_detected() && !last.status.is_detected() => {
                "it is claimed as a kill, but no test fails with it"
            }
            _ if is_new(index) && before.status.is_detected() => {
                "it is claimed for the new tests, but the old ones kill it"
            }
            status if !status.is_survivor() && !status.is_detected() && before.status.is_survivor() => {
                "it is left out of the score, but it survives"
            }
            status => {
                held += usize::from(status.is_detected());
                continue;
            }
        };
        false_claims.push(FalseClaim::about(claim, wrong));
    }
    if let Some(open) = open.filter(|_| false_claims.is_empty()) {
        refuse!(
            "a kill could be neither proven nor refuted: {open}\nRun `crucible verify` again, with --no-sandbox if the sandbox was in the way."
        );
    }
    Ok(held)
}
