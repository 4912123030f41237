//! Lists the project's functions, so that a test's calls of them can be told from its other calls.

use std::collections::BTreeSet;

use syn::visit::Visit;

use crate::project::Source;

/// The names of the project's functions.
#[derive(Default)]
pub struct Functions {
    pub(super) all: BTreeSet<String>,
    /// The names of the methods that take `&mut self`.
    pub(super) changing: BTreeSet<String>,
}

impl Functions {
    pub fn of<'s>(sources: impl IntoIterator<Item = &'s Source>) -> Self {
        let mut functions = Self::default();
        sources.into_iter().flat_map(Source::production_items).for_each(|item| functions.visit_item(item));
        functions
    }
}

impl Visit<'_> for Functions {
    fn visit_signature(&mut self, signature: &syn::Signature) {
        let name = signature.ident.to_string();
        if signature.receiver().is_some_and(
            |receiver| matches!(&*receiver.ty, syn::Type::Reference(to) if to.mutability.is_some()),
        ) {
            self.changing.insert(name.clone());
        }
        self.all.extend((name == "from_str").then(|| "parse".to_owned()).into_iter().chain([name]));
    }
}
