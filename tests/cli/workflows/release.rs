//! A release's archive, and the action that takes it.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::runner::{ACTION, REPOSITORY, Runner};
use crate::support::{Project, run};

const TARGET: &str = "x86_64-unknown-linux-gnu";
const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Fills one of the templates that cargo-binstall reads from Cargo.toml.
fn binstall(key: &str, repo: &Path) -> String {
    let manifest: toml::Table = include_str!("../../../Cargo.toml").parse().unwrap();
    let values = [
        ("repo", repo.to_str().unwrap()),
        ("name", env!("CARGO_PKG_NAME")),
        ("version", VERSION),
        ("target", TARGET),
        ("bin", "crucible"),
    ];
    let template = manifest["package"]["metadata"]["binstall"][key].as_str().unwrap().to_owned();
    values.iter().fold(template, |text, (name, value)| text.replace(&format!("{{ {name} }}"), value))
}

/// Publishes a `crucible` that runs `script`, and gives the path of its archive. A build gives one that says so.
fn released(project: &Project, script: &str) -> PathBuf {
    let (bin, built) = (project.outside().join("bin"), project.outside().join("built"));
    std::fs::create_dir_all(&built).unwrap();
    for (name, script, folder) in [
        ("crucible", script, &*built),
        ("cargo-crucible", script, &built),
        ("compiled", "echo compiled", project.outside()),
    ] {
        project.stand_in(name, script);
        std::fs::rename(bin.join(name), folder.join(name)).unwrap();
    }
    let compiled = project.outside().join("compiled");
    project.stand_in(
        "cargo",
        &format!("mkdir -p \"$6/bin\" && ln -s '{}' \"$6/bin/crucible\"", compiled.display()),
    );
    let archive = PathBuf::from(binstall("pkg-url", &project.outside().join("server/OWNER/crucible")));
    let package = format!("{REPOSITORY}/.ci/package");
    run(project.command(&package).arg(TARGET).arg(built).arg(archive.parent().unwrap())).exits(0);
    archive
}

fn log_of_action(project: &Project) -> String {
    let mut runner = Runner::new(project, "main");
    assert!(runner.job(&json!([{"uses": ACTION}]), &mut Default::default()), "{}", runner.log);
    runner.log
}

#[test]
#[ignore = "needs .ci/tools"]
fn the_action_takes_the_archive_that_binstall_would() {
    let project = Project::new(&[]);
    let archive = released(&project, "echo released");
    run(project.command("tar").arg("-tzf").arg(archive)).exits(0).says(&binstall("bin-dir", Path::new("")));
    assert_eq!(log_of_action(&project), "released\nreleased\n");
}

#[test]
#[ignore = "needs .ci/tools"]
fn it_builds_where_the_archive_is_damaged_missing_of_other_sources_or_does_not_run() {
    let project = Project::new(&[]);
    released(&project, "exit 127");
    assert_eq!(log_of_action(&project), "compiled\n");

    let archive = released(&project, "echo released");
    let shell = |line: &str| {
        let name = archive.file_stem().unwrap();
        run(project.command("sh").args(["-ec", line]).env("N", name).current_dir(archive.parent().unwrap()))
            .exits(0)
    };
    shell("tar -xzf $N.tgz; echo other > $N/SOURCE; tar -czf $N.tgz $N");
    let log = log_of_action(&project);
    assert!(
        log.contains("does not fit its checksum") && !log.contains("released") && log.ends_with("compiled\n"),
        "{log}"
    );
    shell("shasum -a 256 $N.tgz > $N.tgz.sha256");
    assert_eq!(log_of_action(&project), "compiled\n");
    shell("rm $N.tgz $N.tgz.sha256");
    assert_eq!(log_of_action(&project), "compiled\n");
}
