//! Single lines of a text, for an output that is too long to expect whole, or has a line that varies, such as a date.

use super::view::{Check, View};
use crate::search::api::types::ty::{Std, Ty};
use crate::search::code::fill;

/// How many of the first lines can be looked at.
const FIRST: usize = 6;
const LINES: &str = ".lines()";

/// Further views for one of a whole `String` or `Vec<u8>`. None for any other.
pub fn views(whole: &View) -> Vec<View> {
    let text = match &whole.check {
        _ if whole.is_of_an_error() || whole.consumes => return Vec::new(),
        Check::Equal(ty) if *ty == Ty::STRING => whole.lens.clone(),
        Check::Equal(ty) if *ty == Ty::BYTE.in_vec() => {
            format!("String::from_utf8_lossy({})", fill("&‹0›", std::slice::from_ref(&whole.lens)))
        }
        _ => return Vec::new(),
    };
    let picks = (1..FIRST).map(|at| format!("nth({at})")).chain(["next()".to_owned(), "last()".to_owned()]);
    let check = Check::Equal(Ty::Std(Std::Option, vec![Ty::Str.borrowed()]));
    picks
        .map(|pick| View { lens: format!("{text}{LINES}.{pick}"), check: check.clone(), ..whole.clone() })
        .collect()
}

pub fn is_of_one(view: &View) -> bool {
    view.lens.contains(LINES)
}
