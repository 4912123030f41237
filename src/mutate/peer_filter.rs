//! cargo-mutants' filters, in its configuration and its attributes, which hold for our mutants too.

use anyhow::Result;
use globset::{GlobBuilder, GlobSet};
use quote::ToTokens;
use regex::{Regex, RegexSet};
use syn::visit::{self, Visit};

use super::{Generation, Mutant, Operator};
use crate::error::{Usage, nothing_to_judge};
use crate::project::PeerConfig;
use crate::project::source::{Source, attrs, last_name, span};
use crate::text;
use crate::text::{Span, contains};

const FILE: &str = PeerConfig::FILE;

/// Marks the mutants that they exclude, or refuses the whole file. The first generation knows only `exclude_globs`,
/// `exclude_re` and `skip_calls`.
pub fn apply(
    config: &PeerConfig,
    generation: Generation,
    source: &Source,
    mutants: &mut [Mutant],
) -> Result<()> {
    let (path, is_first) = (&source.path, generation.is_first());
    if let Some(glob) = first_fitting(&config.exclude_globs, path)? {
        nothing_to_judge!("{path} is excluded by \"{glob}\" in {FILE}"; "Remove that, or name another file.");
    } else if !is_first
        && !config.examine_globs.is_empty()
        && first_fitting(&config.examine_globs, path)?.is_none()
    {
        nothing_to_judge!("{path} is not among the examine_globs of {FILE}"; "Add it there, or name another file.");
    }
    let has_attributes = !is_first && source.text.contains("exclude_re");
    if !has_attributes
        && [&config.exclude_re, &config.examine_re, &config.skip_calls].iter().all(|list| list.is_empty())
    {
        return Ok(());
    }
    let excluded = RegexSet::new(&config.exclude_re).map_err(PeerConfig::wrong)?;
    let examined =
        RegexSet::new(config.examine_re.iter().filter(|_| !is_first)).map_err(PeerConfig::wrong)?;
    let of_file = attrs::excluded_patterns(&source.syntax.attrs).filter(|_| has_attributes);
    let mut found = Found {
        source,
        skip_calls: &config.skip_calls,
        has_attributes,
        path: Vec::new(),
        functions: Vec::new(),
        arguments: Vec::new(),
        attributes: of_file.map(|pattern| (0..source.text.len(), pattern)).collect(),
    };
    found.visit_file(&source.syntax);
    let compile = |(code, pattern): &(Span, String)| match Regex::new(pattern) {
        Ok(pattern) => Ok((code.clone(), pattern)),
        Err(error) => Err(Usage(format!("{path}:{}: mutants::exclude_re: {error}", source.line(code.start)))),
    };
    let attributes = found.attributes.iter().map(compile).collect::<Result<Vec<_>, _>>()?;
    for mutant in mutants.iter_mut().filter(|mutant| mutant.skip.is_none()) {
        let names = [found.their_name(mutant, generation), mutant.name()];
        let is_marked = |(code, pattern): &&(Span, Regex)| {
            contains(code, &mutant.span) && names.iter().any(|name| pattern.is_match(name))
        };
        mutant.skip =
            if let Some(pattern) = names.iter().find_map(|name| excluded.matches(name).into_iter().next()) {
                Some(format!("exclude_re \"{}\" in {FILE}", config.exclude_re[pattern]))
            } else if let Some((_, pattern)) = attributes.iter().find(is_marked) {
                Some(format!("marked #[mutants::exclude_re(\"{pattern}\")]"))
            } else if !examined.is_empty() && !names.iter().any(|name| examined.is_match(name)) {
                Some(format!("no examine_re in {FILE} fits it"))
            } else {
                found
                    .arguments
                    .iter()
                    .any(|arguments| contains(arguments, &mutant.span))
                    .then(|| format!("skip_calls in {FILE}"))
            };
    }
    Ok(())
}

/// A glob with a slash must fit the whole path. One without is the name of a file or a folder anywhere.
fn first_fitting<'g>(globs: &'g [String], path: &str) -> Result<Option<&'g String>> {
    for glob in globs {
        let forms = if glob.contains('/') {
            vec![glob.clone()]
        } else {
            vec![format!("**/{glob}"), format!("**/{glob}/**")]
        };
        let built = forms.iter().map(|form| GlobBuilder::new(form).literal_separator(true).build());
        let set = built.collect::<Result<Vec<_>, _>>().and_then(GlobSet::new).map_err(PeerConfig::wrong)?;
        if set.is_match(path) {
            return Ok(Some(glob));
        }
    }
    Ok(None)
}

struct Found<'a> {
    source: &'a Source,
    skip_calls: &'a [String],
    has_attributes: bool,
    path: Vec<String>,
    /// Each with its name and ` -> Type` as cargo-mutants writes them, outer ones first.
    functions: Vec<(Span, String, String)>,
    /// Where the arguments of the calls in `skip_calls` are.
    arguments: Vec<Span>,
    /// Each pattern of a `#[mutants::exclude_re]`, with the code that it holds for.
    attributes: Vec<(Span, String)>,
}

impl Found<'_> {
    fn their_name(&self, mutant: &Mutant, generation: Generation) -> String {
        let at = format!("{}:{}:{}", self.source.path, mutant.line, mutant.column);
        let change = match mutant.operator {
            Operator::Arm
                if mutant.replacement.is_empty()
                    && let Some((pattern, _)) = self.source.text[mutant.span.clone()].split_once("=>") =>
            {
                format!("delete match arm {}", text::one_line(pattern.trim(), usize::MAX))
            }
            Operator::Guard => {
                let guard = text::one_line(&self.source.text[mutant.span.clone()], usize::MAX);
                format!("replace match guard {guard} with {}", mutant.replacement)
            }
            Operator::Negation => format!("delete {}", &self.source.text[mutant.span.clone()]),
            _ => mutant.change.clone(),
        };
        let change = if generation.is_first() { &mutant.change } else { &change };
        match self.functions.iter().rfind(|(body, ..)| contains(body, &mutant.span)) {
            Some((_, name, output)) if mutant.operator == Operator::Result => {
                format!("{at}: replace {name}{output} with {}", mutant.replacement)
            }
            Some((_, name, _)) => format!("{at}: {change} in {name}"),
            None => format!("{at}: {change}"),
        }
    }

    /// Takes note of the attributes in front of a node.
    fn heed(&mut self, node: &impl ToTokens) {
        if self.has_attributes {
            self.attributes
                .extend(attrs::excluded_patterns(&attrs::of(node)).map(|pattern| (span(node), pattern)));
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
        self.heed(item);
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
        self.heed(function);
        self.function(&function.sig, &function.block);
    }

    fn visit_trait_item_fn(&mut self, function: &syn::TraitItemFn) {
        self.heed(function);
        function.default.iter().for_each(|body| self.function(&function.sig, body));
    }

    fn visit_stmt(&mut self, statement: &syn::Stmt) {
        self.heed(statement);
        visit::visit_stmt(self, statement);
    }

    fn visit_expr(&mut self, expr: &syn::Expr) {
        self.heed(expr);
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
