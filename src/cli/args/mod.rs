//! The command line.

mod cargo;
mod examples;
mod flags;

use std::num::NonZeroUsize;
use std::path::PathBuf;

pub use cargo::CargoArgs;
use clap::{Args, Parser, Subcommand, ValueEnum};
pub use flags::{AdversaryArgs, HardenArgs, ModelArgs, ReproArgs, ScopeArgs, ScoreArgs};
use flags::{GateArgs, PlaceArg, SandboxArgs, dollars};

use crate::store::{Gate, Shard};

/// Mutation testing for Rust: finds what your tests miss, and writes tests for it.
///
/// A mutant is a small defect that crucible plants in a copy of your code. It is killed if a test
/// then fails, and a survivor if none does. The score is the share of mutants that are killed.
#[derive(Parser)]
#[command(name = "crucible", bin_name = "crucible", version, after_help = examples::ALL)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// Print one JSON object on standard output
    #[arg(long, global = true)]
    pub json: bool,
    /// With --json: a count in place of each list that grows with the code
    #[arg(long, global = true, requires = "json")]
    pub brief: bool,
    /// Where runs are kept [default: .crucible/runs in the workspace]
    #[arg(long, global = true, value_name = "DIR")]
    pub runs_dir: Option<PathBuf>,
    /// How many tests and compilers run at once [default: the number of cores]
    #[arg(long, short, global = true, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
    /// Log every command that is run
    #[arg(long, short, global = true)]
    pub verbose: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// Check that a file has mutants, that the tests pass, and that a new test would run
    #[command(after_help = examples::SCOPE)]
    Scope {
        #[command(flatten)]
        scope: ScopeArgs,
        #[command(flatten)]
        place: PlaceArg,
    },
    /// Plant defects (mutants), and name those that no test catches (survivors)
    #[command(after_help = examples::SCORE)]
    Score(ScoreArgs),
    /// List the mutants, with no build
    #[command(after_help = examples::LIST)]
    List(ScopeArgs),
    /// Look at one mutant: its change, the tests that run it, and what they lack
    #[command(after_help = examples::SHOW)]
    Show {
        /// Its id, or the first four or more characters of that
        id: String,
        /// Print only a patch that plants it, for `git apply`
        #[arg(long, conflicts_with = "json")]
        diff: bool,
    },
    /// Record in crucible.toml that a survivor may stay; it still counts in the score, but gets no test
    #[command(after_help = examples::ACCEPT)]
    Accept {
        /// Its id, or the first four or more characters of that; several may share one reason
        #[arg(required = true, value_name = "ID")]
        ids: Vec<String>,
        /// Why it needs no test
        #[arg(long, value_name = "TEXT")]
        reason: String,
    },
    /// Write tests that kill the survivors, by a free search or with a model; ends in a patch
    #[command(after_help = examples::HARDEN)]
    Harden(HardenArgs),
    /// Like `harden`, but ask a model only once, without showing it the survivors
    #[command(after_help = examples::ONESHOT)]
    Oneshot(HardenArgs),
    /// Go on with a run that waits for a reply or was cut off
    #[command(after_help = examples::RESUME)]
    Resume {
        /// The run's folder [default: the latest]
        run: Option<PathBuf>,
        /// A new limit for the whole run, in US dollars
        #[arg(long, value_name = "USD", value_parser = dollars)]
        budget: Option<f64>,
        /// Use the URLs, commands and sandbox flags of a run that was copied here
        #[arg(long)]
        trust: bool,
    },
    /// Check every kill of a run again, with a build and a plain `cargo test` for each
    #[command(after_help = examples::VERIFY)]
    Verify {
        /// The run's folder [default: the latest]
        run: Option<PathBuf>,
        #[command(flatten)]
        sandbox: SandboxArgs,
    },
    /// Add a run's tests to the working tree
    #[command(after_help = examples::APPLY)]
    Apply {
        /// The run's folder [default: the latest; with --only, the latest that has those tests]
        run: Option<PathBuf>,
        /// Only this test; may repeat
        #[arg(long, value_name = "NAME", conflicts_with = "except")]
        only: Vec<String>,
        /// All but this test; may repeat
        #[arg(long, value_name = "NAME")]
        except: Vec<String>,
        #[command(flatten)]
        sandbox: SandboxArgs,
    },
    /// Go through a run's suspected bugs and new tests, and add those that you take
    #[command(after_help = examples::REVIEW)]
    Review {
        /// The run's folder [default: the latest]
        run: Option<PathBuf>,
        /// Ask again what was answered before
        #[arg(long)]
        anew: bool,
        #[command(flatten)]
        sandbox: SandboxArgs,
    },
    /// Show a stored run, or the second of two against the first
    #[command(after_help = examples::REPORT)]
    Report(ReportArgs),
    /// Join the parts of a run that was split with --shard into one result and one patch
    #[command(after_help = examples::MERGE)]
    Merge {
        /// Each shard's folder, or a folder that holds them
        #[arg(required = true, value_name = "RUN")]
        runs: Vec<PathBuf>,
        #[command(flatten)]
        gates: GateArgs,
        #[command(flatten)]
        sandbox: SandboxArgs,
    },
    /// Register, run and analyse an experiment that compares ways of writing tests
    #[command(subcommand, after_help = examples::EXPERIMENT)]
    Experiment(ExperimentStep),
    /// Find tests that check nothing, ignored or lost tests, dropped errors and unused code
    #[command(after_help = examples::AUDIT, mut_arg("in_diff", |arg| arg.hide(true)))]
    Audit {
        /// Compare the history since this revision; three of the checks need it
        #[arg(long, value_name = "REV")]
        base: Option<String>,
        /// Only this check; may repeat
        #[arg(long, value_name = "NAME", value_delimiter = ',')]
        gate: Vec<Gate>,
        #[command(flatten)]
        scope: ScopeArgs,
    },
    /// Prove that each CI check in crucible.toml fails on a planted defect
    #[command(after_help = examples::DRILL)]
    Drill {
        /// A folder of the cargo project
        #[arg(default_value = ".")]
        dir: PathBuf,
        /// Only this drill; may repeat
        #[arg(long)]
        name: Vec<String>,
        /// Run nothing, and tell whether the recorded results still hold
        #[arg(long)]
        check: bool,
        #[command(flatten)]
        sandbox: SandboxArgs,
    },
    /// Have a test written from a bug report alone, and try the fix against it
    #[command(after_help = examples::REPRO)]
    Repro(ReproArgs),
    /// Write a commented crucible.toml, or the skill for a coding agent
    #[command(after_help = examples::INIT)]
    Init {
        /// A folder of the cargo project
        #[arg(default_value = ".")]
        dir: PathBuf,
        /// A file for `score` and `harden` to take by default; may repeat
        #[arg(long, value_name = "FILE")]
        module: Vec<String>,
        /// Write .agents/skills/crucible/SKILL.md instead
        #[arg(long, conflicts_with = "module")]
        skill: bool,
    },
    /// Print the completion script for a shell
    #[command(after_help = examples::COMPLETIONS)]
    Completions { shell: clap_complete::Shell },
    /// Remove crucible's copies of a project and their builds; its runs stay
    #[command(after_help = examples::CLEAN)]
    Clean {
        /// A folder of the cargo project
        #[arg(default_value = ".")]
        dir: PathBuf,
        /// Those of every project
        #[arg(long, conflicts_with = "dir")]
        all: bool,
    },
}

