//! What a run was asked to do, and with whom.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::rounds::order::{Limits, Searches};
use super::{Choice, HoldOut};
use crate::llm::prices::Prices;
use crate::llm::{Kind, Models, Role, Seat};
use crate::mutate::{Accepted, MutantId};
use crate::search::Effort;
use crate::store::{Arm, Billing, Gates, Lineage, RoleName, Roles};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Settings {
    pub tester: Seat,
    pub critic: Seat,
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
                has_tester: tester.provider != Kind::None,
                rounds: if critic.provider == Kind::None { 0 } else { rounds },
                dry_rounds,
                searches: match (tester.provider, critic.provider) {
                    (Kind::Search, Kind::Search | Kind::None) | (Kind::None, Kind::Search) => Searches::Alone,
                    (Kind::Search, _) => Searches::AsTester,
                    (_, Kind::Search) => Searches::AsCritic,
                    _ => Searches::Never,
                },
            },
            witnesses: witnesses && !matches!(critic.provider, Kind::Search | Kind::None),
            tester: Seat::new(tester, prices),
            critic: Seat::new(critic, prices),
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

    /// Has a stored run answer in the place of the Tester's model, the Critic's, or both.
    pub fn replay_from(&mut self, run: &Path, which: [bool; 2]) {
        self.replay = Some(run.to_owned());
        for (Seat { role, .. }, is_replayed) in [&mut self.tester, &mut self.critic].into_iter().zip(which) {
            if is_replayed && role.identity().is_some() {
                *role = Role { model: role.model.take(), ..Role::of(Kind::Replay) };
            }
        }
    }

    /// Fails for want of a key, a client or a price.
    pub fn connect(&self) -> Result<Models> {
        let seats = [(RoleName::Tester, &self.tester), (RoleName::Critic, &self.critic)];
        Models::connect(&seats, self.budget, self.replay.clone())
    }

    pub fn seat(&self, role: RoleName) -> &Seat {
        match role {
            RoleName::Tester => &self.tester,
            RoleName::Search if self.tester.role.provider == Kind::Search => &self.tester,
            RoleName::Critic | RoleName::Search => &self.critic,
        }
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

    /// As `meta.json` has them.
    pub fn roles(&self) -> Roles {
        let billing = |seat: &Seat| match seat.role.provider {
            Kind::Anthropic | Kind::Openai if seat.is_paid() => Some(Billing::Api),
            Kind::ClaudeCli => Some(Billing::Plan),
            Kind::Replay => Some(Billing::Replay),
            Kind::None => None,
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
        }
    }
}
