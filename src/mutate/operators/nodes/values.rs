//! The wrong value of an enum or struct: `None` for a `Some`, another variant, and a field that is left to the rest.

use std::collections::HashSet;

use syn::visit::{self, Visit};
use syn::{Block, Expr, Stmt};

use crate::mutate::operators::plant::Change;
use crate::mutate::operators::walk::Walker;
use crate::mutate::{Generation, Host, Operator};
use crate::project::source::{bare_span, span};
use crate::text;

/// What `..Default::default()` most likely gives a field anyway.
const DEFAULTS: &str = "0 0.0 false None \"\" vec![] Vec::new() String::new() Default::default()";

pub fn visit(walker: &mut Walker, expr: &Expr, host: &Host) {
    match expr {
        Expr::Call(call) if is_named(&call.func, "Some") => {
            let span = bare_span(call);
            let is_open = !walker.variables.typed_places.0.contains(&span.start);
            let words = walker.planter.words(&span, "None");
            let change = Change { operator: Operator::Option, span, replacement: "None", host: host.clone() };
            walker.planter.add_since(Generation::SECOND, words, change, is_open);
        }
        Expr::Struct(value @ syn::ExprStruct { rest: Some(rest), .. }) => {
            let is_default = walker.source.of(rest).ends_with("default()");
            for pair in value.fields.pairs() {
                let field = *pair.value();
                if is_default && text::is_one_of(walker.source.of(&field.expr), DEFAULTS) {
                    continue;
                }
                let words = format!(
                    "delete field {} from struct {} expression",
                    walker.source.of(&field.member),
                    walker.planter.brief(span(&value.path))
                );
                let change = Change {
                    operator: Operator::DefaultField,
                    span: span(&pair),
                    replacement: "",
                    host: host.clone(),
                };
                walker.under(&field.attrs, span(field), |walker| {
                    walker.planter.add_since(Generation::SECOND, words, change, false)
                });
            }
        }
        Expr::Path(path) if walker.names.other_exit_code(&path.path).is_none() => {
            swap_variant(walker, &path.path, host)
        }
        _ => {}
    }
}

fn swap_variant(walker: &mut Walker, path: &syn::Path, host: &Host) {
    let [.., owner, variant] = Vec::from_iter(&path.segments)[..] else { return };
    let owner =
        if owner.ident == "Self" { walker.implementation.type_name.clone() } else { owner.ident.to_string() };
    let definitions = walker.context.definitions;
    if let Some(next) = definitions.and_then(|all| all.next_variant(&owner, &variant.ident.to_string())) {
        let words = format!("replace {} with {next}", walker.planter.brief(span(path)));
        let change = Change {
            operator: Operator::Variant,
            span: span(&variant.ident),
            replacement: next,
            host: host.clone(),
        };
        walker.since(Generation::THIRD, |walker| walker.planter.add_as(words, change));
    }
}

fn is_named(function: &Expr, name: &str) -> bool {
    matches!(function, Expr::Path(path) if path.path.is_ident(name))
}

/// Where those expressions of a function start whose type is written down elsewhere: what it returns, and what it
/// puts into a field.
#[derive(Default)]
pub struct TypedPlaces(HashSet<usize>);

impl TypedPlaces {
    pub fn of(body: &Block) -> Self {
        let mut places = Self::default();
        places.end_of(body);
        places.visit_block(body);
        places
    }

    fn end_of(&mut self, block: &Block) {
        if let Some(Stmt::Expr(last, None)) = block.stmts.last() {
            self.add(last);
        }
    }

    fn add(&mut self, expr: &Expr) {
        match expr {
            Expr::Block(block) => self.end_of(&block.block),
            Expr::Match(choice) => choice.arms.iter().for_each(|arm| self.add(&arm.body)),
            Expr::If(branch) => {
                self.end_of(&branch.then_branch);
                branch.else_branch.iter().for_each(|(_, otherwise)| self.add(otherwise));
            }
            Expr::Call(call) if is_named(&call.func, "Ok") => {
                call.args.iter().for_each(|value| self.add(value))
            }
            _ => _ = self.0.insert(bare_span(expr).start),
        }
    }
}

impl Visit<'_> for TypedPlaces {
    fn visit_expr(&mut self, expr: &Expr) {
        match expr {
            Expr::Closure(_) | Expr::Async(_) => return,
            Expr::Return(syn::ExprReturn { expr: Some(value), .. }) => self.add(value),
            Expr::Assign(assign) if matches!(*assign.left, Expr::Field(_)) => self.add(&assign.right),
            Expr::Struct(value) => value.fields.iter().for_each(|field| self.add(&field.expr)),
            _ => {}
        }
        visit::visit_expr(self, expr);
    }

    fn visit_item(&mut self, _: &syn::Item) {}
}
