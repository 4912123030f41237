//! What an expression of a test stands for: a text that spells out its inputs, and the calls that it rests on.

use std::collections::BTreeSet;

use super::Step;
use crate::text::{self, Span};

/// A longer text stands for itself by its hash, or that of a scenario would double with each step.
const MAX_TEXT: usize = 2000;

#[derive(Clone, Default)]
pub struct Value {
    pub text: String,
    /// The calls in it that no other call takes as an input.
    pub outermost: Vec<String>,
    /// How many calls it rests on.
    pub calls: usize,
    pub pins: BTreeSet<String>,
    /// The elements of a tuple or a list, each with where it is written.
    pub parts: Vec<(Span, Value)>,
}

impl Value {
    pub fn of(head: &str, inputs: impl IntoIterator<Item = Value>) -> Self {
        let inputs = Vec::from_iter(inputs);
        let text = format!("{head}({})", Vec::from_iter(inputs.iter().map(|input| &*input.text)).join(","));
        Self {
            text: if text.len() > MAX_TEXT { text::sha256(text) } else { text },
            outermost: inputs.iter().flat_map(|input| input.outermost.clone()).collect(),
            calls: inputs.iter().fold(0, |sum, input| input.calls.saturating_add(sum)),
            pins: inputs.into_iter().flat_map(|input| input.pins).collect(),
            parts: Vec::new(),
        }
    }

    /// As the result of a call, or a field of that.
    pub fn called(self) -> Self {
        Self { outermost: vec![self.text.clone()], calls: self.calls.saturating_add(1), ..self }
    }

    pub fn pinned(mut self) -> Self {
        self.pins.extend(self.outermost.clone());
        self
    }

    /// A helper may pass its inputs on by a way that cannot be followed, as through a file or a socket.
    pub fn depend_on(&mut self, inputs: &[Value]) {
        let lost = inputs.iter().filter(|input| !self.text.contains(&input.text));
        self.text += &String::from_iter(lost.map(|input| format!(" with {}", input.text)));
        self.parts.iter_mut().for_each(|(_, part)| part.depend_on(inputs));
    }

    pub fn plain(text: String) -> Self {
        Self { text, ..Self::default() }
    }

    pub fn step(self, span: Span) -> Step {
        let subject = <[_; 1]>::try_from(self.outermost).ok().map(|[only]| only);
        Step { top: span.clone(), span, row: None, subject, pins: self.pins }
    }
}
