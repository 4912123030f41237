//! Makes one patch from those of several modules, and proves it under plain `cargo test`.
//!
//! Where two add to one file, each gets a `mod` of its own there. Side by side, an import of one could
//! change what a name means in the other's tests, and their kills would no longer be proven.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, anyhow};

use super::draft::polished;
use super::patch;
use super::piece::{Candidate, Piece, PieceKind, free_name, reindent};
use super::place::{Layout, Place};
use super::rustfmt::Formatter;
use crate::progress::Progress;
use crate::receipt::{Report, RunFolder};
use crate::referee::{Addition, Basis, Engine, Referee, Scope, Sight, Suite, Targets};

const FROM_AROUND: &str = "use super::*;";
const NEW_MODULE: &str = "#[cfg(test)]\nmod ";

/// A module with a patch of its own.
pub struct Share<'a> {
    pub scope: &'a Scope,
    pub report: &'a mut Report,
}

/// A module whose tests fail beside the others' is left out, and loses their kills.
pub fn combine(shares: &mut [Share], jobs: usize, progress: &dyn Progress) -> Result<Option<String>> {
    let mut tests = shares.iter().map(Tests::of).collect::<Result<Vec<_>>>()?;
    let Some(first) = shares.first().map(|share| share.scope) else { return Ok(None) };
    let mut additions = vec![tests[0].addition.clone()];
    if tests.len() > 1 {
        let packages: BTreeSet<_> =
            shares.iter().flat_map(|share| share.scope.suite.packages.clone()).collect();
        let suite = Suite { packages: Vec::from_iter(packages), ..first.suite.clone() };
        let scope = Scope::of(&first.workspace, &first.module.file, suite, Basis::default())?;
        let referee = Referee::open(&scope, Engine::Rebuild, jobs, progress)?;
        referee.take_up(
            &shares.iter().flat_map(|share| share.report.excluded_tests.clone()).collect::<Vec<_>>(),
        )?;
        if let Ok(all) = prove(&referee, &tests)? {
            additions = all;
        } else {
            for (share, next) in shares[1..].iter_mut().zip(tests.split_off(1)) {
                tests.push(next);
                match prove(&referee, &tests)? {
                    Ok(more) => additions = more,
                    Err(failure) => {
                        tests.pop();
                        leave_out(share.report, &failure);
                    }
                }
            }
        }
    }
    let is_new = |addition: &Addition| {
        addition.original.is_empty() && !first.workspace.root.join(&addition.path).exists()
    };
    Ok(Some(additions.iter().map(|addition| patch::diff(addition, is_new(addition))).collect()))
}

fn leave_out(report: &mut Report, failure: &str) {
    let own = report.run_dir.clone().unwrap_or_default();
    report.withdraw_tests();
    report.abort(&anyhow!(
        "its new tests pass by themselves, but not beside the other modules', so the patch leaves them out:\n{}\n`crucible apply {}` adds them alone.",
        failure.trim_end(),
        own.display()
    ));
}

/// One module's.
#[derive(Clone)]
struct Tests {
    addition: Addition,
    names: Vec<String>,
    /// For their `mod`, if they get one.
    title: String,
    needs_surroundings: bool,
}

impl Tests {
    fn of(share: &Share) -> Result<Self> {
        let Share { scope, report } = share;
        let folder = RunFolder::open(report.run_dir.as_ref().context("a patch with no folder")?)?;
        Ok(Self {
            addition: folder.read(patch::ADDITION)?,
            names: report.kept_tests().map(|test| test.name.clone()).collect(),
            title: format!(
                "{}_tests",
                scope.module.path.last().map_or("root", String::as_str).replace('-', "_")
            ),
            needs_surroundings: true,
        })
    }

    fn at(&self) -> usize {
        self.addition.inserts.last().map_or(0, |(at, _)| *at)
    }

