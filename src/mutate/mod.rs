//! Source text in, mutants out. Nothing here builds or runs code.
//!
//! A mutant is a span and a replacement, and means the patched text under plain `cargo test`.

mod duplicates;
mod exits;
mod id;
mod import;
mod module;
mod operators;
mod peer_filter;
mod readers;
#[cfg(test)]
pub mod samples;
mod set;
pub mod switch;

use std::sync::Arc;

pub use exits::ExitFinder;
pub use id::{Accepted, MutantId};
pub use import::defect::{Defect, Site};
pub use import::list::{List, Listed, Place, Position};
pub use module::{Basis, Module};
pub use operators::context::skip::directives;
pub use operators::walk::Unmutated;
use operators::walk::{Planted, generate};
pub use readers::{quoted, with_harmless_edits};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub use set::{MutantRef, MutantSet};

use crate::text::{self, Span};

const ID_DIGITS: usize = 12;
/// The most bytes that a diff shows on either side of the change.
const MARGIN: usize = 1000;

/// Which built-in mutants a run has. A stored run or a registered experiment keeps the generation that it began with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Generation(u8);

impl Generation {
    pub const FIRST: Self = Self(1);
    /// It enters macros, has the operators from `variable` on and bodies that fail, and drops duplicates.
    pub const SECOND: Self = Self(2);
    /// It swaps variants, deletes `let _ = …` and early exits, and looks beyond a name to tell what only logs.
    pub const THIRD: Self = Self(3);

    /// This generation if `is_new`, and otherwise the first, which every run has.
    fn only_if(self, is_new: bool) -> Self {
        if is_new { self } else { Self::FIRST }
    }

    /// Goes into the ids of the mutants that a generation adds, so that none takes an id from an earlier mutant.
    fn id_suffix(self) -> &'static str {
        ["", "\nlater", "\nthird"][usize::from(self.0) - 1]
    }

    /// The generation of a stored file that names none.
    pub fn unnamed() -> Self {
        Self::FIRST
    }

    pub fn is_first(&self) -> bool {
        *self == Self::FIRST
    }
}

impl Default for Generation {
    fn default() -> Self {
        Self::THIRD
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Operator {
    Result,
    Arithmetic,
    Bit,
    Boundary,
    Inversion,
    Logical,
    Assignment,
    Negation,
    Condition,
    Literal,
    RangeEnd,
    Arm,
    Guard,
    Statement,
    Call,
    Jump,
    SwallowedError,
    Method,
    Entry,
    Field,
    ExitCode,
    Variable,
    Arguments,
    DefaultField,
    Option,
    Variant,
    /// Another tool's, with no twin among ours.
    Imported,
    /// The Adversary's.
    Defect,
}

/// Who made a mutant.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    #[default]
    Builtin,
    /// Another tool.
    Imported,
    /// The Adversary. Such a mutant is in no ordinary score or count.
    Model,
}

impl Operator {
    /// Whether code is taken away, which can leave something unused or unreachable.
    pub fn removes_code(self) -> bool {
        use Operator::*;
        matches!(
            self,
            Result
                | Condition
                | Arm
                | Guard
                | Statement
                | Call
                | Jump
                | SwallowedError
                | Method
                | Entry
                | Field
                | ExitCode
                | Variable
                | DefaultField
                | Option
                | Variant
                | Imported
                | Defect
        )
    }
}

/// How a mutant is put behind the run-time switch.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Host {
    /// This expression is swapped whole for its patched text, so precedence is that of the patch.
    Expression(Span),
    /// This statement, or this whole loop, `if` or `match`, is swapped for its patched text.
    Statement(Span),
    /// Before these statements, which are a function's body, it returns what their patched text does.
    Entry(Span),
    /// The arm is guarded off, and its patched copy goes in front of it.
    Arm(ArmParts),
    /// Each use of the constant chooses between it and a patched twin.
    Constant(Arc<switch::Constant>),
    /// serde's impls for the type choose between it and a patched twin.
    SerdeType(Arc<switch::SerdeType>),
    /// No switch can stand here.
    OwnBuild,
}

