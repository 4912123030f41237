//! How a test calls each function of the crate, or why it cannot.

pub mod closures;
pub mod failing_writer;
pub mod polled;
pub mod traits;

use std::fmt;

use syn::{FnArg, Pat};

use super::graph::hazard::Hazard;
use super::items::index::{Exposure, Function, Home, Impl, Index, Resolved};
use super::types::lower::Lowering;
use super::types::ty::{Std, Ty};
use crate::project::source::{attrs, identifiers, last_name, type_name};
use crate::search::code::{AWAIT, hole, path};
use crate::text::{is_one_of, snake_case};
use closures::{FAILURES, closure, counting_closure};

const LONG_NAME: usize = 14;
const DEFAULT: &str = "::default()";

/// An expression with a hole for each parameter.
#[derive(Clone, Debug)]
pub struct Call {
    pub code: String,
    pub params: Vec<Param>,
    pub result: Ty,
    /// The traits that must be in scope.
    pub traits: Vec<String>,
    pub exposure: Exposure,
    /// How it takes its first parameter, if that is `self`.
    pub receiver: Option<Receiver>,
    /// Its number in the index.
    pub function: Option<usize>,
    /// What a test of it is named after.
    pub name: String,
    pub announces_panic: bool,
    /// It runs code that is not under test and may panic: another crate's, a test's helper, or the search's own.
    pub is_foreign: bool,
    pub is_deprecated: bool,
    /// It awaits, or may start a task or a timer.
    pub needs_runtime: bool,
    pub files: Files,
    /// It may use a `TcpStream`.
    pub has_socket: bool,
    /// It may write a line break.
    pub writes_lines: bool,
    pub chance: Chance,
    /// It may wait for one of tokio's timers.
    pub sleeps: bool,
}

/// What may make a call's result vary, as far as the names on its way tell.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Chance {
    None,
    HashOrder,
    /// The clock, random numbers, threads, files or a static.
    Other,
}

/// What a call may do with files, as far as the names on its way tell. It only steers the search.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Files {
    Untouched,
    Content,
    /// It may read a file's times, owner or mode, which differ between machines.
    Metadata,
}

#[derive(Clone, Debug)]
pub struct Param {
    pub name: String,
    pub ty: Ty,
    /// The call does not tell the compiler this type, so the argument must.
    pub is_ambiguous: bool,
}

impl Param {
    pub fn can_seek(&self) -> bool {
        matches!(self.ty.bare(), Ty::Std(Std::Cursor, _))
    }

    /// Whether it can be written to.
    pub fn is_buffer(&self) -> bool {
        let bytes = match self.ty.bare() {
            Ty::Std(Std::Cursor, parts) => &parts[0],
            other => other,
        };
        *bytes == Ty::BYTE.in_vec() && (self.is_ambiguous || matches!(self.ty, Ty::Mut(_)))
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Receiver {
    Owned,
    Shared,
    Mutable,
}

/// Why a function is not called.
#[derive(Clone, Debug, PartialEq)]
pub enum Obstacle {
    Unsafe,
    Async,
    Hazard(Hazard),
    Hidden,
    /// Only other code calls it: `drop`, `hash`.
    Implicit,
    /// No way to make a value of this type.
    Unmakeable(String),
    Uncompilable(String),
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Obstacle::Unsafe => f.write_str("it is an `unsafe fn`"),
            Obstacle::Async => {
                f.write_str("it is `async`, and the package has no runtime that a test could use")
            }
            Obstacle::Hazard(hazard) => hazard.fmt(f),
            Obstacle::Hidden => {
                f.write_str("the new tests cannot name it, and no call that they can make reached it")
            }
            Obstacle::Implicit => f.write_str(
                "the search does not call this trait method by name, and none of its calls led there",
            ),
            Obstacle::Unmakeable(ty) => write!(f, "the search cannot make a `{ty}` to call it with"),
            Obstacle::Uncompilable(error) => write!(f, "the search's call of it does not compile: {error}"),
        }
    }
}

impl Call {
    /// An expression that involves none of the crate's functions.
    pub fn plain(code: impl Into<String>, params: impl IntoIterator<Item = Ty>, result: Ty) -> Self {
        let param = |ty| Param { name: String::new(), ty, is_ambiguous: false };
        Self {
            code: code.into(),
            params: params.into_iter().map(param).collect(),
            result,
            traits: Vec::new(),
            exposure: Exposure::Public,
            receiver: None,
            function: None,
            name: String::new(),
            announces_panic: false,
            is_foreign: false,
            is_deprecated: false,
            needs_runtime: false,
            files: Files::Untouched,
            has_socket: false,
            writes_lines: false,
            chance: Chance::None,
            sleeps: false,
        }
    }

