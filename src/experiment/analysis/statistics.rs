//! Paired tables and the bootstrap over subjects.

use std::collections::BTreeMap;

use serde::Serialize;

use super::data::{Data, Ids, Kills};
use crate::experiment::protocol::{Among, Measure};
use crate::store::Paired;

pub const DRAWS: usize = 10_000;
/// With fewer, resampling says nothing.
pub const FEWEST_SUBJECTS: usize = 3;

#[derive(Serialize)]
pub struct Comparison {
    pub a: String,
    pub b: String,
    pub on: Among,
    /// The subjects that give pairs to compare.
    pub subjects: Vec<SubjectPairs>,
    pub pooled: Paired,
}

#[derive(Serialize)]
pub struct SubjectPairs {
    pub subject: String,
    #[serde(flatten)]
    pub paired: Paired,
}

#[derive(Clone, Copy, Serialize)]
pub struct Estimate {
    pub subjects: usize,
    pub mean: f64,
    /// 95%, by percentiles.
    pub interval: Option<[f64; 2]>,
}

/// Rounds to ten significant digits, so that every platform's mathematics library gives the same figure.
pub fn rounded(value: f64) -> f64 {
    format!("{value:.9e}").parse().unwrap_or(value)
}

impl Data {
    /// A mutant is one pair however many replicates there are, or p would shrink with mere repetition. It goes
    /// to the arm that killed it in more of them.
    pub fn compare(&self, a: &str, b: &str, on: Among) -> Comparison {
        let pairs = |subject: &String| {
            let mut kills: BTreeMap<_, [usize; 2]> = BTreeMap::new();
            for cell in self.of_arm(a).filter(|cell| cell.subject == *subject) {
                let Some((ours, theirs)) =
                    cell.kills.as_ref().zip(self.partner(cell, b).and_then(|other| other.kills.as_ref()))
                else {
                    continue;
                };
                for id in &ours.among(on) & &theirs.among(on) {
                    let killed = [ours, theirs].map(|side| usize::from(side.killed.contains(&id)));
                    let sums = kills.entry(id).or_default();
                    *sums = [sums[0] + killed[0], sums[1] + killed[1]];
                }
            }
            Vec::from_iter(kills.into_values().map(|[a, b]| [a > 0 && a >= b, b > 0 && b >= a]))
        };
        let count = |pairs: &[[bool; 2]]| {
            let paired = Paired::count(pairs.iter().copied());
            Paired { p: rounded(paired.p), ..paired }
        };
        let all: Vec<_> = self.subjects.iter().map(pairs).collect();
        let subjects = self.subjects.iter().zip(&all).filter(|(_, pairs)| !pairs.is_empty());
        Comparison {
            a: a.to_owned(),
            b: b.to_owned(),
            on,
            subjects: subjects
                .map(|(subject, pairs)| SubjectPairs { subject: subject.clone(), paired: count(pairs) })
                .collect(),
            pooled: count(&all.concat()),
        }
    }

    /// For one subject, the mean over its replicates; with `versus`, of the difference.
    pub fn value(
        &self,
        subject: &str,
        arm: &str,
        versus: Option<&str>,
        measure: Measure,
        on: Among,
    ) -> Option<f64> {
        let values = self.of_arm(arm).filter(|cell| cell.subject == subject).filter_map(|cell| {
            let theirs = versus.map_or(Some(0.0), |versus| {
                measured(self.partner(cell, versus)?.kills.as_ref()?, measure, on)
            })?;
            Some(measured(cell.kills.as_ref()?, measure, on)? - theirs)
        });
        mean(&Vec::from_iter(values))
    }

    /// Each subject weighs the same, whatever its size.
    pub fn estimate(
        &self,
        arm: &str,
        versus: Option<&str>,
        measure: Measure,
        on: Among,
        seed: u64,
    ) -> Option<Estimate> {
        let values = self.subjects.iter().filter_map(|subject| self.value(subject, arm, versus, measure, on));
        let values = Vec::from_iter(values);
        let interval = (values.len() >= FEWEST_SUBJECTS).then(|| bootstrap(&values, seed).map(rounded));
        Some(Estimate { subjects: values.len(), mean: rounded(mean(&values)?), interval })
    }
}

