//! Questions to cargo about a whole workspace, with no mutant in it.

use std::path::Path;

use anyhow::Result;

use super::capture::Origin;
use super::cargo::{Cargo, Profile, Targets};
use super::scratch::Content;
use super::workspace::{Workspace, has_harness};
use super::{Diagnostic, Suite, libtest};
use crate::error::refuse;
use crate::process::Limits;
use crate::text;

pub struct Survey {
    cargo: Cargo,
    lists_doctests: bool,
}

/// A test as cargo lists it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Listed {
    /// The root file of its crate, or the file of a doctest, from the workspace root.
    pub root: String,
    /// A doctest's has no line number, which any edit would change.
    pub name: String,
}

impl Survey {
    pub fn open(workspace: &Workspace, suite: &Suite, jobs: usize) -> Result<Self> {
        let suite = Suite { test_args: Vec::new(), ..suite.clone() };
        Ok(Self {
            cargo: Cargo::new(workspace, &suite, &workspace.root, jobs)?,
            lists_doctests: !suite.no_doctests,
        })
    }

    /// Makes the copy that of another commit. Files with no text are taken away, before the others are written.
    pub fn rewind(&self, files: &[(&str, Option<String>)]) -> Result<()> {
        let scratch = &self.cargo.scratch;
        for (path, _) in files.iter().filter(|(_, text)| text.is_none()) {
            scratch.take_away(Path::new(path))?;
        }
        files.iter().try_for_each(|(path, text)| {
            text.as_ref().map_or(Ok(()), |text| scratch.rebase(Path::new(path), text))
        })
    }

    /// Builds the tests, and runs none. A program with a harness of its own counts as one.
    pub fn tests(&self) -> Result<Vec<Listed>> {
        let cargo = &self.cargo;
        let build = cargo.build(Profile::Plain, &Targets::Programs, Limits::WIDE)?;
        if !build.built {
            refuse!("the tests do not build:\n{}", build.build_failure());
        }
        let (outcome, programs) = cargo.capture(Profile::Plain, &Targets::Programs, false, Limits::WIDE)?;
        let mut tests = Vec::new();
        for program in programs.iter().filter(|program| program.origin == Origin::Cargo) {
            let Some(artifact) = outcome.test_programs.get(&program.launch.program) else { continue };
            let (target, mut names) = (&artifact.target, vec![artifact.target.name.clone()]);
            if has_harness(artifact.manifest_path.as_ref(), target) {
                let mut command = program.launch.command();
                let done = cargo.sandbox.run(command.arg("--list"), Limits::WIDE, cargo.confinement())?;
                if !done.success() {
                    refuse!("{} cannot list its tests:\n{}", target.name, text::tail(&done.stderr, 6));
                }
                names = libtest::listed(&done.stdout);
            }
            let root = super::diagnostic::within(cargo.scratch.root(), target.src_path.as_str());
            tests.extend(
                names.into_iter().map(|name| Listed { root: root.to_string_lossy().into_owned(), name }),
            );
        }
        if self.lists_doctests {
            let run = cargo.test_only(&Targets::Doctests, &["--list"], Limits::WIDE)?;
            if !run.done.success() && !run.done.stderr.contains("no library targets") {
                refuse!("the doctests cannot be listed:\n{}", run.build_failure());
            }
            tests.extend(libtest::listed(&run.output).iter().map(|name| {
                let (file, item) = name.split_once(" - ").unwrap_or((name, ""));
                let item = item.rsplit_once("(line ").map_or(item, |(item, _)| item).trim();
                Listed {
                    root: file.to_owned(),
                    name: format!("a doctest of {}", if item.is_empty() { file } else { item }),
                }
            }));
        }
        tests.sort();
        Ok(tests)
    }

    /// What these lints say when `files` have this text.
    pub fn lint(&self, files: Vec<(String, String)>, lints: &[&str]) -> Result<Vec<Diagnostic>> {
        self.cargo.scratch.show(Content::Original, files)?;
        let outcome = self.cargo.clippy(lints)?;
        if !outcome.built {
            refuse!(
                "`cargo clippy` fails:\n{}\nMend that; where clippy is missing, `rustup component add clippy` installs it.",
                outcome.build_failure()
            );
        }
        Ok(outcome.diagnostics)
    }
}
