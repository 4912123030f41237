//! Turns test runs into verdicts. It never hears from a model.
//!
//! One build holds every mutant behind a switch (`compile`), and one traced run tells which tests reach
//! each (`baseline`). Most mutants are then judged `by_switch`, those that may not end `by_clock` and the rest `by_rebuild`, unless a `stored`
//! verdict still holds.

mod baseline;
mod by_clock;
mod by_rebuild;
mod by_switch;
mod compile;
mod control;
mod decide;
pub mod gap;
mod kills_per_test;
pub mod new_tests;
mod reach;
mod stages;
mod stored;
mod verdict;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use baseline::Baseline;
pub use baseline::{Green, broken_build, build_original, see_green};
pub use by_rebuild::Rebuilder;
pub use by_switch::NAMED_TESTS;
pub use compile::Withdrawal;
pub use decide::keep_working;
pub use kills_per_test::{Kills, Tally};
pub use reach::Reach;
use stages::Stages;
use stored::{Evidence, Store};
pub use verdict::{Engine, Status, Verdict};

use crate::build::{Profile, dep_info};
use crate::error::Refusal;
use crate::mutate::switch::{Widths, first_widths};
use crate::mutate::{MutantRef, MutantSet, WrittenIn};
use crate::progress::Progress;
use crate::runner::{Excluded, Testbed};
use crate::text;

/// In bytes of source. Up to here, keeping incremental state costs more than it saves, unless only some modules are built again.
const SMALL_SUITE: u64 = 80 << 10;

pub type Verdicts = BTreeMap<MutantRef, Verdict>;

#[derive(Clone, Copy)]
pub struct Options {
    pub engine: Engine,
    pub jobs: usize,
    /// Nothing that earlier runs have stored is used.
    pub is_fresh: bool,
    /// Whether to find out what each test kills, too.
    pub wants_tallies: bool,
}

/// What the existing suite makes of a set of mutants.
#[derive(Default)]
pub struct Judgement {
    pub verdicts: Verdicts,
    /// The mutants whose verdicts are stored ones.
    pub reused: BTreeSet<MutantRef>,
    pub excluded: Vec<Excluded>,
    /// The files that the members' libraries and binaries were compiled from, by their paths from the workspace's root.
    pub compiled: BTreeSet<String>,
    /// How those were switched that could be.
    pub widths: Widths,
    /// By module, where they were asked for and a switch can tell.
    pub tallies: BTreeMap<usize, Vec<Tally>>,
    /// Why a member's modules have no verdicts, by its name.
    broken: BTreeMap<String, String>,
}

impl Judgement {
    /// The verdicts of one module in order, or why it has none.
    pub fn of_module(&self, set: &MutantSet, number: usize) -> Result<Vec<Verdict>> {
        let module = &set.modules[number];
        if let Some(why) = self.broken.get(module.package.name.as_str()) {
            return Err(Refusal(why.clone()).into());
        }
        let verdicts: Vec<_> = set.refs_in(number).map(|mutant| self.verdicts[&mutant].clone()).collect();
        if verdicts.iter().all(|verdict| verdict.status == Status::Skipped) {
            let has_plain_code =
                module.mutants.iter().any(|mutant| mutant.cfg.is_none() && mutant.skip.is_none());
            if has_plain_code {
                return Err(module.not_compiled().into());
            } else if !module.is_narrowed {
                return Err(module.left_out_by_cfg().into());
            }
        }
        Ok(verdicts)
    }
}

/// Builds nothing if every verdict is stored.
pub fn score(set: &MutantSet, options: Options, progress: &dyn Progress) -> Result<Judgement> {
    if set.refs().next().is_none() {
        return Ok(Judgement::default());
    }
    let store = Store::open(set, options)?;
    if let Some(judgement) = from_store(set, &store, options, progress) {
        return Ok(judgement);
    }
    let is_small = || {
        let sources = set.workspace.sources_of(&set.suite.packages);
        sources.iter().flat_map(|file| file.metadata()).map(|file| file.len()).sum::<u64>() <= SMALL_SUITE
    };
    let is_built_whole = set.modules.len() == 1 || options.is_fresh;
    let profile = if is_built_whole && is_small() { Profile::Bare } else { Profile::Quick };
    judge(&mut Testbed::open(set, options.jobs, progress)?, set, &store, options, profile, None)
}

/// For a caller who goes on to add tests, and so needs the suite green with no switch in it too.
pub fn score_in(testbed: &mut Testbed, set: &MutantSet, options: Options) -> Result<Judgement> {
    let store = Store::open(set, options)?;
    let green = see_green(testbed, set)?;
    match from_store(set, &store, options, testbed.progress).filter(|_| testbed.exclusions.0.is_empty()) {
        Some(judgement) => {
            testbed.exclude_quietly(judgement.excluded.iter().cloned());
            Ok(judgement)
        }
        // The rounds build on this one.
        None => judge(testbed, set, &store, options, Profile::Lean, Some(green)),
    }
}

/// For mutants that come up while tests are being added. Their verdicts are not stored, since no later run has the same.
pub fn score_once(testbed: &mut Testbed, set: &MutantSet, options: Options) -> Result<Judgement> {
    let store = Store::open(set, Options { is_fresh: true, ..options })?.read_only();
    judge(testbed, set, &store, options, Profile::Lean, None)
}

