//! Differential search: calls the code with generated inputs under the original and under each
//! survivor, and writes the inputs on which they differ as tests. It needs no model.
//!
//! It only proposes. Its tests are admitted like any others, and only those runs decide a kill.

mod api;
mod code;
mod document;
mod driver_program;
mod effects;
mod findings;
mod hunt;
mod json;
mod plan;
#[cfg(test)]
mod samples;
mod shown;
mod targets;
mod template;
mod write;

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
pub use api::graph::links::Links;
use api::items::index::Index;
use api::{Api, Guard, Wording};
use driver_program::DriverProgram;
pub use driver_program::Mount;
pub use findings::Findings;
use hunt::execute::executor::Executor;
use hunt::inputs::documents::Documents;
use hunt::inputs::words::Words;
use hunt::row::Row;
use hunt::{Hunt, Target};
use plan::Plan;
use plan::drivers::Source;
use plan::familiar::Familiar;
use serde::{Deserialize, Serialize};
pub use template::Example;
use write::Writer;

use crate::judge::new_tests::TestTrials;
use crate::project::Access;
use crate::text;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Effort {
    pub seed: u64,
    /// The most inputs to generate from signatures. Templates may add half as many again.
    pub inputs: usize,
}

impl Default for Effort {
    fn default() -> Self {
        Self { seed: 0, inputs: 150_000 }
    }
}

/// Where the new tests go.
pub struct Site {
    pub mount: Mount,
    pub access: Access,
    pub crate_name: String,
    /// The names of the helpers and tests that are there.
    pub taken: BTreeSet<String>,
    /// Those of the names that are modules. A module of tests is often named for the function that it tests.
    pub modules: BTreeSet<String>,
    /// The code of the imports and helpers that are there.
    pub helpers: Vec<String>,
    /// What the names of the tests there start with.
    pub prefix: &'static str,
    /// One level of indentation.
    pub indent: &'static str,
    /// Code there does not have std's prelude.
    pub lacks_std: bool,
    pub is_2015: bool,
}

pub struct Search<'a> {
    pub trials: &'a TestTrials<'a>,
    pub site: &'a Site,
    /// The tests to grow new ones from, the most promising first.
    pub examples: &'a [Example],
    pub effort: Effort,
}

