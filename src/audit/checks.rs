//! What a test's code checks, as far as its text tells. In doubt, it checks a value.

use std::collections::HashMap;

use proc_macro2::{Delimiter, TokenTree};
use quote::ToTokens;
use syn::parse::Parser;
use syn::visit::{self, Visit};
use syn::{BinOp, Expr, Pat};

use super::code::{Code, Located};
use super::{is_one_of, speaks_of};
use crate::project::source::items::{Item, Kind};
use crate::project::source::{attrs, identifiers, last_name, macro_arguments};
use crate::text::one_line;

#[derive(Clone, Debug, PartialEq)]
pub enum Check {
    Value,
    /// Only that there is a value, as this assertion says.
    Present(String),
    /// Only its type, or that an `unwrap` gets through.
    Shape(String),
    /// That there is at least one.
    NotEmpty(String),
    /// It holds whatever the code does.
    Tautology(String),
    /// A check of a value that runs only for what this expression gives, which may be nothing.
    Guarded(String),
    /// That a call succeeds which has nothing else to report.
    Accepted,
}

/// Macros that cannot fail a test.
pub const INERT: &str = "print println eprint eprintln dbg format vec write writeln matches concat stringify env \
                         include_str include_bytes info debug trace warn error log json";
/// Methods that hand on what their receiver gave.
const ADAPTERS: &str = "iter into_iter iter_mut enumerate windows unwrap expect unwrap_or_default lines chars \
                        values keys filter map collect as_ref";
/// Words in the names of other crates' checking functions.
pub const CHECKERS: &str = "assert check verify expect ensure should must success failure stdout stderr quickcheck fail pass times case test";
const MOST_HELPERS: usize = 4;

pub fn of(code: &Code, test: Located) -> Vec<Check> {
    at_depth(code, test, 0)
}

fn at_depth(code: &Code, at: Located, depth: usize) -> Vec<Check> {
    let mut reader =
        Reader { code, at, depth, guard: None, bound: HashMap::new(), has_acted: false, checks: Vec::new() };
    reader.read(at.item);
    reader.checks
}

/// What one of the usual assertions compares, without its message.
pub fn operands(call: &syn::Macro) -> Option<Vec<Expr>> {
    let wanted = match last_name(&call.path).trim_start_matches("debug_").trim_start_matches("prop_") {
        "assert" => 1,
        "assert_eq" | "assert_ne" => 2,
        _ => return None,
    };
    Some(Vec::from_iter(macro_arguments(call)?.into_iter().take(wanted)))
}

struct Reader<'c> {
    code: &'c Code<'c>,
    at: Located<'c>,
    /// How many helpers deep.
    depth: usize,
    /// The result on which it hangs whether the present code runs.
    guard: Option<String>,
    /// What each variable was last set to, and whether it can change.
    bound: HashMap<String, (Expr, bool)>,
    /// Some statement has done more than bind a variable.
    has_acted: bool,
    checks: Vec<Check>,
}

impl<'c> Reader<'c> {
    fn read(&mut self, function: &Item) {
        match syn::Block::parse_within.parse2(function.body.clone()) {
            Ok(statements) => {
                statements.iter().for_each(|statement| self.visit_stmt(statement));
                // A test that returns a verdict, as a property does, or the result of its last call.
                if let Some(syn::Stmt::Expr(last, None)) = statements
                    .last()
                    .filter(|_| self.depth == 0 && function.signature.to_string().contains("->"))
                {
                    match identifiers(&function.signature).any(|word| word.ends_with("Result"))
                        && !words(last).starts_with("TestResult::")
                    {
                        true if words(last).starts_with("Ok") => {}
                        true => self.unwraps(last),
                        false => self.note(Check::Value),
                    }
                }
            }
            Err(_) => self.note(Check::Value),
        }
    }

    fn note(&mut self, check: Check) {
        self.checks.push(match (&self.guard, check) {
            (Some(guard), Check::Value) => Check::Guarded(guard.clone()),
            (_, check) => check,
        });
    }

    fn shown(&self, node: &impl ToTokens) -> String {
        one_line(self.at.unit.file.source.of(node), 60)
    }

    /// The expression behind a variable, a reference or a copy.
    fn origin<'e>(&'e self, expr: &'e Expr) -> &'e Expr {
        let mut expr = expr;
        for _ in 0..8 {
            expr = match expr {
                Expr::Reference(inner) => &inner.expr,
                Expr::Paren(inner) => &inner.expr,
                Expr::MethodCall(copy) if copy.method == "clone" => &copy.receiver,
                Expr::Path(_) => match self.bound.get(&words(expr)) {
                    Some((value, false)) => value,
                    _ => break,
                },
                _ => break,
            };
        }
        expr
    }

