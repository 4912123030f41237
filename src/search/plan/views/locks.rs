//! How a test looks at shared state: into a lock, a cell or an atomic.

use crate::search::api::items::data;
use crate::search::api::items::index::Index;
use crate::search::api::types::ty::{Int, Std, Ty};

/// Each with the code that gives what it holds. tokio's need no `await` where nobody else holds them.
const LOCKS: [(&str, &str); 6] = [
    ("std::sync::Mutex", "*‹0›.lock().unwrap()"),
    ("std::sync::RwLock", "*‹0›.read().unwrap()"),
    ("std::cell::RefCell", "*‹0›.borrow()"),
    ("std::cell::Cell", "‹0›.get()"),
    ("tokio::sync::Mutex", "*‹0›.try_lock().unwrap()"),
    ("tokio::sync::RwLock", "*‹0›.try_read().unwrap()"),
];
const LOAD: &str = "‹0›.load(«std::sync::atomic::Ordering»::SeqCst)";

/// The code that gives what a value of this type guards, and the type of that. It looks through an `Arc` or an `Rc`.
pub fn content(ty: &Ty) -> Option<(&'static str, Ty)> {
    match ty {
        Ty::Std(Std::Arc | Std::Rc, parts) => content(&parts[0]),
        Ty::Foreign(foreign, parts) => match foreign.path.strip_prefix("std::sync::atomic::Atomic") {
            Some("Bool") => Some((LOAD, Ty::Bool)),
            Some(int) => Some((LOAD, Ty::Int(Int::named(&int.to_lowercase())?))),
            None => Some((LOCKS.iter().find(|(path, _)| *path == foreign.path)?.1, parts.first()?.clone())),
        },
        _ => None,
    }
}

/// Whether a function can change it through a shared reference.
pub fn is_shared_state(index: &Index, ty: &Ty) -> bool {
    match ty {
        Ty::Own(def, args) => {
            data::changes_when_shared(index, *def)
                || args
                    .iter()
                    .any(|arg| matches!(arg.bare(), Ty::Own(..)) && is_shared_state(index, arg.bare()))
        }
        other => content(other).is_some(),
    }
}
