//! Takes every cell as far as it can go. A cell that has ended is never touched again.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};

use super::cells::{self, Cell, Closing};
use super::protocol::{Arm, FROZEN, Subject};
use super::registration::VERSION;
use super::{Experiment, Registry, subject};
use crate::error::{refuse, usage};
use crate::harden::{HoldOut, Saved, Settings};
use crate::judge::Engine;
use crate::llm::prices::Prices;
use crate::llm::{ProviderKind, Role, Seat};
use crate::project::{Suite, Workspace};
use crate::run::{Job, Plan, Request, Wanted};
use crate::search::Effort;
use crate::store::{Ending, Outline, Report, RoleName, RunFolder, Shard};
use crate::sys::SandboxOptions;
use crate::text::{self, count};
use crate::{llm, run, store, sys};

/// What the command line adds to the protocol.
pub struct Orders {
    pub shard: Option<Shard>,
    /// Why the cells that ended with no verdict are begun again.
    pub rerun: Option<String>,
    /// Why the cells that were begun and have not ended are closed with no verdict.
    pub give_up: Option<String>,
    /// The published replies stand in for the models.
    pub replay: bool,
    pub trust: bool,
    pub sandbox: SandboxOptions,
    pub prices: Prices,
}

enum Standing {
    /// Filed here, with a verdict.
    Done(PathBuf),
    Missing,
    /// It waits for a reply, or broke off and will be resumed.
    Open(Box<Report>),
}

struct Runner<'a> {
    experiment: &'a Experiment,
    orders: &'a Orders,
    job: &'a Job<'a>,
}

pub fn run(experiment: &Experiment, orders: &Orders, job: &Job) -> Result<Report> {
    let version = Registry { experiment }.require_frozen()?;
    if version != VERSION {
        job.progress.note(&format!(
            "it was registered with crucible {version} and is run with {VERSION}; the results will say so"
        ));
    }
    if orders.replay && experiment.results == experiment.home {
        usage!("--replay reruns the published cells, so give a new folder for the results with --runs-dir");
    }
    let (protocol, runner) = (&experiment.protocol, Runner { experiment, orders, job });
    runner.require_means()?;

    // The arms of a replicate stay together, since they may share a round.
    let units = protocol
        .subjects
        .iter()
        .flat_map(|subject| (1..=protocol.replicates.get()).map(move |replicate| (subject, replicate)));
    let is_ours =
        |(_, number): &(_, u32)| orders.shard.is_none_or(|shard| number % shard.count == shard.index);
    let mut standings = Vec::new();
    for ((subject, replicate), _) in units.zip(0..).filter(is_ours) {
        let first = protocol.arms.iter().find(|arm| protocol.is_frozen(arm));
        let frozen = first.map(|arm| runner.advance(subject, replicate, arm, Part::Frozen)).transpose()?;
        for arm in &protocol.arms {
            match &frozen {
                _ if !protocol.is_frozen(arm) => {
                    standings.push(runner.advance(subject, replicate, arm, Part::Whole)?)
                }
                // Half a round cannot be replayed.
                Some(Standing::Done(round)) if Outline::read(round)?.verdict == Some(Ending::Budget) => {
                    standings.push(Standing::Missing)
                }
                Some(Standing::Done(round)) => {
                    standings.push(runner.advance(subject, replicate, arm, Part::After(round))?)
                }
                Some(Standing::Missing) => standings.push(Standing::Missing),
                _ => {}
            }
        }
        standings.extend(frozen.filter(|frozen| matches!(frozen, Standing::Open(_))));
    }
    Ok(summary(standings))
}

/// How much of an arm a cell plays.
#[derive(Clone, Copy)]
enum Part<'a> {
    Whole,
    Frozen,
    /// What follows the frozen round that is filed here.
    After(&'a Path),
}

/// A cell's budget is for all its attempts, and for the round that it continues from.
fn left_after(budget: Option<f64>, filed: &Path) -> Result<Option<f64>> {
    let calls = RunFolder::open(filed).ok().map(|run| llm::Calls::read(&run).map(|calls| calls.all()));
    let calls = calls.transpose()?.unwrap_or_default();
    Ok(budget.map(|budget| llm::left_after(budget, &calls)))
}

