//! A value's `Debug` text as a tree, for when its type is not known.

/// Deeper values are not worth writing down.
const MAX_DEPTH: usize = 12;
/// The kinds of `io::Error` that every supported Rust has. The later ones, such as `IsADirectory`, differ between systems too.
const ERROR_KINDS: &str = "NotFound PermissionDenied ConnectionRefused ConnectionReset ConnectionAborted NotConnected \
    AddrInUse AddrNotAvailable BrokenPipe AlreadyExists WouldBlock InvalidInput InvalidData TimedOut WriteZero \
    Interrupted Unsupported UnexpectedEof OutOfMemory Other";

pub fn is_portable_error_kind(name: &str) -> bool {
    crate::text::is_one_of(name, ERROR_KINDS)
}

#[derive(Clone, Debug, PartialEq)]
pub enum Shown<'a> {
    /// A string, byte string or character, with its quotes.
    Quoted(&'a str),
    /// A number, a name, or anything else without brackets.
    Word(&'a str),
    /// The name before the bracket may be empty, here and below.
    List(&'a str, Vec<Shown<'a>>),
    Tuple(&'a str, Vec<Shown<'a>>),
    /// A struct or a map.
    Fields(&'a str, Vec<(Shown<'a>, Shown<'a>)>),
}

impl<'a> Shown<'a> {
    pub fn parse(mut text: &'a str) -> Option<Self> {
        read(&mut text, 0).filter(|_| text.is_empty())
    }

    /// The name of the variant or struct that is shown. Empty for a quoted text.
    pub fn name(&self) -> &'a str {
        match self {
            Shown::Quoted(_) => "",
            Shown::Word(name) | Shown::List(name, _) | Shown::Tuple(name, _) | Shown::Fields(name, _) => name,
        }
    }

    /// What it holds, without the names of fields.
    pub fn values(&self) -> Vec<&Self> {
        match self {
            Shown::Quoted(_) | Shown::Word(_) => Vec::new(),
            Shown::List(_, items) | Shown::Tuple(_, items) => items.iter().collect(),
            Shown::Fields(_, fields) => fields.iter().map(|(_, value)| value).collect(),
        }
    }

    pub fn bytes(&self) -> Option<Vec<u8>> {
        let Shown::List("", items) = self else { return None };
        items.iter().map(|item| item.name().parse().ok()).collect()
    }

    /// The kind of an `io::Error`, if it has one that a test may expect.
    pub fn io_error_kind(&self) -> Option<&'a str> {
        let kind = match self {
            Shown::Tuple("Kind", kind) => kind.first()?,
            Shown::Fields("Custom" | "Error" | "Os", fields) if fields.len() > 1 => {
                let is_std = |name: &Shown| ["code", "kind", "error", "message"].contains(&name.name());
                let kind = fields.iter().find(|(name, _)| name.name() == "kind");
                &kind.filter(|_| fields.iter().all(|(name, _)| is_std(name)))?.1
            }
            _ => return None,
        };
        Some(kind.name()).filter(|name| matches!(kind, Shown::Word(_)) && is_portable_error_kind(name))
    }
}

/// Reads the value at the start of `rest`, and leaves what follows it there.
pub fn read<'a>(rest: &mut &'a str, depth: usize) -> Option<Shown<'a>> {
    let text = Some(*rest).filter(|_| depth < MAX_DEPTH)?;
    if let Some(opening) = ["\"", "b\"", "'"].into_iter().find(|opening| text.starts_with(opening)) {
        let mut is_escaped = false;
        let length = text[opening.len()..].find(|c| {
            let ends = opening.ends_with(c) && !is_escaped;
            is_escaped = c == '\\' && !is_escaped;
            ends
        })?;
        let quoted;
        (quoted, *rest) = text.split_at(opening.len() + length + 1);
        return Some(Shown::Quoted(quoted));
    }
    let is_end = |(at, c): &(usize, char)| "()[]{},".contains(*c) || text[*at..].starts_with(": ");
    let (name, after) = text.split_at(text.char_indices().find(is_end).map_or(text.len(), |(at, _)| at));
    let Some(close) = after.chars().next().and_then(|open| Some([")", "]", "}"]["([{".find(open)?])) else {
        *rest = after;
        return Some(Shown::Word(name.trim())).filter(|_| !name.trim().is_empty());
    };
    *rest = &after[1..];
    let (name, mut items, mut fields) = (name.trim(), Vec::new(), Vec::new());
    loop {
        *rest = rest.trim_start_matches([' ', ',']);
        if let Some(after) = rest.strip_prefix(close) {
            *rest = after;
            return Some(match close {
                ")" => Shown::Tuple(name, items),
                "]" => Shown::List(name, items),
                _ => Some(Shown::Fields(name, fields)).filter(|_| items.is_empty())?,
            });
        }
        let first = read(rest, depth + 1)?;
        match rest.strip_prefix(": ").filter(|_| close == "}") {
            Some(after) => {
                *rest = after;
                fields.push((first, read(rest, depth + 1)?));
            }
            None => items.push(first),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Shown::*;
    use super::*;

    #[test]
    fn brackets_and_commas_in_quotes_are_text() {
        let fields = vec![
            (Word("at"), List("", vec![Word("-1.5"), Quoted("']'")])),
            (Word("why"), Quoted(r#""a\", (""#)),
        ];
        assert_eq!(
            Shown::parse(r#"Err(Bad { at: [-1.5, ']'], why: "a\", (" })"#),
            Some(Tuple("Err", vec![Fields("Bad", fields)]))
        );
        assert_eq!(["Some(1", "1) x", "", "[1: 2]"].map(Shown::parse), [None, None, None, None]);
    }

    #[test]
    fn only_an_io_error_has_a_kind() {
        let kind = |text| Shown::parse(text).unwrap().io_error_kind();
        assert_eq!(kind(r#"Custom { kind: InvalidData, error: "no" }"#), Some("InvalidData"));
        assert_eq!([kind("Kind(NotFound)"), kind("Kind(IsADirectory)")], [Some("NotFound"), None]);
        assert_eq!(kind("ParseIntError { kind: Empty }"), None);
        assert_eq!(kind("Error { kind: Empty, line: 3 }"), None);
    }
}
