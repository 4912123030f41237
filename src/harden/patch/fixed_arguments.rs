//! Finds a function that no test outside its crate can hand other values, since its callers pass only constants.

use syn::visit::{self, Visit};
use syn::{Expr, Item, Visibility};

use crate::project::source::{Source, last_name};

/// `others` are the crate's other files.
pub fn has_such_function(module: &Source, others: &[&Source]) -> bool {
    let mut calls = Calls(Vec::new());
    others
        .iter()
        .chain([&module])
        .flat_map(|source| source.production_items())
        .for_each(|item| calls.visit_item(item));
    module.production_items().any(|item| {
        let Item::Fn(function) = item else { return false };
        let mut own = calls.0.iter().filter(|(name, _)| function.sig.ident == name).peekable();
        let is_hidden = !matches!(function.vis, Visibility::Public(_));
        is_hidden
            && !function.sig.inputs.is_empty()
            && own.peek().is_some()
            && own.all(|(_, is_fixed)| *is_fixed)
    })
}

/// Each with whether all its arguments are constants.
struct Calls(Vec<(String, bool)>);

impl Visit<'_> for Calls {
    fn visit_expr_call(&mut self, call: &syn::ExprCall) {
        if let Expr::Path(function) = &*call.func {
            self.0.push((last_name(&function.path), call.args.iter().all(is_constant)));
        }
        visit::visit_expr_call(self, call);
    }
}

fn is_constant(expr: &Expr) -> bool {
    match expr {
        Expr::Lit(_) => true,
        Expr::Path(name) => last_name(&name.path).starts_with(char::is_uppercase),
        Expr::Unary(inner) => is_constant(&inner.expr),
        Expr::Reference(inner) => is_constant(&inner.expr),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_hidden_function_that_never_gets_a_variable_counts() {
        let source = |code: &str| Source::parse("", code.to_owned()).unwrap();
        for (visibility, caller, expected) in [
            ("pub(crate)", "quota::allowed(-1, LIMIT);", true),
            ("pub(crate)", "allowed(1, 10); allowed(used, 10);", false),
            ("pub(crate)", "", false),
            ("pub", "allowed(1, 10);", false),
        ] {
            let module = source(&format!("{visibility} fn allowed(used: i32, limit: i32) {{}}"));
            assert_eq!(
                has_such_function(&module, &[&source(&format!("fn f() {{ {caller} }}"))]),
                expected,
                "{caller}"
            );
        }
    }
}
