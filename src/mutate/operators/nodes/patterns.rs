//! The mutants of match arms, guards and patterns.

use syn::parse::ParseStream;
use syn::visit::{self, Visit};
use syn::{Arm, Expr, Pat, Token};

use super::expressions::{self, binds};
use super::literals;
use crate::mutate::operators::plant::{Change, Planter};
use crate::mutate::operators::walk::Walker;
use crate::mutate::{ArmParts, Host, Operator};
use crate::project::source::span;

pub fn match_arms(walker: &mut Walker, arms: &[Arm]) {
    // Without a catch-all, taking anything away leaves the match incomplete.
    let catch_all = arms.last().filter(|arm| catches_all(arm));
    for (index, arm) in arms.iter().enumerate() {
        walker.under(&arm.attrs, span(arm), |walker| {
            let guard = arm.guard.as_ref().map(|(_, guard)| &**guard);
            if let Some(last) = catch_all
                && arms[index..].iter().any(|later| later.body != last.body)
                && !guard.is_some_and(binds)
            {
                delete_or_narrow(&mut walker.planter, arm, guard);
            }
            if let Some(guard) = guard {
                expressions::force_condition(walker, Operator::Guard, guard, &["true", "false"]);
            }
            walker.visit_expr(&arm.body);
        });
    }
}

fn delete_or_narrow(planter: &mut Planter, arm: &Arm, guard: Option<&Expr>) {
    let pattern = span(&arm.pat);
    let host = Host::Arm(ArmParts {
        whole: span(arm),
        pattern: pattern.clone(),
        guard: guard.map(span),
        body: span(&arm.body),
    });
    // A guard forced false deletes its arm already.
    if guard.is_none() {
        let words = format!("delete the arm {}", planter.brief(pattern));
        planter.add_as(
            words,
            Change { operator: Operator::Arm, span: span(arm), replacement: "", host: host.clone() },
        );
    }
    Narrower { planter, host: &host }.visit_pat(&arm.pat);
}

pub fn matches_macro(walker: &mut Walker, call: &syn::Macro, host: &Host) {
    let parts = |input: ParseStream| {
        let value: Expr = input.parse()?;
        input.parse::<Token![,]>()?;
        let pattern = Pat::parse_multi_with_leading_vert(input)?;
        let guard: Option<Expr> = input.parse::<Option<Token![if]>>()?.map(|_| input.parse()).transpose()?;
        input.parse::<Option<Token![,]>>()?;
        Ok((value, pattern, guard))
    };
    let Ok((value, pattern, guard)) = call.parse_body_with(parts) else { return };
    expressions::visit_scrutinee(walker, &value, Some(host.clone()));
    Narrower { planter: &mut walker.planter, host }.visit_pat(&pattern);
    if let Some(guard) = guard {
        expressions::force_condition(walker, Operator::Guard, &guard, &["true", "false"]);
    }
}

fn catches_all(arm: &Arm) -> bool {
    arm.guard.is_none()
        && match &arm.pat {
            Pat::Wild(_) => true,
            Pat::Ident(name) => {
                name.subpat.is_none() && !name.ident.to_string().starts_with(char::is_uppercase)
            }
            _ => false,
        }
}

/// Makes a pattern match a little less.
struct Narrower<'w, 's> {
    planter: &'w mut Planter<'s>,
    host: &'w Host,
}

impl Visit<'_> for Narrower<'_, '_> {
    fn visit_pat(&mut self, pattern: &Pat) {
        match pattern {
            Pat::Or(choice) if choice.cases.len() > 1 => {
                let cases: Vec<_> = choice.cases.iter().map(span).collect();
                for (index, case) in cases.iter().enumerate() {
                    let with_bar = match index {
                        0 => case.start..cases[1].start,
                        _ => cases[index - 1].end..case.end,
                    };
                    let words = format!("delete the alternative {}", self.planter.brief(case.clone()));
                    self.planter.add_as(
                        words,
                        Change {
                            operator: Operator::Arm,
                            span: with_bar,
                            replacement: "",
                            host: self.host.clone(),
                        },
                    );
                }
            }
            Pat::Range(range) => {
                for (end, inward) in [(&range.start, 1), (&range.end, -1)] {
                    if let Some(Expr::Lit(literal)) = end.as_deref()
                        && let Some(other) = literals::neighbour(&literal.lit, inward)
                    {
                        self.planter.add(Operator::RangeEnd, span(literal), &other, self.host);
                    }
                }
            }
            _ => {}
        }
        visit::visit_pat(self, pattern);
    }
}
