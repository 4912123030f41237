//! The scratch copies: shared by no two runs, bounded, and easy to be rid of.

use std::process::Stdio;

use crate::support::{FEES, Project, SCORE, run};

fn homes(project: &Project) -> usize {
    std::fs::read_dir(project.outside().join("cache"))
        .unwrap()
        .flatten()
        .filter(|entry| entry.path().is_dir() && entry.file_name() != "verdicts")
        .count()
}

#[test]
#[ignore = "slow"]
fn runs_at_once_do_not_disturb_each_other_and_clean_spares_one_that_is_under_way() {
    let project = Project::with_module(FEES);
    let (asked, go) = (project.outside().join("asked"), project.outside().join("go"));
    let script = format!(
        "touch {asked:?}; until test -e {go:?}; do sleep 0.1; done; echo '{}'",
        crate::support::BOUNDARY
    );
    let mut harden = project.crucible(&[
        "oneshot",
        "--module",
        "fees",
        "--fail-under",
        "100",
        "--tester",
        "command",
        "--tester-command",
        &script,
    ]);
    let mut harden = harden.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    project.run(SCORE).scores_as_fees();
    while !asked.exists() {
        assert_eq!(harden.try_wait().unwrap(), None);
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
    project.run("resume").exits(4).says("another crucible is working on");
    project.run("clean").exits(0).says("a run is still using");
    assert_eq!(homes(&project), 1);
    std::fs::write(go, "").unwrap();
    project.run(&format!("{SCORE} --no-doctests")).scores_as_fees();
    assert!(harden.wait().unwrap().success());
    project.run("clean --all").exits(0).says("Freed");
    assert_eq!(std::fs::read_dir(project.outside().join("cache")).unwrap().count(), 0);
}

#[test]
fn a_fetched_tree_goes_when_it_has_long_been_idle() {
    let project = Project::with_module(FEES);
    let subjects = project.outside().join("cache/crucible-fetched");
    for (name, days) in [("idle", 15), ("recent", 13)] {
        std::fs::create_dir_all(subjects.join(name).join("src")).unwrap();
        let used = std::time::SystemTime::now() - std::time::Duration::from_secs(days * 24 * 60 * 60);
        std::fs::File::open(subjects.join(name)).unwrap().set_modified(used).unwrap();
    }
    project.run("score --module fees --no-doctests").exits(0);
    let left = std::fs::read_dir(subjects).unwrap().map(|tree| tree.unwrap().file_name());
    assert_eq!(Vec::from_iter(left), ["recent"]);
}

#[test]
fn the_cache_keeps_to_its_limit() {
    let (first, second) = (Project::with_module(FEES), Project::with_module(FEES));
    let score = |project: &Project, gib| {
        let mut command = project.crucible(&["score", "--module", "fees", "--no-doctests"]);
        run(command.env("CRUCIBLE_CACHE_DIR", first.outside().join("cache")).env("CRUCIBLE_CACHE_GIB", gib))
    };
    score(&first, "1").exits(0);
    score(&second, "0.001").exits(0);
    assert_eq!(homes(&first), 1);
    second.write("data/big", vec![0; 2 << 20]);
    score(&second, "0.001").exits(4).says("2.00 MiB is data").says("Raise CRUCIBLE_CACHE_GIB");
    score(&second, "lots").exits(64).says("must be a number");
}
