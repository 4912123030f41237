//! Existing tests whose failure says nothing about a mutant.

use serde_json::json;

use crate::support::{BOUNDARY, FEES, MANIFEST, Project, SCORE};

/// A test that reaches every mutant of [`FEES`], and fails on those of its runs for which `fails` holds.
fn with_flaky(fails: &str) -> (Project, String) {
    let project = Project::with_module(FEES);
    let runs = project.outside().join("runs");
    project.write(
        "tests/luck.rs",
        format!(
            "#[test] fn coin() {{ shop::fees::fee(99); let n = std::fs::read({runs:?}).unwrap_or_default().len(); \
             std::fs::write({runs:?}, vec![0; n + 1]).unwrap(); assert!(!({fails})); }}"
        ),
    );
    let flags = format!("--no-doctests --allow-write {}", project.outside().display());
    (project, flags)
}

#[test]
#[ignore = "slow"]
fn a_flaky_test_is_named_and_earns_nothing_whenever_it_first_fails() {
    let cases = [
        ("n % 2 == 0", "auto"),
        ("n % 3 == 1", "auto"),
        ("n % 3 == 2", "auto"),
        ("n % 7 == 6", "auto"),
        ("n % 4 == 3", "rebuild"),
    ];
    for (fails, engine) in cases {
        let (project, flags) = with_flaky(fails);
        let ran = project.run(&format!("{SCORE} {flags} --engine {engine}")).exits(0).says("coin is flaky");
        assert_eq!(
            (&ran.json["counts"]["killed"], &ran.json["excluded_tests"]),
            (
                &json!(6),
                &json!([{"name": "coin", "cause": "flaky", "program": {"package": "shop", "target": {"test": "luck"}}}])
            ),
            "{fails}"
        );
        assert!(!ran.stderr.contains("the tests fail when all mutants"));
    }
}

#[test]
#[ignore = "slow"]
fn a_flaky_program_with_no_harness_earns_nothing() {
    let (project, flags) = with_flaky("n % 3 == 1");
    project.write("tests/luck.rs", project.read("tests/luck.rs").replace("#[test] fn coin", "fn main"));
    project.write("Cargo.toml", format!("{MANIFEST}[[test]]\nname = \"luck\"\nharness = false"));
    for engine in ["auto", "rebuild"] {
        let ran =
            project.run(&format!("{SCORE} {flags} --engine {engine}")).exits(0).says("--test luck is flaky");
        assert_eq!(ran.json["counts"]["killed"], 6, "{engine}");
    }
}

#[test]
#[ignore = "slow"]
fn a_flaky_test_costs_no_new_test_its_place_after_resume() {
    let (project, flags) = with_flaky("n != 1 && n != 2");
    let waiting = project.run(&format!("harden --json --module fees --tester manual {flags}")).exits(2);
    project.write(waiting.json["reply_file"].as_str().unwrap(), BOUNDARY);
    project.run("resume").exits(0).says("100.0% after").says("Existing tests that earn no kill (1)");
}

#[test]
#[ignore = "slow"]
fn members_that_are_red_for_their_own_reasons_lend_the_tests_that_work() {
    let member = |name: &str| {
        format!("{}[dependencies]\nshop = {{ path = \"../shop\" }}", MANIFEST.replace("shop", name))
    };
    let project = Project::new(&[
        (
            "Cargo.toml",
            "[workspace]\nmembers = [\"shop\", \"till\", \"queries\", \"daemon\"]\nresolver = \"2\"",
        ),
        ("shop/Cargo.toml", MANIFEST),
        ("shop/src/lib.rs", FEES),
        ("till/Cargo.toml", &member("till")),
        (
            "till/src/lib.rs",
            "#[test] fn edge() { panic!(\"no database\") }\n#[test] fn edges() { assert_eq!((shop::fee(49), shop::fee(50)), (5, 0)); }",
        ),
        ("queries/Cargo.toml", &member("queries")),
        ("queries/src/lib.rs", "const URL: &str = env!(\"NO_SUCH_DATABASE\");"),
        ("daemon/Cargo.toml", &member("daemon")),
        ("daemon/src/lib.rs", "/// ```\n/// panic!()\n/// ```\npub struct Daemon;"),
    ]);
    let ran = project.run("score --json --module shop/src/lib.rs").exits(0);
    assert_eq!(
        (ran.column("excluded_tests", "name"), &ran.json["score"]),
        (vec!["queries", "edge", "daemon"], &json!(100.0))
    );
    project.run("score --module shop/src/lib.rs -p shop -p till").exits(4).says("edge fails");
    project.write("shop/tests/own.rs", "#[test] fn own() { panic!() }");
    project.run("score --module shop/src/lib.rs --no-doctests").exits(4).says("own fails");
}

