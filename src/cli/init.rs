//! `crucible init`.

use std::path::Path;

use anyhow::Result;

use super::config::FILE;
use crate::error::usage;
use crate::project::Workspace;
use crate::store::{Ending, Report};
use crate::{project, text};

const SUGGESTED: usize = 3;
const SKILL: &str = include_str!("../../skills/crucible/SKILL.md");

pub fn skill(dir: &Path) -> Result<Report> {
    let file = Workspace::load(dir)?.root.join(".agents/skills/crucible/SKILL.md");
    let reason = if file.symlink_metadata().is_err() {
        text::write_atomically(&file, SKILL)?;
        format!("Wrote {}. Ask your coding agent to harden what you changed", file.display())
    } else if text::read_as_saved(&file).is_ok_and(|text| text == SKILL) {
        format!("{} is up to date", file.display())
    } else {
        usage!("{} differs from this version's, and is left as it is. Move it away first.", file.display())
    };
    Ok(Report { reason: Some(reason), ..Report::new(Ending::Initialised, None) })
}

pub fn init(dir: &Path, modules: &[String]) -> Result<Report> {
    let workspace = Workspace::load(dir)?;
    let file = workspace.root.join(FILE);
    if file.symlink_metadata().is_ok() {
        usage!("{} exists, and is left as it is. Edit it, or move it away first.", file.display());
    }
    // The file is read from any folder of the workspace, so a path is written from its root.
    let named = |name: &String| match project::find(&workspace, name, &[])? {
        project::Named::One(file) => Ok(workspace.relative(&file)),
        project::Named::All { pattern, .. } => Ok(pattern),
    };
    let entry = |module: &String| {
        format!("[[critical]]\nmodule = {}\nfail_under = 60\n", toml::Value::from(module.as_str()))
    };
    let entries: Vec<String> = if modules.is_empty() {
        let commented = |module| entry(module).lines().map(|line| format!("# {line}\n")).collect();
        largest(&workspace).iter().map(commented).collect()
    } else {
        modules.iter().map(named).collect::<Result<Vec<_>>>()?.iter().map(entry).collect()
    };
    text::write_atomically(&file, include_str!("init.toml").replace("@CRITICAL@\n", &entries.join("\n")))?;
    let next = if modules.is_empty() { "List your critical modules there, and run" } else { "Next:" };
    let reason = format!("Wrote {}. {next} `crucible score`", file.display());
    Ok(Report { reason: Some(reason), ..Report::new(Ending::Initialised, None) })
}

fn largest(workspace: &Workspace) -> Vec<String> {
    let files = workspace.packages.iter().flat_map(|package| workspace.files_of(package).to_vec());
    let mut files: Vec<_> = files.filter(|module| !module.test_only).map(|module| module.file).collect();
    files.sort_by_cached_key(|file| {
        (std::cmp::Reverse(file.metadata().map_or(0, |file| file.len())), file.clone())
    });
    files.dedup();
    files.iter().take(SUGGESTED).map(|file| workspace.relative(file)).collect()
}
