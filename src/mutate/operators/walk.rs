//! Walks items, and keeps track of what surrounds each mutant.

use std::sync::Arc;

use anyhow::Result;
use syn::visit::{self, Visit};
use syn::{Attribute, Block, Expr, Signature, Stmt};

use super::context::names::Names;
use super::context::noise::Noise;
use super::context::shape;
use super::nodes::expressions::Position;
use super::nodes::statements::Locals;
use super::nodes::variables::Variables;
use super::nodes::{expressions, failures, results, statements, variables, wiring};
use super::plant::{Change, Planter};
use super::{Context, macros};
use crate::error::refuse;
use crate::mutate::{Generation, Host, Item, Mutant, Operator, WrittenIn};
use crate::project::source::{Source, attrs, last_name, span, type_name};
use crate::text::Span;

const MAX_MUTANTS: usize = 20_000;

pub struct Planted {
    /// In the order of their positions.
    pub mutants: Vec<Mutant>,
    /// The functions that can report when they are entered, whether or not they have mutants.
    pub functions: Vec<Arc<Item>>,
    pub unmutated: Vec<Unmutated>,
}

/// Logic that has no mutant.
#[derive(Clone, Debug, PartialEq)]
pub struct Unmutated {
    pub line: usize,
    /// Such as "the tokens of `quote!`".
    pub what: String,
}

pub fn generate(source: &Source, context: Context) -> Result<Planted> {
    let Planter { mut mutants, functions, unmutated, .. } = Walker::over(source, context, false)?;
    require_few(source, mutants.len())?;
    mutants.sort_by_key(|mutant| mutant.span.start);
    Ok(Planted { mutants, functions, unmutated })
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

/// Goes through a file's items. The functions of `statements`, `expressions` and `patterns` take it through their code.
pub struct Walker<'a> {
    pub source: &'a Source,
    pub planter: Planter<'a>,
    /// Where the next expression to be visited stands.
    pub position: Position,
    pub locals: Locals,
    pub names: Names,
    pub context: Context<'a>,
    /// The variables of the current function.
    pub variables: Variables,
    /// The `impl` that is being visited.
    pub implementation: Implementation,
}

#[derive(Default)]
pub struct Implementation {
    pub type_name: String,
    /// The name and text of each associated type.
    pub types: Vec<(String, String)>,
}

