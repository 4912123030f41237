//! `apply`: adds a run's tests to the user's tree. Whatever the run has not proven is proven first.

use std::path::Path;
use std::rc::Rc;

use anyhow::{Context, Result};

use super::{Job, meta, reopen};
use crate::error::{refuse, usage};
use crate::harden::{self, Fate, Saved, StoredPatch};
use crate::mutate::{Basis, Module, MutantSet};
use crate::project::{Addition, Suite, Workspace};
use crate::store::{self, Ending, Meta, Outcome, Report, Review, RunFolder, TestReport};
use crate::sys::SandboxOptions;
use crate::text;

/// Which of the kept tests are wanted.
pub enum Pick<'a> {
    Only(&'a [String]),
    /// All but these, and those that a review has turned down.
    Except(&'a [String]),
}

/// The run's result, as far as its tests are in the tree now. `sandbox` is for any proof.
pub fn apply(job: &Job, folder: &RunFolder, pick: Pick, sandbox: SandboxOptions) -> Result<Report> {
    let (mut meta, mut report) = (folder.meta()?, folder.result()?);
    harden::require_patch(folder, &report)?;
    let is_whole = pick.narrow(&mut report, &Review::read(folder)?)?;
    let root = meta.workspace_root(folder)?;
    // The tests of `repro` are there to fail until the bug is mended.
    let stored = match StoredPatch::open(folder, &meta, &report) {
        Err(error) if report.repro.is_some() => return Err(error),
        opened => opened.ok(),
    };
    let is_edited = !stored.as_ref().is_some_and(|patch| is_as_it_was(&meta, &root, folder, patch));
    let added = match stored {
        Some(patch) if patch.is_applied() => false,
        Some(patch) if report.repro.is_some() || (is_whole && !is_edited) => patch.write().map(|()| true)?,
        _ => {
            // A run that was copied here cannot widen its own sandbox.
            let given_in = folder.read::<Saved>(store::STATE).ok().and_then(|saved| saved.settings.given_in);
            let own = std::mem::replace(&mut meta.suite.sandbox, sandbox);
            if given_in == Some(folder.identity()?) {
                meta.suite.sandbox.widen(own);
            }
            prove_and_add(job, &meta, &root, folder, &mut report)?
        }
    };
    if !added {
        let failed: String = report
            .tests
            .iter()
            .filter_map(|test| {
                Some(format!("\n  {}: {}", test.name, text::one_line(test.left_out.as_ref()?, 300)))
            })
            .collect();
        if report.kept_tests().any(|test| test.left_out.is_none()) || report.repro.is_some() {
            refuse!("the project already holds these tests; nothing was changed.{failed}");
        }
        refuse!(
            "no test holds on today's code, so nothing was changed:{failed}\nIf the code was meant to change, harden it again. If not, these tests have caught a bug."
        );
    }
    let mut report = Report { verdict: Ending::Applied, applied: true, ..report.without_left_out_tests() };
    // No mutant of today's code was judged.
    if is_edited {
        report.score = None;
        report.modules.iter_mut().for_each(|module| module.score = None);
    }
    Ok(report)
}

impl Pick<'_> {
    /// Marks the tests that are not wanted. Returns whether all are.
    fn narrow(&self, report: &mut Report, review: &Review) -> Result<bool> {
        let (Self::Only(names) | Self::Except(names)) = self;
        if let Some(name) = names.iter().find(|name| !report.kept_tests().any(|test| test.is_named(name))) {
            let known = Vec::from_iter(report.kept_tests().map(|test| test.name.as_str())).join(", ");
            let known =
                if known.is_empty() { "Apply it whole.".to_owned() } else { format!("It has: {known}") };
            usage!("the run has kept no test named {name}. {known}");
        }
        let mut is_whole = true;
        for test in report.tests.iter_mut().filter(|test| test.outcome == Outcome::Kept) {
            let (is_listed, choice) = (names.iter().any(|name| test.is_named(name)), review.of_test(test));
            let why = match self {
                Self::Only(_) => (!is_listed).then_some("--only does not name it"),
                Self::Except(_) if is_listed => Some("--except names it"),
                Self::Except(_) => choice.and_then(|choice| choice.objection()),
            };
            is_whole &= why.is_none();
            let is_in_patch = test.has_kills() || report.repro.is_some();
            test.left_out =
                why.or((!is_in_patch).then_some("the run's patch leaves it out")).map(str::to_owned);
        }
        if !is_whole && report.kept_tests().all(|test| test.left_out.is_some()) {
            usage!("that leaves out every test; nothing was changed. Name those that you want with --only.");
        }
        Ok(is_whole)
    }
}

