//! A constant or static gets a table of patched twins, and each place that reads it chooses from there.
//!
//! That equals the patched text only if no use is missed. So every mention of the name in the workspace must be
//! accounted for: one in a pattern, a type or an unknown macro leaves the mutant to a build of its own.

mod reads;
mod tables;

use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use quote::ToTokens;
pub use reads::{Redirection, Redirections};
use syn::{Type, Visibility};
pub(in crate::mutate::switch) use tables::wrappers;

use super::{are_inert, conditions};
use crate::mutate::operators::context::shape::reads_layout;
use crate::project::source::constants::{ConstantUses, Read, Usage, is_name};
use crate::project::source::{leaves, span};
use crate::project::{FileKind, Mentions, Source};
use crate::text::{Span, contains};

#[derive(Debug)]
pub struct Constant {
    /// The mutated one first. The others have its name under another `cfg`, or their values are computed from it.
    family: Vec<Definition>,
    /// The files that read any of them, by their paths.
    readers: BTreeMap<String, Reader>,
}

/// A constant or static at the top of a file.
#[derive(Clone, Debug)]
struct Definition {
    name: String,
    name_at: usize,
    is_static: bool,
    /// As it is written, and so empty for a private one.
    visibility: String,
    /// The compiler may follow its value through arithmetic, as it does not for an array or a reference.
    may_be_scalar: bool,
    conditions: String,
    whole: Span,
    ty: Span,
    value: Span,
}

#[derive(Debug)]
struct Reader {
    text: Arc<str>,
    /// Each with the name that it reads.
    reads: Vec<(Read, String)>,
}

/// Finds the constants of one file that can be switched.
pub struct ConstantFinder<'a> {
    source: &'a Source,
    mentions: &'a Mentions,
    definitions: Vec<Definition>,
    uses: ConstantUses,
    /// Other files are modules within this one, and see its private names.
    has_child_files: bool,
    /// The names with which the path of an import of its constants may start.
    roots: Vec<String>,
}

impl<'a> ConstantFinder<'a> {
    /// `crates` are the names of the workspace's libraries. Returns None if the file can name a constant with no token that spells it.
    pub fn new(source: &'a Source, mentions: &'a Mentions, crates: &[String]) -> Option<Self> {
        let words = Vec::from_iter(leaves(source.syntax.to_token_stream()).iter().map(ToString::to_string));
        if words.windows(2).any(|pair| pair == ["include", "!"]) || source.text.contains("[<") {
            return None;
        }
        Some(Self {
            source,
            mentions,
            definitions: source.syntax.items.iter().filter_map(|item| Definition::of(source, item)).collect(),
            uses: ConstantUses::of(source),
            roots: (source.path.trim_end_matches(".rs").split('/').chain(["crate", "self", "super"]))
                .map(str::to_owned)
                .chain(crates.iter().cloned())
                .collect(),
            has_child_files: words.windows(3).any(|run| run[0] == "mod" && run[2] == ";"),
        })
    }

    /// The one that is defined at `item`.
    pub fn at(&self, item: &Span) -> Option<Constant> {
        let first = self.definitions.iter().find(|definition| definition.whole == *item)?;
        let mut constant = Constant { family: vec![first.clone()], readers: BTreeMap::new() };
        let mut done = 0;
        while let Some(definition) = constant.family.get(done).cloned() {
            for relative in self.relatives(&definition)? {
                if constant.family.iter().all(|known| known.whole != relative.whole) {
                    constant.family.push(relative.clone());
                }
            }
            for (path, uses) in self.files_using(&definition)? {
                let reads = uses.of_name(&definition.name).into_iter().flat_map(|usage| &usage.reads);
                for read in reads {
                    let reader = (constant.readers.entry(path.to_owned()))
                        .or_insert_with(|| Reader { text: Arc::clone(&uses.text), reads: Vec::new() });
                    reader.reads.push((read.clone(), definition.name.clone()));
                }
            }
            done += 1;
        }
        Some(constant)
    }

    /// The definitions that have the same name or use it. Returns None if anything else in this file needs its value.
    fn relatives(&self, of: &Definition) -> Option<Vec<&Definition>> {
        let relative = |at: &usize| {
            // A twin hides the original from a bare name only. And two twins of one static would not share its state.
            let can_be_hidden = !of.is_static && !self.source.text[..*at].trim_end().ends_with("::");
            (self.definitions.iter())
                .find(|other| other.name_at == *at || (can_be_hidden && other.value.contains(at)))
        };
        self.uses.of_name(&of.name)?.others.iter().map(relative).collect()
    }

    /// This file and the others that may use it. Returns None if one of them may need its value and cannot be redirected.
    fn files_using(&self, definition: &Definition) -> Option<Vec<(&str, &ConstantUses)>> {
        let is_public = definition.visibility == "pub";
        let others = self.mentions.of(&definition.name).filter(|file| file.path != self.source.path);
        let is_seen_elsewhere = LazyCell::new(|| {
            !definition.visibility.is_empty()
                || self.has_child_files
                || others.clone().any(|file| file.moves_code)
        });
        let mut files = vec![(self.source.path.as_str(), &self.uses)];
        for file in others.clone().filter(|_| *is_seen_elsewhere) {
            if is_public || !matches!(file.kind, FileKind::Markdown) {
                let uses = file.uses()?;
                let is_explained =
                    |usage: &Usage| usage.others.is_empty() && !(usage.is_in_a_string && file.moves_code);
                uses.of_name(&definition.name).is_none_or(is_explained).then_some(())?;
                files.push((&file.path, uses));
            }
        }
        // A doctest can use only what is public. An import of a namesake would hide the constant, but not its getter.
        let is_safe = |usage: &Usage| {
            !(is_public && usage.may_be_in_a_doctest)
                && usage.imported_from.iter().all(|root| self.roots.contains(root))
        };
        files.iter().filter_map(|(_, uses)| uses.of_name(&definition.name)).all(is_safe).then_some(files)
    }
}

