//! Spells cargo's command lines, and knows how the user has configured it.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use cargo_metadata::Package;

use super::{Scratch, frameworks};
use crate::error::refuse;
use crate::project::{CargoConfig, Suite, Workspace, build_script_has};
use crate::sys::{self, Limits};

const THREADS: &str = "RUST_TEST_THREADS";
/// The minor version of the first Rust with `debug = "line-tables-only"`.
const OLDEST_RUST: u32 = 71;

pub struct Cargo {
    pub suite: Suite,
    /// The name and the package id of each member whose tests are built. With none, all are.
    pub members: Vec<(String, String)>,
    /// Each of the suite's features, with the names of the workspace's members for which cargo takes it.
    features: Vec<(String, Vec<String>)>,
    /// A compiler cache needs its daemon and its folder, which the sandbox withholds.
    pub has_compiler_cache: bool,
    /// The user runs the tests on one thread, so they may not run side by side at all.
    pub one_thread: bool,
    /// The user's flags for rustc turn optimisation on, whatever the profile says.
    pub optimises: bool,
    /// The user's target runner, if there is one, and the variable that overrides it.
    pub runner: Vec<OsString>,
    pub runner_variable: String,
    /// The user's flags for rustc and one that caps lints, encoded as cargo takes them.
    capped_rustflags: Option<String>,
    /// What `rustup override` chose for the real folder, which says nothing about the copy.
    toolchain: Option<String>,
    for_test_libraries: Vec<(&'static str, OsString)>,
    cwd: PathBuf,
    manifest: PathBuf,
    target_dir: PathBuf,
    /// Left to itself, cargo might build somewhere else than in `target_dir`.
    has_own_target_dir: bool,
    /// The members whose build script asks whether there is debug information, so that it must stay as it is.
    readers_of_debug: Vec<String>,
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
    /// The suite's packages without debug assertions and overflow checks, as under `--release`.
    Unchecked,
    /// With both, whatever the user's profile says.
    Checked,
}

#[derive(Clone, PartialEq)]
pub enum Features {
    /// The features that the user's flags choose.
    Chosen,
    /// One member is built by itself, with none but these. Its dependents would turn others on.
    Only { member: String, names: Vec<String> },
}

/// Which test programs to build or run.
#[derive(Clone, Debug, PartialEq)]
pub enum Targets {
    Suite,
    /// The suite without its doctests.
    Programs,
    /// Every target that holds tests, whichever the user has chosen.
    AllPrograms,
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
        require_recent_rust(workspace)?;
        let target = suite.cargo_args.iter().find_map(|arg| arg.strip_prefix("--target="));
        let config = CargoConfig::load(&cwd, target)?;
        let one_thread =
            std::env::var_os(THREADS).or(config.test_threads).is_some_and(|threads| threads == "1")
                || format!("{}=", suite.test_args.join("=")).contains("--test-threads=1=");
        let rustup = sys::run(
            sys::keyless("rustup").args(["show", "active-toolchain"]).current_dir(&workspace.dir),
            Limits::WIDE,
        );
        let toolchain =
            rustup.ok().and_then(|done| Some(done.stdout.split_once(" (directory override")?.0.to_owned()));
        let member = |name: &String| Ok((name.clone(), scratch.package_id(workspace.package(name)?)?));
        let with_owners = |feature: &str| {
            let owners = workspace.packages.iter().filter(|package| takes_feature(package, feature));
            (feature.to_owned(), owners.map(|package| package.name.to_string()).collect())
        };
        let features = suite.features.iter().flat_map(|list| list.split([',', ' ']));
        Ok(Self {
            suite: suite.clone(),
            features: features.filter(|name| !name.is_empty()).map(with_owners).collect(),
            members: suite.packages.iter().map(member).collect::<Result<_>>()?,
            has_compiler_cache: config
                .rustc_wrapper
                .is_some_and(|wrapper| wrapper.to_string_lossy().contains("cache")),
            one_thread,
            optimises: config.rustflags.iter().any(|flag| flag == "-O" || flag.contains("opt-level")),
            runner: config.runner,
            runner_variable: format!(
                "CARGO_TARGET_{}_RUNNER",
                config.triple.to_uppercase().replace(['-', '.'], "_")
            ),
            capped_rustflags: suite
                .cap_lints
                .then(|| [config.rustflags, vec!["--cap-lints=warn".to_owned()]].concat().join("\x1f")),
            toolchain,
            for_test_libraries: frameworks::variables(workspace, scratch.root()),
            manifest: scratch.copy_of(package).join("Cargo.toml"),
            target_dir: scratch.target_dir().to_owned(),
            has_own_target_dir: config.sets_target_dir
                || *scratch.target_dir() != scratch.root().join("target"),
            readers_of_debug: (workspace.packages.iter())
                .filter(|package| build_script_has(package, &["\"DEBUG\""]))
                .map(|package| package.name.to_string())
                .collect(),
            cwd,
            jobs,
        })
    }

