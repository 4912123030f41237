//! Writes inputs as Rust. Where several differ, what differs becomes a column of a table.

use std::collections::BTreeSet;

use crate::search::api::calls::{Call, Receiver, variable_for};
use crate::search::api::data;
use crate::search::api::ty::{Std, Ty};
use crate::search::code::{bytes_literal, fill, integer, short, text_literal, unmarked};
use crate::search::json;
use crate::search::plan::folder::{self, Spot};
use crate::search::plan::value::{Case, Value};
use crate::search::plan::view::{Check, Fixture, Gate, Subject, View};
use crate::search::plan::{Form, KindId, Maker, Plan, Role, channel, handle, locks, socket, time};

/// rustfmt's default for a chain of calls on one line.
const CHAIN_WIDTH: usize = 60;
/// The same for the fields of a struct literal.
const LITERAL_WIDTH: usize = 20;

/// What the compiler knows of a value's type from where it stands.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Context {
    /// A parameter of that type, to which an array reference is coerced.
    Parameter,
    /// The type follows from a use elsewhere.
    Inferred,
    /// Only the value tells, and a bare number is an `i32` or an `f64`.
    Unknown,
    /// A method is called on it, for which even those must be named.
    Receiver,
}

pub struct Column {
    pub name: String,
    pub cells: Vec<String>,
    /// It is `Copy` and `Debug` and not shadowed, so a message can show it.
    pub is_simple: bool,
}

pub struct Script<'a> {
    plan: &'a Plan<'a>,
    pub statements: Vec<String>,
    pub columns: Vec<Column>,
    /// Whether the call gives `Ok`, where it gives a `Result` and that is known.
    pub succeeds: Option<bool>,
    names: BTreeSet<String>,
    /// What is being written will be bound by a `let`, so it cannot borrow from a temporary.
    lasts: bool,
    /// What is being written is a cell of a table, so it can have no statement of its own.
    is_in_cell: bool,
    /// Other assertions look at the same value, so it gets a variable.
    is_shared: bool,
    /// What the assertion looks at, if that is a fixture.
    fixture: Option<Fixture>,
    /// The variable of the last connection.
    socket: Option<String>,
    /// What the steps so far have given that a later call may take.
    handles: Vec<Handle>,
}

struct Handle {
    ty: Ty,
    /// An expression for it, which makes that step.
    code: String,
    /// Once a call takes it.
    variable: Option<String>,
}

impl<'a> Script<'a> {
    pub fn new(plan: &'a Plan<'a>) -> Self {
        // A variable must not hide a function of the crate.
        let functions = plan.api.index.functions.iter().zip(&plan.api.calls).filter(|(function, calls)| {
            function.owner().is_none() && calls.is_ok() && !plan.api.index.is_of_tests(function.module)
        });
        let names = functions
            .map(|(function, _)| function.sig.ident.to_string())
            .chain(["expected", "cases", "item", "x", "peer", "sent", channel::RECEIVER].map(str::to_owned));
        Self {
            plan,
            statements: Vec::new(),
            columns: Vec::new(),
            succeeds: None,
            names: names.collect(),
            lasts: false,
            is_in_cell: false,
            is_shared: false,
            fixture: None,
            socket: None,
            handles: Vec::new(),
        }
    }

    pub fn shared(plan: &'a Plan<'a>) -> Self {
        Self { is_shared: true, ..Self::new(plan) }
    }

