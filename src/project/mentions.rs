//! Where the names of constants stand in a workspace's code and Markdown.

use std::collections::{HashMap, HashSet};

use crate::text::words;

#[derive(Clone, Copy, Default)]
pub struct Mentions {
    pub files: usize,
    /// One of those files can put its code into another, where private names are in scope.
    pub may_be_in_a_macro: bool,
}

impl Mentions {
    /// By name, for all names without small letters.
    pub(super) fn in_texts(texts: impl Iterator<Item = String>) -> HashMap<String, Self> {
        let mut all = HashMap::<_, Self>::new();
        for text in texts {
            let moves_code =
                ["macro_rules!", "quote", "TokenStream", "include!"].iter().any(|word| text.contains(word));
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
