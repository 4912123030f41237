//! All that can be said against a defect without building it.

use std::path::Path;

use anyhow::Result;

use super::proposal::Proposal;
use super::trap;
use crate::harden::patch::hunks::Diff;
use crate::harden::patch::piece::fingerprint;
use crate::mutate::{Defect, Module, Mutant, MutantId, Origin};
use crate::project::Source;
use crate::project::source::attrs;
use crate::sys::secrets;
use crate::text::{self, contains};

/// Why a defect is dropped.
pub struct Objection {
    pub reason: String,
    /// Its id, if it only lies outside the functions that this run judges.
    pub outside_id: Option<MutantId>,
}

impl From<String> for Objection {
    fn from(reason: String) -> Self {
        Self { reason, outside_id: None }
    }
}

/// The defect and its mutant, or why it is dropped. `others` are those of this round that came before it.
pub fn admit<'m>(
    module: &'m Module,
    others: impl Iterator<Item = &'m Mutant>,
    proposal: &Proposal,
) -> Result<Result<(Defect, Mutant), Objection>> {
    let source = &module.source;
    let patched = match patch(source, proposal) {
        Ok(patched) => patched,
        Err(reason) => return Ok(Err(reason.into())),
    };
    let defect = Defect::between(source, &patched, proposal.description.clone());
    let mutant = module.mutants_of(std::slice::from_ref(&defect))?.remove(0);
    let is_in_scope = module.mutants.iter().any(|own| own.item.span == mutant.item.span);
    let objection = match module.mutants.iter().chain(others).find(|other| is_same(source, &mutant, other)) {
        Some(other) if other.origin == Origin::Model => Some(format!("it repeats the defect {}", other.id)),
        Some(other) => Some(format!("it repeats the mutant {}: {}", other.id, other.change)),
        None if module.is_narrowed && !is_in_scope => {
            let reason = "it lies outside the functions that this run judges".to_owned();
            return Ok(Err(Objection { reason, outside_id: Some(defect.id) }));
        }
        // It could not be stored as it is.
        None if secrets::is_in(&defect.replacement) || secrets::was_in(&defect.replacement) => {
            Some("it holds a secret".to_owned())
        }
        None => mutant.skip.as_ref().map(|why| format!("its code is to be left alone: {why}")),
    };
    Ok(objection.map_or(Ok((defect, mutant)), |reason| Err(reason.into())))
}

/// The module with the defect in it. Changes to comments are left out, and with them any to doc examples.
fn patch(source: &Source, proposal: &Proposal) -> Result<Source, String> {
    let diff = Diff::parse(&proposal.diff);
    let is_own =
        |file: &&String| Path::new(&source.path).ends_with(file) || Path::new(file).ends_with(&source.path);
    if proposal.is_cut {
        return Err("the reply was cut off in it".to_owned());
    } else if diff.is_empty() {
        return Err("it is not a diff: no line starts with `-` or `+`".to_owned());
    } else if let Some(file) = diff.files.iter().find(|file| !is_own(file)) {
        let is_test = Path::new(file).iter().any(|part| part == "tests" || part == "tests.rs");
        return Err(format!("it touches {}: {file}", if is_test { "test code" } else { "another file" }));
    }
    let text = diff
        .without_comments()
        .apply(&source.text, &proposal.description)
        .map_err(|why| format!("it does not apply: {why}"))?;
    let patched =
        Source::parse(&source.path, text).map_err(|error| format!("it breaks the build: {error}"))?;
    let ((old_code, old_tests), (new_code, new_tests)) = (code_and_tests(source), code_and_tests(&patched));
    if old_tests != new_tests {
        Err("it touches test code".to_owned())
    } else if fingerprint(&old_code) == fingerprint(&new_code) {
        Err("it changes no code".to_owned())
    } else {
        trap::objection(&old_code, &new_code).map_or(Ok(patched), Err)
    }
}

fn code_and_tests(source: &Source) -> (String, String) {
    let tests = attrs::test_spans(&source.syntax);
    let code = text::splice(&source.text, tests.iter().map(|span| (span.clone(), "")));
    (
        code.trim_start_matches('\u{feff}').to_owned(),
        tests.into_iter().map(|span| &source.text[span]).collect(),
    )
}

fn is_same(source: &Source, defect: &Mutant, other: &Mutant) -> bool {
    let item = &defect.item.span;
    let patched = |mutant: &Mutant| {
        let within = mutant.span.start - item.start..mutant.span.end - item.start;
        fingerprint(&text::splice(&source.text[item.clone()], [(within, &mutant.replacement)]))
    };
    defect.id == other.id
        || (contains(item, &defect.span) && contains(item, &other.span) && patched(defect) == patched(other))
}
