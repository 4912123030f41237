//! `resume`: whether a stored run may go on.

mod edits;

use std::rc::Rc;

use anyhow::Result;

use super::harden::{advance, apply_if_asked, ended};
use super::{Job, Plan, meta};
use crate::error::{refuse, usage};
use crate::harden::{Saved, Settings};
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
    if !folder.file(store::STATE).exists() {
        usage!("{} has nothing to resume; only `harden`, `oneshot` and `repro` do", folder.path().display());
    }
    let mut meta = folder.meta()?;
    let Saved { mut settings, mut state } = folder.read(store::STATE)?;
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
    settings.connect()?;
    let workspace = Rc::new(Workspace::load(&meta.workspace_root(folder)?.join(&meta.dir))?);
    let other_edit = || {
        let is_same = meta::has_the_same_other_files(&meta, &workspace.root, folder, &[]);
        (!is_same).then(|| "a file that tests may read has changed".to_owned())
    };
    if let Some(edit) = meta::first_edit(&meta, &workspace, &[]).or_else(other_edit) {
        meta = edits::take_in(meta, folder, &workspace, &edit)?;
        job.progress.note(&format!("{edit}, so the mutants and the replies so far are judged again"));
        state = folder.read::<Saved>(store::STATE)?.state;
    }
    let plan = Plan::stored(&meta, folder, workspace)?;
    (meta.roles, meta.sandbox) = (settings.roles(), meta.suite.sandbox.protection());
    folder.write(store::META, &meta)?;
    folder.write(store::STATE, &Saved { settings: settings.clone(), state })?;
    // If this process is killed, an earlier ending must not pass for the run's.
    folder.discard(store::RESULT)?;
    advance(job, &plan, folder, meta.engine, &settings)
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
