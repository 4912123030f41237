//! Makes one patch from those of several modules, and proves it under plain `cargo test`.
//!
//! Where two add to one file, each gets a `mod` of its own there. Side by side, an import of one could
//! change what a name means in the other's tests, and their kills would no longer be proven.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};

use super::stored;
use crate::build::Targets;
use crate::harden::patch::draft::polished;
use crate::harden::patch::piece::{Candidate, Piece, PieceKind, free_name, reindent};
use crate::harden::patch::place::{Layout, Place};
use crate::harden::patch::prelude;
use crate::harden::patch::rustfmt::Formatter;
use crate::judge::keep_working;
use crate::judge::new_tests::by_patch::{Check, Names, Patched};
use crate::mutate::{Module, MutantSet};
use crate::project::{Access, Addition};
use crate::runner::Testbed;
use crate::store::{Report, RunFolder};

const FROM_AROUND: &str = "use super::*;";
const NEW_MODULE: &str = "#[cfg(test)]\nmod ";

pub struct Combined {
    pub patch: String,
    /// The modules whose tests fail beside the others', each with what went wrong.
    pub left_out: BTreeMap<String, String>,
}

/// `parts` are the results of modules that have a patch of their own.
pub fn combine(testbed: &Testbed, set: &MutantSet, parts: &[&Report]) -> Result<Combined> {
    let all = parts.iter().map(|part| Tests::of(set, part)).collect::<Result<Vec<_>>>()?;
    let mut additions: Vec<_> = all.iter().map(|tests| tests.addition.clone()).collect();
    let mut failures = BTreeMap::new();
    let mut works = |some: &[Tests]| {
        let (laid_out, check) = prove(testbed, set, some)?;
        match check {
            Check::Passes(_) => additions = laid_out,
            Check::Fails(failure) => {
                failures.extend(some.iter().map(|tests| (tests.module.source.path.clone(), failure.clone())));
                return Ok(false);
            }
        }
        Ok(true)
    };
    let kept = if all.len() == 1 || works(&all)? { all.clone() } else { keep_working(&all, &mut works)? };
    failures.retain(|path, _| kept.iter().all(|tests| tests.module.source.path != *path));
    let is_new = |addition: &Addition| {
        addition.original.is_empty() && !set.workspace.root.join(&addition.path).exists()
    };
    let diffs = additions
        .iter()
        .filter(|_| !kept.is_empty())
        .map(|addition| stored::diff(addition, is_new(addition)));
    Ok(Combined { patch: diffs.collect(), left_out: failures })
}

/// The tests that were kept for one module.
#[derive(Clone)]
struct Tests<'a> {
    module: &'a Module,
    addition: Addition,
    names: Vec<String>,
    /// For their `mod`, if they get one.
    title: String,
    needs_surroundings: bool,
}

impl<'a> Tests<'a> {
    fn of(set: &'a MutantSet, report: &Report) -> Result<Self> {
        let module = set
            .modules
            .iter()
            .find(|module| report.module.as_ref() == Some(&module.source.path))
            .context("a patch with no module")?;
        let folder = RunFolder::open(report.run_dir.as_ref().context("a patch with no folder")?)?;
        Ok(Self {
            module,
            addition: stored::addition(&folder, &set.workspace)?,
            names: report.kept_tests().map(|test| test.name.clone()).collect(),
            title: format!(
                "{}_tests",
                module.in_crate.path.last().map_or("root", String::as_str).replace('-', "_")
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
                let by_name = prelude::imports_for(&body.code, &self.addition.original, self.at());
                let glob = self.needs_surroundings.then_some(FROM_AROUND);
                let lines = glob.into_iter().chain(by_name.iter().flat_map(|import| import.code.lines()));
                let mut import: String = lines.flat_map(|line| [indent, line, "\n"]).collect();
                import.extend((!import.is_empty()).then_some('\n'));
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

/// The additions, one for each file, and how plain `cargo test` takes them.
fn prove(testbed: &Testbed, set: &MutantSet, tests: &[Tests]) -> Result<(Vec<Addition>, Check)> {
    let (mut tests, mut titles) = (tests.to_vec(), BTreeSet::new());
    for Tests { title, addition, .. } in &mut tests {
        *title = free_name(title, |name| {
            addition.original.contains(name) || titles.contains(&(addition.path.clone(), name.to_owned()))
        });
        titles.insert((addition.path.clone(), title.clone()));
    }
    let mut additions = lay_out(testbed, &tests);
    if additions.len() < tests.len() {
        let unused: BTreeSet<_> = (Patched { testbed, set, additions: &additions, targets: &Targets::Suite }
            .build_suite()?
            .output
            .diagnostics
            .into_iter())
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
        additions = lay_out(testbed, &tests);
    }
    let names: Vec<_> = tests.iter().flat_map(|own| &own.names).map(String::as_str).collect();
    let check = Patched { testbed, set, additions: &additions, targets: &Targets::Suite }
        .check(Names::Last(&names))?;
    Ok((additions, check))
}

fn lay_out(testbed: &Testbed, tests: &[Tests]) -> Vec<Addition> {
    let mut by_file: BTreeMap<_, Vec<_>> = BTreeMap::new();
    tests.iter().for_each(|own| by_file.entry(&own.addition.path).or_default().push(own));
    let file = |mut sharing: Vec<&Tests>| {
        let mut whole = sharing[0].addition.clone();
        if sharing.len() > 1 {
            sharing.sort_by_key(|own| own.at());
            let places = sharing.chunk_by(|a, b| a.at() == b.at());
            whole.inserts = places.flat_map(|together| side_by_side(testbed, together).inserts).collect();
        }
        whole
    };
    by_file.into_values().map(file).collect()
}

fn side_by_side(testbed: &Testbed, tests: &[&Tests]) -> Addition {
    let (Addition { path, original, .. }, at) = (&tests[0].addition, tests[0].at());
    let place = Place {
        path: path.clone(),
        original: Some(original.clone()).filter(|text| !text.is_empty()),
        access: Access::Crate,
        targets: Targets::Suite,
        layout: if at < original.len() { Layout::InModule } else { Layout::TopLevel },
        at,
        imports_at: None,
        existing: Vec::new(),
    };
    let formatter = Formatter::new(testbed.builder.scratch.root(), tests[0].module, &place);
    let modules: Vec<_> = tests.iter().map(|own| own.nested(formatter.indent())).collect();
    polished(&place, &modules, &formatter)
}
