//! Small text and file helpers that every layer needs.

pub mod digest;

use std::io::Write;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
pub use digest::sha256;

/// A range of bytes in a text.
pub type Span = Range<usize>;

pub fn contains(outer: &Span, inner: &Span) -> bool {
    outer.start <= inner.start && inner.end <= outer.end
}

/// Applies edits to a text. An edit that overlaps an earlier one is left out.
pub fn splice<S: AsRef<str>>(text: &str, edits: impl IntoIterator<Item = (Span, S)>) -> String {
    let mut edits: Vec<_> = edits.into_iter().collect();
    edits.sort_by_key(|(span, _)| (span.start, span.end));
    let (mut out, mut done) = (String::with_capacity(text.len()), 0);
    for (span, replacement) in edits {
        if span.start >= done {
            out += &text[done..span.start];
            out += replacement.as_ref();
            done = span.end;
        }
    }
    out + &text[done..]
}

/// Where the line that holds `offset` starts.
pub fn line_start(text: &str, offset: usize) -> usize {
    text[..offset].rfind('\n').map_or(0, |newline| newline + 1)
}

/// Where the line after the one that holds `offset` starts, or the end of the text.
pub fn line_end(text: &str, offset: usize) -> usize {
    text[offset..].find('\n').map_or(text.len(), |newline| offset + newline + 1)
}

