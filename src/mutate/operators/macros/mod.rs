//! The mutants inside macro calls and `macro_rules!` bodies.
//!
//! A switch among a macro's tokens would change what that macro sees. So it goes there only where the macro is known
//! to pass code through. Otherwise the whole call is swapped for a patched copy.

mod pieces;

use std::sync::Arc;

use pieces::{Piece, Pieces};
use proc_macro2::TokenStream;
use syn::visit::Visit;
use syn::{Expr, Stmt};

use super::context::noise::Noise;
use super::context::shape;
use super::nodes::expressions::{LONG_TABLE, Position};
use super::nodes::variables;
use super::tables;
use super::walk::Walker;
use crate::mutate::{Generation, Host, WrittenIn};
use crate::project::source::declared::Writes;
use crate::project::source::macros::{branches, is_conditional, rule_bodies, without_tests};
use crate::project::source::{attrs, last_name, macro_arguments, span};
use crate::text::is_one_of;

/// Stands for `$` in the name of a metavariable.
pub const PLACEHOLDER: &str = "__meta_";
const REPETITION: &str = "__repetition";

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// It only reports, or holds tests.
    Noise,
    /// Its tokens are text, or another program.
    Opaque,
    /// `cfg_if!` and its kin.
    Conditional,
    /// It runs its arguments as they are written.
    Transparent,
    /// A statement that declares nothing. Only so many of its arguments are no message, nor any after a format string.
    Check(usize),
    Unknown,
}

impl Kind {
    fn of(call: &syn::Macro, noise: Noise) -> Self {
        let name = &*last_name(&call.path);
        let has_message = || call.tokens.clone().into_iter().any(|token| token.to_string().starts_with('"'));
        match name {
            "assert" | "assert_matches" => Self::Check(1),
            "assert_eq" | "assert_ne" => Self::Check(2),
            "ensure" | "bail" | "anyhow" | "eyre" => Self::Check(usize::MAX),
            _ if is_conditional(name) => Self::Conditional,
            _ if is_one_of(name, TRANSPARENT) || name == REPETITION => Self::Transparent,
            _ if is_one_of(name, OPAQUE) => Self::Opaque,
            _ if noise.is_own_logic(name) => Self::Unknown,
            _ if tables::is_noise_macro(name) || is_one_of(name, NOISE) => Self::Noise,
            _ if has_word(name, "log trace debug span") && has_message() => Self::Noise,
            _ => Self::Unknown,
        }
    }

    /// For a macro that reports and also hands a value on, as `dbg!(x)` and `unwrap_or_log!(x, "failed")` do.
    fn of_reporter_with_value(call: &syn::Macro) -> Option<Self> {
        let name = &*last_name(&call.path);
        let only_reports = tables::is_noise_macro(name) || is_one_of(name, NOISE) || has_word(name, "span");
        match name {
            "dbg" => Some(Self::Unknown),
            _ => (!only_reports && macro_arguments(call).is_some()).then_some(Self::Check(1)),
        }
    }
}

const TRANSPARENT: &str =
    "select select_biased join try_join ready stream try_stream lazy_static thread_local";
const OPAQUE: &str = "stringify concat quote quote_spanned parse_quote parse_quote_spanned format_ident asm global_asm \
    naked_asm bitflags addr_of addr_of_mut offset_of";
const NOISE: &str = "panic unreachable todo unimplemented compile_error cfg env option_env include include_str \
    include_bytes counter gauge histogram const_assert const_assert_eq proptest quickcheck";

fn has_word(name: &str, words: &str) -> bool {
    name.split('_').any(|word| is_one_of(word, words))
}

/// A call in an expression or a statement, which `host` holds.
pub fn visit_call(walker: &mut Walker, call: &syn::Macro, host: &Host, is_statement: bool) {
    let kind = Kind::of(call, walker.noise());
    if call.path.is_ident("include") && !call.tokens.to_string().contains("OUT_DIR") {
        walker
            .planter
            .note_unmutated(span(call).start, "the expression that `include!` brings in".to_owned());
    }
    let with_value =
        (kind == Kind::Noise && !is_statement).then(|| Kind::of_reporter_with_value(call)).flatten();
    let kind = with_value.unwrap_or(kind);
    within(walker, |walker| {
        let scope = &mut walker.planter.scope;
        if matches!(kind, Kind::Check(_) | Kind::Unknown) && scope.copied.is_none() {
            let body = scope.item.body.clone().filter(|_| scope.item.can_be_copied);
            scope.copied = Some(match () {
                _ if scope.constant || shape::reads_layout(call) => Host::OwnBuild,
                // It may declare something for the statements after it, which a switch around it would hide.
                _ if is_statement && kind == Kind::Unknown => body.map_or(Host::OwnBuild, Host::Entry),
                _ => host.clone(),
            });
        }
        match with_value {
            Some(_) => since_third(walker, |walker| visit_tokens(walker, call, kind)),
            None => visit_tokens(walker, call, kind),
        }
    });
}

