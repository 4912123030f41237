//! The code of each site, and of the function around it.
//!
//! The tests are not optimised, and there a call costs as much as several lines of ordinary code. So a
//! function asks the run-time once, and its sites and loops read the answer from a local variable.

use super::file::FileLayout;
use super::protocol::VARIANT_BITS;
use super::weave::{Parts, Wrapper, plain};
use crate::mutate::{ArmParts, Host, Item, Mutant, WrittenIn};
use crate::project::source::flatten;
use crate::text;
use crate::text::Span;

// A macro needs no parentheses, which a crate that denies warnings would reject. The original comes
// first so that it sets the type, and a mismatch is reported on the mutant. The last arm is never taken.
// While tracing, `$on` is negative, and has a bit for each site that has yet to be reported.
pub const MACRO: &str = "#[allow(unknown_lints, edition_2024_expr_fragment_specifier)] macro_rules! @NAME@ { \
    (enter [$($up:tt)*] $on:ident $turns:ident $f:tt) => { let (mut $on, mut $turns) = ($($up::)* @RUNTIME@::_enter($f, 1), 0i64); }; \
    (turn [$($up:tt)*] $on:ident $turns:ident $f:tt) => { $turns = ($turns + 1) & 63; if $turns == 0 { $on = $($up::)* @RUNTIME@::_enter($f, 64); } }; \
    (cast [$($up:tt)*] $range:expr; $value:expr) => { $($up::)* @RUNTIME@::_cast($value, $range) }; \
    (constant [$($up:tt)*] $site:tt $low:tt $high:tt $table:path; $original:expr) => { \
    *match $($up::)* @RUNTIME@::_pick($site) { __on if __on <= $low || __on > $high => &$original, __on => $table[(__on - $low - 1) as usize] } }; \
    ([$($up:tt)*] $site:tt $low:tt $high:tt; $original:expr $(; $n:tt => $mutant:expr)*) => { \
    match $($up::)* @RUNTIME@::_pick($site) { __on if __on <= $low || __on > $high => $original, $($n => $mutant,)* _ => loop {} } }; \
    ([$($up:tt)*] $site:tt $on:ident $f:tt $bit:tt $low:tt $high:tt; $original:expr $(; $n:tt => $mutant:expr)*) => { \
    match if $on < 0 && $on & $bit != 0 { $($up::)* @RUNTIME@::_note($site, $f, $bit) } else { $on } \
    { __on if __on <= $low || __on > $high => $original, $($n => $mutant,)* _ => loop {} } }; } ";

/// A public function at the crate's root, which is all that the switches in a `macro_rules!` can count on.
pub const PICK: &str = "__crucible_pick";

/// The sites of a function beyond this many share a bit that is never cleared.
const BITS: usize = 62;

pub struct Site<'m> {
    pub number: usize,
    pub host: Host,
    pub item: &'m Item,
    /// The mutants whose code it holds, with their places in the module.
    pub variants: Vec<(usize, &'m Mutant)>,
    /// The mutants for which the site only tells whether they are reached.
    pub marks: Vec<usize>,
}

impl Site<'_> {
    /// Variants count from 1.
    pub fn choice(&self, variant: usize) -> usize {
        self.number << VARIANT_BITS | variant
    }
}

pub struct Function<'a> {
    /// The source text of the module.
    pub text: &'a str,
    pub item: &'a Item,
    pub file: &'a FileLayout,
    /// None where every site must ask the run-time.
    pub number: Option<usize>,
}

