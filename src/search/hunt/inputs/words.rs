//! Literals from the crate, its tests and its docs, from which inputs are put together.

use std::collections::BTreeSet;

use proc_macro2::TokenTree;

use crate::project::source::leaves;
use crate::text::is_one_of;

const MAX_LENGTH: usize = 600;
const MAX_WORDS: usize = 3000;
const FORMATTERS: &str = "format write writeln print println eprintln bail anyhow";

#[derive(Clone, Debug, Default)]
pub struct Words {
    /// Strings, byte strings and characters.
    pub texts: Vec<Vec<u8>>,
    pub integers: Vec<i128>,
    pub floats: Vec<f64>,
}

impl Words {
    /// The literals in a piece of code, leaving out its doc comments.
    pub fn in_code(code: &str) -> Self {
        let mut words = Self::default();
        let without_docs: Vec<_> = code.lines().filter(|line| !is_doc(line)).collect();
        words.read(&without_docs.join("\n"));
        words.tidy()
    }

    /// The literals in whole files, including the examples in their docs.
    pub fn in_files(files: impl IntoIterator<Item = String>) -> Self {
        let mut words = Self::default();
        for file in files {
            let (docs, code): (Vec<_>, Vec<_>) = file.lines().partition(|line| is_doc(line));
            let is_rust = words.read(&code.join("\n"));
            for line in
                docs.iter().map(|line| &line.trim_start()[3..]).chain(code.into_iter().filter(|_| !is_rust))
            {
                for (at, quote) in ['"', '`'].into_iter().flat_map(|mark| line.split(mark).enumerate()) {
                    if at % 2 == 1 && !words.read(&format!("\"{quote}\"")) {
                        words.texts.push(quote.into());
                    }
                }
                words.integers.extend(
                    line.split(|c: char| !c.is_ascii_digit())
                        .filter_map(|digits| digits.parse::<i128>().ok()),
                );
            }
        }
        words.tidy()
    }

    /// False if it is not made of Rust's tokens.
    fn read(&mut self, code: &str) -> bool {
        let Ok(tokens) = code.parse() else { return false };
        let tokens = leaves(tokens);
        for (at, token) in tokens.iter().enumerate() {
            let TokenTree::Literal(literal) = token else { continue };
            let follows = |distance: usize, names: &str| {
                let before = &tokens[at.saturating_sub(distance)..at];
                before.iter().any(
                    |token| matches!(token, TokenTree::Ident(name) if is_one_of(&name.to_string(), names)),
                )
            };
            match syn::Lit::new(literal.clone()) {
                _ if follows(2, "expect panic unreachable") => {}
                // What stands between the placeholders.
                syn::Lit::Str(text) if follows(4, FORMATTERS) && text.value().contains('{') => {
                    let text = text.value();
                    let pieces = text.split(['{', '}']).step_by(2).filter(|piece| !piece.is_empty());
                    self.texts.extend(pieces.map(Vec::from))
                }
                syn::Lit::Str(text) => self.texts.push(text.value().into()),
                syn::Lit::ByteStr(bytes) => self.texts.push(bytes.value()),
                syn::Lit::Char(c) => self.texts.push(c.value().to_string().into()),
                syn::Lit::Byte(byte) => {
                    self.texts.push(vec![byte.value()]);
                    self.integers.push(byte.value().into());
                }
                syn::Lit::Int(number) => self.integers.extend(number.base10_parse::<i128>()),
                syn::Lit::Float(number) => self.floats.extend(number.base10_parse::<f64>()),
                _ => {}
            }
        }
        true
    }

    fn tidy(mut self) -> Self {
        fn distinct<T: Ord + Clone>(items: &mut Vec<T>) {
            let mut seen = BTreeSet::new();
            items.retain(|item| seen.len() < MAX_WORDS && seen.insert(item.clone()));
        }
        self.texts.retain(|text| text.len() <= MAX_LENGTH);
        distinct(&mut self.texts);
        distinct(&mut self.integers);
        self
    }
}

fn is_doc(line: &str) -> bool {
    line.trim_start().starts_with("///") || line.trim_start().starts_with("//!")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn code_and_the_examples_in_docs_give_words() {
        let file = "/// Reads `1h 30m`, or \"2\\td\".\nfn f() { g(b\"ab\", 'c', 0x10, 1.5) }";
        let texts = |words: &Words| {
            words.texts.iter().map(|text| String::from_utf8_lossy(text).into_owned()).collect::<Vec<_>>()
        };
        assert_eq!(texts(&Words::in_files([file.to_owned()])), ["ab", "c", "2\td", "1h 30m"]);
        assert_eq!(texts(&Words::in_code(r#"write!(f, "{key}={:?};"); parse("{}")"#)), ["=", ";", "{}"]);
        let own = Words::in_code(file);
        assert_eq!(
            (texts(&own), own.integers, own.floats),
            (vec!["ab".into(), "c".into()], vec![16], vec![1.5])
        );
    }
}
