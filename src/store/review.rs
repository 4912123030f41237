//! `review.json`: what the user has said of a run's tests and suspected bugs.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{RunFolder, SuspectedBug, TestReport};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    Take,
    Leave,
    /// What the code does here is wrong.
    Wrong,
}

impl Decision {
    /// Why a test is not added after it.
    pub fn objection(self) -> Option<&'static str> {
        match self {
            Self::Take => None,
            Self::Leave => Some("it was left in the review"),
            Self::Wrong => Some("it pins wrong behaviour"),
        }
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct Review {
    tests: Vec<Entry>,
    suspected_bugs: Vec<Entry>,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    name: String,
    /// A run that is resumed may give the name to another test.
    code: String,
    decision: Decision,
}

fn find(entries: &[Entry], code: &str) -> Option<Decision> {
    entries.iter().rfind(|entry| entry.code == code).map(|entry| entry.decision)
}

impl Review {
    pub fn read(folder: &RunFolder) -> Result<Self> {
        if folder.file(super::REVIEW).exists() { folder.read(super::REVIEW) } else { Ok(Self::default()) }
    }

    pub fn save(&self, folder: &RunFolder) -> Result<()> {
        folder.write(super::REVIEW, self)
    }

    pub fn of_test(&self, test: &TestReport) -> Option<Decision> {
        find(&self.tests, test.code.as_ref()?)
    }

    pub fn of_bug(&self, bug: &SuspectedBug) -> Option<Decision> {
        find(&self.suspected_bugs, &bug.code)
    }

    pub fn decide_test(&mut self, test: &TestReport, decision: Decision) {
        self.tests.push(Entry {
            name: test.name.clone(),
            code: test.code.clone().unwrap_or_default(),
            decision,
        });
    }

    pub fn decide_bug(&mut self, bug: &SuspectedBug, decision: Decision) {
        self.suspected_bugs.push(Entry { name: bug.test.clone(), code: bug.code.clone(), decision });
    }
}
