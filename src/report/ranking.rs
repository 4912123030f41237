//! Orders files, functions and lines by their survivors.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::judge::Status;
use crate::store::{Counts, MutantReport};
use crate::text::{count, percent};

/// The mutants of one file, function or line.
pub struct Group<'r> {
    all: Vec<&'r MutantReport>,
    /// The survivors among them that nobody has accepted. There is at least one.
    pub open: Vec<&'r MutantReport>,
}

/// The groups that have open survivors, those with the most first.
pub fn rank<'r, K: Ord>(
    mutants: impl IntoIterator<Item = &'r MutantReport>,
    key: impl Fn(&'r MutantReport) -> K,
) -> Vec<Group<'r>> {
    let mut by_key: BTreeMap<K, Vec<_>> = BTreeMap::new();
    mutants.into_iter().for_each(|mutant| by_key.entry(key(mutant)).or_default().push(mutant));
    let group = |all: Vec<&'r MutantReport>| Group {
        open: all.iter().copied().filter(|mutant| mutant.is_open()).collect(),
        all,
    };
    let mut groups: Vec<_> = by_key.into_values().map(group).filter(|group| !group.open.is_empty()).collect();
    groups.sort_by_key(|group| Reverse(group.open.len()));
    groups
}

impl Group<'_> {
    pub fn score(&self) -> String {
        percent(Counts::of(self.all.iter().map(|mutant| mutant.status)).score())
    }

    pub fn survivors(&self) -> String {
        let unreached = self.open.iter().filter(|mutant| mutant.status == Status::Unreached).count();
        let survivors = count(self.open.len(), "survivor");
        let accepted = self.all.iter().filter(|mutant| mutant.status.is_survivor()).count() - self.open.len();
        let accepted = if accepted > 0 { format!("; {accepted} more accepted") } else { String::new() };
        match unreached {
            0 => survivors + &accepted,
            _ if unreached == self.open.len() => format!("{survivors} (never reached){accepted}"),
            _ => format!("{survivors} ({unreached} never reached){accepted}"),
        }
    }
}

/// The line where the mutant starts, which is the first that its diff takes away.
pub fn source_line(mutant: &MutantReport) -> &str {
    mutant.diff.lines().find_map(|line| line.strip_prefix('-')).unwrap_or(&mutant.change)
}
