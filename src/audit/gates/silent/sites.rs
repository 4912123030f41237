//! Finds, by its text, where a function may drop an error.

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::parse::{ParseStream, Parser};
use syn::visit::{self, Visit};
use syn::{Expr, Pat, Stmt};

use crate::audit::code::{Code, Located};
use crate::audit::{is_one_of, speaks_of};
use crate::project::source::items::{File, Item};
use crate::project::source::{Import, attrs, bare_span, identifiers, last_name, span, type_name};
use crate::text::Span;

/// Calls of other crates whose error says only that the other side is gone, that a wish was not granted, or nothing.
const HARMLESS: &str = "send try_send unbounded_send blocking_send recv try_recv kill kill_process kill_process_group wait print setrlimit remove_dir \
                        try_init binary_search compare_exchange compare_exchange_weak fetch_update";

const LOGS: &str = "print println log error warn info debug trace event";

/// Words in the name of something that sends to another machine, and so is no channel.
const SENDS_AWAY: &str = "socket sock udp mailer smtp transport";

/// Words in the name of a channel's sending end, wherever its messages go next.
const SENDERS: &str = "tx sender";

/// A place that may drop an error.
pub struct Site {
    pub span: Span,
    /// Where the value ends, which a block does before the statement.
    pub value_end: usize,
    /// What keeps the compiler from speaking.
    pub cover: Option<Span>,
    /// The text alone shows that it is an error.
    pub is_certain: bool,
    /// It lies among a macro's arguments.
    pub is_in_macro: bool,
    /// Where its own attributes start.
    pub start: usize,
    /// The predicates of its own `#[cfg]`s.
    pub cfgs: Vec<String>,
}

/// The `Write` traits that a file imports outside its tests.
#[derive(Clone, Copy, Default)]
pub struct Writers {
    fmt: bool,
    io: bool,
}

impl Writers {
    pub fn of(file: &File) -> Self {
        let mut writers = Self::default();
        writers.visit_file(&file.source.syntax);
        writers
    }
}

impl Visit<'_> for Writers {
    fn visit_item(&mut self, item: &syn::Item) {
        if !attrs::is_test_code(&attrs::of(item)) {
            visit::visit_item(self, item);
        }
    }

    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        for import in Import::all_in(item) {
            let has = |name: &str| import.segments.iter().any(|segment| segment == name);
            if import.is_glob || has("Write") {
                self.fmt |= has("fmt");
                self.io |= has("io");
            }
        }
    }
}

pub fn of(code: &Code, file: &File, writers: Writers, function: &Item) -> Vec<Site> {
    // A destructor has nowhere to return an error to, and docs may give the reason for a whole function.
    let docs = attrs::docs(&function.attrs);
    let is_explained = speaks_of(&docs, "effort failing")
        || (speaks_of(&docs, "ignore ignored ignoring") && speaks_of(&docs, "error failure"));
    let mut finder = Finder { code, file, writers, function, is_in_macro: false, sites: Vec::new() };
    if function.around.implements.as_deref() != Some("Drop") && !is_explained {
        finder.read(function.body.clone());
    }
    finder.sites
}

struct Finder<'f> {
    code: &'f Code<'f>,
    file: &'f File,
    writers: Writers,
    function: &'f Item,
    is_in_macro: bool,
    sites: Vec<Site>,
}

