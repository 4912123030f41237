//! The oldest Rust that a project may use, and later ones than our own.

use std::path::Path;

use crate::support::{BOUNDARY, FEES, Project, fenced, run};

/// Scores, hardens and verifies a workspace with the toolchain that `.ci/tools` has put into `folder`.
fn works_with(folder: &str) {
    let (project, tools) = (Project::workspace(), Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/tools"));
    for program in ["cargo", "rustc", "rustdoc"] {
        project.stand_in(
            program,
            &format!("exec '{}' \"$@\"", tools.join(folder).join("bin").join(program).display()),
        );
    }
    project.write(
        "shop/src/lib.rs",
        "//! ```\n//! assert_eq!(shop::fees::fee(10), 5);\n//! ```\npub mod fees;\n",
    );
    project.write("../reply.md", fenced(BOUNDARY));
    project.run("score --json --module fees").scores_as_fees();
    let reply = format!("cat '{}'", project.outside().join("reply.md").display());
    let harden = ["oneshot", "--json", "--module", "fees", "--tester", "command", "--tester-command", &reply];
    let ran = run(&mut project.crucible(&harden)).exits(0);
    assert_eq!(ran.json["score"], 100.0);
    assert!(ran.json_file("meta.json")["toolchain"].as_str().unwrap().contains(&folder["rust-".len()..]));
    project.run("verify").exits(0);
}

#[test]
#[ignore = "needs .ci/tools"]
fn the_oldest() {
    works_with("rust-1.71.1");
}

#[test]
#[ignore = "needs .ci/tools"]
fn the_newest() {
    works_with("rust-1.96.0");
}

#[test]
fn an_older_one_is_refused_before_any_build() {
    let project = Project::with_module(FEES);
    project.stand_in("rustc", "printf 'rustc 1.70.0\\nhost: x86_64-unknown-linux-gnu\\nrelease: 1.70.0\\n'");
    project.run("score").exits(4).says("needs 1.71 or later");
}
