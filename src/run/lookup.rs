//! Finds mutants with no build: in today's code, and in the stored runs.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;

use super::{Plan, only};
use crate::error::refuse;
use crate::judge::{Status, Verdict};
use crate::mutate::{Accepted, Mutant, MutantId, Site};
use crate::project::Source;
use crate::store::{self, Ending, MutantReport, Report, RunFolder, Sources, Standing};

/// The plan's mutants, none of them judged.
pub fn list(plan: &Plan, accepted: &Accepted) -> Result<Report> {
    for part in &plan.layout.parts {
        if let Standing::Refused(why) = &part.standing {
            refuse!("{why}");
        }
    }
    Ok(Report { mutants: unjudged(plan, accepted), ..Report::new(Ending::Listed, None) }.counted())
}

fn unjudged(plan: &Plan, accepted: &Accepted) -> Vec<MutantReport> {
    let verdict = |mutant: &Mutant| match &mutant.skip {
        Some(why) => Verdict::because(Status::Skipped, why),
        None => Verdict::bare(Status::Unjudged),
    };
    let modules = plan.set.mutated().map(|(_, module)| {
        let verdicts = Vec::from_iter(module.mutants.iter().map(verdict));
        Report::scored(None, module, &verdicts, &BTreeSet::new(), accepted).mutants
    });
    modules.flatten().collect()
}

/// All that is known of one mutant.
pub struct Known {
    /// With the latest verdict, if it has one.
    pub mutant: MutantReport,
    /// Its lines and columns are those of today's file.
    pub is_in_place: bool,
    /// For an Adversary's defect whose function is still the same, wherever in its file that is now.
    pub site: Option<Site>,
    pub judged_in: Option<JudgedIn>,
}

pub struct JudgedIn {
    pub run: RunFolder,
    /// A source file or manifest that has changed since, so that the verdict may no longer hold.
    pub changed: Option<String>,
}

pub struct Lookup<'a> {
    plan: &'a Plan,
    runs: &'a Path,
    accepted: &'a Accepted,
    planted: Vec<MutantReport>,
}

impl<'a> Lookup<'a> {
    /// `plan` is that of the whole workspace, and `runs` the folder of its runs.
    pub fn new(plan: &'a Plan, runs: &'a Path, accepted: &'a Accepted) -> Self {
        Self { plan, runs, accepted, planted: unjudged(plan, accepted) }
    }

    /// Only a run has the Adversary's defects, another tool's mutants, and those of code that has changed.
    pub fn find(&self, typed: &str) -> Result<Known> {
        let planted = MutantId::meant_by(typed, self.planted.iter().map(|mutant| &mutant.id))?;
        let planted = self.planted.iter().find(|mutant| Some(&mutant.id) == planted);
        let mut known: Option<Known> = None;
        for (run, report) in RunFolder::finished(self.runs) {
            let id = match planted.or(known.as_ref().map(|known| &known.mutant)) {
                Some(mutant) => Some(&mutant.id),
                None => MutantId::meant_by(typed, report.mutants.iter().map(|mutant| &mutant.id))?,
            };
            let Some(judged) = report.mutants.iter().find(|mutant| Some(&mutant.id) == id) else { continue };
            let latest = match &mut known {
                Some(latest) => &mut latest.mutant,
                None => &mut known.insert(self.as_judged(judged.clone(), planted, run)?).mutant,
            };
            // A run of a few mutants cannot tell what the tests lack, and only the search finds a witness.
            if judged.status == latest.status {
                latest.lacks = latest.lacks.or(judged.lacks);
            }
            latest.notes.witness = latest.notes.witness.take().or(judged.notes.witness.clone());
            latest.notes.obstacle = latest.notes.obstacle.take().or(judged.notes.obstacle.clone());
            if !latest.status.is_survivor() || (latest.lacks.is_some() && latest.notes.witness.is_some()) {
                break;
            }
        }
        let unjudged = planted.map(|mutant| Known {
            mutant: mutant.clone(),
            is_in_place: true,
            site: None,
            judged_in: None,
        });
        known.or(unjudged).map_or_else(|| only::unknown(typed, &self.plan.layout.parts), Ok)
    }

    fn as_judged(
        &self,
        mut mutant: MutantReport,
        planted: Option<&MutantReport>,
        run: RunFolder,
    ) -> Result<Known> {
        let (meta, root) = (run.meta()?, &self.plan.set.workspace.root);
        let is_in_place = planted.is_some() || meta.is_unchanged(root, &mutant.file);
        if let Some(MutantReport { name, line, column, end_line, end_column, diff, .. }) = planted.cloned() {
            mutant = MutantReport { name, line, column, end_line, end_column, diff, ..mutant };
        }
        mutant.accepted = self.accepted.get(&mutant.id).cloned();
        let changed = meta.source_hashes.keys().find(|file| !meta.is_unchanged(root, file)).cloned();
        let site = mutant.is_defect().then(|| site_in_run(&mutant, &run, root, is_in_place)).flatten();
        let site = site.filter(|site| self.has(site));
        Ok(Known { mutant, is_in_place, site, judged_in: Some(JudgedIn { run, changed }) })
    }

    fn has(&self, site: &Site) -> bool {
        self.plan.set.modules.iter().any(|module| site.is_in(&module.source))
    }

    /// The accepted ids that belong to no mutant of today's code. Nothing can be said where a file cannot be read.
    /// `sites` are those of the accepted defects.
    pub fn stale_acceptances(&self, sites: &BTreeMap<MutantId, Site>) -> Vec<&'a MutantId> {
        let is_readable =
            self.plan.layout.parts.iter().all(|part| !matches!(part.standing, Standing::Refused(_)));
        let mut stale = BTreeSet::from_iter(self.accepted.keys().filter(|_| is_readable));
        self.planted.iter().for_each(|mutant| _ = stale.remove(&mutant.id));
        stale.retain(|id| !sites.get(id).is_some_and(|site| self.has(site)));
        // Only a run has another tool's mutants, and the defects that were accepted by their id alone.
        let (root, mut runs) = (&self.plan.set.workspace.root, RunFolder::finished(self.runs));
        while !stale.is_empty()
            && let Some((run, report)) = runs.next()
        {
            for mutant in &report.mutants {
                if stale.contains(&mutant.id)
                    && run.meta().is_ok_and(|meta| meta.is_unchanged(root, &mutant.file))
                {
                    stale.remove(&mutant.id);
                }
            }
        }
        Vec::from_iter(stale)
    }
}

/// The run's copy of a file has its secrets concealed, so today's file is read where that is the same.
fn site_in_run(defect: &MutantReport, run: &RunFolder, root: &Path, is_unchanged: bool) -> Option<Site> {
    let text = match is_unchanged {
        true => std::fs::read_to_string(root.join(&defect.file)).ok()?,
        false => run.read::<Sources>(store::SOURCES).ok()?.remove(&defect.file)?,
    };
    let source = Source::parse(&defect.file, text).ok()?;
    Some(Site::of(&source, &defect.place().span_in(&source)?))
}
