//! Finds the mutants that compile behind a switch, though their patched text alone does not.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::Withdrawal;
use super::rewrite::Rewrite;
use crate::build::{CargoOutput, Content, Profile, Recipe};
use crate::judge::by_rebuild::of_build;
use crate::judge::{Status, Verdict, Verdicts};
use crate::mutate::switch::Width;
use crate::mutate::{Doubt, Mutant, MutantRef, MutantSet, Operator};
use crate::runner::Testbed;
use crate::text::{self, Span};

/// Whether a mutant is worth a place in a build that only checks it.
pub fn is_in_doubt(set: &MutantSet, withdrawal: &Withdrawal, at: MutantRef) -> bool {
    let (mutant, denies_warnings) = (&set[at], withdrawal.deny_warnings.contains(&at.module));
    // Of another tool's mutant, only the text can tell.
    let removes_code = || match mutant.operator {
        Operator::Imported => !Rewrite::of(set, at).keeps_all_in_use(),
        own => own.removes_code(),
    };
    match withdrawal.widths.get(&at) {
        Some(width) => {
            mutant.doubt == Doubt::Surroundings
                || (mutant.doubt == Doubt::Types && *width == Width::Narrow)
                || (denies_warnings && removes_code())
        }
        // A lint has probably cost it its switch, and a shared build is cheaper than its own.
        None => denies_warnings && errs_in_its_own_item(mutant),
    }
}

/// A changed constant or type draws its errors where it is used.
fn errs_in_its_own_item(mutant: &Mutant) -> bool {
    mutant.item.body.is_some() && mutant.item.const_keyword.is_none()
}

/// One mutant from each item of each file goes into the same build.
pub fn unviable_among(
    testbed: &Testbed,
    set: &MutantSet,
    profile: Profile,
    mut queue: Vec<MutantRef>,
) -> Result<Verdicts> {
    testbed.progress.stage("Checking that mutants compile", Some(queue.len()));
    let mut checker = Checker { testbed, set, profile, unviable: Verdicts::new(), put_off: Vec::new() };
    while !queue.is_empty() {
        let group = take_apart(set, &mut queue);
        checker.check(&group)?;
        (checker.put_off.len()..group.len()).for_each(|_| testbed.progress.step());
        queue.append(&mut checker.put_off);
    }
    Ok(checker.unviable)
}

/// Takes the first mutant of each item from the queue, and returns them in order. No two of the items overlap.
fn take_apart(set: &MutantSet, queue: &mut Vec<MutantRef>) -> Vec<MutantRef> {
    let mut taken: BTreeMap<usize, Vec<&Span>> = BTreeMap::new();
    let is_apart = |at: &mut MutantRef| {
        let (item, others) = (&set[*at].item.span, taken.entry(at.module).or_default());
        let is_apart =
            others.iter().all(|other| *other != item && (other.end <= item.start || item.end <= other.start));
        others.extend(is_apart.then_some(item));
        is_apart
    };
    let mut group: Vec<_> = queue.extract_if(.., is_apart).collect();
    group.sort_by_key(|at| (at.module, set[*at].span.start));
    group
}

struct Checker<'a> {
    testbed: &'a Testbed<'a>,
    set: &'a MutantSet,
    profile: Profile,
    unviable: Verdicts,
    /// The mutants whose build failed because of another mutant. They join a later group.
    put_off: Vec<MutantRef>,
}

impl Checker<'_> {
    /// Settles at least one of the group.
    fn check(&mut self, group: &[MutantRef]) -> Result<()> {
        let recipe = Recipe::new(Content::Mutated, self.set.patched(&[], group), self.profile);
        let output = self.testbed.builder.build(recipe)?.output;
        if output.succeeded {
            return Ok(());
        } else if let [only] = group {
            self.unviable.insert(*only, of_build(&output));
            return Ok(());
        }
        let (local, others): (Vec<_>, Vec<_>) =
            group.iter().partition(|at| errs_in_its_own_item(&self.set[**at]));
        if local.is_empty() {
            return self.check_halves(group);
        } else if !others.is_empty() {
            return self.check(&local).and_then(|()| self.check(&others));
        }
        let guilty = with_own_errors(self.set, group, &output);
        let suspects = if guilty.is_empty() { orphaning(self.set, group, &output) } else { Vec::new() };
        if guilty.is_empty() && suspects.is_empty() {
            return self.check_halves(group);
        }
        self.put_off.extend(group.iter().filter(|at| !guilty.contains_key(at) && !suspects.contains(at)));
        self.unviable.extend(guilty);
        // Two mutants together may orphan what neither does alone.
        suspects.into_iter().try_for_each(|suspect| self.check(&[suspect]))
    }

    fn check_halves(&mut self, group: &[MutantRef]) -> Result<()> {
        let (first, second) = group.split_at(group.len() / 2);
        self.check(first).and_then(|()| self.check(second))
    }
}

/// An unviable verdict for each mutant of the group whose own function holds an error.
fn with_own_errors(set: &MutantSet, group: &[MutantRef], output: &CargoOutput) -> Verdicts {
    let mut growths: BTreeMap<usize, isize> = BTreeMap::new();
    let verdict = |&at: &MutantRef| {
        let (mutant, growth) = (&set[at], growths.entry(at.module).or_default());
        let start = mutant.item.span.start.saturating_add_signed(*growth);
        *growth += mutant.replacement.len() as isize - mutant.span.len() as isize;
        let item = start..mutant.item.span.end.saturating_add_signed(*growth);
        // A function is dead because of a mutant in its caller, not one in itself.
        let error = output.errors().filter(|error| error.lint() != Some("dead_code")).find(|error| {
            error.places_in(&mutant.file).any(|place| place.primary && item.contains(&place.span.start))
        })?;
        Some((at, Verdict::because(Status::Unviable, &error.message)))
    };
    group.iter().filter_map(verdict).collect()
}

/// The mutants of the group that remove a use of something which an error names, such as an import that is now unused.
fn orphaning(set: &MutantSet, group: &[MutantRef], output: &CargoOutput) -> Vec<MutantRef> {
    let quoted = output.errors().flat_map(|error| error.message.split('`').skip(1).step_by(2));
    let last_names = quoted.filter_map(|path| path.rsplit([':', ' ']).next());
    // A trait is used through its methods, and one of those often has its name.
    let named: BTreeSet<_> = last_names.flat_map(|name| [name.to_owned(), text::snake_case(name)]).collect();
    let drops_one =
        |at: &MutantRef| Rewrite::of(set, *at).dropped_words().iter().any(|word| named.contains(*word));
    group.iter().copied().filter(drops_one).collect()
}
