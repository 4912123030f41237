//! Replies as models write them: diffs, whole files, other crates' test macros, and error notices.

use crate::support::{BOUNDARY, FEES, MANIFEST, Project, fenced};

const ONCE: &str = "--critic none --no-doctests";

#[test]
#[ignore = "slow"]
fn a_diff_or_a_whole_file_keeps_its_new_test() {
    let diff = format!(
        "```diff\n--- a/src/fees.rs\n+++ b/src/fees.rs\n@@ -1,2 +1,4 @@\n         assert_eq!(fee(10), 5);\n     }}\n+{}\n }}\n```",
        BOUNDARY.replace('\n', "\n+")
    );
    let whole = FEES.replace("    #[test]", &format!("{BOUNDARY}\n    #[test]"));
    // Its own version of the code would fail the test.
    for reply in [diff, whole.clone(), whole.replace("< 50", "< 60")] {
        let ran = Project::with_module(FEES).harden(ONCE, &[&reply]).exits(0);
        assert_eq!(ran.outcomes(), [("free_from_fifty", "kept")].into(), "{reply}");
        assert!(!ran.file("tests.patch").contains("+pub fn") && ran.json["score"] == 100.0);
    }
}

#[test]
#[ignore = "slow"]
fn parameterised_and_property_tests_are_kept_without_their_wrong_cases() {
    let project = Project::with_module(
        "pub fn fee(total: u32) -> u32 { if total < 50 { 5 } else { 0 } }\n\
        pub fn net(total: u32) -> u32 { total / 2 }\npub fn gross(total: u32) -> u32 { total + 7 }\n",
    );
    let tools = "[dev-dependencies]\nrstest = { version = '0.23', default-features = false }\ntest-case = '3'\n\
        proptest = { version = '1', default-features = false, features = ['std'] }\n";
    project.write("Cargo.toml", format!("{MANIFEST}{tools}"));
    let reply = "use proptest::prelude::*;\nuse rstest::rstest;\nuse test_case::test_case;\n\n\
        #[rstest]\n#[case(49, 5)]\n#[case::wrong(3, 0)]\n#[case(50, 0)]\n#[case(70, 0)]\n\
        fn fees(#[case] total: u32, #[case] expected: u32) {\n    assert_eq!(fee(total), expected);\n}\n\n\
        #[test_case(9 => 4 ; \"odd\")]\n#[test_case(12 => 6)]\nfn halves(total: u32) -> u32 {\n    net(total)\n}\n\n\
        proptest! {\n    #[test]\n    fn adds_seven(total in 0..1000u32) {\n        prop_assert_eq!(gross(total) - total, 7);\n    }\n}\n";
    let ran = project.harden(ONCE, &[reply]).exits(0);
    let expected =
        [("adds_seven", "kept"), ("fees", "fails_on_original"), ("fees_cases", "kept"), ("halves", "kept")];
    assert_eq!(
        (ran.outcomes(), &ran.json["score"]),
        (expected.into(), &100.0.into()),
        "{}",
        ran.file("discarded.txt")
    );
    let patch = ran.file("tests.patch");
    assert!(
        patch.contains("#[case(49, 5)]") && !patch.contains("wrong") && patch.contains("deterministic()"),
        "{patch}"
    );
    assert_eq!(ran.list("confirmed").len(), 3);
    project.run("apply --except halves").exits(0).says("Added 2 tests");
    project.run("apply").exits(0).says("Added 1 test to src/fees.rs, which held 2 already");
    assert_eq!(project.files().len(), 3, "proptest has left a file");
}

#[test]
#[ignore = "slow"]
fn no_test_of_a_reply_goes_unlisted() {
    let project = Project::with_module(&FEES.replace(
        "    #[test]",
        "    macro_rules! pays { ($name:ident, $total:expr, $fee:expr) => { #[test] fn $name() { assert_eq!(fee($total), $fee); } } }\n    pays!(nothing, 0, 5);\n    #[test]",
    ));
    let reply = "```rust\npays!(fifty, 50, 0);\nfn below() { assert_eq!(fee(49), 5); }\n#[test] fn again() { assert_eq!(fee(49), 5); }\n\
        quickcheck! { fn any(n: u32) -> bool { fee(n) < 6 } }\n#[test]\nfn cut() {\n    assert!(";
    let ran = project.harden(ONCE, &[reply]).exits(0);
    let expected = [
        ("again", "redundant"),
        ("any", "uncompilable"),
        ("below", "kept"),
        ("cut", "uncompilable"),
        ("fifty", "kept"),
    ];
    assert_eq!(ran.outcomes(), expected.into());
}

