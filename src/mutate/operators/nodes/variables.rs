//! One variable or field for another of its type, and arguments in the wrong order.
//!
//! To keep the noise low, only the last use of each name in a function is changed. Types are compared as they are
//! written. Where none is, names that come in pairs stand for one, and the compiler throws out the wrong guesses.

use std::collections::{BTreeMap, HashMap};

use quote::ToTokens;
use syn::punctuated::Punctuated;
use syn::visit::{self, Visit};
use syn::{Block, Expr, FnArg, Pat, Signature, Stmt, Token};

use super::values::TypedPlaces;
use crate::mutate::operators::context::shape;
use crate::mutate::operators::plant::{BRIEF, Change, Spot};
use crate::mutate::operators::tables;
use crate::mutate::operators::walk::Walker;
use crate::mutate::{Generation, Host, Operator, WrittenIn};
use crate::project::Source;
use crate::project::source::{bare_span, last_name, span, type_name};
use crate::text::{self, Span};

/// A variable, or a field of a struct.
#[derive(Clone)]
pub struct Typed {
    name: String,
    /// Without white space.
    ty: Option<String>,
}

impl Typed {
    pub fn new(name: &syn::Ident, ty: Option<&syn::Type>) -> Self {
        Self {
            name: name.to_string(),
            ty: ty.map(|ty| ty.to_token_stream().to_string().split_whitespace().collect()),
        }
    }

    fn is_like(&self, other: &Self) -> bool {
        self.name != other.name
            && match (&self.ty, &other.ty) {
                // Each `impl Trait` is a type of its own.
                (Some(own), Some(theirs)) => {
                    own == theirs && !own.contains("impl") && !own.contains("PhantomData")
                }
                _ => tables::are_a_pair(&self.name, &other.name),
            }
    }

    /// Whether it can be used once more with no complaint from the borrow checker.
    fn is_copy(&self) -> bool {
        self.ty
            .as_ref()
            .is_some_and(|ty| shape::is_primitive(ty) || (ty.starts_with('&') && !ty.contains("mut")))
    }

    /// Its partner by name, or else the next one of its type.
    fn stand_in<'t>(&self, all: &[&'t Self]) -> Option<&'t Self> {
        let place = all.iter().position(|other| other.name == self.name)?;
        let alike = all[place..].iter().chain(&all[..place]).filter(|other| self.is_like(other));
        alike.min_by_key(|other| !tables::are_a_pair(&self.name, &other.name)).copied()
    }
}

struct Binding {
    typed: Typed,
    /// The struct whose fields it has.
    owner: Option<String>,
    is_mutable: bool,
    is_parameter: bool,
    visible: Span,
}

/// A use of a name, and what would take its place.
struct Swap {
    spot: Spot,
    words: String,
    replacement: String,
    is_doubtful: bool,
}

/// The variables of one function.
#[derive(Default)]
pub struct Variables {
    /// Without the names that are bound twice.
    bindings: Vec<Binding>,
    /// By the text of the variable or field.
    last_uses: BTreeMap<String, Swap>,
    /// For each operand of a comparison or the like, by where it starts, the text of the other.
    opposites: HashMap<usize, String>,
    pub typed_places: TypedPlaces,
}

impl Variables {
    /// `own_type` is the name of `Self`.
    pub fn of(source: &Source, signature: &Signature, body: &Block, own_type: &str) -> Self {
        let mut finder =
            Finder { source, bindings: Vec::new(), times_bound: HashMap::new(), opposites: HashMap::new() };
        for input in &signature.inputs {
            match input {
                FnArg::Typed(input) => finder.bind(&input.pat, Some(&input.ty), span(body), true),
                FnArg::Receiver(_) => finder.bindings.push(Binding {
                    typed: Typed { name: "self".to_owned(), ty: None },
                    owner: Some("Self".to_owned()),
                    is_mutable: false,
                    is_parameter: true,
                    visible: span(body),
                }),
            }
        }
        finder.visit_signature(signature);
        finder.visit_block(body);
        let Finder { mut bindings, times_bound, opposites, .. } = finder;
        bindings.retain(|binding| times_bound.get(&binding.typed.name).is_none_or(|times| *times == 1));
        for owner in
            bindings.iter_mut().flat_map(|binding| &mut binding.owner).filter(|owner| *owner == "Self")
        {
            own_type.clone_into(owner);
        }
        Self { bindings, opposites, last_uses: BTreeMap::new(), typed_places: TypedPlaces::of(body) }
    }

