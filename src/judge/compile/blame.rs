//! Finds the mutants behind the errors of a switched build. Blaming too many only costs time.

use std::collections::BTreeMap;

use crate::build::Diagnostic;
use crate::mutate::switch::{Switched, SwitchedFile, Width};
use crate::mutate::{Host, Item, Module, Mutant, MutantRef, MutantSet, Operator};
use crate::text::{Span, contains, is_one_of, words};

/// From the mildest.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Remedy {
    /// It gets a wider switch if there is one, or else a build of its own.
    Widen,
    OwnBuild,
    /// The patched text would not compile either.
    Unviable(String),
}

/// For the errors in one file.
pub struct Blame<'a> {
    pub module: &'a Module,
    pub file: &'a SwitchedFile,
    /// By each mutant's place in the module.
    pub widths: BTreeMap<usize, Width>,
}

impl Blame<'_> {
    /// What to do with each mutant that these errors point at. The compiler names some errors one at a time, so
    /// `in_haste` a function with an error loses all its wide switches at once.
    pub fn remedies(&self, errors: &[&Diagnostic], in_haste: bool) -> BTreeMap<usize, Remedy> {
        let mut remedies: BTreeMap<usize, Remedy> = BTreeMap::new();
        for error in errors {
            let (mutants, remedy) = self.one(error);
            for mutant in mutants {
                let known = remedies.entry(mutant).or_insert(Remedy::Widen);
                if !matches!(known, Remedy::Unviable(_)) && remedy > *known {
                    *known = remedy.clone();
                }
            }
        }
        if in_haste {
            let neighbours = self
                .in_items(|item| remedies.keys().any(|blamed| *self.module.mutants[*blamed].item == *item));
            for wide in neighbours.into_iter().filter(|mutant| self.widths[mutant] != Width::Narrow) {
                remedies.entry(wide).or_insert(Remedy::OwnBuild);
            }
        }
        remedies
    }

    fn in_items(&self, fits: impl Fn(&Item) -> bool) -> Vec<usize> {
        self.file.slots.keys().copied().filter(|&index| fits(&self.module.mutants[index].item)).collect()
    }

    /// The narrowest set that can have caused an error.
    fn one(&self, error: &Diagnostic) -> (Vec<usize>, Remedy) {
        let (file, places): (_, Vec<_>) = (self.file, error.places_in(&self.module.source.path).collect());
        for place in &places {
            if let Some(&(_, index)) = file.variants.iter().find(|(code, _)| contains(code, &place.span)) {
                let mutant = &self.module.mutants[index];
                let is_copy =
                    self.widths[&index] != Width::Narrow || matches!(mutant.host, Host::Constant(_));
                let sees_other_names = mutant.item.has_imports
                    && mutant.item.body.as_ref() == Some(&mutant.span)
                    && error.code.as_deref() != Some("E0277");
                let remedy = match place.primary
                    && !sees_other_names
                    && if is_copy { is_not_due_to_the_copy(error) } else { is_conclusive(error) }
                {
                    true => Remedy::Unviable(error.message.clone()),
                    false if is_copy => Remedy::OwnBuild,
                    false => Remedy::Widen,
                };
                return (vec![index], remedy);
            }
        }
        let in_same_item = self.in_items(|item| {
            places.iter().any(|place| item.span.contains(&file.source_offset(place.span.start)))
        });
        let narrow: Vec<_> = in_same_item
            .iter()
            .copied()
            .filter(|index| self.widths[index] != Width::Wide { marked: false })
            .collect();
        let upsetting = self.upsetting_the_order(error, &narrow);
        if !upsetting.is_empty() {
            return (upsetting, Remedy::Widen);
        }
        let innermost = |around: &Span| {
            file.sites.iter().filter(|(site, _)| contains(site, around)).min_by_key(|(site, _)| site.len())
        };
        for place in &places {
            let inside: Vec<_> = file.sites.iter().filter(|(site, _)| contains(&place.span, site)).collect();
            let outermost = inside
                .iter()
                .filter(|(site, _)| !inside.iter().any(|(other, _)| other != site && contains(other, site)));
            let mutants: Vec<_> = outermost
                .copied()
                .chain(innermost(&place.span).filter(|_| inside.is_empty()))
                .flat_map(|(_, mutants)| mutants.clone())
                .collect();
            if !mutants.is_empty() {
                return (mutants, Remedy::Widen);
            }
        }
        (if narrow.is_empty() { in_same_item } else { narrow }, Remedy::Widen)
    }

    /// The borrow checker points at a variable's uses, not at the changed jump or deleted assignment that upset their
    /// order. Blaming the uses would end in a copy of the function for each of its mutants, which compiles very slowly.
    fn upsetting_the_order(&self, error: &Diagnostic, suspects: &[usize]) -> Vec<usize> {
        const CODES: &str = "E0381 E0382 E0384 E0499 E0502 E0505 E0506";
        if !error.code.as_deref().is_some_and(|code| is_one_of(code, CODES)) {
            return Vec::new();
        }
        let narrow = suspects.iter().copied().filter(|index| self.widths[index] == Width::Narrow);
        let old_code = |index: usize| &self.module.source.text[self.module.mutants[index].span.clone()];
        let changes_a_jump = |index: &usize| {
            let Mutant { operator, replacement, .. } = &self.module.mutants[*index];
            let is_jump =
                |code| words(code).next().is_some_and(|word| is_one_of(word, "break continue return"));
            matches!(operator, Operator::Jump | Operator::Statement | Operator::Imported)
                && (is_jump(old_code(*index)) || is_jump(replacement))
        };
        let assigned = |index: usize| {
            let mutant = &self.module.mutants[index];
            let (target, _) = old_code(index).split_once(" = ")?;
            (matches!(mutant.host, Host::Statement(_)) && mutant.replacement.trim().is_empty())
                .then_some(target)
        };
        let assignments = Vec::from_iter(narrow.clone().filter_map(|index| Some((index, assigned(index)?))));
        // A value that a pattern moves has no name, but the error shows where it might have been assigned again.
        let shown = assignments.iter().filter_map(|&(index, target)| {
            let mut places = error.places_in(&self.module.source.path);
            let span = &self.module.mutants[index].span;
            places
                .any(|place| !place.primary && self.file.source_offset(place.span.start) == span.start)
                .then_some(target)
        });
        let variables = Vec::from_iter(error.message.split('`').nth(1).into_iter().chain(shown));
        let is_named = |target: &str| {
            variables.is_empty()
                || variables.iter().any(|name| name.starts_with(target) || target.starts_with(name))
        };
        let deleted = assignments.iter().filter(|(_, target)| is_named(target)).map(|(index, _)| *index);
        deleted.chain(narrow.filter(changes_a_jump)).collect()
    }
}

