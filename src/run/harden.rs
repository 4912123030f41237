//! `harden`: all mutants are judged at once, each module has its rounds within one budget, and
//! their tests make one patch.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::{Result, anyhow};

use super::forecast::Forecast;
use super::plan::Work;
use super::result::{each_part, finish, save, shared, verdicts_of, whole, write_badge};
use super::share::{left_of, with_own_replies};
use super::{Job, Pick, Plan, apply, meta, unfound};
use crate::harden::patch::place;
use crate::harden::{self, Elsewhere, Hardening, Saved, Settings, State, StoredPatch, canary};
use crate::judge::{self, Engine, Judgement};
use crate::mutate::switch::{Widths, first_widths};
use crate::mutate::{MutantRef, MutantSet};
use crate::progress::Part;
use crate::runner::{Excluded, Testbed};
use crate::store::{self, Ending, Report, Round, RunFolder, TestReport};
use crate::sys::{self, SandboxOptions};

pub fn harden(job: &Job, plan: &Plan, engine: Engine, mut settings: Settings) -> Result<Report> {
    plan.work().try_for_each(|work| work.module.require_own_package())?;
    if plan.is_one_module() {
        settings.gates.fail_under = settings.gates.fail_under.or(plan.layout.parts[0].fail_under);
    }
    let mut _lock = None;
    let folder = meta::create_folder(job, plan, engine, settings.roles(), |folder| {
        _lock = Some(begin(folder, &mut settings)?);
        Ok(())
    })?;
    advance(job, plan, &folder, engine, &settings)
}

pub(super) fn advance(
    job: &Job,
    plan: &Plan,
    folder: &RunFolder,
    engine: Engine,
    settings: &Settings,
) -> Result<Report> {
    let (set, floor) = (&plan.set, settings.gates.fail_under);
    let mut ready = Ready::for_plan(job, plan, folder, engine, settings);
    let with_survivors = BTreeSet::from_iter(ready.iter().flat_map(|it| &it.survivors).map(|it| it.module));
    let mut forecast = Forecast::new(plan.work().count(), with_survivors.len());
    let parts = each_part(plan, Some(folder), floor, |work, own, earlier| {
        let own = own.unwrap_or(folder);
        job.progress.part(forecast.begin_module(&work.part.module));
        if let Some(report) = ended(own, true) {
            return Ok(report);
        }
        own.discard(store::RESULT)?;
        let ready = ready.as_mut().map_err(|error| shared(error))?;
        let mut settings = with_own_replies(settings, work)?;
        let state = ready.state_of(plan, work, &settings)?;
        // Looking at all the other modules is worth it only for one that gets tests.
        let mut others = Elsewhere::default();
        if settings.adversary.is_some() || state.baseline.iter().any(|verdict| verdict.status.is_survivor()) {
            settings.budget = settings.budget.map(|budget| left_of(budget, folder, own)).transpose()?;
            others = elsewhere(set, work.number, &ready.survivors, earlier, &settings);
        }
        if !state.survivors().is_empty() {
            job.progress.part(forecast.begin_rounds(&work.part.module));
        }
        let (elsewhere, settings) = (&others, &settings);
        Hardening { set, widths: &ready.widths, module: work.number, elsewhere, settings, folder: own }
            .run(&mut ready.testbed, state)
    })?;
    job.progress.part(Part::default());
    let mut report = if plan.is_one_module() {
        whole(&plan.layout, parts, Some(folder), floor)
    } else {
        let (parts, patch) = combine(ready.as_ref().map(|ready| (&ready.testbed, set)), parts, folder)?;
        Report { patch, ..whole(&plan.layout, parts, Some(folder), floor) }
    };
    let judgement = ready.as_ref().ok().and_then(|ready| ready.judgement.as_ref().ok());
    unfound::name_in(&mut report, plan, judgement, Some(folder));
    let mut report = finish(report, Ok(folder), &settings.gates);
    // It holds the scratch copy.
    drop(ready);
    apply_if_asked(job, &mut report, settings, folder);
    Ok(report)
}

/// What all modules share once the existing suite has judged their mutants.
struct Ready<'a> {
    testbed: Testbed<'a>,
    widths: Widths,
    /// What earlier processes left, by module.
    states: BTreeMap<usize, State>,
    /// For each module whose state an edit has outdated, the rounds that account for the calls so far.
    void_rounds: BTreeMap<usize, Vec<Round>>,
    /// It is made only if some module has no state yet.
    judgement: Result<Judgement>,
    /// The survivors of the existing suite that can be switched.
    survivors: Vec<MutantRef>,
}

