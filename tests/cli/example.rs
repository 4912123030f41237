//! The README's example, and the run that was recorded on it.

use std::path::Path;

use serde_json::Value;

use crate::support::{Project, run};

/// The example and its recorded run, where they are in this repository.
pub fn checkout() -> Project {
    let project = Project::new(&[]);
    for folder in ["examples/invoice", "runs/invoice"] {
        for (path, bytes) in Project::copy_of(folder).files() {
            project.write(Path::new(folder).join(path), bytes);
        }
    }
    project.write("rustfmt.toml", include_str!("../../rustfmt.toml"));
    project
}

#[test]
#[ignore = "slow"]
fn the_readmes_command_prints_what_the_readme_shows() {
    let (project, readme) = (checkout(), include_str!("../../README.md"));
    let screen = project
        .run(readme.lines().find_map(|line| line.strip_prefix("cargo run -- ")).unwrap())
        .exits(0)
        .stdout;
    let shown = readme.split("```text\n").nth(1).unwrap().split("```").next().unwrap();
    assert_eq!(shown.lines().find(|line| !screen.contains(line) && !line.contains('…')), None, "{screen}");
}

#[test]
#[ignore = "slow"]
fn the_recorded_run_replays_to_the_same_result() {
    let project = checkout();
    let ran = project
        .run("harden examples/invoice --module src/money.rs --replay runs/invoice --no-witnesses --json")
        .exits(0);
    let recorded: Value = serde_json::from_str(&project.read("runs/invoice/result.json")).unwrap();
    for key in ["verdict", "score", "counts", "baseline_counts"] {
        assert_eq!(ran.json[key], recorded[key], "{key}");
    }
    // Which old test kills first depends on timing, and the wording of messages on the toolchain.
    let fields = [
        ("mutants", ["id", "status", "baseline_status"]),
        ("tests", ["name", "outcome", "kills"]),
        ("suspected_bugs", ["test", "location", "fixed_by"]),
    ];
    for (key, fields) in fields {
        // Suspected bugs are ranked otherwise than when the run was recorded.
        let picked = |report: &Value| {
            let entries = report[key].as_array().unwrap().iter();
            let mut picked =
                Vec::from_iter(entries.map(|entry| fields.map(|field| entry[field].to_string())));
            picked.sort();
            picked
        };
        assert_eq!(picked(&ran.json), picked(&recorded), "{key}");
    }
    assert_eq!(ran.file("tests.patch"), project.read("runs/invoice/tests.patch"));
}

#[test]
fn the_recorded_run_opens_and_applies() {
    let project = checkout();
    project.run("resume runs/invoice").exits(0).says("58.2% before, 100.0% after, with 9 new tests");
    project.run("apply runs/invoice").exits(0);
    run(project.command("cargo").args(["test", "--manifest-path", "examples/invoice/Cargo.toml"]))
        .exits(0)
        .says("12 passed");
}

#[test]
#[ignore = "slow"]
fn a_run_that_stopped_before_its_result_is_finished_from_its_state() {
    let project = checkout();
    std::fs::remove_file(project.root.join("runs/invoice/result.json")).unwrap();
    let patch = project.read("runs/invoice/tests.patch");
    let ran = project.run("resume --json runs/invoice").exits(0);
    assert_eq!((&ran.json["verdict"], ran.file("tests.patch")), (&"clean".into(), patch));
}
