//! Makes and changes numbers, characters and texts.

use super::documents::Documents;
use super::rng::Rng;
use super::words::Words;
use crate::search::api::types::ty::Int;

/// The most that the usual types hold.
pub const LARGEST: [u64; 3] = [u64::MAX, i64::MAX as u64, u32::MAX as u64];

const MAX_TEXT: usize = 320;
const ODD_CHARS: [char; 20] = [
    ' ', '\t', '\n', '\r', '\0', '\u{7f}', '\u{80}', 'é', 'ß', 'É', 'ÿ', 'Ā', 'Σ', 'я', '€', '中', '\u{a0}',
    '\u{301}', '\u{ffff}', '😀',
];

/// What other crates' types are often parsed from.
const WELL_FORMED: [&str; 7] = [
    "2024-02-29",
    "2024-02-29T13:45:30Z",
    "2024-02-29T13:45:30",
    "13:45:30",
    "https://example.com/docs?page=2",
    "/a/b",
    "67e55044-10b1-426f-9247-bb680e5fe0c8",
];

/// Where literals come from: the nearer to a survivor, the likelier.
pub struct Scalars<'a> {
    pub rng: &'a mut Rng,
    /// The literals of the survivor's line, its function, the module, and the whole package with its tests and docs.
    pub words: [&'a Words; 4],
    /// What the crate itself has printed.
    pub outputs: &'a [Vec<u8>],
    pub documents: &'a Documents,
}