    /// `cargo test`, to which flags may yet be added.
    pub fn test(&self, profile: Profile, features: &Features, targets: &Targets) -> Command {
        let mut command = self.command("test", profile, features);
        match targets {
            Targets::Suite | Targets::Programs if self.suite.lib => command.arg("--lib"),
            Targets::Suite if !self.suite.targets.is_empty() => command.args(&self.suite.targets),
            Targets::Programs if self.suite.no_doctests && !self.suite.targets.is_empty() => {
                command.args(&self.suite.targets)
            }
            Targets::Suite => command.args(self.suite.no_doctests.then_some("--tests")),
            Targets::Programs | Targets::AllPrograms => command.arg("--tests"),
            Targets::Doctests => command.arg("--doc"),
            Targets::Library => command.arg("--lib"),
            Targets::Binary(name) => command.args(["--bin", name]),
            Targets::Integration(name) => command.args(["--test", name]),
        };
        command
    }

    /// `cargo clippy` on the tests of these targets. No lint is an error, so that an old one hides no new one.
    pub fn clippy(&self, targets: &Targets) -> Command {
        let mut command = self.command("clippy", Profile::Plain, &Features::Chosen);
        match targets {
            Targets::Integration(name) => command.args(["--test", name]),
            _ => command.arg("--tests"),
        };
        command.args(["--no-deps", "--", "--cap-lints=warn"]);
        command
    }

    /// `cargo nextest list`, on the build that plain `cargo test` makes.
    pub fn nextest_list(&self) -> Command {
        let mut command = self.in_the_copy(&["nextest", "list"]);
        command.args(self.suite.profile.iter().map(|name| format!("--cargo-profile={name}")));
        command
            .args(self.suite.lib.then_some("--lib"))
            .args(&self.suite.targets)
            .args(&self.suite.nextest_args);
        command.args(self.members.iter().map(|(_, id)| format!("--package={id}")));
        self.add_suite(&mut command, &Features::Chosen);
        command
    }

    fn in_the_copy(&self, subcommand: &[&str]) -> Command {
        let mut command = sys::keyless("cargo");
        command.current_dir(&self.cwd).args(subcommand).args(["--message-format=json", "--color=never"]);
        command.arg("--manifest-path").arg(&self.manifest);
        command.arg("--target-dir").arg(&self.target_dir).env("CARGO_BUILD_BUILD_DIR", &self.target_dir);
        // A test that calls cargo inherits this, and would no longer find a fixture's binary in the fixture's folder.
        command.envs(self.has_own_target_dir.then_some(("CARGO_TARGET_DIR", &self.target_dir)));
        // Resolving a backtrace takes far longer than most tests. And cargo must say when it starts a test program.
        command.env("RUST_BACKTRACE", "0").env("CARGO_TERM_QUIET", "false");
        command.envs(self.toolchain.iter().map(|name| ("RUSTUP_TOOLCHAIN", name)));
        command.envs(self.for_test_libraries.iter().cloned());
        // Otherwise the flags are left alone: the variable switches off those in the user's configuration.
        if let Some(flags) = &self.capped_rustflags {
            command.env("CARGO_ENCODED_RUSTFLAGS", flags).env("CARGO_BUILD_WARNINGS", "warn");
        }
        command
    }

