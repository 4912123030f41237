//! Runs that the first release stored, in `tests/format-1`, which every later release must open.

use std::path::Path;

use serde_json::{Value, json};

use crate::support::{Project, Ran, fenced, files_in, run};

const BOTH_MODULES: &str = "--module src/change.rs --module src/fees.rs";

/// The id of each mutant, and its status under the crate's own tests. The first three are of `change`.
const STATUSES: [(&str, &str); 9] = [
    ("7ac1ecdfbcb3", "survived"),
    ("0c9e488ae699", "killed"),
    ("965d4a2588db", "killed"),
    ("028a97e18193", "survived"),
    ("0eff49546e04", "killed"),
    ("74dfdf5d2e97", "survived"),
    ("262505c65f19", "killed"),
    ("b77b4e9c488a", "survived"),
    ("1b0779bb5a78", "survived"),
];

/// Each sample's name, verdict and score.
const SAMPLES: [(&str, &str, &str); 9] = [
    ("score-one", "scored", "33.3%"),
    ("score-several", "scored", "44.4%"),
    ("score-shard-0", "scored", "60.0%"),
    ("score-shard-1", "scored", "25.0%"),
    ("harden-several", "clean", "100.0%"),
    ("harden-shard-0", "clean", "100.0%"),
    ("harden-shard-1", "clean", "100.0%"),
    ("waiting-one", "waiting", "50.0%"),
    ("waiting-several", "waiting", "44.4%"),
];

/// Each kills every survivor of its module.
const FEES_TEST: &str = "#[test]\nfn free_from_fifty() { assert!(pays_postage(49) && !pays_postage(50)); }";
const CHANGE_TEST: &str = "#[test]\nfn the_rest_comes_back() { assert_eq!(change(9, 7), 2); }";

/// The crate, with every sample in its folder of runs.
fn shop() -> Project {
    let (project, recorded) =
        (Project::new(&[]), Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/format-1"));
    for (from, to) in [("shop", ""), ("runs", ".crucible/runs")] {
        for (path, bytes) in files_in(&recorded.join(from)) {
            project.write(Path::new(to).join(path), bytes);
        }
    }
    project
}

fn folder(sample: &str) -> String {
    format!(".crucible/runs/{sample}")
}

fn read_json(project: &Project, file: &str) -> Value {
    serde_json::from_str(&project.read(file)).unwrap()
}

/// Every key and value of `stored` is in `found`, which may have more keys. `at` names the place.
fn assert_holds(found: &Value, stored: &Value, at: &str) {
    match (found, stored) {
        (Value::Object(found), Value::Object(stored)) => {
            for (key, value) in stored {
                let at = format!("{at}.{key}");
                assert_holds(found.get(key).unwrap_or_else(|| panic!("{at} is missing")), value, &at);
            }
        }
        (Value::Array(found), Value::Array(stored)) => {
            assert_eq!(found.len(), stored.len(), "the length of {at}");
            for (index, (found, stored)) in found.iter().zip(stored).enumerate() {
                assert_holds(found, stored, &format!("{at}[{index}]"));
            }
        }
        // The run has moved since it was stored.
        (Value::String(_), Value::String(path)) if path.starts_with("/home/dev/shop/") => {}
        _ => assert_eq!(found, stored, "{at}"),
    }
}

fn sorted<'a>(ids: impl IntoIterator<Item = &'a Value>) -> Vec<&'a str> {
    let mut ids = Vec::from_iter(ids.into_iter().map(|id| id.as_str().unwrap()));
    ids.sort_unstable();
    ids
}

/// The sorted ids of those that survive the crate's own tests.
fn survivors<'a>(mutants: &[(&'a str, &str)]) -> Vec<&'a str> {
    let mut ids =
        Vec::from_iter(mutants.iter().filter(|(_, status)| *status == "survived").map(|(id, _)| *id));
    ids.sort_unstable();
    ids
}