impl<'a> Walker<'a> {
    /// Returns the planter, with all that was planted.
    pub fn over(source: &'a Source, context: Context<'a>, keep_spots: bool) -> Result<Planter<'a>> {
        let mut walker = Walker {
            source,
            planter: Planter::new(source, context.generation, keep_spots)?,
            position: Position::Value,
            locals: Locals::default(),
            names: Names::of(source),
            context,
            variables: Variables::default(),
            implementation: Implementation::default(),
        };
        Arc::make_mut(&mut walker.planter.scope.item).name = "the module".to_owned();
        walker.under(&source.syntax.attrs, 0..0, |walker| visit::visit_file(walker, &source.syntax));
        Ok(walker.planter)
    }

    /// Visits a node under its attributes, unless they make it test code.
    pub fn under(&mut self, attrs: &[Attribute], node: Span, visit: impl FnOnce(&mut Self)) {
        if attrs::is_test_code(attrs) || self.planter.mutants.len() > MAX_MUTANTS {
            return;
        }
        let outer = self.planter.scope.clone();
        self.planter.heed(attrs, node);
        visit(self);
        self.planter.scope = outer;
    }

    /// Generations before `first` lack what `visit` plants.
    pub fn since(&mut self, first: Generation, visit: impl FnOnce(&mut Self)) {
        let outer = self.planter.scope.since;
        self.planter.scope.since = outer.max(first);
        visit(self);
        self.planter.scope.since = outer;
    }

    pub fn noise(&self) -> Noise<'a> {
        Noise { own: self.context.definitions }
    }

    pub fn child(&mut self, expr: &Expr, position: Position) {
        self.position = position;
        self.visit_expr(expr);
    }

    pub fn enter(&mut self, name: &impl std::fmt::Display, whole: Span) {
        let Item { depth, written_in, .. } = *self.planter.scope.item;
        let mut name = format!("{}{name}", self.planter.scope.prefix);
        if written_in == WrittenIn::MacroRules {
            name = name.replace(macros::PLACEHOLDER, "$");
        }
        self.planter.scope.prefix = format!("{name}::");
        self.planter.scope.item = Arc::new(Item { name, span: whole, depth, written_in, ..Item::default() });
        (self.planter.scope.constant, self.planter.scope.doubtful, self.planter.scope.copied) =
            (false, false, None);
        self.planter.scope.guarded_call = None;
    }

    fn function(&mut self, signature: &Signature, body: &Block, whole: Span) {
        self.enter(&signature.ident, whole.clone());
        Arc::make_mut(&mut self.planter.scope.item).take_shape_from(signature, body);
        self.planter.scope.has_fixed_length =
            matches!(&signature.output, syn::ReturnType::Type(_, ty) if shape::is_array(ty));
        self.planter.offer(whole, &Host::OwnBuild);
        self.planter.note_function();
        let outer = std::mem::take(&mut self.locals);
        let own = Variables::of(self.source, signature, body, &self.implementation.type_name);
        let outer_variables = std::mem::replace(&mut self.variables, own);
        self.since(Generation::THIRD.only_if(Noise::BY_NAME.is_block(body)), |walker| {
            walker.replace_body(signature, body)
        });
        self.visit_block(body);
        variables::plant_last_uses(self);
        (self.locals, self.variables) = (outer, outer_variables);
    }

    fn replace_body(&mut self, signature: &Signature, body: &Block) {
        let Some(code) = self.planter.scope.item.body.clone() else { return };
        let host = if shape::returns_opaque(signature) { Host::OwnBuild } else { Host::Entry(code.clone()) };
        self.planter.offer(code.clone(), &host);
        if self.noise().is_block(body) {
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
            self.planter.add_as(format!("replace the body with {value}"), change);
        }
        for error in failures::errors(self, signature, body) {
            let replacement = &format!("Err({error})");
            let change =
                Change { operator: Operator::Result, span: code.clone(), replacement, host: host.clone() };
            self.planter.add_since(
                Generation::SECOND,
                format!("replace the body with {}", crate::text::one_line(replacement, 80)),
                change,
                false,
            );
        }
    }

    fn data<'f>(
        &mut self,
        name: &syn::Ident,
        attrs: &[Attribute],
        fields: impl Iterator<Item = &'f syn::Field>,
        whole: Span,
    ) {
        self.planter.offer(whole.clone(), &Host::OwnBuild);
        self.enter(name, whole);
        wiring::drop_fields(self, attrs, fields);
    }

    /// Only by an `impl` can the code in `const _: () = { … };` be run. Without one, it is a check for the compiler.
    fn unnamed_constant(&mut self, value: &Expr) {
        let Expr::Block(syn::ExprBlock { block, .. }) = value else { return };
        let items = block.stmts.iter().filter_map(|statement| match statement {
            Stmt::Item(item) => Some(item),
            _ => None,
        });
        if items.clone().any(|item| matches!(item, syn::Item::Impl(_))) {
            self.since(Generation::THIRD, |walker| items.for_each(|item| walker.visit_item(item)));
        }
    }

    fn constant(&mut self, name: &syn::Ident, ty: &syn::Type, value: &Expr, whole: Span) {
        let around = Arc::clone(&self.planter.scope.item);
        self.enter(name, whole.clone());
        (self.planter.scope.constant, self.planter.scope.has_fixed_length) = (true, shape::is_array(ty));
        // A copy of the function's body has a constant of its own.
        if let Some(body) = around.body.clone().filter(|_| around.can_be_copied) {
            self.planter.scope.item =
                Arc::new(Item { name: self.planter.scope.item.name.clone(), ..Item::clone(&around) });
            self.planter.scope.copied = Some(Host::Entry(body));
        }
        self.planter.offer(whole, &Host::OwnBuild);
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
            syn::Item::Const(unnamed) => {
                walker.planter.offer(span(item), &Host::OwnBuild);
                walker.unnamed_constant(&unnamed.expr)
            }
            syn::Item::Static(constant) => {
                walker.constant(&constant.ident, &constant.ty, &constant.expr, span(item))
            }
            syn::Item::Mod(module) => {
                walker.planter.scope.prefix += &format!("{}::", module.ident);
                Arc::make_mut(&mut walker.planter.scope.item).depth += 1;
                visit::visit_item_mod(walker, module);
            }
            syn::Item::Impl(block) => {
                let ty = type_name(&block.self_ty);
                walker.planter.scope.prefix += &match &block.trait_ {
                    Some((_, path, _)) => format!("<{ty} as {}>::", last_name(path)),
                    None => format!("{ty}::"),
                };
                let types = block.items.iter().filter_map(|item| match item {
                    syn::ImplItem::Type(own) => {
                        Some((own.ident.to_string(), walker.source.of(&own.ty).to_owned()))
                    }
                    _ => None,
                });
                let own = Implementation { type_name: ty, types: types.collect() };
                let outer = std::mem::replace(&mut walker.implementation, own);
                visit::visit_item_impl(walker, block);
                walker.implementation = outer;
            }
            syn::Item::Trait(definition) => {
                walker.planter.scope.prefix += &format!("{}::", definition.ident);
                visit::visit_item_trait(walker, definition);
            }
            syn::Item::Struct(data) => walker.data(&data.ident, &attrs, data.fields.iter(), span(item)),
            syn::Item::Enum(data) => {
                let fields = data.variants.iter().flat_map(|variant| &variant.fields);
                walker.data(&data.ident, &attrs, fields, span(item))
            }
            syn::Item::Macro(call) => {
                walker.planter.offer(span(item), &Host::OwnBuild);
                match &call.ident {
                    Some(name) => macros::visit_definition(walker, name, call),
                    None => macros::visit_among_items(walker, &call.mac),
                }
            }
            _ => walker.planter.offer(span(item), &Host::OwnBuild),
        });
    }

    fn visit_impl_item(&mut self, item: &'ast syn::ImplItem) {
        self.under(&attrs::of(item), span(item), |walker| match item {
            syn::ImplItem::Fn(function) => walker.function(&function.sig, &function.block, span(item)),
            syn::ImplItem::Const(constant) => {
                walker.constant(&constant.ident, &constant.ty, &constant.expr, span(item))
            }
            syn::ImplItem::Macro(call) => macros::visit_among_items(walker, &call.mac),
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

    fn visit_trait_item_macro(&mut self, call: &'ast syn::TraitItemMacro) {
        self.under(&call.attrs, span(call), |walker| macros::visit_among_items(walker, &call.mac));
    }

    fn visit_stmt(&mut self, statement: &'ast Stmt) {
        statements::visit_statement(self, statement);
    }

    fn visit_expr(&mut self, expr: &'ast Expr) {
        let position = std::mem::replace(&mut self.position, Position::Value);
        let attrs =
            if self.source.text.as_bytes()[span(expr).start] == b'#' { attrs::of(expr) } else { Vec::new() };
        self.under(&attrs, span(expr), |walker| expressions::visit_expression(walker, expr, position));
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
