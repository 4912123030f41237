//! Finds the code that weakened tests reached, by tracing them on the tree as it was before the change.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::base::{self, Edit, Version};
use super::weakened::{self, Tests, Vigilance, Weakened};
use super::{data, orphaned};
use crate::error::Interrupted;
use crate::judge::Reach;
use crate::mutate::MutantId;
use crate::project::source::items::File;
use crate::project::{Suite, Workspace, folder, is_rust};
use crate::run::{Job, Plan, Request, Wanted};
use crate::runner::{TargetId, TestId, Testbed};
use crate::text;

/// The mutants of one file that weakened tests may have reached. It lists the others: those that were there
/// before the change, and that no weakened test reached.
/// An id that is new may be that of a function with a new name.
#[derive(Default)]
pub struct Reached {
    all_but: BTreeSet<MutantId>,
}

impl Reached {
    pub fn has(&self, id: &MutantId) -> bool {
        !self.all_but.contains(id)
    }
}

/// Widens the request's diff. Where the earlier tests cannot be traced, all that they could reach is taken.
pub fn follow_weakened_tests(
    job: &Job,
    workspace: &Workspace,
    request: &mut Request,
    vigilance: Vigilance,
) -> Result<()> {
    let Some(changes) = &request.changes else { return Ok(()) };
    let edits = base::edits(&changes.diffs, &changes.untracked, workspace);
    let (before, after) = parsed(&edits, workspace);
    let mut weakened = weakened::between(&before, &after, vigilance);
    weakened.extend(unparsed_tests(&edits, &before, workspace));
    if vigilance == Vigilance::ForRatchet {
        weakened.extend(edits.iter().flat_map(|edit| data::weakened_by(edit, workspace)));
        let of_binary = base::binary_files(&changes.diffs, workspace)
            .into_iter()
            .flat_map(|file| data::readers_of(&file, workspace));
        weakened.extend(of_binary.map(|reader| Weakened { tests: Tests::Untraceable, ..reader }));
        let members = Vec::from_iter(workspace.packages.iter().map(|package| package.name.to_string()));
        let files = candidates(workspace, request, &members)?;
        let earlier = earlier_workspace(workspace, &edits)?;
        let orphaned = orphaned::among(&files, &before, &after, workspace, &earlier);
        if let Some(changes) = &mut request.changes {
            (changes.orphaned, changes.has_ratchet) = (orphaned, true);
        }
    }
    let weakened = in_suite(weakened, workspace, &request.suite);
    if weakened.is_empty() {
        return Ok(());
    }
    let is_owner =
        |name: &String| weakened.iter().any(|(package, _)| package.as_ref().is_none_or(|own| own == name));
    let packages =
        Vec::from_iter(workspace.packages.iter().map(|package| package.name.to_string()).filter(is_owner));
    let files = candidates(workspace, request, &packages)?;
    if files.is_empty() {
        return Ok(());
    }

    let mut names = Vec::from_iter(
        weakened.iter().map(|(_, test)| format!("{} in {}", text::one_line(&test.name, 60), test.path)),
    );
    names.dedup();
    job.progress.note(&format!(
        "the change removes or alters tests or their data, so the code that it ran is judged too: {}",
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
            files.iter().map(|file| (file.clone(), Reached::default())).collect()
        }
    };
    // A file that has moved has other ids now.
    let new = edits.iter().filter_map(Edit::new_file).filter(|file| files.contains(file));
    reached.extend(new.map(|file| (file.clone(), Reached::default())));
    if let Some(changes) = &mut request.changes {
        (changes.reached, changes.weakened_tests) = (reached, names);
    }
    Ok(())
}

/// The changed Rust files, before and after.
fn parsed(edits: &[Edit], workspace: &Workspace) -> (Vec<File>, Vec<File>) {
    let parse = |Version { file, text }: &Version| {
        let parse =
            || File::parse(&workspace.relative(file), text.clone(), is_test_file(workspace, file)).ok();
        is_rust(file).then(parse).flatten()
    };
    // A test that has moved to where cargo does not look is gone.
    let is_in_use = |edit: &&Edit| edit.new_file().is_none_or(|file| is_compiled(workspace, file));
    let before = Vec::from_iter(edits.iter().flat_map(|edit| &edit.before).filter_map(parse));
    let after = Vec::from_iter(edits.iter().filter(is_in_use).flat_map(|edit| &edit.after).filter_map(parse));
    (before, after)
}

fn unparsed_tests(edits: &[Edit], before: &[File], workspace: &Workspace) -> Vec<Weakened> {
    (edits.iter().flat_map(|edit| &edit.before))
        .map(|old| (&old.file, workspace.relative(&old.file)))
        .filter(|(_, path)| before.iter().all(|file| file.path() != path))
        .filter(|(file, _)| is_compiled(workspace, file) && is_test_file(workspace, file))
        .map(|(_, path)| Weakened {
            path,
            name: "code that does not parse".to_owned(),
            tests: Tests::Mentioned([].into()),
        })
        .collect()
}

