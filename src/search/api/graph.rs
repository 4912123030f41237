//! Which function may lead to which, by name. It errs towards more edges.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use proc_macro2::TokenStream;
use quote::ToTokens;
use syn::Item;

use super::index::{Def, Function, Index, ModuleId, Resolved};
use super::mentions::{self, Mention, Use};
use crate::mutant::source::{identifiers, last_name};

/// The functions come first, under their numbers in the index, and then the definitions.
pub struct Graph {
    pub nodes: Vec<Node>,
    pub callers: Vec<BTreeSet<usize>>,
    /// The nodes that declare each name.
    pub by_name: BTreeMap<String, Vec<usize>>,
}

pub struct Node {
    pub module: ModuleId,
    pub mentions: Vec<Mention>,
}

impl Graph {
    pub fn new(index: &Index) -> Self {
        let functions = index.functions.iter().map(|function| {
            let owner = function.owner().map(|owner| &owner.block.self_ty);
            let (inputs, output, body) = (&function.sig.inputs, &function.sig.output, &function.body);
            (function.module, quote::quote!(#owner; #inputs; #output; #body))
        });
        let defs = index.defs.iter().map(|def| match &def.item {
            // Their bodies are nodes of their own.
            Item::Fn(_) | Item::Trait(_) => (def.module, TokenStream::new()),
            item => (def.module, item.to_token_stream()),
        });
        let node = |(module, tokens)| Node { module, mentions: mentions::of(index, module, tokens) };
        let nodes: Vec<_> = functions.chain(defs).map(node).collect();

        let mut by_name: BTreeMap<String, Vec<usize>> = BTreeMap::new();
        let of_functions = index.functions.iter().map(|function| vec![function.sig.ident.to_string()]);
        for (id, names) in of_functions.chain(index.defs.iter().map(declared_names)).enumerate() {
            names.into_iter().for_each(|name| by_name.entry(name).or_default().push(id));
        }
        let owners: Vec<_> = index.functions.iter().map(Function::owner_name).collect();
        let is_loose = |def: &&Def| matches!(def.item, Item::Trait(_) | Item::Type(_));
        let loose: BTreeSet<_> = index.defs.iter().filter(is_loose).map(|def| def.name.clone()).collect();
        let mut callers = vec![BTreeSet::new(); nodes.len()];
        for (caller, node) in nodes.iter().enumerate() {
            let generic = index.functions.get(caller).map(generic_names).unwrap_or_default();
            for Mention { path, how } in &node.mentions {
                for (at, name) in path.iter().enumerate() {
                    let before = at.checked_sub(1).map(|before| &path[before]);
                    // A trait, an alias, a generic parameter or an associated type can stand for any type.
                    let is_any = |ty: &String| {
                        loose.contains(ty)
                            || generic.contains(ty)
                            || ty == mentions::ANY_TYPE
                            || (at > 1 && path[at - 2].starts_with(char::is_uppercase))
                    };
                    let fits = |callee: &usize| match (index.functions.get(*callee), before) {
                        (None, _) => {
                            *how != Use::Method
                                || matches!(index.defs[callee - index.functions.len()].item, Item::Macro(_))
                        }
                        (Some(function), _) if *how == Use::Method => function.sig.receiver().is_some(),
                        (Some(_), Some(ty)) if ty == "Self" => {
                            owners.get(caller).is_none_or(|own| *own == owners[*callee])
                        }
                        (Some(_), Some(ty)) if ty.starts_with(char::is_uppercase) => {
                            owners[*callee].as_ref().is_some_and(|owner| owner == ty || is_any(ty))
                        }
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
        Self { nodes, callers, by_name }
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

fn generic_names(function: &Function) -> Vec<String> {
    let outer = function.owner().into_iter().flat_map(|owner| owner.block.generics.type_params());
    outer.chain(function.sig.generics.type_params()).map(|param| param.ident.to_string()).collect()
}

/// The names by which other code uses a definition. A macro may declare any that it holds.
fn declared_names(def: &Def) -> Vec<String> {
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
