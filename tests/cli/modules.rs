//! Several modules in one run.

use crate::support::{BOUNDARY, FEES, MANIFEST, Project, fenced, run};

#[test]
#[ignore = "slow"]
fn a_refusal_neither_loses_the_other_modules_nor_hides_behind_them() {
    let project = Project::workspace();
    project.write("shop/src/orphan.rs", FEES);
    let line = "score --module orphan.rs --module fees --module nowhere --module till::change";
    let ran =
        project.run(&format!("{line} --json --badge badge.json")).exits(4).says("orphan.rs is not compiled");
    assert_eq!(ran.column("modules", "verdict"), ["refused", "scored", "refused", "scored"]);
    assert_eq!(
        (&ran.json["verdict"], &ran.list("modules")[1]["counts"]["killed"]),
        (&"refused".into(), &6.into())
    );
    assert_eq!(ran.mutant("the body with 0 in change")["status"], "survived");
    assert_eq!(ran.json_file("result.json"), ran.json);
    assert!(!project.root.join("badge.json").exists());
    project.run("score --module fees").exits(0).says("is judged by the tests of shop, till; -p shop");
    project
        .run(&format!("{line} --fail-under 60"))
        .exits(1)
        .says("without 2 modules that had no verdict")
        .says("shop/src/fees.rs is below the floor of 60%")
        .says("`nowhere` names no file");
}

#[test]
#[ignore = "slow"]
fn critical_globs_have_their_floors_and_pass_over_what_has_no_mutant() {
    let project = Project::workspace();
    project.write("shop/src/lib.rs", "pub mod fees;\n#[cfg(windows)]\npub mod other;\n");
    project.write("shop/src/other.rs", FEES);
    let config = |floor| {
        format!(
            "[[critical]]\nmodule = \"*/src/*.rs\"\nfail_under = 50\n[[critical]]\nmodule = \"shop/src/fees.rs\"\nfail_under = {floor}"
        )
    };
    project.write("crucible.toml", config(50));
    let ran = run(project.crucible(&["score", "--json"]).current_dir(project.root.join("till"))).exits(0);
    let modules: Vec<_> = ran
        .list("modules")
        .iter()
        .map(|module| (module["verdict"].as_str().unwrap(), module["score"].is_null()))
        .collect();
    assert_eq!(
        modules,
        [("scored", false), ("skipped", true), ("skipped", true), ("scored", false), ("skipped", true)]
    );
    project.write("crucible.toml", config(55));
    project.run("score").exits(1).says("fees.rs is below the floor of 55%").says("other.rs is not compiled");
    project.run("score --module change --module */src/lib.rs").exits(4).says("fits no file with a mutant");
}

#[test]
fn a_path_beats_a_glob_that_fits_nothing_else() {
    let project = Project::with_module(FEES);
    let entry = |module, floor| format!("[[critical]]\nmodule = \"{module}\"\nfail_under = {floor}\n");
    project.write("crucible.toml", entry("src/f*.rs", 100) + &entry("src/fees.rs", 50));
    project.run("score --no-doctests").exits(0);
    project.run("audit --gate mutation-score --no-doctests").exits(0);
}

#[test]
fn modules_share_the_builds_of_what_they_depend_on() {
    let project = Project::workspace();
    project.write("../rates/Cargo.toml", MANIFEST.replace("shop", "rates"));
    project.write("../rates/src/lib.rs", "");
    project
        .write("shop/Cargo.toml", format!("{MANIFEST}[dependencies]\nrates = {{ path = \"../../rates\" }}"));
    let log = project.outside().join("builds");
    project.stand_in("count", &format!("echo \"$3\" >> '{}'; exec \"$@\"", log.display()));
    let mut score = project.crucible(&["score", "--module", "fees", "--module", "change", "--no-sandbox"]);
    run(score.env("RUSTC_WRAPPER", "count")).exits(0);
    assert_eq!(std::fs::read_to_string(log).unwrap().matches("rates").count(), 1);
}

/// Both have a `fee`, and both are tested from one file.
#[test]
#[ignore = "slow"]
fn tests_for_two_modules_in_one_file_keep_their_own_names() {
    let project = Project::with_module(FEES.split("#[cfg").next().unwrap());
    project.write("src/lib.rs", "pub mod fees;\npub mod tolls;\n");
    project.write("src/tolls.rs", "pub fn fee(total: u32) -> u32 {\n    total / 10\n}\n");
    project.write(
        "tests/all.rs",
        "#[test]\nfn both() {\n    assert_eq!(shop::fees::fee(1) + shop::tolls::fee(1), 5);\n}\n",
    );
    let waiting = project.run("oneshot --json --module fees --module tolls --tester manual").exits(2);
    let tolls = "use shop::tolls::fee;\n#[test]\nfn free_from_fifty() { assert_eq!((fee(70), fee(79), fee(99)), (7, 7, 9)); assert_eq!(fee(990), 99); }";
    let replies = [format!("use shop::fees::fee;\n{BOUNDARY}"), tolls.to_owned()];
    let files = waiting.column("waiting", "reply_file");
    assert_eq!(files.len(), 2);
    project.write(files[0], fenced(&replies[0]));
    assert_eq!(project.run("resume --json").exits(2).column("waiting", "reply_file"), files[1..]);
    project.write(files[1], fenced(&replies[1]));

    let ran = project.run("resume --json").exits(0);
    assert_eq!(
        (&ran.json["score"], ran.column("rounds", "module")),
        (&100.0.into(), vec!["src/fees.rs", "src/tolls.rs"])
    );
    project.run("apply").exits(0).says("Added 2 tests to tests/all.rs");
    assert!(
        project.read("tests/all.rs").contains("mod tolls_tests {\n    use shop::tolls::fee;\n"),
        "{}",
        ran.file("tests.patch")
    );
    project.assert_cargo_test_is_clean();
    project.run("verify").exits(0);
}

#[test]
#[ignore = "slow"]
fn tests_that_fail_beside_another_modules_are_left_out_and_earn_nothing() {
    let project = Project::with_module(FEES);
    project.write("src/lib.rs", "pub mod fees;\npub mod tolls;\npub static TAKEN: std::sync::atomic::AtomicBool = std::sync::atomic::AtomicBool::new(false);\n");
    project.write("src/tolls.rs", FEES);
    let greedy = BOUNDARY.replace(
        "{ assert",
        "{ assert!(!crate::TAKEN.swap(true, std::sync::atomic::Ordering::SeqCst)); assert",
    );
    let ran = project
        .harden("--module tolls --rounds 0", &[&greedy, &greedy])
        .exits(4)
        .says("not beside the other modules'");
    assert_eq!(ran.column("modules", "verdict"), ["oneshot", "aborted"]);
    assert_eq!(ran.list("modules")[1]["counts"], ran.list("modules")[1]["baseline_counts"]);
    assert_eq!(ran.file("tests.patch").matches("+++ ").count(), 1);
    project.run("report").says("with 1 new test");
    project.run("apply").exits(0).says("Added 1 test to").says("the run's patch leaves it out");
}
