//! A template with its holes filled and its expectations mended: a test in its author's style.

use std::collections::BTreeSet;

use super::expectation::expectation;
use super::scenario::{mentions, whole_lines};
use super::{Actual, Assertion, FAILURE, Statement, StatementKind, Template};
use crate::search::api::Api;
use crate::search::code::{fill, hole, with_real_line_breaks};
use crate::search::plan::value::Value;
use crate::text::{self, Span};

/// Stands for the code that an assertion is about.
const SUBJECT: &str = "‹0›";
const UNUSED: &str = "let _ = ‹0›;";

#[derive(Clone, Copy, PartialEq)]
enum Results {
    Asserted,
    /// A model is to work them out by itself.
    Hidden,
}

/// One test: a text with holes for what its rows may differ in.
pub struct Filled {
    /// The attributes and signature, with a hole for the name, up to the first statement.
    pub head: String,
    pub body: String,
    pub tail: String,
    /// For each hole of the body, its code and a name for it.
    pub cells: Vec<(String, String)>,
    pub changed: Vec<ChangedHole>,
}

/// A hole that is not as its author wrote it.
pub struct ChangedHole {
    pub name: String,
    pub authors: Value,
    pub value: Value,
}

/// Writes the tests for one run of a template.
pub struct Rewriter<'t> {
    pub template: &'t Template,
    pub values: &'t [Value],
    pub api: &'t Api,
    /// What the drivers printed for each view.
    pub seen: &'t dyn Fn(usize) -> Option<&'t str>,
}