/// A call where an item would stand.
pub fn visit_among_items(walker: &mut Walker, call: &syn::Macro) {
    let name = last_name(&call.path);
    let writes = walker.context.files.iter().find_map(|file| file.declared.test_macros.get(&name));
    let has_no_tests = || walker.context.definitions.is_some_and(|own| own.is_macro_without_tests(&name));
    let kind = Kind::of(call, walker.noise());
    let visit = |walker: &mut Walker| visit_items_call(walker, call, kind);
    match writes {
        None if !has_word(&name, "test tests bench") => visit(walker),
        None if has_no_tests() => since_third(walker, visit),
        // An argument may be what a test expects.
        Some(Writes::OtherFunctionsToo) => {
            if would_plant(walker, |walker| since_third(walker, visit)) {
                let what = format!("the arguments of `{name}!`, which also writes tests");
                walker.planter.note_unmutated(span(call).start, what);
            }
        }
        None | Some(Writes::OnlyTests) => {}
    }
}

fn visit_items_call(walker: &mut Walker, call: &syn::Macro, kind: Kind) {
    let name = last_name(&call.path);
    within(walker, |walker| {
        let prefix = walker.planter.scope.prefix.clone();
        if name != REPETITION {
            walker.enter(&format!("{name}!"), span(call));
        }
        let scope = &mut walker.planter.scope;
        scope.prefix = prefix;
        if !matches!(kind, Kind::Transparent | Kind::Conditional) || name == REPETITION {
            // What is in no function there may have to be a constant or a literal.
            (scope.constant, scope.copied) = (true, Some(Host::OwnBuild));
        }
        let item = Arc::make_mut(&mut scope.item);
        item.written_in = item.written_in.max(WrittenIn::MacroCall);
        visit_tokens(walker, call, kind);
    });
}

pub fn visit_definition(walker: &mut Walker, name: &syn::Ident, rules: &syn::ItemMacro) {
    let visit_body = if attrs::holds_a_test(&rules.mac.tokens) { visit_beside_tests } else { visit_pieces };
    within(walker, |walker| {
        walker.enter(&format!("{name}!"), span(rules));
        Arc::make_mut(&mut walker.planter.scope.item).written_in = WrittenIn::MacroRules;
        for body in rule_bodies(rules) {
            visit_body(walker, &format!("{name}!"), pieces::without_metavariables(body), Kind::Transparent);
        }
    });
}

fn within(walker: &mut Walker, visit: impl FnOnce(&mut Walker)) {
    let outer = walker.planter.scope.clone();
    walker.planter.scope.since = walker.planter.scope.since.max(Generation::SECOND);
    walker.planter.scope.is_in_macro = true;
    visit(walker);
    walker.planter.scope = outer;
}

/// For code that the first two generations do not enter. It must take no mutant from the code around it.
fn since_third(walker: &mut Walker, visit: impl FnOnce(&mut Walker)) {
    walker.since(Generation::THIRD, |walker| variables::without_last_uses(walker, visit));
}

fn visit_tokens(walker: &mut Walker, call: &syn::Macro, kind: Kind) {
    let is_repetition = call.path.is_ident(REPETITION);
    let name = if is_repetition { "$(…)".to_owned() } else { format!("{}!", last_name(&call.path)) };
    // With its last metavariable gone, a repetition does not compile.
    walker.planter.scope.needs_its_code |= is_repetition;
    match kind {
        Kind::Opaque if pieces::holds_logic(call.tokens.clone()) => {
            walker.planter.note_unmutated(span(call).start, format!("the tokens of `{name}`"))
        }
        Kind::Noise | Kind::Opaque => {}
        Kind::Conditional => {
            let outer = walker.planter.scope.cfgs.clone();
            for (predicates, code) in branches(call.tokens.clone()) {
                let is_for_tests = predicates.iter().any(|predicate| attrs::needs_test(predicate));
                walker.planter.scope.cfgs = [outer.clone(), predicates].concat();
                let visit = |walker: &mut Walker| visit_pieces(walker, &name, code, Kind::Transparent);
                // Earlier generations mutate such a branch, and the ids in the others count on that.
                if is_for_tests && walker.context.generation >= Generation::THIRD {
                    would_plant(walker, visit);
                } else {
                    visit(walker);
                }
            }
        }
        _ => visit_pieces(walker, &name, call.tokens.clone(), kind),
    }
}

