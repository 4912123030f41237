//! Whom a run may ask, where, and at what price.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::prices::{Price, Prices};
use super::{Provider, ProviderKind, Role};
use crate::error::{refuse, usage};
use crate::store::{RoleName, RunFolder};
use crate::text;

/// Who plays a role, and at what price.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Seat {
    pub role: Role,
    pub price: Option<Price>,
    /// The server with which the run began. A URL from the environment is not stored, since it may be secret.
    #[serde(default)]
    server_sha256: Option<String>,
}

/// Of the scheme, the host and the port.
fn server_sha256(url: &str) -> Option<String> {
    Some(text::sha256(url::Url::parse(url).ok()?.origin().ascii_serialization()))
}

impl Seat {
    pub fn new(role: Role, prices: &Prices) -> Self {
        let listed = role.model.as_deref().and_then(|model| prices.of(model));
        let server_sha256 = role.base_url().and_then(|url| server_sha256(&url));
        Self { price: listed.map(|price| price.times(role.markup())), server_sha256, role }
    }

    /// The environment may have changed since, and would then send the code and the key elsewhere.
    fn require_same_server(&self, name: RoleName) -> Result<()> {
        let now = self.role.base_url().and_then(|url| server_sha256(&url));
        if let Some((variable, usual)) = self.role.url_sources()
            && self.server_sha256.is_some()
            && self.server_sha256 != now
        {
            let (server, way_back) = match self.server_sha256 == server_sha256(usual) {
                true => (usual.to_owned(), "Unset it"),
                false => (format!("the server that {variable} named then"), "Set it as it was"),
            };
            refuse!(
                "the {name} began this run on {server}, and {variable} has changed. {way_back}; then `crucible resume`. For another server start a new run, in which `--replay RUN` reuses the replies."
            );
        }
        Ok(())
    }

    /// A server on loopback that answers for a priced model may be a proxy.
    pub fn is_paid(&self) -> bool {
        self.role.model_is_paid() && (!self.role.is_local() || self.price.is_some())
    }
}

/// Whom a run may ask, and for how much. They are checked before anything is built.
#[derive(Default)]
pub struct Models {
    /// A seat with no provider is answered by a person, or from the run in `replay`.
    pub seats: BTreeMap<RoleName, (Seat, Option<Box<dyn Provider>>)>,
    pub budget: Option<f64>,
    pub replay: Option<PathBuf>,
}

impl Models {
    pub fn connect(
        seats: &[(RoleName, &Seat)],
        budget: Option<f64>,
        replay: Option<PathBuf>,
    ) -> Result<Self> {
        let connect = |&(name, seat): &(RoleName, &Seat)| {
            seat.require_same_server(name)?;
            let Seat { role, price, .. } = seat;
            match (budget, role.provider) {
                (None, _) | (_, ProviderKind::None | ProviderKind::Replay | ProviderKind::Search) => {}
                (_, ProviderKind::Anthropic | ProviderKind::Openai) if price.is_some() => {}
                (_, ProviderKind::Anthropic | ProviderKind::Openai) => {
                    usage!(
                        "--budget needs the price of `{}`, which is unknown. Give it with --prices FILE, or drop --budget.",
                        role.model.as_deref().unwrap_or_default()
                    )
                }
                (_, other) => usage!(
                    "--budget cannot be kept with the `{other}` provider: the price of a call is unknown. Drop --budget and bound the run with --rounds."
                ),
            }
            Ok((name, (seat.clone(), role.connect(&name.to_string())?)))
        };
        Ok(Self { seats: seats.iter().map(connect).collect::<Result<_>>()?, budget, replay })
    }

    /// The run whose replies a role gives before it asks anyone. Where some roles only replay, the others do not.
    pub(super) fn recorded_run_for(&self, role: RoleName) -> Result<Option<RunFolder>> {
        let replays = |(seat, _): &(Seat, _)| seat.role.provider == ProviderKind::Replay;
        let is_for_role = replays(&self.seats[&role]) || !self.seats.values().any(replays);
        self.replay.as_deref().filter(|_| is_for_role).map(RunFolder::open).transpose()
    }
}
