//! The ways in which a test can look at what a call did.

use std::rc::Rc;

use super::finder::Finder;
use super::laws::{self, RoundTrip};
use super::write_errors::Sweep;
use super::{lines, literal, locks, pattern};
use crate::search::api::Api;
use crate::search::api::calls::{Call, Files, Receiver};
use crate::search::api::items::index::Exposure;
use crate::search::api::types::ty::{Std, Ty};
use crate::search::plan::fixtures::{channel, folder, runtime, socket};
use crate::search::template::{self, Template};

/// A driver is told which views to leave out by the bits of one number.
pub const MAX_VIEWS: usize = 30;
/// An iterator may have no end.
pub const TAKE: &str = ".take(40)";
const TAKEN: usize = 40;
/// The text that the drivers print for a view that panicked (see `drivers.rs.in`).
pub const PANICKED: &str = "!";

#[derive(Clone)]
pub struct View {
    pub subject: Subject,
    /// The view exists only where the value has these variants, outermost first.
    pub gates: Vec<Gate>,
    /// Turns what is inside the gates, `‹0›`, into what is compared.
    pub lens: String,
    pub check: Check,
    /// It uses the value up.
    pub consumes: bool,
    pub announces_panic: bool,
}

/// What a view looks at after the call.
#[derive(Clone, Copy, PartialEq)]
pub enum Subject {
    Result,
    /// One that the call may have changed.
    Argument(usize),
    /// An expression about a fixture, and what a test's name calls it.
    Fixture {
        fixture: Fixture,
        code: &'static str,
        words: &'static str,
    },
}

/// What the search sets up around a call.
#[derive(Clone, Copy, PartialEq)]
pub enum Fixture {
    Folder,
    /// The other end of a connection.
    Peer,
    /// What was sent into a channel.
    Channel,
    /// tokio's paused clock.
    Clock,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Gate {
    Ok,
    /// Whether the other side is known to have `Debug`, as `unwrap_err` needs.
    Err(bool),
    Some,
    None,
}

#[derive(Clone)]
pub enum Check {
    /// Only that the last gate holds.
    Gate,
    Equal(Ty),
    /// Within this much, since the last digits differ between platforms and refactorings.
    Near(f64),
    /// Which variant of this enum it is, and what can be told of its fields.
    Pattern(Ty),
    RoundTrip(RoundTrip),
    /// That an iterator has as many items as it says.
    SizeHint,
    /// That the call gives an error at whichever byte its writer fails.
    WriteErrors,
    /// What this view of a template asserts.
    Template(Rc<Template>, usize),
}

impl View {
    /// All the views of a call. Among the views of its result, one that consumes the result comes last.
    pub fn all_of(api: &Api, call: &Call) -> Vec<View> {
        if call.has_failing_writer() {
            let is_fallible = matches!(call.result, Ty::Std(Std::Result, _));
            let view = View { check: Check::WriteErrors, ..gate_only(Gate::Err(false)) };
            return Vec::from_iter(is_fallible.then_some(view));
        } else if call.code == "‹0›" && call.name == "size_hint" {
            // It is there only for the law. The iterator's own probes find its panics.
            return vec![View { consumes: true, announces_panic: true, ..view("‹0›", Check::SizeHint) }];
        } else if call.code == "‹0›" {
            return Vec::from_iter(
                laws::through_json(api, &call.result).map(|law| view("‹0›", Check::RoundTrip(law))),
            );
        }
        let finder = Finder { api, exposure: call.exposure };
        let is_incidental = call.function.is_some_and(|id| api.shows_capacity(id));
        let mut views = if is_incidental { Vec::new() } else { finder.views(&call.result, 0) };
        // How far a reader has got that is handed back is nobody's promise.
        views.retain(|view| !view.lens.ends_with(".position()") || !call.name.contains("inner"));
        // A builder hands back its receiver, which its other methods show.
        if call.receiver == Some(Receiver::Mutable)
            && matches!(&call.result, Ty::Mut(to) if **to == call.params[0].ty)
        {
            views.clear();
        }
        views.sort_by_key(|view| (view.consumes, view.announces_panic));
        views.dedup_by(|later, earlier| earlier.consumes && later.consumes);
        views.truncate(MAX_VIEWS / 2);
        let law = laws::through_text(api, call)
            .map(|law| View { gates: vec![Gate::Ok], ..view("‹0›", Check::RoundTrip(law)) });
        views.splice(..0, law);
        for (at, param) in call.params.iter().enumerate() {
            let changed = match &param.ty {
                Ty::Mut(to) => to,
                Ty::Ref(to) if call.receiver.is_none() && locks::is_shared_state(&api.index, to) => to,
                own if at == 0 && call.receiver == Some(Receiver::Mutable) => own,
                _ => continue,
            };
            // The fields of a private receiver are its own business.
            let is_private = at == 0 && call.receiver.is_some() && call.exposure == Exposure::Private;
            let is_inner =
                |view: &View| is_private && view.lens.starts_with("‹0›.") && !view.lens.contains('(');
            let after = finder.views(changed, 0).into_iter().filter(|view| !view.consumes && !is_inner(view));
            views.extend(after.map(|view| View { subject: Subject::Argument(at), ..view }));
        }
        if call.writes_lines {
            let of_lines = views.iter().map(lines::views).find(|lines| !lines.is_empty());
            views.extend(of_lines.into_iter().flatten());
            // The drivers look at the result before anything else, and at what uses it up last.
            views.sort_by_key(|view| (view.subject != Subject::Result, view.consumes));
        }
        let mut of_fixtures = if call.files == Files::Content { folder::views() } else { Vec::new() };
        of_fixtures.extend(call.has_socket.then(socket::sent));
        of_fixtures.extend(channel::views(api, call));
        of_fixtures.extend(call.sleeps.then(runtime::elapsed));
        views.truncate(MAX_VIEWS - of_fixtures.len());
        [views, of_fixtures].concat()
    }

