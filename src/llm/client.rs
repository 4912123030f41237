//! Gets prompts answered: concurrently, with retries, within the budget, and never twice.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use futures_util::{StreamExt, stream};

use super::journal::Pending;
use super::notice::is_error_notice;
use super::{
    Billed, Call, Calls, Failure, Models, Prompt, Provider, ProviderKind, Reply, Retry, Seat, Stop, Usage,
    answered, left_after,
};
use crate::error::refuse;
use crate::progress::Progress;
use crate::store::{RoleName, RunFolder, Waiting};
use crate::sys::{self, secrets};
use crate::text;

const AFTER_OVERRUN: &str = "so --budget cannot be kept. This run pays for no more calls. \
    Start a new one with `--replay RUN`, which reuses its replies, \
    and with another server or with --rounds in place of --budget";
const MAX_REPLY_BYTES: u64 = 1 << 20;
const AT_ONCE: usize = 4;
const RETRIES: u32 = 4;
const LONGEST_WAIT: Duration = Duration::from_secs(10 * 60);
/// With room for fewer output tokens than this, a call would only buy a cut reply.
const SMALLEST_REPLY: u64 = 2000;
/// For the roles and separators that a server adds to a prompt.
const FRAMING_TOKENS: u64 = 100;
/// Code has three or four. Ollama cuts a long prompt to half its window, which at least doubles that.
const MOST_BYTES_PER_TOKEN: u64 = 6;

pub struct Question {
    /// Names its files: `01-critic`.
    pub name: String,
    pub prompt: Prompt,
}

impl Question {
    fn without_secrets(&self) -> Self {
        let Prompt { system, context, task } = &self.prompt;
        let [system, context, task] = [system, context, task].map(|part| secrets::conceal(part).into_owned());
        Self { name: self.name.clone(), prompt: Prompt { system, context, task } }
    }
}

pub enum Answer {
    Reply {
        text: String,
        stop: Option<Stop>,
    },
    Waiting(Waiting),
    OverBudget,
    /// The replayed run has no reply of this name.
    NotRecorded,
}

/// What the budget allows one attempt.
#[derive(Clone, Copy)]
struct Reserved {
    /// The most tokens that the prompt can have.
    input: u64,
    max_tokens: u64,
    /// With more money, `max_tokens` would be higher.
    is_cap_lowered: bool,
    /// The most that the attempt can cost.
    ceiling: f64,
}

pub struct Client<'a> {
    models: Models,
    progress: &'a dyn Progress,
    runtime: tokio::runtime::Runtime,
    calls: Calls<'a>,
    under_way: Cell<usize>,
    /// The highest cap to try, where a server has refused a higher one.
    lowered: RefCell<BTreeMap<RoleName, u64>>,
}

