//! `apply` and `review`: some of a run's tests, and a tree that has changed since the run.

use std::io::Write;

use crate::patch::UNTESTED;
use crate::support::{BOUNDARY, FEES, Project, Ran, run};

const TIP: &str = "pub fn tip(total: u32) -> u32 {\n    total / crate::rate()\n}\n";
const TIPS: &str = "use std::collections::BTreeSet;\nfn bill() -> u32 { *BTreeSet::from([79]).first().unwrap() }\n\
    #[test] fn tips_a_tenth() { assert_eq!(tip(bill()), 7); }";

/// With a patch of `free_from_fifty` and `tips_a_tenth`.
fn hardened(more: &str) -> Project {
    let project = Project::with_module(&format!("{UNTESTED}{TIP}"));
    project.write("src/lib.rs", "pub mod fees;\nfn rate() -> u32 {\n    10\n}\n");
    assert_eq!(project.harden("", &[&format!("{BOUNDARY}\n{TIPS}\n{more}")]).exits(0).json["score"], 100.0);
    project
}

fn review(project: &Project, answers: &str) -> Ran {
    let (reader, mut writer) = std::io::pipe().unwrap();
    writer.write_all(answers.as_bytes()).unwrap();
    drop(writer);
    run(project.crucible(&["review"]).stdin(reader))
}

#[test]
#[ignore = "slow"]
fn some_tests_are_added_with_only_their_own_helpers_and_kills() {
    let project = hardened("");
    project.run("apply --only tip").exits(64).says("It has: free_from_fifty, tips_a_tenth");
    project
        .run("apply --except tips_a_tenth --except free_from_fifty")
        .exits(64)
        .says("leaves out every test");
    let ran = project.run("apply --json --except fees::tests::tips_a_tenth").exits(0);
    assert_eq!(ran.mutant("replace / with *")["status"], "unreached");
    assert!(ran.json["score"].as_f64().unwrap() < 100.0);
    let text = project.read("src/fees.rs");
    assert!(
        text.contains("fn free_from_fifty") && !text.contains("bill") && !text.contains("BTreeSet"),
        "{text}"
    );
    project.assert_cargo_test_is_clean();

    project.run("apply --only tips_a_tenth").exits(0).says("Added 1 test to src/fees.rs");
    assert_eq!(project.read("src/fees.rs").matches("mod tests").count(), 1);
    project.assert_cargo_test_is_clean();
    project.run("apply").exits(4).says("already holds these tests");
}

#[test]
#[ignore = "slow"]
fn after_an_edit_only_the_tests_that_still_hold_are_added() {
    let project = hardened("");
    project.edit("src/lib.rs", "10", "20");
    let mine = "\n#[cfg(test)]\nmod tests {\n    use super::*;\n\n    #[test]\n    fn mine() {\n        assert_eq!(tip(0), 0);\n    }\n}\n";
    project.write("src/fees.rs", format!("// Fees.\n{}{TIP}{mine}", UNTESTED.replace("50", "60")));
    let before = project.files();
    project.run("apply").exits(4).says("no test holds on today's code").says("left: 3");
    assert!(project.files() == before);

    project.edit("src/fees.rs", "60", "50");
    project.run("apply").exits(0).says("Added 1 test").says("tips_a_tenth: it fails now");
    assert!(
        project.read("src/fees.rs").contains("tip(0), 0);\n    }\n\n    #[test]\n    fn free_from_fifty")
    );
    project.assert_cargo_test_is_clean();
}

#[test]
#[ignore = "slow"]
fn after_an_edit_the_runs_score_is_not_given_as_todays() {
    let project = hardened("");
    project.write("src/fees.rs", project.read("src/fees.rs") + "pub fn untested(n: u8) -> u8 { n / 2 }\n");
    let ran = project.run("apply --json").exits(0);
    assert!(ran.json["applied"] == true && ran.json["score"].is_null(), "{}", ran.stdout);
}

#[test]
#[ignore = "slow"]
fn a_changed_data_file_is_an_edit_too() {
    let project =
        Project::with_module("pub fn rate() -> usize {\n    include_str!(\"rate.txt\").len() + 1\n}\n");
    project.write("src/rate.txt", "abc");
    project.harden("--critic none", &["#[test] fn four() { assert_eq!(rate(), 4); }"]).exits(0);
    project.write("src/rate.txt", "abcd");
    project.run("apply").exits(4).says("four: it fails now");
}

#[test]
#[ignore = "slow"]
fn a_review_goes_on_where_it_stopped_and_adds_what_was_taken() {
    let project = hardened("#[test] fn rounds_up() { assert_eq!(tip(15), 2); }");
    let before = project.files();
    review(&project, "").exits(64).says("apply --only");
    review(&project, "w\n?\nt\nq\n")
        .exits(0)
        .says("Suspected bug 1 of 1")
        .says("replace < with <=")
        .says("1 test to go");
    assert!(project.files() == before);

    let ran = review(&project, "W\r\n").exits(0).says("Wrong behaviour to mend (2").says("Added 1 test");
    assert!(!ran.stderr.contains("Test 1 of 2"), "{}", ran.stderr);
    project.assert_cargo_test_is_clean();
    project.run("apply").exits(4).says("tips_a_tenth: it pins wrong behaviour");
    assert!(!project.read("src/fees.rs").contains("tips_a_tenth"));
}

#[test]
#[ignore = "slow"]
fn a_test_that_is_named_is_found_in_an_earlier_run() {
    let project = Project::with_module(FEES);
    project.harden("--rounds 0 --no-doctests", &[BOUNDARY]).exits(0);
    project.harden("--rounds 0 --no-doctests", &[]).exits(0);
    project.run("apply").exits(4).says("has no patch");
    project.run("apply --only free_from_fifty").exits(0);
    assert!(project.read("src/fees.rs").contains("fn free_from_fifty"));
}

#[test]
#[ignore = "slow"]
fn a_shared_folder_of_runs_gives_no_project_anothers_patch() {
    let (project, other) = (hardened(""), Project::with_module(FEES));
    let (runs, before) = (project.root.join(".crucible/runs"), project.files());
    let apply = |project: &Project| run(project.crucible(&["apply", "--runs-dir"]).arg(&runs));
    apply(&other).exits(64).says("no run of `crucible harden` for this project");
    assert!(project.files() == before);
    apply(&project).exits(0);
}
