//! The exclusions in cargo-mutants' `.cargo/mutants.toml`, which hold for our mutants too.

use std::path::Path;

use anyhow::Result;
use globset::GlobBuilder;
use regex::RegexSet;
use serde::Deserialize;
use syn::visit::{self, Visit};

use super::{Mutant, Operator};
use crate::error::{Usage, nothing_to_judge};
use crate::project::source::{Source, last_name, span};
use crate::text;
use crate::text::{Span, contains};

const FILE: &str = ".cargo/mutants.toml";

/// Its other keys are about how cargo-mutants runs.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct PeerConfig {
    exclude_globs: Vec<String>,
    exclude_re: Vec<String>,
    skip_calls: Vec<String>,
}

fn wrong(error: impl std::fmt::Display) -> Usage {
    Usage(format!("{FILE}: {error:#}"))
}

impl PeerConfig {
    pub fn load(root: &Path) -> Result<Self> {
        let path = root.join(FILE);
        let text = if path.exists() { text::read_as_saved(&path).map_err(wrong)? } else { String::new() };
        Ok(toml::from_str(&text).map_err(wrong)?)
    }

    /// Marks the mutants that it excludes, or refuses the whole file.
    pub fn apply(&self, source: &Source, mutants: &mut [Mutant]) -> Result<()> {
        for glob in &self.exclude_globs {
            // With no slash it is a name anywhere, and a folder takes all that is in it.
            let whole =
                if glob.contains('/') { glob.trim_end_matches('/').to_owned() } else { format!("**/{glob}") };
            let matcher =
                GlobBuilder::new(&whole).literal_separator(true).build().map_err(wrong)?.compile_matcher();
            if Path::new(&source.path).ancestors().any(|path| matcher.is_match(path)) {
                nothing_to_judge!(
                    "{} is excluded by \"{glob}\" in {FILE}",
                    source.path; "Remove that, or name another file."
                );
            }
        }
        if self.exclude_re.is_empty() && self.skip_calls.is_empty() {
            return Ok(());
        }
        let patterns = RegexSet::new(&self.exclude_re).map_err(wrong)?;
        let mut found = Found {
            source,
            skip_calls: &self.skip_calls,
            path: Vec::new(),
            functions: Vec::new(),
            arguments: Vec::new(),
        };
        found.visit_file(&source.syntax);
        for mutant in mutants.iter_mut().filter(|mutant| mutant.skip.is_none()) {
            let names = [found.their_name(mutant), mutant.name()];
            if let Some(pattern) = names.iter().find_map(|name| patterns.matches(name).into_iter().next()) {
                mutant.skip = Some(format!("exclude_re \"{}\" in {FILE}", self.exclude_re[pattern]));
            } else if found.arguments.iter().any(|arguments| contains(arguments, &mutant.span)) {
                mutant.skip = Some(format!("skip_calls in {FILE}"));
            }
        }
        Ok(())
    }
}

struct Found<'a> {
    source: &'a Source,
    skip_calls: &'a [String],
    path: Vec<String>,
    /// Each with its name and ` -> Type` as cargo-mutants writes them, outer ones first.
    functions: Vec<(Span, String, String)>,
    /// Of the calls to skip.
    arguments: Vec<Span>,
}

impl Found<'_> {
    fn their_name(&self, mutant: &Mutant) -> String {
        let at = format!("{}:{}:{}", self.source.path, mutant.line, mutant.column);
        match self.functions.iter().rfind(|(body, ..)| contains(body, &mutant.span)) {
            Some((_, name, output)) if mutant.operator == Operator::Result => {
                format!("{at}: replace {name}{output} with {}", mutant.replacement)
            }
            Some((_, name, _)) => format!("{at}: {} in {name}", mutant.change),
            None => format!("{at}: {}", mutant.change),
        }
    }

    fn within(&mut self, name: String, visit: impl FnOnce(&mut Self)) {
        self.path.push(name);
        visit(self);
        self.path.pop();
    }

    fn function(&mut self, signature: &syn::Signature, body: &syn::Block) {
        self.within(signature.ident.to_string(), |found| {
            let output = format!(" {}", text::one_line(found.source.of(&signature.output), usize::MAX));
            found.functions.push((span(body), found.path.join("::"), output.trim_end().to_owned()));
            found.visit_block(body);
        });
    }
}

impl Visit<'_> for Found<'_> {
    fn visit_item(&mut self, item: &syn::Item) {
        let name = match item {
            syn::Item::Fn(function) => return self.function(&function.sig, &function.block),
            syn::Item::Mod(module) => module.ident.to_string(),
            syn::Item::Trait(definition) => definition.ident.to_string(),
            syn::Item::Impl(block) => match (&block.trait_, self.source.of(&block.self_ty)) {
                (Some((_, path, _)), ty) => format!("<impl {} for {ty}>", self.source.of(path)),
                (None, ty) => ty.to_owned(),
            },
            _ => return visit::visit_item(self, item),
        };
        self.within(name, |found| visit::visit_item(found, item));
    }

    fn visit_impl_item_fn(&mut self, function: &syn::ImplItemFn) {
        self.function(&function.sig, &function.block);
    }

    fn visit_trait_item_fn(&mut self, function: &syn::TraitItemFn) {
        function.default.iter().for_each(|body| self.function(&function.sig, body));
    }

    fn visit_expr(&mut self, expr: &syn::Expr) {
        let call = match expr {
            syn::Expr::MethodCall(call) => Some((call.method.to_string(), call.paren_token)),
            syn::Expr::Call(call) => match &*call.func {
                syn::Expr::Path(function) => Some((last_name(&function.path), call.paren_token)),
                _ => None,
            },
            _ => None,
        };
        self.arguments.extend(
            call.filter(|(name, _)| self.skip_calls.contains(name))
                .map(|(_, parentheses)| parentheses.span.join().byte_range()),
        );
        visit::visit_expr(self, expr);
    }
}