    fn binding(&self, expr: &Expr) -> Option<&Binding> {
        let Expr::Path(path) = expr else { return None };
        let (name, at) = (path.path.get_ident()?, span(expr).start);
        self.bindings.iter().find(|binding| *name == binding.typed.name && binding.visible.contains(&at))
    }
}

/// What an expression names, and the variables or fields beside that.
fn lookup<'w>(walker: &'w Walker, expr: &Expr) -> Option<(&'w Typed, Vec<&'w Typed>)> {
    let variables = &walker.variables;
    if let Expr::Field(field) = expr {
        let fields = walker.names.fields.get(variables.binding(&field.base)?.owner.as_ref()?)?;
        let own = fields.iter().find(|own| own.name == walker.source.of(&field.member))?;
        return Some((own, fields.iter().collect()));
    }
    let (own, at) = (variables.binding(expr)?, span(expr).start);
    let others = variables
        .bindings
        .iter()
        .filter(|other| other.visible.contains(&at) && other.is_mutable == own.is_mutable);
    Some((&own.typed, others.map(|other| &other.typed).collect()))
}

/// Remembers a use of a variable or field, or plants swapped arguments.
pub fn note_use(walker: &mut Walker, expr: &Expr, host: &Host) {
    let scope = &walker.planter.scope;
    if scope.item.written_in == WrittenIn::MacroRules {
        return;
    }
    let name = match expr {
        Expr::Call(call) => {
            let Expr::Path(function) = &*call.func else { return };
            let is_own = function.path.segments.len() == 1 || function.path.segments[0].ident == "Self";
            return swap_arguments(walker, &last_name(&function.path), is_own, &call.args, host);
        }
        Expr::MethodCall(call) => {
            let is_own = crate::mutate::operators::context::noise::is_on_self(call);
            return swap_arguments(walker, &call.method.to_string(), is_own, &call.args, host);
        }
        Expr::Field(field) => span(&field.member),
        Expr::Path(_) => bare_span(expr),
        _ => return,
    };
    let whole = if matches!(expr, Expr::Path(_)) { name.clone() } else { bare_span(expr) };
    // With a switch in it, a closure would capture both, and so drop them at another time.
    if scope.copied.is_none() && scope.item.closures.iter().any(|closure| text::contains(closure, &whole)) {
        return;
    }
    let Some((own, all)) = lookup(walker, expr) else { return };
    let Some(other) = own.stand_in(&all) else { return };
    let code = &walker.source.text;
    let (original, changed) = (&code[whole.clone()], [&code[whole.start..name.start], &other.name].concat());
    // `b < b` is a constant, which the mutants of the condition stand for.
    if walker.variables.opposites.get(&whole.start) == Some(&changed) {
        return;
    }
    // The compiler may follow a local variable's value to a division by zero.
    let is_local = walker.variables.binding(expr).is_some()
        && walker
            .variables
            .bindings
            .iter()
            .any(|known| known.typed.name == other.name && !known.is_parameter);
    let swap = Swap {
        words: format!(
            "replace {} with {}",
            text::one_line(original, BRIEF),
            text::one_line(&changed, BRIEF)
        ),
        replacement: other.name.clone(),
        is_doubtful: is_local || !own.is_copy() || !other.is_copy(),
        spot: Spot { span: name, host: host.clone(), scope: scope.clone() },
    };
    walker.variables.last_uses.insert(original.to_owned(), swap);
}

/// No use that `visit` meets counts as the last of its name, so the one before it keeps its mutant.
pub fn without_last_uses(walker: &mut Walker, visit: impl FnOnce(&mut Walker)) {
    let before = std::mem::take(&mut walker.variables.last_uses);
    visit(walker);
    for (name, met) in std::mem::replace(&mut walker.variables.last_uses, before) {
        // Earlier generations have their mutant at the use that was met, so they lack the one before it.
        if met.spot.scope.since < Generation::THIRD
            && let Some(kept) = walker.variables.last_uses.get_mut(&name)
        {
            kept.spot.scope.since = Generation::THIRD;
        }
    }
}

pub fn plant_last_uses(walker: &mut Walker) {
    for Swap { spot, words, replacement, is_doubtful } in
        std::mem::take(&mut walker.variables.last_uses).into_values()
    {
        let outer = std::mem::replace(&mut walker.planter.scope, spot.scope);
        let change = Change {
            operator: Operator::Variable,
            span: spot.span,
            replacement: &replacement,
            host: spot.host,
        };
        walker.planter.add_since(Generation::SECOND, words, change, is_doubtful);
        walker.planter.scope = outer;
    }
}

