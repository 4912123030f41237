//! Small crates from text, for the tests of the search.

use super::api::items::index::Index;
use super::api::types::lower::Lowering;
use super::api::types::ty::Ty;
use crate::project::{Access, Source};

pub fn index(code: &str) -> Index {
    let source = Source::parse("", code.to_owned()).unwrap();
    Index::new((&[], &source), [].into_iter(), true, Access::Outside)
}

pub fn ty(index: &Index, written: &str) -> Ty {
    Lowering::new(index, 0).lower(&syn::parse_str(written).unwrap())
}
