//! What the compiler said, reduced to what we act on.

use std::path::{Component, Path, PathBuf};

use cargo_metadata::diagnostic::{self as rustc, Applicability, DiagnosticLevel, DiagnosticSpan};

use crate::text::Span;

#[derive(Clone, Debug, PartialEq)]
pub struct Diagnostic {
    pub is_error: bool,
    /// `E0308`, or the name of a lint.
    pub code: Option<String>,
    pub message: String,
    pub rendered: String,
    /// The primary ones first; after each, the macro calls that it came from.
    pub places: Vec<Location>,
    pub suggestions: Vec<Suggestion>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Location {
    /// From the workspace root, where the file lies below it.
    pub file: PathBuf,
    pub span: Span,
    pub primary: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Suggestion {
    /// The compiler is sure that this is what was meant.
    pub certain: bool,
    pub edits: Vec<(Location, String)>,
}

impl Diagnostic {
    pub fn from_rustc(diagnostic: rustc::Diagnostic, root: &Path) -> Option<Self> {
        let is_error = matches!(diagnostic.level, DiagnosticLevel::Error);
        if !is_error && diagnostic.level != DiagnosticLevel::Warning {
            return None;
        }
        let mut places = Vec::new();
        for span in &diagnostic.spans {
            let calls = std::iter::successors(Some(span), |span| {
                span.expansion.as_ref().map(|expansion| &expansion.span)
            });
            places.extend(calls.map(|call| Location { primary: span.is_primary, ..location(call, root) }));
        }
        places.sort_by_key(|place| !place.primary);
        Some(Self {
            is_error,
            code: diagnostic.code.map(|code| code.code),
            rendered: diagnostic
                .rendered
                .unwrap_or_else(|| diagnostic.message.clone())
                .replace(&format!("{}/", root.display()), ""),
            message: diagnostic.message,
            places,
            suggestions: diagnostic.children.iter().filter_map(|help| suggestion(help, root)).collect(),
        })
    }

    /// The name that is not in scope, if that is the error.
    pub fn unresolved_name(&self) -> Option<&str> {
        let message = &self.message;
        let is_missing = (message.starts_with("cannot find ") && message.ends_with("in this scope"))
            || ["use of undeclared", "use of unresolved"].iter().any(|words| message.contains(words));
        message.split('`').nth(1).filter(|_| is_missing)
    }

    /// The name of the lint, whether it warns or is denied.
    pub fn lint(&self) -> Option<&str> {
        self.code.as_deref().filter(|code| !code.starts_with('E'))
    }

    pub fn places_in<'a>(&'a self, file: &'a str) -> impl Iterator<Item = &'a Location> {
        self.places.iter().filter(move |place| place.file == Path::new(file))
    }
}

fn suggestion(help: &rustc::Diagnostic, root: &Path) -> Option<Suggestion> {
    let mut edits: Vec<(Location, String)> = Vec::new();
    for span in &help.spans {
        let place = location(span, root);
        // Several edits of one place are alternatives.
        if !edits.iter().any(|(earlier, _)| *earlier == place) {
            edits.push((place, span.suggested_replacement.clone()?));
        }
    }
    let certain = match help.spans.first()?.suggestion_applicability.as_ref()? {
        Applicability::MachineApplicable => true,
        Applicability::HasPlaceholders => return None,
        _ => false,
    };
    Some(Suggestion { certain, edits })
}

fn location(span: &DiagnosticSpan, root: &Path) -> Location {
    Location {
        file: within(root, &span.file_name),
        span: span.byte_start as usize..span.byte_end as usize,
        primary: span.is_primary,
    }
}

/// A file name as the compiler or a backtrace prints it, from `root` if it lies below that.
pub fn within(root: &Path, name: &str) -> PathBuf {
    let joined = root.join(name);
    let real = joined
        .canonicalize()
        .unwrap_or_else(|_| joined.components().filter(|part| *part != Component::CurDir).collect());
    real.strip_prefix(root).map_or(real.clone(), Path::to_owned)
}
