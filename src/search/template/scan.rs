//! Finds a scenario's holes, statements and assertions.

use std::rc::Rc;

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::visit::{self, Visit};
use syn::{Expr, ItemFn, Stmt};

use super::helper::{self, Helpers, arguments};
use super::literal::Literal;
use super::scenario::{self, bound_names, macro_of};
use super::{Actual, Assertion, Example, Hole, Statement, StatementKind, Template, Unwrap, expected};
use crate::project::source::{attrs, identifiers, last_name, span};
use crate::search::api::items::index::{Function, Index};
use crate::search::plan::value::Value;
use crate::search::plan::views::view::MAX_VIEWS;
use crate::text::{self, Span, is_one_of};

const MAX_HOLES: usize = 100;
/// Their first text is a format, which must stay a literal.
const FORMATTERS: &str = "format print println eprint eprintln write writeln";
/// Their argument is a message or a name, and no input.
const TAKE_NO_INPUT: &str = "expect expect_err context join bind connect prefix suffix var";
/// How much these get done depends on the timing of the other end.
const BY_CHANCE: &str = "read read_to_end read_to_string write peek read_buf write_buf recv send";
const REMOVERS: &str = "remove_file remove_dir remove_dir_all";

pub(super) fn template(
    text: String,
    example: &Example,
    helpers: &Rc<Helpers>,
    index: &Index,
) -> Option<Template> {
    let function = syn::parse_str::<ItemFn>(&text).ok().filter(is_ordinary)?;
    let mut scan = Scan { helpers, index, found: Found::default(), name: String::new(), runs_once: true };
    let block = scenario::body(&function);
    let body = block.brace_token.span.open().byte_range().end..span(scenario::statements(block).last()?).end;
    scan.statements(scenario::statements(block));
    let Found { holes, values, statements, blocks, unwraps } = scan.found;
    let mut template = Template {
        name: function.sig.ident.to_string().trim_start_matches("r#").to_owned(),
        support: example.support.clone(),
        seeds: Vec::new(),
        name_span: span(&function.sig.ident),
        text,
        body,
        blocks,
        holes,
        statements,
        unwraps,
        helpers: Rc::clone(helpers),
    };
    template.seeds.push(values.into_iter().chain(template.steps().map(|_| Value::Bool(true))).collect());
    let observes = template.views() > 1 || !template.unwraps.is_empty();
    Some(template).filter(|_| observes)
}

/// It runs by itself, must pass, and has its threads to itself.
fn is_ordinary(function: &ItemFn) -> bool {
    let is_special = |attr: &syn::Attribute| {
        is_one_of(&last_name(attr.path()), "should_panic ignore bench")
            || attr.to_token_stream().to_string().contains("multi_thread")
    };
    function.sig.inputs.is_empty() && !function.attrs.iter().any(is_special)
}

#[derive(Default)]
struct Found {
    holes: Vec<Hole>,
    values: Vec<Value>,
    statements: Vec<Statement>,
    blocks: Vec<Span>,
    unwraps: Vec<Unwrap>,
}

struct Scan<'a> {
    helpers: &'a Helpers,
    index: &'a Index,
    found: Found,
    /// The name of the variable, field or parameter that gets its value from the code being scanned.
    name: String,
    /// The code at hand is in no loop, branch or closure.
    runs_once: bool,
}

