//! An input: a probe, and a tree of values for each of its arguments.

use super::{Form, KindId, Plan, Role};
use crate::search::api::calls::{Call, Param};
use crate::search::api::types::ty::Ty;

/// The size that a text gains by being unreadable.
const NOISE: usize = 300;
/// A made-up text with more words, numbers and signs than these, as `a=1` has, reads worse than a longer one that the
/// package has. So each further one adds `MADE_UP` to its size.
const PLAIN_TOKENS: usize = 3;
const MADE_UP: usize = 12;
/// Added to a maker's number on the tape, to tell it from the length of some bytes.
pub const MADE: usize = 1 << 30;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Value {
    Bool(bool),
    Char(char),
    Int(i128),
    /// Its bits.
    Float(u64),
    Text(String),
    Bytes(Vec<u8>),
    List(Vec<Value>),
    /// A maker, and its arguments.
    Made(usize, Vec<Value>),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Case {
    pub probe: usize,
    pub args: Vec<Value>,
}

/// The way to a value inside a case: the argument, and then one child after another.
pub type Route = Vec<usize>;

impl Value {
    pub fn children(&self) -> &[Value] {
        match self {
            Value::List(children) | Value::Made(_, children) => children,
            _ => &[],
        }
    }

    pub fn bytes(&self) -> Option<&[u8]> {
        match self {
            Value::Text(text) => Some(text.as_bytes()),
            Value::Bytes(bytes) => Some(bytes),
            _ => None,
        }
    }

    /// A text or byte string like this one. None if a text cannot hold these.
    pub fn with_bytes(&self, bytes: Vec<u8>) -> Option<Value> {
        match self {
            Value::Text(_) => String::from_utf8(bytes).ok().map(Value::Text),
            _ => Some(Value::Bytes(bytes)),
        }
    }

    /// As `Tape` in the drivers reads it.
    fn encode(&self, tape: &mut Vec<u8>) {
        match self {
            Value::Bool(value) => push_number(tape, usize::from(*value)),
            Value::Char(value) => push_number(tape, *value as usize),
            Value::Int(value) => tape.extend(value.to_le_bytes()),
            Value::Float(bits) => tape.extend(i128::from(*bits).to_le_bytes()),
            Value::Text(text) => push_bytes(tape, text.as_bytes()),
            Value::Bytes(bytes) => push_bytes(tape, bytes),
            Value::List(items) => push_number(tape, items.len()),
            Value::Made(maker, _) => push_number(tape, MADE + maker),
        }
        self.children().iter().for_each(|child| child.encode(tape));
    }

    /// How hard it is to read, roughly in half characters.
    pub fn size(&self, plan: &Plan) -> usize {
        let of_char = |c: char| match c {
            'a' | '1' => 2,
            'b'..='z' | '0'..='9' | ' ' => 3,
            '!'..='~' => 4,
            '\n' | '\t' => 6,
            _ if c.is_alphabetic() => 7,
            _ => 12,
        };
        let of_text = |text: &str| text.chars().map(of_char).sum::<usize>();
        let likeness = self.bytes().map(|text| plan.familiar.likeness(text));
        let own = match self {
            // A zero hides what is added to it or multiplied by it.
            Value::Int(0) | Value::Float(0) => 9,
            _ if let Some((text, likeness)) =
                self.bytes().zip(likeness.as_ref().filter(|it| it.has_model())) =>
            {
                (text.len() * 3 / 2).min(40 + text.len() / 2)
                    + of_text(&String::from_utf8_lossy(&likeness.novelty.bytes))
                    + 4 * likeness.novelty.tokens
                    + 4 * usize::from(!plan.familiar.has(text))
            }
            Value::Bool(value) => 2 + usize::from(*value),
            Value::Char(c) => of_char(*c),
            Value::Int(value) if *value > 1 << 30 && (value.unsigned_abs() + 1).is_power_of_two() => 18,
            Value::Int(value) => of_text(&value.to_string()) + value.to_string().trim_end_matches('0').len(),
            Value::Float(bits) => of_text(&format!("{:?}", f64::from_bits(*bits))),
            Value::Text(text) => of_text(text),
            Value::Bytes(bytes) => {
                bytes.iter().map(|byte| if byte.is_ascii() { of_char(char::from(*byte)) } else { 10 }).sum()
            }
            Value::List(items) => 4 * items.len(),
            Value::Made(maker, _) => {
                let maker = &plan.makers[*maker];
                let call = &maker.call;
                // Of two ways to the same value, always the same one wins, so that rows share a table.
                let is_of_trait = call
                    .function
                    .and_then(|id| plan.api.index.functions[id].owner())
                    .is_some_and(|owner| owner.block.trait_.is_some());
                let name = call.name.len()
                    + call.params.len() * 4
                    + usize::from(is_of_trait) * 3
                    + usize::from(maker.role.is_fallible()) * 12
                    + usize::from(plan.is_remote(call)) * 4;
                let call = match maker.role {
                    Role::Step | Role::InFolder(_) | Role::Connected => 40,
                    Role::Half { is_alone: true, .. } => 30,
                    Role::Update => 10,
                    // The maintainer's own way to make it.
                    _ if plan.api.is_helper(call) => {
                        return 4 + self.children().iter().map(|child| child.size(plan)).sum::<usize>();
                    }
                    _ if call.function.is_some() => 12,
                    // A derived `default` must not beat `new`.
                    _ if call.uses_default() && matches!(call.result, Ty::Own(..)) => 20,
                    _ => 0,
                };
                2 + name + call
            }
        };
        let oddness = match likeness {
            Some(likeness) if !likeness.is_readable() => NOISE,
            Some(likeness) if !likeness.has_model() => {
                MADE_UP * likeness.novelty.tokens.saturating_sub(PLAIN_TOKENS)
            }
            _ => 0,
        };
        own + oddness + self.children().iter().map(|child| child.size(plan)).sum::<usize>()
    }
}

impl Case {
    pub fn encode(&self) -> Vec<u8> {
        let mut tape = Vec::new();
        self.args.iter().for_each(|arg| arg.encode(&mut tape));
        tape
    }

    pub fn size(&self, plan: &Plan) -> usize {
        if let Some(template) = &plan.probes[self.probe].template {
            return template.with(&self.args).size();
        }
        plan.probes[self.probe].call.name.len() / 2
            + self.args.iter().map(|arg| arg.size(plan)).sum::<usize>()
    }

    /// Every value in it, each before its children.
    pub fn nodes(&self, plan: &Plan) -> Vec<(Route, KindId, &Value)> {
        let args = plan.probes[self.probe].args.iter().zip(&self.args).enumerate();
        let mut nodes: Vec<_> = args.map(|(at, (kind, value))| (vec![at], *kind, value)).collect();
        for next in 0.. {
            let Some((route, kind, value)) = nodes.get(next).cloned() else { break };
            for (at, child) in value.children().iter().enumerate() {
                nodes.push(([&route[..], &[at]].concat(), plan.kind_of_child(kind, value, at), child));
            }
        }
        nodes
    }

    /// The parameter or field that the value at the end of a route is for: the innermost that has a name.
    pub fn param_at<'p>(&self, route: &[usize], plan: &'p Plan) -> &'p Param {
        let mut param = &plan.probes[self.probe].call.params[route[0]];
        let mut value = &self.args[route[0]];
        for at in &route[1..] {
            if let Value::Made(maker, _) = value
                && let own = &plan.makers[*maker].call.params[*at]
                && own.name.starts_with(char::is_alphabetic)
            {
                param = own;
            }
            value = &value.children()[*at];
        }
        param
    }

    /// The value at the end of a route, if this case has that route.
    pub fn at(&self, route: &[usize]) -> Option<&Value> {
        route[1..].iter().try_fold(self.args.get(route[0])?, |value, at| value.children().get(*at))
    }

    /// A copy of this case with `value` at the end of `route`.
    pub fn with(&self, route: &[usize], value: Value) -> Case {
        let mut case = self.clone();
        let mut place = &mut case.args[route[0]];
        for at in &route[1..] {
            place = match place {
                Value::List(children) | Value::Made(_, children) => &mut children[*at],
                leaf => leaf,
            };
        }
        *place = value;
        case
    }

    pub fn needs_runtime(&self, plan: &Plan) -> bool {
        plan.runtime().is_some() && self.calls(plan).iter().any(|call| call.needs_runtime)
    }

    /// Its arguments, and those of each maker in it, given to each of these probes that takes the same kinds.
    pub fn moved_to(&self, probes: &[usize], plan: &Plan) -> Vec<Case> {
        let of_makers = self.nodes(plan).into_iter().filter_map(|(.., value)| match value {
            Value::Made(maker, args) => Some((&plan.makers[*maker].args, args)),
            _ => None,
        });
        let mut cases = Vec::new();
        for (kinds, args) in [(&plan.probes[self.probe].args, &self.args)].into_iter().chain(of_makers) {
            let fitting = probes.iter().filter(|probe| plan.probes[**probe].args == *kinds);
            cases.extend(fitting.map(|&probe| Case { probe, args: args.clone() }));
        }
        cases
    }

    /// The calls that change its first argument after that is made, the last first.
    pub fn steps<'p>(&self, plan: &'p Plan) -> impl Iterator<Item = &'p Call> {
        let origins = std::iter::successors(self.args.first(), |value| value.children().first());
        origins
            .filter_map(|value| match value {
                Value::Made(maker, _) => Some(&plan.makers[*maker]).filter(|it| it.role == Role::Step),
                _ => None,
            })
            .map(|maker| &maker.call)
    }

    /// The name of the call's first parameter after its receiver, if the last step has one of that name, and no step
    /// was given the same value for it.
    pub fn parameter_unlike_its_steps<'p>(&self, plan: &'p Plan) -> Option<&'p str> {
        let (name, own) = (&plan.probes[self.probe].call.params.get(1)?.name, self.args.get(1)?);
        let mut origins = std::iter::successors(self.args.first(), |value| value.children().first());
        let is_named_alike = self.steps(plan).next()?.params.get(1)?.name == *name;
        (is_named_alike && !origins.any(|origin| origin.children().get(1) == Some(own))).then_some(name)
    }

    /// The calls that it makes, the probe's first.
    pub fn calls<'p>(&self, plan: &'p Plan) -> Vec<&'p Call> {
        let makers = self.nodes(plan).into_iter().filter_map(|(_, _, value)| match value {
            Value::Made(maker, _) => Some(&plan.makers[*maker].call),
            _ => None,
        });
        [&plan.probes[self.probe].call].into_iter().chain(makers).collect()
    }
}

impl Plan<'_> {
    pub fn kind_of_child(&self, kind: KindId, parent: &Value, at: usize) -> KindId {
        match (parent, self.kinds[kind].form) {
            (Value::Made(maker, _), _) => self.makers[*maker].args[at],
            (_, Form::List(item, _)) => item,
            _ => kind,
        }
    }
}

pub fn push_number(tape: &mut Vec<u8>, number: usize) {
    tape.extend(u32::try_from(number).unwrap_or(u32::MAX).to_le_bytes());
}

pub fn push_bytes(tape: &mut Vec<u8>, bytes: &[u8]) {
    push_number(tape, bytes.len());
    tape.extend(bytes);
}
