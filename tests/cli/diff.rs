//! `--in-diff`.

use std::collections::BTreeSet;

use crate::support::{BOUNDARY, FEES, Project, Ran};

fn lines(ran: &Ran) -> BTreeSet<(&str, u64)> {
    let narrow = ran.list("mutants").iter().filter(|mutant| mutant["operator"] != "result");
    narrow.map(|mutant| (mutant["file"].as_str().unwrap(), mutant["line"].as_u64().unwrap())).collect()
}

#[test]
#[ignore = "slow"]
fn only_what_the_branch_changed_is_judged_by_revision_or_by_file() {
    let project = Project::workspace().in_git();
    project.edit("till/src/change.rs", "(paid) - ", "(paid) + 0 - ");
    project.git("commit --quiet --all --message=elsewhere");
    project.git("switch --quiet --create feature HEAD~");
    project.edit("shop/src/fees.rs", "        5\n", "        2 + 3\n");
    project.edit("shop/src/lib.rs", "pub mod fees;", "pub mod fees;\npub mod né;");
    project.edit("shop/src/lib.rs", "pub mod né;", "#[path = \"né w.rs\"]\npub mod new;");
    project.write("shop/src/né w.rs", "pub fn twice(n: u8) -> u8 {\n    n * 2\n}\n");
    let index = project.files();
    let by_revision = project.run("score --json --in-diff main").exits(0);
    assert_eq!(lines(&by_revision), [("shop/src/fees.rs", 3), ("shop/src/né w.rs", 2)].into());
    assert!(project.files() == index);

    project.git("add --all");
    let diff = project.git("diff --cached");
    project.write(
        "saved.diff",
        format!("\u{feff}Here is the change.\n\n{}", diff.trim_end().replace('\n', " \r\n")),
    );
    assert_eq!(project.run("score --json --in-diff saved.diff").exits(0).statuses(), by_revision.statuses());

    project.edit("shop/src/fees.rs", "pub fn", "\npub fn");
    project.run("score --in-diff saved.diff").exits(64).says("does not fit shop/src/fees.rs");
    project.run("score --in-diff Cargo.toml").exits(64).says("is no unified diff");
    project.run("score --in-diff mian").exits(64).says("git cannot compare");
}

#[test]
fn a_change_inside_a_submodule_is_seen() {
    let project = Project::workspace();
    project.git("init --quiet --initial-branch=main");
    project.git("commit --quiet --allow-empty --message=empty");
    for line in ["init --quiet", "add --all", "commit --quiet --message=first"] {
        project.git(&format!("-C shop {line}"));
    }
    project.git("add --all");
    project.git("commit --quiet --message=first");
    let list = |source: &str| project.run(&format!("list --json --in-diff {source}"));
    assert!(lines(&list("HEAD~").exits(0)).contains(&("shop/src/fees.rs", 2)));

    project.edit("shop/src/fees.rs", "        5\n", "        2 + 3\n");
    let changed = BTreeSet::from([("shop/src/fees.rs", 3)]);
    assert_eq!(lines(&list("main").exits(0)), changed);
    project.git("-C shop commit --quiet --all --message=second");
    project.git("commit --quiet --all --message=second");
    project.write("../whole.diff", project.git("diff --submodule=diff HEAD~"));
    for source in ["HEAD~", "HEAD~..HEAD", "../whole.diff"] {
        assert_eq!(lines(&list(source).exits(0)), changed, "{source}");
    }
    project.write("../short.diff", project.git("diff --submodule=short HEAD~"));
    list("../short.diff").exits(64).says("inside the submodule shop");
}

