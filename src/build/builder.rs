//! Makes builds in the one scratch copy, and keeps anyone from running a build that another has replaced.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};

use super::cargo::Cargo;
use super::{CargoOutput, Content, Features, Library, Overlay, Profile, Scratch, Targets, remove};
use crate::mutate::switch::{self, Setting, Trace};
use crate::project::{Decoys, Suite, Workspace};
use crate::sys::{self, Confinement, Connections, Limits, Purpose, Sandbox};

/// For a build that holds a mutant or a new test: either can make the compiler spin or swell.
const UNTRUSTED: Limits = Limits { time: Duration::from_secs(600), memory: 8 << 30, ..Limits::WIDE };

pub struct Builder {
    pub scratch: Scratch,
    pub sandbox: Sandbox,
    pub cargo: Cargo,
    /// For builds in which new tests are tried, so that they cannot learn a real secret.
    pub decoys: Decoys,
    /// The workspace has a build script or a procedural macro, which may copy its sources into the user's real folders.
    pub runs_own_code: bool,
    /// The recipe of the build that the copy holds now.
    current: Mutex<Option<Arc<Recipe>>>,
    libraries: OnceLock<Vec<Library>>,
}

/// Everything that decides what a build is.
pub struct Recipe {
    pub overlay: Overlay,
    pub profile: Profile,
    pub features: Features,
    pub targets: Targets,
    pub limits: Limits,
    /// A file that is emptied once it is compiled, so that a test learns nothing by reading it.
    pub hidden: Option<String>,
}

impl Recipe {
    /// The whole suite, with the user's features.
    pub fn new(
        content: Content,
        files: impl IntoIterator<Item = (String, String)>,
        profile: Profile,
    ) -> Self {
        Self {
            overlay: Overlay { content, files: files.into_iter().collect() },
            profile,
            features: Features::Chosen,
            targets: Targets::Suite,
            limits: if matches!(content, Content::Original | Content::Switched) {
                Limits::WIDE
            } else {
                UNTRUSTED
            },
            hidden: None,
        }
    }
}

/// A build that was tried. [`Builder::enter`] gives access to its programs.
pub struct Built {
    recipe: Arc<Recipe>,
    pub output: CargoOutput,
}

impl Built {
    /// The files that differ from the user's.
    pub fn files(&self) -> &BTreeMap<String, String> {
        &self.recipe.overlay.files
    }
}

/// A build that is in the copy. No other can be made for as long as this lives.
pub struct Build<'a> {
    pub builder: &'a Builder,
    pub built: &'a Built,
    _current: MutexGuard<'a, Option<Arc<Recipe>>>,
}

impl Builder {
    /// `package` is the folder of the manifest to start from.
    pub fn open(workspace: &Workspace, suite: &Suite, package: &Path, jobs: usize) -> Result<Self> {
        let scratch = Scratch::open(workspace)?;
        Ok(Self {
            sandbox: Sandbox::new(
                &[scratch.root().to_owned(), scratch.temp().to_owned()],
                &scratch.base(),
                &suite.sandbox,
            )?,
            cargo: Cargo::new(workspace, &scratch, suite, package, jobs)?,
            decoys: workspace.learn_secrets().clone(),
            runs_own_code: (workspace.packages.iter().flat_map(|package| &package.targets))
                .any(|target| target.is_custom_build() || target.is_proc_macro()),
            current: Mutex::default(),
            libraries: OnceLock::new(),
            scratch,
        })
    }

    pub fn build(&self, recipe: Recipe) -> Result<Built> {
        let mut command = self.cargo.test(recipe.profile, &recipe.features, &recipe.targets);
        self.build_by(command.arg("--no-run"), recipe)
    }

    /// Builds with a command of the caller's, which must make what the recipe says.
    pub fn build_by(&self, command: &mut Command, recipe: Recipe) -> Result<Built> {
        let recipe = Arc::new(recipe);
        let output = self.make(command, &recipe, &mut *self.lock()?)?;
        Ok(Built { recipe, output })
    }

    /// The libraries of the first build that succeeded, which is a build of the whole suite.
    pub fn libraries(&self) -> &[Library] {
        self.libraries.get().map_or(&[], Vec::as_slice)
    }

