//! Writes a result, known by its `Debug` text, the way in which a test wrote the one that it expected.

use syn::{Expr, Item};

use super::helper::arguments;
use super::literal::Literal;
use crate::project::source::{identifiers, last_name, span};
use crate::search::api::items::data::Shape;
use crate::search::api::items::index::Index;
use crate::search::code::{integer, unmarked};
use crate::search::json;
use crate::search::plan::value::Value;
use crate::search::shown::Shown;
use crate::text::{self, is_one_of};

/// More digits than these may differ between platforms.
const MAX_DIGITS: usize = 7;

/// Whether a name only changes the type of the data that it is used with.
pub fn is_conversion(name: &str) -> bool {
    is_one_of(
        name,
        "to_string to_owned into to_vec as_bytes as_slice as_ref as_str String Vec PathBuf Path Box from new",
    )
}

/// Whether it is made of literals and variants alone, so that another value can be written like it.
pub fn is_plain_data(expr: &Expr) -> bool {
    holds_only_data(expr, false)
}

/// Whether the expression is made only of literals, variants, constants and calls of a type's functions.
pub fn is_data(expr: &Expr) -> bool {
    holds_only_data(expr, true)
}

fn holds_only_data(expr: &Expr, with_calls: bool) -> bool {
    let all =
        |mut parts: Box<dyn Iterator<Item = &Expr> + '_>| parts.all(|part| holds_only_data(part, with_calls));
    let is_capital = |name: &str| name.starts_with(char::is_uppercase);
    match expr {
        _ if Literal::of(expr).is_some() => true,
        _ if let Some(inner) = wrapped(expr) => holds_only_data(inner, with_calls),
        Expr::Path(path) => is_capital(&last_name(&path.path)),
        Expr::Array(array) => all(Box::new(array.elems.iter())),
        Expr::Tuple(tuple) => all(Box::new(tuple.elems.iter())),
        Expr::Struct(it) => {
            (with_calls || it.rest.is_none()) && all(Box::new(it.fields.iter().map(|field| &field.expr)))
        }
        Expr::Call(call) => {
            let Expr::Path(function) = &*call.func else { return false };
            let is_of_a_type = with_calls && identifiers(function).any(|name| is_capital(&name));
            (is_capital(&last_name(&function.path)) || is_of_a_type) && all(Box::new(call.args.iter()))
        }
        Expr::Macro(call) if call.mac.path.is_ident("vec") => {
            arguments(&call.mac).is_some_and(|it| all(Box::new(it.iter())))
        }
        Expr::Macro(call) => {
            last_name(&call.mac.path) == "json"
                && identifiers(&call.mac.tokens).all(|word| is_one_of(&word, "null true false"))
        }
        _ => false,
    }
}

/// What is inside code that leaves the `Debug` text alone: `&x`, `x.to_string()`, `String::from(x)`.
fn wrapped(expr: &Expr) -> Option<&Expr> {
    match expr {
        Expr::Paren(inner) => Some(&inner.expr),
        Expr::Reference(inner) => Some(&inner.expr),
        Expr::Cast(inner) => Some(&inner.expr),
        Expr::Index(it) if matches!(&*it.index, Expr::Range(all) if all.start.is_none() && all.end.is_none()) => {
            Some(&it.expr)
        }
        Expr::MethodCall(call) if call.args.is_empty() && is_conversion(&call.method.to_string()) => {
            Some(&call.receiver)
        }
        Expr::Call(call)
            if call.args.len() == 1 && identifiers(&call.func).all(|name| is_conversion(&name)) =>
        {
            call.args.first()
        }
        _ => None,
    }
}

pub struct Notation<'a> {
    /// What the spans of the models are of.
    pub source: &'a str,
    pub index: &'a Index,
}

