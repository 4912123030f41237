//! Formats added code with the project's rustfmt settings. It is never given an existing line.

use std::path::PathBuf;
use std::time::Duration;

use super::place::Place;
use crate::process::{self, Limits};
use crate::referee::Referee;

pub struct Formatter {
    folder: PathBuf,
    edition: &'static str,
    tabs: bool,
}

impl Formatter {
    pub fn new(referee: &Referee, place: &Place) -> Self {
        let neighbour = place.original.as_ref().unwrap_or(&referee.scope.source.text);
        let tabs = neighbour.matches("\n\t").count() > neighbour.matches("\n  ").count();
        Self {
            folder: referee.folder_of(&place.path),
            edition: referee.scope.module.target.edition.as_str(),
            tabs,
        }
    }

    pub fn indent(&self) -> &'static str {
        if self.tabs { "\t" } else { "    " }
    }

    /// None where rustfmt is missing or fails. `nested` code stands inside a module.
    pub fn format(&self, code: &str, nested: bool) -> Option<String> {
        if code.is_empty() {
            return None;
        }
        let mut command = process::keyless("rustfmt");
        let overrides = if self.tabs { "newline_style=Unix,hard_tabs=true" } else { "newline_style=Unix" };
        command.current_dir(&self.folder).args(["--edition", self.edition, "--config", overrides]);
        let input = if nested { format!("mod m {{\n{code}}}\n") } else { code.to_owned() };
        let done = process::run_with_input(
            &mut command,
            &input,
            Limits { time: Duration::from_secs(60), ..Limits::WIDE },
        )
        .ok()?;
        let output = Some(done.stdout.as_str()).filter(|output| done.success() && !output.is_empty())?;
        Some(if nested { output.split_once("{\n")?.1.strip_suffix("}\n")? } else { output }.to_owned())
    }
}
