//! The flags that commands share.

use std::num::{NonZeroU32, NonZeroU64};
use std::path::PathBuf;

use clap::Args;

use crate::harden::Choice;
use crate::judge::Engine;
use crate::llm::ProviderKind;
use crate::project::{Suite, TestTool, TimeLimit};
use crate::run::Vigilance;
use crate::search::Effort;
use crate::store::{Earlier, Gates, Shard};
use crate::sys::SandboxOptions;

#[derive(Args)]
pub struct ScopeArgs {
    /// A folder of the cargo project
    #[arg(default_value = ".")]
    pub dir: PathBuf,
    /// A file (src/parse.rs), a module path (parse::number) or a glob; may repeat [default: those in crucible.toml, or else all]
    #[arg(long, value_name = "FILE")]
    pub module: Vec<String>,
    /// Take every module of every member, not only of those that `cargo test` takes here
    #[arg(long, conflicts_with_all = ["module", "package"])]
    pub workspace: bool,
    /// Leave out the files that fit this path, folder or glob; may repeat
    #[arg(long, value_name = "GLOB")]
    pub exclude: Vec<String>,
    /// Only the lines changed since a git revision, or by a diff (`-` for standard input)
    #[arg(long, value_name = "REV|FILE")]
    pub in_diff: Option<String>,
    /// Run only this package's tests [default: the module's package and the members that depend on it]
    #[arg(long, short, value_name = "NAME", help_heading = "Which tests run")]
    package: Vec<String>,
    /// Features to turn on
    #[arg(long, short = 'F', help_heading = "Which tests run")]
    features: Vec<String>,
    /// Turn on every feature
    #[arg(long, help_heading = "Which tests run")]
    all_features: bool,
    /// Turn off the default features
    #[arg(long, help_heading = "Which tests run")]
    no_default_features: bool,
    /// Leave out the doctests
    #[arg(long, help_heading = "Which tests run")]
    no_doctests: bool,
    /// Only the unit tests of libraries, as with `cargo test --lib`
    #[arg(long, help_heading = "Which tests run")]
    lib: bool,
    /// Build with this cargo profile
    #[arg(long, value_name = "NAME", help_heading = "Which tests run")]
    profile: Option<String>,
    /// One more argument for `cargo test` or `cargo nextest run`; may repeat
    #[arg(
        long,
        short = 'C',
        value_name = "ARG",
        allow_hyphen_values = true,
        help_heading = "Which tests run"
    )]
    cargo_arg: Vec<String>,
    /// How the tests are run [default: cargo]
    #[arg(long, value_name = "TOOL", help_heading = "Which tests run")]
    pub test_tool: Option<TestTool>,
    /// Keep cargo off the network
    #[arg(long, help_heading = "Which tests run")]
    offline: bool,
    /// Require that Cargo.lock is up to date
    #[arg(long, help_heading = "Which tests run")]
    locked: bool,
    /// The time limit for a run of tests under a mutant [default: 10 s plus five times the original's]
    #[arg(long, value_name = "SECONDS", help_heading = "Which tests run", value_parser = seconds)]
    timeout: Option<f64>,
    #[command(flatten)]
    sandbox: SandboxArgs,
    /// Arguments for the test programs, such as `--skip slow`
    #[arg(last = true, value_name = "TEST-ARGS")]
    test_args: Vec<String>,
}

impl ScopeArgs {
    /// What the flags alone say. Its `cargo_args` are as they were typed.
    pub fn typed_suite(&self) -> Suite {
        Suite {
            packages: self.package.clone(),
            features: self.features.clone(),
            all_features: self.all_features,
            no_default_features: self.no_default_features,
            no_doctests: self.no_doctests || self.lib,
            lib: self.lib,
            offline: self.offline,
            locked: self.locked,
            profile: self.profile.clone(),
            cargo_args: self.cargo_arg.clone(),
            time_limit: TimeLimit { timeout: self.timeout, ..TimeLimit::default() },
            test_args: self.test_args.clone(),
            sandbox: self.sandbox.options(),
            ..Suite::default()
        }
    }
}

