//! The projects in `tests/cases`, each with a trap.

use serde_json::Value;

use crate::support::{Project, run};

fn check(name: &str) {
    let project = Project::copy_of(&format!("tests/cases/{}", name.replace('_', "-")));
    let (case, before): (Value, _) =
        (serde_json::from_str(&project.read("case.json")).unwrap(), project.files());
    let mut command = project.crucible(&[
        "score",
        case["run_in"].as_str().unwrap(),
        "--json",
        "--module",
        case["module"].as_str().unwrap(),
    ]);
    let ran = run(command.args(case["args"].as_array().unwrap().iter().map(|arg| arg.as_str().unwrap())));
    let ran = ran.exits(if case["expect"] == "refuse" { 4 } else { 0 });
    assert!(project.files() == before, "the tree was changed");

    let stands = |mutant: &&Value| mutant["status"] == "survived" || mutant["status"] == "unreached";
    for line in case["killed_lines"].as_array().unwrap() {
        let on_line = || ran.list("mutants").iter().filter(|mutant| mutant["line"] == *line);
        assert_eq!(on_line().find(stands), None);
        assert!(
            on_line().any(|mutant| mutant["status"] == "killed" || mutant["status"] == "timeout"),
            "line {line}"
        );
    }
    for line in case["survivor_lines"].as_array().unwrap() {
        assert!(
            ran.list("mutants").iter().filter(stands).any(|mutant| mutant["line"] == *line),
            "line {line}"
        );
    }
    assert_eq!(ran.json["counts"]["unjudged"], 0);
}

macro_rules! cases {
    ($($(#[$mark:meta])? $name:ident)*) => {$(
        #[test]
        $(#[$mark])?
        fn $name() {
            check(stringify!($name));
        }
    )*};
}

cases! {
    crlf_bom_unicode custom_harness doctest_only edition_2015 feature_cfg no_std_strict outside_paths
    refuse_orphan_file refuse_red_suite snapshot_leftovers workspace_sibling
    #[ignore = "slow"] const_eval
    #[ignore = "slow"] hang_in_child
    #[ignore = "slow"] memory_blowup
    #[ignore = "slow"] proc_macro
    #[ignore = "slow"] switch_breaks_types
}
