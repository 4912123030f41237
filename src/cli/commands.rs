//! Each command, from its arguments to its answer.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Result;
use clap::CommandFactory;

use super::args::{AdversaryArgs, Cli, Command, HardenArgs, ReproArgs, ScopeArgs, ScoreArgs};
use super::config::{self, Config};
use super::settings::{settings, with_models};
use super::suite::suite;
use super::triage::Triage;
use super::{Answer, drill, experiment, init, pages, review};
use crate::build::Cache;
use crate::error::{Interrupted, Usage, usage};
use crate::harden::Settings;
use crate::llm::ProviderKind;
use crate::mutate::{Generation, List};
use crate::progress::Progress;
use crate::project::{PathPattern, Workspace};
use crate::report::words::lineage_in_words;
use crate::run::{Changes, Job, Only, Pick, Plan, Request, Wanted, write_badge};
use crate::store::{Ending, Gates, Report, Repro, RunFolder};
use crate::{audit, repro, run, store, text};

pub struct Session<'a> {
    pub cli: &'a Cli,
    pub progress: &'a dyn Progress,
}

impl Session<'_> {
    pub fn run(&self) -> Result<Answer> {
        let job = self.job();
        Ok(Answer::Verdict(Box::new(match &self.cli.command {
            Command::Scope { scope, place } => {
                let (workspace, config) = load(scope)?;
                run::prove(
                    &job,
                    &self.plan(workspace, &config, scope, None, Generation::default())?,
                    &place.place,
                )?
            }
            Command::Score(args) => {
                let ((workspace, config), mut gates) = (load(&args.scope)?, args.gates.read()?);
                let plan = self.gated_plan(workspace, &config, args, &mut gates, Generation::default())?;
                let options = job.options(args.engine, args.fresh);
                let report = run::score(&job, &plan, options, &gates, &config.accepted())?.0;
                self.triage(&plan.set.workspace, &config).with_stale_acceptances(report)
            }
            Command::List(scope) => {
                let (workspace, config) = load(scope)?;
                run::list(
                    &self.plan(workspace, &config, scope, None, Generation::default())?,
                    &config.accepted(),
                )?
            }
            Command::Show { id, diff } => {
                let (workspace, config) = load_at(Path::new("."))?;
                return self.triage(&workspace.into(), &config).show(id, *diff, self.cli.json);
            }
            Command::Accept { ids, reason } => {
                let (workspace, config) = load_at(Path::new("."))?;
                self.triage(&workspace.into(), &config).accept(ids, reason)?
            }
            Command::Harden(args) => self.harden(args, false)?,
            Command::Oneshot(args) => self.harden(args, true)?,
            Command::Resume { run, budget, trust } => {
                let folder = self.find_run(run.as_deref(), &[store::STATE])?;
                run::resume(&job, &folder, *budget, *trust, |meta, settings| {
                    repro::resume(&job, &folder, meta, settings)
                })?
            }
            Command::Audit { base, gate, scope } => {
                if scope.in_diff.is_some() {
                    usage!("`audit` takes whole modules; --base REV gives it the history");
                }
                let (workspace, config) = load(scope)?;
                self.check_setup(&workspace, scope, false)?;
                let suite = suite(scope, &config, &workspace, self.progress)?;
                let request = audit::Request {
                    gates: gate,
                    base: base.as_deref(),
                    modules: &scope.module,
                    exclude: &scope.exclude,
                    suite: suite.clone(),
                    policy: audit::Policy { packages: &suite.packages, ..config.policy() },
                    accepted: config.accepted(),
                };
                audit::audit(&workspace.into(), &request, &job)?
            }
            Command::Repro(args) => self.repro(args)?,
            Command::Merge { runs, gates, sandbox } => {
                let report = run::merge(&job, runs, &gates.read()?, sandbox.options())?;
                // Shards with no new tests are merged without a checkout too.
                match load_at(Path::new(".")) {
                    Ok((workspace, config)) => {
                        self.triage(&workspace.into(), &config).with_stale_acceptances(report)
                    }
                    Err(_) => report,
                }
            }
            Command::Verify { run, sandbox } => {
                let folder = self.find_run(run.as_deref(), &[store::RESULT])?;
                run::verify(&job, &folder, sandbox.options())?
            }
            Command::Apply { run, only, except, sandbox } => {
                let mut folder = self.find_run(run.as_deref(), &[store::STATE, store::PATCH])?;
                if run.is_none() && !only.is_empty() {
                    folder = latest_with(only, &folder).unwrap_or(folder);
                }
                let pick = if only.is_empty() { Pick::Except(except) } else { Pick::Only(only) };
                run::apply(&job, &folder, pick, sandbox.options())?
            }
            Command::Review { run, anew, sandbox } => {
                let folder = self.find_run(run.as_deref(), &[store::STATE, store::PATCH])?;
                review::review(&job, &folder, *anew, sandbox.options())?
            }
            Command::Init { dir, skill: true, .. } => init::skill(dir)?,
            Command::Init { dir, module, .. } => init::init(dir, module)?,
            Command::Clean { dir, all } => clean(Some(dir.as_path()).filter(|_| !all))?,
            Command::Report(args) => {
                // A folder that exists may be another tool's.
                let find = |run: Option<&Path>| match run.filter(|run| run.exists()) {
                    Some(run) => Ok(run.to_owned()),
                    None => self.find_run(run, &[store::RESULT]).map(|run| run.path().to_owned()),
                };
                let later = args.later.as_deref().map(|run| find(Some(run))).transpose()?;
                return pages::report(args, &find(args.run.as_deref())?, later.as_deref(), self.cli.json);
            }
            Command::Experiment(step) => return experiment::run(step, &job, self.cli.json),
            Command::Drill { dir, name, check, sandbox } => {
                return drill::run(dir, name, *check, &sandbox.options(), self.cli.json, self.progress);
            }
            Command::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(*shell, &mut Cli::command(), "crucible", &mut script);
                return Ok(Answer::Page { text: String::from_utf8(script)?, fails_a_gate: false });
            }
        })))
    }

    fn job(&self) -> Job<'_> {
        let jobs = self.cli.jobs.or(std::thread::available_parallelism().ok()).map_or(1, Into::into);
        Job { jobs, runs_dir: self.cli.runs_dir.as_deref(), progress: self.progress }
    }

    fn runs_of(&self, workspace: &Workspace) -> PathBuf {
        self.cli.runs_dir.clone().unwrap_or_else(|| RunFolder::default_parent(&workspace.root))
    }

    fn triage<'c>(&self, workspace: &Rc<Workspace>, config: &'c Config) -> Triage<'c> {
        Triage { workspace: Rc::clone(workspace), runs: self.runs_of(workspace), config }
    }

    fn harden(&self, args: &HardenArgs, oneshot: bool) -> Result<Report> {
        let (workspace, config) = load(&args.score.scope)?;
        let mut settings = settings(args, oneshot, &config, &workspace.root)?;
        if oneshot {
            for flag in args.for_critic_rounds() {
                self.progress
                    .note(&format!("`oneshot` has no Critic round, so {flag} does nothing; use `harden`"));
            }
        }
        // A missing key is told before anything is built.
        settings.connect()?;
        // Stored replies answer the mutants of their own run.
        let replayed = settings.replay.as_deref().map(|run| RunFolder::open(run)?.meta()).transpose()?;
        let generation = replayed.map(|meta| meta.mutant_set).unwrap_or_default();
        let plan = self.gated_plan(workspace, &config, &args.score, &mut settings.gates, generation)?;
        let seats = Vec::from_iter(settings.seats().into_iter().map(|(_, seat)| seat));
        if let Some(paid) = seats.iter().find(|seat| seat.is_paid())
            && plan.takes_whole_workspace()
            && settings.budget.is_none()
        {
            let way_out = match paid.role.provider {
                ProviderKind::ClaudeCli => "No --budget can hold its calls, so name the files with --module.",
                _ => "Set a limit with --budget USD, or name the files with --module.",
            };
            usage!(
                "with no --module this hardens the whole workspace, and `{}` is paid. {way_out}",
                paid.role.provider
            );
        }
        settings.lineage().iter().for_each(|lineage| self.progress.note(lineage_in_words(*lineage)));
        if let Some(seat) = seats.iter().find(|seat| seat.role.is_local() && seat.price.is_some()) {
            self.progress.note(&format!(
                "the server on loopback is priced as `{}`; if it serves another model, name that with --tester-model, --critic-model or --adversary-model",
                seat.role.model.as_deref().unwrap_or_default()
            ));
        }
        let report = run::harden(&self.job(), &plan, args.score.engine, settings)?;
        Ok(self.triage(&plan.set.workspace, &config).with_stale_acceptances(report))
    }

    fn gated_plan(
        &self,
        workspace: Workspace,
        config: &Config,
        args: &ScoreArgs,
        gates: &mut Gates,
        generation: Generation,
    ) -> Result<Plan> {
        let names_its_own = !args.scope.module.is_empty() || args.mutants.is_some();
        if names_its_own && !config.critical.is_empty() && gates.fail_under.is_none() {
            self.progress.note(
                "the floors in crucible.toml do not apply with --module or --mutants; --fail-under sets one",
            );
        }
        let runs = self.runs_of(&workspace);
        let plan = self
            .plan(workspace, config, &args.scope, Some(args), generation)
            .and_then(Plan::within_limit)
            .inspect_err(|error| {
                if !error.is::<Usage>() {
                    write_badge(&mut Report::failed(error, None), gates);
                    // Or `report` would show an earlier run's score as the latest.
                    if !error.is::<Interrupted>()
                        && RunFolder::finished(&runs).next().is_some()
                        && let Err(unsaved) = run::meta::save_refusal(&self.job(), &args.scope.dir, error)
                    {
                        self.progress.note(&store::persist_failed(&unsaved));
                    }
                }
            })?;
        gates.earlier.iter_mut().for_each(|earlier| plan.prepare_comparison(earlier));
        Ok(plan)
    }

    fn plan(
        &self,
        workspace: Workspace,
        config: &Config,
        args: &ScopeArgs,
        score: Option<&ScoreArgs>,
        generation: Generation,
    ) -> Result<Plan> {
        let list = score.and_then(|score| score.mutants.as_deref()).map(List::read).transpose()?;
        let only = match score {
            Some(score) if score.survivors => Some(Only::survivors_in(&self.runs_of(&workspace))?),
            Some(score) if !score.mutant.is_empty() => Some(Only::Ids(score.mutant.clone())),
            _ => None,
        };
        let named = args.module.iter().map(|name| Wanted { name: name.clone(), fail_under: None });
        let critical = config
            .critical
            .iter()
            .filter(|_| args.module.is_empty() && list.is_none() && only.is_none())
            .map(|entry| entry.wanted(&workspace));
        let mut request = Request {
            modules: named.chain(critical).collect(),
            all_members: args.workspace,
            exclude: args.exclude.clone(),
            suite: suite(args, config, &workspace, self.progress)?,
            changes: args.in_diff.as_deref().map(|source| Changes::read(source, &workspace)).transpose()?,
            shard: score.and_then(|score| score.shard),
            list,
            only,
            generation,
        };
        let has_no_choice =
            request.takes_whole_workspace() && !args.workspace && request.suite.packages.is_empty();
        self.check_setup(&workspace, args, score.is_some() && has_no_choice)?;
        if let Some(score) = score {
            run::follow_weakened_tests(&self.job(), &workspace, &mut request, score.gates.vigilance())?;
        }
        Plan::new(workspace, &request)
    }

    /// Tells of settings that have no effect. A run that `needs_config` to name its modules and floors does not
    /// go on if the only such file is misplaced.
    fn check_setup(&self, workspace: &Workspace, args: &ScopeArgs, needs_config: bool) -> Result<()> {
        if let Some(file) = config::misplaced(workspace) {
            let right = workspace.root.join(config::FILE);
            let words = format!(
                "{} is not read, so its floors do not hold. Move its settings to {}, with paths from that folder.",
                file.display(),
                right.display()
            );
            if needs_config && !right.exists() {
                usage!("{words}");
            }
            self.progress.note(&words);
        }
        for pattern in &args.exclude {
            if !PathPattern::excluding(workspace, pattern)?.fits_any(workspace) {
                self.progress.note(&format!("`--exclude {pattern}` fits no file"));
            }
        }
        Ok(())
    }

    fn repro(&self, args: &ReproArgs) -> Result<Report> {
        let (workspace, config) = load(&args.scope)?;
        let report =
            text::read_as_saved(&args.report).map_err(|error| Usage(format!("--report: {error:#}")))?;
        if args.scope.workspace || !args.scope.exclude.is_empty() {
            usage!(
                "`repro` takes one module, so --workspace and --exclude do not apply; name it with --module"
            );
        }
        let no_adversary = AdversaryArgs { adversary: Some(ProviderKind::None), ..AdversaryArgs::default() };
        let models = with_models((&args.models, &no_adversary), [0, 1], false, &config, &workspace.root)?;
        if models.tester.role.provider == ProviderKind::Search {
            usage!("the search cannot read a bug report. Name a model with --tester; `manual` needs no key.");
        } else if report.trim().is_empty() || args.scope.module.len() > 1 {
            usage!("`repro` needs a report that says what went wrong, and at most one --module");
        }
        let settings =
            Settings { blind: true, budget: args.budget, place: args.place.place.clone(), ..models };
        settings.connect()?;
        let (before, after, module) =
            (args.before.clone(), args.after.clone(), args.scope.module.first().cloned());
        let repro = Repro { before, after, report, module, sealed_sha256: None, tests: Vec::new() };
        repro::start(
            &self.job(),
            &workspace,
            &suite(&args.scope, &config, &workspace, self.progress)?,
            repro,
            settings,
        )
    }

    /// The default is the latest run that has one of the files in `having`.
    fn find_run(&self, named: Option<&Path>, having: &[&str]) -> Result<RunFolder> {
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
            None if having == [store::RESULT] => RunFolder::latest_with_result(&parent()?),
            None => {
                // Projects may share a --runs-dir, and these commands edit a project or pay for it.
                let may_be_shared = self.job().runs_dir.is_some() && having.contains(&store::STATE);
                let here = may_be_shared.then(|| Workspace::load(Path::new(".")).ok()).flatten();
                RunFolder::latest(&parent()?, having, here.as_ref().map(|here| here.root.as_path()))
            }
        }
    }
}

/// Among the runs beside `latest`, the last one that has kept all these tests.
fn latest_with(tests: &[String], latest: &RunFolder) -> Option<RunFolder> {
    let has_all = |report: &Report| {
        report.patch.is_some() && tests.iter().all(|name| report.kept_tests().any(|test| test.is_named(name)))
    };
    RunFolder::finished(latest.path().parent()?).find(|(_, report)| has_all(report)).map(|(run, _)| run)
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

fn load(args: &ScopeArgs) -> Result<(Workspace, Config)> {
    load_at(&args.dir)
}

fn load_at(dir: &Path) -> Result<(Workspace, Config)> {
    let workspace = Workspace::load(dir)?;
    workspace.learn_secrets();
    let config = Config::load(&workspace.root)?;
    Ok((workspace, config))
}