impl Notation<'_> {
    pub fn like(&self, model: &Expr, shown: &Shown) -> Option<String> {
        let (own, values) = (span(model), shown.values());
        // The model with other code in the place of some of its parts.
        let with = |parts: Vec<&Expr>, values: &[&Shown]| {
            let edit = |(part, value): (&&Expr, &&Shown)| {
                Some((span(part).start - own.start..span(part).end - own.start, self.like(part, value)?))
            };
            let edits = parts.iter().zip(values).map(edit).collect::<Option<Vec<_>>>()?;
            (parts.len() == values.len()).then(|| text::splice(&self.source[own.clone()], edits))
        };
        let list = |models: Vec<&Expr>| {
            let item = |(at, value): (usize, &&Shown)| match models.get(at).or(models.first()) {
                Some(model) => self.like(model, value),
                None => self.unguided(value),
            };
            Some(values.iter().enumerate().map(item).collect::<Option<Vec<_>>>()?.join(", "))
        };
        match (model, shown) {
            _ if let Some((literal, _)) = Literal::of(model) => literal.written(&value(&literal, shown)?),
            _ if let Some(inner) = wrapped(model) => with(vec![inner], &[shown]),
            (Expr::Macro(call), _) if last_name(&call.mac.path) == "json" => {
                Some(format!("{}!({})", &self.source[span(&call.mac.path)], json::text(shown)?))
            }
            (Expr::Macro(call), Shown::List("", _)) if call.mac.path.is_ident("vec") => {
                Some(format!("vec![{}]", list(arguments(&call.mac)?.iter().collect())?))
            }
            (Expr::Array(array), Shown::List("", items)) if !items.is_empty() => {
                Some(format!("[{}]", list(array.elems.iter().collect())?))
            }
            (Expr::Tuple(tuple), Shown::Tuple("", _)) => with(tuple.elems.iter().collect(), &values),
            (Expr::Call(call), Shown::Tuple(name, _))
                if identifiers(&call.func).last().is_some_and(|own| own == *name) =>
            {
                with(call.args.iter().collect(), &values)
            }
            (Expr::Struct(it), Shown::Fields(name, fields))
                if last_name(&it.path) == *name && fields.len() == it.fields.len() =>
            {
                let value = |field: &syn::FieldValue| {
                    let name: String = identifiers(&field.member).collect();
                    Some(&fields.iter().find(|(other, _)| other.name() == name.trim_start_matches("r#"))?.1)
                };
                with(
                    it.fields.iter().map(|field| &field.expr).collect(),
                    &it.fields.iter().map(value).collect::<Option<Vec<_>>>()?,
                )
            }
            (Expr::Path(path), Shown::Word(name)) if last_name(&path.path) == *name => {
                Some(self.source[own].to_owned())
            }
            _ if is_plain_data(model) => self.unguided(shown),
            _ => None,
        }
    }

    /// With no model to go by. The type is that of what it is compared with.
    pub fn unguided(&self, shown: &Shown) -> Option<String> {
        let values =
            || shown.values().into_iter().map(|value| self.unguided(value)).collect::<Option<Vec<_>>>();
        Some(match shown {
            Shown::Quoted(text) if text.starts_with('"') => format!("{}.into()", unmarked(text)),
            Shown::Quoted(text) if text.starts_with('\'') => unmarked(text),
            Shown::Word(word @ ("true" | "false" | "None")) => (*word).to_owned(),
            Shown::Word(word) if let Ok(number) = word.parse::<i32>() => integer(number.into(), "i8"),
            Shown::Tuple(name @ ("Some" | "Ok" | "Err" | ""), _) => {
                format!("{name}({})", values()?.join(", "))
            }
            Shown::List("", items) if !items.is_empty() => format!("vec![{}]", values()?.join(", ")),
            _ => Some(self.variant(shown)?).filter(|shape| shape.exposure().is_some())?.literal(&values()?),
        })
    }

    /// The one variant of the crate that it can be.
    pub fn variant(&self, shown: &Shown) -> Option<Shape> {
        let index = self.index;
        let is_open_enum =
            |def: &usize| matches!(index.defs[*def].item, Item::Enum(_)) && index.exposure(*def).is_some();
        let shapes =
            (0..index.defs.len()).filter(is_open_enum).flat_map(|def| Shape::all_of(index, def, &[]));
        let mut fitting =
            shapes.filter(|shape| shape.name == shown.name() && shape.fields.len() == shown.values().len());
        fitting.next().filter(|_| fitting.next().is_none())
    }
}

fn value(literal: &Literal, shown: &Shown) -> Option<Value> {
    let read = |code: &str| Some(Literal::of(&syn::parse_str(code).ok()?)?.1);
    Some(match (literal, shown) {
        (Literal::Text, Shown::List(..)) => Value::Text(String::from_utf8(shown.bytes()?).ok()?),
        (Literal::Bytes, Shown::List(..)) => Value::Bytes(shown.bytes()?),
        (_, Shown::Quoted(code)) => match (literal, read(code)?) {
            (Literal::Text, Value::Bytes(bytes)) => Value::Text(String::from_utf8(bytes).ok()?),
            (_, value) => value,
        },
        (Literal::Float { .. }, Shown::Word(word))
            if word.trim_matches(['-', '0', '.']).len() <= MAX_DIGITS =>
        {
            Value::Float(word.parse::<f64>().ok()?.to_bits())
        }
        (Literal::Bool, Shown::Word(word)) => Value::Bool(word.parse().ok()?),
        // A wider one may be a size, which not every platform can hold.
        (_, Shown::Word(word)) => {
            Value::Int(word.parse().ok().filter(|value: &i128| value.unsigned_abs() < 1 << 62)?)
        }
        _ => return None,
    })
}