impl Function<'_> {
    pub fn instrument(&self, sites: &[&Site]) -> Vec<Wrapper> {
        let start = self.item.body.as_ref().map(|body| body.start);
        let entry = start.and_then(|at| Some((at, self.counter("enter", at)?)));
        let insertions =
            entry.into_iter().chain(self.ticks()).map(|(at, code)| Wrapper::insertion(at, &code));
        insertions.chain(sites.iter().enumerate().flat_map(|(place, site)| self.wrap(site, place))).collect()
    }

    fn up(&self) -> String {
        self.file.way_to_runtime(self.item.depth)
    }

    /// Its number, where its local variable can be used. A closure that captured that would be of another kind.
    fn number_at(&self, at: usize) -> Option<usize> {
        let in_body = self.item.body.as_ref().is_some_and(|body| body.start <= at && at <= body.end);
        self.number.filter(|_| {
            in_body && !self.item.closures.iter().any(|closure| closure.start < at && at < closure.end)
        })
    }

    fn counter(&self, rule: &str, at: usize) -> Option<String> {
        Some(format!(
            " {}!({rule} {} __crucible_on __crucible_turns {}); ",
            self.file.macro_name,
            self.up(),
            self.number_at(at)?
        ))
    }

    /// Each turn of a loop counts as a hit, or it could spin unseen.
    fn ticks(&self) -> impl Iterator<Item = (usize, String)> {
        // The search counts every site, and needs no help with a `for`.
        let loops = self.item.loops.iter().filter(|body| self.number.is_some() || !body.is_for);
        let loops = loops.filter(|_| self.file.counts_turns);
        loops.map(|body| {
            (
                body.at,
                self.counter("turn", body.at)
                    .unwrap_or_else(|| format!(" {}(){}; ", self.open(0, "", 0..0), self.close())),
            )
        })
    }

    /// The start of a switch, up to the original code. Its variants have the choices after `choices.start` up to `choices.end`.
    fn open(&self, site: usize, local: &str, choices: Span) -> String {
        let Span { start: low, end: high } = choices;
        // Our macro may not be in scope where the user's is expanded.
        if self.item.written_in == WrittenIn::MacroRules {
            format!("(match $crate::{PICK}({site}) {{ __on if __on <= {low} || __on > {high} => ")
        } else {
            format!("{}!({} {site} {local}{low} {high}; ", self.file.macro_name, self.up())
        }
    }

    /// What comes before the code of a variant.
    fn variant(&self, choice: usize) -> String {
        format!("{} {choice} => ", if self.item.written_in == WrittenIn::MacroRules { ',' } else { ';' })
    }

    fn close(&self) -> &'static str {
        if self.item.written_in == WrittenIn::MacroRules { ", _ => loop {} })" } else { ")" }
    }

    fn wrap(&self, site: &Site, place: usize) -> Vec<Wrapper> {
        let head = |at: usize, variants: Span| {
            let local = self
                .number_at(at)
                .map(|number| format!("__crucible_on {number} {} ", 1i64 << place.min(BITS)));
            self.open(
                site.number,
                &local.unwrap_or_default(),
                site.choice(variants.start)..site.choice(variants.end),
            )
        };
        let all = |at| head(at, 0..site.variants.len());
        let variants = |code: &dyn Fn(&Mutant) -> String, end: &str| -> Parts {
            let numbered = site.variants.iter().enumerate();
            let parts = numbered.flat_map(|(index, (key, mutant))| {
                [(self.variant(site.choice(index + 1)), None), (code(mutant), Some(*key))]
            });
            parts.chain(plain([self.close(), end].concat())).collect()
        };
        let keys: Vec<_> =
            site.variants.iter().map(|(key, _)| *key).chain(site.marks.iter().copied()).collect();
        let wrapper = |around: &Span, open: String, close: Parts| Wrapper {
            around: around.clone(),
            open: plain(open),
            close,
            mutants: keys.clone(),
        };
        match &site.host {
            Host::Expression(host) => {
                vec![wrapper(
                    host,
                    format!(" {}", all(host.start)),
                    variants(&|mutant| self.patched(host, mutant), ""),
                )]
            }
            // As a block it can also follow `else`, and be an arm with no comma.
            Host::Statement(host) => {
                // At the end of another block, braces around a lone expression would draw a lint.
                let end = if self.text[host.clone()].ends_with(';') { "; }" } else { " }" };
                let close = variants(&|mutant| format!("{{ {} }}", self.patched(host, mutant)), end);
                vec![wrapper(host, format!(" {{ {}{{ ", all(host.start)), [plain(" }"), close].concat())]
            }
            Host::Entry(body) => {
                let code = |mutant: &Mutant| match self.patched(body, mutant) {
                    value if is_one_expression(&value) => format!("return {value}"),
                    statements => format!("return {{ {statements} }}"),
                };
                // An attribute may move the body into an `async` block. The first `return` there sets its type, so
                // a wrong one would make the compiler refuse the others.
                let typed = self.item.async_output.iter().map(|ty| {
                    let none = "::core::option::Option::None";
                    format!(
                        "if let ::core::option::Option::Some(__value) = {none}::<{}> {{ return __value; }} ",
                        flatten(&self.text[ty.clone()])
                    )
                });
                vec![wrapper(
                    &(body.start..body.start),
                    format!("{}{}()", String::from_iter(typed), all(body.start)),
                    variants(&code, "; "),
                )]
            }
            Host::Arm(arm) => {
                let copies = site
                    .variants
                    .iter()
                    .enumerate()
                    .filter(|(_, (_, mutant))| text::contains(&arm.pattern, &mutant.span));
                let copy = |(index, (key, mutant)): (usize, &(usize, &Mutant))| {
                    (
                        self.arm_copy(
                            arm,
                            mutant,
                            &head(arm.whole.start, index..index + 1),
                            site.choice(index + 1),
                        ),
                        Some(*key),
                    )
                };
                let (off, head) = (variants(&|_| "false".to_owned(), ""), all(arm.whole.start));
                let guard = match &arm.guard {
                    Some(guard) => wrapper(guard, format!(" {head}"), off),
                    None => wrapper(&(arm.pattern.end..arm.pattern.end), format!(" if {head}true"), off),
                };
                vec![
                    Wrapper {
                        around: arm.whole.clone(),
                        open: copies.map(copy).collect(),
                        close: Vec::new(),
                        mutants: keys.clone(),
                    },
                    guard,
                ]
            }
            Host::Constant(_) | Host::SerdeType(_) | Host::OwnBuild => Vec::new(),
        }
    }

    fn patched(&self, host: &Span, mutant: &Mutant) -> String {
        self.copy(host, Some(mutant))
    }

    /// On one line, and with the ticks of the loops that it keeps.
    fn copy(&self, part: &Span, mutant: Option<&Mutant>) -> String {
        let is_inside = |span: &Span, at: usize| span.start < at && at < span.end;
        let is_kept =
            |at: usize| is_inside(part, at) && !mutant.is_some_and(|mutant| is_inside(&mutant.span, at));
        let ticks = self.ticks().filter(|(at, _)| is_kept(*at)).map(|(at, tick)| (at..at, tick));
        let edits = ticks.chain(mutant.map(|mutant| (mutant.span.clone(), mutant.replacement.clone())));
        flatten(&text::splice(
            &self.text[part.clone()],
            edits.map(|(span, code)| (span.start - part.start..span.end - part.start, code)),
        ))
    }

    fn arm_copy(&self, arm: &ArmParts, mutant: &Mutant, head: &str, choice: usize) -> String {
        let pattern = self.patched(&(arm.whole.start..arm.pattern.end), mutant);
        let guard = arm.guard.as_ref().map_or("true".to_owned(), |guard| self.copy(guard, None));
        format!(
            "{pattern} if {head}false{}{guard}{} => {}, ",
            self.variant(choice),
            self.close(),
            self.copy(&arm.body, None)
        )
    }
}

/// Braces around it would draw a lint.
fn is_one_expression(code: &str) -> bool {
    let statements = syn::parse::Parser::parse_str(syn::Block::parse_within, code);
    matches!(statements.as_deref(), Ok([syn::Stmt::Expr(_, None)])) && !code.trim_start().starts_with('#')
}
