//! A run against an earlier one: what is new, and what need not be tried again.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::moved::{self, Likeness};
use crate::error::{Usage, usage};
use crate::judge::Status;
use crate::mutate::{Generation, MutantId};
use crate::store::{META, MutantReport, Report, Resisted, RunFolder};
use crate::text;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Comparison {
    pub earlier: PathBuf,
    /// Accepted ones are never new, nor those of a kind that the earlier run did not plant.
    pub new_survivors: BTreeSet<MutantId>,
    /// The mutants with no verdict that are new by the rules of `new_survivors`. They may be survivors.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub new_unjudged: BTreeSet<MutantId>,
    pub newly_killed: BTreeSet<MutantId>,
    /// The modules that it did not judge whole, so that old survivors there may pass for new.
    pub not_covered: Vec<String>,
    /// Whether a new survivor, or a new mutant with no verdict, fails the run.
    pub ratchet: bool,
}

impl Comparison {
    pub fn fails(&self) -> bool {
        self.ratchet && !(self.new_survivors.is_empty() && self.new_unjudged.is_empty())
    }
}

/// What a run keeps of the one that it is compared with.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Earlier {
    path: PathBuf,
    ratchet: bool,
    /// The modules that the earlier run judged whole.
    modules: BTreeSet<String>,
    survivors: BTreeSet<MutantId>,
    /// What each survivor is known by, should its id change.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    likenesses: BTreeMap<MutantId, Likeness>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    unjudged: BTreeSet<MutantId>,
    /// The mutants that did not survive. None of them can be a survivor that has moved.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    others: BTreeSet<MutantId>,
    /// What only its patch kills, and by which test.
    patched: BTreeMap<MutantId, String>,
    was_applied: bool,
    #[serde(default = "Generation::unnamed")]
    mutant_set: Generation,
    pub resisted: BTreeMap<MutantId, Resisted>,
}

impl Earlier {
    /// `path` is a run's folder, a folder of runs, or a saved `result.json`.
    pub fn read(path: &Path, ratchet: bool) -> Result<Self> {
        let report = if path.is_file() {
            let text = text::read_as_saved(path).map_err(|error| Usage(format!("{error:#}")))?;
            crate::store::parse(&text).map_err(|error| {
                Usage(format!(
                    "{} is no run's result: {error}\n--compare takes a run's folder, or what --json printed.",
                    path.display()
                ))
            })?
        } else if path.is_dir() && !path.join(META).exists() {
            let mut results = RunFolder::finished(path).map(|(_, run)| run).filter(|run| !run.by_audit);
            let is_whole = |run: &Report| run.is_final() && !run.scope.is_partial();
            // Otherwise a ratchet that failed would pass when it is run again.
            let has_slipped =
                |run: &Report| ratchet && run.comparison.as_ref().is_some_and(Comparison::fails);
            let passed = if ratchet { " that did not fail a ratchet" } else { "" };
            let advice = "Give a run's folder, or its result.json.";
            results.find(|run| is_whole(run) && !has_slipped(run)).ok_or(Usage(format!(
                "{} holds no run with a score for whole modules{passed}. {advice}",
                path.display()
            )))?
        } else {
            RunFolder::open(path)?.result()?
        };
        Self::of(&report, path, ratchet)
    }