impl<'a> Scalars<'a> {
    fn word<T>(&mut self, list: fn(&Words) -> &Vec<T>) -> Option<&'a T> {
        let (words, nearest) = (self.words, self.rng.one_of([0, 0, 1, 1, 1, 2, 2, 3]));
        words[nearest..].iter().find_map(|words| self.rng.pick(list(words)))
    }

    pub fn integer(&mut self, int: Int) -> i128 {
        let width = 128 - int.max.leading_zeros();
        let literal = self.word(|words| &words.integers).copied().unwrap_or(0);
        let value = match self.rng.below(20) {
            0..=5 => self.rng.below(4) as i128,
            6..=7 => self.rng.below(20) as i128,
            8..=11 => literal,
            12 => literal.saturating_mul(self.word(|words| &words.integers).copied().unwrap_or(2)),
            13 if int.max != Int::USIZE.max => {
                self.rng.one_of([int.max, int.max, int.min, int.max / literal.max(2)])
            }
            14 => 1 << self.rng.below(width.min(126) as usize + 1),
            15 => 10_i128.pow(self.rng.below(width as usize * 3 / 10 + 1) as u32),
            _ => {
                let bits = self.rng.below(width as usize) as u32 + 1;
                self.rng.bits(bits)
            }
        };
        let value = if value == literal { value } else { modest(value, int) }
            .saturating_add(self.rng.one_of([0, 0, 0, 0, 1, -1]));
        fit(if int.min < 0 && self.rng.percent(20) { value.saturating_neg() } else { value }, int)
    }

    pub fn change_integer(&mut self, old: i128, int: Int) -> i128 {
        let (other, sign) = (self.integer(int), self.rng.one_of([1, -1]));
        let value = match self.rng.below(12) {
            0..=2 => old.saturating_add(sign),
            3 => old.saturating_add(sign * self.rng.below(20) as i128),
            4 | 5 => old.saturating_add(other.saturating_mul(sign)),
            6 => self.rng.one_of([
                old / 2,
                old.saturating_mul(2),
                old / 10,
                old.saturating_mul(10),
                old.saturating_neg(),
            ]),
            // The ends of a unit: a day, a page.
            7 => (old - old.checked_rem(other).unwrap_or(0)).saturating_sub(self.rng.below(2) as i128),
            8 => old ^ 1 << self.rng.below((128 - old.unsigned_abs().leading_zeros() as usize).min(125) + 1),
            _ => return other,
        };
        fit(if value.abs_diff(old) < 20 { value } else { modest(value, int) }, int)
    }

    pub fn float(&mut self) -> f64 {
        let literal = self.word(|words| &words.floats).copied().unwrap_or(0.5);
        let value = match self.rng.below(20) {
            0..=4 => self.integer(Int { max: 1 << 20, min: 0, ..Int::I32 }) as f64,
            5..=9 => literal + self.rng.one_of([0.0, 0.0, 0.0, 0.001, -0.001]),
            10..=13 => self.rng.below(41) as f64 / 4.0,
            14..=16 => self.rng.below(101) as f64 / 100.0,
            17 | 18 => self.rng.below(1000) as f64 * self.rng.one_of([1e-6, 0.1, 1.0, 1e3, 1e9]),
            _ => self.rng.one_of([f64::NAN, f64::INFINITY, 1e30, 1e-30, 0.0]),
        };
        short(if self.rng.percent(20) { -value } else { value })
    }

    pub fn change_float(&mut self, old: f64) -> f64 {
        let other = self.float();
        short(self.rng.one_of([other, other, old + other, old * 2.0, old / 2.0, -old, old + 1.0, old - 1.0]))
    }

    pub fn character(&mut self) -> char {
        let near = |c: char, by: i32| char::from_u32((c as u32).saturating_add_signed(by));
        let chosen = match self.rng.below(10) {
            0..=3 => self.word(|words| &words.texts).and_then(|text| {
                let chars: Vec<_> = String::from_utf8_lossy(text).chars().collect();
                near(*self.rng.pick(&chars)?, self.rng.one_of([0, 0, 0, 0, 1, -1]))
            }),
            4 => {
                u32::try_from(self.integer(Int { max: 0x10ffff, ..Int::USIZE })).ok().and_then(char::from_u32)
            }
            5 => Some(self.rng.one_of(ODD_CHARS)),
            6 => near(' ', self.rng.below(95) as i32),
            7 => Some(self.rng.one_of(['0', '1', '9', 'A', 'Z', 'z', ' ', '/', ':'])),
            _ => None,
        };
        chosen.unwrap_or_else(|| self.rng.one_of(['a', 'b', 'c']))
    }

    fn characters(&mut self, count: usize) -> Vec<u8> {
        // One script at a time, since code often treats a whole range alike.
        let (first, span) = self.rng.one_of([
            (0, 0),
            (0, 0),
            (97, 2),
            (97, 4),
            (97, 26),
            (48, 10),
            (0x430, 32),
            (0x4e00, 200),
        ]);
        let next = |_| match span {
            0 => self.character(),
            _ => char::from_u32(first + self.rng.below(span) as u32).unwrap_or('a'),
        };
        (0..count).map(next).collect::<String>().into()
    }

    /// A whole input.
    pub fn text(&mut self) -> Vec<u8> {
        let documents = Some(self.documents).filter(|documents| documents.are_any() && self.rng.percent(35));
        documents.and_then(|documents| documents.fresh(self)).unwrap_or_else(|| self.plain_text())
    }

    /// One that is not built as a document.
    pub fn plain_text(&mut self) -> Vec<u8> {
        let (words, outputs) = (self.words, self.outputs);
        let text = match self.rng.below(10) {
            0..=4 => self.rng.pick(&words[3].texts).cloned(),
            5 if self.rng.percent(15) => Some(self.rng.one_of(WELL_FORMED).into()),
            5 if self.rng.percent(15) => Some(self.largest()),
            5 => self.rng.pick(outputs).cloned(),
            6 | 7 => Some((0..1 + self.rng.streak(70, 8)).flat_map(|_| self.token()).collect()),
            _ => None,
        };
        text.unwrap_or_else(|| {
            let count = if self.rng.percent(15) { self.rng.below(40) } else { self.rng.streak(75, 12) };
            self.characters(count)
        })
    }

    /// One of the literals near a survivor.
    pub fn word_of_the_module(&mut self) -> Vec<u8> {
        self.word(|words| &words.texts).cloned().unwrap_or_default()
    }

    /// Changes a part and keeps the length, as a format with fields of fixed width needs.
    pub fn overwrite(&mut self, old: &[u8]) -> Vec<u8> {
        let (all, mut text) = (tokens(old), old.to_vec());
        let words: Vec<_> = all.into_iter().filter(|token| old[token.start] != b' ').collect();
        let Some(token) = self.rng.pick(&words).cloned() else { return self.token() };
        let mut new = match String::from_utf8_lossy(&old[token.clone()]).parse() {
            Ok(number) if self.rng.percent(70) => self.change_integer(number, Int::USIZE).to_string().into(),
            _ if self.rng.percent(25) => {
                vec![old[token.start].wrapping_add_signed(self.rng.one_of([1, -1, 2]))]
            }
            _ => self.token(),
        };
        if new.len() < token.len() && self.rng.percent(70) {
            new.resize(token.len(), b' ');
        }
        text[token.start..].iter_mut().zip(new).for_each(|(old, new)| *old = new);
        text
    }

    /// The most that a type holds, or a decimal that is just beyond that in hundredths or thousandths.
    fn largest(&mut self) -> Vec<u8> {
        // The widest comes twice as often.
        let largest = u128::from(LARGEST[self.rng.one_of([0, 0, 1, 2])]);
        if self.rng.percent(70) {
            return largest.to_string().into();
        }
        let mut digits = (largest + 1).to_string();
        digits.insert(digits.len() - self.rng.one_of([2, 2, 3]), '.');
        digits.into()
    }

    /// A part of an input.
    fn token(&mut self) -> Vec<u8> {
        match (self.rng.below(10), self.word(|words| &words.texts)) {
            (0..=4, Some(word)) => word.clone(),
            (5, Some(word)) => {
                self.rng.pick(&tokens(word)).map_or(Vec::new(), |token| word[token.clone()].to_vec())
            }
            (6 | 7, _) => self.digits(),
            _ => self.characters(1),
        }
    }

    fn digits(&mut self) -> Vec<u8> {
        let max = self.rng.one_of([100, u32::MAX.into(), u64::MAX.into(), u64::MAX.into(), i64::MAX.into()]);
        match self.rng.below(8) {
            0 => vec![self.rng.one_of([b'9', b'0', b'1']); 1 + self.rng.below(24)],
            1 => (max + self.rng.one_of([0, 0, 1, -1])).to_string().into(),
            _ => self.integer(Int { name: "u128", min: 0, max }).to_string().into(),
        }
    }

    /// `is_text` keeps it to whole characters.
    pub fn change_text(&mut self, old: &[u8], is_text: bool) -> Vec<u8> {
        let documents = Some(self.documents).filter(|documents| documents.are_any() && self.rng.percent(65));
        if let Some(text) = documents.and_then(|documents| documents.changed(old, self)) {
            return text;
        }
        let mut text = old.to_vec();
        for _ in 0..=self.rng.streak(35, 4) {
            let (range, new) = self.edit(&text, is_text);
            text.splice(range, new);
        }
        text.truncate(MAX_TEXT.max(old.len() + 40).min(4 * MAX_TEXT));
        text
    }

    /// A part of the text, and what to put there.
    fn edit(&mut self, text: &[u8], is_text: bool) -> (std::ops::Range<usize>, Vec<u8>) {
        let starts: Vec<_> = (0..=text.len())
            .filter(|at| !is_text || text.get(*at).is_none_or(|byte| byte & 0xc0 != 0x80))
            .collect();
        let index = self.rng.below(starts.len());
        let (at, next) = (starts[index], starts[(index + 1).min(starts.len() - 1)]);
        let all = tokens(text);
        let token = self.rng.pick(&all).cloned().unwrap_or(0..0);
        let numbers: Vec<_> =
            all.iter().filter(|token| text[token.start].is_ascii_digit()).cloned().collect();
        let gap = self.rng.one_of([token.start, token.end, 0, text.len()]);
        match (self.rng.below(24), self.rng.pick(&numbers).cloned()) {
            (0..=3, Some(number)) => {
                let old = String::from_utf8_lossy(&text[number.clone()]).parse().unwrap_or(0);
                // Half the time it keeps its width, as a field of a date does.
                let width = if self.rng.percent(50) { number.len().min(30) } else { 0 };
                let max = if width > 0 { 10_i128.pow(width as u32) - 1 } else { i128::from(u64::MAX) + 1 };
                (
                    number,
                    format!("{:0width$}", self.change_integer(old, Int { name: "u128", min: 0, max })).into(),
                )
            }
            (4, Some(number)) => (number, self.digits()),
            (23, Some(number)) => (number, self.largest()),
            (5..=9, _) => self.swap_sibling(text).unwrap_or_else(|| (token, self.token())),
            (10, _) => (token, self.token()),
            (11 | 12, _) => (gap..gap, self.token()),
            (13, _) => (token, Vec::new()),
            (14, _) => (at..next, Vec::new()),
            // Just outside the digits.
            (22, Some(number)) => {
                let at = number.start + self.rng.below(number.len());
                (at..at + 1, vec![self.rng.one_of([b':', b':', b'/', b'9', b'0', b'a'])])
            }
            (15, _) => (if self.rng.percent(50) { at..text.len() } else { 0..at }, Vec::new()),
            (16, _) => {
                let part = &text[at..starts[index + self.rng.below(starts.len() - index)]];
                (at..at, part.repeat(self.rng.one_of([1, 1, 2, 8, 20]).min(MAX_TEXT / part.len().max(1))))
            }
            (17, _) => {
                let other = self.text();
                let cut = self.rng.pick(&tokens(&other)).map_or(0, |token| token.start);
                if self.rng.percent(50) {
                    (gap..text.len(), other[cut..].to_vec())
                } else {
                    (text.len()..text.len(), [self.rng.one_of([&b""[..], b" "]), &other].concat())
                }
            }
            (18, _) if index + 2 < starts.len() => {
                (at..starts[index + 2], [&text[next..starts[index + 2]], &text[at..next]].concat())
            }
            (19, _) if !is_text => (at..next, vec![self.integer(Int::U8) as u8]),
            (19, _) if next == at + 1 => (
                at..next,
                vec![
                    self.rng.one_of([text[at] ^ 0x20, text[at].wrapping_add(1), text[at].saturating_sub(1)])
                        & 0x7f,
                ],
            ),
            // As long as a limit of the code allows, or just beyond.
            (21, _)
                if let Some(limit) =
                    self.word(|words| &words.integers).filter(|it| (1..MAX_TEXT as i128).contains(it)) =>
            {
                let length = *limit as usize + self.rng.one_of([1, 1, 2, 0]) - 1;
                (length.min(text.len())..text.len(), vec![b'a'; length.saturating_sub(text.len())])
            }
            (20 | 21, _) => (at..at, self.characters(1)),
            _ => (at..next, self.characters(1)),
        }
    }

    /// Puts another literal of the code where the text holds one: `Feb` for `Jan`.
    fn swap_sibling(&mut self, text: &[u8]) -> Option<(std::ops::Range<usize>, Vec<u8>)> {
        let module = &self.words[2].texts;
        let find = |word: &[u8]| text.windows(word.len().max(1)).position(|window| window == word);
        let held: Vec<_> =
            module.iter().enumerate().filter_map(|(at, word)| Some((at, find(word)?))).collect();
        let (a, b) = (*self.rng.pick(&held)?, *self.rng.pick(&held)?);
        let (at, start) = if module[a.0].len() > module[b.0].len() { a } else { b };
        // Literals that stand near each other are alternatives, as the arms of a `match` are.
        let new = match self.rng.percent(60) {
            true => module.get((at + self.rng.below(17)).checked_sub(8)?)?,
            false => self.word(|words| &words.texts)?,
        };
        Some((start..start + module[at].len(), new.clone()))
    }
}

