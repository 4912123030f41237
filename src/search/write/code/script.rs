//! Writes a call as Rust, with what a view of it looks at.

use super::body::Body;
use super::values::{Context, Values, context, is_a_wide_literal};
use crate::search::api::calls::{Call, Receiver, variable_for};
use crate::search::api::items::data;
use crate::search::api::types::ty::{Std, Ty};
use crate::search::code::{fill, short};
use crate::search::plan::fixtures::{channel, folder, runtime, socket};
use crate::search::plan::value::{Case, Value};
use crate::search::plan::views::view::{Check, Fixture, Gate, Subject, View};
use crate::search::plan::views::{locks, write_errors};
use crate::search::plan::{KindId, Plan, Probe, Role};

/// rustfmt's default for a chain of calls on one line.
const CHAIN_WIDTH: usize = 60;

pub struct Script<'a> {
    plan: &'a Plan<'a>,
    /// They have the same probe.
    cases: &'a [&'a Case],
    view: Option<&'a View>,
    values: Values<'a>,
    /// Whether the call gives `Ok`, where it gives a `Result` and that is known.
    pub succeeds: Option<bool>,
    /// Other assertions look at the same value, so it gets a variable.
    pub is_shared: bool,
}

impl<'a> Script<'a> {
    pub fn new(plan: &'a Plan<'a>, cases: &'a [&'a Case], view: Option<&'a View>) -> Self {
        let fixture = match view {
            Some(View { subject: Subject::Fixture { fixture, .. }, .. }) => Some(*fixture),
            _ => None,
        };
        Self { plan, cases, view, values: Values::new(plan, fixture), succeeds: None, is_shared: false }
    }

    /// The statements, and the expression that the view compares after them.
    pub fn write(mut self) -> (Body, String) {
        if folder::is_used_by(self.cases[0], self.plan) {
            self.values.body.reserve(&["dir", "path"]);
            self.values.body.statements.push(format!("let dir = {}.unwrap();", folder::NEW_FOLDER));
        }
        if self.probe().call.has_failing_writer() {
            self.values.body.reserve(&[write_errors::BYTE]);
        }
        self.values.lasts =
            self.shares_its_result() && self.probe().call.result.borrows(&self.plan.api.index);
        let (call, variable) = self.call();
        let looked_at = match self.view {
            None => call,
            Some(view) if view.subject == Subject::Result => self.look_at(call, view),
            Some(view) => {
                let whole = self.after(call, variable);
                self.look_at(whole, view)
            }
        };
        (self.values.body, looked_at)
    }

    fn probe(&self) -> &'a Probe {
        &self.plan.probes[self.cases[0].probe]
    }

    fn subject(&self) -> Subject {
        self.view.map_or(Subject::Result, |view| view.subject)
    }

    fn shares_its_result(&self) -> bool {
        self.is_shared && self.subject() == Subject::Result && !self.probe().call.is_getter()
    }

    /// With the variable of the argument that is looked at afterwards, if any is.
    fn call(&mut self) -> (String, String) {
        let (probe, subject, cases) = (self.probe(), self.subject(), self.cases);
        let (mut args, mut variable) = (Vec::new(), String::new());
        for (at, (param, kind)) in probe.call.params.iter().zip(&probe.args).enumerate() {
            let values: Vec<_> = cases.iter().map(|case| &case.args[at]).collect();
            args.push(match (&param.ty, values[0]) {
                // `+=` takes no temporary.
                _ if at == 0
                    && subject == Subject::Result
                    && probe.call.code.contains("= ‹1›")
                    && probe.call.result == Ty::UNIT =>
                {
                    self.values.variable(*kind, &values, &param.name)
                }
                _ if self.is_shared && subject == Subject::Result && probe.call.is_getter() => {
                    self.values.variable(*kind, &values, &param.name)
                }
                // It matters to a fixture when the receiver is dropped.
                _ if at == 0
                    && matches!(subject, Subject::Fixture { .. })
                    && probe.call.borrows_its_receiver() =>
                {
                    variable = self.values.variable(*kind, &values, &param.name);
                    variable.clone()
                }
                _ if at == 0
                    && subject != Subject::Argument(0)
                    && probe.call.receiver.is_some()
                    && ((self.values.lasts && probe.call.borrows_its_receiver())
                        || self.is_long(*kind, &values, &probe.call)) =>
                {
                    self.values.binding(
                        probe.call.receiver == Some(Receiver::Mutable),
                        *kind,
                        &values,
                        &param.name,
                    )
                }
                (ty, _)
                    if subject != Subject::Argument(at)
                        && !matches!(ty, Ty::Ref(to) if locks::content(to).is_some()) =>
                {
                    self.values.argument(*kind, &values, context(&probe.call, at), &param.name)
                }
                (Ty::Mut(_) | Ty::Ref(_), Value::Made(borrow, _))
                    if self.plan.makers[*borrow].role == Role::Borrow =>
                {
                    let inner: Vec<_> = values.iter().map(|value| &value.children()[0]).collect();
                    let own = self.values.variable(self.plan.makers[*borrow].args[0], &inner, &param.name);
                    if subject == Subject::Argument(at) {
                        variable.clone_from(&own);
                    }
                    fill(&self.plan.makers[*borrow].call.code, &[own])
                }
                _ => {
                    variable = self.values.variable(*kind, &values, &param.name);
                    variable.clone()
                }
            });
        }
        (folder::plainly(&fill(&probe.call.code, &args)), variable)
    }

    /// Makes the call a statement, and gives the argument or the fixture that is looked at then.
    fn after(&mut self, call: String, variable: String) -> String {
        let (probe, subject) = (self.probe(), self.subject());
        if let Subject::Fixture { fixture: Fixture::Clock, .. } = subject {
            self.values.body.statements.push(runtime::START_THE_CLOCK.to_owned());
        }
        self.values.body.statements.push(match self.succeeds {
            Some(true)
                if probe.call.gives_nothing() && has_an_error_with_debug(&probe.call.result, self.plan) =>
            {
                fill("‹0›.unwrap();", &[call])
            }
            Some(true) => fill("assert!(‹0›.is_ok());", &[call]),
            Some(false) => fill("assert!(‹0›.is_err());", &[call]),
            None => statement(&call, &probe.call),
        });
        match subject {
            Subject::Fixture { fixture, code, .. } => {
                self.values.name_the_file(code);
                let closes = fixture == Fixture::Peer && probe.call.borrows_its_receiver();
                self.values.body.statements.extend(closes.then(|| format!("drop({variable});")));
                // One that goes to tokio is a temporary.
                let lends = socket::lent_to(&probe.call).is_some_and(|ty| !socket::is_tokios(ty));
                let open = self.values.socket.as_ref().filter(|_| fixture == Fixture::Peer && lends);
                self.values.body.statements.extend(open.map(|socket| format!("drop({socket});")));
                self.values
                    .body
                    .statements
                    .extend((fixture == Fixture::Channel).then(|| channel::COLLECT.to_owned()));
                code.to_owned()
            }
            _ => variable,
        }
    }

    /// What the view compares of the `whole` value.
    fn look_at(&mut self, whole: String, view: &View) -> String {
        let (probe, subject) = (self.probe(), self.subject());
        let is_gate = matches!(view.check, Check::Gate | Check::WriteErrors);
        let index = &self.plan.api.index;
        let inside = |gates: &[Gate]| {
            gates.iter().try_fold(&probe.call.result, |ty, gate| {
                ty.parts().get(usize::from(matches!(gate, Gate::Err(_))))
            })
        };
        let can_unwrap = |at: usize| {
            subject != Subject::Result
                || inside(&view.gates[..at]).is_none_or(|result| has_an_error_with_debug(result, self.plan))
        };
        let open = |(at, gate): (usize, &Gate)| match (gate, is_gate && at + 1 == view.gates.len()) {
            (Gate::Ok, true) => "‹0›.is_ok()",
            (Gate::Err(_), true) => "‹0›.is_err()",
            (Gate::Some, true) => "‹0›.is_some()",
            (Gate::None, _) => "‹0›.is_none()",
            (Gate::Ok, false) if !can_unwrap(at) => "‹0›.ok().unwrap()",
            (Gate::Ok | Gate::Some, false) => "‹0›.unwrap()",
            (Gate::Err(true), false) => "‹0›.unwrap_err()",
            (Gate::Err(false), false) => "‹0›.err().unwrap()",
        };
        let mut inner =
            view.gates.iter().enumerate().map(open).fold(whole, |inner, lens| fill(lens, &[inner]));
        let ty = inside(&view.gates);
        // rustfmt would break a long chain of calls into a line each.
        let is_long = subject == Subject::Result
            && !view.gates.is_empty()
            && view.lens != "‹0›"
            && short(&fill(&view.lens, std::slice::from_ref(&inner))).len() > CHAIN_WIDTH
            && ty
                .is_some_and(|ty| (matches!(ty, Ty::Own(..)) || *ty == Ty::io_error()) && !ty.borrows(index));
        if self.shares_its_result() || is_long {
            let name = match ty.map(Ty::bare) {
                _ if view.is_of_an_error() => "error".to_owned(),
                Some(Ty::Own(def, _)) => variable_for(&index.defs[*def].name),
                _ => "result".to_owned(),
            };
            inner = self.values.body.bind(false, &name, &inner);
        }
        fill(&view.lens, &[inner])
    }

    /// Whether rustfmt would break the chain of calls that makes this receiver and calls it into a line each.
    fn is_long(&self, kind: KindId, values: &[&Value], call: &Call) -> bool {
        let code = short(&Values::new(self.plan, None).value(kind, values, Context::Receiver, ""));
        (code.ends_with(')') && code.len() + call.name.len() + 10 * call.params.len() > CHAIN_WIDTH)
            || is_a_wide_literal(&code)
    }
}

fn has_an_error_with_debug(result: &Ty, plan: &Plan) -> bool {
    match result.parts() {
        [_, Ty::Own(def, _)] => data::implements(&plan.api.index, *def, "Debug"),
        _ => true,
    }
}

fn statement(code: &str, call: &Call) -> String {
    format!("{}{code};", if matches!(call.result, Ty::Std(Std::Result, _)) { "let _ = " } else { "" })
}