impl Rewriter<'_> {
    /// The statements that lead to `view`, with no word of what they give.
    pub fn witness(&self, view: usize) -> Option<String> {
        let filled = self.fill(view, Results::Hidden)?;
        let code = filled.statements();
        let lines = Vec::from_iter(code.trim().lines().map(|line| line.strip_prefix("    ").unwrap_or(line)));
        let code = lines.join("\n");
        // The last result is the one to work out.
        Some(
            match code
                .rsplit_once("let _ = ")
                .and_then(|(before, last)| Some((before, last.strip_suffix(';')?)))
            {
                Some((before, last)) if !last.contains(';') => format!("{before}{last}"),
                _ => code,
            },
        )
    }

    /// The test that ends with `view`.
    pub fn filled(&self, view: usize) -> Option<Filled> {
        self.fill(view, Results::Asserted)
    }

    fn fill(&self, view: usize, results: Results) -> Option<Filled> {
        let Self { template, values, api, seen } = *self;
        let seen_at = |view| expectation(template, api, view, seen(view)?);
        let own = seen_at(view)?;
        let last_view = view;
        let expectation = |view| match (results, template.assertion(view)?.1) {
            (_, Assertion::Dropped { .. }) if view != last_view => Some(String::new()),
            (Results::Asserted, _) => seen_at(view),
            (Results::Hidden, Assertion::Equal { actual: Actual::InHelper { .. }, .. }) => {
                Some("todo!()".to_owned())
            }
            (Results::Hidden, Assertion::Passes) => Some(String::new()),
            (Results::Hidden, _) => None,
        };
        let (last, failure) = match template.assertion(view) {
            Some((statement, _)) => (statement, None),
            None => {
                let (number, assertion) = own.split_once(' ')?;
                let unwrap = template.unwraps.get(number.parse::<usize>().ok()?)?;
                (
                    unwrap.statement,
                    Some((
                        unwrap.subject.clone(),
                        if results == Results::Hidden { UNUSED } else { assertion },
                    )),
                )
            }
        };
        let is_taken =
            |at: &usize| template.switch(*at).is_none_or(|switch| values[switch] == Value::Bool(true));
        let mut kept: BTreeSet<_> = (0..=last).filter(is_taken).collect();
        kept.extend(
            (last..template.statements.len())
                .filter(|at| matches!(template.statements[*at].kind, StatementKind::Cleanup)),
        );
        let mut edits = Edits::default();
        for (view, (at, assertion)) in (FAILURE + 1..).zip(template.assertions()) {
            if kept.contains(&at)
                && (at < last || failure.is_none())
                && !self.mend(at, assertion, expectation(view), &mut edits)
            {
                kept.remove(&at);
            }
        }
        if let Some((subject, assertion)) = &failure {
            edits.around(&template.statements[last].span, subject, assertion);
        }
        self.drop_unused(&mut kept, last, failure.map(|(subject, _)| subject));
        for at in (0..template.statements.len()).filter(|at| !kept.contains(at)) {
            edits
                .fixed
                .push((whole_lines(&template.text, template.statements[at].span.clone()), String::new()));
        }
        self.open_idle_blocks(&kept, &mut edits);
        let (seed, mut changed) = (template.with(values).nearest_seed(), Vec::new());
        for (at, hole) in template
            .holes
            .iter()
            .enumerate()
            .filter(|(_, hole)| !edits.covers(&hole.span))
            .collect::<Vec<_>>()
        {
            let is_as_written = values[at] == template.seeds[0][at];
            let code = if is_as_written {
                template.text[hole.span.clone()].to_owned()
            } else if let Value::Text(text) = &values[at]
                && template.text[hole.span.clone()]
                    .split_once('\n')
                    .is_some_and(|(line, _)| !line.ends_with('\\'))
            {
                with_real_line_breaks(text)
            } else {
                hole.literal.written(&values[at])?
            };
            changed.extend((values[at] != seed[at]).then(|| ChangedHole {
                name: hole.name.clone(),
                authors: seed[at].clone(),
                value: values[at].clone(),
            }));
            edits.cells.push((hole.span.clone(), code, hole.name.clone()));
        }
        Some(self.assemble(edits, changed))
    }

    /// False if the statement can be neither asserted nor run for its effect alone.
    fn mend(&self, at: usize, assertion: &Assertion, expectation: Option<String>, edits: &mut Edits) -> bool {
        let statement = &self.template.statements[at].span;
        match (assertion, expectation) {
            (Assertion::Equal { expected, .. }, Some(code)) => {
                edits.cells.push((expected.clone(), code, "expected".to_owned()))
            }
            (Assertion::Outcome { subject } | Assertion::Dropped { subject }, Some(code))
                if !code.is_empty() =>
            {
                edits.around(statement, subject, &code)
            }
            (Assertion::Truth { condition }, Some(code)) if !code.is_empty() => {
                let is_negated = self.template.text[condition.clone()].starts_with('!');
                edits.fixed.push((
                    condition.start..condition.start + usize::from(is_negated),
                    if is_negated { String::new() } else { code },
                ));
            }
            (_, Some(_)) => {}
            (
                Assertion::Equal {
                    actual: Actual::Left(part) | Actual::Right(part) | Actual::Searched(part),
                    ..
                },
                None,
            )
            | (
                Assertion::Outcome { subject: part }
                | Assertion::Dropped { subject: part }
                | Assertion::Truth { condition: part },
                None,
            ) => edits.around(statement, part, UNUSED),
            (_, None) => return false,
        }
        true
    }

    /// Takes out the bindings that only statements which are gone had a use for.
    fn drop_unused(&self, kept: &mut BTreeSet<usize>, last: usize, of_last: Option<Span>) {
        let code = |at: usize| {
            &self.template.text
                [of_last.clone().filter(|_| at == last).unwrap_or(self.template.statements[at].span.clone())]
        };
        let mutable = self.template.statements.iter().flat_map(|statement| match &statement.kind {
            StatementKind::Binding { names, is_mutable: true } => names.as_slice(),
            _ => &[],
        });
        let mutable: Vec<_> = mutable.collect();
        for at in (0..last).rev() {
            let StatementKind::Binding { names, .. } = &self.template.statements[at].kind else { continue };
            let names_it =
                |code: &str| mentions(code).iter().any(|word| names.iter().any(|name| name == word));
            let hides_it = |later: usize| {
                // Where the last statement fails, an assertion takes the place of its `let`.
                (later != last || of_last.is_none())
                    && matches!(&self.template.statements[later].kind, StatementKind::Binding { names: other, .. } if other == names)
                    && !names_it(code(later).split_once('=').map_or("", |(_, value)| value))
            };
            let was_used = self.template.statements[at + 1..]
                .iter()
                .any(|later| names_it(&self.template.text[later.span.clone()]));
            let value = code(at).split_once('=').map_or("", |(_, value)| value);
            let acts = value.contains(".await")
                || mentions(value).iter().any(|word| mutable.iter().any(|name| name == word));
            if was_used
                && !acts
                && !kept
                    .range(at + 1..)
                    .take_while(|later| !hides_it(**later))
                    .any(|later| names_it(code(*later)))
            {
                kept.remove(&at);
            }
        }
    }

    /// Takes away the braces of a block that binds nothing, or one value that nothing uses.
    fn open_idle_blocks(&self, kept: &BTreeSet<usize>, edits: &mut Edits) {
        for block in &self.template.blocks {
            let inside = kept
                .iter()
                .map(|at| &self.template.statements[*at])
                .filter(|it| text::contains(block, &it.span));
            let binds = |it: &&Statement| {
                matches!(it.kind, StatementKind::Binding { .. }) && !edits.begins_anew(&it.span)
            };
            match (inside.clone().filter(binds).collect::<Vec<_>>().as_slice(), inside.count()) {
                ([], _) => {}
                ([only], 1)
                    if let Some((name, _)) = self.template.text[only.span.clone()]
                        .split_once(" = ")
                        .filter(|(name, _)| !name.contains([':', '('])) =>
                {
                    edits.fixed.push((only.span.start..only.span.start + name.len() + 3, String::new()))
                }
                _ => continue,
            }
            let close = block.start + self.template.text[block.clone()].rfind('}').unwrap_or(0);
            let braces = [block.start..block.start + 1, close..block.end];
            edits.fixed.extend(braces.map(|brace| (whole_lines(&self.template.text, brace), String::new())));
        }
    }

    fn assemble(&self, mut edits: Edits, changed: Vec<ChangedHole>) -> Filled {
        edits.cells.sort_by_key(|(span, ..)| span.start);
        let holes = edits.cells.iter().enumerate().map(|(at, (span, ..))| (span.clone(), hole(at)));
        let Span { start, end } = self.template.body;
        let within = |(span, code): (Span, String)| (span.start - start..span.end - start, code);
        let body =
            text::splice(&self.template.text[start..end], edits.fixed.into_iter().chain(holes).map(within));
        Filled {
            head: text::splice(&self.template.text[..start], [(self.template.name_span.clone(), SUBJECT)]),
            body: if body.ends_with([';', '}']) { body } else { body + ";" },
            tail: self.template.text[end..].to_owned(),
            cells: edits.cells.into_iter().map(|(_, code, name)| (code, name)).collect(),
            changed,
        }
    }
}

