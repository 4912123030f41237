//! Questions to cargo about a whole workspace, with no mutant in it.

use anyhow::Result;

use super::{Selection, build_programs, test};
use crate::build::{
    BuildFailure, Content, Diagnostic, Features, Profile, Recipe, Replacements, Targets, within,
};
use crate::error::refuse;
use crate::progress::Progress;
use crate::project::{Suite, Workspace, is_library};
use crate::runner::{ProgramKind, Testbed, libtest};
use crate::sys::{self, Confinement, Limits};
use crate::text;

pub struct Survey<'a> {
    testbed: Testbed<'a>,
    lists_doctests: bool,
}

/// A test as cargo lists it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Listed {
    /// The root file of its crate, or the file of a doctest, from the workspace root.
    pub root: String,
    /// A doctest's has no line number, which any edit would change.
    pub name: String,
    /// It belongs to a library or a binary, and may be in any of its files.
    pub is_unit_test: bool,
}

impl<'a> Survey<'a> {
    pub fn open(
        workspace: &Workspace,
        suite: &Suite,
        jobs: usize,
        progress: &'a dyn Progress,
    ) -> Result<Self> {
        let suite = Suite { test_args: Vec::new(), ..suite.clone() };
        Ok(Self {
            testbed: Testbed::without_mutants(workspace, &suite, &workspace.root, jobs, progress)?,
            lists_doctests: !suite.no_doctests,
        })
    }

    /// Makes the copy that of another commit.
    pub fn rewind(&self, files: &Replacements) -> Result<()> {
        self.testbed.builder.scratch.replace(files)
    }

    /// Builds the tests, and runs none. A program with a harness of its own counts as one.
    pub fn tests(&self) -> Result<Vec<Listed>> {
        let builder = &self.testbed.builder;
        let recipe =
            Recipe { targets: Targets::Programs, ..Recipe::new(Content::Original, [], Profile::Plain) };
        let (built, programs) = build_programs(&self.testbed, recipe)?;
        if !built.output.succeeded {
            refuse!("the tests do not build:\n{}", built.output.describe_failure());
        }
        let mut tests = Vec::new();
        for (program, target) in
            programs.iter().filter_map(|program| Some((program, program.target.as_ref()?)))
        {
            let mut names = vec![target.name.clone()];
            if program.kind == ProgramKind::Libtest {
                let mut command = program.launch.command();
                let done = sys::run_confined(
                    command.arg("--list"),
                    Limits::WIDE,
                    &builder.sandbox,
                    Confinement::Free,
                    sys::Purpose::TestProgram,
                )?;
                if !done.success() {
                    refuse!("{} cannot list its tests:\n{}", target.name, text::tail(&done.stderr, 6));
                }
                names = libtest::listed(&done.stdout);
            }
            let root = within(builder.scratch.root(), target.src_path.as_str());
            let is_unit_test = is_library(target) || target.is_bin();
            tests.extend(names.into_iter().map(|name| Listed {
                root: root.to_string_lossy().into_owned(),
                name,
                is_unit_test,
            }));
        }
        if self.lists_doctests {
            let run =
                test(&self.testbed, &built, Selection::Only(&Targets::Doctests, &["--list"]), Limits::WIDE)?;
            if !run.is_green() && run.output.failure() != BuildFailure::NoLibrary {
                refuse!("the doctests cannot be listed:\n{}", run.output.describe_failure());
            }
            tests.extend(libtest::listed(&run.output.printed).iter().map(|name| {
                let (file, item) = name.split_once(" - ").unwrap_or((name, ""));
                let item = item.rsplit_once("(line ").map_or(item, |(item, _)| item).trim();
                Listed {
                    root: file.to_owned(),
                    name: format!("a doctest of {}", if item.is_empty() { file } else { item }),
                    is_unit_test: false,
                }
            }));
        }
        tests.sort();
        Ok(tests)
    }

    /// What these lints say of the libraries and binaries, whatever the project allows or denies, when `files` have this text.
    pub fn lint(&self, files: Vec<(String, String)>, lints: &[&str]) -> Result<Vec<Diagnostic>> {
        let builder = &self.testbed.builder;
        let mut clippy = builder.cargo.command("clippy", Profile::Plain, &Features::Chosen);
        clippy
            .env("CARGO_BUILD_WARNINGS", "warn")
            .args(["--no-deps", "--", "--cap-lints=allow"])
            .args(lints.iter().map(|lint| format!("--force-warn={lint}")));
        let outcome =
            builder.build_by(&mut clippy, Recipe::new(Content::Original, files, Profile::Plain))?.output;
        if !outcome.succeeded {
            refuse!(
                "`cargo clippy` fails:\n{}\nMend that; where clippy is missing, `rustup component add clippy` installs it.",
                outcome.describe_failure()
            );
        }
        Ok(outcome.diagnostics)
    }
}