    /// The expression that a view of these cases compares, after [`Script::statements`] have run.
    pub fn subject(&mut self, cases: &[&Case], view: Option<&View>) -> String {
        let probe = &self.plan.probes[cases[0].probe];
        let subject = view.map_or(Subject::Result, |view| view.subject);
        self.fixture = if let Subject::Fixture { fixture, .. } = subject { Some(fixture) } else { None };
        if folder::is_used_by(cases[0], self.plan) {
            self.names.extend(["dir", "path"].map(str::to_owned));
            self.statements.push(format!("let dir = {}::new().unwrap();", folder::TEMP_DIR));
        }
        let shares_result = self.is_shared && subject == Subject::Result && !probe.call.is_getter();
        self.lasts = shares_result && probe.call.result.borrows(&self.plan.api.index);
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
                    self.variable(*kind, &values, &param.name)
                }
                _ if self.is_shared && subject == Subject::Result && probe.call.is_getter() => {
                    self.variable(*kind, &values, &param.name)
                }
                // It matters to a fixture when the receiver is dropped.
                _ if at == 0
                    && matches!(subject, Subject::Fixture { .. })
                    && probe.call.borrows_its_receiver() =>
                {
                    variable = self.variable(*kind, &values, &param.name);
                    variable.clone()
                }
                _ if at == 0
                    && subject != Subject::Argument(0)
                    && probe.call.receiver.is_some()
                    && ((self.lasts && probe.call.borrows_its_receiver())
                        || self.is_long(*kind, &values, &probe.call)) =>
                {
                    self.binding(probe.call.receiver == Some(Receiver::Mutable), *kind, &values, &param.name)
                }
                (ty, _)
                    if subject != Subject::Argument(at)
                        && !matches!(ty, Ty::Ref(to) if locks::content(to).is_some()) =>
                {
                    self.value(*kind, &values, context(&probe.call, at), &param.name)
                }
                (Ty::Mut(_) | Ty::Ref(_), Value::Made(borrow, _))
                    if self.plan.makers[*borrow].role == Role::Borrow =>
                {
                    let inner: Vec<_> = values.iter().map(|value| &value.children()[0]).collect();
                    let own = self.variable(self.plan.makers[*borrow].args[0], &inner, &param.name);
                    if subject == Subject::Argument(at) {
                        variable.clone_from(&own);
                    }
                    fill(&self.plan.makers[*borrow].call.code, &[own])
                }
                _ => {
                    variable = self.variable(*kind, &values, &param.name);
                    variable.clone()
                }
            });
        }
        let call = fill(&probe.call.code, &args);
        let Some(view) = view else { return call };
        let whole = if subject != Subject::Result {
            self.statements.push(match self.succeeds {
                Some(true)
                    if probe.call.gives_nothing() && has_an_error_with_debug(&probe.call, self.plan) =>
                {
                    fill("‹0›.unwrap();", &[call])
                }
                Some(true) => fill("assert!(‹0›.is_ok());", &[call]),
                Some(false) => fill("assert!(‹0›.is_err());", &[call]),
                None => statement(&call, &probe.call),
            });
            match subject {
                Subject::Fixture { fixture, code, .. } => {
                    self.name_the_file(code);
                    let closes = fixture == Fixture::Peer && probe.call.borrows_its_receiver();
                    self.statements.extend(closes.then(|| format!("drop({variable});")));
                    // One that goes to tokio is a temporary.
                    let lends = socket::lent_to(&probe.call).is_some_and(|ty| !socket::is_tokios(ty));
                    let open = self.socket.as_ref().filter(|_| fixture == Fixture::Peer && lends);
                    self.statements.extend(open.map(|socket| format!("drop({socket});")));
                    self.statements
                        .extend((fixture == Fixture::Channel).then(|| channel::COLLECT.to_owned()));
                    code.to_owned()
                }
                _ => variable,
            }
        } else {
            call
        };
        let is_gate = matches!(view.check, Check::Gate);
        let open = |(at, gate): (usize, &Gate)| match (gate, is_gate && at + 1 == view.gates.len()) {
            (Gate::Ok, true) => "‹0›.is_ok()",
            (Gate::Err(_), true) => "‹0›.is_err()",
            (Gate::Some, true) => "‹0›.is_some()",
            (Gate::None, _) => "‹0›.is_none()",
            (Gate::Ok | Gate::Some, false) => "‹0›.unwrap()",
            (Gate::Err(true), false) => "‹0›.unwrap_err()",
            (Gate::Err(false), false) => "‹0›.err().unwrap()",
        };
        let mut inner =
            view.gates.iter().enumerate().map(open).fold(whole, |inner, lens| fill(lens, &[inner]));
        let index = &self.plan.api.index;
        let ty = view.gates.iter().try_fold(&probe.call.result, |ty, gate| {
            ty.parts().get(usize::from(matches!(gate, Gate::Err(_))))
        });
        // rustfmt would break a long chain of calls into a line each.
        let is_long = subject == Subject::Result
            && !view.gates.is_empty()
            && view.lens != "‹0›"
            && short(&fill(&view.lens, std::slice::from_ref(&inner))).len() > CHAIN_WIDTH
            && ty
                .is_some_and(|ty| (matches!(ty, Ty::Own(..)) || *ty == Ty::io_error()) && !ty.borrows(index));
        if shares_result || is_long {
            let name = match ty.map(Ty::bare) {
                _ if view.is_of_an_error() => "error".to_owned(),
                Some(Ty::Own(def, _)) => variable_for(&index.defs[*def].name),
                _ => "result".to_owned(),
            };
            inner = self.bind(false, &name, &inner);
        }
        fill(&view.lens, &[inner])
    }

    /// Whether rustfmt would break the chain of calls that makes this receiver and calls it into a line each.
    fn is_long(&self, kind: KindId, values: &[&Value], call: &Call) -> bool {
        let code = short(&Script::new(self.plan).value(kind, values, Context::Receiver, ""));
        (code.ends_with(')') && code.len() + call.name.len() + 10 * call.params.len() > CHAIN_WIDTH)
            || code
                .rsplit_once(" { ")
                .is_some_and(|(_, fields)| fields.ends_with('}') && fields.len() > LITERAL_WIDTH)
    }

    /// Binds `path` before the first code that uses it.
    fn name_the_file(&mut self, code: &str) {
        let binding = format!("let path = dir.path().join({:?});", self.plan.file_name);
        if (code.contains("&path") || code.starts_with("path.")) && !self.statements.contains(&binding) {
            self.statements.insert(self.statements.len().min(1), binding);
        }
    }

    /// `write` fills the file first, unless it is empty.
    fn in_folder(&mut self, spot: Spot, write: &str) -> String {
        let code = spot.code(&self.plan.file_name);
        [write, &code].into_iter().for_each(|code| self.name_the_file(code));
        self.statements.extend((!write.is_empty()).then(|| format!("{write}.unwrap();")));
        code
    }

    /// A mutable variable that holds these values.
    fn variable(&mut self, kind: KindId, values: &[&Value], name: &str) -> String {
        self.binding(true, kind, values, name)
    }

    fn binding(&mut self, is_mutable: bool, kind: KindId, values: &[&Value], name: &str) -> String {
        let outer = std::mem::replace(&mut self.lasts, true);
        let code = self.value(kind, values, Context::Receiver, name);
        self.lasts = outer;
        let binds_it = |statement: &String| {
            [format!("let mut {code} ="), format!("(mut {code}, "), format!(", mut {code}) =")]
                .iter()
                .any(|it| statement.contains(it))
        };
        if self.statements.iter().any(binds_it) {
            return code;
        }
        self.bind(is_mutable, name, &code)
    }

    pub fn bind(&mut self, is_mutable: bool, name: &str, code: &str) -> String {
        let name = self.name(name, "value");
        self.columns
            .iter_mut()
            .filter(|column| column.name == name)
            .for_each(|column| column.is_simple = false);
        self.statements.push(format!("let {}{name} = {code};", if is_mutable { "mut " } else { "" }));
        name
    }

    fn value(&mut self, kind: KindId, values: &[&Value], context: Context, name: &str) -> String {
        let plan = self.plan;
        if let Value::Made(id, _) = values[0]
            && values.iter().all(|value| matches!(value, Value::Made(other, _) if other == id))
        {
            return self.made(*id, values, context, name);
        } else if values.iter().any(|value| *value != values[0])
            && !values.iter().any(|value| has_steps(value, plan))
        {
            let context = if context == Context::Parameter { Context::Inferred } else { context };
            let outer = std::mem::take(&mut self.lasts);
            let was_in_cell = std::mem::replace(&mut self.is_in_cell, true);
            let cells = values.iter().map(|value| self.value(kind, &[value], context, name)).collect();
            (self.lasts, self.is_in_cell) = (outer, was_in_cell);
            let is_simple = !matches!(plan.kinds[kind].form, Form::Made | Form::List(..));
            let name = self.name(name, "input");
            self.columns.push(Column { name: name.clone(), cells, is_simple });
            return name;
        }
        let ty = &plan.kinds[kind].ty;
        let slice = |array: String| {
            if context == Context::Parameter {
                array
            } else {
                format!("&{}[..]", array.trim_start_matches('&'))
            }
        };
        let suffix = |name: &str, usual: &str| {
            if context == Context::Receiver || (context == Context::Unknown && name != usual) {
                format!("_{name}")
            } else {
                String::new()
            }
        };
        match (values[0], ty) {
            (Value::Bool(value), _) => value.to_string(),
            (Value::Char(value), _) => unmarked(&format!("{value:?}")),
            (Value::Text(value), _) => self.apart_if_long(text_literal(value)),
            (Value::Bytes(value), _) => slice(self.apart_if_long(bytes_literal(value))),
            (Value::Int(value), Ty::Int(int)) => match integer(*value, int.name) {
                named if named.contains("::") => named,
                digits => digits + &suffix(int.name, "i32"),
            },
            (Value::Float(bits), Ty::Float(name)) => match f64::from_bits(*bits) {
                value if value.is_nan() => format!("{name}::NAN"),
                value if value.is_infinite() => {
                    format!("{name}::{}INFINITY", if value < 0.0 { "NEG_" } else { "" })
                }
                value => format!("{value:?}{}", suffix(name, "f64")),
            },
            (Value::List(items), _) => {
                let item = plan.kind_of_child(kind, values[0], 0);
                // One element tells the type of all.
                let inner = |at: usize| {
                    if at == 0 && context >= Context::Unknown { Context::Unknown } else { Context::Inferred }
                };
                let column = |at: usize| values.iter().map(|value| &value.children()[at]).collect::<Vec<_>>();
                let items: Vec<_> =
                    (0..items.len()).map(|at| self.value(item, &column(at), inner(at), name)).collect();
                let (list, item) =
                    (format!("[{}]", items.join(", ")), plan.kinds[item].ty.written(&plan.api.index));
                match ty {
                    _ if items.is_empty() && context >= Context::Unknown && !matches!(ty, Ty::Array(..)) => {
                        if matches!(ty, Ty::Ref(_)) {
                            format!("<&[{item}]>::default()")
                        } else {
                            format!("Vec::<{item}>::new()")
                        }
                    }
                    Ty::Ref(_) => slice(format!("&{list}")),
                    Ty::Array(..) => list,
                    _ => format!("vec!{list}"),
                }
            }
            _ => String::new(),
        }
    }

    /// A literal of several lines gets a variable.
    fn apart_if_long(&mut self, literal: String) -> String {
        if literal.contains('\n') && !self.is_in_cell { self.bind(false, "input", &literal) } else { literal }
    }

    fn made(&mut self, id: usize, values: &[&Value], outer: Context, name: &str) -> String {
        let maker = &self.plan.makers[id];
        let (call, made) = (&maker.call, &self.plan.kinds[maker.makes].ty);
        let mut args = Vec::new();
        for (at, (param, kind)) in call.params.iter().zip(&maker.args).enumerate() {
            let children: Vec<_> = values.iter().map(|value| &value.children()[at]).collect();
            // The text that a version is parsed from goes by `version`.
            let is_only = call.params.len() == 1
                && !name.is_empty()
                && maker.role.is_fallible()
                && call.receiver.is_none();
            let name = if is_only || param.name.is_empty() { name } else { &param.name };
            // `Some(x)` and `&x` say nothing about `x`.
            let passes_through = call.function.is_none()
                && !matches!(made, Ty::Own(..) | Ty::Foreign(..))
                && (made.parts().contains(&param.ty) || matches!(made, Ty::Iter(_)));
            let context = match passes_through {
                true if matches!(made, Ty::Std(Std::Cursor, _)) => Context::Unknown,
                true if outer >= Context::Unknown => outer,
                true => Context::Inferred,
                false => context(call, at),
            };
            let is_changed =
                at == 0 && (maker.role == Role::Step || call.receiver == Some(Receiver::Mutable));
            if is_changed || (at == 0 && stands_alone(maker, self.plan)) {
                args.push(self.variable(*kind, &children, name));
                continue;
            }
            // What cannot borrow from its arguments may be made from temporaries.
            let outer_lasts = self.lasts;
            self.lasts &= made.borrows(&self.plan.api.index);
            let arg = self.value(*kind, &children, context, name);
            let is_lent = self.lasts
                && (maker.role == Role::Borrow || (at == 0 && call.receiver == Some(Receiver::Shared)));
            self.lasts = outer_lasts;
            args.push(if is_lent && arg.ends_with([')', ']', '}']) {
                self.bind(matches!(made, Ty::Mut(_)), name, &arg)
            } else {
                arg
            });
        }
        if json::is_made_by(&call.code) {
            args = args.iter().map(|arg| json::nested(arg).to_owned()).collect();
        }
        let code = fill(&call.code, &args);
        match (maker.role, made) {
            (Role::Step, _) if let Some((depth, ty)) = handle::given_by(self.plan.api, call) => {
                let code = fill(&format!("‹0›{}", ".unwrap()".repeat(depth)), &[code]);
                self.statements.push(format!("{code};"));
                self.handles.push(Handle { ty: ty.clone(), code, variable: None });
                args.remove(0)
            }
            (Role::Handle, _) => fill(&call.code, &[self.handle(made, name)]),
            (Role::Step, _) => {
                self.statements
                    .push(fill(if call.must_succeed() { "‹0›.unwrap();" } else { "‹0›;" }, &[code]));
                args.remove(0)
            }
            (Role::Half { at, is_alone }, _) => {
                let own = self.name(name, "value");
                let other = if is_alone {
                    "_".to_owned()
                } else {
                    self.name(&other_half(call, at, self.plan), "_half")
                };
                let [first, second] =
                    if at == 0 { [format!("mut {own}"), other] } else { [other, format!("mut {own}")] };
                self.statements.push(format!("let ({first}, {second}) = {code};"));
                own
            }
            (Role::Connected, _) => {
                let own = self.name(name, "socket");
                let peer = if self.fixture == Some(Fixture::Peer) { "peer" } else { "_peer" };
                self.statements.push(format!("let (mut {own}, {peer}) = {code};"));
                self.socket = Some(own.clone());
                own
            }
            (Role::Sending, _) => {
                let own = self.name(name, "sender");
                let other = match self.fixture {
                    Some(Fixture::Channel) => format!("mut {}", channel::RECEIVER),
                    _ => format!("_{}", channel::RECEIVER),
                };
                self.statements.push(format!("let ({own}, {other}) = {code};"));
                own
            }
            (Role::FromStart, _) => {
                let reading = time::reading(&made.written(&self.plan.api.index));
                if !self.statements.contains(&reading) {
                    self.names.insert(time::START.to_owned());
                    self.statements.insert(0, reading);
                }
                code
            }
            (_, Ty::Std(Std::HashMap | Std::HashSet | Std::BTreeMap | Std::BTreeSet | Std::VecDeque, _))
                if let Some(items) = args[0].strip_prefix("vec!").filter(|items| *items != "[]") =>
            {
                let name = made.before_member(&self.plan.api.index);
                let name = if outer < Context::Unknown {
                    name.split("::<").next().unwrap_or_default()
                } else {
                    &name
                };
                format!("{name}::from({items})")
            }
            (Role::Update, _) => in_one_literal(&call.code, &call.params[1].name, &args).unwrap_or(code),
            (Role::InFolder(spot), _) => self.in_folder(spot, &code),
            (Role::Unwrap(depth), _) => fill(&format!("‹0›{}", ".unwrap()".repeat(depth)), &[code]),
            (_, Ty::Std(Std::Option, parts)) if args.is_empty() && outer >= Context::Unknown => {
                format!("None::<{}>", parts[0].written(&self.plan.api.index))
            }
            _ => match code.as_str() {
                "\"\".to_string()" => "String::new()".to_owned(),
                "b\"\".to_vec()" => "Vec::new()".to_owned(),
                _ => code,
            },
        }
    }

    /// The variable for the last handle of this type. Its step gets a `let` when that is first needed.
    fn handle(&mut self, ty: &Ty, name: &str) -> String {
        let Some(at) = self.handles.iter().rposition(|handle| handle.ty == *ty) else {
            return name.to_owned();
        };
        if let Some(known) = &self.handles[at].variable {
            return known.clone();
        }
        let (variable, step) = (self.name(name, "id"), format!("{};", self.handles[at].code));
        if let Some(statement) = self.statements.iter_mut().rfind(|statement| **statement == step) {
            *statement = format!("let {variable} = {step}");
        }
        self.handles[at].variable.insert(variable).clone()
    }

    fn name(&mut self, wanted: &str, otherwise: &str) -> String {
        let is_usable = |name: &&str| {
            syn::parse_str::<syn::Ident>(name).is_ok()
                && crate::search::api::ty::Int::named(name).is_none()
                && *name != "str"
        };
        let base = Some(wanted).filter(is_usable).unwrap_or(otherwise);
        // A column is done with once its value is built.
        if self.columns.iter().any(|column| column.name == base) && otherwise == "value" {
            return base.to_owned();
        }
        let mut options = [
            base.to_owned(),
            if self.statements.is_empty() || otherwise.starts_with('_') { otherwise } else { "other" }
                .to_owned(),
        ]
        .into_iter()
        .chain((2..).map(|number| format!("{base}_{number}")));
        options.find(|name| self.names.insert(name.clone())).unwrap_or_default()
    }
}

