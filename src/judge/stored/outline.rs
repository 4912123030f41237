//! A source file as the bodies of its functions and all the rest, to tell an edit within functions from any other.

use serde::{Deserialize, Serialize};
use syn::visit::Visit;

use crate::project::Source;
use crate::project::source::{identifiers, span};
use crate::text::{self, Span};

/// What a body can declare that has an effect though the function is never called.
const GLOBAL: [&str; 6] = ["impl", "macro_rules", "no_mangle", "export_name", "link_section", "ctor"];

/// Hashes.
#[derive(Clone, Serialize, Deserialize)]
pub struct Outline {
    rest: String,
    bodies: Vec<String>,
}

impl Outline {
    pub fn of(source: &Source) -> Self {
        let bodies = bodies(source);
        let hash = |body: &Body| {
            let code = &source.text[body.block.clone()];
            let line = if code.contains("line!") { source.line(body.block.start) } else { 0 };
            text::sha256(format!("{line} {code}"))[..16].to_owned()
        };
        let rest = text::splice(&source.text, bodies.iter().map(|body| (body.block.clone(), "{}")));
        Self { rest: text::sha256(rest), bodies: bodies.iter().map(hash).collect() }
    }

    /// The places of the bodies that differ. Returns None if anything else does.
    pub fn edited_since(&self, earlier: &Self) -> Option<Vec<usize>> {
        (self.rest == earlier.rest && self.bodies.len() == earlier.bodies.len()).then(|| {
            (0..self.bodies.len()).filter(|place| self.bodies[*place] != earlier.bodies[*place]).collect()
        })
    }
}

pub struct Body {
    block: Span,
    pub first_statement: Option<usize>,
}

/// The outermost ones, in order.
pub fn bodies(source: &Source) -> Vec<Body> {
    let mut found = Bodies(Vec::new());
    found.visit_file(&source.syntax);
    found.0
}

struct Bodies(Vec<Body>);

impl Visit<'_> for Bodies {
    fn visit_block(&mut self, block: &syn::Block) {
        if !identifiers(block).any(|word| GLOBAL.contains(&word.as_str())) {
            let first_statement = block.stmts.first().map(|first| span(first).start);
            self.0.push(Body { block: block.brace_token.span.join().byte_range(), first_statement });
        }
    }

    /// A block in a constant's value is no function's.
    fn visit_expr(&mut self, _: &syn::Expr) {}
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_edit_within_bodies_is_told_apart() {
        let code = "const A: u8 = { 1 };\nfn f() { 2; }\nimpl S { fn g(n: u8) { 3; } }\nfn h() { impl S {} 4; }\nfn l() { line!(); }";
        let edited = |old: &str, new: &str| {
            let outline = |code: &str| Outline::of(&Source::parse("", code.to_owned()).unwrap());
            outline(&code.replace(old, new)).edited_since(&outline(code))
        };
        assert_eq!(
            [edited("2", "2"), edited("3", "5"), edited("2;", "2;\n")],
            [vec![], vec![1], vec![0, 2]].map(Some)
        );
        assert_eq!([edited("1", "5"), edited("n: u8", "n: u16"), edited("4", "5")], [None, None, None]);
    }
}
