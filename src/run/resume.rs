//! `resume`: whether a stored run may go on, and what of it still holds.

use std::rc::Rc;

use anyhow::Result;

use super::harden::{advance, apply_if_asked, ended};
use super::plan::sha256_of;
use super::{Job, Plan, meta};
use crate::error::{refuse, usage};
use crate::harden::{STATE_FILE, Saved, Settings};
use crate::mutate::{Module, MutantSet};
use crate::project::Workspace;
use crate::store::{self, Meta, Report, RunFolder};
use crate::sys::SandboxOptions;

/// `repro` goes on with a run of that command.
pub fn resume(
    job: &Job,
    folder: &RunFolder,
    budget: Option<f64>,
    trust: bool,
    repro: impl FnOnce(&Meta, &Settings) -> Result<Report>,
) -> Result<Report> {
    let _lock = folder.lock()?;
    if !folder.file(STATE_FILE).exists() {
        usage!("{} has nothing to resume; only `harden`, `oneshot` and `repro` do", folder.path().display());
    }
    let mut meta = folder.meta()?;
    let Saved { mut settings, mut state } = folder.read(STATE_FILE)?;
    let is_trusted = trust || settings.given_in == Some(folder.identity()?);
    if let Some(mut report) = ended(folder, budget.is_some()) {
        job.progress.note("this run has already ended");
        if is_trusted {
            apply_if_asked(job, &mut report, &settings, folder);
        }
        return Ok(report);
    }
    let powers = powers(&settings, &meta.suite.sandbox);
    if is_trusted {
        settings.given_in = Some(folder.identity()?);
    } else if !powers.is_empty() {
        refuse!(
            "{} was not started in this folder, and may have come with the repository. It would:\n  {}\nIf that is what you want, give --trust.",
            folder.path().display(),
            powers.join("\n  ")
        );
    }
    settings.budget = budget.or(settings.budget);
    if folder.file(store::REPRO).exists() {
        return repro(&meta, &settings);
    }
    let workspace = Rc::new(Workspace::load(&meta.workspace_root(folder)?.join(&meta.dir))?);
    if let Some(edit) = meta::first_edit(&meta, &workspace, &[]) {
        meta = take_in_edits(job, meta, folder, &workspace, &edit)?;
        state = folder.read::<Saved>(STATE_FILE)?.state;
    }
    let plan = Plan::stored(&meta, folder, workspace)?;
    settings.connect()?;
    (meta.roles, meta.sandbox) = (settings.roles(), meta.suite.sandbox.protection());
    folder.write(store::META, &meta)?;
    folder.write(STATE_FILE, &Saved { settings: settings.clone(), state })?;
    // If this process is killed, an earlier ending must not pass for the run's.
    let _ = std::fs::remove_file(folder.file(store::RESULT));
    advance(job, &plan, folder, meta.engine, &settings)
}

/// Makes the run one of today's sources, if those have the same mutants. No verdict is carried over an edit:
/// the mutants are judged again, and the rounds are played again from their stored replies.
fn take_in_edits(
    job: &Job,
    meta: Meta,
    folder: &RunFolder,
    workspace: &Rc<Workspace>,
    edit: &str,
) -> Result<Meta> {
    let parts = Vec::from_iter(meta.judged_parts(folder).into_iter().map(|(_, part)| part));
    let set = meta::mutants(&meta, Rc::clone(workspace), &parts, &[]).ok();
    let Some(set) = set.filter(|set| has_the_same_mutants(&meta, folder, set)) else {
        let mut modules = meta.judged_parts(folder).into_iter().map(|(module, _)| module);
        let module = modules.find(|module| !meta.is_unchanged(&workspace.root, module));
        refuse!(
            "{} since this run began, and with it what the run is about.\n\
             Undo the change, or give the run's first command again with `--replay {}`: that takes the replies which are there, and asks only for the rest.",
            module.map_or(edit.to_owned(), |module| format!("{module} has changed")),
            folder.path().display()
        );
    };
    job.progress.note(&format!("{edit}, so the mutants and the replies so far are judged again"));
    // The hashes go last, so that a process which is killed on the way leaves the edit to be found again.
    folder.discard(store::RESULT)?;
    folder.discard(store::PATCH)?;
    for part in &parts {
        part.discard(store::RESULT)?;
        part.discard(store::PATCH)?;
        if part.file(STATE_FILE).exists() {
            let mut saved: Saved = part.read(STATE_FILE)?;
            saved.state.iter_mut().for_each(|state| state.is_outdated = true);
            part.write(STATE_FILE, &saved)?;
        }
    }
    meta::renew(meta, &set, folder, &parts)
}

fn has_the_same_mutants(meta: &Meta, folder: &RunFolder, set: &MutantSet) -> bool {
    let ids = Vec::from_iter(set.modules.iter().flat_map(Module::ids));
    // Another tool's mutants are placed by line and column.
    let is_misplaced = |module: &Module| {
        module.listed.is_some() && !meta.is_unchanged(&set.workspace.root, &module.source.path)
    };
    let is_same = match &meta.layout {
        // All shards must have the same sources.
        Some(layout) => layout.shard.is_none() && layout.mutants_sha256 == sha256_of(&ids),
        None => (folder.read::<Saved>(STATE_FILE))
            .is_ok_and(|saved| saved.state.is_none_or(|state| state.ids[..state.first_defect()] == ids)),
    };
    is_same && !set.modules.iter().any(is_misplaced)
}

/// What a run would do that only its user can allow.
pub fn powers(settings: &Settings, sandbox: &SandboxOptions) -> Vec<String> {
    let roles = Vec::from_iter(settings.seats().into_iter().map(|(_, seat)| &seat.role));
    let mut powers: Vec<_> =
        (roles.iter().flat_map(|role| &role.url).map(|url| format!("send your key and code to {url}")))
            .chain(roles.iter().flat_map(|role| &role.command).map(|command| format!("run {command}")))
            .chain(
                roles
                    .iter()
                    .filter(|role| role.model_is_paid())
                    .map(|role| format!("send your code to `{}`, at your cost", role.provider)),
            )
            .chain(sandbox.allow_network.then(|| "let mutated code reach the network".to_owned()))
            .chain(sandbox.no_sandbox.then(|| "turn the sandbox off".to_owned()))
            .chain(
                sandbox
                    .allow_write
                    .iter()
                    .chain(&settings.gates.badge)
                    .map(|path| format!("write to {}", path.display())),
            )
            .chain(sandbox.allow_env.iter().map(|name| format!("show {name} to generated tests")))
            .chain(settings.apply.then(|| "apply its patch".to_owned()))
            .collect();
    powers.dedup();
    powers
}
