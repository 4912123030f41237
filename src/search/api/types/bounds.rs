//! Chooses a concrete type that fits the bounds of a generic parameter.

use syn::PathArguments;

use super::lower::{ANY, Lowering};
use super::ty::{Int, Std, Ty};
use crate::project::source::{attrs, last_name};
use crate::search::api::calls::polled;
use crate::search::api::items::index::{DefId, Index, ModuleId, Namespace, Resolved};

pub struct Chooser<'l, 'a> {
    pub lowering: &'l Lowering<'a>,
    pub index: &'a Index,
    /// Where the bounds are written.
    pub module: ModuleId,
    /// What is chosen where a writer of bytes is asked for.
    pub writer: &'l Ty,
}

impl Chooser<'_, '_> {
    /// The first bound that asks for something particular decides.
    pub fn satisfying(&self, bounds: &[syn::Path]) -> Ty {
        let asks = |name: &str| bounds.iter().any(|bound| last_name(bound) == name);
        let asks_of_io = |name: &str| asks(name) || asks(&format!("Async{name}"));
        match (asks_of_io("Seek"), asks_of_io("Write"), asks_of_io("Read") || asks_of_io("BufRead")) {
            // A cursor does not have the crate's own traits.
            _ if let Some(ty) = bounds.iter().find_map(|bound| self.named_implementor(bound)) => ty,
            (true, false, _) => Ty::Std(Std::Cursor, vec![Ty::BYTE.in_slice()]),
            (true, true, _) | (_, true, true) => duplex(),
            _ => {
                // What can be added is a number, whatever it can be turned into.
                let is_number = ["Add", "Sub", "Mul", "Div"].into_iter().any(asks);
                let mut deciding =
                    bounds.iter().filter(|bound| !(is_number && last_name(bound).ends_with("Into")));
                deciding.find_map(|bound| self.asked_by(bound)).unwrap_or(ANY)
            }
        }
    }

    /// The crate's own or another crate's type that implements this trait of the crate.
    fn named_implementor(&self, bound: &syn::Path) -> Option<Ty> {
        let is_own =
            matches!(self.index.resolve_path(self.module, bound, Namespace::Type)?, Resolved::Def(_));
        is_own.then(|| self.asked_by(bound))?.filter(|ty| matches!(ty, Ty::Own(..) | Ty::Foreign(..)))
    }

    /// The number or else the text from which a type can be converted, which is what callers pass for it.
    fn converted_from(&self, def: DefId) -> Option<Ty> {
        let sources = self.index.impls_of(def).filter_map(|owner| {
            let (_, of, _) = owner.block.trait_.as_ref().filter(|(_, of, _)| last_name(of) == "TryFrom")?;
            Lowering::new(self.index, owner.module).arguments(of).pop()
        });
        let plain = sources.filter(|ty| matches!(ty, Ty::Int(_)) || *ty == Ty::Str.borrowed());
        plain.min()
    }