    /// The production functions that an expression's value comes from.
    fn callees(&self, expr: &Expr, depth: usize) -> Vec<Located<'c>> {
        let named =
            |name: String| Vec::from_iter(self.code.named(&name).filter(|found| found.item.is_production()));
        match self.origin(expr) {
            _ if depth > 20 => Vec::new(),
            Expr::Call(call) => match &*call.func {
                Expr::Path(path) => {
                    let owner =
                        path.path.segments.iter().rev().nth(1).map(|segment| segment.ident.to_string());
                    let owner = owner.filter(|name| name.starts_with(char::is_uppercase));
                    let mut all = named(last_name(&path.path));
                    all.retain(|found| found.item.around.owner == owner);
                    all
                }
                _ => Vec::new(),
            },
            Expr::MethodCall(call) if is_one_of(&call.method.to_string(), ADAPTERS) => {
                self.callees(&call.receiver, depth + 1)
            }
            Expr::MethodCall(call) => named(call.method.to_string()),
            Expr::Await(inner) => self.callees(&inner.base, depth + 1),
            Expr::Try(inner) => self.callees(&inner.expr, depth + 1),
            Expr::Field(inner) => self.callees(&inner.base, depth + 1),
            _ => Vec::new(),
        }
    }

    /// Where success is all that a function can report, success is its value.
    fn shape(&self, subject: &Expr, shown: String) -> Check {
        let gives_nothing = |found: &Located| {
            let signature = words(&found.item.signature);
            let returned = signature.rsplit_once("->").map_or("", |(_, returned)| returned);
            returned.contains("<()") || returned.ends_with("fmt::Result")
        };
        if self.callees(subject, 0).iter().any(gives_nothing) { Check::Value } else { Check::Present(shown) }
    }

    /// Most unwraps are set-up, so none is the check of a value.
    fn unwraps(&mut self, subject: &Expr) {
        // A thread that ends and a message that arrives are what such a test waits for.
        let is_awaited =
            matches!(subject, Expr::MethodCall(call) if speaks_of(&call.method.to_string(), "join recv"));
        match self.shape(subject, format!("that `{}` succeeds", self.shown(subject))) {
            Check::Present(words) if !is_awaited => {
                self.checks.extend((self.depth == 0).then_some(Check::Shape(words)))
            }
            _ => self.note(Check::Accepted),
        }
    }

    fn condition(&self, expr: &Expr) -> Check {
        let shown = format!("`{}`", self.shown(expr));
        let is_size = |expr: &Expr| words(self.origin(expr)).ends_with(".len()");
        match self.origin(expr) {
            Expr::Lit(_) if words(expr) == "true" => Check::Tautology(shown),
            Expr::MethodCall(call) if call.method == "is_ok" || call.method == "is_some" => {
                self.shape(&call.receiver, shown)
            }
            Expr::MethodCall(call) if call.method == "is" && call.turbofish.is_some() => Check::Shape(shown),
            Expr::MethodCall(call) if call.method == "all" && !self.callees(&call.receiver, 0).is_empty() => {
                Check::Guarded(self.shown(&call.receiver))
            }
            Expr::Unary(not) => match &*not.expr {
                Expr::MethodCall(call) if call.method == "is_empty" => Check::NotEmpty(shown),
                Expr::MethodCall(call) if call.method == "is_err" || call.method == "is_none" => {
                    self.shape(&call.receiver, shown)
                }
                _ => Check::Value,
            },
            Expr::Macro(call) if call.mac.path.is_ident("matches") => match macro_arguments(&call.mac) {
                Some(parts)
                    if parts.len() == 2
                        && ["Ok(_)", "Some(_)", "Ok(..)", "Some(..)"]
                            .contains(&words(&parts[1]).as_str()) =>
                {
                    self.shape(&parts[0], shown)
                }
                _ => Check::Value,
            },
            Expr::Binary(both) => match (both.op, words(&both.right).as_str()) {
                (BinOp::Eq(_), _) => self.equality(&both.left, &both.right),
                (BinOp::Gt(_) | BinOp::Ne(_), "0") | (BinOp::Ge(_), "1") if is_size(&both.left) => {
                    Check::NotEmpty(shown)
                }
                (BinOp::Ge(_), "0") if is_size(&both.left) => Check::Tautology(shown),
                (BinOp::And(_), _) => match self.condition(&both.left) {
                    Check::Present(_) | Check::Shape(_) | Check::Tautology(_) => self.condition(&both.right),
                    _ => Check::Value,
                },
                (BinOp::Or(_), right) => {
                    let left = words(&both.left);
                    let opposites = [
                        left.replace("is_ok", "is_err"),
                        left.replace("is_some", "is_none"),
                        format!("!{left}"),
                    ];
                    if right == "true" || opposites.iter().any(|opposite| opposite == right) {
                        Check::Tautology(shown)
                    } else {
                        Check::Value
                    }
                }
                _ => Check::Value,
            },
            _ => Check::Value,
        }
    }

    fn equality(&self, left: &Expr, right: &Expr) -> Check {
        let (a, b) = (self.origin(left), self.origin(right));
        // The same call gives another value once something has changed in between.
        let is_read_twice = [left, right].iter().any(|side| matches!(side, Expr::Path(_)))
            && words(left) != words(right)
            && !matches!(a, Expr::Lit(_))
            && self.may_change(a);
        let names_a_type =
            |side| identifiers(side).any(|word| word == "TypeId" || word.starts_with("type_name"));
        match words(b).as_str() {
            same if same == words(a) && !is_read_twice => {
                Check::Tautology(format!("`{}` with `{}`", self.shown(left), self.shown(right)))
            }
            "true" => self.condition(left),
            _ if names_a_type(a) => Check::Shape("a type".to_owned()),
            _ => Check::Value,
        }
    }

    /// A method may keep state, and so may what a function is lent or what it reads by itself.
    fn may_change(&self, expr: &Expr) -> bool {
        let is_fixed = |argument: &Expr| match argument {
            Expr::Reference(lent) => {
                lent.mutability.is_none()
                    && self.bound.get(&words(&lent.expr)).is_some_and(|(_, is_mutable)| !is_mutable)
                    && !self.has_acted
            }
            other => matches!(self.origin(other), Expr::Lit(_)),
        };
        !matches!(expr, Expr::Call(call) if !call.args.is_empty() && call.args.iter().all(is_fixed))
    }

    fn under(&mut self, result: &Expr, read: impl FnOnce(&mut Self)) {
        let is_listing = identifiers(self.origin(result)).any(|word| word == "read_dir" || word == "glob");
        let is_fixed = |found: &Located| {
            words(&found.item.signature).rsplit("->").next().is_some_and(|ty| ty.starts_with('['))
        };
        let is_each_variant = words(result).ends_with("::iter()");
        let may_be_empty =
            is_listing || (!is_each_variant && self.callees(result, 0).iter().any(|found| !is_fixed(found)));
        let outer = self.guard.clone();
        self.guard = outer.clone().or(may_be_empty.then(|| self.shown(result)));
        read(self);
        self.guard = outer;
    }

    fn calls(&mut self, name: &str) {
        let (ours, others): (Vec<_>, Vec<_>) = self
            .code
            .named(name)
            .filter(|found| !found.item.is_test())
            .partition(|found| found.unit.package.id == self.at.unit.package.id);
        let asserts = |found: &Located| identifiers(&found.item.body).any(|word| word.starts_with("assert"));
        let is_checker = match ours.is_empty() {
            true => speaks_of(name, CHECKERS) || others.iter().any(asserts),
            false => speaks_of(name, "assert") && self.code.helpers(name, self.at.unit).is_empty(),
        };
        if is_checker {
            self.note(Check::Value);
        }
    }

    /// A helper may be handed to another function as well as called.
    fn mentions(&mut self, name: &str) {
        let helpers = self.code.helpers(name, self.at.unit);
        if self.depth == MOST_HELPERS && !helpers.is_empty() {
            return self.note(Check::Value);
        }
        for helper in helpers.into_iter().filter(|helper| helper.item.kind == Kind::Function) {
            // A generic function with no body is the compiler's to check.
            if helper.item.body.is_empty() && !words(&helper.item.signature).starts_with("()") {
                self.note(Check::Value);
            }
            at_depth(self.code, helper, self.depth + 1).into_iter().for_each(|check| self.note(check));
        }
    }
}

