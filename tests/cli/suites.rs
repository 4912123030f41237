//! Suites as teams run them: with cargo-mutants' configuration, a profile, cargo's arguments, or nextest.

use crate::support::{BOUNDARY, FEES, MANIFEST, Project, SCORE};

const PEER: &str = ".cargo/mutants.toml";

/// It kills every mutant of `admits`, and is green only with a process for each test.
const QUOTA: &str = "
static QUOTA: std::sync::OnceLock<u32> = std::sync::OnceLock::new();
pub fn admits(used: u32) -> bool { used < *QUOTA.get().unwrap() }
#[test] fn a() { QUOTA.set(2).unwrap(); assert!(admits(1)); }
#[test] fn b() { QUOTA.set(3).unwrap(); assert!(!admits(3)); }
";

#[test]
#[ignore = "slow"]
fn a_feature_is_turned_on_wherever_it_is_named() {
    let project =
        Project::with_module(&format!("#[cfg(feature = \"bulk\")]\npub fn bulk() -> u8 {{ 7 }}\n{FEES}"));
    project.write("Cargo.toml", format!("{MANIFEST}[features]\nbulk = []"));
    let status = |flags: &str| {
        project.run(format!("{SCORE} --lib {flags}").trim()).exits(0).mutant("7 with 8")["status"].clone()
    };
    assert_eq!([status(""), status("--cargo-arg --all-features")], ["skipped", "unreached"]);
    for (file, line) in [
        (PEER, "additional_cargo_args = ['-F', 'bulk']"),
        (PEER, "all_features = true"),
        (PEER, "features = ['bulk']"),
        ("crucible.toml", "features = ['bulk']"),
    ] {
        project.write(PEER, "");
        project.write(file, line);
        assert_eq!(status(""), "unreached", "{line}");
    }
}

#[test]
#[ignore = "slow"]
fn an_excluded_member_earns_no_kill_and_its_features_are_no_obstacle() {
    let project = Project::workspace();
    project.write("till/tests/edge.rs", format!("use shop::fees::*;\n{BOUNDARY}"));
    project.write("till/Cargo.toml", project.read("till/Cargo.toml") + "[features]\njson = []\nxml = []");
    let score = |flags: &str| project.run(&format!("score --json --no-doctests --module fees {flags}"));
    score("-C--exclude=till").exits(64).says("only with --workspace");
    project.write("crucible.toml", "cargo_args = ['--workspace']\nfeatures = ['json', 'till/xml']");
    score("-C--exclude=t* -C--exclude=gone").says("gone` fits no member").scores_as_fees();
    score("-C--exclude=*").exits(64).says("leaves no member");
    score("-p shop --features jsno").exits(4).says("cargo refuses the features");
}

#[test]
#[ignore = "slow"]
fn the_choice_of_tests_and_the_profile_are_obeyed() {
    let project = Project::with_module(FEES);
    project.write(
        "tests/live.rs",
        "#[test] fn live_feed() { panic!() }\n#[test] fn quick() { assert!(!cfg!(debug_assertions)); }",
    );
    project.write("tests/edge.rs", format!("use shop::fees::*;\n{BOUNDARY}"));
    project.write(PEER, "additional_cargo_test_args = ['--lib', '--test', 'live', '--', '--skip', 'live_']");
    project.run(SCORE).exits(4).says("quick fails");
    project.run(&format!("{SCORE} --profile release")).scores_as_fees();
    project.write(PEER, project.read(PEER) + "\nprofile = 'release'");
    project.run(SCORE).scores_as_fees();
}

#[test]
fn an_argument_that_is_unknown_or_would_weaken_the_sandbox_is_named() {
    let project = Project::with_module(FEES);
    for (line, words) in [
        ("additional_cargo_args = ['--target-dir', '/tmp']", "out of the sandboxed copy"),
        ("additional_cargo_args = ['--config', 'target.x.runner=\"sudo\"']", "around the sandbox"),
        ("additional_cargo_test_args = ['--frobnicate']", "--frobnicate"),
    ] {
        project.write(PEER, line);
        project.run(SCORE).exits(64).says(line.split(' ').next().unwrap()).says(words);
    }
}