    /// As one `mod`, with any `extern crate` before it.
    fn nested(&self, indent: &str) -> Candidate {
        let added: String =
            self.addition.inserts.iter().map(|(_, text)| text.replace("\r\n", "\n")).collect();
        let (crates, lines): (Vec<_>, Vec<_>) =
            added.lines().partition(|line| line.starts_with("extern crate "));
        let mut body = Piece { kind: PieceKind::Helper, name: String::new(), code: lines.join("\n") };
        let own_module =
            body.code.trim_start().strip_prefix(NEW_MODULE).and_then(|rest| rest.split_once(' '));
        body.code = match own_module {
            Some((_, block)) => format!("{NEW_MODULE}{} {block}", self.title),
            None => {
                body.reroot("super", "super::super");
                let margin = if self.at() < self.addition.original.len() { "" } else { indent };
                let import = if self.needs_surroundings {
                    format!("{indent}{FROM_AROUND}\n\n")
                } else {
                    String::new()
                };
                format!(
                    "mod {} {{\n{import}{}\n}}",
                    self.title,
                    reindent(body.code.trim_matches('\n'), "", margin)
                )
            }
        };
        let import =
            |line: &str| Piece { kind: PieceKind::Import, name: String::new(), code: line.to_owned() };
        Candidate { test: body, support: crates.into_iter().map(import).collect() }
    }
}

/// The additions, one for each file, or what goes wrong with them.
fn prove(referee: &Referee, tests: &[Tests]) -> Result<Result<Vec<Addition>, String>> {
    let (mut tests, mut titles) = (tests.to_vec(), BTreeSet::new());
    for Tests { title, addition, .. } in &mut tests {
        *title = free_name(title, |name| {
            addition.original.contains(name) || titles.contains(&(addition.path.clone(), name.to_owned()))
        });
        titles.insert((addition.path.clone(), title.clone()));
    }
    let mut additions = lay_out(referee, &tests);
    if additions.len() < tests.len() {
        let unused: BTreeSet<_> = (referee.diagnose(&additions)?.into_iter())
            .filter(|diagnostic| diagnostic.lint() == Some("unused_imports"))
            .flat_map(|diagnostic| diagnostic.places)
            .map(|place| (place.file, place.span.start))
            .collect();
        for (own, addition) in tests.iter_mut().filter_map(|own| {
            additions
                .iter()
                .find(|addition| addition.path == own.addition.path)
                .map(|addition| (own, addition))
        }) {
            let text = addition.text();
            let start = text.find(&format!("mod {} {{", own.title));
            let import =
                start.and_then(|start| Some(start + text[start..].find(FROM_AROUND)? + "use ".len()));
            own.needs_surroundings =
                !import.is_some_and(|at| unused.contains(&(addition.path.clone().into(), at)));
        }
        additions = lay_out(referee, &tests);
    }
    let names: Vec<_> = tests.iter().flat_map(|own| &own.names).map(String::as_str).collect();
    Ok(referee.run_patched(&additions, &names)?.map(|_| additions))
}

fn lay_out(referee: &Referee, tests: &[Tests]) -> Vec<Addition> {
    let mut by_file: BTreeMap<_, Vec<_>> = BTreeMap::new();
    tests.iter().for_each(|own| by_file.entry(&own.addition.path).or_default().push(own));
    let file = |mut sharing: Vec<&Tests>| {
        let mut whole = sharing[0].addition.clone();
        if sharing.len() > 1 {
            sharing.sort_by_key(|own| own.at());
            let places = sharing.chunk_by(|a, b| a.at() == b.at());
            whole.inserts = places.flat_map(|together| side_by_side(referee, together).inserts).collect();
        }
        whole
    };
    by_file.into_values().map(file).collect()
}

fn side_by_side(referee: &Referee, tests: &[&Tests]) -> Addition {
    let (Addition { path, original, .. }, at) = (&tests[0].addition, tests[0].at());
    let place = Place {
        path: path.clone(),
        original: Some(original.clone()).filter(|text| !text.is_empty()),
        sight: Sight::Crate,
        targets: Targets::Suite,
        layout: if at < original.len() { Layout::InModule } else { Layout::TopLevel },
        at,
        imports_at: None,
        existing: Vec::new(),
    };
    let formatter = Formatter::new(referee, &place);
    let modules: Vec<_> = tests.iter().map(|own| own.nested(formatter.indent())).collect();
    polished(&place, &modules, &formatter)
}
