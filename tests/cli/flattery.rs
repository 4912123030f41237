//! Ways in which a score could be higher than the suite deserves.

use serde_json::json;

use crate::support::{FEES, MANIFEST, Project, SCORE};

#[test]
#[ignore = "slow"]
fn logic_in_the_macros_of_other_crates_has_mutants() {
    let project = Project::with_module(
        "pub async fn large(port: u16) -> anyhow::Result<bool> {
            anyhow::ensure!(port >= 1024, \"port {port} is taken\");
            tokio::select! { n = async { port } => { Ok(n > 9000) } }
        }
        #[tokio::test]
        async fn t() { assert!(large(1).await.is_err() && !large(2000).await.unwrap()); }",
    );
    project.write(
        "Cargo.toml",
        format!(
            "{MANIFEST}[dependencies]\nanyhow = '1'\ntokio = {{ version = '1', features = ['macros', 'rt'] }}"
        ),
    );
    let ran = project.run(&format!("{SCORE} -v --lib")).exits(0);
    let statuses = [">= with >", ">= with <", "> with >=", "> with <=", "Err(anyhow"]
        .map(|words| &ran.mutant(words)["status"]);
    assert_eq!(statuses, ["survived", "killed", "survived", "killed", "killed"]);
    assert!(!ran.had_stage("one by one"), "{}", ran.stderr);
}

#[test]
fn a_function_that_is_tested_only_where_it_fails_has_a_survivor() {
    let project = Project::with_module(
        "use crate::error::Result;
        pub fn port(text: &str) -> Result<u16> { text.parse().map_err(crate::error::Error::Number) }
        #[test] fn t() { assert!(port(\"http\").is_err()); }",
    );
    project.write("src/lib.rs", "pub mod fees;\npub mod error;");
    project.write(
        "src/error.rs",
        "pub enum Error { Number(std::num::ParseIntError), Other(String), Empty }\npub type Result<T> = std::result::Result<T, Error>;",
    );
    let survives =
        |value: &str| project.run(&format!("{SCORE} --lib")).exits(0).mutant(value)["status"] == "survived";
    assert!(survives("Err(crate::error::Error::Empty)"));
    project.edit("src/error.rs", "Result<T, Error>", "Result<T, crate::Error>");
    project
        .write("src/lib.rs", "pub mod fees;\npub mod error;\npub type Error = Box<dyn std::error::Error>;");
    project.edit("src/fees.rs", "crate::error::Error::Number", "Into::into");
    assert!(survives("Err(\"xyzzy\".into())"));
    project.write(".cargo/mutants.toml", "error_values = ['std::fmt::Error.into()']");
    assert!(survives("Err(std::fmt::Error"));
}

#[test]
fn what_is_not_in_the_score_is_named_beside_it() {
    let project = Project::with_module(&format!(
        "#[cfg(feature = \"bulk\")]\npub fn bulk() -> u8 {{ 1 }}\npub fn text() -> impl Sized {{ stringify!(a == b) }}\n{FEES}"
    ));
    project.write("Cargo.toml", format!("{MANIFEST}[features]\nbulk = []"));
    project.write("src/lib.rs", "pub mod fees;\n#[cfg(feature = \"bulk\")]\npub mod pallets;");
    project.write("src/pallets.rs", FEES);
    for line in ["score --lib", "report --format markdown", "report --format html"] {
        project
            .run(line)
            .exits(0)
            .says("fees.rs:1: in bulk, cfg(feature")
            .says("the tokens of")
            .says("pallets.rs is not compiled");
    }
}

#[test]
#[ignore = "slow"]
fn a_test_that_only_searches_the_source_earns_no_kill() {
    let project =
        Project::with_module("pub const MOST: u32 = 3;\npub fn pause(tries: u32) -> u32 { tries * 100 }\n");
    project.write(
        "tests/docs.rs",
        r#"fn source() -> String { std::fs::read_to_string("src/fees.rs").unwrap() }
        #[test] fn quotes() { assert!(source().contains("MOST: u32 = 3;") && source().contains("tries * 100")); }
        #[test] fn forbids() { assert!(!source().contains("u32 = 4")); }
        #[test] fn ends() { assert!(source().lines().next().unwrap().ends_with("= 3;")); }"#,
    );
    for engine in ["auto", "rebuild"] {
        let ran = project.run(&format!("{SCORE} --no-doctests --engine {engine}")).exits(0);
        assert_eq!(
            (&ran.json["score"], ran.column("excluded_tests", "cause")),
            (&json!(0.0), vec!["reads_source"; 2]),
            "{engine}"
        );
    }
}