/// All that must hold before a mutant is judged, and no more. The verdicts are those that need no test run.
pub fn prove(testbed: &mut Testbed, set: &MutantSet, engine: Engine) -> Result<(Judgement, Green)> {
    let green = see_green(testbed, set)?;
    let (mut verdicts, widths) = before_any_build(set, engine);
    let baseline = baseline::establish(
        testbed,
        set,
        Withdrawal::new(widths),
        engine.profile(Profile::Lean),
        Some(green),
    )?;
    verdicts.extend(baseline.left_out.into_iter().chain(baseline.build.withdrawal.unviable));
    for mutant in set.refs() {
        verdicts.entry(mutant).or_insert(Verdict::bare(Status::Unjudged));
    }
    Ok((
        Judgement { verdicts, broken: baseline.green.broken.clone(), ..Judgement::default() },
        baseline.green,
    ))
}

fn from_store(
    set: &MutantSet,
    store: &Store,
    options: Options,
    progress: &dyn Progress,
) -> Option<Judgement> {
    let stored = store.complete().filter(|_| !options.wants_tallies)?;
    progress.note("nothing has changed since these mutants were judged; --fresh judges them again");
    let mut widths = before_any_build(set, options.engine).1;
    store.adjust(&mut widths);
    Some(Judgement { reused: stored.verdicts.keys().copied().collect(), widths, ..stored })
}

/// The verdicts that the text alone gives, and how to switch the other mutants.
fn before_any_build(set: &MutantSet, engine: Engine) -> (Verdicts, Widths) {
    let verdict = |at: MutantRef| match &set[at].skip {
        Some(reason) => Some((at, Verdict::because(Status::Skipped, reason))),
        None => {
            (engine == Engine::Auto && set[at].has_no_type(&set.modules[at.module].source.text)).then(|| {
                (at, Verdict::because(Status::Unviable, "nothing there gives `Default::default()` a type"))
            })
        }
    };
    let verdicts: Verdicts = set.refs().filter_map(verdict).collect();
    let widths = first_widths(
        set,
        set.refs().filter(|mutant| engine == Engine::Auto && !verdicts.contains_key(mutant)),
    );
    (verdicts, widths)
}

fn judge(
    testbed: &mut Testbed,
    set: &MutantSet,
    store: &Store,
    options: Options,
    profile: Profile,
    plain: Option<Green>,
) -> Result<Judgement> {
    let profile = options.engine.profile(profile);
    let (mut verdicts, mut widths) = before_any_build(set, options.engine);
    let known_unviable = store.unviable();
    widths.retain(|mutant, _| !known_unviable.contains_key(mutant));
    store.adjust(&mut widths);
    let mut withdrawal = Withdrawal::new(widths);
    withdrawal.rules.reporting = (0..set.modules.len()).collect();
    withdrawal.unviable.clone_from(&known_unviable);
    let mut baseline = baseline::establish(testbed, set, withdrawal, profile, plain)?;
    verdicts.extend(baseline.build.withdrawal.unviable.clone());
    verdicts.append(&mut baseline.left_out);

    let is_broken = |mutant: &MutantRef| {
        baseline.green.broken.contains_key(set.modules[mutant.module].package.name.as_str())
    };
    verdicts.retain(|mutant, _| !is_broken(mutant));
    let open: Vec<_> =
        set.refs().filter(|mutant| !verdicts.contains_key(mutant) && !is_broken(mutant)).collect();
    let build = &baseline.build;
    let own_builds = open.iter().copied().filter(|mutant| !build.withdrawal.widths.contains_key(mutant));
    let recorder = store.begin(&build.switched, &build.withdrawal.widths, own_builds);
    store.note_libraries(&recorder, &testbed.builder.scratch, &build.built.output);
    store.note_inputs(&recorder, &testbed.builder, &build.built.output);
    let compiled = dep_info::compiled_files(&build.built.output, &testbed.builder.scratch, &set.workspace);
    recorder.note_compiled(&compiled);
    let record_settled = |baseline: &Baseline| {
        for (mutant, verdict) in &verdicts {
            // An edit to another function can make a mutant of a macro or a constant compile.
            let item = &set[*mutant].item;
            let is_own_code = baseline.build.withdrawal.unviable.contains_key(mutant)
                && item.body.is_some()
                && item.const_keyword.is_none()
                && item.written_in == WrittenIn::File;
            recorder.record(
                *mutant,
                verdict,
                if is_own_code { Evidence::OwnCode } else { Evidence::WholeTree },
            );
        }
    };
    record_settled(&baseline);

    let stages = Stages { set, store, recorder: &recorder, profile, wants_tallies: options.wants_tallies };
    let judged = stages.run(testbed, &mut baseline, &open);
    store.note_inputs(&recorder, &testbed.builder, &baseline.build.built.output);
    let mut judgement = Judgement { compiled, ..judged? };
    // They may have been retracted with the others.
    record_settled(&baseline);
    recorder.mark_checked(&judgement.excluded);
    judgement.verdicts.extend(verdicts);
    judgement.reused.extend(known_unviable.into_keys());
    if !judgement.reused.is_empty() {
        let all = text::count(judgement.verdicts.len(), "verdict");
        testbed.progress.note(&format!(
            "{} of {all} were stored, and still hold; --fresh judges all again",
            judgement.reused.len()
        ));
    }
    Ok(judgement)
}
