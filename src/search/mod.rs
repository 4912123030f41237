//! Differential search: calls the code with generated inputs under the original and under each
//! survivor, and writes the inputs on which they differ as tests. It needs no model.
//!
//! It only proposes. Its tests are admitted like any others, and only those runs decide a kill.

mod api;
mod code;
mod hunt;
mod plan;
mod write;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::mutant::source::identifiers;
use crate::mutant::{Host, Mutant};
use crate::progress::Progress;
use crate::referee::{Mount, Referee, Scope, Sight};
use crate::text;
use api::Api;
use api::calls::Obstacle;
use api::index::Index;
use hunt::bench::Bench;
use hunt::words::Words;
use hunt::{Hunt, Target};
use plan::Plan;
use plan::drivers::Source;
use write::Writer;
pub use write::Written;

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

/// Mutants are known by their index in the scope.
#[derive(Default)]
pub struct Findings {
    pub tests: Vec<Written>,
    pub panics: Vec<Panic>,
    /// For each survivor that an input tells from the original, that input as code.
    pub witnesses: BTreeMap<usize, String>,
    /// For each of the others that an input reached, how many did.
    pub resisted: BTreeMap<usize, usize>,
    /// For each of the rest, why none did.
    pub undriven: BTreeMap<usize, String>,
    /// Those whose witness is that they do not end.
    pub endless: BTreeSet<usize>,
    pub inputs: usize,
}

/// An input on which the original panics though no docs say that it can.
pub struct Panic {
    pub input: String,
    pub message: String,
    pub test: Written,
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
        let unable = |why: &dyn Fn(usize) -> String| Findings {
            undriven: survivors.iter().map(|&mutant| (mutant, why(mutant))).collect(),
            ..Findings::default()
        };
        if scope.module.target.is_proc_macro() {
            return Ok(unable(&|_| "it is part of a procedural macro".to_owned()));
        }
        self.progress.stage("Deriving drivers from the signatures", None);
        let api = Api::new(Index::of(scope, self.site.sight), &api::dependencies(scope));
        let mut targets: Vec<_> = survivors.iter().map(|&mutant| target(scope, &api, mutant)).collect();
        let mut plan = Plan::new(&api, &targets.iter().flat_map(|target| target.functions.clone()).collect());
        let why = |plan: &Plan, mutant: usize| {
            why_undriven(plan, api.functions_at(scope.mutants[mutant].span.start))
        };
        if !plan.probes.iter().any(|probe| probe.exposure.is_some() && !probe.views.is_empty()) {
            return Ok(unable(&|mutant| why(&plan, mutant)));
        }

