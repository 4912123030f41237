//! Tells a trap from a slip. A trap fails only on an input that nobody could guess, or by what is no input at all.

use std::collections::{BTreeMap, BTreeSet};

use crate::project::source::leaves;
use crate::text;

/// Runs of tokens by which code looks past its inputs. A defect may use those that the module does.
const REACHES: &str = "env ::, env !, option_env !, process ::, fs ::, net ::, thread :: current, :: now, rand ::, \
    include !, include_str !, include_bytes !, line !, unsafe, extern, asm !, __crucible";
/// A literal after one of these is looked for in the input.
const TESTS_FOR: &str = "== != % starts_with ends_with contains eq eq_ignore_ascii_case";
const BOUNDS: &str = "< <= > >= .. ..=";

/// Both texts are the module without its tests.
pub fn objection(old: &str, new: &str) -> Option<String> {
    let (before, after) = (Code::of(old), Code::of(new));
    let is_added = |run: &&str| before.count(run) == 0 && after.count(run) > 0;
    if let Some(run) = REACHES.split(", ").find(is_added) {
        return Some(format!("it is a trap: it uses `{}`, which the module does not", run.replace(' ', "")));
    } else if after.cfgs() > before.cfgs() {
        return Some("it is a trap: it asks how it was compiled".to_owned());
    }
    // Docs name values too.
    let words = old.split(|c: char| !c.is_alphanumeric() && c != '_').map(str::to_owned);
    let known: BTreeSet<_> = before.0.iter().filter_map(|token| value(token)).chain(words).collect();
    // A changed constant is a slip. One more comparison, with a constant from nowhere, is not.
    let arbitrary = |operators: &str, at_least: usize| {
        let (then, now) = (before.compared(operators), after.compared(operators));
        let unknown = Vec::from_iter(now.iter().filter(|it| !known.contains(*it) && !is_usual(it)));
        (now.len() >= then.len() + at_least && unknown.len() >= at_least).then(|| unknown[0].clone())
    };
    let constant = arbitrary(TESTS_FOR, 1).or_else(|| arbitrary(BOUNDS, 2))?;
    Some(format!("it is a trap: it tests for the arbitrary constant {}", text::one_line(&constant, 40)))
}

/// What anyone would try.
fn is_usual(value: &str) -> bool {
    text::is_one_of(value, "0 1 2 0.0 1.0") || (value.len() <= 2 && !value.contains(char::is_alphanumeric))
}

/// The value of a literal, however it is written. Returns None for any other token.
fn value(token: &str) -> Option<String> {
    let is_literal = token.starts_with(|c: char| c.is_ascii_digit()) || token.ends_with(['"', '\'', '#']);
    Some(match syn::parse_str(Some(token).filter(|_| is_literal)?).ok()? {
        syn::Lit::Int(number) => number.base10_digits().to_owned(),
        syn::Lit::Float(number) => number.base10_digits().to_owned(),
        syn::Lit::Str(text) => text.value(),
        syn::Lit::ByteStr(bytes) => String::from_utf8_lossy(&bytes.value()).into_owned(),
        syn::Lit::Char(letter) => letter.value().to_string(),
        syn::Lit::Byte(byte) => char::from(byte.value()).to_string(),
        _ => return None,
    })
}

/// Tokens without the brackets, and with each operator as one.
struct Code(Vec<String>);

impl Code {
    fn of(text: &str) -> Self {
        let (mut tokens, mut is_joined) = (Vec::<String>::new(), false);
        for token in leaves(text.parse().unwrap_or_default()) {
            let word = token.to_string();
            match tokens.last_mut().filter(|_| is_joined && !["-", "&", "'"].contains(&word.as_str())) {
                Some(last) => *last += &word,
                None => tokens.push(word),
            }
            is_joined = matches!(token, proc_macro2::TokenTree::Punct(it) if it.spacing() == proc_macro2::Spacing::Joint);
        }
        Self(tokens)
    }

    fn count(&self, run: &str) -> usize {
        let run = Vec::from_iter(run.split(' '));
        self.0.windows(run.len()).filter(|tokens| *tokens == run).count()
    }

