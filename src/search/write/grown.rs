//! Writes the rows that come from templates. Those that differ only in literals share a test.

use super::code::names::Names;
use super::title::aim::{Aim, Kill};
use super::title::{cause, spelling};
use super::{PINNED, Writer, Written, title};
use crate::search::api::types::ty::tuple;
use crate::search::code::fill;
use crate::search::hunt::row::{Claim, Row};
use crate::search::plan::Plan;
use crate::search::template::{Filled, Rewriter, Template};

const MAX_COLUMNS: usize = 4;
/// Up to this many rows get a test for each case.
const MAX_SEPARATE: usize = 8;

pub struct Grown<'a> {
    template: &'a Template,
    /// They have the same text around their cells, or each is a single statement.
    rows: Vec<Filled>,
    /// What each was made from.
    origins: Vec<&'a Row>,
}

fn filled<'p>(row: &Row, plan: &'p Plan) -> Option<(&'p Template, Filled)> {
    let (template, Claim::View(view)) = (plan.probes[row.sample.case.probe].template.as_deref()?, row.claim)
    else {
        return None;
    };
    let seen = |view| row.sample.outcome.text(Claim::View(view));
    Some((
        template,
        Rewriter { template, values: &row.sample.case.args, api: plan.api, seen: &seen }.filled(view)?,
    ))
}

/// The function that holds the mutants of most of these rows, and the error that they all end in.
fn subject(rows: &[&Row], writer: &Writer) -> (Option<String>, Option<String>) {
    let function = |row: &Row| {
        let name = Kill::main(row, writer)?.mutant.item.name.rsplit("::").next()?;
        let is_function = name.starts_with(char::is_lowercase);
        Some(name.to_owned())
            .filter(|name| is_function && !crate::text::is_one_of(name, "fmt new from next eq"))
    };
    // A number comes before the error of an `unwrap`.
    let failure = |row: &Row| {
        let error = &row.text()[row.text().find("Err(").filter(|at| *at < 4)?..];
        cause::of_texts(&[error], &writer.plan.api.wording)
    };
    let functions = Vec::from_iter(rows.iter().filter_map(|row| function(row)));
    let most = functions.iter().max_by_key(|own| functions.iter().filter(|other| other == own).count());
    (
        most.cloned(),
        failure(rows[0]).filter(|first| rows.iter().all(|row| failure(row).as_ref() == Some(first))),
    )
}

fn is_one_statement(filled: &Filled) -> bool {
    !filled.body.contains("let ") && filled.body.matches(';').count() <= 1
}

/// The numbers of the cells in which rows with the same text differ.
fn differing<'f>(rows: impl Iterator<Item = &'f Filled>) -> Vec<usize> {
    let rows: Vec<_> = rows.collect();
    let differs = |at: &usize| {
        rows.iter().any(|row| row.cells.get(*at).map(|cell| &cell.0) != Some(&rows[0].cells[*at].0))
    };
    (0..rows[0].cells.len()).filter(differs).collect()
}

