//! Code that tests reach by way of a build script, a template, a file or another process.

use crate::engines::verdicts;
use crate::support::{MANIFEST, Project, Ran};

const WORKSPACE: &str = "[workspace]\nmembers = ['shop', 'till']\nresolver = '2'\n";

/// The switched run, which must give the verdicts of patching.
fn agreed(project: &Project, flags: &str) -> Ran {
    let score =
        |engine| project.run(&format!("score --json --no-doctests --engine {engine} {flags}")).exits(0);
    let switched = score("auto");
    assert_eq!(verdicts(&switched), verdicts(&score("rebuild")));
    switched
}

#[test]
#[ignore = "slow"]
fn a_binary_of_an_earlier_run_does_not_answer_for_other_mutants() {
    let project = Project::new(&[
        ("Cargo.toml", WORKSPACE),
        ("shop/Cargo.toml", MANIFEST),
        ("shop/src/main.rs", "fn answer(n: u8) -> u8 { n * 3 } fn main() { print!(\"{}\", answer(5)) }"),
        ("shop/tests/built.rs", "#[test] fn t() {}"),
        ("till/Cargo.toml", &MANIFEST.replace("shop", "till")),
        ("till/src/lib.rs", "pub fn delay(n: u8) -> u8 { n * 7 }"),
        (
            "till/tests/asks.rs",
            r#"#[test] fn t() {
                let shop = std::env::current_exe().unwrap().parent().unwrap().with_file_name("shop");
                assert_eq!(std::process::Command::new(shop).output().unwrap().stdout, b"15");
            }"#,
        ),
    ]);
    assert_eq!(project.run("score --json").exits(0).mutant("3 with 4")["status"], "killed");
    let ran = project.run("score --json --module till/src/lib.rs").exits(0);
    assert_eq!(ran.json["score"], 0.0);
    project.run("score --module till/src/lib.rs -p till").exits(4).says("the suite is red");
}

#[test]
#[ignore = "slow"]
fn a_lock_file_that_a_mutant_leaves_fails_no_later_test() {
    let project = Project::with_module(
        "pub struct Lock(std::path::PathBuf);
        impl Drop for Lock { fn drop(&mut self) { std::fs::remove_file(&self.0).ok(); } }
        pub fn delay(n: u8) -> u8 { n }
        // crucible: skip not the point
        pub fn lock(path: std::path::PathBuf) -> Lock { delay(3); std::fs::File::create_new(&path).unwrap(); Lock(path) }",
    );
    let test =
        "#[test] fn t() { shop::fees::lock(concat!(env!(\"CARGO_TARGET_TMPDIR\"), \"/lock\").into()); }";
    project.write("tests/locks.rs", test);
    let ran = agreed(&project, "--module fees");
    assert_eq!((ran.json["score"].as_f64(), ran.list("excluded_tests").len()), (Some(0.0), 0));
}

#[test]
#[ignore = "slow"]
fn what_a_build_script_runs_is_known_though_the_first_build_fails_and_the_script_sees_the_users_profile() {
    let project = Project::new(&[
        ("Cargo.toml", WORKSPACE),
        ("shop/Cargo.toml", MANIFEST),
        ("shop/src/lib.rs", "pub fn size() -> u8 { u8::MAX }"),
        (
            "till/Cargo.toml",
            &(MANIFEST.replace("shop", "till") + "[build-dependencies]\nshop.path = '../shop'"),
        ),
        (
            "till/build.rs",
            r#"fn main() {
                println!("cargo:rustc-env=SIZE={}\ncargo:rerun-if-changed=build.rs", shop::size());
                if std::env::var("DEBUG").unwrap() == "true" { println!("cargo:rustc-cfg=dev") }
            }"#,
        ),
        (
            "till/src/lib.rs",
            r#"#[cfg(dev)] pub fn greet(name: &str) -> String { name.to_owned() + name }
            #[test] fn t() { assert_eq!(env!("SIZE"), "255") }"#,
        ),
    ]);
    let ran = project.run("score --json --no-doctests").exits(0);
    let statuses = ["with 0 in size", "+ with -", "String::new()"].map(|words| &ran.mutant(words)["status"]);
    assert_eq!(statuses, ["killed", "unviable", "unreached"]);
}

