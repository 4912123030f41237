//! Writes a plan as Rust, one part to a line, and drops the parts that rustc objects to.

use super::fixtures::folder::Spot;
use super::fixtures::runtime::{IN_NO_RUNTIME, START_THE_CLOCK};
use super::fixtures::{channel, folder, socket};
use super::makers::handle;
use super::makers::own::PARSES_ARGUMENTS;
use super::value::MADE;
use super::views::view::{Check, Fixture, Gate, Subject, View};
use super::views::{laws, pattern, write_errors};
use super::{Form, Maker, Part, Plan, Probe, Role};
use crate::build::Diagnostic;
use crate::mutate::switch;
use crate::project::Access;
use crate::search::api::Api;
use crate::search::api::calls::Call;
use crate::search::api::types::ty::{Std, Ty};
use crate::search::code::{AFRESH, AWAIT, MOVE, fill, spell_paths};
use crate::search::document::PROGRAM;
use crate::search::template;

const FRAME: &str = include_str!("drivers.rs.in");
/// The lints that crates often deny; others are added when the compiler names them. Each is waived by itself, since
/// waiving one that a crate forbids is an error.
pub const LINTS: &str = "unknown_lints warnings unused deprecated irrefutable_let_patterns unused_qualifications \
    unused_results unused_extern_crates rust_2018_idioms trivial_casts trivial_numeric_casts unreachable_pub \
    let_underscore_drop nonstandard_style missing_debug_implementations unreachable_patterns";

pub struct Source<'p, 'a> {
    pub plan: &'p mut Plan<'a>,
    pub crate_name: String,
}

impl Source<'_, '_> {
    pub fn text(&self) -> String {
        self.lines().into_iter().map(|(_, line)| line + "\n").collect()
    }

    /// Each error comes with its offsets in the text, those of macro calls too. Returns false if none could be acted on.
    pub fn drop_broken(&mut self, errors: &[(Vec<usize>, &Diagnostic)]) -> bool {
        let (lines, text) = (self.lines(), self.text());
        let part_at = |offset: usize| lines.get(text.get(..offset)?.matches('\n').count())?.0;
        let (mut broken, mut is_waived) = (Vec::new(), false);
        let known = self.plan.waivers.clone();
        for (offsets, error) in errors {
            let Some(offset) = offsets.iter().find(|offset| part_at(**offset).is_some()).or(offsets.first())
            else {
                continue;
            };
            match (error.lint().filter(|lint| !known.iter().any(|known| known == lint)), part_at(*offset)) {
                (Some(lint), _) => {
                    self.plan.waivers.push(lint.to_owned());
                    is_waived = true;
                }
                (None, Some(Part::Probe(probe) | Part::Holes(probe, _)))
                    if let Some(unwrap) = text.get(*offset..).and_then(template::unwrap_at) =>
                {
                    broken.push((Part::Unwrap(probe, unwrap), error.message.clone()))
                }
                // The line fails as its author wrote it, or the cause is on another.
                (None, Some(part @ Part::Holes(probe, _))) if !self.plan.has(part) => {
                    broken.push((Part::Probe(probe), error.message.clone()))
                }
                (None, part) => broken.extend(part.map(|part| (part, error.message.clone()))),
            }
        }
        let any = is_waived || !broken.is_empty();
        self.plan.drop_parts(broken);
        any
    }

    /// For errors that point at nothing in particular. Returns false if no template is left.
    pub fn drop_templates(&mut self) -> bool {
        let probes = self.plan.probes.iter().enumerate();
        let left = probes.filter(|(_, probe)| probe.template.is_some() && probe.exposure.is_some());
        let parts: Vec<_> = left.map(|(id, _)| (Part::Probe(id), String::new())).collect();
        let any = !parts.is_empty();
        self.plan.drop_parts(parts);
        any
    }
}

