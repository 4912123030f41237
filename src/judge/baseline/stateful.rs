//! Finds the functions through which one test can affect the next.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use proc_macro2::TokenStream;
use syn::visit::{self, Visit};

use crate::mutate::MutantSet;
use crate::mutate::switch::{Switched, report_of_entry};
use crate::project::source::{attrs, identifiers, span};
use crate::project::{Addition, Definitions, Source, Workspace, folder, is_rust};
use crate::text::{is_one_of, words};

/// Above the number of any function in a switched file.
const FIRST_PROBE: usize = 1 << 30;
/// The functions of std, `log` and `tracing` that change a setting of the whole process.
const PROCESS_WIDE: &str = "set_var remove_var set_current_dir set_hook set_max_level set_logger set_boxed_logger set_global_default";

/// What a function may leave behind for later tests. From the mildest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum State {
    /// A static that its first caller sets.
    SetOnce,
    /// A mutable static, or a setting of the process.
    Changing,
}

impl State {
    fn of_name(name: &str, names: &Definitions) -> Option<Self> {
        if names.statics.mutable.contains(name) || is_one_of(name, PROCESS_WIDE) {
            return Some(Self::Changing);
        }
        names.statics.set_once.contains(name).then_some(Self::SetOnce)
    }

    fn in_code(code: &str, names: &Definitions) -> Option<Self> {
        // Only little code needs to be parsed, to tell a name from a word of a comment.
        words(code).find_map(|word| Self::of_name(word, names))?;
        identifiers(&code.parse::<TokenStream>().ok()?).filter_map(|name| Self::of_name(&name, names)).max()
    }
}

/// The functions that may leave something behind for later tests, by their numbers in a trace.
pub struct Stateful(BTreeMap<usize, State>);

impl Stateful {
    pub fn of(set: &MutantSet, switched: &Switched, probe: &StateProbe) -> Self {
        let mut all = probe.functions.clone();
        for (module, file) in &switched.files {
            let module = &set.modules[*module];
            let items = module.mutants.iter().map(|mutant| &mutant.item).chain(&module.functions);
            let bodies = HashMap::<_, _>::from_iter(
                items.filter_map(|item| item.body.clone()).map(|body| (body.start, body)),
            );
            all.extend(file.functions.iter().filter_map(|(number, start)| {
                let body = &module.source.text[bodies.get(start)?.clone()];
                Some((*number, State::in_code(body, set.workspace.definitions())?))
            }));
        }
        Self(all)
    }

    pub fn all(&self) -> BTreeSet<usize> {
        self.0.keys().copied().collect()
    }

    /// Without those that only set something once.
    pub fn changing(&self) -> BTreeSet<usize> {
        self.0.iter().filter(|(_, state)| **state == State::Changing).map(|(number, _)| *number).collect()
    }
}

/// Makes the stateful functions of files with no mutant report when they are entered, as those of switched files do.
#[derive(Default)]
pub struct StateProbe {
    pub additions: Vec<Addition>,
    functions: BTreeMap<usize, State>,
}

impl StateProbe {
    pub fn new(set: &MutantSet) -> Self {
        let (workspace, mut probe) = (&set.workspace, Self::default());
        let mutated = BTreeSet::from_iter(set.mutated().map(|(_, module)| &module.in_crate.file));
        for file in
            set.inputs().iter().filter(|file| !mutated.contains(file) && runs_in_tests(workspace, file))
        {
            let text = workspace.read(file).unwrap_or_default();
            if State::in_code(&text, workspace.definitions()).is_some()
                && let Ok(source) = Source::parse(&workspace.relative(file), text)
            {
                probe.add(source, workspace.definitions());
            }
        }
        probe
    }

    fn add(&mut self, source: Source, names: &Definitions) {
        let (mut bodies, mut inserts) = (Bodies::default(), Vec::new());
        bodies.visit_file(&source.syntax);
        for body in bodies.0 {
            let (Some(first), Some(state)) = (body.stmts.first(), State::in_code(source.of(body), names))
            else {
                continue;
            };
            let number = FIRST_PROBE + self.functions.len();
            self.functions.insert(number, state);
            inserts.push((span(first).start, report_of_entry(number)));
        }
        if !inserts.is_empty() {
            self.additions.push(Addition { path: source.path, original: source.text, inserts });
        }
    }

    /// For a build or a suite that it may have broken. Returns whether anything changes.
    pub fn withdraw(&mut self) -> bool {
        !std::mem::take(self).additions.is_empty()
    }
}

/// Whether it is production code, and not that of a build.
fn runs_in_tests(workspace: &Workspace, file: &Path) -> bool {
    let is_production = |package: &cargo_metadata::Package| {
        !package.targets.iter().any(|target| target.is_proc_macro())
            && !["tests", "benches", "examples", "build.rs"]
                .iter()
                .any(|name| file.starts_with(folder(package).join(name)))
    };
    is_rust(file) && workspace.owner(file).is_some_and(is_production)
}

/// The bodies of the functions that can write to a file. One with another ABI may handle a signal.
#[derive(Default)]
struct Bodies<'s>(Vec<&'s syn::Block>);

impl<'s> Bodies<'s> {
    fn add(&mut self, attrs: &[syn::Attribute], signature: &syn::Signature, body: &'s syn::Block) {
        if signature.constness.is_none() && signature.abi.is_none() && !attrs::is_test_code(attrs) {
            self.0.push(body);
        }
    }
}

impl<'s> Visit<'s> for Bodies<'s> {
    fn visit_item_mod(&mut self, module: &'s syn::ItemMod) {
        if !attrs::is_test_code(&module.attrs) {
            visit::visit_item_mod(self, module);
        }
    }

    fn visit_item_fn(&mut self, function: &'s syn::ItemFn) {
        self.add(&function.attrs, &function.sig, &function.block);
    }

    fn visit_impl_item_fn(&mut self, function: &'s syn::ImplItemFn) {
        self.add(&function.attrs, &function.sig, &function.block);
    }

    fn visit_trait_item_fn(&mut self, function: &'s syn::TraitItemFn) {
        function.default.iter().for_each(|body| self.add(&function.attrs, &function.sig, body));
    }
}
