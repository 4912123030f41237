//! A command's work from its plan to its saved result: for one module, for several, or for a shard of them.

mod diff;
mod hardening;
mod merge;
mod plan;
mod repro;
mod shards;

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::error::{Barren, Usage};
use crate::harden::{self, Choice};
use crate::mutant::{Accepted, List};
use crate::progress::Progress;
use crate::receipt::{self, Ending, Gates, Layout, Meta, Part, Report, Roles, RunFolder, Sources, Standing};
use crate::referee::{Engine, Proof, Proven, Referee, Scope, Status, Verdict};
use crate::{report, text};
pub use diff::Changes;
pub use hardening::powers;
pub use plan::{Plan, Request, Wanted};

pub struct Job<'a> {
    pub jobs: usize,
    pub runs_dir: Option<&'a Path>,
    pub progress: &'a dyn Progress,
}

impl Job<'_> {
    /// The canary alone.
    pub fn prove(&self, plan: &Plan, place: &Choice) -> Result<Report> {
        plan.scopes().try_for_each(Scope::require_own_package)?;
        let parts = self.each_part(plan, None, None, |scope, _| {
            let mut referee = Referee::open(scope, Engine::Auto, self.jobs, self.progress)?;
            let proven = referee.prove(Proof::Plain)?;
            let place = harden::prove_place(&referee, place, self.progress)?;
            let (mutants, tests) =
                (text::count(scope.mutants.len() - proven.settled(), "mutant"), text::count(proven.tests(), "test"));
            Ok(Report {
                reason: Some(format!(
                    "it is compiled and yields {mutants}, the suite is green ({tests}), and a new test in {place} is collected and notices a planted defect"
                )),
                place: Some(place),
                total_cost_usd: Some(0.0),
                ..Report::new(Ending::Proved, None)
            })
        })?;
        Ok(gather(&plan.layout, parts, None, None))
    }

    pub fn score(&self, plan: &Plan, engine: Engine, gates: &Gates, accepted: &Accepted) -> Result<Report> {
        self.score_by(plan, engine, gates, accepted, |referee, proven| referee.judge(proven))
    }

    /// For a caller who asks more of each module's referee than its verdicts.
    pub fn score_by(
        &self,
        plan: &Plan,
        engine: Engine,
        gates: &Gates,
        accepted: &Accepted,
        mut judge: impl FnMut(&Referee, Proven) -> Result<Vec<Verdict>>,
    ) -> Result<Report> {
        // A score is worth having even where it cannot be saved.
        let folder = self.open(plan, engine, Roles::default(), |_| Ok(()));
        let parts = self.each_part(plan, folder.as_ref().ok(), gates.fail_under, |scope, own| {
            let mut referee = Referee::open(scope, engine, self.jobs, self.progress)?;
            let proven = referee.prove(Proof::Switched)?;
            let report = Report::scored(own, scope, &judge(&referee, proven)?, accepted);
            Ok(Report { excluded_tests: referee.excluded(), ..report })
        })?;
        let mut report = gather(&plan.layout, parts, folder.as_ref().ok(), gates.fail_under);
        finish(&mut report, folder.as_ref(), gates);
        Ok(report)
    }

    /// Makes the run's folder, and those of its parts.
    fn open(
        &self,
        plan: &Plan,
        engine: Engine,
        roles: Roles,
        more: impl FnOnce(&RunFolder) -> Result<()>,
    ) -> Result<RunFolder> {
        let (root, meta) = (&plan.workspace.root, Meta::new(&plan.workspace, &plan.suite, engine, roles));
        RunFolder::create(root, self.runs_dir, &plan.layout.title(), |folder| {
            if !plan.layout.is_one_module() {
                let whole = meta.covering(&Vec::from_iter(&plan.in_all_shards));
                Meta { layout: Some(plan.layout.clone()), ..whole }.save(folder, root)?;
                folder.write_receipt(&[])?;
            }
            for (scope, own) in plan.layout.parts.iter().filter_map(|part| plan.work_of(part)) {
                let own = folder.part(own);
                meta.about(scope).save(&own, root)?;
                own.write_receipt(&[])?;
                if let Some(listed) = &scope.listed {
                    own.write(receipt::LIST, &List([(scope.source.path.clone(), listed.clone())].into()))?;
                }
            }
            let sources = plan.scopes().map(|scope| (scope.source.path.clone(), scope.source.text.clone()));
            folder.write(receipt::SOURCES, &Sources::from_iter(sources))?;
            more(folder)
        })
    }

    /// A result for each module. However one ends, the next is begun.
    fn each_part(
        &self,
        plan: &Plan,
        folder: Option<&RunFolder>,
        floor: Option<f64>,
        mut run: impl FnMut(&Scope, Option<&RunFolder>) -> Result<Report>,
    ) -> Result<Vec<Report>> {
        let (layout, mut reports, mut begun) = (&plan.layout, Vec::new(), 0);
        for part in &layout.parts {
            let Some((scope, name)) = plan.work_of(part) else {
                reports.extend(unjudged(part));
                continue;
            };
            let (own, all) = (folder.map(|folder| folder.part(name)), plan.scopes().count());
            begun += 1;
            if all > 1 {
                self.progress.note(&format!("module {begun} of {all}: {}", part.module));
            }
            let mut report = match run(scope, own.as_ref()) {
                Ok(report) => report,
                Err(error) if error.is::<Usage>() && layout.is_one_module() => return Err(error),
                Err(error) if error.is::<Barren>() && part.is_implied => Report {
                    reason: Some(plan::cause_of(&error)),
                    ..Report::new(Ending::Skipped, own.as_ref())
                },
                Err(error) => harden::broke_off(&error, own.as_ref()),
            };
            if layout.shard.is_none() {
                require_a_verdict(&mut report);
            }
            // A shard's score is not the module's, so the module's floor waits for `merge`.
            report.fail_under = floor.or(part.fail_under.filter(|_| layout.shard.is_none()));
            report.module = Some(part.module.clone());
            own.iter().filter(|_| !layout.is_one_module()).for_each(|own| save(&mut report, Ok(own)));
            reports.push(report);
        }
        Ok(reports)
    }
}

