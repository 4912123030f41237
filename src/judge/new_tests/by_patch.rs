//! Checks tests and kills as a person would by hand, with no switch: patch, and plain `cargo test`.

use anyhow::Result;

use crate::build::{Built, Content, Diagnostic, Features, Profile, Recipe, Targets};
use crate::judge::Verdict;
use crate::judge::by_rebuild::{of_build, of_run};
use crate::mutate::{MutantRef, MutantSet};
use crate::project::Addition;
use crate::runner::cargo::{self, Selection, SuiteRun};
use crate::runner::{Cost, Testbed};
use crate::sys::{Confinement, Limits};

/// A mutant's behaviour may be undefined, or hang on the order of a hash map.
const TRIES: usize = 3;

/// The project with a patch of new tests in it.
pub struct Patched<'a> {
    pub testbed: &'a Testbed<'a>,
    pub set: &'a MutantSet,
    pub additions: &'a [Addition],
    /// Where the new tests are.
    pub targets: &'a Targets,
}

/// Names of new tests.
#[derive(Clone, Copy)]
pub enum Names<'a> {
    Full(&'a [&'a str]),
    /// Without their modules.
    Last(&'a [&'a str]),
}

impl<'a> Names<'a> {
    fn all(self) -> &'a [&'a str] {
        let (Names::Full(names) | Names::Last(names)) = self;
        names
    }

    fn filters(self) -> Vec<&'a str> {
        matches!(self, Names::Full(names) if !names.iter().copied().any(super::is_group))
            .then_some("--exact")
            .into_iter()
            .chain(self.all().iter().copied())
            .collect()
    }
}

pub enum Check {
    /// With what the new tests took.
    Passes(Cost),
    Fails(String),
}

impl Patched<'_> {
    /// Runs the whole suite, and then the new tests, which the user's test arguments may have left out.
    pub fn check(&self, names: Names) -> Result<Check> {
        self.testbed.progress.stage("Running plain cargo test on the patched tree", None);
        let built = self.build_suite()?;
        if let Check::Fails(failure) = self.run_suite(&built, Selection::Suite, Confinement::Strict)? {
            let original = self.testbed.builder.build(Recipe::new(Content::Mutated, [], Profile::Plain))?;
            if let Check::Passes(_) = self.run_suite(&original, Selection::Suite, Confinement::Strict)? {
                return Ok(Check::Fails(failure));
            }
            // The old tests need more, such as a secret. They get it, and the new ones do not run with them.
            if let failed @ Check::Fails(_) =
                self.run_suite(&built, Selection::SuiteWithout(names.all()), Confinement::Offline)?
            {
                return Ok(failed);
            }
        }
        let run = cargo::test(
            self.testbed,
            &built,
            Selection::Only(self.targets, &names.filters()),
            super::UNHURRIED,
        )?;
        let has_passed = run.is_green() && run.passed() >= names.all().len();
        Ok(if has_passed {
            Check::Passes(Cost::of(&run.output.done))
        } else {
            Check::Fails(run.describe_failures())
        })
    }

    pub fn build_suite(&self) -> Result<Built> {
        self.testbed.builder.build(Recipe { targets: Targets::Suite, ..self.recipe(&[]) })
    }

    /// What the new tests make of one mutant.
    pub fn judge(&self, mutant: MutantRef, names: Names, limits: Limits) -> Result<Verdict> {
        let built = self.testbed.builder.build(self.recipe(&[mutant]))?;
        let mut verdict = of_build(&built.output);
        for _ in (0..TRIES).filter(|_| built.output.succeeded) {
            let run =
                cargo::test(self.testbed, &built, Selection::Only(self.targets, &names.filters()), limits)?;
            verdict = of_run(self.testbed, &run);
            if !verdict.status.is_survivor() {
                break;
            }
        }
        Ok(verdict)
    }

    /// The targets of the new tests, as someone builds them who gives cargo other flags.
    pub fn build_as(&self, features: Features, profile: Profile) -> Result<Built> {
        self.testbed.builder.build(Recipe { features, profile, ..self.recipe(&[]) })
    }

    /// Runs the new tests of a build that succeeded, with these variables set.
    pub fn run_with(&self, built: &Built, names: Names, variables: &[(&str, &str)]) -> Result<SuiteRun> {
        let selection = Selection::OnlyWith(self.targets, &names.filters(), variables);
        cargo::test(self.testbed, built, selection, super::UNHURRIED)
    }

    /// Like [`Self::build_as`], with cargo's flags for further members.
    pub fn build_beside(&self, features: Features, flags: &[String]) -> Result<Built> {
        let (builder, profile) = (&self.testbed.builder, Profile::Quick);
        let mut command = builder.cargo.test(profile, &features, self.targets);
        builder
            .build_by(command.args(flags).arg("--no-run"), Recipe { features, profile, ..self.recipe(&[]) })
    }

    /// Runs the new tests of such a build, which must have had the same flags.
    pub fn run_beside(&self, built: &Built, names: Names, flags: &[String]) -> Result<SuiteRun> {
        let selection = Selection::OnlyBeside(self.targets, &names.filters(), flags);
        cargo::test(self.testbed, built, selection, super::UNHURRIED)
    }

    /// What clippy says. Where it is not installed, that is nothing.
    pub fn lints(&self) -> Result<Vec<Diagnostic>> {
        let builder = &self.testbed.builder;
        Ok(builder.build_by(&mut builder.cargo.clippy(self.targets), self.recipe(&[]))?.output.diagnostics)
    }

    fn recipe(&self, mutants: &[MutantRef]) -> Recipe {
        let files = self.set.patched(self.additions, mutants);
        Recipe { targets: self.targets.clone(), ..Recipe::new(Content::Generated, files, Profile::Plain) }
    }

    fn run_suite(&self, built: &Built, selection: Selection, confinement: Confinement) -> Result<Check> {
        if !built.output.succeeded {
            return Ok(Check::Fails(built.output.describe_failure()));
        }
        let run = cargo::test_confined(self.testbed, built, selection, Limits::WIDE, Some(confinement))?;
        let has_passed = of_run(self.testbed, &run).status.is_survivor();
        Ok(if has_passed {
            Check::Passes(Cost::of(&run.output.done))
        } else {
            Check::Fails(run.describe_failures())
        })
    }
}
