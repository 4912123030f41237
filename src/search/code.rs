//! Code with marks in it, so that one text serves both the drivers and the tests.
//!
//! `‹0›` is a hole for an argument, and `«std::time::Duration»` a path that each reader spells its own way.

/// Before a closure, which in a driver must own what it captures.
pub const MOVE: char = '→';
/// Around a future, which a test awaits and a driver runs to its end.
pub const AWAIT: [char; 2] = ['⟪', '⟫'];
/// After the value that a closure gives. A test makes it on each call, and a driver clones it.
pub const AFRESH: char = '↺';
pub const MARKS: [char; 8] = ['‹', '›', '«', '»', MOVE, AFRESH, AWAIT[0], AWAIT[1]];

/// A longer text with line breaks is written a line at a time.
const ONE_LINE: usize = 60;

/// A function that the drivers and the tests both use.
pub struct Helper {
    /// Code that holds this needs it.
    pub call: &'static str,
    pub definition: &'static str,
}

pub fn hole(number: usize) -> String {
    format!("‹{number}›")
}

pub fn holes(count: usize) -> Vec<String> {
    (0..count).map(hole).collect()
}

/// It starts with `crate`, `std`, a dependency, or `self` for the module of the new tests.
pub fn path(path: &str) -> String {
    format!("«{path}»")
}

/// Puts the arguments into their holes, in parentheses where an operator would take them apart.
pub fn fill(code: &str, args: &[String]) -> String {
    between(code, '‹', '›', |number, before, after| {
        let arg = number.parse().ok().and_then(|number: usize| args.get(number)).cloned().unwrap_or_default();
        let is_postfix = after.starts_with(['.', '[']) && !after.starts_with("..");
        let opens = before.is_empty()
            || before.ends_with(['(', '[', '|', ',', ':'])
            || before.ends_with(' ')
                && before.trim_end().ends_with([',', ':', '|'])
                && !before.ends_with(" | ");
        let closes =
            after.is_empty() || after.starts_with([')', ',', ']', AFRESH]) || after.starts_with(" }");
        match binding(&arg) {
            // A path's conversions borrow it by themselves.
            Binding::Prefix
                if arg.starts_with('&')
                    && [".to_str(", ".to_path_buf("].iter().any(|it| after.starts_with(it)) =>
            {
                arg[1..].to_owned()
            }
            Binding::Prefix if is_postfix => format!("({arg})"),
            Binding::Infix if !(opens && closes) => format!("({arg})"),
            _ => arg,
        }
    })
}

pub fn spell_paths(code: &str, mut spell: impl FnMut(&str) -> String) -> String {
    between(code, '«', '»', |path, _, _| spell(path))
}

/// With each path cut to its last name, as most tests have it.
pub fn short(code: &str) -> String {
    spell_paths(code, |path| path.rsplit("::").next().unwrap_or(path).to_owned())
}

/// Replaces what stands between two marks, given the text before and after them.
fn between(
    code: &str,
    open: char,
    close: char,
    mut replace: impl FnMut(&str, &str, &str) -> String,
) -> String {
    let (mut out, mut rest) = (String::new(), code);
    while let Some((before, (inside, after))) =
        rest.split_once(open).and_then(|(before, rest)| Some((before, rest.split_once(close)?)))
    {
        out += before;
        out += &replace(inside, &out, after);
        rest = after;
    }
    out + rest
}

enum Binding {
    Tight,
    Prefix,
    Infix,
}

fn binding(code: &str) -> Binding {
    let bare = spell_paths(code, |_| "path".to_owned()).replace([MOVE, AFRESH], "");
    match syn::parse_str(&bare) {
        Ok(syn::Expr::Binary(_) | syn::Expr::Range(_) | syn::Expr::Closure(_)) => Binding::Infix,
        Ok(syn::Expr::Unary(_) | syn::Expr::Reference(_)) => Binding::Prefix,
        _ => Binding::Tight,
    }
}

/// A quoted text or character in which nothing passes for a mark.
pub fn unmarked(literal: &str) -> String {
    literal
        .chars()
        .map(|c| if MARKS.contains(&c) { c.escape_unicode().to_string() } else { c.to_string() })
        .collect()
}