#[test]
#[ignore = "slow"]
fn a_survivor_that_no_valid_test_met_has_not_resisted() {
    let project = Project::with_module(FEES);
    let resisted = |reply| {
        let ran = project.harden("--lib", &[reply, reply, reply]).exits(0);
        ["< with <=", "0 with 1"].map(|words| !ran.mutant(&format!("replace {words}"))["resisted"].is_null())
    };
    assert_eq!(resisted("#[test] fn broken() { no_such_function(); }"), [false, false]);
    assert_eq!(resisted("#[test] fn small() { assert_eq!(fee(11), 5); }"), [true, false]);
}

#[test]
fn a_module_that_the_build_script_writes_is_refused() {
    let project = Project::with_module(FEES);
    project.write("build.rs", format!("fn main() {{ std::fs::write(\"src/fees.rs\", {FEES:?}).unwrap(); }}"));
    project.run(&format!("{SCORE} --lib")).exits(4).says("the build script build.rs writes it anew");
}

#[test]
fn files_that_macros_bring_in_are_scored_or_named() {
    let project = Project::with_module(FEES);
    project.write(
        "src/lib.rs",
        r#"pub mod fees;
        macro_rules! commands { ($($name:ident),*) => { $(pub mod $name;)* } }
        commands!(refund);
        include!(concat!(env!("CARGO_MANIFEST_DIR"), "/src/rules.rs"));
        pub mod more { automod::dir!(pub "src/more"); }
        macro_rules! backend { ($file:literal) => { #[path = $file] pub mod db; } }
        backend!("postgres.rs");
        pub fn price(n: u32) -> u32 { include!("price.rs") }"#,
    );
    project.write("src/price.rs", "n * 2");
    for file in ["refund", "rules", "more/ship", "unused", "postgres"] {
        project.write(format!("src/{file}.rs"), "pub fn is_late(days: u32) -> bool { days > 30 }");
    }
    let listed = project.run("list --json").exits(0);
    let files = std::collections::BTreeSet::from_iter(listed.column("mutants", "file"));
    assert_eq!(
        Vec::from_iter(files),
        ["fees", "lib", "more/ship", "refund", "rules"].map(|it| format!("src/{it}.rs"))
    );

    project.edit("src/lib.rs", "automod::dir!(pub \"src/more\");", "");
    // The second run builds nothing.
    for words in ["", "nothing has changed"] {
        let ran = project.run("score --json --lib").exits(0).says(words);
        assert_eq!(ran.column("left_out", "file"), ["src/lib.rs", "src/postgres.rs"]);
        assert_eq!(
            ran.column("left_out", "reason")[0],
            "no mutant is planted in the expression that `include!` brings in"
        );
    }
}

#[test]
#[ignore = "slow"]
fn a_whole_workspace_is_tested_with_its_members_that_have_no_mutant() {
    let manifest = |name: &str, rest: &str| format!("[package]\nname = '{name}'\nedition = '2021'\n{rest}");
    let project = Project::new(&[
        ("Cargo.toml", "[workspace]\nmembers = ['tool', 'app', 'e2e']\nexclude = ['rates']\nresolver = '2'"),
        ("rates/Cargo.toml", &manifest("rates", "[features]\nnew = []")),
        ("rates/src/lib.rs", "pub const VAT: u8 = if cfg!(feature = \"new\") { 20 } else { 19 };"),
        (
            "app/Cargo.toml",
            &manifest("app", "[dependencies]\nrates = { path = '../rates', features = ['new'] }"),
        ),
        ("app/src/main.rs", "fn main() {}"),
        ("tool/Cargo.toml", &manifest("tool", "[dependencies]\nrates = { path = '../rates' }")),
        (
            "tool/src/main.rs",
            "fn main() { print!(\"{}\", 2) }\n#[test] fn t() { assert_eq!(rates::VAT, 20) }",
        ),
        ("e2e/Cargo.toml", &manifest("e2e", "")),
        (
            "e2e/tests/run.rs",
            r#"#[test] fn t() {
                let run = std::process::Command::new(env!("CARGO")).args(["run", "-qp", "tool"]).output();
                assert_eq!(run.unwrap().stdout, b"2");
            }"#,
        ),
    ]);
    assert_eq!(project.run("score --json").exits(0).json["score"], 100.0);
    project.run("score --module tool/src/main.rs").exits(4).says("give -p e2e -p tool -p app");
}