/// The run has these mutants, and its new tests kill all their survivors.
#[track_caller]
fn assert_hardened(ran: &Ran, mutants: &[(&str, &str)]) {
    assert_eq!((&ran.json["verdict"], &ran.json["score"]), (&json!("clean"), &json!(100.0)));
    assert_eq!(ran.statuses(), Vec::from_iter(mutants.iter().map(|(id, _)| (*id, "killed"))));
    assert_eq!(
        ran.column("mutants", "baseline_status"),
        Vec::from_iter(mutants.iter().map(|(_, status)| *status))
    );
    let mut kills = sorted(ran.list("tests").iter().flat_map(|test| test["kills"].as_array().unwrap()));
    kills.dedup();
    assert_eq!(kills, survivors(mutants));
}

#[test]
fn a_json_report_gives_back_all_that_was_stored() {
    let project = shop();
    for (sample, verdict, _) in SAMPLES {
        let stored = read_json(&project, &format!("{}/result.json", folder(sample)));
        let found = project.run(&format!("report --json {}", folder(sample))).exits(0);
        assert_eq!((&stored["format"], &found.json["verdict"]), (&json!(1), &json!(verdict)));
        assert_holds(&found.json, &stored, sample);
    }
    let report = |sample| project.run(&format!("report --json {}", folder(sample)));
    assert_eq!(report("score-several").statuses(), STATUSES);
    assert_hardened(&report("harden-several"), &STATUSES);
}

#[test]
fn text_and_html_reports_show_the_scores_and_survivors() {
    let project = shop();
    for format in ["text", "html"] {
        let report = |sample| project.run(&format!("report --format {format} {}", folder(sample))).exits(0);
        for (sample, _, score) in SAMPLES {
            report(sample).says(score);
        }
        report("score-one").says("replace 50 with 51");
        report("score-several").says("replace 50 with 51").says("replace the body with 0");
        report("harden-several").says("44.4%").says("src/change.rs").says("src/fees.rs");
    }
}

#[test]
#[ignore = "slow"]
fn the_kills_of_a_score_and_of_a_harden_are_verified() {
    let project = shop();
    for (sample, kills) in [("score-one", 2), ("harden-several", 9)] {
        let ran = project.run(&format!("verify --json {}", folder(sample))).exits(0);
        assert_holds(&ran.json, &json!({"verdict": "verified", "false_claims": []}), sample);
        assert_eq!(ran.json["counts"]["killed"], kills);
        ran.says(&format!("{kills} kills proven again"));
    }
}

#[test]
#[ignore = "slow"]
fn a_sample_that_flatters_is_refuted() {
    let project = shop();
    project.edit(&format!("{}/result.json", folder("score-one")), "\"score\": 33.", "\"score\": 93.");
    let ran = project.run(&format!("verify --json {}", folder("score-one"))).exits(1);
    assert_eq!(ran.json["verdict"], "refuted");
}

#[test]
#[ignore = "slow"]
fn a_run_of_one_module_goes_on_from_its_second_round() {
    let (project, run) = (shop(), folder("waiting-one"));
    let first_round = project.read(format!("{run}/receipt.jsonl"));
    project.write(format!("{run}/rounds/01-critic.reply.md"), fenced(FEES_TEST));
    let ran = project.run(&format!("resume --json {run}")).exits(0);
    assert_hardened(&ran, &STATUSES[3..]);
    assert_eq!(ran.column("rounds", "role"), ["tester", "critic"]);
    let kills =
        Vec::from_iter(ran.list("rounds").iter().map(|round| sorted(round["kills"].as_array().unwrap())));
    assert_eq!(kills, [survivors(&STATUSES[3..4]), survivors(&STATUSES[4..])]);
    assert!(ran.file("receipt.jsonl").starts_with(&first_round));
    assert!(ran.file("tests.patch").contains("fn free_from_fifty"));
}

#[test]
#[ignore = "slow"]
fn a_run_of_several_modules_takes_a_reply_for_each() {
    let (project, run) = (shop(), folder("waiting-several"));
    for (part, test) in [("1-change", CHANGE_TEST), ("2-fees", FEES_TEST)] {
        project.write(format!("{run}/parts/{part}/rounds/00-tester.reply.md"), fenced(test));
    }
    let ran = project.run(&format!("resume --json {run}")).exits(0);
    assert_hardened(&ran, &STATUSES);
    let patch = ran.file("tests.patch");
    assert!(patch.contains("fn the_rest_comes_back") && patch.contains("fn free_from_fifty"), "{patch}");
}

