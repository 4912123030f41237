//! The iterators and wrappers of std, which come from a method or a variant and not from a usual constructor.

use crate::search::api::calls::Call;
use crate::search::api::types::ty::Ty;
use crate::search::code::path;
use crate::search::plan::Role;
use crate::text::snake_case;

/// Empty for any other type.
pub fn makers(ty: &Ty) -> Vec<(Call, Role)> {
    let Ty::Foreign(foreign, parts) = ty else { return Vec::new() };
    let (own, method) = (path(&foreign.path), format!("‹0›.{}()", snake_case(foreign.name())));
    let ways = match (foreign.path.strip_prefix("std::").unwrap_or_default(), &parts[..]) {
        ("iter::Peekable" | "iter::Enumerate", [inner]) => vec![(method, Some(inner.clone()))],
        ("str::Lines" | "str::CharIndices" | "str::Bytes" | "str::SplitWhitespace", []) => {
            vec![(method, Some(Ty::Str.borrowed()))]
        }
        ("slice::Iter", [item]) => vec![(method, Some(item.clone().in_slice()))],
        ("vec::IntoIter", [item]) => vec![(method, Some(item.clone().in_vec()))],
        ("collections::BinaryHeap", [item]) => {
            vec![(format!("{own}::from(‹0›)"), Some(item.clone().in_vec()))]
        }
        ("cmp::Reverse" | "num::Wrapping" | "num::Saturating", [inner]) => {
            vec![(format!("{own}(‹0›)"), Some(inner.clone()))]
        }
        ("ops::Bound", [limit]) => vec![
            (format!("{own}::Included(‹0›)"), Some(limit.clone())),
            (format!("{own}::Excluded(‹0›)"), Some(limit.clone())),
            (format!("{own}::Unbounded"), None),
        ],
        _ => Vec::new(),
    };
    ways.into_iter().map(|(code, from)| (Call::plain(code, from, ty.clone()), Role::Build)).collect()
}

/// Whether it is the usual cursor of a parser, `Peekable<Chars>`.
pub fn is_peekable_text(ty: &Ty) -> bool {
    matches!(ty, Ty::Foreign(foreign, parts) if foreign.path == "std::iter::Peekable" && parts[..] == [Ty::Iter(Box::new(Ty::Char))])
}