impl<'a> Ready<'a> {
    fn for_plan(
        job: &Job<'a>,
        plan: &Plan,
        folder: &RunFolder,
        engine: Engine,
        settings: &Settings,
    ) -> Result<Self> {
        let set = &plan.set;
        let (mut states, mut void_rounds, mut is_any_new) = (BTreeMap::new(), BTreeMap::new(), false);
        for work in plan.work() {
            let own = folder.part(work.folder);
            let saved =
                own.file(store::STATE).exists().then(|| own.read::<Saved>(store::STATE)).transpose()?;
            match saved.and_then(|saved| saved.state) {
                Some(state) if state.is_outdated => {
                    void_rounds.insert(work.number, state.rounds);
                    is_any_new = true;
                }
                Some(state) => _ = states.insert(work.number, state),
                None => is_any_new |= ended(&own, true).is_none(),
            }
        }
        // A wrong --place is told before anything is built.
        if let (true, Some(only)) = (plan.is_one_module(), plan.work().next()) {
            place::options(only.module, &settings.place)?;
        }
        let excluded = states.values().flat_map(|state| state.excluded.clone());
        let (testbed, judgement) = if is_any_new {
            let mut testbed = Testbed::open(set, job.jobs, job.progress)?;
            let judgement = judge::score_in(&mut testbed, set, job.options(engine, settings.is_fresh));
            testbed.exclude_quietly(excluded);
            (testbed, judgement)
        } else {
            (reopen(job, set, excluded)?, Ok(Judgement::default()))
        };

        let mut widths = judgement.as_ref().map(|judgement| judgement.widths.clone()).unwrap_or_default();
        let mut statuses: BTreeMap<_, _> = judgement
            .iter()
            .flat_map(|judgement| &judgement.verdicts)
            .map(|(mutant, verdict)| (*mutant, verdict.status))
            .collect();
        for (number, state) in &states {
            statuses.extend(set.refs_in(*number).zip(state.baseline.iter().map(|verdict| verdict.status)));
            widths.extend(first_widths(
                set,
                set.refs_in(*number).filter(|_| state.engine == Engine::Auto && !is_any_new),
            ));
        }
        let survivors = widths
            .keys()
            .copied()
            .filter(|mutant| statuses.get(mutant).is_some_and(|status| status.is_survivor()))
            .collect();
        Ok(Self { testbed, widths, states, void_rounds, judgement, survivors })
    }

    /// Returns the module's saved state, or makes one from the baseline and the canary.
    fn state_of(&mut self, plan: &Plan, work: Work, settings: &Settings) -> Result<State> {
        if let Some(state) = self.states.remove(&work.number) {
            return Ok(state);
        }
        sys::check_interrupt()?;
        let (baseline, reused) = verdicts_of(plan, work, &self.judgement)?;
        let places = place::options(work.module, &settings.place)?;
        let is_switched = plan.set.refs_in(work.number).any(|mutant| self.widths.contains_key(&mutant));
        let rounds = self.void_rounds.remove(&work.number).unwrap_or_default();
        let mut state = State {
            void_rounds: rounds.len(),
            rounds,
            engine: if is_switched { Engine::Auto } else { Engine::Rebuild },
            ids: work.module.ids(),
            baseline,
            reused,
            ..State::default()
        };
        // An earlier module's Adversary may have caught one out.
        state.exclude(&self.testbed.exclusions.0);
        // Among several, one that gets no test is spared the builds.
        if plan.is_one_module() || !state.survivors().is_empty() || settings.adversary.is_some() {
            let proof =
                canary::first_proven(&self.testbed, &plan.set, work.number, &settings.place, &places)?;
            (state.place, state.existing_tests) = (proof.place, proof.existing_tests);
        }
        state.held_out = settings.hold_out.map(|hold_out| hold_out.draw(&state)).unwrap_or_default();
        Ok(state)
    }
}

/// For mutants that were judged before. No later build may fetch what a cold copy lacks.
pub fn reopen<'a>(
    job: &Job<'a>,
    set: &MutantSet,
    excluded: impl IntoIterator<Item = Excluded>,
) -> Result<Testbed<'a>> {
    let mut testbed = Testbed::open(set, job.jobs, job.progress)?;
    testbed.exclude_quietly(excluded);
    if testbed.builder.scratch.was_cold {
        job.progress.stage("Building the suite", None);
        judge::build_original(&mut testbed, set, &mut BTreeMap::new())?;
    }
    Ok(testbed)
}

/// Picks the other modules' `survivors` that are still open after the `earlier` modules, and that this
/// module's tests can reach.
pub(super) fn elsewhere(
    set: &MutantSet,
    module: usize,
    survivors: &[MutantRef],
    earlier: &[Report],
    settings: &Settings,
) -> Elsewhere {
    let handed_over = || earlier.iter().filter(|part| part.patch.is_some()).flat_map(|part| &part.tests);
    let killed: BTreeSet<_> = handed_over().flat_map(|test| &test.kills_elsewhere).cloned().collect();
    let fixes = earlier
        .iter()
        .flat_map(|part| &part.mutants)
        .filter(|mutant| mutant.notes.candidate_fix)
        .map(|mutant| &mutant.id);
    let closed: BTreeSet<_> = handed_over()
        .flat_map(|test| &test.kills)
        .chain(&killed)
        .chain(fixes)
        .chain(settings.accepted.keys())
        .collect();
    // Another tool's ids need only differ within a file.
    let mut namesakes = HashMap::new();
    set.refs().for_each(|mutant| *namesakes.entry(&set[mutant].id).or_insert(0) += 1);
    let linked = set.workspace.members().with_dependencies(&[set.modules[module].package.name.to_string()]);
    let is_open = |mutant: &MutantRef| {
        let (id, package) = (&set[*mutant].id, &set.modules[mutant.module].package);
        mutant.module != module
            && !closed.contains(id)
            && namesakes[id] == 1
            && linked.iter().any(|member| member.id == package.id)
    };
    Elsewhere { survivors: survivors.iter().copied().filter(is_open).collect(), killed }
}

