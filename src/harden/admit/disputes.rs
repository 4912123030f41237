//! Keeps new tests from pinning what a suspected bug disputes: the result of one call on one input.

use std::collections::BTreeSet;

use super::calls::{Functions, Step, steps};
use super::split_table::Tables;
use crate::harden::Workbench;
use crate::harden::patch::cases;
use crate::harden::patch::piece::{Candidate, Piece, PieceKind};
use crate::text;

pub struct Disputes<'a> {
    functions: &'a Functions,
    /// The tests and helpers that are at the place already.
    existing: &'a [Piece],
}

impl<'a> Disputes<'a> {
    pub fn new(bench: &'a Workbench) -> Self {
        Self { functions: &bench.crate_code().functions, existing: &bench.place.existing }
    }

    fn steps(&self, test: &Candidate) -> Vec<Step> {
        let as_loop = cases::as_loop(&test.test);
        let mut steps = steps(
            as_loop.as_ref().unwrap_or(&test.test),
            self.existing.iter().chain(&test.support),
            self.functions,
        );
        if let Some(last) = steps.last_mut().filter(|_| test.expects_panic()) {
            last.pins.extend(last.subject.clone());
        }
        steps
    }

    /// The calls that a failing test disputes. `offset` is where in its code it failed, if that is known.
    /// What an old test checks, the project has decided.
    pub fn raised_by(&self, test: &Candidate, offset: Option<usize>) -> BTreeSet<String> {
        let mut own = self.steps(test);
        own.retain(|step| step.subject.is_some());
        let last = own.last().filter(|_| own.len() == 1 || test.expects_panic());
        // In the loop, the body has one brace after it.
        let moved = |at: usize| {
            cases::as_loop(&test.test)
                .map_or(Some(at), |it| (at + it.code.len()).checked_sub(test.test.code.len() + 1))
        };
        let failing = offset.and_then(moved).or(last.map(|step| step.span.start));
        own.retain(|step| failing.is_some_and(|at| step.span.contains(&at)));
        let old = self.existing.iter().filter(|piece| piece.kind == PieceKind::Test);
        let decided: BTreeSet<_> = old
            .flat_map(|test| steps(test, self.existing, self.functions))
            .filter_map(|step| step.subject)
            .collect();
        own.into_iter().filter_map(|step| step.subject).filter(|call| !decided.contains(call)).collect()
    }

    pub fn is_pinned_by(&self, test: &Candidate, disputed: &BTreeSet<String>) -> bool {
        self.steps(test).iter().any(|step| !step.pins.is_disjoint(disputed))
    }

    /// The test without the rows and statements that pin a disputed call, if it still pins anything then.
    pub fn rest_of(&self, test: &Candidate, disputed: &BTreeSet<String>) -> Option<Candidate> {
        let pinning =
            |test: &Candidate| self.steps(test).into_iter().filter(|step| !step.pins.is_disjoint(disputed));
        if cases::as_loop(&test.test).is_some() {
            let cases = Tables::of(test)?;
            let is_free = |case| pinning(&cases.keeping(test.name(), |row| row == case)).next().is_none();
            return (0..cases.len()).any(is_free).then(|| cases.keeping(test.name(), is_free));
        }
        let mut rest = test.clone();
        if let Some(tables) = Tables::of(test) {
            let rows: Vec<_> = pinning(test).filter_map(|step| tables.row_at(step.row?.start)).collect();
            rest = tables.keeping(test.name(), |row| !rows.contains(&row));
        }
        let mut statements: Vec<_> = pinning(&rest).map(|step| step.top).collect();
        statements.dedup();
        let code = &rest.test.code;
        let cuts = statements
            .into_iter()
            .map(|statement| (code[..statement.start].trim_end().len()..statement.end, ""));
        rest.test.code = text::splice(code, cuts);
        self.steps(&rest).iter().any(|step| !step.pins.is_empty()).then_some(rest)
    }
}

#[cfg(test)]
mod tests {
    use super::super::calls::tests::{functions, piece};
    use super::*;

    fn test(body: &str) -> Candidate {
        Candidate { test: piece(&format!("#[test] fn t() {{ {body} }}")), support: Vec::new() }
    }

    #[test]
    fn only_the_assertion_that_failed_is_disputed_unless_an_old_test_has_settled_it() {
        let old = [test("assert_eq!(fee(3), 0);").test];
        let disputes = Disputes { functions: &functions(), existing: &old };
        let failing = test("assert_eq!(fee(1), 1); assert_eq!(fee(3), 3); assert_eq!(fee(2), 2);");
        let at = |call| Vec::from_iter(disputes.raised_by(&failing, failing.test.code.find(call))).concat();
        assert_eq!(["fee(1)", "fee(3)", "no line"].map(at), ["fee(1)", "", ""]);
        assert_eq!(disputes.raised_by(&test("fee(2);"), None), ["fee(2)".to_owned()].into());
    }

    #[test]
    fn a_test_loses_only_what_pins_a_disputed_call() {
        let (disputes, disputed) =
            (Disputes { functions: &functions(), existing: &[] }, ["fee(2)".to_owned()].into());
        for (body, rest) in [
            ("assert_eq!(fee(1), 5); assert_eq!(fee(2), 5);", Some("assert_eq!(fee(1), 5);")),
            (
                "let a = fee(2); assert!(a > 0); assert!(fee(3) > 0);",
                Some("let a = fee(2); assert!(fee(3) > 0);"),
            ),
            ("let e = fee(2).unwrap_err(); assert_eq!(e.len(), 1);", None),
            ("for n in [1, 2, 3] { assert!(fee(n) > 0); }", Some("for n in [1, 3] { assert!(fee(n) > 0); }")),
            ("let a = fee(1); assert!(fee(2) > a);", None),
        ] {
            assert!(disputes.is_pinned_by(&test(body), &disputed), "{body}");
            assert_eq!(disputes.rest_of(&test(body), &disputed), rest.map(test), "{body}");
        }
        assert!(!disputes.is_pinned_by(&test("assert_eq!(fee(20), 2);"), &disputed));
    }

    #[test]
    fn a_dispute_about_a_new_value_spares_the_tests_that_only_start_from_it() {
        let disputes = Disputes { functions: &functions(), existing: &[] };
        for (failing, other, is_pinned) in [
            ("assert_eq!(Box::new().size, 5);", "let b = Box::new(); assert_eq!(b.size, 4);", true),
            ("assert_eq!(Box::new().size, 5);", "assert_eq!(Box::new().depth, 4);", false),
            (
                "assert_eq!(Box::new(), EMPTY);",
                "let mut b = Box::new(); b.put(1); assert_eq!(b, ONE);",
                false,
            ),
        ] {
            let disputed = disputes.raised_by(&test(failing), None);
            assert_eq!(disputes.is_pinned_by(&test(other), &disputed), is_pinned, "{other}");
        }
    }
}