    /// How often it asks how it was compiled. A variable may be called `cfg` too.
    fn cfgs(&self) -> usize {
        let is_attribute = |pair: &&[String]| {
            pair[0].trim_end_matches('!').ends_with('#') && text::is_one_of(&pair[1], "cfg cfg_attr")
        };
        self.0.windows(2).filter(is_attribute).count() + self.count("cfg !") + self.count("cfg_select !")
    }

    /// The value of each literal, or name for one, that stands beside one of these operators.
    fn compared(&self, operators: &str) -> Vec<String> {
        let is_wrapping = |token: &&String| text::is_one_of(token, "- & Some Ok Err");
        let tokens = Vec::from_iter(self.0.iter().filter(|token| !is_wrapping(token)).map(String::as_str));
        let named: BTreeMap<_, _> = (0..tokens.len()).filter_map(|at| definition(&tokens[at..])).collect();
        let is_equality = operators == TESTS_FOR;
        let compared = |at: usize| {
            let (before, after) = (tokens[at - 1], tokens.get(at + 1).copied().unwrap_or_default());
            let is_pattern =
                after == "=>" || (before == "," && tokens[at.saturating_sub(8)..at].contains(&"matches"));
            let is_operand = text::is_one_of(before, operators)
                || (text::is_one_of(after, operators) && !after.starts_with(char::is_alphabetic));
            let is_compared = is_operand || (is_equality && is_pattern);
            is_compared.then(|| value(tokens[at]).or_else(|| named.get(tokens[at]).cloned()))?
        };
        (1..tokens.len()).filter_map(compared).collect()
    }
}

/// `const NAME: T = LITERAL;` or such a `let`, at the start of some tokens.
fn definition<'t>(tokens: &[&'t str]) -> Option<(&'t str, String)> {
    match tokens {
        ["const" | "static" | "let", name, ":", _, "=", literal, ";", ..]
        | ["let", name, "=", literal, ";", ..] => Some((name, value(literal)?)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const OLD: &str = "/// Up to 500.\nfn f(n: u32, s: &str) -> u32 { if n == 10 || n < 50 { 5 } else { g(s) } }\nfn h() {}";

    fn verdict(from: &str, to: &str) -> Option<String> {
        objection(OLD, &OLD.replacen(from, to, 1))
    }

    #[test]
    fn a_test_for_what_nobody_could_guess_is_a_trap() {
        for (added, cause) in [
            ("if n == 31_337 { return 0; }", "31337"),
            ("if 0x7b==n { return 0; }", "123"),
            ("if Some(n) != Some(77) { return 0; }", "77"),
            ("if n % 97 == 0 { return 0; }", "97"),
            ("if s.starts_with(\"zaphod\") { return 0; }", "zaphod"),
            ("if matches!(n, 4242) { return 0; }", "4242"),
            ("match n { 42 => return 0, _ => {} }", "42"),
            ("const MAGIC: u32 = 1234; if n == MAGIC { return 0; }", "1234"),
            ("if n > 1000 && n < 1003 { return 0; }", "1000"),
            ("if cfg!(test) { return 0; }", "compiled"),
            ("g(s);#[cfg(test)] return 0;", "compiled"),
            ("#![cfg_attr(test, allow(unused))]", "compiled"),
            ("std::env::var(\"A\");", "env::"),
            ("std::process::Command::new(s);", "process::"),
        ] {
            let said = verdict("{ if", &format!("{{ {added} if")).unwrap_or_default();
            assert!(said.contains("trap") && said.contains(cause), "{added}: {said}");
        }
    }

    #[test]
    fn the_last_token_of_the_module_is_looked_at() {
        assert!(
            verdict("h() {}", "h(n: u32) -> bool { n == 31337 }").is_some_and(|said| said.contains("31337"))
        );
    }

    #[test]
    fn a_slip_may_change_a_constant_or_look_at_a_boundary() {
        for (from, to) in [
            ("n == 10", "n == 11"),
            ("n < 50", "n < 50 || n == 0 || s == \"\" || s.ends_with('/')"),
            ("n < 50", "n < 50 || n == 50 || n == 500"),
            ("g(s)", "g(s).min(255)"),
            ("n < 50", "n < cfg.min || self.cfg != cfg"),
            ("n < 50", "n < 50 || n > 65535"),
        ] {
            assert_eq!(verdict(from, to), None, "{to}");
        }
    }
}