impl<'a> Client<'a> {
    pub fn open(models: Models, folder: &'a RunFolder, progress: &'a dyn Progress) -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let calls = Calls::take_over(folder)?;
        Ok(Self { models, progress, runtime, calls, under_way: Cell::new(0), lowered: RefCell::default() })
    }

    pub fn calls(&self) -> Vec<Call> {
        self.calls.all()
    }

    pub fn reply_file(&self, question: &str) -> PathBuf {
        self.calls.reply_file(question)
    }

    /// The names of the questions that a role can answer with no call.
    pub fn replies_at_hand(&self, role: RoleName) -> Result<Vec<String>> {
        let mut names = self.calls.replied();
        if let Some(run) = self.models.recorded_run_for(role)? {
            names.extend(Calls::read(&run)?.replied());
        }
        Ok(names)
    }

    /// One failure does not stop the other questions: their replies are paid for, and saved for `resume`.
    pub fn ask(&self, role: RoleName, questions: &[Question]) -> Result<Vec<Answer>> {
        self.progress.stage(&format!("Asking the {role}"), Some(questions.len()));
        let questions = Vec::from_iter(questions.iter().map(Question::without_secrets));
        let answers = stream::iter(&questions)
            .map(|question| self.answer(role, question))
            .buffered(AT_ONCE)
            .inspect(|_| self.progress.step());
        let interrupt = async {
            loop {
                tokio::time::sleep(sys::TICK).await;
                if let Err(interrupted) = sys::check_interrupt() {
                    // Time to take in a reply that has just arrived.
                    tokio::time::sleep(sys::TICK * 2).await;
                    return interrupted;
                }
            }
        };
        self.runtime.block_on(async {
            tokio::select! {
                answers = answers.collect::<Vec<_>>() => answers.into_iter().collect(),
                interrupted = interrupt => Err(interrupted.into()),
            }
        })
    }

    async fn answer(&self, role: RoleName, question: &Question) -> Result<Answer> {
        let (name, (seat, provider)) = (&question.name, &self.models.seats[&role]);
        let (prompt_file, reply_file) = (self.calls.prompt_file(name), self.calls.reply_file(name));
        let stored = reply_file.exists().then(|| read_reply(&reply_file)).transpose()?;
        if let Some(text) = stored {
            let recorded = answered(&self.calls.all(), name).map(|call| call.stop);
            // An empty file that no provider wrote is an editor's, not an answer.
            if recorded.is_some() || !text.trim().is_empty() {
                if recorded.is_none() && is_error_notice(&text) {
                    refuse!(
                        "{} holds only an error notice: {}\nSave the model's answer in its place; then `crucible resume`.",
                        reply_file.display(),
                        text::one_line(&secrets::conceal(&text), 300)
                    );
                } else if recorded.is_none() {
                    let prompt = std::fs::read_to_string(&prompt_file).unwrap_or_default();
                    self.calls.record(Call { prompt_sha256: text::sha256(prompt), ..call(question) })?;
                }
                return Ok(Answer::Reply { text, stop: recorded.flatten() });
            }
        }
        text::write_atomically(&prompt_file, question.prompt.whole())?;
        let recorded =
            self.models.recorded_run_for(role)?.map(|run| self.replay(&run, question)).transpose()?;
        match (recorded, provider) {
            (Some(reply @ Answer::Reply { .. }), _) => Ok(reply),
            (_, Some(provider)) => self.ask_provider(role, provider.as_ref(), question).await,
            // Replayed replies are free, so only the lack of one shows where the budget ended that run.
            _ if seat.role.provider == ProviderKind::Replay => match self.models.recorded_run_for(role)? {
                Some(run) if run.ran_out_of_budget() => Ok(Answer::OverBudget),
                _ => Ok(Answer::NotRecorded),
            },
            _ => Ok(Answer::Waiting(Waiting { prompt_file, reply_file })),
        }
    }

    fn replay(&self, run: &RunFolder, question: &Question) -> Result<Answer> {
        let recorded = Calls::read(run)?;
        let (calls, file, new) = (recorded.all(), recorded.reply_file(&question.name), call(question));
        let old = answered(&calls, &question.name);
        if !file.exists() || (old.is_none() && read_reply(&file)?.trim().is_empty()) {
            return Ok(Answer::NotRecorded);
        }
        if old.is_some_and(|old| old.prompt_sha256 != new.prompt_sha256) {
            self.progress.note(&format!(
                "the recorded reply {} answered a different prompt; it is judged all the same",
                question.name
            ));
        }
        let (text, stop) = (read_reply(&file)?, old.and_then(|old| old.stop));
        let call = Call { max_tokens: old.and_then(|old| old.max_tokens), stop, cost_usd: Some(0.0), ..new };
        let pending = self.calls.begin(Call { error: Some("not copied".to_owned()), ..call.clone() })?;
        self.calls.arrive(pending, call, text.clone())?;
        Ok(Answer::Reply { text, stop })
    }

    async fn ask_provider(
        &self,
        role: RoleName,
        provider: &dyn Provider,
        question: &Question,
    ) -> Result<Answer> {
        let seat = &self.models.seats[&role].0;
        // No tokenizer makes more than a token of a byte.
        let most_input = question.prompt.whole().len() as u64 + FRAMING_TOKENS;
        let (mut attempt, mut last_failure) = (0, None);
        loop {
            sys::check_interrupt()?;
            let Some(reserved) = self.reserve(seat, self.cap(role), most_input).await else {
                if self.calls.all().iter().any(|call| call.overran) {
                    bail!("a server has ignored its cap on tokens, {AFTER_OVERRUN}");
                }
                let Some(failure) = last_failure else { return Ok(Answer::OverBudget) };
                bail!("the {role}'s provider failed: {failure}; --budget leaves no room to try again");
            };
            let Reserved { max_tokens, ceiling, .. } = reserved;
            let sent = Call { max_tokens: Some(max_tokens), charged_usd: ceiling, ..call(question) };
            let pending =
                self.calls.begin(Call { error: Some("no answer arrived".to_owned()), ..sent.clone() })?;
            self.under_way.update(|calls| calls + 1);
            let outcome = provider.ask(&question.prompt, max_tokens).await.and_then(unless_a_notice);
            self.under_way.update(|calls| calls - 1);
            let failure = match outcome {
                Ok(reply) => return self.receive(role, reserved, pending, sent, reply),
                Err(failure) => {
                    Failure { message: secrets::conceal(&failure.message).into_owned(), ..failure }
                }
            };
            let cost_of_input = seat.price.map(|price| price.ceiling(most_input, 0));
            let failed = match failure.billed {
                Billed::Nothing => Call {
                    usage: Some(Usage::default()),
                    cost_usd: seat.price.map(|_| 0.0),
                    charged_usd: 0.0,
                    ..sent
                },
                Billed::Input => Call { charged_usd: cost_of_input.unwrap_or(0.0), ..sent },
                Billed::All => sent,
            };
            self.calls.fail(pending, Call { error: Some(failure.message.clone()), ..failed })?;
            sys::check_interrupt()?;
            let wait = match failure.retry {
                Retry::WithLowerCap if max_tokens / 2 >= SMALLEST_REPLY => {
                    self.progress.note(&format!("{}; trying again with half the cap", failure.message));
                    self.lowered.borrow_mut().insert(role, max_tokens / 2);
                    continue;
                }
                Retry::WithBackoff if attempt < RETRIES => {
                    Duration::from_millis(500 << attempt).mul_f64(1.0 - fastrand::f64() / 4.0)
                }
                Retry::After(wait) if attempt < RETRIES && wait <= LONGEST_WAIT => wait,
                Retry::After(wait) => bail!(
                    "the {role}'s provider failed: {}; it asks to wait {} s",
                    failure.message,
                    wait.as_secs()
                ),
                _ => bail!("the {role}'s provider failed: {}", failure.message),
            };
            self.progress.note(&format!("{}; trying again in {:.1} s", failure.message, wait.as_secs_f64()));
            tokio::time::sleep(wait).await;
            (attempt, last_failure) = (attempt + 1, Some(failure.message));
        }
    }

    /// Prices a reply and saves it. An empty one that is not the model's own doing is not saved, so `resume` asks again.
    fn receive(
        &self,
        role: RoleName,
        reserved: Reserved,
        pending: Pending,
        sent: Call,
        reply: Reply,
    ) -> Result<Answer> {
        let Reply { text, stop, usage, fallback } = reply;
        // Some servers send zeros for what they did not count.
        let usage = usage.filter(|usage| usage.whole_input() > 0 && (usage.output > 0 || text.is_empty()));
        if usage.is_some_and(|usage| usage.whole_input() * MOST_BYTES_PER_TOKEN < reserved.input) {
            self.progress.note(
                "the server counted far fewer tokens than the prompt has, so it may have cut it. Give it a larger context window; for Ollama that is OLLAMA_CONTEXT_LENGTH",
            );
        }
        let price = self.models.seats[&role].0.price.filter(|_| fallback.is_none());
        let cost_usd = price.zip(usage).map(|(price, usage)| price.cost(&usage));
        let (charged_usd, file) = (cost_usd.unwrap_or(reserved.ceiling), self.calls.reply_file(&sent.name));
        let (output, cap) = (usage.map_or(0, |usage| usage.output), reserved.max_tokens);
        let overran = self.models.budget.is_some() && output > cap && charged_usd > reserved.ceiling;
        let call = Call { stop, usage, cost_usd, charged_usd, fallback, overran, ..sent };
        let failed = |why: &str| Call { error: Some(why.to_owned()), ..call.clone() };
        match stop {
            _ if !text.trim().is_empty() => {}
            Some(Stop::Truncated) if reserved.is_cap_lowered => {
                self.calls
                    .fail(pending, failed("the cap that the budget allowed ran out before any text"))?;
                return Ok(Answer::OverBudget);
            }
            None | Some(Stop::Complete) if !self.has_any_text() => {
                self.calls.fail(pending, failed("its reply is empty"))?;
                bail!("the {role}'s provider failed: its reply is empty");
            }
            _ => {}
        }
        self.calls.arrive(pending, call, secrets::conceal(&text).into_owned())?;
        if overran {
            bail!("the {role}'s server wrote {output} tokens where the cap was {cap}, {AFTER_OVERRUN}");
        }
        Ok(Answer::Reply { text: read_reply(&file)?, stop })
    }

    /// Until some reply has text, silence is more likely a broken provider than a model with nothing to add.
    fn has_any_text(&self) -> bool {
        let mut replies =
            self.calls.replied().into_iter().flat_map(|name| read_reply(&self.calls.reply_file(&name)));
        replies.any(|text| !text.trim().is_empty())
    }

    /// The cap on a role's next reply, before the budget has its say.
    fn cap(&self, role: RoleName) -> u64 {
        let is_own = |call: &&Call| call.name.split('-').nth(1) == Some(&role.to_string());
        let cuts =
            self.calls.all().iter().filter(is_own).filter(|call| call.stop == Some(Stop::Truncated)).count();
        let wanted = self.models.seats[&role].0.role.max_tokens(cuts);
        self.lowered.borrow().get(&role).map_or(wanted, |lowered| wanted.min(*lowered))
    }

    /// Returns None if the budget has no room for the call.
    async fn reserve(&self, seat: &Seat, wanted: u64, input: u64) -> Option<Reserved> {
        loop {
            let under_way = self.under_way.get();
            let affordable = self.models.budget.zip(seat.price).map_or(wanted, |(budget, price)| {
                price.affordable_output(input, left_after(budget, &self.calls.all()))
            });
            if affordable >= wanted || (under_way == 0 && affordable >= SMALLEST_REPLY) {
                let max_tokens = affordable.min(wanted);
                let ceiling = seat.price.map_or(0.0, |price| price.ceiling(input, max_tokens));
                return Some(Reserved { input, max_tokens, is_cap_lowered: affordable < wanted, ceiling });
            } else if under_way == 0 {
                return None;
            }
            // The others will cost less than was set aside for them.
            tokio::time::sleep(sys::TICK).await;
        }
    }
}

