//! Infers what the tests lack against a survivor, from what they make of other changes to the same code.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Status;
use crate::mutate::{Host, Mutant, Operator, Origin};
use crate::text::contains;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Lack {
    /// No test runs the code, or none on a value for which this change matters, though they notice other changes.
    Input,
    /// Tests run the code, and notice no change to it.
    Assertion,
}

/// Returns None for a model's defect that lies where no other mutant does.
pub fn of(mutants: &[Mutant], statuses: &[Status], index: usize) -> Option<Lack> {
    if statuses[index] == Status::Unreached {
        return Some(Lack::Input);
    }
    let survivor = &mutants[index];
    let near =
        (0..mutants.len()).filter(|other| *other != index && is_about_the_same(survivor, &mutants[*other]));
    let near = Vec::from_iter(near.map(|other| statuses[other]).filter(|status| status.is_judged()));
    // A defect counts as reached with its whole function.
    let is_defect = survivor.origin == Origin::Model;
    match () {
        _ if near.contains(&Status::Killed) => Some(Lack::Input),
        _ if is_defect && near.contains(&Status::Unreached) => Some(Lack::Input),
        _ if is_defect && near.is_empty() => None,
        _ => Some(Lack::Assertion),
    }
}

/// Whether a test that notices the other would notice the survivor too, on the right input.
fn is_about_the_same(survivor: &Mutant, other: &Mutant) -> bool {
    match (survivor.operator, other.operator) {
        (_, Operator::Defect) => false,
        (Operator::Result, _) | (_, Operator::Result) => survivor.span == other.span,
        (Operator::Defect, _) => contains(&survivor.span, &other.span),
        _ => {
            contains(&other.span, &survivor.span)
                || (matches!(survivor.host, Host::Expression(_)) && survivor.host == other.host)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::mutate::samples::module_of;

    #[test]
    fn where_other_changes_are_noticed_an_input_is_missing_and_where_none_is_an_assertion() {
        let (module, _project) =
            module_of("pub fn f(n: u8, log: &mut Vec<u8>) -> u8 { log.push(n); if n < 50 { 5 } else { 0 } }")
                .unwrap();
        let find = |change: &str| {
            module.mutants.iter().position(|mutant| mutant.change.starts_with(change)).unwrap()
        };
        let (boundary, inversion, effect) =
            (find("replace < with <="), find("replace < with >"), find("delete"));
        let mut statuses = vec![Status::Survived; module.mutants.len()];
        statuses[find("replace the body")] = Status::Killed;
        assert_eq!(of(&module.mutants, &statuses, boundary), Some(Lack::Assertion));
        statuses[inversion] = Status::Killed;
        assert_eq!(of(&module.mutants, &statuses, boundary), Some(Lack::Input));
        assert_eq!(of(&module.mutants, &statuses, effect), Some(Lack::Assertion));
        statuses[effect] = Status::Unreached;
        assert_eq!(of(&module.mutants, &statuses, effect), Some(Lack::Input));
    }
}
