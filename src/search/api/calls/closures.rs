//! The closures that a test passes to a function.

use super::polled;
use crate::project::source::identifiers;
use crate::search::api::items::index::Function;
use crate::search::api::types::lower::ANY;
use crate::search::api::types::ty::{Int, Std, Ty};
use crate::search::code::{AFRESH, MOVE, path};
use crate::text::is_one_of;

/// The type of the one value that a [`counting_closure`] is made from.
pub const FAILURES: Ty = Ty::Int(Int { min: 0, max: 12, ..Int::I32 });

/// For a function that may try again: a closure that fails so often, and gives the number of its calls.
pub fn counting_closure(function: &Function, inputs: &[Ty], result: &Ty, failures: &str) -> Option<String> {
    let may_repeat = identifiers(&function.sig)
        .chain(identifiers(&function.sig.generics.where_clause))
        .any(|word| word == "FnMut")
        && identifiers(&function.body).any(|word| is_one_of(&word, "loop while for"));
    let outcome = format!("if calls > {failures} {{ Ok(calls) }} else {{ Err(calls) }}");
    let outcome = match Ty::Std(Std::Result, vec![ANY, ANY]) {
        plain if *result == plain => outcome,
        plain if *result == polled::ready(plain.clone()) => {
            format!("{}::ready({outcome})", path("std::future"))
        }
        _ => return None,
    };
    let parameters = vec!["_"; inputs.len()].join(", ");
    may_repeat.then(|| format!("{{ let mut calls = 0; move |{parameters}| {{ calls += 1; {outcome} }} }}"))
}

/// A simple closure of this type, and the type of the one value that it is made from.
pub fn closure(inputs: &[Ty], result: &Ty, value: &str) -> (String, Option<Ty>) {
    let head = |first: &str| {
        let names = (0..inputs.len()).map(|at| if at == 0 { first } else { "_" });
        format!("{MOVE}|{}|", names.collect::<Vec<_>>().join(", "))
    };
    let (pattern, mut subject) = match inputs.first() {
        Some(Ty::Tuple(parts)) if parts.len() == 2 => ("(x, _)", parts.first()),
        first => ("x", first),
    };
    let mut stars = String::new();
    while let Some(Ty::Ref(inner) | Ty::Mut(inner)) = subject {
        stars.push('*');
        subject = Some(inner);
    }
    match (result, subject) {
        (Ty::Bool, Some(ty @ (Ty::Int(_) | Ty::Char | Ty::Float(_)))) => {
            (format!("{} {stars}x > {value}", head(pattern)), Some(ty.clone()))
        }
        (Ty::Std(Std::Ordering, _), _) if inputs.len() == 2 => ("|a, b| a.cmp(b)".to_owned(), None),
        (result, Some(ty)) if result == ty && *ty != Ty::UNIT => {
            (format!("{} {stars}x", head(pattern)), None)
        }
        (result, _) if *result == Ty::UNIT => (format!("{} {{}}", head("_")), None),
        (result, _) if needs_a_clone(result) => {
            (format!("{} {value}{AFRESH}", head("_")), Some(result.clone()))
        }
        (result, _) => (format!("{} {value}", head("_")), Some(result.clone())),
    }
}

/// As [`closure`], for a `&dyn Fn` or a `Box<dyn Fn>`. None for any other type.
pub fn behind_pointer(ty: &Ty, value: &str) -> Option<(String, Option<Ty>)> {
    let [Ty::Closure(inputs, result)] = ty.parts() else { return None };
    let (code, from) = closure(inputs, result, value);
    let code = match ty {
        Ty::Ref(_) => format!("&{code}"),
        Ty::Mut(_) => format!("&mut {code}"),
        Ty::Std(pointer @ (Std::Box | Std::Rc | Std::Arc), _) => format!("{}::new({code})", pointer.path()),
        _ => return None,
    };
    Some((code, from))
}

/// Whether it is sure to be `Clone`, and may not be `Copy`.
fn needs_a_clone(ty: &Ty) -> bool {
    fn is_clone(ty: &Ty) -> bool {
        let is_unknown = matches!(ty, Ty::Own(..) | Ty::Foreign(..) | Ty::Unknown(_) | Ty::Mut(_));
        (!is_unknown || polled::item(ty).is_some()) && ty.parts().iter().all(is_clone)
    }
    matches!(ty, Ty::Std(..) | Ty::Foreign(..)) && is_clone(ty)
}