#[test]
fn the_peers_filters_hold_by_its_names_and_its_globs() {
    let project = Project::with_module(
        "#[cfg_attr(any(), mutants::exclude_re(\"< with <=\"))]
        pub fn least(a: u8, b: i8) -> bool { a < b as u8 }
        pub fn kind(n: u8) -> char { match n { 0 => 'z', _ if n < 9 => 's', _ => 'l' } }",
    );
    project.write(
        PEER,
        "exclude_re = ['delete match arm 0', 'match guard n < 9 with true']\nexamine_re = ['<', 'arm']\nexclude_globs = ['*/a']",
    );
    let ran = project.run(&format!("{SCORE} --lib")).exits(0);
    let judged = ran.list("mutants").iter().filter(|mutant| mutant["status"] != "skipped");
    assert_eq!(
        Vec::from_iter(judged.map(|mutant| mutant["change"].as_str().unwrap())),
        ["replace < with >=", "replace n < 9 with false", "replace < with <=", "replace < with >="]
    );
    project.write(PEER, "examine_globs = ['*']\nexclude_globs = ['src']");
    project.run(SCORE).exits(4).says("is excluded by");
    project.write(PEER, "examine_globs = ['src/*/*.rs']");
    project.run(SCORE).exits(4).says("not among the examine_globs");
}

#[test]
#[ignore = "slow"]
fn the_peers_packages_and_capped_lints_hold() {
    let project = Project::workspace();
    project.write("till/tests/edge.rs", format!("use shop::fees::*;\n{BOUNDARY}"));
    project.write("shop/src/lib.rs", "#![deny(warnings)]\npub mod fees;\nfn unused() {}");
    let score = |keys: &str| {
        project.write(PEER, format!("cap_lints = true\n{keys}"));
        project.run("score --json --no-doctests --module fees").exits(0)
    };
    score("test_workspace = false").scores_as_fees();
    assert_eq!(score("test_package = ['till']").json["score"], 100.0);
}

#[test]
fn ignored_files_are_not_copied_where_the_peer_leaves_them_out() {
    let project = Project::with_module(FEES);
    project.write(".gitignore", "/data");
    let project = project.in_git();
    project.write("data/dump", "");
    std::fs::File::options()
        .write(true)
        .open(project.root.join("data/dump"))
        .unwrap()
        .set_len(2 << 30)
        .unwrap();
    let score = || {
        crate::support::run(project.crucible(&["score", "--json", "--lib"]).env("CRUCIBLE_CACHE_GIB", "1"))
    };
    score().exits(4).says("is data");
    project.write(PEER, "gitignore = true");
    score().scores_as_fees();
}

#[test]
#[ignore = "slow"]
fn a_harness_of_its_own_gets_none_of_libtests_flags() {
    let project = Project::with_module(FEES);
    project.write("Cargo.toml", format!("{MANIFEST}[[test]]\nname = 'spec'\nharness = false"));
    project.write("tests/spec.rs", "fn main() { assert_eq!(std::env::args().count(), 1); }");
    project.write(
        "tests/tidy.rs",
        "#[test] fn short() { assert!(include_str!(\"../src/fees.rs\").len() < 300); }",
    );
    assert_eq!(project.harden("--rounds 0 --no-doctests", &[BOUNDARY]).exits(0).json["score"], 100.0);
    project.run("verify").exits(0);
}

#[test]
#[ignore = "slow"]
fn under_nextest_each_test_has_a_process_of_its_own() {
    let project = Project::with_module(QUOTA);
    project.run(SCORE).exits(4).says("--test-tool nextest");
    assert_eq!(project.run(&format!("{SCORE} --test-tool nextest")).exits(0).json["score"], 100.0);
    project.run("verify").exits(0);
    project.write(PEER, "test_tool = 'nextest'");
    project.write("src/fees.rs", format!("{QUOTA}{FEES}"));
    assert_eq!(project.harden("--rounds 0", &[BOUNDARY]).exits(0).json["score"], 100.0);
}

