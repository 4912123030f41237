//! Compiles the switched module, withdrawing the mutants that the compiler objects to.

use std::cell::RefCell;
use std::collections::BTreeSet;

use anyhow::{Result, ensure};

use super::cargo::{Profile, Targets};
use super::markers::Markers;
use super::outcome::Outcome;
use super::rig::{self, Drivers};
use super::scratch::Content;
use super::{Diagnostic, Referee, Status, Verdict, Verdicts};
use crate::error::refuse;
use crate::mutant::switch::{self, Runtime, Switched, Trace};
use crate::mutant::{Item, Operator};
use crate::process::Limits;
use crate::text::{Span, contains};

/// Each stage of the compiler reports its errors in a pass of its own; more than this means that
/// withdrawing is not getting anywhere.
const MAX_PASSES: usize = 16;

pub struct SwitchedBuild {
    pub module: Switched,
    /// Those whose own code is wrong wherever it stands.
    pub unviable: Verdicts,
    /// Unused code is an error here, which the original code beside a mutant would hide.
    pub denies_warnings: bool,
    /// The module's text as built, markers included.
    text: String,
}

impl SwitchedBuild {
    /// A mutant of code that ran inside the build was not yet switched on then, so it needs its own.
    pub fn withdraw_reached_while_building(&mut self, trace: &Trace) {
        self.module.slots.retain(|_, slot| !trace.sites.contains(&slot.site));
    }
}

/// What is built besides the switches.
pub struct Surroundings<'a, 'd> {
    pub additions: &'a [(usize, String)],
    pub other_files: Vec<(String, String)>,
    pub appendix: &'a str,
    pub targets: &'a Targets,
    pub probe_lints: bool,
    pub content: Content,
    pub runtime: Runtime<'a>,
    /// The search's, which lose the parts that do not compile.
    pub drivers: Option<RefCell<&'d mut dyn Drivers>>,
}