    fn asked_by(&self, bound: &syn::Path) -> Option<Ty> {
        if let PathArguments::Parenthesized(call) = &bound.segments.last()?.arguments {
            let inputs = call.inputs.iter().map(|ty| self.lowering.lower(ty)).collect();
            return Some(Ty::Closure(inputs, Box::new(self.lowering.result(&call.output))));
        }
        let path = match self.index.resolve_path(self.module, bound, Namespace::Type)? {
            Resolved::Foreign(path) => path,
            Resolved::Def(def) => {
                let is_of = |owner: &&_| self.index.trait_of(owner) == Some(Resolved::Def(def));
                let mut blocks = Vec::from_iter(self.index.impls.iter().map(|owner| &**owner).filter(is_of));
                blocks.sort_by_key(|owner| attrs::cfgs(&owner.block.attrs).count());
                let types = blocks.into_iter().filter_map(|owner| self.lowering.implementor(owner));
                // One that the tests can name, and then one that is easy to make.
                return types
                    .min_by_key(|ty| match ty.bare() {
                        Ty::Unknown(_) => 4,
                        Ty::Foreign(..) => 3,
                        other if other.parts().contains(&ANY) && !matches!(other, Ty::Std(Std::Range, _)) => {
                            2
                        }
                        Ty::Std(Std::Range, _) => 1,
                        Ty::Own(def, _) => self.index.exposure(*def).map_or(4, |_| 2),
                        other => usize::from(*other == Ty::UNIT) * 4,
                    })
                    .map(|ty| match ty {
                        Ty::Std(range @ (Std::Range | Std::RangeInclusive), parts) if parts == [ANY] => {
                            Ty::Std(range, vec![Ty::Int(Int::USIZE)])
                        }
                        ty if ty.is_sized() => ty,
                        ty => ty.borrowed(),
                    });
            }
            Resolved::Module(_) => return None,
        };
        let argument = || self.lowering.arguments(bound).into_iter().next();
        Some(match path.last()?.as_str() {
            "AsRef" | "Into" if let Some(ty) = argument().as_ref().and_then(borrowed_form) => ty.borrowed(),
            "AsRef" | "Borrow" | "Deref" => Some(argument()?).filter(|ty| *ty != ANY)?.borrowed(),
            "AsMut" => Ty::Mut(Box::new(argument()?)),
            "Into" | "TryInto" => match argument()? {
                Ty::Std(Std::String, _) => Ty::Str.borrowed(),
                Ty::Std(Std::Cow, parts) => parts[0].clone().borrowed(),
                Ty::Own(def, _)
                    if let Some(plain) =
                        self.converted_from(def).filter(|_| last_name(bound) == "TryInto") =>
                {
                    plain
                }
                other => other,
            },
            "IntoIterator" | "FromIterator" | "Extend" => argument().unwrap_or(ANY).in_vec(),
            _ if is_iterator(bound) => Ty::Iter(Box::new(argument().unwrap_or(ANY))),
            "Future" | "IntoFuture" => polled::ready(argument().unwrap_or(ANY)),
            "Stream" => polled::stream(self.index, argument().unwrap_or(ANY))?,
            "RangeBounds" => Ty::Std(Std::Range, vec![argument()?]),
            "Write" if path.iter().any(|part| part == "fmt") => Ty::Mut(Box::new(Ty::STRING)),
            "Write" => Ty::Mut(Box::new(self.writer.clone())),
            "AsyncWrite" | "BufMut" => Ty::Mut(Box::new(Ty::BYTE.in_vec())),
            "Read" | "BufRead" | "AsyncRead" | "AsyncBufRead" | "Buf" => Ty::BYTE.in_slice(),
            "Error" => Ty::io_error(),
            "TimeZone" => Ty::foreign("chrono::Utc"),
            "BuildHasher" => Ty::Std(Std::RandomState, Vec::new()),
            "Float" | "FloatCore" | "Real" => Ty::Float("f64"),
            "Unsigned" => Ty::Int(Int::named("u32")?),
            _ => return None,
        })
    }
}

/// What can be read from and written to, and can seek.
pub fn duplex() -> Ty {
    Ty::Std(Std::Cursor, vec![Ty::BYTE.in_vec()])
}

/// What a test passes for a path or an OS string.
fn borrowed_form(ty: &Ty) -> Option<Ty> {
    match ty {
        Ty::Foreign(foreign, _) if matches!(foreign.name(), "Path" | "PathBuf") => Some(Ty::path()),
        Ty::Foreign(foreign, _) if matches!(foreign.name(), "OsStr" | "OsString") => Some(Ty::Str),
        _ => None,
    }
}

pub fn is_iterator(bound: &syn::Path) -> bool {
    ["Iterator", "DoubleEndedIterator", "ExactSizeIterator"].contains(&last_name(bound).as_str())
}
