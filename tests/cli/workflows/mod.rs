//! `action.yml` and the example workflows.

mod runner;

use std::path::Path;

use serde_json::json;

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
        &format!(
            "if [ \"$2\" = list ]; then {list}; else {{ echo \"$@\"; cat \"${{10}}\"; }} > '{offer}'; fi"
        ),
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
        (runner.workflow(PULL_REQUEST, &["score"]), runner.log)
    };
    let (failed, log) = pull_request(
        "due",
        "#[cfg(test)]",
        "pub fn is_due(paid: u16) -> bool {\n    paid < 100\n}\n\n#[cfg(test)]",
    );
    assert!(failed.is_empty() && log.contains("no earlier run"), "{log}");
    assert!(log.contains("::warning file=till/src/change.rs,line=6,") && !log.contains("in fee"), "{log}");
    assert!(log.contains("## crucible: score 0.0% in `till/src/change.rs, changed lines`"), "{log}");
    assert!(project.outside().join("artifacts/mutation-report/report.html").exists());

    project.git("branch --force main due");
    let (before, mut night) = (project.git("rev-parse main"), Runner::new(&project, "main"));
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
        let steps = json!([{"uses": "actions/checkout@v4"}, {"uses": ACTION, "with": with}]);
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
    run(project.command(actionlint.to_str().unwrap()).args([PULL_REQUEST, NIGHTLY]).current_dir(repository))
        .exits(0);
    project.edit(".github/workflows/pull-request.yml", "ratchet:", "ratchit:");
    lint().exits(1).says("ratchit");
    run(project.command("shellcheck").args(["action/install.sh", "action/run.sh"]).current_dir(repository))
        .exits(0);
}
