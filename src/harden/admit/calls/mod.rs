//! Reads which calls of the project's functions a test makes, with their inputs spelled out.
//!
//! Two tests that make the same call on the same input give the same text, whether the input stands in the call,
//! in a variable, in a row of a table or in the call of a helper.

mod functions;
mod value;

use std::collections::{BTreeMap, BTreeSet};

pub use functions::Functions;
use quote::ToTokens;
use syn::punctuated::Punctuated;
use syn::visit::Visit;
use syn::{Expr, Lit, Pat, Stmt, Token};
use value::Value;

use super::split_table::{elements, unadorned};
use crate::harden::patch::piece::{Piece, PieceKind};
use crate::project::source::{last_name, span};
use crate::text::{self, Span};

/// They hand on their receiver or argument, as far as a test is concerned.
const PASS_ON: &str =
    "unwrap expect to_string to_owned to_vec into clone as_str as_ref as_slice as_bytes iter copied";
/// Helpers are followed so deep.
const MAX_DEPTH: usize = 3;

/// A statement of a test, or one that a loop runs for one row of its table.
pub struct Step {
    /// Where the statement is in the test's own code.
    pub span: Span,
    /// The span of the test's top-level statement that holds this one.
    pub top: Span,
    /// The span of the table's row that the statement runs for.
    pub row: Option<Span>,
    /// The call whose result it is about, if there is just one.
    pub subject: Option<String>,
    /// The calls whose results it pins. One that only sets something up is not among them.
    pub pins: BTreeSet<String>,
}

/// `helpers` may be of any kind.
pub fn steps<'p>(
    test: &Piece,
    helpers: impl IntoIterator<Item = &'p Piece>,
    functions: &Functions,
) -> Vec<Step> {
    let helpers = helpers.into_iter().filter(|piece| piece.kind == PieceKind::Helper);
    let helpers = helpers.filter_map(|piece| Some((piece.name.clone(), syn::parse_str(&piece.code).ok()?)));
    let mut reader = Reader {
        functions,
        helpers: &helpers.collect(),
        variables: BTreeMap::new(),
        lent: BTreeMap::new(),
        depth: 0,
    };
    let body = syn::parse_str::<syn::ItemFn>(&test.code).map(|test| test.block.stmts).unwrap_or_default();
    let steps_of = |statement| {
        Vec::from_iter(
            reader.statement(statement).into_iter().map(|step| Step { top: span(statement), ..step }),
        )
    };
    body.iter().flat_map(steps_of).collect()
}

struct Reader<'a> {
    functions: &'a Functions,
    helpers: &'a BTreeMap<String, syn::ItemFn>,
    variables: BTreeMap<String, Value>,
    /// The text of the call that each variable was lent to as `&mut`. Its result may go on changing the variable.
    lent: BTreeMap<String, String>,
    depth: usize,
}

