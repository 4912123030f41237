//! Which function may lead to which, by name. It errs towards more edges.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use proc_macro2::{Spacing, TokenStream, TokenTree};
use quote::ToTokens;
use syn::Item;

use super::index::{Index, ModuleId, Namespace, Resolved};
use crate::mutant::source::{identifiers, last_name, leaves};

/// The functions come first, under their numbers in the index, and then the definitions.
pub struct Graph {
    pub nodes: Vec<Node>,
    pub callers: Vec<BTreeSet<usize>>,
}

pub struct Node {
    pub module: ModuleId,
    /// The paths that it mentions, with imports followed. A method call starts with an empty name.
    pub paths: Vec<Vec<String>>,
}

impl Graph {
    pub fn new(index: &Index) -> Self {
        let functions = index.functions.iter().map(|function| {
            let owner = function.owner().map(|owner| owner.block.self_ty.to_token_stream());
            let (sig, body) = (&function.sig, &function.body);
            let (inputs, output) = (&sig.inputs, &sig.output);
            (function.module, quote::quote!(#owner; #inputs; #output; #body))
        });
        let defs = index.defs.iter().map(|def| match &def.item {
            // Their bodies are nodes of their own.
            Item::Fn(_) | Item::Trait(_) => (def.module, TokenStream::new()),
            item => (def.module, item.to_token_stream()),
        });
        let nodes: Vec<_> = functions
            .chain(defs)
            .map(|(module, tokens)| Node { module, paths: paths(index, module, tokens) })
            .collect();

        let mut by_name: BTreeMap<String, Vec<usize>> = BTreeMap::new();
        for (id, function) in index.functions.iter().enumerate() {
            by_name.entry(function.sig.ident.to_string()).or_default().push(id);
        }
        for (id, def) in index.defs.iter().enumerate() {
            for name in declared_names(def) {
                by_name.entry(name).or_default().push(index.functions.len() + id);
            }
        }
        let owners: Vec<_> = index.functions.iter().map(|function| function.owner_name()).collect();
        let mut callers = vec![BTreeSet::new(); nodes.len()];
        for (caller, node) in nodes.iter().enumerate() {
            for path in &node.paths {
                for (at, name) in path.iter().enumerate() {
                    let before = at.checked_sub(1).map(|before| path[before].as_str());
                    let fits = |callee: &usize| match (index.functions.get(*callee), before) {
                        (None, before) => before != Some(""),
                        (Some(function), Some("")) => function.sig.receiver().is_some(),
                        (Some(_), Some("Self")) => owners[*callee] == owners.get(caller).cloned().flatten(),
                        // A trait, an alias or a generic parameter can stand for any type.
                        (Some(_), Some(ty)) if ty.starts_with(char::is_uppercase) => owners[*callee]
                            .as_ref()
                            .is_some_and(|owner| owner == ty || stands_for_any(index, ty)),
                        (Some(function), _) => function.owner().is_none(),
                    };
                    for callee in by_name.get(name).into_iter().flatten().copied().filter(fits) {
                        callers[callee].insert(caller);
                    }
                }
            }
        }
        // Operators, `?`, `for` and `drop` call a trait's methods unnamed, so a type leads to those.
        for (id, function) in index.functions.iter().enumerate() {
            let Some(owner) = function.owner() else { continue };
            if let Some(Resolved::Foreign(_)) = index.trait_of(owner) {
                let types = identifiers(&owner.block.self_ty).flat_map(|name| by_name.get(&name).cloned());
                callers[id].extend(types.flatten().filter(|node| *node >= index.functions.len()));
            }
        }
        Self { nodes, callers }
    }

    /// Every node that may lead to one of `starts`, nearest first, each with that start's label.
    pub fn leading_to<T: Clone>(&self, starts: impl IntoIterator<Item = (usize, T)>) -> Vec<(usize, T)> {
        let (mut queue, mut seen, mut found) = (VecDeque::from_iter(starts), BTreeSet::new(), Vec::new());
        while let Some((node, label)) = queue.pop_front() {
            if seen.insert(node) {
                queue.extend(self.callers[node].iter().map(|caller| (*caller, label.clone())));
                found.push((node, label));
            }
        }
        found
    }
}

fn stands_for_any(index: &Index, name: &str) -> bool {
    let is_loose =
        |def: &super::index::Def| def.name == name && matches!(def.item, Item::Trait(_) | Item::Type(_));
    name.len() <= 2 || index.defs.iter().any(is_loose)
}

/// The names by which other code uses a definition. A macro call may declare any that it holds.
fn declared_names(def: &super::index::Def) -> Vec<String> {
    let declared = |tokens: TokenStream| -> Vec<String> {
        let words: Vec<_> = identifiers(&tokens).filter(|word| word != "ref" && word != "mut").collect();
        let is_keyword = |word: &str| ["fn", "static", "const", "struct", "enum"].contains(&word);
        words.windows(2).filter(|pair| is_keyword(&pair[0])).map(|pair| pair[1].clone()).collect()
    };
    match &def.item {
        Item::Macro(call) => {
            let name = call.ident.as_ref().map_or_else(|| last_name(&call.mac.path), ToString::to_string);
            [declared(call.mac.tokens.clone()), vec![name]].concat()
        }
        Item::ForeignMod(block) => declared(block.to_token_stream()),
        _ => vec![def.name.clone()],
    }
}

fn paths(index: &Index, module: ModuleId, tokens: TokenStream) -> Vec<Vec<String>> {
    let (tokens, mut found) = (leaves(tokens), Vec::<Vec<String>>::new());
    let punct = |at: usize, back: usize| match at.checked_sub(back).map(|at| &tokens[at]) {
        Some(TokenTree::Punct(punct)) => Some((punct.as_char(), punct.spacing())),
        _ => None,
    };
    for (at, token) in tokens.iter().enumerate() {
        let TokenTree::Ident(name) = token else { continue };
        let name = name.to_string();
        match (punct(at, 2), punct(at, 1), found.last_mut()) {
            // After `<T>::`, the type is not known.
            (Some((':', Spacing::Joint)), Some((':', _)), _) if matches!(punct(at, 3), Some(('>', _))) => {
                found.push(vec!["T".to_owned(), name]);
            }
            (Some((':', Spacing::Joint)), Some((':', _)), Some(path)) => path.push(name),
            (before, Some(('.', _)), _) if before != Some(('.', Spacing::Joint)) => {
                found.push(vec![String::new(), name])
            }
            _ => found.push(vec![name]),
        }
    }
    found.sort();
    found.dedup();
    let imported = |path: &Vec<String>| {
        let meanings =
            [Namespace::Type, Namespace::Value].map(|space| index.lookup(module, &path[0], space, 0));
        let start = match meanings.into_iter().flatten().next()? {
            Resolved::Foreign(start) => start,
            Resolved::Def(def) => vec![index.defs[def].name.clone()],
            Resolved::Module(_) => return None,
        };
        Some([&start, &path[1..]].concat())
    };
    found.into_iter().map(|path| imported(&path).filter(|_| !path[0].is_empty()).unwrap_or(path)).collect()
}
