//! Makes mutants of changes: their names, ids and hosts, from where they stand.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;
use syn::Attribute;

use super::context::captures;
use super::context::skip::{self, Directive};
use super::walk::Unmutated;
use crate::mutate::{ArmParts, Doubt, Generation, Host, ID_DIGITS, Item, Mutant, MutantId, Operator, Origin};
use crate::project::source::{Source, attrs, span};
use crate::text::{self, Span};

pub(super) const BRIEF: usize = 48;

pub struct Planter<'a> {
    pub source: &'a Source,
    generation: Generation,
    comments: Vec<Directive>,
    pub scope: Scope,
    /// How often each key of an id has occurred.
    seen: HashMap<String, usize>,
    pub mutants: Vec<Mutant>,
    /// The functions with a body that runs at run time and is not marked to be skipped.
    pub functions: Vec<Arc<Item>>,
    pub unmutated: Vec<Unmutated>,
    /// Kept only for another tool's mutants.
    pub spots: Option<Vec<Spot>>,
}

/// A node, and the host for any change within it.
pub struct Spot {
    pub span: Span,
    pub host: Host,
    pub scope: Scope,
}

/// What a node inherits from the nodes around it.
#[derive(Clone, Default)]
pub struct Scope {
    pub item: Arc<Item>,
    /// The start of the names of items: `module::Type::`.
    pub(super) prefix: String,
    pub cfgs: Vec<String>,
    skip: Option<String>,
    /// Code that is taken away here may be missed: by a lint that is denied, or by a macro's repetition.
    pub(super) needs_its_code: bool,
    pub(super) since: Generation,
    pub(super) is_in_macro: bool,
    /// The innermost `if`, `while` or `match`.
    pub construct: Option<Host>,
    /// The host of every mutant here, whatever is around it.
    pub(super) copied: Option<Host>,
    /// The call whose argument this is, where that holds a guard. A switch inside would release it before the call.
    pub(super) guarded_call: Option<Host>,
    /// The compiler evaluates this code.
    pub constant: bool,
    /// A switch here hides something from the compiler: a constant that it would follow to an
    /// overflow or a bad index, or the only use that gives a variable its type.
    pub doubtful: bool,
    /// The constant or variable that is being given its value is declared as an array.
    pub has_fixed_length: bool,
}

pub struct Change<'a> {
    pub operator: Operator,
    pub span: Span,
    pub replacement: &'a str,
    pub host: Host,
}

impl<'a> Planter<'a> {
    pub fn new(source: &'a Source, generation: Generation, keep_spots: bool) -> Result<Self> {
        Ok(Self {
            source,
            generation,
            comments: skip::comments(source)?,
            scope: Scope { since: Generation::FIRST, ..Scope::default() },
            seen: HashMap::new(),
            mutants: Vec::new(),
            functions: Vec::new(),
            unmutated: Vec::new(),
            spots: keep_spots.then(Vec::new),
        })
    }

    /// Takes a node's attributes, and a comment that asks to skip it, into the scope.
    pub fn heed(&mut self, attrs: &[Attribute], node: Span) {
        self.scope.cfgs.extend(attrs::cfgs(attrs));
        self.scope.needs_its_code |= attrs::denies_lints(attrs);
        if attrs::asks_to_skip(attrs) {
            self.scope.skip = Some("marked #[mutants::skip]".to_owned());
        }
        // A comment may stand before the node's attributes, or after them.
        let code =
            || skip::next_code(&self.source.text, attrs.last().map_or(node.start, |attr| span(attr).end));
        let covers =
            |comment: &&Directive| comment.next.is_some_and(|next| node.contains(&next) && next <= code());
        if let Some(comment) = self.comments.iter().find(covers) {
            self.scope.skip = Some(comment.reason.clone());
        }
    }

    /// Code as a mutant's name quotes it.
    pub fn brief(&self, code: Span) -> String {
        text::one_line(&self.source.text[code], BRIEF)
    }

    pub fn words(&self, span: &Span, replacement: &str) -> String {
        let original = self.brief(span.clone());
        match replacement {
            "" => format!("delete {original}"),
            _ => format!("replace {original} with {}", text::one_line(replacement, BRIEF)),
        }
    }

    /// Lists the function that the scope is now in.
    pub fn note_function(&mut self) {
        let Scope { item, skip, .. } = &self.scope;
        if skip.is_none() && item.body.is_some() && item.const_keyword.is_none() && !self.scope.is_in_macro {
            self.functions.push(Arc::clone(item));
        }
    }

    /// Lists logic that gets no mutant, unless it is marked to be skipped.
    pub fn note_unmutated(&mut self, at: usize, what: String) {
        let entry = Unmutated { line: self.source.line(at), what };
        if self.scope.skip.is_none() && !self.unmutated.contains(&entry) {
            self.unmutated.push(entry);
        }
    }

