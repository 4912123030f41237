//! Takes a test apart into small ones: a row of a table at a time, and statements that share no variable apart.

use std::collections::BTreeMap;

use proc_macro2::{TokenStream, TokenTree};
use syn::visit::Visit;
use syn::{Block, Expr, ItemFn, Pat, Stmt};

use super::expected;
use super::helper::{Helpers, arguments};
use crate::project::source::{identifiers, last_name, span};
use crate::text::{self, Span};

const MAX_ROWS: usize = 60;

/// Each is a whole function.
pub fn all_of(test: &str, helpers: &Helpers) -> Vec<String> {
    let rows = each_row(&without_messages(&without_comments(test)));
    rows.iter().flat_map(|row| apart(&with_expectations_inline(row), helpers)).collect()
}

/// The block that holds a test's statements: its own, or the one that it hands to `block_on`.
pub fn body(function: &ItemFn) -> &Block {
    let call = match function.block.stmts.as_slice() {
        [.., Stmt::Expr(call, _)]
            if function.block.stmts.iter().rev().skip(1).all(|it| matches!(it, Stmt::Item(_))) =>
        {
            call
        }
        _ => return &function.block,
    };
    let last = match call {
        Expr::Call(call) => call.args.last(),
        Expr::MethodCall(call) => call.args.last(),
        _ => None,
    };
    match last {
        Some(Expr::Async(inner)) => &inner.block,
        _ => &function.block,
    }
}

/// Without the `Ok(())` that some end with.
pub fn statements(block: &Block) -> &[Stmt] {
    match block.stmts.split_last() {
        Some((Stmt::Expr(Expr::Call(call), None), rest))
            if identifiers(&call.func).any(|word| word == "Ok") =>
        {
            rest
        }
        _ => &block.stmts,
    }
}

pub fn macro_of(statement: &Stmt) -> Option<&syn::Macro> {
    match statement {
        Stmt::Macro(call) => Some(&call.mac),
        Stmt::Expr(Expr::Macro(call), _) => Some(&call.mac),
        _ => None,
    }
}

pub fn bound_names(pattern: &Pat) -> Vec<String> {
    struct Names(Vec<String>);
    impl Visit<'_> for Names {
        fn visit_pat_ident(&mut self, name: &syn::PatIdent) {
            self.0.push(name.ident.to_string());
        }
    }
    let mut names = Names(Vec::new());
    names.visit_pat(pattern);
    names.0
}

/// The words that may be variables, those that a format captures too.
pub fn mentions(code: &str) -> Vec<&str> {
    let mut words = Vec::new();
    for word in text::words(code) {
        let before = code[..word.as_ptr() as usize - code.as_ptr() as usize].trim_end();
        let is_member = (before.ends_with('.') && !before.ends_with("..")) || before.ends_with("::");
        words.extend((!is_member).then_some(word));
    }
    words
}

/// They would not be true of other values.
fn without_comments(code: &str) -> String {
    fn spans(tokens: TokenStream, all: &mut Vec<Span>) {
        for token in tokens {
            match token {
                TokenTree::Group(group) => {
                    all.push(group.span_open().byte_range());
                    spans(group.stream(), all);
                    all.push(group.span_close().byte_range());
                }
                leaf => all.push(leaf.span().byte_range()),
            }
        }
    }
    let docs = syn::parse_str::<ItemFn>(code).map(|function| function.attrs).unwrap_or_default();
    let docs = docs.iter().filter(|attr| attr.path().is_ident("doc")).map(|attr| (span(attr), ""));
    let code = text::splice(code, docs);
    let mut all = Vec::from_iter(std::iter::once(0..0));
    spans(code.parse().unwrap_or_default(), &mut all);
    let gaps = all.windows(2).map(|pair| pair[0].end..pair[1].start);
    let commented = gaps.filter_map(|gap| {
        let text = code.get(gap.clone()).filter(|text| !text.trim().is_empty())?;
        Some((gap, text.rfind('\n').map_or(" ", |at| &text[at..]).to_owned()))
    });
    text::splice(&code, commented).trim_start().to_owned()
}

