//! Other values for a template's holes. The nearer they are to its author's, the simpler they count as.

use super::literal::Literal;
use super::scenario::mentions;
use super::{Assertion, Template};
use crate::search::api::ty::{Int, Ty};
use crate::search::hunt::breed::text;
use crate::search::hunt::scalars::{Scalars, tokens};
use crate::search::hunt::shrink::{of_integer, without_parts};
use crate::search::plan::familiar::{MANY_LINES, Novelty, nearer};
use crate::search::plan::value::Value;

/// What it costs a reader that a literal is not the author's, and that a statement is there.
const CHANGE: usize = 20;
const STEP: usize = 40;
/// More than these, and it is no longer its author's test with one thing spoiled.
const MAX_CHANGES: usize = 4;
const MAX_NEW_TOKENS: usize = 8;

/// How far a variation goes.
#[derive(Clone, Copy, PartialEq)]
pub enum Care {
    Bold,
    /// For a test that has hung or ended its process: every statement stays, and a text nearly always keeps its form.
    Gentle,
}

impl Template {
    pub fn vary(&self, parent: &[Value], care: Care, scalars: &mut Scalars) -> Vec<Value> {
        let (boldness, omissions) = if care == Care::Bold { (70, 12) } else { (2, 0) };
        let mut values = parent.to_vec();
        for _ in 0..=scalars.dice.streak(30, 3) {
            // Mostly a hole, and a long text more often than a number.
            let among = if self.holes.is_empty() || scalars.dice.percent(omissions) {
                values.len()
            } else {
                self.holes.len()
            };
            let drawn = [scalars.dice.below(among), scalars.dice.below(among)];
            let length = |at: &usize| values.get(*at).and_then(Value::bytes).map_or(0, <[u8]>::len) / 16;
            let at = drawn.into_iter().max_by_key(length).unwrap_or(0);
            let Some(old) = values.get(at) else { break };
            values[at] = match old {
                Value::Text(old) if !scalars.dice.percent(boldness) => {
                    text(&self.of_the_same_form(at, old.as_bytes(), scalars))
                }
                Value::Bytes(old) if !scalars.dice.percent(boldness) => {
                    Value::Bytes(self.of_the_same_form(at, old, scalars))
                }
                _ => self.changed(at, old, &values, scalars),
            };
        }
        values
    }

    /// Another number in a text, fewer or more of its words, or what another test has in its place.
    fn of_the_same_form(&self, at: usize, old: &[u8], scalars: &mut Scalars) -> Vec<u8> {
        let numbers: Vec<_> =
            tokens(old).into_iter().filter(|token| old[token.start].is_ascii_digit()).collect();
        let mut words: Vec<_> = old.split(|byte| *byte == b' ').collect();
        let (choice, word) = (scalars.dice.below(10), scalars.dice.below(words.len()));
        match scalars.dice.pick(&numbers) {
            Some(number) if choice < 7 => {
                let old_value: i128 = String::from_utf8_lossy(&old[number.clone()]).parse().unwrap_or(0);
                let near = old_value.saturating_add(scalars.dice.one_of([-2, -1, -1, 1, 1, 2])).abs();
                let value = if scalars.dice.percent(60) { near } else { scalars.dice.below(10) as i128 };
                [&old[..number.start], value.to_string().as_bytes(), &old[number.end..]].concat()
            }
            _ if choice < 5 && words.len() > 1 => {
                if choice < 3 {
                    words.truncate(word.max(1))
                } else {
                    words.push(words[word])
                }
                words.join(&b' ')
            }
            _ => self.seeds[scalars.dice.below(self.seeds.len())][at].bytes().unwrap_or(old).to_vec(),
        }
    }

