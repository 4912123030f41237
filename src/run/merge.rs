//! Makes one run of its shards, with the verdicts of an unsharded run and one patch.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::harden::{combine, reopen};
use super::result::{finish, save, shared, unbuilt, unless_unjudged, whole};
use super::shards::{self, Stored};
use super::{Job, meta, unfound};
use crate::error::Refusal;
use crate::harden::{self, Elsewhere, Hardening, Saved};
use crate::judge::{Engine, Status};
use crate::mutate::MutantSet;
use crate::mutate::switch::first_widths;
use crate::runner::Testbed;
use crate::store::{self, Ending, Gates, Layout, Meta, Part, Report, RunFolder, Sources, Standing};
use crate::sys::SandboxOptions;
use crate::text::copy_files;

/// `sandbox` is this command's: a shard cannot widen the sandbox in which its tests run again.
pub fn merge(job: &Job, runs: &[PathBuf], gates: &Gates, sandbox: SandboxOptions) -> Result<Report> {
    let shards = shards::all(runs)?;
    let first = &shards[0];
    let advice = "Merge in a checkout of the commit that the shards ran on.";
    // Only new tests need it.
    let workspace = (shards.iter().any(|stored| stored.report.patch.is_some()))
        .then(|| meta::unchanged_workspace(&first.meta, &first.folder, &[], advice))
        .transpose()?;
    let root = match first.meta.workspace_root(&first.folder) {
        Err(_) if job.runs_dir.is_some() => std::env::current_dir()?,
        root => {
            root.map_err(|_| Refusal(format!("this is no cargo project. {advice} Or give --runs-dir.")))?
        }
    };

    let layout = Layout { shard: None, is_merged: true, ..first.layout.clone() };
    let mut meta = Meta { layout: Some(layout.clone()), ..first.meta.clone() };
    meta.roles.budget_usd = shards.iter().map(|stored| stored.meta.roles.budget_usd).sum();
    meta.suite.sandbox = sandbox;
    if shards.iter().any(|stored| stored.meta.other_files_sha256 != meta.other_files_sha256) {
        // No tree has this hash, so `apply` proves the tests again.
        meta.other_files_sha256 = Some(String::new());
    }
    let folder = RunFolder::create(&root, job.runs_dir, &layout.title(), |folder| {
        meta.save(folder, &root)?;
        let mut sources = Sources::new();
        for stored in &shards {
            sources.extend(stored.folder.read::<Sources>(store::SOURCES)?);
            copy_files(stored.folder.path(), &folder.file(&format!("shards/{}", stored.shard.index)))?;
        }
        folder.write(store::SOURCES, &sources)
    })?;

    let floor = gates.fail_under.or(first.report.fail_under);
    let mut modules = Vec::new();
    for part in &layout.parts {
        if let Standing::Judged(name) = &part.standing {
            modules.push(Pieces::gather(&shards, part, name, &folder, &meta, &root)?);
        }
    }
    let scored = modules.iter().filter(|module| !module.sum.mutants.is_empty());
    let folders: Vec<_> = scored.clone().map(|module| module.folder.clone()).collect();
    let set = workspace.map(|workspace| meta::mutants(&meta, workspace, &folders, &[])).transpose()?;
    let excluded = store::excluded_in(scored.map(|module| &module.sum));
    let testbed = set.as_ref().map(|set| reopen(job, set, excluded.iter().cloned()));
    let no_tests = anyhow::anyhow!("no shard has a patch");
    let with = match testbed.as_ref().zip(set.as_ref()) {
        Some((testbed, set)) => testbed.as_ref().map(|testbed| (testbed, set)),
        None => Err(&no_tests),
    };

    let (mut parts, mut modules) = (Vec::new(), modules.into_iter().peekable());
    for part in &layout.parts {
        parts.extend(unbuilt(part));
        let Some(pieces) = modules.next_if(|pieces| pieces.sum.module.as_ref() == Some(&part.module)) else {
            continue;
        };
        let merged = pieces.with_tests(with).unwrap_or_else(|error| pieces.sum.clone().aborted(&error));
        // A test that one shard found flaky may have kills in another shard's modules.
        let merged = Report { excluded_tests: excluded.clone(), ..merged }.without_excluded_killers();
        let mut report = Report { fail_under: floor.or(part.fail_under), ..merged };
        pieces.folder.write_receipt(&report.rounds)?;
        save(&mut report, Ok(&pieces.folder));
        parts.push(report);
    }
    let (parts, patch) = combine(with, parts, &folder)?;
    let mut report = Report { patch, ..whole(&layout, parts, Some(&folder), floor) };
    unfound::add(&mut report, &unfound::kept_in(shards.iter().map(|stored| &stored.folder)), Some(&folder));
    Ok(finish(report, Ok(&folder), gates))
}

/// What the shards have of one module.
struct Pieces {
    /// Its folder in each shard that judged some of it.
    shards: Vec<RunFolder>,
    /// Its folder in the merged run.
    folder: RunFolder,
    sum: Report,
    has_tests: bool,
}

