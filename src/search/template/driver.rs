//! A template as the drivers run it: it takes its literals from the tape, and records what it would assert.

use std::cmp::Reverse;

use proc_macro2::TokenTree;

use super::literal::Literal;
use super::{Actual, Assertion, Template};
use crate::project::source::{flatten, leaves};
use crate::search::api::types::ty::Ty;
use crate::text::{self, Span};

pub const FRAME: &str = include_str!("frame.rs.in");

/// What the drivers print for an assertion.
pub(super) struct Record<'a> {
    pub holds: bool,
    /// The `Debug` text of what was looked at. It may be empty where the assertion holds.
    pub shown: &'a str,
}

impl<'a> Record<'a> {
    pub fn of(text: &'a str) -> Self {
        Self { holds: text.starts_with('='), shown: text.get(1..).unwrap_or_default() }
    }
}

/// The number of the `unwrap` whose watch stands at the start of this code of the drivers.
pub fn unwrap_at(code: &str) -> Option<usize> {
    code.strip_prefix("_watched(")?.split_once(')')?.0.parse().ok()
}

/// A template with calls of the drivers put in.
pub struct Instrumented<'t> {
    pub template: &'t Template,
}

impl Instrumented<'_> {
    /// Lines count from 0.
    pub fn has_holes_on(&self, line: usize) -> bool {
        self.template.holes.iter().any(|hole| self.line_of(&hole.span) == line)
    }

    fn line_of(&self, span: &Span) -> usize {
        self.template.text[..span.end].matches('\n').count()
    }

    /// The function `p{probe}` with a module for it, and the line at which the test begins there. The holes on a
    /// line that is not `open` keep their literals, and an `unwrap` that is not `watched` just panics.
    pub fn code(
        &self,
        probe: usize,
        is_open: impl Fn(usize) -> bool,
        is_watched: impl Fn(usize) -> bool,
    ) -> (String, usize) {
        let reads = self.template.types().into_iter().map(|ty| match ty {
            Ty::Ref(_) => 'b',
            Ty::Bool | Ty::Char => 'n',
            _ => 'w',
        });
        let helpers: String = self
            .template
            .helpers
            .for_drivers
            .iter()
            .map(|code| flatten(&two_modules_down(code)) + "\n")
            .collect();
        let head = format!(
            "fn p{probe}(t: &mut Tape, o: &mut Seen) -> Option<()> {{ run_template(t, o, {:?}, t{probe}::_run) }}\n\
             mod t{probe} {{ use super::super::*; use super::Watched as _; pub fn _run() {{ let _ = _test(); }}\n{helpers}",
            String::from_iter(reads),
        );
        let test = text::splice(&self.template.text, self.insertions(is_open, is_watched));
        let first_line = head.matches('\n').count();
        (head + &two_modules_down(&test).replace("__drivers::", "super::") + "\n}", first_line)
    }

    fn insertions(
        &self,
        is_open: impl Fn(usize) -> bool,
        is_watched: impl Fn(usize) -> bool,
    ) -> Vec<(Span, String)> {
        let mut wraps: Vec<(Span, String, String)> = Vec::new();
        let mut renamed = vec![(self.template.name_span.clone(), "_test".to_owned())];
        for step in self.template.steps() {
            let switch = self.template.switch(step).unwrap_or_default();
            let span = self.template.statements[step].span.clone();
            wraps.push((span, format!("if __drivers::number({switch}) != 0 {{ "), "; }".to_owned()));
        }
        for (view, (statement, assertion)) in (1..).zip(self.template.assertions()) {
            let (is_right, noted, is_own) = match assertion {
                Assertion::Equal { actual: Actual::Left(_), .. } | Assertion::Truth { .. } => {
                    (false, None, true)
                }
                Assertion::Equal { actual: Actual::Right(_), .. } => (true, None, true),
                Assertion::Equal { actual: Actual::InHelper { is_left }, .. } => (!is_left, None, false),
                Assertion::Equal { actual: Actual::Searched(span), .. }
                | Assertion::Outcome { subject: span } => (false, Some(span), true),
                Assertion::Passes | Assertion::Dropped { .. } => (false, None, false),
            };
            let (span, always) = (
                self.template.statements[statement].span.clone(),
                matches!(assertion, Assertion::Outcome { .. } | Assertion::Dropped { .. }),
            );
            let begin = match assertion {
                Assertion::Passes | Assertion::Dropped { .. } => String::new(),
                _ => format!("__drivers::begin({is_right}); "),
            };
            let path = self.template.statements[statement].macro_path.clone().filter(|_| is_own);
            renamed.extend(path.map(|path| {
                (
                    path.clone(),
                    format!("record_{}", self.template.text[path].rsplit(':').next().unwrap_or_default()),
                )
            }));
            wraps.push((span, begin, format!("; __drivers::end({view}, {always})")));
            wraps.extend(noted.map(|span| (span.clone(), "noted!(".to_owned(), ")".to_owned())));
            if let Assertion::Dropped { subject } = assertion {
                wraps.push((subject.clone(), "noted_if_plain!(".to_owned(), ")".to_owned()));
            }
        }
        for (number, unwrap) in self.template.unwraps.iter().enumerate().filter(|(at, _)| is_watched(*at)) {
            wraps.push((unwrap.subject.clone(), String::new(), format!("._watched({number})")));
        }
        for (number, hole) in
            self.template.holes.iter().enumerate().filter(|(_, hole)| is_open(self.line_of(&hole.span)))
        {
            let (before, after) = match &hole.literal {
                Literal::Variant(all) => {
                    let arms: String =
                        all.iter().enumerate().map(|(at, code)| format!("{at} => {code}, ")).collect();
                    (format!("(match __drivers::number({number}) {{ {arms}_ => "), " })")
                }
                Literal::Bytes => (format!("__drivers::bytes({number}, "), ")"),
                _ => (format!("__drivers::hole({number}, "), ")"),
            };
            wraps.push((hole.span.clone(), before, after.to_owned()));
        }
        // Outer ones open first and close last.
        wraps.sort_by_key(|(span, ..)| (span.start, Reverse(span.end)));
        let closings = wraps.iter().rev().map(|(span, _, after)| (span.end..span.end, after.clone()));
        let openings = wraps.iter().map(|(span, before, _)| (span.start..span.start, before.clone()));
        closings.chain(openings).chain(renamed).collect()
    }
}

/// For code that moves from the tests' module into one of the drivers'.
fn two_modules_down(code: &str) -> String {
    let tokens = leaves(code.parse().unwrap_or_default());
    let starts_a_path = |at: &usize| {
        matches!(&tokens[*at], TokenTree::Ident(name) if name == "super")
            && !matches!(at.checked_sub(3).map(|at| &tokens[at]), Some(TokenTree::Ident(name)) if name == "super")
            && tokens.get(at + 1).is_some_and(|next| next.to_string() == ":")
    };
    text::splice(
        code,
        (0..tokens.len())
            .filter(starts_a_path)
            .map(|at| (tokens[at].span().byte_range(), "super::super::super")),
    )
}
