//! How much of a text a reader of the package has not seen before. A good input is a realistic one with one thing spoiled.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use crate::search::document::Document;

/// A text may have this many words, numbers and signs that no literal of the package explains.
const MAX_NEW_TOKENS: usize = 10;
/// A shorter literal explains nothing but itself.
const SHORTEST_MODEL: usize = 8;
/// Comparing line by line is slow, so only the likeliest literals get it.
const CLOSELY_COMPARED: usize = 3;
/// `u64::MAX` has this many digits.
const LONGEST_WORD: usize = 20;
/// A word may go from digits to letters and back so often, as `1h30m` does. Each further run counts twice.
const MAX_RUNS_IN_A_WORD: usize = 4;
const MAX_REMEMBERED: usize = 50_000;
/// A text with this many lines is a document, which reads better without the lines that do not matter.
pub const MANY_LINES: usize = 4;

/// The package's own literals.
#[derive(Default)]
pub struct Familiar {
    texts: Vec<Vec<u8>>,
    /// For texts that were asked about.
    known: RefCell<HashMap<Vec<u8>, Rc<Likeness>>>,
}

/// How a text stands to the literal that explains the most of it.
pub struct Likeness {
    /// The number of that literal, if it explains more than half.
    model: Option<usize>,
    pub novelty: Novelty,
    /// It is a document in the usual layout, and only its values count as new.
    is_document: bool,
}

impl Likeness {
    pub fn has_model(&self) -> bool {
        self.model.is_some() || self.is_document
    }

    pub fn is_readable(&self) -> bool {
        self.novelty.tokens <= MAX_NEW_TOKENS
    }
}

impl Familiar {
    pub fn new(texts: Vec<Vec<u8>>) -> Self {
        Self { texts, known: RefCell::default() }
    }

    pub fn likeness(&self, text: &[u8]) -> Rc<Likeness> {
        let mut known = self.known.borrow_mut();
        if known.len() > MAX_REMEMBERED {
            known.clear();
        }
        let found = known.get(text).cloned();
        found.unwrap_or_else(|| {
            Rc::clone(known.entry(text.to_vec()).or_insert_with(|| Rc::new(self.compare(text))))
        })
    }

    fn compare(&self, text: &[u8]) -> Likeness {
        if let Some(novelty) =
            Novelty::of_document(text).filter(|_| !self.texts.iter().any(|own| own == text))
        {
            return Likeness { model: None, novelty, is_document: true };
        }
        let is_akin = |model: &[u8]| {
            model == text
                || (model.len().min(text.len()) >= SHORTEST_MODEL
                    && (model[0] == text[0] || model.last() == text.last() || model.len() == text.len()))
        };
        let akin = self.texts.iter().enumerate().filter(|(_, model)| is_akin(model));
        let cost = |model: &[u8]| (length(&new_parts(model, text)), model.len().abs_diff(text.len()));
        let mut ranked = Vec::from_iter(akin.map(|(at, model)| (cost(model), at)));
        ranked.sort_unstable();
        let best = ranked.into_iter().take(CLOSELY_COMPARED).map(|(_, at)| Likeness {
            model: Some(at),
            novelty: Novelty::of(&self.texts[at], text),
            is_document: false,
        });
        best.min_by_key(|best| best.novelty.bytes.len())
            .filter(|best| best.novelty.bytes.len() * 2 < text.len())
            .unwrap_or_else(|| Likeness { model: None, novelty: Novelty::of(&[], text), is_document: false })
    }

    pub fn model(&self, text: &[u8]) -> Option<&[u8]> {
        Some(&self.texts[self.likeness(text).model?])
    }

    pub fn has(&self, text: &[u8]) -> bool {
        self.model(text) == Some(text)
    }

    /// Whether a literal, or a part of one between slashes, differs from this text only in capitals.
    pub fn has_in_another_case(&self, text: &[u8]) -> bool {
        let mut parts = self.texts.iter().flat_map(|own| own.split(|byte| *byte == b'/'));
        parts.any(|own| own != text && own.eq_ignore_ascii_case(text))
    }
}

/// What a text has that an older one lacks.
#[derive(Default)]
pub struct Novelty {
    pub bytes: Vec<u8>,
    /// A run of digits, of letters or of one sign counts as one.
    pub tokens: usize,
}

impl Novelty {
    /// Only its values are new. None for a text that is no document in the usual layout.
    fn of_document(text: &[u8]) -> Option<Self> {
        let document = Document::parse(text).filter(|document| document.text() == text)?;
        let values = Vec::from_iter(document.values().filter(|value| !document.is_named_by_its_key(value)));
        let tokens = values.iter().map(|value| Self::of(&[], value.as_bytes()).tokens).sum();
        // An odd text costs more than the length of its key saves.
        let weight = |value: &String| if value.parse::<f64>().is_ok() { 1 } else { 3 };
        Some(Self {
            bytes: String::from_iter(values.iter().map(|value| value.repeat(weight(value)))).into(),
            tokens,
        })
    }

    /// What is new in a test's literal that changes from `old` to `new`.
    pub fn of_change(old: &[u8], new: &[u8]) -> Self {
        [Self::of(old, new)]
            .into_iter()
            .chain(Self::of_document(new))
            .min_by_key(|it| it.tokens)
            .unwrap_or_default()
    }

