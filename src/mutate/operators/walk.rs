//! Walks items, and keeps track of what surrounds each mutant.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;
use syn::visit::{self, Visit};
use syn::{Attribute, Block, Expr, Signature, Stmt};

use super::expressions::Position;
use super::skip::Directive;
use super::statements::{Locals, is_noise};
use super::wiring::Names;
use super::{results, shape, skip};
use crate::error::refuse;
use crate::mutate::{ArmParts, Doubt, Host, ID_DIGITS, Item, Mutant, MutantId, Operator};
use crate::project::source::{Source, attrs, last_name, span, type_name};
use crate::text;
use crate::text::Span;

const BRIEF: usize = 48;
const MAX_MUTANTS: usize = 20_000;

/// All mutants of a file, in the order of their positions.
pub fn generate(source: &Source) -> Result<Vec<Mutant>> {
    let mut mutants = Walker::over(source, false)?.mutants;
    require_few(source, mutants.len())?;
    mutants.sort_by_key(|mutant| mutant.span.start);
    Ok(mutants)
}

pub fn require_few(source: &Source, mutants: usize) -> Result<()> {
    if mutants > MAX_MUTANTS {
        refuse!(
            "{} yields more mutants than the limit of {MAX_MUTANTS}. Split it into modules.",
            source.path
        );
    }
    Ok(())
}

pub struct Walker<'a> {
    pub source: &'a Source,
    comments: Vec<Directive>,
    pub scope: Scope,
    /// Where the next expression to be visited stands.
    pub position: Position,
    pub locals: Locals,
    pub names: Names,
    seen: HashMap<String, usize>,
    pub mutants: Vec<Mutant>,
    /// Kept only for another tool's mutants.
    pub spots: Option<Vec<Spot>>,
}

/// A node, and the host for any change within it.
pub struct Spot {
    pub span: Span,
    pub host: Host,
    pub scope: Scope,
}

/// What a node inherits from the nodes around it.
#[derive(Clone, Default)]
pub struct Scope {
    pub item: Arc<Item>,
    /// The start of the names of items: `module::Type::`.
    prefix: String,
    pub cfgs: Vec<String>,
    skip: Option<String>,
    denies_lints: bool,
    /// The innermost `if`, `while` or `match`.
    pub construct: Option<Host>,
    /// The host of every mutant here, whatever is around it.
    copied: Option<Host>,
    /// The compiler evaluates this code.
    pub constant: bool,
    /// A switch here hides something from the compiler: a constant that it would follow to an
    /// overflow or a bad index, or the only use that gives a variable its type.
    pub doubtful: bool,
    /// The constant or variable that is being given its value is declared as an array.
    pub has_fixed_length: bool,
}

pub struct Change<'a> {
    pub operator: Operator,
    pub span: Span,
    pub replacement: &'a str,
    pub host: Host,
}

impl<'a> Walker<'a> {
    pub fn over(source: &'a Source, keep_spots: bool) -> Result<Self> {
        let mut walker = Walker {
            source,
            comments: skip::comments(source)?,
            scope: Scope::default(),
            position: Position::Value,
            locals: Locals::default(),
            names: Names::of(source),
            seen: HashMap::new(),
            mutants: Vec::new(),
            spots: keep_spots.then(Vec::new),
        };
        Arc::make_mut(&mut walker.scope.item).name = "the module".to_owned();
        walker.under(&source.syntax.attrs, 0..0, |walker| visit::visit_file(walker, &source.syntax));
        Ok(walker)
    }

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
            |comment: &&Directive| comment.next.is_some_and(|next| node.contains(&next) && next <= code());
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

    pub fn words(&self, span: &Span, replacement: &str) -> String {
        let original = self.brief(span.clone());
        match replacement {
            "" => format!("delete {original}"),
            _ => format!("replace {original} with {}", text::one_line(replacement, BRIEF)),
        }
    }

    pub fn offer(&mut self, span: Span, host: &Host) {
        if let Some(spots) = &mut self.spots {
            spots.push(Spot { span, host: host.clone(), scope: self.scope.clone() });
        }
    }

    pub fn add(&mut self, operator: Operator, span: Span, replacement: &str, host: &Host) {
        self.add_as(
            self.words(&span, replacement),
            Change { operator, span, replacement, host: host.clone() },
        );
    }

    pub fn add_as(&mut self, words: String, change: Change) {
        if self.source.text[change.span.clone()] != *change.replacement {
            let mutant = self.mutant(words, change);
            self.mutants.push(mutant);
        }
    }