    fn changed(&self, at: usize, old: &Value, all: &[Value], scalars: &mut Scalars) -> Value {
        let Some(hole) = self.holes.get(at) else { return Value::Bool(*old == Value::Bool(false)) };
        let is_alike = |other: &usize| self.holes[*other].literal.ty() == hole.literal.ty();
        let alike: Vec<_> = (0..self.holes.len()).filter(is_alike).collect();
        match (scalars.dice.below(20), old, hole.literal.ty()) {
            (0 | 1, ..) => self.seeds[scalars.dice.below(self.seeds.len())][at].clone(),
            (2 | 3, ..) if !matches!(hole.literal, Literal::Variant(_)) => {
                all[alike[scalars.dice.below(alike.len())]].clone()
            }
            (_, Value::Bool(old), _) => Value::Bool(!old),
            (_, Value::Char(_), _) => Value::Char(scalars.character()),
            (_, _, Ty::Int(int)) if matches!(hole.literal, Literal::Variant(_)) => {
                Value::Int(scalars.dice.below(int.max as usize + 1) as i128)
            }
            (choice, Value::Int(old), Ty::Int(int)) => {
                // It may be a count or a size, so it mostly stays small.
                let reach =
                    if choice > 16 { int.max } else { int.max.min(Int::USIZE.max) }.max(old.saturating_abs());
                Value::Int(scalars.change_integer(*old, Int { min: int.min.max(-reach), max: reach, ..int }))
            }
            (_, Value::Float(old), _) => {
                let new = scalars.change_float(f64::from_bits(*old));
                Value::Float(if new.is_finite() { new.to_bits() } else { *old })
            }
            (4..=8, Value::Text(old), _) if old.len() < 24 => text(&scalars.word_of_the_module()),
            (4..=8, Value::Text(old), _) => text(&scalars.overwrite(old.as_bytes())),
            (4..=8, Value::Bytes(old), _) => Value::Bytes(scalars.overwrite(old)),
            (_, Value::Text(old), _) => text(&scalars.change_text(old.as_bytes(), true)),
            (_, Value::Bytes(old), _) => Value::Bytes(scalars.change_text(old, false)),
            _ => old.clone(),
        }
    }

    /// How hard the test is to read.
    pub fn size(&self, values: &[Value]) -> usize {
        let steps = values[self.holes.len()..].iter().filter(|value| **value == Value::Bool(true)).count();
        let texts: usize = values.iter().filter_map(Value::bytes).map(<[u8]>::len).sum();
        let bindings = self.statements.len() - self.steps().count();
        let brought: usize =
            self.support.iter().filter(|code| !code.starts_with("use ")).map(String::len).sum();
        self.distance(self.nearest_seed(values), values) + STEP * (steps + bindings) + (texts + brought) / 4
    }

    /// Whether a person might have written the test that ends with this view.
    pub fn is_readable(&self, values: &[Value], view: usize) -> bool {
        let changes = self
            .nearest_seed(values)
            .iter()
            .zip(values)
            .take(self.holes.len())
            .filter(|(old, new)| old != new);
        let tokens =
            changes.clone().filter_map(|(old, new)| Some(Novelty::of(old.bytes()?, new.bytes()?).tokens));
        changes.count() <= MAX_CHANGES
            && tokens.sum::<usize>() <= MAX_NEW_TOKENS
            && !self.skips_its_subject(values, view)
    }

    /// Whether the step is left out that fills a variable which the assertion looks at.
    fn skips_its_subject(&self, values: &[Value], view: usize) -> bool {
        let Some((own, _)) = self.assertion(view) else { return false };
        let code = |at: usize| &self.text[self.statements[at].span.clone()];
        mentions(code(own)).into_iter().any(|name| {
            let filler = self
                .steps()
                .take_while(|at| *at < own)
                .filter(|at| code(*at).contains(&format!("&mut {name})")))
                .last();
            filler.and_then(|at| self.switch(at)).is_some_and(|switch| values[switch] == Value::Bool(false))
        })
    }

    pub(super) fn nearest_seed(&self, values: &[Value]) -> &[Value] {
        self.seeds.iter().min_by_key(|seed| self.distance(seed, values)).map_or(&[], Vec::as_slice)
    }

