//! The share of survivors that each arm killed, by subject.

use anyhow::Result;
use serde_json::json;

use super::data::Data;
use crate::experiment::protocol::{Among, Measure};
use crate::report::render;
use crate::store::RoundStatus;

const ROW: usize = 20;
const GAP: usize = 12;

pub fn svg(data: &Data) -> Result<String> {
    let (mut rows, mut y) = (Vec::new(), 56);
    for subject in &data.subjects {
        for (place, arm) in data.arms.iter().enumerate() {
            let percent = |on| {
                data.value(subject, arm, None, Measure::KillShare, on)
                    .map(|share| crate::text::to_tenths(share * 100.0))
            };
            let rounds =
                data.of_arm(arm).filter(|cell| cell.subject == *subject).flat_map(|cell| &cell.rounds);
            let lost = rounds
                .filter(|round| !matches!(round.status, RoundStatus::Ok | RoundStatus::Aborted))
                .count();
            rows.push(json!({
                "y": y,
                "subject": (place == 0).then_some(subject),
                "arm": arm,
                "colour": place % 4,
                "shown": percent(Among::Shown),
                "held_out": percent(Among::HeldOut),
                "lost": lost,
            }));
            y += ROW;
        }
        y += GAP;
    }
    let holds_out = rows.iter().any(|row| !row["held_out"].is_null());
    render(
        &[("plot", include_str!("plot.svg"))],
        &json!({"rows": rows, "height": y + 12, "holds_out": holds_out}),
    )
}
