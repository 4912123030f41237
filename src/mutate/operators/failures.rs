//! Errors that a function could give without doing its work. The compiler throws out the wrong guesses.

use quote::ToTokens;
use syn::visit::{self, Visit};
use syn::{Block, Expr, Signature, Type};

use super::walk::Walker;
use crate::project::ModuleFile;
use crate::project::source::declared::has_default;
use crate::project::source::{type_arguments, type_name};

/// The user's, or else one guess. None for a function that returns no `Result`.
pub fn errors(walker: &Walker, signature: &Signature, body: &Block) -> Vec<String> {
    let syn::ReturnType::Type(_, output) = &signature.output else { return Vec::new() };
    // Any test that formats a value kills a `fmt` that fails.
    if !matches!(**output, Type::Path(_))
        || !type_name(output).ends_with("Result")
        || signature.ident == "fmt"
    {
        return Vec::new();
    } else if !walker.context.error_values.is_empty() {
        return walker.context.error_values.to_vec();
    }
    let own = || {
        let mut finder = OwnError(None);
        finder.visit_block(body);
        finder.0.map(|error| walker.source.of(error).to_owned())
    };
    Vec::from_iter(by_type(walker, output).or_else(own))
}

fn by_type(walker: &Walker, output: &Type) -> Option<String> {
    if let Some(error) = type_arguments(output).get(1) {
        let written = walker.source.of(error);
        let associated =
            walker.implementation.types.iter().find(|(name, _)| written.strip_prefix("Self::") == Some(name));
        let written = associated.map_or(written, |(_, ty)| ty);
        let value = || Some(format!("{}{}", written.split('<').next()?, plain_value(walker, written)?.1));
        return of_library(&imported_as(walker, written)).or_else(value);
    }
    let alias = imported_as(walker, walker.source.of(output));
    of_library(&alias).or_else(|| {
        let error = declared(walker, &alias, |file| &file.declared.result_aliases)?.1;
        of_library(error).or_else(|| {
            let (file, rest) = plain_value(walker, error)?;
            let modules: String = file.path.iter().map(|module| format!("{module}::")).collect();
            Some(format!("crate::{modules}{}{rest}", last_word(error)))
        })
    })
}

/// For a well-known error type, or an alias of `Result` that has one.
fn of_library(ty: &str) -> Option<String> {
    let path = ty.split('<').next().unwrap_or(ty).trim_start_matches("::");
    Some(match path.rsplit_once("::").map(|(module, _)| module) {
        Some("anyhow") => "anyhow::anyhow!(\"xyzzy\")".to_owned(),
        Some("eyre" | "color_eyre::eyre") => format!("{}::eyre!(\"xyzzy\")", path.rsplit_once("::")?.0),
        Some("color_eyre") => "color_eyre::eyre::eyre!(\"xyzzy\")".to_owned(),
        Some("miette") => "miette::miette!(\"xyzzy\")".to_owned(),
        Some("io" | "std::io" | "tokio::io") => "std::io::ErrorKind::Other.into()".to_owned(),
        _ if ty.starts_with("Box<dyn ") => "\"xyzzy\".into()".to_owned(),
        _ if syn::parse_str(ty).is_ok_and(|ty| has_default(&ty)) => "Default::default()".to_owned(),
        _ => return None,
    })
}

/// A type with its first name replaced by the path that the file imports under that name.
fn imported_as(walker: &Walker, ty: &str) -> String {
    let (first, rest) = ty.split_at(ty.find([':', '<']).unwrap_or(ty.len()));
    let import = walker.names.imports.iter().find(|path| path.rsplit([':', ' ']).next() == Some(first));
    import.map_or(ty.to_owned(), |path| format!("{}{rest}", path.split(' ').next().unwrap_or(path)))
}

fn last_word(ty: &str) -> &str {
    ty.split('<').next().unwrap_or(ty).rsplit("::").next().unwrap_or(ty)
}

fn plain_value<'w>(walker: &'w Walker, ty: &str) -> Option<(&'w ModuleFile, &'w str)> {
    declared(walker, ty, |file| &file.declared.plain_values)
}

/// What the crate declares under the last name of `path`: in this file, or in a module that the path names, or anywhere.
fn declared<'w>(
    walker: &'w Walker,
    path: &str,
    list: impl Fn(&'w ModuleFile) -> &'w [(String, String)],
) -> Option<(&'w ModuleFile, &'w str)> {
    let (name, full) = (last_word(path), imported_as(walker, path));
    let files = walker.context.files.iter().filter(|file| !file.test_only);
    let found =
        files.filter_map(|file| Some((file, list(file).iter().find(|(known, _)| known == name)?.1.as_str())));
    found.min_by_key(|(file, _)| {
        let is_named = file.path.last().is_some_and(|module| full.split("::").any(|part| part == module));
        (!is_named, !file.file.ends_with(&walker.source.path))
    })
}

/// The first `Err(…)` of a function's own whose value names no variable.
struct OwnError<'e>(Option<&'e Expr>);

impl<'e> Visit<'e> for OwnError<'e> {
    fn visit_expr(&mut self, expr: &'e Expr) {
        match expr {
            Expr::Closure(_) | Expr::Async(_) => {}
            Expr::Call(call) if call.func.to_token_stream().to_string() == "Err" => {
                self.0 = self.0.or(call.args.first().filter(|error| is_closed(error)))
            }
            _ => visit::visit_expr(self, expr),
        }
    }

    fn visit_item(&mut self, _: &syn::Item) {}
}

fn is_closed(expr: &Expr) -> bool {
    match expr {
        Expr::Lit(_) => true,
        Expr::Path(path) => {
            path.path.get_ident().is_none_or(|name| name.to_string().starts_with(char::is_uppercase))
        }
        Expr::Call(call) => call.args.iter().all(is_closed),
        Expr::MethodCall(call) => is_closed(&call.receiver) && call.args.iter().all(is_closed),
        Expr::Struct(value) => {
            value.rest.is_none() && value.fields.iter().all(|field| is_closed(&field.expr))
        }
        Expr::Macro(call) => {
            call.mac.parse_body::<syn::LitStr>().is_ok_and(|text| !text.value().contains('{'))
        }
        _ => false,
    }
}
