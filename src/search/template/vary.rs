//! Other values for a template's holes.

use super::Template;
use super::literal::Literal;
use crate::search::api::types::ty::{Int, Ty};
use crate::search::hunt::inputs::breed::text;
use crate::search::hunt::inputs::scalars::{Scalars, tokens};
use crate::search::plan::value::Value;

/// How far a variation goes.
#[derive(Clone, Copy, PartialEq)]
pub enum Care {
    Bold,
    /// For a test that has hung or ended its process: every statement stays, and a text nearly always keeps its form.
    Gentle,
}

pub struct Variations<'t> {
    pub template: &'t Template,
    pub care: Care,
}

impl Variations<'_> {
    pub fn of(&self, parent: &[Value], scalars: &mut Scalars) -> Vec<Value> {
        let (boldness, omissions) = if self.care == Care::Bold { (70, 12) } else { (2, 0) };
        let mut values = parent.to_vec();
        for _ in 0..=scalars.rng.streak(30, 3) {
            // Mostly a hole, and a long text more often than a number.
            let among = if self.template.holes.is_empty() || scalars.rng.percent(omissions) {
                values.len()
            } else {
                self.template.holes.len()
            };
            let drawn = [scalars.rng.below(among), scalars.rng.below(among)];
            let length = |at: &usize| values.get(*at).and_then(Value::bytes).map_or(0, <[u8]>::len) / 16;
            let at = drawn.into_iter().max_by_key(length).unwrap_or(0);
            let Some(old) = values.get(at) else { break };
            values[at] = match old {
                Value::Text(old) if !scalars.rng.percent(boldness) => {
                    text(&self.of_the_same_form(at, old.as_bytes(), scalars))
                }
                Value::Bytes(old) if !scalars.rng.percent(boldness) => {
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
        let (choice, word) = (scalars.rng.below(10), scalars.rng.below(words.len()));
        match scalars.rng.pick(&numbers) {
            Some(number) if choice < 7 => {
                let old_value: i128 = String::from_utf8_lossy(&old[number.clone()]).parse().unwrap_or(0);
                let near = old_value.saturating_add(scalars.rng.one_of([-2, -1, -1, 1, 1, 2])).abs();
                let value = if scalars.rng.percent(60) { near } else { scalars.rng.below(10) as i128 };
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
            _ => self.template.seeds[scalars.rng.below(self.template.seeds.len())][at]
                .bytes()
                .unwrap_or(old)
                .to_vec(),
        }
    }

    fn changed(&self, at: usize, old: &Value, all: &[Value], scalars: &mut Scalars) -> Value {
        let Some(hole) = self.template.holes.get(at) else { return Value::Bool(*old == Value::Bool(false)) };
        let is_alike = |other: &usize| self.template.holes[*other].literal.ty() == hole.literal.ty();
        let alike: Vec<_> = (0..self.template.holes.len()).filter(is_alike).collect();
        match (scalars.rng.below(20), old, hole.literal.ty()) {
            (0 | 1, ..) => self.template.seeds[scalars.rng.below(self.template.seeds.len())][at].clone(),
            (2 | 3, ..) if !matches!(hole.literal, Literal::Variant(_)) => {
                all[alike[scalars.rng.below(alike.len())]].clone()
            }
            (_, Value::Bool(old), _) => Value::Bool(!old),
            (_, Value::Char(_), _) => Value::Char(scalars.character()),
            (_, _, Ty::Int(int)) if matches!(hole.literal, Literal::Variant(_)) => {
                Value::Int(scalars.rng.below(int.max as usize + 1) as i128)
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
}
