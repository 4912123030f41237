//! Every call of `cargo test`, always in the scratch copy.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Result};
use cargo_metadata::{Artifact, Message};
use tempfile::TempDir;

use super::capture::{Captured, Orders};
use super::diagnostic::Diagnostic;
use super::scope::{Scope, Suite};
use super::scratch::{Content, Scratch};
use super::workspace::folder;
use crate::mutant::switch::{self, Setting};
use crate::process::{self, Confinement, Finished, Limits, Sandbox};
use crate::text;

const THREADS: &str = "RUST_TEST_THREADS";

pub struct Cargo {
    pub scratch: Scratch,
    /// Private to this run, and gone after it.
    pub temp: TempDir,
    pub sandbox: Sandbox,
    /// A compiler cache needs its daemon and its folder, which the sandbox withholds.
    has_compiler_cache: bool,
    /// The user runs the tests on one thread, so they may not run side by side at all.
    pub one_thread: bool,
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
    captures: AtomicUsize,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Profile {
    /// Exactly what the user's `cargo test` builds.
    Plain,
    /// Less debug information for the suite's packages. It links faster, and since cargo keeps the
    /// two apart, neither build spoils the other's incremental state.
    Lean,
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
    Library,
    Binary(String),
    Integration(String),
}

pub struct Outcome {
    pub done: Finished,
    pub diagnostics: Vec<Diagnostic>,
    /// By the path of the executable.
    pub test_programs: HashMap<PathBuf, Artifact>,
    pub built: bool,
    /// Standard output without cargo's JSON.
    pub output: String,
}

impl Outcome {
    pub fn errors(&self) -> impl Iterator<Item = &Diagnostic> {
        self.diagnostics.iter().filter(|diagnostic| diagnostic.is_error)
    }

    /// Why the build failed, for a person.
    pub fn build_failure(&self) -> String {
        match self.errors().next() {
            Some(error) => text::clip(error.rendered.trim_end(), 2000),
            None => text::tail(&self.done.stderr, 15),
        }
    }
}

impl Cargo {
    pub fn new(scope: &Scope, jobs: usize) -> Result<Self> {
        let scratch = Scratch::open(&scope.workspace)?;
        let cwd = scratch.copy_of(&scope.workspace.dir);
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
            || format!("{}=", scope.suite.test_args.join("=")).contains("--test-threads=1=");
        let rustup = process::run(
            process::keyless("rustup").args(["show", "active-toolchain"]).current_dir(&scope.workspace.dir),
            Limits::default(),
        );
        let toolchain =
            rustup.ok().and_then(|done| Some(done.stdout.split_once(" (directory override")?.0.to_owned()));
        // By path, since a published copy of a member may be among its own dev-dependencies.
        let member = |name: &String| {
            let url = url::Url::from_file_path(scratch.copy_of(&folder(scope.workspace.package(name)?)));
            Ok((name.clone(), format!("path+{}#{name}", url.ok().context("the scratch folder has no URL")?)))
        };
        let members = scope.suite.packages.iter().map(member).collect::<Result<_>>()?;
        let temp = tempfile::Builder::new().prefix("crucible-").tempdir()?;
        Ok(Self {
            sandbox: Sandbox::new(&[scratch.root().to_owned(), temp.path().to_owned()], &scope.suite.leeway)?,
            has_compiler_cache: config
                .build
                .rustc_wrapper
                .as_ref()
                .is_some_and(|wrapper| wrapper.to_string_lossy().contains("cache")),
            manifest: scratch.copy_of(&folder(&scope.package)).join("Cargo.toml"),
            cwd,
            scratch,
            temp,
            suite: scope.suite.clone(),
            members,
            one_thread,
            toolchain,
            jobs,
            runner: runner.unwrap_or_default(),
            runner_variable: format!(
                "CARGO_TARGET_{}_RUNNER",
                triple.triple().to_uppercase().replace(['-', '.'], "_")
            ),
            captures: AtomicUsize::new(0),
        })
    }

    /// How far the code in the copy is trusted just now.
    pub fn confinement(&self) -> Confinement {
        match self.scratch.content() {
            Content::Original => Confinement::Free,
            Content::Mutated => Confinement::Writes,
            Content::Generated => Confinement::Strict,
        }
    }

    pub fn has_runner(&self) -> bool {
        !self.runner.is_empty()
    }

    /// Where code that runs during a build logs the sites that it reaches.
    pub fn build_log(&self) -> PathBuf {
        self.temp.path().join("build.log")
    }

