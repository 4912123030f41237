//! `manual`, `resume` and `replay`. `edits.rs` has `resume` after an edit.

use std::process::Stdio;
use std::time::Duration;

use crate::support::{BOUNDARY, FEES, Project, fenced, run};

#[test]
#[ignore = "slow"]
fn a_run_can_be_driven_from_the_printed_text_alone() {
    let project = Project::with_module(FEES);
    let mut ran = project.run("harden --module src/fees.rs --tester manual");
    for reply in [
        "I have none.".to_owned(),
        fenced("#[test] fn free_from_fifty() { nope(); }"),
        format!("\u{feff}{}", fenced(BOUNDARY).replace('\n', "\r\n")),
    ] {
        ran = ran.exits(2);
        let after = |label: &str| {
            ran.stdout.lines().find_map(|line| line.trim().strip_prefix(label)).unwrap().trim().to_owned()
        };
        let (reply_file, next) = (after("reply:"), after("Next: crucible"));
        assert!(project.read(after("prompt:")).contains("pub fn fee"));
        project.write(&reply_file, "\n");
        project.run(&next).exits(2).says(&reply_file);
        project.write(&reply_file, reply);
        ran = project.run(&next);
    }
    ran.exits(0)
        .says("score 54.5% before, 100.0% after, with 1 new test")
        .says("cost:   unknown")
        .says("New tests (")
        .says("Next: crucible apply");
    let stored = project.run("resume --json").exits(0);
    assert_eq!(stored.column("rounds", "status"), ["rejected", "ok"]);

    let replayed = run(project
        .crucible(&["harden", "--json", "--module", "fees", "--tester", "replay", "--replay"])
        .arg(stored.run_dir()))
    .exits(0);
    assert_eq!(
        (replayed.file("tests.patch"), &replayed.json["total_cost_usd"]),
        (stored.file("tests.patch"), &0.0.into())
    );
}

#[test]
#[ignore = "slow"]
fn a_patch_that_could_not_be_written_is_written_by_resume() {
    let project = Project::with_module(FEES);
    let waiting = project.run("harden --json --module fees --tester manual --no-doctests").exits(2);
    project.write(waiting.json["reply_file"].as_str().unwrap(), fenced(BOUNDARY));
    let obstacle = waiting.run_dir().join("addition.json");
    std::fs::create_dir(&obstacle).unwrap();
    project.run("resume").exits(0).says("PERSIST_FAILED").says("Next: mend the cause, then crucible resume");
    project.run("apply").exits(4).says("it could not be written");
    std::fs::remove_dir(obstacle).unwrap();
    assert!(project.run("resume --json").exits(0).file("tests.patch").contains("fn free_from_fifty"));
}

#[test]
fn an_interrupt_exits_130_and_resume_goes_on() {
    let project = Project::with_module(FEES);
    let (asked, reply) = (project.outside().join("asked"), project.outside().join("reply"));
    let script = format!("cat '{}' || {{ touch '{}'; sleep 600; }}", reply.display(), asked.display());
    let mut command =
        project.crucible(&["harden", "--module", "fees", "--tester", "command", "--tester-command", &script]);
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    while !asked.exists() {
        assert_eq!(child.try_wait().unwrap(), None);
        std::thread::sleep(Duration::from_millis(20));
    }
    rustix::process::kill_process(rustix::process::Pid::from_child(&child), rustix::process::Signal::INT)
        .unwrap();
    let ended = child.wait_with_output().unwrap();
    assert_eq!(ended.status.code(), Some(130));
    assert!(String::from_utf8_lossy(&ended.stdout).contains("Next: crucible resume"));
    std::fs::write(reply, fenced(BOUNDARY)).unwrap();
    assert_eq!(project.run("resume --json").exits(0).column("rounds", "status"), ["aborted", "ok"]);
}

#[test]
#[ignore = "slow"]
fn a_failing_provider_does_not_hide_a_missed_floor() {
    let project = Project::with_module(FEES);
    let harden = "harden --module fees --tester command --tester-command false";
    project.run(harden).exits(4).says("Next: mend the cause, then crucible resume");
    project.run(&format!("{harden} --fail-under 90")).exits(1).says("provider failed");
}

#[test]
fn a_prompt_shows_what_the_module_is_tied_to_and_no_namesake() {
    let module = "use crate::rates::Rate;\npub fn fee(rate: Rate) -> u8 { let run = crate::rates::base(); run + rate.0 }";
    let project = Project::with_module(module);
    project
        .write("src/lib.rs", "pub mod fees;\npub mod other;\npub mod rates;\npub use fees::fee as charge;");
    project.write(
        "src/rates.rs",
        "pub struct Rate(pub u8);\nimpl Rate { pub fn lowest() -> Self { Self(0) } }\n\
         pub fn base() -> u8 { 1 }\npub fn caller() -> u8 { crate::charge(Rate(1)) }",
    );
    project.write(
        "src/other.rs",
        "pub struct Rate;\nimpl Rate { pub fn fee(&self) {} }\npub fn run() { let fee = Rate; fee.fee() }\npub fn base() {}",
    );
    let waiting =
        project.run("harden --json --module fees --tester manual --no-witnesses --no-doctests").exits(2);
    let prompt = project.read(waiting.json["prompt_file"].as_str().unwrap());
    for tied in
        ["struct Rate(pub u8)", "fn lowest()", "fn base() -> u8", "crate::charge(Rate(1))", "fee as charge"]
    {
        assert!(prompt.contains(tied), "{tied}\n{prompt}");
    }
    assert!(!prompt.contains("other.rs"), "{prompt}");
}
