//! How a call of `cargo test` ended. This is the one place that reads what cargo and rustdoc say of tests.

use crate::build::CargoOutput;
use crate::runner::{Exclusions, ProgramId, TargetId, TestId, Testbed, libtest};
use crate::sys::Exit;
use crate::text;

pub struct SuiteRun {
    pub output: CargoOutput,
    pub failed_programs: Vec<ProgramId>,
    /// The tests that failed or were running at the end, or where none is named, their programs.
    pub culprits: Vec<TestId>,
    /// It may have failed for something that the sandbox refused.
    pub met_the_sandbox: bool,
}

#[derive(Debug, PartialEq)]
pub enum SuiteOutcome {
    Passed,
    Failed(TestId),
    Runaway,
    DoctestDoesNotCompile,
    StoppedBySandbox,
    /// cargo failed by itself, or a program could not be started or was killed from outside.
    Unclear,
}

impl SuiteRun {
    pub(super) fn new(output: CargoOutput, testbed: &Testbed) -> Self {
        let builder = &testbed.builder;
        let only_package = builder.cargo.members.first().map_or("", |(name, _)| name);
        let failed_programs = failed_programs(&output.done.stderr, only_package);
        Self {
            culprits: culprits(&output.printed, &failed_programs),
            failed_programs,
            met_the_sandbox: builder.sandbox.may_have_refused(&output.done, testbed.denied),
            output,
        }
    }

    pub fn is_green(&self) -> bool {
        self.output.done.success()
    }

    /// `name` is a test's full one, or the path of its cases with `::` at the end.
    pub fn has_failed(&self, name: &str) -> bool {
        let mut failed = self.culprits.iter().filter_map(|test| test.name.as_deref());
        failed.any(|own| own == name || (name.ends_with("::") && own.starts_with(name)))
    }

    pub fn passed(&self) -> usize {
        libtest::passed(&self.output.printed)
    }

    pub fn outcome(&self, exclusions: &Exclusions) -> SuiteOutcome {
        // cargo's own words for a program that it could not start, or that something else ended.
        let is_no_test_failure = self.output.done.stderr.lines().map(str::trim).any(|line| {
            (line.starts_with("could not execute process `") && line.ends_with("(never executed)"))
                || (line.starts_with("process didn't exit successfully: `")
                    && line.contains("SIGKILL: kill)"))
        });
        let uncompiled = self.output.printed.matches("Couldn't compile the test.").count();
        match (self.culprits.iter().find(|test| !exclusions.contains(test)), self.culprits.first()) {
            _ if self.is_green() => SuiteOutcome::Passed,
            _ if self.met_the_sandbox => SuiteOutcome::StoppedBySandbox,
            _ if matches!(self.output.done.exit, Exit::Exceeded(_)) => SuiteOutcome::Runaway,
            _ if uncompiled > 0 && uncompiled >= self.culprits.len() => SuiteOutcome::DoctestDoesNotCompile,
            (None, Some(_excluded)) => SuiteOutcome::Passed,
            (Some(test), _) if !is_no_test_failure => SuiteOutcome::Failed(test.clone()),
            _ => SuiteOutcome::Unclear,
        }
    }

    /// The compiler's complaints that a doctest needs some function to be `const`.
    pub fn non_const_calls(&self) -> Vec<&str> {
        self.output.printed.lines().filter_map(|line| line.strip_prefix("error[E0015]: ")).collect()
    }

    /// The failing tests, for a person.
    pub fn describe_failures(&self) -> String {
        let names =
            self.culprits.iter().flat_map(|test| &test.name).take(20).map(|name| format!("  {name} fails"));
        let programs = (self.failed_programs.iter())
            .map(|program| format!("  see `cargo test -p {} {}`", program.package, program.target));
        let lines: Vec<_> = names.chain(programs).collect();
        if lines.is_empty() || matches!(self.output.done.exit, Exit::Exceeded(_)) {
            self.output.last_words()
        } else {
            lines.join("\n")
        }
    }

    /// Adds what was printed last if no test is to blame, as when a program crashes or rejects an argument.
    pub fn describe_with_cause(&self) -> String {
        let (failures, said) = (self.describe_failures(), self.output.last_words());
        let names_a_test = self.culprits.iter().any(|test| test.name.is_some());
        if names_a_test || failures == said { failures } else { format!("{failures}\n{said}") }
    }

    pub fn last_words(&self) -> String {
        text::one_line(&text::tail(&self.output.done.stderr, 3), 300)
    }
}

/// cargo names the package only where the workspace has several.
fn failed_programs(stderr: &str, only_package: &str) -> Vec<ProgramId> {
    let parse = |line: &str| {
        let flags = line.strip_prefix("error: ")?.split_once(", to rerun pass `")?.1.strip_suffix('`')?;
        let (package, target) =
            flags.strip_prefix("-p ").and_then(|rest| rest.split_once(' ')).unwrap_or((only_package, flags));
        let target = match target.split_once(' ').map(|(flag, name)| (flag, name.to_owned())) {
            Some(("--bin", name)) => TargetId::Bin(name),
            Some(("--example", name)) => TargetId::Example(name),
            Some(("--bench", name)) => TargetId::Bench(name),
            Some((_, name)) => TargetId::Test(name),
            None if target == "--doc" => TargetId::Doc,
            None => TargetId::Lib,
        };
        Some(ProgramId { package: package.to_owned(), target })
    };
    stderr.lines().filter_map(parse).collect()
}

/// The programs and their lists of failures come in the same order. Where they do not pair up, as beside a
/// harness that prints no list, a name is laid to each program that it may belong to.
fn culprits(printed: &str, programs: &[ProgramId]) -> Vec<TestId> {
    let lists: Vec<_> =
        printed.split("\nrunning ").map(libtest::failed).filter(|names| !names.is_empty()).collect();
    let mut culprits = Vec::new();
    for (place, program) in programs.iter().enumerate() {
        let own = if lists.len() == programs.len() { &lists[place..=place] } else { &lists };
        let fits = |name: &&String| name.contains("(line ") == (program.target == TargetId::Doc);
        let mut names: Vec<_> = own.iter().flatten().filter(fits).cloned().map(Some).collect();
        names.extend(names.is_empty().then_some(None));
        culprits.extend(names.into_iter().map(|name| TestId { program: program.clone(), name }));
    }
    culprits
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_failure_is_laid_to_its_own_program() {
        let stderr = "error: test failed, to rerun pass `-p shop --lib`\n     Running tests/spec.rs\n\
            error: test failed, to rerun pass `-p till --test spec`\nerror: doctest failed, to rerun pass `--doc`\n\
            error: 3 targets failed:\n    `-p shop --lib`\n";
        let program =
            |failed: &str| format!("\nrunning 2 tests\n\nfailures:\n    {failed}\n\ntest result: FAILED.\n");
        let green = "\nrunning 1 test\ntest a ... ok\n\ntest result: ok.\n".to_owned();
        let named = |printed: &[String]| -> Vec<_> {
            let all = culprits(&printed.concat(), &failed_programs(stderr, "only"));
            all.iter().map(|test| format!("{}: {test}", test.program.package)).collect()
        };
        let doctest = program("src/lib.rs - f (line 3)");
        assert_eq!(
            named(&[program("a"), green, program("b"), doctest.clone()]),
            ["shop: a", "till: b", "only: src/lib.rs - f (line 3)"]
        );
        assert_eq!(named(&[doctest])[..2], ["shop: cargo test --lib", "till: --test spec"]);
    }
}