/// `Job { size: 1, name: 2, ..job() }` for an update of `name` in `Job { size: 1, ..job() }`. None for another base.
fn in_one_literal(update: &str, field: &str, args: &[String]) -> Option<String> {
    let start = &update[..update.find(" { ")?];
    let (fields, base) = args[0].strip_prefix(start)?.strip_prefix(" {")?.rsplit_once(" ..")?;
    let is_new = !fields.contains(&format!(" {field}: "))
        && base.matches('}').count() == base.matches('{').count() + 1;
    is_new.then(|| format!("{start} {{{fields} {field}: {}, ..{base}", args[1]))
}

fn context(call: &Call, at: usize) -> Context {
    match call.params[at].is_ambiguous {
        true if at == 0 && call.receiver.is_some() => Context::Receiver,
        true => Context::Unknown,
        false => Context::Parameter,
    }
}

/// `_receiver`, beside the sender at this place of a pair.
fn other_half(call: &Call, at: usize, plan: &Plan) -> String {
    match &call.result.parts()[1 - at] {
        Ty::Own(def, _) => format!("_{}", variable_for(&plan.api.index.defs[*def].name)),
        Ty::Foreign(foreign, _) => format!("_{}", variable_for(foreign.name())),
        _ => "_other_half".to_owned(),
    }
}