#[test]
#[ignore = "slow"]
fn a_missing_import_is_taken_from_the_project_and_costs_no_call() {
    let project = Project::with_module(
        "pub fn fee(total: crate::money::Amount) -> u32 { if total.0 < 50 { 5 } else { 0 } }\n",
    );
    let amount = "{ pub struct Amount(pub u32); }";
    project.write("src/lib.rs", format!("pub mod fees;\npub mod legacy {amount}\npub mod money {amount}\n"));
    project.write(
        "tests/fees.rs",
        "#[test]\nfn builds() { let _ = shop::fees::fee; }\nmod tests {\n    use shop::fees::fee as charge;\n    use shop::money::Amount as Cents;\n\
         #[test]\n    fn small() { assert_eq!(charge(Cents(1)), 5); }\n}\n",
    );
    let reply = "#[test] fn from_fifty() { assert_eq!((charge(Cents(49)), charge(Cents(50))), (5, 0)); }";
    let ran = project.harden(&format!("{ONCE} --place tests/fees.rs"), &[reply]).exits(0);
    assert_eq!(
        (ran.outcomes(), ran.json_file("calls.json").as_array().unwrap().len()),
        ([("from_fifty", "kept")].into(), 1)
    );
}

#[test]
#[ignore = "slow"]
fn an_error_notice_is_a_failure_and_is_asked_for_again() {
    let project = Project::with_module(FEES);
    let reply = project.outside().join("reply");
    std::fs::write(&reply, "API Error: 529 Overloaded\n").unwrap();
    project.stand_in("model", &format!("cat '{}'", reply.display()));
    let ran = project.run("harden --json --module fees --tester command --tester-command model").exits(4);
    assert_eq!(ran.says("only an error notice: API Error: 529").column("rounds", "status"), ["aborted"]);
    std::fs::write(&reply, fenced(BOUNDARY)).unwrap();
    assert_eq!(project.run("resume --json").exits(0).json["verdict"], "clean");

    let waiting = project.run("harden --json --module fees --tester manual").exits(2);
    project.write(waiting.json["reply_file"].as_str().unwrap(), "You've hit your limit");
    project.run("resume").exits(4).says("holds only an error notice");
}

#[test]
#[ignore = "slow"]
fn a_table_whose_rows_share_state_is_reported_whole() {
    let project =
        Project::with_module("pub fn add(total: &mut u32, n: u32) -> u32 { *total += n; *total }\n");
    let reply = "#[test] fn running() {
        let mut sum = 0;
        for (n, total) in [(2, 2), (3, 5), (5, 11)] { assert_eq!(add(&mut sum, n), total, \"adding {n}\"); }
    }
    #[test] fn gathered() {
        let mut wrong = Vec::new();
        for (n, total) in [(6, 7), (7, 0), (8, 0)] { if add(&mut 1, n) != total { wrong.push(n); } }
        assert!(wrong.is_empty(), \"{wrong:?}\");
    }";
    let ran = project.harden(ONCE, &[reply]).exits(0);
    let messages = ran.column("suspected_bugs", "message");
    assert!(messages.iter().any(|message| message.contains("adding 5")), "{messages:?}");
    assert_eq!(Vec::from_iter(ran.outcomes().into_keys()), ["gathered", "gathered_cases", "running"]);
}

#[test]
#[ignore = "slow"]
fn an_import_named_like_a_macro_of_the_prelude_reaches_the_new_tests() {
    let code = "pub fn fee(total: u32) -> u32 { if total < 50 { 5 } else { 0 } }\n";
    let project = Project::with_module(&format!("#[cfg(test)]\nuse pretty::{{assert, assert_eq}};\n{code}"));
    project.write("Cargo.toml", format!("{MANIFEST}[dev-dependencies]\npretty.path = 'pretty'"));
    project.write("pretty/Cargo.toml", MANIFEST.replace("shop", "pretty"));
    project.write(
        "pretty/src/lib.rs",
        "#[macro_export] macro_rules! assert { ($a:expr) => { std::assert!($a) } }
        #[macro_export] macro_rules! assert_eq { ($a:expr, $b:expr) => { std::assert_eq!($a, $b) } }",
    );
    let ran = project.harden(&format!("{ONCE} --place inline"), &[BOUNDARY]).exits(0);
    assert_eq!(ran.outcomes(), [("free_from_fifty", "kept")].into());

    project.write("src/lib.rs", "pub mod fees;\npub mod tolls;\n");
    project.write("src/fees.rs", code);
    project.write("src/tolls.rs", code);
    project.write(
        "tests/all.rs",
        "use pretty::assert_eq;\nuse shop::{fees, tolls};\n\n#[test]\nfn both() {\n    assert_eq!(fees::fee(1), tolls::fee(1));\n}\n",
    );
    let replies = ["fees", "tolls"].map(|name| BOUNDARY.replace("fee(", &format!("{name}::fee(")));
    let ran = project.harden(&format!("{ONCE} --apply --module tolls"), &[&replies[0], &replies[1]]).exits(0);
    assert_eq!(ran.json["score"], 100.0);
    assert_eq!(project.read("tests/all.rs").matches("use super::assert_eq;").count(), 2);
    project.assert_cargo_test_is_clean();
}