pub fn byte_string(bytes: &[u8]) -> String {
    let escape = |byte: &u8| match byte {
        0 => "\\0".to_owned(),
        b'\'' => "'".to_owned(),
        _ => byte.escape_ascii().to_string(),
    };
    // `\0` before a digit looks like an octal escape.
    let digit_after_zero = bytes.windows(2).any(|pair| pair[0] == 0 && pair[1].is_ascii_digit());
    let text: String =
        if digit_after_zero { bytes.escape_ascii().to_string() } else { bytes.iter().map(escape).collect() };
    format!("b\"{text}\"")
}

/// Raw, if the text has quotes that would each need a backslash, and nothing that a raw string cannot hold.
fn raw(prefix: &str, text: &[u8]) -> Option<String> {
    let text =
        str::from_utf8(text).ok().filter(|text| text.chars().all(|c| c == ' ' || c.is_ascii_graphic()))?;
    (text.matches('"').count() >= 2 && !text.contains("\"#")).then(|| format!("{prefix}r#\"{text}\"#"))
}

pub fn text_literal(text: &str) -> String {
    if let Some(literal) = raw("", text.as_bytes()) {
        return literal;
    }
    by_lines("", text.as_bytes(), |line| unmarked(&format!("{:?}", String::from_utf8_lossy(line))))
}

/// As an author writes a text who lets the literal run over its lines.
pub fn with_real_line_breaks(text: &str) -> String {
    let quoted = text.split('\n').map(|line| format!("{line:?}"));
    unmarked(&format!(
        "\"{}\"",
        Vec::from_iter(quoted.map(|line| line[1..line.len() - 1].to_owned())).join("\n")
    ))
}

pub fn bytes_literal(bytes: &[u8]) -> String {
    raw("b", bytes).unwrap_or_else(|| by_lines("b", bytes, |line| byte_string(line)[1..].to_owned()))
}

fn by_lines(prefix: &str, text: &[u8], quote: impl Fn(&[u8]) -> String) -> String {
    let lines: Vec<_> = text.split_inclusive(|byte| *byte == b'\n').collect();
    if text.len() <= ONE_LINE || lines.len() < 2 || text.len() < 10 * lines.len() {
        return format!("{prefix}{}", quote(text));
    }
    // A line's own first space would be skipped with the indentation.
    let line = |line: &&[u8]| {
        let quoted = quote(line);
        let inner = &quoted[1..quoted.len() - 1];
        format!(
            "\\\n        {}",
            inner.strip_prefix(' ').map_or(inner.to_owned(), |rest| format!("\\x20{rest}"))
        )
    };
    format!("{prefix}\"{}\"", lines.iter().map(line).collect::<String>())
}

/// With underscores from five digits on, or by name at the ends of a wide type.
pub fn integer(value: i128, ty: &str) -> String {
    let bits: u32 = ty[1..].parse().unwrap_or(0);
    if (32..128).contains(&bits) || ty == "i128" {
        let max = i128::MAX >> (128 - bits - u32::from(ty.starts_with('u')));
        if value == max {
            return format!("{ty}::MAX");
        } else if ty.starts_with('i') && value == -max - 1 {
            return format!("{ty}::MIN");
        }
    }
    let digits = value.unsigned_abs().to_string();
    let groups: Vec<_> = digits
        .as_bytes()
        .rchunks(if digits.len() > 4 { 3 } else { 4 })
        .rev()
        .map(String::from_utf8_lossy)
        .collect();
    format!("{}{}", if value < 0 { "-" } else { "" }, groups.join("_"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arguments_get_only_the_parentheses_that_they_need() {
        let cases = [
            ("f(‹0›, ‹0›)", "a + b", "f(a + b, a + b)"),
            ("‹0›.abs()", "-5i8", "(-5i8).abs()"),
            ("‹0›..‹0›", "-5", "-5..-5"),
            ("&‹0›", "«crate::A»::new() + b", "&(«crate::A»::new() + b)"),
            ("‹0› * ‹0›", "a - b", "(a - b) * (a - b)"),
            ("P { x: ‹0› }", "1..2", "P { x: 1..2 }"),
        ];
        for (code, arg, filled) in cases {
            assert_eq!(fill(code, &[arg.to_owned()]), filled);
        }
    }

    #[test]
    fn integers_read_as_a_person_writes_them() {
        let cases = [
            (9999, "u32", "9999"),
            (-10_000, "i64", "-10_000"),
            (255, "u8", "255"),
            (u64::MAX.into(), "u64", "u64::MAX"),
            (i32::MIN.into(), "i32", "i32::MIN"),
            (i128::MAX, "i128", "i128::MAX"),
        ];
        for (value, ty, text) in cases {
            assert_eq!(integer(value, ty), text);
        }
    }
}
