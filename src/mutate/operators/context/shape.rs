//! What the switch needs to know of a function's body.

use quote::ToTokens;
use syn::Expr;
use syn::visit::{self, Visit};

use crate::mutate::{Item, Loop};
use crate::project::source::macros::is_plain;
use crate::project::source::{bare_span, identifiers, last_name, leaves, span, type_name};

const PRIMITIVES: &str = "bool char f32 f64 i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize";

impl Item {
    pub fn take_shape_from(&mut self, signature: &syn::Signature, body: &syn::Block) {
        self.const_keyword = signature.constness.as_ref().map(span);
        self.body =
            body.stmts.first().zip(body.stmts.last()).map(|(first, last)| span(first).start..span(last).end);
        self.visit_block(body);
        self.can_be_copied = self.body.is_some()
            && self.layout_readers.is_empty()
            && !returns_opaque(signature)
            && !has_global_item(body);
        if let (Some(_), syn::ReturnType::Type(_, ty)) = (signature.asyncness, &signature.output) {
            self.async_output = Some(span(ty)).filter(|_| !matches!(**ty, syn::Type::Never(_)));
        }
        self.has_imports = body.stmts.iter().any(|stmt| matches!(stmt, syn::Stmt::Item(syn::Item::Use(_))));
        self.must_not_drop = signature.constness.is_some() && signature.inputs.iter().any(may_need_dropping);
    }
}

/// One that would clash with a copy of itself.
pub fn has_global_item(code: &impl ToTokens) -> bool {
    identifiers(code).any(|word| ["impl", "macro_rules", "no_mangle", "export_name"].contains(&word.as_str()))
}

fn may_need_dropping(argument: &syn::FnArg) -> bool {
    let ty = match argument {
        syn::FnArg::Receiver(receiver) => &*receiver.ty,
        syn::FnArg::Typed(typed) => &*typed.ty,
    };
    !matches!(ty, syn::Type::Reference(_) | syn::Type::Ptr(_)) && !is_primitive(&type_name(ty))
}

pub fn is_primitive(type_name: &str) -> bool {
    crate::text::is_one_of(type_name, PRIMITIVES)
}

/// As `line!` does, or `indoc!`, which unindents a string as it is written.
pub fn reads_layout(code: &impl ToTokens) -> bool {
    let words: Vec<_> = leaves(code.to_token_stream()).iter().map(ToString::to_string).collect();
    let called = || words.windows(2).filter(|pair| pair[1] == "!").map(|pair| &pair[0]);
    called().any(|name| name == "line" || name == "column")
        || (words.iter().any(|word| word.contains('\n'))
            && !called().filter(|name| name.starts_with(char::is_alphabetic)).all(|name| is_plain(name)))
}

/// Or a reference to one.
pub fn is_array(ty: &syn::Type) -> bool {
    matches!(ty, syn::Type::Array(_)) || matches!(ty, syn::Type::Reference(to) if is_array(&to.elem))
}

/// Two opaque types cannot leave one function.
pub fn returns_opaque(signature: &syn::Signature) -> bool {
    identifiers(&signature.output).any(|word| word == "impl")
}

impl Visit<'_> for Item {
    fn visit_expr(&mut self, expr: &Expr) {
        match expr {
            // The compiler evaluates these.
            Expr::Const(_) => return,
            Expr::Repeat(repeat) => return self.visit_expr(&repeat.expr),
            Expr::Loop(syn::ExprLoop { body, .. })
            | Expr::While(syn::ExprWhile { body, .. })
            | Expr::ForLoop(syn::ExprForLoop { body, .. }) => {
                self.loops.push(Loop {
                    at: body.brace_token.span.open().byte_range().end,
                    is_for: matches!(expr, Expr::ForLoop(_)),
                });
            }
            Expr::Closure(syn::ExprClosure { capture: None, .. }) => self.closures.push(bare_span(expr)),
            Expr::Closure(_) | Expr::Async(_) => {
                self.closures.push(bare_span(expr));
                self.owning_closures.push(bare_span(expr));
            }
            _ => {}
        }
        visit::visit_expr(self, expr);
    }

    /// Its arguments are not parsed here, and may hold a closure or be put into one.
    fn visit_macro(&mut self, call: &syn::Macro) {
        let name = last_name(&call.path);
        let is_known =
            name == "matches" || crate::mutate::operators::tables::fixed_macro_arguments(&name).is_some();
        if !is_known || (call.tokens.to_string().contains('|') && name != "matches") {
            self.closures.push(span(call));
        }
        self.layout_readers.extend(reads_layout(call).then(|| span(call)));
    }

    fn visit_item(&mut self, _: &syn::Item) {}
}