    pub fn build(&self, profile: Profile, targets: &Targets, limits: Limits) -> Result<Outcome> {
        let outcome = self.run(
            self.command(profile, Features::Chosen, targets).arg("--no-run"),
            limits,
            self.confinement(),
        )?;
        self.scratch.mark();
        Ok(outcome)
    }

    /// Runs the suite that was just built, as the user would, but for the tests in `skip`.
    pub fn test(
        &self,
        flags: &[&str],
        skip: &[&str],
        limits: Limits,
        confinement: Confinement,
    ) -> Result<Outcome> {
        let mut command = self.command(Profile::Plain, Features::Chosen, &Targets::Suite);
        let outcome = self.run(
            command
                .args(flags)
                .arg("--")
                .args(&self.suite.test_args)
                .args(skip.iter().flat_map(|name| ["--skip", name])),
            limits,
            confinement,
        )?;
        self.scratch.reset()?;
        Ok(outcome)
    }

    /// Runs the tests of the plain build that `filters` select, whatever the user's test arguments do.
    pub fn test_only(
        &self,
        features: Features,
        targets: &Targets,
        filters: &[&str],
        limits: Limits,
    ) -> Result<Outcome> {
        self.run(
            self.command(Profile::Plain, features, targets).arg("--").args(filters),
            limits,
            self.confinement(),
        )
    }

    /// Goes through `cargo test` with ourselves as the runner; the tests run only if `run` is set.
    pub fn capture(&self, targets: &Targets, run: bool, limits: Limits) -> Result<(Outcome, Vec<Captured>)> {
        let orders = Orders {
            folder: self
                .temp
                .path()
                .join(format!("capture-{}", self.captures.fetch_add(1, Ordering::Relaxed))),
            target_dir: self.scratch.target_dir().to_owned(),
            run,
            runner: self.runner.clone(),
            runner_variable: self.runner_variable.clone(),
        };
        let mut command = self.command(Profile::Lean, Features::Chosen, targets);
        orders.install(&mut command)?;
        let outcome = self.run(
            command.arg("--no-fail-fast").arg("--").args(&self.suite.test_args),
            limits,
            self.confinement(),
        )?;
        Ok((outcome, orders.collect()?))
    }

    // RUSTFLAGS is left alone: setting it would switch off the flags in the user's configuration.
    fn command(&self, profile: Profile, features: Features, targets: &Targets) -> Command {
        let (mut command, suite) = (process::keyless("cargo"), &self.suite);
        command
            .current_dir(&self.cwd)
            .args(["test", "--message-format=json", "--color=never", "--manifest-path"])
            .arg(&self.manifest);
        command
            .env("CARGO_TARGET_DIR", self.scratch.target_dir())
            .env("CARGO_BUILD_BUILD_DIR", self.scratch.target_dir());
        // Resolving a backtrace takes far longer than most tests.
        command
            .env("RUST_BACKTRACE", "0")
            .env("TMPDIR", self.temp.path())
            .arg(format!("--jobs={}", self.jobs));
        command.env(switch::VARIABLE, Setting::Trace.encode(&self.build_log()));
        command.envs(self.toolchain.iter().map(|name| ("RUSTUP_TOOLCHAIN", name)));
        for (name, id) in &self.members {
            command.args(["--package", id]);
            if profile == Profile::Lean {
                command.arg(format!("--config=profile.test.package.{name}.debug=\"line-tables-only\""));
            }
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
        match targets {
            Targets::Suite => command.args(suite.no_doctests.then_some("--tests")),
            Targets::Library => command.arg("--lib"),
            Targets::Binary(name) => command.args(["--bin", name]),
            Targets::Integration(name) => command.args(["--test", name]),
        };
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
        let done = self.sandbox.run(command, limits, confinement)?;
        let (mut diagnostics, mut test_programs, mut built, mut output) =
            (Vec::new(), HashMap::new(), false, String::new());
        for line in done.stdout.lines() {
            // Once the build has finished, every line is a test's, whatever it looks like.
            match serde_json::from_str(if built { "" } else { line }) {
                Ok(Message::CompilerMessage(message)) => {
                    let diagnostic = Diagnostic::from_rustc(message.message, self.scratch.root());
                    diagnostics.extend(diagnostic.filter(|new| !diagnostics.contains(new)));
                }
                Ok(Message::CompilerArtifact(artifact)) if artifact.profile.test => {
                    test_programs.extend(artifact.executable.clone().map(|path| (path.into(), artifact)));
                }
                Ok(Message::BuildFinished(finished)) => built = finished.success,
                Ok(_) => {}
                Err(_) => output.extend([line, "\n"]),
            }
        }
        Ok(Outcome { done, diagnostics, test_programs, built, output })
    }
}
