//! `action.yml` and the example workflows.

mod comment;
mod release;
mod runner;

use std::path::Path;

use serde_json::{Value, json};

use crate::support::{Project, run};
use runner::{ACTION, REPOSITORY, Runner};

const PULL_REQUEST: &str = "examples/workflows/pull-request.yml";
const NIGHTLY: &str = "examples/workflows/nightly.yml";
const NIGHT: [&str; 4] = ["due", "harden", "merge", "offer"];

/// With a `cargo install` that links the executable under test, and a `gh` that keeps one pull request.
fn on_github() -> Project {
    let project = Project::workspace();
    project.write("crucible.toml", "[[critical]]\nmodule = \"*/src/*.rs\"\nfail_under = 0\n");
    let (cargo, exe) = (which::which("cargo").unwrap(), env!("CARGO_BIN_EXE_crucible"));
    let install = format!("[ \"$5\" = --root ] && mkdir -p \"$6/bin\" && ln -s '{exe}' \"$6/bin\"");
    project.stand_in(
        "cargo",
        &format!("if [ \"$1\" = install ]; then {install}; else exec '{}' \"$@\"; fi", cargo.display()),
    );
    let offer = project.outside().join("offer").display().to_string();
    let list = format!("if [ -e '{offer}' ]; then echo true; else echo false; fi");
    project.stand_in(
        "gh",
        &format!("case $2 in list) {list};; create) {{ echo \"$@\"; cat \"${{10}}\"; }} > '{offer}';; esac"),
    );
    project.in_git()
}

#[test]
#[ignore = "slow"]
fn a_pull_request_a_sharded_night_its_patch_and_then_the_ratchet() {
    let project = on_github();
    let pull_request = |branch: &str, old: &str, new: &str| {
        project.git(&format!("switch --quiet --create {branch} main"));
        project.edit("till/src/change.rs", old, new);
        project.git("commit --quiet --all --message=change");
        let mut runner = Runner::new(&project, branch);
        runner.event = "pull_request";
        (runner.workflow(PULL_REQUEST, &["score"]), runner.log)
    };
    let (failed, log) = pull_request(
        "due",
        "#[cfg(test)]",
        "pub fn is_due(paid: u16) -> bool {\n    paid < 100\n}\n\n#[cfg(test)]",
    );
    assert!(failed.is_empty() && log.contains("::warning::The ratchet is off"), "{log}");
    assert!(log.contains("**The ratchet is off"), "{log}");
    assert!(log.contains("::warning file=till/src/change.rs,line=6,") && !log.contains("in fee"), "{log}");
    assert!(log.contains("## crucible: score 0.0% in `till/src/change.rs, changed lines`"), "{log}");
    assert!(project.outside().join("artifacts/mutation-report/report.html").exists());

    project.git("branch --force main due");
    let (before, mut night) = (project.git("rev-parse main"), Runner::new(&project, "main"));
    night.event = "schedule";
    assert!(night.workflow(NIGHTLY, &NIGHT).is_empty(), "{}", night.log);
    let offer = std::fs::read_to_string(project.outside().join("offer")).unwrap();
    assert!(
        offer.starts_with("pr create --head crucible/7-1 --base main") && offer.contains("100.0% after"),
        "{offer}"
    );
    assert_eq!(project.git("rev-parse main"), before);
    assert_eq!(project.git("diff --name-only main crucible/7-1"), "shop/src/fees.rs\ntill/src/change.rs\n");
    let mut next_night = Runner::new(&project, "main");
    assert!(
        next_night.workflow(NIGHTLY, &NIGHT).is_empty() && next_night.log.is_empty(),
        "{}",
        next_night.log
    );

    project.git("branch --force main crucible/7-1");
    project.git("switch --quiet main");
    project.assert_cargo_test_is_clean();
    project.run("score --fail-under 100").exits(0);
    let (failed, log) = pull_request("harmless", "paid < 100", "paid  <  100");
    assert!(failed.is_empty() && log.contains("score 100.0%"), "{log}");
    let (failed, log) = pull_request("untested", "paid < 100", "paid < 100 && paid != 7777");
    assert!(failed == ["score"] && log.contains("the ratchet fails"), "{log}");
    assert!(log.contains("::error file=till/src/change.rs,line=6,endLine=6,"), "{log}");
}

#[test]
fn an_input_never_becomes_a_command_or_a_flag() {
    let project = on_github();
    let trap = "$(touch ../hit) `touch ../hit`\"; touch ../hit; '";
    for with in [
        json!({"modules": format!("--help\n{trap}")}),
        json!({"in-diff": trap}),
        json!({"command": trap}),
        json!({"args": trap}),
    ] {
        let mut runner = Runner::new(&project, "main");
        let steps = json!([{"uses": "actions/checkout@v7"}, {"uses": ACTION, "with": with}]);
        assert!(!runner.job(&steps, &mut Default::default()), "{}", runner.log);
        assert!(
            runner.log.contains("touch ../hit") || runner.log.contains("must be score"),
            "{}",
            runner.log
        );
        assert!(!project.outside().join("hit").exists());
    }
}

#[test]
fn the_ratchet_is_on_in_any_case_and_an_unclear_value_is_refused() {
    let project = Project::new(&[("README.md", "")]).in_git();
    project.stand_in("crucible", "echo \"given: $*\"");
    for (value, passes, is_on) in [("True", true, true), ("FALSE", true, false), ("yes", false, false)] {
        let mut runner = Runner::new(&project, "main");
        let with = json!({"ratchet": value, "compare": "README.md"});
        let steps = json!([{"uses": "actions/checkout@v7"}, {"uses": ACTION, "with": with}]);
        let passed = runner.job(&steps, &mut Default::default());
        assert_eq!((passed, runner.log.contains("--ratchet")), (passes, is_on), "{}", runner.log);
    }
}

