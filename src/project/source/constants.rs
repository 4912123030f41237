//! How one file uses the names of constants and statics, which are those without small letters.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use proc_macro2::TokenTree;
use quote::ToTokens;
use syn::visit::{self, Visit};
use syn::{BinOp, Expr, Lit};

use super::{Source, bare_span, formats, last_name, leaves, macro_arguments, macros, span};
use crate::text::{Span, is_one_of, words};

const NUMBER_TYPES: &str = "char f32 f64 i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize";

pub struct ConstantUses {
    /// The file's text, to which the offsets refer.
    pub text: Arc<str>,
    by_name: HashMap<String, Usage>,
}

#[derive(Default)]
pub struct Usage {
    pub reads: Vec<Read>,
    /// The offsets of its definitions, and of mentions that are no [`Read`] and may still need its value: in a pattern, a
    /// type, an attribute, an unknown macro, or code that the compiler evaluates. A plain import needs none.
    pub others: Vec<usize>,
    /// The docs name it outside backticks, and so perhaps in an example.
    pub may_be_in_a_doctest: bool,
    /// A string holds it as a mere word, unless the file writes code.
    pub is_in_a_string: bool,
    /// The first segment of each path by which it is imported.
    pub imported_from: Vec<String>,
}

/// A place where the value is read at run time.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Read {
    /// `is_passive` if the value is only compared or handed on.
    Path { start: usize, end: usize, is_passive: bool },
    /// A format string captures it, in a macro call whose last argument ends here.
    Capture { arguments_end: usize },
}

impl ConstantUses {
    pub fn of(source: &Source) -> Self {
        let mut finder = Finder::default();
        finder.visit_file(&source.syntax);
        let Finder { mut by_name, explained, .. } = finder;
        let tokens = leaves(source.syntax.to_token_stream());
        for (place, token) in tokens.iter().enumerate() {
            let (at, written) = (token.span().byte_range(), token.to_string());
            if matches!(token, TokenTree::Punct(_)) || explained.contains(&at.start) {
                continue;
            } else if matches!(token, TokenTree::Literal(_))
                && matches!(place.checked_sub(2).map(|key| &tokens[key]), Some(TokenTree::Ident(key)) if key == "doc")
            {
                for name in names_outside_backticks(&source.text[at]) {
                    by_name.entry(name.to_owned()).or_default().may_be_in_a_doctest = true;
                }
                continue;
            }
            for name in words(&written).filter(|word| is_name(word)) {
                by_name.entry(name.to_owned()).or_default().others.push(at.start);
            }
        }
        Self { text: source.text.as_str().into(), by_name }
    }

    pub fn of_name(&self, name: &str) -> Option<&Usage> {
        self.by_name.get(name)
    }
}

pub fn is_name(word: &str) -> bool {
    word.starts_with(|c: char| c.is_uppercase() || c == '_') && !word.contains(char::is_lowercase)
}

/// The names in Markdown, but for those that a sentence quotes or links to.
pub fn names_outside_backticks(markdown: &str) -> impl Iterator<Item = &str> {
    markdown.lines().flat_map(|line| line.split('`').step_by(2)).flat_map(words).filter(|word| is_name(word))
}

/// Walks the code that runs, and leaves out all that the compiler evaluates.
#[derive(Default)]
struct Finder {
    by_name: HashMap<String, Usage>,
    /// Where the tokens start that are a [`Read`], or need no constant's value.
    explained: HashSet<usize>,
    /// The paths that are only compared or handed on.
    passive: HashSet<Span>,
}

impl Finder {
    fn note_passive<'e>(&mut self, parts: impl IntoIterator<Item = &'e Expr>) {
        let paths = parts.into_iter().filter(|part| matches!(part, Expr::Path(_))).map(bare_span);
        self.passive.extend(paths);
    }

    fn note_string(&mut self, text: &syn::LitStr) {
        self.explained.insert(span(text).start);
        for name in words(&text.value()).filter(|word| is_name(word)) {
            self.by_name.entry(name.to_owned()).or_default().is_in_a_string = true;
        }
    }

    fn note_import(&mut self, tree: &syn::UseTree, root: Option<&syn::Ident>) {
        match tree {
            syn::UseTree::Path(path) => self.note_import(&path.tree, root.or(Some(&path.ident))),
            syn::UseTree::Group(group) => group.items.iter().for_each(|tree| self.note_import(tree, root)),
            syn::UseTree::Name(syn::UseName { ident }) if is_name(&ident.to_string()) => {
                self.explained.insert(span(ident).start);
                let usage = self.by_name.entry(ident.to_string()).or_default();
                usage.imported_from.push(root.unwrap_or(ident).to_string());
            }
            _ => {}
        }
    }

    fn note_path(&mut self, expr: &Expr, path: &syn::ExprPath) {
        let mut segments = path.path.segments.iter().rev().map(|segment| &segment.ident);
        let Some(name) = segments.next().filter(|name| is_name(&name.to_string())) else { return };
        self.explained.insert(span(name).start);
        // What follows a type, as in `u8::MAX`, is an associated constant or a variant.
        let is_short =
            path.path.segments.len() == 2 || is_one_of(&path.path.segments[0].ident.to_string(), "std core");
        let is_type = |name: String| {
            name.starts_with(char::is_uppercase) || (is_short && is_one_of(&name, NUMBER_TYPES))
        };
        if path.qself.is_none() && !segments.next().is_some_and(|owner| is_type(owner.to_string())) {
            let span = bare_span(expr);
            let read =
                Read::Path { start: span.start, end: span.end, is_passive: self.passive.contains(&span) };
            self.by_name.entry(name.to_string()).or_default().reads.push(read);
        }
    }
}

