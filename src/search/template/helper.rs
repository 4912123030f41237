//! What the helper functions of a test assert.

use std::collections::{BTreeMap, BTreeSet};

use syn::punctuated::Punctuated;
use syn::visit::Visit;
use syn::{Expr, ItemFn};

use super::Example;
use crate::project::source::{identifiers, last_name, span};
use crate::text::{self, is_one_of};

#[derive(Default)]
pub struct Helpers {
    /// Each one's code as the drivers need it: those that the test brings along, and the comparers.
    pub for_drivers: Vec<String>,
    pub comparers: BTreeMap<String, Comparer>,
    /// The functions, methods and macros that may fail a test.
    pub asserting: BTreeSet<String>,
}

/// A function that does nothing with one of its arguments but compare a result with it.
pub struct Comparer {
    pub expected: usize,
    /// Where the result stands in that comparison.
    pub is_left: bool,
}

impl Helpers {
    pub fn of(example: &Example) -> Self {
        let mut helpers = Self::default();
        let all = example
            .support
            .iter()
            .map(|code| (code, true))
            .chain(example.at_hand.iter().map(|code| (code, false)));
        for (code, is_brought) in all {
            let item = syn::parse_str::<syn::Item>(code).ok();
            item.iter().for_each(|item| helpers.visit_item(item));
            let comparer = match &item {
                Some(syn::Item::Fn(function)) => {
                    comparer(function, code).zip(Some(function.sig.ident.to_string()))
                }
                _ => None,
            };
            match comparer {
                Some(((comparer, recording), name)) => {
                    helpers.comparers.insert(name, comparer);
                    helpers.for_drivers.push(recording);
                }
                None => helpers.for_drivers.extend(is_brought.then(|| code.clone())),
            }
        }
        helpers
    }

    pub fn may_assert(&self, code: &impl quote::ToTokens) -> bool {
        identifiers(code).any(|word| is_assertion(&word) || self.asserting.contains(&word))
    }

    fn note(&mut self, name: &syn::Ident, body: &impl quote::ToTokens) {
        if self.may_assert(body) {
            self.asserting.insert(name.to_string());
        }
    }
}

impl Visit<'_> for Helpers {
    fn visit_item_fn(&mut self, function: &ItemFn) {
        self.note(&function.sig.ident, &function.block);
    }

    fn visit_impl_item_fn(&mut self, method: &syn::ImplItemFn) {
        self.note(&method.sig.ident, &method.block);
    }

    fn visit_item_macro(&mut self, item: &syn::ItemMacro) {
        item.ident.iter().for_each(|name| self.note(name, &item.mac.tokens));
    }
}

fn is_assertion(word: &str) -> bool {
    word.starts_with("assert") || is_one_of(word, "panic unreachable")
}

/// The arguments of a macro call. None unless they are expressions between commas, as a function's are.
pub fn arguments(call: &syn::Macro) -> Option<Vec<Expr>> {
    Some(
        call.parse_body_with(Punctuated::<Expr, syn::Token![,]>::parse_terminated)
            .ok()?
            .into_iter()
            .collect(),
    )
}

/// The two sides of `text.contains(part)`.
pub fn search(condition: &Expr) -> Option<(&Expr, &Expr)> {
    match condition {
        Expr::MethodCall(call) if call.method == "contains" => Some((&call.receiver, call.args.first()?)),
        _ => None,
    }
}

/// With its code, changed to record the result in place of failing.
fn comparer(function: &ItemFn, code: &str) -> Option<(Comparer, String)> {
    let calls = function.block.stmts.iter().filter_map(|statement| match statement {
        syn::Stmt::Macro(call) => Some(&call.mac),
        syn::Stmt::Expr(Expr::Macro(call), _) => Some(&call.mac),
        _ => None,
    });
    let mentions =
        |code: &dyn quote::ToTokens, name: &str| identifiers(&code).filter(|word| word == name).count();
    let of_call = |call: &syn::Macro| {
        let args = arguments(call)?;
        let (sides, searched) = match (last_name(&call.path).as_str(), args.as_slice()) {
            ("assert_eq", [left, right, ..]) => ([left, right], None),
            ("assert", [condition, ..]) => {
                search(condition).map(|(text, part)| ([text, part], Some(span(text))))?
            }
            _ => return None,
        };
        let is_compared = |(at, input): (usize, &syn::FnArg)| {
            let syn::FnArg::Typed(syn::PatType { pat, .. }) = input else { return None };
            let name = identifiers(pat).last()?;
            let is_only_here = mentions(&function.block, &name) == mentions(&call.tokens, &name);
            let is_bare = |side: &Expr| {
                identifiers(side).all(|word| word == name || super::expected::is_conversion(&word))
            };
            let side = sides.iter().position(|side| mentions(side, &name) == 1 && is_bare(side))?;
            (is_only_here && (searched.is_none() || side == 1))
                .then_some(Comparer { expected: at, is_left: side == 1 })
        };
        let comparer = function.sig.inputs.iter().enumerate().filter_map(is_compared).last()?;
        let name = span(&call.path);
        let renamed = (name, format!("record_{}", last_name(&call.path)));
        let noted = searched.map(|text| (text.clone(), format!("noted!({})", &code[text])));
        Some((comparer, text::splice(code, noted.into_iter().chain([renamed]))))
    };
    calls.rev().find_map(of_call)
}
