//! Rewrites `proptest!` as plain tests with a fixed seed, in a form that every version of proptest takes.

use proc_macro2::TokenStream;
use syn::parse::{ParseStream, Parser};
use syn::visit::Visit;
use syn::{Attribute, Block, Expr, Pat, Stmt, Token};

use crate::harden::patch::piece::reindent;
use crate::project::source::{last_name, span};
use crate::text::{self, Span};

/// The code with each call of the macro rewritten. One that cannot be read stays.
pub fn with_fixed_seeds(code: &str, file: &syn::File) -> String {
    struct Calls<'c>(&'c str, Vec<(Span, String)>);
    impl Calls<'_> {
        fn rewrite(
            &mut self,
            call: &syn::Macro,
            whole: Span,
            read: fn(ParseStream, &str) -> syn::Result<String>,
        ) {
            let margin = &self.0[text::line_start(self.0, whole.start)..whole.start];
            let margin = &margin[..margin.len() - margin.trim_start().len()];
            if last_name(&call.path) == "proptest"
                && let Ok(plain) = (|input: ParseStream| read(input, self.0)).parse2(call.tokens.clone())
            {
                self.1.push((whole, reindent(&plain, "", margin).trim_start().to_owned()));
            }
        }
    }
    impl Visit<'_> for Calls<'_> {
        fn visit_item_macro(&mut self, item: &syn::ItemMacro) {
            self.rewrite(&item.mac, span(item), functions);
        }

        fn visit_stmt_macro(&mut self, statement: &syn::StmtMacro) {
            self.rewrite(&statement.mac, span(statement), closure);
        }

        fn visit_expr_macro(&mut self, expression: &syn::ExprMacro) {
            self.rewrite(&expression.mac, span(expression), |input, code| {
                Ok(format!("{{ {} }}", closure(input, code)?))
            });
        }
    }
    let mut calls = Calls(code, Vec::new());
    calls.visit_file(file);
    text::splice(code, calls.1)
}

/// Its configuration is left out: that could name a file to write to, or another seed.
fn functions(input: ParseStream, code: &str) -> syn::Result<String> {
    input.call(Attribute::parse_inner)?;
    let mut tests = Vec::new();
    while !input.is_empty() {
        let attributes: String =
            input.call(Attribute::parse_outer)?.iter().flat_map(|attr| [&code[span(attr)], "\n"]).collect();
        let (_, name, arguments) =
            (input.parse::<Token![fn]>()?, input.parse::<syn::Ident>()?, arguments(input, code)?);
        let run = reindent(&run(&arguments, &input.parse()?, code), "", "    ");
        tests.push(format!("{attributes}fn {name}() {{\n{run}\n}}"));
    }
    Ok(tests.join("\n\n"))
}

fn closure(input: ParseStream, code: &str) -> syn::Result<String> {
    if !input.peek(Token![|]) && !input.peek(Token![move]) {
        input.parse::<Expr>()?;
        input.parse::<Token![,]>()?;
    }
    input.parse::<Option<Token![move]>>()?;
    input.parse::<Token![|]>()?;
    let arguments = arguments(input, code)?;
    input.parse::<Token![|]>()?;
    let statement = run(&arguments, &input.parse()?, code);
    input.parse::<TokenStream>().map(|_| statement)
}

/// Each pattern with its strategy.
fn arguments(input: ParseStream, code: &str) -> syn::Result<Vec<(String, String)>> {
    let list;
    syn::parenthesized!(list in input);
    let mut all = Vec::new();
    while !list.is_empty() {
        let pattern = code[span(&Pat::parse_single(&list)?)].to_owned();
        all.push(match list.parse::<Option<Token![in]>>()? {
            Some(_) => (pattern, code[span(&list.parse::<Expr>()?)].to_owned()),
            None => {
                list.parse::<Token![:]>()?;
                (
                    pattern,
                    format!("proptest::arbitrary::any::<{}>()", &code[span(&list.parse::<syn::Type>()?)]),
                )
            }
        });
        list.parse::<Option<Token![,]>>()?;
    }
    Ok(all)
}

fn run(arguments: &[(String, String)], body: &Block, code: &str) -> String {
    let (patterns, strategies): (Vec<_>, Vec<_>) = arguments.iter().cloned().unzip();
    let (pattern, strategy) = match arguments {
        [(pattern, strategy)] => (pattern.clone(), strategy.clone()),
        _ => (format!("({})", patterns.join(", ")), strategies.join(", ")),
    };
    let Span { start, end } = span(body);
    let first_line = code[start + 1..end - 1].trim_start_matches(['\r', '\n']);
    let margin = &first_line[..first_line.len() - first_line.trim_start().len()];
    let mut statements = reindent(first_line.trim_end(), margin, "        ");
    let is_open = matches!(
        body.stmts.last(),
        Some(Stmt::Expr(_, None) | Stmt::Macro(syn::StmtMacro { semi_token: None, .. }))
    );
    statements.extend((is_open && !statements.ends_with('}')).then_some(';'));
    format!(
        "proptest::test_runner::TestRunner::deterministic()\n    .run(&({strategy}), |{pattern}| {{\n{statements}\n        Ok(())\n    }})\n    .unwrap();"
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_becomes_a_plain_test_on_a_deterministic_runner() {
        let plain = |strategy, pattern| {
            let run = format!("run(&({strategy}), |{pattern}| {{ prop_assert!(f(a)); Ok(()) }})");
            syn::parse_file(&format!(
                "#[test] fn t() {{ proptest::test_runner::TestRunner::deterministic().{run}.unwrap(); }}"
            ))
            .unwrap()
        };
        for (code, expected) in [
            (
                "proptest! { #![proptest_config(C::new())] #[test] fn t(a in 0..9u8, b: bool) { prop_assert!(f(a)) } }",
                plain("0..9u8, proptest::arbitrary::any::<bool>()", "(a, b)"),
            ),
            (
                "#[test] fn t() { proptest!(config(), |(a in \"x+\")| { prop_assert!(f(a)); }); }",
                plain("\"x+\"", "a"),
            ),
        ] {
            let rewritten = with_fixed_seeds(code, &syn::parse_file(code).unwrap());
            assert_eq!(syn::parse_file(&rewritten).unwrap(), expected, "{rewritten}");
        }
    }
}
