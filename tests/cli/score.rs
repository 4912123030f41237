//! `score`: what counts as a kill, and what it leaves behind.

use crate::support::{FEES, MANIFEST, Project, SCORE};

#[test]
fn it_names_the_survivors_and_leaves_only_receipts() {
    let project = Project::with_module(FEES);
    let before = project.files();
    let ran = project.run(SCORE).exits(0);
    assert_eq!(
        (&ran.json["verdict"], &ran.json["counts"]["killed"], &ran.json["score"]),
        (&"scored".into(), &6.into(), &(600.0 / 11.0).into())
    );
    assert_eq!(ran.mutant("replace < with >=")["killed_by"], "fees::tests::small_orders_pay");
    assert_eq!(ran.mutant("replace < with <=")["status"], "survived");
    assert_eq!(ran.mutant("replace 0 with 1")["status"], "unreached");
    assert_eq!(ran.json_file("result.json"), ran.json);
    assert!(project.files() == before);
    assert_eq!(project.read(".crucible/.gitignore"), "*\n");
    project
        .run("score --module fees")
        .exits(0)
        .says("src/fees.rs:2:14: replace < with <= in fee")
        .says("score 54.5%")
        .says("Next: crucible harden --module fees\n");
}

#[test]
fn a_floor_decides_the_exit_code_and_a_failed_save_does_not() {
    let project = Project::with_module(FEES);
    project.run("score --module src/fees.rs --fail-under 54.5 --badge badge.json").exits(0);
    assert!(project.read("badge.json").contains(r#""message":"54%""#));
    project
        .run("score --module src/fees.rs --fail-under 54.6 --runs-dir Cargo.toml/runs")
        .exits(1)
        .says("PERSIST_FAILED")
        .says("score 54.5%");
    project.write("crucible.toml", "\u{feff}[[critical]]\r\nmodule = \"src/fees.rs\"\r\n");
    project.run("score").exits(1).says("below the floor of 60%");
}

#[test]
fn an_accepted_survivor_is_listed_and_still_counts() {
    let project = Project::with_module(FEES);
    let first = project.run(SCORE);
    project.write(
        "crucible.toml",
        format!("[[accepted]]\nid = {}\nreason = \"harmless\"", first.mutant("with <=")["id"]),
    );
    let second = project.run(SCORE).exits(0);
    assert_eq!(
        (&second.mutant("with <=")["accepted"], &second.json["score"]),
        (&"harmless".into(), &first.json["score"])
    );
}

#[test]
fn code_that_is_left_out_or_marked_is_skipped() {
    let extra = "#[cfg(target_os = \"none\")]\npub fn bare() -> bool { true }\n// crucible: skip decoration\npub fn fancy() -> bool { true }\n";
    let ran = Project::with_module(&format!("{extra}{FEES}")).run(SCORE).exits(0);
    assert_eq!(ran.mutant("in bare")["reason"], "cfg(target_os = \"none\") leaves it out of this build");
    assert_eq!(ran.mutant("in fancy")["reason"], "decoration");
    assert_eq!((&ran.json["counts"]["skipped"], &ran.json["counts"]["killed"]), (&2.into(), &6.into()));
}

#[test]
fn a_failure_that_a_test_only_prints_kills_nothing() {
    let module = "pub fn one() -> u8 { 1 }\n#[test] fn a() { one(); }\n\
        #[test] fn b() { use std::io::Write; if one() != 1 { std::io::stdout().write_all(b\"\\ntest x ... FAILED\\ntest y ... \\n\").unwrap(); \
        std::thread::sleep(std::time::Duration::from_millis(300)); } }\n";
    let ran = Project::with_module(module).run(&format!("{SCORE} --no-doctests")).exits(0);
    assert_eq!(ran.json["score"], 0.0);
}

#[test]
#[ignore = "slow"]
fn a_suite_that_runs_nothing_kills_nothing() {
    let project = Project::with_module(FEES);
    for engine in ["auto", "rebuild"] {
        assert_eq!(
            project.run(&format!("{SCORE} --engine {engine} --no-doctests -- no_such_test")).exits(0).json["score"],
            0.0
        );
    }
}

#[test]
fn doctests_count_in_every_form_unless_left_out() {
    let module = "/// ```should_panic\n/// shop::fees::check(true);\n/// ```\npub fn check(bad: bool) { assert!(!bad); }\n";
    for edition in ["2021", "2024"] {
        let project = Project::with_module(module);
        project.write("Cargo.toml", MANIFEST.replace("2021", edition));
        let ran = project.run(SCORE).exits(0);
        assert_eq!(ran.json["score"], 100.0);
        assert!(
            ran.column("mutants", "killed_by").iter().all(|name| name.contains("fees::check (line 1)")),
            "{}",
            ran.stdout
        );
        assert_eq!(project.run(&format!("{SCORE} --no-doctests")).json["score"], 0.0);
    }
}

#[test]
#[ignore = "slow"]
fn the_last_killer_goes_first_and_decides_nothing() {
    let module = |quick: &str, slow: &str| {
        format!(
            "pub fn yes() -> bool {{ cfg!(test) }}
            #[test] fn quick() {{ assert!(yes() || {quick}); }}
            #[test] fn slow() {{ std::thread::sleep(std::time::Duration::from_millis(200)); assert!(yes() || {slow}); }}"
        )
    };
    let project = Project::with_module("");
    let killer = |quick, slow| {
        project.write("src/fees.rs", module(quick, slow));
        project.run(SCORE).exits(0).mutant("with false")["killed_by"].as_str().map(str::to_owned)
    };
    assert_eq!(killer("true", "false").as_deref(), Some("fees::slow"));
    assert_eq!(killer("false", "false").as_deref(), Some("fees::slow"));
    assert_eq!(killer("false", "true").as_deref(), Some("fees::quick"));
    assert_eq!(killer("true", "true"), None);
}

#[test]
#[ignore = "slow"]
fn with_lib_only_unit_tests_are_built_and_run() {
    let project = Project::with_module(FEES);
    project.write("tests/broken.rs", "no Rust");
    project.run(&format!("{SCORE} --lib")).scores_as_fees();
    let ran = project.harden("--lib --rounds 0", &[crate::support::BOUNDARY]).exits(0);
    assert_eq!(ran.json["score"], 100.0);
}
