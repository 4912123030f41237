//! The names that a workspace defines anywhere, found without parsing all of it.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use proc_macro2::{TokenStream, TokenTree};
use regex::Regex;
use syn::parse::Parser;
use syn::punctuated::Punctuated;

use super::source::{attrs, leaves};
use crate::text::{is_one_of, words};

static FUNCTION: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\bfn\s+(\w+)").expect("a valid pattern"));
static STATIC: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?:^|[^'])\bstatic\s+(?:ref\s+)?(?:(mut)\s+)?(\w+)\s*:([^=]*)").expect("a valid pattern")
});
static DATA_TYPE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\b(?:struct|type)\s+([A-Z]\w*)([^;}]*)").expect("a valid pattern"));
/// Parts of the names of the types that can change behind a shared reference.
const CELLS: [&str; 5] = ["Mutex", "RwLock", "Atomic", "DashMap", "ArcSwap"];

#[derive(Default)]
pub struct Definitions {
    pub functions: HashSet<String>,
    /// For each `macro_rules!`, the tokens of its rules, without the delimiters.
    pub macros: HashMap<String, Vec<String>>,
    /// The names of the statics whose value can change again and again.
    pub mutable_statics: HashSet<String>,
    /// The names of the statics that the first caller sets, such as a `OnceLock`.
    pub once_statics: HashSet<String>,
    /// For each enum, its variants that hold no data and are under no `cfg`. Several enums may have one name.
    plain_variants: HashMap<String, Vec<Vec<String>>>,
}

impl Definitions {
    pub fn in_texts(texts: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let (mut all, mut statics, mut types) = (Self::default(), Vec::new(), Vec::new());
        for text in texts {
            let text = text.as_ref();
            all.functions.extend(FUNCTION.captures_iter(text).map(|found| found[1].to_owned()));
            for found in STATIC.captures_iter(text) {
                all.mutable_statics.extend(found.get(1).map(|_| found[2].to_owned()));
                statics.push((found[2].to_owned(), found[3].to_owned()));
            }
            types.extend(
                DATA_TYPE.captures_iter(text).map(|found| (found[1].to_owned(), found[2].to_owned())),
            );
            if text.contains("macro_rules") || text.contains("enum ") {
                all.add_macros_and_enums(text.parse().unwrap_or_default());
            }
        }
        all.once_statics
            .extend(statics.iter().filter(|(_, ty)| ty.contains("Once")).map(|(name, _)| name.clone()));
        all.mutable_statics.extend(holding_a_cell(statics, types));
        all
    }

    /// The plain variant after this one, or else the first. Every enum of that name which has the one has the other.
    pub fn next_variant(&self, owner: &str, variant: &str) -> Option<&str> {
        let has = |variants: &[String], name: &str| variants.iter().any(|other| other == name);
        let mut enums = self.plain_variants.get(owner)?.iter().filter(|variants| has(variants, variant));
        let first = enums.next()?;
        let mut others =
            (first.iter().cycle().skip_while(|name| *name != variant).skip(1)).take(first.len() - 1);
        others.find(|name| enums.clone().all(|variants| has(variants, name))).map(String::as_str)
    }

    /// Whether the workspace defines this macro, and neither it nor a macro that it names has a word for a test in its rules.
    pub fn is_macro_without_tests(&self, name: &str) -> bool {
        let is_for_tests = |token: &str| {
            token.split('_').any(|word| is_one_of(word, "test tests bench rstest proptest quickcheck"))
        };
        let (mut pending, mut seen) = (vec![name], HashSet::from([name]));
        while let Some(next) = pending.pop() {
            for token in self.macros.get(next).into_iter().flatten() {
                if token != name && is_for_tests(token) {
                    return false;
                }
                pending.extend(seen.insert(token.as_str()).then_some(token.as_str()));
            }
        }
        self.macros.contains_key(name)
    }

    fn add_macros_and_enums(&mut self, code: TokenStream) {
        let tokens = Vec::from_iter(code);
        for (at, token) in tokens.iter().enumerate() {
            let TokenTree::Group(group) = token else { continue };
            match &tokens[..at] {
                [.., TokenTree::Ident(keyword), _, name] if keyword == "macro_rules" => {
                    let rules = leaves(group.stream()).into_iter().map(|token| token.to_string());
                    self.macros.entry(name.to_string()).or_default().extend(rules);
                }
                before if let Some(name) = enum_name(before) => {
                    self.plain_variants.entry(name).or_default().push(plain_variants(group.stream()));
                }
                _ => self.add_macros_and_enums(group.stream()),
            }
        }
    }
}

/// The name of the enum whose head these tokens end with.
fn enum_name(tokens: &[TokenTree]) -> Option<String> {
    let head = tokens.rsplit(|token| matches!(token, TokenTree::Group(_))).next()?;
    let keyword = head.iter().rposition(|token| matches!(token, TokenTree::Ident(word) if word == "enum"))?;
    head.get(keyword + 1).map(ToString::to_string)
}

fn plain_variants(body: TokenStream) -> Vec<String> {
    let variants =
        Punctuated::<syn::Variant, syn::Token![,]>::parse_terminated.parse2(body).unwrap_or_default();
    let is_plain = |variant: &&syn::Variant| {
        matches!(variant.fields, syn::Fields::Unit) && attrs::cfgs(&variant.attrs).next().is_none()
    };
    variants.iter().filter(is_plain).map(|variant| variant.ident.to_string()).collect()
}

/// The statics whose type is a lock or an atomic, or holds one by way of the workspace's `types`. Each name comes with
/// the code that says what it holds.
fn holding_a_cell(statics: Vec<(String, String)>, mut types: Vec<(String, String)>) -> Vec<String> {
    let mut holders = HashSet::new();
    let holds_one = |code: &str, holders: &HashSet<String>| {
        CELLS.iter().any(|cell| code.contains(cell)) || words(code).any(|word| holders.contains(word))
    };
    while !statics.is_empty() {
        let found = Vec::from_iter(types.extract_if(.., |(_, code)| holds_one(code, &holders)));
        if found.is_empty() {
            break;
        }
        holders.extend(found.into_iter().map(|(name, _)| name));
    }
    statics.into_iter().filter(|(_, ty)| holds_one(ty, &holders)).map(|(name, _)| name).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_next_variant_holds_no_data_and_is_one_of_every_namesake() {
        let all = Definitions::in_texts([
            "enum State<T: Clone> { New, Held(T), #[cfg(unix)] Odd, Paid = 2, Sent } enum Lone { Only, Data(u8) }",
            "mod other { #[derive(Debug)] pub enum State { Sent, New, Lost } }",
        ]);
        let next = ["New", "Paid", "Sent", "Lost", "Held"].map(|variant| all.next_variant("State", variant));
        assert_eq!(next, [Some("Sent"), Some("Sent"), Some("New"), Some("Sent"), None]);
        assert_eq!([all.next_variant("Lone", "Only"), all.next_variant("Foreign", "New")], [None; 2]);
    }

    #[test]
    fn only_a_static_that_can_change_again_is_mutable() {
        let code = "static mut A: u8 = 0; static B: LazyLock<Mutex<u8>> = x; static ref C: AtomicU8 = x;
            static D: OnceLock<u8> = x; static E: &str = \"Mutex\";
            static F: OnceLock<State> = x; struct State { pool: Pool } type Pool = Mutex<u8>; struct Name(u8); static G: Name = x;";
        assert_eq!(
            Definitions::in_texts([code]).mutable_statics,
            ["A", "B", "C", "F"].map(str::to_owned).into()
        );
    }
}
