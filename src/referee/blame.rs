//! Finds the mutants behind the errors of a switched build. Blaming too many only costs time.

use std::collections::BTreeMap;

use super::{Diagnostic, Scope};
use crate::mutant::switch::{Switched, Width};
use crate::mutant::{Item, Operator};
use crate::text::{Span, contains};

/// From the mildest.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fate {
    /// It gets a wider switch if there is one, or else a build of its own.
    Widen,
    OwnBuild,
    /// The patched text would not compile either.
    Unviable(String),
}

pub struct Blame<'a> {
    pub scope: &'a Scope,
    pub module: &'a Switched,
    pub widths: &'a BTreeMap<usize, Width>,
}

impl Blame<'_> {
    /// `in_haste`, the wide mutants of a function with an error go along with it.
    pub fn fates(&self, errors: &[&Diagnostic], in_haste: bool) -> BTreeMap<usize, Fate> {
        let mut fates: BTreeMap<usize, Fate> = BTreeMap::new();
        for error in errors {
            let (mutants, fate) = self.one(error);
            for mutant in mutants {
                let known = fates.entry(mutant).or_insert(Fate::Widen);
                if !matches!(known, Fate::Unviable(_)) && fate > *known {
                    *known = fate.clone();
                }
            }
        }
        if in_haste {
            let neighbours =
                self.in_items(|item| fates.keys().any(|blamed| *self.scope.mutants[*blamed].item == *item));
            for wide in neighbours.into_iter().filter(|mutant| self.widths[mutant] != Width::Narrow) {
                fates.entry(wide).or_insert(Fate::OwnBuild);
            }
        }
        fates
    }

    fn in_items(&self, fits: impl Fn(&Item) -> bool) -> Vec<usize> {
        self.module.slots.keys().copied().filter(|&index| fits(&self.scope.mutants[index].item)).collect()
    }

    /// The narrowest set that can have caused an error.
    fn one(&self, error: &Diagnostic) -> (Vec<usize>, Fate) {
        let (module, places): (_, Vec<_>) = (self.module, error.places_in(&self.scope.source.path).collect());
        if error.code.as_deref() == Some("E0015") {
            let words: Vec<_> = error.message.split(|c: char| !c.is_alphanumeric() && c != '_').collect();
            // By the text, since a constant within the function has a name of its own.
            let function = |keyword: &Span| {
                let signature = self.scope.source.text[keyword.end..].split_once("fn ")?.1;
                signature.trim_start().split(|c: char| !c.is_alphanumeric() && c != '_').next()
            };
            let named = self.in_items(|item| {
                item.const_keyword.as_ref().and_then(function).is_some_and(|name| words.contains(&name))
            });
            if !named.is_empty() {
                return (named, Fate::OwnBuild);
            }
        }
        for place in &places {
            if let Some(&(_, index)) = module.variants.iter().find(|(code, _)| contains(code, &place.span)) {
                let is_wide = self.widths[&index] != Width::Narrow;
                let mutant = &self.scope.mutants[index];
                let sees_other_names = mutant.item.has_imports
                    && mutant.item.body.as_ref() == Some(&mutant.span)
                    && error.code.as_deref() != Some("E0277");
                let fate = match place.primary
                    && !sees_other_names
                    && if is_wide { is_not_due_to_the_copy(error) } else { is_conclusive(error) }
                {
                    true => Fate::Unviable(error.message.clone()),
                    false if is_wide => Fate::OwnBuild,
                    false => Fate::Widen,
                };
                return (vec![index], fate);
            }
        }
        let in_same_item = self.in_items(|item| {
            places.iter().any(|place| item.span.contains(&module.source_offset(place.span.start)))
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
                let mutant = &self.scope.mutants[*index];
                let text = [&self.scope.source.text[mutant.span.clone()], &mutant.replacement];
                self.widths[index] == Width::Narrow
                    && matches!(mutant.operator, Operator::Jump | Operator::Imported)
                    && text
                        .iter()
                        .any(|text| ["break", "continue", "return"].iter().any(|jump| text.starts_with(jump)))
            };
            let jumps: Vec<_> = narrow.iter().copied().filter(changes_flow).collect();
            if !jumps.is_empty() {
                return (jumps, Fate::Widen);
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
                return (mutants, Fate::Widen);
            }
        }
        (if narrow.is_empty() { in_same_item } else { narrow }, Fate::Widen)
    }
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

/// A copy of a whole body gets the errors that the patched text would, but may draw other lints. It also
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
