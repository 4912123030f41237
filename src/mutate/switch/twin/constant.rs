//! A constant or static gets a table of patched twins, and each expression that names it reads from there.
//!
//! That equals the patched text only if no use is missed. So every mention of the name must be accounted for:
//! one in a pattern, a type, an unknown macro or another file leaves the mutant to a build of its own.

use std::collections::{HashMap, HashSet};

use proc_macro2::TokenTree;
use quote::ToTokens;
use syn::visit::{self, Visit};
use syn::{BinOp, Expr, Type, Visibility};

use super::{are_inert, conditions};
use crate::mutate::Mutant;
use crate::mutate::operators::context::shape::{is_plain_macro, reads_layout};
use crate::mutate::switch::file::FileLayout;
use crate::mutate::switch::site::Site;
use crate::mutate::switch::weave::{Wrapper, plain};
use crate::project::source::{bare_span, flatten, last_name, leaves, macro_arguments, span};
use crate::project::{Mentions, Source};
use crate::text::{self, Span, contains};

/// The mutated one first, then those whose values are computed from it.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Constant(Vec<Definition>);

/// A constant or static at the top of a file.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Definition {
    name: String,
    name_at: usize,
    is_static: bool,
    is_public: bool,
    is_private: bool,
    /// The compiler may follow its value through arithmetic, as it does not for an array or a reference.
    may_be_scalar: bool,
    conditions: String,
    whole: Span,
    ty: Span,
    value: Span,
    uses: Vec<Use>,
}

/// An expression that names a constant and is evaluated at run time.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Use {
    span: Span,
    /// How many inline modules lie around it.
    depth: usize,
    /// Its value is only compared or handed on.
    is_passive: bool,
}

impl Constant {
    /// The one that is defined at `item`, if it can be switched.
    pub fn at(source: &Source, item: &Span, mentions: impl Fn(&str) -> Mentions) -> Option<Self> {
        let all: Vec<_> = source.syntax.items.iter().filter_map(Definition::of).collect();
        let mut family = vec![all.iter().find(|definition| definition.whole == *item)?.clone()];
        let (tokens, mut found) = (leaves(source.syntax.to_token_stream()), Uses::default());
        let words = Vec::from_iter(tokens.iter().map(ToString::to_string));
        // These can name a constant with no token that spells it.
        if words.windows(2).any(|pair| pair == ["include", "!"]) || source.text.contains("[<") {
            return None;
        }
        let has_child_files = words.windows(3).any(|run| run[0] == "mod" && run[2] == ";");
        found.visit_file(&source.syntax);
        let mut done = 0;
        while let Some(definition) = family.get_mut(done) {
            definition.uses = found.by_name.remove(&definition.name).unwrap_or_default();
            let Mentions { files, may_be_in_a_macro } = mentions(&definition.name);
            let may_be_used_elsewhere =
                files > 1 && (!definition.is_private || has_child_files || may_be_in_a_macro);
            if definition.name.contains(char::is_lowercase) || may_be_used_elsewhere {
                return None;
            }
            let mut dependents = Vec::new();
            for at in definition.other_mentions(&tokens) {
                // A twin hides the original from a bare name only. And two twins of one static would not share its state.
                let can_be_hidden = !definition.is_static && !source.text[..at].trim_end().ends_with("::");
                dependents.push(all.iter().find(|other| other.value.contains(&at) && can_be_hidden)?);
            }
            for dependent in dependents {
                if family.iter().all(|known| known.name != dependent.name) {
                    family.push(dependent.clone());
                }
            }
            done += 1;
        }
        Some(Self(family))
    }

    pub fn is_in_value(&self, change: &Span) -> bool {
        contains(&self.0[0].value, change)
    }

    /// Whether the compiler might find an overflow or a bad index in the patched text, which the switch hides from it.
    pub fn may_be_folded(&self) -> bool {
        let mut scalars =
            self.0.iter().filter(|definition| definition.may_be_scalar && !definition.is_static);
        scalars.any(|definition| definition.uses.iter().any(|at| !at.is_passive))
    }

    /// Whether code that is added to the project could use it.
    pub fn is_named_in(&self, code: &str) -> bool {
        self.0.iter().any(|definition| code.contains(&definition.name))
    }

