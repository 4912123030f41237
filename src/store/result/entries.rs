//! The entries of the lists in `result.json`.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::judge::Status;
use crate::judge::gap::Lack;
use crate::mutate::{Defect, Generation, MutantId, Operator, Origin, Place, Position};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Waiting {
    pub prompt_file: PathBuf,
    pub reply_file: PathBuf,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct MutantReport {
    pub id: MutantId,
    pub name: String,
    pub file: String,
    pub line: usize,
    pub column: usize,
    /// Just past the code that is replaced.
    pub end_line: usize,
    pub end_column: usize,
    pub function: String,
    #[serde(default)]
    pub origin: Origin,
    pub operator: Operator,
    pub change: String,
    pub replacement: String,
    pub diff: String,
    pub status: Status,
    pub baseline_status: Status,
    pub killed_by: Option<String>,
    pub reason: Option<String>,
    /// For a survivor of the existing suite: up to three of the tests that run its code.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reached_by: Vec<String>,
    /// What those tests seem to lack. It is inferred from the verdicts on the mutants around it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lacks: Option<Lack>,
    /// The reason that `[[accepted]]` gives. It still counts as a survivor.
    pub accepted: Option<String>,
    #[serde(flatten)]
    pub notes: HardeningNotes,
    /// What the existing suite makes of it is a stored verdict.
    #[serde(default)]
    pub reused: bool,
    /// It lies on no changed line of the diff, and is judged because it may have lost a test. No floor is held against it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub outside_floor: bool,
    /// The first `mutant_set` that has it.
    #[serde(default = "Generation::unnamed")]
    pub since: Generation,
}

// What the work on new tests found out about a mutant. A doc comment here would describe all of
// `MutantReport` in the schema.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct HardeningNotes {
    /// It stops a panic that a test ran into, so it is left alone.
    pub candidate_fix: bool,
    /// Why a model thinks that no test can kill it. This changes no score.
    pub opinion: Option<String>,
    /// Why a model thinks that only a test which no maintainer would merge can kill it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub declined: Option<String>,
    /// An input on which the search saw it differ from the original, as code.
    pub witness: Option<String>,
    /// Why the search wrote no test for it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub obstacle: Option<String>,
    /// How many of the search's inputs reached it and showed no difference.
    pub inputs_tried: Option<usize>,
    /// A model Critic has done its best against it, in this run or an earlier one.
    pub resisted: Option<Resisted>,
    /// An experiment hid it from whoever wrote and chose the new tests.
    pub held_out: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Resisted {
    /// The provider and the model.
    pub critic: String,
    /// The hash of the function that the mutant lies in.
    pub code_sha256: String,
}

impl MutantReport {
    /// A survivor of which only the id is known.
    pub fn bare(id: &MutantId, file: &str) -> Self {
        Self {
            id: id.clone(),
            name: id.0.clone(),
            file: file.to_owned(),
            line: 0,
            column: 0,
            end_line: 0,
            end_column: 0,
            function: String::new(),
            origin: Origin::Builtin,
            operator: Operator::Imported,
            change: String::new(),
            replacement: String::new(),
            diff: String::new(),
            status: Status::Survived,
            baseline_status: Status::Survived,
            killed_by: None,
            reason: None,
            reached_by: Vec::new(),
            lacks: None,
            accepted: None,
            notes: HardeningNotes::default(),
            reused: false,
            outside_floor: false,
            since: Generation::FIRST,
        }
    }

    /// Whether the Adversary wrote it.
    pub fn is_defect(&self) -> bool {
        self.origin == Origin::Model
    }

    /// Where the code is that the mutant replaces.
    pub fn place(&self) -> Place {
        let start = Position { line: self.line, column: self.column };
        Place { start, end: Position { line: self.end_line, column: self.end_column } }
    }

    /// All that it takes to plant it again.
    pub fn as_defect(&self) -> Defect {
        Defect {
            id: self.id.clone(),
            description: self.change.clone(),
            place: self.place(),
            replacement: self.replacement.clone(),
        }
    }

    /// A survivor that no person has accepted.
    pub fn is_open(&self) -> bool {
        self.status.is_survivor() && self.accepted.is_none()
    }

    pub fn is_new_kill(&self) -> bool {
        self.status.is_detected() && !self.baseline_status.is_detected()
    }

    /// As a new test leaves it that detects it.
    pub fn killed(self, status: Status, test: &str) -> Self {
        let notes = HardeningNotes {
            resisted: None,
            candidate_fix: false,
            opinion: None,
            declined: None,
            ..self.notes
        };
        Self { status, killed_by: Some(test.to_owned()), notes, ..self }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SearchReport {
    pub seed: u64,
    pub inputs: usize,
    /// A higher `--inputs` would try hardly any other input.
    #[serde(default, rename = "exhausted")]
    pub is_exhausted: bool,
    pub undriven: Vec<Undriven>,
    pub panics: Vec<SearchPanic>,
}

impl SearchReport {
    pub fn plus(mut self, other: Self) -> Self {
        self.inputs += other.inputs;
        self.is_exhausted &= other.is_exhausted;
        self.undriven.extend(other.undriven);
        for panic in other.panics {
            if self
                .panics
                .iter()
                .all(|known| (&known.input, &known.message) != (&panic.input, &panic.message))
            {
                self.panics.push(panic);
            }
        }
        self
    }
}

/// The survivors of one function for which the search wrote no test, for one reason.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Undriven {
    pub function: String,
    pub reason: String,
    pub survivors: usize,
}

impl Undriven {
    pub fn among(mutants: &[MutantReport]) -> Vec<Self> {
        let mut all: Vec<Self> = Vec::new();
        for MutantReport { function, notes, .. } in
            mutants.iter().filter(|mutant| mutant.status.is_survivor())
        {
            let Some(reason) = &notes.obstacle else { continue };
            match all.iter_mut().find(|known| known.function == *function && known.reason == *reason) {
                Some(known) => known.survivors += 1,
                None => all.push(Self { function: function.clone(), reason: reason.clone(), survivors: 1 }),
            }
        }
        all
    }
}

/// An input on which the original panics though its docs do not say so.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SearchPanic {
    pub input: String,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Kept,
    Redundant,
    Uncompilable,
    FailsOnOriginal,
    Flaky,
    Forbidden,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Oracle {
    /// A model stated the expected values.
    #[default]
    Stated,
    /// They are what the code gives today, right or wrong.
    Pinned,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct TestReport {
    pub name: String,
    pub round: u32,
    /// Empty unless the test is kept.
    pub kills: Vec<MutantId>,
    /// Only in the result of a part: its kills in other modules, which the whole run's result has under `kills`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub kills_elsewhere: Vec<MutantId>,
    pub oracle: Oracle,
    pub outcome: Outcome,
    pub reason: Option<String>,
    /// It was admitted and later thrown out, so a round may list kills that it has lost. Early runs do not say.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub withdrawn: Option<bool>,
    /// The one that it was written for.
    pub module: Option<String>,
    /// Without its imports and helpers.
    pub code: Option<String>,
    /// Only from `apply` and `review`: why a kept test was not added.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub left_out: Option<String>,
    /// Only from `apply` and `review`: the project held it already.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub was_there: bool,
}

impl TestReport {
    pub fn has_kills(&self) -> bool {
        !self.kills.is_empty() || !self.kills_elsewhere.is_empty()
    }

    /// `name` may have the modules in front, as libtest prints it.
    pub fn is_named(&self, name: &str) -> bool {
        name.rsplit("::").next() == Some(&self.name)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FalseClaim {
    pub mutant: Option<MutantId>,
    pub message: String,
}

impl FalseClaim {
    pub fn about(mutant: &MutantReport, why: &str) -> Self {
        Self { mutant: Some(mutant.id.clone()), message: format!("{}: {why}", mutant.name) }
    }

    pub fn general(message: impl Into<String>) -> Self {
        Self { mutant: None, message: message.into() }
    }
}
