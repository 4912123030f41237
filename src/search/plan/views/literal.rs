//! Turns a value's `Debug` text back into the Rust that a person would write for it.

use crate::search::api::items::data::{self, Shape};
use crate::search::api::items::index::{DefId, Exposure, Index};
use crate::search::api::types::ty::{Std, Ty, tuple};
use crate::search::code::{byte_string, integer, path, unmarked};
use crate::search::{json, shown};

/// A longer expectation is one that nobody reads.
const MAX_TEXT: usize = 400;
/// Texts that hold one of these come from the platform.
const PLATFORM: [&str; 3] = ["tv_sec", "os error", "Os {"];

const PATH: &str = "std::path::Path";
const PATH_BUF: &str = "std::path::PathBuf";
const EXIT_CODE: &str = "std::process::ExitCode";

/// Whether values of this type can be written down and compared by those who can name `exposure`.
pub fn is_plain(index: &Index, ty: &Ty, exposure: Exposure) -> bool {
    fn check(index: &Index, ty: &Ty, exposure: Exposure, around: &mut Vec<DefId>) -> bool {
        use Std::*;
        match ty {
            Ty::Foreign(foreign, _) => {
                json::is_value(ty) || [PATH, PATH_BUF, EXIT_CODE].contains(&&*foreign.path)
            }
            Ty::Unknown(_)
            | Ty::Iter(_)
            | Ty::Future(_)
            | Ty::FailingWriter
            | Ty::Written
            | Ty::Dyn(_)
            | Ty::Closure(..) => false,
            Ty::Std(Box, parts) if !parts[0].is_sized() => false,
            Ty::Std(
                VecDeque | Rc | Arc | HashMap | HashSet | BTreeMap | BTreeSet | RandomState | Cursor,
                _,
            ) => false,
            Ty::Own(def, _) if around.contains(def) => true,
            Ty::Own(def, args) => {
                around.push(*def);
                let can_write = |shape: &Shape| {
                    // Outside its crate, a sealed variant is just one value that cannot be expected.
                    let is_enum = matches!(index.defs[*def].item, syn::Item::Enum(_));
                    (is_enum || shape.exposure().is_some_and(|least| least <= exposure))
                        && shape
                            .fields
                            .iter()
                            .all(|field| check(index, &field.ty, exposure, &mut around.clone()))
                };
                let is_plain = data::derives(index, *def, "Debug")
                    && data::implements(index, *def, "PartialEq")
                    && index.exposure(*def).is_some_and(|own| own <= exposure)
                    && around.len() < 5
                    && Shape::all_of(index, *def, args).iter().all(can_write);
                around.pop();
                is_plain
            }
            other => other.parts().iter().all(|part| check(index, part, exposure, around)),
        }
    }
    check(index, ty, exposure, &mut Vec::new())
}

/// Whether it is written as briefly inside `Some` or `Ok` as alone.
pub fn is_brief(ty: &Ty) -> bool {
    !matches!(ty, Ty::Std(Std::String | Std::Vec | Std::Cow, _))
}

/// Code that a value of this type and text equals under `assert_eq!`. None if it must not be pinned.
pub fn expected(index: &Index, ty: &Ty, text: &str) -> Option<String> {
    // A `SystemTime` is written as a distance from the epoch, which every platform has.
    let is_time = format!("{ty:?}").contains("SystemTime");
    let portable = if is_time { text.replace("SystemTime { tv_sec", "") } else { text.to_owned() };
    if text.len() > MAX_TEXT * if text.starts_with('[') { 2 } else { 1 } || is_of_the_platform(&portable) {
        return None;
    }
    // In a text, nothing tells `usize::MAX` from a number that is the same everywhere.
    if text.starts_with('"') && text.contains(&format!(": {}", u64::MAX)) {
        return None;
    }
    let mut reader = Reader { index, rest: text };
    reader.loose(ty).filter(|code| reader.rest.is_empty() && code.len() <= MAX_TEXT)
}

/// Whether it holds an address, the system's own words, or more digits than every platform agrees on.
pub fn is_of_the_platform(text: &str) -> bool {
    let run = |after: &str, is_digit: fn(&u8) -> bool| {
        text.split(after).skip(1).map(|rest| rest.bytes().take_while(is_digit).count()).collect::<Vec<_>>()
    };
    run("0x", u8::is_ascii_hexdigit).contains(&12)
        || run(".", u8::is_ascii_digit).iter().any(|digits| *digits > 12)
        || PLATFORM.iter().any(|mark| text.contains(mark))
}

