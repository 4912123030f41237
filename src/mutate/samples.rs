//! Modules for unit tests.

use std::rc::Rc;

use anyhow::Result;
use tempfile::TempDir;

use super::{Basis, Module};
use crate::project::{Suite, Workspace};

/// The one file of a crate in a folder of its own.
pub fn module_of(code: &str) -> Result<(Module, TempDir)> {
    let project = tempfile::tempdir()?;
    let root = project.path().canonicalize()?;
    crate::text::write_atomically(
        &root.join("Cargo.toml"),
        "[package]\nname = 'a'\nedition = '2021'\n[workspace]",
    )?;
    crate::text::write_atomically(&root.join("src/lib.rs"), code)?;
    let workspace = Rc::new(Workspace::load(&root)?);
    Ok((Module::of(&workspace, &root.join("src/lib.rs"), Suite::default(), Basis::default())?, project))
}
