//! Reads the arguments that the user wants cargo to get. Each must be known, since it may choose the suite.

use clap::Parser;

use crate::project::{Suite, TestTool};

/// The arguments of `cargo test` and `cargo nextest run`.
#[derive(Parser)]
#[command(no_binary_name = true, disable_help_flag = true, args_override_self = true)]
pub struct CargoArgs {
    #[arg(long, short)]
    package: Vec<String>,
    #[arg(long, alias = "all")]
    pub workspace: bool,
    #[arg(long)]
    pub exclude: Vec<String>,
    #[arg(long, short = 'F')]
    features: Vec<String>,
    #[arg(long)]
    all_features: bool,
    #[arg(long)]
    no_default_features: bool,
    #[arg(long, short)]
    release: bool,
    /// Under nextest it names one of nextest's own.
    #[arg(long, short = 'P')]
    profile: Option<String>,
    #[arg(long)]
    cargo_profile: Option<String>,
    #[arg(long)]
    offline: bool,
    #[arg(long)]
    locked: bool,
    #[arg(long)]
    frozen: bool,
    #[command(flatten)]
    targets: TargetArgs,
    #[command(flatten)]
    nextest: NextestArgs,
    #[command(flatten)]
    _ignored: IgnoredArgs,

    #[arg(long)]
    target: Option<String>,
    #[arg(long)]
    config: Vec<String>,
    #[arg(short = 'Z')]
    unstable: Vec<String>,
    #[arg(long)]
    ignore_rust_version: bool,
    #[arg(long, aliases = ["manifest-path", "artifact-dir", "lockfile-path"])]
    target_dir: Option<String>,

    filters: Vec<String>,
    #[arg(last = true)]
    test_args: Vec<String>,
}

#[derive(clap::Args)]
struct TargetArgs {
    #[arg(long)]
    lib: bool,
    #[arg(long)]
    doc: bool,
    #[arg(long)]
    bins: bool,
    #[arg(long)]
    tests: bool,
    #[arg(long)]
    examples: bool,
    #[arg(long)]
    benches: bool,
    #[arg(long)]
    all_targets: bool,
    #[arg(long)]
    bin: Vec<String>,
    #[arg(long)]
    test: Vec<String>,
    #[arg(long)]
    example: Vec<String>,
    #[arg(long)]
    bench: Vec<String>,
}

#[derive(clap::Args)]
struct NextestArgs {
    #[arg(long, short = 'E', alias = "filter-expr")]
    filterset: Vec<String>,
    #[arg(long)]
    ignore_default_filter: bool,
    #[arg(long, value_parser = ["default", "only", "ignored-only", "all"])]
    run_ignored: Option<String>,
    #[arg(long)]
    test_threads: Option<String>,
}

/// They change what is printed or how long it takes, and no verdict.
#[derive(clap::Args)]
struct IgnoredArgs {
    #[arg(long = "no-fail-fast", aliases = ["fail-fast", "no-capture", "nocapture", "keep-going", "hide-progress-bar"])]
    _switch: bool,
    #[arg(long = "quiet", short = 'q')]
    _quiet: bool,
    #[arg(long = "verbose", short = 'v', action = clap::ArgAction::Count)]
    _verbose: u8,
    #[arg(
        long = "jobs",
        short = 'j',
        aliases = ["build-jobs", "color", "message-format", "retries", "max-fail", "no-tests", "status-level", "final-status-level"],
    )]
    _setting: Vec<String>,
}

impl CargoArgs {
    pub fn objection(&self, tool: TestTool) -> Option<String> {
        let moves_or_wraps = |setting: &&String| {
            let key = setting.split_once('=').map(|(key, _)| key.trim());
            key.is_none_or(|key| key.ends_with("runner") || key.ends_with("-dir"))
        };
        if self.target_dir.is_some() {
            Some(
                "a path for cargo would lead it out of the sandboxed copy. Leave that argument out."
                    .to_owned(),
            )
        } else if let Some(setting) = self.config.iter().find(moves_or_wraps) {
            Some(format!(
                "`--config {setting}` could get around the sandbox. Put it into .cargo/config.toml."
            ))
        } else {
            let NextestArgs { filterset, run_ignored, test_threads, .. } = &self.nextest;
            let is_for_nextest = !filterset.is_empty() || run_ignored.is_some() || test_threads.is_some();
            (is_for_nextest && tool != TestTool::Nextest).then(|| {
                "it holds an argument of nextest's. Give --test-tool nextest, or leave that out.".to_owned()
            })
        }
    }

    /// Adds all but `--workspace` and `--exclude`, which may come from different places and hold together.
    pub fn add_to(self, suite: &mut Suite) {
        let each = |flag: &'static str, values: Vec<String>| {
            values.into_iter().map(move |value| format!("{flag}={value}"))
        };
        let those_on = |flags: &[(bool, &str)]| {
            Vec::from_iter(flags.iter().filter(|(on, _)| *on).map(|(_, flag)| flag.to_string()))
        };
        suite.packages.extend(self.package);
        suite.features.extend(self.features);
        suite.all_features |= self.all_features;
        suite.no_default_features |= self.no_default_features;
        suite.offline |= self.offline || self.frozen;
        suite.locked |= self.locked || self.frozen;

        let (of_cargo, of_nextest) = match suite.test_tool {
            TestTool::Cargo => (self.profile, None),
            TestTool::Nextest => (self.cargo_profile, self.profile),
        };
        suite.profile = suite.profile.take().or(of_cargo).or(self.release.then(|| "release".to_owned()));
        let NextestArgs { filterset, ignore_default_filter, run_ignored, test_threads } = self.nextest;
        suite
            .nextest_args
            .extend(each("--profile", Vec::from_iter(of_nextest)).chain(each("--filterset", filterset)));
        suite.nextest_args.extend(those_on(&[(ignore_default_filter, "--ignore-default-filter")]));

        let TargetArgs { lib, doc, bins, tests, examples, benches, all_targets, bin, test, example, bench } =
            self.targets;
        suite.targets.extend(those_on(&[
            (lib, "--lib"),
            (doc, "--doc"),
            (bins, "--bins"),
            (tests, "--tests"),
            (examples, "--examples"),
            (benches, "--benches"),
            (all_targets, "--all-targets"),
        ]));
        suite.targets.extend(
            each("--bin", bin)
                .chain(each("--test", test))
                .chain(each("--example", example))
                .chain(each("--bench", bench)),
        );

        suite
            .cargo_args
            .extend(each("--target", Vec::from_iter(self.target)).chain(each("--config", self.config)));
        suite.cargo_args.extend(self.unstable.iter().map(|flag| format!("-Z{flag}")));
        suite.cargo_args.extend(those_on(&[(self.ignore_rust_version, "--ignore-rust-version")]));

        let ignored = run_ignored.as_deref().unwrap_or("default");
        suite.test_args.extend(self.filters.into_iter().chain(self.test_args).chain(those_on(&[
            (ignored.ends_with("only"), "--ignored"),
            (ignored == "all", "--include-ignored"),
            (test_threads.is_some_and(|threads| threads == "1"), "--test-threads=1"),
        ])));
    }
}