        let wanted = with_sites(scope, survivors, detected);
        let quiet: BTreeSet<_> =
            wanted.iter().copied().filter(|&mutant| is_hash_driven(&api, &scope.mutants[mutant])).collect();
        let mut source = Source { plan: &mut plan, crate_name: self.site.crate_name.clone() };
        let rig = match self.referee.build_rig(&self.site.mount, &mut source, wanted, &quiet)? {
            Ok(rig) => rig,
            Err(failure) => {
                return Ok(unable(&|_| {
                    format!("the search's drivers do not build: {}", text::one_line(&failure, 300))
                }));
            }
        };
        let drivers = crate::referee::Drivers::text(&source);
        for target in &mut targets {
            (target.slot, target.is_quiet) =
                (rig.slots.get(&target.mutant).copied(), quiet.contains(&target.mutant));
        }
        let isolates = identifiers(
            &scope
                .source
                .production_items()
                .cloned()
                .map(|item| quote::quote!(#item))
                .collect::<proc_macro2::TokenStream>(),
        )
        .any(|word| {
            ["unsafe", "OnceLock", "OnceCell", "LazyLock", "Lazy", "Once", "lazy_static", "thread_local"]
                .contains(&word.as_str())
        });
        let bench = Bench { referee: self.referee, rig, isolates, blind: vec![0; plan.probes.len()] };
        let mut hunt = Hunt::new(
            &plan,
            bench,
            targets,
            [Words::in_code(&production_code(scope)), package_words(scope)],
            self.effort.seed,
        );

        self.progress.stage("Searching for inputs that tell survivors apart", Some(hunt::STEPS));
        hunt.run(self.effort.inputs, || self.progress.step())?;
        self.progress.stage("Shrinking the inputs", None);
        let mut rows = hunt.rows()?;
        hunt.shrink_panics()?;

        let is_worth_building = |target: &Target| {
            target.slot.is_none()
                && (target.functions.is_empty()
                    || target
                        .functions
                        .iter()
                        .any(|function| hunt.was_entered(*function) || plan.obstacle(*function).is_none()))
        };
        let unswitched: Vec<_> =
            (0..hunt.targets.len()).filter(|target| is_worth_building(&hunt.targets[*target])).collect();
        self.progress.stage("Trying the survivors that need a build of their own", Some(unswitched.len()));
        for target in unswitched {
            if let Ok(rig) =
                self.referee.build_patched_rig(&self.site.mount, &drivers, hunt.targets[target].mutant)?
            {
                hunt.try_built(
                    target,
                    &Bench { referee: self.referee, rig, isolates, blind: Vec::new() },
                    &mut rows,
                )?;
            }
            self.progress.step();
        }

        let writer = Writer { plan: &plan, site: self.site };
        let panic = |sample: &std::rc::Rc<hunt::bench::Sample>| Panic {
            input: writer.input(
                sample,
                sample
                    .unannounced_panic(&plan)
                    .flatten()
                    .map(|view| &plan.probes[sample.case.probe].views[view]),
            ),
            message: sample.panic.split_once(": ").map_or("", |(_, message)| message).to_owned(),
            test: writer.panic_test(sample),
        };
        let mut findings = Findings {
            tests: writer.tests(&rows),
            panics: hunt.panics.values().map(panic).collect(),
            witnesses: rows
                .iter()
                .flat_map(|row| {
                    row.kills.iter().map(|mutant| {
                        (
                            *mutant,
                            writer.input(
                                &row.sample,
                                row.view(&plan).filter(|view| view.gates.is_empty() && !view.is_last_resort),
                            ),
                        )
                    })
                })
                .collect(),
            inputs: hunt.inputs,
            endless: hunt
                .targets
                .iter()
                .filter(|target| target.hangs())
                .map(|target| target.mutant)
                .collect(),
            ..Findings::default()
        };
        for target in hunt.targets.iter().filter(|target| !findings.witnesses.contains_key(&target.mutant)) {
            if target.tried > 0 {
                findings.resisted.insert(target.mutant, target.tried);
            } else if target.functions.iter().any(|function| hunt.was_entered(*function)) {
                findings.resisted.insert(target.mutant, 0);
            } else {
                findings.undriven.insert(target.mutant, why(&plan, target.mutant));
            }
        }
        Ok(findings)
    }
}

fn target(scope: &Scope, api: &Api, index: usize) -> Target {
    let (mutant, code) = (&scope.mutants[index], &scope.source.text);
    let line = &code[text::line_start(code, mutant.span.start)..text::line_end(code, mutant.span.start)];
    // A line by itself seldom has its brackets closed.
    let line = format!("{line} {}", mutant.replacement).replace(['{', '}'], " ");
    let words = [Words::in_code(&line), Words::in_code(&code[mutant.item.span.clone()])];
    Target::new(index, words, api.functions_at(mutant.span.start).collect())
}

/// The survivors, and one detected mutant for each other site.
fn with_sites(scope: &Scope, survivors: &[usize], detected: &[usize]) -> BTreeSet<usize> {
    let mutant = |index: &usize| &scope.mutants[*index];
    let mut hosts: std::collections::HashSet<_> = survivors.iter().map(|index| &mutant(index).host).collect();
    // A site takes the `const` from its function, which may cost a pass of the compiler.
    let is_cheap = |index: &&usize| {
        mutant(index).item.const_keyword.is_none()
            || survivors.iter().any(|other| mutant(other).item == mutant(index).item)
    };
    let others = detected.iter().filter(is_cheap).filter(|index| hosts.insert(&mutant(index).host));
    survivors.iter().chain(others).copied().filter(|index| mutant(index).host != Host::OwnBuild).collect()
}

/// How often a hash map calls these is a matter of chance, which must not steer the search.
fn is_hash_driven(api: &Api, mutant: &Mutant) -> bool {
    ["::eq", "::hash", "::borrow", "::from_ref"].iter().any(|name| mutant.item.name.ends_with(name))
        && api.mentions(&["HashMap", "HashSet", "RandomState"])
}

fn why_undriven(plan: &Plan, functions: impl Iterator<Item = usize>) -> String {
    let functions: Vec<_> = functions.collect();
    let own = functions.iter().find_map(|function| plan.obstacle(*function));
    let is_indirect = |obstacle: &Obstacle| matches!(obstacle, Obstacle::Hidden | Obstacle::Implicit);
    let is_direct = |caller: &usize| plan.api.calls_by_name(*caller, &functions);
    let of_caller = || {
        (0..plan.api.calls.len()).filter(is_direct).find_map(|caller| {
            Some((caller, plan.obstacle(caller).filter(|obstacle| !is_indirect(obstacle))?))
        })
    };
    match own {
        Some(own) if is_indirect(&own) => match of_caller() {
            Some((caller, obstacle)) => format!(
                "it is reached through `{}`, but {obstacle}",
                plan.api.index.functions[caller].sig.ident
            ),
            None => own.to_string(),
        },
        Some(own) => own.to_string(),
        None => "no generated input reached it with a result that a test can check".to_owned(),
    }
}

fn production_code(scope: &Scope) -> String {
    scope.source.production_items().map(|item| scope.source.of(item)).collect::<Vec<_>>().join("\n")
}

/// The module's file first, since the list is cut.
fn package_words(scope: &Scope) -> Words {
    let folder = crate::referee::folder(&scope.package);
    let mut files: Vec<_> = scope
        .sources()
        .into_iter()
        .filter(|file| file.starts_with(&folder) && !file.ends_with("Cargo.toml"))
        .collect();
    files.sort_by_key(|file| (*file != scope.module.file, !file.starts_with(folder.join("tests"))));
    Words::in_files(
        files.iter().chain([&folder.join("README.md")]).filter_map(|file| std::fs::read_to_string(file).ok()),
    )
}