impl Source<'_, '_> {
    fn lines(&self) -> Vec<(Option<Part>, String)> {
        let plan = &*self.plan;
        let is_outside = plan.api.index.access == Access::Outside;
        let waivers = plan
            .waivers
            .iter()
            .enumerate()
            .map(|(id, lint)| (Some(Part::Waiver(id)), format!("#![allow({lint})]")));
        let mut lines: Vec<_> = waivers.collect();
        lines.extend(is_outside.then(|| (None, format!("extern crate {} as subject;", self.crate_name))));
        let frame = FRAME.replace("@VARIABLE@", switch::VARIABLE)
            + template::FRAME
            + folder::FRAME
            + socket::FRAME
            + channel::FRAME
            + handle::FRAME
            + socket::CONNECTION.definition
            + socket::RECEIVED.definition
            + write_errors::FRAME
            + &format!("const FILE_NAME: &str = {:?};", plan.file_name);
        lines.extend(frame.lines().map(|line| (None, line.to_owned())));
        lines.extend(
            plan.has_tokios_socket()
                .then(|| (Some(Part::ForTokio), socket::FOR_TOKIO.definition.replace('\n', " "))),
        );
        lines.push(match plan.runtime() {
            Some((id, runtime)) => (Some(Part::Runtime(id)), runtime.for_drivers(plan.has_tokios_socket())),
            None => (None, IN_NO_RUNTIME.to_owned()),
        });
        let mut helpers = std::collections::BTreeSet::new();
        for (id, kind) in plan.kinds.iter().enumerate().filter(|(_, kind)| kind.reach.is_some()) {
            let ty = kind.ty.spelled(&plan.api.index);
            let helper = channel::helper_for(&kind.ty).filter(|helper| helpers.insert(helper.call));
            lines.extend(
                helper
                    .iter()
                    .flat_map(|it| it.definition.lines())
                    .map(|line| (Some(Part::Kind(id)), line.to_owned())),
            );
            lines.push((
                Some(Part::Kind(id)),
                format!("fn k{id}(t: &mut Tape) -> Option<{ty}> {{ {} }}", self.reader(id)),
            ));
            for maker in &kind.makers {
                let body = maker_body(&plan.makers[*maker], &ty, plan);
                lines.push((
                    Some(Part::Maker(*maker)),
                    format!("fn m{maker}(t: &mut Tape) -> Option<{ty}> {{ {body} }}"),
                ));
            }
        }
        let mut table = Vec::new();
        for (id, probe) in plan.probes.iter().enumerate() {
            table.push(match probe.exposure {
                Some(_) if probe.call.has_failing_writer() => format!("|t, o| at_each_write(p{id}, *t, o)"),
                Some(_) => format!("p{id}"),
                None => "|_, _| None".to_owned(),
            });
            if let Some(template) = probe.template.as_ref().filter(|_| probe.exposure.is_some()) {
                let template = template::Instrumented { template };
                let (module, first_line) = template.code(
                    id,
                    |line| plan.has(Part::Holes(id, line)),
                    |unwrap| plan.has(Part::Unwrap(id, unwrap)),
                );
                let part = |line: usize| match line.checked_sub(first_line) {
                    Some(at) if template.has_holes_on(at) => Part::Holes(id, at),
                    _ => Part::Probe(id),
                };
                lines.extend(module.lines().enumerate().map(|(at, line)| (Some(part(at)), line.to_owned())));
            } else if probe.exposure.is_some() {
                lines.push((
                    Some(Part::Probe(id)),
                    format!("fn p{id}(t: &mut Tape, o: &mut Seen) -> Option<()> {{ {}", probe_call(probe)),
                ));
                let (of_result, later): (Vec<_>, Vec<_>) =
                    probe.views.iter().enumerate().partition(|(_, view)| view.subject == Subject::Result);
                let line = |(at, view)| (Some(Part::View(id, at)), look(at, view, &probe.call, plan.api));
                lines.extend(of_result.into_iter().map(line));
                // A test has dropped the result by the time that it looks at anything else.
                lines.push((Some(Part::Probe(id)), "}".to_owned()));
                lines.extend(later.into_iter().map(line));
                lines.push((Some(Part::Probe(id)), "Some(()) }".to_owned()));
            }
        }
        lines.push((
            None,
            format!("static PROBES: &[fn(&mut Tape, &mut Seen) -> Option<()>] = &[{}];", table.join(", ")),
        ));

        let spell = |path: &str| match path.split_once("::").unwrap_or((path, "")) {
            ("std", rest) => format!("self::host::{rest}"),
            ("crate", rest) if is_outside => format!("self::subject::{rest}"),
            ("crate", _) => path.to_owned(),
            ("self", rest) => format!("super::{rest}"),
            _ => format!("::{path}"),
        };
        lines.retain(|(part, _)| part.is_none_or(|part| matches!(part, Part::Holes(..)) || plan.has(part)));
        lines
            .into_iter()
            .map(|(part, line)| {
                (
                    part,
                    spell_paths(&line, spell)
                        .replace(MOVE, "move ")
                        .replace(AFRESH, ".clone()")
                        .replace(AWAIT[0], "wait(")
                        .replace(AWAIT[1], ")"),
                )
            })
            .collect()
    }

