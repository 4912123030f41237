//! Where the names of constants stand in a workspace's code, templates and Markdown.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::source::constants::{ConstantUses, is_name, names_outside_backticks};
use super::{Source, is_rust};
use crate::text::{is_one_of, words};

/// The extensions of files that a macro or a build script may turn into Rust, as askama and LALRPOP do.
const TEMPLATES: &str = "html jinja jinja2 j2 stpl lalrpop in inc";

#[derive(Default)]
pub struct Mentions {
    files: Vec<MentioningFile>,
    /// For each name, the places in `files` of those that hold it.
    by_name: HashMap<String, Vec<usize>>,
}

pub struct MentioningFile {
    /// From the workspace root.
    pub path: String,
    pub kind: FileKind,
    /// It can put its code into another file, where private names are in scope.
    pub moves_code: bool,
    uses: OnceCell<Option<ConstantUses>>,
}

pub enum FileKind {
    /// With its text.
    Rust(String),
    /// Its code may be a doctest.
    Markdown,
    Template,
}

impl Mentions {
    pub fn may_be_in(file: &&PathBuf) -> bool {
        is_rust(file) || has_extension(file, "md") || is_template(file)
    }

    /// Takes each file's path from the workspace root, and its text.
    pub fn in_texts(texts: impl IntoIterator<Item = (String, String)>) -> Self {
        let mut all = Self::default();
        for (path, text) in texts {
            let file = Path::new(&path);
            let is_markdown = has_extension(file, "md") && !is_template(file);
            let names: HashSet<_> = match is_markdown {
                true => names_outside_backticks(&text).collect(),
                false => words(&text).filter(|word| is_name(word)).collect(),
            };
            if names.is_empty() {
                continue;
            }
            for name in names {
                all.by_name.entry(name.to_owned()).or_default().push(all.files.len());
            }
            let has_macros = ["macro_rules!", "quote", "TokenStream", "include!", "OUT_DIR"]
                .iter()
                .any(|it| text.contains(it));
            let (kind, moves_code) = match is_rust(file) {
                true => (FileKind::Rust(text), has_macros),
                false if is_markdown => (FileKind::Markdown, false),
                false => (FileKind::Template, true),
            };
            all.files.push(MentioningFile { path, kind, moves_code, uses: OnceCell::new() });
        }
        all
    }

    pub fn of(&self, name: &str) -> impl Iterator<Item = &MentioningFile> + Clone {
        self.by_name.get(name).into_iter().flatten().map(|place| &self.files[*place])
    }
}

impl MentioningFile {
    /// None unless it is Rust and parses.
    pub fn uses(&self) -> Option<&ConstantUses> {
        let FileKind::Rust(text) = &self.kind else { return None };
        self.uses
            .get_or_init(|| Some(ConstantUses::of(&Source::parse(&self.path, text.clone()).ok()?)))
            .as_ref()
    }
}

fn is_template(file: &Path) -> bool {
    has_extension(file, TEMPLATES) || (!is_rust(file) && file.iter().any(|part| part == "templates"))
}

fn has_extension(file: &Path, any_of: &str) -> bool {
    file.extension().is_some_and(|extension| is_one_of(&extension.to_string_lossy(), any_of))
}
