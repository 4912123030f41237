//! Says in the source's own words what a test guards: what the statement that holds a mutant does.

use proc_macro2::TokenTree;
use quote::ToTokens;
use syn::visit::{self, Visit};
use syn::{BinOp, Expr, Stmt};

use super::branch::{means_something, noun};
use crate::project::source::{Source, attrs, last_name, leaves, span};
use crate::text::{self, Span, is_one_of};

/// A longer phrase does not fit a name.
const MAX_WORDS: usize = 8;
/// The verbs with which the names and docs of functions commonly begin.
const VERBS: &str = "accept add advance allow append apply attach build calculate cancel check clear close collect compare \
    compute consume convert copy count create decode decrease decrement delete detach determine discard drop emit encode \
    escape evict expand expire extract fetch fill filter find finish flush format generate get give grow handle increase \
    increment insert join keep list load log look make mark match merge move normalize notify open parse pop print process \
    produce publish purge push put queue read record refill register reject release remove render replace report reserve \
    reset resize resolve restore retry return rotate round run save schedule select send set shift skip sort split start \
    stop store strip swap sync take trim truncate turn update validate verify wake wrap write";

/// `resets_size`, `adds_to_queue`, `computes_discount`. For a function's whole body, the start of its docs.
pub fn around(source: &Source, code: &Span) -> Option<String> {
    let mut finder = Finder { code, found: None };
    let items = source.production_items().filter(|item| text::contains(&span(item), code));
    items.for_each(|item| finder.visit_item(item));
    finder.found
}

/// The first sentence, if it is short and begins with a verb: `returns_number_of_items`.
pub fn of_docs(attributes: &[syn::Attribute]) -> Option<String> {
    let lines = attrs::doc_lines(attributes).into_iter().take_while(|line| !line.trim().is_empty());
    let paragraph = Vec::from_iter(lines).join(" ").to_lowercase();
    let sentence = paragraph.split(". ").next()?.trim().trim_end_matches('.').replace(['`', '[', ']'], "");
    let is_plain = sentence.chars().all(|c| c.is_ascii_alphabetic() || " -_".contains(c));
    let words = sentence.split([' ', '-', '_']);
    let kept = words.filter(|word| !word.is_empty() && !is_one_of(word, "a an the this given specified"));
    phrase(&Vec::from_iter(kept).join("_")).filter(|_| is_plain)
}

/// `flushes_buffer` for `flush_buffer`. None unless it has a verb and more.
fn phrase(words: &str) -> Option<String> {
    let (first, rest) = words.split_once('_')?;
    let mut forms = VERBS.split_whitespace().map(|verb| (verb, third_person(verb)));
    let (_, verb) = forms.find(|(plain, third)| first == *plain || first == third)?;
    (words.split('_').count() <= MAX_WORDS).then(|| format!("{verb}_{rest}"))
}

fn third_person(verb: &str) -> String {
    match verb.strip_suffix('y') {
        Some(stem) => format!("{stem}ies"),
        None if verb.ends_with(['s', 'h']) => format!("{verb}es"),
        None => format!("{verb}s"),
    }
}

struct Finder<'a> {
    code: &'a Span,
    /// The phrase for the innermost statement or field that can be put in words.
    found: Option<String>,
}

impl Finder<'_> {
    fn holds(&self, node: &impl ToTokens) -> bool {
        text::contains(&span(node), self.code)
    }

    fn function(&mut self, attributes: &[syn::Attribute], body: &syn::Block) {
        let statements = body.stmts.first().zip(body.stmts.last());
        if statements.is_some_and(|(first, last)| *self.code == (span(first).start..span(last).end)) {
            self.found = of_docs(attributes);
        }
        if self.found.is_none() {
            self.visit_block(body);
        }
    }
}

impl Visit<'_> for Finder<'_> {
    fn visit_item_fn(&mut self, function: &syn::ItemFn) {
        self.function(&function.attrs, &function.block);
    }

    fn visit_impl_item_fn(&mut self, function: &syn::ImplItemFn) {
        if self.holds(function) {
            self.function(&function.attrs, &function.block);
        }
    }

    fn visit_stmt(&mut self, statement: &Stmt) {
        if self.holds(statement) {
            self.found = of_statement(statement).or(self.found.take());
            visit::visit_stmt(self, statement);
        }
    }

    fn visit_field_value(&mut self, field: &syn::FieldValue) {
        if let (true, syn::Member::Named(name)) = (self.holds(field), &field.member) {
            self.found = Some(format!("sets_{name}"));
        }
        visit::visit_field_value(self, field);
    }
}