    pub fn of_template(template: &Rc<Template>) -> Vec<View> {
        (0..template.views()).map(|at| view("", Check::Template(Rc::clone(template), at))).collect()
    }

    /// Whether an input on which it does not hold is a suspected bug.
    pub fn is_a_binding_law(&self) -> bool {
        matches!(&self.check, Check::RoundTrip(RoundTrip { is_binding: true, .. }) | Check::SizeHint)
    }

    pub fn is_of_an_error(&self) -> bool {
        self.gates.iter().any(|gate| matches!(gate, Gate::Err(_)))
    }

    /// What a test expects, as code, given the text that the driver printed. None if that must not be pinned.
    pub fn expectation(&self, api: &Api, text: &str) -> Option<String> {
        let expected = match &self.check {
            _ if text == "~" || api.wording.names_the_version(text) => None,
            // Nobody asks for a line that is not there, or for one of a binary format.
            _ if lines::is_of_one(self)
                && (text == "None" || text.contains('\u{fffd}') || text.contains("\\0")) =>
            {
                None
            }
            Check::Gate => Some(String::new()),
            Check::Equal(ty) => literal::expected(&api.index, ty, text),
            Check::Near(tolerance) => {
                let value =
                    text.parse::<f64>().ok().filter(|value| value.abs() < tolerance.recip().min(1e6))?;
                let scale = (10.0 / tolerance).round();
                Some(format!("{:?}", (value * scale).round() / scale + 0.0))
            }
            Check::RoundTrip(_) | Check::SizeHint => (text == "true").then(String::new),
            Check::WriteErrors => {
                let bytes = Sweep::parse(text)?.passed_on;
                return (!bytes.is_empty()).then(|| format!("{bytes:?}"));
            }
            Check::Pattern(ty) => pattern::of(&api.index, ty, text),
            Check::Template(template, view) => template::expectation(template, api, *view, text),
        };
        expected
            .filter(|code| !(self.is_of_an_error() || text.starts_with("Err(")) || api.wording.is_own(code))
    }

    /// Whether a test that expects `original` fails on `mutant`.
    pub fn tells_apart(&self, api: &Api, original: &str, mutant: &str) -> bool {
        match (&self.check, original.parse::<f64>(), mutant.parse::<f64>()) {
            (Check::Near(tolerance), Ok(original), Ok(mutant)) => {
                mutant.is_nan() || (original - mutant).abs() > 2.0 * tolerance
            }
            (Check::WriteErrors, ..) => {
                Sweep::parse(original).zip(Sweep::parse(mutant)).is_some_and(|(own, its)| own.exposes(&its))
            }
            (Check::Pattern(_) | Check::Template(..), ..) if original != mutant => {
                self.expectation(api, original) != self.expectation(api, mutant)
            }
            _ => original != mutant,
        }
    }

    /// Whether an iterator that gave this text may have had more.
    pub fn was_cut(&self, text: &str) -> bool {
        self.lens.contains(TAKE) && text != PANICKED && literal::length(text) >= TAKEN
    }
}

pub(in crate::search::plan) fn view(lens: impl Into<String>, check: Check) -> View {
    View {
        subject: Subject::Result,
        gates: Vec::new(),
        lens: lens.into(),
        check,
        consumes: false,
        announces_panic: false,
    }
}

pub(in crate::search::plan) fn gate_only(gate: Gate) -> View {
    View { gates: vec![gate], ..view("‹0›", Check::Gate) }
}
