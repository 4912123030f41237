//! What the drivers can do: make values of each kind, call functions with them, and look at the results.

mod derived;
pub mod drivers;
pub mod familiar;
pub mod fixtures;
pub mod makers;
pub mod value;
pub mod views;

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use familiar::Familiar;
use fixtures::folder::Spot;
use fixtures::runtime::Runtime;
use fixtures::{folder, socket};
use makers::{handle, written};
use value::Case;
use views::view::View;

use super::api::Api;
use super::api::calls::{Call, Files, Obstacle};
use super::api::items::index::Exposure;
use super::api::types::ty::{Int, Std, Ty};
use super::template::Template;

pub type KindId = usize;

/// Beyond this many, the functions furthest from the module are left out, to keep the build short.
const MAX_PROBES: usize = 400;
/// The most elements in an array, nested ones counted.
const MAX_CELLS: usize = 128;
/// Generic types can nest without end.
const MAX_KINDS: usize = 400;

/// A type that the drivers may be able to make.
pub struct Kind {
    pub ty: Ty,
    pub form: Form,
    /// The makers that are in use.
    pub makers: Vec<usize>,
    /// Who can make it, and how deep its simplest value is. None if nobody can.
    pub reach: Option<(Exposure, usize)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    Bool,
    Char,
    Int(Int),
    Float,
    Text,
    Bytes,
    /// Its elements, and their number if that is fixed.
    List(KindId, Option<usize>),
    Made,
}

pub struct Maker {
    pub call: Call,
    pub role: Role,
    pub args: Vec<KindId>,
    pub makes: KindId,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    /// The call gives the value.
    Build,
    /// The call gives it inside this many `Option`s or `Result`s.
    Unwrap(usize),
    /// The call gives it as this half of a pair, such as a channel's ends. The other half stays alive, or is dropped at once.
    Half { at: usize, is_alone: bool },
    /// The call changes its first argument, which is then the value.
    Step,
    /// The value is a reference to the argument.
    Borrow,
    /// The value is a path into the temporary folder. The call, if it has code, writes the file there.
    InFolder(Spot),
    /// The call gives a socket, and the peer that it is connected to.
    Connected,
    /// The call gives an `Instant` at some distance from the one at which the test starts.
    FromStart,
    /// The call gives a writer that fails at the byte which the test's loop has reached.
    Failing,
    /// The call gives a sender, and the receiver at which a test may look.
    Sending,
    /// The call is a struct literal that takes one field from its second argument, and the rest from its first.
    Update,
    /// The value is what the last step gave that gives one of its type. The call puts it in the place of its one hole.
    Handle,
}

impl Role {
    /// The role of a call whose `result` is a `ty`, or holds one that can be unwrapped. None for any other call.
    pub fn giving(result: &Ty, ty: &Ty) -> Option<Self> {
        let (depth, _) = result.unwrapped().find(|(_, inner)| *inner == ty)?;
        Some(if depth == 0 { Role::Build } else { Role::Unwrap(depth) })
    }

    pub fn is_fallible(self) -> bool {
        matches!(self, Role::Unwrap(_))
    }
}

/// A call whose results are compared.
pub struct Probe {
    pub call: Call,
    pub args: Vec<KindId>,
    /// None for a probe that only finds out which arguments a maker accepts.
    pub views: Vec<View>,
    /// Who can make the call with its arguments. None if nobody can.
    pub exposure: Option<Exposure>,
    /// The test that it runs in place of a call. The arguments then fill that test's holes.
    pub template: Option<Rc<Template>>,
}

/// What can be dropped by itself when it does not compile.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    Kind(KindId),
    Maker(usize),
    Probe(usize),
    View(usize, usize),
    Waiver(usize),
    Runtime(usize),
    /// The helper that hands a socket to tokio.
    ForTokio,
    /// The holes on one line of a probe's template.
    Holes(usize, usize),
    /// The watch on one `unwrap` of it.
    Unwrap(usize, usize),
}