#[test]
#[ignore = "slow"]
fn a_test_that_notices_any_edit_kills_nothing() {
    let project = Project::with_module(FEES);
    let checksum =
        format!("#[test] fn sealed() {{ assert_eq!(include_str!(\"../src/fees.rs\"), {FEES:?}); }}");
    project.write("tests/tidy.rs", checksum);
    project.run(SCORE).scores_as_fees().says("sealed fails when only a comment is added");
    assert_eq!(project.run(&format!("{SCORE} --no-doctests --engine rebuild")).json["counts"]["killed"], 6);

    let table = "pub const FEE: u32 = 5;";
    project.write("src/fees.rs", table);
    project.write(
        "tests/tidy.rs",
        format!("#[test] fn sealed() {{ assert_eq!(include_str!(\"../src/fees.rs\"), {table:?}); }}"),
    );
    assert_eq!(project.run(SCORE).exits(0).json["score"], 0.0);
}

#[test]
#[ignore = "slow"]
fn a_suite_that_reads_the_source_is_judged_by_rebuilding() {
    let project = Project::with_module("pub fn on() -> bool { true }");
    project.write(
        "tests/tidy.rs",
        "#[test] fn plain() { assert!(!include_str!(\"../src/fees.rs\").contains(\"macro_rules\")); }",
    );
    assert_eq!(project.run(SCORE).exits(0).says("the tests fail when all mutants").json["score"], 0.0);
}

#[test]
fn a_test_that_needs_an_earlier_one_still_kills() {
    let project = Project::with_module("pub fn on() -> bool { true }");
    project.write("tests/a.rs", "#[test] fn makes() { std::fs::write(\"made\", \"\").unwrap(); }");
    project.write(
        "tests/b.rs",
        "#[test] fn reads() { assert!(shop::fees::on() && std::fs::exists(\"made\").unwrap()); }",
    );
    assert_eq!(project.run(SCORE).exits(0).says("only within the whole suite").json["score"], 100.0);
}

#[test]
#[ignore = "slow"]
fn a_test_that_is_caught_out_by_the_last_control_loses_its_earlier_kills() {
    let project = Project::with_module(
        "pub fn fee(total: u32) -> u32 { total + 5 }\npub struct Till;\nimpl Till { pub const SIZE: usize = 2; }",
    );
    // It fails only with no switch in the module, where the control of the mutants with builds of their own meets it.
    project.write(
        "tests/luck.rs",
        "#[test] fn coin() { assert_eq!(shop::fees::fee(1), 6); assert!(include_str!(\"../src/fees.rs\").contains(\"macro_rules\")); }",
    );
    let ran = project.run(&format!("{SCORE} --no-doctests")).exits(0);
    assert_eq!((ran.column("excluded_tests", "name"), &ran.json["score"]), (vec!["coin"], &json!(0.0)));
}

#[test]
#[ignore = "slow"]
fn a_flaky_doctest_hides_no_kill_by_a_later_member() {
    let project = Project::new(&[
        ("Cargo.toml", "[workspace]\nmembers = [\"shop\", \"till\"]\nresolver = \"2\""),
        ("shop/Cargo.toml", MANIFEST),
        (
            "till/Cargo.toml",
            &format!("{}[dependencies]\nshop = {{ path = \"../shop\" }}", MANIFEST.replace("shop", "till")),
        ),
        ("till/src/lib.rs", "/// ```\n/// assert!(shop::on());\n/// ```\npub struct Till;"),
    ]);
    let mark = project.outside().join("ran");
    let passes_twice = format!(
        "let n = std::fs::read({mark:?}).unwrap_or_default().len(); std::fs::write({mark:?}, vec![0; n + 1]).unwrap(); assert!(n == 1 || n == 2);"
    );
    project.write(
        "shop/src/lib.rs",
        format!("/// ```\n/// {passes_twice}\n/// ```\npub fn on() -> bool {{ true }}"),
    );
    let flags = format!("--engine rebuild --allow-write {}", project.outside().display());
    let ran =
        project.run(&format!("score --json --module shop/src/lib.rs {flags}")).exits(0).says("is flaky");
    assert_eq!(ran.mutant("with false")["status"], "killed");
}
