//! Rows that look at different parts of one value, so that a test sets it up once and asserts on them all.

use std::collections::BTreeSet;

use anyhow::Result;

use super::shrinker::Shrinker;
use crate::search::hunt::row::Row;
use crate::search::plan::value::{Case, Value};
use crate::search::plan::views::view::{Check, Gate, Subject};
use crate::search::plan::{Form, KindId, Maker, Plan, Role};

/// A smaller receiver is as quickly written again.
const WORTH_SHARING: usize = 36;
/// This many rows with the same assertion make a table instead.
const TABLE: usize = 3;
const MAX_ASSERTIONS: usize = 10;

/// The sort of value that a row looks at without changing it.
#[derive(PartialEq)]
enum Looked<'p> {
    /// The receiver of a getter.
    Receiver(KindId),
    /// What a probe gives or changes, inside these gates.
    After(usize, Subject, &'p [Gate]),
}

fn looked_at<'p>(row: &Row, plan: &'p Plan) -> Option<Looked<'p>> {
    let (case, view) = (&row.sample.case, row.view(plan)?);
    let probe = &plan.probes[case.probe];
    let is_called = |maker: &Maker| {
        (probe.call.is_getter() && probe.call.code == maker.call.code)
            || view.lens.contains(maker.call.code.trim_start_matches("‹0›"))
    };
    match view.subject {
        _ if !matches!(view.check, Check::Equal(_) | Check::Near(_) | Check::Pattern(_) | Check::Gate) => {
            None
        }
        _ if row.needs_bound => None,
        // The guard of a pattern moves what it looks at.
        _ if matches!(view.check, Check::Pattern(_))
            && view.expectation(plan.api, row.text())?.contains(" if ") =>
        {
            None
        }
        // The drivers made each call on a value of its own.
        _ if plan
            .makers
            .iter()
            .any(|maker| maker.role == Role::Step && maker.call.is_getter() && is_called(maker)) =>
        {
            None
        }
        Subject::Fixture { .. } => None,
        Subject::Result if probe.call.is_getter() => {
            (case.size(plan) >= WORTH_SHARING).then(|| Looked::Receiver(probe.args[0]))
        }
        Subject::Result if !row.looks_at_a_part(plan) => None,
        subject => Some(Looked::After(case.probe, subject, &view.gates)),
    }
}

/// The rows by the test that they can share. Most are alone.
pub fn groups<'r>(rows: impl IntoIterator<Item = &'r Row>, plan: &Plan) -> Vec<Vec<&'r Row>> {
    let mut groups: Vec<Vec<&Row>> = Vec::new();
    for row in rows {
        let looked = looked_at(row, plan);
        let fits = |group: &&mut Vec<&Row>| {
            looked.is_some()
                && looked == looked_at(group[0], plan)
                && group[0].sample.case.args == row.sample.case.args
        };
        match groups.iter_mut().find(fits) {
            Some(group) => group.push(row),
            None => groups.push(vec![row]),
        }
    }
    groups
}

/// The first of a group, with the kills of all: its input is what a reader pays for them.
pub fn as_one(group: &[&Row]) -> Row {
    Row { kills: group.iter().flat_map(|row| row.kills.iter().copied()).collect(), ..group[0].clone() }
}

/// Gives one input to rows that look at the same sort of value, where each then still kills what it did.
pub fn unite(shrinker: &Shrinker, rows: &mut [Row], is_fit: &dyn Fn(&Row) -> bool) -> Result<()> {
    let plan = shrinker.originals.plan;
    let assertion = |row: &Row| (row.sample.case.probe, row.claim);
    let is_free = |at: &usize| {
        let alike = rows.iter().filter(|other| assertion(other) == assertion(&rows[*at]));
        looked_at(&rows[*at], plan).is_some() && alike.count() < TABLE
    };
    let mut groups: Vec<Vec<usize>> = Vec::new();
    'rows: for at in Vec::from_iter((0..rows.len()).filter(is_free)) {
        for group in groups.iter_mut().filter(|group| group.len() < MAX_ASSERTIONS) {
            let is_new = group.iter().all(|other| assertion(&rows[*other]) != assertion(&rows[at]));
            if !is_new || looked_at(&rows[group[0]], plan) != looked_at(&rows[at], plan) {
                continue;
            }
            let members = Vec::from_iter(group.iter().copied().chain([at]));
            let before = Vec::from_iter(members.iter().map(|member| rows[*member].clone()));
            for args in common_inputs(&rows[group[0]].sample.case, &rows[at].sample.case, plan) {
                let moved = shrinker.with_arguments(&before, &args)?;
                if let Some(moved) = moved.filter(|moved| is_fit(&as_one(&Vec::from_iter(moved)))) {
                    members.iter().zip(moved).for_each(|(member, row)| rows[*member] = row);
                    *group = members;
                    continue 'rows;
                }
            }
        }
        groups.push(vec![at]);
    }
    Ok(())
}

/// Arguments that may serve for both, the best first.
fn common_inputs(first: &Case, second: &Case, plan: &Plan) -> Vec<Vec<Value>> {
    let pairs = first.args.iter().zip(&second.args).zip(&plan.probes[first.probe].args);
    let both =
        Case { probe: first.probe, args: pairs.map(|((a, b), kind)| merged(a, b, *kind, plan)).collect() };
    let mut all =
        vec![first.args.clone(), second.args.clone(), with_distinct_settings(&both, plan).args, both.args];
    let mut seen = BTreeSet::new();
    all.retain(|args| seen.insert(args.clone()));
    all
}

/// `a`, with those of the calls that change `b` which it lacks.
fn merged(a: &Value, b: &Value, kind: KindId, plan: &Plan) -> Value {
    let is_step = |maker: &usize| plan.makers[*maker].args.first() == Some(&kind);
    let on = |maker: &usize, args: &[Value], receiver: Value| {
        Value::Made(*maker, [&[receiver], &args[1..]].concat())
    };
    match (a, b) {
        (_, Value::Made(step, args)) if is_step(step) => {
            let before = merged(a, &args[0], kind, plan);
            let mut chain = std::iter::successors(Some(&before), |value| value.children().first());
            if chain.any(|value| matches!(value, Value::Made(own, _) if own == step)) {
                before
            } else {
                on(step, args, before)
            }
        }
        (Value::Made(step, args), _) if is_step(step) => on(step, args, merged(&args[0], b, kind, plan)),
        (Value::Made(maker, own), Value::Made(same, other)) if maker == same => {
            let pairs = own.iter().zip(other).zip(&plan.makers[*maker].args);
            Value::Made(*maker, pairs.map(|((a, b), kind)| merged(a, b, *kind, plan)).collect())
        }
        (Value::List(own), Value::List(other)) if own.len() == other.len() => {
            let item = plan.kind_of_child(kind, a, 0);
            Value::List(own.iter().zip(other).map(|(a, b)| merged(a, b, item, plan)).collect())
        }
        _ => a.clone(),
    }
}

/// With another small number in each setter, so that no getter can give its neighbour's.
fn with_distinct_settings(case: &Case, plan: &Plan) -> Case {
    let mut numbers = 2..;
    let mut distinct = case.clone();
    for (route, kind, value) in case.nodes(plan).iter().rev() {
        if let Value::Made(maker, args) = value
            && let ([own, number], [_, Value::Int(..=9)]) = (&plan.makers[*maker].args[..], &args[..])
            && own == kind
            && matches!(plan.kinds[*number].form, Form::Int(_))
        {
            distinct =
                distinct.with(&[&route[..], &[1]].concat(), Value::Int(numbers.next().unwrap_or_default()));
        }
    }
    distinct
}