pub struct Plan<'a> {
    pub api: &'a Api,
    pub kinds: Vec<Kind>,
    pub makers: Vec<Maker>,
    pub probes: Vec<Probe>,
    pub familiar: Familiar,
    /// The literals of the module's own code.
    pub keywords: BTreeSet<Vec<u8>>,
    /// Paths may lead into a temporary folder.
    pub has_folder: bool,
    /// The name of the file in the temporary folder.
    pub file_name: String,
    /// Lints that the drivers allow.
    waivers: Vec<String>,
    runtimes: Vec<Runtime>,
    /// Each with the compiler's complaint.
    dropped: BTreeMap<Part, String>,
}

impl<'a> Plan<'a> {
    /// `targets` are the functions that hold survivors, and `sources` the package's files.
    pub fn new(
        api: &'a Api,
        targets: &BTreeSet<usize>,
        templates: Vec<Template>,
        sources: &[String],
    ) -> Self {
        let mut plan = Self {
            api,
            kinds: Vec::new(),
            makers: Vec::new(),
            probes: Vec::new(),
            familiar: Familiar::default(),
            keywords: BTreeSet::new(),
            has_folder: api.all_calls().any(|call| call.files != Files::Untouched),
            file_name: folder::file_name(sources),
            waivers: drivers::LINTS.split_whitespace().map(str::to_owned).collect(),
            runtimes: Vec::new(),
            dropped: BTreeMap::new(),
        };
        let functions = &api.index.functions;
        let local = (0..functions.len()).filter(|id| functions[*id].span.is_some());
        // A change to a value shows through any method of its type, wherever that is written.
        let types: BTreeSet<_> = targets.iter().filter_map(|id| functions[*id].owner_name()).collect();
        let siblings = (0..functions.len())
            .filter(|id| functions[*id].owner_name().is_some_and(|name| types.contains(&name)));
        let starts: Vec<_> =
            if targets.is_empty() { local.clone().collect() } else { targets.iter().copied().collect() };
        let callers = Vec::from_iter(api.leading_to(starts));
        let readers = written::readers(api, &callers);
        let mut seen = BTreeSet::new();
        let wanted = targets
            .iter()
            .copied()
            .chain(local)
            .chain(siblings)
            .chain(callers)
            .chain(readers)
            .filter(|id| seen.insert(*id) && !api.index.is_helper(*id));
        let derived = derived::calls(api);
        for call in wanted.flat_map(|id| api.calls[id].iter().flatten()).take(MAX_PROBES).chain(&derived) {
            let views = View::all_of(api, call);
            if !views.is_empty() {
                plan.add_probe(makers::on_a_loan(api, call), views);
            }
        }
        for template in templates.into_iter().map(Rc::new) {
            let call = Call { name: template.name.clone(), ..Call::plain("", template.types(), Ty::UNIT) };
            let (args, views) = (plan.kinds_of(&call), View::of_template(&template));
            plan.probes.push(Probe { call, args, views, exposure: None, template: Some(template) });
        }
        let has_sockets = api.all_calls().any(|call| call.has_socket);
        for kind in 0.. {
            let Some(Kind { ty, form, .. }) = plan.kinds.get(kind).filter(|_| kind < MAX_KINDS) else {
                break;
            };
            if !matches!(form, Form::Made | Form::Bytes) {
                continue;
            }
            let in_folder = if plan.has_folder { folder::makers(api, ty) } else { Vec::new() };
            let connected = if has_sockets { socket::makers(ty) } else { Vec::new() };
            for (call, role) in
                [makers::of(api, ty), in_folder, connected, Vec::from_iter(handle::maker(api, ty))].concat()
            {
                let args = plan.kinds_of(&call);
                plan.makers.push(Maker { call, role, args, makes: kind });
            }
        }
        let fallible: BTreeSet<_> =
            plan.makers.iter().filter(|maker| maker.role.is_fallible()).map(|maker| maker.makes).collect();
        for kind in fallible {
            let ty = plan.kinds[kind].ty.clone();
            plan.add_probe(Call::plain(super::code::hole(0), [ty.clone()], ty), Vec::new());
        }
        let mut calls =
            plan.probes.iter().map(|probe| &probe.call).chain(plan.makers.iter().map(|maker| &maker.call));
        if calls.any(|call| call.needs_runtime) {
            plan.runtimes = Runtime::all_of(&api.index.dependencies);
        }
        plan.settle();
        plan
    }

