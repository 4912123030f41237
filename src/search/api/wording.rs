//! Tells the project's own messages from those of std and other crates, which a test must not pin.

use std::collections::HashSet;

#[derive(Default)]
pub struct Wording {
    /// Each two words that follow each other in the package's sources, or have one between them, as a placeholder is.
    pairs: HashSet<(String, String)>,
    /// The words between quotes there.
    quoted: HashSet<String>,
    /// The package's, which its next release changes.
    version: Option<String>,
}

impl Wording {
    pub fn new<'a>(sources: impl IntoIterator<Item = &'a str>, version: String) -> Self {
        let (mut pairs, mut quoted) = (HashSet::new(), HashSet::new());
        for source in sources {
            let source = source.to_lowercase();
            let words: Vec<_> =
                source.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty()).collect();
            let texts = source.lines().flat_map(|line| line.split('"').skip(1).step_by(2));
            quoted.extend(texts.flat_map(crate::text::words).map(str::to_owned));
            let runs = words.windows(2).chain(words.windows(3));
            pairs.extend(runs.map(|run| (run[0].to_owned(), run[run.len() - 1].to_owned())));
        }
        Self { pairs, quoted, version: Some(version) }
    }

    /// False if it holds three words in a row of which the package writes no two together, or is just two words
    /// of which it quotes neither.
    pub fn is_own(&self, message: &str) -> bool {
        let message = message.to_lowercase();
        // What anyhow's `ensure!` says by itself quotes the source.
        if message.contains("condition failed: `") {
            return false;
        }
        let words: Vec<_> =
            message.split(' ').map(|word| word.trim_end_matches(['"', ',', ':', ')'])).collect();
        let words = Vec::from_iter(words.iter().map(|word| word.rsplit('"').next().unwrap_or(word)));
        // A quoted name or a number is what a placeholder was filled with.
        let is_filled_in = |word: &&str| word.starts_with('`') || word.parse::<u64>().is_ok();
        let words = Vec::from_iter(words.into_iter().filter(|word| !is_filled_in(word)));
        let is_word = |word: &&str| word.len() > 1 && word.chars().all(|c| c.is_ascii_alphabetic());
        let is_written =
            |run: &[&str]| self.pairs.contains(&(run[0].to_owned(), run[run.len() - 1].to_owned()));
        let short = Vec::from_iter(message.trim_matches('"').split(' '));
        if message.starts_with('"') && short.len() == 2 && short.iter().all(is_word) {
            return is_written(&short) || short.iter().any(|word| self.quoted.contains(*word));
        }
        !words
            .windows(3)
            .any(|three| three.iter().all(is_word) && !three.windows(2).chain([three]).any(is_written))
    }

    pub fn names_the_version(&self, text: &str) -> bool {
        self.version.as_ref().is_some_and(|version| text.contains(version))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_is_the_projects_own_if_its_sources_have_the_words() {
        let wording =
            Wording::new([r#"write!(f, "Bad {field} value in header: {cause}")"#], "1.2.3".to_owned());
        assert!(wording.is_own(r#""Bad size value in header: x""#));
        assert!(!wording.is_own(r#""Bad size value in header: invalid digit found in string""#));
        assert!(!wording.is_own(r#""Condition failed: `size > 0`""#));
        assert!(!wording.is_own(r#""number too large""#));
        assert!(!wording.is_own(r#""missing field `size` at line 1 column 2""#));
        assert!(wording.is_own(r#""Bad size""#) && !wording.is_own(r#""channel closed""#));
        assert!(wording.names_the_version("shop 1.2.3") && !wording.names_the_version("shop 1.2"));
    }
}
