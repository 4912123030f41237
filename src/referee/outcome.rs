//! What a call of `cargo test` came to.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use cargo_metadata::{Artifact, Message};

use super::diagnostic::Diagnostic;
use super::libtest;
use crate::process::{Exit, Finished};
use crate::text;

pub struct Outcome {
    pub done: Finished,
    pub diagnostics: Vec<Diagnostic>,
    /// By the path of the executable.
    pub test_programs: HashMap<PathBuf, Artifact>,
    pub built: bool,
    /// By its profile, in any part.
    pub is_optimised: bool,
    /// Standard output without cargo's JSON.
    pub output: String,
}

impl Outcome {
    pub fn read(done: Finished, root: &Path) -> Self {
        let (mut diagnostics, mut test_programs, mut built, mut output) =
            (Vec::new(), HashMap::new(), false, String::new());
        let mut is_optimised = false;
        for line in done.stdout.lines() {
            // Once the build has finished, every line is a test's, whatever it looks like.
            match serde_json::from_str(if built { "" } else { line }) {
                Ok(Message::CompilerMessage(message)) => {
                    let diagnostic = Diagnostic::from_rustc(message.message, root);
                    diagnostics.extend(diagnostic.filter(|new| !diagnostics.contains(new)));
                }
                Ok(Message::CompilerArtifact(artifact)) => {
                    is_optimised |= artifact.profile.opt_level != "0";
                    let program = artifact.executable.clone().filter(|_| artifact.profile.test);
                    test_programs.extend(program.map(|path| (path.into(), artifact)));
                }
                Ok(Message::BuildFinished(finished)) => built = finished.success,
                Ok(_) => {}
                Err(_) => output.extend([line, "\n"]),
            }
        }
        Self { done, diagnostics, test_programs, built, is_optimised, output }
    }

    pub fn errors(&self) -> impl Iterator<Item = &Diagnostic> {
        self.diagnostics.iter().filter(|diagnostic| diagnostic.is_error)
    }

    /// Why the build failed, for a person.
    pub fn build_failure(&self) -> String {
        match self.errors().next() {
            Some(error) => text::clip(error.rendered.trim_end(), 2000),
            None => self.last_words(),
        }
    }

    /// cargo's flags for each test program that failed: `-p till --test spec`.
    pub fn failed_programs(&self) -> impl Iterator<Item = &str> {
        let errors = self.done.stderr.lines().filter(|line| line.starts_with("error: "));
        errors.filter_map(|line| line.split_once(", to rerun pass `")?.1.strip_suffix('`'))
    }

    /// The tests that failed, or where none is named, the programs: `--test spec`.
    pub fn culprits(&self) -> Vec<String> {
        let tests = libtest::failed(&self.output);
        let program = |flags: &str| {
            let target = flags
                .strip_prefix("-p ")
                .and_then(|rest| rest.split_once(' '))
                .map_or(flags, |(_, target)| target);
            if target.contains(' ') { target.to_owned() } else { format!("cargo test {target}") }
        };
        if tests.is_empty() { self.failed_programs().map(program).collect() } else { tests }
    }

    /// The failing tests, for a person.
    pub fn failures(&self) -> String {
        let names = libtest::failed(&self.output).into_iter().take(20).map(|name| format!("  {name} fails"));
        let programs = self.failed_programs().map(|flags| format!("  see `cargo test {flags}`"));
        let lines: Vec<_> = names.chain(programs).collect();
        if lines.is_empty() || matches!(self.done.exit, Exit::Exceeded(_)) {
            self.last_words()
        } else {
            lines.join("\n")
        }
    }

    fn last_words(&self) -> String {
        let said = text::tail(&self.done.stderr, 15);
        match self.done.exit {
            Exit::Exceeded(limit) => format!("{said}\nIt went past the limit on {limit}."),
            Exit::Ended(_) => said,
        }
    }
}
