//! Whether a mutant changes what a closure or an `async` block takes with it.
//!
//! A switch inside one keeps the original code there, and with it every capture. The patched text would drop a permit
//! or a sender at another time, even if the closure never ran.

use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use super::shape::is_primitive;
use crate::mutate::Item;
use crate::text::{self, Span};

/// A lowercase name with the dot before it, if it is a field or method, and what shows it to be a path, a function or a macro.
static VARIABLE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?:\.\.)?(\.?\b[a-z_]\w*)(::|[(!]?)").expect("a valid pattern"));

/// `text` is that of the file, in which `replacement` takes the place of `change`.
pub fn are_changed(item: &Item, text: &str, change: &Span, replacement: &str) -> bool {
    let mut around = item.owning_closures.iter().filter(|closure| text::contains(closure, change));
    around.any(|closure| {
        let patched =
            [&text[closure.start..change.start], replacement, &text[change.end..closure.end]].concat();
        let head = &text[item.span.start..closure.start];
        // Most mutants change no name, and then the code before the closure need not be read.
        let outer = LazyCell::new(|| variables(head));
        let (before, after) = (variables(&text[closure.clone()]), variables(&patched));
        before.symmetric_difference(&after).any(|name| outer.contains(name) && !drops_nothing(name, head))
    })
}

/// Whether `code` declares the variable as a reference or a number.
fn drops_nothing(name: &str, code: &str) -> bool {
    let declaration = format!("{name}: ");
    let whole_words =
        code.match_indices(&declaration).filter(|(at, _)| code[..*at].ends_with([' ', '(', '|']));
    let mut types = whole_words.map(|(at, _)| &code[at + declaration.len()..]);
    types.any(|ty| ty.starts_with('&') || text::words(ty).next().is_some_and(is_primitive))
}

fn variables(code: &str) -> BTreeSet<&str> {
    let names = VARIABLE.captures_iter(code).map(|found| found.extract::<2>().1);
    let is_variable = |name: &str| name == "self" || syn::parse_str::<syn::Ident>(name).is_ok();
    names.filter(|[name, next]| next.is_empty() && is_variable(name)).map(|[name, _]| name).collect()
}

#[cfg(test)]
mod tests {
    use crate::mutate::{Host, generate};
    use crate::project::Source;

    #[test]
    fn a_mutant_that_changes_a_capture_is_switched_with_the_whole_body() {
        for (body, change, is_whole) in [
            ("spawn(move || { work(); drop(permit); })", "delete drop(permit);", true),
            ("spawn(async { work(); drop(permit); })", "delete drop(permit);", true),
            ("spawn(move || { work(); drop(permit); })", "delete work();", false),
            ("spawn(move || { permit.go(); drop(permit); })", "delete drop(permit);", false),
            ("a.stop(); spawn(move || { let b = 1; b.stop(); })", "delete b.stop();", false),
            ("let n: u8 = 1; spawn(move || { work(); send(n); })", "delete send(n);", false),
            ("each(|| { work(); permit.go(); })", "delete permit.go();", false),
        ] {
            let source = Source::parse("", format!("fn f(permit: P) {{ {body}; }}")).unwrap();
            let all = generate(&source, Default::default()).unwrap().mutants;
            let mutant = all.iter().find(|mutant| mutant.change == change).unwrap();
            assert_eq!(matches!(mutant.host, Host::Entry(_)), is_whole, "{body}");
        }
    }
}