    pub fn mutant(&mut self, words: String, change: Change) -> Mutant {
        let Change { operator, span, replacement, host } = change;
        let line = self.source.line(span.start);
        let on_line = self.comments.iter().find(|comment| comment.line == line);
        let skip = on_line.map(|comment| comment.reason.clone()).or(self.scope.skip.clone());
        let calls_from_const_fn = self.scope.item.const_keyword.is_some()
            && (replacement.contains("::") || replacement.contains(".into"));
        let is_copied = |call: &Span| match &host {
            Host::Expression(part) | Host::Statement(part) | Host::Arm(ArmParts { whole: part, .. }) => {
                text::contains(part, call) && !text::contains(&span, call)
            }
            Host::Entry(_) | Host::OwnBuild => false,
        };
        let copy_would_differ = self.scope.item.layout_readers.iter().any(is_copied);
        let may_leave_something = self.scope.denies_lints || self.scope.item.must_not_drop;
        // What is taken away may be all that tells a closure what it returns.
        let may_untype = matches!(operator, Operator::SwallowedError | Operator::Arm)
            && self.scope.item.closures.iter().any(|closure| text::contains(closure, &span));
        Mutant {
            id: self.id(operator, &span, replacement, &host),
            file: self.source.path.as_str().into(),
            operator,
            change: words,
            item: Arc::clone(&self.scope.item),
            line,
            column: self.source.column(span.start),
            span,
            replacement: replacement.to_owned(),
            host: match &self.scope.copied {
                Some(copied) => copied.clone(),
                None if self.scope.constant || copy_would_differ => Host::OwnBuild,
                None => host,
            },
            doubt: match self.scope.doubtful || may_untype {
                _ if calls_from_const_fn || (may_leave_something && operator.removes_code()) => {
                    Doubt::Surroundings
                }
                true => Doubt::Types,
                false => Doubt::None,
            },
            cfg: match self.scope.cfgs.as_slice() {
                [] => None,
                [only] => Some(only.clone()),
                several => Some(format!("all({})", several.join(", "))),
            },
            skip,
        }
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
        MutantId(text::sha256(format!("{key}\n{occurrence}"))[..ID_DIGITS].to_owned())
    }

    fn enter(&mut self, name: &syn::Ident, whole: Span) {
        let name = format!("{}{name}", self.scope.prefix);
        self.scope.prefix = format!("{name}::");
        self.scope.item =
            Arc::new(Item { name, span: whole, depth: self.scope.item.depth, ..Item::default() });
        (self.scope.constant, self.scope.doubtful, self.scope.copied) = (false, false, None);
    }

    fn function(&mut self, signature: &Signature, body: &Block, whole: Span) {
        self.enter(&signature.ident, whole.clone());
        Arc::make_mut(&mut self.scope.item).take_shape_from(signature, body);
        self.scope.has_fixed_length =
            matches!(&signature.output, syn::ReturnType::Type(_, ty) if shape::is_array(ty));
        self.offer(whole, &Host::OwnBuild);
        let outer = std::mem::take(&mut self.locals);
        self.replace_body(signature, body);
        self.visit_block(body);
        self.locals = outer;
    }

    fn replace_body(&mut self, signature: &Signature, body: &Block) {
        let Some(code) = self.scope.item.body.clone() else { return };
        let host = if shape::returns_opaque(signature) { Host::OwnBuild } else { Host::Entry(code.clone()) };
        self.offer(code.clone(), &host);
        if body.stmts.iter().all(is_noise) {
            return;
        }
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

    fn data<'f>(
        &mut self,
        name: &syn::Ident,
        attrs: &[Attribute],
        fields: impl Iterator<Item = &'f syn::Field>,
        whole: Span,
    ) {
        self.offer(whole.clone(), &Host::OwnBuild);
        self.enter(name, whole);
        self.drop_fields(attrs, fields);
    }

    fn constant(&mut self, name: &syn::Ident, ty: &syn::Type, value: &Expr, whole: Span) {
        let around = Arc::clone(&self.scope.item);
        self.enter(name, whole.clone());
        (self.scope.constant, self.scope.has_fixed_length) = (true, shape::is_array(ty));
        // A copy of the function's body has a constant of its own.
        if let Some(body) = around.body.clone().filter(|_| around.can_be_copied) {
            self.scope.item = Arc::new(Item { name: self.scope.item.name.clone(), ..Item::clone(&around) });
            self.scope.copied = Some(Host::Entry(body));
        }
        self.offer(whole, &Host::OwnBuild);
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
                walker.constant(&constant.ident, &constant.ty, &constant.expr, span(item))
            }
            syn::Item::Static(constant) => {
                walker.constant(&constant.ident, &constant.ty, &constant.expr, span(item))
            }
            syn::Item::Mod(module) => {
                walker.scope.prefix += &format!("{}::", module.ident);
                Arc::make_mut(&mut walker.scope.item).depth += 1;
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
            syn::Item::Struct(data) => walker.data(&data.ident, &attrs, data.fields.iter(), span(item)),
            syn::Item::Enum(data) => {
                let fields = data.variants.iter().flat_map(|variant| &variant.fields);
                walker.data(&data.ident, &attrs, fields, span(item))
            }
            _ => walker.offer(span(item), &Host::OwnBuild),
        });
    }

    fn visit_impl_item(&mut self, item: &'ast syn::ImplItem) {
        self.under(&attrs::of(item), span(item), |walker| match item {
            syn::ImplItem::Fn(function) => walker.function(&function.sig, &function.block, span(item)),
            syn::ImplItem::Const(constant) => {
                walker.constant(&constant.ident, &constant.ty, &constant.expr, span(item))
            }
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
        if field.colon_token.is_some() {
            self.under(&field.attrs, span(field), |walker| walker.visit_expr(&field.expr));
        }
    }

    // Expressions inside these are constants that shape a type, or no code at all.
    fn visit_type(&mut self, _: &'ast syn::Type) {}
    fn visit_pat(&mut self, _: &'ast syn::Pat) {}
    fn visit_attribute(&mut self, _: &'ast Attribute) {}
    fn visit_generics(&mut self, _: &'ast syn::Generics) {}
    fn visit_generic_argument(&mut self, _: &'ast syn::GenericArgument) {}
    fn visit_trait_item_const(&mut self, _: &'ast syn::TraitItemConst) {}
}
