//! Makes the rows of one function read as a table: they differ only where that matters, and an enum has all its variants.

use std::collections::BTreeMap;

use super::polish::PLACEHOLDERS;
use crate::search::api::types::ty::{Std, Ty};
use crate::search::hunt::row::{Claim, Row};
use crate::search::plan::value::{Case, Route, Value};
use crate::search::plan::{Form, KindId, Plan, Role};

/// So many variants may be added to any table, and to a longer one as many as it has.
const MAX_ADDED_VARIANTS: usize = 5;
/// With fewer rows, a variant inside an argument may be there by chance.
const MIN_ROWS: usize = 3;

/// By probe, the input that the other rows are to resemble: that of the first, which kills the most.
pub fn models(rows: &[Row], plan: &Plan) -> BTreeMap<usize, Case> {
    let cases = rows.iter().rev().map(|row| &row.sample.case);
    cases
        .filter(|case| plan.probes[case.probe].template.is_none())
        .map(|case| (case.probe, case.clone()))
        .collect()
}

/// The case with one of its values as the model has it, the largest first.
pub fn nearer(case: &Case, model: &Case, plan: &Plan) -> Vec<Case> {
    let others = model.nodes(plan);
    let aligned = |(route, kind, own): (Route, KindId, &Value)| {
        let (.., other) = others.iter().find(|(same, its, _)| (same, *its) == (&route, kind))?;
        (own != *other && other.size(plan) <= 2 * own.size(plan) + 10)
            .then(|| case.with(&route, (*other).clone()))
    };
    let gains_no_call = |new: &Case| new.calls(plan).len() <= case.calls(plan).len();
    case.nodes(plan)
        .into_iter()
        .filter_map(aligned)
        .filter(|new| new != model && gains_no_call(new))
        .collect()
}

/// Where rows ask the same of some variants of a small enum, the inputs that ask it of the others. They kill no
/// survivor, but a reader would miss them, and they guard the rest of that `match`.
pub fn other_variants(rows: &[Row], plan: &Plan) -> BTreeMap<Case, Claim> {
    let mut wanted = BTreeMap::new();
    for Row { sample, claim, .. } in rows {
        let case = &sample.case;
        let of_probe =
            Vec::from_iter(rows.iter().map(|row| &row.sample.case).filter(|it| it.probe == case.probe));
        for (route, kind, value) in case.nodes(plan) {
            let Value::Made(own, fields) = value else { continue };
            let is_variant = |maker: &&usize| plan.makers[**maker].call.variant().is_some();
            let variants = Vec::from_iter(plan.kinds[kind].makers.iter().filter(is_variant));
            let differs_only_here =
                |other: &&&Case| other.at(&route).is_some() && other.with(&route, value.clone()) == *case;
            let alike = of_probe.iter().filter(differs_only_here).count();
            let has_row = |maker: &usize| {
                of_probe
                    .iter()
                    .any(|other| matches!(other.at(&route), Some(Value::Made(its, _)) if its == maker))
            };
            let missing = Vec::from_iter(variants.iter().copied().filter(|maker| !has_row(maker)));
            let is_all_the_input =
                case.args.len() == 1 && route.len() <= 1 + usize::from(is_borrowed(case, plan));
            if !variants.contains(&own)
                || !(is_all_the_input || alike >= MIN_ROWS)
                || missing.len() > MAX_ADDED_VARIANTS.max(alike)
            {
                continue;
            }
            for maker in missing {
                let fields = match &plan.makers[*maker].args {
                    kinds if *kinds == plan.makers[*own].args => Some(fields.clone()),
                    kinds => {
                        kinds.iter().enumerate().map(|(place, kind)| ordinary(*kind, place, plan)).collect()
                    }
                };
                wanted.extend(fields.map(|fields| (case.with(&route, Value::Made(*maker, fields)), *claim)));
            }
        }
    }
    wanted
}

fn is_borrowed(case: &Case, plan: &Plan) -> bool {
    matches!(&case.args[0], Value::Made(maker, _) if plan.makers[*maker].role == Role::Borrow)
}

/// A value for the field at this place of a variant, unlike those of its other fields.
fn ordinary(kind: KindId, place: usize, plan: &Plan) -> Option<Value> {
    match plan.kinds[kind].form {
        Form::Int(_) => Some(Value::Int(place as i128 + 3)),
        Form::Text => Some(Value::Text((*PLACEHOLDERS.get(place)?).to_owned())),
        Form::Made if matches!(plan.kinds[kind].ty, Ty::Std(Std::String, _)) => {
            let maker = *plan.kinds[kind].makers.first()?;
            let args = plan.makers[maker].args.iter().map(|inner| ordinary(*inner, place, plan));
            Some(Value::Made(maker, args.collect::<Option<_>>()?))
        }
        _ => None,
    }
}