/// For tokens that are or belong with tests. Where those stand under a `cfg(test)` of their own, the rest is production
/// code. Otherwise it may be their helpers, whose kills would flatter, so it is only named.
fn visit_beside_tests(walker: &mut Walker, name: &str, tokens: TokenStream, kind: Kind) {
    let unguarded = without_tests(tokens.clone(), attrs::is_under_cfg_test);
    since_third(walker, |walker| {
        if attrs::holds_a_test(&tokens) && !attrs::holds_a_test(&unguarded) {
            return visit_pieces(walker, name, unguarded, kind);
        }
        let rest = without_tests(unguarded, attrs::is_test_code);
        if !attrs::holds_a_test(&rest) && would_plant(walker, |walker| visit_pieces(walker, name, rest, kind))
        {
            walker
                .planter
                .note_unmutated(span(&tokens).start, format!("the code beside the tests of `{name}`"));
        }
    });
}

/// Takes back what `visit` plants, and returns whether that was anything.
fn would_plant(walker: &mut Walker, visit: impl FnOnce(&mut Walker)) -> bool {
    let (mutants, unmutated) = (walker.planter.mutants.len(), walker.planter.unmutated.len());
    variables::without_last_uses(walker, visit);
    walker.planter.mutants.drain(mutants..).len() + walker.planter.unmutated.drain(unmutated..).len() > 0
}

fn visit_pieces(walker: &mut Walker, name: &str, tokens: TokenStream, kind: Kind) {
    let Pieces { all, missed } = Pieces::of(tokens.clone());
    let are_items = all
        .iter()
        .all(|piece| matches!(piece, Piece::Statement(statement) if matches!(**statement, Stmt::Item(_))));
    // Only a test that parses as an item can be told from the code around it.
    if !are_items && attrs::holds_a_test(&tokens) {
        return visit_beside_tests(walker, name, tokens, kind);
    }
    if let Some(at) = missed {
        walker.planter.note_unmutated(at, format!("part of `{name}`, which does not parse as Rust"));
    }
    let is_long = all.len() > LONG_TABLE && walker.planter.scope.constant;
    for (place, piece) in
        all.iter().enumerate().take(if let Kind::Check(most) = kind { most } else { usize::MAX })
    {
        match piece {
            Piece::Statement(statement) => match &**statement {
                Stmt::Macro(call) if walker.planter.scope.constant => {
                    walker.under(&call.attrs, span(call), |walker| visit_among_items(walker, &call.mac))
                }
                statement => walker.visit_stmt(statement),
            },
            Piece::Expression { expr, .. }
                if is_long && ![0, all.len() / 2, all.len() - 1].contains(&place) =>
            {
                if matches!(**expr, Expr::Lit(_) | Expr::Call(_) | Expr::Tuple(_) | Expr::Assign(_)) {
                    walker.planter.note_unmutated(
                        walker.planter.scope.item.span.start,
                        format!("all but three entries of `{name}`"),
                    );
                }
            }
            Piece::Expression { expr, is_argument, is_left_of_arrow } => match &**expr {
                // What goes into an attribute.
                Expr::Assign(syn::ExprAssign { left: name, .. })
                | Expr::Call(syn::ExprCall { func: name, .. })
                    if is_one_of(walker.source.of(name), "doc cfg cfg_attr feature") => {}
                // A named argument, or a pattern and the future that it is for.
                Expr::Assign(named)
                    if *is_left_of_arrow
                        || matches!(*named.left, Expr::Path(_) | Expr::Call(_) | Expr::Infer(_)) =>
                {
                    walker.child(&named.right, Position::Place)
                }
                // Most likely a message or a format string.
                Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(_), .. })
                    if *is_argument && !is_left_of_arrow =>
                {
                    if matches!(kind, Kind::Check(_)) {
                        return;
                    }
                }
                // A pattern, in which no switch can stand.
                _ if *is_left_of_arrow && walker.planter.scope.copied.is_none() => {}
                expr => walker.child(expr, Position::Place),
            },
        }
    }
}
