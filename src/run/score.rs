//! `score` and `scope`: what the existing suite makes of the mutants, and whether it can be asked at all.

use anyhow::Result;

use super::result::{each_part, finish, shared, verdicts_of, whole};
use super::{Job, Plan, meta, unfound};
use crate::harden::patch::place;
use crate::harden::{Choice, canary};
use crate::judge::{self, Engine, Judgement, Options, Status};
use crate::mutate::Accepted;
use crate::runner::Testbed;
use crate::store::{Ending, Gates, Report, Roles};
use crate::text;

/// Also returns the judgement, if there is one, for a caller who wants more than the result has.
pub fn score(
    job: &Job,
    plan: &Plan,
    options: Options,
    gates: &Gates,
    accepted: &Accepted,
) -> Result<(Report, Option<Judgement>)> {
    // A score is worth having even where it cannot be saved.
    let folder = meta::create_folder(job, plan, options.engine, Roles::default(), |_| Ok(()));
    let judgement = judge::score(&plan.set, options, job.progress);
    let parts = each_part(plan, folder.as_ref().ok(), gates.fail_under, |work, own, _| {
        let (verdicts, reused) = verdicts_of(plan, work, &judgement)?;
        let excluded_tests = judgement.iter().flat_map(|judgement| judgement.excluded.clone()).collect();
        Ok(Report { excluded_tests, ..Report::scored(own, work.module, &verdicts, &reused, accepted) })
    })?;
    let mut report = whole(&plan.layout, parts, folder.as_ref().ok(), gates.fail_under);
    unfound::name_in(&mut report, plan, judgement.as_ref().ok(), folder.as_ref().ok());
    Ok((finish(report, folder.as_ref(), gates), judgement.ok()))
}

/// `crucible scope`: checks that the suite is green, and that a new test would run.
pub fn prove(job: &Job, plan: &Plan, choice: &Choice) -> Result<Report> {
    let set = &plan.set;
    plan.work().try_for_each(|work| work.module.require_own_package())?;
    let proven = Testbed::open(set, job.jobs, job.progress)
        .and_then(|mut testbed| Ok((judge::prove(&mut testbed, set, Engine::Auto)?, testbed)));
    let parts = each_part(plan, None, None, |work, _, _| {
        let ((judgement, green), testbed) = proven.as_ref().map_err(shared)?;
        let open = judgement
            .of_module(set, work.number)?
            .into_iter()
            .filter(|verdict| verdict.status == Status::Unjudged);
        let mut places = place::options(work.module, choice)?;
        let place =
            places.swap_remove(canary::first_proven(testbed, set, work.number, choice, &places)?.place).path;
        let (mutants, tests) = (text::count(open.count(), "mutant"), text::count(green.tests, "test"));
        Ok(Report {
            reason: Some(format!(
                "it is compiled and yields {mutants}, the suite is green ({tests}), and a new test in {place} is collected and notices a planted defect"
            )),
            place: Some(place),
            total_cost_usd: Some(0.0),
            ..Report::new(Ending::Proved, None)
        })
    })?;
    Ok(whole(&plan.layout, parts, None, None))
}