fn has_an_error_with_debug(call: &Call, plan: &Plan) -> bool {
    match call.result.parts() {
        [_, Ty::Own(def, _)] => data::implements(&plan.api.index, *def, "Debug"),
        _ => true,
    }
}

fn statement(code: &str, call: &Call) -> String {
    format!("{}{code};", if matches!(call.result, Ty::Std(Std::Result, _)) { "let _ = " } else { "" })
}

/// Whether a maker's first argument gets a variable though it is not changed. Writing and reading are two things, and so
/// are a value and what it lends. And the drivers never drop what they have borrowed from, so a test must not either.
fn stands_alone(Maker { call, .. }: &Maker, plan: &Plan) -> bool {
    match (call.params.first().map(|first| &first.ty), call.receiver) {
        (Some(Ty::Written), _) => true,
        (Some(Ty::Own(def, _)), Some(Receiver::Shared)) => {
            matches!(call.result, Ty::Ref(_)) || data::implements(&plan.api.index, *def, "Drop")
        }
        _ => false,
    }
}

/// Whether writing it takes statements.
fn has_steps(value: &Value, plan: &Plan) -> bool {
    let takes_one = |maker: &Maker| {
        matches!(
            maker.role,
            Role::Step
                | Role::Handle
                | Role::Half { .. }
                | Role::InFolder(_)
                | Role::Connected
                | Role::Sending
                | Role::FromStart
        ) || maker.call.receiver == Some(Receiver::Mutable)
            || stands_alone(maker, plan)
    };
    matches!(value, Value::Made(id, _) if takes_one(&plan.makers[*id]))
        || value.children().iter().any(|child| has_steps(child, plan))
}

/// Equal for the values that can share a table: they call the same functions of the crate.
pub fn skeleton(value: &Value, plan: &Plan) -> String {
    let inner = || value.children().iter().map(|child| skeleton(child, plan)).collect::<Vec<_>>();
    match value {
        Value::Made(id, _)
            if plan.makers[*id].call.function.is_some()
                || plan.makers[*id].role == Role::Borrow
                || has_steps(value, plan) =>
        {
            format!("{id}{:?}", inner())
        }
        Value::List(_) if has_steps(value, plan) => format!("{:?}", inner()),
        _ => String::new(),
    }
}
