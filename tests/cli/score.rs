//! `score`: what counts as a kill, and what it leaves behind.

use crate::support::{FEES, MANIFEST, Project, run};

const SCORE: &str = "score --json --module src/fees.rs";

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
    assert_eq!((&ran.json["counts"]["skipped"], &ran.json["counts"]["killed"]), (&4.into(), &6.into()));
}

#[test]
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
fn members_that_do_not_depend_on_the_module_are_not_built() {
    let member = |name: &str, rest: &str| format!("{}{rest}", MANIFEST.replace("shop", name));
    let project = Project::new(&[
        ("Cargo.toml", "[workspace]\nmembers = [\"shop\", \"till\", \"broken\"]\nresolver = \"2\""),
        ("shop/Cargo.toml", MANIFEST),
        ("shop/src/lib.rs", FEES),
        ("till/Cargo.toml", &member("till", "[dev-dependencies]\nshop = { path = \"../shop\" }")),
        ("till/src/lib.rs", "#[test] fn edge() { assert_eq!((shop::fee(49), shop::fee(50)), (5, 0)); }"),
        ("broken/Cargo.toml", &member("broken", "")),
        ("broken/src/lib.rs", "compile_error!(\"must not be built\");"),
    ]);
    assert_eq!(
        project.run("score --json --module shop/src/lib.rs").exits(0).mutant("with <=")["killed_by"],
        "till::edge"
    );
    assert_eq!(
        project.run("score --json --module src/lib.rs -p shop").exits(0).mutant("with <=")["status"],
        "survived"
    );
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
fn the_users_cargo_configuration_holds() {
    let project = Project::with_module(&FEES.replace("assert_eq!(fee(10), 5);", "assert!(cfg!(flagged) && std::env::var(\"BY_RUNNER\").is_ok()); assert_eq!(fee(10), std::env::var(\"FEE\").unwrap().parse().unwrap());"));
    let config = "[build]\nrustflags = [\"--cfg\", \"flagged\"]\n[env]\nFEE = \"5\"\n[target.'cfg(unix)']\nrunner = [\"env\", \"BY_RUNNER=1\"]";
    project.write(".cargo/config.toml", config);
    let ran =
        run(project.crucible(&["score", "--json", "--module", "fees"]).env_remove("RUSTFLAGS")).exits(0);
    assert_eq!((&ran.json["counts"]["killed"], &ran.json["counts"]["unreached"]), (&6.into(), &1.into()));
}

#[test]
fn a_program_started_with_no_environment_still_gets_the_mutant() {
    let project = Project::with_module("pub fn fee() -> u32 { 5 }");
    project.write("src/main.rs", "fn main() { print!(\"{}\", shop::fees::fee()); }");
    project.write("tests/cli.rs", "#[test] fn prints() { assert_eq!(std::process::Command::new(env!(\"CARGO_BIN_EXE_shop\")).env_clear().output().unwrap().stdout, b\"5\"); }");
    assert_eq!(project.run(SCORE).exits(0).json["score"], 100.0);
}

#[test]
fn code_that_a_build_script_runs_gets_builds_of_its_own() {
    let project = Project::with_module("pub fn fee() -> u32 { 5 }");
    project.write("build.rs", "#[path = \"src/fees.rs\"] mod fees; fn main() { println!(\"cargo:rustc-env=FEE={}\", fees::fee()); }");
    project.write("tests/fee.rs", "#[test] fn baked() { assert_eq!(env!(\"FEE\"), \"5\"); }");
    assert_eq!(project.run(SCORE).exits(0).json["score"], 100.0);
}

#[test]
fn a_suite_that_reads_the_source_is_judged_by_rebuilding() {
    let project = Project::with_module("pub fn on() -> bool { true }");
    project.write(
        "tests/tidy.rs",
        "#[test] fn short() { assert!(include_str!(\"../src/fees.rs\").len() < 80); }",
    );
    assert_eq!(project.run(SCORE).exits(0).says("notices the switch").json["score"], 0.0);
}

#[test]
fn every_lint_may_be_denied() {
    let project = Project::with_module("pub(crate) fn fee(total: u32) -> u32 {\n    total - 1\n}\n");
    let lints = "rust_2018_idioms, rust_2021_compatibility, rust_2024_compatibility, unused, unused_results, unused_qualifications, \
        unreachable_pub, trivial_casts, trivial_numeric_casts, unsafe_code, let_underscore_drop, redundant_imports, unit_bindings";
    project.write("src/lib.rs", format!("#![deny(warnings, {lints})]\nmod fees;\npub use self::outer::api;\nmod outer {{ pub fn api() {{ assert_eq!(crate::fees::fee(1), 0); }} }}\n"));
    let ran = project.run(SCORE).exits(0);
    assert_eq!(
        (&ran.mutant("with +")["status"], &ran.mutant("the body")["status"]),
        (&"unreached".into(), &"unviable".into())
    );
}

#[test]
fn wrong_usage_exits_64_with_json() {
    let project = Project::with_module(FEES);
    for line in [
        "score --json",
        "score --json --nonsense",
        "score --json --module fees -p nobody",
        "harden --json --module fees --tester-model some",
        "apply --json",
    ] {
        assert_eq!(project.run(line).exits(64).json["verdict"], "refused", "{line}");
    }
    run(project.command(env!("CARGO_BIN_EXE_cargo-crucible")).args(["crucible", "score"]))
        .exits(64)
        .says("--module");
}

#[test]
fn the_module_may_be_the_allocator() {
    let module = "use std::alloc::*;\npub struct Counting;\nfn sane(size: usize) -> bool { size < usize::MAX }\n\
        // crucible: skip undefined behaviour\nunsafe impl GlobalAlloc for Counting {\n\
        unsafe fn alloc(&self, l: Layout) -> *mut u8 { assert!(sane(l.size())); System.alloc(l) }\n\
        unsafe fn dealloc(&self, p: *mut u8, l: Layout) { System.dealloc(p, l) }\n}\n\
        #[global_allocator] static A: Counting = Counting;\n#[test] fn t() { assert!(!sane(usize::MAX)); }";
    assert_eq!(Project::with_module(module).run(SCORE).exits(0).mutant("with <=")["status"], "killed");
}

#[test]
fn a_link_to_the_users_build_folder_is_not_built_through() {
    let project = Project::with_module(FEES);
    let real = project.outside().join("builds");
    std::fs::create_dir(&real).unwrap();
    std::fs::write(real.join("CACHEDIR.TAG"), "").unwrap();
    std::os::unix::fs::symlink(&real, project.root.join("target")).unwrap();
    run(project.crucible(&["score", "--module", "fees"]).env("CARGO_TARGET_DIR", &real)).exits(0);
    assert_eq!(std::fs::read_dir(real).unwrap().count(), 1);
}

#[test]
fn tests_that_share_a_file_beside_the_build_run_one_at_a_time() {
    let project = Project::with_module(FEES);
    project.write(
        "tests/out.rs",
        "#[test] fn t() { std::fs::write(concat!(env!(\"CARGO_TARGET_TMPDIR\"), \"/out\"), \"\").unwrap(); }",
    );
    project.run(SCORE).exits(0).says("one at a time");
}

#[test]
fn a_test_that_needs_an_earlier_one_still_kills_and_a_flaky_one_does_not() {
    let project = Project::with_module("pub fn on() -> bool { true }");
    project.write("tests/a.rs", "#[test] fn makes() { std::fs::write(\"made\", \"\").unwrap(); }");
    project.write(
        "tests/b.rs",
        "#[test] fn reads() { assert!(shop::fees::on() && std::fs::exists(\"made\").unwrap()); }",
    );
    assert_eq!(project.run(SCORE).exits(0).says("only within the whole suite").json["score"], 100.0);

    // It passes its first three runs, and then every other one.
    let runs = project.outside().join("runs");
    let count = format!(
        "let n = std::fs::read({runs:?}).unwrap_or_default().len(); std::fs::write({runs:?}, vec![0; n + 1]).unwrap();"
    );
    project.write(
        "tests/b.rs",
        format!("#[test] fn coin() {{ shop::fees::on(); {count} assert!(n < 3 || n % 2 == 0); }}"),
    );
    let score = format!("{SCORE} --allow-write {}", project.outside().display());
    let ran = project.run(&score).exits(0).says("b::coin is flaky");
    assert_eq!(ran.column("mutants", "status"), ["survived"; 2]);
}