/// Writes the one patch of all parts, once none is waiting. A part whose tests are left out of it loses their kills.
pub(super) fn combine(
    with: Result<(&Testbed, &MutantSet), &anyhow::Error>,
    parts: Vec<Report>,
    folder: &RunFolder,
) -> Result<(Vec<Report>, Option<std::path::PathBuf>)> {
    folder.discard(store::PATCH)?;
    let keep_or_lose = |part: Report| {
        if part.has_lost_its_patch() {
            part.aborted(&anyhow!("its patch could not be written"))
        } else {
            part
        }
    };
    if parts.iter().any(|part| part.verdict == Ending::Waiting) {
        return Ok((parts, None));
    }
    let parts: Vec<_> = parts.into_iter().map(keep_or_lose).collect();
    let with_patch: Vec<_> = parts.iter().filter(|part| part.patch.is_some()).collect();
    if with_patch.is_empty() {
        return Ok((parts, None));
    }
    let written = with.map_err(shared).and_then(|(testbed, set)| {
        let combined = harden::combine(testbed, set, &with_patch)?;
        if !combined.patch.is_empty() {
            folder.write_text(store::PATCH, &combined.patch)?;
        }
        Ok(combined)
    });
    let settle = |part: Report| match written
        .as_ref()
        .map(|combined| combined.left_out.get(part.module.as_ref()?))
    {
        Err(error) if part.patch.is_some() => part.aborted(error),
        Ok(Some(failure)) => {
            let own = part.run_dir.clone().unwrap_or_default();
            part.aborted(&anyhow!(
                "its new tests pass by themselves, but not beside the other modules', so the patch leaves them out:\n{}\n`crucible apply {}` adds them alone.",
                failure.trim_end(),
                own.display()
            ))
        }
        _ => part,
    };
    let parts: Vec<_> = parts.into_iter().map(settle).collect();
    let patch = parts.iter().any(|part| part.patch.is_some()).then(|| folder.file(store::PATCH));
    Ok((parts, patch))
}

/// Marks the settings as given for this very folder, and saves them. The run is ours until the lock is dropped.
pub fn begin(folder: &RunFolder, settings: &mut Settings) -> Result<std::fs::File> {
    let lock = folder.lock()?;
    settings.given_in = Some(folder.identity()?);
    folder.write(store::STATE, &Saved { settings: settings.clone(), state: None })?;
    Ok(lock)
}

/// The result of a run or part that has nothing left to do.
pub(super) fn ended(folder: &RunFolder, has_more_money: bool) -> Option<Report> {
    let is_over = |verdict: Ending| {
        verdict == Ending::Skipped || (verdict.is_final() && !(verdict == Ending::Budget && has_more_money))
    };
    (folder.result().ok())
        .filter(|report| !report.has_lost_its_patch())
        .filter(|report| is_over(report.verdict) || (report.repro.is_some() && !report.verdict.is_failure()))
}

/// An earlier process may have been killed just before or just after it applied the patch.
pub(super) fn apply_if_asked(job: &Job, report: &mut Report, settings: &Settings, folder: &RunFolder) {
    if settings.apply && report.is_final() && report.patch.is_some() && !report.applied {
        let stored = folder.meta().and_then(|meta| StoredPatch::open(folder, &meta, report));
        let applied = match stored {
            Ok(patch) if patch.is_applied() => Ok(report.tests.clone()),
            _ => {
                apply(job, folder, Pick::Except(&[]), SandboxOptions::default()).map(|applied| applied.tests)
            }
        };
        match applied {
            Ok(tests) => {
                let problem = |test: &TestReport| {
                    Some(format!(
                        "APPLY_FAILED: {} is left out, since {}",
                        test.name,
                        test.left_out.as_ref()?
                    ))
                };
                report.problems.extend(tests.iter().filter_map(problem));
                *report = Report { applied: true, tests, ..report.clone() }.without_left_out_tests();
                report.comparison = settings.gates.earlier.as_ref().map(|earlier| earlier.compare(report));
            }
            Err(error) => report.problems.push(format!("APPLY_FAILED: {error:#}")),
        }
        write_badge(report, &settings.gates);
        save(report, Ok(folder));
    }
}
