//! What a run was asked to do, and with whom.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::rounds::order::{Limits, Searches};
use super::{Choice, HoldOut};
use crate::llm::prices::Prices;
use crate::llm::{Models, ProviderKind, Role, Seat};
use crate::mutate::{Accepted, MutantId};
use crate::search::Effort;
use crate::store::{Arm, Billing, Gates, Lineage, RoleName, Roles};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Settings {
    pub tester: Seat,
    pub critic: Seat,
    #[serde(default)]
    pub adversary: Option<Seat>,
    /// What the Adversary's defects should be about.
    #[serde(default)]
    pub concern: Option<String>,
    pub limits: Limits,
    pub effort: Effort,
    /// Whether a model Critic is given the search's inputs.
    pub witnesses: bool,
    /// Whether the Critic gets a last call to tidy the patch.
    #[serde(default)]
    pub tidies: bool,
    pub budget: Option<f64>,
    pub replay: Option<PathBuf>,
    pub place: Choice,
    pub apply: bool,
    #[serde(flatten)]
    pub gates: Gates,
    /// Templates that replace the built-in ones.
    pub prompts: BTreeMap<String, String>,
    pub accepted: Accepted,
    /// The Tester sees signatures and docs, and no body.
    pub blind: bool,
    /// No stored verdict is used.
    #[serde(default)]
    pub is_fresh: bool,
    pub hold_out: Option<HoldOut>,
    /// Where round 0 is replayed for an experiment, the survivors that it must come to.
    pub first_round_leaves: Option<Vec<MutantId>>,
    /// The identity of the folder in which the user gave these settings.
    pub given_in: Option<String>,
}

impl Settings {
    /// The limits where neither a flag nor a protocol sets them.
    pub const ROUNDS: u32 = 5;
    pub const DRY_ROUNDS: u32 = 2;
    const ADVERSARY_ROUNDS: u32 = 2;

    /// With no budget, gate or other wish.
    pub fn new(
        [tester, critic]: [Role; 2],
        rounds: u32,
        dry_rounds: u32,
        witnesses: bool,
        prices: &Prices,
    ) -> Self {
        Self {
            limits: Limits {
                has_tester: tester.provider != ProviderKind::None,
                rounds: if critic.provider == ProviderKind::None { 0 } else { rounds },
                dry_rounds,
                adversary_rounds: 0,
                searches: match (tester.provider, critic.provider) {
                    (ProviderKind::Search, ProviderKind::Search | ProviderKind::None)
                    | (ProviderKind::None, ProviderKind::Search) => Searches::Alone,
                    (ProviderKind::Search, _) => Searches::AsTester,
                    (_, ProviderKind::Search) => Searches::AsCritic,
                    _ => Searches::Never,
                },
            },
            witnesses: witnesses && critic.is_model(),
            tester: Seat::new(tester, prices),
            critic: Seat::new(critic, prices),
            adversary: None,
            concern: None,
            effort: Effort::default(),
            tidies: false,
            budget: None,
            replay: None,
            place: Choice::Auto,
            apply: false,
            gates: Gates::default(),
            prompts: BTreeMap::new(),
            accepted: Accepted::new(),
            is_fresh: false,
            hold_out: None,
            blind: false,
            first_round_leaves: None,
            given_in: None,
        }
    }

    /// It gets a second try only where a Critic can answer that.
    pub fn with_adversary(mut self, seat: Seat, rounds: Option<u32>, concern: Option<String>) -> Self {
        let usual = if self.limits.rounds == 0 { 1 } else { Self::ADVERSARY_ROUNDS };
        self.limits.adversary_rounds = rounds.unwrap_or(usual);
        Self { adversary: Some(seat), concern, ..self }
    }

    /// Has a stored run answer in the place of the models of these roles.
    pub fn replay_from(&mut self, run: &Path, roles: &[RoleName]) {
        self.replay = Some(run.to_owned());
        let seats = [(RoleName::Tester, &mut self.tester), (RoleName::Critic, &mut self.critic)];
        let adversary = self.adversary.as_mut().map(|seat| (RoleName::Adversary, seat));
        for (name, Seat { role, .. }) in seats.into_iter().chain(adversary) {
            if roles.contains(&name) && role.identity().is_some() {
                *role = Role { model: role.model.take(), ..Role::of(ProviderKind::Replay) };
            }
        }
    }