impl Finder<'_> {
    /// Reads tokens as statements, or else each group among them, such as an arm of `select!`.
    fn read(&mut self, tokens: TokenStream) {
        let block = |input: ParseStream| {
            input.call(syn::Attribute::parse_inner)?;
            syn::Block::parse_within(input)
        };
        match block.parse2(tokens.clone()) {
            Ok(statements) => statements.iter().for_each(|statement| self.visit_stmt(statement)),
            Err(_) => {
                for token in tokens {
                    if let TokenTree::Group(group) = token {
                        self.read(group.stream());
                    }
                }
            }
        }
    }

    /// None if the code gives a reason.
    fn site(&self, node: &impl ToTokens, is_certain: bool) -> Option<Site> {
        let (whole, span) = (span(node), bare_span(node));
        let code = &self.file.source.text[whole.clone()];
        let has_reason =
            [whole.start, whole.end].iter().any(|at| self.file.comments_at(*at).lines().any(is_reason))
                || (is_certain && (code.contains("//") || code.contains("/*")))
                || code[..span.start - whole.start].contains("reason");
        let attributes = attrs::of(node);
        (!has_reason && !attrs::is_test_code(&attributes)).then(|| Site {
            value_end: span.end,
            span,
            cover: None,
            is_certain,
            is_in_macro: self.is_in_macro,
            start: whole.start,
            cfgs: attrs::cfgs(&attributes).collect(),
        })
    }

    fn add_certain(&mut self, node: &impl ToTokens) {
        self.sites.extend(self.site(node, true));
    }

    fn drops(&mut self, statement: &Stmt, value: &Expr, cover: Option<Span>) {
        if self.may_fail(value) {
            let mut inner = value;
            while let Expr::Block(syn::ExprBlock { block, .. }) | Expr::Unsafe(syn::ExprUnsafe { block, .. }) =
                inner
                && let Some(last) = tail(block)
            {
                inner = last;
            }
            let site = self.site(statement, false);
            self.sites.extend(site.map(|site| Site { cover, value_end: span(inner).end, ..site }));
        }
    }

    /// Whether the value may be that of a call whose error matters.
    fn may_fail(&self, value: &Expr) -> bool {
        let in_block = |block| tail(block).is_some_and(|last| self.may_fail(last));
        match value {
            Expr::Call(_) | Expr::MethodCall(_) | Expr::Macro(_) | Expr::Await(_) => !self.is_harmless(value),
            Expr::Block(syn::ExprBlock { block, .. }) | Expr::Unsafe(syn::ExprUnsafe { block, .. }) => {
                in_block(block)
            }
            Expr::If(branch) => {
                in_block(&branch.then_branch)
                    || branch.else_branch.iter().any(|(_, other)| self.may_fail(other))
            }
            Expr::Match(choice) => choice.arms.iter().any(|arm| self.may_fail(&arm.body)),
            _ => false,
        }
    }

    fn is_harmless(&self, value: &Expr) -> bool {
        let is_terminal = |node: &dyn ToTokens| identifiers(&node).any(|name| self.names_the_terminal(&name));
        match value {
            Expr::Await(wait) => self.is_harmless(&wait.base),
            Expr::MethodCall(call)
                if call.method == "try_for_each"
                    && let Some(Expr::Path(each)) = call.args.first() =>
            {
                self.is_foreign_and_harmless(&last_name(&each.path), false)
            }
            Expr::MethodCall(call) if call.method == "ok" => self.is_harmless(&call.receiver),
            Expr::MethodCall(call) => {
                let method = call.method.to_string();
                let is_handled = ["inspect_err", "map_err", "or_else"].contains(&method.as_str())
                    && LOGS
                        .split(' ')
                        .any(|name| call.args.to_token_stream().to_string().contains(&format!("{name} !")));
                let is_output = method == "flush" || method.starts_with("write");
                let is_request = method == "send"
                    && (call.args.is_empty()
                        || identifiers(&call.receiver)
                            .last()
                            .is_some_and(|name| speaks_of(&name, SENDS_AWAY) && !speaks_of(&name, SENDERS)));
                let fills_a_cell = method == "set"
                    && ["OnceCell", "OnceLock"].iter().any(|cell| self.file.source.text.contains(cell));
                (self.is_foreign_and_harmless(&method, true) && !is_request)
                    || fills_a_cell
                    || is_handled
                    || (is_output && (is_terminal(&call.receiver) || self.writes_text(&method)))
            }
            Expr::Call(call) => {
                identifiers(&call.func).last().is_some_and(|name| self.is_foreign_and_harmless(&name, false))
            }
            Expr::Macro(call) if last_name(&call.mac.path).starts_with("write") => {
                let sink = Vec::from_iter(
                    call.mac.tokens.clone().into_iter().take_while(|token| token.to_string() != ","),
                );
                sink.iter().any(|token| is_terminal(token)) || self.writes_text("write_str")
            }
            _ => false,
        }
    }

    /// Itself, or as a variable that was set to it.
    fn names_the_terminal(&self, name: &str) -> bool {
        let body = self.file.source.of(&self.function.body);
        let value = body.split(';').find(|statement| {
            ["let ", "let mut "].iter().any(|start| statement.contains(&format!("{start}{name}")))
        });
        speaks_of(name, "stdout stderr") || value.is_some_and(|value| speaks_of(value, "stdout stderr"))
    }

    fn is_foreign_and_harmless(&self, name: &str, is_method: bool) -> bool {
        let is_ours =
            |found: Located| found.item.is_production() && found.item.around.owner.is_some() == is_method;
        is_one_of(name, HARMLESS) && !self.code.named(name).any(is_ours)
    }

    /// Writing to a `String` cannot fail, but a formatter's error must be handed on.
    fn writes_text(&self, method: &str) -> bool {
        let names_string = identifiers(&self.function.body)
            .chain(identifiers(&self.function.signature))
            .any(|word| word == "String");
        ["write_str", "write_char", "write_fmt"].contains(&method)
            && !identifiers(&self.function.signature).any(|word| word == "Formatter")
            && self.writers.fmt
            && (names_string || !self.writers.io)
    }

    /// `_`, or a name such as `_result` that only quiets the compiler.
    fn is_discarded(&self, pattern: &Pat) -> bool {
        match pattern {
            Pat::Wild(_) => true,
            Pat::Ident(name) => {
                let name = name.ident.to_string();
                ["_r", "_res", "_result", "_ret", "_err", "_ignore", "_ignored", "_unused", "_ok"]
                    .contains(&name.as_str())
                    && identifiers(&self.function.body).filter(|word| *word == name).count() == 1
            }
            _ => false,
        }
    }
}