impl<'a> Grown<'a> {
    pub fn all_of(rows: &[&'a Row], writer: &'a Writer) -> Vec<Self> {
        let plan = writer.plan;
        let mut all: Vec<Self> = Vec::new();
        for (row, (template, filled)) in rows.iter().filter_map(|row| Some((row, filled(row, plan)?))) {
            let fits = |other: &&mut Self| {
                let first = &other.rows[0];
                (&other.template.support, &first.head, &first.tail)
                    == (&template.support, &filled.head, &filled.tail)
                    && (rows.len() > MAX_SEPARATE
                        || subject(&[row], writer) == subject(&other.origins, writer))
                    && ((first.body == filled.body
                        && differing(other.rows.iter().chain([&filled])).len() <= MAX_COLUMNS)
                        || (is_one_statement(first) && is_one_statement(&filled)))
            };
            match all.iter_mut().find(fits) {
                Some(other) => {
                    other.rows.push(filled);
                    other.origins.push(row);
                }
                None => all.push(Self { template, rows: vec![filled], origins: vec![row] }),
            }
        }
        all
    }

    /// With more words for it, should it be taken.
    pub fn title(&self, writer: &Writer) -> (String, Option<String>) {
        let changed = self
            .rows
            .iter()
            .map(|row| row.changed.iter().map(|(name, value)| (name.as_str(), value)).collect());
        let input = spelling::inputs(&Vec::from_iter(changed));
        let (function, failure) = subject(&self.origins, writer);
        let function = function.unwrap_or_else(|| self.template.name.clone());
        let Aim { case, duty } = Aim::of(&self.origins, writer);
        let aim = match (duty, case) {
            (Some(duty), Some(case)) if !case.is_a_check() => {
                Some(title::within_limit(&duty, &case.to_string()))
            }
            (duty, case) => case.map(|case| case.to_string()).or(duty),
        };
        let mut cases = failure.into_iter().chain(aim).chain(input);
        let case = cases.next().unwrap_or_else(|| title::unnamed(self.rows.len()).to_owned());
        let more = cases.next().or_else(|| Some(format!("like_{}", self.template.name)));
        (title::joined(&[&function, &case]), more)
    }

    pub fn written(&self, name: &str, names: &mut Names) -> Written {
        let first = &self.rows[0];
        let function = |name: &str, body: &str| {
            format!("{PINNED}\n{}{}{}\n", fill(&first.head, &[name.to_owned()]), body.trim_end(), first.tail)
        };
        let mut finish = |code: String| {
            let code = names.spell(&code);
            let support = self.template.support.iter().chain(&names.imports);
            support.flat_map(|piece| [piece, "\n"]).chain([code.as_str()]).collect::<String>()
        };
        if self.rows.len() == 1 || is_one_statement(first) {
            let body: String = self.rows.iter().map(|row| row.statements().trim_end().to_owned()).collect();
            return Written { code: finish(function(name, &body)), plainer: None };
        }
        let blocks: String = self.rows.iter().map(|row| format!("\n{{{}\n}}", row.statements())).collect();
        Written {
            code: finish(function(name, &self.table())),
            plainer: Some(finish(function(name, &blocks))),
        }
    }

    fn table(&self) -> String {
        let (first, mut cells) = (&self.rows[0], self.rows[0].own_cells());
        let varying = differing(self.rows.iter());
        let (mut body, mut columns) = (first.body.clone(), Vec::<String>::new());
        for &at in &varying {
            let wanted = Some(first.cells[at].1.as_str()).filter(|name| !name.is_empty()).unwrap_or("input");
            // A variable that only names the cell gives way to the column.
            let own_line = format!("let {wanted} = ‹{at}›;");
            if body.contains(&own_line)
                && body.matches(&format!("let {wanted} ")).count() == 1
                && !columns.iter().any(|it| it == wanted)
            {
                body = body.lines().filter(|line| line.trim() != own_line).collect::<Vec<_>>().join("\n");
            }
            let is_free = |name: &String| {
                !columns.contains(name)
                    && !["let ", "let mut "].iter().any(|start| body.contains(&format!("{start}{name}")))
                    && !body.replace(&format!(".{name}("), "").contains(&format!("{name}("))
            };
            let options = [wanted.to_owned(), "input".to_owned()]
                .into_iter()
                .chain((2..).map(|n| format!("{wanted}_{n}")));
            cells[at] = options.into_iter().find(is_free).unwrap_or_default();
            columns.push(cells[at].clone());
        }
        let across = |items: &[String]| if items.len() == 1 { items.concat() } else { tuple(items) };
        let cell =
            |code: &String| if code.starts_with("b\"") { format!("&{code}[..]") } else { code.clone() };
        let line = |row: &Filled| {
            format!(
                "        {},\n",
                across(&Vec::from_iter(varying.iter().map(|at| cell(&row.cells[*at].0))))
            )
        };
        let lines: String = self.rows.iter().map(line).collect();
        format!(
            "\n    for {} in [\n{lines}    ] {{{}\n    }}",
            across(&columns),
            fill(&body, &cells).replace("\n    ", "\n        ")
        )
    }
}
