//! Starts git.

use std::path::Path;

use anyhow::{Context, Result};

use super::{Limits, keyless, run};

/// What git printed, or else the first line of its complaint. A question writes nothing, not even its index.
/// A commit that it names is never taken for a secret.
pub fn git(folder: &Path, args: &[&str]) -> Result<Result<String, String>> {
    let mut git = keyless("git");
    git.args(["--no-optional-locks", "-c", "diff.autoRefreshIndex=false"]).args(args).current_dir(folder);
    let done = run(&mut git, Limits::WIDE).context("is git installed and on PATH?")?;
    Ok(if done.success() {
        if matches!(args, ["rev-parse" | "merge-base", ..]) {
            crate::text::digest::adopt(done.stdout.trim());
        }
        Ok(done.stdout)
    } else {
        Err(done.stderr.lines().next().unwrap_or_default().to_owned())
    })
}