impl Host {
    pub fn is_twin(&self) -> bool {
        matches!(self, Self::Constant(_) | Self::SerdeType(_))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ArmParts {
    pub whole: Span,
    pub pattern: Span,
    pub guard: Option<Span>,
    pub body: Span,
}

/// The function, constant or type that a mutant lies in.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Item {
    pub name: String,
    pub span: Span,
    /// How many inline modules lie around it.
    pub depth: usize,
    /// The `const` of a `const fn`, which a switch has to take away.
    pub const_keyword: Option<Span>,
    /// A function's statements.
    pub body: Option<Span>,
    /// Whether a copy of them means the same beside them.
    pub can_be_copied: bool,
    pub loops: Vec<Loop>,
    /// With its `async` blocks.
    pub closures: Vec<Span>,
    /// Those of them that may take variables by value: `move` closures and `async` blocks.
    pub owning_closures: Vec<Span>,
    /// Calls of macros that can tell a copy on one line from the original.
    pub layout_readers: Vec<Span>,
    /// Its body imports names, which a replacement of that body would not see.
    pub has_imports: bool,
    /// It is a `const fn` with an argument that may need dropping, which it cannot do.
    pub must_not_drop: bool,
    /// The type that it returns, if it is an `async fn`.
    pub async_output: Option<Span>,
    pub written_in: WrittenIn,
}

/// From the plainest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum WrittenIn {
    #[default]
    File,
    /// Among a macro's arguments, which that may leave out or put anywhere.
    MacroCall,
    /// In a `macro_rules!`, which any module or crate may expand.
    MacroRules,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Loop {
    /// Where its body begins.
    pub at: usize,
    pub is_for: bool,
}

/// Why a mutant may compile behind a switch though its patched text alone would not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Doubt {
    None,
    /// The switch hides a constant from the compiler, or the original code settles a type.
    Types,
    /// The switch takes the `const` from its function, or the original code keeps something in use.
    Surroundings,
}

#[derive(Clone, Debug)]
pub struct Mutant {
    pub id: MutantId,
    /// From the workspace root.
    pub file: Arc<str>,
    pub origin: Origin,
    pub operator: Operator,
    /// What changes, in words: "replace > with >=".
    pub change: String,
    pub item: Arc<Item>,
    pub span: Span,
    pub replacement: String,
    pub line: usize,
    pub column: usize,
    pub host: Host,
    pub doubt: Doubt,
    /// The `cfg` predicate under which its code is compiled.
    pub cfg: Option<String>,
    /// Why the source asks to leave it alone.
    pub skip: Option<String>,
    /// The first generation that has it.
    pub since: Generation,
    pub is_in_macro: bool,
}

impl Mutant {
    pub fn name(&self) -> String {
        format!("{}:{}:{}: {} in {}", self.file, self.line, self.column, self.change, self.item.name)
    }

    /// Whether it uses a value at once whose type could only be inferred from later use. The compiler
    /// refuses that too, but names only one to a function in each pass.
    pub fn has_no_type(&self, source: &str) -> bool {
        let (before, after) = (source[..self.span.start].trim_end(), source[self.span.end..].trim_start());
        let is_receiver = after.starts_with(['?', '.']) && !after.starts_with("..");
        let is_iterated = before.ends_with(" in") && after.starts_with('{');
        self.replacement.trim_matches(['(', ')']) == "Default::default"
            && self.operator == Operator::Imported
            && (is_receiver || is_iterated)
    }

    pub fn edit(&self) -> (Span, &str) {
        (self.span.clone(), &self.replacement)
    }

    /// The changed lines before and after, with one line around them.
    pub fn diff(&self, source: &str) -> String {
        // A model's defect may change lines that lie far apart.
        if self.origin == Origin::Model {
            let patched = text::splice(source, [self.edit()]);
            let diff =
                diffy::DiffOptions::new().set_context_len(1).create_patch(source, &patched).to_string();
            let lines = diff.lines().skip(2).filter(|line| !line.starts_with('\\'));
            return lines.map(|line| format!("{line:1}\n")).collect();
        }
        // Generated code may be all on one line.
        let (from, to) = (
            source.floor_char_boundary(self.span.start.saturating_sub(MARGIN)),
            source.ceil_char_boundary(self.span.end + MARGIN),
        );
        let (source, span) = (&source[from..to], self.span.start - from..self.span.end - from);
        let (start, end) = (text::line_start(source, span.start), text::line_end(source, span.end));
        let after = [&source[start..span.start], &self.replacement, &source[span.end..end]].concat();
        let parts = [
            (' ', &source[text::line_start(source, start.saturating_sub(1))..start]),
            ('-', &source[start..end]),
            ('+', if after.trim().is_empty() { "" } else { &after }),
            (' ', &source[end..text::line_end(source, end)]),
        ];
        let size = |signs: &str| -> usize {
            parts.iter().filter(|(sign, _)| signs.contains(*sign)).map(|(_, part)| part.lines().count()).sum()
        };
        let first = self.line - parts[0].1.lines().count();
        let mut diff = format!("@@ -{first},{} +{first},{} @@\n", size(" -"), size(" +"));
        for (sign, part) in parts {
            diff.extend(part.lines().map(|line| format!("{sign}{}\n", line.trim_start_matches('\u{feff}'))));
        }
        diff
    }
}
