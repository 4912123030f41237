//! `oracles`: one kind of test has one kind of blind spot, so a critical module needs several.

use std::collections::BTreeSet;

use crate::audit::code::Code;
use crate::audit::policy::{Policy, USUAL_ORACLES};
use crate::audit::scored::Scored;
use crate::audit::{Examination, is_one_of};
use crate::judge::{Kills, Tally};
use crate::project::source::identifiers;
use crate::store::Rule;
use crate::text;
use crate::text::count;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Example,
    Property,
    Contract,
    Integration,
}

const GENERATORS: &str =
    "proptest quickcheck QuickCheck bolero arbtest rand fastrand Rng thread_rng gen_range random_range";
const SNAPSHOTTERS: &str =
    "insta expect_test expect_file snapbox trycmd goldenfile assert_data_eq assert_debug_eq";

pub fn examine(scored: &Scored, code: &Code, policy: &Policy) -> Examination {
    let (mut seen, entries) = (scored.examination(), policy.entries(code.workspace));
    // Also those with no mutant, which may need a sign-off all the same.
    for module in scored.report.each_module().into_iter().map(|module| module.module) {
        let entries = entries.get(&module).map_or(&[][..], Vec::as_slice);
        if entries.iter().any(|entry| entry.sign_off) && !code.is_test_file(&module) {
            require_sign_off(&module, code, policy, &mut seen);
        }
        let Some(census) = scored.censuses.iter().find(|census| census.path == module) else { continue };
        let Some(tallies) = &census.tallies else {
            seen.cannot_judge(&format!(
                "each mutant of {module} needs a build of its own, so its tests cannot be told apart"
            ));
            continue;
        };
        seen.examined += 1;
        let wanted = entries.iter().map(|entry| entry.oracles).max().unwrap_or(USUAL_ORACLES);
        let kinds = |counts: fn(Kills) -> bool| {
            BTreeSet::from_iter(
                tallies.iter().filter(|tally| counts(tally.kills)).map(|tally| kind(code, tally)),
            )
        };
        let sure = kinds(|kills| kills == Kills::Some);
        if kinds(|kills| kills != Kills::None).len() < wanted {
            let names = Vec::from_iter(sure.iter().map(|kind| kind.name())).join(", ");
            let names = if sure.is_empty() { names } else { format!(" ({names})") };
            let message = format!(
                "its mutants are killed by {} of test{names}, and it needs {wanted}",
                count(sure.len(), "kind")
            );
            seen.find(Rule::TooFewOracles, (&module, 1), "", message);
        } else if sure.len() < wanted {
            seen.cannot_judge(&format!(
                "some tests of {module} were stopped before they showed whether they kill"
            ));
        }
    }
    seen.or_unjudged("no module has a mutant")
}

fn require_sign_off(module: &str, code: &Code, policy: &Policy, seen: &mut Examination) {
    // A module that cannot be read has been refused already.
    let Ok(text) = text::read_as_saved(&code.workspace.root.join(module)) else { return };
    let (hash, given) = (text::sha256(text), policy.sign_offs_of(code.workspace, module));
    if !given.iter().any(|entry| hash.starts_with(&entry.sha256.trim().to_lowercase())) {
        let state = given.last().map_or("nobody has signed it off".to_owned(), |entry| {
            format!("it has changed since {} signed it off", entry.by)
        });
        seen.find(Rule::SignOffDue, (module, 1), &hash, format!("{state}; its sha256 is {hash}"));
    }
}

/// A test is of one kind: the first that its tools or its name declare.
fn kind(code: &Code, tally: &Tally) -> Kind {
    let mut tools = BTreeSet::new();
    if let Some(test) = code.test_of(tally) {
        tools = code.words_of(test);
        tools.extend(test.item.around.within.clone());
        tools
            .extend(test.item.attrs.iter().filter(|attr| !attr.path().is_ident("doc")).flat_map(identifiers));
    }
    let file = tally.target.iter().filter(|target| target.is_test()).map(|target| target.name.as_str());
    let names = Vec::from_iter(file.chain(tally.test.iter().flat_map(|name| name.split("::"))));
    let is_called = |words: &[&str]| {
        names.iter().any(|name| words.contains(&name.split(['_', '-']).next().unwrap_or_default()))
    };

    if tally.target.is_none() {
        Kind::Example
    } else if tools.iter().any(|tool| is_one_of(tool, GENERATORS))
        || is_called(&["prop", "props", "property", "properties"])
    {
        Kind::Property
    } else if tools.iter().any(|tool| is_snapshot_tool(tool))
        || is_called(&["contract", "contracts", "snapshot", "snapshots", "golden"])
    {
        Kind::Contract
    } else if tally.target.as_ref().is_some_and(|target| target.is_test()) {
        Kind::Integration
    } else {
        Kind::Example
    }
}

fn is_snapshot_tool(name: &str) -> bool {
    is_one_of(name, SNAPSHOTTERS) || (name.starts_with("assert_") && name.ends_with("_snapshot"))
}

impl Kind {
    fn name(self) -> &'static str {
        match self {
            Kind::Example => "example",
            Kind::Property => "property",
            Kind::Contract => "contract or snapshot",
            Kind::Integration => "integration",
        }
    }
}
