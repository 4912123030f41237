//! The values that test code takes for given: literals, variants, and which way its assertions point.

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::Expr;
use syn::parse::Parser;
use syn::visit::{self, Visit};

use super::code::{Code, Compiled};
use super::inventory::{File, Item, Kind};
use super::{checks, speaks_of};
use crate::mutant::source::{identifiers, last_name};

const STAND_INS: &str = "mock mocked fake stub dummy fixture sample expected golden";
const WORDS: [&str; 11] = [
    "true",
    "false",
    "None",
    "Err",
    "is_ok",
    "is_err",
    "is_some",
    "is_none",
    "unwrap_err",
    "assert_ne",
    "should_panic",
];

/// All of a mock's or a constant's. Of a test, those that it checks against, and not those that only set it up.
pub fn values(item: &Item, file: &File, code: &Code) -> Vec<String> {
    let is_stand_in = !item.is_test() && speaks_of(&format!("{} {}", file.path(), item.path()), STAND_INS);
    match syn::Block::parse_within.parse2(item.body.clone()) {
        Ok(statements) if item.kind == Kind::Function && !is_stand_in => {
            let mut finder = Finder { code, unit: code.file(file.path()), all: in_attributes(item) };
            statements.iter().for_each(|statement| finder.visit_stmt(statement));
            finder.all
        }
        _ => all_values(item),
    }
}

pub fn all_values(item: &Item) -> Vec<String> {
    let mut all = in_attributes(item);
    collect(item.body.clone(), &mut all);
    all
}

fn in_attributes(item: &Item) -> Vec<String> {
    let mut all = Vec::new();
    let is_data = |attr: &&syn::Attribute| speaks_of(&last_name(attr.path()), "case value should");
    item.attrs.iter().filter(is_data).for_each(|attr| collect(attr.meta.to_token_stream(), &mut all));
    all
}

struct Finder<'c> {
    code: &'c Code<'c>,
    unit: Option<&'c Compiled<'c>>,
    all: Vec<String>,
}

impl Finder<'_> {
    /// By its name, or since it is a helper that begins with an assertion.
    fn is_checker(&self, name: &str) -> bool {
        let asserts = |item: &Item| {
            !item.is_test() && identifiers(&item.body).take(3).any(|word| word.starts_with("assert"))
        };
        (name != "expect" && speaks_of(name, checks::CHECKERS))
            || speaks_of(name, "return returning respond")
            || speaks_of(name, STAND_INS)
            || self
                .unit
                .is_some_and(|unit| self.code.helpers(name, unit).iter().any(|found| asserts(found.item)))
    }
}

impl Visit<'_> for Finder<'_> {
    fn visit_macro(&mut self, call: &syn::Macro) {
        let name = last_name(&call.path);
        if !checks::INERT.contains(&name.as_str()) && name != "panic" {
            collect(call.to_token_stream(), &mut self.all);
        }
    }

    fn visit_local(&mut self, local: &syn::Local) {
        match &local.init {
            Some(init)
                if identifiers(&local.pat).any(|name| {
                    speaks_of(&name, "want wanted case table") || speaks_of(&name, STAND_INS)
                }) =>
            {
                collect(init.expr.to_token_stream(), &mut self.all)
            }
            _ => visit::visit_local(self, local),
        }
    }

    fn visit_expr(&mut self, expr: &Expr) {
        match expr {
            Expr::Call(call) if identifiers(&call.func).any(|name| self.is_checker(&name)) => {
                collect(call.args.to_token_stream(), &mut self.all)
            }
            Expr::MethodCall(call) if self.is_checker(&call.method.to_string()) => {
                self.visit_expr(&call.receiver);
                collect(call.args.to_token_stream(), &mut self.all);
            }
            // The rows of a table of cases.
            Expr::Array(rows) if matches!(rows.elems.first(), Some(Expr::Tuple(_))) => {
                collect(rows.to_token_stream(), &mut self.all)
            }
            _ => visit::visit_expr(self, expr),
        }
    }
}

fn collect(tokens: TokenStream, all: &mut Vec<String>) {
    let tokens = Vec::from_iter(tokens);
    for (at, token) in tokens.iter().enumerate() {
        let before = |back| at.checked_sub(back).map(|at| tokens[at].to_string()).unwrap_or_default();
        match token {
            TokenTree::Literal(literal) => {
                all.push(format!("{}{literal}", if before(1) == "-" { "-" } else { "" }))
            }
            TokenTree::Ident(name) => {
                let (name, is_upper) = (name.to_string(), |word: &str| word.starts_with(char::is_uppercase));
                let is_variant = is_upper(&name) && before(1) + &before(2) == "::" && is_upper(&before(3));
                all.extend((is_variant || WORDS.contains(&name.as_str())).then_some(name));
            }
            TokenTree::Group(_) if before(2) + &before(1) == ".expect" => {}
            TokenTree::Group(group)
                if before(1) == "!"
                    && let Some(operands) = checks::operands(&before(2), group.stream()) =>
            {
                if let [condition] = &operands[..] {
                    all.push(
                        if matches!(condition, Expr::Unary(_)) { "assert!(!…)" } else { "assert!(…)" }
                            .to_owned(),
                    );
                }
                operands.iter().for_each(|operand| collect(operand.to_token_stream(), all));
            }
            TokenTree::Group(group) => collect(group.stream(), all),
            TokenTree::Punct(_) => {}
        }
    }
}
