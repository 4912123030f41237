//! Which function may lead to which, by name. It errs towards more edges.

pub mod hazard;
pub mod links;
pub mod mentions;
pub mod namesakes;

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use proc_macro2::TokenStream;
use quote::ToTokens;
use syn::Item;

use super::items::index::{Def, Index, ModuleId, Resolved};
use crate::project::source::{identifiers, last_name, leaves};
use crate::text::is_one_of;
use mentions::Mention;
use namesakes::Names;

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
    pub fn new(index: &Index, dependencies: &BTreeMap<String, bool>) -> Self {
        let functions = index.functions.iter().map(|function| {
            let owner = function.owner().map(|owner| &owner.block.self_ty);
            let (inputs, output, body) = (&function.sig.inputs, &function.sig.output, &function.body);
            (function.module, quote::quote!(#owner; #inputs; #output; #body))
        });
        let defs = index.defs.iter().map(|def| match &def.item {
            // Their bodies are nodes of their own.
            Item::Fn(_) | Item::Trait(_) => (def.module, TokenStream::new()),
            // A variant may be named like a type.
            Item::Enum(syn::ItemEnum { attrs, generics, variants, .. }) => {
                let parts = variants.iter().map(|syn::Variant { attrs, fields, discriminant, .. }| {
                    let value = discriminant.as_ref().map(|(_, value)| value);
                    quote::quote!(#(#attrs)*; #fields; #value;)
                });
                (def.module, quote::quote!(#(#attrs)*; #generics; #(#parts)*))
            }
            item => (def.module, item.to_token_stream()),
        });
        let node = |(module, tokens)| Node { module, mentions: mentions::of(index, module, tokens) };
        let nodes: Vec<_> = functions.chain(defs).map(node).collect();

        let mut by_name: BTreeMap<String, Vec<usize>> = BTreeMap::new();
        let of_functions = index.functions.iter().map(|function| vec![function.sig.ident.to_string()]);
        for (id, names) in of_functions.chain(index.defs.iter().map(declared_names)).enumerate() {
            names.into_iter().for_each(|name| by_name.entry(name).or_default().push(id));
        }
        let (names, mut callers) = (Names::new(index, dependencies), vec![BTreeSet::new(); nodes.len()]);
        for (caller, node) in nodes.iter().enumerate() {
            for mention in &node.mentions {
                for (at, name) in mention.path.iter().enumerate() {
                    let namesakes = by_name.get(name).map_or(&[][..], Vec::as_slice);
                    for callee in names.meant(caller, mention, at, namesakes) {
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

/// The names by which other code uses a definition. A macro may declare any that it holds.
fn declared_names(def: &Def) -> Vec<String> {
    let declared = |tokens: TokenStream| -> Vec<String> {
        let words = leaves(tokens).into_iter().map(|token| token.to_string());
        let words = Vec::from_iter(
            [String::new()].into_iter().chain(words).filter(|word| word != "ref" && word != "mut"),
        );
        // `'static` declares nothing.
        let declares = |run: &&[String]| run[0] != "'" && is_one_of(&run[1], "fn static const struct enum");
        words.windows(3).filter(declares).map(|run| run[2].clone()).collect()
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