    fn add_probe(&mut self, call: Call, views: Vec<View>) {
        let args = self.kinds_of(&call);
        self.probes.push(Probe { call, args, views, exposure: None, template: None });
    }

    fn kinds_of(&mut self, call: &Call) -> Vec<KindId> {
        call.params.iter().map(|param| self.kind(&param.ty)).collect()
    }

    fn kind(&mut self, ty: &Ty) -> KindId {
        if let Some(known) = self.kinds.iter().position(|kind| kind.ty == *ty) {
            return known;
        }
        let form = match ty {
            Ty::Bool => Form::Bool,
            Ty::Char => Form::Char,
            Ty::Int(int) => Form::Int(*int),
            Ty::Float(_) => Form::Float,
            Ty::Ref(to) => match &**to {
                Ty::Str => Form::Text,
                Ty::Slice(item) if **item == Ty::BYTE => Form::Bytes,
                Ty::Slice(item) => Form::List(self.kind(item), None),
                _ => Form::Made,
            },
            Ty::Array(item, length) if cells(ty) <= MAX_CELLS => Form::List(self.kind(item), Some(*length)),
            Ty::Std(Std::Vec, item) if item[0] != Ty::BYTE => Form::List(self.kind(&item[0]), None),
            _ => Form::Made,
        };
        self.kinds.push(Kind { ty: ty.clone(), form, makers: Vec::new(), reach: None });
        self.kinds.len() - 1
    }

    pub fn drop_parts(&mut self, parts: impl IntoIterator<Item = (Part, String)>) {
        for (part, why) in parts {
            self.dropped.entry(part).or_insert(why);
        }
        self.settle();
    }

    /// Each template that compiles, with the values that its author gave it.
    pub fn seeds(&self) -> impl Iterator<Item = Case> {
        let usable = self.probes.iter().enumerate().filter(|(_, probe)| probe.exposure.is_some());
        usable.flat_map(|(probe, of)| {
            let seeds = of.template.iter().flat_map(|template| &template.seeds);
            seeds.map(move |args| Case { probe, args: args.clone() })
        })
    }

    pub fn has(&self, part: Part) -> bool {
        !self.dropped.contains_key(&part)
    }

    /// The best that compiles, with its number.
    pub fn runtime(&self) -> Option<(usize, &Runtime)> {
        self.runtimes.iter().enumerate().find(|(id, _)| self.has(Part::Runtime(*id)))
    }

    /// Whether a value is made by a helper of the tests, or is one of their mocks.
    pub fn uses_helpers(&self) -> bool {
        let mut makers = self.kinds.iter().flat_map(|kind| &kind.makers);
        makers.any(|maker| self.makers[*maker].call.code.contains("«self::"))
    }

    pub fn has_tokios_socket(&self) -> bool {
        self.kinds.iter().any(|kind| socket::is_tokios(&kind.ty))
    }

