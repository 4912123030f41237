//! Turns `harden`'s flags and the configuration into a run's settings.

use std::path::Path;

use anyhow::Result;

use super::args::{HardenArgs, ModelArgs};
use super::config::Config;
use crate::error::{Usage, toml_error, usage};
use crate::harden::{self, Settings};
use crate::llm::prices::Prices;
use crate::llm::{Kind, Role, prices};
use crate::search::Effort;
use crate::store::{Meta, RunFolder};
use crate::sys::secrets;
use crate::{store, text};

pub fn settings(args: &HardenArgs, oneshot: bool, config: &Config, root: &Path) -> Result<Settings> {
    let rounds = if oneshot { 0 } else { args.rounds.unwrap_or(Settings::ROUNDS) };
    let rounds = [rounds, args.dry_rounds.map_or(Settings::DRY_ROUNDS, Into::into)];
    let settings = with_models(&args.models, rounds, !args.no_witnesses, config, root)?;
    if args.blind && matches!(settings.tester.role.provider, Kind::Search | Kind::None) {
        usage!("--blind is for a Tester that is a model; name one with --tester");
    }
    Ok(Settings {
        effort: Effort { seed: args.seed, inputs: args.inputs },
        tidies: !matches!(settings.critic.role.provider, Kind::Search | Kind::None),
        budget: args.budget,
        place: args.place.place.clone(),
        apply: args.apply,
        blind: args.blind,
        is_fresh: args.score.fresh,
        gates: args.score.gates.read()?,
        accepted: config.accepted(),
        ..settings
    })
}

/// For so many Critic rounds, and so many dry ones.
pub fn with_models(
    models: &ModelArgs,
    [rounds, dry_rounds]: [u32; 2],
    witnesses: bool,
    config: &Config,
    root: &Path,
) -> Result<Settings> {
    let [mut tester, mut critic] = roles(models)?;
    if rounds == 0 || critic.provider == Kind::None {
        critic = Role::of(Kind::None);
        if tester.provider == Kind::None {
            usage!(
                "there is neither a Tester nor a Critic round to play. For the survivors alone, use `crucible score`."
            );
        }
    }
    let replays = [&tester, &critic].iter().any(|role| role.provider == Kind::Replay);
    let replay = match (&models.replay, replays) {
        (Some(run), true) => Some(RunFolder::open(run)?),
        (None, false) => None,
        (None, true) => usage!("the `replay` provider needs --replay RUN"),
        (Some(_), false) => usage!("--replay needs `--tester replay` or `--critic replay`"),
    };
    if let Some(run) = &replay {
        let recorded = run.read::<Meta>(store::META)?.roles;
        for (role, provider, model) in [
            (&mut tester, recorded.tester_provider, recorded.tester_model),
            (&mut critic, recorded.critic_provider, recorded.critic_model),
        ] {
            // The search left no reply, and gives the same again.
            if role.provider == Kind::Replay && provider.as_deref() == Some("search") {
                role.provider = Kind::Search;
            } else if role.provider == Kind::Replay && role.model.is_none() {
                role.model = model;
            }
        }
    }

    let from_root = |path: &Option<std::path::PathBuf>| path.as_ref().map(|path| root.join(path));
    let prices = load_prices(models.prices.clone().or(from_root(&config.prices)).as_deref())?;
    let prompts = models
        .prompts
        .clone()
        .or(from_root(&config.prompts))
        .map(|folder| harden::prompt_overrides(&folder))
        .transpose()?;
    Ok(Settings {
        replay: replay.map(|run| run.path().to_owned()),
        prompts: prompts.unwrap_or_default(),
        ..Settings::new([tester, critic], rounds, dry_rounds, witnesses, &prices)
    })
}

/// A role that names no provider takes the other's, and whatever else of it is not given.
fn roles(args: &ModelArgs) -> Result<[Role; 2]> {
    let replay = args.replay.as_ref().map(|_| Kind::Replay);
    let carried =
        |other: Option<Kind>| other.filter(|kind| *kind != Kind::None).or(replay).unwrap_or(Kind::Search);
    let (tester, critic) =
        (args.tester.unwrap_or(carried(args.critic)), args.critic.unwrap_or(carried(args.tester)));
    let for_a_model = [
        &args.tester_model,
        &args.tester_url,
        &args.tester_command,
        &args.critic_model,
        &args.critic_url,
        &args.critic_command,
    ];
    if [tester, critic].iter().all(|kind| matches!(kind, Kind::Search | Kind::None))
        && for_a_model.iter().any(|flag| flag.is_some())
    {
        usage!(
            "the search takes no model, URL or command. Name the provider with --tester or --critic: anthropic, openai, claude-cli, command or manual."
        );
    }
    let holds_key = |url: &&String| {
        secrets::is_in(url)
            || url::Url::parse(url).is_ok_and(|url| {
                !url.username().is_empty() || url.password().is_some() || url.query().is_some()
            })
    };
    if args.tester_url.iter().chain(&args.critic_url).any(|url| holds_key(&url)) {
        usage!(
            "a URL is stored with the run, so it may hold no login, key or query. Give the key in ANTHROPIC_API_KEY or OPENAI_API_KEY, or such a URL in ANTHROPIC_BASE_URL or OPENAI_BASE_URL."
        );
    }
    let role = |provider,
                model: &Option<String>,
                url: &Option<String>,
                command: &Option<String>,
                cap: Option<std::num::NonZeroU64>| Role {
        provider,
        model: model.clone(),
        url: url.clone(),
        command: command.clone(),
        max_tokens: cap.map(Into::into),
    };
    let tester =
        role(tester, &args.tester_model, &args.tester_url, &args.tester_command, args.tester_max_tokens);
    let critic =
        role(critic, &args.critic_model, &args.critic_url, &args.critic_command, args.critic_max_tokens);
    // Also where both name the same provider: a URL given once must not send the other role to the vendor.
    let filled = |own: &Role, other: &Role| {
        let other = Some(other).filter(|other| other.provider == own.provider).unwrap_or(own).clone();
        let own = own.clone();
        Role {
            provider: own.provider,
            model: own.model.or(other.model),
            url: own.url.or(other.url),
            command: own.command.or(other.command),
            max_tokens: own.max_tokens.or(other.max_tokens),
        }
    };
    Ok([filled(&tester, &critic).with_defaults(), filled(&critic, &tester).with_defaults()])
}

pub fn load_prices(file: Option<&Path>) -> Result<Prices> {
    let mut prices = Prices::default();
    prices.read(prices::BUILT_IN)?;
    if let Some(file) = file {
        let (name, text) = (
            file.display().to_string(),
            text::read_as_saved(file).map_err(|error| Usage(format!("{error:#}")))?,
        );
        prices.read(&text).map_err(|error| match error.downcast_ref() {
            Some(error) => toml_error(&name, &text, error),
            None => Usage(format!("{name}: {error}")),
        })?;
    }
    Ok(prices)
}