#[test]
fn a_diff_with_nothing_to_mutate_says_so_and_passes_no_floor() {
    let project = Project::workspace();
    project.write("crucible.toml", "[[critical]]\nmodule = \"shop/src/fees.rs\"\n");
    let project = project.in_git();
    project.edit("shop/src/fees.rs", "    if total", "    // Small orders.\n    if total");
    project.edit("shop/src/fees.rs", "fee(10), 5);", "fee(10), 5);\n assert_eq!(fee(11), 5);");
    project.edit("till/src/change.rs", " - ", " + ");
    project.write("shop/src/fees.rs", project.read("shop/src/fees.rs").replace('\n', "\r\n"));
    project.write("empty.diff", "");
    for source in ["main", "empty.diff"] {
        let ran = project
            .run(&format!("score --json --in-diff {source}"))
            .exits(0)
            .says("the diff has nothing to mutate");
        assert!(
            ran.json["score"].is_null()
                && ran.list("mutants").is_empty()
                && !ran.stderr.contains("Copying the project")
        );
        project.run(&format!("score --in-diff {source} --fail-under 0")).exits(4).says("never a pass");
    }
    project
        .run("harden --in-diff main")
        .exits(0)
        .says("till/src/change.rs has changed, but is not among")
        .says("No score: the diff has nothing to mutate");
    project.run("report --format markdown").exits(0).says("## crucible: the diff has nothing to mutate");
}

/// `fee` has a test of its boundary in a file of its own, and `tax` a unit test and a doctest.
fn well_tested() -> Project {
    let project = Project::with_module(FEES);
    project.write(
        "src/lib.rs",
        "pub mod fees;\npub mod tax;\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn tenth() {\n        \
         assert_eq!(crate::tax::tax(30), 3);\n    }\n}\n",
    );
    project.write(
        "src/tax.rs",
        "pub fn tax(net: u32) -> u32 {\n    net / 10\n}\n\n/// ```\n/// assert_eq!(shop::tax::twice(3), 6);\n/// ```\n\
         pub fn twice(n: u32) -> u32 {\n    n * 2\n}\n",
    );
    project.write("tests/edge.rs", format!("use shop::fees::fee;\n{BOUNDARY}\n"));
    project.in_git()
}

/// The result runs the ratchet on the edits that follow, expects an exit code, and takes the edits back.
fn commit_and_score(project: &Project) -> impl Fn(i32) -> Ran {
    project.git("add --all");
    project.git("commit --quiet --message=night");
    project.write("../night.json", project.run("score --json").exits(0).file("result.json"));
    |code| {
        let ran = project.run("score --json --in-diff HEAD --compare ../night.json --ratchet").exits(code);
        project.git("checkout --quiet .");
        ran
    }
}

fn functions(ran: &Ran) -> BTreeSet<&str> {
    ran.column("mutants", "function").into_iter().collect()
}

#[test]
#[ignore = "slow"]
fn a_deleted_test_brings_in_the_code_that_it_reached_and_fails_the_ratchet() {
    let project = well_tested();
    let night = project.run("score --json").exits(0);
    project.write("../night.json", night.file("result.json"));
    project.git("rm --quiet tests/edge.rs");
    project.write("../saved.diff", project.git("diff HEAD"));
    for source in ["main", "../saved.diff"] {
        let ran = project
            .run(&format!("score --json --in-diff {source} --compare ../night.json --ratchet"))
            .exits(1);
        assert_eq!(functions(&ran), ["fee"].into());
        assert_eq!(ran.json["weakened_tests"], serde_json::json!(["free_from_fifty in tests/edge.rs"]));
        assert_eq!(ran.json["comparison"]["new_survivors"].as_array().unwrap().len(), 5);
        assert_eq!(ran.mutant("0 with 1")["status"], "unreached");
    }
}

#[test]
#[ignore = "slow"]
fn a_weakened_test_is_traced_as_it_was() {
    let project = well_tested();
    for (file, old, new, function) in [
        ("src/lib.rs", "assert_eq!(crate::tax::tax(30), 3);", "", "tax"),
        ("src/tax.rs", "assert_eq!(shop::tax::twice(3), 6)", "assert!(shop::tax::twice(3) > 0)", "twice"),
        ("src/fees.rs", "#[test]", "#[test]\n#[ignore]", "fee"),
    ] {
        project.edit(file, old, new);
        let ran = project.run("score --json --in-diff HEAD").exits(0);
        assert_eq!(functions(&ran), [function].into(), "{}", ran.stderr);
        // The test that is now ignored never took the other branch.
        assert!(!lines(&ran).contains(&("src/fees.rs", 5)));
        assert_eq!(ran.json["score"] == 100.0, function == "fee");
        project.git("checkout --quiet .");
    }
}

