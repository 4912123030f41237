//! Walks items, and keeps track of what surrounds each mutant.

use std::collections::HashMap;

use anyhow::Result;
use syn::visit::{self, Visit};
use syn::{Attribute, Block, Expr, Signature, Stmt};

use super::expressions::Position;
use super::skip::{self, SkipComment};
use super::source::{Source, identifiers, last_name, span, type_name};
use super::statements::{self, Locals, is_noise};
use super::{Host, Item, Mutant, MutantId, Operator, attrs, results};
use crate::error::refuse;
use crate::text::{self, Span};

const BRIEF: usize = 48;
const MAX_MUTANTS: usize = 20_000;

/// All mutants of a file, in the order of their positions.
pub fn generate(source: &Source) -> Result<Vec<Mutant>> {
    let mut walker = Walker {
        source,
        comments: skip::comments(source)?,
        scope: Scope::default(),
        position: Position::Value,
        locals: Locals::default(),
        seen: HashMap::new(),
        mutants: Vec::new(),
    };
    walker.under(&source.syntax.attrs, 0..0, |walker| visit::visit_file(walker, &source.syntax));
    if walker.mutants.len() > MAX_MUTANTS {
        refuse!(
            "{} yields more mutants than the limit of {MAX_MUTANTS}. Split it into modules.",
            source.path
        );
    }
    walker.mutants.sort_by_key(|mutant| mutant.span.start);
    Ok(walker.mutants)
}

pub(super) struct Walker<'a> {
    pub source: &'a Source,
    comments: Vec<SkipComment>,
    pub scope: Scope,
    /// Where the next expression to be visited stands.
    pub position: Position,
    pub locals: Locals,
    seen: HashMap<String, usize>,
    mutants: Vec<Mutant>,
}

/// What a node inherits from the nodes around it.
#[derive(Clone, Default)]
pub(super) struct Scope {
    item: Item,
    /// The start of the names of items: `module::Type::`.
    prefix: String,
    cfgs: Vec<String>,
    skip: Option<String>,
    denies_lints: bool,
    /// The innermost `if`, `while` or `match`.
    pub construct: Option<Host>,
    /// The compiler evaluates this code.
    pub constant: bool,
    /// A switch here hides something from the compiler: a constant that it would follow to an
    /// overflow or a bad index, or the only use that gives a variable its type.
    pub doubtful: bool,
}

pub(super) struct Change<'a> {
    pub operator: Operator,
    pub span: Span,
    pub replacement: &'a str,
    pub host: Host,
}

impl Walker<'_> {
    /// Visits a node under its attributes, unless they make it test code.
    pub fn under(&mut self, attrs: &[Attribute], node: Span, visit: impl FnOnce(&mut Self)) {
        if attrs::is_test_code(attrs) || self.mutants.len() > MAX_MUTANTS {
            return;
        }
        let outer = self.scope.clone();
        self.scope.cfgs.extend(attrs::cfgs(attrs));
        self.scope.denies_lints |= attrs::denies_lints(attrs);
        if attrs::asks_to_skip(attrs) {
            self.scope.skip = Some("marked #[mutants::skip]".to_owned());
        }
        // A comment may stand before the node's attributes, or after them.
        let code =
            || skip::next_code(&self.source.text, attrs.last().map_or(node.start, |attr| span(attr).end));
        let covers =
            |comment: &&SkipComment| comment.next.is_some_and(|next| node.contains(&next) && next <= code());
        if let Some(comment) = self.comments.iter().find(covers) {
            self.scope.skip = Some(comment.reason.clone());
        }
        visit(self);
        self.scope = outer;
    }

    /// Code as a mutant's name quotes it.
    pub fn brief(&self, code: Span) -> String {
        text::one_line(&self.source.text[code], BRIEF)
    }

    pub fn add(&mut self, operator: Operator, span: Span, replacement: &str, host: &Host) {
        let original = self.brief(span.clone());
        let words = match replacement {
            "" => format!("delete {original}"),
            _ => format!("replace {original} with {}", text::one_line(replacement, BRIEF)),
        };
        self.add_as(words, Change { operator, span, replacement, host: host.clone() });
    }

    pub fn add_as(&mut self, words: String, change: Change) {
        let Change { operator, span, replacement, host } = change;
        if self.source.text[span.clone()] == *replacement {
            return;
        }
        let line = self.source.line(span.start);
        let on_line = self.comments.iter().find(|comment| comment.line == line);
        let skip = on_line.map(|comment| comment.reason.clone()).or(self.scope.skip.clone());
        let calls_from_const_fn = self.scope.item.const_keyword.is_some()
            && (replacement.contains("::") || replacement.contains(".into"));
        let mutant = Mutant {
            id: self.id(operator, &span, replacement, &host),
            operator,
            change: words,
            item: self.scope.item.clone(),
            line,
            column: self.source.column(span.start),
            span,
            replacement: replacement.to_owned(),
            host: if self.scope.constant { Host::OwnBuild } else { host },
            doubtful: self.scope.doubtful
                || calls_from_const_fn
                || (self.scope.denies_lints && operator.removes_code()),
            cfg: match self.scope.cfgs.as_slice() {
                [] => None,
                [only] => Some(only.clone()),
                several => Some(format!("all({})", several.join(", "))),
            },
            skip,
        };
        self.mutants.push(mutant);
    }

    /// The surrounding expression is part of the id, so that an edit to the same function cannot
    /// hand an accepted id to a neighbour with the same operator.
    fn id(&mut self, operator: Operator, span: &Span, replacement: &str, host: &Host) -> MutantId {
        let around = match host {
            Host::Expression(around) => around,
            Host::Arm(arm) if text::contains(&arm.pattern, span) => &arm.pattern,
            _ => span,
        };
        let text = &self.source.text;
        let code = match operator {
            Operator::Result => String::new(),
            _ => {
                [&text[around.start..span.start], "«", &text[span.clone()], "»", &text[span.end..around.end]]
                    .concat()
            }
        };
        let squeezed: String = [&code, "→", replacement].concat().split_whitespace().collect();
        let key = format!("{}\n{}\n{operator:?}\n{squeezed}", self.source.path, self.scope.item.name);
        let occurrence = self.seen.entry(key.clone()).and_modify(|count| *count += 1).or_default();
        MutantId(text::sha256(format!("{key}\n{occurrence}"))[..12].to_owned())
    }

    fn enter(&mut self, name: &syn::Ident, whole: Span) {
        self.scope.item.name = format!("{}{name}", self.scope.prefix);
        self.scope.item.span = whole;
        self.scope.item.const_keyword = None;
        self.scope.item.loops.clear();
        self.scope.prefix = format!("{}::", self.scope.item.name);
        (self.scope.constant, self.scope.doubtful) = (false, false);
    }

    fn function(&mut self, signature: &Signature, body: &Block, whole: Span) {
        self.enter(&signature.ident, whole);
        self.scope.item.const_keyword = signature.constness.as_ref().map(span);
        self.scope.item.loops = statements::loop_bodies(body);
        let outer = std::mem::take(&mut self.locals);
        self.replace_body(signature, body);
        self.visit_block(body);
        self.locals = outer;
    }

    fn replace_body(&mut self, signature: &Signature, body: &Block) {
        let (Some(first), Some(last)) = (body.stmts.first(), body.stmts.last()) else { return };
        if body.stmts.iter().all(is_noise) {
            return;
        }
        let code = span(first).start..span(last).end;
        // Two opaque types cannot leave one function.
        let opaque = identifiers(&signature.output).any(|word| word == "impl");
        let host = if opaque { Host::OwnBuild } else { Host::Entry(code.start) };
        for value in results::values(self.source, &signature.output) {
            // These would only call themselves.
            if value == "Default::default()" && (signature.ident == "default" || signature.ident == "new") {
                continue;
            }
            let change = Change {
                operator: Operator::Result,
                span: code.clone(),
                replacement: &value,
                host: host.clone(),
            };
            self.add_as(format!("replace the body with {value}"), change);
        }
    }

    fn constant(&mut self, name: &syn::Ident, value: &Expr, whole: Span) {
        self.enter(name, whole);
        self.scope.constant = true;
        self.visit_expr(value);
    }
}