fn of_statement(statement: &Stmt) -> Option<String> {
    match statement {
        Stmt::Local(local) => {
            let name = match &local.pat {
                syn::Pat::Type(typed) => &*typed.pat,
                other => other,
            };
            let syn::Pat::Ident(name) = name else { return None };
            let name = name.ident.to_string();
            let says_something = means_something(&name)
                && name.len() > 3
                && !is_one_of(&name, "result value output iter next");
            let code = leaves(local.init.as_ref()?.expr.to_token_stream());
            // A sign between two operands, and not that of a reference or an arrow.
            let is_arithmetic = |run: &[TokenTree]| {
                !matches!(run[0], TokenTree::Punct(_)) && is_one_of(&run[1].to_string(), "+ - * / %")
            };
            (says_something && code.windows(2).any(is_arithmetic)).then(|| format!("computes_{name}"))
        }
        Stmt::Expr(action, end) => of_action(action, end.is_some()),
        _ => None,
    }
}

/// A call counts only if it `is_for_its_effect`.
fn of_action(action: &Expr, is_for_its_effect: bool) -> Option<String> {
    let on = |verb: &str, object: &Expr| Some(format!("{verb}_{}", noun(object)?));
    match action {
        Expr::Try(syn::ExprTry { expr: inner, .. }) | Expr::Await(syn::ExprAwait { base: inner, .. }) => {
            of_action(inner, is_for_its_effect)
        }
        Expr::Assign(assignment) => {
            let value = assignment.right.to_token_stream().to_string();
            on(if is_one_of(&value, "0 0.0 None false") { "resets" } else { "sets" }, &assignment.left)
        }
        Expr::Binary(both) => match both.op {
            BinOp::AddAssign(_) => on("increases", &both.left),
            BinOp::SubAssign(_) => on("decreases", &both.left),
            _ => None,
        },
        Expr::MethodCall(call) if is_for_its_effect => {
            let method = call.method.to_string();
            match method.split('_').next()? {
                "unwrap" | "expect" => of_action(&call.receiver, true),
                _ if noun(&call.receiver).is_none() => phrase(&method),
                "push" | "insert" | "extend" | "append" => on("adds_to", &call.receiver),
                "remove" | "pop" | "retain" | "drain" | "truncate" => on("removes_from", &call.receiver),
                verb @ ("clear" | "sort" | "flush" | "reset" | "close") => {
                    on(&third_person(verb), &call.receiver)
                }
                _ => None,
            }
        }
        Expr::Call(call) if is_for_its_effect => match &*call.func {
            Expr::Path(function) => phrase(&last_name(&function.path)),
            _ => None,
        },
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(code: &str, part: &str) -> String {
        let start = code.find(part).unwrap();
        around(&Source::parse("", code.to_owned()).unwrap(), &(start..start + part.len())).unwrap_or_default()
    }

    #[test]
    fn the_innermost_statement_that_can_be_named_gives_the_words() {
        for (body, part, words) in [
            ("self.size = 0; 1", "0", "resets_size"),
            ("self.size = a + b; 1", "+", "sets_size"),
            ("if a { self.stock -= n; }", "-=", "decreases_stock"),
            ("let discount: u8 = if a { b / 2 } else { 3 }; 1", "2", "computes_discount"),
            ("let writer = Builder::new(2); 1", "2", ""),
            ("let order = Order { total: 2 }; 1", "2", "sets_total"),
            ("self.queue.push_back(job); 1", "self.queue.push_back(job);", "adds_to_queue"),
            ("self.flush_buffer().await?; 1", "?", "flushes_buffer"),
            ("notify_owner(2); 1", "2", "notifies_owner"),
            ("self.on_open(2); let n = 3; 1", "2", ""),
            ("g(); self.get_total(2)", "2", ""),
        ] {
            assert_eq!(at(&format!("fn f() {{ {body} }}"), part), words, "{body}");
        }
    }

    #[test]
    fn a_whole_body_goes_by_short_docs_that_begin_with_a_verb() {
        for (docs, words) in [
            ("Return the number of [`Item`] values. It is quick.", "returns_number_of_item_values"),
            ("Applies a patch\n///\n/// More.", "applies_patch"),
            ("The number of items.", ""),
            ("Returns 1, or 2 (rarely).", ""),
            ("Returns the size of all that is now in the queue of the pool.", ""),
        ] {
            assert_eq!(
                at(&format!("impl A {{\n/// {docs}\nfn f() {{ g(); 1 }} }}"), "g(); 1"),
                words,
                "{docs}"
            );
        }
    }
}
