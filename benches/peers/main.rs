//! crucible beside cargo-mutants and cargo-gamma, each on its own mutants. Prints Markdown.
//!
//! `cargo bench --bench peers [-- PART...]`, where a part is `large`, `small`, `whole`, `round`, `scale`, `modules`, `rerun` or a crate's name.

#[path = "../common/mod.rs"]
mod common;
mod compare;
mod peer;
mod rerun;
mod round;
mod scale;
mod subject;

use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use common::Bench;
use peer::Peer;
use subject::{LARGE, SMALL, Subject, WHOLE};

impl Bench {
    /// With no module, on the whole crate.
    pub fn crucible(&self, dir: &std::path::Path, subcommand: &str, module: Option<&str>) -> Command {
        let mut command = self.command(env!("CARGO_BIN_EXE_crucible"), dir);
        command.args([subcommand, "--json", "--no-doctests", "-j", &self.jobs.to_string()]);
        command.args(module.map(|module| format!("--module={module}")));
        command
    }
}

fn main() -> Result<()> {
    let parts: Vec<_> = std::env::args().skip(1).filter(|arg| !arg.starts_with('-')).collect();
    let wanted = |part: &str| parts.is_empty() || parts.iter().any(|named| named == part);
    let folder = std::env::var_os("CRUCIBLE_BENCH_DIR")
        .map_or(std::env::temp_dir().join("crucible-bench"), PathBuf::from);
    std::fs::create_dir_all(&folder)?;
    let bench = Bench { folder, jobs: std::thread::available_parallelism()?.get() };
    println!("{} jobs, no doctests.", bench.jobs);

    for (part, subjects, peers) in [
        ("large", &LARGE[..], &[Peer::Mutants, Peer::Gamma][..]),
        ("small", &SMALL[..], &[Peer::Gamma][..]),
        ("whole", &WHOLE[..], &[Peer::Gamma][..]),
    ] {
        let chosen: Vec<&Subject> =
            subjects.iter().filter(|subject| wanted(part) || wanted(subject.name)).collect();
        for peer in peers.iter().filter(|_| !chosen.is_empty()) {
            compare::table(&bench, *peer, &chosen)?;
        }
    }
    if wanted("round") {
        round::table(&bench)?;
    }
    if wanted("scale") {
        scale::table(&bench)?;
    }
    if wanted("modules") {
        scale::modules(&bench)?;
    }
    if wanted("rerun") {
        rerun::table(&bench)?;
    }
    Ok(())
}
