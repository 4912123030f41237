//! `repro`: two commits of one workspace, each in a checkout of its own.

use std::path::Path;
use std::rc::Rc;

use anyhow::Result;

use super::{Job, save};
use crate::error::{refuse, usage};
use crate::harden::{self, Providers, Run, Settings};
use crate::process;
use crate::receipt::{self, Meta, Report, Repro, RunFolder};
use crate::referee::{self, Basis, Cache, Engine, Named, Scope, Suite, Workspace, is_library};

impl Job<'_> {
    /// The commits of `repro` may still be any revisions, and its module any name.
    pub fn repro(
        &self,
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
        let meta = Meta::new(workspace, suite, Engine::Rebuild, settings.roles());
        let [before, after] = scopes(&workspace.root, &meta, &repro)?;
        repro.module = repro.module.map(|_| before.source.path.clone());
        let mut _lock = None;
        let folder = RunFolder::create(&workspace.root, self.runs_dir, "repro", |folder| {
            _lock = Some(super::hardening::begin(folder, &mut settings)?);
            Meta { suite: suite.clone(), ..meta.about(&after) }.save(folder, &workspace.root)?;
            folder.write(receipt::REPRO, &repro)
        })?;
        self.advance_repro(&folder, [before, after], repro, &settings)
    }

    pub(super) fn resume_repro(
        &self,
        folder: &RunFolder,
        meta: &Meta,
        settings: &Settings,
    ) -> Result<Report> {
        let repro: Repro = folder.read(receipt::REPRO)?;
        self.advance_repro(folder, scopes(&meta.workspace_root(folder)?, meta, &repro)?, repro, settings)
    }

    fn advance_repro(
        &self,
        folder: &RunFolder,
        [before, after]: [Scope; 2],
        repro: Repro,
        settings: &Settings,
    ) -> Result<Report> {
        let run = Run {
            scope: &before,
            settings,
            folder,
            engine: Engine::Rebuild,
            jobs: self.jobs,
            progress: self.progress,
        };
        let mut report = run
            .reproduce(&after, repro, Providers::connect(settings)?)
            .unwrap_or_else(|error| harden::broke_off(&error, Some(folder)));
        save(&mut report, Ok(folder));
        Ok(report)
    }
}

fn commit(workspace: &Workspace, revision: &str) -> Result<String> {
    let name = format!("{revision}^{{commit}}");
    match process::git(&workspace.root, &["rev-parse", "--verify", "--end-of-options", &name])? {
        Ok(hash) => Ok(hash.trim().to_owned()),
        Err(_) => usage!(
            "git knows no commit `{revision}` in {}; give a branch, a tag or a hash",
            workspace.root.display()
        ),
    }
}

/// Before the fix, and after it. Which files the fix touches has no say in them.
fn scopes(root: &Path, meta: &Meta, repro: &Repro) -> Result<[Scope; 2]> {
    let repository = root.ancestors().nth(Path::new(&meta.repo_prefix).iter().count()).unwrap_or(root);
    let at = |commit: &str| -> Result<Scope> {
        let checkout = Cache::open()?.checkout(&repository.to_string_lossy(), commit, root)?;
        let workspace = Rc::new(Workspace::load(&checkout.join(&meta.repo_prefix).join(&meta.dir))?);
        let file = match repro
            .module
            .as_deref()
            .map(|name| referee::find(&workspace, name, &meta.suite.packages))
            .transpose()?
        {
            Some(Named::One(file)) => file,
            Some(Named::All(_)) => usage!("`repro` takes one --module, or none for the whole crate"),
            None => crate_root(&workspace, &meta.suite)?,
        };
        let package = workspace.owner(&file).map(|package| package.name.to_string());
        let suite = Suite { packages: Vec::from_iter(package), ..meta.suite.clone() };
        Scope::of(&workspace, &file, suite, Basis { is_unmutated: true, ..Basis::default() })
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