    pub fn of(report: &Report, path: &Path, ratchet: bool) -> Result<Self> {
        if report.mutants.is_empty() && !report.is_final() {
            usage!(
                "{} judged no mutant, so there is nothing to compare with. Name another run.",
                path.display()
            );
        }
        let by_id = |value: fn(&MutantReport) -> Option<String>| {
            report.ordinary().filter_map(|mutant| Some((mutant.id.clone(), value(mutant)?))).collect()
        };
        let survivors = report.mutants.iter().filter(|mutant| mutant.status.is_survivor());
        Ok(Self {
            path: report.run_dir.clone().filter(|_| path.is_dir()).unwrap_or(path.to_owned()),
            ratchet,
            modules: (report.mutants.iter().filter(|_| !report.scope.is_partial()))
                .map(|mutant| mutant.file.clone())
                .collect(),
            survivors: survivors.clone().map(|mutant| mutant.id.clone()).collect(),
            likenesses: survivors.clone().map(|mutant| (mutant.id.clone(), Likeness::of(mutant))).collect(),
            unjudged: (report.mutants.iter().filter(|mutant| mutant.status == Status::Unjudged))
                .map(|mutant| mutant.id.clone())
                .collect(),
            others: (report.mutants.iter().filter(|mutant| !mutant.status.is_survivor()))
                .map(|mutant| mutant.id.clone())
                .collect(),
            patched: by_id(|mutant| mutant.killed_by.clone().filter(|_| mutant.is_new_kill())),
            was_applied: report.applied,
            mutant_set: report.mutant_set,
            resisted: survivors
                .filter_map(|mutant| Some((mutant.id.clone(), mutant.notes.resisted.clone()?)))
                .collect(),
        })
    }

    /// Lets a run of a part of the mutants know the survivors that have moved. `ids_in` gives the ids of all of today's
    /// mutants in a file, or None if those cannot be told.
    pub fn mark_gone(&mut self, ids_in: impl Fn(&str) -> Option<BTreeSet<MutantId>>) {
        moved::mark_gone(&mut self.likenesses, ids_in);
    }

