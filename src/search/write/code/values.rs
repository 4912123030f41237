//! Writes values as Rust. Where several differ, what differs becomes a column of a table.

use super::body::{Body, Column};
use crate::search::api::calls::{Call, Receiver, variable_for};
use crate::search::api::items::data;
use crate::search::api::types::ty::{Std, Ty};
use crate::search::code::{bytes_literal, fill, integer, short, text_literal, unmarked};
use crate::search::json;
use crate::search::plan::fixtures::channel;
use crate::search::plan::fixtures::folder::{self, Spot};
use crate::search::plan::makers::{handle, time};
use crate::search::plan::value::Value;
use crate::search::plan::views::view::Fixture;
use crate::search::plan::{Form, KindId, Maker, Plan, Role};

/// The width up to which the fields of a struct literal stay on one line.
const LITERAL_WIDTH: usize = 20;

/// What the compiler knows of a value's type from where it stands.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Context {
    /// A parameter of that type, to which an array reference is coerced.
    Parameter,
    /// The type follows from a use elsewhere.
    Inferred,
    /// Only the value tells, and a bare number is an `i32` or an `f64`.
    Unknown,
    /// A method is called on it, for which even those must be named.
    Receiver,
}

pub struct Values<'a> {
    plan: &'a Plan<'a>,
    pub body: Body,
    /// What is being written will be bound by a `let`, so it cannot borrow from a temporary.
    pub lasts: bool,
    /// What is being written is a cell of a table, so it can have no statement of its own.
    is_in_cell: bool,
    /// What the assertion looks at, if that is a fixture.
    fixture: Option<Fixture>,
    /// The variable of the last connection.
    pub socket: Option<String>,
}

impl<'a> Values<'a> {
    pub fn new(plan: &'a Plan<'a>, fixture: Option<Fixture>) -> Self {
        Self { plan, body: Body::new(plan), lasts: false, is_in_cell: false, fixture, socket: None }
    }

    /// Binds `path` before the first code that uses it.
    pub fn name_the_file(&mut self, code: &str) {
        let binding = format!("let path = dir.path().join({:?});", self.plan.file_name);
        if (code.contains("&path") || code.starts_with("path.")) && !self.body.statements.contains(&binding) {
            self.body.statements.insert(self.body.statements.len().min(1), binding);
        }
    }

    /// The lines of `write` fill the folder first.
    fn in_folder(&mut self, spot: Spot, write: &str) -> String {
        let code = spot.code(&self.plan.file_name);
        [write, &code].into_iter().for_each(|code| self.name_the_file(code));
        self.body.statements.extend(write.lines().map(|line| format!("{line}.unwrap();")));
        code
    }

    /// A mutable variable that holds these values.
    pub fn variable(&mut self, kind: KindId, values: &[&Value], name: &str) -> String {
        self.binding(true, kind, values, name)
    }

    pub fn binding(&mut self, is_mutable: bool, kind: KindId, values: &[&Value], name: &str) -> String {
        let outer = std::mem::replace(&mut self.lasts, true);
        let code = self.value(kind, values, Context::Receiver, name);
        self.lasts = outer;
        if self.body.is_mutable(&code) {
            return code;
        }
        self.body.bind(is_mutable, name, &code)
    }

    /// An argument of a call. A wide struct literal, or a list of them, gets a variable, or rustfmt would spread the whole call over many lines.
    pub fn argument(&mut self, kind: KindId, values: &[&Value], context: Context, name: &str) -> String {
        let code = Values::new(self.plan, None).value(kind, values, context, name);
        let is_wide =
            |code: &str| match code.trim_start_matches('&').trim_start_matches("vec!").strip_prefix('[') {
                Some(items) => items.strip_suffix(']').is_some_and(is_a_wide_literal),
                None => is_a_wide_literal(code),
            };
        if self.is_in_cell || !is_wide(&short(&code)) {
            return self.value(kind, values, context, name);
        }
        let outer = std::mem::replace(&mut self.lasts, true);
        let code = self.value(kind, values, context, name);
        self.lasts = outer;
        match (code.strip_prefix("&mut "), code.strip_prefix('&')) {
            _ if !code.ends_with(['}', ']']) => code,
            (Some(literal), _) => format!("&mut {}", self.body.bind(true, name, literal)),
            (_, Some(literal)) => format!("&{}", self.body.bind(false, name, literal)),
            _ => self.body.bind(false, name, &code),
        }
    }

