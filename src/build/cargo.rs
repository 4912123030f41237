//! Spells cargo's command lines, and knows how the user has configured it.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use super::Scratch;
use crate::project::{Suite, Workspace, folder};
use crate::sys::{self, Limits};

const THREADS: &str = "RUST_TEST_THREADS";

pub struct Cargo {
    pub suite: Suite,
    /// The name and the package id of each member whose tests are built. With none, all are.
    pub members: Vec<(String, String)>,
    /// A compiler cache needs its daemon and its folder, which the sandbox withholds.
    pub has_compiler_cache: bool,
    /// The user runs the tests on one thread, so they may not run side by side at all.
    pub one_thread: bool,
    /// The user's flags for rustc turn optimisation on, whatever the profile says.
    pub optimises: bool,
    /// The user's target runner, if there is one, and the variable that overrides it.
    pub runner: Vec<OsString>,
    pub runner_variable: String,
    /// What `rustup override` chose for the real folder, which says nothing about the copy.
    toolchain: Option<String>,
    cwd: PathBuf,
    manifest: PathBuf,
    target_dir: PathBuf,
    jobs: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Profile {
    /// Exactly what the user's `cargo test` builds.
    Plain,
    /// Less debug information for the suite's packages. It links faster, and since cargo keeps the
    /// two apart, neither build spoils the other's incremental state.
    Lean,
    /// No debug information, for builds whose backtraces nobody reads.
    Quick,
    /// No incremental state either. That is quickest for one build of a small suite.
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
    /// `package` is the folder of the manifest to start from.
    pub(super) fn new(
        workspace: &Workspace,
        scratch: &Scratch,
        suite: &Suite,
        package: &Path,
        jobs: usize,
    ) -> Result<Self> {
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
        let rustup = sys::run(
            sys::keyless("rustup").args(["show", "active-toolchain"]).current_dir(&workspace.dir),
            Limits::WIDE,
        );
        let toolchain =
            rustup.ok().and_then(|done| Some(done.stdout.split_once(" (directory override")?.0.to_owned()));
        // By path, since a published copy of a member may be among its own dev-dependencies.
        let member = |name: &String| {
            let url = url::Url::from_file_path(scratch.copy_of(&folder(workspace.package(name)?)));
            Ok((name.clone(), format!("path+{}#{name}", url.ok().context("the scratch folder has no URL")?)))
        };
        Ok(Self {
            suite: suite.clone(),
            members: suite.packages.iter().map(member).collect::<Result<_>>()?,
            has_compiler_cache: (config.build.rustc_wrapper.as_ref())
                .is_some_and(|wrapper| wrapper.to_string_lossy().contains("cache")),
            one_thread,
            optimises: (config.rustflags(&triple)?.iter().flat_map(|flags| &flags.flags))
                .any(|flag| flag == "-O" || flag.contains("opt-level")),
            runner: runner.unwrap_or_default(),
            runner_variable: format!(
                "CARGO_TARGET_{}_RUNNER",
                triple.triple().to_uppercase().replace(['-', '.'], "_")
            ),
            toolchain,
            manifest: scratch.copy_of(package).join("Cargo.toml"),
            target_dir: scratch.target_dir().to_owned(),
            cwd,
            jobs,
        })
    }

    /// `cargo test`, to which flags may yet be added.
    pub fn test(&self, profile: Profile, features: Features, targets: &Targets) -> Command {
        let mut command = self.command("test", profile, features);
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
    pub fn command(&self, subcommand: &str, profile: Profile, features: Features) -> Command {
        let mut command = sys::keyless("cargo");
        command.current_dir(&self.cwd).args([subcommand, "--message-format=json", "--color=never"]);
        command.arg("--manifest-path").arg(&self.manifest).arg(format!("--jobs={}", self.jobs));
        command.env("CARGO_TARGET_DIR", &self.target_dir).env("CARGO_BUILD_BUILD_DIR", &self.target_dir);
        // Resolving a backtrace takes far longer than most tests.
        command.env("RUST_BACKTRACE", "0");
        command.envs(self.toolchain.iter().map(|name| ("RUSTUP_TOOLCHAIN", name)));
        let units = format!("codegen-units={}", self.jobs);
        let settings = match profile {
            Profile::Plain => &[][..],
            Profile::Lean => &["debug=\"line-tables-only\""],
            Profile::Quick => &["debug=0", "strip=\"debuginfo\""],
            Profile::Bare => &["debug=0", "strip=\"debuginfo\"", "incremental=false", &units],
        };
        for (name, id) in &self.members {
            command.args(["--package", id]);
            command.args(
                settings.iter().map(|setting| format!("--config=profile.test.package.{name}.{setting}")),
            );
        }
        let suite = &self.suite;
        let chosen = features == Features::Chosen;
        command
            .args(suite.features.iter().filter(|_| chosen).map(|features| format!("--features={features}")));
        let switches = [
            (chosen && suite.all_features, "--all-features"),
            (chosen && suite.no_default_features, "--no-default-features"),
            (suite.offline, "--offline"),
            (suite.locked, "--locked"),
            (self.members.is_empty(), "--workspace"),
        ];
        command.args(switches.iter().filter(|(on, _)| *on).map(|(_, flag)| flag));
        command
    }
}
