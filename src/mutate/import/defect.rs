//! A defect that a model wrote, as one edit of the module's text and as a mutant.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use syn::parse::Parser;

use super::list::{Place, Position};
use super::{Shapes, Spots};
use crate::error::refuse;
use crate::mutate::operators::Context;
use crate::mutate::operators::context::shape;
use crate::mutate::operators::plant::Change;
use crate::mutate::operators::walk::Walker;
use crate::mutate::{
    Doubt, Generation, Host, ID_DIGITS, Module, Mutant, MutantId, Operator, Origin, WrittenIn,
};
use crate::project::Source;
use crate::text::{self, Span, contains};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Defect {
    pub id: MutantId,
    /// In the model's words.
    pub description: String,
    pub place: Place,
    pub replacement: String,
}

impl Defect {
    /// The edit that makes the code of `patched`. Its id lasts while the function that it lies in stays the same.
    pub fn between(source: &Source, patched: &Source, description: String) -> Self {
        let whole = (0..source.text.len(), 0..patched.text.len());
        let (old, new) = changed_body(source, patched).unwrap_or(whole);
        let (before, after) = (&source.text[old.clone()], &patched.text[new]);
        let (head, tail) = same_lines(before, after);
        let position = |at| Position { line: source.line(at), column: source.column(at) };
        // Two functions may have the same body.
        let twins = source.text[..old.start].matches(before).count().to_string();
        let key: String =
            [&source.path, &twins, "«", before, "»", after].concat().split_whitespace().collect();
        Self {
            id: MutantId(text::sha256(key)[..ID_DIGITS].to_owned()),
            description,
            place: Place { start: position(old.start + head), end: position(old.end - tail) },
            replacement: after[head..after.len() - tail].to_owned(),
        }
    }
}

/// The code that a defect's id rests on: its function's body, or else its whole file. No mutant of today's code has
/// that id, so this is how to tell whether the defect could still be planted.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Site {
    pub file: String,
    pub code_sha256: String,
}

impl Site {
    pub fn of(source: &Source, defect: &Span) -> Self {
        let around = Shapes::of(source).bodies.into_values().filter(|body| contains(body, defect));
        Self::at(source, around.max_by_key(|body| body.start).unwrap_or(0..source.text.len()))
    }

    pub fn is_in(&self, source: &Source) -> bool {
        let spans = || Shapes::of(source).bodies.into_values().chain(std::iter::once(0..source.text.len()));
        source.path == self.file && spans().any(|span| Self::at(source, span) == *self)
    }

    fn at(source: &Source, span: Span) -> Self {
        let code: String = source.text[span].split_whitespace().collect();
        Self { file: source.path.clone(), code_sha256: text::sha256(code) }
    }
}

/// The statements of the innermost function that holds every change, before and after.
fn changed_body(source: &Source, patched: &Source) -> Option<(Span, Span)> {
    let (old, new, bodies) = (&source.text, &patched.text, Shapes::of(patched).bodies);
    let pairs = Shapes::of(source).bodies.into_iter().filter_map(|(block, statements)| {
        let is_all = new.starts_with(&old[..block.start]) && new.ends_with(&old[block.end..]);
        let end = new.len().checked_sub(old.len() - block.end).filter(|_| is_all)?;
        Some((statements, bodies.get(&(block.start..end))?.clone()))
    });
    pairs.max_by_key(|(statements, _)| statements.start)
}

/// How many bytes at the start and at the end of two texts lie outside the lines that differ.
fn same_lines(old: &str, new: &str) -> (usize, usize) {
    let same = |(a, b): (char, char)| (a == b).then_some(a.len_utf8());
    let start = text::line_start(old, old.chars().zip(new.chars()).map_while(same).sum());
    let indent =
        old[start..].chars().zip(new[start..].chars()).take_while(|(a, _)| *a == ' ').map_while(same);
    let head = start + indent.sum::<usize>();
    let end: usize = old[head..].chars().rev().zip(new[head..].chars().rev()).map_while(same).sum();
    let tail = old[old.len() - end..].find(['\r', '\n']).map_or(0, |newline| end - newline);
    (head, tail)
}

impl Module {
    /// Each is switched as the whole body of its function, since nothing smaller is sure to mean what the patch does.
    pub fn mutants_of(&self, defects: &[Defect]) -> Result<Vec<Mutant>> {
        let source = &self.source;
        let mut planter = Walker::over(source, Context::default(), true)?;
        let spots = Spots::taken_from(&mut planter);
        let plant = |Defect { id, description, place, replacement }: &Defect| {
            let Some(span) = place.span_in(source) else {
                refuse!("the defect {id} lies outside {}. Restore the run's files.", source.path)
            };
            let spot = spots.around(&span).or_else(|| spots.around(&(span.start..span.start)));
            planter.scope = spot.map(|spot| spot.scope.clone()).unwrap_or_default();
            let words =
                if description.is_empty() { planter.words(&span, replacement) } else { description.clone() };
            let change = Change { operator: Operator::Defect, span, replacement, host: Host::OwnBuild };
            let mutant = planter.mutant(words, change);
            Ok(Mutant {
                id: id.clone(),
                origin: Origin::Model,
                since: Generation::FIRST,
                host: copyable_body(source, &mutant).map_or(Host::OwnBuild, Host::Entry),
                doubt: if mutant.item.const_keyword.is_some() { Doubt::Surroundings } else { mutant.doubt },
                skip: mutant.skip.clone().or_else(|| self.skip_near(&mutant)),
                ..mutant
            })
        };
        defects.iter().map(plant).collect()
    }