    pub fn of(old: &[u8], new: &[u8]) -> Self {
        let was = Vec::from_iter(old.split_inclusive(|byte| *byte == b'\n'));
        let mut parts = new_parts(old, new);
        // Of a document, each new line is compared with the old one that it most resembles.
        if was.len() >= MANY_LINES && length(&parts) > SHORTEST_MODEL {
            let added = new.split_inclusive(|byte| *byte == b'\n').filter(|line| !was.contains(line));
            let by_line = added.filter_map(|line| {
                was.iter().map(|model| new_parts(model, line)).min_by_key(|parts| length(parts))
            });
            parts = std::cmp::min_by_key(parts, by_line.flatten().collect(), |parts| length(parts));
        }
        let joins = |a: &u8, b: &u8| {
            a == b
                || (a.is_ascii_digit() && b.is_ascii_digit())
                || (a.is_ascii_alphabetic() && b.is_ascii_alphabetic())
                || b & 0xc0 == 0x80
        };
        let runs = parts.iter().flat_map(|part| part.chunk_by(joins));
        let words = parts.iter().flat_map(|part| part.split(|byte| !byte.is_ascii_alphanumeric()));
        let jumble = words.map(|word| word.chunk_by(joins).count().saturating_sub(MAX_RUNS_IN_A_WORD));
        Self { tokens: runs.map(tokens_in).chain(jumble).sum(), bytes: parts.concat() }
    }
}

/// A run that is longer than any number or word is filler if it repeats a character or counts up, and otherwise noise.
fn tokens_in(run: &[u8]) -> usize {
    let jumps = run.windows(2).filter(|pair| pair[1].wrapping_sub(pair[0]) > 1).count();
    1 + if run.len() > LONGEST_WORD { jumps / 3 } else { 0 }
}

fn length(parts: &[&[u8]]) -> usize {
    parts.iter().map(|part| part.len()).sum()
}

/// How many bytes two texts share at their start, and how many more at their end.
pub fn common_ends(a: &[u8], b: &[u8]) -> (usize, usize) {
    let start = a.iter().zip(b).take_while(|(a, b)| a == b).count();
    (start, a[start..].iter().rev().zip(b[start..].iter().rev()).take_while(|(a, b)| a == b).count())
}

/// The runs of `new` that `old` does not have in their place.
fn new_parts<'a>(old: &[u8], new: &'a [u8]) -> Vec<&'a [u8]> {
    let (start, end) = common_ends(old, new);
    let (old, new) = (&old[start..old.len() - end], &new[start..new.len() - end]);
    if new.len().min(old.len()) < SHORTEST_MODEL {
        return vec![new];
    }
    // What is left of the two may line up at its start or at its end.
    let parts = |shift: isize| {
        let is_kept = |at: &usize| at.checked_add_signed(shift).and_then(|at| old.get(at)) == new.get(*at);
        let (mut parts, mut from) = (Vec::new(), 0);
        for at in (0..new.len()).filter(is_kept).chain([new.len()]) {
            parts.extend((from < at).then(|| &new[from..at]));
            from = at + 1;
        }
        parts
    };
    std::cmp::min_by_key(parts(0), parts(old.len() as isize - new.len() as isize), |parts| length(parts))
}

/// `new` with some of its difference from `old` undone, left out or made plain.
pub fn nearer(old: &[u8], new: &[u8]) -> Vec<Vec<u8>> {
    let (start, end) = common_ends(old, new);
    let (was, is) = (&old[start..old.len() - end], &new[start..new.len() - end]);
    let mut middles = vec![was.to_vec()];
    for cut in (1..is.len()).step_by(is.len().div_ceil(8).max(1)).chain(is.len().checked_sub(1)) {
        let (head, tail) = is.split_at(cut);
        middles.extend([head.to_vec(), tail.to_vec(), [head, &tail[1..]].concat()]);
        middles.extend(was.get(cut..).map(|rest| [head, rest].concat()));
        middles.extend(was.len().checked_sub(tail.len()).map(|at| [&was[..at], tail].concat()));
    }
    middles.extend([b'x', b'1', b' '].map(|plain| vec![plain; is.len()]));
    middles.into_iter().map(|middle| [&new[..start], &middle, &new[new.len() - end..]].concat()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_document_without_some_of_its_lines_has_nothing_new() {
        let old = b"[first]\nname = ada lovelace\n[second]\nsize = 10\n[third]\nmode = 644\nend\n";
        let novelty = |new: &str| Novelty::of(old, new.as_bytes()).bytes;
        assert_eq!(novelty("[first]\n[second]\nsize = 10\nmode = 644\n"), b"");
        assert_eq!(novelty("[first]\n[second]\nsize = 1x\nmode = 644\n"), b"x");
    }

    #[test]
    fn a_long_text_is_readable_only_as_a_known_one_with_little_spoiled() {
        let known = "name=ada; size=10; mode=644; owner=7; group=20";
        let familiar = Familiar::new(vec![known.into()]);
        for (text, is_readable) in [
            ("name=ada; size=1x; mode=644; owner=7; group=-1", true),
            ("name=ada; size=10; mode=644; own", true),
            ("name=grace; size=10; mode=644; owner=7; group=21", true),
            ("18446744073709551615s 1000ms", true),
            ("abcdefghijklmnopqrstuvwxyzabcdefghijklmnopqrstuvwxyz", true),
            ("1h30m15s", true),
            ("0707011abcdef1abcde161aaa1aa", false),
            ("0707027070207027070270702707027070227070270702707027", false),
            ("name=a0a0a;0aa0 0a0a=0a;a0a0a0a 00a;a0a0a0a=20", false),
        ] {
            assert_eq!(familiar.likeness(text.as_bytes()).is_readable(), is_readable, "{text}");
        }
    }
}
