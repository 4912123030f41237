//! Rewrites files so that one build holds every mutant, each behind a run-time switch.
//!
//! Everything is inserted within the original lines or after the last one, so line numbers in
//! panics, backtraces and the names of doctests stay true.

mod casts;
mod file;
mod protocol;
mod site;
mod twin;
mod weave;
mod width;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result};
pub use casts::WRAPPED_CAST;
use file::FileLayout;
pub use file::SwitchedFile;
use protocol::VARIANT_BITS;
pub use protocol::{Setting, Slot, Trace, VARIABLE, report_of_entry};
pub use twin::{Constant, SerdeType, find_hosts};
use twin::{Redirection, Redirections};
pub use width::{Width, Widths, first_widths};

use super::{Host, Module, Mutant, MutantRef, MutantSet, WrittenIn};
use crate::error::refuse;
use crate::project::Addition;

/// A site and its variant share 32 bits.
const MAX_SITES: usize = (1 << (32 - VARIANT_BITS)) - 1;

/// The usual name of the run-time's module.
pub const RUNTIME: &str = "__crucible";

/// What answers the switches.
#[derive(Clone, Copy)]
pub enum Runtime<'a> {
    /// One choice for the whole process, from [`VARIABLE`]. A process that has none traces to `build_log`.
    Tests { build_log: &'a Path },
    /// The search's drivers choose before each call, in one module. The hits of these mutants' sites are not counted.
    Search { quiet: &'a BTreeSet<usize> },
}

/// What holds for some modules only, by their numbers.
#[derive(Clone, Default)]
pub struct ModuleRules {
    /// Some crate compiles them whose root has no run-time, so they need their own.
    pub apart: BTreeSet<usize>,
    /// All their functions tell when they are entered, those with no switch too.
    pub reporting: BTreeSet<usize>,
    /// The turns of their loops are not counted as hits, and so run at full speed.
    pub free_loops: BTreeSet<usize>,
}

impl ModuleRules {
    /// `include!` can put several files with run-times of their own into one module, as in a build script. A crate's
    /// root keeps the usual name, since its run-time serves the other files too.
    fn runtime_name(&self, set: &MutantSet, number: usize) -> String {
        let module = &set.modules[number];
        match self.apart.contains(&number) && !roots_of(module).contains(&module.source.path) {
            true => format!("{RUNTIME}_of_{number}"),
            false => RUNTIME.to_owned(),
        }
    }
}

/// A workspace with switches in it.
#[derive(Default)]
pub struct Switched {
    /// The new text of each file, by its path.
    pub texts: BTreeMap<String, String>,
    /// By the module's number.
    pub files: BTreeMap<usize, SwitchedFile>,
    pub slots: BTreeMap<MutantRef, Slot>,
    /// The files that hold a run-time, each with the modules that it serves.
    pub runtimes: BTreeMap<String, BTreeSet<usize>>,
    /// Where the switched constants are read, in any file.
    pub reads: Vec<Redirection>,
}

impl Switched {
    /// A crate's files share one run-time at its root.
    pub fn render(
        set: &MutantSet,
        widths: &Widths,
        rules: &ModuleRules,
        additions: &[Addition],
        runtime: Runtime,
    ) -> Result<Self> {
        let (mut by_module, mut reads) = (BTreeMap::<_, Vec<_>>::new(), Redirections::default());
        for (&mutant, &width) in widths {
            if let Host::Constant(constant) = &set[mutant].host {
                if !can_redirect(constant, set, additions) {
                    continue;
                }
                reads.add(mutant, constant);
            }
            by_module.entry(mutant.module).or_default().push((mutant.index, &set[mutant], width));
        }
        let with_reads = Vec::from_iter(additions.iter().cloned().chain(reads.additions()));
        let mut switched = Self { texts: set.patched(&with_reads, &[]), ..Self::default() };
        let (mut sites, mut functions) = (0, 0);
        for (number, module) in set.modules.iter().enumerate() {
            if let Some(mutants) = by_module.get(&number) {
                let is_alone = by_module
                    .keys()
                    .all(|other| *other == number || set.modules[*other].package.id != module.package.id);
                let roots = if (is_alone && !has_macro_rules(mutants)) || rules.apart.contains(&number) {
                    Vec::new()
                } else {
                    roots_of(module)
                };
                let is_for_tests = matches!(runtime, Runtime::Tests { .. });
                let layout = FileLayout {
                    sites_before: if is_for_tests { sites } else { 0 },
                    functions_before: is_for_tests.then_some(functions),
                    has_own_runtime: roots.is_empty(),
                    runtime_name: rules.runtime_name(set, number),
                    counts_turns: !rules.free_loops.contains(&number),
                    macro_name: format!("__crucible_{number}"),
                };
                let path = &module.source.path;
                let own = additions.iter().filter(|addition| addition.path == *path);
                let inserts: Vec<_> = own.flat_map(|addition| addition.inserts.clone()).collect();
                let reporting = if rules.reporting.contains(&number) { &module.functions[..] } else { &[] };
                let mut innermost =
                    if is_for_tests { Vec::new() } else { casts::wrappers(&module.source.syntax, &layout) };
                innermost.extend(reads.wrappers(path));
                let file =
                    SwitchedFile::render(&module.source, mutants, reporting, &inserts, innermost, &layout);
                switched.slots.extend(
                    file.slots.iter().map(|(&index, &slot)| (MutantRef { module: number, index }, slot)),
                );
                switched.texts.insert(path.clone(), file.text.clone());
                switched.files.insert(number, file);
                for home in roots.into_iter().chain(layout.has_own_runtime.then(|| path.clone())) {
                    switched.runtimes.entry(home).or_default().insert(number);
                }
            }
            // With room to spare, an edit to one file seldom renumbers the others, which would have to be compiled again.
            sites += (2 * module.mutants.len()).next_multiple_of(128);
            let items: BTreeSet<_> =
                (module.mutants.iter().map(|mutant| &mutant.item).chain(&module.functions))
                    .map(|item| item.span.start)
                    .collect();
            functions += items.len().next_multiple_of(8);
        }
        if sites > MAX_SITES {
            refuse!("these are too many mutants for one build. Divide them with --shard K/N.");
        }
        for (home, modules) in &switched.runtimes {
            let own = modules.iter().find(|number| set.modules[**number].source.path == *home);
            let name = own.map_or(RUNTIME.to_owned(), |number| rules.runtime_name(set, *number));
            let mut code = match runtime {
                Runtime::Search { quiet } => modules
                    .iter()
                    .take(1)
                    .map(|module| search_runtime(&switched.files[module], quiet))
                    .collect(),
                Runtime::Tests { build_log } => (include_str!("runtime.rs.in")
                    .replace("@VARIABLE@", VARIABLE))
                .replace("@RUNTIME@", &name)
                .replace("@SITES@", &(sites + 1).to_string())
                .replace("@FUNCTIONS@", &(functions + 1).to_string())
                .replace("@FALLBACK@", &format!("{:?}", Setting::Trace.encode(build_log))),
            };
            if modules.iter().any(|module| has_macro_rules(&by_module[module])) {
                code += &format!(
                    "#[doc(hidden)] #[allow(dead_code, unreachable_pub)] pub fn {}(site: usize) -> i64 {{ {name}::_pick(site) }}\n",
                    site::PICK
                );
            }
            let text = match switched.texts.remove(home) {
                Some(text) => text,
                None => set
                    .workspace
                    .read(&set.workspace.root.join(home))
                    .with_context(|| format!("cannot read {home}"))?,
            };
            switched.texts.insert(home.clone(), format!("{text}\n{code}"));
        }
        switched.reads = reads.locate(&switched.texts);
        Ok(switched)
    }

    /// A slot that looks like one more mutant beside this one, and runs the original.
    pub fn placebo(&self, beside: Slot) -> Slot {
        let siblings =
            self.slots.values().filter(|slot| slot.choice >> VARIANT_BITS == beside.choice >> VARIANT_BITS);
        Slot { choice: siblings.map(|slot| slot.choice).max().unwrap_or(0) + 1, ..beside }
    }

    /// A mutant of code that ran inside a build was not yet switched on then, so it needs a build of its own.
    /// The same holds for code that ran in a process which the switch's setting did not reach.
    /// And such a function may bear on tests that never enter it, so its reports no longer count.
    pub fn withdraw_reached(&mut self, while_building: &Trace) {
        self.slots.retain(|_, slot| !while_building.sites.contains(&slot.site));
        for file in self.files.values_mut() {
            file.functions.retain(|(number, _)| !while_building.functions.contains(number));
        }
    }
}

/// Added code would get the original's value, and the offsets of the reads hold only for the text in which they were found.
fn can_redirect(constant: &Constant, set: &MutantSet, additions: &[Addition]) -> bool {
    let sources = set.modules.iter().map(|module| (&module.source.path, &module.source.text));
    let mut texts = sources.chain(additions.iter().map(|addition| (&addition.path, &addition.original)));
    !additions.iter().flat_map(|addition| &addition.inserts).any(|(_, code)| constant.is_named_in(code))
        && !texts.any(|(path, text)| constant.is_outdated_by(path, text))
}

fn has_macro_rules(mutants: &[(usize, &Mutant, Width)]) -> bool {
    mutants.iter().any(|(_, mutant, _)| mutant.item.written_in == WrittenIn::MacroRules)
}

/// The root files of the library and binaries that compile a module.
fn roots_of(module: &Module) -> Vec<String> {
    let workspace = &module.workspace;
    let places = module.files.iter().filter(|file| file.file == module.in_crate.file);
    let roots = places.filter_map(|file| workspace.locate(file.target.src_path.as_std_path()));
    roots.filter(|root| root.starts_with(&workspace.root)).map(|root| workspace.relative(&root)).collect()
}

/// For a file with no switch in it, give the default: the search's drivers call the run-time all the same.
pub fn search_runtime(file: &SwitchedFile, quiet: &BTreeSet<usize>) -> String {
    let sites: BTreeSet<_> = quiet.iter().filter_map(|index| Some(file.slots.get(index)?.site)).collect();
    let exceptions: String = sites.iter().map(|site| format!("&& site != {site} ")).collect();
    (include_str!("search_runtime.rs.in").replace("@QUIET@", &exceptions))
        .replace("@SITES@", &(file.last_site + 1).to_string())
        .replace("@WRAPPED_CAST@", &WRAPPED_CAST.to_string())
        .replace("@VARIANT_BITS@", &VARIANT_BITS.to_string())
}
