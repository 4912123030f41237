//! What an audit adds to a result: how each gate stands, and what it found.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use clap::ValueEnum;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Audit {
    pub gates: Vec<GateReport>,
    pub findings: Vec<Finding>,
    /// They count against no gate.
    pub waived: Vec<Finding>,
    /// The commit that the working tree was compared with.
    pub base: Option<String>,
    /// The folder of the run that judged the mutants.
    pub score_run: Option<PathBuf>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct GateReport {
    pub gate: Gate,
    pub examined: usize,
    pub status: GateStatus,
    /// Why it did not run, or could not judge all.
    pub reason: Option<String>,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema, ValueEnum,
)]
#[serde(rename_all = "kebab-case")]
pub enum Gate {
    IgnoredTests,
    HollowAssertions,
    MockDrift,
    TestCount,
    SilentErrors,
    MutationScore,
    SpecTrace,
    Oracles,
    Wiring,
}

/// How a gate ended. Among several gates, the status that is last in this order decides the exit code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum GateStatus {
    NotRun,
    Pass,
    Review,
    Unjudged,
    Fail,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    pub gate: Gate,
    pub rule: Rule,
    pub file: String,
    pub line: usize,
    pub message: String,
    pub mend: String,
    /// It outlives edits elsewhere, so that `[[waived]]` can name it.
    pub id: String,
    /// Why it may stay.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub waiver: Option<String>,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema, ValueEnum,
)]
#[serde(rename_all = "kebab-case")]
pub enum Rule {
    UnprovenUnignore,
    UnexplainedIgnore,
    NoAssertion,
    ShapeOnly,
    SelfComparison,
    MayNotRun,
    KillsNothing,
    ExpectationChanged,
    TestsLost,
    DroppedResult,
    BelowFloor,
    NoRequirement,
    UnknownRequirement,
    TooFewOracles,
    SignOffDue,
    Unwired,
    ConnectionUntested,
}

impl Rule {
    pub fn gate(self) -> Gate {
        use Rule::*;
        match self {
            UnprovenUnignore | UnexplainedIgnore => Gate::IgnoredTests,
            NoAssertion | ShapeOnly | SelfComparison | MayNotRun | KillsNothing => Gate::HollowAssertions,
            ExpectationChanged => Gate::MockDrift,
            TestsLost => Gate::TestCount,
            DroppedResult => Gate::SilentErrors,
            BelowFloor => Gate::MutationScore,
            NoRequirement | UnknownRequirement => Gate::SpecTrace,
            TooFewOracles | SignOffDue => Gate::Oracles,
            Unwired | ConnectionUntested => Gate::Wiring,
        }
    }

    /// What a finding makes of its gate.
    pub fn status(self) -> GateStatus {
        match self {
            Rule::ExpectationChanged | Rule::SignOffDue => GateStatus::Review,
            _ => GateStatus::Fail,
        }
    }

    pub fn mend(self) -> &'static str {
        match self {
            Rule::UnprovenUnignore => "Run the test in CI, and link that run in a `CI-Run:` trailer.",
            Rule::UnexplainedIgnore => "Say why, with #[ignore = \"REASON\"].",
            Rule::NoAssertion => "Assert what the code gives or does.",
            Rule::ShapeOnly => "Compare the value inside with the one that is expected.",
            Rule::SelfComparison => "Compare with a value that is written out.",
            Rule::MayNotRun => "Assert how many results there are, or compare them all at once.",
            Rule::KillsNothing => "Assert a value that depends on the code that it runs.",
            Rule::ExpectationChanged => {
                "Check the new values against the specification, and say what changed in a `Spec-Change:` trailer."
            }
            Rule::TestsLost => "Bring them back, or say why they went in a `Tests-Removed:` trailer.",
            Rule::DroppedResult => "Return or log the error, or say in a comment why it does not matter.",
            Rule::BelowFloor => {
                "`crucible score` names the survivors, and `crucible harden` writes tests for them."
            }
            Rule::NoRequirement => "Name the requirement above it, with `// Validates: ID`.",
            Rule::UnknownRequirement => "Correct the id, or add the requirement to a spec file.",
            Rule::TooFewOracles => "Add a test of another kind that fails when the module is wrong.",
            Rule::SignOffDue => {
                "Have a person read it, and record `module`, `by` and `sha256` under [[signed_off]] in crucible.toml."
            }
            Rule::Unwired => "Call it from the product and test that through an entry point, or delete it.",
            Rule::ConnectionUntested => "Add a test that fails without this connection.",
        }
    }
}

impl Audit {
    pub fn by_rule(&self) -> BTreeMap<Rule, Vec<&Finding>> {
        let mut all: BTreeMap<_, Vec<_>> = BTreeMap::new();
        self.findings.iter().for_each(|finding| all.entry(finding.rule).or_default().push(finding));
        all
    }

    pub fn status(&self) -> GateStatus {
        let worst = self.gates.iter().map(|gate| gate.status).max();
        // An audit in which no gate ran has shown nothing.
        worst.filter(|status| *status != GateStatus::NotRun).unwrap_or(GateStatus::Unjudged)
    }
}

fn write_name(value: &impl Serialize, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    f.pad(serde_json::to_value(value).map_err(|_| fmt::Error)?.as_str().ok_or(fmt::Error)?)
}

impl fmt::Display for Gate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_name(self, f)
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_name(self, f)
    }
}

impl fmt::Display for GateStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_name(self, f)
    }
}
