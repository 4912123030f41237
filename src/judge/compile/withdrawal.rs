//! Learns from the compiler's errors which mutants must be switched another way, or not at all.

use std::collections::{BTreeMap, BTreeSet};

use super::blame::{self, Blame, Remedy};
use crate::build::Diagnostic;
use crate::judge::{Status, Verdict, Verdicts};
use crate::mutate::switch::{ModuleRules, RUNTIME, Switched, Widths};
use crate::mutate::{Host, MutantRef, MutantSet};

/// Each stage of the compiler reports its errors in a pass of its own. A file that has errors in more
/// passes than this is not getting anywhere.
const MAX_PASSES: usize = 20;
/// Some errors are reported only one to a function and pass. After this many, that is not waited for.
const PATIENT_PASSES: usize = 12;

#[derive(Clone, Default)]
pub struct Withdrawal {
    /// The mutants that are still to be switched.
    pub widths: Widths,
    /// The verdicts of the mutants whose own code does not compile, wherever it stands.
    pub unviable: Verdicts,
    pub rules: ModuleRules,
    /// The modules in which unused code is an error, which the original code beside a mutant would hide.
    pub deny_warnings: BTreeSet<usize>,
    failed_passes: BTreeMap<usize, usize>,
}

/// Mutants that are given up together where no error says which is at fault: those of one module that
/// lie in `const fn`s, those in macros, those in constants, or its others.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Group {
    is_const: bool,
    is_in_macro: bool,
    is_in_constant: bool,
    pub module: usize,
}

impl Group {
    fn of(set: &MutantSet, mutant: MutantRef) -> Self {
        Self {
            is_const: set[mutant].item.const_keyword.is_some(),
            is_in_macro: set[mutant].is_in_macro,
            is_in_constant: matches!(set[mutant].host, Host::Constant(_)),
            module: mutant.module,
        }
    }
}

impl Withdrawal {
    pub fn new(widths: Widths) -> Self {
        Self { widths, ..Self::default() }
    }

    /// Returns false if the errors point at no mutant.
    pub fn learn(&mut self, set: &MutantSet, switched: &Switched, errors: &[&Diagnostic]) -> bool {
        let (const_errors, errors): (Vec<_>, Vec<_>) = errors.iter().copied().partition(|error| {
            error.code.as_deref() == Some("E0015") && !self.const_fns_named(set, &error.message).is_empty()
        });
        let (mut errors, mut constants) = (errors, Vec::new());
        errors.retain(|error| {
            let known = constants.len();
            constants.extend(blame::constants_read_at(set, switched, error));
            constants.len() == known
        });
        let mut has_learnt = !constants.is_empty();
        for (&number, file) in &switched.files {
            let module = &set.modules[number];
            let own: Vec<_> = errors
                .iter()
                .copied()
                .filter(|error| error.places_in(&module.source.path).next().is_some())
                .collect();
            let lacks_runtime = |error: &&Diagnostic| {
                error.code.as_deref() == Some("E0433") && error.message.contains(&format!("`{RUNTIME}`"))
            };
            if own.is_empty() {
                continue;
            } else if own.iter().any(lacks_runtime) && self.rules.apart.insert(number) {
                has_learnt = true;
                continue;
            }
            let passes = *self.failed_passes.entry(number).and_modify(|passes| *passes += 1).or_insert(1);
            let widths =
                set.refs_in(number).filter_map(|mutant| Some((mutant.index, *self.widths.get(&mutant)?)));
            let mut remedies =
                Blame { module, file, widths: widths.collect() }.remedies(&own, passes > PATIENT_PASSES);
            if passes >= MAX_PASSES {
                remedies = file.slots.keys().map(|index| (*index, Remedy::OwnBuild)).collect();
            }
            // An error that points at no mutant may be due to a function that only reports.
            has_learnt |= !remedies.is_empty() || self.rules.reporting.remove(&number);
            for (index, remedy) in remedies {
                let mutant = MutantRef { module: number, index };
                match (remedy, self.widths.remove(&mutant)) {
                    (Remedy::Widen, Some(width)) => {
                        self.widths.extend(width.next(&set[mutant]).map(|wider| (mutant, wider)))
                    }
                    (Remedy::Unviable(why), _) => {
                        _ = self.unviable.insert(mutant, Verdict::because(Status::Unviable, why))
                    }
                    _ => {}
                }
            }
        }
        constants.iter().for_each(|mutant| _ = self.widths.remove(mutant));
        self.keep_const(set, const_errors.iter().map(|error| error.message.as_str())) || has_learnt
    }

    /// A switch takes the `const` from its function. This gives it back to those that the compiler's
    /// complaints name, and returns whether there were any.
    pub fn keep_const<'c>(&mut self, set: &MutantSet, complaints: impl IntoIterator<Item = &'c str>) -> bool {
        let named: BTreeSet<_> =
            complaints.into_iter().flat_map(|complaint| self.const_fns_named(set, complaint)).collect();
        self.widths.retain(|mutant, _| !named.contains(mutant));
        !named.is_empty()
    }

    fn const_fns_named(&self, set: &MutantSet, complaint: &str) -> Vec<MutantRef> {
        let is_separator = |c: char| !c.is_alphanumeric() && c != '_';
        let quoted = complaint.split('`').nth(1).unwrap_or_default();
        let words: Vec<_> = quoted.split(is_separator).filter(|word| !word.is_empty()).collect();
        // By the text, since a constant within the function has a name of its own.
        let function = |mutant: MutantRef| {
            let after_const =
                &set.modules[mutant.module].source.text[set[mutant].item.const_keyword.as_ref()?.end..];
            after_const.split_once("fn ")?.1.trim_start().split(is_separator).next()
        };
        let named: Vec<_> = self
            .widths
            .keys()
            .copied()
            .filter(|mutant| function(*mutant).is_some_and(|name| words.contains(&name)))
            .collect();
        // Many types have a `new`.
        let is_of_that_type = |mutant: &MutantRef| {
            set[*mutant].item.name.split("::").next().is_some_and(|first| words.contains(&first))
        };
        let exact: Vec<_> = named.iter().copied().filter(is_of_that_type).collect();
        if exact.is_empty() { named } else { exact }
    }

    pub fn groups(&self, set: &MutantSet) -> Vec<Group> {
        Vec::from_iter(self.widths.keys().map(|mutant| Group::of(set, *mutant)).collect::<BTreeSet<_>>())
    }

    pub fn narrowed_to(&self, set: &MutantSet, groups: &[Group]) -> Self {
        let mut narrowed = self.clone();
        narrowed.widths.retain(|mutant, _| groups.contains(&Group::of(set, *mutant)));
        narrowed
    }
}