/// How many elements the text of a list has at most.
pub fn length(text: &str) -> usize {
    let tokens = text.parse::<proc_macro2::TokenStream>().ok().and_then(|tokens| tokens.into_iter().next());
    match tokens {
        Some(proc_macro2::TokenTree::Group(list)) => {
            1 + list.stream().into_iter().filter(|token| token.to_string() == ",").count()
        }
        _ => usize::MAX,
    }
}

struct Reader<'a> {
    index: &'a Index,
    rest: &'a str,
}

impl<'a> Reader<'a> {
    /// Uses the comparisons that std has between types: a `String` equals a `&str`.
    fn loose(&mut self, ty: &Ty) -> Option<String> {
        let owned = match ty {
            Ty::Ref(to) if matches!(**to, Ty::Std(Std::String, _) | Ty::Slice(_)) => to,
            Ty::Std(Std::Cow, parts) if parts[0] == Ty::Str || parts[0].parts() == [Ty::BYTE] => &parts[0],
            other => other,
        };
        match (owned, owned.parts()) {
            (Ty::Str | Ty::Std(Std::String, _), _) => self.quoted('"'),
            (Ty::Slice(_) | Ty::Std(Std::Vec, _), [Ty::BYTE]) => Some(format!("&{}[..]", self.bytes()?)),
            (Ty::Slice(_) | Ty::Std(Std::Vec, _), [item]) => {
                Some(format!("vec![{}]", self.list(|reader| reader.loose(item))?.join(", ")))
            }
            _ => self.exact(ty),
        }
    }

    fn exact(&mut self, ty: &Ty) -> Option<String> {
        Some(match ty {
            Ty::Bool => self.word().to_owned(),
            Ty::Char => self.quoted('\'')?,
            Ty::Str => self.quoted('"')?,
            Ty::Float("f32")
                if self
                    .rest
                    .trim_start_matches(['-', '0', '.'])
                    .bytes()
                    .take_while(|byte| byte.is_ascii_digit() || *byte == b'.')
                    .count()
                    > 6 =>
            {
                return None;
            }
            Ty::Float(_) => {
                Some(self.word()).filter(|word| word.parse().is_ok_and(f64::is_finite))?.to_owned()
            }
            Ty::Int(int) => match (self.word().parse::<i128>().ok()?, int.name) {
                (value, "usize") if value == u64::MAX.into() => "usize::MAX".to_owned(),
                // It would not fit a narrower platform.
                (value, "usize" | "isize") if i32::try_from(value).is_err() => return None,
                (value, name) => integer(value, name),
            },
            Ty::Slice(item) if **item == Ty::BYTE => format!("{}[..]", self.bytes()?),
            Ty::Slice(item) => format!("[{}][..]", self.list(|reader| reader.exact(item))?.join(", ")),
            Ty::Array(item, _) => format!("[{}]", self.list(|reader| reader.exact(item))?.join(", ")),
            Ty::Ref(to) if **to == Ty::Str => self.exact(to)?,
            Ty::Ref(to) if **to == Ty::path() => format!("{}::new({})", path(PATH), self.quoted('"')?),
            Ty::Ref(to) => crate::search::code::fill("&‹0›", &[self.exact(to)?]),
            Ty::Mut(to) if **to != Ty::Str => format!("&mut {}", self.exact(to)?),
            Ty::Tuple(parts) => {
                self.skip("(")?;
                let values = self.fields(parts.iter().map(|part| (None, part)))?;
                self.skip(",");
                self.skip(")").map(|()| tuple(&values))?
            }
            Ty::Foreign(foreign, _) if foreign.path == PATH_BUF => {
                format!("{}::from({})", path(PATH_BUF), self.quoted('"')?)
            }
            Ty::Foreign(foreign, _) if foreign.path == EXIT_CODE => {
                self.skip("ExitCode(unix_exit_status(")?;
                let code = match self.word() {
                    "0" => "SUCCESS".to_owned(),
                    "1" => "FAILURE".to_owned(),
                    number => format!("from({number})"),
                };
                self.skip("))").map(|()| format!("{}::{code}", path(EXIT_CODE)))?
            }
            Ty::Foreign(..) => json::written(&shown::read(&mut self.rest, 0)?)?,
            Ty::Std(std, parts) => self.of_std(ty, *std, parts)?,
            Ty::Own(def, args) => {
                let name = self.word();
                let shape =
                    Shape::all_of(self.index, *def, args).into_iter().find(|shape| shape.name == name)?;
                let has_names = self.skip(" { ").is_some();
                let is_tuple = !has_names && !shape.fields.is_empty() && self.skip("(").is_some();
                let values = self.fields(
                    shape.fields.iter().map(|field| (has_names.then_some(field.name.as_str()), &field.ty)),
                )?;
                self.skip(if has_names {
                    " }"
                } else if is_tuple {
                    ")"
                } else {
                    ""
                })?;
                Some(shape.literal(&values)).filter(|_| {
                    shape.exposure() == Some(Exposure::Public)
                        || self.index.access != crate::project::Access::Outside
                })?
            }
            _ => return None,
        })
    }