    /// The ways to call a function; more than one for `fmt` and `next`.
    pub fn all_of(index: &Index, id: usize) -> Result<Vec<Call>, Obstacle> {
        let is_async = index.functions[id].sig.asyncness.is_some();
        let await_it = |call: Call| match Some(call.result.clone())
            .filter(|_| is_async)
            .or_else(|| output(index, &call.result))
        {
            Some(result) => Call {
                code: format!("{}{}{}", AWAIT[0], call.code, AWAIT[1]),
                result,
                needs_runtime: true,
                ..call
            },
            None => call,
        };
        let function = &index.functions[id];
        let outer = function
            .owner()
            .map_or(Lowering::new(index, function.module), |owner| Lowering::in_impl(index, owner));
        let lowering = outer.with(function.module, &function.sig.generics).fitting(&function.sig.output);
        let usual = Self::not_awaited(index, id, &lowering)?;
        let failing = Self::not_awaited(index, id, &lowering.with_failing_writers()).unwrap_or_default();
        Ok(usual
            .into_iter()
            .chain(failing.into_iter().filter(Call::has_failing_writer))
            .map(await_it)
            .collect())
    }

    /// A copy of this call that takes a path for each text parameter that is named like one.
    /// None if it has no such parameter, or touches no files.
    pub fn with_paths_for_texts(&self) -> Option<Call> {
        let mut other = self.clone();
        for (at, param) in other.params.iter_mut().enumerate() {
            let last = param.name.rsplit('_').next().unwrap_or_default();
            let conversion = match &param.ty {
                _ if !is_one_of(last, "path file filename filepath dir directory folder") => continue,
                Ty::Ref(to) if **to == Ty::Str => ".to_str().unwrap()",
                Ty::Std(Std::String, _) => ".to_str().unwrap().to_string()",
                _ => continue,
            };
            other.code = other.code.replace(&hole(at), &(hole(at) + conversion));
            param.ty = Ty::path().borrowed();
        }
        (self.files != Files::Untouched && other.code != self.code).then_some(other)
    }

    pub fn has_failing_writer(&self) -> bool {
        self.params.iter().any(|param| failing_writer::is_in(&param.ty))
    }

    pub fn borrows_its_receiver(&self) -> bool {
        matches!(self.receiver, Some(Receiver::Shared | Receiver::Mutable))
    }

    /// Whether it takes nothing but `&self`.
    pub fn is_getter(&self) -> bool {
        self.receiver == Some(Receiver::Shared) && self.params.len() == 1 && !self.awaits()
    }

    /// Whether it is a getter of a value that another call lends, as `owner` is in `reader.entry().owner()`.
    pub fn is_getter_of_a_loan(&self) -> bool {
        self.is_getter() && matches!(self.params[0].ty, Ty::Ref(_))
    }

    /// Whether it is followed by other calls only if it gives `Ok` or `Some`. Callers seldom go on after an error, and
    /// must not poll a stream that has ended.
    pub fn must_succeed(&self) -> bool {
        matches!(self.result, Ty::Std(Std::Result, _))
            || (matches!(self.result, Ty::Std(Std::Option, _)) && self.name == "next" && self.awaits())
    }

    /// Whether its name or its result says that it changes nothing, whatever it could do through a lock.
    pub fn only_asks(&self) -> bool {
        let (first, last) = (self.name.split('_').next(), self.name.rsplit('_').next());
        matches!(self.result, Ty::Ref(_))
            || first.is_some_and(|word| {
                is_one_of(word, "is has as to validate verify debug display clone equality")
            })
            || last.is_some_and(|word| is_one_of(word, "len count capacity"))
    }

    pub fn is_costly(&self) -> bool {
        self.needs_runtime || self.has_socket || self.files != Files::Untouched
    }

    pub fn gives_nothing(&self) -> bool {
        self.result == Ty::UNIT || matches!(&self.result, Ty::Std(Std::Result, parts) if parts[0] == Ty::UNIT)
    }

    pub fn awaits(&self) -> bool {
        self.code.contains(AWAIT)
    }

    /// The name of the enum variant that this call makes, if it is one.
    pub fn variant(&self) -> Option<&str> {
        let (_, member) = self.code.split_once("»::").filter(|_| self.function.is_none())?;
        let name = member.split(['(', ' ']).next()?;
        Some(name).filter(|name| name.starts_with(char::is_uppercase) && !name.contains("::"))
    }

