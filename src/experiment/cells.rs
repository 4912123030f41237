//! Where each attempt at a cell is filed. What is filed holds no source of the subject, so it can be published.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};

use crate::store::{Ending, Meta, Outline, Report, RunFolder};
use crate::{harden, store, text};

/// One arm on one subject, once.
#[derive(Clone, Copy)]
pub struct Cell<'a> {
    pub subject: &'a str,
    pub arm: &'a str,
    pub replicate: u32,
}

pub fn folder(results: &Path) -> PathBuf {
    results.join("cells")
}

/// How many attempts have been begun.
pub fn count(results: &Path) -> usize {
    let entries = walkdir::WalkDir::new(folder(results)).into_iter().flatten();
    entries.filter(|entry| entry.file_name() == store::OUTLINE).count()
}

impl Cell<'_> {
    /// The attempts count from 1.
    pub fn name(&self, attempt: usize) -> String {
        let again = if attempt > 1 { format!(".{attempt}") } else { String::new() };
        format!("{}/{}/{}{again}", self.subject, self.arm, self.replicate)
    }

    pub fn attempts(&self, results: &Path) -> Vec<PathBuf> {
        let folders = (1..).map(|attempt| folder(results).join(self.name(attempt)));
        folders.take_while(|folder| folder.join(store::OUTLINE).exists()).collect()
    }
}

/// Files the receipts of a run that is over. The outline goes last, and closes the attempt.
pub fn file(run: &RunFolder, report: &Report, begun: Outline, to: &Path) -> Result<()> {
    copy_receipts(run, to)?;
    begun.ended_as(report).save(to)
}

/// With the replies.
pub fn copy_receipts(run: &RunFolder, to: &Path) -> Result<()> {
    let meta = Meta { workspace: PathBuf::new(), ..run.read(store::META)? };
    text::write_atomically(&to.join(store::META), text::printable_json(&meta))?;
    for entry in walkdir::WalkDir::new(run.path()).into_iter().flatten() {
        let name = entry.path().strip_prefix(run.path())?;
        if name == store::RECEIPT || name == store::CALLS || name.to_string_lossy().ends_with(".reply.md") {
            text::copy_files(entry.path(), &to.join(name))?;
        }
    }
    Ok(())
}

/// Which of the attempts that have not ended are closed with no verdict.
#[derive(Clone, Copy, PartialEq)]
pub enum Closing {
    /// Those whose run broke off with an error, or whose work is gone.
    Stuck,
    /// Also those that wait for a reply, or were killed.
    Open,
}

/// An attempt that another process is running stays open, and so does one whose run has a verdict to file.
pub fn close(filed: &Path, work: &Path, reason: &str, closing: Closing) -> Result<()> {
    let lock = std::fs::File::open(work).ok();
    let is_running = lock.as_ref().is_some_and(|lock| lock.try_lock().is_err());
    let (outline, run) = (Outline::read(filed)?, RunFolder::latest(work, &[store::STATE], None).ok());
    let given_up = |cause: &str| anyhow!("given up ({}): {cause}", text::one_line(reason, 200));
    match (run.as_ref().and_then(|run| run.result().ok()), run) {
        _ if is_running || outline.verdict.is_some() => Ok(()),
        (Some(report), Some(run)) if report.verdict == Ending::Aborted => {
            let reason = Some(given_up(report.reason.as_deref().unwrap_or_default()).to_string());
            file(&run, &Report { reason, voided: false, ..report }, outline, filed)
        }
        (Some(report), _) if report.verdict != Ending::Waiting => Ok(()),
        _ if work.exists() && closing == Closing::Stuck => Ok(()),
        (waiting, Some(run)) => {
            let cause = if waiting.is_some() { "it was waiting for a reply" } else { "it was cut off" };
            let report = harden::broke_off(&given_up(cause), Some(&run));
            // A process may have been killed between saving its state and its receipt.
            run.write_receipt(&report.rounds)?;
            file(&run, &report, outline, filed)
        }
        (_, None) => {
            let lost = Report::failed(&given_up("its working folder was gone"), None);
            outline.ended_as(&Report { rounds: store::read_any(filed)?.rounds, ..lost }).save(filed)
        }
    }
}
