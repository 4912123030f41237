//! The mutants of expressions, and the choice of the expression that hosts each one's switch.
//!
//! A host is the whole tree of operators or chain of calls around a mutant. Swapping that much
//! keeps precedence, places, temporaries and intermediate types exactly those of the patched text.

use syn::parse::ParseStream;
use syn::punctuated::Punctuated;
use syn::visit::{self, Visit};
use syn::{BinOp, Expr, Token};

use super::{literals, patterns, statements, values, variables, wiring};
use crate::mutate::operators::context::noise::{self, Noise, is_on_self};
use crate::mutate::operators::plant::Change;
use crate::mutate::operators::walk::Walker;
use crate::mutate::operators::{macros, tables};
use crate::mutate::{Generation, Host, Operator};
use crate::project::source::{bare_span, last_name, span};

/// A constant table longer than this is mutated at its ends and middle only: each costs a build.
pub const LONG_TABLE: usize = 16;

#[derive(Clone)]
pub enum Position {
    /// Its value is taken, so it can host a switch.
    Value,
    /// It may be borrowed or bound where it lies, so a place must stay a place.
    Place,
    /// It is part of a larger host.
    Within(Host),
}

pub fn visit_expression(walker: &mut Walker, expr: &Expr, position: Position) {
    let host = match &position {
        Position::Within(host) => host.clone(),
        Position::Place if is_place(expr) => return visit_place(walker, expr),
        _ => Host::Expression(bare_span(expr)),
    };
    let within = || Position::Within(host.clone());
    let construct = || Host::Statement(bare_span(expr));
    if walker.planter.spots.is_some() {
        match (&position, expr) {
            (Position::Within(_), _) => walker.planter.offer(bare_span(expr), &host),
            (
                _,
                Expr::If(_)
                | Expr::Match(_)
                | Expr::While(_)
                | Expr::ForLoop(_)
                | Expr::Loop(_)
                | Expr::Block(_)
                | Expr::Unsafe(_),
            ) => walker.planter.offer(bare_span(expr), &construct()),
            // A switch would copy the variable, or hide the bindings.
            (Position::Place, Expr::Path(_)) => {}
            _ if binds(expr) => {}
            _ => walker.planter.offer(bare_span(expr), &host),
        }
    }
    if !matches!(position, Position::Place) {
        variables::note_use(walker, expr, &host);
    }
    values::visit(walker, expr, &host);
    match expr {
        Expr::Binary(binary) => binary_operator(walker, binary, &host),
        Expr::Unary(unary) => {
            if !matches!(unary.op, syn::UnOp::Deref(_)) {
                let words = format!(
                    "delete the {} of {}",
                    walker.source.of(&unary.op),
                    walker.planter.brief(bare_span(expr))
                );
                walker.planter.add_as(
                    words,
                    Change {
                        operator: Operator::Negation,
                        span: span(&unary.op),
                        replacement: "",
                        host: host.clone(),
                    },
                );
            }
            walker.child(&unary.expr, within());
        }
        Expr::Lit(literal) => {
            let wanted = if walker.planter.scope.constant { 1 } else { usize::MAX };
            let operator =
                if walker.names.is_exit_code(&literal.lit) { Operator::ExitCode } else { Operator::Literal };
            for replacement in literals::replacements(&literal.lit).iter().take(wanted) {
                walker.planter.add(operator, span(&literal.lit), replacement, &host);
            }
        }
        Expr::Path(path) => wiring::swap_exit_code(&mut walker.planter, &walker.names, &path.path, &host),
        Expr::Paren(syn::ExprParen { expr, .. })
        | Expr::Cast(syn::ExprCast { expr, .. })
        | Expr::Reference(syn::ExprReference { expr, .. })
        | Expr::RawAddr(syn::ExprRawAddr { expr, .. })
        | Expr::Field(syn::ExprField { base: expr, .. })
        | Expr::Await(syn::ExprAwait { base: expr, .. })
        | Expr::Repeat(syn::ExprRepeat { expr, .. }) => walker.child(expr, within()),
        Expr::Index(index) => {
            walker.child(&index.expr, within());
            walker.child(&index.index, within());
        }
        Expr::Assign(assign) => {
            walker.child(&assign.left, within());
            walker.visit_expr(&assign.right);
        }
        Expr::Try(attempt) => {
            let words = format!("swallow the error of {}", walker.planter.brief(bare_span(&attempt.expr)));
            let (span, replacement) = (span(&attempt.question_token), ".unwrap_or_default()");
            walker.planter.add_as(
                words,
                Change { operator: Operator::SwallowedError, span, replacement, host: host.clone() },
            );
            walker.child(&attempt.expr, within());
        }
        Expr::Array(syn::ExprArray { elems, .. }) | Expr::Tuple(syn::ExprTuple { elems, .. }) => {
            if matches!(expr, Expr::Array(_)) {
                wiring::drop_entries(&mut walker.planter, &walker.names, elems, &host);
            }
            let long = elems.len() > LONG_TABLE;
            if long && walker.planter.scope.constant {
                let what = format!("all but three of a table's {} entries", elems.len());
                walker.planter.note_unmutated(span(expr).start, what);
            }
            for (index, element) in elems.iter().enumerate() {
                if !(long && walker.planter.scope.constant)
                    || [0, elems.len() / 2, elems.len() - 1].contains(&index)
                {
                    let shares_host = !long && matches!(position, Position::Within(_));
                    walker.child(element, if shares_host { within() } else { Position::Value });
                }
            }
        }
        Expr::Range(range) => range_ends(walker, range, &host),
        Expr::MethodCall(call) => method_call(walker, call, &host),
        Expr::Call(call) => function_call(walker, call, &host),
        Expr::Macro(call) => macro_call(walker, &call.mac, &host, false),
        Expr::If(branch) => {
            walker.planter.scope.construct = Some(construct());
            visit_condition(walker, branch, construct());
            statements::delete_early_exit(walker, branch);
            walker.visit_block(&branch.then_branch);
            branch.else_branch.iter().for_each(|(_, otherwise)| walker.visit_expr(otherwise));
        }
        Expr::While(repeat) => {
            walker.planter.scope.construct = Some(construct());
            force_condition(walker, Operator::Condition, &repeat.cond, &["false"]);
            walker.visit_block(&repeat.body);
        }
        Expr::ForLoop(repeat) => {
            // A mutant of the head may change the iterator's type, which only the loop hides.
            walker.child(&repeat.expr, Position::Within(construct()));
            walker.visit_block(&repeat.body);
        }
        Expr::Let(binding) => visit_scrutinee(walker, &binding.expr, walker.planter.scope.construct.clone()),
        Expr::Match(choice) => {
            walker.planter.scope.construct = Some(construct());
            visit_scrutinee(walker, &choice.expr, Some(construct()));
            patterns::match_arms(walker, &choice.arms);
        }
        // What a constant holds as a closure runs later, like any function.
        Expr::Closure(closure) => {
            walker.planter.scope.constant = false;
            walker.visit_expr(&closure.body);
        }
        Expr::Break(jump) if jump.expr.is_none() => {
            walker.planter.add(Operator::Jump, span(&jump.break_token), "continue", &host)
        }
        Expr::Continue(jump) => {
            walker.planter.add(Operator::Jump, span(&jump.continue_token), "break", &host)
        }
        Expr::Const(block) => {
            let outer = std::mem::replace(&mut walker.planter.scope.constant, true);
            walker.visit_block(&block.block);
            walker.planter.scope.constant = outer;
        }
        _ => visit::visit_expr(walker, expr),
    }
}

