//! How much of a text a reader of the package has not seen before. A good input is a realistic one with one thing spoiled.

use std::cell::RefCell;
use std::collections::HashMap;

/// A text may have this many words, numbers and signs that no literal of the package explains.
const MAX_NEW_TOKENS: usize = 10;
/// A shorter literal explains nothing but itself.
const SHORTEST_MODEL: usize = 8;
const MAX_REMEMBERED: usize = 50_000;

/// The package's own literals.
#[derive(Default)]
pub struct Familiar {
    texts: Vec<Vec<u8>>,
    /// For texts that were asked about, the number of the nearest literal.
    nearest: RefCell<HashMap<Vec<u8>, Option<usize>>>,
}

impl Familiar {
    pub fn new(texts: Vec<Vec<u8>>) -> Self {
        Self { texts, nearest: RefCell::default() }
    }

    /// The literal that explains the most of a text, if one explains more than half.
    pub fn model(&self, text: &[u8]) -> Option<&[u8]> {
        let mut nearest = self.nearest.borrow_mut();
        if nearest.len() > MAX_REMEMBERED {
            nearest.clear();
        }
        let find = || {
            let is_akin = |model: &[u8]| {
                model == text
                    || (model.len().min(text.len()) >= SHORTEST_MODEL
                        && (model[0] == text[0] || model.last() == text.last() || model.len() == text.len()))
            };
            let akin = self.texts.iter().enumerate().filter(|(_, model)| is_akin(model));
            let costs = akin.map(|(at, model)| {
                (new_parts(model, text).concat().len(), model.len().abs_diff(text.len()), at)
            });
            costs.min().filter(|(new, ..)| new * 2 < text.len()).map(|(.., at)| at)
        };
        let at =
            nearest.get(text).copied().unwrap_or_else(|| *nearest.entry(text.to_vec()).or_insert_with(find));
        Some(&self.texts[at?])
    }

    pub fn is_readable(&self, text: &[u8]) -> bool {
        new_tokens(self.model(text).unwrap_or_default(), text) <= MAX_NEW_TOKENS
    }
}

/// How many bytes two texts share at their start, and how many more at their end.
fn common_ends(a: &[u8], b: &[u8]) -> (usize, usize) {
    let start = a.iter().zip(b).take_while(|(a, b)| a == b).count();
    (start, a[start..].iter().rev().zip(b[start..].iter().rev()).take_while(|(a, b)| a == b).count())
}

/// The runs of `new` that `old` does not have in their place.
pub fn new_parts<'a>(old: &[u8], new: &'a [u8]) -> Vec<&'a [u8]> {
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
    let length = |parts: &Vec<&[u8]>| parts.iter().map(|part| part.len()).sum::<usize>();
    std::cmp::min_by_key(parts(0), parts(old.len() as isize - new.len() as isize), length)
}

/// A run of digits, of letters or of one sign counts as one.
pub fn new_tokens(old: &[u8], new: &[u8]) -> usize {
    let joins = |a: &u8, b: &u8| {
        a == b
            || (a.is_ascii_digit() && b.is_ascii_digit())
            || (a.is_ascii_alphabetic() && b.is_ascii_alphabetic())
            || b & 0xc0 == 0x80
    };
    new_parts(old, new).iter().map(|part| part.chunk_by(joins).count()).sum()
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
    fn a_long_text_is_readable_only_as_a_known_one_with_little_spoiled() {
        let known = "name=ada; size=10; mode=644; owner=7; group=20";
        let familiar = Familiar::new(vec![known.into()]);
        for (text, is_readable) in [
            ("name=ada; size=1x; mode=644; owner=7; group=-1", true),
            ("name=ada; size=10; mode=644; own", true),
            ("name=grace; size=10; mode=644; owner=7; group=21", true),
            ("18446744073709551615s 1000ms", true),
            ("name=a0a0a;0aa0 0a0a=0a;a0a0a0a 00a;a0a0a0a=20", false),
        ] {
            assert_eq!(familiar.is_readable(text.as_bytes()), is_readable, "{text}");
        }
    }
}
