//! One assertion with the statements that lead to it, for one row or for a table of them.

use super::script::Script;
use crate::search::api::calls::Call;
use crate::search::api::types::ty::{Std, Ty, tuple};
use crate::search::code::{fill, short};
use crate::search::hunt::row::Row;
use crate::search::plan::Plan;
use crate::search::plan::views::view::{Check, TAKE, View};
use crate::search::plan::views::{laws, write_errors};

/// rustfmt breaks a wider row into a line for each cell.
const ROW_WIDTH: usize = 62;
/// A wider expected value gets a variable: rustfmt leaves a whole macro call on one line if a literal in it does not fit.
const EXPECTED_WIDTH: usize = 80;

pub struct Block {
    pub statements: Vec<String>,
    pub assertion: String,
    /// What the rows differ in: a name, and its code in each.
    columns: Vec<(String, Vec<String>)>,
    /// The range of the bytes at which its writer is made to fail, if it has one that fails.
    failing_bytes: Option<String>,
}

impl Block {
    /// The rows have the same probe and the same claim. With `is_shared`, other assertions look at the same value.
    pub fn of(rows: &[&Row], is_shared: bool, plan: &Plan) -> Self {
        let (view, cases) = (rows[0].view(plan), Vec::from_iter(rows.iter().map(|row| &row.sample.case)));
        let mut script = Script::new(plan, &cases, view);
        (script.succeeds, script.is_shared) = (rows[0].succeeds(plan), is_shared);
        let (mut body, mut actual) = script.write();
        let Some(view) = view else {
            return Self {
                statements: body.statements,
                assertion: format!("let _ = {actual};"),
                columns: Vec::new(),
                failing_bytes: None,
            };
        };
        if matches!(view.check, Check::RoundTrip(_) | Check::SizeHint)
            && !actual.chars().all(|c| c.is_alphanumeric() || c == '_')
        {
            actual = body.bind(false, "value", &actual);
        }
        if !rows[0].needs_bound {
            actual = actual.replace(TAKE, "");
        }
        let shown: Vec<_> =
            body.columns.iter().filter(|column| column.is_simple).map(|column| column.name.clone()).collect();
        let message = match shown.as_slice() {
            _ if matches!(view.check, Check::WriteErrors) => {
                format!(", \"byte {{}}\", {}", write_errors::BYTE)
            }
            [] => String::new(),
            [only] => format!(", \"{{:?}}\", {only}"),
            several => format!(", \"{{:?}}\", {}", tuple(several)),
        };
        let cells: Vec<_> =
            rows.iter().map(|row| view.expectation(plan.api, row.text()).unwrap_or_default()).collect();
        let mut columns: Vec<_> =
            body.columns.into_iter().map(|column| (column.name, column.cells)).collect();
        let mut expected = cells[0].clone();
        if cells.iter().any(|cell| *cell != expected) {
            "expected".clone_into(&mut expected);
            columns.push((expected.clone(), cells));
        } else if matches!(view.check, Check::Equal(_)) && !is_shared && needs_a_variable(&expected) {
            body.statements.push(format!("let expected = {expected};"));
            "expected".clone_into(&mut expected);
        }

        let failing_bytes = matches!(view.check, Check::WriteErrors).then(|| expected.clone());
        let assertion =
            assertion(view, &plan.probes[rows[0].sample.case.probe].call, actual, expected, &message);
        Self { statements: body.statements, assertion, columns, failing_bytes }
    }

    /// `spell` gives the paths in a piece of code their names.
    pub fn written(self, indent: &str, mut spell: impl FnMut(&str) -> String) -> String {
        let body = [self.statements, vec![self.assertion]].concat().join("\n");
        if let Some(bytes) = self.failing_bytes {
            return format!("for {} in {bytes} {{\n{}}}", write_errors::BYTE, indented(&body, indent));
        }
        let Some((_, first)) = self.columns.first() else { return body };
        let across = |items: Vec<String>| if items.len() == 1 { items.concat() } else { tuple(&items) };
        let line = |row: usize| {
            spell(&across(self.columns.iter().map(|(_, cells)| cells[row].clone()).collect())) + ","
        };
        let lines = Vec::from_iter((0..first.len()).map(line));
        let pattern = across(self.columns.iter().map(|(name, _)| name.clone()).collect());
        let (table, body) = (indented(&lines.join("\n"), indent), indented(&body, indent));
        let widest = lines.iter().map(|line| line.chars().count()).max().unwrap_or(0);
        if (widest > ROW_WIDTH || table.contains(" { ")) && can_be_bound(&table) {
            format!("#[rustfmt::skip]\nlet cases = [\n{table}];\nfor {pattern} in cases {{\n{body}}}")
        } else {
            format!("for {pattern} in [\n{table}] {{\n{body}}}")
        }
    }
}

fn needs_a_variable(expected: &str) -> bool {
    short(expected).chars().count() > EXPECTED_WIDTH && can_be_bound(expected)
}

/// In a `let`, a temporary inside a call would not live long enough.
fn can_be_bound(code: &str) -> bool {
    !code.replace("(&b\"", "").contains("(&")
}

pub fn indented(code: &str, indent: &str) -> String {
    code.lines().flat_map(|line| [indent, line, "\n"]).collect()
}

/// `message` is empty, or the further arguments of the macro.
fn assertion(view: &View, call: &Call, actual: String, expected: String, message: &str) -> String {
    match (&view.check, expected.as_str()) {
        (Check::Gate | Check::WriteErrors, _) | (Check::Equal(Ty::Bool), "true") => {
            format!("assert!({actual}{message});")
        }
        (Check::Equal(Ty::Bool), "false")
            if call.code.starts_with("‹0› == ") && actual.matches(" == ").count() == 1 =>
        {
            format!("assert!({}{message});", actual.replace(" == ", " != "))
        }
        (Check::Equal(Ty::Bool), "false") => format!("assert!({}{message});", fill("!‹0›", &[actual])),
        (Check::Near(tolerance), _) => {
            format!("assert!({} < {tolerance:e}{message});", fill("(‹0› - ‹1›).abs()", &[actual, expected]))
        }
        (Check::RoundTrip(law), _) => {
            format!(
                "assert_eq!({}, Some({actual}){message});",
                fill(&law.back, std::slice::from_ref(&actual))
            )
        }
        (Check::SizeHint, _) => {
            let (statements, holds) = laws::size_hint(&actual);
            format!("{statements}\nassert!({holds}{message});")
        }
        (Check::Pattern(_), _) => format!("assert!(matches!({actual}, {expected}){message});"),
        (_, "vec![]") => {
            // A collection says so by itself.
            let items = view.lens.find(".iter().map(").map_or("", |at| &view.lens[at..]);
            format!(
                "assert!({}{message});",
                fill("‹0›.is_empty()", &[actual.trim_end_matches(items).to_owned()])
            )
        }
        // A byte string needs to be a slice only beside others, or for a `Cow`.
        (Check::Equal(ty), bytes)
            if bytes.starts_with("&b\"")
                && bytes.ends_with("\"[..]")
                && !matches!(ty, Ty::Std(Std::Cow, _)) =>
        {
            format!("assert_eq!({actual}, {}{message});", &bytes[1..bytes.len() - 4])
        }
        _ => format!("assert_eq!({actual}, {expected}{message});"),
    }
}
