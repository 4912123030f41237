//! Turns `harden`'s flags and the configuration into a run's settings.

use std::path::Path;

use anyhow::Result;

use super::args::{AdversaryArgs, HardenArgs, ModelArgs};
use super::config::Config;
use crate::error::{Usage, toml_error, usage};
use crate::harden::{self, Settings};
use crate::llm::prices::Prices;
use crate::llm::{ProviderKind, Role, Seat, prices};
use crate::search::Effort;
use crate::store::{Meta, RunFolder};
use crate::sys::secrets;
use crate::{store, text};

pub fn settings(args: &HardenArgs, oneshot: bool, config: &Config, root: &Path) -> Result<Settings> {
    let rounds = if oneshot { 0 } else { args.rounds.unwrap_or(Settings::ROUNDS) };
    let rounds = [rounds, args.dry_rounds.map_or(Settings::DRY_ROUNDS, Into::into)];
    let settings = with_models((&args.models, &args.adversary), rounds, !args.no_witnesses, config, root)?;
    if args.blind && !settings.tester.role.is_model() {
        usage!("--blind is for a Tester that is a model; name one with --tester");
    }
    Ok(Settings {
        effort: Effort { seed: args.seed, inputs: args.inputs },
        tidies: settings.critic.role.is_model() && !args.no_tidy,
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
    (models, attack): (&ModelArgs, &AdversaryArgs),
    [rounds, dry_rounds]: [u32; 2],
    witnesses: bool,
    config: &Config,
    root: &Path,
) -> Result<Settings> {
    let [mut tester, mut critic, mut adversary] = roles(models, attack)?;
    if rounds == 0 || critic.provider == ProviderKind::None {
        critic = Role::of(ProviderKind::None);
        if tester.provider == ProviderKind::None && !adversary.is_model() {
            usage!(
                "there is neither a Tester nor a Critic round to play. For the survivors alone, use `crucible score`."
            );
        }
    }
    let replays = [&tester, &critic, &adversary].iter().any(|role| role.provider == ProviderKind::Replay);
    let replay = models.replay.as_deref().map(RunFolder::open).transpose()?;
    if replays && replay.is_none() {
        usage!("the `replay` provider needs --replay RUN");
    } else if !replays
        && replay.is_some()
        && ![&tester, &critic, &adversary].iter().any(|role| role.is_model())
    {
        usage!("--replay has replies only for a model; name one, or give `--tester replay`");
    }
    let (mut concern, mut attacks) = (attack.concern.clone(), attack.adversary_rounds.map(Into::into));
    if let Some(run) = replay.as_ref().filter(|_| replays) {
        let recorded = run.read::<Meta>(store::META)?.roles;
        let providers = recorded.providers();
        match (attack.adversary, &recorded.adversary_provider) {
            // The other replies answer its defects too.
            (None | Some(ProviderKind::Replay), Some(_)) => {
                adversary.provider = ProviderKind::Replay;
                concern = concern.or(recorded.concern);
                attacks = attacks.or(recorded.adversary_rounds);
            }
            (Some(ProviderKind::Replay), None) => {
                usage!("{} had no Adversary to replay; drop --adversary", run.path().display())
            }
            _ => {}
        }
        for (role, (provider, model)) in [&mut tester, &mut critic, &mut adversary].into_iter().zip(providers)
        {
            match (role.provider, provider.as_deref()) {
                // The search left no reply, and gives the same again.
                (ProviderKind::Replay, Some("search")) => role.provider = ProviderKind::Search,
                (ProviderKind::Replay, Some("none")) => role.provider = ProviderKind::None,
                (ProviderKind::Replay, _) => role.model = role.model.take().or(model),
                _ => {}
            }
        }
    }

    if let Some(run) = replay.as_ref().filter(|_| !replays) {
        require_same_models(run, [&tester, &critic, &adversary])?;
    }

    let from_root = |path: &Option<std::path::PathBuf>| path.as_ref().map(|path| root.join(path));
    let prices = load_prices(models.prices.clone().or(from_root(&config.prices)).as_deref())?;
    let prompts = models
        .prompts
        .clone()
        .or(from_root(&config.prompts))
        .map(|folder| harden::prompt_overrides(&folder))
        .transpose()?;
    let settings = Settings {
        replay: replay.map(|run| run.path().to_owned()),
        prompts: prompts.unwrap_or_default(),
        ..Settings::new([tester, critic], rounds, dry_rounds, witnesses, &prices)
    };
    Ok(match adversary.is_model() {
        true => settings.with_adversary(Seat::new(adversary, &prices), attacks, concern),
        false => settings,
    })
}

/// A reply must not be credited to a model that did not write it.
fn require_same_models(run: &RunFolder, roles: [&Role; 3]) -> Result<()> {
    let recorded = run.read::<Meta>(store::META)?.roles.providers();
    for (role, (provider, model)) in roles.into_iter().zip(recorded).filter(|(role, _)| role.is_model()) {
        let Some(provider) = provider.filter(|name| !text::is_one_of(name, "none search")) else { continue };
        if (role.provider.to_string(), &role.model) != (provider.clone(), &model) {
            usage!(
                "the replies in {} are those of `{provider}`{}. Name the same provider and model, or give `--tester replay`.",
                run.path().display(),
                model.map(|model| format!(" with {model}")).unwrap_or_default()
            );
        }
    }
    Ok(())
}

/// The Tester, the Critic and the Adversary. If only one of the first two names a provider, the other takes it.
fn roles(args: &ModelArgs, attack: &AdversaryArgs) -> Result<[Role; 3]> {
    if attack.adversary == Some(ProviderKind::Search) {
        usage!(
            "the search writes no defects. Give --adversary a model: anthropic, openai, claude-cli, command or manual."
        );
    }
    let replay = args.replay.as_ref().map(|_| ProviderKind::Replay);
    let carried = |other: Option<ProviderKind>| {
        other.filter(|kind| *kind != ProviderKind::None).or(replay).unwrap_or(ProviderKind::Search)
    };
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
    if [tester, critic].iter().all(|kind| matches!(kind, ProviderKind::Search | ProviderKind::None))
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
    if args.tester_url.iter().chain(&args.critic_url).chain(&attack.adversary_url).any(|url| holds_key(&url))
    {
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
    let adversary = role(
        attack.adversary.unwrap_or(ProviderKind::None),
        &attack.adversary_model,
        &attack.adversary_url,
        &attack.adversary_command,
        attack.adversary_max_tokens,
    );
    // Roles with one provider share what is given for any: a URL given once must not send another role to the vendor.
    let all = [tester, critic, adversary];
    let fill = |own: Role, other: &Role| Role {
        provider: own.provider,
        model: own.model.or(other.model.clone()),
        url: own.url.or(other.url.clone()),
        command: own.command.or(other.command.clone()),
        max_tokens: own.max_tokens.or(other.max_tokens),
    };
    Ok(all.each_ref().map(|own| {
        all.iter().filter(|other| other.provider == own.provider).fold(own.clone(), fill).with_defaults()
    }))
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
