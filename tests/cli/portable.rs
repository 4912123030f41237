//! What systems other than Linux get. These need `--features portable`.

use crate::support::{BOUNDARY, FEES, Project};

#[test]
fn with_no_sandbox_it_says_so_and_gives_the_same_verdicts() {
    let project = Project::with_module(FEES);
    project.run(crate::support::SCORE).scores_as_fees();
    let ran = project.harden("--rounds 0", &[BOUNDARY]).exits(0);
    assert_eq!(ran.stderr.matches("this system has no sandbox").count(), 1);
    assert_eq!(
        (&ran.json["score"], &ran.json_file("meta.json")["sandbox"]),
        (&100.0.into(), &"unavailable".into())
    );
}

#[test]
fn a_mutant_that_waits_forever_is_ended_by_the_clock() {
    let module = "pub fn wait(is_ready: bool) { if !is_ready { loop { std::thread::park() } } }\n#[test] fn ready() { wait(true) }";
    let ran = Project::with_module(module).run("score --json --lib --module fees").exits(0);
    assert_eq!(ran.mutant("with true")["status"], "timeout");
}
