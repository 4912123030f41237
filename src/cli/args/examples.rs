//! What each `--help` ends with.

pub const ALL: &str = "Examples:
  crucible score
  crucible harden --module src/parse.rs
  crucible harden --module src/parse.rs --tester anthropic --critic openai --budget 2
  crucible apply
  crucible report --format html -o report.html";

pub const SCOPE: &str = "Examples:
  crucible scope --module src/parse.rs
  crucible scope --module parse::number --place tests/number.rs";

pub const SCORE: &str = "Examples:
  crucible score
  crucible score --workspace --exclude 'xtask/**' --fresh
  crucible score --module src/parse.rs --fail-under 80
  crucible score --module 'src/net/*.rs' --no-doctests -- --skip slow
  crucible score --in-diff origin/main --compare last-night --ratchet
  crucible score --mutant 3d7f308
  crucible score --survivors
  crucible score --shard 0/3";

pub const LIST: &str = "Examples:
  crucible list --module src/parse.rs
  crucible list --in-diff origin/main --json";

pub const SHOW: &str = "Examples:
  crucible show 3d7f308
  crucible show 3d7f308 --diff > mutant.patch";

pub const ACCEPT: &str = "Examples:
  crucible accept 3d7f308 --reason equivalent";

pub const HARDEN: &str = "Examples:
  crucible harden --module src/parse.rs
  crucible harden --module src/parse.rs --tester anthropic --critic openai --budget 2
  crucible harden --module parse::number --tester manual
  crucible harden --shard 0/3 --tester anthropic --budget 5 --compare last-night";

pub const ONESHOT: &str = "Examples:
  crucible oneshot --module src/parse.rs --tester anthropic";

pub const RESUME: &str = "Examples:
  crucible resume
  crucible resume --budget 5";

pub const VERIFY: &str = "Examples:
  crucible verify
  crucible verify runs/invoice";

pub const APPLY: &str = "Examples:
  crucible apply
  crucible apply runs/invoice
  crucible apply --except rounds_half_a_cent_up";

pub const REVIEW: &str = "Examples:
  crucible review
  crucible review runs/invoice --anew";

pub const REPORT: &str = "Examples:
  crucible report --format html -o report.html
  crucible report last-night tonight --format markdown";

pub const MERGE: &str = "Examples:
  crucible merge shard-0 shard-1 shard-2
  crucible merge downloads --compare last-night";

pub const EXPERIMENT: &str = "Examples:
  crucible experiment register experiments/mine.toml
  crucible experiment run experiments/mine.toml --shard 0/2
  crucible experiment analyze experiments/mine.toml
  crucible experiment run experiments/frozen-loop.toml --replay --runs-dir rerun";

pub const AUDIT: &str = "Examples:
  crucible audit --base origin/main
  crucible audit --gate hollow-assertions --gate silent-errors
  crucible audit --module src/ledger.rs";

pub const DRILL: &str = "Examples:
  crucible drill --name format
  crucible drill --check";

pub const REPRO: &str = "Examples:
  crucible repro --report bug.md --before HEAD~ --after HEAD --tester manual";

pub const INIT: &str = "Examples:
  crucible init --module src/ledger.rs --module 'src/pricing/*.rs'
  crucible init --skill";

pub const COMPLETIONS: &str = "Examples:
  crucible completions bash > ~/.local/share/bash-completion/completions/crucible
  crucible completions fish > ~/.config/fish/completions/crucible.fish";

pub const CLEAN: &str = "Examples:
  crucible clean
  crucible clean --all";

#[cfg(test)]
mod tests {
    use clap::{CommandFactory, Parser};

    use super::super::Cli;

    #[test]
    fn every_command_has_examples_that_parse() {
        let cli = Cli::command();
        for command in cli.get_subcommands().chain([&cli]) {
            let examples = command.get_after_help().map(ToString::to_string).unwrap_or_default();
            assert!(examples.lines().count() > 1, "{}", command.get_name());
            for line in examples.lines().skip(1) {
                let words = line.split_whitespace().take_while(|word| *word != ">");
                assert!(Cli::try_parse_from(words).is_ok(), "{line}");
            }
        }
    }
}