impl Referee<'_> {
    pub(super) fn build_suite(&self, wanted: BTreeSet<usize>, markers: &Markers) -> Result<SwitchedBuild> {
        let around = Surroundings {
            additions: &[],
            other_files: Vec::new(),
            appendix: &markers.code(),
            targets: &Targets::Suite,
            probe_lints: true,
            content: Content::Mutated,
            runtime: Runtime::Tests,
            drivers: None,
        };
        self.build_switched(wanted, &around)
    }

    pub(super) fn restore(&self, build: &SwitchedBuild) -> Result<()> {
        if self
            .cargo()
            .scratch
            .show(Content::Mutated, [(self.scope.source.path.clone(), build.text.clone())])?
        {
            self.progress.stage("Building the mutants", None);
            let outcome = self.cargo().build(Profile::Lean, &Targets::Suite, Limits::WIDE)?;
            ensure!(outcome.built, "a build that passed before now fails:\n{}", outcome.build_failure());
        }
        Ok(())
    }

    pub(super) fn build_switched(
        &self,
        mut wanted: BTreeSet<usize>,
        around: &Surroundings,
    ) -> Result<SwitchedBuild> {
        let (path, mut unviable, mut denies_warnings) = (&self.scope.source.path, Verdicts::new(), false);
        let mut gave_up = false;
        for pass in 1.. {
            let mutants: Vec<_> = wanted.iter().map(|&index| (index, self.mutant(index))).collect();
            let module = switch::render(&self.scope.source, &mutants, around.additions, around.runtime);
            let probe = if around.probe_lints && !denies_warnings && !wanted.is_empty() {
                switch::LINT_PROBE
            } else {
                ""
            };
            let text = [&module.text, around.appendix, probe].concat();
            let probe = text.len() - probe.len()..text.len();
            let drivers =
                around.drivers.iter().map(|drivers| (rig::FILE.to_owned(), drivers.borrow().text()));
            self.cargo().scratch.show(
                around.content,
                around.other_files.iter().cloned().chain(drivers).chain([(path.clone(), text.clone())]),
            )?;
            Trace::take(&self.cargo().build_log())?;
            let profile = if wanted.is_empty() && around.content == Content::Mutated {
                Profile::Plain
            } else {
                Profile::Lean
            };
            let outcome = self.cargo().build(profile, around.targets, Limits::WIDE)?;
            if outcome.built {
                if gave_up {
                    self.progress.note("the module does not compile with a switch in it, so each mutant gets a build of its own; this is slow");
                }
                let mut build = SwitchedBuild { module, unviable, denies_warnings, text };
                build.withdraw_reached_while_building(&Trace::take(&self.cargo().build_log())?);
                return Ok(build);
            }
            let in_drivers =
                |error: &Diagnostic| error.places_in(rig::FILE).next().map(|place| place.span.start);
            let theirs: Vec<_> =
                outcome.errors().filter_map(|error| Some((in_drivers(error)?, error))).collect();
            let mended =
                around.drivers.as_ref().is_some_and(|drivers| drivers.borrow_mut().drop_broken(&theirs));
            if !mended && (wanted.is_empty() || !theirs.is_empty()) {
                return self.refuse_broken_build(&outcome);
            }

            let (before, mut probe_tripped) = (wanted.len(), false);
            for error in outcome.errors() {
                tracing::debug!("pass {pass}: {}", error.rendered);
                if in_drivers(error).is_some() {
                    continue;
                } else if error.places_in(path).any(|place| contains(&probe, &place.span)) {
                    probe_tripped = true;
                    continue;
                }
                let blame = self.blame(error, &module);
                if let (true, &[index]) = (blame.conclusive, blame.mutants.as_slice()) {
                    unviable.insert(index, Verdict::because(Status::Unviable, &error.message));
                }
                wanted.retain(|index| !blame.mutants.contains(index));
            }
            denies_warnings |= probe_tripped;
            if (wanted.len() == before && !probe_tripped && !mended) || pass == MAX_PASSES {
                // Something outside the module may need its functions to be `const`.
                wanted.retain(|&index| self.mutant(index).item.const_keyword.is_none());
                if wanted.len() == before || pass == MAX_PASSES {
                    gave_up = true;
                    wanted.clear();
                }
            }
        }
        unreachable!("a pass with no mutants returns")
    }

    pub(super) fn refuse_broken_build<T>(&self, outcome: &Outcome) -> Result<T> {
        refuse!(
            "the tests do not build:\n{}\nMake `cargo test` pass first, or narrow the suite with -p.",
            outcome.build_failure()
        )
    }

    /// The narrowest set of mutants that can have caused an error. Blaming too many only costs time.
    fn blame(&self, error: &Diagnostic, module: &Switched) -> Blame {
        let places: Vec<_> = error.places_in(&self.scope.source.path).collect();
        let suspects = |mutants: Vec<usize>| Blame { mutants, conclusive: false };
        let in_items = |fits: &dyn Fn(&Item) -> bool| -> Vec<usize> {
            module.slots.keys().copied().filter(|&index| fits(&self.mutant(index).item)).collect()
        };

        if error.code.as_deref() == Some("E0015") {
            let words: Vec<_> = error.message.split(|c: char| !c.is_alphanumeric() && c != '_').collect();
            let named = in_items(&|item| {
                item.const_keyword.is_some()
                    && item.name.rsplit("::").next().is_some_and(|name| words.contains(&name))
            });
            if !named.is_empty() {
                return suspects(named);
            }
        }
        for place in &places {
            if let Some((_, index)) = module.variants.iter().find(|(code, _)| contains(code, &place.span)) {
                return Blame { mutants: vec![*index], conclusive: place.primary && is_conclusive(error) };
            }
        }
        let in_same_item = in_items(&|item| {
            places.iter().any(|place| item.span.contains(&module.source_offset(place.span.start)))
        });
        // The borrow checker points at a variable's uses, not at the jump that upset their order.
        if matches!(
            error.code.as_deref(),
            Some("E0381" | "E0382" | "E0384" | "E0499" | "E0502" | "E0505" | "E0506")
        ) {
            let jumps: Vec<_> = in_same_item
                .iter()
                .copied()
                .filter(|&index| self.mutant(index).operator == Operator::Jump)
                .collect();
            if !jumps.is_empty() {
                return suspects(jumps);
            }
        }
        let innermost = |around: &Span| {
            module.sites.iter().filter(|(site, _)| contains(site, around)).min_by_key(|(site, _)| site.len())
        };
        for place in &places {
            let inside: Vec<_> =
                module.sites.iter().filter(|(site, _)| contains(&place.span, site)).collect();
            let outermost = inside
                .iter()
                .filter(|(site, _)| !inside.iter().any(|(other, _)| other != site && contains(other, site)));
            let mutants: Vec<_> = outermost
                .copied()
                .chain(innermost(&place.span).filter(|_| inside.is_empty()))
                .flat_map(|(_, mutants)| mutants.clone())
                .collect();
            if !mutants.is_empty() {
                return suspects(mutants);
            }
        }
        suspects(in_same_item)
    }
}

struct Blame {
    mutants: Vec<usize>,
    /// The patched text would not compile either, so a build of its own can be spared.
    conclusive: bool,
}

/// No such operator, method or default for the operand's type, which the switch has no say in.
fn is_conclusive(error: &Diagnostic) -> bool {
    match error.code.as_deref() {
        Some("E0368" | "E0369" | "E0599" | "E0600") => true,
        Some("E0277") => error.message.contains(": Default`") || error.message.starts_with("cannot "),
        Some("overflowing_literals") => true,
        _ => false,
    }
}
