//! Each command, from its arguments to a report.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::json;

use super::args::{Cli, Command, HardenArgs, PlaceArg, ScopeArgs, ScoreArgs};
use super::config::Config;
use super::settings::settings;
use super::summary::lineage_in_words;
use crate::error::{Refusal, Usage, refuse, usage};
use crate::harden::{self, Providers, Run, Saved, Settings, StoredPatch};
use crate::mutant::List;
use crate::process::Leeway;
use crate::progress::Progress;
use crate::receipt::{self, Ending, Meta, Report, Roles, RunFolder};
use crate::referee::{Basis, Cache, Engine, Proof, Referee, Scope, Workspace};
use crate::text;
use crate::verify::verify;

pub struct Session<'a> {
    pub cli: &'a Cli,
    pub progress: &'a dyn Progress,
}

impl Session<'_> {
    pub fn run(&self) -> Result<Report> {
        match &self.cli.command {
            Command::Scope { scope, place } => self.scope(scope, place),
            Command::Score(args) => self.score(args),
            Command::Harden(args) => self.harden(args, false),
            Command::Oneshot(args) => self.harden(args, true),
            Command::Resume { run, budget, trust } => {
                self.resume(&self.find_run(run.as_deref(), harden::STATE_FILE)?, *budget, *trust)
            }
            Command::Clean { dir, all } => clean(Some(dir.as_path()).filter(|_| !all)),
            Command::Verify { run, sandbox } => {
                let folder = self.find_run(run.as_deref(), receipt::RESULT)?;
                verify(&folder, stored_report(&folder)?, sandbox.leeway(), self.jobs(), self.progress)
            }
            Command::Apply { run } => {
                let folder = self.find_run(run.as_deref(), harden::STATE_FILE)?;
                let place = harden::apply(&folder)?;
                Ok(Report {
                    verdict: Ending::Applied,
                    place: Some(place),
                    applied: true,
                    ..stored_report(&folder)?
                })
            }
        }
    }

    fn jobs(&self) -> usize {
        self.cli.jobs.or(std::thread::available_parallelism().ok()).map_or(1, Into::into)
    }

    fn scope(&self, args: &ScopeArgs, place: &PlaceArg) -> Result<Report> {
        let (workspace, config) = load(args)?;
        let (scope, _) = resolve(workspace, &config, args, None)?;
        scope.require_own_package()?;
        let mut referee = Referee::open(&scope, Engine::Auto, self.jobs(), self.progress)?;
        let proven = referee.prove(Proof::Plain)?;
        let place = harden::prove_place(&referee, &place.place, self.progress)?;
        let (mutants, tests) = (
            text::count(scope.mutants.len() - proven.settled(), "mutant"),
            text::count(proven.tests(), "test"),
        );
        Ok(Report {
            reason: Some(format!(
                "it is compiled and yields {mutants}, the suite is green ({tests}), and a new test in {place} is collected and notices a planted defect"
            )),
            module: Some(scope.source.path.clone()),
            place: Some(place),
            total_cost_usd: Some(0.0),
            ..Report::new(Ending::Proved, None)
        })
    }

    fn score(&self, args: &ScoreArgs) -> Result<Report> {
        let (workspace, config) = load(&args.scope)?;
        let (scope, floor) = resolve(workspace, &config, &args.scope, args.mutants.as_deref())?;
        // A score is worth having even where it cannot be saved.
        let folder = self.start(&scope, args.engine, Roles::default(), |_| Ok(()));
        let judged =
            Referee::open(&scope, args.engine, self.jobs(), self.progress).and_then(|mut referee| {
                let proven = referee.prove(Proof::Switched)?;
                let report =
                    Report::scored(folder.as_ref().ok(), &scope, &referee.judge(proven)?, &config.accepted());
                Ok(Report { excluded_tests: referee.excluded(), ..report })
            });
        let mut report = or_failure(judged, &scope, folder.as_ref().ok())?;
        report.fail_under = args.fail_under.or(floor);
        finish(&mut report, folder.as_ref(), args.badge.as_deref());
        Ok(report)
    }

    fn harden(&self, args: &HardenArgs, oneshot: bool) -> Result<Report> {
        let (workspace, config) = load(&args.score.scope)?;
        let mut settings = settings(args, oneshot, &config, &workspace.root)?;
        let providers = Providers::connect(&settings)?;
        let (scope, floor) = resolve(workspace, &config, &args.score.scope, args.score.mutants.as_deref())?;
        scope.require_own_package()?;
        settings.fail_under = settings.fail_under.or(floor);
        let (mut saved, mut _lock) = (Saved { settings, state: None }, None);
        let folder = self.start(&scope, args.score.engine, saved.settings.roles(), |folder| {
            (saved.settings.given_in, _lock) = (Some(folder.identity()?), Some(folder.lock()?));
            folder.write(harden::STATE_FILE, &saved)
        })?;
        self.go(&scope, &folder, args.score.engine, providers, saved)
    }

    fn resume(&self, folder: &RunFolder, budget: Option<f64>, trust: bool) -> Result<Report> {
        let _lock = folder.lock()?;
        if !folder.file(harden::STATE_FILE).exists() {
            usage!("{} is a run of `score`, which has nothing to resume", folder.path().display());
        }
        let (mut meta, mut saved): (Meta, Saved) =
            (folder.read(receipt::META)?, folder.read(harden::STATE_FILE)?);
        let is_trusted = trust || saved.settings.given_in == Some(folder.identity()?);
        if let Ok(mut report) = stored_report(folder)
            && report.is_final()
            && !(report.verdict == Ending::Budget && budget.is_some())
        {
            self.progress.note("this run has already ended");
            if is_trusted {
                apply_if_asked(&mut report, &saved.settings, folder);
            }
            return Ok(report);
        }
        let powers = powers(&saved.settings, &meta.suite.leeway);
        if is_trusted {
            saved.settings.given_in = Some(folder.identity()?);
        } else if !powers.is_empty() {
            refuse!(
                "{} was not started in this folder, and may have come with the repository. It would:\n  {}\nIf that is what you want, give --trust.",
                folder.path().display(),
                powers.join("\n  ")
            );
        }
        let root = meta.workspace_root(folder)?;
        if let Some(file) = meta.source_hashes.keys().find(|file| !meta.is_unchanged(&root, file)) {
            refuse!(
                "{file} has changed since this run began, so its verdicts no longer hold.\n\
                 Undo the change, or start a new run; `--tester replay --replay {}` reuses the replies.",
                folder.path().display()
            );
        }
        saved.settings.budget = budget.or(saved.settings.budget);
        let providers = Providers::connect(&saved.settings)?;
        (meta.roles, meta.sandbox) = (saved.settings.roles(), meta.suite.leeway.protection());
        folder.write(receipt::META, &meta)?;
        let scope = Scope::resolve(
            Workspace::load(&root.join(&meta.dir))?,
            &root.join(&meta.module).to_string_lossy(),
            meta.suite.clone(),
            Basis { list: folder.list()?.as_ref(), unpatched: None },
        )?;
        if let Some(file) = meta.added_test(&scope, None) {
            refuse!(
                "{file} is new since this run began, so its verdicts no longer hold. Move it away, or start a new run."
            );
        }
        // If this process is killed, an earlier ending must not pass for the run's.
        let _ = std::fs::remove_file(folder.file(receipt::RESULT));
        self.go(&scope, folder, meta.engine, providers, saved)
    }

    fn go(
        &self,
        scope: &Scope,
        folder: &RunFolder,
        engine: Engine,
        providers: Providers,
        saved: Saved,
    ) -> Result<Report> {
        let settings: &Settings = &saved.settings;
        if let Some(lineage) = settings.lineage().filter(|_| saved.state.is_none()) {
            self.progress.note(lineage_in_words(lineage));
        }
        let run = Run { scope, settings, folder, engine, jobs: self.jobs(), progress: self.progress };
        let mut report = or_failure(run.go(providers, saved.state), scope, Some(folder))?;
        report.fail_under = settings.fail_under;
        finish(&mut report, Ok(folder), settings.badge.as_deref());
        apply_if_asked(&mut report, settings, folder);
        Ok(report)
    }

    fn start(
        &self,
        scope: &Scope,
        engine: Engine,
        roles: Roles,
        more: impl FnOnce(&RunFolder) -> Result<()>,
    ) -> Result<RunFolder> {
        RunFolder::create(&scope.workspace.root, self.cli.runs_dir.as_deref(), &scope.source.path, |folder| {
            folder.write(receipt::META, &Meta::new(scope, folder, engine, roles))?;
            folder.write_receipt(&[])?;
            if let Some(listed) = &scope.listed {
                folder.write(receipt::LIST, &List([(scope.source.path.clone(), listed.clone())].into()))?;
            }
            more(folder)
        })
    }

    /// The default is the latest run that has the file `having`.
    fn find_run(&self, named: Option<&Path>, having: &str) -> Result<RunFolder> {
        let parent = || -> Result<PathBuf> {
            self.cli
                .runs_dir
                .clone()
                .map_or_else(|| Ok(RunFolder::default_parent(&Workspace::load(Path::new("."))?.root)), Ok)
        };
        match named {
            // A run can be named by its folder's last part alone.
            Some(name) if !name.exists() => RunFolder::open(
                &parent()
                    .map(|parent| parent.join(name))
                    .ok()
                    .filter(|run| run.exists())
                    .unwrap_or(name.to_owned()),
            ),
            Some(path) => RunFolder::open(path),
            None => RunFolder::latest(&parent()?, having),
        }
    }
}