#[test]
#[ignore = "needs .ci/tools"]
fn nextests_filters_and_groups_are_obeyed_and_its_scripts_refused() {
    let project = Project::with_module(QUOTA);
    let installed = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/tools/nextest/bin/cargo-nextest");
    if std::fs::exists(installed).unwrap() {
        project.link("../bin/cargo-nextest", installed);
    }
    project.write("tests/live.rs", "#[test] fn feed() { panic!() }");
    let config = "[test-groups]\ndb = { max-threads = 1 }\n[profile.default]\ndefault-filter = 'not binary(live)'\n\
        [[profile.default.overrides]]\nfilter = 'test(a)'\ntest-group = 'db'\n";
    project.write(".config/nextest.toml", config);
    let score = |flags: &str| project.run(&format!("{SCORE} --test-tool nextest{flags}"));
    assert_eq!(
        score("").exits(0).says("in the group \"db\", so they run one at a time").json["score"],
        100.0
    );
    for engine in ["auto", "rebuild"] {
        assert_eq!(
            score(&format!(" -C -E -C test(=fees::a) --engine {engine}")).exits(0).json["score"],
            50.0
        );
    }
    score(" -C--profile=cii").exits(64).says("no profile `cii`");

    // A binary and a test that have the library's name. Only `strict` calls `admits_none`.
    project.write("src/main.rs", "fn main() {}");
    project.write("Cargo.toml", format!("{MANIFEST}[[test]]\nname = 'shop'\nharness = false"));
    project.write(
        "tests/shop.rs",
        r#"fn main() {
            let has = |flag: &str| std::env::args().any(|arg| arg == flag);
            if has("--list") { if !has("--ignored") { println!("lax: test\nstrict: test") } }
            else if !has("lax") { assert!(shop::fees::admits_none(0) && !shop::fees::admits_none(1)) }
        }"#,
    );
    project.write("src/fees.rs", format!("{QUOTA}pub fn admits_none(used: u32) -> bool {{ used == 0 }}"));
    for (filter, status) in [("kind(lib)|test(lax)", "unreached"), ("kind(lib)|test(strict)", "killed")] {
        let ran = score(&format!(" -C -E -C {filter}")).exits(0);
        assert_eq!(["< with <=", "== with !="].map(|words| &ran.mutant(words)["status"]), ["killed", status]);
    }
    project.write(
        ".config/nextest.toml",
        format!("{config}[[profile.default.scripts]]\nfilter = 'all()'\nsetup = 'seed'"),
    );
    score("").exits(4).says("the script \"seed\"");
}

#[test]
#[ignore = "slow"]
fn a_failing_snapshot_or_property_writes_no_file_and_a_stored_failure_still_counts() {
    let project = Project::with_module(
        r#"pub fn first(n: u32) -> u32 { n * 2 + 3 }
        pub fn second(n: u32) -> bool { n < 7 }
        #[test] fn snapshot() { insta::assert_snapshot!(first(5), @"13"); }
        #[cfg(test)] proptest::proptest! { #[test] fn property(n in 0..5u32) { assert!(second(n)); } }
        #[test] fn stored_failures_are_read() {
            let is_off = proptest::test_runner::Config::default().failure_persistence.is_none();
            assert_eq!(is_off, !std::path::Path::new("proptest-regressions").exists());
        }"#,
    );
    let dependencies = "[dev-dependencies]\ninsta = { version = '1', default-features = false }\n\
        proptest = { version = '1', default-features = false, features = ['std'] }\n";
    project.write("Cargo.toml", project.read("Cargo.toml") + dependencies);
    let score = || {
        crate::support::run(
            project.crucible(&["score", "--json", "--lib"]).env_remove("CI").env_remove("INSTA_UPDATE"),
        )
    };
    let ran = score().exits(0);
    assert_eq!(["* with +", "< with >="].map(|words| &ran.mutant(words)["status"]), ["killed"; 2]);
    assert!(!ran.stderr.contains("one at a time"), "{}", ran.stderr);
    project.write("proptest-regressions/fees.txt", "");
    score().exits(0);
}
