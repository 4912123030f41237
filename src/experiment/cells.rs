//! Where each attempt at a cell is filed. What is filed holds no source of the subject, so it can be published.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};

use crate::store::{Ending, Meta, Outline, Report, RunFolder};
use crate::{store, text};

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

/// Ends an attempt with no verdict if its run broke off or its work is gone.
pub fn close_if_stuck(filed: &Path, work: &Path, reason: &str) -> Result<()> {
    let (outline, run) = (Outline::read(filed)?, RunFolder::latest(work, &[store::RESULT], None).ok());
    let given_up = |cause: &str| anyhow!("given up ({}): {cause}", text::one_line(reason, 200));
    match run.and_then(|run| Some((run.result().ok()?, run))) {
        _ if outline.verdict.is_some() => Ok(()),
        Some((report, run)) if report.verdict == Ending::Aborted => {
            let reason = Some(given_up(report.reason.as_deref().unwrap_or_default()).to_string());
            file(&run, &Report { reason, voided: false, ..report }, outline, filed)
        }
        _ if work.exists() => Ok(()),
        _ => {
            let lost = Report::failed(&given_up("its working folder was gone"), None);
            outline.ended_as(&Report { rounds: store::read_any(filed)?.rounds, ..lost }).save(filed)
        }
    }
}
