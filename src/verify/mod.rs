//! Checks a run's claims with no model and no switch: by patching the source and plain `cargo test`.

mod paper;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use crate::error::{refuse, usage};
use crate::harden::StoredPatch;
use crate::process::Leeway;
use crate::progress::Progress;
use crate::receipt::{self, Ending, FalseClaim, Meta, ModuleReport, Report, RunFolder};
use crate::referee::{Addition, Engine, Excluded, Proof, Referee, Scope, Status, Verdict};
use crate::text;

/// The stored report, with the verdict of this check. `leeway` is the checker's: a run cannot widen its own sandbox.
pub fn verify(
    folder: &RunFolder,
    report: Report,
    leeway: Leeway,
    jobs: usize,
    progress: &dyn Progress,
) -> Result<Report> {
    if report.audit.is_some() || report.repro.is_some() {
        usage!(
            "{} is a run of `audit` or `repro`, which claims no kill; give one of `score` or `harden`",
            folder.path().display()
        );
    }
    // A module that was refused makes no claim, and does not keep the others from being checked.
    let modules = report.each_module();
    let is_open = |module: &ModuleReport| matches!(module.verdict, Ending::Waiting | Ending::Aborted);
    if !report.is_final() && (report.mutants.is_empty() || modules.iter().any(is_open)) {
        refuse!(
            "{} has no final score to verify. Finish it with `crucible resume`.",
            folder.path().display()
        );
    }
    let false_claims = paper::check(folder, &report)?;
    let mut checker =
        Checker { folder, report: &report, leeway, jobs, progress, false_claims, held: 0, is_partial: false };
    match checker.reprove() {
        // A check that breaks off hides nothing that it has found.
        Err(error) if !checker.false_claims.is_empty() => {
            progress.note(&format!("the other claims were not checked: {error:#}"))
        }
        other => other?,
    }
    let Checker { false_claims, held, is_partial, .. } = checker;
    let partial = if is_partial { ", among the mutants of a shard or a diff" } else { "" };
    let without = match report.excluded_tests.len() {
        0 => String::new(),
        excluded => format!(", without the {} that the run excluded", text::count(excluded, "existing test")),
    };
    Ok(Report {
        verdict: if false_claims.is_empty() { Ending::Verified } else { Ending::Refuted },
        reason: Some(format!(
            "{} proven again by patch and plain `cargo test`{partial}{without}",
            text::count(held, "kill")
        )),
        false_claims,
        ..report
    })
}

struct Checker<'a> {
    folder: &'a RunFolder,
    report: &'a Report,
    leeway: Leeway,
    jobs: usize,
    progress: &'a dyn Progress,
    false_claims: Vec<FalseClaim>,
    /// How many kills hold.
    held: usize,
    /// The run does not claim to have judged all of a module.
    is_partial: bool,
}