    pub fn command(&self, subcommand: &str, profile: Profile, features: &Features) -> Command {
        let mut command = self.in_the_copy(&[subcommand]);
        command
            .arg(format!("--jobs={}", self.jobs))
            .args(self.suite.profile.iter().map(|name| format!("--profile={name}")));
        // From 1.99 on, cargo keeps no incremental state where `CI` is set. We build one crate many times.
        let is_unasked = std::env::var_os("CARGO_INCREMENTAL").is_none() && self.suite.profile.is_none();
        if is_unasked && std::env::var_os("CI").is_some() && profile != Profile::Bare {
            command.env("CARGO_INCREMENTAL", "1");
        }
        let base = self.suite.profile.as_deref().unwrap_or("test");
        let units = format!("codegen-units={}", self.jobs);
        let settings = match profile {
            Profile::Plain => &[][..],
            Profile::Lean => &["debug=\"line-tables-only\""],
            Profile::Quick => &["debug=0", "strip=\"debuginfo\""],
            Profile::Bare => &["debug=0", "strip=\"debuginfo\"", "incremental=false", &units],
            Profile::Unchecked => &["debug=0", "debug-assertions=false", "overflow-checks=false"],
            Profile::Checked => &["debug=0", "debug-assertions=true", "overflow-checks=true"],
        };
        let is_built = |name: &String| !matches!(features, Features::Only { member, .. } if member != name);
        for (name, id) in self.members.iter().filter(|(name, _)| is_built(name)) {
            command.args(["--package", id]);
            let is_safe =
                |setting: &&&str| !(setting.starts_with("debug=") && self.readers_of_debug.contains(name));
            let settings = settings.iter().filter(is_safe);
            command.args(settings.map(|setting| format!("--config=profile.{base}.package.{name}.{setting}")));
        }
        self.add_suite(&mut command, features);
        command
    }

    fn add_suite(&self, command: &mut Command, features: &Features) {
        let suite = &self.suite;
        let chosen = *features == Features::Chosen;
        if let Features::Only { names, .. } = features {
            command.arg("--no-default-features").args(names.iter().map(|name| format!("--features={name}")));
        }
        // cargo refuses a feature of members that are not built. It is left to refuse one that no member has.
        let is_built =
            |owner: &String| self.members.is_empty() || self.members.iter().any(|(name, _)| name == owner);
        let wanted = self
            .features
            .iter()
            .filter(|(_, owners)| chosen && (owners.is_empty() || owners.iter().any(is_built)));
        command.args(wanted.map(|(feature, _)| format!("--features={feature}")));
        let switches = [
            (chosen && suite.all_features, "--all-features"),
            (chosen && suite.no_default_features, "--no-default-features"),
            (suite.offline, "--offline"),
            (suite.locked, "--locked"),
            (self.members.is_empty(), "--workspace"),
        ];
        command.args(switches.iter().filter(|(on, _)| *on).map(|(_, flag)| flag)).args(&suite.cargo_args);
    }
}

/// Whether `--features` may name this for the package: one of its own, or one of a dependency.
fn takes_feature(package: &Package, feature: &str) -> bool {
    match feature.split_once('/').map(|(owner, name)| (owner.trim_end_matches('?'), name)) {
        None => package.features.contains_key(feature),
        Some((owner, name)) if package.name == owner => package.features.contains_key(name),
        Some((owner, _)) => {
            package.dependencies.iter().any(|used| used.rename.as_ref().unwrap_or(&used.name) == owner)
        }
    }
}

fn require_recent_rust(workspace: &Workspace) -> Result<()> {
    let release =
        workspace.compiler().and_then(|about| about.lines().find_map(|line| line.strip_prefix("release: ")));
    let minor =
        release.and_then(|release| release.strip_prefix("1.")?.split('.').next()?.parse::<u32>().ok());
    if let Some(minor @ ..OLDEST_RUST) = minor {
        refuse!(
            "this project is built with Rust 1.{minor}, and crucible needs 1.{OLDEST_RUST} or later. Choose a later one for this run, as with RUSTUP_TOOLCHAIN=stable."
        );
    }
    Ok(())
}