/// Its text with no space between the tokens. A literal keeps its own.
fn words(node: &impl ToTokens) -> String {
    let spell = |token| match token {
        TokenTree::Group(group) => {
            let (open, close) = match group.delimiter() {
                Delimiter::Parenthesis => ("(", ")"),
                Delimiter::Bracket => ("[", "]"),
                Delimiter::Brace => ("{", "}"),
                Delimiter::None => ("", ""),
            };
            format!("{open}{}{close}", words(&group.stream()))
        }
        leaf => leaf.to_string(),
    };
    node.to_token_stream().into_iter().map(spell).collect()
}

impl Visit<'_> for Reader<'_> {
    fn visit_local(&mut self, local: &syn::Local) {
        visit::visit_local(self, local);
        let pattern = if let Pat::Type(typed) = &local.pat { &*typed.pat } else { &local.pat };
        let value = local.init.as_ref().map(|init| self.origin(&init.expr).clone());
        identifiers(pattern).for_each(|name| drop(self.bound.remove(&name)));
        if let (Pat::Ident(name), Some(value)) = (pattern, value) {
            self.bound.insert(name.ident.to_string(), (value, name.mutability.is_some()));
        }
    }

    fn visit_stmt(&mut self, statement: &syn::Stmt) {
        visit::visit_stmt(self, statement);
        self.has_acted |= matches!(statement, syn::Stmt::Expr(..));
    }

