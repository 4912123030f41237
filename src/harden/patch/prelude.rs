//! Imports that are named like a macro of the prelude, such as `pretty_assertions::assert_eq`.
//!
//! Through `use super::*` such a name is ambiguous, so an inner module must import it by name.

use syn::Item;

use super::piece::Piece;
use crate::project::source::{parse_file, span};
use crate::text;

pub fn is_macro(name: &str) -> bool {
    let names = "assert assert_eq assert_ne debug_assert debug_assert_eq debug_assert_ne dbg eprint eprintln format \
        matches panic print println test todo unimplemented unreachable vec write writeln";
    text::is_one_of(name, names)
}

/// What `code` must import by name, if it goes into a new module at the offset `at` of `file`.
pub fn imports_for(code: &str, file: &str, at: usize) -> Vec<Piece> {
    let (Ok(inner), Ok(outer)) = (parse_file(code), parse_file(file)) else { return Vec::new() };
    let own = imports(&inner.items);
    let code = quote::quote!(#inner).to_string();
    let is_needed = |import: &Piece| {
        let name = &import.name;
        let root = import.path().and_then(|path| path.split("::").next()).unwrap_or_default();
        is_macro(name)
            && !text::is_one_of(root, "std core alloc")
            && own.iter().all(|own| own.name != *name)
            && [format!(" {name} !"), format!("({name} !"), format!("# [{name}]")]
                .iter()
                .any(|it| code.contains(it))
    };
    let by_name = |import: Piece| Piece {
        code: format!("{}use super::{};", import.import_attributes(), import.name),
        ..import
    };
    imports(items_around(&outer.items, at)).into_iter().filter(is_needed).map(by_name).collect()
}

fn imports(items: &[Item]) -> Vec<Piece> {
    items.iter().filter(|item| matches!(item, Item::Use(_))).flat_map(|item| Piece::of(item, "")).collect()
}

/// The items of the innermost module that holds the offset.
fn items_around(items: &[Item], at: usize) -> &[Item] {
    let inner = items.iter().find_map(|item| match item {
        Item::Mod(module) if span(module).contains(&at) => module.content.as_ref(),
        _ => None,
    });
    inner.map_or(items, |(_, inner)| items_around(inner, at))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_macros_that_the_code_takes_from_around_it_are_named() {
        let file = "use pretty::{assert_eq, assert_ne, other}; use std::vec; mod inner { use log::test; }";
        let named =
            |code: &str, at| Vec::from_iter(imports_for(code, file, at).into_iter().map(|piece| piece.code));
        let test = "#[test] fn t() { assert_eq!(vec![1], other!()); }";
        assert_eq!(named(test, file.len()), ["use super::assert_eq;"]);
        assert_eq!(named(test, file.len() - 1), ["use super::test;"]);
        assert!(named(&format!("use own::assert_eq; {test}"), file.len()).is_empty());
    }
}
