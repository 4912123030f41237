//! The mutants of statements.

use std::collections::HashSet;
use std::sync::LazyLock;

use quote::ToTokens;
use regex::Regex;
use syn::visit::Visit;
use syn::{Expr, Stmt};

use super::expressions;
use super::expressions::Position;
use crate::mutate::operators::context::noise::Noise;
use crate::mutate::operators::context::shape;
use crate::mutate::operators::plant::Change;
use crate::mutate::operators::tables;
use crate::mutate::operators::walk::Walker;
use crate::mutate::{Generation, Host, Operator};
use crate::project::source::{attrs, bare_span, identifiers, last_name, span};

/// What the current function's `let`s left open.
#[derive(Default)]
pub struct Locals {
    uninitialised: HashSet<String>,
    /// Their type may hang on the first statement that names them.
    untyped: HashSet<String>,
}

pub fn visit_statement(walker: &mut Walker, statement: &Stmt) {
    match statement {
        Stmt::Item(item) => walker.visit_item(item),
        _ if walker.noise().is_statement(statement) => {}
        _ => walker.under(&attrs::of(statement), span(statement), |walker| {
            if Noise::BY_NAME.is_statement(statement) {
                walker.planter.scope.since = Generation::THIRD;
            }
            if !matches!(statement, Stmt::Local(_) | Stmt::Expr(_, None)) {
                walker.planter.offer(span(statement), &Host::Statement(span(statement)));
            }
            delete_statement(walker, statement);
            match statement {
                Stmt::Local(local) => let_statement(walker, local),
                Stmt::Macro(call) => {
                    expressions::macro_call(walker, &call.mac, &Host::Statement(span(statement)), true)
                }
                // The statement's own `?` has its mutant already.
                Stmt::Expr(Expr::Try(attempt), Some(_)) => walker.child(&attempt.expr, Position::Value),
                Stmt::Expr(expr, _) => expressions::visit_expression(walker, expr, Position::Value),
                Stmt::Item(_) => {}
            }
        }),
    }
}

fn let_statement(walker: &mut Walker, local: &syn::Local) {
    let binding = match &local.pat {
        syn::Pat::Type(typed) => &*typed.pat,
        other => other,
    };
    let Some(init) = &local.init else {
        return walker.locals.uninitialised.extend(identifiers(binding));
    };
    if !matches!(local.pat, syn::Pat::Type(_)) && leaves_type_open(&init.expr) {
        let is_variable = |name: &String| name.starts_with(char::is_lowercase) && name != "mut";
        walker.locals.untyped.extend(identifiers(binding).filter(is_variable));
    }
    walker.planter.scope.has_fixed_length =
        matches!(&local.pat, syn::Pat::Type(typed) if shape::is_array(&typed.ty));
    let by_value = matches!(binding, syn::Pat::Ident(name) if name.by_ref.is_none());
    let mutable = matches!(binding, syn::Pat::Ident(name) if name.mutability.is_some());
    walker.planter.scope.doubtful |= !mutable && is_constant_number(&init.expr);
    walker.child(&init.expr, if by_value { Position::Value } else { Position::Place });
    if let Some((_, otherwise)) = &init.diverge {
        walker.visit_expr(otherwise);
    }
}

fn delete_statement(walker: &mut Walker, statement: &Stmt) {
    let deletable = match statement {
        Stmt::Macro(call) => {
            call.semi_token.is_some() && tables::is_deletable_macro(&last_name(&call.mac.path))
        }
        Stmt::Expr(Expr::Assign(assign), _) => {
            !walker.locals.uninitialised.contains(walker.source.of(&assign.left))
        }
        Stmt::Expr(
            Expr::Binary(_) | Expr::Call(_) | Expr::MethodCall(_) | Expr::Try(_) | Expr::Await(_),
            Some(_),
        ) => true,
        Stmt::Local(local) => discards_a_call(local),
        _ => false,
    };
    if !deletable {
        return;
    }
    let whole = span(statement);
    let host = Host::Statement(whole.clone());
    let outer = walker.planter.scope.doubtful;
    for name in identifiers(statement) {
        walker.planter.scope.doubtful |= walker.locals.untyped.remove(&name);
    }
    walker.since(Generation::THIRD.only_if(matches!(statement, Stmt::Local(_))), |walker| {
        walker.planter.add(Operator::Statement, whole, "", &host)
    });
    walker.planter.scope.doubtful = outer;
    if let Stmt::Expr(Expr::Try(attempt), Some(_)) = statement {
        let ignored = format!("let _ = {}", &walker.source.text[bare_span(&attempt.expr)]);
        let words = format!("ignore the error of {}", walker.planter.brief(bare_span(&attempt.expr)));
        walker.planter.add_as(
            words,
            Change {
                operator: Operator::SwallowedError,
                span: bare_span(attempt),
                replacement: &ignored,
                host,
            },
        );
    }
}

/// The `return`, `break` or `continue` that ends an `if let`. A plain `if` is forced false instead.
pub fn delete_early_exit(walker: &mut Walker, branch: &syn::ExprIf) {
    if let Some(exit @ Stmt::Expr(Expr::Return(_) | Expr::Break(_) | Expr::Continue(_), _)) =
        branch.then_branch.stmts.last()
        && branch.else_branch.is_none()
        && expressions::binds(&branch.cond)
    {
        walker.under(&attrs::of(exit), span(exit), |walker| {
            // What it no longer leaves with may be moved already.
            (walker.planter.scope.since, walker.planter.scope.doubtful) = (Generation::THIRD, true);
            walker.planter.add(Operator::Statement, span(exit), "", &Host::Statement(span(exit)));
        });
    }
}

/// `let _ = sender.send(job);`
fn discards_a_call(local: &syn::Local) -> bool {
    let is_a_call = |init: &syn::LocalInit| match &*init.expr {
        Expr::Macro(call) => last_name(&call.mac.path).starts_with("write"),
        other => matches!(other, Expr::Call(_) | Expr::MethodCall(_) | Expr::Await(_) | Expr::Try(_)),
    };
    matches!(local.pat, syn::Pat::Wild(_)) && local.init.as_ref().is_some_and(is_a_call)
}

/// Whether it holds `None`, `Vec::new()`, `text.parse()` or the like, whose type only a later use may tell.
fn leaves_type_open(init: &Expr) -> bool {
    static OPEN: LazyLock<Regex> = LazyLock::new(|| {
        let patterns = [
            r"^None$|\(None\)|\bDefault::default\(|\bvec!\[\]",
            r"(Vec|Map|Set|Deque|Heap|List)::(new|default|with_capacity)\(",
            r"\.(parse|collect|into|try_into|sum|product|json|unzip)\(\)",
            r"\b([a-z_]+::from_(str|slice|value|reader)|(\w+_)?channel|(un)?bounded)\(",
        ];
        Regex::new(&patterns.join("|")).expect("a valid pattern")
    });
    OPEN.is_match(&init.to_token_stream().to_string().replace(' ', ""))
}

fn is_constant_number(expr: &Expr) -> bool {
    match expr {
        Expr::Lit(literal) => matches!(literal.lit, syn::Lit::Int(_)),
        Expr::Path(path) => !last_name(&path.path).contains(char::is_lowercase),
        Expr::Binary(binary) => is_constant_number(&binary.left) && is_constant_number(&binary.right),
        Expr::Unary(syn::ExprUnary { expr, .. })
        | Expr::Paren(syn::ExprParen { expr, .. })
        | Expr::Cast(syn::ExprCast { expr, .. }) => is_constant_number(expr),
        _ => false,
    }
}
