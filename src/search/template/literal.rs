//! The literals that can be varied, read and written in the notation of their author.

use syn::{Expr, Lit};

use crate::search::api::items::data::Shape;
use crate::search::api::items::index::Index;
use crate::search::api::types::ty::{Int, Ty};
use crate::search::code::{bytes_literal, integer, text_literal, unmarked};
use crate::search::plan::value::Value;

const MAX_TEXT: usize = 1200;

#[derive(Clone, Debug)]
pub enum Literal {
    Bool,
    Char,
    Byte,
    /// With `0x` or the like before its digits, and a type after them.
    Int {
        prefix: String,
        suffix: String,
    },
    Float {
        suffix: String,
    },
    Text,
    Bytes,
    /// One of these variants of an enum of the crate, as code.
    Variant(Vec<String>),
}

impl Literal {
    pub fn of(expr: &Expr) -> Option<(Self, Value)> {
        let literal = match expr {
            Expr::Lit(literal) => &literal.lit,
            Expr::Unary(syn::ExprUnary { op: syn::UnOp::Neg(_), expr, .. }) => {
                return match Self::of(expr)? {
                    (kind, Value::Int(value)) => Some((kind, Value::Int(-value))),
                    (kind, Value::Float(bits)) => {
                        Some((kind, Value::Float((-f64::from_bits(bits)).to_bits())))
                    }
                    _ => None,
                };
            }
            _ => return None,
        };
        let suffix = literal.suffix().to_owned();
        Some(match literal {
            Lit::Bool(value) => (Self::Bool, Value::Bool(value.value)),
            Lit::Char(value) => (Self::Char, Value::Char(value.value())),
            Lit::Byte(value) => (Self::Byte, Value::Int(value.value().into())),
            Lit::Int(value) if !suffix.starts_with('f') => {
                let prefix =
                    ["0x", "0o", "0b"].into_iter().find(|prefix| value.to_string().starts_with(prefix));
                (
                    Self::Int { prefix: prefix.unwrap_or("").to_owned(), suffix },
                    Value::Int(value.base10_parse().ok()?),
                )
            }
            Lit::Float(value) => {
                (Self::Float { suffix }, Value::Float(value.base10_parse::<f64>().ok()?.to_bits()))
            }
            Lit::Str(value) if value.value().len() <= MAX_TEXT => (Self::Text, Value::Text(value.value())),
            Lit::ByteStr(value) if value.value().len() <= MAX_TEXT => {
                (Self::Bytes, Value::Bytes(value.value()))
            }
            _ => return None,
        })
    }

    /// For a path such as `Level::High`.
    pub fn of_variant(path: &syn::Path, index: &Index) -> Option<(Self, Value)> {
        let names: Vec<_> = path.segments.iter().map(|segment| segment.ident.to_string()).collect();
        let [.., owner, variant] = names.as_slice() else { return None };
        let def =
            index.defs.iter().position(|def| def.name == *owner && matches!(def.item, syn::Item::Enum(_)))?;
        let mut shapes = Shape::all_of(index, def, &[]);
        shapes
            .retain(|shape| shape.literal(&[]) == shape.path && shape.fields.is_empty() && !shape.is_hidden);
        let at = shapes.iter().position(|shape| shape.name == *variant).filter(|_| shapes.len() > 1)?;
        let prefix = names[..names.len() - 1].join("::");
        let all = shapes.iter().map(|shape| format!("{prefix}::{}", shape.name));
        Some((Self::Variant(all.collect()), Value::Int(at as i128)))
    }

    /// As the tape holds it. Whether a number fits its real type shows only when the test runs.
    pub fn ty(&self) -> Ty {
        match self {
            Self::Bool => Ty::Bool,
            Self::Char => Ty::Char,
            Self::Byte => Ty::BYTE,
            Self::Int { .. } => Ty::Int(Int::I32),
            Self::Float { .. } => Ty::Float("f64"),
            Self::Text => Ty::Str.borrowed(),
            Self::Bytes => Ty::BYTE.in_slice(),
            Self::Variant(all) => Ty::Int(Int { min: 0, max: all.len() as i128 - 1, ..Int::U8 }),
        }
    }

    pub fn written(&self, value: &Value) -> Option<String> {
        Some(match (self, value) {
            (Self::Bool, Value::Bool(value)) => value.to_string(),
            (Self::Char, Value::Char(value)) => unmarked(&format!("{value:?}")),
            (Self::Byte, Value::Int(value)) => format!("b'{}'", u8::try_from(*value).ok()?.escape_ascii()),
            (Self::Int { prefix, suffix }, Value::Int(value)) => match prefix.as_str() {
                "0x" if *value >= 0 => format!("{value:#x}{suffix}"),
                "0o" if *value >= 0 => format!("{value:#o}{suffix}"),
                "0b" if *value >= 0 => format!("{value:#b}{suffix}"),
                _ => integer(*value, "i8") + suffix,
            },
            (Self::Float { suffix }, Value::Float(bits)) => {
                format!("{:?}{suffix}", Some(f64::from_bits(*bits)).filter(|value| value.is_finite())?)
            }
            (Self::Text, Value::Text(text)) => text_literal(text),
            (Self::Bytes, Value::Bytes(bytes)) => bytes_literal(bytes),
            (Self::Variant(all), Value::Int(at)) => all.get(usize::try_from(*at).ok()?)?.clone(),
            _ => return None,
        })
    }
}
