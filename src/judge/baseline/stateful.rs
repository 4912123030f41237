//! Finds the functions through which one test can affect the next.

use std::collections::{BTreeSet, HashMap};

use proc_macro2::TokenStream;

use crate::mutate::MutantSet;
use crate::mutate::switch::Switched;
use crate::project::source::identifiers;
use crate::text::{is_one_of, words};

/// The numbers of the functions that may leave something behind for later tests.
pub struct Stateful {
    /// They name a mutable static, or change the environment of the process.
    pub changing: BTreeSet<usize>,
    /// Those, and the ones that name a static which its first caller sets.
    pub with_once_cells: BTreeSet<usize>,
}

impl Stateful {
    pub fn of(set: &MutantSet, switched: &Switched) -> Self {
        let names = set.workspace.definitions();
        let changing = functions_naming(set, switched, |name| {
            names.mutable_statics.contains(name) || is_one_of(name, "set_var remove_var set_current_dir")
        });
        let once = functions_naming(set, switched, |name| names.once_statics.contains(name));
        Self { with_once_cells: &changing | &once, changing }
    }
}

fn functions_naming(
    set: &MutantSet,
    switched: &Switched,
    is_state: impl Fn(&str) -> bool,
) -> BTreeSet<usize> {
    let mut stateful = BTreeSet::new();
    for (module, file) in &switched.files {
        let module = &set.modules[*module];
        let items = module.mutants.iter().map(|mutant| &mutant.item).chain(&module.functions);
        let bodies = HashMap::<_, _>::from_iter(
            items.filter_map(|item| item.body.clone()).map(|body| (body.start, body)),
        );
        let is_stateful = |start: &usize| {
            let body = bodies.get(start).map_or("", |body| &module.source.text[body.clone()]);
            // Only a few need to be parsed, to tell a name from a word of a comment.
            words(body).any(&is_state)
                && body
                    .parse::<TokenStream>()
                    .is_ok_and(|code| identifiers(&code).any(|name| is_state(&name)))
        };
        stateful
            .extend(file.functions.iter().filter(|(_, start)| is_stateful(start)).map(|(number, _)| number));
    }
    stateful
}
