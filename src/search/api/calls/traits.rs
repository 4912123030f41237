//! Calls of the traits of std, most of which have their own syntax.

use super::{Call, Obstacle, Receiver};
use crate::project::source::identifiers;
use crate::search::api::items::index::{Function, Index};
use crate::search::api::types::ty::{Std, Ty};
use crate::search::code::hole;

const PRELUDE: [&str; 12] = [
    "From",
    "Default",
    "Clone",
    "Iterator",
    "IntoIterator",
    "DoubleEndedIterator",
    "ExactSizeIterator",
    "Extend",
    "PartialOrd",
    "PartialEq",
    "Ord",
    "ToOwned",
];
const FORMATS: [(&str, &str); 7] = [
    ("Display", ""),
    ("Debug", "?"),
    ("LowerHex", "x"),
    ("UpperHex", "X"),
    ("Binary", "b"),
    ("Octal", "o"),
    ("LowerExp", "e"),
];
const OPERATORS: [(&str, &str); 10] = [
    ("Add", "+"),
    ("Sub", "-"),
    ("Mul", "*"),
    ("Div", "/"),
    ("Rem", "%"),
    ("BitAnd", "&"),
    ("BitOr", "|"),
    ("BitXor", "^"),
    ("Shl", "<<"),
    ("Shr", ">>"),
];

impl Call {
    /// `of` is the path of the trait, and `own` the type that implements it.
    pub(in crate::search::api) fn through_trait(
        mut self,
        index: &Index,
        function: &Function,
        of: &[String],
        own: &Ty,
        args: &[String],
    ) -> Result<Vec<Call>, Obstacle> {
        let (name, first) = (of[of.len() - 1].as_str(), hole(0));
        let method = function.sig.ident.to_string();
        let second = args.get(1).cloned().unwrap_or_default();
        if let Some(calls) = super::polled::calls(index, function, of, own, &self) {
            return Ok(calls);
        }
        if let Some((_, flag)) = FORMATS.iter().find(|(format, _)| *format == name) {
            self.params.truncate(1);
            self.name = crate::text::snake_case(name);
            return Ok(self.formats(function, flag));
        }
        // The docs of these traits say so for them.
        self.announces_panic |= ["Index", "Div", "Rem"].contains(&name.trim_end_matches("Assign"));
        let operator = OPERATORS.iter().find(|(operation, _)| name.trim_end_matches("Assign") == *operation);
        self.code = match (name, method.as_str(), operator) {
            ("Drop" | "Hash" | "Borrow" | "BorrowMut" | "DerefMut" | "IndexMut", ..)
            // std has deprecated these.
            | ("Error", "description" | "cause", _) => {
                return Err(Obstacle::Implicit);
            }
            ("FromStr", ..) => {
                "parse".clone_into(&mut self.name);
                format!("{first}.parse::<{}>()", own.written(index))
            }
            ("Into" | "AsRef", ..) => {
                let target = if name == "Into" { &self.result } else { self.result.bare() }.written(index);
                format!("{name}::<{target}>::{method}({}{first})", if name == "Into" { "" } else { "&" })
            }
            ("FromIterator", ..) => format!("{first}.into_iter().collect::<{}>()", own.written(index)),
            ("PartialEq", "eq", _) => {
                let other = self.params[1].ty.parts().first().cloned().ok_or(Obstacle::Implicit)?;
                // A `str` or a slice can only be made behind a reference.
                let second = if other.is_sized() { second } else { format!("*{second}") };
                self.params[1].ty = if other.is_sized() { other } else { other.borrowed() };
                "equality".clone_into(&mut self.name);
                format!("{first} == {second}")
            }
            // On an iterator or a reference, the method's name would find another.
            ("Ord", "cmp", _) => format!("Ord::cmp(&{first}, {second})"),
            ("Neg", ..) => format!("-{first}"),
            ("Not", ..) => format!("!{first}"),
            ("Deref", ..) => format!("&*{first}"),
            ("Index", ..) => format!("&{first}[{second}]"),
            (_, _, Some((_, sign))) => {
                format!("{first} {sign}{} {second}", if name.ends_with("Assign") { "=" } else { "" })
            }
            _ => {
                let is_std = ["std", "core", "alloc"].contains(&of[0].as_str());
                let in_prelude = PRELUDE.contains(&name);
                match (in_prelude, is_std, of.len()) {
                    (true, ..) => {}
                    (_, true, _) => self.traits.push(format!("std::{}", of[1..].join("::"))),
                    (_, _, 1) if name.starts_with("Try") => self.traits.push(format!("std::convert::{name}")),
                    _ => self.traits.push(of.join("::")),
                }
                self.code
            }
        };
        if (name, method.as_str()) == ("Iterator", "size_hint") {
            // The iterator itself, so that its items can be counted.
            let law =
                Call { code: first, result: own.clone(), receiver: Some(Receiver::Owned), ..self.clone() };
            return Ok(vec![self, law]);
        }
        if let (Ty::Std(Std::Option, item), "next" | "next_back") = (&self.result, method.as_str()) {
            let (code, name) = if method == "next" {
                (first, "iteration")
            } else {
                (format!("{first}.rev()"), "reverse_iteration")
            };
            let whole = Call {
                code,
                result: Ty::Iter(Box::new(item[0].clone())),
                receiver: Some(Receiver::Owned),
                name: name.to_owned(),
                ..self.clone()
            };
            return Ok(vec![whole, self]);
        }
        Ok(vec![self])
    }

    /// The plain format, and those whose flags the function looks at.
    fn formats(self, function: &Function, flag: &str) -> Vec<Call> {
        let mentions =
            |words: &[&str]| identifiers(&function.body).any(|word| words.contains(&word.as_str()));
        let specs = [
            ("", true),
            ("#", mentions(&["alternate"])),
            (".2", mentions(&["precision", "pad"])),
            (".0", mentions(&["precision"])),
            ("12", mentions(&["width", "pad", "pad_integral"])),
            ("*>12", mentions(&["align", "fill"])),
            ("*^12", mentions(&["align"])),
            ("+", mentions(&["sign_plus", "pad_integral"])),
        ];
        let format = |spec: &str| match [spec, flag].concat() {
            spec if spec.is_empty() => "\"{}\"".to_owned(),
            spec => format!("\"{{:{spec}}}\""),
        };
        let with_spec = |(spec, _): &(&str, bool)| Call {
            code: match [*spec, flag] {
                ["", ""] => format!("{}.to_string()", hole(0)),
                _ => format!("format!({}, {})", format(spec), hole(0)),
            },
            result: Ty::STRING,
            ..self.clone()
        };
        specs.iter().filter(|(_, wanted)| *wanted).map(with_spec).collect()
    }
}
