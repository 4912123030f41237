//! Makes whole inputs: from nothing, and from those that did something new.

use super::scalars::Scalars;
use crate::search::api::calls::Param;
use crate::search::api::types::ty::{Int, Ty};
use crate::search::hunt::execute::strikes::Strikes;
use crate::search::plan::value::{Case, Value};
use crate::search::plan::{Form, KindId, Maker, Plan, Probe, Role};
use crate::search::template::{Care, Template, Variations};

const MAX_DEPTH: usize = 5;
const MAX_NODES: usize = 150;

pub struct Breeder<'a> {
    pub plan: &'a Plan<'a>,
    pub scalars: Scalars<'a>,
    /// For each kind, values that the crate has accepted.
    pub accepted: &'a [Vec<Value>],
    /// The probes that may be used.
    pub probes: &'a [usize],
    /// Against each probe that has crashed.
    pub strikes: &'a Strikes,
    /// The texts and numbers that the input has so far. A key that was put in is worth looking up.
    pub used: Vec<(KindId, Value)>,
    /// The value under way is part of bytes that the crate writes.
    pub is_writing: bool,
}

impl Breeder<'_> {
    pub fn fresh(&mut self, probe: usize) -> Case {
        if let Some(template) = &self.plan.probes[probe].template {
            let seed = &template.seeds[self.scalars.rng.below(template.seeds.len())];
            return self.variation(probe, template, seed);
        }
        let Probe { call, args, .. } = &self.plan.probes[probe];
        let case = Case { probe, args: self.arguments(&call.params, args, 0) };
        if self.scalars.rng.percent(30) { self.echo(&case).unwrap_or(case) } else { case }
    }

    pub fn child(&mut self, parent: &Case) -> Case {
        if let Some(template) = &self.plan.probes[parent.probe].template {
            return self.variation(parent.probe, template, &parent.args);
        }
        let mut case = parent.clone();
        self.used.extend(
            parent
                .nodes(self.plan)
                .into_iter()
                .filter(|(.., value)| is_worth_repeating(value))
                .map(|(_, kind, value)| (kind, value.clone())),
        );
        for _ in 0..=self.scalars.rng.streak(25, 3) {
            let changed = match self.scalars.rng.below(10) {
                0 => self.other_probe(&case),
                1 => self.echo(&case),
                _ => None,
            };
            case = changed
                .or_else(|| self.change_one(&case))
                .filter(|case| case.nodes(self.plan).len() <= MAX_NODES)
                .unwrap_or(case);
        }
        case
    }

    fn variation(&mut self, probe: usize, template: &Template, values: &[Value]) -> Case {
        let care = if self.strikes.has_crashed(probe) { Care::Gentle } else { Care::Bold };
        Case { probe, args: Variations { template, care }.of(values, &mut self.scalars) }
    }

    fn arguments(&mut self, params: &[Param], kinds: &[KindId], depth: usize) -> Vec<Value> {
        let argument = |(param, kind): (&Param, &KindId)| {
            let value = self.value(*kind, depth);
            if param.is_buffer()
                && self.scalars.rng.percent(if param.can_seek() && !self.is_writing { 30 } else { 85 })
            {
                emptied(value, *kind, self.plan)
            } else {
                value
            }
        };
        params.iter().zip(kinds).map(argument).collect()
    }

    fn value(&mut self, kind: KindId, depth: usize) -> Value {
        let same = Vec::from_iter(self.used.iter().filter(|(other, _)| *other == kind));
        if let Some((_, value)) = self.scalars.rng.pick(&same).filter(|_| self.scalars.rng.percent(25)) {
            return value.clone();
        }
        let value = self.new_value(kind, depth);
        self.used.extend(is_worth_repeating(&value).then(|| (kind, value.clone())));
        value
    }

    fn new_value(&mut self, kind: KindId, depth: usize) -> Value {
        let scalars = &mut self.scalars;
        match self.plan.kinds[kind].form {
            Form::Bool => Value::Bool(scalars.rng.percent(50)),
            Form::Char => Value::Char(scalars.character()),
            Form::Int(int) => Value::Int(scalars.integer(int)),
            Form::Float => Value::Float(scalars.float().to_bits()),
            // Deep inside a value, a text is more often a key that the code looks for than a whole document.
            Form::Text if depth >= 2 && scalars.rng.percent(40) => text(&scalars.word_of_the_module()),
            Form::Text => text(&scalars.text()),
            Form::Bytes
                if let [maker] = self.plan.kinds[kind].makers[..]
                    && !self.is_writing
                    && scalars.rng.percent(35) =>
            {
                // What is written needs its own depth, however deep inside a reader it stands.
                self.is_writing = true;
                let written = self.new_value(self.plan.makers[maker].args[0], 0);
                self.is_writing = false;
                Value::Made(maker, vec![written])
            }
            Form::Bytes if scalars.rng.percent(25) => {
                let count = scalars.rng.streak(85, 70);
                Value::Bytes((0..count).map(|_| scalars.integer(Int::U8) as u8).collect())
            }
            Form::Bytes => Value::Bytes(scalars.text()),
            Form::List(item, length) => {
                let length = length.unwrap_or_else(|| {
                    if depth < MAX_DEPTH { scalars.rng.streak(72 - 10 * depth, 12) } else { 0 }
                });
                Value::List((0..length).map(|_| self.value(item, depth + 1)).collect())
            }
            Form::Made => match scalars.rng.pick(&self.accepted[kind]).filter(|_| depth < MAX_DEPTH) {
                Some(known) if scalars.rng.percent(50) => known.clone(),
                _ => self.made(kind, depth),
            },
        }
    }

    /// A constructor, and then a few calls that change what it gave.
    fn made(&mut self, kind: KindId, depth: usize) -> Value {
        let plan = self.plan;
        let starts = plan.kinds[kind].makers.iter().copied();
        // The simplest value of another crate's type is mostly an empty one.
        let is_foreign = matches!(plan.kinds[kind].ty, Ty::Foreign(..));
        let only_basic = depth >= MAX_DEPTH || self.scalars.rng.percent(if is_foreign { 10 } else { 50 });
        let is_start = |maker: &usize| {
            plan.is_basic(*maker) || (!only_basic && plan.makers[*maker].args.first() != Some(&kind))
        };
        let mut starts: Vec<_> = starts.filter(is_start).collect();
        // What can be built in memory is seldom worth reading from a file or a socket.
        let is_cheap = |maker: &usize| !plan.makers[*maker].call.is_costly();
        if starts.iter().any(is_cheap) && !starts.iter().all(is_cheap) && self.scalars.rng.percent(75) {
            starts.retain(is_cheap);
        }
        let maker = starts[self.scalars.rng.below(starts.len())];
        let mut value = Value::Made(
            maker,
            self.arguments(&plan.makers[maker].call.params, &plan.makers[maker].args, depth + 1),
        );
        let builds_state = |maker: &usize| {
            let Maker { call, role, args, .. } = &plan.makers[*maker];
            let is_setter =
                args.len() > 1 && args[0] == kind && plan.kinds[kind].ty.is_builder(&plan.api.index);
            *role == Role::Update || (call.receiver.is_some() && (is_setter || *role == Role::Step))
        };
        let has_state = plan.kinds[kind].makers.iter().any(builds_state);
        for _ in 0..self
            .scalars
            .rng
            .streak(if has_state { 70 } else { 30 }, (MAX_DEPTH - depth.min(MAX_DEPTH)) * 2)
        {
            value = self.stepped(kind, value, depth);
        }
        value
    }

    fn stepped(&mut self, kind: KindId, value: Value, depth: usize) -> Value {
        let plan = self.plan;
        let steps: Vec<_> = plan.kinds[kind]
            .makers
            .iter()
            .filter(|maker| plan.makers[**maker].args.first() == Some(&kind))
            .collect();
        let Some(&&step) = self.scalars.rng.pick(&steps) else { return value };
        let rest =
            self.arguments(&plan.makers[step].call.params[1..], &plan.makers[step].args[1..], depth + 2);
        Value::Made(step, [value].into_iter().chain(rest).collect())
    }

    fn change_one(&mut self, case: &Case) -> Option<Case> {
        let nodes = case.nodes(self.plan);
        let (first, second) = (self.scalars.rng.pick(&nodes)?, self.scalars.rng.pick(&nodes)?);
        // Leaves are where most of the behaviour is.
        let (route, kind, old) =
            if matches!(first.2, Value::Made(..)) && self.scalars.rng.percent(60) { second } else { first };
        let (scalars, form) = (&mut self.scalars, self.plan.kinds[*kind].form);
        let new = match (old, form) {
            _ if scalars.rng.percent(8) => self.value(*kind, route.len().min(2)),
            (Value::Int(old), Form::Int(int)) => Value::Int(scalars.change_integer(*old, int)),
            (Value::Float(old), _) => Value::Float(scalars.change_float(f64::from_bits(*old)).to_bits()),
            (Value::Text(_), _) if route.len() > 2 && scalars.rng.percent(25) => {
                text(&scalars.word_of_the_module())
            }
            (Value::Text(old), _) => text(&scalars.change_text(old.as_bytes(), true)),
            (Value::Bytes(old), _) => Value::Bytes(scalars.change_text(old, false)),
            (Value::List(items), Form::List(item, None)) => {
                let (mut items, at) = (items.clone(), scalars.rng.below(items.len()));
                match (scalars.rng.below(5), items.get(at).cloned()) {
                    (0, Some(_)) => drop(items.remove(at)),
                    (1, Some(twin)) => items.insert(scalars.rng.below(items.len() + 1), twin),
                    (2, Some(_)) => items.rotate_left(at),
                    _ => {
                        let at = scalars.rng.below(items.len() + 1);
                        items.insert(at, self.value(item, route.len()));
                    }
                }
                Value::List(items)
            }
            (Value::Made(maker, args), _) => {
                let is_step = self.plan.makers[*maker].args.first() == Some(kind);
                match scalars.rng.below(6) {
                    0 if is_step => args[0].clone(),
                    1 if is_step => self.stepped(*kind, args[0].clone(), 1),
                    // The same call again, with one argument or all of them changed: a container fills up.
                    2 if is_step => {
                        let kinds = &self.plan.makers[*maker].args;
                        let only = scalars.rng.percent(50).then(|| 1 + scalars.rng.below(kinds.len() - 1));
                        let rest = (1..kinds.len()).map(|at| match only {
                            Some(only) if only != at => args[at].clone(),
                            _ => self.value(kinds[at], 2),
                        });
                        Value::Made(*maker, [(*old).clone()].into_iter().chain(rest).collect())
                    }
                    _ => Some(self.stepped(*kind, (*old).clone(), 1))
                        .filter(|new| new != *old)
                        .unwrap_or_else(|| self.value(*kind, 1)),
                }
            }
            _ => self.value(*kind, route.len()),
        };
        Some(case.with(route, new))
    }

    /// Copies one value over another of its kind, since arguments matter most when they are alike.
    fn echo(&mut self, case: &Case) -> Option<Case> {
        let nodes = case.nodes(self.plan);
        let (to, kind, _) = self.scalars.rng.pick(&nodes)?;
        let others: Vec<_> = nodes
            .iter()
            .filter(|(from, other, _)| other == kind && !from.starts_with(to) && !to.starts_with(from))
            .collect();
        let copy = case.with(to, self.scalars.rng.pick(&others)?.2.clone());
        if self.scalars.rng.percent(70) { self.change_one(&copy) } else { Some(copy) }
    }

    /// Another look at the same values. If this call changes its receiver, it may become a step on the way.
    fn other_probe(&mut self, case: &Case) -> Option<Case> {
        let plan = self.plan;
        let (old, mut values) = (
            &plan.probes[case.probe],
            case.nodes(plan).into_iter().map(|(_, kind, value)| (kind, value.clone())).collect::<Vec<_>>(),
        );
        let as_maker =
            |id: &usize| plan.makers[*id].call.code == old.call.code && plan.makers[*id].args == old.args;
        if let Some(maker) = plan
            .kinds
            .iter()
            .flat_map(|kind| kind.makers.iter().copied())
            .find(as_maker)
            .filter(|_| self.scalars.rng.percent(70))
        {
            values.insert(0, (plan.makers[maker].makes, Value::Made(maker, case.args.clone())));
        }
        let wanted = values.first()?.0;
        let takes_it: Vec<_> =
            self.probes.iter().filter(|probe| plan.probes[**probe].args.contains(&wanted)).collect();
        let probe = **self.scalars.rng.pick(&takes_it)?;
        let mut argument = |kind: &KindId| match values.iter().position(|(other, _)| other == kind) {
            Some(at) => values.remove(at).1,
            None => self.value(*kind, 0),
        };
        Some(Case { probe, args: plan.probes[probe].args.iter().map(&mut argument).collect() })
    }
}

fn emptied(buffer: Value, kind: KindId, plan: &Plan) -> Value {
    match buffer {
        _ if plan.kinds[kind].form == Form::Bytes => Value::Bytes(Vec::new()),
        Value::Made(maker, args) => {
            let args =
                args.into_iter().zip(&plan.makers[maker].args).map(|(arg, kind)| emptied(arg, *kind, plan));
            Value::Made(maker, args.collect())
        }
        other => other,
    }
}

fn is_worth_repeating(value: &Value) -> bool {
    matches!(value, Value::Text(_) | Value::Bytes(_) | Value::Int(_))
}

pub fn text(bytes: &[u8]) -> Value {
    Value::Text(bytes.utf8_chunks().map(|chunk| chunk.valid()).collect())
}