    pub fn compare(&self, now: &Report) -> Comparison {
        // Its patch may have been merged since, or not. If it was, its tests now kill as part of the suite.
        let tests: BTreeSet<_> = self.patched.values().map(String::as_str).collect();
        let has_patch = self.was_applied
            || (now.mutants.iter())
                .filter(|mutant| {
                    mutant.baseline_status.is_detected() && self.patched.contains_key(&mutant.id)
                })
                .filter_map(|mutant| mutant.killed_by.as_ref()?.rsplit("::").next())
                .any(|test| tests.contains(test));
        let moved = moved::survivors(&self.likenesses, &self.others, &self.modules, now);
        let survived = |id: &MutantId| {
            self.survivors.contains(id) || moved.contains(id) || (!has_patch && self.patched.contains_key(id))
        };
        let ids = |fits: &dyn Fn(&MutantReport) -> bool| {
            now.ordinary().filter(|mutant| fits(mutant)).map(|mutant| mutant.id.clone()).collect()
        };
        let is_new = |mutant: &MutantReport| {
            mutant.accepted.is_none() && mutant.since <= self.mutant_set && !survived(&mutant.id)
        };
        Comparison {
            earlier: self.path.clone(),
            new_survivors: ids(&|mutant| mutant.status.is_survivor() && is_new(mutant)),
            // A run that broke off has its own exit code.
            new_unjudged: ids(&|mutant| {
                now.is_final()
                    && mutant.status == Status::Unjudged
                    && is_new(mutant)
                    && !self.unjudged.contains(&mutant.id)
            }),
            newly_killed: ids(&|mutant| mutant.status.is_detected() && survived(&mutant.id)),
            not_covered: Vec::from_iter(
                &now.mutants.iter().map(|mutant| mutant.file.clone()).collect::<BTreeSet<_>>()
                    - &self.modules,
            ),
            ratchet: self.ratchet,
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::judge::Status::*;
    use crate::store::samples::{assert_stays_whole, hardened, scored};
    use crate::store::{Ending, RESULT, Scope, Shard};

    fn ids(letters: &str) -> BTreeSet<MutantId> {
        BTreeSet::from_iter(crate::store::samples::ids(letters))
    }

    fn compared(earlier: &Report, now: &Report) -> Comparison {
        Earlier::of(earlier, Path::new("earlier"), true).unwrap().compare(now)
    }

    #[test]
    fn only_a_survivor_that_is_new_and_not_accepted_fails_the_ratchet() {
        let earlier = scored(&[Survived, Survived, Killed, Killed, Killed]);
        let mut now = scored(&[Survived, Killed, Unreached, Survived, Killed]);
        now.mutants[3].accepted = Some("equivalent".to_owned());
        let found = compared(&earlier, &now);
        assert_eq!((&found.new_survivors, &found.newly_killed), (&ids("c"), &ids("b")));
        assert!(found.fails() && !Comparison { ratchet: false, ..found }.fails());
        assert!(!compared(&earlier, &earlier).fails());
    }

    #[test]
    fn a_mutant_that_has_lost_its_verdict_fails_the_ratchet() {
        let earlier = scored(&[Killed, Survived, Unjudged, Killed]);
        let now = scored(&[Unjudged, Unjudged, Unjudged, Killed, Unjudged]);
        let found = compared(&earlier, &now);
        assert_eq!((&found.new_survivors, &found.new_unjudged), (&ids(""), &ids("ae")));
        let kept = serde_json::to_value(Earlier::of(&earlier, Path::new("earlier"), true).unwrap()).unwrap();
        assert_eq!(serde_json::from_value::<Earlier>(kept).unwrap().compare(&now).new_unjudged, ids("ae"));
        assert!(found.fails() && !compared(&earlier, &Report { verdict: Ending::Aborted, ..now }).fails());
    }

    #[test]
    fn a_defect_of_the_adversary_is_neither_new_nor_newly_killed() {
        let (mut earlier, mut now) = (scored(&[Survived, Killed]), scored(&[Killed, Survived]));
        earlier
            .mutants
            .iter_mut()
            .chain(&mut now.mutants)
            .for_each(|it| it.origin = crate::mutate::Origin::Model);
        let found = compared(&earlier, &now);
        assert_eq!((found.new_survivors, found.newly_killed), (ids(""), ids("")));
    }

    #[test]
    fn what_only_a_patch_killed_is_no_new_survivor_until_that_is_in_the_tree() {
        let earlier = hardened(&[(Survived, Killed), (Survived, Killed), (Killed, Killed)]);
        let is_new = |earlier: &Report, killer: &str, of: usize, was_killed_before| {
            let mut now = scored(&[Survived, Killed, Killed]);
            now.mutants[of].killed_by = Some(killer.to_owned());
            now.mutants[of].baseline_status = if was_killed_before { Killed } else { Survived };
            compared(earlier, &now).fails()
        };
        assert!(is_new(&earlier, "a::tests::new", 1, true));
        assert!(is_new(&Report { applied: true, ..earlier.clone() }, "old", 1, true));
        assert!(!is_new(&earlier, "old", 1, true));
        assert!(!is_new(&earlier, "new", 1, false));
        assert!(!is_new(&earlier, "new", 2, true));
        assert_eq!(compared(&earlier, &scored(&[Killed; 3])).newly_killed, ids("ab"));
    }

    #[test]
    fn a_kind_of_mutant_that_the_earlier_run_did_not_plant_is_not_new() {
        let (earlier, mut now) = (scored(&[Killed]), scored(&[Killed, Survived]));
        now.mutants[1].since = Generation::default();
        assert!(compared(&earlier, &now).fails());
        assert!(!compared(&Report { mutant_set: Generation::FIRST, ..earlier }, &now).fails());
    }

    #[test]
    fn a_shard_or_a_diff_covers_no_module() {
        let whole = scored(&[Killed]);
        let shard = Report {
            scope: Scope { shard: Some(Shard { index: 0, count: 2 }), ..Scope::default() },
            ..whole.clone()
        };
        let diff = Report { scope: Scope { in_diff: true, ..Scope::default() }, ..whole.clone() };
        let left = [&whole, &shard, &diff].map(|earlier| compared(earlier, &whole).not_covered.concat());
        assert_eq!(left, ["", "a.rs", "a.rs"]);
    }

    #[test]
    fn only_a_survivor_keeps_its_record_of_resisting() {
        let mut earlier = scored(&[Survived, Killed, Survived]);
        for mutant in &mut earlier.mutants[..2] {
            mutant.notes.resisted = Some(Resisted { critic: "c".to_owned(), code_sha256: "ab".to_owned() });
        }
        let kept = Earlier::of(&earlier, Path::new("earlier"), false).unwrap().resisted;
        assert_eq!(BTreeSet::from_iter(kept.into_keys()), ids("a"));
    }

    #[test]
    fn the_mutants_that_did_not_survive_are_kept_apart() {
        let earlier =
            Earlier::of(&scored(&[Survived, Killed, Unreached]), Path::new("earlier"), false).unwrap();
        assert_eq!((earlier.survivors, earlier.others), (ids("ac"), ids("b")));
    }

    #[test]
    fn a_run_that_broke_off_counts_only_with_mutants() {
        let counts = |verdict, statuses: &[_]| {
            Earlier::of(&Report { verdict, ..scored(statuses) }, Path::new("earlier"), false).is_ok()
        };
        assert!(counts(Ending::Aborted, &[Killed]) && counts(Ending::Scored, &[]));
        assert!(!counts(Ending::Aborted, &[]));
    }

    #[test]
    fn of_a_folder_of_runs_the_latest_whole_one_counts() {
        let workspace = tempfile::tempdir().unwrap();
        let runs = workspace.path().canonicalize().unwrap();
        let read = |path: &Path| Earlier::read(path, false).map(|earlier| earlier.path);
        let complaint = |path: &Path| read(path).unwrap_err().to_string();
        assert!(complaint(&runs).ends_with(
            "holds no run with a score for whole modules. Give a run's folder, or its result.json."
        ));
        let with_ratchet = || Earlier::read(&runs, true).map(|earlier| earlier.path);
        assert!(with_ratchet().unwrap_err().to_string().contains("modules that did not fail a ratchet. "));
        assert!(complaint(&runs.join("none")).contains("is not a run's folder"));

        let whole = scored(&[Killed]);
        let reports = [
            Report { comparison: Some(compared(&whole, &whole)), ..whole.clone() },
            Report { comparison: Some(compared(&whole, &scored(&[Survived]))), ..whole.clone() },
            Report { scope: Scope { in_diff: true, ..Scope::default() }, ..whole.clone() },
            Report {
                scope: Scope { shard: Some(Shard { index: 0, count: 2 }), ..Scope::default() },
                ..whole.clone()
            },
            Report { verdict: Ending::Aborted, ..whole.clone() },
            Report { by_audit: true, ..whole },
        ];
        for (number, report) in reports.into_iter().enumerate() {
            let file = |name| runs.join(number.to_string()).join(name);
            text::write_atomically(&file(META), r#"{"format": 1}"#).unwrap();
            let moved = Report { run_dir: Some("elsewhere".into()), ..report };
            text::write_atomically(&file(RESULT), serde_json::to_string(&moved).unwrap()).unwrap();
        }
        for (given, taken) in [("", "1"), ("2", "2"), ("0/result.json", "0/result.json")] {
            assert_eq!(read(&runs.join(given)).unwrap(), runs.join(taken));
        }
        assert_eq!(with_ratchet().unwrap(), runs.join("0"));
        assert!(complaint(&runs.join("0").join(META)).contains("is no run's result"));
        std::fs::remove_file(runs.join("2").join(RESULT)).unwrap();
        assert!(complaint(&runs.join("2")).contains("has no result.json"));
        std::fs::write(runs.join("binary"), [0xc3, 0x28]).unwrap();
        assert!(!complaint(&runs.join("binary")).contains("is no run's result"));
    }

    #[test]
    fn what_is_stored_stays_whole() {
        assert_stays_whole::<Comparison>(json!({
            "earlier": "run", "new_survivors": ["a"], "newly_killed": ["b"], "not_covered": ["a.rs"], "ratchet": true,
        }));
        assert_stays_whole::<Earlier>(json!({
            "path": "run", "ratchet": true, "modules": ["a.rs"], "survivors": ["a"], "patched": {"b": "new"},
            "others": ["b"],
            "likenesses": {"a": {"file": "a.rs", "function": "f", "change_sha256": "cd"}},
            "was_applied": true, "mutant_set": 2, "resisted": {"a": {"critic": "c", "code_sha256": "ab"}},
        }));
    }
}