impl Reader<'_> {
    fn statement(&mut self, statement: &Stmt) -> Vec<Step> {
        let value = match statement {
            Stmt::Local(local) => {
                let value = local.init.as_ref().map(|init| self.value(&init.expr)).unwrap_or_default();
                self.bind(&local.pat, &value);
                value
            }
            Stmt::Expr(Expr::ForLoop(repeat), _) => return self.table(repeat),
            Stmt::Expr(Expr::Block(inner), _) => {
                return inner.block.stmts.iter().flat_map(|statement| self.statement(statement)).collect();
            }
            Stmt::Expr(expr, _) => self.value(expr),
            Stmt::Macro(call) => self.of_macro(&call.mac),
            Stmt::Item(syn::Item::Const(constant)) => {
                let value = self.value(&constant.expr);
                self.variables.insert(constant.ident.to_string(), value);
                return Vec::new();
            }
            Stmt::Item(_) => return Vec::new(),
        };
        let uses = |call: &String| value.pins.is_empty() && value.text != *call && value.text.contains(call);
        for (variable, _) in self.lent.clone().into_iter().filter(|(_, call)| uses(call)) {
            let before = self.variables.remove(&variable).unwrap_or_default();
            self.change(variable, "then", [before, value.clone()]);
        }
        vec![value.step(span(statement))]
    }

    /// From here on the variable stands for the outcome of `causes`.
    fn change(&mut self, variable: String, how: &str, causes: impl IntoIterator<Item = Value>) {
        self.variables.insert(variable, Value::of(how, causes).called());
    }

    fn table(&mut self, repeat: &syn::ExprForLoop) -> Vec<Step> {
        let table = self.value(unadorned(&repeat.expr));
        let mut rows: Vec<_> =
            table.parts.iter().map(|(row, value)| (Some(row.clone()), value.clone())).collect();
        rows.extend(rows.is_empty().then(|| (None, Value::of("each", [table]))));
        let mut steps = Vec::new();
        for (row, value) in rows {
            self.bind(&repeat.pat, &value);
            let inner = repeat.body.stmts.iter().flat_map(|statement| self.statement(statement));
            steps.extend(inner.map(|step| Step { row: row.clone(), ..step }));
        }
        steps
    }

    fn bind(&mut self, pattern: &Pat, value: &Value) {
        match pattern {
            Pat::Ident(name) => _ = self.variables.insert(name.ident.to_string(), value.clone()),
            Pat::Type(typed) => self.bind(&typed.pat, value),
            Pat::Reference(inner) => self.bind(&inner.pat, value),
            Pat::TupleStruct(variant) => variant.elems.iter().for_each(|inner| self.bind(inner, value)),
            Pat::Tuple(tuple) => {
                for (at, inner) in tuple.elems.iter().enumerate() {
                    let part = value.parts.get(at).map(|(_, part)| part.clone());
                    self.bind(inner, &part.unwrap_or_else(|| Value::of(&at.to_string(), [value.clone()])));
                }
            }
            _ => {}
        }
    }

    fn value(&mut self, expr: &Expr) -> Value {
        if let Some(items) = elements(expr).or(if let Expr::Tuple(tuple) = expr {
            Some(tuple.elems.iter().cloned().collect())
        } else {
            None
        }) {
            let parts: Vec<_> = items.iter().map(|item| (span(item), self.value(item))).collect();
            return Value { parts: parts.clone(), ..Value::of("", parts.into_iter().map(|(_, part)| part)) };
        }
        match expr {
            Expr::Lit(literal) => Value::plain(match &literal.lit {
                Lit::Int(number) => number.base10_digits().to_owned(),
                Lit::Float(number) => number.base10_digits().to_owned(),
                Lit::Str(text) => format!("{:?}", text.value()),
                Lit::ByteStr(bytes) => format!("{:?}", bytes.value()),
                other => other.to_token_stream().to_string(),
            }),
            Expr::Path(name) => {
                let name = last_name(&name.path);
                self.variables.get(&name).cloned().unwrap_or(Value::plain(name))
            }
            Expr::Reference(syn::ExprReference { expr, .. })
            | Expr::Paren(syn::ExprParen { expr, .. })
            | Expr::Try(syn::ExprTry { expr, .. })
            | Expr::Await(syn::ExprAwait { base: expr, .. })
            | Expr::Unary(syn::ExprUnary { op: syn::UnOp::Deref(_), expr, .. }) => self.value(expr),
            Expr::Call(call) if let Expr::Path(function) = &*call.func => {
                let owner = function.path.segments.iter().rev().nth(1).map(|owner| owner.ident.to_string());
                let is_on_a_file = owner.as_deref() == Some("fs") && call.args.len() > 1;
                let value = self.call(
                    owner.filter(|owner| owner.starts_with(char::is_uppercase)),
                    &last_name(&function.path),
                    None,
                    &call.args,
                );
                // After `fs::write(&path, text)`, the path stands for that text.
                if let Some(Expr::Path(path)) = call.args.first().filter(|_| is_on_a_file).map(unadorned) {
                    self.change(last_name(&path.path), "after 0", [value.clone()]);
                }
                value
            }
            Expr::MethodCall(call) => {
                let owner = call.turbofish.as_ref().map(|types| types.args.to_token_stream().to_string());
                self.call(owner, &call.method.to_string(), Some(&call.receiver), &call.args)
            }
            Expr::Macro(call) => self.of_macro(&call.mac),
            Expr::Field(field) => {
                let value =
                    Value::of(&format!(".{}", field.member.to_token_stream()), [self.value(&field.base)]);
                if value.outermost.is_empty() { value } else { value.called() }
            }
            other => {
                let mut inner = Inner { reader: self, found: Vec::new() };
                syn::visit::visit_expr(&mut inner, other);
                // Its own tokens tell `a + b` from `a - b`.
                let own = other
                    .to_token_stream()
                    .into_iter()
                    .filter(|token| matches!(token, proc_macro2::TokenTree::Punct(_)));
                Value::of(&own.map(|token| token.to_string()).collect::<String>(), inner.found)
            }
        }
    }

    fn call(
        &mut self,
        owner: Option<String>,
        name: &str,
        receiver: Option<&Expr>,
        args: &Punctuated<Expr, Token![,]>,
    ) -> Value {
        let written: Vec<_> = receiver.into_iter().chain(args).collect();
        let mut inputs: Vec<_> = written.iter().map(|input| self.value(input)).collect();
        let is_ours = self.functions.all.contains(name) && owner.as_deref() != Some("String");
        if let Some(helper) = self.helpers.get(name).filter(|_| receiver.is_none() && self.depth < MAX_DEPTH)
        {
            return self.inside(helper, &inputs);
        } else if !inputs.is_empty()
            && (owner.as_deref() == Some("String") || (!is_ours && text::is_one_of(name, PASS_ON)))
        {
            return inputs.swap_remove(0);
        }
        let mut value =
            Value::of(&format!("{}{name}", owner.map(|owner| owner + "::").unwrap_or_default()), inputs);
        if is_ours {
            value = value.called();
        } else if text::is_one_of(name, "unwrap_err expect_err err") {
            value = value.pinned();
        }
        let changes_receiver =
            receiver.is_some() && (self.functions.changing.contains(name) || (!is_ours && !args.is_empty()));
        for (at, input) in written.into_iter().enumerate() {
            let changed = match input {
                Expr::Reference(to) => Some(&*to.expr).filter(|_| to.mutability.is_some()),
                _ => Some(input).filter(|_| at == 0 && changes_receiver),
            };
            if let Some(Expr::Path(variable)) = changed {
                let variable = last_name(&variable.path);
                self.lent.extend(
                    matches!(input, Expr::Reference(_)).then(|| (variable.clone(), value.text.clone())),
                );
                self.change(variable, &format!("after {at}"), [value.clone()]);
            }
        }
        value
    }

    /// A helper stands for its result or, if that holds no call, for all that it does.
    fn inside(&self, helper: &syn::ItemFn, inputs: &[Value]) -> Value {
        let mut inner =
            Reader { variables: BTreeMap::new(), lent: BTreeMap::new(), depth: self.depth + 1, ..*self };
        for (parameter, input) in helper.sig.inputs.iter().zip(inputs) {
            if let syn::FnArg::Typed(parameter) = parameter {
                inner.bind(&parameter.pat, input);
            }
        }
        let (last, earlier) = match helper.block.stmts.split_last() {
            Some((Stmt::Expr(last, None), earlier)) if helper.sig.output != syn::ReturnType::Default => {
                (Some(last), earlier)
            }
            _ => (None, &helper.block.stmts[..]),
        };
        let steps: Vec<_> = earlier.iter().flat_map(|statement| inner.statement(statement)).collect();
        let outermost = Vec::from_iter(steps.iter().rev().find_map(|step| step.subject.clone()));
        let mut value = last.map_or(Value { outermost, ..Value::default() }, |last| inner.value(last));
        if last.is_some() {
            value.depend_on(inputs);
        }
        value.pins.extend(steps.into_iter().flat_map(|step| step.pins));
        value
    }

    /// An assertion is about the side that has more calls, and not about its message.
    fn of_macro(&mut self, call: &syn::Macro) -> Value {
        let name = last_name(&call.path);
        let mut args = Vec::new();
        // What follows may be a pattern, or no Rust at all.
        let _ = call.parse_body_with(|input: syn::parse::ParseStream| -> syn::Result<()> {
            loop {
                args.push(input.parse::<Expr>()?);
                input.parse::<Token![,]>()?;
            }
        });
        let sides = match name.as_str() {
            "assert_eq" | "assert_ne" => 2,
            "assert" | "matches" | "assert_matches" => 1,
            _ => {
                let inputs = Vec::from_iter(args.iter().map(|arg| self.value(arg)));
                let value = Value::of(
                    &format!(
                        "{name}!{}",
                        if inputs.is_empty() { call.tokens.to_string() } else { String::new() }
                    ),
                    inputs,
                );
                if let (true, Some(Expr::Path(writer))) = (name.starts_with("write"), args.first()) {
                    self.change(last_name(&writer.path), "after 0", [value.clone()]);
                }
                return value;
            }
        };
        let sides: Vec<_> = args.iter().take(sides).map(|side| self.value(side)).collect();
        let actual = sides.iter().rev().max_by_key(|side| side.calls).map(|side| side.outermost.clone());
        Value { outermost: actual.unwrap_or_default(), ..Value::of(&name, sides) }.pinned()
    }
}

