//! The project's own tests with holes in place of their literals.
//!
//! A test is taken apart into scenarios (`scenario`). `scan` finds their holes and assertions, `driver` makes them
//! record what they would assert, and `vary` fills the holes. `variant` rates one filling, and `write` gives its test.

mod driver;
mod expectation;
mod expected;
mod helper;
mod literal;
mod scan;
mod scenario;
#[cfg(test)]
mod tests;
mod variant;
mod vary;
mod write;

use std::collections::BTreeMap;
use std::rc::Rc;

pub use driver::{FRAME, Instrumented, unwrap_at};
pub use expectation::expectation;
use helper::Helpers;
use literal::Literal;
use variant::Variant;
pub use vary::{Care, Variations};
pub use write::{Filled, Rewriter};

use super::api::items::index::Index;
use super::api::types::ty::Ty;
use super::code::MARKS;
use super::plan::value::Value;
use crate::text::{self, Span};

/// Each costs the drivers' build some time.
const MAX_TEMPLATES: usize = 80;
const MAX_SEEDS: usize = 200;
/// The view that shows which `unwrap` or `?` failed. Those after it are the assertions.
const FAILURE: usize = 0;

/// A test that would compile where the new tests go.
pub struct Example {
    pub test: String,
    /// The imports and helpers that it would bring along.
    pub support: Vec<String>,
    /// The helpers that it uses of those that are there.
    pub at_hand: Vec<String>,
}

pub struct Template {
    /// The name of the test that the template comes from.
    pub name: String,
    pub support: Vec<String>,
    /// The values that its author gave it: one for each hole, and then whether each step is taken.
    pub seeds: Vec<Vec<Value>>,
    /// A whole function. All spans are of this.
    text: String,
    name_span: Span,
    /// From after the brace that opens its statements to the end of the last.
    body: Span,
    /// The blocks among the test's statements, with their braces. Their own statements count as the test's.
    blocks: Vec<Span>,
    holes: Vec<Hole>,
    statements: Vec<Statement>,
    unwraps: Vec<Unwrap>,
    helpers: Rc<Helpers>,
}

struct Hole {
    span: Span,
    literal: Literal,
    /// What a table would call it.
    name: String,
}

struct Statement {
    span: Span,
    /// Where it is a call of a macro, the path of that.
    macro_path: Option<Span>,
    kind: StatementKind,
}

enum StatementKind {
    /// A `let`, or an item. It cannot be left out while the drivers run.
    Binding {
        names: Vec<String>,
        is_mutable: bool,
    },
    Step(Option<Assertion>),
    /// It removes files, so it stays wherever the test ends.
    Cleanup,
}

enum Assertion {
    /// That something equals, or contains, the data at `expected`.
    Equal { actual: Actual, expected: Span, model: Box<syn::Expr> },
    /// `is_ok()` and its kin, on the value at `subject`.
    Outcome { subject: Span },
    /// A call that answers yes or no, which can be turned round.
    Truth { condition: Span },
    /// The test asserts nothing here, but drops a result that it could check.
    Dropped { subject: Span },
    /// All that can be said is that it passes.
    Passes,
}

enum Actual {
    Left(Span),
    Right(Span),
    /// The text before `.contains`.
    Searched(Span),
    InHelper {
        is_left: bool,
    },
}

/// An `unwrap`, `expect` or `?` that runs once whenever its statement does.
struct Unwrap {
    subject: Span,
    statement: usize,
}

/// Tests that differ only in their literals make one template.
pub fn all_of(examples: &[Example], index: &Index) -> Vec<Template> {
    let (mut templates, mut by_shape) = (Vec::<Template>::new(), BTreeMap::new());
    for example in examples {
        let helpers = Rc::new(Helpers::of(example));
        let all = || example.support.iter().chain(&example.at_hand).chain([&example.test]);
        // A part of such a test might not undo what it does to the others.
        if all()
            .any(|code| ["set_var", "remove_var", "set_current_dir"].iter().any(|name| code.contains(name)))
        {
            continue;
        }
        let mut scenarios = scenario::all_of(&example.test, &helpers);
        scenarios.retain(|text| !text.contains(MARKS));
        for mut template in
            scenarios.into_iter().filter_map(|text| scan::template(text, example, &helpers, index))
        {
            let at = *by_shape.entry(template.shape()).or_insert(templates.len());
            match templates.get_mut(at) {
                Some(known) if known.seeds.len() < MAX_SEEDS => known.seeds.append(&mut template.seeds),
                Some(_) => {}
                None => templates.push(template),
            }
        }
    }
    // What many tests share says the most.
    if templates.len() > MAX_TEMPLATES {
        templates.sort_by_key(|template| template.seeds.len() == 1);
        templates.truncate(MAX_TEMPLATES);
    }
    templates
}

impl Template {
    pub fn with<'t>(&'t self, values: &'t [Value]) -> Variant<'t> {
        Variant { template: self, values }
    }

    /// The types of the values that the template is run with: one for each hole, then a `bool` for each step.
    pub fn types(&self) -> Vec<Ty> {
        self.holes.iter().map(|hole| hole.literal.ty()).chain(self.steps().map(|_| Ty::Bool)).collect()
    }

    pub fn views(&self) -> usize {
        1 + self.assertions().count()
    }

    /// The statements that can be left out, by their numbers.
    fn steps(&self) -> impl Iterator<Item = usize> {
        (0..self.statements.len()).filter(|at| matches!(self.statements[*at].kind, StatementKind::Step(_)))
    }

    /// Each with the number of its statement.
    fn assertions(&self) -> impl Iterator<Item = (usize, &Assertion)> {
        self.statements.iter().enumerate().filter_map(|(at, statement)| match &statement.kind {
            StatementKind::Step(assertion) => Some((at, assertion.as_ref()?)),
            _ => None,
        })
    }

    fn assertion(&self, view: usize) -> Option<(usize, &Assertion)> {
        self.assertions().nth(view.checked_sub(1)?)
    }

    /// Which of the values says whether a statement runs. None for one that always does.
    fn switch(&self, statement: usize) -> Option<usize> {
        Some(self.holes.len() + self.steps().position(|step| step == statement)?)
    }

    fn shape(&self) -> String {
        let holes = self.holes.iter().map(|hole| (hole.span.clone(), format!("{:?}", hole.literal)));
        let expected = self.assertions().filter_map(|(_, assertion)| match assertion {
            Assertion::Equal { expected, model, .. } if expected::is_plain_data(model) => {
                Some(expected.clone())
            }
            _ => None,
        });
        let blanks = expected.chain([self.name_span.clone()]).map(|span| (span, String::new()));
        let text = text::splice(&self.text, holes.chain(blanks)) + &self.support.concat();
        text.split_whitespace().collect()
    }
}
