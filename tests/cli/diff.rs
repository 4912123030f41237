//! `--in-diff`.

use std::collections::BTreeSet;

use crate::support::{Project, Ran};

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
fn a_diff_with_nothing_to_mutate_says_so_and_passes_no_floor() {
    let project = Project::workspace();
    project.write("crucible.toml", "[[critical]]\nmodule = \"shop/src/fees.rs\"\n");
    let project = project.in_git();
    project.edit("shop/src/fees.rs", "    if total", "    // Small orders.\n    if total");
    project.edit("shop/src/fees.rs", "fee(10)", "fee(11)");
    project.edit("till/src/change.rs", " - ", " + ");
    project.write("empty.diff", "");
    for source in ["main", "empty.diff"] {
        let ran = project
            .run(&format!("score --json --in-diff {source}"))
            .exits(0)
            .says("the diff has nothing to mutate");
        assert!(
            ran.json["score"].is_null() && ran.list("mutants").is_empty() && !ran.stderr.contains("Building")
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
