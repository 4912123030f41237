//! The names that a piece of code uses, macro arguments included, with imports followed.

use proc_macro2::{Delimiter, Spacing, TokenStream, TokenTree};

use crate::project::source::identifiers;
use crate::search::api::items::index::{Index, ModuleId, Namespace, Resolved};

/// Starts a path whose type is not a plain name: `<T>::new`.
pub const ANY_TYPE: &str = "Any_";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Mention {
    pub path: Vec<String>,
    pub how: Use,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Use {
    Method,
    Macro,
    Call,
    /// A type, a value, or a function that is passed on.
    Named,
    /// A call into one of the crate's modules, of something that the index has not seen there.
    Unseen,
}

pub fn of(index: &Index, module: ModuleId, tokens: TokenStream) -> Vec<Mention> {
    let mut found = Vec::new();
    collect(tokens, false, &mut found);
    found.sort();
    found.dedup();
    found.into_iter().map(|mention| followed(index, module, mention)).collect()
}

/// A package keeps its name. A result that shows its version whole is known by that, and is never pinned.
fn is_harmless_variable(name: &str, is_formatted: bool) -> bool {
    name.starts_with("\"CARGO_")
        && (name.ends_with("_NAME\"") || (is_formatted && name.ends_with("_VERSION\"")))
}

/// With `is_formatted`, the tokens are the arguments of `format!` or `write!`.
fn collect(tokens: TokenStream, is_formatted: bool, found: &mut Vec<Mention>) {
    let tokens: Vec<_> = tokens.into_iter().collect();
    let punct = |at: usize| match tokens.get(at) {
        Some(TokenTree::Punct(punct)) => Some((punct.as_char(), punct.spacing())),
        _ => None,
    };
    let is_separator =
        |at: usize| punct(at) == Some((':', Spacing::Joint)) && matches!(punct(at + 1), Some((':', _)));
    let mut at = 0;
    while let Some(token) = tokens.get(at) {
        let start = at;
        at += 1;
        let first = match token {
            TokenTree::Group(group) => {
                let name = start.checked_sub(2).map(|at| tokens[at].to_string()).unwrap_or_default();
                collect(group.stream(), crate::text::is_one_of(&name, "format write writeln"), found);
                continue;
            }
            // A keyword may stand right before a path that starts with `::`.
            TokenTree::Ident(name)
                if !["in", "return", "if", "match", "else", "use", "mut"]
                    .contains(&name.to_string().as_str()) =>
            {
                name
            }
            _ => continue,
        };
        let before = |back: usize| start.checked_sub(back).and_then(punct).map(|(c, _)| c);
        let of_any_type =
            before(3) == Some('>') && is_separator(start - 2) && !matches!(before(4), Some('=' | '-'));
        let mut path: Vec<_> =
            of_any_type.then(|| ANY_TYPE.to_owned()).into_iter().chain([first.to_string()]).collect();
        while let (true, Some(TokenTree::Ident(next))) = (is_separator(at), tokens.get(at + 2)) {
            path.push(next.to_string());
            at += 3;
        }
        let is_called = is_separator(at)
            || matches!(tokens.get(at), Some(TokenTree::Group(group)) if group.delimiter() == Delimiter::Parenthesis);
        let how = match (before(1) == Some('.') && before(2) != Some('.'), is_called, tokens.get(at + 1)) {
            // A field.
            (true, false, _) => continue,
            (true, true, _) => Use::Method,
            (_, _, Some(TokenTree::Group(arguments))) if punct(at) == Some(('!', Spacing::Alone)) => {
                if path == ["cfg"]
                    && identifiers(&arguments.stream()).any(|word| {
                        word.starts_with("target_")
                            || crate::text::is_one_of(&word, "windows unix debug_assertions")
                    })
                {
                    path = vec!["cfg_of_build".to_owned()];
                }
                if path == ["env"]
                    && is_harmless_variable(
                        &arguments.stream().to_string(),
                        is_formatted && punct(at + 2).is_none_or(|(next, _)| next == ','),
                    )
                {
                    continue;
                }
                Use::Macro
            }
            (_, true, _) => Use::Call,
            _ => Use::Named,
        };
        found.push(Mention { path, how });
    }
}

/// With the longest start of its path that means something replaced by that meaning.
fn followed(index: &Index, module: ModuleId, mention: Mention) -> Mention {
    let Mention { path, how } = &mention;
    if *how == Use::Method {
        return mention;
    }
    for length in (1..=path.len()).rev() {
        let meanings =
            [Namespace::Value, Namespace::Type].map(|space| index.resolve(module, &path[..length], space));
        let rank =
            |meaning: &Resolved| matches!(meaning, Resolved::Foreign(out) if out[..] == path[..length]);
        let start = match meanings.into_iter().flatten().min_by_key(rank) {
            Some(Resolved::Foreign(start)) => start,
            Some(Resolved::Def(def)) => vec![index.defs[def].name.clone()],
            Some(Resolved::Module(_)) if length < path.len() => {
                return Mention {
                    path: path[length..].to_vec(),
                    how: if *how == Use::Call { Use::Unseen } else { *how },
                };
            }
            _ => continue,
        };
        return Mention { path: [&start, &path[length..]].concat(), how: *how };
    }
    mention
}