fn visit_condition(walker: &mut Walker, branch: &syn::ExprIf, construct: Host) {
    let (condition, seems_to_log) = (&*branch.cond, Noise::BY_NAME.is_if(branch));
    match condition {
        Expr::Let(_) => return walker.visit_expr(condition),
        // All that the earlier generations have there.
        Expr::MethodCall(call) if seems_to_log => walker.child(&call.receiver, Position::Within(construct)),
        _ => {}
    }
    walker.since(Generation::THIRD.only_if(seems_to_log), |walker| match walker.noise().is_if(branch) {
        true => noise::visit_work(walker, condition),
        false => force_condition(walker, Operator::Condition, condition, &["true", "false"]),
    });
}

/// A guard that a call returns must stay alive through the arms, so then the whole construct is the host.
pub fn visit_scrutinee(walker: &mut Walker, expr: &Expr, construct: Option<Host>) {
    let may_call = walker.source.of(expr).contains('(');
    walker.child(expr, construct.filter(|_| may_call).map_or(Position::Place, Position::Within));
}

/// Looks for values inside a place that cannot itself be swapped.
fn visit_place(walker: &mut Walker, expr: &Expr) {
    match expr {
        Expr::Index(index) => {
            walker.child(&index.expr, Position::Place);
            let outer = walker.planter.scope.doubtful;
            walker.planter.scope.doubtful |= matches!(*index.index, Expr::Lit(_));
            walker.visit_expr(&index.index);
            walker.planter.scope.doubtful = outer;
        }
        Expr::Field(syn::ExprField { base: expr, .. })
        | Expr::Paren(syn::ExprParen { expr, .. })
        | Expr::Unary(syn::ExprUnary { expr, .. }) => walker.child(expr, Position::Place),
        _ => {}
    }
}

