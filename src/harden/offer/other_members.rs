//! Keeps a patch green for those who test other members of the workspace than the suite does.
//!
//! cargo gives a dependency every feature that any selected member asks for. No `#[cfg]` of a test can tell which.

use anyhow::Result;
use cargo_metadata::Package;

use super::other_builds::only;
use super::proof::{Failure, Prover};
use crate::build::Features;
use crate::harden::patch::draft::Draft;
use crate::harden::patch::piece::Candidate;
use crate::judge::new_tests::by_patch::Names;
use crate::mutate::Module;
use crate::runner::cargo::{SuiteRun, features};
use crate::store::Outcome;

/// A choice of members that includes the module's package.
struct Choice<'a> {
    /// How a person makes it.
    command: String,
    others: Vec<&'a Package>,
}

/// The tests that fail under some usual choice of members. `names` are the tests' full names.
pub fn failure(prover: &Prover, tests: &[Candidate], names: &[&str]) -> Result<Option<Failure>> {
    let (module, testbed) = (prover.bench.module(), prover.trials.testbed);
    let choices = choices(module);
    if choices.is_empty() {
        return Ok(None);
    }
    let own = only(module, &module.features(&module.suite));
    let alone = features::resolved(testbed, &own, &[])?;
    let of_dependencies = |chosen: &Features, flags: &[String]| {
        let all = features::resolved(testbed, chosen, flags)?;
        anyhow::Ok(all.zip(alone.as_ref()).map(|(mut all, alone)| {
            all.retain(|package, _| alone.contains_key(package));
            all
        }))
    };
    let mut tried = vec![of_dependencies(&Features::Chosen, &[])?];
    for Choice { command, others } in choices {
        let flags = others.into_iter().map(|member| flags_for(prover, member));
        let flags = flags.collect::<Result<Vec<_>>>()?.concat();
        let resolved = if flags.is_empty() { alone.clone() } else { of_dependencies(&own, &flags)? };
        if resolved.is_some() && tried.contains(&resolved) {
            continue;
        }
        tried.push(resolved);
        prover.bench.progress.stage("Running the new tests with other members' features", None);
        if let Some(tests) = red_tests(prover, tests, names, &own, &flags)? {
            let reason = format!("it fails under {command}, where dependencies have other features");
            return Ok(Some(Failure { tests, outcome: Outcome::Flaky, reason }));
        }
    }
    Ok(None)
}

/// The package alone and the default members, unless the suite is just that.
fn choices(module: &Module) -> Vec<Choice<'_>> {
    let (workspace, name) = (&module.workspace, &module.package.name);
    let mut choices = vec![Choice { command: format!("`cargo test -p {name}`"), others: Vec::new() }];
    // In a member's folder, cargo names only that member as the default.
    let is_default =
        |member: &&Package| workspace.dir != workspace.root || workspace.default_members.contains(&member.id);
    let (own, others): (Vec<_>, Vec<_>) =
        workspace.packages.iter().filter(is_default).partition(|member| member.name == *name);
    if !own.is_empty() && !others.is_empty() {
        choices.push(Choice { command: "`cargo test` at the workspace's root".to_owned(), others });
    }
    let suite = &module.suite.packages;
    choices.retain(|Choice { others, .. }| {
        others.len() + 1 != suite.len() || others.iter().any(|member| !suite.contains(&member.name))
    });
    choices
}

/// cargo's flags that add a member with its default features.
fn flags_for(prover: &Prover, member: &Package) -> Result<Vec<String>> {
    let id = prover.trials.testbed.builder.scratch.package_id(member)?;
    let default =
        member.features.contains_key("default").then(|| format!("--features={}/default", member.name));
    Ok([format!("--package={id}")].into_iter().chain(default).collect())
}

/// The names of the tests that fail or do not compile, which are none where that is not clear.
/// Returns None if all pass, or if the project does not build this way even without them.
fn red_tests(
    prover: &Prover,
    tests: &[Candidate],
    names: &[&str],
    own: &Features,
    flags: &[String],
) -> Result<Option<Vec<String>>> {
    let draft = Draft::new(&prover.bench.place, tests);
    let patched = prover.patched(&draft.addition);
    let built = patched.build_beside(own.clone(), flags)?;
    let run =
        built.output.succeeded.then(|| patched.run_beside(&built, Names::Full(names), flags)).transpose()?;
    let empty = Draft::new(&prover.bench.place, []);
    if run.as_ref().is_some_and(SuiteRun::is_green)
        || (run.is_none()
            && !prover.patched(&empty.addition).build_beside(own.clone(), flags)?.output.succeeded)
    {
        return Ok(None);
    }
    let errors = built.output.diagnostics.iter().filter(|said| said.is_error);
    let blamed: Vec<_> = errors.filter_map(|said| draft.blamed_by(said)).collect();
    let red = tests.iter().zip(names).filter(|(test, name)| {
        run.as_ref().is_some_and(|run| run.has_failed(name))
            || blamed.iter().any(|(_, piece)| test.used_pieces().contains(&piece))
    });
    Ok(Some(red.map(|(test, _)| test.name().to_owned()).collect()))
}
