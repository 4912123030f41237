//! A template with values in its holes. The nearer those are to its author's, the simpler it counts as.

use super::literal::Literal;
use super::scenario::mentions;
use super::{Assertion, StatementKind, Template};
use crate::search::document::Document;
use crate::search::hunt::reduce::lines::{LONG_TEXT, is_a_document, without_lines, without_words};
use crate::search::hunt::reduce::shrink::of_integer;
use crate::search::plan::familiar::{Novelty, nearer};
use crate::search::plan::value::Value;

/// What it costs a reader that a literal is not the author's, and that a statement is there.
const CHANGE: usize = 20;
const STEP: usize = 40;
/// More than these, and it is no longer its author's test with one thing spoiled.
const MAX_CHANGES: usize = 4;
const MAX_NEW_TOKENS: usize = 8;

#[derive(Clone, Copy)]
pub struct Variant<'t> {
    pub template: &'t Template,
    /// One for each hole, and then whether each step is taken.
    pub values: &'t [Value],
}

impl<'t> Variant<'t> {
    /// How hard the test is to read.
    pub fn size(&self) -> usize {
        let values = self.values;
        let steps =
            values[self.template.holes.len()..].iter().filter(|value| **value == Value::Bool(true)).count();
        let texts: usize = values.iter().filter_map(Value::bytes).map(<[u8]>::len).sum();
        let bindings = self.template.statements.len() - self.template.steps().count();
        let brought: usize =
            self.template.support.iter().filter(|code| !code.starts_with("use ")).map(String::len).sum();
        self.distance(self.nearest_seed()) + STEP * (steps + bindings) + texts / 2 + brought / 4
    }

    /// Whether a person might have written the test that ends with this view.
    pub fn is_readable(&self, view: usize) -> bool {
        let changes = self
            .nearest_seed()
            .iter()
            .zip(self.values)
            .take(self.template.holes.len())
            .filter(|(old, new)| old != new);
        let tokens = changes
            .clone()
            .filter_map(|(old, new)| Some(Novelty::of_change(old.bytes()?, new.bytes()?).tokens));
        changes.count() <= MAX_CHANGES
            && tokens.sum::<usize>() <= MAX_NEW_TOKENS
            && !self.skips_its_subject(view)
            && !self.ends_with_a_flag(view)
    }

    /// Whether its last statement sets a variable for a later assertion, as a loop does that notes what it has found.
    fn ends_with_a_flag(&self, view: usize) -> bool {
        let Some((own, Assertion::Passes)) = self.template.assertion(view) else { return false };
        let code = &self.template.text[self.template.statements[own].span.clone()];
        self.template.statements[..own].iter().any(|statement| match &statement.kind {
            StatementKind::Binding { names, is_mutable: true } => names
                .iter()
                .any(|name| [" = ", " += "].iter().any(|sign| code.contains(&format!(" {name}{sign}")))),
            _ => false,
        })
    }

    /// Whether the step is left out that fills a variable which the assertion looks at.
    fn skips_its_subject(&self, view: usize) -> bool {
        let Some((own, _)) = self.template.assertion(view) else { return false };
        let code = |at: usize| &self.template.text[self.template.statements[at].span.clone()];
        mentions(code(own)).into_iter().any(|name| {
            let filler = self
                .template
                .steps()
                .take_while(|at| *at < own)
                .filter(|at| code(*at).contains(&format!("&mut {name})")))
                .last();
            filler
                .and_then(|at| self.template.switch(at))
                .is_some_and(|switch| self.values[switch] == Value::Bool(false))
        })
    }

