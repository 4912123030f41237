//! What goes beside a switched constant: its twins, and the getter that chooses among them.
//!
//! The getter belongs to an empty enum with the constant's name. Types and values do not clash, and an import brings
//! both. So whatever path leads to the constant, from any file or crate, also leads to its getter.

use std::collections::BTreeMap;

use super::reads::GETTER;
use super::{Constant, Definition};
use crate::mutate::Mutant;
use crate::mutate::switch::file::FileLayout;
use crate::mutate::switch::site::Site;
use crate::mutate::switch::weave::{Wrapper, plain};
use crate::project::source::flatten;
use crate::text::{self, contains};

/// A definition's twins for the mutants of one site.
struct Table<'a> {
    site: &'a Site<'a>,
    constant: &'a Constant,
    of: &'a Definition,
    name: String,
}

/// For all the switched constants of one file, whose source is `text`.
pub fn wrappers(constants: &[(&Site, &Constant)], text: &str, file: &FileLayout) -> Vec<Wrapper> {
    let (mut wrappers, mut by_definition) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
    for &(site, constant) in constants {
        for (place, of) in constant.family.iter().enumerate() {
            let table = Table { site, constant, of, name: format!("__CRUCIBLE_{}_{place}", site.number) };
            let is_read = constant.reads_of(of).next().is_some();
            // The mutated one always gets a table, so that the compiler checks each mutant.
            wrappers.extend((place == 0 || is_read).then(|| table.wrapper(text)));
            if is_read {
                by_definition.entry(of.whole.start).or_default().push(table);
            }
        }
    }
    wrappers.extend(by_definition.values().map(|tables| getter(tables, text, file)));
    wrappers
}

impl Table<'_> {
    fn mutants(&self) -> impl Iterator<Item = usize> {
        self.site.variants.iter().map(|(key, _)| *key)
    }

    fn wrapper(&self, text: &str) -> Wrapper {
        let Definition { name, conditions, whole, .. } = self.of;
        let (keyword, ty) = (self.of.keyword(), flatten(&text[self.of.ty.clone()]));
        let length = self.site.variants.len();
        let mut open =
            plain(format!(" {conditions}#[allow(dead_code)] {keyword} {}: [&{ty}; {length}] = [", self.name));
        for (key, mutant) in &self.site.variants {
            open.push((format!("{{ {}", self.twins(text, mutant)), Some(*key)));
            open.push((format!("&{name} }}, "), None));
        }
        open.extend(plain("];"));
        Wrapper { around: whole.end..whole.end, open, close: Vec::new(), mutants: self.mutants().collect() }
    }

    /// Definitions for a block in which the name has its value under the mutant.
    fn twins(&self, text: &str, mutant: &Mutant) -> String {
        let family = self.constant.family.iter();
        let needed = family.filter(|definition| !definition.is_static || definition.name == self.of.name);
        let twin = |definition: &Definition| {
            let Definition { name, conditions, ty, value, .. } = definition;
            let edit = contains(value, &mutant.span).then(|| {
                (mutant.span.start - value.start..mutant.span.end - value.start, &mutant.replacement)
            });
            let value = text::splice(&text[value.clone()], edit);
            flatten(&format!(
                "{conditions}{} {name}: {} = {value}; ",
                definition.keyword(),
                &text[ty.clone()]
            ))
        };
        needed.map(twin).collect()
    }
}

/// `tables` are all those of one definition.
///
/// The getter lends an array of one, so that a suffix alone makes a place of its result, which lives for ever. Its
/// argument only gives that lifetime to the references in the type, which a constant may leave out.
fn getter(tables: &[Table], text: &str, file: &FileLayout) -> Wrapper {
    let Definition { name, conditions, visibility, whole, ty, .. } = tables[0].of;
    let choice = tables.iter().fold(name.clone(), |otherwise, Table { site, name: table, .. }| {
        let (low, high) = (site.choice(0), site.choice(site.variants.len()));
        let runtime = file.way_to_runtime(0);
        format!("{}!(constant {runtime} {} {low} {high} {table}; {otherwise})", file.macro_name, site.number)
    });
    let head = format!("{conditions}#[doc(hidden)] #[allow(warnings, bad_style, unused, unreachable_pub)]");
    let code = format!(
        " {head} #[derive(Clone, Copy, Debug)] {visibility} enum {name} {{}} \
        {head} impl {name} {{ {visibility} fn {GETTER}(_: &'static ()) -> &[{}; 1] {{ \
        #[cfg(all())] extern crate core as __core; __core::array::from_ref(&{choice}) }} }}",
        &text[ty.clone()]
    );
    Wrapper {
        around: whole.end..whole.end,
        open: plain(flatten(&code)),
        close: Vec::new(),
        mutants: tables.iter().flat_map(Table::mutants).collect(),
    }
}
