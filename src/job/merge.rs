//! Makes one run of its shards, with the verdicts of an unsharded run and one patch.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Result;

use super::shards::{self, Stored};
use super::{Job, finish, gather, require_a_verdict, save, unjudged};
use crate::error::Refusal;
use crate::harden::{self, Run, Saved, Settings};
use crate::process::Leeway;
use crate::receipt::{self, Ending, Gates, Layout, Meta, Part, Report, RunFolder, Sources, Standing};
use crate::referee::{Scope, Status, Workspace};
use crate::text::copy_files;

/// What every module of the merged run is made with.
struct Merger<'a> {
    job: &'a Job<'a>,
    shards: &'a [Stored],
    folder: &'a RunFolder,
    root: &'a Path,
    /// Only new tests need it.
    workspace: Option<Rc<Workspace>>,
    leeway: Leeway,
}

impl Job<'_> {
    /// `leeway` is this command's: a shard cannot widen the sandbox in which its tests run again.
    pub fn merge(&self, runs: &[PathBuf], gates: &Gates, leeway: Leeway) -> Result<Report> {
        let shards = shards::all(runs)?;
        let first = &shards[0];
        let advice = "Merge in a checkout of the commit that the shards ran on.";
        let workspace = (shards.iter().any(|stored| stored.report.patch.is_some()))
            .then(|| first.meta.unchanged_workspace(&first.folder, &[], advice))
            .transpose()?;
        let root = match first.meta.workspace_root(&first.folder) {
            Err(_) if self.runs_dir.is_some() => std::env::current_dir()?,
            root => {
                root.map_err(|_| Refusal(format!("this is no cargo project. {advice} Or give --runs-dir.")))?
            }
        };

        let layout = Layout { shard: None, is_merged: true, ..first.layout.clone() };
        let mut meta = Meta { layout: Some(layout.clone()), ..first.meta.clone() };
        meta.roles.budget_usd = shards.iter().map(|stored| stored.meta.roles.budget_usd).sum();
        let folder = RunFolder::create(&root, self.runs_dir, &layout.title(), |folder| {
            meta.save(folder, &root)?;
            let mut sources = Sources::new();
            for stored in &shards {
                sources.extend(stored.folder.read::<Sources>(receipt::SOURCES)?);
                copy_files(stored.folder.path(), &folder.file(&format!("shards/{}", stored.shard.index)))?;
            }
            folder.write(receipt::SOURCES, &sources)
        })?;

        let merger = Merger { job: self, shards: &shards, folder: &folder, root: &root, workspace, leeway };
        let floor = gates.fail_under.or(first.report.fail_under);
        let (mut parts, mut scopes) = (Vec::new(), Vec::new());
        for part in &layout.parts {
            if let Standing::Judged(name) = &part.standing {
                parts.push(merger.module(part, name, floor, &mut scopes)?);
            }
            parts.extend(unjudged(part));
        }
        let has_patch = self.combine(scopes.iter(), &mut parts, &folder)?;
        let mut report = gather(&layout, parts, Some(&folder), floor);
        report.patch = has_patch.then(|| folder.file(receipt::PATCH));
        finish(&mut report, Ok(&folder), gates);
        Ok(report)
    }
}

