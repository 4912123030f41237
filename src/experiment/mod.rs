//! Experiments that are written down first, run through the ordinary loop, and analysed from receipts alone.

mod analysis;
mod cells;
mod protocol;
mod registration;
mod runner;
mod subject;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub use analysis::Analysis;
use anyhow::Result;
use protocol::Protocol;
pub use registration::Registry;
pub use runner::{Orders, run};

use crate::error::{Usage, toml_error};
use crate::{harden, text};

pub struct Experiment {
    protocol: Protocol,
    file: PathBuf,
    sha256: String,
    /// Beside the protocol and named like it. It holds the registration and the published results.
    home: PathBuf,
    /// The home, unless this is a rerun.
    results: PathBuf,
}

impl Experiment {
    pub fn open(file: &Path, results: Option<&Path>) -> Result<Self> {
        let advice = "Give a protocol such as experiments/NAME.toml.";
        let text = text::read_as_saved(file).map_err(|error| Usage(format!("{error:#}\n{advice}")))?;
        let name = file.display().to_string();
        let protocol: Protocol = toml::from_str(&text).map_err(|error| toml_error(&name, &text, &error))?;
        protocol.check().map_err(|mistake| Usage(format!("{name}: {mistake}")))?;
        let file = file.canonicalize()?;
        let home = file.with_extension(if file.extension().is_some() { "" } else { "d" });
        let results = results.map_or(Ok(home.clone()), std::path::absolute)?;
        Ok(Self { protocol, sha256: text::sha256(text.trim_end()), file, home, results })
    }

    /// Paths in the protocol start here.
    fn folder(&self) -> &Path {
        self.file.parent().unwrap_or(&self.file)
    }

    fn prompts(&self) -> Result<BTreeMap<String, String>> {
        let folder = self.protocol.prompts.as_ref().map(|folder| self.folder().join(folder));
        Ok(folder.as_deref().map(harden::prompt_overrides).transpose()?.unwrap_or_default())
    }

    pub fn results(&self) -> &Path {
        &self.results
    }
}