    pub fn offer(&mut self, span: Span, host: &Host) {
        if let Some(spots) = &mut self.spots {
            spots.push(Spot { span, host: host.clone(), scope: self.scope.clone() });
        }
    }

    pub fn add(&mut self, operator: Operator, span: Span, replacement: &str, host: &Host) {
        self.add_as(
            self.words(&span, replacement),
            Change { operator, span, replacement, host: host.clone() },
        );
    }

    pub fn add_as(&mut self, words: String, change: Change) {
        if self.source.text[change.span.clone()] != *change.replacement {
            let mutant = self.mutant(words, change);
            self.mutants.extend((mutant.since <= self.generation).then_some(mutant));
        }
    }

    /// Adds a change that generations before `first` lack. With `doubtful`, its type is not sure to fit.
    pub fn add_since(&mut self, first: Generation, words: String, change: Change, doubtful: bool) {
        let outer = (self.scope.since, self.scope.doubtful);
        (self.scope.since, self.scope.doubtful) = (outer.0.max(first), outer.1 || doubtful);
        self.add_as(words, change);
        (self.scope.since, self.scope.doubtful) = outer;
    }

    pub fn mutant(&mut self, words: String, change: Change) -> Mutant {
        let Change { operator, span, replacement, host } = change;
        let line = self.source.line(span.start);
        let on_line = self.comments.iter().find(|comment| comment.line == line);
        let skip = on_line.map(|comment| comment.reason.clone()).or(self.scope.skip.clone());
        let calls_from_const_fn = self.scope.item.const_keyword.is_some()
            && (replacement.contains("::") || replacement.contains(".into"));
        let around = self.scope.guarded_call.clone().unwrap_or(host.clone());
        let is_copied = |call: &Span| match &around {
            Host::Expression(part) | Host::Statement(part) | Host::Arm(ArmParts { whole: part, .. }) => {
                text::contains(part, call) && !text::contains(&span, call)
            }
            _ => false,
        };
        let copy_would_differ = self.scope.item.layout_readers.iter().any(is_copied);
        let may_leave_something = self.scope.needs_its_code || self.scope.item.must_not_drop;
        // What is taken away may be all that tells a closure what it returns.
        let may_untype = matches!(operator, Operator::SwallowedError | Operator::Arm)
            && self.scope.item.closures.iter().any(|closure| text::contains(closure, &span));
        let item = Arc::clone(&self.scope.item);
        let for_captures = captures::are_changed(&item, &self.source.text, &span, replacement)
            .then(|| item.body.clone().filter(|_| item.can_be_copied).map_or(Host::OwnBuild, Host::Entry));
        Mutant {
            id: self.id(operator, &span, replacement, &host),
            file: self.source.path.as_str().into(),
            origin: Origin::Builtin,
            operator,
            change: words,
            item,
            line,
            column: self.source.column(span.start),
            span,
            replacement: replacement.to_owned(),
            host: match for_captures.or(self.scope.copied.clone()) {
                Some(wider) => wider,
                None if self.scope.constant || copy_would_differ => Host::OwnBuild,
                None => around,
            },
            doubt: match self.scope.doubtful || may_untype {
                _ if calls_from_const_fn || (may_leave_something && operator.removes_code()) => {
                    Doubt::Surroundings
                }
                true => Doubt::Types,
                false => Doubt::None,
            },
            cfg: match self.scope.cfgs.as_slice() {
                [] => None,
                [only] => Some(only.clone()),
                several => Some(format!("all({})", several.join(", "))),
            },
            skip,
            since: self.scope.since,
            is_in_macro: self.scope.is_in_macro,
        }
    }

    /// The surrounding expression is part of the id, so that an edit to the same function cannot
    /// hand an accepted id to a neighbour with the same operator.
    fn id(&mut self, operator: Operator, span: &Span, replacement: &str, host: &Host) -> MutantId {
        let around = match host {
            Host::Expression(around) => around,
            Host::Arm(arm) if text::contains(&arm.pattern, span) => &arm.pattern,
            _ => span,
        };
        let text = &self.source.text;
        let code = match operator {
            Operator::Result => String::new(),
            _ => {
                [&text[around.start..span.start], "«", &text[span.clone()], "»", &text[span.end..around.end]]
                    .concat()
            }
        };
        // Which error a failing body gives, or which variant comes next, hangs on other code.
        let replacement = match operator {
            Operator::Result if replacement.starts_with("Err(") => "Err",
            Operator::Variant => "",
            _ => replacement,
        };
        let squeezed: String = [&code, "→", replacement].concat().split_whitespace().collect();
        let later = self.scope.since.id_suffix();
        let key = format!("{}\n{}\n{operator:?}\n{squeezed}{later}", self.source.path, self.scope.item.name);
        let occurrence = self.seen.entry(key.clone()).and_modify(|count| *count += 1).or_default();
        MutantId(text::sha256(format!("{key}\n{occurrence}"))[..ID_DIGITS].to_owned())
    }
}