    pub fn seats(&self) -> Vec<(RoleName, &Seat)> {
        let adversary = self.adversary.as_ref().map(|seat| (RoleName::Adversary, seat));
        [(RoleName::Tester, &self.tester), (RoleName::Critic, &self.critic)]
            .into_iter()
            .chain(adversary)
            .collect()
    }

    /// Fails for want of a key, a client or a price.
    pub fn connect(&self) -> Result<Models> {
        Models::connect(&self.seats(), self.budget, self.replay.clone())
    }

    /// Returns None for the search.
    pub fn model_of(&self, role: RoleName) -> Option<String> {
        self.seats().into_iter().find(|(name, _)| *name == role)?.1.role.model.clone()
    }

    /// Otherwise the run only judges the Adversary's defects.
    pub fn writes_tests(&self) -> bool {
        self.limits.has_tester || self.limits.rounds > 0
    }

    pub fn lineage(&self) -> Option<Lineage> {
        let both_play =
            self.limits.has_tester && self.limits.rounds > 0 && self.limits.searches == Searches::Never;
        both_play.then(|| match (self.tester.role.lineage(), self.critic.role.lineage()) {
            (Some(tester), Some(critic)) if tester == critic => Lineage::Same,
            (Some(_), Some(_)) => Lineage::Cross,
            // One command is one model, whatever it is called.
            _ if self.tester.role.command.is_some()
                && self.tester.role.command == self.critic.role.command =>
            {
                Lineage::Same
            }
            _ => Lineage::Unknown,
        })
    }

    /// Whether the replies of an earlier run only come first, and the providers answer the rest.
    pub fn asks_beyond_replay(&self) -> bool {
        self.replay.is_some()
            && self.seats().iter().all(|(_, seat)| seat.role.provider != ProviderKind::Replay)
    }

    /// As `meta.json` has them.
    pub fn roles(&self) -> Roles {
        let billing = |seat: &Seat| match seat.role.provider {
            ProviderKind::Anthropic | ProviderKind::Openai if seat.is_paid() => Some(Billing::Api),
            ProviderKind::ClaudeCli => Some(Billing::Plan),
            ProviderKind::Replay => Some(Billing::Replay),
            ProviderKind::None => None,
            _ => Some(Billing::Local),
        };
        let effort = Some(self.effort).filter(|_| self.witnesses || self.limits.searches != Searches::Never);
        Roles {
            seed: effort.map(|effort| effort.seed),
            max_inputs: effort.map(|effort| effort.inputs),
            witnesses: Some(self.witnesses),
            blind: self.blind,
            arm: match self.lineage() {
                _ if self.limits.searches == Searches::Alone => Arm::Search,
                _ if self.limits.rounds == 0 => Arm::Oneshot,
                Some(Lineage::Same) => Arm::LoopSame,
                Some(Lineage::Cross) => Arm::LoopCross,
                _ => Arm::Loop,
            },
            max_rounds: self.limits.rounds,
            dry_rounds: self.limits.dry_rounds,
            budget_usd: self.budget,
            lineage: self.lineage(),
            tester_provider: Some(self.tester.role.provider.to_string()),
            tester_model: self.tester.role.model.clone(),
            tester_billing: billing(&self.tester),
            critic_provider: Some(self.critic.role.provider.to_string()),
            critic_model: self.critic.role.model.clone(),
            critic_billing: billing(&self.critic),
            adversary_provider: self.adversary.as_ref().map(|seat| seat.role.provider.to_string()),
            adversary_model: self.model_of(RoleName::Adversary),
            adversary_billing: self.adversary.as_ref().and_then(billing),
            adversary_rounds: self.adversary.as_ref().map(|_| self.limits.adversary_rounds),
            concern: self.concern.clone(),
        }
    }
}