impl Search<'_> {
    /// `detected` are mutants that are known to compile; their sites show where an input goes.
    pub fn run(&self, survivors: &[usize], detected: &[usize]) -> Result<Findings> {
        self.trials.testbed.progress.stage("Finding ways to call the code", None);
        if let Some(library) = effects::library(self.trials)?
            && let Some(findings) = self.run_with(Some(&library), survivors, detected)?
        {
            return Ok(findings);
        }
        Ok(self.run_with(None, survivors, detected)?.unwrap_or_default())
    }

    /// None if the `library` that watches effects does not load, as into a program that is linked statically.
    fn run_with(
        &self,
        library: Option<&Path>,
        survivors: &[usize],
        detected: &[usize],
    ) -> Result<Option<Findings>> {
        let module = self.trials.module();
        let texts = targets::package_texts(module);
        let wording = Wording::new(texts.iter().map(String::as_str), module.package.version.to_string());
        let guard = if library.is_some() { Guard::Watch } else { Guard::Names };
        let mut index = Index::of(module, self.site.access);
        index.add_helpers(&self.site.helpers, &self.site.crate_name);
        let mut api = Api::new(index, &api::dependencies(module), wording, guard);
        // Names say too little of what another crate's function does.
        if guard == Guard::Watch {
            api.other_crates = api::OtherCrates::of(module, self.trials.testbed.builder.libraries(), &texts);
        }
        let mut targets: Vec<_> =
            survivors.iter().map(|&mutant| targets::target(module, &api, mutant)).collect();
        // Names say too little of what a test does with other values.
        let examples = if guard == Guard::Watch { self.examples } else { &[] };
        let functions = targets.iter().flat_map(|target| target.functions.clone()).collect();
        let mut plan = Plan::new(&api, &functions, template::all_of(examples, &api.index), &texts);
        let mut words = [targets::module_words(module), Words::in_files(texts)];
        // Code that walks a folder is told which files to look for.
        let extension = plan.file_name.rsplit('.').next().filter(|_| plan.has_folder);
        words[0].texts.extend(extension.map(Vec::from));
        plan.familiar = Familiar::new(words[1].texts.clone());
        plan.keywords = words[0].texts.iter().cloned().collect();
        if module.in_crate.target.is_proc_macro() {
            return Ok(Some(Findings::none(&targets, |_| "it is part of a procedural macro".to_owned())));
        } else if !plan.probes.iter().any(|probe| probe.exposure.is_some() && !probe.views.is_empty()) {
            return Ok(Some(Findings::none(&targets, |target| findings::why_undriven(&plan, target))));
        }

        let mut source = Source { plan: &mut plan, crate_name: self.site.crate_name.clone() };
        let wanted = targets::with_sites(module, survivors, detected, &source.text());
        let quiet = wanted
            .iter()
            .copied()
            .filter(|&mutant| targets::is_hash_driven(&api, &module.mutants[mutant]))
            .collect();
        let program = match DriverProgram::build(self.trials, &self.site.mount, &mut source, wanted, &quiet)?
        {
            Ok(program) => program.watched_by(library),
            Err(failure) => {
                let why = format!(
                    "the code that the search wrote to call it does not compile: {}",
                    text::one_line(&failure, 300)
                );
                return Ok(Some(Findings::none(&targets, |_| why.clone())));
            }
        };
        let drivers = source.text();
        for target in &mut targets {
            (target.slot, target.is_quiet) =
                (program.slots.get(&target.mutant).copied(), quiet.contains(&target.mutant));
        }
        let (isolates, ignored_views) = (targets::needs_isolation(module, &api), vec![0; plan.probes.len()]);
        let executor = Executor {
            trials: self.trials,
            plan: &plan,
            program,
            isolates,
            is_lazy: targets::has_lazy_statics(&api),
            ignored_views,
        };
        if guard == Guard::Watch && !executor.is_watched()? {
            return Ok(None);
        }
        let mut hunt = Hunt::new(
            &plan,
            executor,
            targets,
            words,
            Documents::of(&api, &module.source.text),
            self.effort.seed,
        );

        self.trials.testbed.progress.stage("Searching for inputs that kill survivors", Some(hunt::STEPS));
        hunt.run(self.effort.inputs, || self.trials.testbed.progress.step())?;
        self.trials.testbed.progress.stage("Simplifying the inputs", None);
        let writer = Writer { plan: &plan, site: self.site, module };
        let mut rows = hunt.refiner().rows(&|row| findings::is_fit(row, &writer))?;
        hunt.panics.shrink(&hunt.executor)?;
        self.try_unswitched(&mut hunt, &drivers, library, &mut rows)?;
        Ok(Some(Findings::of(&hunt, &rows, &writer)))
    }

    /// Builds the drivers once for each survivor that has no switch, if they may reach it.
    fn try_unswitched(
        &self,
        hunt: &mut Hunt,
        drivers: &str,
        library: Option<&Path>,
        rows: &mut Vec<Row>,
    ) -> Result<()> {
        let is_driven =
            |function: &usize| hunt.was_entered(*function) || hunt.plan.obstacle(*function).is_none();
        // Any call may read a constant, but with no call there is nothing to try.
        let is_due = |target: &Target| {
            let is_constant = target.functions.is_empty() && hunt.inputs > 0;
            target.slot.is_none() && (is_constant || target.functions.iter().any(is_driven))
        };
        let due: Vec<_> = (0..hunt.targets.len()).filter(|target| is_due(&hunt.targets[*target])).collect();
        self.trials
            .testbed
            .progress
            .stage("Trying the survivors that need a build of their own", Some(due.len()));
        for target in due {
            if let Ok(program) = DriverProgram::build_patched(
                self.trials,
                &self.site.mount,
                drivers,
                hunt.targets[target].mutant,
            )? {
                let executor = Executor {
                    trials: self.trials,
                    plan: hunt.plan,
                    program: program.watched_by(library),
                    isolates: false,
                    is_lazy: false,
                    ignored_views: Vec::new(),
                };
                hunt.refiner().try_built(target, &executor, rows)?;
            }
            self.trials.testbed.progress.step();
        }
        Ok(())
    }
}
