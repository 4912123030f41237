//! Defects in how parts are connected: a table's entry, a serialised field, an exit code.

use std::collections::BTreeSet;

use quote::ToTokens;
use syn::punctuated::Punctuated;
use syn::visit::{self, Visit};
use syn::{Attribute, Expr, Lit, Stmt, Token};

use super::plant::{Change, Planter};
use super::walk::Walker;
use crate::mutate::{Host, Mutant, Operator};
use crate::project::source::{Source, bare_span, identifiers, import_paths, last_name, span, type_name};

/// Calls that put a handler into a table, or a field into its serialised form.
const REGISTRARS: [&str; 5] = ["insert", "register", "route", "serialize_field", "serialize_entry"];

/// What a whole file says about the names in it.
#[derive(Default)]
pub struct Names {
    /// Declared or imported, and so no local variable.
    functions: BTreeSet<String>,
    /// Names that stand for one exit code each, such as `Exit::Usage` or `EXIT_USAGE`, by family.
    exit_codes: Vec<Vec<String>>,
    /// Where the integers that become an exit code start.
    exit_literals: BTreeSet<usize>,
}

impl Names {
    pub fn of(source: &Source) -> Self {
        let usual = ["ExitCode::SUCCESS", "ExitCode::FAILURE"].map(str::to_owned);
        let mut names = Self { exit_codes: vec![Vec::new(), usual.into()], ..Self::default() };
        source.production_items().for_each(|item| names.visit_item(item));
        names
    }

    pub fn is_exit_code(&self, literal: &Lit) -> bool {
        self.exit_literals.contains(&span(literal).start)
    }

    /// The last name of the next exit code in the family of this one.
    fn other_exit_code(&self, path: &syn::Path) -> Option<&str> {
        let full: String = path.segments.iter().map(|segment| format!("::{}", segment.ident)).collect();
        self.exit_codes.iter().filter(|family| family.len() > 1).find_map(|family| {
            let place = family.iter().position(|name| full.ends_with(&format!("::{name}")))?;
            family[(place + 1) % family.len()].rsplit("::").next()
        })
    }

    fn is_handler(&self, expr: &Expr) -> bool {
        match expr {
            Expr::Closure(_) => true,
            Expr::Path(path) => {
                let name = last_name(&path.path);
                name.starts_with(char::is_lowercase)
                    && (path.path.segments.len() > 1 || self.functions.contains(&name))
            }
            Expr::Cast(cast) => self.is_handler(&cast.expr),
            Expr::Reference(reference) => self.is_handler(&reference.expr),
            Expr::Call(call) if call.func.to_token_stream().to_string() == "Box :: new" => {
                !matches!(call.args.first(), None | Some(Expr::Lit(_)))
            }
            _ => false,
        }
    }

    fn is_entry(&self, expr: &Expr) -> bool {
        self.is_handler(expr)
            || match expr {
                Expr::Tuple(tuple) => tuple.elems.iter().any(|part| self.is_handler(part)),
                Expr::Struct(entry) => entry.fields.iter().any(|field| self.is_handler(&field.expr)),
                Expr::Call(call) => call.args.iter().any(|part| self.is_handler(part)),
                _ => false,
            }
    }

    /// Notes the integers that this expression can come to.
    fn exits_with(&mut self, expr: &Expr) {
        match expr {
            Expr::Lit(syn::ExprLit { lit: Lit::Int(code), .. }) => {
                self.exit_literals.extend([span(code).start])
            }
            Expr::Match(choice) => choice.arms.iter().for_each(|arm| self.exits_with(&arm.body)),
            Expr::Block(block) => self.ends_in_exit_code(&block.block),
            Expr::If(branch) => {
                self.ends_in_exit_code(&branch.then_branch);
                branch.else_branch.iter().for_each(|(_, otherwise)| self.exits_with(otherwise));
            }
            _ => {}
        }
    }

    fn ends_in_exit_code(&mut self, block: &syn::Block) {
        if let Some(Stmt::Expr(last, None)) = block.stmts.last() {
            self.exits_with(last);
        }
    }

    fn function(&mut self, name: &syn::Ident, body: &syn::Block) {
        if speaks_of_exit(name) {
            self.ends_in_exit_code(body);
        }
        self.visit_block(body);
    }
}

fn speaks_of_exit(name: &syn::Ident) -> bool {
    crate::text::snake_case(&name.to_string()).split('_').any(|word| word == "exit")
}

impl Visit<'_> for Names {
    fn visit_item_fn(&mut self, function: &syn::ItemFn) {
        self.functions.insert(function.sig.ident.to_string());
        self.function(&function.sig.ident, &function.block);
    }

    fn visit_impl_item_fn(&mut self, method: &syn::ImplItemFn) {
        self.function(&method.sig.ident, &method.block);
    }

    fn visit_item_use(&mut self, import: &syn::ItemUse) {
        let paths = import_paths(&import.tree, "");
        self.functions
            .extend(paths.iter().filter_map(|path| path.rsplit([':', ' ']).next()).map(str::to_owned));
    }

    fn visit_item_const(&mut self, constant: &syn::ItemConst) {
        if speaks_of_exit(&constant.ident) && ["i32", "u8", "ExitCode"].contains(&&*type_name(&constant.ty)) {
            self.exit_codes[0].push(constant.ident.to_string());
        }
    }

    fn visit_item_enum(&mut self, codes: &syn::ItemEnum) {
        if speaks_of_exit(&codes.ident) && codes.variants.iter().all(|variant| variant.fields.is_empty()) {
            let name = |variant: &syn::Variant| format!("{}::{}", codes.ident, variant.ident);
            self.exit_codes.push(codes.variants.iter().map(name).collect());
        }
    }

    fn visit_expr_call(&mut self, call: &syn::ExprCall) {
        let callee: Vec<_> = identifiers(&call.func).collect();
        if callee.ends_with(&["exit".into()]) || callee.ends_with(&["ExitCode".into(), "from".into()]) {
            call.args.iter().for_each(|code| self.exits_with(code));
        }
        visit::visit_expr_call(self, call);
    }
}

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
                Expr::MethodCall(call) => crate::mutate::operators::statements::is_on_self(call),
                _ => false,
            };
            visit::visit_expr(self, expr);
        }
    }
    let mut finder = Finder(false);
    finder.visit_expr(expr);
    finder.0
}