#[derive(Args)]
pub struct SandboxArgs {
    /// A folder outside the project that tests may write to; they then run one at a time
    #[arg(long, value_name = "DIR", help_heading = "The sandbox", value_parser = existing)]
    allow_write: Vec<PathBuf>,
    /// A variable that generated tests and their build may see
    #[arg(long, value_name = "NAME", help_heading = "The sandbox")]
    allow_env: Vec<String>,
    /// Your own tests may reach the machine's network and sockets, under a mutant too; they then run one at a time
    #[arg(long, help_heading = "The sandbox")]
    allow_network: bool,
    /// Run everything with your own rights [env: CRUCIBLE_NO_SANDBOX=1]
    #[arg(long, help_heading = "The sandbox")]
    no_sandbox: bool,
}

impl SandboxArgs {
    pub fn options(&self) -> SandboxOptions {
        SandboxOptions {
            no_sandbox: self.no_sandbox,
            allow_network: self.allow_network,
            allow_write: self.allow_write.clone(),
            allow_env: self.allow_env.clone(),
        }
    }
}

#[derive(Args)]
pub struct PlaceArg {
    /// Where new tests go: `auto` (where the crate keeps such tests), `inline`, or a file
    #[arg(long, default_value = "auto", value_name = "auto|inline|FILE", value_parser = place)]
    pub place: Choice,
}

#[derive(Args)]
pub struct GateArgs {
    /// Exit 1 if a module's score is below this
    #[arg(long, value_name = "PCT", value_parser = percentage)]
    fail_under: Option<f64>,
    /// Name the survivors that are new since an earlier run. A model is not asked again about those that it could not kill there
    #[arg(long, value_name = "RUN")]
    compare: Option<PathBuf>,
    /// Exit 1 if a survivor is new since the run of --compare
    #[arg(long, requires = "compare")]
    ratchet: bool,
    /// Write the score as a shields.io endpoint
    #[arg(long, value_name = "FILE")]
    badge: Option<PathBuf>,
}

impl GateArgs {
    pub fn vigilance(&self) -> Vigilance {
        if self.ratchet { Vigilance::ForRatchet } else { Vigilance::Usual }
    }

    pub fn read(&self) -> anyhow::Result<Gates> {
        Ok(Gates {
            by_audit: false,
            fail_under: self.fail_under,
            badge: self.badge.as_deref().map(std::path::absolute).transpose()?,
            earlier: self.compare.as_deref().map(|run| Earlier::read(run, self.ratchet)).transpose()?,
        })
    }
}

#[derive(Args)]
pub struct ScoreArgs {
    #[command(flatten)]
    pub gates: GateArgs,
    /// Judge only this share of the mutants, counted from 0; `merge` joins the shards
    #[arg(long, value_name = "K/N")]
    pub shard: Option<Shard>,
    /// Judge these mutants in place of ours: `cargo mutants --list --json`, or a Stryker report
    #[arg(long, value_name = "FILE")]
    pub mutants: Option<PathBuf>,
    /// Judge only the mutant with this id, which may be cut to four characters; may repeat
    #[arg(long, value_name = "ID", value_delimiter = ',', conflicts_with = "shard")]
    pub mutant: Vec<String>,
    /// Judge only the survivors of the last run
    #[arg(long, conflicts_with_all = ["shard", "mutant"])]
    pub survivors: bool,
    /// How mutants are built
    #[arg(long, default_value = "auto")]
    pub engine: Engine,
    /// Judge every mutant again, whatever earlier runs have stored
    #[arg(long)]
    pub fresh: bool,
    #[command(flatten)]
    pub scope: ScopeArgs,
}