impl Checker<'_> {
    fn reprove(&mut self) -> Result<()> {
        let (folder, report) = (self.folder, self.report);
        let meta: Meta = folder.read(receipt::META)?;
        let patch = report.patch.as_ref().map(|_| StoredPatch::open(folder, &meta, report)).transpose()?;
        let files = patch.map_or(Vec::new(), |patch| patch.files);
        let applied: Vec<_> =
            files.iter().filter(|file| file.is_applied).map(|file| &file.addition).collect();
        let patch: Vec<_> = files.iter().map(|file| file.addition.clone()).collect();
        let patched: Vec<_> = patch.iter().map(|addition| addition.path.as_str()).collect();
        let advice = format!("Check out {} first.", meta.head_sha.as_deref().unwrap_or("the run's sources"));
        let workspace = meta.unchanged_workspace(folder, &patched, &advice)?;

        let (modules, parts) = (report.each_module(), meta.judged_parts(folder));
        let is_unscored = |name: &str| {
            modules.iter().any(|module| {
                module.module == name && matches!(module.verdict, Ending::Refused | Ending::Skipped)
            })
        };
        let scored: Vec<_> = parts.iter().filter(|(module, _)| !is_unscored(module)).collect();
        let foreign =
            report.mutants.iter().filter(|claim| scored.iter().all(|(module, _)| *module != claim.file));
        self.false_claims
            .extend(foreign.map(|claim| FalseClaim::about(claim, "the run judged no such module")));
        for (_, part) in scored {
            let mut own: Meta = part.read(receipt::META)?;
            own.suite.leeway = self.leeway.clone();
            let scope = own.scope(&workspace, part, &applied)?;
            meta.require_no_new_test(&scope, &patched)?;
            self.is_partial |= scope.is_narrowed;
            // Another module may have had to leave out a test that kills in this one.
            let mut excluded = part.result()?.excluded_tests;
            excluded.retain(|test| report.excluded_tests.contains(test));
            self.module(&scope, &own, &excluded, &patch, &applied)?;
        }
        Ok(())
    }

    fn module(
        &mut self,
        scope: &Scope,
        meta: &Meta,
        excluded: &[Excluded],
        patch: &[Addition],
        applied: &[&Addition],
    ) -> Result<()> {
        let Self { report, false_claims, jobs, progress, held, .. } = self;
        let module = &scope.source.path;
        let mutants: BTreeMap<_, _> = report
            .mutants
            .iter()
            .filter(|claim| claim.file == *module)
            .map(|claim| (&claim.id, claim))
            .collect();
        let claim = |index: usize| mutants.get(&scope.mutants[index].id).copied();
        let ids: BTreeSet<_> = scope.mutants.iter().map(|mutant| &mutant.id).collect();
        let listed = report.mutants.iter().filter(|claim| claim.file == *module).count();
        if listed != ids.len() || (0..scope.mutants.len()).any(|index| claim(index).is_none()) {
            if meta.tool_version != env!("CARGO_PKG_VERSION") {
                refuse!(
                    "this version plants other mutants than the one that made the run. Verify it with crucible {}.",
                    meta.tool_version
                );
            }
            let made_up = mutants
                .values()
                .filter(|claim| !ids.contains(&claim.id))
                .map(|claim| FalseClaim::about(claim, "the module has no such mutant"));
            false_claims
                .extend(made_up.chain([FalseClaim::general("its list of mutants is not the module's")]));
        }

        let mut referee = Referee::open(scope, Engine::Rebuild, *jobs, *progress)?;
        applied.iter().try_for_each(|applied| referee.take_back(applied))?;
        referee.exclude_all(excluded);
        let proven = referee.prove(Proof::Plain)?;
        // To call a survivor one flatters nothing, unless a new test is said to kill it.
        let claims: Vec<_> = (0..scope.mutants.len())
            .filter_map(|index| Some((index, claim(index)?)))
            .filter(|(_, claim)| !(claim.status.is_survivor() && claim.baseline_status.is_survivor()))
            .collect();
        let before =
            referee.judge_plainly(&proven, &claims.iter().map(|(index, _)| *index).collect::<Vec<_>>())?;
        let is_new = |index: usize| {
            claim(index)
                .is_some_and(|claim| claim.status.is_detected() && !claim.baseline_status.is_detected())
        };
        let new: Vec<_> = claims.iter().map(|(index, _)| *index).filter(|index| is_new(*index)).collect();
        let names: Vec<_> = report
            .kept_tests()
            .filter(|test| test.module.as_ref().is_none_or(|own| own == module))
            .map(|test| test.name.as_str())
            .collect();
        let after = match (!patch.is_empty() && !names.is_empty())
            .then(|| referee.judge_patched(&proven, patch, &names, &new))
            .transpose()?
        {
            Some(Err(failure)) => {
                false_claims
                    .push(FalseClaim::general(format!("its patch does not pass `cargo test`: {failure}")));
                return Ok(());
            }
            Some(Ok(verdicts)) => verdicts,
            None => before.clone(),
        };

        let mut open = None;
        for (index, claim) in claims {
            let (before, after): (&Verdict, _) =
                (&before[&index], after.get(&index).filter(|_| is_new(index)));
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
                    *held += usize::from(status.is_detected());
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
        Ok(())
    }
}
