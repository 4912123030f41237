//! Checks a run's claims with no model and no switch: by patching the source and plain `cargo test`.

mod consistency;
mod drift;

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::{Job, meta};
use crate::build::{Profile, Targets};
use crate::error::{Refusal, refuse, usage};
use crate::harden::StoredPatch;
use crate::judge::new_tests::by_patch::{Check, Names, Patched};
use crate::judge::{self, Engine, Rebuilder, Status, Verdict, Verdicts};
use crate::mutate::{MutantRef, MutantSet};
use crate::runner::Testbed;
use crate::store::{Ending, FalseClaim, Meta, ModuleReport, MutantReport, Report, RunFolder};
use crate::sys::SandboxOptions;
use crate::text;

/// The stored report, with the verdict of this check. `sandbox` is the checker's: a run cannot widen its own sandbox.
pub fn verify(job: &Job, folder: &RunFolder, sandbox: SandboxOptions) -> Result<Report> {
    let report = folder.result()?;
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
        let reason = report.reason.as_ref().map(|reason| format!(" It ended with: {reason}"));
        refuse!(
            "{} has no final score to verify.{}\n{}",
            folder.path().display(),
            reason.unwrap_or_default(),
            folder.how_to_finish()
        );
    }
    let mut findings = Findings { false_claims: consistency::check(folder, &report)?, ..Findings::default() };
    match prove_again(job, folder, &report, sandbox, &mut findings) {
        // A check that breaks off hides nothing that it has found.
        Err(error) if !findings.false_claims.is_empty() => {
            job.progress.note(&format!("the other claims were not checked: {error:#}"))
        }
        other => other?,
    }
    let Findings { false_claims, held, is_partial } = findings;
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

#[derive(Default)]
struct Findings {
    false_claims: Vec<FalseClaim>,
    /// How many kills hold.
    held: usize,
    /// The run does not claim to have judged all of a module.
    is_partial: bool,
}

fn prove_again(
    job: &Job,
    folder: &RunFolder,
    report: &Report,
    sandbox: SandboxOptions,
    findings: &mut Findings,
) -> Result<()> {
    let mut meta = folder.meta()?;
    meta.suite.sandbox = sandbox;
    let advice = match meta.clean_commit() {
        Some(commit) => format!("Check out {commit} first."),
        None => "Undo the change, or make a new run.".to_owned(),
    };
    let stored = report.patch.as_ref().map(|_| StoredPatch::open(folder, &meta, report)).transpose();
    if stored.as_ref().is_err_and(|error| error.is::<Refusal>()) {
        // The patch's own advice for an edited file is about applying it.
        meta::unchanged_workspace(&meta, folder, &[], &advice)?;
    }
    let files = stored?.map_or(Vec::new(), |patch| patch.files);
    let applied: Vec<_> = files.iter().filter(|file| file.is_applied).map(|file| &file.addition).collect();
    let additions: Vec<_> = files.iter().map(|file| file.addition.clone()).collect();
    let patched: Vec<_> = additions.iter().map(|addition| addition.path.as_str()).collect();
    let workspace = meta::unchanged_workspace(&meta, folder, &patched, &advice)?;
    let root = workspace.root.clone();
    // Tests that meet other files than the run's did can confirm a claim, but not refute it.
    let drift = LazyCell::new(|| drift::first(&meta, &root, folder, &patched));
    let refuted = |claim: FalseClaim| -> Result<FalseClaim> {
        if let Some(edit) = &*drift {
            refuse!("{edit} since this run began, which may be why this fails: {}\n{advice}", claim.message);
        }
        Ok(claim)
    };

    let unscored = report
        .each_module()
        .into_iter()
        .filter(|module| matches!(module.verdict, Ending::Refused | Ending::Skipped));
    let unscored: BTreeSet<_> = unscored.map(|module| module.module).collect();
    let parts = meta.judged_parts(folder).into_iter().filter(|(module, _)| !unscored.contains(module));
    let parts: Vec<_> = parts.map(|(_, part)| part).collect();
    let mut set = meta::mutants(&meta, workspace, &parts, &applied)?;
    for module in &mut set.modules {
        let own = report.defects().filter(|defect| defect.file == module.source.path);
        module.add_defects(&Vec::from_iter(own.map(MutantReport::as_defect)))?;
    }
    let set = &set;
    findings.is_partial = set.modules.iter().any(|module| module.is_narrowed);
    let claims = claims(set, report, &meta, &mut findings.false_claims)?;
    if set.modules.is_empty() {
        return Ok(());
    }

    let mut testbed = Testbed::open(set, job.jobs, job.progress)?;
    let unpatched = applied.iter().map(|addition| (addition.path.clone(), Some(addition.original.clone())));
    testbed.builder.scratch.rewind(&unpatched.collect())?;
    // In a merged run, one module may have had to leave out a test that kills in another.
    let of_parts = parts.iter().map(|part| Ok(part.result()?.excluded_tests)).collect::<Result<Vec<_>>>()?;
    testbed.exclude_quietly(
        report.excluded_tests.iter().filter(|test| of_parts.iter().all(|own| own.contains(test))).cloned(),
    );
    let (judgement, green) = judge::prove(&mut testbed, set, Engine::Rebuild)?;
    (0..set.modules.len()).try_for_each(|module| judgement.of_module(set, module).map(drop))?;
    let mut before = judgement.verdicts;
    let open: Vec<_> =
        claims.keys().copied().filter(|mutant| before[mutant].status == Status::Unjudged).collect();
    before.extend(Rebuilder { set, green: &green, profile: Profile::Plain }.judge(
        &mut testbed,
        &open,
        Verdicts::new(),
        |_, _| {},
    )?);

    let names: Vec<_> = report.tests_in_patch().map(|test| test.name.as_str()).collect();
    let mut after = Verdicts::new();
    if !additions.is_empty() {
        let targets = if set.suite.targets.is_empty() { &Targets::Suite } else { &Targets::AllPrograms };
        let patched = Patched { testbed: &testbed, set, additions: &additions, targets };
        let limits = match patched.check(Names::Last(&names))? {
            Check::Passes(cost) => testbed.limits(green.cost.plus(cost)),
            Check::Fails(failure) => {
                let claim = FalseClaim::general(format!("its patch does not pass `cargo test`: {failure}"));
                findings.false_claims.push(refuted(claim)?);
                return Ok(());
            }
        };
        let new: Vec<_> = claims.iter().filter(|(_, claim)| claim.is_new_kill()).collect();
        job.progress.stage("Proving the new kills one by one", Some(new.len()));
        for (mutant, _) in new {
            after.insert(*mutant, patched.judge(*mutant, Names::Last(&names), limits)?);
            job.progress.step();
        }
    }

    let mut open = None;
    for (mutant, claim) in claims {
        match hold(claim, &before[&mutant], after.get(&mutant)) {
            Held::Yes => findings.held += usize::from(claim.status.is_detected()),
            Held::No(why) => findings.false_claims.push(refuted(FalseClaim::about(claim, why))?),
            Held::Unknown(why) => open = Some(format!("{}: {why}", claim.name)),
        }
    }
    if let Some(open) = open.filter(|_| findings.false_claims.is_empty()) {
        refuse!(
            "a kill could be neither proven nor refuted: {open}\nRun `crucible verify` again, with --no-sandbox if the sandbox was in the way."
        );
    }
    Ok(())
}

