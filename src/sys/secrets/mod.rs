//! Takes secrets out of text. All that is sent to a model, stored in a run or printed goes through [`conceal`].

pub mod detect;

use std::borrow::Cow;
use std::sync::{LazyLock, PoisonError, RwLock};

use aho_corasick::AhoCorasick;

use crate::text::{self, Span};

/// Stands for a secret that has no name.
const NAMELESS: &str = "[a credential]";
const NAMED: &str = "[the value of ";
/// Stands for each character of a secret where positions must hold.
const MASK: char = '█';

static KNOWN: LazyLock<RwLock<Known>> = LazyLock::new(|| {
    let variables = std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    let secrets =
        variables.filter_map(|(name, value)| Some(Secret::named(detect::in_variable(&name, &value)?, &name)));
    RwLock::new(Known::new(secrets.collect(), &std::env::current_dir().unwrap_or_default().to_string_lossy()))
});

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Secret {
    value: String,
    /// What is shown in its place.
    label: String,
}

impl Secret {
    pub fn named(value: &str, name: &str) -> Self {
        // The label goes into JSON and shell commands as it is.
        let name = name.replace(|c: char| !c.is_alphanumeric() && !"_ ./-".contains(c), "_");
        Self { value: value.to_owned(), label: format!("{NAMED}{name}]") }
    }

    pub fn nameless(value: &str) -> Self {
        Self { value: value.to_owned(), label: NAMELESS.to_owned() }
    }
}

struct Known {
    secrets: Vec<Secret>,
    /// Finds each secret in each of its spellings, and its random parts.
    finder: AhoCorasick,
    /// For each pattern of the finder, the place of its secret.
    owners: Vec<usize>,
}

impl Known {
    fn new(mut secrets: Vec<Secret>, public: &str) -> Self {
        secrets.sort();
        secrets.dedup();
        let public = public.to_lowercase();
        let patterns = secrets.iter().enumerate().flat_map(|(owner, secret)| {
            let escaped = |text: &str| text.escape_debug().to_string().replace("\\'", "'");
            let spellings = [secret.value.clone(), escaped(&secret.value), escaped(&escaped(&secret.value))];
            let parts = detect::random_parts(&secret.value).map(str::to_owned);
            spellings.into_iter().chain(parts).map(move |pattern| (pattern, owner))
        });
        let (patterns, owners): (Vec<_>, _) =
            patterns.filter(|(pattern, _)| !public.contains(&pattern.to_lowercase())).unzip();
        let finder = AhoCorasick::builder().ascii_case_insensitive(true).build(patterns);
        Self { finder: finder.expect("the secrets have fewer than 2^31 bytes"), owners, secrets }
    }

    /// In order, and with those that overlap joined.
    fn find(&self, text: &str) -> Vec<(Span, &str)> {
        let known =
            self.finder.find_overlapping_iter(text).filter(|found| !is_in_own_hash(text, found.range()));
        let known =
            known.map(|found| (found.range(), self.secrets[self.owners[found.pattern()]].label.as_str()));
        let mut all: Vec<_> = known.chain(detect::tokens(text).map(|span| (span, NAMELESS))).collect();
        all.sort_by_key(|(span, _)| (span.start, std::cmp::Reverse(span.end)));
        all.dedup_by(|(next, _), (last, _)| {
            let overlaps = next.start < last.end;
            if overlaps {
                last.end = last.end.max(next.end);
            }
            overlaps
        });
        all
    }
}

/// Whether `span` lies within an id, a hash or a commit that crucible itself goes by. Those are no secrets,
/// whichever private file repeats them.
fn is_in_own_hash(text: &str, span: Span) -> bool {
    let is_digit = |c: char| c.is_ascii_hexdigit();
    let start = text[..span.start].trim_end_matches(is_digit).len();
    let end = text.len() - text[span.end..].trim_start_matches(is_digit).len();
    text::digest::is_known(&text[start..end])
}

fn with_known<R>(work: impl FnOnce(&Known) -> R) -> R {
    work(&KNOWN.read().unwrap_or_else(PoisonError::into_inner))
}

/// Adds to the secrets of our environment. Whatever stands in `public`, such as the names of files, is never concealed.
pub fn learn(secrets: Vec<Secret>, public: &str) {
    let mut known = KNOWN.write().unwrap_or_else(PoisonError::into_inner);
    *known = Known::new([std::mem::take(&mut known.secrets), secrets].concat(), public);
}

/// The text with words in the place of each secret. JSON stays valid.
pub fn conceal(text: &str) -> Cow<'_, str> {
    with_known(|known| match known.find(text) {
        none if none.is_empty() => text.into(),
        secrets => text::splice(text, secrets).into(),
    })
}

/// Like [`conceal`], but every line and column stays where it is.
pub fn mask(text: &str) -> String {
    let masked =
        |span: Span| text[span].chars().map(|c| if c == '\n' { c } else { MASK }).collect::<String>();
    with_known(|known| {
        text::splice(text, known.find(text).into_iter().map(|(span, _)| (span.clone(), masked(span))))
    })
}

/// Undoes [`conceal`] for the secrets that have a name and are still known.
pub fn reveal(text: &str) -> String {
    with_known(|known| {
        let named = known.secrets.iter().filter(|secret| secret.label != NAMELESS);
        named.fold(text.to_owned(), |text, secret| text.replace(&secret.label, &secret.value))
    })
}

pub fn is_in(text: &str) -> bool {
    with_known(|known| !known.find(text).is_empty())
}

/// Whether a secret has been taken out of it.
pub fn was_in(text: &str) -> bool {
    text.contains(NAMED) || text.contains(NAMELESS) || text.contains(&MASK.to_string().repeat(6))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn concealed(value: &str, public: &str, text: &str) -> String {
        text::splice(text, Known::new(vec![Secret::named(value, "T")], public).find(text))
    }

    #[test]
    fn a_secret_is_found_escaped_in_other_case_and_cut_short() {
        let value = "made\"up-7Q2x9LmPq4Zz81";
        for spelling in [value, &value.to_uppercase(), r#"made\"up-7Q2x9LmPq4Zz81"#, "Q2x9LmPq4Zz"] {
            assert_eq!(concealed(value, "", &format!("a {spelling} b")), "a [the value of T] b");
        }
        assert_eq!(concealed(value, "", "made up"), "made up");
    }

    #[test]
    fn our_own_hashes_and_ids_stay_and_a_secret_that_is_like_them_goes() {
        let hash = text::sha256("a");
        for own in [&hash[..], &hash[..12]] {
            assert_eq!(concealed(own, "", &format!("[{own}]")), format!("[{own}]"));
        }
        for secret in [format!("{hash}0"), format!("x-{hash}"), hash[1..].to_owned(), hash[..11].to_owned()] {
            assert_eq!(
                concealed(&secret, "", &format!("{secret} {hash}")),
                format!("[the value of T] {hash}")
            );
        }
    }

    #[test]
    fn the_name_of_a_file_is_no_secret() {
        assert_eq!(concealed("billing_2024", "src/billing_2024.rs", "billing_2024::a"), "billing_2024::a");
    }
}
