//! Says in the source's own words which case a test is about: the branch that holds the mutants it kills.

use syn::visit::{self, Visit};
use syn::{BinOp, Expr, Lit, Pat};

use super::situation::Situation;
use super::spelling;
use crate::project::source::{Source, last_name, span};
use crate::text::{self, Span, snake_case};

/// A longer condition does not fit a name.
const MAX_WORDS: usize = 6;
/// These add nothing to what they are called on.
const PLUMBING: &str =
    "as_ref as_str as_bytes as_mut as_slice as_deref iter clone unwrap borrow to_string copied next peek get";

#[derive(Clone, Debug, PartialEq)]
pub enum Branch {
    /// An arm of a `match`. `on` names the value that is matched, and may be empty.
    Arm { on: String, pattern: String },
    /// A condition, a limit, or an earlier call of the test.
    Condition(Situation),
}

impl Branch {
    pub fn is_of_a_step(&self) -> bool {
        matches!(self, Self::Condition(Situation::After(_)))
    }

    /// The innermost one around this code that can be put in a few words. A mutant puts `replacement` there.
    pub fn around(source: &Source, code: &Span, replacement: &str) -> Option<Self> {
        let original = &source.text[code.clone()];
        let is_number = |code: &str| code.starts_with(|c: char| c.is_ascii_digit());
        let moves_a_limit = (is_number(original) && is_number(replacement))
            || (original.starts_with(['<', '>'])
                && original.trim_end_matches('=') == replacement.trim_end_matches('='));
        let mut finder = Finder { code, moves_a_limit, found: None };
        source
            .production_items()
            .filter(|item| text::contains(&span(item), code))
            .for_each(|item| finder.visit_item(item));
        finder.found
    }

    /// The case that a test of these branches covers. None if they are too many to name.
    pub fn situation(all: &[Option<Self>]) -> Option<Situation> {
        let mut distinct: Vec<&Self> = Vec::new();
        for branch in all.iter().flatten() {
            distinct.extend(Some(branch).filter(|branch| !distinct.contains(branch)));
        }
        let is_whole = all.iter().all(Option::is_some);
        match distinct[..] {
            [Self::Arm { pattern, .. }] if is_whole => Some(Situation::Arms(vec![pattern.clone()])),
            [Self::Condition(situation)] if is_whole => Some(situation.clone()),
            [Self::Arm { pattern: a, .. }, Self::Arm { pattern: b, .. }] if is_whole => {
                Some(Situation::Arms(vec![a.clone(), b.clone()]))
            }
            [Self::Arm { on, .. }, _, ..] if on.len() > 2 => {
                let same = distinct
                    .iter()
                    .filter(|other| matches!(other, Self::Arm { on: other, .. } if other == on));
                (same.count() * 2 > all.len()).then(|| Situation::EachArm(on.clone()))
            }
            _ => None,
        }
    }
}

struct Finder<'a> {
    code: &'a Span,
    /// The mutant changes a number, or whether a comparison includes its limit.
    moves_a_limit: bool,
    found: Option<Branch>,
}

impl Finder<'_> {
    fn holds(&self, node: &impl quote::ToTokens) -> bool {
        text::contains(&span(node), self.code)
    }

    fn note(&mut self, kind: fn(String) -> Situation, words: Option<String>) {
        let Some(words) = words else { return };
        let count = words.split('_').count();
        let situation = kind(words);
        // The word "boundary" counts towards the limit.
        if count + usize::from(matches!(situation, Situation::Boundary(_))) <= MAX_WORDS {
            self.found = Some(Branch::Condition(situation));
        }
    }

    /// The part of a condition that holds the code.
    fn clause<'e>(&self, condition: &'e Expr) -> &'e Expr {
        match condition {
            Expr::Paren(inner) => self.clause(&inner.expr),
            Expr::Unary(inner) => self.clause(&inner.expr),
            Expr::Binary(both) if matches!(both.op, BinOp::And(_) | BinOp::Or(_)) => {
                self.clause(if self.holds(&both.right) { &both.right } else { &both.left })
            }
            _ => condition,
        }
    }
}

impl Visit<'_> for Finder<'_> {
    fn visit_expr_binary(&mut self, both: &syn::ExprBinary) {
        let is_ordering = matches!(both.op, BinOp::Lt(_) | BinOp::Le(_) | BinOp::Gt(_) | BinOp::Ge(_));
        if is_ordering && self.moves_a_limit && self.holds(both) {
            let mut sides =
                [&both.left, &both.right].into_iter().filter(|side| !matches!(***side, Expr::Lit(_)));
            self.note(Situation::Boundary, sides.find_map(|side| noun(side)));
        }
        visit::visit_expr_binary(self, both);
    }

    fn visit_item_const(&mut self, constant: &syn::ItemConst) {
        if self.moves_a_limit && self.holds(constant) {
            self.note(Situation::DependsOn, Some(constant.ident.to_string().to_lowercase()));
        }
    }

