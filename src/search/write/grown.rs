//! Writes the rows that come from templates. Those that differ only in literals share a test.

use super::code::names::Names;
use super::title::aim::{Aim, Kill};
use super::title::{cause, spelling, spoil};
use super::{PINNED, Writer, Written, title};
use crate::search::api::types::ty::tuple;
use crate::search::code::fill;
use crate::search::hunt::row::{Claim, Row};
use crate::search::plan::Plan;
use crate::search::template::{Filled, Rewriter, Template};
use crate::text::{self, is_one_of, snake_case};

/// Names of functions that say nothing without their type.
const SAY_LITTLE: &str = "fmt new from next eq";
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

/// The function that most of these rows test, and the error that they all end in.
fn subject(rows: &[&Row], writer: &Writer) -> (Option<String>, Option<String>) {
    let function = |row: &Row| function_under_test(row, writer);
    let failure = |row: &Row| cause::of_texts(&[error_of(row)?], &writer.plan.api.wording);
    let functions = Vec::from_iter(rows.iter().filter_map(|row| function(row)));
    let most = functions.iter().max_by_key(|own| functions.iter().filter(|other| other == own).count());
    (
        most.cloned(),
        failure(rows[0]).filter(|first| rows.iter().all(|row| failure(row).as_ref() == Some(first))),
    )
}

/// The `Debug` text of the error that the row ends in. A number comes before that of an `unwrap`.
fn error_of(row: &Row) -> Option<&str> {
    Some(&row.text()[row.text().find("Err(").filter(|at| *at < 4)?..])
}

/// Of the functions that the row's test calls, the nearest to the mutants that it kills.
fn function_under_test(row: &Row, writer: &Writer) -> Option<String> {
    let (api, mutant) = (writer.plan.api, Kill::main(row, writer)?.mutant);
    let code = filled(row, writer.plan)?.1.body;
    let callers = api.leading_to(api.functions_at(mutant.span.start)).map(|id| &api.index.functions[id]);
    let called =
        callers.filter_map(|function| match (function.sig.ident.to_string(), function.owner_name()) {
            (name, Some(owner)) if is_one_of(&name, SAY_LITTLE) => {
                code.contains(&format!("{owner}::{name}(")).then(|| format!("{}_{name}", snake_case(&owner)))
            }
            (name, _) => text::words(&code).any(|word| word == name).then_some(name),
        });
    // The test may call it through a helper.
    let own = mutant.item.name.rsplit("::").next().filter(|name| name.starts_with(char::is_lowercase));
    called.chain(own.map(str::to_owned)).find(|name| !is_one_of(name, SAY_LITTLE))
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
            .map(|row| row.changed.iter().map(|hole| (hole.name.as_str(), &hole.value)).collect());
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
        // What is wrong with a long text says more than the place in its parser that notices.
        let spoiled = spoil::of_all(self.rows.iter().map(|row| match &row.changed[..] {
            [only] => spoil::words(only.authors.bytes()?, only.value.bytes()?),
            _ => None,
        }));
        let has_no_cause = failure.is_none();
        let mut cases = failure.into_iter().chain(spoiled).chain(aim).chain(input);
        let case = match cases.next() {
            case if has_no_cause && self.origins.iter().all(|row| error_of(row).is_some()) => {
                let situation = case.filter(|case| {
                    is_one_of(case.split('_').next().unwrap_or(""), "for when unless with without")
                });
                format!("fails_{}", situation.as_deref().unwrap_or("for_invalid_input"))
            }
            case => case.unwrap_or_else(|| title::unnamed(self.rows.len()).to_owned()),
        };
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
        let (usual, plainer) = if self.rows.len() == 1 || is_one_statement(first) {
            let body: String = self.rows.iter().map(|row| row.statements().trim_end().to_owned()).collect();
            (body.clone(), body)
        } else {
            (self.table(), self.rows.iter().map(|row| format!("\n{{{}\n}}", row.statements())).collect())
        };
        // `unwrap_err` needs the other side of the `Result` to have `Debug`.
        let code = finish(function(name, &usual.replace(".err().unwrap().kind()", ".unwrap_err().kind()")));
        Written { plainer: Some(finish(function(name, &plainer))).filter(|plainer| *plainer != code), code }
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
