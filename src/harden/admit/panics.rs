//! Reads panics, to tell a bug in the project from a wrong test.

use std::collections::BTreeSet;

use anyhow::Result;

use super::compile::{self, Compiled, Warnings};
use super::disputes::Disputes;
use super::panic_site::PanicSite;
use super::split_table::Tables;
use crate::harden::Workbench;
use crate::harden::patch::draft::Draft;
use crate::harden::patch::piece::{Candidate, free_name};
use crate::harden::state::{Bug, State};
use crate::judge::new_tests::Panics;
use crate::project::source::attrs;
use crate::project::{Addition, Source};
use crate::runner::TestOutcome;
use crate::runner::libtest::{Frame, Panic};
use crate::store::BugCause;
use crate::text::{self, Span};

/// The panics that a test which passes goes through.
#[derive(PartialEq)]
pub enum Met {
    None,
    Announced,
    /// With its message.
    Unannounced(String),
}

/// What warning the project gives of a panic.
struct Notice {
    /// The line calls `panic!`, an assertion or `expect`.
    deliberate: bool,
    /// It is a check of the code's own reasoning, and none of what a caller gave it.
    internal: bool,
    /// The docs of a function on the way to it mention one.
    documented: bool,
}

/// Finds out whose fault each failure is.
pub fn explain(bench: &Workbench, failing: &[Candidate], compiled: &Compiled) -> Result<Vec<Bug>> {
    let reports = compiled.program.panics(&compiled.names_of(failing)?)?;
    let disputes = Disputes::new(bench);
    let explain = |(test, panics): (&Candidate, Panics)| {
        // A `should_panic` test that fails has wanted its panic, whatever it got. And a panic
        // that the docs announce and the code means is no bug.
        let own = panics.all.iter().find(|panic| {
            !test.expects_panic()
                && notice(bench, panic, compiled)
                    .is_some_and(|notice| !(notice.documented && notice.deliberate))
        });
        let (cause, message) = match (own, panics.complaint, panics.all.last(), panics.error) {
            (Some(panic), ..) => (BugCause::Panic, panic.message.clone()),
            (None, None, Some(panic), _) => (BugCause::Assertion, panic.message.clone()),
            (None, Some(words), ..) | (None, .., Some(words)) => {
                (BugCause::Assertion, words.split(" at ").next().unwrap_or_default().to_owned())
            }
            _ => (
                BugCause::Crash,
                format!("it does not end, or takes its process down. {}", panics.last_lines)
                    .trim()
                    .to_owned(),
            ),
        };
        let location = own.and_then(|panic| panic.frames.first());
        let location = location.map(|frame| {
            format!("{}:{}", frame.file.display(), original_line(frame, &compiled.draft.addition))
        });
        let failing_at = panics.all.last().and_then(|panic| offset_in(test, panic, &compiled.draft));
        // Where the docs announce the panic, the project has decided.
        let is_settled =
            own.is_none() && panics.all.iter().any(|panic| notice(bench, panic, compiled).is_some());
        Bug {
            disputes: if is_settled { BTreeSet::new() } else { disputes.raised_by(test, failing_at) },
            test: test.name().to_owned(),
            candidate: test.clone(),
            cause,
            message: text::clip(&message, 1500),
            location,
            fixed_by: Vec::new(),
            input: None,
        }
    };
    Ok(failing.iter().zip(reports).map(explain).collect())
}

/// The place in the test's own code from which a panic came.
fn offset_in(test: &Candidate, panic: &Panic, draft: &Draft) -> Option<usize> {
    let (span, _) = draft.spans.iter().find(|(_, piece)| *piece == test.test)?;
    let source = Source::parse("", draft.addition.text()).ok()?;
    let in_file = panic.frames.iter().filter(|frame| frame.file.to_str() == Some(&draft.addition.path));
    in_file
        .filter_map(|frame| source.offset(frame.line, frame.column))
        .find(|at| span.contains(at))
        .map(|at| at - span.start)
}

/// None for a panic that began in test code.
fn notice(bench: &Workbench, panic: &Panic, compiled: &Compiled) -> Option<Notice> {
    let sites: Vec<_> =
        panic.frames.iter().map_while(|frame| production_site(bench, frame, compiled)).collect();
    let (origin, documented) = (sites.first()?, sites.iter().any(|site| site.is_documented));
    Some(Notice { deliberate: origin.is_deliberate(), internal: origin.is_internal(documented), documented })
}