#[derive(Subcommand)]
pub enum ExperimentStep {
    /// Freeze a protocol and its prompts, or record an amendment
    Register {
        /// Its TOML file
        protocol: PathBuf,
    },
    /// Do the runs (cells) of the protocol that have not ended; with --runs-dir, all of them anew in that folder
    Run {
        /// Its TOML file
        protocol: PathBuf,
        /// Only this share of the cells, counted from 0
        #[arg(long, value_name = "K/N")]
        shard: Option<Shard>,
        /// Begin again the cells that have no verdict, as far as the protocol allows; the results show the reason
        #[arg(long, value_name = "REASON", value_parser = clap::builder::NonEmptyStringValueParser::new())]
        rerun: Option<String>,
        /// Close the cells that broke off or wait for a reply, with no verdict; the results show the reason
        #[arg(long, value_name = "REASON", value_parser = clap::builder::NonEmptyStringValueParser::new())]
        give_up: Option<String>,
        /// Judge the published replies again, and ask no model
        #[arg(long)]
        replay: bool,
        /// Use the protocol's paid providers, URLs and commands
        #[arg(long)]
        trust: bool,
        /// Prices that add to or replace the built-in ones
        #[arg(long, value_name = "FILE")]
        prices: Option<PathBuf>,
        #[command(flatten)]
        sandbox: SandboxArgs,
    },
    /// Compute the tables, the verdicts and a plot from the stored runs alone
    #[command(alias = "analyse")]
    Analyze {
        /// Its TOML file, or a folder with runs in SUBJECT/ARM
        protocol: PathBuf,
        /// Where the files go [default: beside the cells]
        #[arg(long, short, value_name = "DIR")]
        output: Option<PathBuf>,
    },
}

#[derive(Args)]
pub struct ReportArgs {
    /// The run's folder [default: the latest]
    pub run: Option<PathBuf>,
    /// A later run, which is shown against the first
    #[arg(value_name = "RUN")]
    pub later: Option<PathBuf>,
    /// [default: by the extension of --output; else text, or json with --json]
    #[arg(long)]
    pub format: Option<Format>,
    /// Write it to this file
    #[arg(long, short, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Exit 1 if the later run has a new survivor
    #[arg(long, requires = "later")]
    pub ratchet: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Format {
    /// The run's last screen
    Text,
    /// Its result.json
    Json,
    /// For a pull request or a step summary
    #[value(alias = "md")]
    Markdown,
    /// One page that needs no network
    Html,
    /// SARIF 2.1.0, for code scanning
    Sarif,
    /// The mutation-testing report schema
    Stryker,
    /// A shields.io endpoint
    Badge,
    /// Annotations for GitHub Actions
    Github,
}
