//! Finds a host for each of another tool's mutants, so that they are judged like our own.

pub(super) mod defect;
pub(super) mod list;
mod stale;

use std::collections::{BTreeSet, HashMap, HashSet};

use anyhow::Result;
use list::{Foreign, Listed};
use stale::STALE;
use syn::Expr;
use syn::visit::{self, Visit};

use super::operators::plant::{Change, Planter, Spot};
use super::operators::walk::{Planted, Walker};
use super::operators::{Context, walk};
use super::{Doubt, Generation, Host, Mutant, Operator, Origin};
use crate::error::refuse;
use crate::project::source::{Source, attrs, bare_span, identifiers, parse_file, span};
use crate::text;
use crate::text::{Span, contains};

pub fn import(source: &Source, listed: &Listed) -> Result<Planted> {
    stale::require_fresh(source, listed)?;
    walk::require_few(source, listed.mutants.len())?;

    let mut planter = Walker::over(source, Context::default(), true)?;
    let own = std::mem::take(&mut planter.mutants);
    let importer = Importer {
        source,
        own: own.iter().map(|mutant| ((mutant.span.clone(), mutant.replacement.trim()), mutant)).collect(),
        spots: Spots::taken_from(&mut planter),
        shapes: Shapes::of(source),
        tests: attrs::test_spans(&source.syntax),
        replaces_nodes: listed.replaces_nodes,
    };
    let mut mutants = listed
        .mutants
        .iter()
        .map(|foreign| importer.adopt(&mut planter, foreign))
        .collect::<Result<Vec<_>>>()?;
    mutants.sort_by_key(|mutant| mutant.span.start);
    Ok(Planted { mutants, functions: planter.functions, unmutated: Vec::new() })
}

/// Outer ones first.
struct Spots(Vec<Spot>);

impl Spots {
    fn taken_from(planter: &mut Planter) -> Self {
        let mut spots = planter.spots.take().unwrap_or_default();
        spots.sort_by_key(|spot| (spot.span.start, std::cmp::Reverse(spot.span.end)));
        Self(spots)
    }

    /// The innermost.
    fn around(&self, span: &Span) -> Option<&Spot> {
        let before = &self.0[..self.0.partition_point(|spot| spot.span.start <= span.start)];
        before.iter().rfind(|spot| contains(&spot.span, span))
    }
}

struct Importer<'a> {
    source: &'a Source,
    own: HashMap<(Span, &'a str), &'a Mutant>,
    spots: Spots,
    shapes: Shapes,
    tests: Vec<Span>,
    replaces_nodes: bool,
}

