//! Watches what a call does outside its process, so that no test is made of it.

use std::fmt;
use std::path::PathBuf;

use anyhow::Result;

use crate::judge::new_tests::TestTrials;
use crate::sys::{self, Limits};

const LIBRARY: &str = "libcrucible_effects.so";

/// What a call tried to do, and was refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    Files,
    Program,
    Network,
    Input,
    Waits,
    Thread,
    Environment,
    Memory,
}

impl Effect {
    /// As the preloaded library names it.
    pub fn of_letter(letter: &str) -> Self {
        match letter {
            "p" => Effect::Program,
            "n" => Effect::Network,
            "i" => Effect::Input,
            "w" => Effect::Waits,
            "t" => Effect::Thread,
            "e" => Effect::Environment,
            "a" => Effect::Memory,
            _ => Effect::Files,
        }
    }
}

impl fmt::Display for Effect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Effect::Files => "uses files outside a test's own folder",
            Effect::Program => "starts or signals a program",
            Effect::Network => "uses the network",
            Effect::Input => "uses the terminal or the standard input",
            Effect::Waits => "waits for the clock",
            Effect::Thread => "starts a thread",
            Effect::Environment => "reads an environment variable",
            Effect::Memory => "asks for more than 256 MiB of memory at once",
        })
    }
}

/// Builds the library that does the watching, once for a run. None on a system for which there is none.
pub fn library(trials: &TestTrials) -> Result<Option<PathBuf>> {
    let library = trials.testbed.builder.scratch.temp().join(LIBRARY);
    if let Some(source) = sys::effects_library().filter(|_| !library.exists())
        && let Some(mut rustc) = trials.set.workspace.rustc()
    {
        rustc.args(["-", "--crate-type=cdylib", "--edition=2021", "-O", "-Cpanic=abort", "-Cstrip=symbols"]);
        let done = sys::run_with_input(
            rustc.args(["--cap-lints=allow", "-o"]).arg(&library),
            &source,
            Limits::WIDE,
        )?;
        tracing::debug!("building the library that watches effects: {}", done.stderr);
    }
    Ok(library.exists().then_some(library))
}
