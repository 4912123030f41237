//! A shell command as the model.

use std::process::Command;
use std::time::Duration;

use anyhow::Result;
use async_trait::async_trait;

use crate::error::refuse;
use crate::llm::{Billed, Failure, Prompt, Provider, Reply};
use crate::sys::{Exit, Finished, Limits, secrets};
use crate::{sys, text};

const LIMITS: Limits = Limits { time: Duration::from_secs(60 * 60), ..Limits::WIDE };

pub struct ShellCommand(String);

impl ShellCommand {
    pub fn new(line: &str) -> Result<Self> {
        // Only a plain first word can be looked up; anything else is for the shell to make sense of.
        let program = line.split_whitespace().next().unwrap_or("");
        if program.chars().all(|c| c.is_alphanumeric() || "/._-".contains(c)) {
            let lookup = sys::run(sys::keyless("sh").args(["-c", "command -v \"$0\"", program]), LIMITS)?;
            if !lookup.success() {
                refuse!("the `command` provider cannot find `{program}`. Install it, or give its full path.");
            }
        }
        Ok(Self(secrets::reveal(line)))
    }
}

#[async_trait]
impl Provider for ShellCommand {
    async fn ask(&self, prompt: &Prompt, _: u64) -> Result<Reply, Failure> {
        let mut command = Command::new("sh");
        command.args(["-c", &self.0]);
        let done = run(command, prompt.whole()).await?;
        if !done.success() {
            return Err(failure("the command", &done));
        } else if done.stdout.trim().is_empty() && !done.stderr.trim().is_empty() {
            // A pipeline has the status of its last command, whatever became of the others.
            return Err(failure("the command gave no reply and", &done));
        }
        Ok(Reply::new(done.stdout, None, None))
    }
}

pub async fn run(mut command: Command, input: String) -> Result<Finished, Failure> {
    let done = tokio::task::spawn_blocking(move || sys::run_with_input(&mut command, &input, LIMITS)).await;
    done.map_err(Failure::for_good)?.map_err(|error| Failure::for_good(format!("{error:#}")))
}

pub fn failure(what: &str, done: &Finished) -> Failure {
    let ending = match done.exit {
        Exit::Ended(status) => format!("ended with {status}"),
        Exit::Exceeded(_) => "did not end within its limits".to_owned(),
    };
    let said = if done.stderr.trim().is_empty() { &done.stdout } else { &done.stderr };
    Failure {
        billed: Billed::All,
        ..Failure::for_good(format!(
            "{what} {ending}: {}",
            text::one_line(&text::tail(&secrets::conceal(said), 5), 600)
        ))
    }
}
