//! Mends new tests with what the compiler and clippy suggest.

use std::collections::BTreeMap;

use crate::build::Diagnostic;
use crate::harden::patch::draft::Draft;
use crate::harden::patch::piece::{Candidate, Piece, PieceKind};
use crate::harden::patch::prelude;
use crate::text::{self, Span, contains};

/// clippy's lints whose suggestions only change the spelling. Another's may call other code, as `is_empty` for `len`,
/// and so cost a kill.
const RESPELLINGS: &str = "bool_assert_comparison useless_vec needless_borrow needless_borrows_for_generic_args \
    unreadable_literal inconsistent_digit_grouping unusual_byte_groupings uninlined_format_args byte_char_slices \
    redundant_static_lifetimes unnecessary_cast needless_raw_string_hashes needless_raw_strings manual_string_new \
    semicolon_if_nothing_returned useless_format unnecessary_mut_passed char_lit_as_u8 identity_op doc_markdown \
    needless_return needless_lifetimes redundant_field_names io_other_error legacy_numeric_constants manual_repeat_n";

/// What to do with a piece.
enum Remedy {
    Edit(Vec<(Span, String)>),
    Import(Piece),
    Remove,
    GiveUp(String),
}

pub struct Remedies(BTreeMap<Piece, Vec<Remedy>>);

impl Remedies {
    /// For those of the diagnostics that point at a piece of the draft. Suggestions are taken only while `hopeful`.
    /// `usual_import` says how the project itself imports a name.
    pub fn of<'d>(
        diagnostics: impl IntoIterator<Item = &'d Diagnostic>,
        draft: &Draft,
        hopeful: bool,
        usual_import: &dyn Fn(&str) -> Option<Piece>,
    ) -> Self {
        let mut remedies: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for diagnostic in diagnostics {
            if let Some((span, piece)) =
                draft.blamed_by(diagnostic).or_else(|| draft.leaves_unused(diagnostic))
            {
                let missing = diagnostic.unresolved_name().filter(|_| piece.kind != PieceKind::Import);
                let remedy = match missing.and_then(usual_import) {
                    Some(import) => Remedy::Import(import),
                    None => remedy(diagnostic, piece, span, &draft.addition.path, hopeful),
                };
                remedies.entry(piece.clone()).or_default().push(remedy);
            }
        }
        Self(remedies)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Applies the remedies for a test's pieces, and gives the errors for which there is none.
    pub fn apply(&self, test: &mut Candidate) -> String {
        let (mut errors, mut imports, mut changed) = (Vec::new(), Vec::new(), false);
        let mut treat = |piece: &mut Piece| {
            let (mut edits, mut keep) = (Vec::new(), true);
            for remedy in self.0.get(piece).into_iter().flatten() {
                changed |= !matches!(remedy, Remedy::GiveUp(_));
                match remedy {
                    Remedy::Edit(more) => edits.extend(more.iter().cloned()),
                    Remedy::Import(import) => imports.push(import.clone()),
                    Remedy::Remove => keep = false,
                    Remedy::GiveUp(error) => errors.push(error.clone()),
                }
            }
            edits.sort_by_key(|(span, _)| span.start);
            edits.dedup();
            piece.code = text::splice(&piece.code, edits);
            keep
        };
        test.support.retain_mut(&mut treat);
        treat(&mut test.test);
        for import in imports {
            if !test.support.contains(&import) {
                test.support.insert(0, import);
            }
        }
        // One error often follows from another that was just mended.
        if changed { String::new() } else { errors.concat() }
    }
}

fn remedy(diagnostic: &Diagnostic, piece: &Piece, span: &Span, file: &str, hopeful: bool) -> Remedy {
    let of_clippy = diagnostic.lint().and_then(|lint| lint.strip_prefix("clippy::"));
    let hopeful = hopeful && of_clippy.is_none_or(|lint| text::is_one_of(lint, RESPELLINGS));
    // A test that needs it gets an error of its own, and with that the compiler's idea of the right path.
    if piece.kind == PieceKind::Import && of_clippy.is_none() {
        return Remedy::Remove;
    }
    // Before edition 2021 an `assert!` with a message calls `panic!` by name, and no `#[allow]` on a test reaches this lint.
    if hopeful && diagnostic.lint() == Some("ambiguous_panic_imports") {
        return Remedy::Import(Piece::import("std::panic"));
    }
    if let Some(import) = disambiguation(diagnostic).filter(|_| hopeful) {
        return Remedy::Import(import);
    }
    let harmless = matches!(diagnostic.lint(), Some("unused_variables" | "unused_must_use"));
    for suggestion in diagnostic.suggestions.iter().filter(|_| hopeful) {
        let inside = suggestion
            .edits
            .iter()
            .all(|(place, _)| place.file.to_str() == Some(file) && contains(span, &place.span));
        if let Some(import) = suggestion
            .edits
            .first()
            .and_then(|(_, code)| import_in(code))
            .filter(|_| diagnostic.lint().is_none())
        {
            return Remedy::Import(import);
        } else if inside && (suggestion.certain || harmless) && diagnostic.lint() != Some("non_snake_case") {
            let relative = suggestion.edits.iter().map(|(place, code)| {
                (place.span.start - span.start..place.span.end - span.start, code.clone())
            });
            return Remedy::Edit(relative.collect());
        }
    }
    // A test of a deprecated function is still a good test. A lint that is an error by default is not waived.
    let waivable = |lint: &&str| {
        !diagnostic.is_error
            || lint.starts_with("unused")
            || ["deprecated", "dead_code", "non_snake_case"].contains(lint)
    };
    // clippy runs with its lints capped, so only its note tells that one cannot be allowed.
    let is_forbidden = ["forbid(", "`-F "].iter().any(|mark| diagnostic.rendered.contains(mark));
    match diagnostic
        .lint()
        .filter(waivable)
        .filter(|_| !is_forbidden)
        .map(|lint| format!("#[allow({lint})]\n"))
    {
        Some(waiver) if !piece.code.contains(&waiver) => {
            Remedy::Edit(vec![(piece.head()..piece.head(), waiver)])
        }
        _ => Remedy::GiveUp(text::clip(&diagnostic.rendered, 3000)),
    }
}

/// For a macro that both a glob and the prelude bring: the glob's, by name.
fn disambiguation(diagnostic: &Diagnostic) -> Option<Piece> {
    let name = diagnostic.message.strip_prefix('`')?.strip_suffix("` is ambiguous")?;
    let glob = diagnostic.rendered.lines().find_map(|line| line.split_once("use ")?.1.strip_suffix("::*;"));
    prelude::is_macro(name).then(|| Piece::import(&format!("{}::{name}", glob.unwrap_or("super"))))
}

fn import_in(code: &str) -> Option<Piece> {
    let item = syn::parse_str(code)
        .ok()
        .filter(|item| matches!(item, syn::Item::Use(_) | syn::Item::ExternCrate(_)))?;
    Piece::of(&item, code.trim()).pop()
}