fn measured(kills: &Kills, measure: Measure, on: Among) -> Option<f64> {
    let share =
        |mutants: &Ids| (!mutants.is_empty()).then(|| kills.killed_of(mutants) as f64 / mutants.len() as f64);
    match measure {
        Measure::KillShare => share(&kills.among(on)),
        Measure::CriticShare => share(&kills.after_first_round),
        Measure::HeldOutGap => Some(share(&kills.held_out)? - share(&kills.among(Among::Shown))?),
    }
}

fn mean(values: &[f64]) -> Option<f64> {
    (!values.is_empty()).then(|| values.iter().sum::<f64>() / values.len() as f64)
}

fn bootstrap(values: &[f64], seed: u64) -> [f64; 2] {
    // SplitMix64, spelled out: a library may change its stream, and published tables must not.
    let mut state = seed;
    let mut draw = || {
        state = state.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = [(30, 0xbf58_476d_1ce4_e5b9), (27, 0x94d0_49bb_1331_11eb), (31, 1)]
            .iter()
            .fold(state, |bits, (shift, factor)| (bits ^ (bits >> shift)).wrapping_mul(*factor));
        values[(mixed % values.len() as u64) as usize]
    };
    let mut means: Vec<f64> =
        (0..DRAWS).map(|_| values.iter().map(|_| draw()).sum::<f64>() / values.len() as f64).collect();
    means.sort_by(f64::total_cmp);
    [means[DRAWS / 40], means[DRAWS - 1 - DRAWS / 40]]
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The mean of ten fair coins is at most 0.1 with chance 1.1%, and at most 0.2 with 5.5%.
    #[test]
    fn the_interval_is_the_binomials_where_that_is_known() {
        let coins = [0.0, 1.0].repeat(5);
        assert_eq!([0, 7].map(|seed| bootstrap(&coins, seed)), [[0.2, 0.8]; 2]);
    }

    #[test]
    fn a_mutant_is_one_pair_and_goes_to_the_arm_that_killed_it_more_often() {
        let data = Data::sample(&[
            "s x abcg", "s x abd", "s x e", "s y acd", "s y bdf", "s y -", "t x a", "t y -", "u x h", "u y ",
        ]);
        let cells = |Paired { both, a_only, b_only, neither, .. }| [both, a_only, b_only, neither];
        let all = data.compare("x", "y", Among::All);
        let subjects =
            Vec::from_iter(all.subjects.iter().map(|pairs| (pairs.subject.as_str(), cells(pairs.paired))));
        assert_eq!(subjects, [("s", [1, 3, 2, 2]), ("u", [0, 1, 0, 7])]);
        assert_eq!((cells(all.pooled), all.pooled.p), ([1, 4, 2, 9], 0.6875));
        assert_eq!(cells(data.compare("y", "x", Among::HeldOut).pooled), [0, 0, 2, 2]);
    }

    #[test]
    fn a_subjects_value_is_the_mean_over_its_replicates() {
        let data = Data::sample(&["s x abcg", "s x cd", "s y a", "s y -", "t x "]);
        let value = |versus, measure| data.value("s", "x", versus, measure, Among::All).map(rounded);
        assert_eq!(value(None, Measure::KillShare), Some(0.375));
        assert_eq!(value(Some("y"), Measure::KillShare), Some(0.375));
        assert_eq!(value(None, Measure::CriticShare), Some(0.375));
        assert_eq!(value(None, Measure::HeldOutGap), Some(-0.1666666667));
        assert_eq!(value(Some("z"), Measure::KillShare), None);
    }

    #[test]
    fn an_interval_needs_three_subjects() {
        let estimate = |cells| {
            let found = Data::sample(cells).estimate("x", None, Measure::KillShare, Among::All, 1)?;
            Some((found.subjects, found.mean, found.interval))
        };
        assert_eq!(estimate(&["s x -"]), None);
        assert_eq!(estimate(&["s x ab", "t x abcd", "u x -"]), Some((2, 0.375, None)));
        assert_eq!(estimate(&["s x ab", "t x abcd", "u x abcdef"]), Some((3, 0.5, Some([0.25, 0.75]))));
    }

    /// Published tables must stay as they are. The values come from another implementation of SplitMix64.
    #[test]
    fn the_stream_of_draws_is_fixed() {
        let values = Vec::from_iter((0..16).map(|power| 3f64.powi(power)));
        assert_eq!(bootstrap(&values, 7), [76782.375, 3340507.5]);
    }

    #[test]
    fn a_comparison_is_written_with_its_arms_and_a_flat_row_for_each_subject() {
        let data = Data::sample(&["s x abc", "s y a", "t x d", "t y "]);
        assert_eq!(
            serde_json::to_value(data.compare("x", "y", Among::All)).unwrap(),
            serde_json::json!({
                "a": "x",
                "b": "y",
                "on": "all",
                "subjects": [
                    { "subject": "s", "both": 1, "a_only": 2, "b_only": 0, "neither": 5, "p": 0.5 },
                    { "subject": "t", "both": 0, "a_only": 1, "b_only": 0, "neither": 7, "p": 1.0 },
                ],
                "pooled": { "both": 1, "a_only": 3, "b_only": 0, "neither": 12, "p": 0.25 },
            })
        );
    }

    #[test]
    fn an_estimate_is_written_with_its_subjects_mean_and_interval() {
        let data = Data::sample(&["s x ab", "t x abcd", "u x abcdef"]);
        let estimate = data.estimate("x", None, Measure::KillShare, Among::All, 1);
        assert_eq!(
            serde_json::to_value(estimate).unwrap(),
            serde_json::json!({ "subjects": 3, "mean": 0.5, "interval": [0.25, 0.75] })
        );
    }

    #[test]
    fn a_missing_replicate_does_not_hide_the_later_ones() {
        for cells in [["s x -", "s x abc", "s y ef", "s y ad"], ["s x ef", "s x abc", "s y -", "s y ad"]] {
            let Paired { both, a_only, b_only, neither, .. } =
                Data::sample(&cells).compare("x", "y", Among::All).pooled;
            assert_eq!([both, a_only, b_only, neither], [1, 2, 1, 4], "{cells:?}");
        }
    }

    #[test]
    fn only_survivors_that_both_arms_have_are_paired() {
        let mut data = Data::sample(&["s x ab", "s y bc"]);
        // Each arm has only the survivors that it killed, so they share just `b`.
        for kills in data.cells.iter_mut().filter_map(|cell| cell.kills.as_mut()) {
            kills.survivors = kills.killed.clone();
            kills.held_out.clear();
        }
        let Paired { both, a_only, b_only, neither, .. } = data.compare("x", "y", Among::All).pooled;
        assert_eq!([both, a_only, b_only, neither], [1, 0, 0, 0]);
    }

    #[test]
    fn a_share_of_no_mutants_is_no_value_rather_than_zero() {
        let cases: [(_, _, fn(&mut Kills)); 3] = [
            ("none left after round 0", Measure::CriticShare, |kills| kills.after_first_round.clear()),
            ("none held out", Measure::HeldOutGap, |kills| kills.held_out.clear()),
            ("none shown", Measure::HeldOutGap, |kills| kills.held_out = kills.survivors.clone()),
        ];
        for (case, measure, change) in cases {
            let mut data = Data::sample(&["s x abcg"]);
            change(data.cells[0].kills.as_mut().unwrap());
            assert_eq!(data.value("s", "x", None, measure, Among::All), None, "{case}");
        }
    }

    /// Published intervals depend on the number of draws as well as on their stream.
    #[test]
    fn the_number_of_draws_is_fixed() {
        assert_eq!(DRAWS, 10_000);
    }
}
