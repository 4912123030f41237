//! Makes a run's result from those of its modules, and saves it.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;

use super::Plan;
use super::plan::Work;
use crate::error::{Interrupted, NothingToJudge, Refusal, Usage};
use crate::judge::{Judgement, Status, Verdict};
use crate::store::{
    self, Chosen, Counts, Ending, Gates, Layout, LeftOut, Part, Report, RunFolder, Scope, Standing,
};
use crate::{harden, report, text};

/// A module's verdicts, and the places of those that were stored. Alone in its run, it must have a score.
pub(super) fn verdicts_of(
    plan: &Plan,
    work: Work,
    judgement: &Result<Judgement>,
) -> Result<(Vec<Verdict>, BTreeSet<usize>)> {
    let judgement = judgement.as_ref().map_err(shared)?;
    let verdicts = judgement.of_module(&plan.set, work.number)?;
    if plan.is_one_module() && !verdicts.iter().any(|verdict| verdict.status.is_judged()) {
        let first = verdicts
            .iter()
            .find(|verdict| verdict.status != Status::Skipped)
            .and_then(|verdict| verdict.reason.as_deref());
        let path = &work.module.source.path;
        return Err(Refusal(format!(
            "no mutant of {path} could be judged; the first: {}. Name a file with more logic.",
            first.unwrap_or_default()
        ))
        .into());
    }
    let reused = plan.set.refs_in(work.number).filter(|mutant| judgement.reused.contains(mutant));
    Ok((verdicts, reused.map(|mutant| mutant.index).collect()))
}

/// A copy of an error that befell all modules at once.
pub(super) fn shared(error: &anyhow::Error) -> anyhow::Error {
    let words = format!("{error:#}");
    match () {
        _ if error.is::<Interrupted>() => Interrupted.into(),
        _ if error.is::<Usage>() => Usage(words).into(),
        _ if error.is::<Refusal>() => Refusal(words).into(),
        _ => anyhow::anyhow!(words),
    }
}

/// A result for each module. However one ends, the next is begun. `run` also gets the results so far.
pub(super) fn each_part(
    plan: &Plan,
    folder: Option<&RunFolder>,
    floor: Option<f64>,
    mut run: impl FnMut(Work, Option<&RunFolder>, &[Report]) -> Result<Report>,
) -> Result<Vec<Report>> {
    let (layout, mut reports) = (&plan.layout, Vec::new());
    for part in &layout.parts {
        let Some(work) = plan.work_of(part) else {
            reports.extend(unbuilt(part));
            continue;
        };
        let own = folder.map(|folder| folder.part(work.folder));
        let report = match run(work, own.as_ref(), &reports) {
            // A shard's score is not the module's, so that waits for `merge`, as does the module's floor.
            Ok(report) if layout.shard.is_some() => report,
            Ok(report) => unless_unjudged(report),
            Err(error) if error.is::<Usage>() && layout.is_one_module() => return Err(error),
            Err(error) => match error.downcast_ref::<NothingToJudge>() {
                Some(nothing) if part.is_implied => Report {
                    reason: Some(nothing.cause.clone()),
                    left_out: Vec::from_iter(
                        nothing.has_logic.then(|| LeftOut::file(&part.module, &nothing.cause)),
                    ),
                    ..Report::new(Ending::Skipped, own.as_ref())
                },
                _ => harden::broke_off(&error, own.as_ref()),
            },
        };
        let fail_under = floor.or(part.fail_under.filter(|_| layout.shard.is_none()));
        let mut report = Report { module: Some(part.module.clone()), fail_under, ..report };
        if let Some(own) = own.filter(|_| !layout.is_one_module()) {
            // What was paid for must outlast a crash.
            let write =
                if report.rounds.is_empty() { RunFolder::write_quickly } else { RunFolder::write_text };
            report.problems.extend(
                write(&own, store::RESULT, &store::json(&report)?).as_ref().err().map(store::persist_failed),
            );
        }
        reports.push(report);
    }
    Ok(reports)
}

/// A module whose mutants do not compile fails nothing, but one whose mutants could not be judged does.
pub(super) fn unless_unjudged(report: Report) -> Report {
    match report
        .mutants
        .iter()
        .find(|mutant| mutant.status == Status::Unjudged)
        .filter(|_| report.score.is_none())
    {
        Some(first) => {
            let reason = format!(
                "no mutant could be judged; the first: {}",
                first.reason.as_deref().unwrap_or_default()
            );
            report.without_score(Ending::Refused, Some(reason))
        }
        None => report,
    }
}

/// The result of a module that needed no build.
pub(super) fn unbuilt(part: &Part) -> Option<Report> {
    let (verdict, reason) = match &part.standing {
        Standing::Judged(_) => return None,
        Standing::Skipped(reason) | Standing::Unmutated(reason) => (Ending::Skipped, reason),
        Standing::Refused(reason) => (Ending::Refused, reason),
    };
    Some(Report {
        module: Some(part.module.clone()),
        reason: Some(reason.clone()),
        left_out: Vec::from_iter(
            matches!(part.standing, Standing::Unmutated(_)).then(|| LeftOut::file(&part.module, reason)),
        ),
        ..Report::new(verdict, None)
    })
}