    fn visit_expr_if(&mut self, choice: &syn::ExprIf) {
        if self.holds(&choice.cond) {
            self.note(Situation::Checks, claim(self.clause(&choice.cond)));
        } else if self.holds(&choice.then_branch) {
            self.note(Situation::When, claim(&choice.cond));
        } else if choice.else_branch.as_ref().is_some_and(|(_, other)| self.holds(other)) {
            // Of two conditions, either may be the one that fails.
            let is_single = !matches!(&*choice.cond, Expr::Binary(both) if matches!(both.op, BinOp::And(_)));
            self.note(Situation::Unless, claim(&choice.cond).filter(|_| is_single));
        }
        visit::visit_expr_if(self, choice);
    }

    fn visit_expr_match(&mut self, choice: &syn::ExprMatch) {
        if let Some(pattern) =
            choice.arms.iter().find(|arm| self.holds(arm)).and_then(|arm| pattern(&arm.pat))
        {
            let on = noun(&choice.expr).unwrap_or_default();
            // A number says nothing by itself.
            match pattern.parse::<i128>() {
                Ok(_) => self.note(Situation::When, (!on.is_empty()).then(|| format!("{on}_is_{pattern}"))),
                Err(_) => self.found = Some(Branch::Arm { on, pattern }),
            }
        }
        visit::visit_expr_match(self, choice);
    }
}

/// A condition that holds, as words.
fn claim(condition: &Expr) -> Option<String> {
    match condition {
        Expr::Paren(inner) => claim(&inner.expr),
        Expr::Unary(inner) if matches!(inner.op, syn::UnOp::Not(_)) => {
            let words = claim(&inner.expr)?;
            Some(if words.contains("is_") {
                words.replacen("is_", "is_not_", 1)
            } else {
                format!("not_{words}")
            })
        }
        Expr::Let(test) => match (noun(&test.expr)?, pattern(&test.pat)) {
            (subject, Some(pattern)) => Some(format!("{subject}_is_{pattern}")),
            (subject, None) => matches!(&*test.pat, Pat::TupleStruct(some) if some.path.is_ident("Some"))
                .then(|| format!("{subject}_is_present")),
        },
        Expr::Binary(both) => {
            let verb = match both.op {
                BinOp::And(_) => return claim(&both.left),
                BinOp::Eq(_) => "is",
                BinOp::Ne(_) => "is_not",
                BinOp::Lt(_) => "is_below",
                BinOp::Gt(_) => "exceeds",
                BinOp::Le(_) => "is_at_most",
                BinOp::Ge(_) => "reaches",
                _ => return None,
            };
            Some(format!("{}_{verb}_{}", noun(&both.left)?, noun(&both.right)?))
        }
        Expr::MethodCall(call) if call.args.len() == 1 => {
            let subject = noun(&call.receiver).map(|subject| subject + "_").unwrap_or_default();
            Some(format!("{subject}{}_{}", call.method, noun(&call.args[0])?))
        }
        other => noun(other),
    }
}

/// Whether the name of a variable or field says something to one who has not read the function.
pub fn means_something(name: &str) -> bool {
    let is_shorthand = |word: &str| {
        text::is_one_of(word, "i j n ix idx tmp temp buf ptr ret res val cur curr prev saved acc")
            || (word.len() > 5 && word.ends_with(|c: char| c.is_ascii_digit()))
    };
    name.len() > 2
        && !text::is_one_of(name, "self this item elem other")
        && !name.split('_').any(is_shorthand)
}

/// None for a name that does not [mean something](means_something).
pub fn noun(expr: &Expr) -> Option<String> {
    let name =
        |name: String| Some(snake_case(name.trim_start_matches("r#"))).filter(|name| means_something(name));
    match expr {
        Expr::Lit(literal) => spelled(&literal.lit),
        Expr::Path(path) => name(last_name(&path.path)),
        Expr::Field(syn::ExprField { member: syn::Member::Named(field), .. }) => name(field.to_string()),
        Expr::MethodCall(call) if text::is_one_of(&call.method.to_string(), PLUMBING) => noun(&call.receiver),
        Expr::MethodCall(call) if call.args.is_empty() => {
            let method = name(call.method.to_string())?;
            let is_vague = method.starts_with("is_") || method == "len";
            match noun(&call.receiver).filter(|_| is_vague) {
                Some(subject) => Some(format!("{subject}_{method}")),
                None => {
                    Some(method).filter(|method| !text::is_one_of(method, "is_some is_none is_ok is_err"))
                }
            }
        }
        Expr::Reference(syn::ExprReference { expr, .. })
        | Expr::Paren(syn::ExprParen { expr, .. })
        | Expr::Cast(syn::ExprCast { expr, .. })
        | Expr::Try(syn::ExprTry { expr, .. })
        | Expr::Unary(syn::ExprUnary { op: syn::UnOp::Deref(_), expr, .. }) => noun(expr),
        _ => None,
    }
}

