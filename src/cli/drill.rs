//! `crucible drill`.

use std::path::Path;

use anyhow::Result;

use super::Answer;
use super::config::{Config, FILE};
use crate::drill::{self, Drilled, Mode, Status};
use crate::error::usage;
use crate::progress::Progress;
use crate::project::Workspace;
use crate::sys::SandboxOptions;
use crate::text;

pub fn run(
    dir: &Path,
    names: &[String],
    check: bool,
    sandbox: &SandboxOptions,
    json: bool,
    progress: &dyn Progress,
) -> Result<Answer> {
    let workspace = Workspace::load(dir)?;
    workspace.learn_secrets();
    let config = Config::load(&workspace.root)?;
    let known: Vec<_> = config.drills.iter().map(|drill| drill.name.as_str()).collect();
    if known.is_empty() {
        usage!(
            "{FILE} has no [[drill]], so no gate is proven. Add one with a `name`, a `gate`, a `plant` and what to `expect`."
        );
    } else if let Some(name) = names.iter().find(|name| !known.contains(&name.as_str())) {
        usage!("{FILE} has no drill `{name}`; --name takes one of: {}", known.join(", "));
    }
    let drills: Vec<_> =
        config.drills.iter().filter(|drill| names.is_empty() || names.contains(&drill.name)).collect();
    let mode = if check { Mode::Check } else { Mode::Run };
    let drilled = drill::run(&workspace, &drills, config.drill_ledger.as_deref(), mode, sandbox, progress)?;
    drilled.problems.iter().for_each(|problem| progress.note(problem));
    let text = if json { text::printable_json(&drilled) } else { text::printable(&screen(&drilled)) };
    Ok(Answer::Page { text, fails_a_gate: drilled.has_gap() })
}

fn screen(drilled: &Drilled) -> String {
    let mut screen = String::new();
    if !drilled.swallowed.is_empty() {
        screen += &format!("Lines that let a failure pass ({})\n", drilled.swallowed.len());
        screen.extend(
            drilled
                .swallowed
                .iter()
                .map(|found| format!("  {}:{}: {}\n", found.file, found.line, found.text)),
        );
        screen += "  Where that is meant, end the line with `# crucible: allow REASON`.\n\n";
    }
    for drill in &drilled.drills {
        let status = match drill.status {
            Status::Behavioral => "BEHAVIORAL",
            Status::Structural => "STRUCTURAL",
            Status::DeclaredGap => "DECLARED-GAP",
        };
        screen += &format!("{status:12}  {}: {}\n", drill.name, drill.reason);
    }
    screen
}
