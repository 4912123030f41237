//! Makes the one build that holds every mutant, withdrawing those that the compiler objects to.

mod blame;
mod cfg_probe;
mod rewrite;
pub mod viability;
mod withdrawal;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
pub use cfg_probe::CfgProbe;
pub use withdrawal::{Group, Withdrawal};

use super::decide::keep_working;
use crate::build::{Built, CargoOutput, Diagnostic, Recipe};
use crate::mutate::switch::{Runtime, Switched, Width};
use crate::mutate::{MutantSet, quoted};
use crate::project::Addition;
use crate::runner::Testbed;
use crate::text::{self, Span, contains};

/// Draws the lints that taking code away can draw. Where they are errors, the build says so.
const LINT_PROBE: &str = "{ use self::inner::f as g; mod inner { pub(crate) fn f() {} } \
    fn dead(unused: u8) { let mut a = 0; let mut b = 0; b = a; 'label: loop {} dead(0); } }\n";

pub struct SwitchedBuild {
    pub built: Built,
    pub switched: Switched,
    /// What it took to make it compile.
    pub withdrawal: Withdrawal,
}

pub enum Compiled {
    Built(Box<SwitchedBuild>),
    /// The errors point at no mutant.
    Broken(Box<CargoOutput>),
}

/// What goes into a switched build besides the mutants.
pub struct Compiler<'a> {
    pub set: &'a MutantSet,
    pub additions: &'a [Addition],
    /// With it, the build also tells which code is compiled and where warnings are errors.
    pub probe: Option<&'a CfgProbe>,
    /// Makes the recipe from the switched files.
    pub recipe: &'a dyn Fn(BTreeMap<String, String>) -> Recipe,
}

impl Compiler<'_> {
    /// A module that breaks the build in a way that no error explains loses its switches, and no other does.
    pub fn build(&self, testbed: &Testbed, mut withdrawal: Withdrawal) -> Result<Compiled> {
        let first = self.withdraw_until_built(testbed, &mut withdrawal)?;
        if matches!(first, Compiled::Built(_)) || withdrawal.widths.is_empty() {
            return Ok(first);
        }
        let attempt = |groups: &[Group]| {
            self.withdraw_until_built(testbed, &mut withdrawal.narrowed_to(self.set, groups))
        };
        let bare = attempt(&[])?;
        if matches!(bare, Compiled::Broken(_)) {
            return Ok(bare);
        }
        let all = withdrawal.groups(self.set);
        let kept = keep_working(&all, &mut |groups| Ok(matches!(attempt(groups)?, Compiled::Built(_))))?;
        for module in given_up(self.set, &all, &kept) {
            testbed.progress.note(&format!("{module} does not compile with all its mutants in one build, so each gets its own; this is slow"));
        }
        if kept.is_empty() { Ok(bare) } else { attempt(&kept) }
    }

    pub fn withdraw_until_built(&self, testbed: &Testbed, withdrawal: &mut Withdrawal) -> Result<Compiled> {
        loop {
            let mut switched = Switched::render(
                self.set,
                &withdrawal.widths,
                &withdrawal.rules,
                self.additions,
                Runtime::Tests { build_log: &testbed.builder.scratch.build_log() },
            )?;
            let mut texts = std::mem::take(&mut switched.texts);
            let lint_probes = self.append_probes(&mut texts, &switched, withdrawal);
            let built = testbed.builder.build((self.recipe)(texts))?;
            if built.output.succeeded {
                let copies = withdrawal.widths.values().filter(|width| **width != Width::Narrow).count();
                tracing::debug!("copies of a function's body: {copies}");
                switched.withdraw_reached(&built.output.trace);
                return Ok(Compiled::Built(Box::new(SwitchedBuild {
                    built,
                    switched,
                    withdrawal: withdrawal.clone(),
                })));
            }
            let known = withdrawal.deny_warnings.len();
            let mut errors = Vec::<&Diagnostic>::new();
            for error in built.output.errors() {
                tracing::debug!("a switched build fails: {}", text::one_line(&error.message, 200));
                match lint_probes.iter().find(|probe| {
                    error.places_in(&probe.file).any(|place| contains(&probe.span, &place.span))
                }) {
                    Some(probe) => withdrawal.deny_warnings.extend(&probe.modules),
                    None => errors.push(error),
                }
            }
            if !withdrawal.learn(self.set, &switched, &errors) && withdrawal.deny_warnings.len() == known {
                return Ok(Compiled::Broken(Box::new(built.output)));
            }
        }
    }

    /// A lint probe beside each run-time speaks for the modules that it serves, but for those that set lints of their own.
    fn append_probes(
        &self,
        texts: &mut BTreeMap<String, String>,
        switched: &Switched,
        withdrawal: &Withdrawal,
    ) -> Vec<LintProbe> {
        let Some(cfg_probe) = self.probe else { return Vec::new() };
        let mut served = switched.runtimes.clone();
        for (number, module) in self.set.mutated() {
            let path = &module.source.path;
            *texts.entry(path.clone()).or_insert_with(|| module.source.text.clone()) +=
                &(cfg_probe.code(number) + &quoted(&module.source.text));
            if module.in_crate.raises_lints && switched.files.contains_key(&number) {
                served.entry(path.clone()).or_default().insert(number);
            }
        }
        served.retain(|_, modules| !modules.is_subset(&withdrawal.deny_warnings));
        let append = |(number, (file, modules)): (usize, (String, _))| {
            let text = texts.entry(file.clone()).or_default();
            let start = text.len();
            *text += &format!("\nmod __crucible_lints_{number} {LINT_PROBE}");
            LintProbe { span: start..text.len(), file, modules }
        };
        served.into_iter().enumerate().map(append).collect()
    }
}

struct LintProbe {
    file: String,
    span: Span,
    modules: BTreeSet<usize>,
}

/// The paths of the modules that keep no group.
pub fn given_up<'s>(set: &'s MutantSet, all: &[Group], kept: &[Group]) -> BTreeSet<&'s str> {
    let lost = all.iter().filter(|group| kept.iter().all(|kept| kept.module != group.module));
    lost.map(|group| set.modules[group.module].source.path.as_str()).collect()
}