/// The mutants of the switched constants whose reads an error points at, unless it also points into a mutant's own code.
pub fn constants_read_at(set: &MutantSet, switched: &Switched, error: &Diagnostic) -> Vec<MutantRef> {
    let is_in_a_variant = |(module, file): (&usize, &SwitchedFile)| {
        let mut places = error.places_in(&set.modules[*module].source.path);
        places.any(|place| file.variants.iter().any(|(code, _)| contains(code, &place.span)))
    };
    let overlaps = |a: &Span, b: &Span| a.start < b.end && b.start < a.end;
    let reads = switched.reads.iter();
    let blamed =
        reads.filter(|read| error.places_in(&read.path).any(|place| overlaps(&place.span, &read.span)));
    let mutants = Vec::from_iter(blamed.flat_map(|read| read.mutants.iter().copied()));
    if mutants.is_empty() || switched.files.iter().any(is_in_a_variant) { Vec::new() } else { mutants }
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

/// A copy of a whole body or constant gets the errors that the patched text would, but may draw other lints. It also
/// repeats any `impl` that a macro makes, and is hidden from an attribute that takes `.await` out.
fn is_not_due_to_the_copy(error: &Diagnostic) -> bool {
    match error.lint() {
        Some(lint) => {
            ["overflowing_literals", "unconditional_panic", "arithmetic_overflow", "long_running_const_eval"]
                .contains(&lint)
        }
        None => {
            error.code.as_deref().is_some_and(|code| !["E0015", "E0119", "E0592", "E0728"].contains(&code))
        }
    }
}
