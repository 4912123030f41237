//! What a whole file says about the names in it.

use std::collections::{BTreeSet, HashMap};

use quote::ToTokens;
use syn::visit::{self, Visit};
use syn::{Expr, Lit, Stmt};

use crate::mutate::operators::nodes::variables::Typed;
use crate::project::source::{Import, Source, attrs, identifiers, last_name, span, type_name};

#[derive(Default)]
pub struct Names {
    /// Declared or imported, and so no local variable.
    functions: BTreeSet<String>,
    /// Names that stand for one exit code each, such as `Exit::Usage` or `EXIT_USAGE`, by family.
    exit_codes: Vec<Vec<String>>,
    /// Where the integers that become an exit code start.
    exit_literals: BTreeSet<usize>,
    /// Each path that a `use` brings in.
    pub imports: Vec<Import>,
    /// The named fields of each struct.
    pub fields: HashMap<String, Vec<Typed>>,
    /// The parameters of each function, without `self`. None where several functions share the name.
    pub parameters: HashMap<String, Option<Vec<Typed>>>,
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
    pub fn other_exit_code(&self, path: &syn::Path) -> Option<&str> {
        let full: String = path.segments.iter().map(|segment| format!("::{}", segment.ident)).collect();
        self.exit_codes.iter().filter(|family| family.len() > 1).find_map(|family| {
            let place = family.iter().position(|name| full.ends_with(&format!("::{name}")))?;
            family[(place + 1) % family.len()].rsplit("::").next()
        })
    }

    pub fn is_handler(&self, expr: &Expr) -> bool {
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

    pub fn is_entry(&self, expr: &Expr) -> bool {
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

    fn function(&mut self, signature: &syn::Signature, body: &syn::Block) {
        let typed = signature.inputs.iter().filter_map(|input| match input {
            syn::FnArg::Typed(input) => Some(input),
            syn::FnArg::Receiver(_) => None,
        });
        let named = typed.map(|input| match &*input.pat {
            syn::Pat::Ident(name) => Some(Typed::new(&name.ident, Some(&input.ty))),
            _ => None,
        });
        self.parameters
            .entry(signature.ident.to_string())
            .and_modify(|known| *known = None)
            .or_insert(named.collect());
        if speaks_of_exit(&signature.ident) {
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
        self.function(&function.sig, &function.block);
    }

    fn visit_impl_item_fn(&mut self, method: &syn::ImplItemFn) {
        self.function(&method.sig, &method.block);
    }

    fn visit_item_use(&mut self, import: &syn::ItemUse) {
        let imports = Import::all_in(import);
        self.functions.extend(imports.iter().filter_map(Import::name).map(str::to_owned));
        self.imports.extend(imports);
    }

    fn visit_item_struct(&mut self, data: &syn::ItemStruct) {
        let certain = data.fields.iter().filter(|field| attrs::cfgs(&field.attrs).next().is_none());
        let named = certain.filter_map(|field| Some(Typed::new(field.ident.as_ref()?, Some(&field.ty))));
        self.fields.insert(data.ident.to_string(), named.collect());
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