    fn of_std(&mut self, ty: &Ty, std: Std, parts: &[Ty]) -> Option<String> {
        let name = std.path();
        Some(match std {
            Std::String => format!("{}.to_string()", self.quoted('"')?),
            Std::Vec if parts == [Ty::BYTE] => format!("{}.to_vec()", self.bytes()?),
            Std::Vec => format!("vec![{}]", self.list(|reader| reader.exact(&parts[0]))?.join(", ")),
            Std::HashMap | Std::BTreeMap | Std::HashSet | Std::BTreeSet => {
                let entry = |reader: &mut Self| {
                    let key = reader.exact(&parts[0])?;
                    let Some(value) = parts.get(1) else { return Some(key) };
                    reader.skip(": ")?;
                    Some(format!("({key}, {})", reader.exact(value)?))
                };
                match &self.between(["{", "}"], entry)?[..] {
                    [] => format!("{name}::new()"),
                    entries => format!("{name}::from([{}])", entries.join(", ")),
                }
            }
            Std::Box => format!("Box::new({})", self.exact(&parts[0])?),
            Std::Cow => format!("{name}::Borrowed({})", self.exact(&parts[0].clone().borrowed())?),
            Std::Option | Std::Result => match self.word() {
                "None" => "None".to_owned(),
                variant => {
                    self.skip("(")?;
                    let inner = self.exact(parts.get(usize::from(variant == "Err"))?)?;
                    self.skip(")").map(|()| format!("{variant}({inner})"))?
                }
            },
            Std::ErrorKind => {
                format!("{name}::{}", Some(self.word()).filter(|kind| shown::is_portable_error_kind(kind))?)
            }
            Std::Ordering => format!("{name}::{}", self.word()),
            Std::NonZero => {
                format!("{}::new({}).unwrap()", ty.before_member(self.index), self.exact(&parts[0])?)
            }
            Std::Range | Std::RangeInclusive => {
                let (start, dots) = (self.exact(&parts[0])?, if std == Std::Range { ".." } else { "..=" });
                self.skip(dots)?;
                format!("{start}{dots}{}", self.exact(&parts[0])?)
            }
            Std::Duration => {
                let word = self.word();
                let (number, unit) = word.split_at(word.find(char::is_alphabetic)?);
                let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
                let digits = ["ns", "µs", "ms", "s"].iter().position(|known| *known == unit)? * 3;
                duration(format!("{whole}{fraction:0<digits$}").parse().ok()?)
            }
            Std::SystemTime => {
                self.skip("SystemTime { tv_sec: ")?;
                let seconds: i128 = self.word().parse().ok()?;
                self.skip(", tv_nsec: ")?;
                let nanos = seconds * 1_000_000_000 + self.word().parse::<i128>().ok()?;
                self.skip(" }").filter(|()| nanos % 100 == 0)?;
                format!(
                    "{} {} {}",
                    path("std::time::UNIX_EPOCH"),
                    if nanos < 0 { '-' } else { '+' },
                    duration(nanos.abs())
                )
            }
            Std::IpAddr | Std::Ipv4Addr | Std::Ipv6Addr | Std::SocketAddr => {
                let end = self.rest.find([',', ')', ' ']).unwrap_or(self.rest.len());
                let address = if self.rest.starts_with('[') {
                    self.take(end)
                } else {
                    self.take(self.rest[..end].find(']').unwrap_or(end))
                };
                format!("\"{address}\".parse::<{name}>().unwrap()")
            }
            _ => return None,
        })
    }

