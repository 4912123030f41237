//! What systems other than Linux get. These need `--features portable`.

use crate::support::{BOUNDARY, FEES, Project, SCORE};

#[test]
fn with_no_sandbox_it_asks_first_and_then_gives_the_same_verdicts() {
    let project = Project::with_module(FEES);
    project.run(SCORE).exits(4).says("this system has no sandbox");
    project.run(&format!("{SCORE} --no-sandbox")).scores_as_fees();
    assert_eq!(project.harden("--rounds 0 --no-sandbox", &[BOUNDARY]).exits(0).json["score"], 100.0);
}

#[test]
fn a_mutant_that_waits_forever_is_ended_by_the_clock() {
    let module = "pub fn wait(is_ready: bool) { if !is_ready { loop { std::thread::park() } } }\n#[test] fn ready() { wait(true) }";
    let ran = Project::with_module(module).run("score --json --lib --no-sandbox --module fees").exits(0);
    assert_eq!(ran.mutant("with true")["status"], "timeout");
}