pub fn force_condition(walker: &mut Walker, operator: Operator, condition: &Expr, values: &[&str]) {
    // `cfg!` picks a platform or a feature, and one of its values is always the original.
    let fixed = matches!(condition, Expr::Lit(_))
        || matches!(condition, Expr::Macro(call) if call.mac.path.is_ident("cfg"));
    if !binds(condition) && !fixed {
        for value in values {
            walker.planter.add(operator, span(condition), value, &Host::Expression(span(condition)));
        }
    }
    walker.visit_expr(condition);
}

fn binary_operator(walker: &mut Walker, binary: &syn::ExprBinary, host: &Host) {
    let (left, token) = (bare_span(&binary.left), span(&binary.op));
    let let_chain = binds(&binary.left) || binds(&binary.right);
    let original = &walker.source.text[token.clone()];
    for &(operator, new) in tables::binary(original).iter().filter(|_| !let_chain) {
        let (span, replacement) =
            if new.starts_with('<') && new != "<=" && new != "<<=" && ends_in_cast(&binary.left) {
                // After a type, `<` would open its arguments.
                (left.start..token.end, format!("({}) {new}", &walker.source.text[left.clone()]))
            } else if walker.source.text[token.end..].starts_with(['*', '&', '-', '/']) {
                // `a*&b` must not become `a&&b`, nor `a**b` a comment.
                (token.clone(), format!("{new} "))
            } else {
                (token.clone(), new.to_owned())
            };
        walker.planter.add_as(
            format!("replace {original} with {new}"),
            Change { operator, span, replacement: &replacement, host: host.clone() },
        );
    }
    for operand in [&*binary.left, &*binary.right] {
        // The operands of `&&` and `||` may never run, so each has a switch of its own.
        let own_host = is_lazy(&binary.op)
            && (let_chain || !matches!(operand, Expr::Binary(inner) if is_lazy(&inner.op)));
        walker.child(operand, if own_host { Position::Value } else { Position::Within(host.clone()) });
    }
}

fn range_ends(walker: &mut Walker, range: &syn::ExprRange, host: &Host) {
    if range.end.is_some() {
        let other = if matches!(range.limits, syn::RangeLimits::Closed(_)) { ".." } else { "..=" };
        walker.planter.add(Operator::RangeEnd, span(&range.limits), other, host);
    }
    for end in range.start.iter().chain(&range.end) {
        walker.visit_expr(end);
    }
}

fn method_call(walker: &mut Walker, call: &syn::ExprMethodCall, host: &Host) {
    let name = call.method.to_string();
    if let Some(other) = tables::look_alike(&name) {
        walker.planter.add(Operator::Method, span(&call.method), other, host);
    }
    // Only a small number tells these apart, where `saturating_add` would need a huge one.
    if name == "saturating_sub" {
        let (span, replacement) = (span(&call.method), "wrapping_sub");
        let words = walker.planter.words(&span, replacement);
        walker.planter.add_since(
            Generation::SECOND,
            words,
            Change { operator: Operator::Method, span, replacement, host: host.clone() },
            false,
        );
    }
    if tables::is_removable(&name, call.args.len()) {
        // At the end of its host, the switch would coerce the receiver to the call's type.
        let outer = walker.planter.scope.doubtful;
        walker.planter.scope.doubtful |= matches!(host, Host::Expression(host) if host.end == span(call).end);
        walker.planter.add(Operator::Call, span(&call.dot_token).start..span(call).end, "", host);
        walker.planter.scope.doubtful = outer;
    }
    walker.child(&call.receiver, Position::Within(host.clone()));
    let is_message = ["expect", "expect_err"].contains(&name.as_str()) && !is_on_self(call);
    if !is_message && !walker.noise().is_capacity_method(call) {
        let is_later = Noise::BY_NAME.is_capacity_method(call);
        walker.since(Generation::THIRD.only_if(is_later), |walker| visit_arguments(walker, &call.args, host));
    }
}

