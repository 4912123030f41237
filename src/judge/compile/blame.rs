//! Finds the mutants behind the errors of a switched build. Blaming too many only costs time.

use std::collections::BTreeMap;

use crate::build::Diagnostic;
use crate::mutate::switch::{Switched, SwitchedFile, Width};
use crate::mutate::{Host, Item, Module, MutantRef, MutantSet, Operator};
use crate::text::{Span, contains};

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
        // The borrow checker points at a variable's uses, not at the jump that upset their order.
        if matches!(
            error.code.as_deref(),
            Some("E0381" | "E0382" | "E0384" | "E0499" | "E0502" | "E0505" | "E0506")
        ) {
            let changes_flow = |index: &usize| {
                let mutant = &self.module.mutants[*index];
                let text = [&self.module.source.text[mutant.span.clone()], &mutant.replacement];
                self.widths[index] == Width::Narrow
                    && matches!(mutant.operator, Operator::Jump | Operator::Imported)
                    && text
                        .iter()
                        .any(|text| ["break", "continue", "return"].iter().any(|jump| text.starts_with(jump)))
            };
            let jumps: Vec<_> = narrow.iter().copied().filter(changes_flow).collect();
            if !jumps.is_empty() {
                return (jumps, Remedy::Widen);
            }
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
