//! Starts git.

use std::path::Path;

use anyhow::{Context, Result};

use super::child::run_for_bytes;
use super::{Limits, keyless};

/// What git printed, or else the first line of its complaint. A question writes nothing, not even its index.
/// A commit that it names is never taken for a secret.
pub fn git(folder: &Path, args: &[&str]) -> Result<Result<String, String>> {
    Ok(git_bytes(folder, args)?.map(|printed| String::from_utf8_lossy(&printed).into_owned()))
}

/// As [`git`], for output that need not be text.
pub fn git_bytes(folder: &Path, args: &[&str]) -> Result<Result<Vec<u8>, String>> {
    let mut git = keyless("git");
    git.args(["--no-optional-locks", "-c", "diff.autoRefreshIndex=false"]).args(args).current_dir(folder);
    let (done, printed) = run_for_bytes(&mut git, Limits::WIDE).context("is git installed and on PATH?")?;
    Ok(if done.success() {
        if matches!(args, ["rev-parse" | "merge-base", ..]) {
            crate::text::digest::adopt(String::from_utf8_lossy(&printed).trim());
        }
        Ok(printed)
    } else {
        Err(done.stderr.lines().next().unwrap_or_default().to_owned())
    })
}
