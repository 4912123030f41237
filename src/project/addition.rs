//! Text that is added to a file of the project.

use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Workspace;
use crate::text;

/// Text, and the offset at which it goes.
pub type Inserts = Vec<(usize, String)>;

/// Text inserted into one file, which may be new.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Addition {
    pub path: String,
    pub original: String,
    pub inserts: Inserts,
}

impl Addition {
    /// Adds code at the end of a file, which may have an addition already.
    pub fn append(all: &mut Vec<Addition>, workspace: &Workspace, file: &Path, code: &str) -> Result<()> {
        let path = workspace.relative(file);
        if !all.iter().any(|addition| addition.path == path) {
            all.push(Addition { path: path.clone(), original: workspace.read(file)?, inserts: Vec::new() });
        }
        for addition in all.iter_mut().filter(|addition| addition.path == path) {
            addition.inserts.push((addition.original.len(), format!("\n{code}\n")));
        }
        Ok(())
    }

    pub fn text(&self) -> String {
        text::splice(&self.original, self.inserts.iter().map(|(at, text)| (*at..*at, text)))
    }
}