#[test]
#[ignore = "slow"]
fn where_the_earlier_tests_do_not_pass_all_that_they_could_reach_is_judged() {
    let project = well_tested();
    project.edit("tests/edge.rs", "(5, 0)", "(5, 1)");
    project.git("commit --quiet --all --message=red");
    project.git("rm --quiet tests/edge.rs");
    let ran = project.run("score --json --in-diff HEAD").exits(0).says("cannot be run as they were");
    assert_eq!(functions(&ran), ["fee", "tax", "twice"].into());

    project.write("tests/edge.rs", "#[test] fn {");
    project.git("add --all");
    project.git("commit --quiet --message=broken");
    project.write("tests/edge.rs", "");
    assert_eq!(functions(&project.run("score --json --in-diff HEAD").exits(0)), functions(&ran));
}

#[test]
#[ignore = "slow"]
fn a_test_is_missed_when_it_moves_out_of_sight_or_its_function_is_renamed() {
    let project = well_tested();
    project.write("tests/off/keep", "");
    project.git("mv tests/edge.rs tests/off/edge.rs");
    assert_eq!(functions(&project.run("score --json --in-diff HEAD").exits(0)), ["fee"].into());
    project.git("reset --quiet --hard");

    project.edit("src/tax.rs", "pub fn tax(", "pub fn levy(");
    project.edit("src/lib.rs", "assert_eq!(crate::tax::tax(30), 3);", "crate::tax::levy(30);");
    project.write("tests/new.rs", "#[test] fn runs() { shop::tax::levy(1); }");
    assert_eq!(functions(&project.run("score --json --in-diff HEAD").exits(0)), ["levy"].into());
}

#[test]
#[ignore = "slow"]
fn a_ratchet_follows_test_data_manifests_and_tests_that_are_edited_beside_code() {
    let project = well_tested();
    let from_data = "#[test]\nfn listed() {\n    for line in std::fs::read_to_string(\"specs/fees.txt\").unwrap().lines() {\n        \
        let (total, due) = line.split_once(' ').unwrap();\n        \
        assert_eq!(shop::fees::fee(total.parse().unwrap()).to_string(), due);\n    }\n}\n";
    project.write("tests/edge.rs", from_data);
    project.write("specs/fees.txt", "49 5\n50 0\n");
    project.write("NOTES.txt", "Fees are fair.\n");
    project.write("tests/logo.png", b"\0\x01");
    let ratchet = commit_and_score(&project);
    let ratchet = |code| Vec::from_iter(functions(&ratchet(code))).join(" ");

    project.edit("specs/fees.txt", "50 0\n", "");
    assert_eq!(ratchet(1), "fee");
    project.edit("src/lib.rs", "assert_eq!(crate::tax::tax(30), 3);", "assert!(crate::tax::tax(30) < 999);");
    project.edit("src/tax.rs", "n * 2", "2 * n");
    assert_eq!(ratchet(1), "tax twice");
    project.write("Cargo.toml", format!("{}[lib]\ndoctest = false\n", project.read("Cargo.toml")));
    assert_eq!(ratchet(1), "fee tax twice");
    project.write("tests/logo.png", b"\0\x02");
    assert_eq!(ratchet(0), "fee tax twice");
    project.edit("NOTES.txt", "fair", "low");
    assert_eq!(ratchet(0), "");
}

