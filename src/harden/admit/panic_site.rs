//! What the source says of a line through which a panic has passed.

use syn::visit::{self, Visit};
use syn::{Attribute, Visibility};

use crate::project::Source;
use crate::project::source::{attrs, items_in_macro, span};

pub struct PanicSite {
    code: String,
    /// The docs of its function say that it can panic.
    pub is_documented: bool,
    /// Its function is neither `pub` in any way nor a trait's.
    is_private: bool,
}

impl PanicSite {
    /// Lines count from 1.
    pub fn at(source: &Source, line: usize) -> Self {
        let code = source.text.lines().nth(line.saturating_sub(1)).unwrap_or_default().to_owned();
        let site = Self { code, is_documented: false, is_private: false };
        let mut finder = Finder { source, line, is_in_trait_impl: false, site };
        finder.visit_file(&source.syntax);
        finder.site
    }

    /// Whether it calls `panic!`, an assertion or `expect`.
    pub fn is_deliberate(&self) -> bool {
        ["panic!", "assert", ".expect(", "unimplemented!"].iter().any(|call| self.code.contains(call))
    }

    /// Whether it checks the code's own reasoning. Unless docs on the way announce the panic, a caller can rely only on
    /// what a function that it calls checks by itself.
    pub fn is_internal(&self, is_announced: bool) -> bool {
        self.code.contains("debug_assert")
            || self.code.contains("unreachable!")
            || (!is_announced && self.is_private && !self.code.contains("panic!"))
    }
}

/// The innermost function around the line has the last word.
struct Finder<'a> {
    source: &'a Source,
    line: usize,
    is_in_trait_impl: bool,
    site: PanicSite,
}

impl Finder<'_> {
    fn note(&mut self, attributes: &[Attribute], body: &syn::Block, is_private: bool) {
        let body = span(body);
        if (self.source.line(body.start)..=self.source.line(body.end - 1)).contains(&self.line) {
            self.site.is_documented = attrs::announces_panic(&attrs::docs(attributes));
            self.site.is_private = is_private;
        }
    }
}

impl Visit<'_> for Finder<'_> {
    fn visit_item_fn(&mut self, function: &syn::ItemFn) {
        self.note(&function.attrs, &function.block, function.vis == Visibility::Inherited);
        visit::visit_item_fn(self, function);
    }

    fn visit_item_impl(&mut self, block: &syn::ItemImpl) {
        let outer = std::mem::replace(&mut self.is_in_trait_impl, block.trait_.is_some());
        visit::visit_item_impl(self, block);
        self.is_in_trait_impl = outer;
    }

    fn visit_impl_item_fn(&mut self, method: &syn::ImplItemFn) {
        self.note(
            &method.attrs,
            &method.block,
            method.vis == Visibility::Inherited && !self.is_in_trait_impl,
        );
        visit::visit_impl_item_fn(self, method);
    }

    fn visit_trait_item_fn(&mut self, method: &syn::TraitItemFn) {
        method.default.iter().for_each(|body| self.note(&method.attrs, body, false));
        visit::visit_trait_item_fn(self, method);
    }

    fn visit_item_macro(&mut self, call: &syn::ItemMacro) {
        items_in_macro(call.mac.tokens.clone()).iter().for_each(|item| self.visit_item(item));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// On the line that ends in `//`.
    fn site(code: &str) -> PanicSite {
        let line = code.lines().position(|line| line.ends_with(" //")).unwrap() + 1;
        PanicSite::at(&Source::parse("", code.to_owned()).unwrap(), line)
    }

    #[test]
    fn only_a_check_of_the_callers_arguments_is_no_internal_assertion() {
        for (code, is_announced, is_internal) in [
            ("pub fn f(n: u8) {\n assert!(n > 0); //\n}", false, false),
            (
                "mod m {\n  impl Index<u8>\nfor A {\n fn index(&self) {\n assert!(n > 0); //\n}}}",
                false,
                false,
            ),
            ("trait T { fn f() {\n assert!(n > 0); //\n}}", false, false),
            ("fn f(n: u8) {\n panic!(\"no such unit\"); //\n}", false, false),
            ("fn f(n: u8) {\n assert!(n > 0); //\n}", true, false),
            ("impl Eq for A {\n}\nimpl A { fn f(n: u8) {\n assert!(n > 0); //\n}}", false, true),
            ("impl Eq for A {\n}\nfn f(n: u8) {\n assert!(n > 0); //\n}", false, true),
            ("on_unix! { fn f(n: u8) {\n assert!(n > 0); //\n}}", false, true),
            ("pub fn f(n: u8) {\n debug_assert!(n > 0); //\n}", true, true),
            ("pub fn f(n: u8) {\n unreachable!() //\n}", true, true),
        ] {
            assert_eq!(site(code).is_internal(is_announced), is_internal, "{code}");
        }
    }

    #[test]
    fn only_docs_that_affirm_a_panic_announce_one() {
        let cases = [
            ("/// # Panics\n///\n/// If `v` is empty.\n#[inline]", true),
            ("/// # Panics\n// Hot.\n#[deprecated(\n  note = \"old\"\n)]", true),
            ("/// The last byte. Will panic on an empty slice.", true),
            ("/// The last byte. Never panics.", false),
            ("/// Gives 0 instead of\n/// panicking.", false),
            ("/// ```\n/// if last(&[1]) != 1 { panic!() }\n/// ```", false),
            ("/// ```should_panic\n/// last(&[]);\n/// ```", true),
            ("/// ```\n/// last(&[1]);\n/// ```\n/// # Panics", true),
            ("/// # Panics\nfn other() {}\n", false),
        ];
        for (docs, is_documented) in cases {
            let code = format!("{docs}\npub fn last(v: &[u8]) -> u8 {{\n fn inner() {{}}\n v[0] //\n}}");
            assert_eq!(site(&code).is_documented, is_documented, "{docs}");
        }
    }
}