#[test]
fn the_shards_of_a_score_merge_into_the_unsharded_score() {
    let project = shop();
    let ran = project
        .run(&format!("merge --json {} {}", folder("score-shard-0"), folder("score-shard-1")))
        .exits(0);
    assert_eq!(ran.statuses(), STATUSES);
    let unsharded = read_json(&project, &format!("{}/result.json", folder("score-several")));
    for key in ["verdict", "score", "counts", "mutants"] {
        assert_holds(&ran.json[key], &unsharded[key], key);
    }
}

#[test]
#[ignore = "slow"]
fn the_shards_of_a_harden_merge_into_one_patch() {
    let project = shop();
    let ran = project
        .run(&format!("merge --json {} {}", folder("harden-shard-0"), folder("harden-shard-1")))
        .exits(0);
    assert_hardened(&ran, &STATUSES);
    run(project.crucible(&["apply"]).arg(ran.run_dir())).exits(0);
    for module in ["src/change.rs", "src/fees.rs"] {
        assert!(project.read(module).matches("#[test]").count() > 1, "{module}");
    }
    project.assert_cargo_test_is_clean();
}

#[test]
fn a_fresh_score_has_the_same_ids_and_statuses_and_passes_the_ratchet() {
    let (project, earlier) = (shop(), folder("score-several"));
    let ran = project.run(&format!("score --json {BOTH_MODULES} --compare {earlier} --ratchet")).exits(0);
    let (old, new): (Vec<_>, Vec<_>) =
        ran.statuses().into_iter().partition(|mutant| STATUSES.contains(mutant));
    assert_eq!(
        (old, Vec::from_iter(new.iter().map(|(_, status)| *status))),
        (STATUSES.to_vec(), vec!["survived"; 3])
    );
    let unchanged = json!({"new_survivors": [], "newly_killed": [], "not_covered": []});
    assert_holds(&ran.json["comparison"], &unchanged, "comparison");
}

#[test]
fn a_comparison_names_what_changed_since_a_sample() {
    let (project, earlier) = (shop(), folder("score-one"));
    project.edit("src/fees.rs", "assert!(pays_postage(10))", "assert!(!pays_postage(200))");
    let ran = project.run(&format!("score --json --module fees --compare {earlier} --ratchet")).exits(1);
    // The bodies `false` and `true` have changed places.
    let changed = json!({"new_survivors": ["0eff49546e04"], "newly_killed": ["028a97e18193"]});
    assert_holds(&ran.json["comparison"], &changed, "comparison");
}

#[test]
fn a_stored_patch_applies_and_its_tests_pass() {
    let (project, by_git, run) = (shop(), shop().in_git(), folder("harden-several"));
    assert_eq!(project.run(&format!("apply --json {run}")).exits(0).json["verdict"], "applied");
    by_git.git(&format!("apply {run}/tests.patch"));
    for module in ["src/change.rs", "src/fees.rs"] {
        assert_eq!(project.read(module), by_git.read(module));
    }
    project.assert_cargo_test_is_clean();
}

#[test]
fn the_cells_of_an_experiment_give_the_recorded_figures() {
    let project = shop();
    let recorded = read_json(&project, "postage/analysis.json");
    std::fs::remove_file(project.root.join("postage/analysis.json")).unwrap();
    let ran = project.run("experiment analyze postage.toml --json").exits(0);
    assert_eq!(ran.column("hypotheses", "verdict"), ["supported"]);
    let pooled = json!({"both": 1, "a_only": 3, "b_only": 0, "neither": 0, "p": 0.25});
    assert_holds(&ran.json["comparisons"][0]["pooled"], &pooled, "pooled");
    assert_holds(&read_json(&project, "postage/analysis.json"), &recorded, "analysis");
}
