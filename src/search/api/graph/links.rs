//! Which of the crate's items a piece of its code names. In a large crate, many share a name.

use std::collections::BTreeSet;

use quote::ToTokens;

use crate::mutate::Module;
use crate::project::Access;
use crate::project::source::leaves;
use crate::search::api::items::index::{Index, Namespace, Resolved};

pub struct Links(Index);

impl Links {
    pub fn of(module: &Module) -> Self {
        Self(Index::of(module, Access::Crate))
    }

    /// For code in the module at this path, the module path and the name of each.
    pub fn named_in(&self, module: &[String], code: &impl ToTokens) -> BTreeSet<(&[String], &str)> {
        let index = &self.0;
        let Some(module) = index.modules.iter().position(|known| known.path == module) else {
            return BTreeSet::new();
        };
        let meanings = paths(code).into_iter().flat_map(|path| {
            [Namespace::Type, Namespace::Value].map(|namespace| index.resolve(module, &path, namespace))
        });
        let item = |meaning| match meaning {
            Resolved::Def(def) => {
                Some((&*index.modules[index.defs[def].module].path, &*index.defs[def].name))
            }
            _ => None,
        };
        meanings.flatten().filter_map(item).collect()
    }
}

/// With every start of each, and those in macros. A method or a field is none.
fn paths(code: &impl ToTokens) -> BTreeSet<Vec<String>> {
    let (mut all, mut path, mut between) = (BTreeSet::new(), Vec::new(), String::new());
    for token in leaves(code.to_token_stream()) {
        if let proc_macro2::TokenTree::Ident(name) = token {
            if between != "::" {
                path.clear();
            }
            if !between.ends_with('.') || between.ends_with("..") {
                path.push(name.to_string());
                all.insert(path.clone());
            }
            between.clear();
        } else {
            between += &token.to_string();
        }
    }
    all
}