    pub(in crate::mutate::switch) fn wrap(&self, site: &Site, text: &str, file: &FileLayout) -> Vec<Wrapper> {
        let mutants: Vec<_> = site.variants.iter().map(|(key, _)| *key).collect();
        let (low, high) = (site.choice(0), site.choice(mutants.len()));
        let mut wrappers = Vec::new();
        for (place, used) in self.0.iter().enumerate() {
            // The mutated one always gets a table, so that the compiler checks each mutant.
            if place > 0 && used.uses.is_empty() {
                continue;
            }
            let (table, ty) =
                (format!("__CRUCIBLE_{}_{place}", site.number), flatten(&text[used.ty.clone()]));
            let mut open = plain(format!(
                " {}#[allow(dead_code)] {} {table}: [&{ty}; {}] = [",
                used.conditions,
                used.keyword(),
                mutants.len()
            ));
            for (key, mutant) in &site.variants {
                open.push((format!("{{ {}", self.twins(used, text, mutant)), Some(*key)));
                open.push((format!("&{} }}, ", used.name), None));
            }
            open.extend(plain("];"));
            let end = used.whole.end;
            wrappers.push(Wrapper { around: end..end, open, close: Vec::new(), mutants: mutants.clone() });
            wrappers.extend(used.uses.iter().map(|at| Wrapper {
                around: at.span.clone(),
                open: plain(format!(
                    " {}!(constant {} {} {low} {high} self::{}{table}; ",
                    file.macro_name,
                    file.way_to_runtime(at.depth),
                    site.number,
                    "super::".repeat(at.depth)
                )),
                close: plain(")"),
                mutants: mutants.clone(),
            }));
        }
        wrappers
    }

    /// Definitions for a block in which the name of `used` has its value under the mutant.
    fn twins(&self, used: &Definition, text: &str, mutant: &Mutant) -> String {
        let needed = self.0.iter().filter(|definition| !definition.is_static || definition.name == used.name);
        let twin = |definition: &Definition| {
            let Definition { name, conditions, ty, value, .. } = definition;
            let edit = contains(value, &mutant.span).then(|| {
                (mutant.span.start - value.start..mutant.span.end - value.start, &mutant.replacement)
            });
            let value = text::splice(&text[value.clone()], edit);
            flatten(&format!(
                "{conditions}{} {name}: {} = {value}; ",
                definition.keyword(),
                &text[ty.clone()]
            ))
        };
        needed.map(twin).collect()
    }
}

impl Definition {
    fn of(item: &syn::Item) -> Option<Self> {
        let (attrs, vis, name, ty, value) = match item {
            syn::Item::Const(item) if item.ident != "_" => {
                (&item.attrs, &item.vis, &item.ident, &item.ty, &item.expr)
            }
            syn::Item::Static(item) if item.mutability == syn::StaticMutability::None => {
                (&item.attrs, &item.vis, &item.ident, &item.ty, &item.expr)
            }
            _ => return None,
        };
        (are_inert(attrs, "") && !reads_layout(value)).then(|| Self {
            name: name.to_string(),
            name_at: span(name).start,
            is_static: matches!(item, syn::Item::Static(_)),
            is_public: matches!(vis, Visibility::Public(_)),
            is_private: matches!(vis, Visibility::Inherited),
            may_be_scalar: !matches!(**ty, Type::Array(_) | Type::Reference(_)),
            conditions: conditions(attrs),
            whole: span(item),
            ty: span(ty),
            value: span(value),
            uses: Vec::new(),
        })
    }

    fn keyword(&self) -> &'static str {
        if self.is_static { "static" } else { "const" }
    }

    /// Where the name stands, but for its definition and its uses. A string may hold it as `{NAME}`, or for a macro.
    fn other_mentions(&self, tokens: &[TokenTree]) -> Vec<usize> {
        let mentions = tokens.iter().enumerate().filter(|(place, token)| match token {
            TokenTree::Ident(name) => *name == self.name,
            TokenTree::Literal(literal) => {
                let is_doc = place.checked_sub(2).is_some_and(|key| tokens[key].to_string() == "doc");
                // A doctest can use only what is public.
                (self.is_public || !is_doc) && literal.to_string().contains(&self.name)
            }
            _ => false,
        });
        let is_known =
            |at: &usize| *at == self.name_at || self.uses.iter().any(|used| used.span.contains(at));
        mentions.map(|(_, token)| token.span().byte_range().start).filter(|at| !is_known(at)).collect()
    }
}

/// Finds the paths in code that runs, leaving out all that the compiler evaluates.
#[derive(Default)]
struct Uses {
    by_name: HashMap<String, Vec<Use>>,
    depth: usize,
    /// The paths that are only compared or handed on.
    passive: HashSet<Span>,
}

