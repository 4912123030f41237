//! Reads panics, to tell a bug in the project from a wrong test.

use std::collections::BTreeSet;

use anyhow::Result;

use super::admit::Admission;
use super::mend::{Compiled, Warnings};
use super::piece::Candidate;
use super::place::{Sight, free_name};
use super::rows::Tables;
use super::state::Bug;
use crate::mutant::{Source, attrs};
use crate::receipt::{BugCause, Outcome};
use crate::referee::{Ending, Panic};
use crate::text;

impl Admission<'_> {
    /// Finds out whose fault each failure is.
    pub fn explain(&self, failing: &[Candidate], compiled: &Compiled) -> Result<Vec<Bug>> {
        let reports = self.lab.referee.panics(&compiled.trial, &compiled.names_of(failing)?)?;
        let explain = |(test, (panics, last_words)): (&Candidate, (Vec<Panic>, String))| {
            // A `should_panic` test that fails has wanted its panic, whatever it got.
            let own = panics
                .iter()
                .find(|panic| !test.expects_panic() && self.production_line(panic, compiled).is_some());
            let (cause, message) = match (own, panics.last()) {
                (Some(panic), _) => (BugCause::Panic, panic.message.clone()),
                (None, Some(panic)) if !last_words.starts_with("note: ") => {
                    (BugCause::Assertion, panic.message.clone())
                }
                _ if last_words.starts_with("note: ") || last_words.starts_with("Error: ") => {
                    (BugCause::Assertion, last_words.split(" at ").next().unwrap_or_default().to_owned())
                }
                _ => (
                    BugCause::Crash,
                    format!("it does not end, or takes its process down. {last_words}").trim().to_owned(),
                ),
            };
            let location =
                own.map(|panic| format!("{}:{}", panic.file.display(), self.original_line(panic, compiled)));
            Bug {
                test: test.name().to_owned(),
                candidate: test.clone(),
                cause,
                message: text::clip(&message, 1500),
                location,
                fixed_by: Vec::new(),
            }
        };
        Ok(failing.iter().zip(reports).map(explain).collect())
    }

    /// The text of the line at which a panic began, unless that is test code.
    fn production_line(&self, panic: &Panic, compiled: &Compiled) -> Option<String> {
        let (scope, place) = (self.lab.referee.scope, &self.lab.place);
        let (file, is_place) =
            (scope.workspace.root.join(&panic.file), panic.file.to_str() == Some(&place.path));
        let in_test_file = scope.files.iter().any(|known| known.file == file && known.test_only)
            || (panic.file.iter().any(|part| part == "tests") && file != scope.module.file);
        if panic.file.is_absolute() || in_test_file || (is_place && place.sight == Sight::Outside) {
            return None;
        }
        let source = Source::parse(
            "",
            if is_place { compiled.draft.addition.text() } else { std::fs::read_to_string(file).ok()? },
        )
        .ok()?;
        let in_tests = attrs::test_spans(&source.syntax)
            .iter()
            .any(|span| (source.line(span.start)..=source.line(span.end - 1)).contains(&panic.line));
        source.text.lines().nth(panic.line.checked_sub(1)?).filter(|_| !in_tests).map(str::to_owned)
    }

    /// Code below a test module has moved down by what we added.
    fn original_line(&self, panic: &Panic, compiled: &Compiled) -> usize {
        let addition = &compiled.draft.addition;
        let inserts = addition.inserts.iter().filter(|_| panic.file.to_str() == Some(&addition.path));
        inserts.fold(panic.line, |line, (at, text)| {
            if line > addition.original[..*at].lines().count() {
                line.saturating_sub(text.matches('\n').count())
            } else {
                line
            }
        })
    }

    /// Runs a failing table row by row. The bad rows take the test's place among the bugs, and the
    /// good ones come back as a new test.
    pub fn split_table(&mut self, test: &Candidate, bugs: &mut Vec<Bug>) -> Result<Option<Candidate>> {
        let Some(tables) = Tables::of(test)
            .filter(|_| !bugs.iter().any(|bug| bug.candidate == *test && bug.cause == BugCause::Crash))
        else {
            return Ok(None);
        };
        let row_name = |row| format!("{}_row_{}", test.name(), row + 1);
        let mut rows: Vec<_> =
            (0..tables.len()).map(|row| tables.keeping(&row_name(row), |other| other == row)).collect();
        let compiled = self.lab.mend(&mut rows, 0, Warnings::Ignore)?.0;
        let groups = rows.iter().map(|row| compiled.names_of([row])).collect::<Result<Vec<_>>>()?;
        let runs = self.lab.referee.run_groups(
            "Running a failing table row by row",
            &compiled.trial,
            &groups,
            true,
        )?;
        let bad: Vec<_> = rows
            .into_iter()
            .zip(runs)
            .filter(|(_, run)| run.ending != Ending::Passed)
            .map(|(row, _)| row)
            .collect();
        if bad.is_empty() || bad.len() == tables.len() {
            return Ok(None);
        }

        let mut found = self.explain(&bad, &compiled)?;
        let mut seen = BTreeSet::new();
        // One row for each line that panics, and one for all the wrong expectations.
        found.retain(|bug| seen.insert(bug.location.clone()));
        bugs.retain(|bug| bug.candidate != *test);
        bugs.extend(found.into_iter().map(|bug| Bug { test: test.name().to_owned(), ..bug }));
        let name = free_name(&format!("{}_cases", test.name()), |name| {
            compiled.trial.full_name(name).is_some() || self.state.names().contains(name)
        });
        Ok(Some(tables.keeping(&name, |row| !bad.iter().any(|bad| bad.name() == row_name(row)))))
    }

    /// A test may expect a panic that the code or its docs announce. Any other would lock a bug in.
    pub fn refuse_pinned_panics(
        &mut self,
        tests: Vec<Candidate>,
        compiled: &Compiled,
    ) -> Result<Vec<Candidate>> {
        let (expecting, mut fine): (Vec<_>, Vec<_>) = tests.into_iter().partition(Candidate::expects_panic);
        let reports = self.lab.referee.panics(&compiled.trial, &compiled.names_of(&expecting)?)?;
        let scope = self.lab.referee.scope;
        for (test, (panics, _)) in expecting.into_iter().zip(reports) {
            let mentions = test.pieces().flat_map(|piece| piece.mentions()).collect::<BTreeSet<_>>();
            let called = scope
                .mutants
                .iter()
                .map(|mutant| &mutant.item)
                .filter(|item| item.name.rsplit("::").next().is_some_and(|name| mentions.contains(name)));
            let mut lines = called.flat_map(|item| scope.source.text[item.span.clone()].lines());
            let documented = lines
                .any(|line| line.trim_start().starts_with("///") && line.to_lowercase().contains("panic"));
            let deliberate = |line: &String| {
                ["panic!", "assert", ".expect(", "unimplemented!"].iter().any(|call| line.contains(call))
            };
            match panics.iter().find(|panic| {
                !documented && self.production_line(panic, compiled).is_some_and(|line| !deliberate(&line))
            }) {
                Some(panic) => self.discard(
                    test,
                    Outcome::Forbidden,
                    format!(
                        "it pins a panic that nothing announces: {}",
                        text::one_line(&panic.message, 200)
                    ),
                ),
                None => fine.push(test),
            }
        }
        Ok(fine)
    }
}
