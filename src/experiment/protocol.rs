//! The protocol's file, and what makes one valid.

use std::collections::BTreeSet;
use std::num::NonZeroU32;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::llm::{ProviderKind, Role};

/// Stands in the place of an arm's name for the Tester round that the arms share.
pub const FROZEN: &str = "round-0";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Protocol {
    pub title: String,
    /// Shown with the results.
    pub note: Option<String>,
    pub replicates: NonZeroU32,
    /// Replicate R, counted from 1, uses this plus R. The bootstrap uses it as it is.
    pub seed: u64,
    pub missing_cell: Missing,
    /// How often a cell that ended with no verdict may be begun again.
    pub reruns: usize,
    pub budget_usd_per_cell: Option<f64>,
    /// The share of the survivors that is hidden from whoever writes and chooses tests.
    #[serde(default)]
    pub hold_out: f64,
    #[serde(default)]
    pub frozen_round: bool,
    pub prompts: Option<PathBuf>,
    pub tester: Option<Role>,
    #[serde(rename = "subject")]
    pub subjects: Vec<Subject>,
    #[serde(rename = "arm")]
    pub arms: Vec<Arm>,
    #[serde(rename = "hypothesis")]
    pub hypotheses: Vec<Hypothesis>,
    #[serde(default, rename = "amendment")]
    pub amendments: Vec<Amendment>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Missing {
    /// Only that replicate of that subject gives no pairs.
    DropPair,
    Withhold,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Subject {
    pub name: String,
    pub module: String,
    #[serde(rename = "crate")]
    krate: Option<String>,
    checksum: Option<String>,
    git: Option<String>,
    commit: Option<String>,
    path: Option<PathBuf>,
    #[serde(default)]
    pub features: Vec<String>,
    #[serde(default)]
    pub no_doctests: bool,
    #[serde(default)]
    pub test_args: Vec<String>,
}

pub enum Pin<'a> {
    Crate { name: &'a str, version: &'a str, checksum: &'a str },
    Git { url: &'a str, commit: &'a str },
    Path(&'a PathBuf),
}

impl Subject {
    pub fn pin(&self) -> Option<Pin<'_>> {
        let is_hex = |text: &str, digits: &[usize]| {
            digits.contains(&text.len()) && text.bytes().all(|digit| digit.is_ascii_hexdigit())
        };
        match (&self.krate, &self.checksum, &self.git, &self.commit, &self.path) {
            (Some(krate), Some(checksum), None, None, None) if is_hex(checksum, &[64]) => {
                let (name, version) =
                    krate.split_once('@').filter(|(name, version)| is_name(name) && is_name(version))?;
                Some(Pin::Crate { name, version, checksum })
            }
            (None, None, Some(url), Some(commit), None) if is_hex(commit, &[40, 64]) => {
                Some(Pin::Git { url, commit })
            }
            (None, None, None, None, Some(path)) => Some(Pin::Path(path)),
            _ => None,
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Arm {
    pub name: String,
    pub kind: ArmKind,
    /// In the place of the protocol's.
    tester: Option<Role>,
    critic: Option<Role>,
    pub adversary: Option<Role>,
    pub adversary_rounds: Option<NonZeroU32>,
    pub concern: Option<String>,
    #[serde(default)]
    pub witnesses: bool,
    pub rounds: Option<NonZeroU32>,
    pub dry_rounds: Option<NonZeroU32>,
    pub inputs: Option<NonZeroU32>,
}

impl Arm {
    pub fn asks_a_model(&self) -> bool {
        self.kind != ArmKind::Search || self.adversary.is_some()
    }
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ArmKind {
    Oneshot,
    LoopSame,
    LoopCross,
    Search,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Hypothesis {
    pub id: String,
    pub claim: String,
    pub arm: String,
    pub versus: Option<String>,
    test: Test,
    alpha: Option<f64>,
    measure: Option<Measure>,
    above: Option<f64>,
    #[serde(default)]
    pub on: Among,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Test {
    Mcnemar,
    Bootstrap,
}

#[derive(Clone, Copy)]
pub enum Rule {
    /// The arm kills more than the other, with a pooled p below this.
    Mcnemar { alpha: f64 },
    /// The whole 95% interval of the measure, less the other arm's, lies above this.
    Bootstrap { measure: Measure, above: f64 },
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Among {
    #[default]
    All,
    Shown,
    HeldOut,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Measure {
    /// The share of the existing suite's survivors that new tests kill.
    KillShare,
    /// The share of round 0's shown survivors that later rounds kill.
    CriticShare,
    /// The kill share of the held-out survivors, less that of the shown ones.
    HeldOutGap,
}

impl Hypothesis {
    pub fn rule(&self) -> Option<Rule> {
        match (self.test, self.alpha, self.measure, self.above) {
            (Test::Mcnemar, Some(alpha), None, None)
                if self.versus.is_some() && 0.0 < alpha && alpha < 1.0 =>
            {
                Some(Rule::Mcnemar { alpha })
            }
            (Test::Bootstrap, None, Some(measure), Some(above))
                if above.is_finite() && (measure == Measure::KillShare || self.on == Among::All) =>
            {
                Some(Rule::Bootstrap { measure, above })
            }
            _ => None,
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Amendment {
    pub date: toml::value::Datetime,
    pub reason: String,
}

/// Fit for a folder, a table and a command line.
fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.+".contains(c))
}

impl Protocol {
    /// The Tester and the Critic of an arm.
    pub fn roles(&self, arm: &Arm) -> Option<[Role; 2]> {
        let tester = arm.tester.clone().or(self.tester.clone()).map(Role::with_defaults);
        let critic = arm.critic.clone().map(Role::with_defaults);
        let is_model = |role: &Role| role.identity().is_some();
        let are_alike =
            |tester: &Role, critic: &Role| tester.lineage().zip(critic.lineage()).map(|(a, b)| a == b);
        match (arm.kind, tester.filter(is_model), critic) {
            (ArmKind::Search, _, None) if arm.tester.is_none() => {
                Some([Role::of(ProviderKind::Search), Role::of(ProviderKind::Search)])
            }
            (ArmKind::Oneshot, Some(tester), None) => Some([tester, Role::of(ProviderKind::None)]),
            (ArmKind::LoopSame, Some(tester), None) => Some([tester.clone(), tester]),
            (ArmKind::LoopSame, Some(tester), Some(critic))
                if is_model(&critic) && are_alike(&tester, &critic) != Some(false) =>
            {
                Some([tester, critic])
            }
            (ArmKind::LoopCross, Some(tester), Some(critic))
                if are_alike(&tester, &critic) == Some(false) =>
            {
                Some([tester, critic])
            }
            _ => None,
        }
    }

    /// Whether an arm continues from the shared Tester round.
    pub fn is_frozen(&self, arm: &Arm) -> bool {
        self.frozen_round && arm.kind != ArmKind::Search
    }

    /// The first mistake.
    pub fn check(&self) -> Result<(), String> {
        let require = |holds: bool, mistake: String| if holds { Ok(()) } else { Err(mistake) };
        let arms: Vec<_> = self.arms.iter().map(|arm| &arm.name).collect();
        let subjects = self.subjects.iter().map(|subject| &subject.name).collect();
        let hypotheses = self.hypotheses.iter().map(|hypothesis| &hypothesis.id).collect();
        for (table, names) in [("subject", &subjects), ("arm", &arms), ("hypothesis", &hypotheses)] {
            require(!names.is_empty(), format!("it needs a [[{table}]]"))?;
            let mut seen = BTreeSet::from([FROZEN.to_owned()]);
            for name in names {
                require(
                    is_name(name),
                    format!("name the {table} `{name}` with ASCII letters, digits, `-`, `_` and `.`"),
                )?;
                require(
                    seen.insert(name.to_lowercase()),
                    format!("the name `{name}` is taken; give each {table} its own"),
                )?;
            }
        }
        require((0.0..1.0).contains(&self.hold_out), "`hold_out` is a share, from 0 to below 1".to_owned())?;
        let has_sound_budget =
            self.budget_usd_per_cell.is_none_or(|budget| budget.is_finite() && budget >= 0.0);
        require(has_sound_budget, "`budget_usd_per_cell` must be 0 or more".to_owned())?;
        for subject @ Subject { name, .. } in &self.subjects {
            subject.pin().ok_or(format!(
                "pin the subject `{name}` by `crate = \"NAME@VERSION\"` with its `checksum` from a Cargo.lock, by `git` with a full `commit`, or by `path`"
            ))?;
        }
        for arm in &self.arms {
            let name = &arm.name;
            let roles = self.roles(arm).ok_or(format!(
                "the roles of the arm `{name}` do not fit its kind. `search` takes none, `oneshot` a model as `tester`, `loop-same` a `critic` of the same lineage or none, and `loop-cross` one of another"
            ))?;
            require(
                !self.is_frozen(arm) || arm.tester.is_none(),
                format!(
                    "with `frozen_round`, the arm `{name}` shares the protocol's [tester], and cannot have its own"
                ),
            )?;
            require(
                match &arm.adversary {
                    Some(adversary) => adversary.identity().is_some(),
                    None => arm.concern.is_none() && arm.adversary_rounds.is_none(),
                },
                format!("the arm `{name}` needs a model as `adversary`, or none of that role's keys"),
            )?;
            let is_billed = roles.iter().chain(&arm.adversary).any(|role| {
                matches!(role.provider, ProviderKind::Anthropic | ProviderKind::Openai) && !role.is_local()
            });
            require(
                !is_billed || self.budget_usd_per_cell.is_some(),
                format!("the arm `{name}` costs money, so set `budget_usd_per_cell`"),
            )?;
        }
        for hypothesis in &self.hypotheses {
            let id = &hypothesis.id;
            let rule = hypothesis.rule().ok_or(format!(
                "{id} has no whole rule. `test = \"mcnemar\"` takes `versus` and `alpha`; `test = \"bootstrap\"` takes `measure` and `above`, and `on` only with `kill_share`"
            ))?;
            for arm in [&hypothesis.arm].into_iter().chain(&hypothesis.versus) {
                require(
                    arms.contains(&arm),
                    format!("{id} names the arm `{arm}`, which the protocol does not have"),
                )?;
            }
            let needs_hidden = hypothesis.on == Among::HeldOut
                || matches!(rule, Rule::Bootstrap { measure: Measure::HeldOutGap, .. });
            require(
                !needs_hidden || self.hold_out > 0.0,
                format!("{id} is about held-out mutants, so set `hold_out`"),
            )?;
        }
        require(
            self.amendments.iter().all(|amendment| !amendment.reason.trim().is_empty()),
            "an amendment needs a `reason`".to_owned(),
        )
    }
}