/// Runs of digits, runs of letters, and each other character.
pub fn tokens(text: &[u8]) -> Vec<std::ops::Range<usize>> {
    let joins = |a: &u8, b: &u8| {
        (a.is_ascii_digit() && b.is_ascii_digit())
            || (a.is_ascii_alphabetic() && b.is_ascii_alphabetic())
            || b & 0xc0 == 0x80
    };
    let mut start = 0;
    let range = |run: &[u8]| {
        start += run.len();
        start - run.len()..start
    };
    text.chunk_by(joins).map(range).collect()
}

/// Code works through as many items as a size says, unseen by any site. So a large one must come from the source.
fn modest(value: i128, int: Int) -> i128 {
    if int.max == Int::USIZE.max { value % 300 } else { value }
}

fn fit(value: i128, int: Int) -> i128 {
    match int.max.checked_add(1) {
        Some(span) if value > int.max => (value % span).max(int.min),
        _ if value < int.min => value.saturating_neg().clamp(int.min, int.max),
        _ => value,
    }
}

/// Six digits are few enough to read, and for an `f32` to hold.
fn short(value: f64) -> f64 {
    let value: f64 = format!("{value:.5e}").parse().unwrap_or(0.0);
    if value.is_nan() {
        f64::NAN
    } else if value.is_finite() {
        value.clamp(-1e30, 1e30)
    } else {
        value
    }
}