/// Whether the project is as the run found it, but for the files that hold the patch already.
fn is_as_it_was(meta: &Meta, root: &Path, folder: &RunFolder, patch: &StoredPatch) -> bool {
    let is_patched = |path: &String| patch.files.iter().any(|file| file.addition.path == *path);
    meta.source_hashes.keys().all(|path| is_patched(path) || meta.is_unchanged(root, path))
        && meta::has_the_same_other_files(meta, root, folder, &[])
}

/// Module by module, so that the suite is green after each. Returns whether any test was added.
fn prove_and_add(
    job: &Job,
    meta: &Meta,
    root: &Path,
    folder: &RunFolder,
    report: &mut Report,
) -> Result<bool> {
    let mut is_any_added = false;
    for (module, part) in meta.judged_parts(folder) {
        let is_wanted = |test: &&mut TestReport| {
            test.outcome == Outcome::Kept
                && test.left_out.is_none()
                && test.module.as_ref().is_none_or(|own| *own == module)
        };
        let mut wanted: Vec<_> = report.tests.iter_mut().filter(is_wanted).collect();
        if wanted.is_empty() {
            continue;
        }
        let fates = if !root.join(&module).exists() {
            vec![Fate::Fails(Outcome::Uncompilable, format!("{module} is gone")); wanted.len()]
        } else {
            match add_part(
                job,
                meta,
                root,
                &module,
                &part,
                &Vec::from_iter(wanted.iter().map(|test| &**test)),
            ) {
                Err(error) if is_any_added => {
                    return Err(error.context(format!(
                        "the tests of the modules before {module} were added; apply again for the rest"
                    )));
                }
                fates => fates?,
            }
        };
        for (test, fate) in wanted.iter_mut().zip(fates) {
            match fate {
                Fate::Added => is_any_added = true,
                Fate::There => test.was_there = true,
                Fate::Fails(Outcome::Uncompilable, why) => {
                    test.left_out = Some(format!("it no longer compiles: {why}"))
                }
                Fate::Fails(_, why) => test.left_out = Some(format!("it fails now: {why}")),
            }
        }
    }
    Ok(is_any_added)
}

fn add_part(
    job: &Job,
    meta: &Meta,
    root: &Path,
    module: &str,
    part: &RunFolder,
    wanted: &[&TestReport],
) -> Result<Vec<Fate>> {
    let stored: Addition = part.read(store::ADDITION)?;
    let workspace = Rc::new(Workspace::load(&root.join(&meta.dir))?);
    let basis = Basis { is_unmutated: true, ..Basis::default() };
    let module = Module::of(&workspace, &root.join(module), meta.suite.clone(), basis)?;
    let suite = Suite { packages: module.suite.packages.clone(), ..meta.suite.clone() };
    let set = MutantSet::new(workspace, suite, vec![module]);
    let testbed = reopen(job, &set, part.result()?.excluded_tests)?;
    let refitted = harden::refit(&testbed, &set, &stored, wanted)?;
    if let Some(addition) = refitted.addition {
        let file = root.join(&addition.path);
        if std::fs::read_to_string(&file).unwrap_or_default() != addition.original {
            refuse!(
                "{} was edited while its tests were being proven, and is left as it is. Apply again.",
                addition.path
            );
        }
        text::write_atomically(&file, addition.text())
            .with_context(|| format!("cannot add the tests to {}", addition.path))?;
    }
    Ok(refitted.fates)
}
