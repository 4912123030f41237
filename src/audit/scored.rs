//! The mutants that four gates share, judged once in an ordinary run; and `mutation-score`, the plainest of those.

use std::rc::Rc;

use anyhow::Result;

use super::code::Code;
use super::policy::{Policy, USUAL_FLOOR};
use super::{Examination, Request, is_fatal};
use crate::judge::{Engine, Options, Tally, Verdict};
use crate::mutate::Mutant;
use crate::project::Workspace;
use crate::run::{Job, Plan, Wanted};
use crate::store::{Ending, Gate, Gates, ModuleReport, Report, Rule};
use crate::text::{count, percent};
use crate::{run, sys};

pub struct Scored {
    pub report: Report,
    pub censuses: Vec<Census>,
}

/// What each test did for one module.
pub struct Census {
    pub path: String,
    pub mutants: Vec<Mutant>,
    pub verdicts: Vec<Verdict>,
    /// None where each mutant needed a build of its own.
    pub tallies: Option<Vec<Tally>>,
}

impl Scored {
    pub fn if_needed(
        workspace: &Rc<Workspace>,
        gates: &[Gate],
        request: &Request,
        job: &Job,
    ) -> Result<Option<Self>> {
        let named = |name: &str| Wanted { name: name.to_owned(), fail_under: None };
        let mut modules = Vec::from_iter(request.modules.iter().map(|name| named(name)));
        if modules.is_empty() {
            modules.extend(request.policy.critical.iter().map(|entry| entry.wanted(workspace)));
        }
        if modules.is_empty() && gates == [Gate::Wiring] {
            modules.push(named("*.rs"));
        }
        let needs_census =
            gates.iter().any(|gate| [Gate::HollowAssertions, Gate::Oracles, Gate::Wiring].contains(gate));
        if modules.is_empty() || !(needs_census || gates.contains(&Gate::MutationScore)) {
            return Ok(None);
        }

        let mut censuses = Vec::new();
        let wanted = run::Request {
            modules,
            exclude: request.exclude.to_vec(),
            suite: request.suite.clone(),
            ..run::Request::default()
        };
        let report = Plan::new(Rc::clone(workspace), &wanted).and_then(|plan| {
            let gates = Gates { by_audit: true, ..Gates::default() };
            let options = Options { wants_tallies: needs_census, ..job.options(Engine::Auto, false) };
            let (report, mut judgement) = run::score(job, &plan, options, &gates, &request.accepted)?;
            for (number, module) in plan.set.mutated().filter(|_| needs_census) {
                let Some(judgement) = &mut judgement else { break };
                let Ok(verdicts) = judgement.of_module(&plan.set, number) else { continue };
                let (path, mutants) = (module.source.path.clone(), module.mutants.clone());
                censuses.push(Census { path, mutants, verdicts, tallies: judgement.tallies.remove(&number) });
            }
            Ok(report)
        });
        sys::check_interrupt()?;
        match report {
            Err(error) if is_fatal(&error) => Err(error),
            report => Ok(Some(Self {
                report: report.unwrap_or_else(|error| Report::failed(&error, None)),
                censuses,
            })),
        }
    }

    /// All but those that have nothing to judge.
    pub fn modules(&self) -> impl Iterator<Item = ModuleReport> {
        self.report.each_module().into_iter().filter(|module| module.verdict != Ending::Skipped)
    }

    /// For a gate that can say nothing of a module with no verdict.
    pub(super) fn examination(&self) -> Examination {
        let mut seen = Examination::default();
        if let Some(reason) = self.report.reason.as_ref().filter(|_| self.report.verdict.is_failure()) {
            seen.cannot_judge(reason);
        }
        seen
    }
}

pub fn examine(scored: &Scored, code: &Code, policy: &Policy) -> Examination {
    let (mut seen, entries) = (scored.examination(), policy.entries(code.workspace));
    for ModuleReport { module, counts, score, .. } in
        scored.modules().filter(|module| module.counts.at_stake() > 0)
    {
        seen.examined += counts.at_stake();
        let floors = entries.get(&module).into_iter().flatten().map(|entry| entry.fail_under);
        let floor = floors.reduce(f64::max).unwrap_or(USUAL_FLOOR);
        if !counts.reaches(floor) {
            let unjudged = counts.at_stake() - counts.detected() - counts.survivors();
            let doubt = if unjudged > 0 { format!(" and {unjudged} unjudged") } else { String::new() };
            let message = format!(
                "its score is {} with {}{doubt}, and its floor is {floor}%",
                percent(score),
                count(counts.survivors(), "survivor")
            );
            seen.find(Rule::BelowFloor, (&module, 1), "", message);
        }
    }
    seen.or_unjudged("no module has a mutant")
}
