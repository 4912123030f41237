//! `--shard` and `merge`.

use crate::support::{FEES, Project, Ran, fenced, run};

fn merge(project: &Project, shards: &[&Ran], flags: &[&str]) -> Ran {
    run(project.crucible(&["merge", "--json"]).args(flags).args(shards.iter().map(|shard| shard.run_dir())))
}

#[test]
#[ignore = "slow"]
fn even_shards_merge_to_the_unsharded_verdicts_and_nothing_else_merges() {
    let project = Project::workspace();
    project.write(
        "crucible.toml",
        "[[critical]]\nmodule = \"fees\"\n[[critical]]\nmodule = \"change\"\nfail_under = 10",
    );
    let whole = project.run("score --json").exits(1);
    // A shard is not held to the module's floor.
    let [a, b, c] = [0, 1, 2].map(|index| project.run(&format!("score --json --shard {index}/3")).exits(0));
    assert!(a.list("mutants").len().abs_diff(c.list("mutants").len()) <= 1);
    let merged = merge(&project, &[&c, &a, &b], &[]).exits(1);
    assert_eq!((merged.statuses(), &merged.json["score"]), (whole.statuses(), &whole.json["score"]));
    merge(&project, &[&a, &b, &c], &["--fail-under", "50"]).exits(0);

    merge(&project, &[&a, &c], &[]).exits(4).says("a shard is missing: 1/3");
    merge(&project, &[&a, &b, &b, &c], &[]).exits(4).says("shard 1/3 is repeated");
    merge(&project, &[&a, &b, &whole], &[]).exits(4).says("is no shard");
    let empty =
        project.run("score --json --shard 99/100").exits(0).says("shard 99/100 has nothing to mutate");
    merge(&project, &[&a, &b, &empty], &[]).exits(4).says("the number of shards");
    let other = project.run("score --json --shard 2/3 --no-doctests").exits(0);
    merge(&project, &[&a, &b, &other], &[]).exits(4).says("`no_doctests` (false and true)");
    project.edit("shop/src/fees.rs", "fee(10)", "fee(49)");
    let later = project.run("score --json --shard 2/3").exits(0);
    merge(&project, &[&a, &b, &later], &[]).exits(4).says("the text of shop/src/fees.rs");
    std::fs::remove_dir_all(b.run_dir().join("parts")).unwrap();
    merge(&project, &[&a, &b, &c], &[]).exits(4).says("do not hold every mutant");
    project.run("score --shard 3/3").exits(64).says("counts from 0");
}

#[test]
#[ignore = "slow"]
fn shards_whose_tests_clash_give_one_patch_that_is_credited_with_all_it_kills() {
    let project = Project::with_module(
        &(FEES.split("#[cfg").next().unwrap().to_owned()
            + "pub fn tip(total: u32) -> u32 {\n    total / 10 + 1\n}\n"),
    );
    // Each has a helper and a test of the same name. The first shard's also kills the second's survivors.
    let replies = [
        "fn of(total: u32) -> (u32, u32) { (fee(total), tip(total)) }\n#[test]\nfn edge() { assert_eq!((of(49), of(50)), ((5, 5), (0, 6))); }",
        "fn of() -> u32 { 99 }\n#[test]\nfn edge() { assert_eq!(tip(of()), 10); }",
    ];
    let [a, b] = [0, 1].map(|index| {
        project.write(format!("shard-{index}.log"), "");
        project.harden(&format!("--rounds 0 --shard {index}/2"), &[&fenced(replies[index])]).exits(0)
    });
    let merged = merge(&project, &[&a, &b], &[]).exits(0);
    assert_eq!(merged.outcomes(), [("edge", "kept"), ("edge_2", "redundant")].into());
    assert_eq!(merged.list("rounds").len(), 2);
    assert!(merged.run_dir().join("shards/1/parts/1-fees/rounds/00-tester.reply.md").exists());

    project.run("apply").exits(0).says("Added 1 test to src/fees.rs");
    project.assert_cargo_test_is_clean();
    project.run("verify").exits(0);
    assert_eq!(project.run("score --json --module fees").exits(0).statuses(), merged.statuses());
}

#[test]
#[ignore = "slow"]
fn a_run_that_is_too_large_is_refused_before_any_build_and_names_shards() {
    let project = Project::with_module("");
    let function =
        |n| format!("pub fn f{n}(a: i64) -> i64 {{ if a < 9 + 7 {{ a * 3 - 2 }} else {{ a / 2 + 5 }} }}\n");
    for module in 0..40 {
        project.write(format!("src/m{module}.rs"), String::from_iter((0..100).map(function)));
    }
    project.write("src/lib.rs", String::from_iter((0..40).map(|module| format!("pub mod m{module};\n"))));
    let ran = project.run("score -v").exits(4).says("at most 100000").says("--shard 0/3");
    assert!(!ran.stderr.contains("Copying the project"));
}

#[test]
#[ignore = "slow"]
fn a_merged_run_names_code_that_a_feature_leaves_out_and_a_stale_acceptance() {
    let project = Project::with_module(FEES);
    project
        .write("src/lib.rs", "pub mod fees;\npub mod extra;\nfn f() { #[path = \"inner.rs\"] mod inner; }\n");
    project.write("src/inner.rs", "pub fn is_on() -> bool { true }\n");
    project.write("src/extra.rs", "#[cfg(feature = \"extra\")]\npub fn is_on() -> bool { true }\n");
    project.write("crucible.toml", "[[accepted]]\nid = \"0123456789ab\"\nreason = \"gone\"\n");
    for shard in 0..2 {
        project.run(&format!("score --lib --runs-dir ../shards --shard {shard}/2")).exits(0);
    }
    let merged = project.run("merge --json ../shards").exits(0).says("STALE_ACCEPTANCE");
    assert_eq!(merged.column("left_out", "file"), ["src/extra.rs", "src/inner.rs"]);
}
