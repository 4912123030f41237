//! `test-count`: tests that cargo listed at the base, and lists no more.

use std::collections::BTreeMap;

use anyhow::{Context, Result};

use crate::audit::Examination;
use crate::audit::code::Code;
use crate::audit::history::{Change, History};
use crate::project::Suite;
use crate::run::Job;
use crate::runner::cargo::{Listed, Survey};
use crate::store::Rule;
use crate::text::count;

/// So many may go without a word.
const TOLERANCE: usize = 5;

pub fn examine(history: &History, code: &Code, suite: &Suite, job: &Job) -> Result<Examination> {
    job.progress.stage("Listing the tests", None);
    // The lock file of the base is not today's business.
    let survey =
        Survey::open(code.workspace, &Suite { locked: false, ..suite.clone() }, job.jobs, job.progress)?;
    let list = || -> Result<Vec<_>> {
        let counts = |test: &Listed| test.is_unit_test || !code.is_excluded(&test.root);
        Ok(survey.tests()?.into_iter().filter(counts).collect())
    };
    let now = list()?;
    let mut files = BTreeMap::new();
    for Change { before, after } in &history.net {
        if let Some(new) = after {
            files.entry(new.path.clone()).or_insert(None);
        }
        if let Some(old) = before {
            files.insert(old.path.clone(), Some(history.read(old)?));
        }
    }
    job.progress.stage("Listing the tests at the base", None);
    survey.rewind(&files)?;
    let before = list().context("at the base")?;

    let mut seen = Examination { examined: now.len().max(before.len()), ..Examination::default() };
    if before.len() > now.len() + TOLERANCE {
        let fall = format!("cargo lists {} where the base had {}", count(now.len(), "test"), before.len());
        for (root, names) in lost(before, now) {
            let message = format!("{fall}. Gone from here: {}", names.join(", "));
            seen.find(Rule::TestsLost, (&root, 1), &names.join(" "), message).waiver =
                history.trailer("Tests-Removed", 0);
        }
    }
    Ok(seen.or_unjudged("cargo lists no test, now or at the base"))
}

/// Their names, by the root of their crate. One that has only moved is not among them.
fn lost(mut before: Vec<Listed>, mut now: Vec<Listed>) -> BTreeMap<String, Vec<String>> {
    let has_moved: fn(&Listed, &Listed) -> bool =
        |old, new| old.name.rsplit("::").next() == new.name.rsplit("::").next();
    for is_it in [Listed::eq, has_moved] {
        before.retain(|old| now.iter().position(|new| is_it(old, new)).map(|at| now.remove(at)).is_none());
    }
    let mut lost: BTreeMap<_, Vec<_>> = BTreeMap::new();
    before.into_iter().for_each(|test| lost.entry(test.root).or_default().push(test.name));
    lost
}
