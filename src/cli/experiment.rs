//! `crucible experiment`.

use anyhow::Result;

use super::Answer;
use super::args::ExperimentStep;
use super::settings::load_prices;
use crate::experiment::{self, Analysis, Experiment, Orders, Registry};
use crate::run::Job;
use crate::text;

pub fn run(step: &ExperimentStep, job: &Job, json: bool) -> Result<Answer> {
    let open = |protocol| Experiment::open(protocol, job.runs_dir);
    let report = match step {
        ExperimentStep::Register { protocol } => Registry { experiment: &open(protocol)? }.register()?,
        ExperimentStep::Run { protocol, shard, rerun, give_up, replay, trust, prices, sandbox } => {
            let (prices, sandbox) = (load_prices(prices.as_deref())?, sandbox.options());
            let orders = Orders {
                shard: *shard,
                rerun: rerun.clone(),
                give_up: give_up.clone(),
                replay: *replay,
                trust: *trust,
                sandbox,
                prices,
            };
            experiment::run(&open(protocol)?, &orders, job)?
        }
        ExperimentStep::Analyze { protocol, output } => {
            let (analysis, folder) = if protocol.is_dir() && !protocol.with_added_extension("toml").exists() {
                (Analysis::of_folder(protocol)?, None)
            } else {
                let file =
                    if protocol.is_dir() { protocol.with_added_extension("toml") } else { protocol.clone() };
                let experiment = Experiment::open(&file, job.runs_dir)?;
                (Analysis::of(&experiment)?, Some(experiment.results().to_owned()))
            };
            if let Some(folder) = output.clone().or(folder) {
                analysis.save(&folder)?;
                job.progress.note(&format!("the analysis is saved in {}", folder.display()));
            }
            let text = if json { text::printable_json(&analysis) } else { analysis.markdown() };
            return Ok(Answer::Page { text, fails_a_gate: false });
        }
    };
    Ok(Answer::Verdict(Box::new(report)))
}