fn function_call(walker: &mut Walker, call: &syn::ExprCall, host: &Host) {
    if let Expr::Path(function) = &*call.func
        && let Some(last) = function.path.segments.last()
    {
        let name = last.ident.to_string();
        if walker.noise().is_capacity_function(&name) {
            return;
        } else if Noise::BY_NAME.is_capacity_function(&name) {
            return walker.since(Generation::THIRD, |walker| visit_arguments(walker, &call.args, host));
        } else if name == "Err" {
            walker.planter.add(Operator::SwallowedError, bare_span(call), "Ok(Default::default())", host);
        } else if let Some(other) = tables::look_alike(&name) {
            walker.planter.add(Operator::Method, span(&last.ident), other, host);
        }
    }
    walker.child(&call.func, Position::Place);
    visit_arguments(walker, &call.args, host);
}

fn visit_arguments(walker: &mut Walker, arguments: &Punctuated<Expr, Token![,]>, call: &Host) {
    for argument in arguments {
        // The type of these can change, or a temporary in them must outlive the argument.
        let shares_host = matches!(argument, Expr::Range(_) | Expr::Reference(_) | Expr::MethodCall(_));
        let outer = walker.planter.scope.guarded_call.clone();
        if !shares_host && !walker.planter.scope.constant && takes_a_guard(walker, argument) {
            walker.planter.scope.guarded_call.get_or_insert(call.clone());
        }
        walker.child(argument, if shares_host { Position::Within(call.clone()) } else { Position::Value });
        walker.planter.scope.guarded_call = outer;
    }
}

fn takes_a_guard(walker: &Walker, argument: &Expr) -> bool {
    let code = walker.source.of(argument);
    !matches!(argument, Expr::Closure(_) | Expr::Async(_))
        && [".lock()", ".read()", ".write()", ".borrow()", ".borrow_mut()"]
            .iter()
            .any(|call| code.contains(call))
}

/// `host` is the whole statement where the call is one.
pub fn macro_call(walker: &mut Walker, call: &syn::Macro, host: &Host, is_statement: bool) {
    let name = last_name(&call.path);
    if name == "matches" && !is_statement {
        return patterns::matches_macro(walker, call, host);
    }
    if let ("vec", false, Ok(table)) =
        (name.as_str(), is_statement, call.parse_body_with(Punctuated::parse_terminated))
    {
        wiring::drop_entries(&mut walker.planter, &walker.names, &table, host);
    }
    let Some(fixed) = tables::fixed_macro_arguments(&name) else {
        return macros::visit_call(walker, call, host, is_statement);
    };
    let list = |input: ParseStream| {
        let mut arguments = Vec::new();
        while !input.is_empty() {
            arguments.push(input.parse::<Expr>()?);
            let _ = (input.parse::<Option<Token![,]>>()?, input.parse::<Option<Token![;]>>()?);
        }
        Ok(arguments)
    };
    for argument in call.parse_body_with(list).unwrap_or_default().iter().skip(fixed) {
        match argument {
            Expr::Assign(named) => walker.child(&named.right, Position::Place),
            other => walker.child(other, Position::Place),
        }
    }
}

/// Whether a condition holds a `let`, whose bindings a switch would hide.
pub fn binds(condition: &Expr) -> bool {
    match condition {
        Expr::Let(_) => true,
        Expr::Binary(binary) => is_lazy(&binary.op) && (binds(&binary.left) || binds(&binary.right)),
        _ => false,
    }
}

fn is_lazy(operator: &BinOp) -> bool {
    matches!(operator, BinOp::And(_) | BinOp::Or(_))
}

fn is_place(expr: &Expr) -> bool {
    match expr {
        Expr::Index(_) | Expr::Field(_) => true,
        Expr::Unary(unary) => matches!(unary.op, syn::UnOp::Deref(_)),
        Expr::Paren(inner) => is_place(&inner.expr),
        _ => false,
    }
}

fn ends_in_cast(expr: &Expr) -> bool {
    matches!(expr, Expr::Cast(_)) || matches!(expr, Expr::Binary(binary) if ends_in_cast(&binary.right))
}
