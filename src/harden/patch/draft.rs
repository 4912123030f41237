//! Lays tests out as an addition to the place.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::piece::{Candidate, Piece, distinct, reindent};
use super::place::{Layout, Place};
use super::rustfmt::Formatter;
use crate::build::Diagnostic;
use crate::project::Addition;
use crate::text::Span;

/// An addition for the compiler, with each piece exactly as it is stored.
pub struct Draft {
    pub addition: Addition,
    /// Where each piece stands in the file's new text.
    pub spans: Vec<(Span, Piece)>,
}

impl Draft {
    pub fn new<'a>(place: &Place, candidates: impl IntoIterator<Item = &'a Candidate>) -> Self {
        let (imports, items) = distinct(candidates);
        let joined = |pieces: &[&Piece], gap| {
            pieces.iter().map(|piece| format!("{}\n", piece.code)).collect::<Vec<_>>().join(gap)
        };
        let addition = lay_out(place, &joined(&imports, ""), &joined(&items, "\n"));
        let (text, mut from) = (addition.text(), addition.inserts[0].0);
        let mut spans = Vec::new();
        for (index, piece) in imports.iter().chain(&items).enumerate() {
            if let ([(_, first), (at, _)], true) = (addition.inserts.as_slice(), index == imports.len()) {
                from = at + first.len();
            }
            from += text[from..].find(&piece.code).unwrap_or(0);
            spans.push((from..from + piece.code.len(), (*piece).clone()));
            from += piece.code.len();
        }
        Self { addition, spans }
    }

    /// The piece that a diagnostic points at. A warning counts only where it points first.
    pub fn blamed_by(&self, diagnostic: &Diagnostic) -> Option<&(Span, Piece)> {
        let mut places =
            diagnostic.places_in(&self.addition.path).filter(|place| diagnostic.is_error || place.primary);
        places.find_map(|place| self.spans.iter().find(|(span, _)| span.contains(&place.span.start)))
    }

    /// The new `mod NAME;` in whose files a diagnostic finds something unused.
    pub fn leaves_unused(&self, diagnostic: &Diagnostic) -> Option<&(Span, Piece)> {
        diagnostic.lint().filter(|lint| *lint == "dead_code" || lint.starts_with("unused"))?;
        let file = diagnostic.places.first()?.file.with_extension("");
        let holds = |name| file.starts_with(Path::new(&self.addition.path).with_file_name(name));
        self.spans.iter().find(|(_, piece)| piece.declares_module() && holds(&piece.name))
    }
}

/// An addition for a person: formatted, and with the file's own line endings.
pub fn polished(place: &Place, candidates: &[Candidate], formatter: &Formatter) -> Addition {
    let (imports, items) = distinct(candidates);
    // A comment that many tests begin with is said once.
    let mut comments = BTreeSet::new();
    let text = |piece: &&Piece| match piece.code.split_once('\n') {
        Some((first, rest))
            if first.starts_with("// ") && rest.starts_with('#') && !comments.insert(first.to_owned()) =>
        {
            format!("{rest}\n")
        }
        _ => format!("{}\n", piece.code),
    };
    let items: Vec<_> = items.iter().map(text).collect();
    let nested = place.layout != Layout::TopLevel;
    let format = |code: String| {
        let code = if nested { reindent(&code, "", formatter.indent()) } else { code };
        formatter.format(&code, nested).unwrap_or(code)
    };
    let mut addition = lay_out(place, &format(merged(&imports)), &format(items.join("\n")));
    let original = &addition.original;
    let crlf = original.matches("\r\n").count() * 2 > original.matches('\n').count();
    for (at, text) in &mut addition.inserts {
        // A file without a final newline stays so, and its last line stays as it is.
        if *at == original.len() && !original.is_empty() && !original.ends_with('\n') {
            text.pop();
        }
        if crlf {
            *text = text.replace('\n', "\r\n");
        }
    }
    addition
}

/// One `use` for the names from each module.
fn merged(imports: &[&Piece]) -> String {
    let mut by_parent: BTreeMap<_, Vec<_>> = BTreeMap::new();
    let mut lines = String::new();
    for import in imports {
        let path = import.path().filter(|_| import.import_attributes().is_empty());
        match path.and_then(|path| path.rsplit_once("::")).filter(|(_, name)| *name != "*") {
            Some((parent, name)) => by_parent.entry(parent).or_default().push(name),
            None => lines.extend([&import.code, "\n"]),
        }
    }
    lines.extend(by_parent.iter().map(|(parent, names)| match names.as_slice() {
        [name] => format!("use {parent}::{name};\n"),
        _ => format!("use {parent}::{{{}}};\n", names.join(", ")),
    }));
    lines
}

/// `imports` and `items` are whole lines. New imports form a group of their own, so that a formatter
/// has no old line to move.
fn lay_out(place: &Place, imports: &str, items: &str) -> Addition {
    let original = place.original.clone().unwrap_or_default();
    let mut inserts = Vec::new();
    let body = match place.imports_at {
        _ if imports.is_empty() => items.to_owned(),
        Some(at) => {
            inserts.push((at, format!("\n{imports}")));
            items.to_owned()
        }
        None => format!("{imports}\n{items}"),
    };
    let before = &original[..place.at];
    let gap = match before.lines().last().map(str::trim) {
        None => "",
        Some(_) if !before.ends_with('\n') => "\n\n",
        Some(line) if line.is_empty() || line.ends_with('{') => "",
        Some(_) => "\n",
    };
    inserts.push(match &place.layout {
        Layout::NewModule(name) => (place.at, format!("{gap}#[cfg(test)]\nmod {name} {{\n{body}}}\n")),
        _ => (place.at, format!("{gap}{body}")),
    });
    Addition { path: place.path.clone(), original, inserts }
}