impl Scan<'_> {
    fn statements(&mut self, all: &[Stmt]) {
        for statement in all {
            let kind = match statement {
                Stmt::Expr(Expr::Block(inner), _) if inner.label.is_none() && inner.attrs.is_empty() => {
                    self.found.blocks.push(span(statement));
                    self.statements(&inner.block.stmts);
                    continue;
                }
                Stmt::Item(_) => StatementKind::Binding { names: Vec::new(), is_mutable: false },
                Stmt::Local(local)
                    if matches!(local.pat, syn::Pat::Wild(_))
                        && identifiers(local).any(|word| is_one_of(&word, REMOVERS)) =>
                {
                    StatementKind::Cleanup
                }
                Stmt::Local(local) => {
                    let names = bound_names(&local.pat);
                    self.name = names.first().cloned().unwrap_or_default();
                    local.init.iter().for_each(|init| self.visit_expr(&init.expr));
                    StatementKind::Binding {
                        names,
                        is_mutable: identifiers(&local.pat).any(|word| word == "mut"),
                    }
                }
                other
                    if macro_of(other).is_none()
                        && identifiers(other).any(|word| is_one_of(&word, REMOVERS)) =>
                {
                    StatementKind::Cleanup
                }
                other => {
                    self.name.clear();
                    // An attribute may leave it out of the build.
                    let assertion = if attrs::of(other).is_empty() { self.step(other) } else { None };
                    let is_assertion = |it: &&Statement| matches!(it.kind, StatementKind::Step(Some(_)));
                    let has_room = self.found.statements.iter().filter(is_assertion).count() + 1 < MAX_VIEWS;
                    StatementKind::Step(assertion.filter(|_| has_room))
                }
            };
            self.found.statements.push(Statement {
                span: span(statement),
                macro_path: macro_of(statement).map(|call| span(&call.path)),
                kind,
            });
        }
    }

    fn step(&mut self, statement: &Stmt) -> Option<Assertion> {
        let call = macro_of(statement).and_then(|call| Some((last_name(&call.path), arguments(call)?)));
        match (call.as_ref().map(|(name, args)| (name.as_str(), args.as_slice())), statement) {
            (Some(("assert_eq", [left, right])), _) => Some(self.equality(left, right)),
            (Some(("assert", [condition])), _) => Some(self.condition(condition)),
            (_, Stmt::Expr(expr, _)) if let Some(assertion) = self.by_helper(expr) => Some(assertion),
            _ => {
                self.visit_stmt(statement);
                match statement {
                    _ if self.helpers.may_assert(statement) => Some(Assertion::Passes),
                    _ if identifiers(statement)
                        .any(|word| is_one_of(&word, BY_CHANCE) || word.starts_with("try_")) =>
                    {
                        None
                    }
                    // The test's own assertions must still find room.
                    _ if self.found.statements.len() > MAX_VIEWS / 2 => None,
                    Stmt::Expr(
                        call @ (Expr::Call(_) | Expr::MethodCall(_) | Expr::Await(_) | Expr::Try(_)),
                        Some(_),
                    ) => Some(Assertion::Dropped { subject: span(call) }),
                    _ => None,
                }
            }
        }
    }

    fn equality(&mut self, left: &Expr, right: &Expr) -> Assertion {
        let rank = |side| usize::from(expected::is_data(side)) + usize::from(expected::is_plain_data(side));
        let (actual, model, side) = match (rank(left), rank(right)) {
            (0, 0) => {
                [left, right].into_iter().for_each(|side| self.visit_expr(side));
                return Assertion::Passes;
            }
            (of_left, of_right) if of_left > of_right => (right, left, Actual::Right(span(right))),
            _ => (left, right, Actual::Left(span(left))),
        };
        self.visit_expr(actual);
        Assertion::Equal { actual: side, expected: span(model), model: Box::new(model.clone()) }
    }

    fn condition(&mut self, condition: &Expr) -> Assertion {
        if let Some((text, part)) = helper::search(condition)
            && let Some((Literal::Text, _)) = Literal::of(part)
        {
            self.visit_expr(text);
            return Assertion::Equal {
                actual: Actual::Searched(span(text)),
                expected: span(part),
                model: Box::new(part.clone()),
            };
        }
        self.visit_expr(condition);
        match condition {
            Expr::MethodCall(call) if is_one_of(&call.method.to_string(), "is_ok is_err is_some is_none") => {
                Assertion::Outcome { subject: span(&call.receiver) }
            }
            Expr::Call(_) | Expr::MethodCall(_) | Expr::Unary(_) | Expr::Field(_) => {
                Assertion::Truth { condition: span(condition) }
            }
            _ => Assertion::Passes,
        }
    }

    fn by_helper(&mut self, expr: &Expr) -> Option<Assertion> {
        let (function, args) = match expr {
            Expr::Await(inner) => return self.by_helper(&inner.base),
            Expr::Call(syn::ExprCall { func, args, .. }) => (&**func, args),
            _ => return None,
        };
        let Expr::Path(function) = function else { return None };
        let comparer = self.helpers.comparers.get(&last_name(&function.path))?;
        let model = args.get(comparer.expected)?;
        (args.iter().enumerate().filter(|(at, _)| *at != comparer.expected))
            .for_each(|(_, arg)| self.visit_expr(arg));
        let actual = Actual::InHelper { is_left: comparer.is_left };
        Some(Assertion::Equal { actual, expected: span(model), model: Box::new(model.clone()) })
    }

    fn add(&mut self, span: Span, (literal, value): (Literal, Value)) {
        if self.found.holes.len() < MAX_HOLES {
            self.found.holes.push(Hole { span, literal, name: text::snake_case(&self.name) });
            self.found.values.push(value);
        }
    }

    /// They take the names of the parameters, where `path` is that of one of the crate's functions.
    fn arguments_of<'e>(&mut self, path: &[String], args: impl Iterator<Item = &'e Expr>) {
        let is_meant = |function: &&Function| match path {
            [.., owner, name] if function.owner().is_some() => {
                function.sig.ident == name && function.owner_name().as_ref() == Some(owner)
            }
            _ => path.last().is_some_and(|name| function.sig.ident == name),
        };
        let inputs =
            self.index.functions.iter().find(is_meant).into_iter().flat_map(|function| &function.sig.inputs);
        let mut names = inputs.filter_map(|input| match input {
            syn::FnArg::Typed(input) => bound_names(&input.pat).pop(),
            syn::FnArg::Receiver(_) => None,
        });
        let outer = self.name.clone();
        for arg in args {
            self.name =
                names.next().map_or_else(|| outer.clone(), |name| name.trim_start_matches('_').to_owned());
            self.visit_expr(arg);
        }
        self.name = outer;
    }

    fn unwraps(&mut self, subject: &Expr) {
        if self.runs_once {
            self.found
                .unwraps
                .push(Unwrap { subject: span(subject), statement: self.found.statements.len() });
        }
    }

    /// In `json!`, where any literal may be an expression.
    fn literals_in(&mut self, tokens: TokenStream) {
        let mut before = String::new();
        for token in tokens {
            match &token {
                TokenTree::Group(group) => self.literals_in(group.stream()),
                _ if before == "-" || before == "." => {}
                leaf => {
                    let literal = syn::parse2(leaf.clone().into()).ok().and_then(|expr| Literal::of(&expr));
                    literal.into_iter().for_each(|literal| self.add(leaf.span().byte_range(), literal));
                }
            }
            before = if let TokenTree::Punct(sign) = &token { sign.to_string() } else { String::new() };
        }
    }
}