impl Visit<'_> for Finder {
    fn visit_item(&mut self, item: &syn::Item) {
        match item {
            syn::Item::Fn(function) if function.sig.constness.is_none() => self.visit_block(&function.block),
            syn::Item::Use(import) => self.note_import(&import.tree, None),
            syn::Item::Mod(_) | syn::Item::Impl(_) | syn::Item::Trait(_) => visit::visit_item(self, item),
            _ => {}
        }
    }

    fn visit_impl_item(&mut self, item: &syn::ImplItem) {
        if let syn::ImplItem::Fn(function) = item
            && function.sig.constness.is_none()
        {
            self.visit_block(&function.block);
        }
    }

    fn visit_trait_item(&mut self, item: &syn::TraitItem) {
        if let syn::TraitItem::Fn(syn::TraitItemFn { default: Some(body), .. }) = item {
            self.visit_block(body);
        }
    }

    fn visit_expr(&mut self, expr: &Expr) {
        match expr {
            Expr::Const(_) => return,
            Expr::Repeat(repeat) => return self.visit_expr(&repeat.expr),
            Expr::Path(path) => self.note_path(expr, path),
            // With braces it may be the format of a macro that takes other arguments first.
            Expr::Lit(syn::ExprLit { lit: Lit::Str(text), .. }) if !text.value().contains('{') => {
                self.note_string(text);
            }
            Expr::Binary(syn::ExprBinary {
                left,
                op: BinOp::Eq(_) | BinOp::Ne(_) | BinOp::Lt(_) | BinOp::Le(_) | BinOp::Gt(_) | BinOp::Ge(_),
                right,
                ..
            }) => self.note_passive([&**left, right]),
            Expr::Call(call) => self.note_passive(&call.args),
            Expr::MethodCall(call) => self.note_passive(call.args.iter().chain([&*call.receiver])),
            _ => {}
        }
        visit::visit_expr(self, expr);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        let called = last_name(&call.path);
        let Some(arguments) = macro_arguments(call).filter(|_| macros::is_plain(&called)) else { return };
        self.note_passive(&arguments);
        arguments.iter().for_each(|argument| self.visit_expr(argument));
        if let Some((format, last)) = formats::format_of(&called, &arguments).zip(arguments.last()) {
            self.note_string(format);
            for (_, name) in formats::captures_in(format).into_iter().filter(|(_, name)| is_name(name)) {
                let read = Read::Capture { arguments_end: span(last).end };
                self.by_name.entry(name).or_default().reads.push(read);
            }
        }
    }

    fn visit_field_value(&mut self, field: &syn::FieldValue) {
        if field.colon_token.is_some() {
            self.visit_expr(&field.expr);
        }
    }

    fn visit_type(&mut self, _: &syn::Type) {}
    fn visit_pat(&mut self, _: &syn::Pat) {}
    fn visit_attribute(&mut self, _: &syn::Attribute) {}
    fn visit_generics(&mut self, _: &syn::Generics) {}
    fn visit_generic_argument(&mut self, _: &syn::GenericArgument) {}
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How often `MAX` is read, how often it is mentioned otherwise, and whether a doctest may use it.
    fn usage(code: &str) -> (usize, usize, bool) {
        let all = ConstantUses::of(&Source::parse("", code.to_owned()).unwrap());
        all.of_name("MAX")
            .map_or((0, 0, false), |it| (it.reads.len(), it.others.len(), it.may_be_in_a_doctest))
    }

    #[test]
    fn code_that_runs_reads_a_constant() {
        assert_eq!(usage("fn f() { g(MAX, || [MAX; 2]); assert_eq!(crate::f64::MAX, 1) }"), (3, 0, false));
        assert_eq!(usage("use a::{MAX}; mod tests { impl S { fn f() { super::MAX; } } }"), (1, 0, false));
        assert_eq!(usage("fn f() { format!(\"{MAX:?}\"); write!(f, \"{:MAX$}\", 1); }"), (2, 0, false));
    }

    #[test]
    fn a_namesake_or_a_word_needs_no_value() {
        let code =
            "/// [`MAX`]\nfn f() { (u8::MAX, Self::MAX, <T>::MAX, var(\"MAX\"), format!(\"{{MAX}} {x}\")); }";
        assert_eq!(usage(code), (0, 0, false));
        assert_eq!(usage("/// ```\n/// shop::MAX;\n/// ```\nfn f() {}"), (0, 0, true));
    }

    #[test]
    fn any_other_mention_may_need_the_value() {
        for code in [
            "fn f() { match 1 { MAX => {} _ => {} } }",
            "fn f() { matches!(1, MAX); }",
            "fn f() { info!(id = 1, \"{MAX}\"); }",
            "fn f() { own!(\"MAX\"); }",
            "fn f() { [0; MAX]; }",
            "fn f() { const { MAX }; }",
            "fn f() { const B: u8 = MAX; }",
            "fn f(_: S<MAX>) {}",
            "const fn f() { MAX; }",
            "const MAX: u8 = 2;",
            "use a::MAX as TOP;",
            "#[error(\"over {MAX}\")] struct E;",
            "macro_rules! m { () => { MAX } }",
        ] {
            assert_eq!(usage(code), (0, 1, false), "{code}");
        }
    }
}