fn call(question: &Question) -> Call {
    let prompt_sha256 = text::sha256(question.prompt.whole());
    Call {
        name: question.name.clone(),
        prompt_sha256,
        max_tokens: None,
        stop: None,
        error: None,
        usage: None,
        cost_usd: None,
        charged_usd: 0.0,
        fallback: None,
        overran: false,
    }
}

/// A notice is not saved as the reply, so `resume` asks again.
fn unless_a_notice(reply: Reply) -> Result<Reply, Failure> {
    if reply.stop == Some(Stop::Refused) || !is_error_notice(&reply.text) {
        return Ok(reply);
    }
    let notice = text::one_line(&secrets::conceal(&reply.text), 600);
    Err(Failure {
        billed: Billed::All,
        ..Failure::for_good(format!("its reply is only an error notice: {notice}"))
    })
}

/// Every reply is judged from its file, so that a resumed run sees what an unbroken one did.
fn read_reply(file: &Path) -> Result<String> {
    let advice = "Shorten it, or delete it to ask again; then `crucible resume`.";
    let size = file.metadata().with_context(|| format!("cannot read {}", file.display()))?.len();
    if size > MAX_REPLY_BYTES {
        refuse!(
            "{} has {}, and the limit for a reply is {}. {advice}",
            file.display(),
            text::bytes(size),
            text::bytes(MAX_REPLY_BYTES)
        );
    }
    text::read_as_saved(file)
}