/// Collects the values of the expressions directly inside another.
struct Inner<'r, 'a> {
    reader: &'r mut Reader<'a>,
    found: Vec<Value>,
}

impl Visit<'_> for Inner<'_, '_> {
    fn visit_expr(&mut self, expr: &Expr) {
        self.found.push(self.reader.value(expr));
    }

    fn visit_stmt_macro(&mut self, statement: &syn::StmtMacro) {
        self.found.push(self.reader.of_macro(&statement.mac));
    }
}

#[cfg(test)]
pub mod tests {
    use super::*;
    use crate::project::Source;

    pub fn functions() -> Functions {
        let code = "fn fee(n: u8) {} fn wrap(out: &mut String) {} impl FromStr for Code { fn from_str() {} } \
            impl Box { fn new() {} fn put(&mut self) {} fn len(&self) {} }";
        Functions::of([&Source::parse("", code.to_owned()).unwrap()])
    }

    pub fn piece(code: &str) -> Piece {
        Piece::of(&syn::parse_str(code).unwrap(), code).remove(0)
    }

    fn subjects(body: &str) -> Vec<String> {
        let helpers = [
            piece("fn check(n: u8, expected: u8) { let got = fee(n); assert_eq!(got, expected); }"),
            piece("fn fed(bytes: &[u8]) -> (In, Out) { let (a, mut b) = pair(); b.send(bytes); (a, b) }"),
            piece("fn code(text: &str) -> Code { text.parse::<Code>().unwrap() }"),
        ];
        let steps = steps(&piece(&format!("#[test] fn t() {{ {body} }}")), &helpers, &functions());
        steps.into_iter().filter_map(|step| step.subject).collect()
    }

