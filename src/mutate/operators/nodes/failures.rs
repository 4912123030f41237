//! Errors that a function could give without doing its work. The compiler throws out the wrong guesses.

use quote::ToTokens;
use syn::visit::{self, Visit};
use syn::{Block, Expr, Signature, Type};

use crate::mutate::operators::walk::Walker;
use crate::project::ModuleFile;
use crate::project::source::declared::{Meaning, has_default};
use crate::project::source::{Import, type_arguments, type_name};

/// Aliases may go in a circle, where our guess at a name is wrong.
const MOST_ALIASES: usize = 5;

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
    let written = walker.source.of(type_arguments(output).get(1).copied().unwrap_or(output));
    let associated =
        walker.implementation.types.iter().find(|(name, _)| written.strip_prefix("Self::") == Some(name));
    let files = Vec::from_iter(walker.context.files.iter().filter(|file| !file.test_only));
    let own = files.iter().copied().find(|file| file.file.ends_with(&walker.source.path));
    let (mut ty, mut home, mut imports) =
        (associated.map_or(written, |(_, ty)| ty), own, &walker.names.imports);
    for aliases in 0..MOST_ALIASES {
        let full = imported_as(imports, ty);
        if let Some(value) = of_library(&full) {
            return Some(value);
        }
        let (file, name, meaning) = declared(&files, home, &full)?;
        match meaning {
            Meaning::Alias(meant) => (ty, home, imports) = (meant, Some(file), &file.declared.imports),
            Meaning::Data(rest) if aliases == 0 => {
                return Some(format!("{}{}", without_arguments(ty), rest.as_ref()?));
            }
            Meaning::Data(rest) => {
                let modules: String = file.path.iter().map(|module| format!("{module}::")).collect();
                return Some(format!("crate::{modules}{name}{}", rest.as_ref()?));
            }
        }
    }
    None
}

/// For a well-known error type, or an alias of `Result` that has one.
fn of_library(ty: &str) -> Option<String> {
    let path = without_arguments(ty).trim_start_matches("::");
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
fn imported_as(imports: &[Import], ty: &str) -> String {
    let (first, rest) = ty.split_at(ty.find([':', '<']).unwrap_or(ty.len()));
    let import = imports.iter().find(|import| import.name() == Some(first));
    import.map_or(ty.to_owned(), |import| import.segments.join("::") + rest)
}

fn without_arguments(ty: &str) -> &str {
    ty.split('<').next().unwrap_or(ty)
}

/// What a path that stands in `home` most likely names: a type of the module that the path ends in, or one which that takes from another.
fn declared<'f>(
    files: &[&'f ModuleFile],
    home: Option<&ModuleFile>,
    path: &str,
) -> Option<(&'f ModuleFile, &'f String, &'f Meaning)> {
    let mut words = without_arguments(path).rsplit("::");
    let (name, module, first) = (words.next()?, words.next(), path.split([':', '<']).next()?);
    let is_module = |word: &str| files.iter().any(|file| file.path.iter().any(|own| own == word));
    if module.is_some() && !is_module(first) && !["crate", "self", "super"].contains(&first) {
        return None;
    }
    let found = files.iter().filter_map(|file| {
        file.declared.types.get_key_value(name).map(|(name, meaning)| (*file, name, meaning))
    });
    found.min_by_key(|(file, ..)| {
        let is_named = match module {
            None | Some("self") => home.is_some_and(|home| home.file == file.file),
            Some("crate") => file.path.is_empty(),
            Some("super") => {
                home.is_some_and(|home| home.path.split_last().is_some_and(|(_, parent)| parent == file.path))
            }
            Some(module) => file.path.last().is_some_and(|own| own == module),
        };
        (!is_named, !file.path.last().is_some_and(|own| own.starts_with("err")), file.path.len())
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
