//! Plants one drill's defect in a scratch copy, and watches the gate.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use super::Status;
use super::evidence::new_match;
use super::plan::{Drill, Exercise};
use super::plant::planted;
use crate::build::{Content, Overlay, Replacements, Scratch};
use crate::progress::Progress;
use crate::project::Workspace;
use crate::sys::{Confinement, Exit, Finished, Limits, Purpose, Sandbox, SandboxOptions};
use crate::{sys, text};

const USUAL_TIMEOUT: u64 = 3600;

pub fn run(
    workspace: &Workspace,
    drill: &Drill,
    exercise: Exercise,
    options: &SandboxOptions,
    progress: &dyn Progress,
) -> Result<(Status, String)> {
    let Exercise { gate, plant, expect } = exercise;
    let gap = |reason: String| Ok((Status::DeclaredGap, reason));
    let planted = match planted(plant, &workspace.root) {
        Ok(files) => files,
        Err(why) => return gap(format!("the plant no longer applies: {why}")),
    };
    let scratch = Scratch::open(workspace)?;
    let writable = [scratch.root().to_owned(), scratch.temp().to_owned(), crate::sys::cargo_home()];
    let sandbox_if = |is_needed: bool| {
        let options = SandboxOptions { no_sandbox: options.no_sandbox || !is_needed, ..options.clone() };
        Sandbox::new(&writable, &scratch.base(), &options)
    };
    let limits =
        Limits { time: Duration::from_secs(drill.timeout.map_or(USUAL_TIMEOUT, Into::into)), ..Limits::WIDE };
    // Whatever one command leaves in the copy is undone, or a formatter upstream could mend the plant.
    let try_on = |sandbox: &Sandbox, files: &Replacements, command: &str| -> Result<Finished> {
        let (content, when) =
            if files.is_empty() { (Content::Original, "without") } else { (Content::Mutated, "with") };
        progress.stage(&format!("{}: `{}` {when} the plant", drill.name, text::one_line(command, 60)), None);
        // The reset after the last command may have undone a part of the plant.
        let plant = || scratch.replace(files).and_then(|()| scratch.commit(files));
        // It is committed as in CI, or a gate that ends in `git diff --exit-code` would go red on the plant itself.
        if let Some(complaint) = scratch.build(&Overlay { content, files: Default::default() }, plant)? {
            progress.note(&format!("the gate meets the plant uncommitted: {complaint}"));
        }
        let mut shell = sys::keyless("sh");
        shell.args(["-c", command]).current_dir(scratch.root()).env("PWD", scratch.root());
        shell
            .env("CARGO_TARGET_DIR", scratch.target_dir())
            .env("CARGO_BUILD_BUILD_DIR", scratch.target_dir());
        shell.env("TMPDIR", scratch.temp());
        let done = sys::run_confined(&mut shell, limits, sandbox, Confinement::Online, Purpose::Tool)?;
        scratch.reset(true)?;
        Ok(done)
    };

    // Around the copy lie links to the real folders, into which a command must not write the plant.
    let is_nested = super::repository_above(&workspace.root).is_some();
    let mut sandbox = sandbox_if(is_nested)?;
    let without_the_plant = |sandbox: &Sandbox| -> Result<_> {
        let gate = try_on(sandbox, &Replacements::new(), gate)?;
        let upstream =
            drill.upstream.iter().map(|check| Ok(try_on(sandbox, &Replacements::new(), check)?.success()));
        Ok((gate, upstream.collect::<Result<Vec<_>>>()?))
    };
    let (mut before, mut were_green) = without_the_plant(&sandbox)?;
    if !is_nested && has_left_the_copy(&scratch, workspace) {
        sandbox = sandbox_if(true)?;
        (before, were_green) = without_the_plant(&sandbox)?;
    }
    let try_on = |files: &Replacements, command: &str| try_on(&sandbox, files, command);
    if !before.success() {
        let denied = before.denied.file.as_ref().map_or(String::new(), |file| {
            format!("; it may not change {}, unless --allow-write names that folder", file.display())
        });
        return gap(format!("the gate is not green before the plant: {}{denied}", last_words(&before)));
    }
    for (check, was_green) in drill.upstream.iter().zip(were_green) {
        let done = try_on(&planted, check)?;
        if !done.success() {
            let why = if was_green { "so the plant is too loud" } else { "and without it too" };
            return gap(format!(
                "upstream `{check}` is not green with the plant, {why}: {}",
                last_words(&done)
            ));
        }
    }
    let after = try_on(&planted, gate)?;
    match (after.exit, new_match(&expect, &said(&after), &said(&before))) {
        _ if after.success() => gap("the gate is still green with the defect planted".to_owned()),
        (Exit::Ended(status), Some(line)) if status.code().is_some() => {
            let line = line.replace(&format!("{}/", scratch.root().display()), "");
            Ok((Status::Behavioral, format!("it went red with: {}", text::one_line(&line, 200))))
        }
        (Exit::Exceeded(_), _) => gap(format!("the gate did not end with the plant: {}", last_words(&after))),
        _ => gap(format!("the gate went red for another reason than `{expect}`: {}", last_words(&after))),
    }
}

/// Tools look for their settings in the folders above, which does not count.
fn has_left_the_copy(scratch: &Scratch, workspace: &Workspace) -> bool {
    let is_settings = |path: &Path| {
        let is_hidden = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
        is_hidden || path.extension().is_some_and(|end| end == "toml")
    };
    scratch.read_outside(workspace).iter().any(|path| !is_settings(path))
}

fn said(done: &Finished) -> String {
    console::strip_ansi_codes(&format!("{}\n{}", done.stdout, done.stderr)).into_owned()
}

fn last_words(done: &Finished) -> String {
    match done.exit {
        Exit::Exceeded(limit) => {
            format!("it went past the limit on {limit}; `timeout` gives a command more seconds")
        }
        Exit::Ended(status) => format!("{} ({status})", text::one_line(&text::tail(&said(done), 4), 300)),
    }
}