    #[test]
    fn a_call_reads_the_same_however_its_input_gets_there() {
        for body in [
            "assert_eq!(fee(1000), 5);",
            "assert_eq!(5, shop::fee(1_000u32), \"{}\", fee(2));",
            "let n = 1000; assert!(fee(n).is_err());",
            "assert!(matches!(fee(1000).unwrap_err(), Error::A { .. }));",
            "for (n, expected) in [(1000, 5)] { assert_eq!(fee(n), expected); }",
            "let rows = vec![(1000, 5)]; for &(n, _) in rows.iter() { assert!(fee(n) > 1); }",
            "check(1000, 5);",
        ] {
            assert_eq!(subjects(body), ["fee(1000)"], "{body}");
        }
        assert_eq!(subjects(r#"code(&String::from("a"));"#), subjects(r#""a".to_owned().parse::<Code>()?;"#));
    }

    #[test]
    fn the_input_of_a_method_is_all_that_was_done_to_its_receiver() {
        let last =
            |steps| subjects(&format!("let mut b = Box::new(); {steps} assert_eq!(b.len(), 1);")).pop();
        assert_eq!(last("b.put(1);"), last("b.len(); b.put(1);"));
        assert_ne!(last("b.put(1);"), last("b.put(2);"));
        assert_ne!(last("b.put(1);"), last(""));
    }

    #[test]
    fn a_lent_buffer_holds_all_that_was_done_through_the_borrower() {
        let last = |steps: &str| {
            subjects(&format!("let mut out = String::new(); {steps} assert_eq!(out, \"\");")).pop()
        };
        for steps in
            ["wrap(&mut out).write_str(INPUT).unwrap();", "let mut w = wrap(&mut out); write!(w, INPUT);"]
        {
            let [a, b] = ["\"a\"", "\"b\""].map(|input| steps.replace("INPUT", input));
            assert_ne!(last(&a), last(&b), "{steps}");
            assert_eq!(last(&a), last(&format!("{a} let unrelated = fee(1);")));
        }
    }

    #[test]
    fn a_file_or_a_socket_stands_for_what_was_put_into_it() {
        for steps in [
            "let input = dir.join(\"a\"); fs::write(&input, CONTENT).unwrap();",
            "let (input, _peer) = fed(CONTENT);",
        ] {
            let last = |content| {
                subjects(&format!("{} assert_eq!(fee(&input), 1);", steps.replace("CONTENT", content))).pop()
            };
            assert_ne!(last("b\"one\""), last("b\"two\""), "{steps}");
            assert!(last("b\"one\"").is_some());
        }
    }

    #[test]
    fn an_assertion_on_two_calls_is_about_neither() {
        assert_eq!(subjects("assert_eq!((fee(1), fee(2)), (5, 5));"), [""; 0]);
    }
}