    /// Makes the build again first, if another has replaced it.
    pub fn enter<'a>(&'a self, built: &'a Built) -> Result<Build<'a>> {
        let (mut current, recipe) = (self.lock()?, &built.recipe);
        if !current.as_ref().is_some_and(|current| Arc::ptr_eq(current, recipe)) {
            let mut command = self.cargo.test(recipe.profile, &recipe.features, &recipe.targets);
            let output = self.make(command.arg("--no-run"), recipe, &mut current)?;
            ensure!(output.succeeded, "a build that passed before now fails:\n{}", output.describe_failure());
        }
        Ok(Build { builder: self, built, _current: current })
    }

    fn lock(&self) -> Result<MutexGuard<'_, Option<Arc<Recipe>>>> {
        self.current.try_lock().map_err(|_| anyhow!("a build was begun while another is in use"))
    }

    fn make(
        &self,
        command: &mut Command,
        recipe: &Arc<Recipe>,
        current: &mut Option<Arc<Recipe>>,
    ) -> Result<CargoOutput> {
        *current = None;
        // No switch is on during a build, so only what copies the sources can do harm.
        let confinement = match recipe.overlay.content {
            Content::Switched if self.runs_own_code => Confinement::Online,
            Content::Switched => Confinement::Free,
            content => content.confinement(),
        };
        let mut run = || self.run_cargo(command, recipe.limits, confinement, Purpose::Tool);
        let output = self.scratch.build(&recipe.overlay, || match run()? {
            // A confined cargo cannot lock the registry's index, so it may find a file that another is rewriting.
            first if confinement >= Confinement::Offline && first.could_not_look_up_a_dependency() => run(),
            first => Ok(first),
        })?;
        // A build must tell of all switched code that runs in it, and cargo skips a script that it has run before.
        if !output.trace.functions.is_empty() || !output.trace.sites.is_empty() {
            self.scratch.outdate();
        }
        recipe.hidden.iter().try_for_each(|path| self.scratch.empty(path.as_ref()))?;
        *current = Some(Arc::clone(recipe));
        if output.succeeded {
            self.libraries.get_or_init(|| {
                // Cargo names them as they finish.
                let mut libraries = output.libraries.clone();
                libraries.sort_by(|a, b| a.target.src_path.cmp(&b.target.src_path));
                libraries
            });
        }
        Ok(output)
    }

    fn run_cargo(
        &self,
        command: &mut Command,
        limits: Limits,
        confinement: Confinement,
        purpose: Purpose,
    ) -> Result<CargoOutput> {
        if self.cargo.has_compiler_cache && confinement != Confinement::Free {
            command.env("RUSTC_WRAPPER", "");
        }
        if confinement == Confinement::Strict {
            for secret in self.sandbox.secrets() {
                command.env_remove(secret);
            }
        }
        let log = self.scratch.build_log();
        remove(&log)?;
        // It is emptied after each call, or what one mutant leaves there could fail the tests of the next.
        let temp = self.scratch.temp().join("tmp");
        std::fs::create_dir_all(&temp)?;
        command.env("TMPDIR", &temp).env(switch::VARIABLE, Setting::Trace.encode(&log));
        let done = sys::run_confined(command, limits, &self.sandbox, confinement, purpose)?;
        remove(&temp)?;
        let met_the_sandbox =
            confinement != Confinement::Free && self.sandbox.may_have_refused(&done, Connections::NONE);
        Ok(CargoOutput {
            met_the_sandbox,
            ..CargoOutput::read(done, Trace::take(&log)?, self.scratch.root())
        })
    }
}

impl Build<'_> {
    /// How far its code is trusted.
    pub fn confinement(&self) -> Confinement {
        self.built.recipe.overlay.content.confinement()
    }

    /// Undoes what tests wrote, and says whether there was anything. With `passed_unswitched`, they passed with no switch on.
    pub fn reset(&self, passed_unswitched: bool) -> Result<bool> {
        self.builder.scratch.reset(passed_unswitched && self.is_users_code())
    }

    /// Under `cargo test` no switch is on.
    fn is_users_code(&self) -> bool {
        matches!(self.built.recipe.overlay.content, Content::Original | Content::Switched)
    }

    /// `cargo test` on this build, to which flags may yet be added.
    pub fn cargo_test(&self, targets: &Targets) -> Command {
        self.builder.cargo.test(self.built.recipe.profile, &self.built.recipe.features, targets)
    }

    /// The caller resets the copy afterwards.
    pub fn run_cargo(
        &self,
        command: &mut Command,
        limits: Limits,
        confinement: Confinement,
    ) -> Result<CargoOutput> {
        let purpose = if self.is_users_code() { Purpose::Baseline } else { Purpose::Suite };
        self.builder.run_cargo(command, limits, confinement, purpose)
    }
}