fn pattern(arm: &Pat) -> Option<String> {
    let variant = |name: String| {
        (name.starts_with(char::is_uppercase) && !text::is_one_of(&name, "Some None Ok Err"))
            .then(|| snake_case(&name))
    };
    match arm {
        Pat::Lit(literal) => spelled(&literal.lit).filter(|_| !matches!(literal.lit, Lit::Bool(_))),
        Pat::Path(unit) => variant(last_name(&unit.path)),
        Pat::Ident(bound) => bound
            .subpat
            .as_ref()
            .map_or_else(|| variant(bound.ident.to_string()), |(_, inner)| pattern(inner)),
        Pat::Struct(fields) => variant(last_name(&fields.path)),
        Pat::TupleStruct(fields) => {
            variant(last_name(&fields.path)).or_else(|| fields.elems.iter().find_map(pattern))
        }
        Pat::Tuple(parts) => parts.elems.iter().find_map(pattern),
        Pat::Reference(inner) => pattern(&inner.pat),
        // One of many alternatives does not speak for the rest.
        Pat::Or(either) if either.cases.len() <= 4 => {
            either.cases.iter().filter_map(pattern).max_by_key(String::len)
        }
        _ => None,
    }
}

fn spelled(literal: &Lit) -> Option<String> {
    let text = match literal {
        Lit::Int(number) => return Some(number.base10_digits().to_owned()),
        Lit::Bool(value) => return Some(value.value.to_string()),
        Lit::Char(sign) => sign.value().to_string(),
        Lit::Byte(sign) => char::from(sign.value()).to_string(),
        Lit::Str(text) => text.value(),
        Lit::ByteStr(bytes) => String::from_utf8(bytes.value()).ok()?,
        _ => return None,
    };
    match text.as_str() {
        "" => Some("empty"),
        word if word.len() <= 16 && word.chars().all(|c| c.is_ascii_alphanumeric()) => Some(word),
        sign if sign.len() == 1 => sign.chars().next().and_then(spelling::sign),
        _ => None,
    }
    .map(str::to_lowercase)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn around(body: &str) -> Option<Branch> {
        let source = Source::parse("", format!("fn f() {{ {body} }}")).unwrap();
        let at = source.text.find("HERE").unwrap();
        Branch::around(&source, &(at..at + 4), "THERE")
    }

    fn phrase(branches: &[Option<Branch>]) -> Option<String> {
        Branch::situation(branches).as_ref().map(Situation::to_string)
    }

    #[test]
    fn the_innermost_branch_that_can_be_named_gives_the_words() {
        for (body, words) in [
            ("if self.raw { HERE }", "when_raw"),
            ("if name.len() > 16 { 1 } else { HERE }", "unless_name_len_exceeds_16"),
            ("if a || self.total >= HERE {}", "checks_whether_total_reaches_here"),
            ("if !items.is_empty() { HERE }", "when_items_is_not_empty"),
            ("if key.starts_with('#') { HERE }", "when_key_starts_with_hash"),
            ("if let Some(n) = self.limit { HERE }", "when_limit_is_present"),
            ("match next()? { b'$' => if n > 0 { HERE }, _ => 0 }", "for_dollar"),
            ("match self { Some(Frame::NullBulk(_)) => HERE }", "for_null_bulk"),
            ("if a || b { HERE }", ""),
            ("if ix_end > 0 { HERE }", ""),
            ("if self.delim2.is_some() { HERE }", ""),
        ] {
            assert_eq!(phrase(&[around(body)]).unwrap_or_default(), words, "{body}");
        }
    }

    #[test]
    fn a_limit_that_moves_is_named_for_what_it_limits() {
        let code = "const MAX_ROWS: usize = 99; fn f() { if name.len() > 16 { g(7) } }";
        let source = Source::parse("", code.to_owned()).unwrap();
        for (original, replacement, words) in [
            (">", ">=", "at_name_len_boundary"),
            ("16", "17", "at_name_len_boundary"),
            (">", "<", "checks_whether_name_len_exceeds_16"),
            ("7", "8", "when_name_len_exceeds_16"),
            ("99", "100", "depends_on_max_rows"),
        ] {
            let at = code.find(original).unwrap();
            let branch = Branch::around(&source, &(at..at + original.len()), replacement);
            assert_eq!(phrase(&[branch]).unwrap(), words);
        }
    }

    #[test]
    fn many_arms_go_by_what_is_matched() {
        let arms =
            ["Days", "Hours", "Weeks"].map(|unit| around(&format!("match unit {{ Unit::{unit} => HERE }}")));
        assert_eq!(phrase(&arms).unwrap(), "for_each_unit");
        assert_eq!(phrase(&arms[..2]).unwrap(), "for_days_and_hours");
        assert_eq!(phrase(&[arms[0].clone(), None]), None);
    }
}
