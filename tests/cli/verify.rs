//! `verify`: an honest run holds, and no edit that flatters one does.

use serde_json::{Value, json};

use crate::support::{FEES, Project, Ran, run};

/// It leaves the mutants at the boundary standing.
const HALF: &str = "#[test]\nfn large_orders_are_free() { assert_eq!(fee(900), 0); }";

fn hardened() -> (Project, Ran) {
    let project = Project::with_module(FEES);
    let ran = project.harden("--rounds 0 --no-doctests", &[HALF]).exits(0);
    (project, ran)
}

#[test]
#[ignore = "slow"]
fn an_honest_run_holds_before_and_after_apply_but_not_on_other_sources() {
    let (project, ran) = hardened();
    let (before, kills) = (project.files(), ran.json["counts"]["killed"].clone());
    project.run("verify").exits(0).says(&format!("{kills} kills proven again"));
    assert!(project.files() == before);
    project.run("apply").exits(0);
    assert_eq!(project.run("verify --json").exits(0).json["verdict"], "verified");
    project.write("src/lib.rs", "pub mod fees; // Changed.\n");
    project.run("verify").exits(4).says("src/lib.rs has changed");
    project.edit("src/fees.rs", "fee(900)", "fee( 900 )");
    project.run("verify").exits(4).says("src/fees.rs has changed").says("Undo the change");
}

#[test]
#[ignore = "slow"]
fn a_kill_is_not_refuted_with_another_fixture() {
    let project = Project::with_module(
        "pub fn on() -> bool { true }\n#[test] fn t() { assert!(on() || include_str!(\"../cases.txt\").is_empty()); }",
    );
    project.write(".gitignore", "Cargo.lock");
    project.write("cases.txt", "on");
    let (project, score) = (project.in_git(), "score --json --lib --module fees");
    let ran = project.run(score).exits(0);
    assert_eq!(ran.json_file("meta.json").get("other_files_sha256"), None);
    project.write("cases.txt", "");
    project.run("verify").exits(4).says("cases.txt has changed");
    project.git("commit --quiet --all --message=empty");
    let commit = ran.json_file("meta.json")["head_sha"].as_str().unwrap().to_owned();
    project.run("verify").exits(4).says("cases.txt has changed").says(&format!("Check out {commit}"));

    // No commit has this fixture.
    project.write("cases.txt", "on");
    project.run(score).exits(0);
    project.git("checkout --quiet .");
    project.run("verify").exits(4).says("a file that tests may read has changed").says("Undo the change");

    // Git ignores it.
    project.write(".gitignore", "Cargo.lock\ncases.txt");
    project.git("rm --quiet --cached cases.txt");
    project.git("commit --quiet --all --message=ignored");
    project.write("cases.txt", "on");
    assert_eq!(project.run(score).exits(0).json_file("meta.json")["uncommitted"], false);
    project.write("cases.txt", "");
    project.run("verify").exits(4).says("cases.txt has changed");
}

#[test]
#[ignore = "slow"]
fn one_more_kill_is_named_even_when_every_file_was_made_to_agree() {
    // Neither a result that is saved in the project nor the patch's new file is a change to what tests read.
    let project = Project::with_module(FEES);
    project.write("out.json", "");
    let half = format!("use shop::fees::fee;\n{HALF}");
    let ran = project.harden("--rounds 0 --no-doctests --place tests/new.rs", &[&half]).exits(0);
    project.write("out.json", &ran.stdout);
    project.run("apply").exits(0);
    assert!(project.read("tests/new.rs").contains("large_orders_are_free"));
    let (survivor, mut result) = (ran.mutant("with <="), ran.json.clone());
    let mutants = result["mutants"].as_array_mut().unwrap();
    mutants.iter_mut().find(|mutant| mutant["id"] == survivor["id"]).unwrap()["status"] = json!("killed");
    let (all, killed) = (mutants.len(), mutants.iter().filter(|mutant| mutant["status"] == "killed").count());
    (result["counts"]["killed"], result["counts"]["survived"]) = (json!(killed), json!(all - killed));
    result["score"] = json!(100.0 * killed as f64 / all as f64);
    result["rounds"][0]["kills"].as_array_mut().unwrap().push(survivor["id"].clone());
    let mut line = result["rounds"][0].clone();
    line["prev_sha256"] = Value::Null;
    std::fs::write(ran.run_dir().join("receipt.jsonl"), format!("{line}\n")).unwrap();

    let named = survivor["name"].as_str().unwrap();
    project.run("verify").exits(1).says(&format!("{named}: it is claimed for a round"));
    std::fs::write(ran.run_dir().join("result.json"), result.to_string()).unwrap();
    let refuted = run(project.crucible(&["verify", "--json"]).arg(ran.run_dir())).exits(1);
    let message = format!("{named}: it is claimed as a kill, but no test fails with it");
    assert_eq!(refuted.json["false_claims"], json!([{"mutant": survivor["id"], "message": message}]));
}

#[test]
#[ignore = "slow"]
fn a_broken_chain_or_a_better_score_is_a_false_claim_whatever_else_goes_wrong() {
    let (project, ran) = hardened();
    let mut result = ran.json.clone();
    result["score"] = json!(99.0);
    std::fs::write(ran.run_dir().join("result.json"), result.to_string()).unwrap();
    std::fs::write(ran.run_dir().join("receipt.jsonl"), ran.file("receipt.jsonl").repeat(2)).unwrap();
    project.write("src/lib.rs", "pub mod fees; // Changed.\n");
    project.run("verify").exits(1).says("breaks at line 2").says("scores are not those of its mutants");
}

#[test]
#[ignore = "slow"]
fn a_survivor_cannot_be_passed_off_as_unjudged_and_a_new_test_file_is_not_the_runs() {
    let project = Project::with_module(
        "pub fn on() -> bool { true }\npub fn off() {  on(); }\n#[test] fn t() { assert!(on()); }",
    );
    let ran = project.run("score --json --module fees --no-doctests").exits(0);
    let mut result: Value =
        serde_json::from_str(&ran.stdout.replace("status\": \"unreached", "status\": \"unjudged")).unwrap();
    for (counts, score) in [("counts", "score"), ("baseline_counts", "baseline_score")] {
        (result[counts]["unjudged"], result[counts]["unreached"], result[score]) =
            (json!(1), json!(0), json!(100.0));
    }
    std::fs::write(ran.run_dir().join("result.json"), result.to_string()).unwrap();
    assert_eq!(
        project
            .run("verify --json")
            .exits(1)
            .says("left out of the score, but it survives")
            .list("false_claims")
            .len(),
        1
    );
    project.write("tests/more.rs", "");
    project.run("verify").exits(4).says("tests/more.rs is new since this run");
}