    pub fn add_defects(&mut self, defects: &[Defect]) -> Result<()> {
        if !defects.is_empty() {
            self.mutants.extend(self.mutants_of(defects)?);
        }
        Ok(())
    }

    /// Why the user wants the code that a defect changes, or all of a function that it touches, left alone.
    fn skip_near(&self, defect: &Mutant) -> Option<String> {
        let all = || self.mutants.iter().chain(&self.skipped_outside);
        // A defect with two hunks spans the functions between them.
        let is_touched = |mutant: &&Mutant| {
            let function = &mutant.item.span;
            let overlaps = function.start <= defect.span.end && defect.span.start < function.end;
            overlaps && !defect.replacement.contains(&self.source.text[function.clone()])
        };
        let is_changed =
            |mutant: &&Mutant| contains(&defect.span, &mutant.span) && mutant.operator != Operator::Result;
        let is_all_skipped =
            |mutant: &&Mutant| all().all(|other| other.item.span != mutant.item.span || other.skip.is_some());
        let mut barred =
            all().filter(is_touched).filter(|mutant| is_changed(mutant) || is_all_skipped(mutant));
        barred.find_map(|mutant| mutant.skip.clone())
    }
}

fn copyable_body(source: &Source, mutant: &Mutant) -> Option<Span> {
    let item = &mutant.item;
    let body = item.body.clone().filter(|body| item.can_be_copied && contains(body, &mutant.span))?;
    let (before, after) = (body.start..mutant.span.start, mutant.span.end..body.end);
    let code = [&source.text[before], &mutant.replacement, &source.text[after]].concat();
    let statements = syn::Block::parse_within.parse_str(&code).ok()?;
    let is_plain =
        |statement: &syn::Stmt| !shape::reads_layout(statement) && !shape::has_global_item(statement);
    (item.written_in != WrittenIn::MacroRules && statements.iter().all(is_plain)).then_some(body)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_same_edit_of_two_equal_bodies_makes_two_defects() {
        let parse =
            |a, b| Source::parse("a.rs", format!("fn f() {{ g({a}) }}\nfn h() {{ g({b}) }}\n")).unwrap();
        let id = |patched| Defect::between(&parse(1, 1), &patched, String::new()).id;
        assert_ne!(id(parse(2, 1)), id(parse(1, 2)));
    }

    #[test]
    fn a_site_lasts_as_long_as_the_id_of_its_defect() {
        let parse = |text: &str| Source::parse("a.rs", text.to_owned()).unwrap();
        let old = "const N: u8 = 1;\nfn f() {\n    g(1);\n    h();\n}\n";
        for (from, to) in [("g(1)", "g(2)"), ("= 1", "= 2")] {
            let defect =
                |text: &str| Defect::between(&parse(text), &parse(&text.replace(from, to)), String::new());
            let site = Site::of(&parse(old), &defect(old).place.span_in(&parse(old)).unwrap());
            for today in [old.replace('\n', "\r\n"), format!("fn e() {{}}\n{old}"), old.replace("h()", "k()")]
            {
                assert_eq!(site.is_in(&parse(&today)), defect(&today).id == defect(old).id, "{to}: {today}");
            }
        }
    }

    #[test]
    fn the_edit_is_the_lines_that_differ_and_stays_within_the_body() {
        let old = "fn f(a: u8) -> u8 {\n    // Why.\n    g(a);\n    h(a);\n    a + 1\n}\nfn é() { 1 }\n";
        for (from, to, replaced, replacement) in [
            ("h(a)", "h(0)", "h(a);", "h(0);"),
            ("    // Why.\n", "    k();\n", "", "k();\n    "),
            ("    h(a);\n", "", "h(a);\n    a + 1", "a + 1"),
            ("{ 1 }", "{ 2 }", "1", "2"),
            ("a: u8", "a: u16", "fn f(a: u8) -> u8 {", "fn f(a: u16) -> u8 {"),
        ] {
            let [source, patched] =
                [old.to_owned(), old.replace(from, to)].map(|text| Source::parse("a.rs", text).unwrap());
            let defect = Defect::between(&source, &patched, String::new());
            let [start, end] =
                [defect.place.start, defect.place.end].map(|at| source.offset(at.line, at.column).unwrap());
            let made = text::splice(old, [(start..end, &defect.replacement)]);
            assert_eq!(syn::parse_file(&made).unwrap(), patched.syntax, "{to}");
            assert!(
                old[start..end].starts_with(replaced) && defect.replacement.starts_with(replacement),
                "{defect:?}"
            );
        }
    }
}