    fn fields<'t>(&mut self, fields: impl Iterator<Item = (Option<&'t str>, &'t Ty)>) -> Option<Vec<String>> {
        let field = |(at, (name, ty)): (usize, (Option<&str>, &Ty))| {
            self.skip(if at == 0 { "" } else { ", " })?;
            self.skip(&name.map(|name| format!("{}: ", name.trim_start_matches("r#"))).unwrap_or_default())?;
            self.exact(ty)
        };
        fields.enumerate().map(field).collect()
    }

    fn list<T>(&mut self, item: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        self.between(["[", "]"], item)
    }

    fn between<T>(
        &mut self,
        [open, close]: [&str; 2],
        item: impl Fn(&mut Self) -> Option<T>,
    ) -> Option<Vec<T>> {
        self.skip(open)?;
        let mut items = Vec::new();
        while self.skip(close).is_none() {
            self.skip(if items.is_empty() { "" } else { ", " })?;
            items.push(item(self)?);
        }
        Some(items)
    }

    fn bytes(&mut self) -> Option<String> {
        Some(byte_string(&self.list(|reader| reader.word().parse().ok())?))
    }

    fn quoted(&mut self, quote: char) -> Option<String> {
        let mut escaped = false;
        let end = self.rest.strip_prefix(quote)?.find(|c| {
            let ends = c == quote && !escaped;
            escaped = c == '\\' && !escaped;
            ends
        })?;
        Some(unmarked(self.take(end + 2)))
    }

    /// A name or a number.
    fn word(&mut self) -> &'a str {
        let end =
            self.rest.find(|c: char| !c.is_alphanumeric() && !"_-.".contains(c)).unwrap_or(self.rest.len());
        self.take(self.rest[..end].find("..").unwrap_or(end))
    }

    fn take(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest;
        taken
    }

    fn skip(&mut self, text: &str) -> Option<()> {
        self.rest = self.rest.strip_prefix(text)?;
        Some(())
    }
}

/// In the largest unit that is exact.
fn duration(nanos: i128) -> String {
    let (name, second) = (Std::Duration.path(), 1_000_000_000);
    let units = [("secs", second), ("millis", 1_000_000), ("micros", 1000), ("nanos", 1)];
    if nanos == 0 {
        return format!("{name}::ZERO");
    }
    match units.iter().find(|(unit, size)| nanos % size == 0 && (*unit == "secs" || nanos / size < second)) {
        Some((unit, size)) => format!("{name}::from_{unit}({})", integer(nanos / size, "u64")),
        None => {
            format!("{name}::new({}, {})", integer(nanos / second, "u64"), integer(nanos % second, "u32"))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::search::samples;

    fn written(ty: &str, text: &str) -> Option<String> {
        let index = samples::index("use std::time::*; pub enum E { A, B(i8, char), C { text: String } }");
        Some(crate::search::code::short(&expected(&index, &samples::ty(&index, ty), text)?))
    }

    #[test]
    fn debug_text_becomes_a_value() {
        let cases = [
            ("Vec<String>", r#"["a, \"b", ""]"#, r#"vec!["a, \"b", ""]"#),
            ("Option<(String,)>", r#"Some(("«",))"#, r#"Some(("\u{ab}".to_string(),))"#),
            (
                "[E; 3]",
                r#"[A, B(-1, '\''), C { text: "}" }]"#,
                r#"[E::A, E::B(-1, '\''), E::C { text: "}".to_string() }]"#,
            ),
            ("Result<&[u8], u64>", "Ok([0, 49, 255])", r#"Ok(&b"\x001\xff"[..])"#),
            ("std::ops::Range<u32>", "1..70000", "1..70_000"),
            ("std::time::Duration", "1.5µs", "Duration::from_nanos(1500)"),
            ("std::time::Duration", "2.000000025s", "Duration::new(2, 25)"),
            ("usize", "18446744073709551615", "usize::MAX"),
        ];
        for (ty, text, code) in cases {
            assert_eq!(written(ty, text).as_deref(), Some(code));
        }
    }

    #[test]
    fn what_depends_on_the_platform_is_not_written() {
        let cases = [
            ("usize", "9223372036854775807"),
            ("(SystemTime, f64)", "(SystemTime { tv_sec: 1, tv_nsec: 0 }, 0.30000000000000004)"),
            ("Vec<f64>", "[0.8414709848078965]"),
            ("Vec<f32>", "[0.84147096]"),
            ("Vec<f64>", "[NaN]"),
            ("String", r#""at 0x7ffc8a1b2c30""#),
            ("String", r#""No such file (os error 2)""#),
            ("String", r#""Cache { cap: 18446744073709551615 }""#),
        ];
        for (ty, text) in cases {
            assert_eq!(written(ty, text), None, "{text}");
        }
    }
}