/// A function's docs are none, and a waiver is listed as one.
fn is_reason(comment: &str) -> bool {
    !comment.starts_with("///") && !comment.contains("crucible: allow")
}

/// `Err(_)`, whatever it binds.
fn is_any_error(pattern: &Pat) -> bool {
    matches!(pattern, Pat::TupleStruct(error) if last_name(&error.path) == "Err"
    && error.elems.iter().all(|part| match part {
        Pat::Ident(name) => !name.ident.to_string().starts_with(char::is_uppercase),
        other => matches!(other, Pat::Wild(_) | Pat::Rest(_)),
    }))
}

fn does_nothing(body: &impl ToTokens) -> bool {
    let words = body.to_token_stream().to_string();
    ["", "continue"].contains(&words.trim_matches(|c: char| "{}(); ".contains(c)))
}

/// The expression that gives a block its value.
fn tail(block: &syn::Block) -> Option<&Expr> {
    if let Some(Stmt::Expr(last, None)) = block.stmts.last() { Some(last) } else { None }
}

impl Visit<'_> for Finder<'_> {
    fn visit_macro(&mut self, call: &syn::Macro) {
        // These hold code that is not run here.
        if !speaks_of(&last_name(&call.path), "quote stringify rules") {
            let outer = std::mem::replace(&mut self.is_in_macro, true);
            self.read(call.tokens.clone());
            self.is_in_macro = outer;
        }
    }

    fn visit_stmt(&mut self, statement: &Stmt) {
        let before = |value: &Expr| Some(bare_span(statement).start..span(value).start);
        match statement {
            Stmt::Local(syn::Local { pat, init: Some(init), .. }) => match pat {
                Pat::Type(typed)
                    if self.is_discarded(&typed.pat)
                        && type_name(&typed.ty) == "Result"
                        && !self.is_harmless(&init.expr) =>
                {
                    self.add_certain(statement)
                }
                _ if self.is_discarded(pat) => self.drops(statement, &init.expr, before(&init.expr)),
                _ => {}
            },
            Stmt::Expr(Expr::Assign(assign), Some(_)) if matches!(*assign.left, Expr::Infer(_)) => {
                self.drops(statement, &assign.right, before(&assign.right))
            }
            Stmt::Expr(Expr::Call(call), Some(_))
                if identifiers(&call.func).last().is_some_and(|name| name == "drop")
                    && call.args.len() == 1
                    && !call.args.trailing_punct() =>
            {
                self.drops(statement, &call.args[0], Some(span(&call.func)))
            }
            Stmt::Expr(value, Some(_)) => self.drops(statement, value, None),
            Stmt::Macro(call) => self.drops(
                statement,
                &syn::ExprMacro { attrs: Vec::new(), mac: call.mac.clone() }.into(),
                None,
            ),
            _ => {}
        }
        visit::visit_stmt(self, statement);
    }

    fn visit_expr(&mut self, expr: &Expr) {
        match expr {
            Expr::Match(choice) if !self.is_harmless(&choice.expr) => {
                let arms = choice
                    .arms
                    .iter()
                    .filter(|arm| arm.guard.is_none() && is_any_error(&arm.pat) && does_nothing(&arm.body));
                arms.for_each(|arm| self.add_certain(arm));
            }
            Expr::If(branch) if does_nothing(&branch.then_branch) => match &*branch.cond {
                Expr::Let(binding) if is_any_error(&binding.pat) && !self.is_harmless(&binding.expr) => {
                    self.add_certain(branch)
                }
                Expr::MethodCall(call)
                    if call.method == "is_err"
                        && branch.then_branch.stmts.is_empty()
                        && !self.is_harmless(&call.receiver) =>
                {
                    self.add_certain(branch)
                }
                _ => {}
            },
            _ => {}
        }
        visit::visit_expr(self, expr);
    }
}
