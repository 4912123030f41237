//! Differential search: calls the code with generated inputs under the original and under each
//! survivor, and writes the inputs on which they differ as tests. It needs no model.
//!
//! It only proposes. Its tests are admitted like any others, and only those runs decide a kill.

mod aim;
mod api;
mod code;
mod findings;
mod hunt;
mod plan;
mod write;

use std::collections::BTreeSet;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::progress::Progress;
use crate::referee::{Drivers, Mount, Referee, Sight};
use crate::text;
use api::Api;
use api::index::Index;
pub use api::links::Links;
pub use findings::Findings;
use hunt::bench::Bench;
use hunt::row::Row;
use hunt::{Hunt, Target};
use plan::Plan;
use plan::drivers::Source;
use write::Writer;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Effort {
    pub seed: u64,
    /// The most inputs to generate.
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
    pub sight: Sight,
    pub crate_name: String,
    /// The names of the helpers and tests that are there.
    pub taken: BTreeSet<String>,
    /// What the names of the tests there start with.
    pub prefix: &'static str,
    /// One level of it.
    pub indent: &'static str,
    /// Code there does not have std's prelude.
    pub lacks_std: bool,
    pub is_2015: bool,
}

pub struct Search<'a> {
    pub referee: &'a Referee<'a>,
    pub site: &'a Site,
    pub effort: Effort,
    pub progress: &'a dyn Progress,
}

impl Search<'_> {
    /// `detected` are mutants that are known to compile; their sites show where an input goes.
    pub fn run(&self, survivors: &[usize], detected: &[usize]) -> Result<Findings> {
        let scope = self.referee.scope;
        self.progress.stage("Deriving drivers from the signatures", None);
        let api = Api::new(Index::of(scope, self.site.sight), &api::dependencies(scope));
        let mut targets: Vec<_> = survivors.iter().map(|&mutant| aim::target(scope, &api, mutant)).collect();
        let mut plan = Plan::new(&api, &targets.iter().flat_map(|target| target.functions.clone()).collect());
        if scope.module.target.is_proc_macro() {
            return Ok(Findings::none(&targets, |_| "it is part of a procedural macro".to_owned()));
        } else if !plan.probes.iter().any(|probe| probe.exposure.is_some() && !probe.views.is_empty()) {
            return Ok(Findings::none(&targets, |target| findings::why_undriven(&plan, target)));
        }

        let wanted = aim::with_sites(scope, survivors, detected);
        let quiet = wanted
            .iter()
            .copied()
            .filter(|&mutant| aim::is_hash_driven(&api, &scope.mutants[mutant]))
            .collect();
        let mut source = Source { plan: &mut plan, crate_name: self.site.crate_name.clone() };
        let rig = match self.referee.build_rig(&self.site.mount, &mut source, wanted, &quiet)? {
            Ok(rig) => rig,
            Err(failure) => {
                let why = format!("the search's drivers do not build: {}", text::one_line(&failure, 300));
                return Ok(Findings::none(&targets, |_| why.clone()));
            }
        };
        let drivers = source.text();
        for target in &mut targets {
            (target.slot, target.is_quiet) =
                (rig.slots.get(&target.mutant).copied(), quiet.contains(&target.mutant));
        }
        let (isolates, blind) = (aim::needs_isolation(scope, &api), vec![0; plan.probes.len()]);
        let bench =
            Bench { referee: self.referee, rig, isolates, is_lazy: aim::has_lazy_statics(&api), blind };
        let words = [aim::module_words(scope), aim::package_words(scope)];
        let mut hunt = Hunt::new(&plan, bench, targets, words, self.effort.seed);

        self.progress.stage("Steps of the search for inputs that tell survivors apart", Some(hunt::STEPS));
        hunt.run(self.effort.inputs, || self.progress.step())?;
        self.progress.stage("Shrinking the inputs", None);
        let mut rows = hunt.rows()?;
        hunt.shrink_panics()?;
        self.try_unswitched(&mut hunt, &drivers, &mut rows)?;
        Ok(Findings::of(&hunt, &rows, &Writer { plan: &plan, site: self.site }))
    }

    /// Builds the drivers once for each survivor that has no switch, if they may reach it.
    fn try_unswitched(&self, hunt: &mut Hunt, drivers: &str, rows: &mut Vec<Row>) -> Result<()> {
        let is_driven =
            |function: &usize| hunt.was_entered(*function) || hunt.plan.obstacle(*function).is_none();
        // Any call may read a constant, but with no call there is nothing to try.
        let is_due = |target: &Target| {
            let is_constant = target.functions.is_empty() && hunt.inputs > 0;
            target.slot.is_none() && (is_constant || target.functions.iter().any(is_driven))
        };
        let due: Vec<_> = (0..hunt.targets.len()).filter(|target| is_due(&hunt.targets[*target])).collect();
        self.progress.stage("Trying the survivors that need a build of their own", Some(due.len()));
        for target in due {
            if let Ok(rig) =
                self.referee.build_patched_rig(&self.site.mount, drivers, hunt.targets[target].mutant)?
            {
                let bench =
                    Bench { referee: self.referee, rig, isolates: false, is_lazy: false, blind: Vec::new() };
                hunt.try_built(target, &bench, rows)?;
            }
            self.progress.step();
        }
        Ok(())
    }
}
