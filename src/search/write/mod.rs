//! Writes rows as tests that a maintainer would merge.

pub mod code;
mod grown;
pub mod title;

use std::collections::BTreeSet;
use std::mem::discriminant;

use code::block::Block;
use code::names::Names;
use code::script::Script;
use code::values::skeleton;
use code::{block, notation};
use grown::Grown;
use title::Topic;
use title::aim::{Aim, Kill};
use title::branch::Branch;

use super::Site;
use super::api::calls::failing_writer;
use super::hunt::reduce::shared;
use super::hunt::row::{Claim, Row};
use super::hunt::sample::Sample;
use super::plan::Plan;
use super::plan::fixtures::{channel, folder, socket};
use super::plan::makers::time;
use super::plan::views::view::{Check, TAKE, View};
use super::template::Rewriter;
use crate::mutate::Module;
use crate::text::is_one_of;

const PINNED: &str = "// Pins current behaviour: the tests from here on expect what the code gave.";
/// Fewer rows than this read better as plain assertions.
const MIN_TABLE: usize = 3;
/// A function with more rows than this gets a test only for each case that has several.
const MAX_SEPARATE: usize = 3;

/// A test, or several, with the imports and helpers that they need.
pub struct Written {
    pub code: String,
    /// A version of `code` that asks less of the compiler's inference, should `code` not compile.
    pub plainer: Option<String>,
}

pub struct Writer<'a> {
    pub plan: &'a Plan<'a>,
    pub site: &'a Site,
    pub module: &'a Module,
}

#[derive(Clone, Copy, PartialEq)]
enum Style {
    Usual,
    /// No table, whose cells must all have one type, no shared value, and no other crate for a temporary folder.
    Plainer,
}