/// None for a frame in test code.
fn production_site(bench: &Workbench, frame: &Frame, compiled: &Compiled) -> Option<PanicSite> {
    let (module, place) = (bench.module(), &bench.place);
    let (file, is_place) =
        (module.workspace.root.join(&frame.file), frame.file.to_str() == Some(&place.path));
    let in_test_file = match module.files.iter().find(|known| known.file == file) {
        Some(known) => known.test_only,
        None => is_place || frame.file.iter().any(|part| part == "tests"),
    };
    let text = if is_place { compiled.draft.addition.text() } else { std::fs::read_to_string(file).ok()? };
    let source = Source::parse("", text).ok()?;
    let holds_frame =
        |span: &Span| (source.line(span.start)..=source.line(span.end - 1)).contains(&frame.line);
    let is_test = in_test_file || attrs::test_spans(&source.syntax).iter().any(holds_frame);
    (!is_test).then(|| PanicSite::at(&source, frame.line))
}

/// Runs a failing table row by row. The bad rows take the test's place among the bugs, and the
/// good ones come back as a new test. A table whose rows depend on each other stays whole.
pub fn split_failing_table(
    bench: &Workbench,
    state: &State,
    test: &Candidate,
    bugs: &mut Vec<Bug>,
) -> Result<Option<Candidate>> {
    let Some(tables) = Tables::of(test)
        .filter(|_| !bugs.iter().any(|bug| bug.candidate == *test && bug.cause == BugCause::Crash))
    else {
        return Ok(None);
    };
    let row_name = |row| format!("{}_row_{}", test.name(), row + 1);
    let mut rows: Vec<_> =
        (0..tables.len()).map(|row| tables.keeping(&row_name(row), |other| other == row)).collect();
    let compiled = compile::with_fixes(bench, &mut rows, 0, Warnings::Ignore)?.0;
    let groups = rows.iter().map(|row| compiled.names_of([row])).collect::<Result<Vec<_>>>()?;
    let runs = compiled.program.run_groups("Running a failing table row by row", &groups, true)?;
    let bad: Vec<_> = rows
        .into_iter()
        .zip(runs)
        .filter(|(_, run)| run.outcome != TestOutcome::Passed)
        .map(|(row, _)| row)
        .collect();
    if bad.is_empty() || bad.len() == tables.len() {
        return Ok(None);
    }

    let mut found = explain(bench, &bad, &compiled)?;
    if !bugs.iter().any(|bug| bug.candidate == *test && bug.message == found[0].message) {
        // The whole test may have told of several rows at once, so the rows up to this one decide.
        let first = (0..tables.len()).find(|row| row_name(*row) == bad[0].name()).unwrap_or(0);
        let mut start = vec![tables.keeping(bad[0].name(), |row| row <= first)];
        let compiled = compile::with_fixes(bench, &mut start, 0, Warnings::Ignore)?.0;
        if !explain(bench, &start, &compiled)?.iter().any(|bug| bug.message == found[0].message) {
            return Ok(None);
        }
    }
    let all_disputed: BTreeSet<_> = found.iter().flat_map(|bug| bug.disputes.clone()).collect();
    found[0].disputes = all_disputed;
    let mut seen = BTreeSet::new();
    // One row for each line that panics, and one for all the wrong expectations.
    found.retain(|bug| seen.insert(bug.location.clone()));
    bugs.retain(|bug| bug.candidate != *test);
    bugs.extend(found.into_iter().map(|bug| Bug { test: test.name().to_owned(), ..bug }));
    let name = free_name(&format!("{}_cases", test.name()), |name| {
        compiled.full_name(name).is_some() || state.names().contains(name)
    });
    Ok(Some(tables.keeping(&name, |row| !bad.iter().any(|bad| bad.name() == row_name(row)))))
}

/// For each test that passes, the panics of the project's own code on its way.
pub fn met_by(bench: &Workbench, tests: &[Candidate], compiled: &Compiled) -> Result<Vec<Met>> {
    let reports = compiled.program.panics(&compiled.names_of(tests)?)?;
    let met = |(test, panics): (&Candidate, Panics)| {
        let own: Vec<_> =
            panics.all.iter().filter_map(|panic| Some((panic, notice(bench, panic, compiled)?))).collect();
        match own.iter().find(|(_, notice)| notice.internal || (!notice.documented && !notice.deliberate)) {
            Some((panic, _)) => Met::Unannounced(text::one_line(&panic.message, 200)),
            // A test can hide a panic's message, so `should_panic` or `catch_unwind` counts as one.
            None if !own.is_empty() || test.expects_panic() => Met::Announced,
            None => Met::None,
        }
    };
    Ok(tests.iter().zip(reports).map(met).collect())
}

/// Code below a test module has moved down by what we added.
fn original_line(frame: &Frame, addition: &Addition) -> usize {
    let inserts = addition.inserts.iter().filter(|_| frame.file.to_str() == Some(&addition.path));
    inserts.fold(frame.line, |line, (at, text)| {
        let below = line > addition.original[..*at].lines().count();
        if below { line.saturating_sub(text.matches('\n').count()) } else { line }
    })
}