fn summary(standings: Vec<Standing>) -> Report {
    let (mut done, mut missing, mut open) = (0, 0, Vec::new());
    for standing in standings {
        match standing {
            Standing::Done(_) => done += 1,
            Standing::Missing => missing += 1,
            Standing::Open(report) => open.push(*report),
        }
    }
    let mut tally = format!("{} with a verdict", count(done, "cell"));
    tally.extend((missing > 0).then(|| format!(", {missing} without")));
    let mut report = Report::new(Ending::Ran, None);
    report.reason = Some(format!("{tally}. Next: `crucible experiment analyze`"));
    let waiting: Vec<_> = open.iter().flat_map(|run| run.waiting.clone()).collect();
    if !waiting.is_empty() {
        report = report.waiting_for(waiting);
        report.reason = Some(format!("{tally} so far"));
    }
    let broken: Vec<_> =
        open.iter().filter(|run| run.verdict != Ending::Waiting).flat_map(|run| run.reason.clone()).collect();
    if !broken.is_empty() {
        report = report.aborted(&anyhow!(
            "{}\n{tally}. Mend the cause and run this again, which resumes them.",
            broken.join("\n")
        ));
    }
    report
}

impl Runner<'_> {
    /// A protocol may have come with a repository, so it spends and sends nothing unasked.
    fn require_means(&self) -> Result<()> {
        for arm in self.experiment.protocol.arms.iter().filter(|_| !self.orders.replay) {
            let settings = self.settings(arm, Part::Whole, 0)?;
            let powers = run::powers(&settings, &SandboxOptions::default());
            if !powers.is_empty() && !self.orders.trust {
                refuse!(
                    "the arm `{}` would:\n  {}\nIf that is what you want, give --trust.",
                    arm.name,
                    powers.join("\n  ")
                );
            }
            settings.connect()?;
        }
        Ok(())
    }

    fn settings(&self, arm: &Arm, part: Part, replicate: u32) -> Result<Settings> {
        let protocol = &self.experiment.protocol;
        let [tester, mut critic] = protocol.roles(arm).context("the protocol was checked")?;
        if matches!(part, Part::Frozen) {
            critic = Role::of(ProviderKind::None);
        }
        let rounds = arm.rounds.map_or(Settings::ROUNDS, Into::into);
        let dry_rounds = arm.dry_rounds.map_or(Settings::DRY_ROUNDS, Into::into);
        let mut settings =
            Settings::new([tester, critic], rounds, dry_rounds, arm.witnesses, &self.orders.prices);
        if let Some(role) = arm.adversary.clone().filter(|_| !matches!(part, Part::Frozen)) {
            let seat = Seat::new(role.with_defaults(), &self.orders.prices);
            settings =
                settings.with_adversary(seat, arm.adversary_rounds.map(Into::into), arm.concern.clone());
        }
        let seed = protocol.seed.wrapping_add(replicate.into());
        settings.effort = Effort {
            seed,
            inputs: arm.inputs.map_or(Effort::default().inputs, |inputs| inputs.get() as usize),
        };
        settings.hold_out = (protocol.hold_out > 0.0).then_some(HoldOut { share: protocol.hold_out, seed });
        let is_priced = settings
            .seats()
            .iter()
            .any(|(_, seat)| matches!(seat.role.provider, ProviderKind::Anthropic | ProviderKind::Openai));
        settings.budget = protocol.budget_usd_per_cell.filter(|_| is_priced);
        settings.prompts = self.experiment.prompts()?;
        if let Part::After(frozen) = part {
            let round = store::read_any(frozen)?;
            settings.replay_from(frozen, &[RoleName::Tester]);
            settings.first_round_leaves = round.rounds.last().map(|line| line.survivors_after.clone());
        }
        Ok(settings)
    }

    fn advance(&self, subject: &Subject, replicate: u32, arm: &Arm, part: Part) -> Result<Standing> {
        sys::check_interrupt()?;
        let results = &self.experiment.results;
        let cell = Cell {
            subject: &subject.name,
            arm: if matches!(part, Part::Frozen) { FROZEN } else { &arm.name },
            replicate,
        };
        let attempts = cell.attempts(results);
        let work = |attempt| results.join("work").join(cell.name(attempt));
        let mut outline = Outline::begun(&self.experiment.sha256, VERSION);
        let mut attempt = attempts.len() + 1;
        if let Some(last) = attempts.last() {
            let may_rerun = attempts.len() <= self.experiment.protocol.reruns;
            let close = |reason, closing| cells::close(last, &work(attempts.len()), reason, closing);
            match (&self.orders.give_up, &self.orders.rerun) {
                (Some(reason), _) => close(reason, Closing::Open)?,
                (_, Some(reason)) if may_rerun => close(reason, Closing::Stuck)?,
                _ => {}
            }
            let earlier = Outline::read(last)?;
            match earlier.verdict {
                None if !work(attempts.len()).exists() => {
                    let elsewhere = anyhow!(
                        "{} was begun, but its working folder is not here. Finish it where it is, or close it with --rerun REASON or --give-up REASON.",
                        cell.name(attempts.len())
                    );
                    return Ok(Standing::Open(Box::new(Report::failed(&elsewhere, None))));
                }
                None => (outline, attempt) = (earlier, attempts.len()),
                Some(verdict) if verdict.is_final() => return Ok(Standing::Done(last.clone())),
                Some(_) if self.orders.rerun.is_some() && may_rerun => {
                    outline.rerun_reason.clone_from(&self.orders.rerun);
                }
                Some(_) => {
                    let advice = if may_rerun {
                        "--rerun REASON begins it again"
                    } else {
                        "the protocol allows no rerun"
                    };
                    self.job
                        .progress
                        .note(&format!("{} has no verdict, and {advice}", cell.name(attempts.len())));
                    return Ok(Standing::Missing);
                }
            }
        }

        self.job.progress.note(&format!("cell {}", cell.name(attempt)));
        let (filed, work) = (cells::folder(results).join(cell.name(attempt)), work(attempt));
        let mut settings = self.settings(arm, part, replicate)?;
        let frozen = matches!(part, Part::After(_)).then(|| Cell { arm: FROZEN, ..cell }.attempts(results));
        for earlier in frozen.iter().flatten().chain(&attempts[..attempt - 1]) {
            settings.budget = left_after(settings.budget, earlier)?;
        }
        if self.orders.replay && arm.asks_a_model() {
            let Some(published) = cell.attempts(&self.experiment.home).pop() else {
                refuse!(
                    "{} is not published, so it has no replies to replay. Run it without --replay.",
                    cell.name(1)
                );
            };
            settings.replay_from(&published, &[RoleName::Tester, RoleName::Critic, RoleName::Adversary]);
        }
        let plan = self.plan(subject)?;
        text::write_atomically(&results.join("work/.gitignore"), "*\n")?;
        std::fs::create_dir_all(&work)?;
        let lock = std::fs::File::open(&work)?;
        if lock.try_lock().is_err() {
            refuse!("another crucible is running {}. Give each its own --shard.", cell.name(attempt));
        }
        outline.save(&filed)?;

        let job = Job { runs_dir: Some(&work), ..*self.job };
        let mut report = match RunFolder::latest(&work, &[store::STATE], None) {
            Ok(run) => {
                let providers = |of: &Settings| {
                    Vec::from_iter(of.seats().iter().map(|(_, seat)| format!("`{}`", seat.role.provider)))
                        .join(" and ")
                };
                let begun = providers(&run.read::<Saved>(store::STATE)?.settings);
                if begun != providers(&settings) {
                    refuse!(
                        "{} was begun with {begun}, and cannot go on with others. Finish it as it was begun, or give a new folder for the results with --runs-dir.",
                        cell.name(attempt)
                    );
                }
                run::resume(&job, &run, settings.budget, self.orders.trust, |_, _| {
                    refuse!("{} is no run of this experiment", run.path().display())
                })?
            }
            Err(_) => run::harden(&job, &plan, Engine::Auto, settings)?,
        };
        let run = RunFolder::latest(&work, &[store::STATE], None)?;
        if !(report.is_final() || report.voided || report.verdict == Ending::Refused)
            || sys::check_interrupt().is_err()
        {
            // What it has spent must count even if its working folder is lost.
            cells::copy_receipts(&run, &filed)?;
            report.reason = report.reason.map(|reason| format!("{}: {reason}", cell.name(attempt)));
            return Ok(Standing::Open(Box::new(report)));
        }
        cells::file(&run, &report, outline, &filed)?;
        if !report.is_final() {
            self.job.progress.note(&format!(
                "{} has no verdict: {}",
                cell.name(attempt),
                report.reason.unwrap_or_default()
            ));
            return Ok(Standing::Missing);
        }
        Ok(Standing::Done(filed))
    }

    fn plan(&self, subject: &Subject) -> Result<Plan> {
        let suite = Suite {
            features: subject.features.clone(),
            no_doctests: subject.no_doctests,
            test_args: subject.test_args.clone(),
            sandbox: self.orders.sandbox.clone(),
            ..Suite::default()
        };
        let modules = vec![Wanted { name: subject.module.clone(), fail_under: None }];
        let workspace = Workspace::load(&subject::fetch(subject, self.experiment.folder())?)?;
        let generation = Registry { experiment: self.experiment }.generation()?;
        let plan = Plan::new(workspace, &Request { modules, suite, generation, ..Request::default() })?;
        if !plan.is_one_module() {
            usage!(
                "the `module` of the subject `{}` fits several files; make a subject of each",
                subject.name
            );
        }
        Ok(plan)
    }
}
