//! What test code expects, apart from what only sets it up; and which expectation a change has replaced.

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::Expr;
use syn::parse::Parser;
use syn::visit::{self, Visit};

use super::code::{Code, Compiled};
use super::{checks, is_one_of, speaks_of};
use crate::project::source::items::{File, Item, Kind};
use crate::project::source::{identifiers, last_name, leaves};

const STAND_INS: &str = "mock mocked fake stub dummy fixture sample expected golden";
const OUTCOMES: &str = "true false None Err is_ok is_err is_some is_none unwrap_err assert_ne should_panic";

/// The expectations of one item.
#[derive(Default)]
pub struct Expectations {
    pub all: Vec<Expectation>,
    /// The values in the rest of its code.
    set_up: Vec<String>,
}

#[derive(PartialEq)]
pub struct Expectation {
    /// The code that it is about.
    subject: String,
    /// The identifiers in `subject`, which stay the same when only its literals change.
    outline: Vec<String>,
    /// No set-up has a say in the subject's value.
    stands_alone: bool,
    /// It says how many there are, by a length or as in `[x; 3]`.
    is_count: bool,
    /// It looks for a text within another.
    is_partial: bool,
    /// Literals, variants, and which way it points.
    values: Vec<String>,
}

impl Expectations {
    pub fn of<'i>(items: impl Iterator<Item = &'i Item>, file: &File, code: &Code) -> Self {
        let mut finder = Finder { code, unit: code.file(file.path()), found: Self::default() };
        for item in items {
            let is_data = |attr: &&syn::Attribute| speaks_of(&last_name(attr.path()), "case value should");
            item.attrs.iter().filter(is_data).for_each(|attr| finder.add(&attr.path(), &attr.meta, false));
            let is_stand_in =
                !item.is_test() && speaks_of(&format!("{} {}", file.path(), item.path()), STAND_INS);
            match syn::Block::parse_within.parse2(item.body.clone()) {
                Ok(statements) if item.kind == Kind::Function && !is_stand_in => {
                    statements.iter().for_each(|statement| finder.visit_stmt(statement))
                }
                _ => finder.add(&item.name, &item.body, false),
            }
        }
        finder.found
    }

    /// The values that `now` no longer expects of the same subject, each with those that took its place.
    pub fn replaced_in(
        &self,
        now: &Self,
        has_moved: impl Fn(&Expectation) -> bool,
    ) -> Vec<(String, Vec<String>)> {
        let has_all_its_set_up = without(self.set_up.clone(), &now.set_up).is_empty();
        let new = Vec::from_iter(now.all.iter().filter(|new| !self.all.contains(new)));
        let mut all = Vec::new();
        for old in self.all.iter().filter(|old| !now.all.contains(old) && !has_moved(old)) {
            // More cases leave the old ones as they were, but not their number.
            let is_set_up_alike = has_all_its_set_up && (!old.is_count || self.set_up == now.set_up);
            let mut heirs = Vec::from_iter(new.iter().filter(|new| new.subject == old.subject));
            let has_same_input =
                !heirs.is_empty() && ((old.stands_alone && !old.is_count) || is_set_up_alike);
            if heirs.is_empty() {
                heirs.extend(new.iter().filter(|new| new.outline == old.outline && is_set_up_alike));
            }
            // With no heir, it was either dropped or the test was written anew.
            if heirs.is_empty() && !(new.is_empty() && is_set_up_alike) {
                continue;
            }
            let values = Vec::from_iter(heirs.iter().flat_map(|heir| heir.values.clone()));
            let gained = without(values.clone(), &old.values);
            let follows_input = |value: &String| {
                let is_text = value.contains('"');
                let is_echo = is_text && old.subject.contains(value.trim_matches('"'));
                !has_same_input && (is_echo || (!is_set_up_alike && !value.starts_with(char::is_alphabetic)))
            };
            let is_reworded = |value: &String| {
                old.is_partial
                    && value.len() > 12
                    && gained
                        .iter()
                        .any(|new| strsim::sorensen_dice(value, new) > 0.4 && digits(value) == digits(new))
            };
            let lost = without(old.values.clone(), &values)
                .into_iter()
                .filter(|value| !follows_input(value) && !is_reworded(value));
            all.extend(lost.map(|value| (value, gained.clone())));
        }
        all
    }
}

fn digits(text: &str) -> String {
    text.replace(|c: char| !c.is_ascii_digit(), "")
}

pub fn without(mut all: Vec<String>, others: &[String]) -> Vec<String> {
    for other in others {
        if let Some(at) = all.iter().position(|value| value == other) {
            all.remove(at);
        }
    }
    all
}

pub fn values(node: &impl ToTokens) -> Vec<String> {
    let mut all = Vec::new();
    collect(node.to_token_stream(), &mut all);
    all
}

struct Finder<'c> {
    code: &'c Code<'c>,
    unit: Option<&'c Compiled<'c>>,
    found: Expectations,
}