#[derive(Args)]
pub struct HardenArgs {
    /// The most rounds in which a model is shown the survivors (as the Critic) [default: 5]
    #[arg(long, value_name = "N", help_heading = "Models")]
    pub rounds: Option<u32>,
    /// Stop after this many Critic rounds in a row without a kill [default: 2]
    #[arg(long, value_name = "N", help_heading = "Models")]
    pub dry_rounds: Option<NonZeroU32>,
    /// Never spend more than this many US dollars
    #[arg(long, value_name = "USD", value_parser = dollars, help_heading = "Models")]
    pub budget: Option<f64>,
    #[command(flatten)]
    pub place: PlaceArg,
    /// Seeds the search; the same seed gives the same patch
    #[arg(long, default_value_t = Effort::default().seed, value_name = "N")]
    pub seed: u64,
    /// The most inputs that the search tries; it may try half as many more by varying your tests
    #[arg(long, default_value_t = Effort::default().inputs, value_name = "N", value_parser = inputs)]
    pub inputs: usize,
    /// Do not search for example inputs to show to the Critic
    #[arg(long, help_heading = "Models")]
    pub no_witnesses: bool,
    /// Do not ask the Critic to tidy the patch at the end
    #[arg(long, help_heading = "Models")]
    pub no_tidy: bool,
    /// Show the Tester signatures and docs, and no body
    #[arg(long, help_heading = "Models")]
    pub blind: bool,
    /// Apply the patch to the working tree
    #[arg(long)]
    pub apply: bool,
    #[command(flatten)]
    pub score: ScoreArgs,
    #[command(flatten)]
    pub models: ModelArgs,
    #[command(flatten)]
    pub adversary: AdversaryArgs,
}

impl HardenArgs {
    /// The given flags that only a Critic round reads.
    pub fn for_critic_rounds(&self) -> impl Iterator<Item = &'static str> {
        // A Critic that is named alone is the Tester too.
        let critic = self.models.tester.and(self.models.critic).filter(|kind| *kind != ProviderKind::None);
        [
            ("--rounds", self.rounds.is_some()),
            ("--dry-rounds", self.dry_rounds.is_some()),
            ("--critic", critic.is_some()),
        ]
        .into_iter()
        .filter_map(|(flag, is_given)| is_given.then_some(flag))
    }
}

#[derive(Args)]
pub struct ReproArgs {
    /// The bug report, as text
    #[arg(long, value_name = "FILE")]
    pub report: PathBuf,
    /// A commit that has the bug
    #[arg(long, value_name = "REV")]
    pub before: String,
    /// The commit with the fix
    #[arg(long, value_name = "REV", conflicts_with = "in_diff")]
    pub after: String,
    /// Never spend more than this many US dollars
    #[arg(long, value_name = "USD", value_parser = dollars)]
    pub budget: Option<f64>,
    #[command(flatten)]
    pub place: PlaceArg,
    #[command(flatten)]
    pub scope: ScopeArgs,
    #[command(flatten)]
    pub models: ModelArgs,
}

