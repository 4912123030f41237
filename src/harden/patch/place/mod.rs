//! Where new tests go, and what is already there.

mod choose;
mod in_file;

use std::path::{Path, PathBuf};

pub use choose::{options, too_far_out};
use serde::{Deserialize, Serialize};
use syn::Item;

use super::piece::{Piece, PieceKind, reindent};
use crate::build::Targets;
use crate::mutate::Module;
use crate::project::Access;
use crate::project::source::{Source, span};
use crate::text;

/// `--place`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Choice {
    #[default]
    Auto,
    Inline,
    File(PathBuf),
}

#[derive(Clone, Debug)]
pub struct Place {
    pub path: String,
    /// None for a file that does not exist yet.
    pub original: Option<String>,
    pub access: Access,
    pub targets: Targets,
    pub layout: Layout,
    /// Where the tests are inserted.
    pub at: usize,
    /// The end of the imports that are there, if any are.
    pub imports_at: Option<usize>,
    /// What is there already.
    pub existing: Vec<Piece>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Layout {
    TopLevel,
    InModule,
    NewModule(String),
}

pub fn read(module: &Module, file: &Path) -> Option<Source> {
    let file = file.canonicalize().ok().filter(|file| file.starts_with(&module.workspace.root))?;
    Source::parse(&module.workspace.relative(&file), std::fs::read_to_string(&file).ok()?).ok()
}

/// With its code moved to the left margin.
pub fn pieces_of(source: &Source, item: &Item) -> Vec<Piece> {
    let start = span(item).start;
    let margin =
        Some(&source.text[text::line_start(&source.text, start)..start]).filter(|it| it.trim().is_empty());
    Piece::of(item, &reindent(&source.of(item).replace("\r\n", "\n"), margin.unwrap_or(""), ""))
}

impl Place {
    fn has_tests(&self) -> bool {
        self.existing.iter().any(|piece| piece.kind == PieceKind::Test)
    }

    /// How the tests name the root of the module's crate.
    pub fn crate_root(&self, module: &Module) -> String {
        if self.access == Access::Outside { module.crate_name() } else { "crate".to_owned() }
    }

    /// How the tests name the module, or its crate where they cannot.
    pub fn module_path(&self, module: &Module) -> String {
        match self.access {
            Access::Child => "super".to_owned(),
            Access::Outside if !module.in_crate.public => module.crate_name(),
            _ => [vec![self.crate_root(module)], module.in_crate.path.clone()].concat().join("::"),
        }
    }

    /// What every test here gets without asking, unless it is there already.
    pub fn usual_imports(&self, module: &Module) -> Vec<Piece> {
        let old_edition = module.in_crate.target.edition == cargo_metadata::Edition::E2015;
        let imports = match self.access {
            Access::Outside => Vec::from_iter(old_edition.then(|| Piece::extern_crate(&module.crate_name()))),
            _ => vec![Piece::import(&format!("{}::*", self.module_path(module)))],
        };
        imports.into_iter().filter(|import| !self.existing.contains(import)).collect()
    }
}
