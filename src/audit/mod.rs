//! The ways in which a green suite lies, each as a gate. All of them are mechanical.

mod checks;
mod code;
mod expected;
mod gates;
mod history;
mod policy;
mod scored;
mod waive;

use std::collections::BTreeSet;
use std::rc::Rc;

use anyhow::Result;
use clap::ValueEnum;
use code::Code;
use gates::{count, drift, hollow, ignored, oracles, silent, trace, wiring};
use history::History;
pub use policy::{Critical, Policy, SignOff, Waiver};
use scored::Scored;

use crate::error::{Interrupted, Usage};
use crate::judge::Engine;
use crate::mutate::Accepted;
use crate::project::{Suite, Workspace};
use crate::run;
use crate::run::Job;
use crate::store::{Audit, Ending, Finding, Gate, GateReport, GateStatus, Report, Roles, Rule, RunFolder};
use crate::text::{self, is_one_of};

pub struct Request<'a> {
    /// Empty means all gates.
    pub gates: &'a [Gate],
    pub base: Option<&'a str>,
    /// In the place of the critical ones.
    pub modules: &'a [String],
    pub exclude: &'a [String],
    pub suite: Suite,
    pub policy: Policy<'a>,
    pub accepted: Accepted,
}

/// What a gate has seen.
#[derive(Default)]
struct Examination {
    examined: usize,
    findings: Vec<Finding>,
    gap: Option<Gap>,
    /// For the report's `problems`.
    problems: Vec<String>,
}

enum Gap {
    /// It is not configured, or does not apply.
    NotRun(String),
    /// Some or all of what it should have examined was out of reach.
    Unjudged(String),
}

pub fn audit(workspace: &Rc<Workspace>, request: &Request, job: &Job) -> Result<Report> {
    let gates =
        Gate::value_variants().iter().filter(|gate| request.gates.is_empty() || request.gates.contains(gate));
    let gates = Vec::from_iter(gates.copied());
    let history = request.base.map(|base| History::since(base, workspace)).transpose()?;
    job.progress.stage("Reading the code", None);
    let code = Code::read(workspace, &request.suite.packages, request.exclude)?;
    let comments = waive::Comments::read(&code)?;
    let scored = Scored::if_needed(workspace, &gates, request, job)?;

    let with_history =
        |examine: &dyn Fn(&History) -> Result<Examination>| match &history {
            None => Ok(Examination::not_run("it needs --base REV")),
            Some(history) if history.steps.is_empty() => Ok(Examination::default()
                .or_unjudged("nothing has changed since the base; give an earlier --base")),
            Some(history) => examine(history),
        };
    let with_mutants = |examine: fn(&Scored, &Code, &Policy) -> Examination| match &scored {
        None => Examination::not_run("it needs --module, or a [[critical]] module in crucible.toml"),
        Some(scored) => examine(scored, &code, &request.policy),
    };
    let mut audit = Audit {
        gates: Vec::new(),
        findings: Vec::new(),
        waived: Vec::new(),
        base: history.as_ref().map(|history| history.base.clone()),
        score_run: scored.as_ref().and_then(|scored| scored.report.run_dir.clone()),
    };
    let mut problems = Vec::from_iter(code.unread.iter().map(|why| format!("NOT_READ: {why}")));
    for gate in gates {
        let examination = match gate {
            Gate::IgnoredTests => with_history(&|history| ignored::examine(history, &code)),
            Gate::HollowAssertions => Ok(hollow::examine(&code, scored.as_ref())),
            Gate::MockDrift => with_history(&|history| drift::examine(history, &code)),
            Gate::TestCount => with_history(&|history| count::examine(history, &code, &request.suite, job)),
            Gate::SilentErrors => silent::examine(&code, &request.suite, job),
            Gate::MutationScore => Ok(with_mutants(scored::examine)),
            Gate::SpecTrace => trace::examine(&code, request.policy.specs),
            Gate::Oracles => Ok(with_mutants(oracles::examine)),
            Gate::Wiring => Ok(with_mutants(wiring::examine)),
        };
        let mut examination = match examination {
            Err(error) if is_fatal(&error) => return Err(error),
            // One gate's trouble does not lose what the others find.
            Err(error) => Examination::default().or_unjudged(&format!("{error:#}")),
            Ok(examination) => examination,
        };
        examination.number_twins();
        for finding in &mut examination.findings {
            finding.waiver =
                finding.waiver.take().or_else(|| comments.waiver(finding, request.policy.waivers));
        }
        problems.append(&mut examination.problems);
        examination.enter(gate, &mut audit);
    }

    let meta = run::meta::of_workspace(workspace, &request.suite, Engine::Auto, Roles::default());
    let folder = RunFolder::create(&workspace.root, job.runs_dir, "audit", |folder| {
        meta.save(folder, &workspace.root)?;
        folder.write_receipt(&[])
    });
    let mut report = Report {
        audit: Some(audit),
        total_cost_usd: Some(0.0),
        problems,
        ..Report::new(Ending::Audited, folder.as_ref().ok())
    };
    run::save(&mut report, folder.as_ref());
    Ok(report)
}