impl Merger<'_> {
    /// Writes the folder of one module. `scopes` gains it if it has new tests.
    fn module(
        &self,
        part: &Part,
        name: &Path,
        floor: Option<f64>,
        scopes: &mut Vec<Scope>,
    ) -> Result<Report> {
        let own = self.folder.part(name);
        let pieces: Vec<_> = self
            .shards
            .iter()
            .map(|stored| stored.folder.part(name))
            .filter(|piece| piece.path().exists())
            .collect();
        let reports = pieces.iter().map(RunFolder::result).collect::<Result<Vec<_>>>()?;
        let mut report = self.sum(part, &reports, &own);
        report.fail_under = floor.or(part.fail_under);

        let mut meta: Meta = pieces[0].read(receipt::META)?;
        meta.only = self.shards[0]
            .layout
            .in_diff
            .then(|| report.mutants.iter().map(|mutant| mutant.id.clone()).collect());
        meta.suite.leeway = self.leeway.clone();
        meta.save(&own, self.root)?;
        copy_files(&pieces[0].file(receipt::LIST), &own.file(receipt::LIST))?;
        let has_tests = !report.mutants.is_empty() && reports.iter().any(|piece| piece.patch.is_some());
        if let Some(workspace) = self.workspace.as_ref().filter(|_| has_tests) {
            let scope = meta.scope(workspace, &own, &[])?;
            self.shards[0].meta.require_no_new_test(&scope, &[])?;
            if let Err(error) = self.take_tests(&scope, &meta, &pieces, &own, &mut report) {
                report.withdraw_tests();
                report.abort(&error);
            }
            scopes.push(scope);
        }
        doubt_excluded_killers(&mut report);
        own.write_receipt(&report.rounds)?;
        save(&mut report, Ok(&own));
        Ok(report)
    }

    /// A module that one shard could not judge has no score, since the rest of its mutants are no fair sample.
    fn sum(&self, part: &Part, pieces: &[Report], own: &RunFolder) -> Report {
        let mut whole = Report::sum(pieces, Some(own));
        if let Some(piece) = pieces.iter().find(|piece| piece.mutants.is_empty()) {
            whole.lose_score(piece.verdict, piece.reason.clone());
        } else if whole.counts.at_stake() == 0 && !self.shards[0].layout.in_diff {
            let verdict = if part.is_implied { Ending::Skipped } else { Ending::Refused };
            whole.lose_score(verdict, Some(format!("{} has no mutant that is compiled", part.module)));
        }
        require_a_verdict(&mut whole);
        Report { module: Some(part.module.clone()), ..whole }
    }

    fn take_tests(
        &self,
        scope: &Scope,
        meta: &Meta,
        pieces: &[RunFolder],
        own: &RunFolder,
        report: &mut Report,
    ) -> Result<()> {
        if let [only] = pieces {
            report.patch = Some(own.file(receipt::PATCH));
            return [receipt::PATCH, harden::ADDITION]
                .iter()
                .try_for_each(|file| copy_files(&only.file(file), &own.file(file)));
        }
        self.job.progress.note(&format!(
            "uniting the tests of {} shards for {}",
            pieces.len(),
            scope.source.path
        ));
        let settings: &Settings = &pieces[0].read::<Saved>(harden::STATE_FILE)?.settings;
        let (jobs, progress) = (self.job.jobs, self.job.progress);
        Run { scope, settings, folder: own, engine: meta.engine, jobs, progress }.unite(pieces, report)?;
        report.verdict = match (report.verdict, report.mutants.iter().any(|mutant| mutant.is_open())) {
            (Ending::Clean, true) => Ending::Dry,
            (Ending::Dry | Ending::Cap | Ending::Budget, false) => Ending::Clean,
            (verdict, _) => verdict,
        };
        Ok(())
    }
}

/// A test that one shard caught out earns no kill in the others either. That can only lower the score.
fn doubt_excluded_killers(report: &mut Report) {
    for mutant in report.mutants.iter_mut().filter(|mutant| mutant.baseline_status.is_detected()) {
        let killer = mutant.killed_by.as_deref().unwrap_or_default();
        let names = [Some(killer), killer.split_once("::").map(|(_program, test)| test)];
        if let Some(test) = report.excluded_tests.iter().find(|test| names.contains(&Some(&test.name))) {
            (mutant.status, mutant.baseline_status, mutant.killed_by) =
                (Status::Survived, Status::Survived, None);
            mutant.reason = Some(format!("another shard found that its killer {test}"));
        }
    }
    report.recount();
}
