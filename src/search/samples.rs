//! Small crates from text, for the tests of the search.

use super::api::index::Index;
use super::api::lower::Lowering;
use super::api::ty::Ty;
use super::code::spell_paths;
use crate::project::{Access, Source};

pub fn index(code: &str) -> Index {
    let source = Source::parse("", code.to_owned()).unwrap();
    Index::new((&[], &source), [].into_iter(), true, Access::Outside)
}

pub fn ty(index: &Index, written: &str) -> Ty {
    Lowering::new(index, 0).lower(&syn::parse_str(written).unwrap())
}

/// With each path cut to its last name.
pub fn short(code: &str) -> String {
    spell_paths(code, |path| path.rsplit("::").next().unwrap().to_owned())
}