fn clean(dir: Option<&Path>) -> Result<Report> {
    let workspace = dir.map(Workspace::load).transpose()?;
    let cache = Cache::open()?;
    let cleaned = cache.clean(workspace.as_ref().map(|workspace| workspace.root.as_path()))?;
    let mut reason = format!("Freed {} in {}", text::bytes(cleaned.bytes), cache.folder.display());
    if cleaned.busy > 0 {
        reason += &format!(
            "; left what {} still using",
            if cleaned.busy == 1 { "a run is" } else { "other runs are" }
        );
    }
    Ok(Report { reason: Some(reason), ..Report::new(Ending::Cleaned, None) })
}

/// What a stored run would do that only its user can allow.
fn powers(settings: &Settings, leeway: &Leeway) -> Vec<String> {
    let roles = [&settings.tester.role, &settings.critic.role];
    let mut powers: Vec<_> = (roles
        .iter()
        .flat_map(|role| &role.url)
        .map(|url| format!("send your key and code to {url}")))
    .chain(roles.iter().flat_map(|role| &role.command).map(|command| format!("run {command}")))
    .chain(
        roles
            .iter()
            .filter(|role| role.model_is_paid())
            .map(|role| format!("send your code to `{}`, at your cost", role.provider)),
    )
    .chain(leeway.no_sandbox.then(|| "turn the sandbox off".to_owned()))
    .chain(
        leeway.allow_write.iter().chain(&settings.badge).map(|path| format!("write to {}", path.display())),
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
        let is_applied = || Ok(StoredPatch::open(folder, &folder.read(receipt::META)?, report)?.is_applied);
        match is_applied().and_then(|done| if done { Ok(()) } else { harden::apply(folder).map(drop) }) {
            Ok(()) => report.applied = true,
            Err(error) => report.problems.push(format!("APPLY_FAILED: {error:#}")),
        }
        finish(report, Ok(folder), None);
    }
}