    /// Whether the expression ends in a call of a type's `default()`.
    pub fn is_default(&self) -> bool {
        self.code.ends_with(DEFAULT)
    }

    /// Whether any part of the expression calls a type's `default()`.
    pub fn uses_default(&self) -> bool {
        self.code.contains(DEFAULT)
    }

    fn not_awaited(index: &Index, id: usize, lowering: &Lowering) -> Result<Vec<Call>, Obstacle> {
        let function = &index.functions[id];
        let sig = &function.sig;
        if sig.unsafety.is_some() || sig.abi.is_some() {
            return Err(Obstacle::Unsafe);
        }
        let own = lowering.named("Self");
        let mut call = Call {
            exposure: exposure(index, function, own.as_ref()).ok_or(Obstacle::Hidden)?,
            function: Some(id),
            name: sig.ident.to_string(),
            is_deprecated: function.attrs.iter().any(|attr| attr.path().is_ident("deprecated")),
            announces_panic: attrs::announces_panic(&attrs::docs(&function.attrs)),
            ..Call::plain("", [], lowering.result(&sig.output))
        };
        let args = call.take_inputs(function, lowering);
        let name = format!("{}{}", sig.ident, turbofish(index, function, lowering));
        let (owner, own) = match (&function.home, own) {
            (Home::Impl(owner), Some(own)) => (owner, own),
            (Home::Free(def), _) => {
                let generics = name.trim_start_matches(|c| c != ':');
                call.code = format!("{}{generics}({})", path(&index.path_of(*def)), args.join(", "));
                return Ok(vec![call]);
            }
            _ => return Err(Obstacle::Hidden),
        };
        call.code = match call.receiver {
            Some(_) => format!("{}.{name}({})", args[0], args[1..].join(", ")),
            None if let Ty::Own(def, _) = own
                && tell_the_type(function) =>
            {
                format!("{}::{name}({})", path(&index.path_of(def)), args.join(", "))
            }
            None => format!("{}::{name}({})", own.before_member(index), args.join(", ")),
        };
        match index.trait_of(owner) {
            Some(Resolved::Def(def)) => call.traits.push(index.path_of(def)),
            Some(Resolved::Foreign(path)) => return call.through_trait(index, function, &path, &own, &args),
            _ => {}
        }
        Ok(vec![call])
    }

    /// Fills in the parameters, and gives the code of each argument.
    fn take_inputs(&mut self, function: &Function, lowering: &Lowering) -> Vec<String> {
        let of_owner = function
            .owner()
            .filter(|_| tell_the_type(function))
            .into_iter()
            .flat_map(|owner| owner.block.generics.type_params());
        let generic: Vec<_> = function
            .sig
            .generics
            .type_params()
            .chain(of_owner)
            .map(|param| param.ident.to_string())
            .collect();
        let of_generic_trait = function
            .owner()
            .and_then(|owner| owner.block.trait_.as_ref())
            .is_some_and(|(_, path, _)| !lowering.arguments(path).is_empty());
        let mut args = Vec::new();
        for input in &function.sig.inputs {
            let at = hole(self.params.len());
            let input = match input {
                FnArg::Typed(input) => input,
                FnArg::Receiver(receiver) => {
                    let (how, ty) = match lowering.lower(&receiver.ty) {
                        own if receiver.reference.is_none() => (Receiver::Owned, own),
                        Ty::Ref(own) if own.is_sized() => (Receiver::Shared, *own),
                        Ty::Mut(own) if own.is_sized() => (Receiver::Mutable, *own),
                        own => (Receiver::Owned, own),
                    };
                    self.receiver = Some(how);
                    let name = function.owner_name().map(|name| variable_for(&name));
                    self.params.push(Param { name: name.unwrap_or_default(), ty, is_ambiguous: true });
                    args.push(at);
                    continue;
                }
            };
            let mut name = match &*input.pat {
                Pat::Ident(name) => name.ident.to_string().trim_start_matches('_').to_owned(),
                _ => String::new(),
            };
            let is_ambiguous = of_generic_trait
                || identifiers(&input.ty)
                    .any(|word| word == "impl" || word == "dyn" || generic.contains(&word));
            let (code, ty) = match lowering.parameter(&input.ty) {
                Ty::Closure(inputs, result)
                    if let Some(attempts) = counting_closure(function, &inputs, &result, &at) =>
                {
                    "failures".clone_into(&mut name);
                    (attempts, Some(FAILURES))
                }
                Ty::Closure(inputs, result) => closure(&inputs, &result, &at),
                ty if let Some(behind_a_pointer) = closures::behind_pointer(&ty, &at) => behind_a_pointer,
                // Its elements are to be seen after the call.
                Ty::Mut(to) if matches!(*to, Ty::Slice(_)) => {
                    (at, Some(Ty::Mut(Box::new(to.parts()[0].clone().in_vec()))))
                }
                ty => (at, Some(ty)),
            };
            self.params.extend(ty.map(|ty| Param { name, ty, is_ambiguous }));
            args.push(code);
        }
        args
    }
}