/// Keeps the weakened tests that are in the suite, each with its package. The package is None if the member
/// is gone too, or if any may be meant.
fn in_suite(
    weakened: Vec<Weakened>,
    workspace: &Workspace,
    suite: &Suite,
) -> Vec<(Option<String>, Weakened)> {
    let with_packages = |test: Weakened| {
        let is_at_the_root = test.path.starts_with('.') || !test.path.contains('/');
        if test.tests == Tests::Untraceable && is_at_the_root {
            return vec![(None, test)];
        }
        let owner = workspace.owner(&workspace.root.join(&test.path));
        let users = owner.map(|owner| workspace.members().tested_with(owner)).unwrap_or_default();
        let packages = [owner].into_iter().chain(users.into_iter().map(Some));
        let names = packages.map(|package| package.map(|package| package.name.to_string()));
        let is_in_suite = |name: &Option<String>| {
            suite.packages.is_empty() || name.as_ref().is_some_and(|it| suite.packages.contains(it))
        };
        names.filter(is_in_suite).map(|name| (name, test.clone())).collect()
    };
    weakened.into_iter().flat_map(with_packages).collect()
}

fn is_compiled(workspace: &Workspace, file: &Path) -> bool {
    is_rust(file) && workspace.owner(file).is_some_and(|package| workspace.builds_from(package, file))
}

/// One that is gone goes by its name.
fn is_test_file(workspace: &Workspace, file: &Path) -> bool {
    workspace.owner(file).is_some_and(|package| {
        let known =
            workspace.files_of(package).iter().find(|known| known.file == file).map(|it| it.test_only);
        known.unwrap_or(file.starts_with(folder(package).join("tests")) || file.ends_with("tests.rs"))
            || !workspace.members().tested_with(package).is_empty()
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
    let linked = workspace.members().with_dependencies(packages);
    let is_linked = |file: &PathBuf| {
        workspace.compilers_of(file).iter().any(|owner| linked.iter().any(|member| member.id == owner.id))
    };
    Ok(whole.select(workspace)?.files.into_iter().flat_map(|found| found.file).filter(is_linked).collect())
}

/// The workspace with its files of code as they were before the edits.
fn earlier_workspace(workspace: &Workspace, edits: &[Edit]) -> Result<Workspace> {
    let mut earlier = Workspace::load(&workspace.dir)?;
    let gone = edits.iter().flat_map(|edit| &edit.after).map(|new| (&new.file, None));
    let texts = edits.iter().flat_map(|edit| &edit.before).map(|old| (&old.file, Some(old.text.clone())));
    earlier.earlier_texts = gone.chain(texts).map(|(file, text)| (workspace.relative(file), text)).collect();
    Ok(earlier)
}

fn trace(
    job: &Job,
    workspace: &Workspace,
    edits: &[Edit],
    request: &Request,
    weakened: &[(Option<String>, Weakened)],
) -> Result<BTreeMap<PathBuf, Reached>> {
    ensure!(
        weakened.iter().all(|(_, it)| it.tests != Tests::Untraceable),
        "a setting or a binary file has changed"
    );
    ensure!(weakened.iter().all(|(package, _)| package.is_some()), "their package is gone");
    let set = &Plan::new(earlier_workspace(workspace, edits)?, request)?.set;
    let mut testbed = Testbed::open(set, job.jobs, job.progress)?;
    testbed.builder.scratch.rewind(&set.workspace.earlier_texts)?;
    let reach = Reach::trace(&mut testbed, set)?;

    let mut tests = BTreeSet::new();
    for (package, test) in weakened {
        let own = reach.tests().filter(|id| Some(&id.program.package) == package.as_ref());
        tests.extend(meant(test, own));
    }
    let mut files = BTreeMap::new();
    for mutant in reach.of(&tests) {
        let module = &set.modules[mutant.module];
        let none = || Reached { all_but: module.ids().into_iter().collect() };
        files.entry(module.in_crate.file.clone()).or_insert_with(none).all_but.remove(&set[mutant].id);
    }
    Ok(files)
}

/// Picks the tests of a package that `weakened` stands for. A program that cannot be taken apart may hold any.
fn meant<'t>(weakened: &Weakened, tests: impl Iterator<Item = &'t TestId>) -> Vec<&'t TestId> {
    let is_doctest = |id: &&TestId| id.program.target == TargetId::Doc;
    let tests = tests.filter(|id| is_doctest(id) == (weakened.tests == Tests::Doctests));
    let (named, mut meant): (Vec<_>, Vec<_>) = tests.partition(|id| id.name.is_some());
    let fits = |id: &&TestId| {
        let name = id.name.as_deref().unwrap_or_default();
        match &weakened.tests {
            Tests::Function(function) => name.split("::").any(|part| part == function),
            Tests::Mentioned(words) => name.split("::").any(|part| words.contains(part)),
            Tests::Untraceable => true,
            Tests::Doctests => name.split_once(" - ").is_none_or(|(file, _)| weakened.path.ends_with(file)),
        }
    };
    let is_unknown = matches!(weakened.tests, Tests::Mentioned(_)) && !named.iter().any(fits);
    meant.extend(named.into_iter().filter(|id| is_unknown || fits(id)));
    meant
}
