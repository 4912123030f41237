//! The search, by where its inputs come from and by what it must leave alone.

mod channels;
mod documents;
mod effects;
mod files;
mod helpers;
mod other_crates;
mod round_trips;
mod signatures;
mod sockets;
mod state;
mod streams;
mod structs;
mod templates;
mod texts;
mod time;

use crate::support::{Project, Ran};

fn search(project: &Project, flags: &str) -> Ran {
    let inputs = if flags.contains("--inputs") { "" } else { " --inputs 6000" };
    project.run(format!("harden --json --no-doctests --module fees{inputs} {flags}").trim()).exits(0)
}

/// Every survivor died by a test that compiles as it was first written, and the patched crate is clean.
#[track_caller]
fn hardened(project: &Project, flags: &str) -> String {
    let ran = search(project, &format!("--apply {flags}"));
    let left: Vec<_> = ran
        .list("mutants")
        .iter()
        .filter(|mutant| mutant["status"] == "survived" || mutant["status"] == "unreached")
        .map(|mutant| &mutant["name"])
        .collect();
    assert!(left.is_empty(), "{left:#?}\n{}\n{}", ran.json["search"], ran.file("discarded.txt"));
    let patch = ran.file("tests.patch");
    assert!(!patch.contains("format!(\"{:?}\""), "{patch}");
    project.assert_cargo_test_is_clean();
    patch
}

#[track_caller]
fn assert_kills(ran: &Ran, mutants: &[&str]) {
    for mutant in mutants.iter().map(|words| ran.mutant(words)) {
        assert_eq!(
            mutant["status"],
            "killed",
            "{mutant}\n{}\n{}",
            ran.json["search"],
            ran.file("discarded.txt")
        );
    }
}

/// The lines that the patch adds, but for one that only gains a newline.
fn added(ran: &Ran) -> String {
    let patch = ran.file("tests.patch");
    patch
        .lines()
        .filter_map(|line| line.strip_prefix('+'))
        .skip_while(|line| !line.trim().is_empty())
        .collect::<Vec<_>>()
        .join("\n")
}

pub fn undriven(ran: &Ran) -> Vec<(&str, &str)> {
    let functions = ran.json["search"]["undriven"].as_array().unwrap().iter();
    functions.map(|entry| (entry["function"].as_str().unwrap(), entry["reason"].as_str().unwrap())).collect()
}