impl Importer<'_> {
    fn adopt(&self, planter: &mut Planter, foreign: &Foreign) -> Result<Mutant> {
        let Some(span) = foreign.place.span_in(self.source) else {
            refuse!("the mutant `{}` lies outside {}. {STALE}", foreign.id, self.source.path)
        };
        let (span, replacement) = self.as_text(span, foreign.replacement.clone().unwrap_or_default());
        let mut mutant = match self.own.get(&(span.clone(), replacement.trim())) {
            Some(&own) => own.clone(),
            None => self.hosted(planter, span, &replacement),
        };
        (mutant.id, mutant.origin, mutant.since) = (foreign.id.clone(), Origin::Imported, Generation::FIRST);
        if let Some(words) = &foreign.change {
            mutant.change = text::one_line(words, 120);
        }
        let why = if foreign.replacement.is_none() {
            Some("the list does not say what it is replaced with")
        } else if replacement.contains("gamma_rt::") {
            Some("its replacement calls cargo-gamma's own run-time")
        } else if self.tests.iter().any(|tests| contains(tests, &mutant.span)) {
            Some("it is in test code")
        } else if self.replaces_nodes
            && mutant.host == Host::OwnBuild
            && !self.parses(&mutant, &Host::OwnBuild)
        {
            Some("its replacement is not plain Rust")
        } else {
            None
        };
        mutant.skip = mutant.skip.or(why.map(str::to_owned));
        Ok(mutant)
    }

    /// The edit of the text that means what the other tool means.
    fn as_text(&self, span: Span, replacement: String) -> (Span, String) {
        let binds_loosely = || {
            let parsed = syn::parse_str(&replacement);
            matches!(
                parsed,
                Ok(Expr::Binary(_) | Expr::Cast(_) | Expr::Range(_) | Expr::Unary(_) | Expr::Assign(_))
            )
        };
        let is_mark = |c: char| "+-*/%&|^<>=!".contains(c);
        match self.shapes.bodies.get(&span) {
            Some(statements) => {
                let inside = replacement.trim().strip_prefix('{').and_then(|rest| rest.strip_suffix('}'));
                (statements.clone(), inside.map_or(replacement.as_str(), str::trim).to_owned())
            }
            _ if self.replaces_nodes
                && self.shapes.operands.contains(&span)
                && parse_file(&in_function(&replacement)).is_ok()
                && binds_loosely() =>
            {
                (span, format!("({replacement})"))
            }
            // `a*&b` must not become `a&&b`.
            _ if replacement.ends_with(is_mark) && self.source.text[span.end..].starts_with(is_mark) => {
                (span, replacement + " ")
            }
            _ => (span, replacement),
        }
    }

    /// At the narrowest host where it is valid Rust.
    fn hosted(&self, planter: &mut Planter, span: Span, replacement: &str) -> Mutant {
        let spot = self.spots.around(&span);
        planter.scope = spot.map(|spot| spot.scope.clone()).unwrap_or_default();
        let is_whole = spot.is_some_and(|spot| spot.scope.item.body.as_ref() == Some(&span))
            && !replacement.contains(';');
        let operator = if is_whole { Operator::Result } else { Operator::Imported };
        let host = spot.map_or(Host::OwnBuild, |spot| spot.host.clone());
        let mut mutant =
            planter.mutant(planter.words(&span, replacement), Change { operator, span, replacement, host });

        let body = mutant.item.body.clone().filter(|body| {
            contains(body, &mutant.span)
                && (mutant.item.can_be_copied || (is_whole && matches!(mutant.host, Host::Entry(_))))
        });
        let is_narrow = matches!(mutant.host, Host::Expression(_) | Host::Statement(_))
            && self.parses(&mutant, &mutant.host);
        if !is_narrow && mutant.host != Host::OwnBuild {
            mutant.host =
                body.map(Host::Entry).filter(|host| self.parses(&mutant, host)).unwrap_or(Host::OwnBuild);
        }
        // Other names may have other types, or leave a type open that the original would settle.
        let names = |code: &str| -> BTreeSet<_> {
            identifiers(&code.parse::<proc_macro2::TokenStream>().unwrap_or_default()).collect()
        };
        if names(&self.source.text[mutant.span.clone()]) != names(replacement)
            && !["true", "false"].contains(&replacement)
        {
            mutant.doubt = mutant.doubt.max(if mutant.item.const_keyword.is_some() {
                Doubt::Surroundings
            } else {
                Doubt::Types
            });
        }
        mutant
    }

    fn parses(&self, mutant: &Mutant, host: &Host) -> bool {
        let patched = |part: &Span| {
            let text = &self.source.text;
            [&text[part.start..mutant.span.start], &mutant.replacement, &text[mutant.span.end..part.end]]
                .concat()
        };
        match host {
            Host::Expression(part) => {
                parse_file(&in_function(&format!("let _ = {};", patched(part)))).is_ok()
            }
            Host::Statement(part) | Host::Entry(part) => parse_file(&in_function(&patched(part))).is_ok(),
            _ => Source::parse("", patched(&(0..self.source.text.len()))).is_ok(),
        }
    }
}

fn in_function(code: &str) -> String {
    format!("fn f() {{ {code}\n}}")
}

#[derive(Default)]
struct Shapes {
    /// From each function's block to the statements in it.
    bodies: HashMap<Span, Span>,
    /// The expressions that an operator applies to.
    operands: HashSet<Span>,
}

impl Shapes {
    fn of(source: &Source) -> Self {
        let mut shapes = Self::default();
        shapes.visit_file(&source.syntax);
        shapes
    }

    fn body(&mut self, block: &syn::Block) {
        if let (Some(first), Some(last)) = (block.stmts.first(), block.stmts.last()) {
            self.bodies.insert(block.brace_token.span.join().byte_range(), span(first).start..span(last).end);
        }
        self.visit_block(block);
    }
}

impl Visit<'_> for Shapes {
    fn visit_item_fn(&mut self, function: &syn::ItemFn) {
        self.body(&function.block);
    }

    fn visit_impl_item_fn(&mut self, function: &syn::ImplItemFn) {
        self.body(&function.block);
    }

    fn visit_trait_item_fn(&mut self, function: &syn::TraitItemFn) {
        function.default.iter().for_each(|block| self.body(block));
    }

    fn visit_expr(&mut self, expr: &Expr) {
        match expr {
            Expr::Binary(binary) => self.operands.extend([bare_span(&binary.left), bare_span(&binary.right)]),
            Expr::Unary(syn::ExprUnary { expr, .. })
            | Expr::Cast(syn::ExprCast { expr, .. })
            | Expr::Reference(syn::ExprReference { expr, .. })
            | Expr::Try(syn::ExprTry { expr, .. })
            | Expr::Index(syn::ExprIndex { expr, .. })
            | Expr::Await(syn::ExprAwait { base: expr, .. })
            | Expr::Field(syn::ExprField { base: expr, .. })
            | Expr::MethodCall(syn::ExprMethodCall { receiver: expr, .. }) => {
                _ = self.operands.insert(bare_span(expr))
            }
            _ => {}
        }
        visit::visit_expr(self, expr);
    }
}