    fn distance(&self, seed: &[Value], values: &[Value]) -> usize {
        let of_hole = |(old, new): (&Value, &Value)| match (old.bytes().zip(new.bytes()), new) {
            _ if old == new => 0,
            (Some((old, new)), _) => {
                let Novelty { bytes, tokens } = Novelty::of(old, new);
                let odd = bytes.iter().filter(|byte| !byte.is_ascii_graphic() && **byte != b' ').count();
                let is_document = old.iter().filter(|byte| **byte == b'\n').count() + 1 >= MANY_LINES;
                let resized = if is_document { 0 } else { old.len().abs_diff(new.len()).min(8) };
                CHANGE + 2 * bytes.len() + 6 * (odd + tokens) + resized
            }
            (_, Value::Int(number)) => {
                CHANGE + number.to_string().len() + number.to_string().trim_end_matches('0').len()
            }
            (_, Value::Float(bits)) => CHANGE + 2 * f64::from_bits(*bits).to_string().len(),
            _ => CHANGE,
        };
        seed.iter().zip(values).take(self.holes.len()).map(of_hole).sum()
    }

    /// All that are one step simpler and may still show this view, the simplest first.
    pub fn simpler(&self, values: &[Value], view: usize) -> Vec<Vec<Value>> {
        let with = |changes: &mut dyn Iterator<Item = (usize, Value)>| {
            let mut all = values.to_vec();
            changes.for_each(|(at, value)| all[at] = value);
            all
        };
        let (seed, own) =
            (self.nearest_seed(values), self.assertion(view).and_then(|(at, _)| self.switch(at)));
        let is_needless = |at: &usize| Some(*at) != own && values[*at] == Value::Bool(true);
        let steps: Vec<_> = (self.holes.len()..values.len()).filter(is_needless).collect();
        let assertions = self
            .assertions()
            .filter(|(_, it)| !matches!(it, Assertion::Dropped { .. }))
            .filter_map(|(at, _)| self.switch(at))
            .filter(is_needless)
            .collect();
        let later = steps.iter().copied().filter(|at| own.is_some_and(|own| *at > own)).collect();
        let parts =
            [1, 4, steps.len().max(1)].into_iter().flat_map(|size| steps.chunks(size).map(<[usize]>::to_vec));
        let mut all: Vec<_> = (parts.chain([assertions, later]))
            .map(|off| with(&mut off.into_iter().map(|at| (at, Value::Bool(false)))))
            .collect();
        for at in (0..self.holes.len()).filter(|at| values[*at] != seed[*at]) {
            let closer = match &values[at] {
                _ if matches!(self.holes[at].literal, Literal::Variant(_) | Literal::Byte) => Vec::new(),
                Value::Int(number) => of_integer(*number).into_iter().map(Value::Int).collect(),
                Value::Float(bits) => {
                    [f64::from_bits(*bits).round(), 1.0, 0.5].map(|it| Value::Float(it.to_bits())).into()
                }
                Value::Text(new) => (nearer(seed[at].bytes().unwrap_or_default(), new.as_bytes())
                    .into_iter())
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
            let lines = value.bytes().map(|text| Vec::from_iter(text.split_inclusive(|byte| *byte == b'\n')));
            let shorter = without_parts(&lines.filter(|lines| lines.len() >= MANY_LINES).unwrap_or_default());
            let shorter = shorter.into_iter().filter_map(|lines| value.with_bytes(lines.concat()));
            all.extend(shorter.map(|value| with(&mut [(at, value)].into_iter())));
        }
        all.retain(|it| !self.skips_its_subject(it, view));
        let size = self.size(values);
        let mut sized: Vec<_> =
            all.into_iter().map(|it| (self.size(&it), it)).filter(|(own, _)| *own < size).collect();
        sized.sort();
        sized.dedup();
        sized.into_iter().map(|(_, values)| values).collect()
    }
}
