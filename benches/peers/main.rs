//! crucible beside cargo-mutants and cargo-gamma, each on its own mutants. Prints Markdown.
//!
//! `cargo bench --bench peers [-- WORD...]`. The words choose parts (`applications`, `libraries`, `whole`, `daily`, `round`,
//! `scale`, `modules`), and narrow them to crates or to a peer (`cargo-gamma`). With `--keep`, a peer's last run is used again.

#[path = "../common/mod.rs"]
mod common;
mod compare;
mod daily;
mod peer;
mod round;
mod scale;
mod subject;

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, bail};

use common::Bench;
use peer::Peer;
use subject::{APPLICATIONS, LIBRARIES, Subject, WHOLE};

impl Bench {
    /// With no modules, on the whole crate.
    pub fn crucible(&self, dir: &std::path::Path, subcommand: &str, modules: &[&str]) -> Command {
        let mut command = self.command(env!("CARGO_BIN_EXE_crucible"), dir);
        command.args([subcommand, "--json", "--no-doctests", "-j", &self.jobs.to_string()]);
        command.args(modules.iter().map(|module| format!("--module={module}")));
        command
    }
}

const PARTS: [&str; 7] = ["applications", "libraries", "whole", "daily", "round", "scale", "modules"];

/// Those of `all` that the command line names, or all if it names none of them.
fn chosen<T>(all: &[T], name: impl Fn(&T) -> &str) -> Vec<&T> {
    let named = Vec::from_iter(all.iter().filter(|one| std::env::args().any(|word| word == name(one))));
    if named.is_empty() { all.iter().collect() } else { named }
}

fn main() -> Result<()> {
    let subjects = [&APPLICATIONS[..], &LIBRARIES, &WHOLE].into_iter().flatten().map(|subject| subject.name);
    let peers = [Peer::Gamma, Peer::Mutants].map(|peer| peer.name_and_version().0);
    let known = Vec::from_iter(subjects.chain(PARTS).chain(peers).chain(["--keep", "--bench"]));
    if let Some(word) = std::env::args().skip(1).find(|word| !known.contains(&word.as_str())) {
        bail!("{word} is no part, peer or crate of this benchmark. The parts are {}.", PARTS.join(", "));
    }
    let folder = std::env::var_os("CRUCIBLE_BENCH_DIR")
        .map_or(std::env::temp_dir().join("crucible-bench"), PathBuf::from);
    std::fs::create_dir_all(&folder)?;
    let bench = Bench { folder, jobs: std::thread::available_parallelism()?.get() };
    println!("{} jobs, no doctests.", bench.jobs);

    let subjects = |all| chosen(all, |subject: &Subject| subject.name);
    let beside = |peers: &[Peer], all| {
        let peers = chosen(peers, |peer| peer.name_and_version().0);
        peers.into_iter().try_for_each(|peer| compare::table(&bench, *peer, &subjects(all)))
    };
    for part in chosen(&PARTS, |part| part) {
        println!("\n# {part}");
        match *part {
            "applications" => beside(&[Peer::Gamma, Peer::Mutants], &APPLICATIONS),
            "libraries" => beside(&[Peer::Gamma, Peer::Mutants], &LIBRARIES),
            "whole" => beside(&[Peer::Gamma], &WHOLE),
            "daily" => daily::table(&bench, &subjects(&APPLICATIONS)),
            "round" => round::table(&bench),
            "scale" => scale::table(&bench),
            _ => scale::modules(&bench),
        }?;
    }
    Ok(())
}
