//! Shorter versions of a long text that are still laid out as its author would have it.

use super::shrink::without_parts;
use crate::search::plan::familiar::MANY_LINES;

/// A longer text reads better without the words that do not matter.
pub const LONG_TEXT: usize = 40;

/// Without some of its lines, or without one line and the lines that are indented below it.
pub fn without_lines(text: &[u8]) -> Vec<Vec<u8>> {
    // A literal that begins with a line break does so to line up its first line with the others.
    let (start, rest) = text.split_at(usize::from(text.starts_with(b"\n")));
    let lines = Vec::from_iter(rest.split_inclusive(|byte| *byte == b'\n'));
    let is_blank = |line: &[u8]| line.trim_ascii().is_empty();
    let depth = |line: &[u8]| line.len() - line.trim_ascii_start().len();
    let without_block = |at: usize| {
        let inside =
            lines[at + 1..].iter().take_while(|line| is_blank(line) || depth(line) > depth(lines[at]));
        [&lines[..at], &lines[at + 1 + inside.count()..]].concat()
    };
    let without_blanks = Vec::from_iter(lines.iter().copied().filter(|line| !is_blank(line)));
    let fewer = (0..lines.len()).map(without_block).chain([without_blanks]).chain(without_parts(&lines));
    let fewer = fewer.filter(|fewer| fewer.len() < lines.len());
    fewer.map(|lines| [start, &lines.concat()].concat()).collect()
}

pub fn without_words(text: &[u8]) -> Vec<Vec<u8>> {
    let words = Vec::from_iter(text.split_inclusive(u8::is_ascii_whitespace));
    without_parts(&words).into_iter().map(|words| words.concat()).collect()
}

pub fn is_a_document(text: &[u8]) -> bool {
    text.split_inclusive(|byte| *byte == b'\n').count() >= MANY_LINES
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_goes_with_its_block_and_the_first_line_break_stays() {
        let shorter = without_lines(b"\n  a:\n    b: 1\n\n    c: 2\n  d: 3\n");
        for text in ["\n  d: 3\n", "\n  a:\n    b: 1\n    c: 2\n  d: 3\n", "\n  a:\n    c: 2\n  d: 3\n"] {
            assert!(shorter.contains(&text.into()), "{text:?}");
        }
        assert!(shorter.iter().all(|text| text.starts_with(b"\n")));
    }
}
