//! A stored run as a page or a file for another tool. Nothing here builds or runs code.

mod github;
mod html;
mod markdown;
pub mod ranking;
mod sarif;
mod stryker;
pub mod words;

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
pub use github::annotations;
pub use html::html;
pub use markdown::markdown;
use minijinja::value::Serde;
use minijinja::{AutoEscape, Environment, UndefinedBehavior};
pub use sarif::sarif;
use serde_json::{Value, json};
pub use stryker::stryker;

use crate::error::refuse;
use crate::store::{Meta, MutantReport, Report, RunFolder, Sources};
use crate::sys::secrets;
use crate::{store, text};

/// The scores from which a badge is green, and yellow.
const THRESHOLDS: (f64, f64) = (80.0, 60.0);

pub struct Stored<'a> {
    report: &'a Report,
    folder: RunFolder,
    meta: Meta,
}

impl<'a> Stored<'a> {
    pub fn open(report: &'a Report, folder: &Path) -> Result<Self> {
        let folder = RunFolder::open(folder)?;
        Ok(Self { report, meta: folder.read(store::META)?, folder })
    }

    /// The text of each module with mutants. A run that was stored without these needs its workspace unchanged.
    fn sources(&self) -> Result<Sources> {
        let is_stored = self.folder.file(store::SOURCES).exists();
        let mut stored: Sources = if is_stored { self.folder.read(store::SOURCES)? } else { Sources::new() };
        let mut source = |path: &String| {
            let now =
                || std::fs::read_to_string(self.meta.workspace_root(&self.folder).ok()?.join(path)).ok();
            match stored.remove(path).or_else(now) {
                Some(text)
                    if secrets::was_in(&text)
                        || self.meta.source_hashes.get(path) == Some(&text::sha256(&text)) =>
                {
                    Ok((path.clone(), secrets::mask(&text)))
                }
                _ => refuse!(
                    "this format shows the source, and the run's {} lacks {path} as it was judged. Report from a checkout of {}, or choose another format.",
                    store::SOURCES,
                    self.meta.head_sha.as_deref().unwrap_or("those sources")
                ),
            }
        };
        let files: BTreeSet<_> = self.report.mutants.iter().map(|mutant| &mutant.file).collect();
        files.into_iter().map(&mut source).collect()
    }

    /// A mutant as the committed code leaves it, for tools that track that code. A patch that was not applied kills nothing.
    fn in_tree(&self, mutant: &MutantReport) -> MutantReport {
        let mut mutant = mutant.clone();
        if !self.report.applied && mutant.status != mutant.baseline_status {
            let killer = mutant.killed_by.take();
            mutant.reason =
                killer.map(|test| format!("{test} in {} kills it", store::PATCH)).or(mutant.reason);
            mutant.status = mutant.baseline_status;
        }
        mutant
    }

    /// As a forge knows a file of the workspace.
    fn in_repository(&self, path: &str) -> String {
        format!("{}{path}", self.meta.repo_prefix)
    }
}

/// A shields.io endpoint. The score of a run that did not end well is not shown.
pub fn badge(report: &Report) -> String {
    let (message, color) = match report.score.filter(|_| report.is_final()) {
        Some(score) => {
            let colors = [(THRESHOLDS.0, "green"), (THRESHOLDS.1, "yellow")];
            let color = colors.iter().find(|(floor, _)| score >= *floor).map_or("red", |(_, color)| color);
            (format!("{}%", score.floor()), color)
        }
        None => ("no score".to_owned(), "lightgrey"),
    };
    let part = if report.scope.is_partial() { ", in part" } else { "" };
    let is_ahead =
        report.is_final() && !report.applied && report.counts.detected() > report.baseline_counts.detected();
    let label = format!("mutation{part}{}", if is_ahead { ", with the patch" } else { "" });
    format!("{}\n", json!({"schemaVersion": 1, "label": label, "message": message, "color": color}))
}

/// Fills the first of some templates for HTML or SVG, and escapes every value.
pub fn render(templates: &[(&'static str, &'static str)], values: &Value) -> Result<String> {
    let mut environment = Environment::new();
    environment.set_syntax(
        minijinja::syntax::SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build()?,
    );
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_auto_escape_callback(|_| AutoEscape::Html);
    templates.iter().try_for_each(|(name, text)| environment.add_template(name, text))?;
    let page = environment.get_template(templates[0].0)?.render(Serde(values))?;
    Ok(printable(&page))
}

/// Like `text::printable`, with entities, which lose nothing. Paths are easier to find with their slashes.
fn printable(page: &str) -> String {
    let line = |line: &str| {
        let line = if line.trim_start().starts_with("::") {
            line.replacen(':', "&#58;", 1)
        } else {
            line.to_owned()
        };
        line.replace("##[", "#&#35;[").replace("&#x2f;", "/") + "\n"
    };
    text::without_controls(page).lines().map(line).collect()
}
