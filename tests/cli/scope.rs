//! The canary: what is proven, and what a refusal says.

use crate::support::{FEES, MANIFEST, Project};

#[test]
fn a_module_with_no_tests_is_a_fine_scope() {
    let project = Project::with_module("pub fn fee() -> u32 { 5 }\n");
    let before = project.files();
    let ran = project.run("scope --json --module shop::fees").exits(0);
    assert_eq!((&ran.json["verdict"], &ran.json["place"]), (&"proved".into(), &"src/fees.rs".into()));
    assert!(project.files() == before);
}

#[test]
#[ignore = "slow"]
fn a_name_that_fits_several_packages_lists_them() {
    let project = Project::new(&[
        ("Cargo.toml", "[workspace]\nmembers = [\"a\", \"b\"]\nresolver = \"2\""),
        ("a/Cargo.toml", &MANIFEST.replace("shop", "a")),
        ("a/src/lib.rs", "pub mod fees;"),
        ("a/src/fees.rs", FEES),
        ("b/Cargo.toml", &MANIFEST.replace("shop", "b")),
        ("b/src/lib.rs", "pub mod fees;"),
        ("b/src/fees.rs", FEES),
    ]);
    for name in ["src/fees.rs", "fees"] {
        project
            .run(&format!("scope --module {name}"))
            .exits(4)
            .says("ambiguous")
            .says("a/src/fees.rs")
            .says("b/src/fees.rs");
    }
    project.run("scope --module fee*.rs").exits(0).says("a/src/fees.rs can be").says("b/src/fees.rs can be");
    assert_eq!(
        project.run("scope --json --module src/fees.rs -p b").exits(0).json["module"],
        "b/src/fees.rs"
    );
}

#[test]
fn each_refusal_gives_cause_and_next_step() {
    let project = Project::with_module("#[cfg(feature = \"extra\")]\npub fn fee() -> u32 { 5 }");
    project.write("Cargo.toml", format!("{MANIFEST}[features]\nextra = []\ngated = []"));
    project.write(
        "src/lib.rs",
        "pub mod fees;\n#[cfg(feature = \"gated\")]\npub mod gated;\n#[cfg(test)]\nmod checks;\n#[cfg_attr(any(), mutants::skip)]\npub mod spared;",
    );
    for file in ["src/gated.rs", "src/orphan.rs", "src/checks.rs", "src/spared.rs"] {
        project.write(file, FEES);
    }
    let cases = [
        ("src/fess.rs", "nearest files are:\n  src/fees.rs"),
        ("src/lib.rs", "yields no mutants"),
        ("src/checks.rs", "is test or build code"),
        ("src/orphan.rs", "no `mod` line"),
        ("src/spared.rs", "its module is marked #[mutants::skip]"),
        ("src/gated.rs", "--features gated"),
        ("src/fees.rs", "--features extra"),
    ];
    for (module, words) in cases {
        let ran = project.run(&format!("score --json --module {module}")).exits(4).says(words);
        assert_eq!((&ran.json["verdict"], &ran.json["score"]), (&"refused".into(), &().into()));
    }
}

#[test]
fn a_red_suite_is_refused_by_name_before_any_spending() {
    let project = Project::with_module(&FEES.replace("fee(10), 5", "fee(10), 6"));
    let ran = project.harden("", &[]).exits(4).says("fees::tests::small_orders_pay fails");
    assert!(!ran.run_dir().join("rounds").exists());
    project.write("src/lib.rs", "pub mod fees;\nfn f() -> u8 { \"\" }");
    project.run("scope --module fees").exits(4).says("mismatched types");
}

#[test]
#[ignore = "slow"]
fn a_place_whose_tests_would_not_count_is_refused() {
    let project = Project::with_module(FEES);
    project.write("Cargo.toml", format!("{MANIFEST}autotests = false"));
    project
        .run("scope --module fees --place tests/new.rs")
        .exits(4)
        .says("a new test in tests/new.rs is not built");
    project.write("Cargo.toml", format!("{MANIFEST}[lib]\ntest = false"));
    project.run("scope --module fees --place inline").exits(4).says("a new test in src/fees.rs is not");
    project.run("scope --module fees --place tests/new.rs").exits(0);
}
