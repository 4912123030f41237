//! Which operators and methods stand in for which, and what is only noise.

use crate::mutate::Operator;
use crate::mutate::Operator::{Arithmetic, Assignment, Bit, Boundary, Inversion, Logical};
use crate::text::is_one_of;

pub fn binary(token: &str) -> &'static [(Operator, &'static str)] {
    match token {
        "+" => &[(Arithmetic, "-"), (Arithmetic, "*")],
        "-" => &[(Arithmetic, "+")],
        "*" => &[(Arithmetic, "/"), (Arithmetic, "+")],
        "/" => &[(Arithmetic, "*"), (Arithmetic, "%")],
        "%" => &[(Arithmetic, "/")],
        "&" => &[(Bit, "|")],
        "|" => &[(Bit, "&")],
        "^" => &[(Bit, "|"), (Bit, "&")],
        "<<" => &[(Bit, ">>")],
        ">>" => &[(Bit, "<<")],
        "<" => &[(Boundary, "<="), (Inversion, ">=")],
        "<=" => &[(Boundary, "<"), (Inversion, ">")],
        ">" => &[(Boundary, ">="), (Inversion, "<=")],
        ">=" => &[(Boundary, ">"), (Inversion, "<")],
        "==" => &[(Inversion, "!=")],
        "!=" => &[(Inversion, "==")],
        "&&" => &[(Logical, "||")],
        "||" => &[(Logical, "&&")],
        "+=" => &[(Assignment, "-="), (Assignment, "*=")],
        "-=" => &[(Assignment, "+=")],
        "*=" => &[(Assignment, "/="), (Assignment, "+=")],
        "/=" => &[(Assignment, "*="), (Assignment, "%=")],
        "%=" => &[(Assignment, "/=")],
        "&=" => &[(Assignment, "|=")],
        "|=" => &[(Assignment, "&=")],
        "^=" => &[(Assignment, "|="), (Assignment, "&=")],
        "<<=" => &[(Assignment, ">>=")],
        ">>=" => &[(Assignment, "<<=")],
        _ => &[],
    }
}

const LOOK_ALIKES: [(&str, &str); 29] = [
    ("min", "max"),
    ("min_by", "max_by"),
    ("min_by_key", "max_by_key"),
    ("any", "all"),
    ("first", "last"),
    ("first_mut", "last_mut"),
    ("front", "back"),
    ("push_front", "push_back"),
    ("pop_front", "pop_back"),
    ("starts_with", "ends_with"),
    ("strip_prefix", "strip_suffix"),
    ("trim_start", "trim_end"),
    ("trim_start_matches", "trim_end_matches"),
    ("find", "rfind"),
    ("position", "rposition"),
    ("split_once", "rsplit_once"),
    ("take_while", "skip_while"),
    ("is_some", "is_none"),
    ("is_ok", "is_err"),
    ("floor", "ceil"),
    ("to_lowercase", "to_uppercase"),
    ("to_ascii_lowercase", "to_ascii_uppercase"),
    ("checked_add", "checked_sub"),
    ("checked_mul", "checked_div"),
    ("saturating_add", "saturating_sub"),
    ("wrapping_add", "wrapping_sub"),
    ("rotate_left", "rotate_right"),
    ("to_be_bytes", "to_le_bytes"),
    ("from_be_bytes", "from_le_bytes"),
];

pub fn look_alike(method: &str) -> Option<&'static str> {
    LOOK_ALIKES
        .iter()
        .find_map(|&(a, b)| [(a, b), (b, a)].into_iter().find(|pair| pair.0 == method))
        .map(|pair| pair.1)
}

/// A method whose call can be left out of a chain, because it gives back what it takes.
pub fn is_removable(method: &str, arguments: usize) -> bool {
    match arguments {
        0 => ["abs", "rev", "trim", "trim_start", "trim_end", "round", "floor", "ceil", "sqrt"]
            .contains(&method),
        1 => ["min", "max", "skip", "take", "filter", "step_by"].contains(&method),
        _ => method == "clamp",
    }
}

/// Words that tell two values of one kind apart.
const PAIRS: &str = "x/y width/height w/h row/col row/column rows/cols start/end begin/end first/last first/second \
    min/max lo/hi low/high lower/upper left/right lhs/rhs top/bottom from/to src/dst src/dest source/target \
    source/destination old/new prev/next before/after input/output lat/lon";

/// Whether two names differ in one such word, as `min_len` and `max_len` do.
pub fn are_a_pair(one: &str, other: &str) -> bool {
    let mut differing = one.split('_').zip(other.split('_')).filter(|(own, theirs)| own != theirs);
    let is_pair = |(own, theirs)| {
        [format!("{own}/{theirs}"), format!("{theirs}/{own}")].iter().any(|pair| is_one_of(pair, PAIRS))
    };
    one.split('_').count() == other.split('_').count()
        && differing.next().is_some_and(is_pair)
        && differing.next().is_none()
}

/// A function whose arguments mean the same in either order.
pub fn is_commutative(function: &str) -> bool {
    is_one_of(function, "min max eq ne ptr_eq swap gcd lcm add mul distance")
}

/// A call that only manages capacity.
pub fn is_capacity_hint(function: &str) -> bool {
    ["reserve", "reserve_exact", "shrink_to", "shrink_to_fit", "with_capacity"].contains(&function)
}

/// A macro that only logs, or checks what cannot happen.
pub fn is_noise_macro(name: &str) -> bool {
    ["trace", "debug", "info", "warn", "error", "log", "event", "dbg"].contains(&name)
        || name.starts_with("debug_assert")
}

/// A macro whose arguments are ordinary expressions, and how many of them lead up to its format string.
pub fn fixed_macro_arguments(name: &str) -> Option<usize> {
    match name {
        "vec" | "try" => Some(0),
        "format" | "print" | "println" | "eprint" | "eprintln" => Some(1),
        "write" | "writeln" => Some(2),
        _ => None,
    }
}

/// A macro whose statement can be deleted.
pub fn is_deletable_macro(name: &str) -> bool {
    fixed_macro_arguments(name).is_some() || ["assert", "assert_eq", "assert_ne", "ensure"].contains(&name)
}
