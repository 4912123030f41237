//! Proves that a CI gate can fail: green, then a planted defect, then red for that reason alone.

mod evidence;
mod exercise;
mod ledger;
mod plan;
mod plant;
mod swallowed;

use std::path::Path;

use anyhow::Result;
use ledger::Ledger;
use plan::Method;
pub use plan::{Drill, stays_inside};
use serde::{Deserialize, Serialize};
use swallowed::Swallowed;

use crate::progress::Progress;
use crate::project::Workspace;
use crate::store;
use crate::sys::SandboxOptions;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING-KEBAB-CASE")]
pub enum Status {
    /// It was seen to go red as expected.
    Behavioral,
    /// A person has inspected it.
    Structural,
    DeclaredGap,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Evidence {
    pub name: String,
    pub status: Status,
    pub reason: String,
}

#[derive(Serialize)]
pub struct Drilled {
    format: u32,
    pub drills: Vec<Evidence>,
    pub swallowed: Vec<Swallowed>,
    pub problems: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Run,
    /// Runs nothing, and asks whether the ledger's evidence still holds.
    Check,
}

impl Drilled {
    pub fn has_gap(&self) -> bool {
        self.drills.iter().any(|drill| drill.status == Status::DeclaredGap)
    }
}

/// With no `ledger`, it lies beside the runs.
pub fn run(
    workspace: &Workspace,
    drills: &[&Drill],
    ledger: Option<&Path>,
    mode: Mode,
    sandbox: &SandboxOptions,
    progress: &dyn Progress,
) -> Result<Drilled> {
    let mut ledger = Ledger::open(workspace, ledger)?;
    let (mut found, mut problems) = (Vec::new(), Vec::new());
    for drill in drills {
        let (status, reason) = match (drill.method(), mode) {
            (Method::None, _) => (Status::DeclaredGap, "it has neither a plant nor an inspection".to_owned()),
            (Method::Inspection(inspection), _) => ledger.inspection(drill, inspection, mode),
            (Method::Exercise(_), Mode::Check) => ledger.evidence(drill),
            (Method::Exercise(exercise), Mode::Run) => {
                // What is expected goes on record before anything is seen.
                ledger.append(drill, None)?;
                match exercise::run(workspace, drill, exercise, sandbox, progress) {
                    // A break hides no gap that was found before it.
                    Err(error)
                        if found.iter().any(|earlier: &Evidence| earlier.status == Status::DeclaredGap) =>
                    {
                        crate::sys::check_interrupt()?;
                        (Status::DeclaredGap, format!("it could not be run: {error:#}"))
                    }
                    other => other?,
                }
            }
        };
        let unmatched = if mode == Mode::Run { ledger.unmatched(drill) } else { None };
        let absent = unmatched.map(|glob| format!("; no file fits its watch `{glob}`"));
        let evidence =
            Evidence { name: drill.name.clone(), status, reason: reason + &absent.unwrap_or_default() };
        if mode == Mode::Run
            && let Err(error) = ledger.append(drill, Some(&evidence))
        {
            problems.push(format!("PERSIST_FAILED: {error:#}"));
        }
        found.push(evidence);
    }
    Ok(Drilled {
        format: store::FORMAT,
        drills: found,
        swallowed: swallowed::find(&workspace.root),
        problems,
    })
}

/// The top of the repository that `root` lies in, unless `root` is that top itself.
fn repository_above(root: &Path) -> Option<&Path> {
    root.ancestors().find(|folder| folder.join(".git").exists()).filter(|top| *top != root)
}
