//! `harden` and `resume`: module after module within one budget, and then one patch.

use anyhow::{Result, anyhow};

use super::{Job, Plan, finish, gather, save, write_badge};
use crate::error::{refuse, usage};
use crate::harden::{self, Providers, Run, Saved, Settings, Share, StoredPatch};
use crate::process::Leeway;
use crate::receipt::{self, Ending, Meta, Report, RunFolder};
use crate::referee::{Engine, Scope};

impl Job<'_> {
    pub fn harden(&self, plan: &Plan, engine: Engine, mut settings: Settings) -> Result<Report> {
        plan.scopes().try_for_each(Scope::require_own_package)?;
        if plan.layout.is_one_module() {
            settings.gates.fail_under = settings.gates.fail_under.or(plan.layout.parts[0].fail_under);
        }
        let mut _lock = None;
        let folder = self.open(plan, engine, settings.roles(), |folder| {
            _lock = Some(begin(folder, &mut settings)?);
            Ok(())
        })?;
        self.advance(plan, &folder, engine, &settings)
    }

    pub fn resume(&self, folder: &RunFolder, budget: Option<f64>, trust: bool) -> Result<Report> {
        let _lock = folder.lock()?;
        if !folder.file(harden::STATE_FILE).exists() {
            usage!(
                "{} has nothing to resume; only `harden`, `oneshot` and `repro` do",
                folder.path().display()
            );
        }
        let (mut meta, Saved { mut settings, state }): (Meta, _) =
            (folder.read(receipt::META)?, folder.read(harden::STATE_FILE)?);
        let is_trusted = trust || settings.given_in == Some(folder.identity()?);
        if let Some(mut report) = ended(folder, budget.is_some()) {
            self.progress.note("this run has already ended");
            if is_trusted {
                apply_if_asked(&mut report, &settings, folder);
            }
            return Ok(report);
        }
        let powers = powers(&settings, &meta.suite.leeway);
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
        if folder.file(receipt::REPRO).exists() {
            return self.resume_repro(folder, &meta, &settings);
        }
        let advice = format!(
            "Undo the change, or start a new run; `--tester replay --replay {}` reuses the replies.",
            folder.path().display()
        );
        let plan = Plan::stored(&meta, folder, meta.unchanged_workspace(folder, &[], &advice)?)?;
        Providers::connect(&settings)?;
        (meta.roles, meta.sandbox) = (settings.roles(), meta.suite.leeway.protection());
        folder.write(receipt::META, &meta)?;
        folder.write(harden::STATE_FILE, &Saved { settings: settings.clone(), state })?;
        // If this process is killed, an earlier ending must not pass for the run's.
        let _ = std::fs::remove_file(folder.file(receipt::RESULT));
        self.advance(&plan, folder, meta.engine, &settings)
    }

    fn advance(
        &self,
        plan: &Plan,
        folder: &RunFolder,
        engine: Engine,
        settings: &Settings,
    ) -> Result<Report> {
        let floor = settings.gates.fail_under;
        let mut parts = self.each_part(plan, Some(folder), floor, |scope, own| {
            let own = own.unwrap_or(folder);
            if let Some(report) = ended(own, true) {
                return Ok(report);
            }
            own.discard(receipt::RESULT)?;
            let saved = own.file(harden::STATE_FILE).exists().then(|| own.read::<Saved>(harden::STATE_FILE));
            let settings = &share_of(settings, scope, folder, own)?;
            Run { scope, settings, folder: own, engine, jobs: self.jobs, progress: self.progress }
                .go(Providers::connect(settings)?, saved.transpose()?.and_then(|saved| saved.state))
        })?;
        let has_patch = !plan.layout.is_one_module() && self.combine(plan.scopes(), &mut parts, folder)?;
        let mut report = gather(&plan.layout, parts, Some(folder), floor);
        report.patch = report.patch.or(has_patch.then(|| folder.file(receipt::PATCH)));
        finish(&mut report, Ok(folder), &settings.gates);
        apply_if_asked(&mut report, settings, folder);
        Ok(report)
    }

    /// Writes the one patch of all parts, once none is waiting. Whether there is one.
    pub(super) fn combine<'s>(
        &self,
        scopes: impl Iterator<Item = &'s Scope>,
        parts: &mut [Report],
        folder: &RunFolder,
    ) -> Result<bool> {
        folder.discard(receipt::PATCH)?;
        if parts.iter().any(|part| part.verdict == Ending::Waiting) {
            return Ok(false);
        }
        for part in parts.iter_mut().filter(|part| part.has_lost_its_patch()) {
            part.withdraw_tests();
            part.abort(&anyhow!("its patch could not be written"));
        }
        let scopes: Vec<_> = scopes.collect();
        let scope_of =
            |part: &Report| scopes.iter().find(|scope| part.module.as_ref() == Some(&scope.source.path));
        let with_patch = parts.iter_mut().filter(|part| part.patch.is_some());
        let mut shares: Vec<_> =
            with_patch.filter_map(|report| Some(Share { scope: scope_of(report)?, report })).collect();
        let written = harden::combine(&mut shares, self.jobs, self.progress)
            .and_then(|patch| patch.map(|patch| folder.write_text(receipt::PATCH, &patch)).transpose());
        for (share, error) in shares.iter_mut().zip(written.as_ref().err().into_iter().cycle()) {
            share.report.withdraw_tests();
            share.report.abort(error);
        }
        Ok(matches!(written, Ok(Some(()))))
    }
}