impl Constant {
    pub fn is_in_value(&self, change: &Span) -> bool {
        contains(&self.family[0].value, change)
    }

    /// Whether the compiler might find an overflow or a bad index in the patched text, which the switch hides from it.
    pub fn may_be_folded(&self) -> bool {
        let mut scalars =
            self.family.iter().filter(|definition| definition.may_be_scalar && !definition.is_static);
        scalars.any(|scalar| {
            self.reads_of(scalar).any(|read| matches!(read, Read::Path { is_passive: false, .. }))
        })
    }

    /// Whether code that is added to the project could use it.
    pub fn is_named_in(&self, code: &str) -> bool {
        self.family.iter().any(|definition| code.contains(&definition.name))
    }

    /// Whether a file that reads it had another text when the reads were found.
    pub fn is_outdated_by(&self, path: &str, text: &str) -> bool {
        self.readers.get(path).is_some_and(|reader| *reader.text != *text)
    }

    fn reads_of(&self, definition: &Definition) -> impl Iterator<Item = &Read> {
        let all = self.readers.values().flat_map(|reader| &reader.reads);
        all.filter(|(_, name)| *name == definition.name).map(|(read, _)| read)
    }
}

/// Only constants of one file are compared, and there the place tells them apart.
impl PartialEq for Constant {
    fn eq(&self, other: &Self) -> bool {
        self.family[0].whole == other.family[0].whole
    }
}

impl Eq for Constant {}

impl Hash for Constant {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.family[0].whole.hash(state);
    }
}

impl Definition {
    fn of(source: &Source, item: &syn::Item) -> Option<Self> {
        let (attrs, vis, name, ty, value) = match item {
            syn::Item::Const(item) if item.ident != "_" => {
                (&item.attrs, &item.vis, &item.ident, &item.ty, &item.expr)
            }
            syn::Item::Static(item) if item.mutability == syn::StaticMutability::None => {
                (&item.attrs, &item.vis, &item.ident, &item.ty, &item.expr)
            }
            _ => return None,
        };
        (is_name(&name.to_string()) && are_inert(attrs, "") && !reads_layout(value)).then(|| Self {
            name: name.to_string(),
            name_at: span(name).start,
            is_static: matches!(item, syn::Item::Static(_)),
            visibility: if *vis == Visibility::Inherited { String::new() } else { source.of(vis).to_owned() },
            may_be_scalar: !matches!(**ty, Type::Array(_) | Type::Reference(_)),
            conditions: conditions(attrs),
            whole: span(item),
            ty: span(ty),
            value: span(value),
        })
    }

    fn keyword(&self) -> &'static str {
        if self.is_static { "static" } else { "const" }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How often the first constant of `own`, and each that follows from it, is read.
    fn reads(own: &str, other: (&str, &str)) -> Option<Vec<usize>> {
        let source = Source::parse("own.rs", own.to_owned()).unwrap();
        let mentions =
            Mentions::in_texts([("own.rs", own), other].map(|(path, text)| (path.into(), text.into())));
        let constant =
            ConstantFinder::new(&source, &mentions, &["x".to_owned()])?.at(&span(&source.syntax.items[0]))?;
        Some(constant.family.iter().map(|definition| constant.reads_of(definition).count()).collect())
    }

    #[test]
    fn a_constant_takes_along_those_that_follow_from_it() {
        let alone = |rest| reads(&format!("const A: u8 = 1; {rest}"), ("", ""));
        assert_eq!(alone("const B: u8 = A; static C: [u8; 2] = [A, B]; fn f() { C; }"), Some(vec![0, 0, 1]));
        assert_eq!(alone("#[cfg(x)] const A: u8 = 2;").map(|family| family.len()), Some(2));
        for rest in [
            "const _: u8 = A;",
            "const B: u8 = self::A;",
            "const B: u8 = A; type T = [u8; B];",
            "static B: u8 = A; static C: &u8 = &B;",
            "/// shop::B\npub const B: u8 = A;",
            "mod inner { const A: u8 = 2; }",
            "mod tests { use super::*; use other::A; }",
            "include!(\"rest.in\");",
        ] {
            assert_eq!(alone(rest), None, "{rest}");
        }
    }

    #[test]
    fn another_file_counts_if_it_can_see_the_constant() {
        let (public, private) = ("pub const A: u8 = 1;", "const A: u8 = 1;");
        let (reader, matcher) = (("b.rs", "use x::A; fn f() { g(A) }"), ("b.rs", "fn f() { let A = 1; }"));
        let example = ("README.md", "```\nshop::A\n```");
        for (own, other, expected) in [
            (public, reader, Some(1)),
            (private, reader, Some(0)),
            ("const A: u8 = 1; mod b;", reader, Some(1)),
            (public, matcher, None),
            (private, matcher, Some(0)),
            (private, ("b.rs", "macro_rules! m { () => { A } }"), None),
            (private, ("templates/page.txt", "{{ A }}"), None),
            (public, ("b.rs", "not Rust: A"), None),
            (public, ("b.rs", "fn f() { var(\"A\"); }"), Some(0)),
            (public, ("build.rs", "fn f() { write(var(\"OUT_DIR\"), \"crate::A\"); }"), None),
            (public, example, None),
            ("pub(crate) const A: u8 = 1;", example, Some(0)),
            (public, ("README.md", "Set `A`."), Some(0)),
        ] {
            assert_eq!(reads(own, other), expected.map(|count| vec![count]), "{own} {other:?}");
        }
    }
}