    /// Reads a value of a kind from the tape.
    fn reader(&self, id: usize) -> String {
        let kind = &self.plan.kinds[id];
        let arms: String =
            kind.makers.iter().map(|maker| format!("{} => m{maker}(t), ", MADE + maker)).collect();
        match kind.form {
            Form::Bool => "Some(t.number() != 0)".to_owned(),
            Form::Char => "host::char::from_u32(t.number() as u32)".to_owned(),
            Form::Int(_) => "Some(t.wide() as _)".to_owned(),
            Form::Float => "Some(f64::from_bits(t.wide() as u64) as _)".to_owned(),
            Form::Text => "host::str::from_utf8(t.bytes()).ok()".to_owned(),
            Form::Bytes => format!("match t.number() {{ {arms}count => Some(t.take(count)) }}"),
            Form::List(item, _) => match kind.ty {
                Ty::Ref(_) => format!("Some(&leak(list(t, k{item})?)[..])"),
                _ => format!("host::convert::TryFrom::try_from(list(t, k{item})?).ok()"),
            },
            Form::Made => format!("match t.number() {{ {arms}_ => None }}"),
        }
    }
}

/// Statements that bring traits and arguments into scope, and the call that uses them.
fn prepare(call: &Call, kinds: &[usize], lends_receiver: bool) -> (String, String) {
    let traits = call.traits.iter().map(|name| format!("use «{name}» as _; "));
    let arguments = kinds.iter().enumerate().map(|(at, kind)| match at == 0 && lends_receiver {
        true => format!("let a0 = leak(k{kind}(t)?); "),
        false => format!("let mut a{at} = k{kind}(t)?; "),
    });
    let name = |(at, param): (usize, &crate::search::api::calls::Param)| match param.ty {
        _ if at == 0 && lends_receiver => "(*a0)".to_owned(),
        _ => format!("a{at}"),
    };
    (
        traits.chain(arguments).collect(),
        fill(&call.code, &call.params.iter().enumerate().map(name).collect::<Vec<_>>()),
    )
}

/// `ty` is the type that it makes, as code.
fn maker_body(maker: &Maker, ty: &str, plan: &Plan) -> String {
    // What it makes may borrow from its receiver, so that is never freed.
    let lends = maker.role != Role::Step && maker.call.borrows_its_receiver();
    let (setup, call) = prepare(&maker.call, &maker.args, lends);
    let unwrapped = |depth| format!("{}{call}{}", "Fallible::value(".repeat(depth), ")?".repeat(depth));
    match maker.role {
        Role::FromStart => format!("{setup}let start: {ty} = start_of_the_call().into(); Some({call})"),
        Role::Failing => format!("let {} = FAILING_BYTE.load(Relaxed); Some({call})", write_errors::BYTE),
        Role::Sending => {
            "let (sender, mut outbox) = ".to_owned()
                + &call
                + "; keep_outbox(move || outbox.try_recv().ok()); Some(sender)"
        }
        Role::Build | Role::Update => format!("{setup}Some({call})"),
        // clap skips the first word whatever it is, and a reader expects the program's name there.
        Role::Unwrap(_) if call.contains(PARSES_ARGUMENTS) => {
            format!(
                "{setup}a0.split(' ').next().filter(|name| *name == {PROGRAM:?} && !a0.split(' ').any(str::is_empty))?; {call}.ok()"
            )
        }
        Role::Unwrap(depth) => format!("{setup}Some({})", unwrapped(depth)),
        Role::Handle => "last_handle()".to_owned(),
        Role::Step if let Some((depth, _)) = handle::given_by(plan.api, &maker.call) => {
            format!("{setup}keep_handle({}); Some(a0)", unwrapped(depth))
        }
        Role::Step if maker.call.must_succeed() => {
            format!("{setup}Fallible::value({call})?; Some(a0)")
        }
        Role::Step => format!("{setup}let _ = {call}; Some(a0)"),
        Role::Half { at, is_alone } => {
            format!(
                "{setup}let pair = {call}; {}(pair.{}); Some(pair.{at})",
                if is_alone { "drop" } else { "leak" },
                1 - at
            )
        }
        Role::Borrow => format!("{setup}Some(leak(a0))"),
        Role::Connected => format!("{setup}connected(a0)"),
        Role::InFolder(spot) => {
            let names = (0..maker.args.len()).filter(|_| spot == Spot::Entries);
            let checks = names.map(|at| format!("entry_name(a{at})?; "));
            let write = String::from_iter(checks.chain(call.lines().map(|line| format!("{line}.ok()?; "))));
            let code = spot.code(&plan.file_name);
            format!(
                "{setup}let (dir, path) = folder().with_file(); {write} Some(&**leak(({code}).to_path_buf()))"
            )
        }
    }
}

