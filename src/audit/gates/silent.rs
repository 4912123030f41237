//! `silent-errors`: a `Result` that is dropped with no log, return or stated reason.
//!
//! The compiler knows the types. With each `let _ =` blanked in the scratch copy, its lint names the results.

use anyhow::Result;
use quote::ToTokens;
use syn::parse::Parser;
use syn::visit::{self, Visit};
use syn::{Expr, Pat, Stmt};

use crate::audit::code::{Code, Located};
use crate::audit::{Examination, is_one_of, speaks_of};
use crate::build::Diagnostic;
use crate::project::Suite;
use crate::project::source::items::{File, Item};
use crate::project::source::{attrs, bare_span, identifiers, last_name, span, type_name};
use crate::run::Job;
use crate::runner::cargo::Survey;
use crate::store::Rule;
use crate::text;
use crate::text::Span;

const LINTS: [&str; 2] = ["unused_must_use", "clippy::unused_result_ok"];
/// Calls of other crates whose error says only that the other side is gone, that a wish was not granted, or nothing.
const HARMLESS: &str = "send try_send unbounded_send blocking_send recv try_recv kill kill_process kill_process_group wait print setrlimit remove_dir \
                        try_init binary_search compare_exchange compare_exchange_weak fetch_update";

const LOGS: &str = "print println log error warn info debug trace event";

/// A place that may drop an error.
struct Site<'f> {
    function: &'f Item,
    span: Span,
    /// What keeps the compiler from speaking.
    cover: Option<Span>,
    /// The text alone shows that it is an error.
    is_certain: bool,
}

pub fn examine(code: &Code, suite: &Suite, job: &Job) -> Result<Examination> {
    job.progress.stage("Running clippy", None);
    let mut seen = Examination::default();
    let mut files = Vec::new();
    for file in code.files().map(|unit| &unit.file) {
        let mut sites = Vec::new();
        for function in file.items.iter().filter(|item| item.is_production()) {
            seen.examined += 1;
            // A destructor has nowhere to return an error to, and docs may give the reason for a whole function.
            let is_explained = {
                let docs = attrs::docs(&function.attrs);
                speaks_of(&docs, "effort failing")
                    || (speaks_of(&docs, "ignore ignored ignoring") && speaks_of(&docs, "error failure"))
            };
            if function.around.implements.as_deref() != Some("Drop") && !is_explained {
                let mut finder = Finder { code, file, function, sites: &mut sites };
                let statements = syn::Block::parse_within.parse2(function.body.clone());
                statements.iter().flatten().for_each(|statement| finder.visit_stmt(statement));
            }
        }
        files.push((file, sites));
    }
    let uncovered = files.iter().filter(|(_, sites)| sites.iter().any(|site| site.cover.is_some())).map(
        |(file, sites)| {
            let blanks = sites
                .iter()
                .filter_map(|site| site.cover.clone())
                .map(|cover| (cover.clone(), " ".repeat(cover.len())));
            (file.path().to_owned(), text::splice(&file.source.text, blanks))
        },
    );
    let said =
        Survey::open(code.workspace, suite, job.jobs, job.progress)?.lint(uncovered.collect(), &LINTS)?;

    for (file, sites) in &files {
        let places = said
            .iter()
            .filter(|said| is_about_a_result(said))
            .flat_map(|said| said.places_in(file.path()).filter(|place| place.primary));
        let places = Vec::from_iter(places.map(|place| &place.span));
        // A statement holds the others that lie in its closures and blocks.
        let is_named = |site: &Site| {
            places.iter().any(|place| text::contains(&site.span, place) && place.end + 2 >= site.span.end)
        };
        for site in sites.iter().filter(|site| site.is_certain || is_named(site)) {
            let code = text::one_line(&file.source.text[site.span.clone()], 80);
            let (place, name) = ((file.path(), file.source.line(site.span.start)), site.function.path());
            seen.find(
                Rule::DroppedResult,
                place,
                &format!("{name} {code}"),
                format!("`{name}` drops an error: {code}"),
            );
        }
    }
    Ok(seen.or_unjudged("there is no function outside the tests"))
}

fn is_about_a_result(said: &Diagnostic) -> bool {
    said.lint() == Some(LINTS[1])
        || (said.lint() == Some(LINTS[0]) && said.message.contains("Result` that must be used"))
}

struct Finder<'f, 's> {
    code: &'f Code<'f>,
    file: &'f File,
    function: &'f Item,
    sites: &'s mut Vec<Site<'f>>,
}

impl Finder<'_, '_> {
    fn add(&mut self, node: &impl ToTokens, cover: Option<Span>, is_certain: bool) {
        let (whole, span) = (span(node), bare_span(node));
        let code = &self.file.source.text[whole.clone()];
        let has_reason =
            [whole.start, whole.end].iter().any(|at| self.file.comments_at(*at).lines().any(is_reason))
                || (is_certain && (code.contains("//") || code.contains("/*")))
                || code[..span.start - whole.start].contains("reason");
        if !has_reason {
            self.sites.push(Site { function: self.function, span, cover, is_certain });
        }
    }

    fn drops(&mut self, statement: &Stmt, value: &Expr, cover: Option<Span>) {
        let is_computed =
            matches!(value, Expr::Call(_) | Expr::MethodCall(_) | Expr::Macro(_) | Expr::Await(_));
        if is_computed && !self.is_harmless(value) {
            self.add(statement, cover, false);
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
                let is_request = method == "send" && call.args.is_empty();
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
        let imports = self.file.production.concat();
        let has = |module: &str| {
            let mut uses = imports.split(';').filter(|entry| entry.contains("use"));
            uses.any(|entry| entry.contains(&format!("{module}::")) && entry.contains("Write"))
        };
        let names_string = identifiers(&self.function.body)
            .chain(identifiers(&self.function.signature))
            .any(|word| word == "String");
        ["write_str", "write_char", "write_fmt"].contains(&method)
            && !identifiers(&self.function.signature).any(|word| word == "Formatter")
            && has("fmt")
            && (names_string || !has("io"))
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

impl Visit<'_> for Finder<'_, '_> {
    fn visit_stmt(&mut self, statement: &Stmt) {
        let before = |value: &Expr| Some(bare_span(statement).start..span(value).start);
        match statement {
            Stmt::Local(syn::Local { pat, init: Some(init), .. }) => match pat {
                Pat::Type(typed)
                    if self.is_discarded(&typed.pat)
                        && type_name(&typed.ty) == "Result"
                        && !self.is_harmless(&init.expr) =>
                {
                    self.add(statement, None, true)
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
                arms.for_each(|arm| self.add(arm, None, true));
            }
            Expr::If(branch) if does_nothing(&branch.then_branch) && branch.then_branch.stmts.is_empty() => {
                match &*branch.cond {
                    Expr::Let(binding) if is_any_error(&binding.pat) && !self.is_harmless(&binding.expr) => {
                        self.add(branch, None, true)
                    }
                    Expr::MethodCall(call)
                        if call.method == "is_err" && !self.is_harmless(&call.receiver) =>
                    {
                        self.add(branch, None, true)
                    }
                    _ => {}
                }
            }
            _ => {}
        }
        visit::visit_expr(self, expr);
    }
}