impl Pieces {
    /// Also begins the module's folder in the merged `run`.
    fn gather(
        all: &[Stored],
        part: &Part,
        name: &Path,
        run: &RunFolder,
        whole: &Meta,
        root: &Path,
    ) -> Result<Self> {
        let folder = run.part(name);
        let shards: Vec<_> =
            all.iter().map(|stored| stored.folder.part(name)).filter(|piece| piece.path().exists()).collect();
        let reports = shards.iter().map(RunFolder::result).collect::<Result<Vec<_>>>()?;
        let in_diff = all[0].layout.in_diff;
        let sum = Report { module: Some(part.module.clone()), ..sum(part, &reports, &folder, in_diff) };

        let mut meta: Meta = shards[0].read(store::META)?;
        meta.only = in_diff.then(|| sum.ordinary().map(|mutant| mutant.id.clone()).collect());
        meta.suite.sandbox = whole.suite.sandbox.clone();
        meta.save(&folder, root)?;
        copy_files(&shards[0].file(store::LIST), &folder.file(store::LIST))?;
        let has_tests = !sum.mutants.is_empty() && reports.iter().any(|piece| piece.patch.is_some());
        Ok(Self { shards, folder, sum, has_tests })
    }

    fn with_tests(&self, with: Result<(&Testbed, &MutantSet), &anyhow::Error>) -> Result<Report> {
        let Self { shards, folder, sum, .. } = self;
        if !self.has_tests {
            return Ok(sum.clone());
        } else if let [only] = &shards[..] {
            [store::PATCH, store::ADDITION]
                .iter()
                .try_for_each(|file| copy_files(&only.file(file), &folder.file(file)))?;
            return Ok(Report { patch: Some(folder.file(store::PATCH)), ..sum.clone() });
        }
        let (testbed, set) = with.map_err(shared)?;
        let path = sum.module.as_deref().unwrap_or_default();
        testbed.progress.note(&format!("merging the tests of {} shards for {path}", shards.len()));
        let module = set.modules.iter().take_while(|module| module.source.path != path).count();
        let Saved { settings, state } = shards[0].read(store::STATE)?;
        let is_switched = state.is_some_and(|state| state.engine == Engine::Auto);
        // What they killed in other modules is tried again too.
        let killed_elsewhere: Vec<_> = sum.tests.iter().flat_map(|test| &test.kills_elsewhere).collect();
        let survivors: Vec<_> = set
            .refs()
            .filter(|mutant| mutant.module != module && killed_elsewhere.contains(&&set[*mutant].id))
            .collect();
        let widths = &first_widths(set, set.refs_in(module).filter(|_| is_switched).chain(survivors.clone()));
        let elsewhere = &Elsewhere { survivors, ..Elsewhere::default() };
        let run = Hardening { set, widths, module, elsewhere, settings: &settings, folder };
        harden::merge_shards(run, testbed, shards, sum.clone().without_new_tests())
    }
}

/// A module that one shard could not judge has no score, since the rest of its mutants are no fair sample.
fn sum(part: &Part, pieces: &[Report], folder: &RunFolder, in_diff: bool) -> Report {
    let (mut whole, mut seen) = (store::sum(pieces, Some(folder)), BTreeSet::new());
    // Two shards that share a function may have got the same defect.
    whole.mutants.sort_by_key(|mutant| mutant.is_defect());
    whole.mutants.retain(|mutant| !mutant.is_defect() || seen.insert(mutant.id.clone()));
    whole.adversary.iter_mut().for_each(|adversary| adversary.list_each_once(&whole.mutants));
    let whole = whole.counted();
    if let Some(piece) = pieces.iter().find(|piece| piece.mutants.is_empty()) {
        whole.without_score(piece.verdict, piece.reason.clone())
    } else if whole.mutants.iter().all(|mutant| mutant.status == Status::Skipped) && !in_diff {
        let verdict = if part.is_implied { Ending::Skipped } else { Ending::Refused };
        let (left_out, reason) =
            (whole.left_out.clone(), format!("{} has no mutant that is compiled", part.module));
        Report { left_out, ..whole.without_score(verdict, Some(reason)) }
    } else {
        unless_unjudged(whole)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::judge::Status::*;
    use crate::runner::{Cause, Excluded};
    use crate::store::samples::scored;

    #[test]
    fn a_module_has_a_score_only_if_each_shard_judged_its_share() {
        let workspace = tempfile::tempdir().unwrap();
        let folder = RunFolder::create(workspace.path(), None, "a", |_| Ok(())).unwrap();
        let part = Part {
            module: "a.rs".into(),
            fail_under: None,
            is_implied: true,
            standing: Standing::Judged("".into()),
        };
        let merged = |pieces: &[Report]| {
            let whole = sum(&part, pieces, &folder, false);
            (whole.verdict, whole.score)
        };
        assert_eq!(merged(&[scored(&[Killed]), scored(&[Survived, Unviable])]), (Ending::Scored, Some(50.0)));
        assert_eq!(merged(&[scored(&[Killed]), Report::new(Ending::Refused, None)]), (Ending::Refused, None));
        assert_eq!(merged(&[scored(&[Unjudged]), scored(&[Unviable])]), (Ending::Refused, None));
        assert_eq!(merged(&[scored(&[Skipped]), scored(&[Skipped])]), (Ending::Skipped, None));
        assert_eq!(merged(&[scored(&[Skipped]), scored(&[Unviable])]), (Ending::Scored, None));
    }

    #[test]
    fn a_test_that_one_shard_found_flaky_kills_in_none() {
        let mut report = scored(&[Killed, Killed, Killed]);
        report.mutants[1].killed_by = Some("spec::old".to_owned());
        report.mutants[2].killed_by = Some("bold".to_owned());
        report.excluded_tests.push(Excluded { name: "old".to_owned(), cause: Cause::Flaky, program: None });
        let statuses = report.without_excluded_killers().mutants.into_iter().map(|mutant| mutant.status);
        assert_eq!(Vec::from_iter(statuses), [Survived, Survived, Killed]);
    }
}