fn probe_call(probe: &Probe) -> String {
    // Borrowed anew, so that the argument can be looked at afterwards.
    let mut call = probe.call.clone();
    for (at, _) in probe.call.params.iter().enumerate().filter(|(_, param)| matches!(param.ty, Ty::Mut(_))) {
        let hole = crate::search::code::hole(at);
        call.code = call.code.replace(&hole, &format!("(&mut *{hole})"));
    }
    let (setup, call) = prepare(&call, &probe.args, false);
    let clock = if probe.call.sleeps { START_THE_CLOCK } else { "" };
    format!("{setup}{clock} o.has_arguments = true; {{ let r = {call};")
}

fn look(number: usize, view: &View, call: &Call, api: &Api) -> String {
    let index = &api.index;
    let gates = view.gates.iter().rev().fold("v".to_owned(), |inner, gate| match gate {
        Gate::Ok => format!("Ok({inner})"),
        Gate::Err(_) => format!("Err({inner})"),
        Gate::Some => format!("Some({inner})"),
        Gate::None => "None".to_owned(),
    });
    let subject = match view.subject {
        Subject::Result => if view.consumes { "r" } else { "&r" }.to_owned(),
        Subject::Argument(at) => format!("&a{at}"),
        Subject::Fixture { code, .. } => format!("&{code}"),
    };
    let value = fill("&‹0›", &[fill(&view.lens, &["v".to_owned()])]);
    let put = match &view.check {
        Check::Gate | Check::WriteErrors => "put_text(\"\")".to_owned(),
        // In the order of their keys.
        Check::Equal(Ty::Std(Std::HashMap, _)) => {
            format!("put(&host::collections::BTreeMap::from_iter(({value}).iter()))")
        }
        Check::Equal(Ty::Std(Std::HashSet, _)) => {
            format!("put(&host::collections::BTreeSet::from_iter(({value}).iter()))")
        }
        Check::SizeHint => {
            let (statements, holds) = laws::size_hint("v");
            format!("put(&{{ {} {holds} }})", statements.replace('\n', " "))
        }
        Check::RoundTrip(law) => {
            format!("put(&({}.as_ref() == Some(v)))", fill(&law.back, &["v".to_owned()]))
        }
        Check::Pattern(ty) if let Some(name) = pattern::name_of_variant(index, ty, &value) => {
            format!("put_text({name})")
        }
        _ => format!("put({value})"),
    };
    let look = format!("if o.wants({number}) {{ if let {gates} = {subject} {{ o.{put}; }} }}");
    match view.subject {
        Subject::Fixture { fixture: Fixture::Folder, .. } => {
            format!("if let Some((dir, path)) = folder_in_use().map(Folder::with_file) {{ {look} }}")
        }
        Subject::Fixture { fixture: Fixture::Peer, .. } => {
            let close = if call.borrows_its_receiver() { "drop(a0); " } else { "" };
            let is_lent = socket::lent_to(call).is_some();
            format!("{close}if let Some(peer) = silent_peer({is_lent}) {{ {look} }}")
        }
        Subject::Fixture { fixture: Fixture::Channel, .. } => {
            let message = channel::message_of(api, call).unwrap_or(Ty::UNIT);
            format!("with_sent::<{}>(|sent| {{ {look} }});", message.spelled(index))
        }
        _ => look,
    }
}