impl Writer<'_> {
    /// In the order of the functions in the source.
    pub fn tests(&self, rows: &[Row]) -> Vec<Written> {
        let mut sorted: Vec<_> = rows.iter().collect();
        sorted.sort_by_cached_key(|row| {
            (
                self.plan.probes[row.sample.case.probe].call.function,
                row.sample.case.probe,
                row.claim,
                row.sample.case.clone(),
            )
        });
        let (grown, sorted): (Vec<_>, Vec<_>) =
            sorted.into_iter().partition(|row| self.plan.probes[row.sample.case.probe].template.is_some());
        let mut names = Names::new(&self.plan.api.index, self.site);
        let mut seen = BTreeSet::new();
        // A title that is taken gets more words, and a number only as the last resort.
        let mut name = |title: String, more: Option<String>| {
            let longer =
                more.filter(|more| !title.contains(more)).map(|more| title::joined(&[&title, &more]));
            let mut options = [title.clone()]
                .into_iter()
                .chain(longer)
                .chain((2..).map(|number| format!("{title}_{number}")));
            let title = options.find(|option| seen.insert(option.clone())).unwrap_or_default();
            if title.starts_with(self.site.prefix) { title } else { format!("{}{title}", self.site.prefix) }
        };
        let mut tests = Vec::new();
        let (groups, alone): (Vec<_>, Vec<_>) =
            shared::groups(sorted, self.plan).into_iter().partition(|group| group.len() > 1);
        let groups = groups
            .into_iter()
            .map(|rows| (title::of_shared(&rows, &Aim::of(&rows, self), self.plan), rows, true));
        let alone = self.by_title(&alone.concat()).into_iter().map(|(title, rows)| (title, rows, false));
        let mut all = Vec::from_iter(alone.chain(groups));
        all.sort_by_key(|(_, rows, _)| self.plan.probes[rows[0].sample.case.probe].call.function);
        for (title, rows, is_shared) in all {
            let name = name(title, Aim::of(&rows, self).case.map(|case| case.to_string()));
            let write = if is_shared { Self::shared_test } else { Self::test };
            let code = write(self, &name, &rows, Style::Usual, &mut names);
            let plainer = self.test(&name, &rows, Style::Plainer, &mut names);
            tests.push(Written { plainer: Some(plainer).filter(|plainer| *plainer != code), code });
        }
        for test in Grown::all_of(&grown, self) {
            let (title, more) = test.title(self);
            tests.push(test.written(&name(title, more), &mut names));
        }
        tests
    }

    /// The rows of each test, with its title. Topics that come out with the same title share a test.
    fn by_title<'r>(&self, rows: &[&'r Row]) -> Vec<(String, Vec<&'r Row>)> {
        let mut tests: Vec<(String, Vec<&Row>)> = Vec::new();
        for (topic, rows) in self.by_topic(rows) {
            let title = title::of(&rows, &topic, &Aim::of(&rows, self), self.plan);
            match tests.iter_mut().find(|(other, _)| *other == title && topic != Topic::Panic) {
                Some((_, others)) => others.extend(rows),
                None => tests.push((title, rows)),
            }
        }
        tests
    }

    /// Among few rows of a function each case gets its own, and among many only a common one.
    fn by_topic<'r>(&self, rows: &[&'r Row]) -> Vec<(Topic, Vec<&'r Row>)> {
        let key = |row: &Row| {
            let topic = title::topic(row, self.plan);
            // The arms of a `match` make a table.
            let branch = Kill::main(row, self).and_then(|kill| kill.branch).filter(|branch| {
                branch.is_of_a_step()
                    || (matches!(branch, Branch::Condition(_))
                        && matches!(topic, Topic::Result | Topic::Change(_)))
            });
            (title::subject(row.sample.case.probe, self.plan), topic, branch)
        };
        let keys: Vec<_> = rows.iter().map(|row| key(row)).collect();
        let mut tests: Vec<(_, Vec<&Row>)> = Vec::new();
        for (row, own @ (subject, topic, branch)) in rows.iter().zip(&keys) {
            let is_akin = |(other, its, _): &&(String, Topic, _)| {
                other == subject && discriminant(its) == discriminant(topic)
            };
            let is_rare = keys.iter().filter(is_akin).count() > MAX_SEPARATE
                && keys.iter().filter(|other| *other == own).count() < 2
                && !branch.as_ref().is_some_and(Branch::is_of_a_step);
            // One-line assertions on the same call read better as one table than as a test each.
            let asserts_the_same =
                |other: &&&Row| other.sample.case.probe == row.sample.case.probe && other.claim == row.claim;
            let joins_a_table = *topic == Topic::Result
                && !is_one_of(row.text(), "true false")
                && row.sample.case.args.iter().all(|arg| arg.children().is_empty())
                && keys.iter().filter(|other| *other == own).count() < 2
                && rows.iter().filter(asserts_the_same).count() >= 2;
            let key = match topic {
                _ if joins_a_table => (subject.clone(), Topic::Result, None),
                Topic::Error(_) if is_rare => (subject.clone(), Topic::Error(None), None),
                _ if is_rare => (subject.clone(), topic.clone(), None),
                _ => own.clone(),
            };
            // A test ends at its first panic.
            match tests.iter_mut().find(|(other, _)| *other == key && *topic != Topic::Panic) {
                Some((_, rows)) => rows.push(row),
                None => tests.push((key, vec![row])),
            }
        }
        let topic =
            |topic, rows: &[&Row]| if let [only] = rows { title::topic(only, self.plan) } else { topic };
        tests.into_iter().map(|((_, shared, _), rows)| (topic(shared, &rows), rows)).collect()
    }

    fn test(&self, name: &str, rows: &[&Row], style: Style, names: &mut Names) -> String {
        let mut tables: Vec<(_, Vec<&Row>)> = Vec::new();
        for row in rows {
            let case = &row.sample.case;
            let key = (
                case.probe,
                row.claim,
                row.needs_bound,
                row.succeeds(self.plan),
                case.args.iter().map(|arg| skeleton(arg, self.plan)).collect::<Vec<_>>(),
            );
            match tables.iter_mut().find(|(other, _)| *other == key) {
                Some((_, rows)) => rows.push(row),
                None => tables.push((key, vec![row])),
            }
        }
        let is_table = |rows: &[&Row]| {
            style == Style::Usual
                && rows.len() >= MIN_TABLE
                && rows[0].view(self.plan).is_some_and(|view| match view.check {
                    // A pattern is no value that a cell could hold.
                    Check::Pattern(_) => {
                        let pattern = |row: &Row| view.expectation(self.plan.api, row.text());
                        rows.iter().all(|row| pattern(row) == pattern(rows[0]))
                    }
                    // Each has a loop of its own.
                    Check::WriteErrors => false,
                    _ => true,
                })
        };
        tables.sort_by_key(|(_, rows)| !is_table(rows));
        let blocks =
            tables.iter().flat_map(|(_, rows)| rows.chunks(if is_table(rows) { rows.len() } else { 1 }));
        let mut body = String::new();
        for rows in blocks {
            let block = Block::of(rows, false, self.plan).written(self.site.indent, |code| names.spell(code));
            let is_scenario = block.contains('\n') && !body.is_empty();
            body.extend([if is_scenario { "\n" } else { "" }, &block]);
            body.push('\n');
        }
        self.pinning(name, &body, rows, style, names)
    }

    /// For rows that look at one value: its set-up, and then an assertion for each.
    fn shared_test(&self, name: &str, rows: &[&Row], style: Style, names: &mut Names) -> String {
        let mut lines: Vec<String> = Vec::new();
        let mut set_up = None;
        for row in rows {
            let Block { statements, assertion, .. } = Block::of(&[row], true, self.plan);
            if set_up.as_ref() != Some(&statements) {
                lines.extend(set_up.insert(statements).iter().cloned());
            }
            lines.push(assertion);
        }
        self.pinning(name, &lines.join("\n"), rows, style, names)
    }

    fn pinning(&self, name: &str, body: &str, rows: &[&Row], style: Style, names: &mut Names) -> String {
        let body = block::indented(&time::with_one_reading(body), self.site.indent)
            .replace(&format!("\n{}\n", self.site.indent), "\n\n");
        let should_panic =
            if rows[0].view(self.plan).is_none() { should_panic(&rows[0].sample) } else { String::new() };
        let samples: Vec<_> = rows.iter().map(|row| &*row.sample).collect();
        self.finish(
            &format!("{PINNED}\n{}", self.function(&should_panic, name, &body, &samples)),
            &samples,
            style,
            names,
        )
    }

    fn function(&self, attributes: &str, name: &str, body: &str, samples: &[&Sample]) -> String {
        match self
            .plan
            .runtime()
            .filter(|_| samples.iter().any(|sample| sample.case.needs_runtime(self.plan)))
        {
            Some((_, runtime)) => runtime.test(attributes, name, body),
            None => format!("#[test]\n{attributes}fn {name}() {{\n{body}}}\n"),
        }
    }

    /// Spells the paths, and puts the imports and any helper in front.
    fn finish(&self, code: &str, samples: &[&Sample], style: Style, names: &mut Names) -> String {
        let calls: Vec<_> = samples.iter().flat_map(|sample| sample.case.calls(self.plan)).collect();
        calls.iter().flat_map(|call| &call.traits).for_each(|name| names.use_trait(name));
        let helper =
            if calls.iter().any(|call| call.has_failing_writer()) { failing_writer::DEFINITION } else { "" };
        let of_fixtures = [socket::CONNECTION, socket::FOR_TOKIO, socket::RECEIVED]
            .into_iter()
            .chain(channel::RECEIVERS.map(|(_, helper)| helper))
            .filter(|it| code.contains(it.call));
        let helper = String::from_iter([helper].into_iter().chain(of_fixtures.map(|it| it.definition)));
        let is_at_hand =
            |name: &str| style == Style::Usual && self.plan.api.index.dependencies.contains(name);
        let code = helper + &folder::with_provider(code, is_at_hand);
        let code = names.spell(&code);
        let code = notation::as_in(&self.module.source, &names.unshadowed(&code));
        names.imports.iter().flat_map(|import| [import, "\n"]).chain([code.as_str()]).collect()
    }

    /// A test that fails for as long as the original panics on this input.
    pub fn panic_test(&self, sample: &Sample) -> Written {
        let view = sample.panicking_view(self.plan);
        let (set_up, call) = Script::new(self.plan, &[&sample.case], view).write();
        let name =
            format!("{}{}_does_not_panic", self.site.prefix, title::subject(sample.case.probe, self.plan));
        let body = [set_up.statements, vec![format!("let _ = {call};")]].concat().join("\n    ");
        let code = self.function("", &name, &format!("    {body}\n"), &[sample]);
        let code =
            self.finish(&code, &[sample], Style::Usual, &mut Names::new(&self.plan.api.index, self.site));
        Written { code, plainer: None }
    }

    /// A test that fails for as long as the original breaks the law that this row is about.
    pub fn law_test(&self, row: &Row) -> Written {
        let name = format!(
            "{}{}",
            self.site.prefix,
            title::of(&[row], &title::topic(row, self.plan), &Aim::default(), self.plan)
        );
        let code = self.test(&name, &[row], Style::Usual, &mut Names::new(&self.plan.api.index, self.site));
        Written { code: code.replace(&format!("{PINNED}\n"), ""), plainer: None }
    }

    /// A row's input as code, with no word of its result.
    pub fn witness(&self, row: &Row, view: Option<&View>) -> String {
        let (sample, seen) = (&row.sample, |view| row.sample.outcome.text(Claim::View(view)));
        match (&self.plan.probes[sample.case.probe].template, row.claim) {
            (Some(template), Claim::View(view)) => {
                let code = Rewriter { template, values: &sample.case.args, api: self.plan.api, seen: &seen }
                    .witness(view)
                    .unwrap_or_default();
                Names::new(&self.plan.api.index, self.site).spell(&code)
            }
            _ => self.input(sample, view),
        }
    }

    pub fn input(&self, sample: &Sample, view: Option<&View>) -> String {
        let (set_up, call) = Script::new(self.plan, &[&sample.case], view).write();
        let mut code = [set_up.statements, vec![call.replace(TAKE, "")]].concat().join("\n");
        if code.contains(failing_writer::NAME) {
            code += &format!(
                " // for some `byte`; {}(n): an io::Write that fails the one write that goes past n bytes",
                failing_writer::NAME
            );
        }
        Names::new(&self.plan.api.index, self.site).spell(&code)
    }
}

/// With the start of the message, where that is plain words.
fn should_panic(sample: &Sample) -> String {
    let message = sample.panic_message();
    let words =
        message.split(|c: char| !c.is_ascii_alphabetic() && c != ' ').next().unwrap_or_default().trim();
    let is_stds =
        ["assertion", "attempt", "called", "index", "range"].iter().any(|start| words.starts_with(start));
    if words.len() < 8 || is_stds {
        "#[should_panic]\n".to_owned()
    } else {
        format!("#[should_panic(expected = {words:?})]\n")
    }
}