/// Marks the settings as given for this very folder, and saves them. The run is ours until the lock is dropped.
pub(super) fn begin(folder: &RunFolder, settings: &mut Settings) -> Result<std::fs::File> {
    let lock = folder.lock()?;
    settings.given_in = Some(folder.identity()?);
    folder.write(harden::STATE_FILE, &Saved { settings: settings.clone(), state: None })?;
    Ok(lock)
}

/// The result of a run or part that has nothing left to do.
fn ended(folder: &RunFolder, has_more_money: bool) -> Option<Report> {
    let is_over = |verdict: Ending| verdict.is_final() && !(verdict == Ending::Budget && has_more_money);
    (folder.result().ok())
        .filter(|report| !report.has_lost_its_patch())
        .filter(|report| is_over(report.verdict) || (report.repro.is_some() && !report.verdict.is_failure()))
}

/// The settings for one module: what the others have left of the budget, and its own part of a replayed run.
fn share_of(settings: &Settings, scope: &Scope, folder: &RunFolder, own: &RunFolder) -> Result<Settings> {
    let parts =
        |run: &RunFolder| run.read::<Meta>(receipt::META).map(|meta| (meta.judged_parts(run), meta.layout));
    let mut share = settings.clone();
    if let Some(budget) = &mut share.budget {
        for (_, other) in parts(folder)?.0.iter().filter(|(_, other)| other.path() != own.path()) {
            *budget = (*budget - harden::charged(other)?).max(0.0);
        }
    }
    if let Some(replay) = &mut share.replay
        && let (recorded, Some(_)) = parts(&RunFolder::open(replay)?)?
    {
        let Some((_, part)) = recorded.iter().find(|(module, _)| *module == scope.source.path) else {
            refuse!(
                "{} has no replies for {}. Replay the modules in its meta.json.",
                replay.display(),
                scope.source.path
            );
        };
        *replay = part.path().to_owned();
    }
    Ok(share)
}

/// What a run would do that only its user can allow.
pub fn powers(settings: &Settings, leeway: &Leeway) -> Vec<String> {
    let roles = [&settings.tester.role, &settings.critic.role];
    let mut powers: Vec<_> =
        (roles.iter().flat_map(|role| &role.url).map(|url| format!("send your key and code to {url}")))
            .chain(roles.iter().flat_map(|role| &role.command).map(|command| format!("run {command}")))
            .chain(
                roles
                    .iter()
                    .filter(|role| role.model_is_paid())
                    .map(|role| format!("send your code to `{}`, at your cost", role.provider)),
            )
            .chain(leeway.no_sandbox.then(|| "turn the sandbox off".to_owned()))
            .chain(
                leeway
                    .allow_write
                    .iter()
                    .chain(&settings.gates.badge)
                    .map(|path| format!("write to {}", path.display())),
            )
            .chain(leeway.allow_env.iter().map(|name| format!("show {name} to generated tests")))
            .chain(settings.apply.then(|| "apply its patch".to_owned()))
            .collect();
    powers.dedup();
    powers
}

/// An earlier process may have been killed just before or just after it applied the patch.
fn apply_if_asked(report: &mut Report, settings: &Settings, folder: &RunFolder) {
    if settings.apply && report.is_final() && report.patch.is_some() && !report.applied {
        let is_applied = || Ok(StoredPatch::open(folder, &folder.read(receipt::META)?, report)?.is_applied());
        match is_applied().and_then(|done| if done { Ok(()) } else { harden::apply(folder) }) {
            Ok(()) => report.applied = true,
            Err(error) => report.problems.push(format!("APPLY_FAILED: {error:#}")),
        }
        write_badge(report, &settings.gates);
        save(report, Ok(folder));
    }
}
