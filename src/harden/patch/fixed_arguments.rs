//! Finds a function that no test outside its crate can hand other values, since its callers pass only constants.

use syn::{Expr, Item, Visibility};

use crate::project::source::walk::each_expr;
use crate::project::source::{Source, last_name};

/// `others` are the crate's other files.
pub fn has_such_function(module: &Source, others: &[&Source]) -> bool {
    let calls = Vec::from_iter(others.iter().copied().chain([module]).flat_map(calls_in));
    module.production_items().any(|item| {
        let Item::Fn(function) = item else { return false };
        let mut own = calls.iter().filter(|(name, _)| function.sig.ident == name).peekable();
        let is_hidden = !matches!(function.vis, Visibility::Public(_));
        is_hidden
            && !function.sig.inputs.is_empty()
            && own.peek().is_some()
            && own.all(|(_, is_fixed)| *is_fixed)
    })
}

/// The name in each call that production code makes, with whether all its arguments are constants.
fn calls_in(source: &Source) -> Vec<(String, bool)> {
    let mut calls = Vec::new();
    for item in source.production_items() {
        each_expr(item, |expr| {
            if let Expr::Call(call) = expr
                && let Expr::Path(function) = &*call.func
            {
                calls.push((last_name(&function.path), call.args.iter().all(is_constant)));
            }
        });
    }
    calls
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