fn is_fatal(error: &anyhow::Error) -> bool {
    error.is::<Usage>() || error.is::<Interrupted>()
}

impl Examination {
    fn not_run(reason: &str) -> Self {
        Self { gap: Some(Gap::NotRun(reason.to_owned())), ..Self::default() }
    }

    /// Having examined nothing is no pass.
    fn or_unjudged(mut self, reason: &str) -> Self {
        if self.examined == 0 && self.gap.is_none() {
            self.cannot_judge(reason);
        }
        self
    }

    fn cannot_judge(&mut self, reason: &str) {
        self.gap = Some(Gap::Unjudged(match self.gap.take() {
            Some(Gap::Unjudged(earlier)) => format!("{earlier}\n{reason}"),
            _ => reason.to_owned(),
        }));
    }

    /// `subject` names what was found, in words that an edit elsewhere leaves as they are.
    fn find(
        &mut self,
        rule: Rule,
        (file, line): (&str, usize),
        subject: &str,
        message: String,
    ) -> &mut Finding {
        self.findings.push_mut(Finding {
            gate: rule.gate(),
            rule,
            file: file.to_owned(),
            line,
            message,
            mend: rule.mend().to_owned(),
            id: id_of(&format!("{rule}\n{file}\n{subject}")),
            waiver: None,
        })
    }

    /// So that one waiver covers one finding.
    fn number_twins(&mut self) {
        self.findings.sort_by(|a, b| (&a.file, a.line).cmp(&(&b.file, b.line)));
        let mut taken = BTreeSet::new();
        for finding in &mut self.findings {
            while !taken.insert(finding.id.clone()) {
                finding.id = id_of(&finding.id);
            }
        }
    }

    fn enter(self, gate: Gate, audit: &mut Audit) {
        let (waived, open): (Vec<_>, Vec<_>) =
            self.findings.into_iter().partition(|finding| finding.waiver.is_some());
        let (least, reason) = match self.gap {
            None => (GateStatus::Pass, None),
            Some(Gap::NotRun(reason)) => (GateStatus::NotRun, Some(reason)),
            Some(Gap::Unjudged(reason)) => (GateStatus::Unjudged, Some(reason)),
        };
        let status = open.iter().map(|finding| finding.rule.status()).fold(least, Ord::max);
        audit.gates.push(GateReport { gate, examined: self.examined, status, reason });
        audit.findings.extend(open);
        audit.waived.extend(waived);
    }
}

fn id_of(text: &str) -> String {
    text::sha256(text)[..12].to_owned()
}

/// Whether a name or a path, in any case, has one of some words, or its plural. They have spaces between them.
fn speaks_of(name: &str, words: &str) -> bool {
    let name = text::snake_case(name);
    let is_known =
        |part: &str| words.split(' ').any(|word| part == word || part.strip_suffix('s') == Some(word));
    name.split(|c: char| !c.is_alphabetic()).any(is_known)
}
