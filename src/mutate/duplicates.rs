//! Two mutants with the same patched text are one defect, and would count twice.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use proc_macro2::TokenTree;
use quote::ToTokens;

use super::{Mutant, Operator};
use crate::project::Source;
use crate::project::source::leaves;

/// Keeps the one of the earliest generation, then one that `audit` knows as wiring, and then the first.
/// It is skipped if either is.
pub fn drop(source: &Source, mutants: Vec<Mutant>) -> Vec<Mutant> {
    let code = Squeezed::of(source);
    let (mut kept, mut places) = (Vec::<Mutant>::new(), HashMap::new());
    for mutant in mutants {
        match places.entry(code.difference(&mutant)) {
            Entry::Vacant(place) => {
                place.insert(kept.len());
                kept.push(mutant);
            }
            Entry::Occupied(place) => {
                let known = &mut kept[*place.get()];
                let skip = known.skip.take().or(mutant.skip.clone());
                let rank = |mutant: &Mutant| (mutant.since, !mutant.is_wiring(source));
                if rank(&mutant) < rank(known) {
                    *known = mutant;
                }
                known.skip = skip;
            }
        }
    }
    kept.sort_by_key(|mutant| mutant.span.start);
    kept
}

/// A file without the white space between its tokens.
struct Squeezed {
    bytes: Vec<u8>,
    /// Where in the file each of them stands.
    offsets: Vec<usize>,
}

impl Squeezed {
    fn of(source: &Source) -> Self {
        let mut in_literal = vec![false; source.text.len()];
        for token in leaves(source.syntax.to_token_stream()) {
            if let TokenTree::Literal(literal) = token {
                in_literal[literal.span().byte_range()].fill(true);
            }
        }
        let all = source.text.bytes().enumerate();
        let (offsets, bytes) =
            all.filter(|(at, byte)| in_literal[*at] || !byte.is_ascii_whitespace()).unzip();
        Self { bytes, offsets }
    }

    /// A key that is equal for all edits that give one text: how many bytes stay at its start and its end,
    /// and what is between.
    fn difference(&self, mutant: &Mutant) -> (usize, usize, Vec<u8>) {
        let old = &self.bytes;
        let [start, end] =
            [mutant.span.start, mutant.span.end].map(|at| self.offsets.partition_point(|own| *own < at));
        let is_empty_body = mutant.operator == Operator::Result && mutant.replacement == "()";
        let new = Vec::from_iter(
            mutant.replacement.bytes().filter(|byte| !is_empty_body && !byte.is_ascii_whitespace()),
        );
        let length = old.len() - (end - start) + new.len();
        let patched = |at: usize| match at.checked_sub(start) {
            None => old[at],
            Some(within) => new.get(within).copied().unwrap_or_else(|| old[end + within - new.len()]),
        };
        let shorter = length.min(old.len());
        let head = (start..shorter).find(|at| patched(*at) != old[*at]).unwrap_or(shorter);
        let most = shorter - head;
        let differs = |back: &usize| patched(length - 1 - back) != old[old.len() - 1 - back];
        let tail = (old.len() - end..most).find(differs).unwrap_or(most);
        (head, tail, (head..length - tail).map(patched).collect())
    }
}
