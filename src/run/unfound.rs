//! The files that the compiler reads and that following `mod` lines does not find, as where a macro writes a `#[path]`.
//!
//! Only a build tells of them, so the run's folder keeps them for `resume` and `merge`.

use std::collections::BTreeSet;

use super::Plan;
use crate::error::NothingToJudge;
use crate::judge::Judgement;
use crate::mutate::{Basis, Module};
use crate::project::Suite;
use crate::store::{self, LeftOut, Report, RunFolder};

/// Names those with logic in the result of a run of the whole workspace.
pub(super) fn name_in(
    report: &mut Report,
    plan: &Plan,
    judgement: Option<&Judgement>,
    folder: Option<&RunFolder>,
) {
    let compiled = judgement.map(|judgement| &judgement.compiled);
    let files = match compiled.filter(|files| plan.takes_whole_workspace() && !files.is_empty()) {
        Some(compiled) => compiled.iter().filter(|path| is_unfound_logic(plan, path)).cloned().collect(),
        None => kept_in(folder),
    };
    add(report, &files, folder);
}

pub(super) fn kept_in<'f>(runs: impl IntoIterator<Item = &'f RunFolder>) -> BTreeSet<String> {
    runs.into_iter().flat_map(|run| run.read::<Vec<String>>(store::UNFOUND).unwrap_or_default()).collect()
}

/// Adds the files to the result, and keeps them in its run's folder.
pub(super) fn add(report: &mut Report, files: &BTreeSet<String>, folder: Option<&RunFolder>) {
    // The result of a run of one module that had ended already holds them.
    report.left_out.retain(|place| !files.contains(&place.file));
    report.left_out.extend(files.iter().map(|path| {
        let reason = format!(
            "{path} is compiled, but crucible finds no `mod` line that leads to it; --module {path} takes it"
        );
        LeftOut::file(path, &reason)
    }));
    let kept = folder.map(|folder| {
        if files.is_empty() { folder.discard(store::UNFOUND) } else { folder.write(store::UNFOUND, files) }
    });
    report.problems.extend(kept.and_then(Result::err).as_ref().map(store::persist_failed));
}

fn is_unfound_logic(plan: &Plan, path: &str) -> bool {
    let (workspace, file) = (&plan.set.workspace, plan.set.workspace.root.join(path));
    let has_logic = || match Module::of(workspace, &file, Suite::default(), Basis::default()) {
        Ok(_) => true,
        Err(error) => error.downcast_ref::<NothingToJudge>().is_none_or(|nothing| nothing.has_logic),
    };
    plan.layout.parts.iter().all(|part| part.module != path)
        && !workspace.compilers_of(&file).iter().any(|package| workspace.builds_from(package, &file))
        && has_logic()
}
