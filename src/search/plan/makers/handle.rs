//! Values that only an earlier call of the same test can give, such as the id of what that call stored.

use crate::search::api::Api;
use crate::search::api::calls::Call;
use crate::search::api::items::data;
use crate::search::api::types::ty::Ty;
use crate::search::plan::Role;

/// For the drivers.
pub const FRAME: &str = "
host::thread_local!(static HANDLES: host::cell::RefCell<Vec<Box<dyn host::any::Any>>> = Default::default());

fn keep_handle<T: 'static>(handle: T) {
    HANDLES.with(|all| all.borrow_mut().push(Box::new(handle)));
}

fn last_handle<T: Clone + 'static>() -> Option<T> {
    HANDLES.with(|all| all.borrow().iter().rev().find_map(|handle| handle.downcast_ref::<T>().cloned()))
}
";

/// What a method gives that another method of its type takes, and inside how many `Option`s or `Result`s.
pub fn given_by<'c>(api: &Api, call: &'c Call) -> Option<(usize, &'c Ty)> {
    let own = &call.params.first().filter(|_| call.borrows_its_receiver() && call.params.len() > 1)?.ty;
    let (depth, ty) = call.result.unwrapped().last()?;
    let is_opaque = match ty {
        Ty::Own(def, _) => data::implements(&api.index, *def, "Clone") && data::is_opaque(&api.index, *def),
        Ty::Foreign(foreign, _) => ["Uuid", "Ulid"].contains(&foreign.name()),
        _ => false,
    };
    let takes_it = |other: &Call| matches!(&other.params[..], [first, rest @ ..] if first.ty == *own && rest.iter().any(|it| it.ty.bare() == ty));
    (is_opaque && ty != own && api.all_calls().any(takes_it)).then_some((depth, ty))
}

/// The last such value, for a type that some method gives.
pub fn maker(api: &Api, ty: &Ty) -> Option<(Call, Role)> {
    let is_given = api.all_calls().any(|call| given_by(api, call).is_some_and(|(_, given)| given == ty));
    let code = match ty {
        Ty::Own(def, _) if !data::implements(&api.index, *def, "Copy") => "‹0›.clone()",
        _ => "‹0›",
    };
    is_given.then(|| (Call::plain(code, [], ty.clone()), Role::Handle))
}
