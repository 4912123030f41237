//! `resume` after the user has edited the project.

use crate::support::{BOUNDARY, FEES, Project, Ran, fenced, run};

const HARDEN: &str = "harden --json --module fees --tester manual --no-witnesses --no-doctests";

fn reply(project: &Project, waiting: &Ran, code: &str) {
    project.write(waiting.json["reply_file"].as_str().unwrap(), fenced(code));
}

#[test]
#[ignore = "slow"]
fn an_edit_that_leaves_the_mutants_alone_costs_no_reply() {
    let project = Project::with_module(FEES);
    reply(&project, &project.run(HARDEN).exits(2), "#[test] fn large() { assert_eq!(fee(90), 0); }");
    let critic = project.run("resume --json").exits(2);
    reply(&project, &critic, BOUNDARY);
    project.edit("src/fees.rs", "pub fn", "// Moves every line.\npub fn");
    project.write("src/lib.rs", "pub mod fees;\npub fn other() {}\n");
    project.write("tests/more.rs", "#[test] fn free() { assert_eq!(shop::fees::fee(70), 0); }");

    let ended = project.run("resume --json").exits(0).says("the replies so far are judged again");
    assert_eq!((ended.run_dir(), &ended.json["score"]), (critic.run_dir(), &100.0.into()));
    // The user's new test counts for the suite, and takes its kills from the Tester's.
    assert!(ended.json["baseline_score"].as_f64() > critic.json["baseline_score"].as_f64());
    assert_eq!(ended.column("rounds", "status"), ["aborted", "ok", "ok"]);
    assert_eq!((ended.outcomes()["large"], &ended.mutant("< with <=")["line"]), ("redundant", &3.into()));
    assert_eq!(ended.json_file("calls.json").as_array().unwrap().len(), 2);
    project.run("report --format html").exits(0).says("Moves every line");
    project.run("verify").exits(0);
    project.run("apply").exits(0);
    project.assert_cargo_test_is_clean();
}

#[test]
#[ignore = "slow"]
fn a_shard_is_judged_again_after_its_test_data_has_changed() {
    let project =
        Project::with_module(&FEES.replace("fee(10)", "fee(include_str!(\"../total\").parse().unwrap())"));
    project.write("total", "49");
    let waiting = project.run(&format!("{HARDEN} --shard 0/1 --rounds 0")).exits(2);
    reply(&project, &waiting, BOUNDARY);
    project.write("total", "10");
    let ended = project.run("resume --json").exits(0).says("a file that tests may read has changed");
    assert!(ended.json["baseline_score"].as_f64() < waiting.json["baseline_score"].as_f64());
    run(project.crucible(&["merge"]).arg(ended.run_dir())).exits(0);
}

#[test]
#[ignore = "slow"]
fn no_kill_outlives_an_edit_to_code_that_the_module_calls() {
    let module = FEES.replace("total < 50", "total < crate::limit() + 10");
    let project = Project::with_module(&module);
    project.write("src/lib.rs", "pub mod fees;\npub mod free;\nfn limit() -> u32 { 40 }\n");
    project.write("src/free.rs", "pub fn is_free(total: u32) -> bool { total > 99 }\n");
    let waiting = project.run(&format!("{HARDEN} --module free --rounds 0")).exits(2);
    reply(&project, &waiting, BOUNDARY);
    let other = project.run("resume --json").exits(2);
    assert_eq!(other.mutant("< with <=")["status"], "killed");

    project.edit("src/lib.rs", "40", "70");
    reply(&project, &other, "#[test] fn hundred() { assert!(is_free(100) && !is_free(99)); }");
    let ended = project.run("resume --json").exits(0);
    assert_eq!(ended.outcomes(), [("free_from_fifty", "fails_on_original"), ("hundred", "kept")].into());
    assert_eq!(ended.mutant("< with <=")["status"], "survived");
    assert!(!ended.file("tests.patch").contains("fifty"));
    project.run("verify").exits(0);
}

#[test]
#[ignore = "slow"]
fn after_an_edit_to_the_mutated_code_a_new_run_takes_the_replies_and_asks_for_the_rest() {
    let project = Project::with_module(FEES);
    let waiting = project.run(HARDEN).exits(2);
    reply(&project, &waiting, "#[test] fn large() { assert_eq!(fee(90), 0); }");
    let before = waiting.file("state.json");
    project.edit("src/fees.rs", "50", "60");
    project.run("resume").exits(4).says("src/fees.rs has changed").says("--replay");
    assert_eq!(waiting.file("state.json"), before);

    let mut again = project.crucible(&Vec::from_iter(HARDEN.split(' ')));
    let again = run(again.arg("--replay").arg(waiting.run_dir())).exits(2);
    assert!(again.json["prompt_file"].as_str().unwrap().ends_with("01-critic.prompt.md"));
    assert_eq!(again.outcomes()["large"], "kept");

    project.write("src/fees.rs", FEES);
    run(project.crucible(&["resume"]).arg(waiting.run_dir())).exits(2);
}

