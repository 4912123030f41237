//! `crucible show` and `crucible accept`.

use std::path::PathBuf;
use std::rc::Rc;

use anyhow::{Context, Result};

use super::config::{self, Config};
use super::{Answer, summary};
use crate::error::{refuse, usage};
use crate::mutate::{MutantId, Origin};
use crate::project::{Source, Workspace};
use crate::run::{Known, Lookup, Plan, Request};
use crate::store::{Ending, MutantReport, Report};
use crate::{harden, text};

pub struct Triage<'a> {
    pub workspace: Rc<Workspace>,
    /// The folder of its runs.
    pub runs: PathBuf,
    pub config: &'a Config,
}

impl Triage<'_> {
    fn look_up<T>(&self, with: impl FnOnce(&Lookup) -> Result<T>) -> Result<T> {
        let plan =
            Plan::new(Rc::clone(&self.workspace), &Request { all_members: true, ..Request::default() })?;
        with(&Lookup::new(&plan, &self.runs, &self.config.accepted()))
    }

    pub fn show(&self, typed: &str, wants_patch: bool, json: bool) -> Result<Answer> {
        let known = self.look_up(|lookup| lookup.find(typed))?;
        if json {
            let run = known.judged_in.as_ref().map(|judged| &judged.run);
            let reason = summary::outdated(&known);
            let report = Report { reason, mutants: vec![known.mutant], ..Report::new(Ending::Listed, run) };
            return Ok(Answer::Verdict(Box::new(report.counted())));
        }
        let patch = known.is_in_place.then(|| self.patch_of(&known.mutant)).transpose()?;
        let text = match patch {
            Some(patch) if wants_patch => patch,
            None if wants_patch => refuse!(
                "{} has changed, and no longer has this mutant. `crucible list` shows today's.",
                known.mutant.file
            ),
            patch => summary::mutant(&known, patch.as_deref()),
        };
        Ok(Answer::Page { text, fails_a_gate: false })
    }

    fn patch_of(&self, mutant: &MutantReport) -> Result<String> {
        let source =
            Source::parse(&mutant.file, std::fs::read_to_string(self.workspace.root.join(&mutant.file))?)?;
        let span = mutant.place().span_in(&source).context("the mutant lies outside its file")?;
        let patched = text::splice(&source.text, [(span, &mutant.replacement)]);
        Ok(harden::diff_of_texts(&mutant.file, &source.text, &patched, false))
    }

    /// Nothing is written unless every id is known.
    pub fn accept(&self, typed: &[String], reason: &str) -> Result<Report> {
        if reason.trim().is_empty() {
            usage!("--reason is empty; say why this survivor may stay");
        }
        let mut all: Vec<Known> = self.look_up(|lookup| typed.iter().map(|id| lookup.find(id)).collect())?;
        all.sort_by(|a, b| a.mutant.id.cmp(&b.mutant.id));
        all.dedup_by(|a, b| a.mutant.id == b.mutant.id);
        if let Some(gone) = all.iter().find(|known| !known.is_in_place && known.site.is_none()) {
            usage!(
                "{} has changed, and no longer has the mutant {}. `crucible list` shows today's.",
                gone.mutant.file,
                gone.mutant.id
            );
        }
        let new = Vec::from_iter(
            all.iter()
                .map(|known| (&known.mutant, known.site.as_ref()))
                .filter(|(it, _)| it.accepted.is_none()),
        );
        if !new.is_empty() {
            config::accept(&self.workspace.root, &new, reason.trim())?;
        }
        let line = |Known { mutant, .. }: &Known| match &mutant.accepted {
            Some(why) => format!("Already accepted, as \"{why}\": {}", mutant.name),
            None if mutant.status.is_detected() => {
                format!("Accepted, though a test kills it: {}", mutant.name)
            }
            None => format!("Accepted: {}", mutant.name),
        };
        let lines = Vec::from_iter(all.iter().map(line)).join("\n");
        let reason = format!(
            "{lines}\nThe reasons are in {}. An accepted survivor still counts in the score, and `harden` seeks no test for it",
            config::FILE
        );
        Ok(Report { reason: Some(reason), ..Report::new(Ending::Accepted, None) })
    }

    /// Adds the accepted ids that match nothing to the `problems` of a run of whole modules.
    pub fn with_stale_acceptances(&self, mut report: Report) -> Report {
        let is_elsewhere = |id: &MutantId| report.mutants.iter().all(|mutant| mutant.id != *id);
        let is_imported = report.mutants.iter().any(|mutant| mutant.origin == Origin::Imported);
        let is_whole = report.is_final() && !report.scope.is_partial() && !is_imported;
        if is_whole && self.config.accepted().keys().any(is_elsewhere) {
            let problem = |id: &MutantId| {
                format!(
                    "STALE_ACCEPTANCE: {} accepts {id}, which matches no mutant. Its code may have changed: remove the entry, or give today's whole id.",
                    config::FILE
                )
            };
            let sites = self.config.accepted_defects();
            let problems = self.look_up(|lookup| {
                Ok(Vec::from_iter(lookup.stale_acceptances(&sites).into_iter().map(problem)))
            });
            report.problems.extend(problems.unwrap_or_default());
        }
        report
    }
}