impl<'ast> Visit<'ast> for Walker<'_> {
    fn visit_item(&mut self, item: &'ast syn::Item) {
        let attrs = match item {
            syn::Item::Mod(module) => module.attrs.clone(),
            _ => attrs::of(item),
        };
        self.under(&attrs, span(item), |walker| match item {
            syn::Item::Fn(function) => walker.function(&function.sig, &function.block, span(item)),
            syn::Item::Const(constant) if constant.ident != "_" => {
                walker.constant(&constant.ident, &constant.expr, span(item))
            }
            syn::Item::Static(constant) => walker.constant(&constant.ident, &constant.expr, span(item)),
            syn::Item::Mod(module) => {
                walker.scope.prefix += &format!("{}::", module.ident);
                walker.scope.item.depth += 1;
                visit::visit_item_mod(walker, module);
            }
            syn::Item::Impl(block) => {
                let ty = type_name(&block.self_ty);
                walker.scope.prefix += &match &block.trait_ {
                    Some((_, path, _)) => format!("<{ty} as {}>::", last_name(path)),
                    None => format!("{ty}::"),
                };
                visit::visit_item_impl(walker, block);
            }
            syn::Item::Trait(definition) => {
                walker.scope.prefix += &format!("{}::", definition.ident);
                visit::visit_item_trait(walker, definition);
            }
            _ => {}
        });
    }

    fn visit_impl_item(&mut self, item: &'ast syn::ImplItem) {
        self.under(&attrs::of(item), span(item), |walker| match item {
            syn::ImplItem::Fn(function) => walker.function(&function.sig, &function.block, span(item)),
            syn::ImplItem::Const(constant) => walker.constant(&constant.ident, &constant.expr, span(item)),
            _ => {}
        });
    }

    fn visit_trait_item_fn(&mut self, function: &'ast syn::TraitItemFn) {
        if let Some(body) = &function.default {
            self.under(&function.attrs, span(function), |walker| {
                walker.function(&function.sig, body, span(function))
            });
        }
    }

    fn visit_stmt(&mut self, statement: &'ast Stmt) {
        self.statement(statement);
    }

    fn visit_expr(&mut self, expr: &'ast Expr) {
        let position = std::mem::replace(&mut self.position, Position::Value);
        let attrs =
            if self.source.text.as_bytes()[span(expr).start] == b'#' { attrs::of(expr) } else { Vec::new() };
        self.under(&attrs, span(expr), |walker| walker.expression(expr, position));
    }

    fn visit_field_value(&mut self, field: &'ast syn::FieldValue) {
        self.under(&field.attrs, span(field), |walker| walker.visit_expr(&field.expr));
    }

    // Expressions inside these are constants that shape a type, or no code at all.
    fn visit_type(&mut self, _: &'ast syn::Type) {}
    fn visit_pat(&mut self, _: &'ast syn::Pat) {}
    fn visit_attribute(&mut self, _: &'ast Attribute) {}
    fn visit_generics(&mut self, _: &'ast syn::Generics) {}
    fn visit_generic_argument(&mut self, _: &'ast syn::GenericArgument) {}
    fn visit_trait_item_const(&mut self, _: &'ast syn::TraitItemConst) {}
}
