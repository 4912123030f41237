//! Makes a cast to a small integer tell the search when it wraps, as `300 as u8` does. Such a result is seldom meant,
//! so no test should expect it.

use syn::visit::{self, Visit};
use syn::{BinOp, Expr};

use super::file::FileLayout;
use super::weave::{Wrapper, plain};
use crate::project::source::{attrs, bare_span, type_name};
use crate::text::Span;

/// What the search's run-time counts a wrapped cast as, among its sites. It is above the number of any.
pub const WRAPPED_CAST: usize = 1 << 24;

pub fn wrappers(syntax: &syn::File, file: &FileLayout) -> Vec<Wrapper> {
    let mut finder = Finder::default();
    finder.visit_file(syntax);
    let wrapper = |Cast { operand, range: (low, high), depth }| Wrapper {
        around: operand,
        open: plain(format!(" {}!(cast {} ({low}, {high}); ", file.macro_name, file.way_to_runtime(depth))),
        close: plain(")"),
        mutants: Vec::new(),
    };
    finder.casts.into_iter().map(wrapper).collect()
}

struct Cast {
    operand: Span,
    /// The least and the greatest value of its type.
    range: (i64, i64),
    /// How many inline modules lie around it.
    depth: usize,
}

#[derive(Default)]
struct Finder {
    casts: Vec<Cast>,
    depth: usize,
    /// The current function works on bits, and so may cut some off on purpose.
    handles_bits: bool,
}

impl Finder {
    fn function(&mut self, signature: &syn::Signature, body: &syn::Block) {
        let (known, outer) = (self.casts.len(), std::mem::take(&mut self.handles_bits));
        self.visit_block(body);
        if std::mem::replace(&mut self.handles_bits, outer) || signature.constness.is_some() {
            self.casts.truncate(known);
        }
    }
}

impl Visit<'_> for Finder {
    fn visit_item(&mut self, item: &syn::Item) {
        match item {
            _ if attrs::is_test_code(&attrs::of(item)) => {}
            syn::Item::Fn(function) => self.function(&function.sig, &function.block),
            syn::Item::Impl(_) => visit::visit_item(self, item),
            syn::Item::Mod(module) => {
                self.depth += 1;
                visit::visit_item_mod(self, module);
                self.depth -= 1;
            }
            _ => {}
        }
    }

    fn visit_impl_item(&mut self, item: &syn::ImplItem) {
        if let syn::ImplItem::Fn(function) = item {
            self.function(&function.sig, &function.block);
        }
    }

    fn visit_expr(&mut self, expr: &Expr) {
        use BinOp::*;
        match expr {
            // The compiler evaluates these.
            Expr::Const(_) => return,
            Expr::Repeat(repeat) => return self.visit_expr(&repeat.expr),
            Expr::Binary(binary) => {
                self.handles_bits |= matches!(binary.op, Shl(_) | Shr(_) | BitAnd(_) | BitOr(_) | BitXor(_))
                    || matches!(
                        binary.op,
                        ShlAssign(_) | ShrAssign(_) | BitAndAssign(_) | BitOrAssign(_) | BitXorAssign(_)
                    );
            }
            Expr::MethodCall(call) => {
                let name = call.method.to_string();
                self.handles_bits |=
                    ["wrapping_", "rotate_", "finish"].iter().any(|start| name.starts_with(start));
            }
            Expr::Cast(cast) => {
                let operand = if let Expr::Paren(inner) = &*cast.expr { &inner.expr } else { &cast.expr };
                let range = range_of(&type_name(&cast.ty)).filter(|_| is_computed(operand));
                self.casts.extend(range.map(|range| Cast {
                    operand: bare_span(operand),
                    range,
                    depth: self.depth,
                }));
            }
            _ => {}
        }
        visit::visit_expr(self, expr);
    }

    fn visit_type(&mut self, _: &syn::Type) {}
    fn visit_pat(&mut self, _: &syn::Pat) {}
    fn visit_generic_argument(&mut self, _: &syn::GenericArgument) {}
}

/// A literal takes its type from the cast, and a reference to a cast constant may have to live for ever.
fn is_computed(operand: &Expr) -> bool {
    match operand {
        Expr::Lit(_) => false,
        Expr::Path(path) => {
            path.path.get_ident().is_some_and(|name| name.to_string().starts_with(char::is_lowercase))
        }
        Expr::Unary(unary) => is_computed(&unary.expr),
        _ => true,
    }
}

fn range_of(ty: &str) -> Option<(i64, i64)> {
    Some(match ty {
        "u8" => (0, u8::MAX.into()),
        "i8" => (i8::MIN.into(), i8::MAX.into()),
        "u16" => (0, u16::MAX.into()),
        "i16" => (i16::MIN.into(), i16::MAX.into()),
        "u32" => (0, u32::MAX.into()),
        "i32" => (i32::MIN.into(), i32::MAX.into()),
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_cast_that_may_wrap_by_accident_is_watched() {
        let code = "fn a(n: u32) { (n * 2) as u8; n as u64; -1 as i8; Kind::A as u8; [0; N.len() as u8]; }
            fn b(n: u32) { n as u8; n >> 8; } const fn c(n: u32) { n as u8; } impl S { fn d() { self.len() as u16; } }";
        let mut finder = Finder::default();
        finder.visit_file(&syn::parse_file(code).unwrap());
        assert_eq!(
            Vec::from_iter(finder.casts.into_iter().map(|cast| &code[cast.operand])),
            ["n * 2", "self.len()"]
        );
    }
}
