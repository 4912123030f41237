//! Finds the code that weakened tests reached, by tracing them on the tree as it was before the change.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::base::{self, Edit, Version};
use super::weakened::{self, Tests, Weakened};
use crate::error::Interrupted;
use crate::judge::Reach;
use crate::mutate::MutantId;
use crate::project::source::items::File;
use crate::project::{Suite, Workspace, folder, is_rust};
use crate::run::{Job, Plan, Request, Wanted};
use crate::runner::{TargetId, TestId, Testbed};
use crate::text;

/// Of one file's mutants.
pub enum Reached {
    These(BTreeSet<MutantId>),
    All,
}

impl Reached {
    pub fn has(&self, id: &MutantId) -> bool {
        match self {
            Self::These(ids) => ids.contains(id),
            Self::All => true,
        }
    }
}

/// Widens the request's diff. Where the earlier tests cannot be traced, all that they could reach is taken.
pub fn follow_weakened_tests(job: &Job, workspace: &Workspace, request: &mut Request) -> Result<()> {
    let Some(changes) = &request.changes else { return Ok(()) };
    let edits = base::edits(&changes.diffs, workspace);
    let parse = |side: fn(&Edit) -> &Option<Version>| {
        let versions = edits.iter().flat_map(side).filter(|version| is_rust(&version.file));
        Vec::from_iter(versions.flat_map(|Version { file, text }| {
            File::parse(&workspace.relative(file), text.clone(), is_test_file(workspace, file))
        }))
    };
    let package = |test: &Weakened| Some(workspace.owner(&workspace.root.join(&test.path))?.name.to_string());
    let is_in_suite =
        |name: &String| request.suite.packages.is_empty() || request.suite.packages.contains(name);
    let weakened = weakened::between(&parse(|edit| &edit.before), &parse(|edit| &edit.after));
    let weakened = Vec::from_iter(
        weakened.into_iter().filter_map(|test| Some((package(&test).filter(is_in_suite)?, test))),
    );
    let packages = Vec::from_iter(BTreeSet::from_iter(weakened.iter().map(|(package, _)| package.clone())));
    if weakened.is_empty() {
        return Ok(());
    }
    let files = candidates(workspace, request, &packages)?;
    if files.is_empty() {
        return Ok(());
    }

    let names = Vec::from_iter(
        weakened.iter().map(|(_, test)| format!("{} in {}", text::one_line(&test.name, 60), test.path)),
    );
    job.progress.note(&format!(
        "the change removes or alters test code, so the code that it ran is judged too: {}",
        text::clip(&names.join(", "), 300)
    ));
    let suite = Suite { packages, locked: false, ..request.suite.clone() };
    let earlier = Request {
        modules: files
            .iter()
            .map(|file| Wanted { name: workspace.relative(file), fail_under: None })
            .collect(),
        suite,
        generation: request.generation,
        ..Request::default()
    };
    let mut reached = match trace(job, workspace, &edits, &earlier, &weakened) {
        Ok(reached) => reached,
        Err(error) if error.is::<Interrupted>() => return Err(error),
        Err(error) => {
            job.progress.note(&format!(
                "the tests cannot be run as they were, so all code that they could have run is judged: {}",
                text::one_line(&format!("{error:#}"), 200)
            ));
            files.iter().map(|file| (file.clone(), Reached::All)).collect()
        }
    };
    // A file that has moved has other ids now.
    let moved = edits.iter().filter_map(|edit| edit.before.as_ref().zip(edit.after.as_ref()));
    let moved = moved.filter(|(old, new)| old.file != new.file && files.contains(&new.file));
    reached.extend(moved.map(|(_, new)| (new.file.clone(), Reached::All)));
    if let Some(changes) = &mut request.changes {
        (changes.reached, changes.weakened_tests) = (reached, names);
    }
    Ok(())
}

/// One that is gone goes by its name.
fn is_test_file(workspace: &Workspace, file: &Path) -> bool {
    workspace.owner(file).is_some_and(|package| {
        let known =
            workspace.files_of(package).iter().find(|known| known.file == file).map(|it| it.test_only);
        known.unwrap_or(file.starts_with(folder(package).join("tests")) || file.ends_with("tests.rs"))
    })
}

/// The files that the run would take with no diff, as far as the tests of `packages` are built from them.
fn candidates(workspace: &Workspace, request: &Request, packages: &[String]) -> Result<Vec<PathBuf>> {
    let whole = Request {
        modules: request.modules.clone(),
        all_members: request.all_members || request.modules.is_empty(),
        exclude: request.exclude.clone(),
        suite: request.suite.clone(),
        ..Request::default()
    };
    let linked = workspace.with_dependencies(packages);
    let is_linked = |file: &PathBuf| {
        workspace.compilers_of(file).iter().any(|owner| linked.iter().any(|member| member.id == owner.id))
    };
    Ok(whole.select(workspace)?.files.into_iter().flat_map(|found| found.file).filter(is_linked).collect())
}

/// Each weakened test comes with its package.
fn trace(
    job: &Job,
    workspace: &Workspace,
    edits: &[Edit],
    request: &Request,
    weakened: &[(String, Weakened)],
) -> Result<BTreeMap<PathBuf, Reached>> {
    let mut earlier = Workspace::load(&workspace.dir)?;
    let gone = edits.iter().flat_map(|edit| &edit.after).map(|new| (&new.file, None));
    let texts = edits.iter().flat_map(|edit| &edit.before).map(|old| (&old.file, Some(old.text.clone())));
    earlier.earlier_texts = gone.chain(texts).map(|(file, text)| (workspace.relative(file), text)).collect();
    let set = &Plan::new(earlier, request)?.set;
    let mut testbed = Testbed::open(set, job.jobs, job.progress)?;
    testbed.builder.scratch.rewind(&set.workspace.earlier_texts)?;
    let reach = Reach::trace(&mut testbed, set)?;

    let mut tests = BTreeSet::new();
    for (package, test) in weakened {
        let own = reach.tests().filter(|id| id.program.package == *package);
        tests.extend(meant(test, own));
    }
    let mut ids = BTreeMap::<_, BTreeSet<_>>::new();
    for mutant in reach.of(&tests) {
        ids.entry(&set.modules[mutant.module].in_crate.file).or_default().insert(set[mutant].id.clone());
    }
    Ok(ids.into_iter().map(|(file, ids)| (file.clone(), Reached::These(ids))).collect())
}

/// Those of a package's tests that it stands for. A program that cannot be taken apart may hold any.
fn meant<'t>(weakened: &Weakened, tests: impl Iterator<Item = &'t TestId>) -> Vec<&'t TestId> {
    let is_doctest = |id: &&TestId| id.program.target == TargetId::Doc;
    let tests = tests.filter(|id| is_doctest(id) == (weakened.tests == Tests::Doctests));
    let (named, mut meant): (Vec<_>, Vec<_>) = tests.partition(|id| id.name.is_some());
    let fits = |id: &&TestId| {
        let name = id.name.as_deref().unwrap_or_default();
        match &weakened.tests {
            Tests::Function(function) => name.split("::").any(|part| part == function),
            Tests::Mentioned(words) => name.split("::").any(|part| words.contains(part)),
            Tests::Doctests => name.split_once(" - ").is_none_or(|(file, _)| weakened.path.ends_with(file)),
        }
    };
    let is_unknown = matches!(weakened.tests, Tests::Mentioned(_)) && !named.iter().any(fits);
    meant.extend(named.into_iter().filter(|id| is_unknown || fits(id)));
    meant
}