/// `floor` is one that the user gave for this very run.
pub(super) fn whole(
    layout: &Layout,
    mut parts: Vec<Report>,
    folder: Option<&RunFolder>,
    floor: Option<f64>,
) -> Report {
    let Layout { whole_workspace, in_diff, shard, chosen, .. } = *layout;
    let unchosen = layout.unchosen_members.iter().map(|manifest| {
        let reason =
            format!("the member of {manifest}, which `cargo test` here leaves out too; --workspace takes it");
        LeftOut::file(manifest, &reason)
    });
    if layout.is_one_module() {
        let mut only = parts.remove(0);
        only.scope.whole_workspace = whole_workspace;
        only.left_out.extend(unchosen);
        return only;
    }
    parts.iter_mut().for_each(|part| hold_floor_to_changed_lines(part, layout));
    let skipped: BTreeSet<_> = parts
        .iter()
        .filter(|part| part.verdict == Ending::Skipped)
        .filter_map(|part| part.module.clone())
        .collect();
    for (glob, files) in layout.globs.iter().filter(|_| !layout.is_partial()) {
        if files.iter().all(|file| skipped.contains(file)) {
            let reason =
                format!("{glob} fits no file with a mutant. Name other files, or turn on their features.");
            parts.push(Report {
                module: Some(glob.clone()),
                reason: Some(reason),
                ..Report::new(Ending::Refused, None)
            });
        }
    }
    let mut report = Report {
        scope: Scope {
            shard,
            whole_workspace,
            in_diff,
            weakened_tests: layout.weakened_tests.clone(),
            chosen,
        },
        fail_under: floor,
        ..store::of_modules(parts, folder)
    };
    report.left_out.extend(unchosen);
    report.problems.extend(
        folder
            .and_then(|folder| folder.write_receipt(&report.rounds).err())
            .as_ref()
            .map(store::persist_failed),
    );
    if !report.is_final() || report.counts.at_stake() > 0 {
        return report;
    }
    let nothing = match (shard, chosen) {
        (Some(shard), _) => format!("shard {shard} has nothing to mutate"),
        (None, Some(Chosen::Survivors)) => "today's code has no survivor of the last run".to_owned(),
        (None, Some(Chosen::Ids)) => "no mutant that was named can be judged".to_owned(),
        (None, None) => "the diff has nothing to mutate".to_owned(),
    };
    let (verdict, reason) = match floor {
        _ if !layout.is_partial() => (
            Ending::Refused,
            "no module has a mutant that compiles. Name files with more logic, or turn on their features."
                .to_owned(),
        ),
        None => (report.verdict, nothing),
        Some(_) => (
            Ending::Refused,
            format!(
                "{nothing}, and a floor over no mutants is never a pass. Leave out --fail-under to allow that."
            ),
        ),
    };
    Report { verdict, reason: Some(reason), ..report }
}

/// Old kills would hide untested new code, and old survivors are not the change's fault. But with no ratchet and
/// nothing at stake on a changed line, only the floor can notice a lost test.
fn hold_floor_to_changed_lines(module: &mut Report, layout: &Layout) {
    let changed = module.ordinary().filter(|mutant| !layout.unchanged.contains(&mutant.id));
    let at_stake = Counts::of(changed.map(|mutant| mutant.status)).at_stake();
    if layout.has_ratchet || at_stake > 0 {
        module
            .mutants
            .iter_mut()
            .for_each(|mutant| mutant.outside_floor = layout.unchanged.contains(&mutant.id));
    }
}

/// Holds the result against the gates, and saves it.
pub(super) fn finish(report: Report, folder: Result<&RunFolder, &anyhow::Error>, gates: &Gates) -> Report {
    let has_verdicts = report.verdict != Ending::Waiting && (report.is_final() || !report.mutants.is_empty());
    let comparison = gates.earlier.as_ref().filter(|_| has_verdicts).map(|earlier| earlier.compare(&report));
    let mut report = Report { comparison, by_audit: gates.by_audit, ..report };
    write_badge(&mut report, gates);
    save(&mut report, folder);
    report
}

pub fn write_badge(report: &mut Report, gates: &Gates) {
    // An old score must not stand for a run that has none.
    let is_due = |file: &&PathBuf| {
        (report.is_final() && report.score.is_some()) || (report.verdict != Ending::Waiting && file.exists())
    };
    if let Some(file) = gates.badge.as_ref().filter(is_due)
        && let Err(error) = text::write_output(file, report::badge(report))
    {
        report.problems.push(store::persist_failed(&error));
    }
}

/// A verdict stands even where its folder could not be made.
pub fn save(report: &mut Report, folder: Result<&RunFolder, &anyhow::Error>) {
    match folder.map(|folder| folder.write(store::RESULT, report)) {
        Ok(Ok(())) => {}
        Ok(Err(error)) => report.problems.push(store::persist_failed(&error)),
        Err(error) => report.problems.push(store::persist_failed(error)),
    }
}