#[test]
#[ignore = "slow"]
fn a_program_that_spins_until_its_test_stops_it_is_not_endless() {
    let project = Project::with_module("pub fn rest() { std::thread::sleep(crate::PAUSE); }");
    project.write(
        "src/lib.rs",
        "pub mod fees; const PAUSE: std::time::Duration = std::time::Duration::from_millis(20);",
    );
    project.write(
        "src/main.rs",
        "fn main() { let stop = std::env::temp_dir().join(\"stop\"); while !stop.exists() { shop::fees::rest() } }",
    );
    project.write(
        "tests/stops.rs",
        r#"#[test] fn t() {
            let mut child = std::process::Command::new(env!("CARGO_BIN_EXE_shop")).spawn().unwrap();
            std::thread::sleep(std::time::Duration::from_secs(2));
            std::fs::write(std::env::temp_dir().join("stop"), "").unwrap();
            assert!(child.wait().unwrap().success());
        }"#,
    );
    assert_eq!(project.run("score --json --no-doctests --module fees").exits(0).json["score"], 0.0);
}

#[test]
#[ignore = "slow"]
fn a_test_finds_the_binary_of_a_fixture_that_it_builds() {
    let project = Project::with_module("pub fn is_on() -> bool { true }");
    project.write("tests/plugin/Cargo.toml", MANIFEST.replace("shop", "plugin") + "[workspace]");
    project.write("tests/plugin/src/main.rs", "fn main() {}");
    project.write(
        "tests/builds.rs",
        r#"use std::process::Command;
        #[test] fn t() {
            Command::new(env!("CARGO")).arg("build").current_dir("tests/plugin").status().unwrap();
            assert!(Command::new("tests/plugin/target/debug/plugin").status().is_ok() && shop::fees::is_on());
        }"#,
    );
    assert_eq!(project.run("score --json --no-doctests --module fees").exits(0).json["score"], 100.0);
}

#[test]
#[ignore = "slow"]
fn a_constant_has_one_value_in_the_code_and_in_a_template() {
    let project = Project::with_module(
        "pub const MOST: u8 = 80;
        #[test] fn t() { assert_eq!(crate::in_page(), MOST) }",
    );
    project.write("src/lib.rs", "pub mod fees; pub fn in_page() -> u8 { include!(\"../page.html\") }");
    project.write("page.html", "crate::fees::MOST");
    assert_eq!(agreed(&project, "--module fees").mutant("80 with 81")["status"], "survived");
}

#[test]
#[ignore = "slow"]
fn a_test_of_the_line_that_an_error_came_from_earns_no_kill() {
    let project = Project::with_module(
        "pub fn check(n: u8) -> Option<crate::Place> {
            match n {
                ..=9 => {
                    crate::here()
                }
                _ => None,
            }
        }
        #[test] fn t() { assert_eq!(check(0).unwrap().line(), 4) }",
    );
    project.write(
        "src/lib.rs",
        "pub mod fees; pub type Place = &'static std::panic::Location<'static>;
        #[track_caller] fn here() -> Option<Place> { Some(std::panic::Location::caller()) }",
    );
    let ran = project.run("score --json --no-doctests --module fees").exits(0);
    assert_eq!(
        (ran.json["score"].as_f64(), ran.column("excluded_tests", "cause")),
        (Some(0.0), vec!["reads_source"])
    );
}

#[test]
#[ignore = "slow"]
fn an_exit_in_the_binary_hides_a_failure_under_a_mutant_of_the_library() {
    let project = Project::with_module("pub fn wants_help(word: &str) -> bool { word.is_empty() }");
    project.write(
        "src/main.rs",
        r#"fn run(word: &str) { if shop::fees::wants_help(word) { std::process::exit(0) } }
        fn main() { run("") }
        #[test] fn a() { assert!(!shop::fees::wants_help("x")) }
        #[test] fn b() { std::thread::sleep(std::time::Duration::from_millis(100)); run("x") }"#,
    );
    assert_eq!(agreed(&project, "--module fees").mutant("the body with true")["status"], "survived");
}

#[test]
#[ignore = "slow"]
fn files_that_a_build_script_includes_side_by_side_keep_their_switches() {
    let project = Project::with_module("pub fn fee(total: u32) -> u32 { total / 10 }\n");
    project.write("src/tips.rs", "pub fn tip(total: u32) -> u32 { total / 5 }\n");
    project.write(
        "src/lib.rs",
        "pub mod fees;\npub mod tips;\n#[test] fn t() { assert_eq!(fees::fee(50), 5); }",
    );
    project.write("build.rs", r#"include!("src/fees.rs"); include!("src/tips.rs"); fn main() {}"#);
    let ran = project.run("score -v --json --no-doctests").exits(0);
    assert_eq!(
        ["/ with * in fee", "/ with * in tip"].map(|words| &ran.mutant(words)["status"]),
        ["killed", "unreached"]
    );
    assert!(!ran.stderr.contains("own build:"), "{}", ran.stderr);
}
