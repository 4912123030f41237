//! The code in the crate's other files that has to do with the module.

use std::collections::BTreeSet;

use syn::{ImplItem, Item, Visibility};

use super::piece::defined_name;
use super::place;
use crate::mutate::Module;
use crate::project::source::{Source, bare_span, identifiers, span};
use crate::search::Links;
use crate::text;
use crate::text::Span;

/// A longer caller is the first thing to do without.
const SHORT_CALLER: usize = 2500;

/// The most useful first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tie {
    Reexport,
    Caller,
    Used,
    /// An `impl` of a type that the module has or uses.
    Impl,
    LongCaller,
}

pub enum Part<'s> {
    Item(&'s Item),
    Caller(Caller),
}

pub struct Caller {
    name: String,
    /// With the head of its `impl`.
    pub code: String,
}

pub struct Related {
    links: Links,
    /// Each with its module path.
    pub files: Vec<(Vec<String>, Source)>,
}

impl Related {
    pub fn to(module: &Module) -> Self {
        let files =
            module.siblings().filter_map(|file| Some((file.path.clone(), place::read(module, &file.file)?)));
        Self { links: Links::of(module), files: files.collect() }
    }

    /// The names by which a test would get at the module: its own, and those of its callers.
    pub fn entry_points(&self, module: &Module) -> BTreeSet<String> {
        let source = &module.source;
        let visible =
            source.syntax.items.iter().filter(|item| source.text[bare_span(item)].starts_with("pub"));
        let callers = self.files.iter().flat_map(|(path, source)| self.callers(module, path, source));
        let names = visible.filter_map(defined_name).chain(callers.map(|(_, caller)| caller.name));
        names.filter(|name| !["new", "default", "from", "fmt", "main"].contains(&name.as_str())).collect()
    }

    /// Each part with its tie, the number of its file and its offset in that.
    pub fn parts(&self, module: &Module) -> Vec<(Tie, usize, usize, Part<'_>)> {
        let own = module.in_crate.path.as_slice();
        let used: BTreeSet<_> =
            module.source.production_items().flat_map(|item| self.links.named_in(own, item)).collect();
        let mut found = Vec::new();
        for (file, (path, source)) in self.files.iter().enumerate() {
            for (at, caller) in self.callers(module, path, source) {
                let tie = if caller.code.len() < SHORT_CALLER { Tie::Caller } else { Tie::LongCaller };
                found.push((tie, file, at, Part::Caller(caller)));
            }
            for item in source.production_items() {
                let tie = match item {
                    Item::Use(syn::ItemUse { vis: Visibility::Public(_), .. })
                        if self.links.named_in(path, item).iter().any(|(home, _)| *home == own)
                            || identifiers(item).any(|name| own.last() == Some(&name)) =>
                    {
                        Tie::Reexport
                    }
                    Item::Impl(block)
                        if (self.links.named_in(path, &block.self_ty).iter())
                            .any(|ty| ty.0 == own || used.contains(ty)) =>
                    {
                        Tie::Impl
                    }
                    // A macro is known by its name alone.
                    Item::Macro(syn::ItemMacro { ident: Some(name), .. })
                        if module.source.text.contains(&format!("{name}!")) =>
                    {
                        Tie::Used
                    }
                    _ if defined_name(item).is_some_and(|name| used.contains(&(path, &name))) => Tie::Used,
                    _ => continue,
                };
                found.push((tie, file, span(item).start, Part::Item(item)));
            }
        }
        found
    }

    /// The functions of a file that name an item of the module, with their offsets.
    fn callers(&self, module: &Module, path: &[String], source: &Source) -> Vec<(usize, Caller)> {
        let mut found = Vec::new();
        let mut consider = |name: &syn::Ident, head: Option<&str>, whole: Span, body: &syn::Block| {
            if self.links.named_in(path, body).iter().any(|(home, _)| *home == module.in_crate.path) {
                let code = &source.text[text::line_start(&source.text, whole.start)..whole.end];
                let code = head.map_or(code.to_owned(), |head| format!("{head}\n{code}\n}}"));
                found.push((whole.start, Caller { name: name.to_string(), code }));
            }
        };
        for item in source.production_items() {
            match item {
                Item::Fn(free) => consider(&free.sig.ident, None, span(item), &free.block),
                Item::Impl(block) => {
                    let head = span(&block.impl_token).start..block.brace_token.span.open().byte_range().end;
                    for member in &block.items {
                        if let ImplItem::Fn(method) = member {
                            let head = Some(&source.text[head.clone()]);
                            consider(&method.sig.ident, head, span(method), &method.block);
                        }
                    }
                }
                _ => {}
            }
        }
        found
    }
}
