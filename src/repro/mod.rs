//! `repro`: two commits of one workspace, each in a checkout of its own.

mod sealed;

use std::path::Path;
use std::rc::Rc;

use anyhow::Result;

use crate::build::Cache;
use crate::error::{refuse, usage};
use crate::harden::{self, Settings};
use crate::judge::Engine;
use crate::mutate::{Basis, Module, MutantSet};
use crate::project::{self, Named, Suite, Workspace, is_library};
use crate::run::{self, Job, meta};
use crate::store::{self, Meta, Report, Repro, RunFolder};
use crate::sys;

/// The commits of `repro` may still be any revisions, and its module any name.
pub fn start(
    job: &Job,
    workspace: &Workspace,
    suite: &Suite,
    mut repro: Repro,
    mut settings: Settings,
) -> Result<Report> {
    [repro.before, repro.after] = [commit(workspace, &repro.before)?, commit(workspace, &repro.after)?];
    if repro.before == repro.after {
        usage!(
            "--before and --after are the same commit; commit the fix first, and give the one before it as --before"
        );
    }
    let meta = meta::of_workspace(workspace, suite, Engine::Rebuild, settings.roles());
    let [before, after] = checkouts(&workspace.root, &meta, &repro)?;
    repro.module = repro.module.map(|_| before.modules[0].source.path.clone());
    let mut _lock = None;
    let folder = RunFolder::create(&workspace.root, job.runs_dir, "repro", |folder| {
        _lock = Some(run::begin(folder, &mut settings)?);
        meta::covering(&meta, &after).save(folder, &workspace.root)?;
        folder.write(store::REPRO, &repro)
    })?;
    Ok(advance(job, &folder, [before, after], repro, &settings))
}

pub fn resume(job: &Job, folder: &RunFolder, meta: &Meta, settings: &Settings) -> Result<Report> {
    let repro: Repro = folder.read(store::REPRO)?;
    settings.connect()?;
    Ok(advance(job, folder, checkouts(&meta.workspace_root(folder)?, meta, &repro)?, repro, settings))
}

fn advance(
    job: &Job,
    folder: &RunFolder,
    [before, after]: [MutantSet; 2],
    repro: Repro,
    settings: &Settings,
) -> Report {
    let reproduced = sealed::Reproduction { job, settings, folder }.run(&before, &after, repro);
    let mut report = reproduced.unwrap_or_else(|error| harden::broke_off(&error, Some(folder)));
    run::save(&mut report, Ok(folder));
    report
}

fn commit(workspace: &Workspace, revision: &str) -> Result<String> {
    let name = format!("{revision}^{{commit}}");
    match sys::git(&workspace.root, &["rev-parse", "--verify", "--end-of-options", &name])? {
        Ok(hash) => Ok(hash.trim().to_owned()),
        Err(_) => usage!(
            "git knows no commit `{revision}` in {}; give a branch, a tag or a hash",
            workspace.root.display()
        ),
    }
}

/// Before the fix and after it, each as one module with no mutant. Which files the fix touches has no say in them.
fn checkouts(root: &Path, meta: &Meta, repro: &Repro) -> Result<[MutantSet; 2]> {
    let repository = root.ancestors().nth(Path::new(&meta.repo_prefix).iter().count()).unwrap_or(root);
    let at = |commit: &str| -> Result<MutantSet> {
        let checkout = Cache::open()?.own_checkout(repository, commit, root)?;
        let workspace = Rc::new(Workspace::load(&checkout.join(&meta.repo_prefix).join(&meta.dir))?);
        let file = match repro
            .module
            .as_deref()
            .map(|name| project::find(&workspace, name, &meta.suite.packages))
            .transpose()?
        {
            Some(Named::One(file)) => file,
            Some(Named::All { .. }) => usage!("`repro` takes one --module, or none for the whole crate"),
            None => crate_root(&workspace, &meta.suite)?,
        };
        let package = workspace.owner(&file).map(|package| package.name.to_string());
        let suite = Suite { packages: Vec::from_iter(package), ..meta.suite.clone() };
        let module =
            Module::of(&workspace, &file, suite.clone(), Basis { is_unmutated: true, ..Basis::default() })?;
        Ok(MutantSet::new(workspace, suite, vec![module]))
    };
    Ok([at(&repro.before)?, at(&repro.after)?])
}

fn crate_root(workspace: &Workspace, suite: &Suite) -> Result<std::path::PathBuf> {
    let package = match (&suite.packages[..], workspace.owner(&workspace.dir), &workspace.packages[..]) {
        ([name], ..) => workspace.package(name)?,
        ([], Some(package), _) | ([], None, [package]) => package,
        _ => usage!("name the one package that the report is about with -p, or a file with --module"),
    };
    let mut targets = package.targets.iter();
    let Some(target) =
        targets.clone().find(|target| is_library(target)).or(targets.find(|target| target.is_bin()))
    else {
        refuse!("`{}` has no library or binary. Name another package with -p.", package.name);
    };
    Ok(target.src_path.canonicalize()?)
}
