//! Where the names of constants stand in a workspace's code, templates and Markdown.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::is_rust;
use crate::text::{is_one_of, words};

/// The extensions of files that a macro or a build script may turn into Rust, as askama and LALRPOP do.
const TEMPLATES: &str = "html jinja jinja2 j2 stpl lalrpop in inc";

#[derive(Clone, Copy, Default)]
pub struct Mentions {
    pub files: usize,
    /// One of those files can put its code into another, where private names are in scope.
    pub may_be_in_a_macro: bool,
}

impl Mentions {
    /// By name, for all names without small letters.
    pub(super) fn in_files<'f>(files: impl Iterator<Item = &'f PathBuf>) -> HashMap<String, Self> {
        let mut all = HashMap::<_, Self>::new();
        for file in files.filter(|file| is_rust(file) || has_extension(file, "md") || is_template(file)) {
            let text = std::fs::read_to_string(file).unwrap_or_default();
            let moves_code = is_template(file)
                || ["macro_rules!", "quote", "TokenStream", "include!"]
                    .iter()
                    .any(|word| text.contains(word));
            for word in
                HashSet::<_>::from_iter(words(&text).filter(|word| !word.contains(char::is_lowercase)))
            {
                let mentions = all.entry(word.to_owned()).or_default();
                mentions.files += 1;
                mentions.may_be_in_a_macro |= moves_code;
            }
        }
        all
    }
}

fn is_template(file: &Path) -> bool {
    has_extension(file, TEMPLATES) || (!is_rust(file) && file.iter().any(|part| part == "templates"))
}

fn has_extension(file: &Path, any_of: &str) -> bool {
    file.extension().is_some_and(|extension| is_one_of(&extension.to_string_lossy(), any_of))
}