/// The referee lets some mutants of a module go without any verdict, since others may have one.
fn require_a_verdict(report: &mut Report) {
    let first = report.mutants.iter().find(|mutant| mutant.status == Status::Unjudged);
    if let Some(first) = first.filter(|_| report.score.is_none()) {
        let reason =
            format!("no mutant could be judged; the first: {}", first.reason.as_deref().unwrap_or_default());
        report.lose_score(Ending::Refused, Some(reason));
    }
}

/// The result of a module that needed no build.
fn unjudged(part: &Part) -> Option<Report> {
    let (verdict, reason) = match &part.standing {
        Standing::Judged(_) => return None,
        Standing::Skipped(reason) => (Ending::Skipped, reason),
        Standing::Refused(reason) => (Ending::Refused, reason),
    };
    Some(Report {
        module: Some(part.module.clone()),
        reason: Some(reason.clone()),
        ..Report::new(verdict, None)
    })
}

/// `floor` is one that the user gave for this very run.
fn gather(layout: &Layout, mut parts: Vec<Report>, folder: Option<&RunFolder>, floor: Option<f64>) -> Report {
    if layout.is_one_module() {
        return parts.remove(0);
    }
    for (glob, files) in layout.globs.iter().filter(|_| !layout.in_diff && layout.shard.is_none()) {
        let is_skipped = |file| {
            parts.iter().any(|part| part.module.as_ref() == Some(file) && part.verdict == Ending::Skipped)
        };
        if files.iter().all(is_skipped) {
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
        shard: layout.shard,
        in_diff: layout.in_diff,
        fail_under: floor,
        ..Report::of_modules(&parts, folder)
    };
    if let Some(Err(error)) = folder.map(|folder| folder.write_receipt(&report.rounds)) {
        report.persist_failed(&error);
    }
    if report.is_final() && report.counts.at_stake() == 0 {
        let nothing = layout.shard.map_or("the diff".to_owned(), |shard| format!("shard {shard}"))
            + " has nothing to mutate";
        (report.verdict, report.reason) = match floor {
            None => (report.verdict, Some(nothing)),
            Some(_) => (
                Ending::Refused,
                Some(format!(
                    "{nothing}, and a floor over no mutants is never a pass. Leave out --fail-under to allow that."
                )),
            ),
        };
    }
    report
}

fn finish(report: &mut Report, folder: Result<&RunFolder, &anyhow::Error>, gates: &Gates) {
    let has_verdicts = report.verdict != Ending::Waiting && (report.is_final() || !report.mutants.is_empty());
    report.comparison =
        gates.earlier.as_ref().filter(|_| has_verdicts).map(|earlier| earlier.compare(report));
    report.by_audit = gates.by_audit;
    write_badge(report, gates);
    save(report, folder);
}

pub fn write_badge(report: &mut Report, gates: &Gates) {
    // An old score must not stand for a run that has none.
    let is_due = |file: &&PathBuf| {
        (report.is_final() && report.score.is_some()) || (report.verdict != Ending::Waiting && file.exists())
    };
    if let Some(file) = gates.badge.as_ref().filter(is_due)
        && let Err(error) = text::write_output(file, report::badge(report))
    {
        report.persist_failed(&error);
    }
}

/// A verdict stands even where its folder could not be made.
pub fn save(report: &mut Report, folder: Result<&RunFolder, &anyhow::Error>) {
    match folder.map(|folder| folder.write(receipt::RESULT, report)) {
        Ok(Ok(())) => {}
        Ok(Err(error)) => report.persist_failed(&error),
        Err(error) => report.persist_failed(error),
    }
}
