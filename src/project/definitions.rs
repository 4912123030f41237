//! The names that a workspace defines anywhere, found without parsing it.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use proc_macro2::{TokenStream, TokenTree};
use regex::Regex;

use super::source::leaves;

static FUNCTION: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\bfn\s+(\w+)").expect("a valid pattern"));
static MUTABLE_STATIC: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\bstatic\s+(?:mut\s+(\w+)|(?:ref\s+)?(\w+)\s*:[^=]*(?:Mutex|RwLock|Atomic|DashMap|ArcSwap))")
        .expect("a valid pattern")
});

#[derive(Default)]
pub struct Definitions {
    pub functions: HashSet<String>,
    /// For each `macro_rules!`, the tokens of its rules, without the delimiters.
    pub macros: HashMap<String, Vec<String>>,
    /// Those whose value can change again and again.
    pub mutable_statics: HashSet<String>,
}

impl Definitions {
    pub fn in_texts(texts: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let mut all = Self::default();
        for text in texts {
            let text = text.as_ref();
            all.functions.extend(names(&FUNCTION, text));
            all.mutable_statics.extend(names(&MUTABLE_STATIC, text));
            if text.contains("macro_rules") {
                all.add_macros(text.parse().unwrap_or_default());
            }
        }
        all
    }

    fn add_macros(&mut self, code: TokenStream) {
        let tokens = Vec::from_iter(code);
        for (at, token) in tokens.iter().enumerate() {
            let TokenTree::Group(group) = token else { continue };
            match &tokens[..at] {
                [.., TokenTree::Ident(keyword), _, name] if keyword == "macro_rules" => {
                    let rules = leaves(group.stream()).into_iter().map(|token| token.to_string());
                    self.macros.entry(name.to_string()).or_default().extend(rules);
                }
                _ => self.add_macros(group.stream()),
            }
        }
    }
}

fn names(pattern: &Regex, text: &str) -> impl Iterator<Item = String> {
    pattern.captures_iter(text).filter_map(|found| Some(found.get(1).or(found.get(2))?.as_str().to_owned()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_static_that_can_change_again_is_mutable() {
        let code = "static mut A: u8 = 0; static B: LazyLock<Mutex<u8>> = x; static ref C: AtomicU8 = x;
            static D: OnceLock<u8> = x; static E: &str = \"Mutex\";";
        assert_eq!(Definitions::in_texts([code]).mutable_statics, ["A", "B", "C"].map(str::to_owned).into());
    }
}