fn without_messages(code: &str) -> String {
    struct Messages(Vec<(Span, &'static str)>);
    impl Visit<'_> for Messages {
        fn visit_macro(&mut self, call: &syn::Macro) {
            let operands = match last_name(&call.path).as_str() {
                "assert" => 1,
                "assert_eq" | "assert_ne" => 2,
                _ => return,
            };
            if let Some(last) =
                arguments(call).filter(|args| args.len() > operands).map(|args| span(&args[operands - 1]))
            {
                self.0.push((last.end..call.delimiter.span().close().byte_range().start, ""));
            }
        }
    }
    let mut messages = Messages(Vec::new());
    syn::parse_str::<ItemFn>(code).iter().for_each(|function| messages.visit_item_fn(function));
    text::splice(code, messages.0)
}

/// A loop over a literal table.
struct Table {
    /// The loop, and the `let` of the table if it has one.
    statements: Vec<Span>,
    /// For each row, the statements that do what the loop does with it.
    rows: Vec<String>,
}

/// The test without its tables, and then once for each row.
fn each_row(code: &str) -> Vec<String> {
    let Ok(function) = syn::parse_str::<ItemFn>(code) else { return Vec::new() };
    let all = &body(&function).stmts;
    let tables: Vec<_> = all.iter().filter_map(|statement| table(statement, all, code)).collect();
    let with = |row: Option<(&Span, &str)>| {
        let spans = tables.iter().flat_map(|table| &table.statements);
        text::splice(
            code,
            spans.map(|span| (span.clone(), row.filter(|(at, _)| *at == span).map_or("", |(_, row)| row))),
        )
    };
    let rows = tables
        .iter()
        .flat_map(|table| table.rows.iter().map(|row| Some((&table.statements[0], row.as_str()))));
    [None].into_iter().chain(rows).map(with).collect()
}

fn table(statement: &Stmt, all: &[Stmt], code: &str) -> Option<Table> {
    let Stmt::Expr(Expr::ForLoop(each), _) = statement else { return None };
    let (mut source, mut is_borrowed, mut statements) = (&*each.expr, false, vec![span(statement)]);
    let rows = loop {
        source = match source {
            Expr::Reference(to) => {
                is_borrowed = true;
                &to.expr
            }
            Expr::MethodCall(call) if call.method == "iter" || call.method == "into_iter" => {
                is_borrowed |= call.method == "iter";
                &call.receiver
            }
            Expr::Path(name) if statements.len() == 1 => {
                let name = name.path.get_ident()?.to_string();
                let (binding, value) =
                    all.iter().filter_map(|it| Some((it, binding(it)?))).find(|(_, it)| it.0 == name)?;
                Some(()).filter(|()| mentions(code).iter().filter(|word| **word == name).count() == 2)?;
                statements.push(span(binding));
                value.1
            }
            Expr::Array(array) => break Vec::from_iter(array.elems.iter().cloned()),
            Expr::Macro(call) if call.mac.path.is_ident("vec") => break arguments(&call.mac)?,
            _ => return None,
        }
    };
    let (pattern, borrow) = match &*each.pat {
        Pat::Reference(inner) => (&*inner.pat, ""),
        pattern => (pattern, if is_borrowed { "&" } else { "" }),
    };
    let inside = &code[span(each.body.stmts.first()?).start..span(each.body.stmts.last()?).end];
    let ending = if inside.ends_with([';', '}']) { "" } else { ";" };
    let bind = |(name, value): (&Pat, &Expr)| {
        let (name, value) = (&code[span(name)], &code[span(value)]);
        // A text is a reference already.
        let borrow =
            if value.starts_with('"') && !inside.contains(&format!("*{name}")) { "" } else { borrow };
        format!(
            "let {name} = {borrow}{value};
"
        )
    };
    let row = |row: &Expr| match (pattern, row) {
        (Pat::Tuple(names), Expr::Tuple(cells)) => names.elems.iter().zip(&cells.elems).map(bind).collect(),
        _ => bind((pattern, row)),
    };
    Some(Table { statements, rows: rows.iter().take(MAX_ROWS).map(|it| row(it) + inside + ending).collect() })
}

/// The name and the value of a `let` that binds one.
fn binding(statement: &Stmt) -> Option<(String, &Expr)> {
    let Stmt::Local(local) = statement else { return None };
    let name = match &local.pat {
        Pat::Type(typed) => &*typed.pat,
        other => other,
    };
    let Pat::Ident(name) = name else { return None };
    Some((name.ident.to_string(), &local.init.as_ref()?.expr))
}

/// `let expected = 5; assert_eq!(f(), expected);` becomes `assert_eq!(f(), 5);`.
fn with_expectations_inline(code: &str) -> String {
    let Ok(function) = syn::parse_str::<ItemFn>(code) else { return String::new() };
    let all = &body(&function).stmts;
    let mut edits = Vec::new();
    for (at, statement) in all.iter().enumerate() {
        let Some((name, value)) = binding(statement).filter(|(_, value)| expected::is_data(value)) else {
            continue;
        };
        let lasts =
            all[at + 1..].iter().take_while(|later| binding(later).is_none_or(|(other, _)| other != name));
        let uses = lasts.flat_map(|later| {
            mentions(&code[span(later)]).into_iter().filter(|word| *word == name).map(move |_| later)
        });
        let [only] = uses.collect::<Vec<_>>()[..] else { continue };
        let sides = macro_of(only)
            .filter(|call| call.path.is_ident("assert_eq"))
            .and_then(arguments)
            .unwrap_or_default();
        let is_bare =
            |side: &&Expr| identifiers(side).all(|word| word == name || expected::is_conversion(&word));
        if let Some(side) =
            sides.iter().filter(is_bare).find(|side| identifiers(side).any(|word| word == name))
        {
            let (before, after) = code[span(side)].split_once(&name).unwrap_or_default();
            let inline = format!("{before}{}{after}", &code[span(value)]);
            edits.extend([
                (whole_lines(code, span(statement)), String::new()),
                (span(side), inline.strip_prefix("*&").unwrap_or(&inline).to_owned()),
            ]);
        }
    }
    text::splice(code, edits)
}

/// A function for each set of statements that share variables. What has none and asserts nothing may be set-up, and goes into all.
fn apart(code: &str, helpers: &Helpers) -> Vec<String> {
    let Ok(function) = syn::parse_str::<ItemFn>(code) else { return Vec::new() };
    let all = statements(body(&function));
    // For each statement, the first of its set.
    let (mut sets, mut bound) = (Vec::from_iter(0..all.len()), BTreeMap::new());
    for (at, statement) in all.iter().enumerate() {
        let used = match statement {
            Stmt::Local(local) => {
                local.init.as_ref().map_or("", |init| &code[span(&init.expr).start..span(local).end])
            }
            Stmt::Item(_) => "",
            other => &code[span(other)],
        };
        for earlier in mentions(used).into_iter().filter_map(|word| bound.get(word).copied()) {
            let (a, b): (usize, usize) = (sets[earlier], sets[at]);
            sets.iter_mut().filter(|set| **set == a.max(b)).for_each(|set| *set = a.min(b));
        }
        if let Stmt::Local(local) = statement {
            bound.extend(bound_names(&local.pat).into_iter().map(|name| (name, at)));
        }
    }
    let asserts = |set: usize| {
        (0..all.len())
            .any(|at| sets[at] == set && !matches!(all[at], Stmt::Item(_)) && helpers.may_assert(&all[at]))
    };
    let mut leaders: Vec<_> = (0..all.len()).filter(|at| sets[*at] == *at && asserts(*at)).collect();
    // A test may do no more than unwrap.
    leaders.extend((leaders.is_empty() && !all.is_empty()).then_some(0));
    let only = |leader: &usize| {
        let others = (0..all.len()).filter(|at| sets[*at] != *leader && leaders.contains(&sets[*at]));
        text::splice(code, others.map(|at| (whole_lines(code, span(&all[at])), "")))
    };
    leaders.iter().map(only).collect()
}

/// With the line break and indentation before it.
pub fn whole_lines(code: &str, span: Span) -> Span {
    code[..span.start].trim_end().len()..span.end
}
