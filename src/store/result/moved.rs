//! Knows a survivor again after its file has moved or its function was renamed, which gives it another id.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::mutate::MutantId;
use crate::store::{MutantReport, Report};
use crate::text;

/// Where a mutant lies, and what it does there.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Likeness {
    file: String,
    function: String,
    /// The hash of the lines that the mutant takes away and adds, without white space.
    change_sha256: String,
    /// Today's code is known to lack the mutant, whether or not the run takes its file whole.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_gone: bool,
}

impl Likeness {
    pub fn of(mutant: &MutantReport) -> Self {
        let hunks = mutant.diff.lines().skip_while(|line| !line.starts_with("@@"));
        let change = hunks.filter(|line| line.starts_with(['-', '+'])).flat_map(str::split_whitespace);
        Self {
            file: mutant.file.clone(),
            function: mutant.function.clone(),
            change_sha256: text::sha256(String::from_iter(change)),
            is_gone: false,
        }
    }
}

/// `ids_in` gives the ids of all of today's mutants in a file, or None if those cannot be told.
pub fn mark_gone(
    earlier: &mut BTreeMap<MutantId, Likeness>,
    ids_in: impl Fn(&str) -> Option<BTreeSet<MutantId>>,
) {
    let mut by_file = BTreeMap::new();
    for (id, old) in earlier {
        let ids = by_file.entry(old.file.clone()).or_insert_with(|| ids_in(&old.file));
        old.is_gone = ids.as_ref().is_some_and(|ids| !ids.contains(id));
    }
}

/// The survivors of `now` that are earlier ones under another id. Each earlier one must be gone, and stands for one.
pub fn survivors(
    earlier: &BTreeMap<MutantId, Likeness>,
    earlier_others: &BTreeSet<MutantId>,
    earlier_files: &BTreeSet<String>,
    now: &Report,
) -> BTreeSet<MutantId> {
    let ids = BTreeSet::from_iter(now.mutants.iter().map(|mutant| &mutant.id));
    let files = BTreeSet::from_iter(now.mutants.iter().map(|mutant| &mutant.file));
    // Of a part of the mutants, it cannot be told which are gone.
    let is_missing = |id: &MutantId| !now.scope.is_partial() && !ids.contains(id);
    // In a run of fewer files, one that is missing may only be left out.
    let is_gone = |old: &Likeness, new: &Likeness| {
        old.is_gone
            || files.contains(&old.file)
            || (files.len() >= earlier_files.len() && !earlier_files.contains(&new.file))
    };
    let missing = earlier.iter().filter(|(id, old)| old.is_gone || is_missing(id));
    let mut gone = Vec::from_iter(missing.map(|(_, old)| old));
    let is_known = |mutant: &&MutantReport| {
        let new = Likeness::of(mutant);
        let place = gone.iter().position(|old| {
            old.change_sha256 == new.change_sha256
                && (old.function == new.function) != (old.file == new.file)
                && is_gone(old, &new)
        });
        place.map(|place| gone.remove(place)).is_some()
    };
    let has_new_id = |id: &MutantId| !earlier.contains_key(id) && !earlier_others.contains(id);
    let unknown = now.ordinary().filter(|mutant| mutant.status.is_survivor() && has_new_id(&mutant.id));
    unknown.filter(is_known).map(|mutant| mutant.id.clone()).collect()
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::store::Earlier;
    use crate::store::Scope;
    use crate::store::samples::scored;

    /// Each survivor is its id, file, function and the line that it adds.
    fn run(survivors: &[&str]) -> Report {
        let survivor = |words: &&str| {
            let [id, file, function, line] = Vec::from_iter(words.split(' '))[..] else { panic!("{words}") };
            MutantReport {
                function: function.to_owned(),
                diff: format!("--- a/{file}\n+++ b/{file}\n@@ -1 +1 @@\n fn {function}\n-old\n+{line}\n"),
                ..MutantReport::bare(&MutantId(id.to_owned()), file)
            }
        };
        Report { mutants: survivors.iter().map(survivor).collect(), ..scored(&[]) }
    }

    fn new_in(now: &Report) -> String {
        let earlier = Earlier::of(&run(&["a fee.rs fee x", "b tax.rs tax y"]), Path::new("earlier"), true);
        String::from_iter(earlier.unwrap().compare(now).new_survivors.into_iter().map(|id| id.0))
    }

    #[test]
    fn a_survivor_that_has_moved_or_whose_function_is_renamed_is_not_new() {
        assert_eq!(new_in(&run(&["c fee/mod.rs fee x", "d tax.rs levy y"])), "");
    }

    #[test]
    fn a_function_may_move_between_files_that_both_stay() {
        assert_eq!(new_in(&run(&["c tax.rs fee x", "b tax.rs tax y", "d fee.rs due z"])), "d");
    }

    #[test]
    fn a_mutant_that_was_killed_is_not_taken_for_its_deleted_twin() {
        let mut earlier = run(&["a fee.rs fee x", "b fee.rs due x"]);
        earlier.mutants[1].status = crate::judge::Status::Killed;
        let comparison =
            Earlier::of(&earlier, Path::new("earlier"), true).unwrap().compare(&run(&["b fee.rs due x"]));
        assert_eq!(comparison.new_survivors, [MutantId("b".to_owned())].into());
    }

    #[test]
    fn in_a_diff_a_survivor_has_moved_only_if_it_is_known_to_be_gone() {
        let now = Report { scope: Scope { in_diff: true, ..Scope::default() }, ..run(&["c tips.rs fee x"]) };
        let is_new = |ids_now: Option<&[&str]>| {
            let mut earlier = Earlier::of(&run(&["a fee.rs fee x"]), Path::new("earlier"), true).unwrap();
            earlier.mark_gone(|_| Some(ids_now?.iter().map(|id| MutantId(id.to_string())).collect()));
            earlier.compare(&now).fails()
        };
        assert_eq!([None, Some(&["a"][..]), Some(&["z"])].map(is_new), [true, true, false]);
    }

    #[test]
    fn a_copy_or_another_change_is_new() {
        let tax = "b tax.rs tax y";
        for (survivors, new) in [
            (&["a fee.rs fee x", "c copy.rs fee x", tax][..], "c"),
            (&["a fee.rs fee x", "c fee.rs copy x", tax], "c"),
            (&["c fee.rs due x", "d fee.rs copy x", tax], "d"),
            (&["c fee.rs due z", tax], "c"),
            (&["c due.rs due x", tax], "c"),
            (&["c copy.rs fee x"], "c"),
        ] {
            assert_eq!(new_in(&run(survivors)), new, "{survivors:?}");
        }
        assert_eq!(
            new_in(&Report {
                scope: Scope { in_diff: true, ..Scope::default() },
                ..run(&["c fee.rs copy x", tax])
            }),
            "c"
        );
    }
}
