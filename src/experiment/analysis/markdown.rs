//! The analysis for a reader.

use super::decision::Verdict;
use super::statistics::{DRAWS, Estimate};
use super::{Analysis, Tally};
use crate::experiment::protocol::{Among, Measure};
use crate::report::words::p_value;
use crate::store::Paired;
use crate::text;

impl Analysis {
    pub fn markdown(&self) -> String {
        let mut page = format!("# {}\n\n", plain(&self.title));
        page.extend(self.note.iter().map(|note| format!("{}\n\n", plain(note))));
        page += &match self.registration.first() {
            Some(first) => format!(
                "Registered on {} with crucible {}, as `{}`.\n",
                plain(&first.registered_at),
                plain(&first.tool_version),
                plain(&first.protocol_sha256)
            ),
            None => "These runs came with no protocol, so no hypothesis is decided.\n".to_owned(),
        };
        page.extend((!self.warnings.is_empty()).then_some("\n"));
        page.extend(self.warnings.iter().map(|warning| format!("- **{}**\n", plain(warning))));

        let hypotheses = self.hypotheses.iter().map(|decision| {
            let verdict = match decision.verdict {
                Verdict::Supported => "**Supported**".to_owned(),
                Verdict::NotSupported => "**Not supported**".to_owned(),
                Verdict::Withheld => {
                    format!("**Withheld**: {}", decision.reason.as_deref().unwrap_or_default())
                }
            };
            [
                decision.id.clone(),
                decision.claim.clone(),
                verdict,
                decision.rule.clone(),
                decision.evidence.clone().unwrap_or_default(),
            ]
        });
        page += &table("Hypotheses", ["", "Claim", "Verdict", "Rule", "Found"], hypotheses);
        if self.arms.iter().all(|arm| arm.cells + arm.rounds == 0) {
            return text::printable(&page);
        }

        let arms = self.arms.iter().map(|arm| {
            let [cells, rounds, truncated, refused, rejected, kills] =
                [arm.cells, arm.rounds, arm.truncated, arm.refused, arm.rejected, arm.kills]
                    .map(|number| number.to_string());
            let billing = Vec::from_iter(arm.billing.iter().map(String::as_str)).join(", ");
            [
                arm.arm.clone(),
                cells,
                rounds,
                truncated,
                refused,
                rejected,
                kills,
                dollars(arm.cost_usd),
                dollars(arm.usd_per_kill),
                billing,
            ]
        });
        let heads = [
            "Arm",
            "Cells",
            "Rounds",
            "Truncated",
            "Refused",
            "Rejected",
            "Kills",
            "Cost, USD",
            "USD per kill",
            "Billing",
        ];
        page += &table("Arms", heads, arms);

        let estimates = self.estimates.iter().map(|row| {
            [
                row.arm.clone(),
                measure_in_words(row.measure, row.on),
                row.estimate.subjects.to_string(),
                estimate_in_words(row.estimate),
            ]
        });
        let title =
            format!("Means over subjects, with 95% intervals from {DRAWS} resamplings of the subjects");
        page += &table(&title, ["Arm", "Measure", "Subjects", "Mean"], estimates);

        for comparison in &self.comparisons {
            let row = |name: &str, Paired { both, a_only, b_only, neither, p }| {
                let [both, a_only, b_only, neither] =
                    [both, a_only, b_only, neither].map(|number| number.to_string());
                [name.to_owned(), both, a_only, b_only, neither, p_value(p)]
            };
            let subjects = comparison.subjects.iter().map(|own| row(&own.subject, own.paired));
            let (a, b) = (&comparison.a, &comparison.b);
            page += &table(
                &format!("{a} and {b}, on {}", among_in_words(comparison.on)),
                ["Subject", "Both", &format!("Only {a}"), &format!("Only {b}"), "Neither", "Exact McNemar p"],
                subjects.chain([row("**Pooled**", comparison.pooled)]),
            );
        }

        let cells = self.cells.iter().map(|cell| {
            let tally = |tally: Option<Tally>| {
                tally
                    .map(|Tally { survivors, killed }| format!("{killed} of {survivors}"))
                    .unwrap_or_default()
            };
            let (ending, cost) = match (&cell.missing, cell.verdict) {
                (None, Some(verdict)) => (format!("{verdict:?}").to_lowercase(), dollars(cell.cost_usd)),
                (reason, _) => (
                    format!("**missing**: {}", text::clip(reason.as_deref().unwrap_or_default(), 200)),
                    String::new(),
                ),
            };
            let [replicate, rounds] = [cell.replicate as usize, cell.rounds].map(|number| number.to_string());
            [
                cell.subject.clone(),
                cell.arm.clone(),
                replicate,
                ending,
                rounds,
                tally(cell.shown),
                tally(cell.held_out),
                cost,
            ]
        });
        let heads = [
            "Subject",
            "Arm",
            "Replicate",
            "Ended",
            "Rounds",
            "Shown survivors killed",
            "Held-out killed",
            "Cost, USD",
        ];
        text::printable(&(page + &table("Cells", heads, cells)))
    }
}

/// Empty without rows.
fn table<const N: usize>(title: &str, heads: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    let line = |cells: [String; N]| {
        format!("| {} |\n", cells.map(|cell| plain(&cell).replace('|', "\\|")).join(" | "))
    };
    match rows.map(line).collect::<String>() {
        rows if rows.is_empty() => rows,
        rows => format!(
            "\n## {}\n\n{}|{}\n{rows}",
            plain(title),
            line(heads.map(str::to_owned)),
            "---|".repeat(N)
        ),
    }
}

/// On one line, and with no tag or link.
fn plain(text: &str) -> String {
    text::one_line(text, usize::MAX).replace('<', "&lt;").replace("](", "] (")
}

fn dollars(sum: Option<f64>) -> String {
    sum.map_or("unknown".to_owned(), |sum| format!("{sum:.4}"))
}

pub fn among_in_words(among: Among) -> &'static str {
    match among {
        Among::All => "all survivors",
        Among::Shown => "the shown survivors",
        Among::HeldOut => "the held-out survivors",
    }
}

pub fn measure_in_words(measure: Measure, on: Among) -> String {
    match measure {
        Measure::KillShare => format!("the share killed of {}", among_in_words(on)),
        Measure::CriticShare => "the Critic's share of what round 0 left".to_owned(),
        Measure::HeldOutGap => "the held-out share less the shown share".to_owned(),
    }
}

pub fn estimate_in_words(Estimate { mean, interval, .. }: Estimate) -> String {
    format!("{mean:.3}{}", interval.map(|[low, high]| format!(" [{low:.3}, {high:.3}]")).unwrap_or_default())
}