/// What the run says of each mutant, where that could flatter: to call a survivor one does not.
fn claims<'r>(
    set: &MutantSet,
    report: &'r Report,
    meta: &Meta,
    false_claims: &mut Vec<FalseClaim>,
) -> Result<BTreeMap<MutantRef, &'r MutantReport>> {
    let mut unclaimed: BTreeMap<_, _> =
        set.refs().map(|mutant| ((&*set[mutant].file, &set[mutant].id), mutant)).collect();
    let (mut claims, mut made_up) = (BTreeMap::new(), Vec::new());
    // A survivor must not leave the score by being called the Adversary's.
    let module_has_it_too = |at: MutantRef| {
        set.modules[at.module].mutants.iter().filter(|mutant| mutant.id == set[at].id).count() > 1
    };
    for claim in &report.mutants {
        match unclaimed.remove(&(claim.file.as_str(), &claim.id)) {
            Some(mutant) if claim.is_defect() && module_has_it_too(mutant) => made_up.push(claim),
            Some(mutant) => _ = claims.insert(mutant, claim),
            None if set.modules.iter().any(|module| module.source.path == claim.file) => made_up.push(claim),
            None => false_claims.push(FalseClaim::about(claim, "the run judged no such module")),
        }
    }
    if !unclaimed.is_empty() || !made_up.is_empty() {
        if meta.tool_version != env!("CARGO_PKG_VERSION") {
            refuse!(
                "this version plants other mutants than the one that made the run. Verify it with crucible {}.",
                meta.tool_version
            );
        }
        false_claims
            .extend(made_up.iter().map(|claim| FalseClaim::about(claim, "the module has no such mutant")));
        false_claims.push(FalseClaim::general("its list of mutants is not the module's"));
    }
    claims.retain(|_, claim| !(claim.status.is_survivor() && claim.baseline_status.is_survivor()));
    Ok(claims)
}

enum Held {
    Yes,
    No(&'static str),
    Unknown(String),
}

/// `before` is the verdict of the old tests, and `after` that of the new ones if the kill is claimed for them.
fn hold(claim: &MutantReport, before: &Verdict, after: Option<&Verdict>) -> Held {
    let last = after.unwrap_or(before);
    match claim.status {
        status if status.is_detected() && last.status == Status::Unjudged => {
            Held::Unknown(last.reason.clone().unwrap_or_default())
        }
        status if status.is_detected() && !last.status.is_detected() => {
            Held::No("it is claimed as a kill, but no test fails with it")
        }
        _ if claim.is_new_kill() && before.status.is_detected() => {
            Held::No("it is claimed for the new tests, but the old ones kill it")
        }
        status if !status.is_judged() && before.status.is_survivor() => {
            Held::No("it is left out of the score, but it survives")
        }
        _ => Held::Yes,
    }
}