impl Visit<'_> for Scan<'_> {
    fn visit_expr(&mut self, expr: &Expr) {
        match expr {
            _ if let Some(literal) = Literal::of(expr) => self.add(span(expr), literal),
            Expr::Path(path) => Literal::of_variant(&path.path, self.index)
                .into_iter()
                .for_each(|it| self.add(span(expr), it)),
            // A length must be a constant.
            Expr::Repeat(_) | Expr::Const(_) => {}
            Expr::Try(inner) => {
                self.visit_expr(&inner.expr);
                self.unwraps(&inner.expr);
            }
            Expr::MethodCall(call) => {
                let method = call.method.to_string();
                // A bare number has no methods once it is no literal.
                if !matches!(
                    Literal::of(&call.receiver),
                    Some((Literal::Int { .. } | Literal::Float { .. }, _))
                ) {
                    self.visit_expr(&call.receiver);
                }
                if is_one_of(&method, "unwrap expect") {
                    self.unwraps(&call.receiver);
                } else if !is_one_of(&method, TAKE_NO_INPUT) {
                    self.arguments_of(&[method], call.args.iter());
                }
            }
            Expr::Call(call)
                if identifiers(&call.func).last().is_some_and(|name| is_one_of(&name, TAKE_NO_INPUT)) => {}
            Expr::Call(call) if matches!(*call.func, Expr::Path(_)) => {
                self.arguments_of(&Vec::from_iter(identifiers(&call.func)), call.args.iter())
            }
            Expr::Closure(_)
            | Expr::Async(_)
            | Expr::If(_)
            | Expr::Match(_)
            | Expr::Block(_)
            | Expr::ForLoop(_)
            | Expr::While(_)
            | Expr::Loop(_) => {
                let outer = std::mem::replace(&mut self.runs_once, false);
                visit::visit_expr(self, expr);
                self.runs_once = outer;
            }
            _ => visit::visit_expr(self, expr),
        }
    }

    fn visit_field_value(&mut self, field: &syn::FieldValue) {
        let outer = std::mem::replace(&mut self.name, identifiers(&field.member).collect());
        self.visit_expr(&field.expr);
        self.name = outer;
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        let (name, args) = (last_name(&call.path), arguments(call).unwrap_or_default());
        match name.as_str() {
            "json" => self.literals_in(call.tokens.clone()),
            "vec" => args.iter().for_each(|arg| self.visit_expr(arg)),
            "matches" | "assert_matches" => {
                let first = call.parse_body_with(|input: syn::parse::ParseStream| {
                    input.parse::<Expr>().and_then(|first| input.parse::<TokenStream>().map(|_| first))
                });
                first.iter().for_each(|first| self.visit_expr(first));
            }
            _ if is_one_of(&name, FORMATTERS) => {
                let format = args.iter().position(|arg| matches!(Literal::of(arg), Some((Literal::Text, _))));
                args.iter().skip(format.map_or(args.len(), |at| at + 1)).for_each(|arg| self.visit_expr(arg));
            }
            _ => {}
        }
    }

    fn visit_item(&mut self, _: &syn::Item) {}
    fn visit_pat(&mut self, _: &syn::Pat) {}
    fn visit_type(&mut self, _: &syn::Type) {}
    fn visit_attribute(&mut self, _: &syn::Attribute) {}
}