    /// Works out what can be made. A type that the public API can make is never made another way.
    fn settle(&mut self) {
        self.kinds.iter_mut().for_each(|kind| kind.reach = None);
        for exposure in [Exposure::Public, Exposure::Crate, Exposure::Private] {
            for depth in 0.. {
                let can_make = |id: &KindId| match self.kinds[*id].form {
                    Form::List(item, _) => self.kinds[item].reach.is_some(),
                    Form::Made => !self.usable_makers(*id, exposure).is_empty(),
                    _ => true,
                };
                let open = (0..self.kinds.len())
                    .filter(|id| self.kinds[*id].reach.is_none() && self.has(Part::Kind(*id)));
                let made: Vec<_> = open.filter(can_make).collect();
                if made.is_empty() {
                    break;
                }
                made.into_iter().for_each(|id| self.kinds[id].reach = Some((exposure, depth)));
            }
        }
        for id in 0..self.kinds.len() {
            self.kinds[id].makers = self.kinds[id]
                .reach
                // Anybody can write bytes down, which must not rule out the crate's own ways to write them.
                .map(
                    |(exposure, _)| {
                        if self.kinds[id].form == Form::Bytes { Exposure::Crate } else { exposure }
                    },
                )
                .map(|exposure| self.usable_makers(id, exposure))
                .unwrap_or_default();
        }
        for id in 0..self.probes.len() {
            let probe = &self.probes[id];
            self.probes[id].exposure =
                self.exposure(&probe.call, &probe.args).filter(|_| self.has(Part::Probe(id)));
        }
    }

    fn usable_makers(&self, kind: KindId, most: Exposure) -> Vec<usize> {
        let is_usable = |(id, maker): &(usize, &Maker)| {
            maker.makes == kind
                && self.has(Part::Maker(*id))
                && self.exposure(&maker.call, &maker.args).is_some_and(|own| own <= most)
        };
        self.makers.iter().enumerate().filter(is_usable).map(|(id, _)| id).collect()
    }

    fn exposure(&self, call: &Call, args: &[KindId]) -> Option<Exposure> {
        let can_run = !call.awaits() || self.runtime().is_some_and(|(_, runtime)| runtime.can_await(call));
        let own = Some(call.exposure).filter(|_| can_run)?;
        args.iter().try_fold(own, |most, arg| Some(most.max(self.kinds[*arg].reach?.0)))
    }

    /// Whether a maker's arguments are all simpler than what it makes, so that using it comes to an end.
    pub fn is_basic(&self, maker: usize) -> bool {
        let Maker { args, makes, .. } = &self.makers[maker];
        args.iter().all(|arg| self.kinds[*arg].reach < self.kinds[*makes].reach)
    }

    /// Whether a call is of a function outside the file under test. A maintainer expects a module's
    /// tests to call the module.
    pub fn is_remote(&self, call: &Call) -> bool {
        call.function.is_some_and(|id| self.api.index.functions[id].span.is_none())
            && !self.api.is_helper(call)
    }

    /// Why a function is not called directly, if it is not.
    pub fn obstacle(&self, function: usize) -> Option<Obstacle> {
        if let Err(obstacle) = &self.api.calls[function] {
            return Some(obstacle.clone());
        }
        let probes =
            self.probes.iter().enumerate().map(|(id, probe)| (Part::Probe(id), &probe.call, &probe.args));
        let makers =
            self.makers.iter().enumerate().map(|(id, maker)| (Part::Maker(id), &maker.call, &maker.args));
        let (part, call, args) = probes.chain(makers).find(|(_, call, _)| call.function == Some(function))?;
        if call.awaits() && self.runtime().is_none() {
            return Some(Obstacle::Async);
        }
        let missing = args.iter().map(|arg| &self.kinds[*arg]).find(|kind| kind.reach.is_none());
        let unmakeable =
            missing.map(|kind| Obstacle::Unmakeable(super::code::short(&kind.ty.written(&self.api.index))));
        unmakeable.or_else(|| self.dropped.get(&part).cloned().map(Obstacle::Uncompilable))
    }
}

fn cells(ty: &Ty) -> usize {
    if let Ty::Array(item, length) = ty { cells(item).saturating_mul(*length) } else { 1 }
}
