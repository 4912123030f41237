//! Code whose mutants would only be noise: what logs, or manages capacity.
//!
//! It is known by its name, unless the workspace gives that name another meaning.

use syn::visit::{self, Visit};
use syn::{BinOp, Expr, Stmt};

use crate::mutate::operators::nodes::expressions::{Position, binds};
use crate::mutate::operators::tables;
use crate::mutate::operators::walk::Walker;
use crate::mutate::{Host, Operator};
use crate::project::Definitions;
use crate::project::source::{last_name, span};
use crate::text::is_one_of;

/// Besides those that begin with a word of `ASKING_PREFIXES`, these methods change nothing.
const ASKING: &str = "len elapsed contains contains_key starts_with ends_with get iter any all eq ne abs capacity \
    count status kind exists clone unwrap trim first last min max lock read borrow load now";
const ASKING_PREFIXES: &str = "is has as to can should";

#[derive(Clone, Copy)]
pub struct Noise<'a> {
    /// Without them, every name has its usual meaning.
    pub own: Option<&'a Definitions>,
}

impl Noise<'_> {
    /// As the first two generations of mutants see it.
    pub const BY_NAME: Self = Self { own: None };

    pub fn is_statement(self, statement: &Stmt) -> bool {
        // Its argument is the value of the block.
        let is_final_dbg =
            matches!(statement, Stmt::Expr(Expr::Macro(call), None) if last_name(&call.mac.path) == "dbg");
        !(is_final_dbg && self.own.is_some()) && self.is_apart_from_its_value(statement)
    }

    /// An `if` with no `else` has no value, so no `dbg!` can hand one on.
    pub fn is_if(self, branch: &syn::ExprIf) -> bool {
        branch.else_branch.is_none()
            && branch.then_branch.stmts.iter().all(|statement| self.is_apart_from_its_value(statement))
    }

    fn is_apart_from_its_value(self, statement: &Stmt) -> bool {
        match statement {
            Stmt::Macro(syn::StmtMacro { mac, .. })
            | Stmt::Expr(Expr::Macro(syn::ExprMacro { mac, .. }), _) => {
                let name = last_name(&mac.path);
                tables::is_noise_macro(&name) && !self.is_own_logic(&name)
            }
            Stmt::Expr(Expr::MethodCall(call), Some(_)) => self.is_capacity_method(call),
            _ => false,
        }
    }

    pub fn is_block(self, block: &syn::Block) -> bool {
        block.stmts.iter().all(|statement| self.is_statement(statement))
    }

    pub fn is_capacity_method(self, call: &syn::ExprMethodCall) -> bool {
        let has_usual_arguments = call.args.len() == usize::from(call.method != "shrink_to_fit");
        self.is_capacity_function(&call.method.to_string()) && has_usual_arguments && !is_on_self(call)
    }

    pub fn is_capacity_function(self, name: &str) -> bool {
        tables::is_capacity_hint(name) && !self.own.is_some_and(|own| own.functions.contains(name))
    }

    /// Whether the workspace has a macro of this name that leaves the caller's code, or does something but print.
    pub fn is_own_logic(self, name: &str) -> bool {
        let Some(tokens) = self.own.and_then(|own| own.macros.get(name)) else { return false };
        let jumps = tokens.iter().any(|token| is_one_of(token, "return break continue bail panic exit Err"));
        let is_printer =
            |name: &str| tables::is_noise_macro(name) || name.contains("print") || name.starts_with("write");
        let prints = tokens.windows(2).any(|pair| pair[1] == "!" && is_printer(&pair[0]));
        let acts = tokens.windows(2).any(|pair| pair[0] == "." && pair[1].starts_with(char::is_lowercase));
        jumps || (acts && !prints)
    }
}

/// Then it is the project's own method, whatever std means by that name.
pub fn is_on_self(call: &syn::ExprMethodCall) -> bool {
    matches!(&*call.receiver, Expr::Path(path) if path.path.is_ident("self"))
}

/// For the condition of an `if` that only logs. Whether it logs is noise, but not the work that it does.
pub fn visit_work(walker: &mut Walker, condition: &Expr) {
    if does_work(condition) && !binds(condition) {
        let whole = span(condition);
        walker.planter.add(Operator::Condition, whole.clone(), "false", &Host::Expression(whole));
        visit_causes(walker, condition);
    }
}

/// The parts of a condition that decide whether its work is done, and with what.
fn visit_causes(walker: &mut Walker, condition: &Expr) {
    match condition {
        _ if !does_work(condition) => {}
        Expr::Paren(syn::ExprParen { expr, .. }) | Expr::Unary(syn::ExprUnary { expr, .. }) => {
            visit_causes(walker, expr)
        }
        Expr::Binary(both) if matches!(both.op, BinOp::And(_) | BinOp::Or(_)) && does_work(&both.right) => {
            walker.visit_expr(&both.left);
            visit_causes(walker, &both.right);
        }
        Expr::Binary(both) => {
            [&both.left, &both.right].into_iter().for_each(|side| visit_causes(walker, side))
        }
        Expr::MethodCall(call) if only_asks(&call.method.to_string()) => visit_causes(walker, &call.receiver),
        work => walker.child(work, Position::Place),
    }
}

fn only_asks(function: &str) -> bool {
    is_one_of(function, ASKING)
        || function.starts_with(char::is_uppercase)
        || function.split_once('_').is_some_and(|(first, _)| is_one_of(first, ASKING_PREFIXES))
}

fn does_work(code: &Expr) -> bool {
    struct Work(bool);
    impl Visit<'_> for Work {
        fn visit_expr(&mut self, expr: &Expr) {
            self.0 |= match expr {
                Expr::MethodCall(call) => !only_asks(&call.method.to_string()),
                Expr::Call(call) => !matches!(&*call.func, Expr::Path(it) if only_asks(&last_name(&it.path))),
                _ => false,
            };
            visit::visit_expr(self, expr);
        }
    }
    let mut work = Work(false);
    work.visit_expr(code);
    work.0
}
