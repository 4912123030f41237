//! Concrete types, as far as the search tells them apart.

use syn::Item;

use crate::search::api::items::index::{DefId, Index};
use crate::search::code::path;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ty {
    Bool,
    Char,
    Int(Int),
    Float(&'static str),
    Str,
    Slice(Box<Ty>),
    Array(Box<Ty>, usize),
    Tuple(Vec<Ty>),
    Ref(Box<Ty>),
    Mut(Box<Ty>),
    Std(Std, Vec<Ty>),
    /// One of the crate's structs or enums, without the arguments that have a default.
    Own(DefId, Vec<Ty>),
    /// A type of another crate, or one of std that the search knows nothing of.
    Foreign(Foreign, Vec<Ty>),
    /// `dyn` one of the crate's traits, where a pointer to an implementor would not be coerced to it.
    Dyn(Box<TraitObject>),
    /// The argument of a const parameter.
    Const(usize),
    /// Some iterator over these items.
    Iter(Box<Ty>),
    /// The search's own.
    FailingWriter,
    /// A `Vec<u8>` that the crate's own code has filled.
    Written,
    /// Some future of this.
    Future(Box<Ty>),
    /// Its parameters, and its result.
    Closure(Vec<Ty>, Box<Ty>),
    /// As the source spells it.
    Unknown(String),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Foreign {
    pub path: String,
    /// How many it takes.
    pub lifetimes: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct TraitObject {
    pub of: DefId,
    /// Further bounds, such as `Send`.
    pub markers: Vec<String>,
    /// What a test makes one from.
    pub implementor: Ty,
}

impl Foreign {
    pub fn name(&self) -> &str {
        self.path.rsplit("::").next().unwrap_or_default()
    }
}

/// An integer type, and the values of it that are tried.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Int {
    pub name: &'static str,
    pub min: i128,
    pub max: i128,
}

impl Int {
    pub const U8: Int = Int { name: "u8", min: 0, max: 255 };
    pub const I32: Int = Int { name: "i32", min: i32::MIN as i128, max: i32::MAX as i128 };
    /// Sizes stay small: their width depends on the platform, and code allocates that much.
    pub const USIZE: Int = Int { name: "usize", min: 0, max: 70_000 };

    pub fn named(name: &str) -> Option<Int> {
        let all = [
            Int::U8,
            Int::I32,
            Int::USIZE,
            Int { name: "isize", min: -Int::USIZE.max, max: Int::USIZE.max },
            Int { name: "u16", min: 0, max: u16::MAX.into() },
            Int { name: "u32", min: 0, max: u32::MAX.into() },
            Int { name: "u64", min: 0, max: u64::MAX.into() },
            Int { name: "u128", min: 0, max: i128::MAX },
            Int { name: "i8", min: i8::MIN.into(), max: i8::MAX.into() },
            Int { name: "i16", min: i16::MIN.into(), max: i16::MAX.into() },
            Int { name: "i64", min: i64::MIN.into(), max: i64::MAX.into() },
            Int { name: "i128", min: i128::MIN, max: i128::MAX },
        ];
        all.into_iter().find(|int| int.name == name)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Std {
    String,
    Vec,
    VecDeque,
    Option,
    Result,
    Box,
    Rc,
    Arc,
    Cow,
    Duration,
    SystemTime,
    Ordering,
    NonZero,
    Range,
    RangeInclusive,
    HashMap,
    HashSet,
    BTreeMap,
    BTreeSet,
    IpAddr,
    Ipv4Addr,
    Ipv6Addr,
    SocketAddr,
    RandomState,
    Cursor,
    ErrorKind,
}

/// Each with its path in std, and how many type arguments it takes.
pub const STD: [(Std, &str, usize); 26] = [
    (Std::String, "string::String", 0),
    (Std::Vec, "vec::Vec", 1),
    (Std::VecDeque, "collections::VecDeque", 1),
    (Std::Option, "option::Option", 1),
    (Std::Result, "result::Result", 2),
    (Std::Box, "boxed::Box", 1),
    (Std::Rc, "rc::Rc", 1),
    (Std::Arc, "sync::Arc", 1),
    (Std::Cow, "borrow::Cow", 1),
    (Std::Duration, "time::Duration", 0),
    (Std::SystemTime, "time::SystemTime", 0),
    (Std::Ordering, "cmp::Ordering", 0),
    (Std::NonZero, "num::NonZero", 1),
    (Std::Range, "ops::Range", 1),
    (Std::RangeInclusive, "ops::RangeInclusive", 1),
    (Std::HashMap, "collections::HashMap", 2),
    (Std::HashSet, "collections::HashSet", 1),
    (Std::BTreeMap, "collections::BTreeMap", 2),
    (Std::BTreeSet, "collections::BTreeSet", 1),
    (Std::IpAddr, "net::IpAddr", 0),
    (Std::Ipv4Addr, "net::Ipv4Addr", 0),
    (Std::Ipv6Addr, "net::Ipv6Addr", 0),
    (Std::SocketAddr, "net::SocketAddr", 0),
    (Std::RandomState, "collections::hash_map::RandomState", 0),
    (Std::Cursor, "io::Cursor", 1),
    (Std::ErrorKind, "io::ErrorKind", 0),
];

impl Std {
    /// As code, without arguments.
    pub fn path(self) -> String {
        STD.iter()
            .find(|(std, ..)| *std == self)
            .map(|(_, at, _)| path(&format!("std::{at}")))
            .unwrap_or_default()
    }
}

impl Ty {
    pub const UNIT: Ty = Ty::Tuple(Vec::new());
    pub const STRING: Ty = Ty::Std(Std::String, Vec::new());
    pub const BYTE: Ty = Ty::Int(Int::U8);

    /// One that takes no lifetime and no other type.
    pub fn foreign(path: &str) -> Ty {
        Ty::Foreign(Foreign { path: path.to_owned(), lifetimes: 0 }, Vec::new())
    }

    pub fn io_error() -> Ty {
        Ty::foreign("std::io::Error")
    }

    pub fn path() -> Ty {
        Ty::foreign("std::path::Path")
    }

    pub fn borrowed(self) -> Ty {
        Ty::Ref(Box::new(self))
    }

    pub fn in_vec(self) -> Ty {
        Ty::Std(Std::Vec, vec![self])
    }

    pub fn in_slice(self) -> Ty {
        Ty::Slice(Box::new(self)).borrowed()
    }

    /// What is behind all its references.
    pub fn bare(&self) -> &Ty {
        match self {
            Ty::Ref(inner) | Ty::Mut(inner) => inner.bare(),
            other => other,
        }
    }

    pub fn is_sized(&self) -> bool {
        !matches!(self, Ty::Str | Ty::Slice(_) | Ty::Dyn(_))
    }

    pub fn is_builder(&self, index: &Index) -> bool {
        match self {
            Ty::Own(def, _) => index.defs[*def].name.ends_with("Builder"),
            Ty::Foreign(foreign, _) => foreign.name().ends_with("Builder"),
            _ => false,
        }
    }

    /// Whether it has a lifetime.
    pub fn borrows(&self, index: &Index) -> bool {
        let is_generic = |def: &DefId| {
            generics(&index.defs[*def].item).is_some_and(|generics| generics.lifetimes().count() > 0)
        };
        matches!(self, Ty::Ref(_) | Ty::Mut(_) | Ty::Std(Std::Cow, _))
            || matches!(self, Ty::Own(def, _) if is_generic(def))
            || matches!(self, Ty::Foreign(foreign, _) if foreign.lifetimes > 0)
            || self.parts().iter().any(|part| part.borrows(index))
    }

    pub fn parts(&self) -> &[Ty] {
        match self {
            Ty::Slice(inner) | Ty::Array(inner, _) | Ty::Ref(inner) | Ty::Mut(inner) | Ty::Iter(inner) => {
                std::slice::from_ref(inner)
            }
            Ty::Tuple(parts) | Ty::Std(_, parts) | Ty::Own(_, parts) | Ty::Foreign(_, parts) => parts,
            _ => &[],
        }
    }

    /// A copy of this type with `change` applied to each of its [`Ty::parts`]. None if `change` gives None for one.
    pub fn with_parts(&self, change: impl Fn(&Ty) -> Option<Ty>) -> Option<Ty> {
        let mut ty = self.clone();
        let parts = match &mut ty {
            Ty::Slice(inner) | Ty::Array(inner, _) | Ty::Ref(inner) | Ty::Mut(inner) | Ty::Iter(inner) => {
                std::slice::from_mut(&mut **inner)
            }
            Ty::Tuple(parts) | Ty::Std(_, parts) | Ty::Own(_, parts) | Ty::Foreign(_, parts) => parts,
            // They hold types too, but no value of them can be made or seen.
            Ty::Future(_) | Ty::Closure(..) | Ty::Dyn(_) => return None,
            _ => &mut [],
        };
        for part in parts {
            *part = change(part)?;
        }
        Some(ty)
    }

    /// The type inside up to two `Option`s or `Result`s, each with how many those are.
    pub fn unwrapped(&self) -> impl Iterator<Item = (usize, &Ty)> {
        let layers = std::iter::successors(Some(self), |ty| match ty {
            Ty::Std(Std::Option | Std::Result, parts) => parts.first(),
            _ => None,
        });
        layers.take(3).enumerate()
    }

    /// As code, with `'static` for every lifetime.
    pub fn spelled(&self, index: &Index) -> String {
        let parts: Vec<_> = self.parts().iter().map(|part| part.spelled(index)).collect();
        let generic = |name: String, lifetimes: usize| {
            let all = [vec!["'static".to_owned(); lifetimes], parts.clone()].concat();
            if all.is_empty() { name } else { format!("{name}<{}>", all.join(", ")) }
        };
        match self {
            Ty::Bool => "bool".to_owned(),
            Ty::Char => "char".to_owned(),
            Ty::Str => "str".to_owned(),
            Ty::Int(Int { name, .. }) | Ty::Float(name) => (*name).to_owned(),
            Ty::Slice(_) => format!("[{}]", parts[0]),
            Ty::Array(_, length) => format!("[{}; {length}]", parts[0]),
            Ty::Tuple(_) => tuple(&parts),
            Ty::Ref(_) => format!("&'static {}", parts[0]),
            Ty::Mut(_) => format!("&'static mut {}", parts[0]),
            Ty::Std(Std::NonZero, _) => {
                path(&format!("std::num::NonZero{}{}", parts[0][..1].to_uppercase(), &parts[0][1..]))
            }
            Ty::Std(std, _) => generic(std.path(), usize::from(*std == Std::Cow)),
            Ty::Own(def, _) => generic(
                path(&index.path_of(*def)),
                generics(&index.defs[*def].item).map_or(0, |generics| generics.lifetimes().count()),
            ),
            Ty::Foreign(foreign, _) => generic(path(&foreign.path), foreign.lifetimes),
            Ty::Dyn(object) => {
                format!(
                    "dyn {}",
                    [&[path(&index.path_of(object.of))], &object.markers[..]].concat().join(" + ")
                )
            }
            Ty::Const(value) => value.to_string(),
            Ty::Iter(item) if **item == Ty::Char => format!("{}<'static>", path("std::str::Chars")),
            Ty::Iter(_) => generic(path("std::vec::IntoIter"), 0),
            Ty::Closure(..) => "a closure".to_owned(),
            Ty::FailingWriter => crate::search::api::calls::failing_writer::NAME.to_owned(),
            Ty::Written => Ty::BYTE.in_vec().spelled(index),
            Ty::Future(_) => "a future".to_owned(),
            Ty::Unknown(text) => text.clone(),
        }
    }

    /// As a person would write it inside a function.
    pub fn written(&self, index: &Index) -> String {
        self.spelled(index)
            .replace("<'static>", "")
            .replace("'static, ", "")
            .replace("<'static>", "")
            .replace("'static ", "")
    }

    /// As the start of a path: `Cache::<i32>`, `<&str>`.
    pub fn before_member(&self, index: &Index) -> String {
        let written = self.written(index);
        let leans_on_defaults = matches!(self, Ty::Own(def, parts) if parts.is_empty()
            && generics(&index.defs[*def].item).is_some_and(|generics| generics.type_params().count() > 0));
        if leans_on_defaults || written.starts_with(['&', '[', '(']) {
            format!("<{written}>")
        } else {
            written.replacen('<', "::<", 1)
        }
    }
}

/// The type of std, or the primitive one, that a path leads to.
pub fn of_std(path: &[String], mut args: Vec<Ty>) -> Option<Ty> {
    let name = path.last()?.as_str();
    let is_std = path.len() == 1
        || ["std", "core", "alloc"].contains(&path[0].as_str())
        || path == ["tokio", "time", "Duration"];
    if name == "Result" {
        // `fmt::Result`, `io::Result<T>` and their kin.
        let is_io = path.iter().any(|part| part == "io");
        let error = if is_io { Ty::io_error() } else { Ty::Unknown("an error".to_owned()) };
        args.extend([Ty::UNIT, error].into_iter().skip(args.len()));
    } else if !is_std || path.iter().any(|part| part == "atomic") {
        return None;
    }
    let non_zero = name.strip_prefix("NonZero").and_then(|int| Int::named(&int.to_lowercase()));
    Some(match (name, non_zero) {
        (_, Some(int)) => Ty::Std(Std::NonZero, vec![Ty::Int(int)]),
        ("bool", _) => Ty::Bool,
        ("char", _) => Ty::Char,
        ("str", _) => Ty::Str,
        ("f32", _) => Ty::Float("f32"),
        ("f64", _) => Ty::Float("f64"),
        ("Chars", _) => Ty::Iter(Box::new(Ty::Char)),
        ("Box", _) if matches!(args[..], [Ty::Iter(_)]) => args.remove(0),
        _ => {
            match STD.iter().find(|(_, at, count)| at.ends_with(&format!("::{name}")) && *count == args.len())
            {
                Some((std, ..)) => Ty::Std(*std, args),
                None => Ty::Int(Int::named(name)?),
            }
        }
    })
}

pub fn tuple(parts: &[String]) -> String {
    format!("({}{})", parts.join(", "), if parts.len() == 1 { "," } else { "" })
}

pub fn generics(item: &Item) -> Option<&syn::Generics> {
    match item {
        Item::Struct(item) => Some(&item.generics),
        Item::Enum(item) => Some(&item.generics),
        Item::Type(item) => Some(&item.generics),
        _ => None,
    }
}