/// With a `crucible` that lists the files in its cache folder, adds a scratch copy and the verdict `$VERDICT`,
/// and ends by running `$ENDING`.
fn storing_verdicts() -> Project {
    let project = Project::new(&[("README.md", "")]);
    project.stand_in(
        "crucible",
        r#"cd "${CRUCIBLE_CACHE_DIR:?}" || exit
echo "folder: $PWD"
echo found: $(find . -type f | cut -c3- | sort)
touch scratch-copy
[ -z "$VERDICT" ] || { mkdir -p verdicts && touch "verdicts/$VERDICT"; }
eval "$ENDING""#,
    );
    project.in_git()
}

/// Runs the action on a new machine. Gives whether it passed, and the files that crucible found in its cache.
fn store(runner: &mut Runner, verdict: &str, with: Value) -> (bool, String) {
    let steps =
        json!([{"uses": "actions/checkout@v7"}, {"uses": ACTION, "with": with, "env": {"VERDICT": verdict}}]);
    runner.log.clear();
    let passed = runner.job(&steps, &mut Default::default());
    let found = runner.log.lines().find_map(|line| line.strip_prefix("found:")).expect(&runner.log);
    (passed, found.trim().to_owned())
}

#[test]
fn verdicts_are_carried_only_from_events_that_run_the_repositorys_own_code() {
    let project = storing_verdicts();
    let mut runner = Runner::new(&project, "main");
    assert_eq!(store(&mut runner, "push", json!({})), (true, String::new()));
    let temp = project.outside().canonicalize().unwrap().join("temp");
    assert!(runner.log.contains(&format!("folder: {}/", temp.display())), "{}", runner.log);
    for event in ["pull_request", "pull_request_target", "workflow_run", "schedule"] {
        runner.event = event;
        assert_eq!(store(&mut runner, event, json!({})), (true, "verdicts/push".to_owned()), "{event}");
    }
    runner.event = "workflow_dispatch";
    store(&mut runner, "workflow_dispatch", json!({}));
    assert_eq!(
        store(&mut runner, "", json!({})).1,
        "verdicts/push verdicts/schedule verdicts/workflow_dispatch"
    );
}

#[test]
fn verdicts_are_saved_after_a_failed_gate_or_a_cancellation_but_not_when_there_are_none() {
    let project = storing_verdicts();
    let mut runner = Runner::new(&project, "main");
    store(&mut runner, "", json!({}));
    assert!(runner.saved_keys().is_empty());
    for (verdict, ending) in [("failed", "exit 1"), ("stopped", "touch \"$RUNNER_TEMP/cancelled\"; exit 130")]
    {
        runner.env.insert("ENDING".to_owned(), ending.to_owned());
        assert!(!store(&mut runner, verdict, json!({})).0);
    }
    assert_eq!(store(&mut runner, "", json!({})).1, "verdicts/failed verdicts/stopped");
}

#[test]
fn a_shard_gets_its_own_verdicts_back_and_another_job_the_latest() {
    let project = storing_verdicts();
    let mut runner = Runner::new(&project, "main");
    store(&mut runner, "first", json!({"shard": "0/2"}));
    store(&mut runner, "second", json!({"shard": "1/2"}));
    let key = &runner.saved_keys()[1];
    assert!(key.starts_with("crucible-verdicts-Linux-X64-") && key.contains("-job-1of2-7-1-"), "{key}");
    runner.event = "pull_request";
    assert_eq!(store(&mut runner, "", json!({"shard": "0/2"})).1, "verdicts/first");
    assert_eq!(store(&mut runner, "", json!({})).1, "verdicts/first verdicts/second");
}

#[test]
fn the_users_own_cache_folder_is_used() {
    let project = storing_verdicts();
    let (mut runner, own) = (Runner::new(&project, "main"), project.outside().join("own cache"));
    runner.env.insert("CRUCIBLE_CACHE_DIR".to_owned(), own.display().to_string());
    store(&mut runner, "first", json!({}));
    std::fs::remove_dir_all(&own).unwrap();
    assert_eq!(store(&mut runner, "", json!({})).1, "verdicts/first");
    assert!(own.join("verdicts/first").exists());
}

#[test]
#[ignore = "needs .ci/tools"]
fn actionlint_and_shellcheck_find_nothing() {
    let (project, repository) = (Project::new(&[]), Path::new(REPOSITORY));
    let read = |file: &str| std::fs::read_to_string(repository.join(file)).unwrap();
    project.git("init --quiet");
    project.write("action.yml", read("action.yml"));
    // As a local action, it has its inputs and outputs checked too.
    project.write(".github/workflows/pull-request.yml", read(PULL_REQUEST).replace(ACTION, "./"));
    project.write(".github/workflows/nightly.yml", read(NIGHTLY).replace(ACTION, "./"));
    let actionlint =
        which::which("actionlint").unwrap_or(repository.join("tests/tools/conda/bin/actionlint"));
    let lint = || run(&mut project.command(actionlint.to_str().unwrap()));
    assert_eq!(lint().stdout, "");
    run(project
        .command(actionlint.to_str().unwrap())
        .args([PULL_REQUEST, NIGHTLY, ".github/workflows/release.yml"])
        .current_dir(repository))
    .exits(0);
    project.edit(".github/workflows/pull-request.yml", "ratchet:", "ratchit:");
    lint().exits(1).says("ratchit");
    run(project
        .command("shellcheck")
        .args(["comment", "install", "release", "run", "verdicts"].map(|name| format!("action/{name}.sh")))
        .args([".ci/package", ".ci/other-systems"])
        .current_dir(repository))
    .exits(0);
}
