//! `calls.json` and the reply files, kept so that no crash or full disk loses what was paid for.

use std::cell::RefCell;
use std::fs::{self, File};
use std::io::{Seek, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::{Stop, Usage};
use crate::store::{CALLS, RunFolder};

const ROUNDS: &str = "rounds";
const ROOM: &str = "room";
/// Four times what the usual cap on tokens comes to.
const ROOM_BYTES: usize = 512 << 10;

/// One attempt.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Call {
    pub name: String,
    pub prompt_sha256: String,
    /// The cap on the reply, where a provider was asked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_tokens: Option<u64>,
    pub stop: Option<Stop>,
    pub error: Option<String>,
    pub usage: Option<Usage>,
    pub cost_usd: Option<f64>,
    /// Against the budget: the cost, or where that is unknown the most that it can have been.
    pub charged_usd: f64,
    /// The model that answered in the place of the one that was asked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fallback: Option<String>,
    /// Under a budget, the reply ran past its cap and cost more than was set aside.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub overran: bool,
}

pub struct Calls<'a> {
    pub folder: &'a RunFolder,
    all: RefCell<Vec<Call>>,
}

/// An attempt under way, with disk space set aside for its reply.
pub struct Pending {
    entry: usize,
    room: File,
}

/// All that follows from a reply. It is written in one piece into the room that was set aside.
#[derive(Serialize, Deserialize)]
struct Arrival {
    entry: usize,
    call: Call,
    text: String,
}

impl<'a> Calls<'a> {
    pub fn read(folder: &'a RunFolder) -> Result<Self> {
        let all = if folder.file(CALLS).exists() { folder.read(CALLS)? } else { Vec::new() };
        Ok(Self { folder, all: RefCell::new(all) })
    }

    /// Also files the replies that reached an earlier process in its last moments.
    pub fn take_over(folder: &'a RunFolder) -> Result<Self> {
        let calls = Self::read(folder)?;
        let files =
            fs::read_dir(folder.file(ROUNDS)).into_iter().flatten().flatten().map(|entry| entry.path());
        for room in files.filter(|file| file.extension().is_some_and(|extension| extension == ROOM)) {
            match serde_json::from_slice(&fs::read(&room)?) {
                Ok(arrival) => calls.file(arrival)?,
                Err(_) => fs::remove_file(room)?,
            }
        }
        Ok(calls)
    }

    pub fn all(&self) -> Vec<Call> {
        self.all.borrow().clone()
    }

    pub fn prompt_file(&self, name: &str) -> PathBuf {
        self.file_of(name, "prompt.md")
    }

    pub fn reply_file(&self, name: &str) -> PathBuf {
        self.file_of(name, "reply.md")
    }

    /// The names of the questions that have a reply file.
    pub fn replied(&self) -> Vec<String> {
        let files = fs::read_dir(self.folder.file(ROUNDS)).into_iter().flatten().flatten();
        files
            .filter_map(|file| Some(file.file_name().to_str()?.strip_suffix(".reply.md")?.to_owned()))
            .collect()
    }

    fn file_of(&self, name: &str, kind: &str) -> PathBuf {
        self.folder.file(ROUNDS).join(format!("{}.{kind}", name.replace('/', "-")))
    }

    /// For a reply that cost nothing.
    pub fn record(&self, call: Call) -> Result<()> {
        self.put(usize::MAX, call)
    }

    /// `unanswered` stands until the attempt ends: for the calls beside it, and for `resume` after a crash.
    pub fn begin(&self, unanswered: Call) -> Result<Pending> {
        let path = self.file_of(&unanswered.name, ROOM);
        let set_aside = || {
            let mut room = File::create(&path)?;
            room.write_all(&vec![b' '; ROOM_BYTES])?;
            room.rewind().map(|()| room)
        };
        let room = set_aside().inspect_err(|_| drop(fs::remove_file(&path)));
        let room = room
            .with_context(|| format!("there is no room for a reply in {}", self.folder.path().display()))?;
        let entry = self.all.borrow().len();
        self.record(unanswered)?;
        Ok(Pending { entry, room })
    }

    pub fn fail(&self, pending: Pending, call: Call) -> Result<()> {
        fs::remove_file(self.file_of(&call.name, ROOM))?;
        self.put(pending.entry, call)
    }

    pub fn arrive(&self, Pending { entry, mut room }: Pending, call: Call, text: String) -> Result<()> {
        let arrival = Arrival { entry, call, text };
        let bytes = serde_json::to_vec(&arrival)?;
        let kept = room
            .write_all(&bytes)
            .and_then(|()| room.set_len(bytes.len() as u64))
            .and_then(|()| room.sync_all());
        if let Err(error) = kept {
            tracing::debug!(%error, "the reply did not fit its room");
        }
        self.file(arrival)
    }

    fn file(&self, Arrival { entry, call, text }: Arrival) -> Result<()> {
        let room = self.file_of(&call.name, ROOM);
        crate::text::write_atomically(&self.reply_file(&call.name), text)?;
        self.put(entry, call)?;
        Ok(fs::remove_file(room)?)
    }

    /// An entry past the end is a new one.
    fn put(&self, entry: usize, call: Call) -> Result<()> {
        let mut all = self.all();
        match all.get_mut(entry) {
            Some(old) => *old = call,
            None => all.push(call),
        }
        self.folder.write(CALLS, &all)?;
        self.all.replace(all);
        Ok(())
    }
}

/// What these calls leave of a budget. Once a server has ignored a cap, no sum is enough to cover a call.
pub fn left_after(budget: f64, calls: &[Call]) -> f64 {
    let charged: f64 = calls.iter().map(|call| call.charged_usd).sum();
    if calls.iter().any(|call| call.overran) { 0.0 } else { (budget - charged).max(0.0) }
}

pub fn answered<'c>(calls: &'c [Call], name: &str) -> Option<&'c Call> {
    calls.iter().rfind(|call| call.name == name && call.error.is_none())
}

/// Returns None if any part is unknown.
pub fn cost(calls: &[Call]) -> Option<f64> {
    calls.iter().try_fold(0.0, |sum, call| Some(sum + call.cost_usd?))
}

pub fn known_cost(calls: &[Call]) -> f64 {
    calls.iter().filter_map(|call| call.cost_usd).fold(0.0, |sum, cost| sum + cost)
}
