//! Survivors after each round, and the cost where there was one, as coordinates.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::store::{Report, RoleName, Round, RoundStatus};

/// The width of the bars' area, in the units of the SVG.
const WIDTH: f64 = 300.0;
const HEIGHT: f64 = 80.0;

/// Rounds of one number are added up over modules and shards.
pub fn of(report: &Report) -> Option<Value> {
    let mut by_number: BTreeMap<_, Vec<&Round>> = BTreeMap::new();
    report.rounds.iter().for_each(|round| by_number.entry(round.round).or_default().push(round));
    let (mut left, mut spent) = (report.baseline_counts.survivors(), Some(0.0));
    let mut steps = vec![("start".to_owned(), String::new(), left, spent)];
    for (number, rounds) in &by_number {
        let total = |list: fn(&Round) -> usize| rounds.iter().map(|round| list(round)).sum::<usize>();
        left = (left + total(|round| round.survivors_after.len()))
            .saturating_sub(total(|round| round.survivors_before.len()));
        spent = rounds.iter().fold(spent, |sum, round| Some(sum? + round.cost_usd?));
        let role = rounds.iter().map(|round| round.role).min().unwrap_or(RoleName::Adversary);
        let label = if *number == 0 { role.to_string() } else { format!("{role} {number}") };
        let trouble = rounds.iter().find(|round| round.status != RoundStatus::Ok);
        let trouble = trouble.map(|round| format!("{:?}", round.status).to_lowercase());
        steps.push((label, trouble.unwrap_or_default(), left, spent));
    }
    // A merge may find more kills, and a test that fails at the end loses its own.
    if left != report.counts.survivors() {
        steps.push(("patch".to_owned(), String::new(), report.counts.survivors(), spent));
    }

    let step = WIDTH / steps.len() as f64;
    let chart = |title: &str, values: Vec<(Option<f64>, String)>| {
        let top = values.iter().filter_map(|(value, _)| *value).fold(f64::MIN_POSITIVE, f64::max);
        let bars = values.iter().zip(&steps).zip(0..).map(|(((value, text), (label, trouble, ..)), place)| {
            let (height, middle) = (value.unwrap_or(0.0) / top * HEIGHT, step * (f64::from(place) + 0.5));
            json!({"x": middle, "width": (step * 0.6).min(44.0), "height": height, "text": text, "label": label, "trouble": trouble})
        });
        json!({"title": title, "bars": Vec::from_iter(bars)})
    };
    let survivors = steps.iter().map(|(.., left, _)| (Some(*left as f64), left.to_string()));
    let dollars = |spent: Option<f64>| match spent {
        Some(0.0) => "$0".to_owned(),
        Some(sum) => format!("${sum:.*}", if sum < 1.0 { 3 } else { 2 }),
        None => "unknown".to_owned(),
    };
    let costs = steps.iter().map(|(.., spent)| (*spent, dollars(*spent)));
    let has_cost = report.rounds.iter().any(|round| round.cost_usd.is_some_and(|cost| cost > 0.0));
    let charts = [
        Some(chart("Survivors", survivors.collect())),
        has_cost.then(|| chart("Cost so far", costs.collect())),
    ];
    (!by_number.is_empty()).then(|| charts.into_iter().flatten().collect())
}