fn load(args: &ScopeArgs) -> Result<(Workspace, Config)> {
    let workspace = Workspace::load(&args.dir)?;
    let config = Config::load(&workspace.root)?;
    Ok((workspace, config))
}

/// The scope, and the floor of the `[[critical]]` entry that it came from.
fn resolve(
    workspace: Workspace,
    config: &Config,
    args: &ScopeArgs,
    list: Option<&Path>,
) -> Result<(Scope, Option<f64>)> {
    let list = list.map(List::read).transpose()?;
    let listed: Option<Vec<_>> = list.as_ref().map(|list| list.0.keys().cloned().collect());
    let (name, floor) = match (args.module.as_slice(), config.critical.as_slice()) {
        ([name], _) => (name, None),
        ([], _) if let Some(files) = &listed => match files.as_slice() {
            [name] => (name, None),
            [] => refuse!("the list holds no mutants. Make it again, for a file with function bodies."),
            _ => usage!(
                "the list has mutants in several files; choose one with --module: {}",
                text::clip(&files.join(", "), 2000)
            ),
        },
        ([], [critical]) => (&critical.module, Some(critical.fail_under)),
        ([], []) => usage!("name the module with --module, for example --module src/lib.rs"),
        _ => usage!("a run takes one module; give one --module, and run again for the next"),
    };
    Ok((
        Scope::resolve(workspace, name, args.suite(), Basis { list: list.as_ref(), unpatched: None })?,
        floor,
    ))
}

/// A stored result, with its paths as they are now.
fn stored_report(folder: &RunFolder) -> Result<Report> {
    let report: Report = folder.read(receipt::RESULT)?;
    Ok(Report {
        run_dir: Some(folder.path().to_owned()),
        patch: report.patch.as_ref().map(|_| folder.file(receipt::PATCH)),
        ..report
    })
}

pub fn failure(error: &anyhow::Error, folder: Option<&RunFolder>) -> Report {
    let verdict =
        if error.is::<Refusal>() || error.is::<Usage>() { Ending::Refused } else { Ending::Aborted };
    Report { reason: Some(format!("{error:#}")), ..Report::new(verdict, folder) }
}

/// A run that has a folder leaves a result there however it ends.
fn or_failure(outcome: Result<Report>, scope: &Scope, folder: Option<&RunFolder>) -> Result<Report> {
    match outcome {
        Err(error) if !error.is::<Usage>() => {
            Ok(Report { module: Some(scope.source.path.clone()), ..failure(&error, folder) })
        }
        other => other,
    }
}

fn finish(report: &mut Report, folder: Result<&RunFolder, &anyhow::Error>, badge: Option<&Path>) {
    if let (Some(file), Some(score), true) = (badge, report.score, report.is_final()) {
        let color = [(80.0, "green"), (60.0, "yellow")]
            .iter()
            .find(|(floor, _)| score >= *floor)
            .map_or("red", |(_, color)| color);
        let badge = json!({"schemaVersion": 1, "label": "mutation", "message": format!("{}%", score.floor()), "color": color});
        if let Err(error) = text::write_atomically(file, format!("{badge}\n")) {
            report.persist_failed(&error);
        }
    }
    match folder.map(|folder| folder.write(receipt::RESULT, report)) {
        Ok(Ok(())) => {}
        Ok(Err(error)) => report.persist_failed(&error),
        Err(error) => report.persist_failed(error),
    }
}