#[derive(Args)]
#[command(next_help_heading = "Models")]
pub struct ModelArgs {
    /// The Tester writes the first tests, without seeing the mutants. It is the Critic too, unless that is named [default: search]
    #[arg(long, value_name = "PROVIDER")]
    pub tester: Option<ProviderKind>,
    /// The Tester's model
    #[arg(long, value_name = "NAME")]
    pub tester_model: Option<String>,
    /// The base URL of the Tester's server, as its vendor's SDK takes it
    #[arg(long, value_name = "URL")]
    pub tester_url: Option<String>,
    /// The shell command for `command`, or the executable for `claude-cli`
    #[arg(long, value_name = "COMMAND")]
    pub tester_command: Option<String>,
    /// The cap on each of the Tester's replies [default: 32000; at first 4096 for a local model]
    #[arg(long, value_name = "N")]
    pub tester_max_tokens: Option<NonZeroU64>,
    /// The Critic is shown the survivors, and writes tests for them. It is the Tester too, unless that is named
    #[arg(long, value_name = "PROVIDER", hide_possible_values = true)]
    pub critic: Option<ProviderKind>,
    /// The Critic's model
    #[arg(long, value_name = "NAME")]
    pub critic_model: Option<String>,
    /// Like --tester-url
    #[arg(long, value_name = "URL")]
    pub critic_url: Option<String>,
    /// Like --tester-command
    #[arg(long, value_name = "COMMAND")]
    pub critic_command: Option<String>,
    /// Like --tester-max-tokens
    #[arg(long, value_name = "N")]
    pub critic_max_tokens: Option<NonZeroU64>,
    /// Take the replies that this run has; a provider that is named beside it is asked only for the rest
    #[arg(long, value_name = "RUN")]
    pub replay: Option<PathBuf>,
    /// Prices that add to or replace the built-in ones
    #[arg(long, value_name = "FILE")]
    pub prices: Option<PathBuf>,
    /// A folder of templates that replace the built-in prompts
    #[arg(long, value_name = "DIR")]
    pub prompts: Option<PathBuf>,
}

#[derive(Args, Default)]
#[command(next_help_heading = "The Adversary")]
pub struct AdversaryArgs {
    /// The Adversary is a model that writes realistic defects, which get a score of their own [default: none]
    #[arg(long, value_name = "PROVIDER", hide_possible_values = true)]
    pub adversary: Option<ProviderKind>,
    /// What its defects should be about, such as "a refund is paid twice"
    #[arg(long, value_name = "TEXT", requires = "adversary")]
    pub concern: Option<String>,
    /// How often it is asked [default: 2; 1 with no Critic]
    #[arg(long, value_name = "N", requires = "adversary")]
    pub adversary_rounds: Option<NonZeroU32>,
    /// The Adversary's model
    #[arg(long, value_name = "NAME", requires = "adversary")]
    pub adversary_model: Option<String>,
    /// Like --tester-url
    #[arg(long, value_name = "URL", requires = "adversary")]
    pub adversary_url: Option<String>,
    /// Like --tester-command
    #[arg(long, value_name = "COMMAND", requires = "adversary")]
    pub adversary_command: Option<String>,
    /// Like --tester-max-tokens
    #[arg(long, value_name = "N", requires = "adversary")]
    pub adversary_max_tokens: Option<NonZeroU64>,
}

fn place(text: &str) -> Result<Choice, String> {
    match text {
        "auto" => Ok(Choice::Auto),
        "inline" => Ok(Choice::Inline),
        file if file.ends_with(".rs") => Ok(Choice::File(file.into())),
        _ => Err("give `auto`, `inline` or a .rs file".to_owned()),
    }
}

fn percentage(text: &str) -> Result<f64, &'static str> {
    text.trim_end_matches('%')
        .parse()
        .ok()
        .filter(|value| (0.0..=100.0).contains(value))
        .ok_or("give a number from 0 to 100")
}

fn seconds(text: &str) -> Result<f64, &'static str> {
    text.trim_end_matches('s')
        .parse()
        .ok()
        .filter(|value| (0.1..=86_400.0).contains(value))
        .ok_or("give seconds, from 0.1 to 86400")
}

fn existing(text: &str) -> Result<PathBuf, String> {
    std::fs::canonicalize(text).map_err(|error| format!("{error}; give a folder or file that exists"))
}

fn inputs(text: &str) -> Result<usize, &'static str> {
    text.replace(['_', ','], "")
        .parse()
        .ok()
        .filter(|count| (1..=100_000_000).contains(count))
        .ok_or("give a number from 1 to 100000000")
}

pub fn dollars(text: &str) -> Result<f64, &'static str> {
    text.trim_start_matches('$')
        .parse()
        .ok()
        .filter(|value: &f64| value.is_finite() && *value >= 0.0)
        .ok_or("give US dollars, such as 2.50")
}