#[test]
#[ignore = "slow"]
fn a_ratchet_follows_a_dropped_call_a_new_cfg_and_a_narrower_suite() {
    let project = well_tested();
    let root = "pub mod fees;\npub mod tax;\npub fn due(net: u32) -> u32 {\n    tax::tax(net)\n}\n";
    project.write("src/lib.rs", root);
    project.write("tests/due.rs", "#[test]\nfn tenth() {\n    assert_eq!(shop::due(30), 3);\n}\n");
    project.write("Cargo.toml", format!("{}[features]\nextra = []\n", project.read("Cargo.toml")));
    let critical = "[[critical]]\nmodule = \"src/tax.rs\"\nfail_under = 0\n";
    project.write("crucible.toml", critical);
    let ratchet = commit_and_score(&project);

    project.edit("src/lib.rs", "tax::tax(net)", "net / 10");
    assert_eq!(functions(&ratchet(1)), ["tax"].into());
    project.write("crucible.toml", format!("cargo_args = [\"--lib\"]\n{critical}"));
    assert_eq!(functions(&ratchet(1)), ["tax", "twice"].into());
    project.write("src/lib.rs", "pub mod fees;\n#[cfg(feature = \"extra\")]\npub mod tax;\n");
    project.write("tests/due.rs", "");
    ratchet(4).says("src/tax.rs is not compiled");
    project.write("src/lib.rs", "pub mod fees;\npub mod tax;\n");
    project.write("tests/due.rs", "");
    project.write("src/tax.rs", format!("#![cfg(feature = \"extra\")]\n{}", project.read("src/tax.rs")));
    ratchet(4).says("--features extra");
}

#[test]
#[ignore = "slow"]
fn a_floor_is_held_against_the_changed_lines_whatever_else_the_ratchet_judges() {
    let project = well_tested();
    project.write("crucible.toml", "[[critical]]\nmodule = \"src/fees.rs\"\nfail_under = 60\n");
    project.write("src/fees.rs", project.read("src/fees.rs") + "pub fn spare() -> bool { true }\n");
    project.write("src/tax.rs", project.read("src/tax.rs") + "pub fn uses(spare: u8) -> u8 { spare }\n");
    let ratchet = commit_and_score(&project);

    project.edit("src/tax.rs", "(spare: u8) -> u8 { spare }", "() {}");
    assert_eq!(ratchet(0).mutant("false in spare")["outside_floor"], true);
    project.write("src/fees.rs", project.read("src/fees.rs") + "pub fn late() -> bool { true }\n");
    project.git("rm --quiet tests/edge.rs");
    project.write(
        "tests/edge.rs",
        format!("use shop::fees::fee;\n{}", BOUNDARY.replacen("#[test]", "#[test]\n#[inline]", 1)),
    );
    project.run("score --in-diff HEAD").exits(1).says("below the floor of 60% on its changed lines");
}

#[test]
#[ignore = "slow"]
fn a_ratchet_follows_a_helper_of_another_file_or_member_and_passes_over_a_template() {
    let project = well_tested();
    let manifest = project.read("Cargo.toml").replace("[workspace]", "");
    project.write("Cargo.toml", format!("{manifest}[workspace]\n[dev-dependencies]\ntestkit.path = 'kit'\n"));
    project.write("kit/Cargo.toml", manifest.replace("shop", "testkit"));
    project.write("kit/src/lib.rs", "pub fn check(a: u32, b: u32) {\n    assert_eq!(a, b);\n}\n");
    project.write("tests/common/mod.rs", "pub fn tenth() -> [u32; 2] {\n    [49, 5]\n}\n");
    project.write(
        "tests/edge.rs",
        "mod common;\n#[test]\nfn t() {\n    let [a, b] = common::tenth();\n    testkit::check(shop::fees::fee(a), b);\n}\n",
    );
    let ratchet = commit_and_score(&project);

    project.edit("tests/common/mod.rs", "49", "1");
    assert!(functions(&ratchet(1)).contains("fee"));
    project.edit("kit/src/lib.rs", "assert_eq!(a, b);", "let _ = (a, b);");
    assert!(functions(&ratchet(1)).contains("fee"));
    project.write("templates/handler.rs", "fn {{name}}() { 1 }\n");
    ratchet(0);
}
