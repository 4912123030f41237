//! Defects in how parts are connected: a table's entry, a serialised field, an exit code.

use quote::ToTokens;
use syn::punctuated::Punctuated;
use syn::visit::{self, Visit};
use syn::{Attribute, Expr, Token};

use crate::mutate::operators::context::names::Names;
use crate::mutate::operators::plant::{Change, Planter};
use crate::mutate::operators::walk::Walker;
use crate::mutate::{Host, Mutant, Operator};
use crate::project::source::{Source, bare_span, identifiers, span, type_name};

/// Calls that put a handler into a table, or a field into its serialised form.
const REGISTRARS: [&str; 5] = ["insert", "register", "route", "serialize_field", "serialize_entry"];

pub fn swap_exit_code(planter: &mut Planter, names: &Names, path: &syn::Path, host: &Host) {
    if let (Some(other), Some(last)) = (names.other_exit_code(path), path.segments.last()) {
        let other = other.to_owned();
        planter.add(Operator::ExitCode, span(&last.ident), &other, host);
    }
}

pub fn drop_entries(planter: &mut Planter, names: &Names, table: &Punctuated<Expr, Token![,]>, host: &Host) {
    if table.len() < 2 || !table.iter().all(|entry| names.is_entry(entry)) {
        return;
    }
    for (index, pair) in table.pairs().enumerate() {
        let entry = span(pair.value());
        let words = format!("drop the entry {}", planter.brief(entry.clone()));
        // Where the length is part of the type, a second copy of a neighbour takes the place.
        let (span, replacement) = match planter.scope.has_fixed_length {
            true => (entry, planter.source.of(&table[index.checked_sub(1).unwrap_or(1)])),
            false => (span(&pair), ""),
        };
        planter.add_as(words, Change { operator: Operator::Entry, span, replacement, host: host.clone() });
    }
}

/// `attrs` are those of the struct or enum.
pub fn drop_fields<'f>(
    walker: &mut Walker,
    attrs: &[Attribute],
    fields: impl Iterator<Item = &'f syn::Field>,
) {
    let derives = |attr: &&Attribute| {
        !attr.path().is_ident("doc")
            && identifiers(attr).any(|word| word == "Serialize" || word == "Deserialize")
    };
    let Some(derive) = attrs.iter().find(derives) else { return };
    if derive.path().is_ident("cfg_attr") {
        let condition = derive.parse_args_with(Punctuated::<syn::Meta, Token![,]>::parse_terminated);
        walker
            .planter
            .scope
            .cfgs
            .extend(condition.iter().flatten().take(1).map(|cfg| walker.source.of(cfg).to_owned()));
    }
    for field in fields {
        let mut words = field.attrs.iter().filter(|attr| !attr.path().is_ident("doc")).flat_map(identifiers);
        let is_left_out = words.any(|word| word == "skip" || word == "skip_serializing");
        let Some(name) =
            field.ident.as_ref().filter(|_| !is_left_out && type_name(&field.ty) != "PhantomData")
        else {
            continue;
        };
        walker.under(&field.attrs, span(field), |walker| {
            let span = bare_span(field).start..span(name).end;
            let replacement = &format!("#[serde(skip)] {}", &walker.source.text[span.clone()]);
            walker.planter.add_as(
                format!("drop the serialised field {name}"),
                Change { operator: Operator::Field, span, replacement, host: Host::OwnBuild },
            );
        });
    }
}

impl Mutant {
    /// Whether it cuts a connection. A `match` on names and a row of registrations are tables too.
    pub fn is_wiring(&self, source: &Source) -> bool {
        let code = &source.text[self.span.clone()];
        let is_name = |expr: &Expr| {
            identifiers(expr).count() < 3 && expr.to_token_stream().to_string().starts_with('"')
        };
        match self.operator {
            Operator::Entry | Operator::Field | Operator::ExitCode => true,
            Operator::Arm => syn::parse_str::<syn::Arm>(code).is_ok_and(|arm| {
                arm.pat.to_token_stream().to_string().contains('"') && calls_a_function(&arm.body)
            }),
            Operator::Statement => {
                let Ok(Expr::MethodCall(call)) = syn::parse_str(code.trim_end_matches([';', '?'])) else {
                    return false;
                };
                let method = call.method.to_string();
                REGISTRARS.contains(&method.as_str())
                    && call.args.first().is_some_and(is_name)
                    && (method != "insert" || call.args.iter().any(|part| Names::of(source).is_handler(part)))
            }
            _ => false,
        }
    }
}

/// As opposed to only building a value.
fn calls_a_function(expr: &Expr) -> bool {
    struct Finder(bool);
    impl Visit<'_> for Finder {
        fn visit_expr(&mut self, expr: &Expr) {
            self.0 |= match expr {
                Expr::Call(call) => {
                    identifiers(&call.func).last().is_some_and(|name| name.starts_with(char::is_lowercase))
                }
                Expr::MethodCall(call) => crate::mutate::operators::context::noise::is_on_self(call),
                _ => false,
            };
            visit::visit_expr(self, expr);
        }
    }
    let mut finder = Finder(false);
    finder.visit_expr(expr);
    finder.0
}
