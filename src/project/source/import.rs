//! What a `use` brings into scope.

use std::fmt;

use syn::UseTree;

/// One leaf of a `use`. It prints as `a::b`, `a::b as c` or `a::*`.
#[derive(Clone, Debug, PartialEq)]
pub struct Import {
    /// The path of what is imported. For a glob, it ends before the `*`.
    pub segments: Vec<String>,
    pub alias: Option<String>,
    pub is_glob: bool,
}

impl Import {
    /// Takes a `use` apart: `use a::{self, b};` gives `a` and `a::b`.
    pub fn all_in(item: &syn::ItemUse) -> Vec<Self> {
        Self::below(&[], &item.tree)
    }

    fn below(prefix: &[String], tree: &UseTree) -> Vec<Self> {
        let extended = |name: &syn::Ident| [prefix, &[name.to_string()]].concat();
        let leaf = |name: &syn::Ident, alias| {
            let segments =
                if name == "self" && !prefix.is_empty() { prefix.to_vec() } else { extended(name) };
            vec![Self { segments, alias, is_glob: false }]
        };
        match tree {
            UseTree::Path(path) => Self::below(&extended(&path.ident), &path.tree),
            UseTree::Name(name) => leaf(&name.ident, None),
            UseTree::Rename(name) => leaf(&name.ident, Some(name.rename.to_string())),
            UseTree::Glob(_) => vec![Self { segments: prefix.to_vec(), alias: None, is_glob: true }],
            UseTree::Group(group) => group.items.iter().flat_map(|tree| Self::below(prefix, tree)).collect(),
        }
    }

    /// The name that it brings into scope, which may be `_`. Returns None for a glob.
    pub fn name(&self) -> Option<&str> {
        self.alias.as_ref().or(self.segments.last()).filter(|_| !self.is_glob).map(String::as_str)
    }
}

impl fmt::Display for Import {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let segments = self.segments.iter().map(String::as_str).chain(self.is_glob.then_some("*"));
        f.write_str(&Vec::from_iter(segments).join("::"))?;
        self.alias.iter().try_for_each(|alias| write!(f, " as {alias}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_use_gives_an_import_for_each_leaf() {
        let all = Import::all_in(&syn::parse_str("use a::{self, b::{self as c, *}, d as _, e};").unwrap());
        assert_eq!(
            Vec::from_iter(all.iter().map(Import::to_string)),
            ["a", "a::b as c", "a::b::*", "a::d as _", "a::e"]
        );
        assert_eq!(
            Vec::from_iter(all.iter().map(Import::name)),
            [Some("a"), Some("c"), None, Some("_"), Some("e")]
        );
    }
}