/// At most `limit` characters, with a mark where the rest was cut.
pub fn clip(text: &str, limit: usize) -> String {
    match text.char_indices().nth(limit) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// One line of at most `limit` characters.
pub fn one_line(text: &str, limit: usize) -> String {
    clip(&text.split_whitespace().collect::<Vec<_>>().join(" "), limit)
}

/// A character that steers a terminal, or makes text read in another order than it has.
fn is_steering(c: char) -> bool {
    (c.is_control() && c != '\n' && c != '\t')
        || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

pub fn without_controls(text: &str) -> String {
    text.replace("\r\n", "\n").replace(is_steering, "\u{fffd}")
}

/// Text from a crate, a model or a server must not steer the terminal or a CI runner.
pub fn printable(text: &str) -> String {
    let line = |line: &str| {
        if line.trim_start().starts_with("::") { line.replacen("::", ": :", 1) } else { line.to_owned() }
    };
    without_controls(text).replace("##[", "## [").split('\n').map(line).collect::<Vec<_>>().join("\n")
}

/// Prints a value as JSON that cannot steer the terminal or a CI runner. Its escapes lose nothing.
pub fn printable_json(value: &impl serde::Serialize) -> String {
    let json = serde_json::to_string_pretty(value).unwrap_or_default() + "\n";
    let marks = json.match_indices("##[").map(|(at, _)| (at + 1, '#'));
    let escapes = json.char_indices().filter(|(_, c)| is_steering(*c)).chain(marks);
    let edits =
        Vec::from_iter(escapes.map(|(at, c)| (at..at + c.len_utf8(), format!("\\u{:04x}", c as u32))));
    // A result can be large, so it is copied only if it must change.
    if edits.is_empty() { json } else { splice(&json, edits) }
}

pub fn percent(score: Option<f64>) -> String {
    score.map_or("none".to_owned(), |score| format!("{:.1}%", to_tenths(score)))
}

/// Rounds a percentage down, so that 100% means all.
pub fn to_tenths(percent: f64) -> f64 {
    (percent * 10.0 + 1e-9).floor() / 10.0
}

/// A run of backticks that is longer than any in the text.
pub fn backticks(text: &str, at_least: usize) -> String {
    "`".repeat(text.split(|c| c != '`').map(|run| run.len() + 1).max().unwrap_or(0).max(at_least))
}

/// The last `count` lines.
pub fn tail(text: &str, count: usize) -> String {
    let lines: Vec<_> = text.trim_end().lines().collect();
    lines[lines.len().saturating_sub(count)..].join("\n")
}

/// "1 test", "2 tests".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// "1.50 GiB".
pub fn bytes(number: u64) -> String {
    indicatif::HumanBytes(number).to_string()
}

/// Reads a file that a person may have saved with a BOM, as UTF-16 or with CRLF endings.
pub fn read_as_saved(path: &Path) -> Result<String> {
    let bytes = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    as_saved(&bytes).with_context(|| format!("{} is not UTF-8; save it as UTF-8", path.display()))
}

pub fn as_saved(bytes: &[u8]) -> Option<String> {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    (!is_malformed).then(|| text.replace("\r\n", "\n").replace('\r', "\n"))
}

/// Replaces a file in one step, so that a crash leaves the old content or the new. It keeps its owner and mode.
pub fn write_atomically(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    use std::os::unix::fs::{MetadataExt, PermissionsExt};
    let write = || -> Result<()> {
        let folder = path.parent().filter(|folder| folder != &Path::new("")).unwrap_or(Path::new("."));
        std::fs::create_dir_all(folder)?;
        let mut file = tempfile::Builder::new()
            .permissions(std::fs::Permissions::from_mode(0o666))
            .tempfile_in(folder)?;
        if let Ok(old) = std::fs::metadata(path) {
            // Only root may give a file away. For anyone else, another's file is written in place.
            if std::os::unix::fs::fchown(&file, Some(old.uid()), Some(old.gid())).is_err() {
                return Ok(std::fs::write(path, &content)?);
            }
            file.as_file().set_permissions(old.permissions())?;
        }
        file.write_all(content.as_ref())?;
        file.as_file().sync_all()?;
        file.persist(path)?;
        Ok(())
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// For a path that the user names: a link, a pipe or a device is written to, and not replaced.
pub fn write_output(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    if path.symlink_metadata().is_ok_and(|old| !old.is_file()) {
        return std::fs::write(path, content).with_context(|| format!("cannot write {}", path.display()));
    }
    write_atomically(path, content)
}

/// A file or a folder, if it exists. Links are left out.
pub fn copy_files(from: &Path, to: &Path) -> Result<()> {
    for entry in walkdir::WalkDir::new(from).into_iter().flatten().filter(|entry| entry.file_type().is_file())
    {
        let copy: PathBuf = to.components().chain(entry.path().strip_prefix(from)?.components()).collect();
        let done = std::fs::create_dir_all(copy.parent().unwrap_or(to))
            .and_then(|()| std::fs::copy(entry.path(), &copy));
        done.with_context(|| format!("cannot write {}", copy.display()))?;
    }
    Ok(())
}

/// Whether a word is among some that have spaces between them.
pub fn is_one_of(word: &str, words: &str) -> bool {
    words.split_whitespace().any(|known| known == word)
}

/// The runs of letters, digits and underscores: names, keywords and numbers.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// `HttpDate` as `http_date`.
pub fn snake_case(name: &str) -> String {
    let mut snake = String::new();
    for window in Vec::from_iter(format!(" {name} ").chars()).windows(3) {
        let (before, c, after) = (window[0], window[1], window[2]);
        let follows_a_word =
            before.is_lowercase() || before.is_numeric() || (before.is_uppercase() && after.is_lowercase());
        snake.extend((c.is_uppercase() && follows_a_word).then_some('_'));
        snake.extend(c.to_lowercase());
    }
    snake
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_may_be_one_capital_or_all_capitals() {
        let names = ["NotADigit", "APIKey", "MAX_LEN", "Utf8Error", "already_so"].map(snake_case);
        assert_eq!(names, ["not_a_digit", "api_key", "max_len", "utf8_error", "already_so"]);
    }

    #[test]
    fn splicing_sorts_edits_and_drops_overlaps() {
        assert_eq!(splice("abcdef", [(4..5, "E"), (0..2, "_"), (1..3, "no")]), "_cdEf");
    }

    #[test]
    fn a_score_is_never_rounded_up() {
        assert_eq!([99.99, 100.0, 57.3].map(|score| percent(Some(score))), ["99.9%", "100.0%", "57.3%"]);
    }

    #[test]
    fn foreign_text_stays_text() {
        let foreign = "\x1b[2Ja::b\n  ::error::x ##[error]\u{9b}\u{202e}";
        assert_eq!(printable(foreign), "\u{fffd}[2Ja::b\n  : :error::x ## [error]\u{fffd}\u{fffd}");
        let json = printable_json(&foreign);
        assert_eq!(
            (printable(&json), serde_json::from_str::<String>(&json).unwrap()),
            (json, foreign.to_owned())
        );
    }

    #[test]
    fn files_read_the_same_however_they_were_saved() {
        let utf16: Vec<u8> = "\u{feff}é\r\nb".encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in ["é\nb".as_bytes(), "\u{feff}é\r\nb".as_bytes(), &utf16] {
            let file = tempfile::NamedTempFile::new().unwrap();
            std::fs::write(file.path(), bytes).unwrap();
            assert_eq!(read_as_saved(file.path()).unwrap(), "é\nb");
        }
    }
}