#[test]
fn only_a_byproduct_that_git_ignores_is_passed_over() {
    let project = Project::workspace();
    project.write(".gitignore", "*.log\ncorpus\n");
    let project = project.in_git();
    project.run("harden --module till::change --tester manual --no-doctests").exits(2);
    project.write("notes.log", "News.");
    assert!(!project.run("resume").exits(2).stderr.contains("judged again"));
    project.write("till/tests/corpus/case", "7");
    project.run("resume").exits(2).says("judged again");
    project.edit("shop/src/fees.rs", "50", "60");
    project.run("resume").exits(2).says("shop/src/fees.rs has changed, so");
}

#[test]
#[ignore = "slow"]
fn code_that_a_diff_gains_while_its_run_waits_is_refused_or_named() {
    let project = Project::with_module(FEES).in_git();
    project.edit("src/fees.rs", "50", "60");
    project.run("harden --json --in-diff HEAD --tester manual --no-witnesses --no-doctests").exits(2);
    let begun = project.read("src/fees.rs");
    project.write("src/fees.rs", format!("{begun}pub fn twice(n: u8) -> u8 {{ n * 2 }}\n"));
    project.run("resume").exits(4).says("src/fees.rs has changed");

    project.write("src/fees.rs", format!("// Only words.\n{begun}"));
    project.write("src/lib.rs", "pub mod fees;\npub mod new;\n");
    project.write("src/new.rs", "pub fn twice(n: u8) -> u8 { n * 2 }\n");
    assert_eq!(project.run("resume --json").exits(2).column("left_out", "file"), ["src/new.rs"]);
}

#[test]
#[ignore = "slow"]
fn replies_are_taken_whatever_their_batches_but_only_for_their_own_module_and_provider() {
    let project = Project::with_module(FEES);
    let first = project.run(&format!("{HARDEN} --tester-model one --rounds 0")).exits(2);
    // As if the round had had several batches.
    project.write(first.run_dir().join("rounds/00-tester-2.reply.md"), fenced(BOUNDARY));
    project.write("src/lib.rs", "pub mod fees;\npub mod other;\n");
    project.write("src/other.rs", FEES);
    let again = |flags: &str| {
        let line = format!("{HARDEN} --module other --rounds 0 {flags} --replay");
        run(project.crucible(&Vec::from_iter(line.split(' '))).arg(first.run_dir()))
    };
    again("--tester-model two").exits(64).says("are those of `manual` with one");
    let both = again("--tester-model one").exits(2);
    assert_eq!(both.column("modules", "verdict"), ["oneshot", "waiting"]);
    assert_eq!(both.list("modules")[0]["score"], 100.0);
}

#[test]
#[ignore = "slow"]
fn a_run_whose_patch_may_be_in_the_tree_keeps_its_result() {
    let project = Project::with_module(FEES);
    let script = "mkdir ../asked 2>/dev/null && cat ../reply";
    project.write("../reply", fenced("#[test] fn large() { assert_eq!(fee(90), 0); }"));
    let script = script.replace("..", &format!("'{}'", project.outside().display()));
    let line = "harden --json --module fees --no-witnesses --no-doctests --tester command --tester-command";
    let broken = run(project.crucible(&Vec::from_iter(line.split(' '))).arg(script)).exits(4);
    let result = broken.file("result.json");
    project.run("apply").exits(0);
    project.run("resume").exits(4).says("since this run made its patch");
    assert_eq!(broken.file("result.json"), result);
}

#[test]
#[ignore = "slow"]
fn a_kill_that_a_changed_fixture_brings_is_not_credited_to_a_new_test() {
    let project = Project::with_module(FEES);
    project.write("cases.txt", "10 5");
    project.write(
        "tests/cases.rs",
        "#[test] fn listed() { for line in include_str!(\"../cases.txt\").lines() { let (total, fee) = line.split_once(' ').unwrap(); \
         assert_eq!(shop::fees::fee(total.parse().unwrap()).to_string(), fee); } }",
    );
    reply(&project, &project.run(&format!("{HARDEN} --rounds 0")).exits(2), BOUNDARY);
    project.write("cases.txt", "49 5\n50 0");
    let ended = project.run("resume --json").exits(0).says("a file that tests may read has changed");
    assert_eq!(ended.mutant("< with <=")["baseline_status"], "killed");
}