/// `cache` for a `Cache`, and `appender` for a `RollingFileAppender`.
pub fn variable_for(ty: &str) -> String {
    let name = snake_case(ty);
    name.rsplit('_')
        .next()
        .filter(|last| name.len() > LONG_NAME && last.len() > 3)
        .map_or(name.clone(), str::to_owned)
}

/// Whether the arguments of a constructor tell all of its type's parameters.
fn tell_the_type(function: &Function) -> bool {
    let Some(block) = function.owner().map(|owner| &owner.block) else { return false };
    let is_taken = |param: &syn::TypeParam| {
        function
            .sig
            .inputs
            .iter()
            .any(|input| matches!(input, FnArg::Typed(it) if param.ident == type_name(&it.ty)))
    };
    let is_generic = block.generics.type_params().count() > 0 && block.generics.const_params().count() == 0;
    function.sig.receiver().is_none()
        && block.trait_.is_none()
        && is_generic
        && block.generics.type_params().all(is_taken)
}

/// What a future gives.
fn output(index: &Index, ty: &Ty) -> Option<Ty> {
    match ty {
        Ty::Future(output) => Some((**output).clone()),
        Ty::Own(def, _) => {
            let is_future = |owner: &&Impl| {
                owner.block.trait_.as_ref().is_some_and(|(_, of, _)| last_name(of) == "Future")
            };
            Lowering::in_impl(index, index.impls_of(*def).find(is_future)?).associated("Output")
        }
        _ => None,
    }
}

fn exposure(index: &Index, function: &Function, own: Option<&Ty>) -> Option<Exposure> {
    let owner = match &function.home {
        Home::Free(def) => return index.exposure(*def),
        Home::Impl(owner) => owner,
    };
    let of_member = match index.trait_of(owner) {
        Some(Resolved::Def(def)) => index.exposure(def)?,
        Some(_) => Exposure::Public,
        None => index.exposure_of_member(function.module, &function.visibility)?,
    };
    Some(match own.map(Ty::bare) {
        Some(Ty::Own(def, _)) => of_member.max(index.exposure(*def)?),
        _ => of_member,
    })
}

/// Spelled out only where no argument tells one of the function's parameters.
fn turbofish(index: &Index, function: &Function, lowering: &Lowering) -> String {
    let sig = &function.sig;
    let names: Vec<_> = (sig.generics.params.iter())
        .filter_map(|param| match param {
            syn::GenericParam::Type(param) => Some(param.ident.to_string()),
            syn::GenericParam::Const(param) => Some(param.ident.to_string()),
            syn::GenericParam::Lifetime(_) => None,
        })
        .collect();
    let bounds = sig.generics.type_params().flat_map(|param| &param.bounds);
    let clauses =
        sig.generics.where_clause.iter().flat_map(|clause| &clause.predicates).filter_map(|predicate| {
            match predicate {
                syn::WherePredicate::Type(predicate) => Some(&predicate.bounds),
                _ => None,
            }
        });
    let by_bounds = bounds.chain(clauses.flatten()).filter(|bound| match bound {
        syn::TypeParamBound::Trait(bound) => {
            !["Add", "Sub", "Mul", "Div"].contains(&last_name(&bound.path).as_str())
        }
        _ => false,
    });
    let told: Vec<_> = by_bounds
        .flat_map(|bound| identifiers(bound).collect::<Vec<_>>())
        .chain(identifiers(&sig.inputs))
        .collect();
    if names.iter().all(|name| told.contains(name)) {
        return String::new();
    }
    let argument = |name: &String| {
        lowering.named(name).filter(|_| !told.contains(name)).map_or("_".to_owned(), |ty| ty.written(index))
    };
    format!("::<{}>", names.iter().map(argument).collect::<Vec<_>>().join(", "))
}
