//! Loops over syntax nodes at any depth, outer ones first. They do not look inside macro calls.

use syn::visit::{self, Visit};
use syn::{Expr, File, Item};

/// Calls `action` with each item of a file, also inside modules and function bodies.
pub fn each_item(file: &File, action: impl FnMut(&Item)) {
    struct Items<F>(F);
    impl<F: FnMut(&Item)> Visit<'_> for Items<F> {
        fn visit_item(&mut self, item: &Item) {
            self.0(item);
            visit::visit_item(self, item);
        }
    }
    Items(action).visit_file(file);
}

/// Calls `action` with each expression in an item.
pub fn each_expr(item: &Item, action: impl FnMut(&Expr)) {
    struct Exprs<F>(F);
    impl<F: FnMut(&Expr)> Visit<'_> for Exprs<F> {
        fn visit_expr(&mut self, expr: &Expr) {
            self.0(expr);
            visit::visit_expr(self, expr);
        }
    }
    Exprs(action).visit_item(item);
}