    pub fn value(&mut self, kind: KindId, values: &[&Value], context: Context, name: &str) -> String {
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
            let name = self.body.name(name, "input");
            self.body.columns.push(Column { name: name.clone(), cells, is_simple });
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
        if literal.contains('\n') && !self.is_in_cell {
            self.body.bind(false, "input", &literal)
        } else {
            literal
        }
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
            let arg = match maker.role {
                Role::Step => self.argument(*kind, &children, context, name),
                _ => self.value(*kind, &children, context, name),
            };
            let is_lent = self.lasts
                && (maker.role == Role::Borrow || (at == 0 && call.receiver == Some(Receiver::Shared)));
            self.lasts = outer_lasts;
            args.push(if is_lent && arg.ends_with([')', ']', '}']) {
                self.body.bind(matches!(made, Ty::Mut(_)), name, &arg)
            } else {
                arg
            });
        }
        if json::is_made_by(&call.code) {
            args = args.iter().map(|arg| json::nested(arg).to_owned()).collect();
        }
        let code = folder::plainly(&fill(&call.code, &args));
        match (maker.role, made) {
            (Role::Step, _) if let Some((depth, ty)) = handle::given_by(self.plan.api, call) => {
                let code = fill(&format!("‹0›{}", ".unwrap()".repeat(depth)), &[code]);
                self.body.add_handle(ty, code);
                args.remove(0)
            }
            (Role::Handle, _) => fill(&call.code, &[self.body.handle(made, name)]),
            (Role::Step, _) => {
                self.body
                    .statements
                    .push(fill(if call.must_succeed() { "‹0›.unwrap();" } else { "‹0›;" }, &[code]));
                args.remove(0)
            }
            (Role::Half { at, is_alone }, _) => {
                let own = self.body.name(name, "value");
                let other = if is_alone {
                    "_".to_owned()
                } else {
                    self.body.name(&other_half(call, at, self.plan), "_half")
                };
                let [first, second] =
                    if at == 0 { [format!("mut {own}"), other] } else { [other, format!("mut {own}")] };
                self.body.statements.push(format!("let ({first}, {second}) = {code};"));
                own
            }
            (Role::Connected, _) => {
                let own = self.body.name(name, "socket");
                let peer = if self.fixture == Some(Fixture::Peer) { "peer" } else { "_peer" };
                self.body.statements.push(format!("let (mut {own}, {peer}) = {code};"));
                self.socket = Some(own.clone());
                own
            }
            (Role::Sending, _) => {
                let own = self.body.name(name, "sender");
                let other = match self.fixture {
                    Some(Fixture::Channel) => format!("mut {}", channel::RECEIVER),
                    _ => format!("_{}", channel::RECEIVER),
                };
                self.body.statements.push(format!("let ({own}, {other}) = {code};"));
                own
            }
            (Role::FromStart, _) => {
                let reading = time::reading(&made.written(&self.plan.api.index));
                if !self.body.statements.contains(&reading) {
                    self.body.reserve(&[time::START]);
                    self.body.statements.insert(0, reading);
                }
                code
            }
            (_, Ty::Std(Std::HashMap | Std::HashSet | Std::BTreeMap | Std::BTreeSet | Std::VecDeque, _))
                if let Some(items) = args[0].strip_prefix("vec!") =>
            {
                let name = made.before_member(&self.plan.api.index);
                let name = if outer < Context::Unknown {
                    name.split("::<").next().unwrap_or_default()
                } else {
                    &name
                };
                if items == "[]" { format!("{name}::new()") } else { format!("{name}::from({items})") }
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
}

/// Whether it is a struct literal whose fields rustfmt puts on a line each.
pub fn is_a_wide_literal(code: &str) -> bool {
    code.split_once(" { ").is_some_and(|(_, fields)| fields.ends_with('}') && fields.len() > LITERAL_WIDTH)
}

/// `Job { size: 1, name: 2, ..job() }` for an update of `name` in `Job { size: 1, ..job() }`. None for another base.
fn in_one_literal(update: &str, field: &str, args: &[String]) -> Option<String> {
    let start = &update[..update.find(" { ")?];
    let (fields, base) = args[0].strip_prefix(start)?.strip_prefix(" {")?.rsplit_once(" ..")?;
    let is_new = !fields.contains(&format!(" {field}: "))
        && base.matches('}').count() == base.matches('{').count() + 1;
    is_new.then(|| format!("{start} {{{fields} {field}: {}, ..{base}", args[1]))
}

pub fn context(call: &Call, at: usize) -> Context {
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