/// The first two neighbours that have one type, going by their own or by those of a callee in this file.
fn swap_arguments(
    walker: &mut Walker,
    callee: &str,
    is_own: bool,
    arguments: &Punctuated<Expr, Token![,]>,
    host: &Host,
) {
    if tables::is_commutative(callee) {
        return;
    }
    let arguments = Vec::from_iter(arguments);
    let parameters = walker.names.parameters.get(callee).and_then(Option::as_ref);
    let parameters = parameters.filter(|parameters| is_own && parameters.len() == arguments.len());
    let typed = |place: usize| {
        let bare = if let Expr::Reference(reference) = arguments[place] {
            &reference.expr
        } else {
            arguments[place]
        };
        parameters.map(|parameters| &parameters[place]).or_else(|| Some(lookup(walker, bare)?.0))
    };
    let pair = (1..arguments.len()).find_map(|second| {
        let (one, other) = (typed(second - 1)?, typed(second)?);
        let differ = walker.source.of(arguments[second - 1]) != walker.source.of(arguments[second]);
        (differ && one.is_like(other)).then_some((
            span(arguments[second - 1]),
            span(arguments[second]),
            one.ty != other.ty || one.ty.is_none(),
        ))
    });
    let Some((first, second, is_guess)) = pair else { return };
    let code = &walker.source.text;
    let replacement = &[&code[second.clone()], &code[first.end..second.start], &code[first.clone()]].concat();
    let words = format!(
        "swap the arguments {} and {}",
        walker.planter.brief(first.clone()),
        walker.planter.brief(second.clone())
    );
    let change = Change {
        operator: Operator::Arguments,
        span: first.start..second.end,
        replacement,
        host: host.clone(),
    };
    walker.planter.add_since(Generation::SECOND, words, change, is_guess);
}

struct Finder<'s> {
    source: &'s Source,
    bindings: Vec<Binding>,
    times_bound: HashMap<String, usize>,
    opposites: HashMap<usize, String>,
}

impl Finder<'_> {
    fn bind(&mut self, pattern: &Pat, ty: Option<&syn::Type>, visible: Span, is_parameter: bool) {
        match pattern {
            Pat::Type(typed) => self.bind(&typed.pat, Some(&typed.ty), visible, is_parameter),
            Pat::Tuple(tuple) => {
                tuple.elems.iter().for_each(|part| self.bind(part, None, visible.clone(), is_parameter))
            }
            Pat::Ident(name) if name.by_ref.is_none() && !name.ident.to_string().starts_with('_') => {
                self.bindings.push(Binding {
                    typed: Typed::new(&name.ident, ty),
                    owner: ty.map(type_name),
                    is_mutable: name.mutability.is_some(),
                    is_parameter,
                    visible,
                })
            }
            _ => {}
        }
    }
}

impl Visit<'_> for Finder<'_> {
    fn visit_block(&mut self, block: &Block) {
        let end = block.brace_token.span.close().byte_range().start;
        for statement in &block.stmts {
            if let Stmt::Local(local @ syn::Local { init: Some(_), .. }) = statement
                && local.attrs.is_empty()
            {
                self.bind(&local.pat, None, local.semi_token.span.byte_range().end..end, false);
            }
        }
        visit::visit_block(self, block);
    }

    fn visit_pat_ident(&mut self, pattern: &syn::PatIdent) {
        *self.times_bound.entry(pattern.ident.to_string()).or_default() += 1;
        visit::visit_pat_ident(self, pattern);
    }

    fn visit_expr_binary(&mut self, binary: &syn::ExprBinary) {
        let is_name = |side: &Expr| matches!(side, Expr::Path(_) | Expr::Field(_));
        if !matches!(binary.op, syn::BinOp::Add(_) | syn::BinOp::Mul(_))
            && is_name(&binary.left)
            && is_name(&binary.right)
        {
            for (own, other) in [(&binary.left, &binary.right), (&binary.right, &binary.left)] {
                self.opposites.insert(bare_span(own).start, self.source.of(other).to_owned());
            }
        }
        visit::visit_expr_binary(self, binary);
    }

    fn visit_item(&mut self, _: &syn::Item) {}
}