#[derive(Default)]
struct Edits {
    fixed: Vec<(Span, String)>,
    /// Expressions, each with a name.
    cells: Vec<(Span, String, String)>,
}

impl Edits {
    /// Replaces all of a statement but one part.
    fn around(&mut self, statement: &Span, part: &Span, code: &str) {
        let (before, after) = code.split_once(SUBJECT).unwrap_or_default();
        self.fixed.push((statement.start..part.start, before.to_owned()));
        // What is expected is a cell, so that rows which differ in it can share a table.
        let expected = after.strip_suffix(");").and_then(|rest| rest.split_once(", "));
        match expected.filter(|_| before == "assert_eq!(" && part.end + 1 < statement.end) {
            Some((lens, expected)) => {
                self.fixed.push((part.end..part.end + 1, format!("{lens}, ")));
                self.cells.push((part.end + 1..statement.end, expected.to_owned(), "expected".to_owned()));
                self.fixed.push((statement.end..statement.end, ");".to_owned()));
            }
            None => self.fixed.push((part.end..statement.end, after.to_owned())),
        }
    }

    fn begins_anew(&self, statement: &Span) -> bool {
        self.fixed.iter().any(|(span, _)| span.start == statement.start)
    }

    fn covers(&self, inner: &Span) -> bool {
        let mut spans =
            self.fixed.iter().map(|(span, _)| span).chain(self.cells.iter().map(|(span, ..)| span));
        spans.any(|span| text::contains(span, inner))
    }
}

impl Filled {
    pub fn own_cells(&self) -> Vec<String> {
        self.cells.iter().map(|(code, _)| code.clone()).collect()
    }

    /// With its own cells in the holes.
    pub fn statements(&self) -> String {
        fill(&self.body, &self.own_cells())
    }
}