    fn visit_item_fn(&mut self, function: &syn::ItemFn) {
        if function.block.stmts.is_empty()
            && !function.sig.inputs.is_empty() | !function.sig.generics.params.is_empty()
        {
            self.note(Check::Value);
        }
        self.visit_block(&function.block);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        let name = last_name(&call.path);
        let parts = operands(call);
        match parts.as_deref() {
            Some([condition]) => self.note(self.condition(condition)),
            Some([left, right]) if name.ends_with("_eq") => self.note(self.equality(left, right)),
            Some([left, right]) if words(right) == "None" => {
                self.note(self.shape(left, format!("that `{}` is something", self.shown(left))))
            }
            Some([left, right]) if words(right) == "0" && words(left).ends_with(".len()") => {
                self.note(Check::NotEmpty(format!("that `{}` is not 0", self.shown(left))))
            }
            _ if is_one_of(&name, INERT) => {}
            _ => self.note(Check::Value),
        }
        macro_arguments(call).iter().flatten().for_each(|argument| self.visit_expr(argument));
    }

    fn visit_expr(&mut self, expr: &Expr) {
        match expr {
            Expr::ForLoop(each) => {
                self.visit_expr(&each.expr);
                return self.under(&each.expr, |reader| reader.visit_block(&each.body));
            }
            Expr::If(syn::ExprIf { cond, then_branch: body, else_branch: None, .. })
            | Expr::While(syn::ExprWhile { cond, body, .. })
                if let Expr::Let(binding) = &**cond
                    && !identifiers(body).any(|word| word == "panic" || word == "return") =>
            {
                self.visit_expr(&binding.expr);
                return self.under(&binding.expr, |reader| reader.visit_block(body));
            }
            // It ends only once the code has given what it waits for.
            Expr::While(wait) if !matches!(*wait.cond, Expr::Let(_)) && wait.body.stmts.is_empty() => {
                self.note(Check::Accepted)
            }
            Expr::MethodCall(call) if call.method == "for_each" => {
                self.visit_expr(&call.receiver);
                return self.under(&call.receiver, |reader| {
                    call.args.iter().for_each(|action| reader.visit_expr(action))
                });
            }
            Expr::MethodCall(call) if call.method == "unwrap" || call.method == "expect" => {
                self.unwraps(&call.receiver)
            }
            Expr::MethodCall(call) if call.method == "unwrap_err" || call.method == "err" => {
                self.note(Check::Value)
            }
            Expr::MethodCall(call) => {
                self.calls(&call.method.to_string());
                self.mentions(&call.method.to_string())
            }
            // Its docs say that it refuses bad arguments by a panic, and the test says that these are good.
            Expr::Call(_)
                if self
                    .callees(expr, 0)
                    .iter()
                    .any(|callee| attrs::announces_panic(&attrs::docs(&callee.item.attrs))) =>
            {
                self.note(Check::Accepted)
            }
            Expr::Try(attempt) => self.unwraps(&attempt.expr),
            Expr::Return(exit) if exit.expr.as_ref().is_some_and(|value| words(value).starts_with("Err")) => {
                self.note(Check::Value)
            }
            Expr::Call(call)
                if let Expr::Path(path) = &*call.func
                    && last_name(&path.path).starts_with(char::is_lowercase) =>
            {
                self.calls(&last_name(&path.path))
            }
            Expr::Path(path) if !self.bound.contains_key(&words(path)) => {
                self.mentions(&last_name(&path.path))
            }
            _ => {}
        }
        visit::visit_expr(self, expr);
    }
}
