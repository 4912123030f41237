//! Every call of cargo that builds, always in the scratch copy.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result};

use super::capture::{Captured, Orders};
use super::exclusion::Exclusions;
use super::outcome::Outcome;
use super::scope::Suite;
use super::scratch::{Content, Scratch, tree};
use super::workspace::{Workspace, folder};
use crate::mutant::switch::{self, Setting};
use crate::process::{self, Confinement, Limits, Sandbox};

const THREADS: &str = "RUST_TEST_THREADS";

pub struct Cargo {
    pub scratch: Scratch,
    pub sandbox: Sandbox,
    pub exclusions: Exclusions,
    /// A compiler cache needs its daemon and its folder, which the sandbox withholds.
    has_compiler_cache: bool,
    /// The user runs the tests on one thread, so they may not run side by side at all.
    pub one_thread: bool,
    /// By the user's flags for rustc, whatever the profile says.
    pub optimises: bool,
    /// What `rustup override` chose for the real folder, which says nothing about the copy.
    toolchain: Option<String>,
    suite: Suite,
    cwd: PathBuf,
    manifest: PathBuf,
    /// The name and the package id of each of the suite's packages.
    members: Vec<(String, String)>,
    jobs: usize,
    runner: Vec<OsString>,
    runner_variable: String,
    /// That of the last build, which is the one whose tests are run.
    built: Mutex<(Profile, Features)>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Profile {
    /// Exactly what the user's `cargo test` builds.
    Plain,
    /// Less debug information for the suite's packages. It links faster, and since cargo keeps the
    /// two apart, neither build spoils the other's incremental state.
    Lean,
    /// No debug information and no incremental state. That is quickest for one build of a small suite.
    Bare,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Features {
    /// Those that the user's flags choose.
    Chosen,
    Default,
}

/// Which test programs to build or run.
#[derive(Clone, Debug, PartialEq)]
pub enum Targets {
    Suite,
    /// The suite without its doctests.
    Programs,
    Library,
    Binary(String),
    Integration(String),
    Doctests,
}

impl Cargo {
    /// `package` is the folder of the manifest to start from. A suite that names no package is the whole workspace.
    pub fn new(workspace: &Workspace, suite: &Suite, package: &Path, jobs: usize) -> Result<Self> {
        let scratch = Scratch::open(workspace)?;
        let cwd = scratch.copy_of(&workspace.dir);
        let config =
            cargo_config2::Config::load_with_cwd(&cwd).context("cannot read cargo's configuration")?;
        let triple = config
            .build_target_for_config(None::<&str>)?
            .into_iter()
            .next()
            .context("cargo names no target")?;
        let runner = config.runner(&triple)?.map(|runner| [vec![runner.path.into()], runner.args].concat());
        let configured = config.env.get(THREADS).map(|setting| setting.value.clone());
        let one_thread = std::env::var_os(THREADS).or(configured).is_some_and(|threads| threads == "1")
            || format!("{}=", suite.test_args.join("=")).contains("--test-threads=1=");
        let rustup = process::run(
            process::keyless("rustup").args(["show", "active-toolchain"]).current_dir(&workspace.dir),
            Limits::WIDE,
        );
        let toolchain =
            rustup.ok().and_then(|done| Some(done.stdout.split_once(" (directory override")?.0.to_owned()));
        // By path, since a published copy of a member may be among its own dev-dependencies.
        let member = |name: &String| {
            let url = url::Url::from_file_path(scratch.copy_of(&folder(workspace.package(name)?)));
            Ok((name.clone(), format!("path+{}#{name}", url.ok().context("the scratch folder has no URL")?)))
        };
        let members = suite.packages.iter().map(member).collect::<Result<_>>()?;
        Ok(Self {
            sandbox: Sandbox::new(&[scratch.root().to_owned(), scratch.temp().to_owned()], &suite.leeway)?,
            has_compiler_cache: config
                .build
                .rustc_wrapper
                .as_ref()
                .is_some_and(|wrapper| wrapper.to_string_lossy().contains("cache")),
            manifest: scratch.copy_of(package).join("Cargo.toml"),
            cwd,
            exclusions: Exclusions::default(),
            built: Mutex::new((Profile::Plain, Features::Chosen)),
            scratch,
            suite: suite.clone(),
            members,
            one_thread,
            optimises: (config.rustflags(&triple)?.iter().flat_map(|flags| &flags.flags))
                .any(|flag| flag == "-O" || flag.contains("opt-level")),
            toolchain,
            jobs,
            runner: runner.unwrap_or_default(),
            runner_variable: format!(
                "CARGO_TARGET_{}_RUNNER",
                triple.triple().to_uppercase().replace(['-', '.'], "_")
            ),
        })
    }

    /// How far the code in the copy is trusted just now.
    pub fn confinement(&self) -> Confinement {
        match self.scratch.content() {
            Content::Original => Confinement::Free,
            Content::Switched | Content::Mutated => Confinement::Writes,
            Content::Generated => Confinement::Strict,
        }
    }

    pub fn has_runner(&self) -> bool {
        !self.runner.is_empty()
    }

    /// Emptied after each call, or what one mutant leaves there could fail the tests of the next.
    fn temp(&self) -> PathBuf {
        self.scratch.temp().join("tmp")
    }

    /// Where code that runs during a build logs the sites that it reaches.
    pub fn build_log(&self) -> PathBuf {
        self.scratch.temp().join("build.log")
    }

    pub fn build(&self, profile: Profile, targets: &Targets, limits: Limits) -> Result<Outcome> {
        self.build_with(Features::Chosen, profile, targets, limits)
    }

    pub fn build_with(
        &self,
        features: Features,
        profile: Profile,
        targets: &Targets,
        limits: Limits,
    ) -> Result<Outcome> {
        let mut command = self.command(profile, features, targets);
        *self.built.lock().unwrap_or_else(PoisonError::into_inner) = (profile, features);
        // No switch is on during a build, which may be the first and have to fetch.
        let confinement =
            if self.scratch.content() == Content::Switched { Confinement::Free } else { self.confinement() };
        self.scratch.build(|| self.run(command.arg("--no-run"), limits, confinement))
    }

    /// Runs the suite that was just built, as the user would, but for the tests in `skip`.
    pub fn test(
        &self,
        flags: &[&str],
        skip: &[&str],
        limits: Limits,
        confinement: Confinement,
    ) -> Result<Outcome> {
        let mut command = self.as_built(&Targets::Suite);
        let outcome =
            self.run(command.args(flags).arg("--").args(self.test_args(skip)), limits, confinement)?;
        self.scratch.reset(outcome.done.success())?;
        Ok(outcome)
    }

    /// Runs the tests of the last build that `filters` select, whatever the user's test arguments do.
    pub fn test_only(&self, targets: &Targets, filters: &[&str], limits: Limits) -> Result<Outcome> {
        let mut command = self.as_built(targets);
        let outcome = self.run(command.arg("--").args(filters), limits, self.confinement())?;
        self.scratch.reset(outcome.done.success())?;
        Ok(outcome)
    }

    /// Goes through `cargo test` with ourselves as the runner; the tests run only if `run` is set.
    pub fn capture(
        &self,
        profile: Profile,
        targets: &Targets,
        run: bool,
        limits: Limits,
    ) -> Result<(Outcome, Vec<Captured>)> {
        let orders = Orders {
            folder: self.scratch.temp().join(format!("capture-{:x}", fastrand::u64(..))),
            target_dir: self.scratch.target_dir().to_owned(),
            run,
            runner: self.runner.clone(),
            runner_variable: self.runner_variable.clone(),
        };
        let mut command = self.command(profile, Features::Chosen, targets);
        orders.install(&mut command)?;
        let outcome = self.run(
            command.arg("--no-fail-fast").arg("--").args(self.test_args(&[])),
            limits,
            self.confinement(),
        )?;
        Ok((outcome, orders.collect()?))
    }

    /// Whether the tests of just these members build.
    pub fn builds(&self, members: &[String]) -> Result<bool> {
        let mut command = self
            .command_for(Profile::Plain, Features::Chosen, &Targets::Suite, |name| members.contains(name));
        Ok(self.scratch.build(|| self.run(command.arg("--no-run"), Limits::WIDE, self.confinement()))?.built)
    }

    /// Checks the libraries and binaries with just these lints, whatever the project allows or denies.
    pub fn clippy(&self, lints: &[&str]) -> Result<Outcome> {
        let mut command = self.subcommand("clippy", Profile::Plain, Features::Chosen, |_| true);
        command.args(["--no-deps", "--", "--cap-lints=allow"]);
        command.args(lints.iter().map(|lint| format!("--force-warn={lint}")));
        self.scratch.build(|| self.run(&mut command, Limits::WIDE, self.confinement()))
    }

    fn as_built(&self, targets: &Targets) -> Command {
        let (profile, features) = *self.built.lock().unwrap_or_else(PoisonError::into_inner);
        self.command(profile, features, targets)
    }

    fn test_args(&self, skip: &[&str]) -> Vec<String> {
        let mut args = self.suite.test_args.clone();
        args.extend(skip.iter().map(|name| format!("--skip={name}")));
        args.extend(self.exclusions.skips(&args));
        args
    }

    fn command(&self, profile: Profile, features: Features, targets: &Targets) -> Command {
        self.command_for(profile, features, targets, |name| !self.exclusions.has_member(name))
    }

    fn command_for(
        &self,
        profile: Profile,
        features: Features,
        targets: &Targets,
        is_wanted: impl Fn(&String) -> bool,
    ) -> Command {
        let mut command = self.subcommand("test", profile, features, is_wanted);
        match targets {
            Targets::Suite | Targets::Programs if self.suite.lib => command.arg("--lib"),
            Targets::Suite => command.args(self.suite.no_doctests.then_some("--tests")),
            Targets::Programs => command.arg("--tests"),
            Targets::Doctests => command.arg("--doc"),
            Targets::Library => command.arg("--lib"),
            Targets::Binary(name) => command.args(["--bin", name]),
            Targets::Integration(name) => command.args(["--test", name]),
        };
        command
    }

    // RUSTFLAGS is left alone: setting it would switch off the flags in the user's configuration.
    fn subcommand(
        &self,
        name: &str,
        profile: Profile,
        features: Features,
        is_wanted: impl Fn(&String) -> bool,
    ) -> Command {
        let (mut command, suite) = (process::keyless("cargo"), &self.suite);
        command
            .current_dir(&self.cwd)
            .args([name, "--message-format=json", "--color=never", "--manifest-path"])
            .arg(&self.manifest);
        command
            .env("CARGO_TARGET_DIR", self.scratch.target_dir())
            .env("CARGO_BUILD_BUILD_DIR", self.scratch.target_dir());
        // Resolving a backtrace takes far longer than most tests.
        command.env("RUST_BACKTRACE", "0").env("TMPDIR", self.temp()).arg(format!("--jobs={}", self.jobs));
        command.env(switch::VARIABLE, Setting::Trace.encode(&self.build_log()));
        command.envs(self.toolchain.iter().map(|name| ("RUSTUP_TOOLCHAIN", name)));
        let units = format!("codegen-units={}", self.jobs);
        for (name, id) in self.members.iter().filter(|(name, _)| is_wanted(name)) {
            command.args(["--package", id]);
            let settings = match profile {
                Profile::Plain => &[][..],
                Profile::Lean => &["debug=\"line-tables-only\""],
                Profile::Bare => &["debug=0", "strip=\"debuginfo\"", "incremental=false", &units],
            };
            command.args(
                settings.iter().map(|setting| format!("--config=profile.test.package.{name}.{setting}")),
            );
        }
        let chosen = features == Features::Chosen;
        command
            .args(suite.features.iter().filter(|_| chosen).map(|features| format!("--features={features}")));
        let switches = [
            (chosen && suite.all_features, "--all-features"),
            (chosen && suite.no_default_features, "--no-default-features"),
            (suite.offline, "--offline"),
            (suite.locked, "--locked"),
        ];
        command.args(switches.iter().filter(|(on, _)| *on).map(|(_, flag)| flag));
        command.args(self.members.is_empty().then_some("--workspace"));
        command
    }

    fn run(&self, command: &mut Command, limits: Limits, confinement: Confinement) -> Result<Outcome> {
        if self.has_compiler_cache && confinement != Confinement::Free {
            command.env("RUSTC_WRAPPER", "");
        }
        if confinement == Confinement::Strict {
            for secret in self.sandbox.secrets() {
                command.env_remove(secret);
            }
        }
        std::fs::create_dir_all(self.temp())?;
        let done = self.sandbox.run(command, limits, confinement)?;
        tree::remove(&self.temp())?;
        Ok(Outcome::read(done, self.scratch.root()))
    }
}
