//! A run against an earlier one.

use crate::support::{BOUNDARY, FEES, Project, Ran, SCORE};

fn names<'r>(ran: &'r Ran, list: &str) -> Vec<&'r str> {
    let listed = ran.json["comparison"][list].as_array().unwrap();
    let mutants = ran.list("mutants").iter().filter(|mutant| listed.contains(&mutant["id"]));
    mutants.map(|mutant| mutant["change"].as_str().unwrap()).collect()
}

#[test]
#[ignore = "slow"]
fn the_ratchet_fails_on_new_survivors_only() {
    let project = Project::with_module(FEES);
    let first = project.run(&format!("{SCORE} --runs-dir first")).exits(0);
    project.write("saved.json", &first.stdout);
    project.write("src/fees.rs", format!("//! Moved down.\n\n{}", FEES.replace("fee(10)", "fee(49)")));
    let better = project.run(&format!("{SCORE} --compare saved.json --ratchet")).exits(0);
    assert_eq!(
        (names(&better, "new_survivors"), names(&better, "newly_killed")),
        (vec![], vec!["replace 50 with 49"])
    );

    project.edit("src/fees.rs", "#[cfg(test)]", "pub fn is_open() -> bool { cfg!(test) }\n#[cfg(test)]");
    let worse = project.run(&format!("{SCORE} --compare first --runs-dir later")).exits(0);
    assert_eq!(names(&worse, "new_survivors"), ["replace the body with true", "replace the body with false"]);
    let pair = [first.run_dir(), worse.run_dir()];
    let report = |flag| crate::support::run(project.crucible(&["report", flag]).args(pair));
    report("--ratchet").exits(1).says("New survivors (2)").says("the ratchet fails");
    let paired = serde_json::json!({"both": 6, "a_only": 0, "b_only": 1, "neither": 4, "p": 1.0});
    assert_eq!(report("--format=json").exits(0).json["paired"], paired);

    project.run(&format!("{SCORE} --shard 0/2 --runs-dir half")).exits(0);
    project.run("score --module fees --compare half").exits(64).says("no run with a score for whole modules");
    project.write("half.json", project.run("report --json --runs-dir half").stdout);
    project.run("score --module fees --compare half.json").exits(0).says("it lacks src/fees.rs");

    let accept = |id: &serde_json::Value| format!("[[accepted]]\nid = {id}\nreason = \"fine\"\n");
    project.write(
        "crucible.toml",
        worse.json["comparison"]["new_survivors"].as_array().unwrap().iter().map(accept).collect::<String>(),
    );
    project.run(&format!("{SCORE} --compare first --ratchet")).exits(0);
    project.run(&format!("{SCORE} --compare Cargo.toml")).exits(64).says("is no run's result");
}

#[test]
#[ignore = "slow"]
fn what_a_patch_killed_is_new_again_only_once_the_patch_was_taken() {
    let project = Project::with_module(FEES);
    project.harden("--runs-dir night", &[BOUNDARY]).exits(0);
    let ratchet = format!("{SCORE} --compare night --ratchet");
    project.run(&ratchet).exits(0);
    project.run("apply --runs-dir night").exits(0);
    project.edit("src/fees.rs", "(fee(49), fee(50)), (5, 0)", "fee(50), 0");
    assert_eq!(names(&project.run(&ratchet).exits(1), "new_survivors"), ["replace 50 with 49"]);
}

#[test]
#[ignore = "slow"]
fn a_model_is_not_asked_again_about_what_resisted_it() {
    let project = Project::with_module(&format!("pub fn tip(total: u32) -> u32 {{ total / 10 }}\n{FEES}"));
    project.stand_in(
        "model",
        "cat >> asked.txt; echo '#[test] fn runs() { assert!(tip(fee(0) + fee(99)) < u32::MAX); }'",
    );
    let night = |flags: &str| {
        project.write("asked.txt", "");
        let ran = project.run(&format!("harden --json --module fees --no-witnesses --tester command --tester-command model --runs-dir nights{flags}"));
        (ran.exits(0), project.read("asked.txt"))
    };
    let (first, _) = night("");
    for _ in 0..2 {
        let (again, asked) = night(" --compare nights");
        assert_eq!(
            (asked.as_str(), &again.json["verdict"], again.statuses()),
            ("", &"dry".into(), first.statuses())
        );
    }

    project.edit("src/fees.rs", "total / 10", "total / 20");
    let (changed, asked) = night(" --compare nights");
    let was_asked = |words| asked.contains(changed.mutant(words)["id"].as_str().unwrap());
    assert_eq!([was_asked("the body with 0 in tip"), was_asked("< with <=")], [true, false]);
    assert!(asked.contains("for these functions: `tip`."));
    let (other, asked) = night(" --compare nights --tester-model other");
    assert!(asked.contains(other.mutant("< with <=")["id"].as_str().unwrap()));
}

#[test]
#[ignore = "slow"]
fn in_a_diff_a_survivor_that_has_moved_is_not_new_but_a_copy_is() {
    let project =
        Project::with_module(&format!("pub fn tip(n: u32) -> u32 {{\n    n / 10\n}}\n{FEES}")).in_git();
    project.run("score --lib --runs-dir ../nightly").exits(0);
    let check = "score --json --lib --in-diff main --compare ../nightly --ratchet";
    project.write("src/lib.rs", "pub mod fees;\npub mod tips;\n");
    project.write("src/tips.rs", "pub fn tip(n: u32) -> u32 {\n    n / 10\n}\n");
    assert!(names(&project.run(check).exits(1), "new_survivors").contains(&"replace / with *"));
    project.write("src/fees.rs", FEES);
    assert_eq!(project.run(check).exits(0).mutant("replace / with *")["status"], "unreached");
}