impl Uses {
    fn note_passive<'e>(&mut self, parts: impl IntoIterator<Item = &'e Expr>) {
        let paths = parts.into_iter().filter(|part| matches!(part, Expr::Path(_))).map(bare_span);
        self.passive.extend(paths);
    }
}

impl Visit<'_> for Uses {
    fn visit_item(&mut self, item: &syn::Item) {
        match item {
            syn::Item::Fn(function) if function.sig.constness.is_none() => self.visit_block(&function.block),
            syn::Item::Mod(module) => {
                self.depth += 1;
                visit::visit_item_mod(self, module);
                self.depth -= 1;
            }
            syn::Item::Impl(_) | syn::Item::Trait(_) => visit::visit_item(self, item),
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
            Expr::Path(syn::ExprPath { qself: None, path, .. }) => {
                let mut modules = path.segments.iter().rev().skip(1);
                if modules.len() <= self.depth && modules.all(|module| module.ident == "super") {
                    let span = bare_span(expr);
                    let is_passive = self.passive.contains(&span);
                    let uses = self.by_name.entry(last_name(path)).or_default();
                    uses.push(Use { span, depth: self.depth, is_passive });
                }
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
        if is_plain_macro(&last_name(&call.path))
            && let Some(arguments) = macro_arguments(call)
        {
            self.note_passive(&arguments);
            arguments.iter().for_each(|argument| self.visit_expr(argument));
        }
    }

    fn visit_field_value(&mut self, field: &syn::FieldValue) {
        if field.colon_token.is_some() {
            self.visit_expr(&field.expr);
        }
    }

    fn visit_type(&mut self, _: &Type) {}
    fn visit_pat(&mut self, _: &syn::Pat) {}
    fn visit_attribute(&mut self, _: &syn::Attribute) {}
    fn visit_generics(&mut self, _: &syn::Generics) {}
    fn visit_generic_argument(&mut self, _: &syn::GenericArgument) {}
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How often `A`, and each constant that follows from it, is used.
    fn uses(rest: &str) -> Option<Vec<usize>> {
        let source = Source::parse("", format!("const A: u8 = 1;\n{rest}")).unwrap();
        let mentions = |name: &str| Mentions {
            files: if name == "SHARED" || name == "EXPANDED" { 2 } else { 1 },
            may_be_in_a_macro: name == "EXPANDED",
        };
        let constant = Constant::at(&source, &span(&source.syntax.items[0]), mentions)?;
        Some(constant.0.iter().map(|definition| definition.uses.len()).collect())
    }

    #[test]
    fn a_constant_is_switched_where_it_is_used_at_run_time() {
        assert_eq!(uses("/// [`A`]\nfn f() { g(A, || [A; 2]); assert_eq!(A, 1) }"), Some(vec![3]));
        assert_eq!(uses("mod tests { impl S { fn f() { super::A; } } }"), Some(vec![1]));
        assert_eq!(uses("const B: u8 = A; static C: [u8; 2] = [A, B]; fn f() { C; }"), Some(vec![0, 0, 1]));
        assert_eq!(uses("const SHARED: u8 = A; fn f() { g(SHARED, \"include!\") }"), Some(vec![0, 1]));
    }

    #[test]
    fn a_mention_that_no_switch_can_reach_rules_it_out() {
        for rest in [
            "fn f() { match 1 { A => {} _ => {} } }",
            "fn f() { matches!(1, A); }",
            "fn f() { format!(\"{A}\"); }",
            "fn f() { [0; A]; }",
            "fn f() { other::A; }",
            "fn f() { const { A }; }",
            "fn f() { const B: u8 = A; }",
            "fn f(_: S<A>) {}",
            "const fn f() { A; }",
            "const _: u8 = A;",
            "const B: u8 = self::A;",
            "const B: u8 = A; type T = [u8; B];",
            "pub(super) const SHARED: u8 = A;",
            "const SHARED: u8 = A; mod child;",
            "const EXPANDED: u8 = A;",
            "static B: u8 = A; static C: &u8 = &B;",
            "/// `B`\npub const B: u8 = A;",
            "mod inner { const A: u8 = 2; }",
            "macro_rules! m { () => { A } }",
            "include!(\"rest.in\");",
        ] {
            assert_eq!(uses(rest), None, "{rest}");
        }
    }
}