impl Finder<'_> {
    fn add(&mut self, subject: &impl ToTokens, expected: &impl ToTokens, is_partial: bool) {
        self.found.all.push(Expectation {
            subject: subject.to_token_stream().to_string(),
            outline: identifiers(subject).collect(),
            is_count: identifiers(subject).last().is_some_and(|last| last == "len")
                || leaves(expected.to_token_stream())
                    .windows(2)
                    .any(|pair| pair[0].to_string() == ";" && matches!(pair[1], TokenTree::Literal(_))),
            stands_alone: !values(subject).is_empty(),
            is_partial,
            values: values(expected),
        });
    }

    /// By its name, or since it is a helper that begins with an assertion.
    fn is_checker(&self, name: &str) -> bool {
        let asserts = |item: &Item| identifiers(&item.body).take(3).any(|word| word.starts_with("assert"));
        (name != "expect" && speaks_of(name, checks::CHECKERS))
            || speaks_of(name, "return returning respond")
            || speaks_of(name, STAND_INS)
            || self
                .unit
                .is_some_and(|unit| self.code.helpers(name, unit).iter().any(|found| asserts(found.item)))
    }

    /// A row of cases or the arguments of a checker: the input comes first, and the result last.
    fn row<'e>(&mut self, name: &str, parts: impl Iterator<Item = &'e Expr>) {
        let parts = Vec::from_iter(parts);
        if let Some((result, inputs)) = parts.split_last() {
            self.add(&quote::quote!(#name #(#inputs),*), result, false);
        }
    }
}

/// As opposed to a value that is written out.
fn is_computed(expr: &Expr) -> bool {
    let is_conversion = |name: &str| is_one_of(name, "vec to_string to_owned into from new r b");
    identifiers(expr).any(|name| {
        name.starts_with(char::is_lowercase) && !is_conversion(&name) && !is_one_of(&name, OUTCOMES)
    })
}

impl Visit<'_> for Finder<'_> {
    fn visit_macro(&mut self, call: &syn::Macro) {
        let name = last_name(&call.path);
        match checks::operands(call).as_deref() {
            Some([left, right]) => {
                let (subject, expected) =
                    if is_computed(right) && !is_computed(left) { (right, left) } else { (left, right) };
                let name = &call.path;
                self.add(subject, &quote::quote!(#name #expected), false)
            }
            Some([Expr::Binary(both)]) => self.add(&both.left, &both.right, false),
            Some([condition]) => {
                let claim =
                    if let Expr::Unary(not) = condition { (&*not.expr, false) } else { (condition, true) };
                match claim {
                    (Expr::MethodCall(test), holds)
                        if is_one_of(&test.method.to_string(), OUTCOMES) || test.args.len() == 1 =>
                    {
                        let (method, arguments) = (&test.method, &test.args);
                        self.add(&test.receiver, &quote::quote!(#holds #method #arguments), true)
                    }
                    (Expr::Macro(_), _) => self.add(&name, condition, false),
                    (subject, holds) => self.add(subject, &holds, false),
                }
            }
            _ if is_one_of(&name, checks::INERT) => self.found.set_up.extend(values(&call.tokens)),
            _ if name == "panic" => {}
            _ => self.add(&call.path, &call.tokens, false),
        }
    }

    fn visit_local(&mut self, local: &syn::Local) {
        let is_expected = |name: String| speaks_of(&name, "want wanted") || speaks_of(&name, STAND_INS);
        match &local.init {
            Some(init) if identifiers(&local.pat).any(is_expected) => self.add(&local.pat, &init.expr, false),
            _ => visit::visit_local(self, local),
        }
    }

    fn visit_expr(&mut self, expr: &Expr) {
        match expr {
            Expr::Call(call)
                if let Some(name) = identifiers(&call.func).find(|name| self.is_checker(name)) =>
            {
                self.row(&name, call.args.iter())
            }
            Expr::MethodCall(call) if self.is_checker(&call.method.to_string()) => {
                let mut subject = &*call.receiver;
                while let Expr::MethodCall(inner) = subject
                    && self.is_checker(&inner.method.to_string())
                {
                    subject = &inner.receiver;
                }
                let method = &call.method;
                self.add(
                    &quote::quote!(#subject.#method),
                    &call.args,
                    !speaks_of(&method.to_string(), "return returning respond stdout stderr"),
                );
                self.visit_expr(&call.receiver);
            }
            Expr::MethodCall(call) if call.method == "expect" => self.visit_expr(&call.receiver),
            Expr::Array(rows) if matches!(rows.elems.first(), Some(Expr::Tuple(_))) => {
                self.found.set_up.push(rows.elems.len().to_string());
                for row in &rows.elems {
                    // A short name and a long text are a case's title and its input.
                    if let Expr::Tuple(row) = row
                        && !matches!(&values(row)[..], [title, text] if text.len() > 4 * title.len().max(8))
                    {
                        self.row("", row.elems.iter());
                    }
                }
            }
            Expr::Lit(_) => self.found.set_up.extend(values(expr)),
            _ => visit::visit_expr(self, expr),
        }
    }
}

fn collect(tokens: TokenStream, all: &mut Vec<String>) {
    let tokens = Vec::from_iter(tokens);
    for (at, token) in tokens.iter().enumerate() {
        let before = |back| at.checked_sub(back).map(|at| tokens[at].to_string()).unwrap_or_default();
        match token {
            TokenTree::Literal(literal) => {
                all.push(format!("{}{literal}", if before(1) == "-" { "-" } else { "" }))
            }
            TokenTree::Ident(name) => {
                let (name, is_upper) = (name.to_string(), |word: &str| word.starts_with(char::is_uppercase));
                let is_variant = is_upper(&name) && before(1) + &before(2) == "::" && is_upper(&before(3));
                all.extend((is_variant || is_one_of(&name, OUTCOMES)).then_some(name));
            }
            TokenTree::Group(_) if before(2) + &before(1) == ".expect" => {}
            TokenTree::Group(group) => collect(group.stream(), all),
            TokenTree::Punct(_) => {}
        }
    }
}
