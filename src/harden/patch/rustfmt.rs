//! Formats added code with the project's rustfmt settings. It is never given an existing line.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::place::Place;
use crate::mutate::Module;
use crate::sys;
use crate::sys::Limits;

pub struct Formatter {
    folder: PathBuf,
    edition: &'static str,
    tabs: bool,
}

impl Formatter {
    /// rustfmt is run in `copy`, the root of the scratch copy, where it finds the project's configuration.
    pub fn new(copy: &Path, module: &Module, place: &Place) -> Self {
        let neighbour = place.original.as_ref().unwrap_or(&module.source.text);
        let file = copy.join(&place.path);
        Self {
            folder: file.ancestors().skip(1).find(|folder| folder.is_dir()).unwrap_or(copy).to_owned(),
            edition: module.in_crate.target.edition.as_str(),
            tabs: neighbour.matches("\n\t").count() > neighbour.matches("\n  ").count(),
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
        let mut command = sys::keyless("rustfmt");
        let overrides = if self.tabs { "newline_style=Unix,hard_tabs=true" } else { "newline_style=Unix" };
        command.current_dir(&self.folder).args(["--edition", self.edition, "--config", overrides]);
        let input = if nested { format!("mod m {{\n{code}}}\n") } else { code.to_owned() };
        let done = sys::run_with_input(
            &mut command,
            &input,
            Limits { time: Duration::from_secs(60), ..Limits::WIDE },
        )
        .ok()?;
        let output = Some(done.stdout.as_str()).filter(|output| done.success() && !output.is_empty())?;
        Some(if nested { output.split_once("{\n")?.1.strip_suffix("}\n")? } else { output }.to_owned())
    }
}
