//! Futures, streams and async I/O. Nobody calls their `poll` methods, so a test awaits what callers would.

use super::{Call, Param, Receiver};
use crate::search::api::items::index::{Function, Index};
use crate::search::api::types::lower::Lowering;
use crate::search::api::types::ty::{Foreign, Int, Std, Ty};
use crate::search::code::{AWAIT, path};

const READY: &str = "std::future::Ready";
/// Each crate that has a `StreamExt`, with the module of its `iter`.
const STREAMS: [(&str, &str); 4] = [
    ("futures", "futures::stream"),
    ("futures_util", "futures_util::stream"),
    ("futures_lite", "futures_lite::stream"),
    ("tokio_stream", "tokio_stream"),
];

/// What a test passes for a future of this.
pub fn ready(output: Ty) -> Ty {
    Ty::Foreign(Foreign { path: READY.to_owned(), lifetimes: 0 }, vec![output])
}

/// What a test passes for a stream of these. None if the package has no crate that makes one.
pub fn stream(index: &Index, item: Ty) -> Option<Ty> {
    let (_, module) = STREAMS.iter().find(|(name, _)| index.dependencies.contains(*name))?;
    Some(Ty::Foreign(
        Foreign { path: format!("{module}::Iter"), lifetimes: 0 },
        vec![Ty::Iter(Box::new(item))],
    ))
}

/// The output of a future type from [`ready`], or the item of a stream type from [`stream`].
pub fn item(ty: &Ty) -> Option<&Ty> {
    match ty {
        Ty::Foreign(foreign, parts) if foreign.path == READY => parts.first(),
        Ty::Foreign(foreign, parts) if let [Ty::Iter(item)] = &parts[..] => {
            Some(&**item).filter(|_| foreign.name() == "Iter")
        }
        _ => None,
    }
}

/// How to make a value of such a type.
pub fn maker(ty: &Ty) -> Option<Call> {
    let (Ty::Foreign(foreign, _), Some(item)) = (ty, item(ty).cloned()) else { return None };
    let (module, name) = foreign.path.rsplit_once("::")?;
    let argument = if foreign.path == READY { item } else { item.in_vec() };
    let mut call =
        Call::plain(format!("{}::{}(‹0›)", path(module), name.to_lowercase()), [argument], ty.clone());
    call.params[0].is_ambiguous = true;
    Some(call)
}

/// In the place of `call`, which is of a method of the trait at the path `of`. None if that is no trait of these.
pub(in crate::search::api) fn calls(
    index: &Index,
    function: &Function,
    of: &[String],
    own: &Ty,
    call: &Call,
) -> Option<Vec<Call>> {
    let lowering = Lowering::in_impl(index, function.owner()?);
    let extension = |name: &str, crates: &str| match of[0].as_str() {
        "tokio" => Some(format!("tokio::io::{name}Ext")),
        _ => Some(format!(
            "{}::{name}Ext",
            crates.split(' ').find(|known| index.dependencies.contains(*known))?
        )),
    };
    let receiver = Param { ty: own.clone(), ..call.params.first()?.clone() };
    let with = |name: &str, code: String, how: Receiver, result: Ty, extension: Option<String>| Call {
        code,
        name: name.to_owned(),
        params: vec![receiver.clone()],
        receiver: Some(how),
        result,
        traits: Vec::from_iter(extension),
        needs_runtime: true,
        ..call.clone()
    };
    let awaited = |code: &str| format!("{}{code}{}", AWAIT[0], AWAIT[1]);
    let optional = |ty: Ty| Ty::Std(Std::Option, vec![ty]);
    let (name, method) = (of.last()?.as_str(), function.sig.ident.to_string());
    let (method, bytes, result) = match (name, method.as_str()) {
        ("Future", "poll") => {
            let output = lowering.associated("Output")?;
            let at_once = extension(name, "futures futures_util").map(|extension| {
                with(
                    "polled_once",
                    "‹0›.now_or_never()".to_owned(),
                    Receiver::Owned,
                    optional(output.clone()),
                    Some(extension),
                )
            });
            return Some(
                [with("output", awaited("‹0›"), Receiver::Owned, output, None)]
                    .into_iter()
                    .chain(at_once)
                    .collect(),
            );
        }
        ("Stream", "poll_next") => {
            let (item, extension) = (
                lowering.associated("Item")?,
                Some(extension(name, &STREAMS.map(|(known, _)| known).join(" "))?),
            );
            return Some(vec![
                with(
                    "items",
                    awaited("‹0›.collect::<Vec<_>>()"),
                    Receiver::Owned,
                    item.clone().in_vec(),
                    extension.clone(),
                ),
                with("next", awaited("‹0›.next()"), Receiver::Mutable, optional(item), extension),
            ]);
        }
        ("AsyncRead", "poll_read") => {
            ("read_to_end", Some(Ty::Mut(Box::new(Ty::BYTE.in_vec()))), Ty::Int(Int::USIZE))
        }
        ("AsyncWrite", "poll_write") => ("write_all", Some(Ty::BYTE.in_slice()), Ty::UNIT),
        ("AsyncWrite", "poll_flush" | "poll_shutdown" | "poll_close") => {
            (&method["poll_".len()..], None, Ty::UNIT)
        }
        _ => return None,
    };
    let (result, extension) = (
        Ty::Std(Std::Result, vec![result, Ty::io_error()]),
        Some(extension(name, "futures futures_util futures_lite")?),
    );
    // The compiler takes the first only if the type is `Unpin`.
    let ways = [("‹0›", Receiver::Mutable), ("Box::pin(‹0›)", Receiver::Owned)].map(|(subject, how)| {
        let code = awaited(&format!("{subject}.{method}({})", if bytes.is_some() { "‹1›" } else { "" }));
        let mut call = with(method, code, how, result.clone(), extension.clone());
        call.params.extend(bytes.clone().map(|ty| Param {
            name: "bytes".to_owned(),
            ty,
            is_ambiguous: false,
        }));
        call
    });
    Some(ways.into())
}
