//! Finds the mutants that compile behind a switch, though their patched text alone does not.

use std::collections::BTreeMap;

use anyhow::Result;

use super::Withdrawal;
use crate::build::{Content, Profile, Recipe};
use crate::judge::by_rebuild::of_build;
use crate::judge::{Status, Verdict, Verdicts};
use crate::mutate::switch::Width;
use crate::mutate::{Doubt, Mutant, MutantRef, MutantSet};
use crate::runner::Testbed;

pub fn is_in_doubt(set: &MutantSet, withdrawal: &Withdrawal, at: MutantRef) -> bool {
    let mutant = &set[at];
    mutant.doubt == Doubt::Surroundings
        || (mutant.doubt == Doubt::Types && withdrawal.widths.get(&at) == Some(&Width::Narrow))
        || (withdrawal.deny_warnings.contains(&at.module) && mutant.operator.removes_code())
}

/// A changed constant or type draws its errors where it is used.
fn errs_in_its_own_item(mutant: &Mutant) -> bool {
    mutant.item.body.is_some() && mutant.item.const_keyword.is_none()
}

/// One mutant from each item of each file goes into the same build, since that usually passes. `doubts` are in order.
pub fn unviable_among(
    testbed: &Testbed,
    set: &MutantSet,
    profile: Profile,
    mut doubts: Vec<MutantRef>,
) -> Result<Verdicts> {
    let mut unviable = Verdicts::new();
    testbed.progress.stage("Checking that mutants compile", Some(doubts.len()));
    while !doubts.is_empty() {
        let mut taken_up_to = (0, 0);
        let is_apart = |mutant: &mut MutantRef| {
            let item = &set[*mutant].item.span;
            let is_apart = (mutant.module, item.start) >= taken_up_to;
            if is_apart {
                taken_up_to = (mutant.module, item.end);
            }
            is_apart
        };
        let group: Vec<_> = doubts.extract_if(.., is_apart).collect();
        unviable.extend(check(testbed, set, profile, &group)?);
        group.iter().for_each(|_| testbed.progress.step());
    }
    Ok(unviable)
}

fn check(testbed: &Testbed, set: &MutantSet, profile: Profile, group: &[MutantRef]) -> Result<Verdicts> {
    if group.is_empty() {
        return Ok(Verdicts::new());
    }
    let output =
        testbed.builder.build(Recipe::new(Content::Mutated, set.patched(&[], group), profile))?.output;
    if output.succeeded {
        return Ok(Verdicts::new());
    } else if let [only] = group {
        return Ok([(*only, of_build(&output))].into());
    }
    let (local, others): (Vec<_>, Vec<_>) = group.iter().partition(|at| errs_in_its_own_item(&set[**at]));
    if !others.is_empty() {
        let (first, second) =
            if local.is_empty() { others.split_at(others.len() / 2) } else { (&local[..], &others[..]) };
        let mut unviable = check(testbed, set, profile, first)?;
        unviable.extend(check(testbed, set, profile, second)?);
        return Ok(unviable);
    }
    let (mut unviable, mut rest) = (Verdicts::new(), Vec::new());
    let mut growths: BTreeMap<usize, isize> = BTreeMap::new();
    for &at in group {
        let (mutant, growth) = (&set[at], growths.entry(at.module).or_default());
        let start = mutant.item.span.start.saturating_add_signed(*growth);
        *growth += mutant.replacement.len() as isize - mutant.span.len() as isize;
        let item = start..mutant.item.span.end.saturating_add_signed(*growth);
        // A function is dead because of a mutant in its caller, not one in itself.
        let mut own = output.errors().filter(|error| error.lint() != Some("dead_code"));
        match own.find(|error| {
            error.places_in(&mutant.file).any(|place| place.primary && item.contains(&place.span.start))
        }) {
            Some(error) => _ = unviable.insert(at, Verdict::because(Status::Unviable, &error.message)),
            None => rest.push(at),
        }
    }
    let (first, second) = rest.split_at(if unviable.is_empty() { rest.len() / 2 } else { 0 });
    unviable.extend(check(testbed, set, profile, first)?);
    unviable.extend(check(testbed, set, profile, second)?);
    Ok(unviable)
}
