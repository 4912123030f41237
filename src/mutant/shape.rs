//! What the switch needs to know of a function's body.

use syn::Expr;
use syn::visit::{self, Visit};

use super::source::{bare_span, identifiers, span};
use super::{Item, Loop};

impl Item {
    pub(super) fn take_shape_from(&mut self, signature: &syn::Signature, body: &syn::Block) {
        self.const_keyword = signature.constness.as_ref().map(span);
        self.body =
            body.stmts.first().zip(body.stmts.last()).map(|(first, last)| span(first).start..span(last).end);
        let is_global =
            |word: String| ["impl", "macro_rules", "no_mangle", "export_name"].contains(&word.as_str());
        self.can_be_copied =
            self.body.is_some() && !returns_opaque(signature) && !identifiers(body).any(is_global);
        self.visit_block(body);
    }
}

/// Two opaque types cannot leave one function.
pub(super) fn returns_opaque(signature: &syn::Signature) -> bool {
    identifiers(&signature.output).any(|word| word == "impl")
}

impl Visit<'_> for Item {
    fn visit_expr(&mut self, expr: &Expr) {
        match expr {
            // The compiler evaluates these.
            Expr::Const(_) => return,
            Expr::Repeat(repeat) => return self.visit_expr(&repeat.expr),
            Expr::Loop(syn::ExprLoop { body, .. })
            | Expr::While(syn::ExprWhile { body, .. })
            | Expr::ForLoop(syn::ExprForLoop { body, .. }) => {
                self.loops.push(Loop {
                    at: body.brace_token.span.open().byte_range().end,
                    is_for: matches!(expr, Expr::ForLoop(_)),
                });
            }
            Expr::Closure(_) | Expr::Async(_) => self.closures.push(bare_span(expr)),
            _ => {}
        }
        visit::visit_expr(self, expr);
    }

    /// Its arguments are not parsed here, and may hold a closure.
    fn visit_macro(&mut self, call: &syn::Macro) {
        if call.tokens.to_string().contains('|') && !call.path.is_ident("matches") {
            self.closures.push(span(call));
        }
    }

    fn visit_item(&mut self, _: &syn::Item) {}
}