    pub(super) fn nearest_seed(&self) -> &'t [Value] {
        self.template.seeds.iter().min_by_key(|seed| self.distance(seed)).map_or(&[], Vec::as_slice)
    }

    fn distance(&self, seed: &[Value]) -> usize {
        let of_hole = |(old, new): (&Value, &Value)| match (old.bytes().zip(new.bytes()), new) {
            _ if old == new => 0,
            (Some((old, new)), _) => {
                let Novelty { bytes, tokens } = Novelty::of_change(old, new);
                let odd = bytes.iter().filter(|byte| !byte.is_ascii_graphic() && **byte != b' ').count();
                let change = match is_a_document(old) {
                    // A document that only lacks some of its lines is still its author's.
                    true if bytes.is_empty() => 0,
                    true => CHANGE,
                    false => CHANGE + old.len().abs_diff(new.len()).min(8),
                };
                change + 2 * bytes.len() + 6 * (odd + tokens)
            }
            (_, Value::Int(number)) => {
                CHANGE + number.to_string().len() + number.to_string().trim_end_matches('0').len()
            }
            (_, Value::Float(bits)) => CHANGE + 2 * f64::from_bits(*bits).to_string().len(),
            _ => CHANGE,
        };
        seed.iter().zip(self.values).take(self.template.holes.len()).map(of_hole).sum()
    }

    /// All that are one step simpler and may still show this view, the simplest first.
    pub fn simpler(&self, view: usize) -> Vec<Vec<Value>> {
        let Self { template, values } = *self;
        let with = |changes: &mut dyn Iterator<Item = (usize, Value)>| {
            let mut all = values.to_vec();
            changes.for_each(|(at, value)| all[at] = value);
            all
        };
        let (seed, own) =
            (self.nearest_seed(), template.assertion(view).and_then(|(at, _)| template.switch(at)));
        let is_needless = |at: &usize| Some(*at) != own && values[*at] == Value::Bool(true);
        let steps: Vec<_> = (template.holes.len()..values.len()).filter(is_needless).collect();
        let assertions = template
            .assertions()
            .filter(|(_, it)| !matches!(it, Assertion::Dropped { .. }))
            .filter_map(|(at, _)| template.switch(at))
            .filter(is_needless)
            .collect();
        let later = steps.iter().copied().filter(|at| own.is_some_and(|own| *at > own)).collect();
        let parts =
            [1, 4, steps.len().max(1)].into_iter().flat_map(|size| steps.chunks(size).map(<[usize]>::to_vec));
        let mut all: Vec<_> = (parts.chain([assertions, later]))
            .map(|off| with(&mut off.into_iter().map(|at| (at, Value::Bool(false)))))
            .collect();
        for at in (0..template.holes.len()).filter(|at| values[*at] != seed[*at]) {
            let closer = match &values[at] {
                _ if matches!(template.holes[at].literal, Literal::Variant(_) | Literal::Byte) => Vec::new(),
                Value::Int(number) => of_integer(*number).into_iter().map(Value::Int).collect(),
                Value::Float(bits) => {
                    [f64::from_bits(*bits).round(), 1.0, 0.5].map(|it| Value::Float(it.to_bits())).into()
                }
                Value::Text(new) => (nearer(seed[at].bytes().unwrap_or_default(), new.as_bytes())
                    .into_iter())
                .chain(Document::parse(new.as_bytes()).iter().flat_map(Document::simpler).map(|it| it.text()))
                .filter_map(|text| String::from_utf8(text).ok().map(Value::Text))
                .collect(),
                Value::Bytes(new) => {
                    nearer(seed[at].bytes().unwrap_or_default(), new).into_iter().map(Value::Bytes).collect()
                }
                _ => Vec::new(),
            };
            all.extend(
                closer
                    .into_iter()
                    .chain([seed[at].clone()])
                    .map(|value| with(&mut [(at, value)].into_iter())),
            );
        }
        for (at, value) in values.iter().enumerate() {
            let shorter = match value.bytes().zip(seed[at].bytes()) {
                Some((text, authors)) if is_a_document(authors) => without_lines(text),
                Some((text, authors)) if text != authors && text.len() > LONG_TEXT => without_words(text),
                _ => Vec::new(),
            };
            let shorter = shorter.into_iter().filter_map(|text| value.with_bytes(text));
            all.extend(shorter.map(|value| with(&mut [(at, value)].into_iter())));
        }
        all.retain(|it| !template.with(it).skips_its_subject(view));
        let size = self.size();
        let mut sized: Vec<_> = all
            .into_iter()
            .map(|it| (template.with(&it).size(), it))
            .filter(|(own, _)| *own < size)
            .collect();
        sized.sort();
        sized.dedup();
        sized.into_iter().map(|(_, values)| values).collect()
    }
}
