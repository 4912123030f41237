//! `silent-errors`: a `Result` that is dropped with no log, return or stated reason.
//!
//! The compiler knows the types. With each `let _ =` blanked in the scratch copy, its lint names the results.
//! Silence clears only code that was compiled, so markers are added that always draw the same lint.

mod sites;

use std::collections::BTreeMap;

use anyhow::Result;
use sites::{Site, Writers};

use crate::audit::code::Code;
use crate::audit::{Examination, is_fatal, is_one_of};
use crate::build::Diagnostic;
use crate::project::Suite;
use crate::project::source::items::{File, Item};
use crate::project::source::last_name;
use crate::run::Job;
use crate::runner::cargo::Survey;
use crate::store::Rule;
use crate::text::{self, Span};

const LINTS: [&str; 2] = ["unused_must_use", "clippy::unused_result_ok"];
/// An unused comparison, in an item that may stand in any function.
const MARKER: &str = "const _: () = { 0 == 0; };";

pub fn examine(code: &Code, suite: &Suite, job: &Job) -> Result<Examination> {
    job.progress.stage("Running clippy", None);
    let survey = Survey::open(code.workspace, suite, job.jobs, job.progress)?;
    let ask = |edits_macros| -> Result<_> {
        let probes = Vec::from_iter(code.files().map(|unit| Probe::new(code, &unit.file, edits_macros)));
        let said = survey.lint(probes.iter().filter_map(Probe::edited).collect(), &LINTS)?;
        Ok((probes, said))
    };
    let mut seen = Examination::default();
    let (probes, said) = match ask(true) {
        // A macro may take its arguments only as they are.
        Err(error) if !is_fatal(&error) => {
            seen.problems.push(
                "NOT_READ: a macro refuses the edits of silent-errors, so a `let _ =` among the arguments of macros passes".to_owned(),
            );
            ask(false)?
        }
        answer => answer?,
    };
    probes.iter().for_each(|probe| probe.report(&said, &mut seen));
    Ok(seen.or_unjudged("no function outside the tests is compiled"))
}

/// One file, and the edits that make the compiler speak of it.
struct Probe<'f> {
    file: &'f File,
    functions: Vec<(&'f Item, Vec<Site>)>,
    blanks: Vec<Span>,
    /// By the offset at which each is inserted.
    markers: BTreeMap<usize, String>,
}

impl<'f> Probe<'f> {
    fn new(code: &Code, file: &'f File, edits_macros: bool) -> Self {
        let mut probe = Self { file, functions: Vec::new(), blanks: Vec::new(), markers: BTreeMap::new() };
        let writers = Writers::of(file);
        for function in file.items.iter().filter(|item| item.is_production()) {
            let sites = sites::of(code, file, writers, function);
            let open = || sites.iter().filter(|site| !site.is_certain);
            probe.blanks.extend(
                open().filter(|site| edits_macros || !site.is_in_macro).filter_map(|site| site.cover.clone()),
            );
            let markable =
                open().filter(|site| !site.is_in_macro && (edits_macros || !meets_a_macro(function)));
            // The first marker speaks for the function, and a statement that discards on purpose has its own.
            for (place, site) in markable.enumerate() {
                if site.cover.is_some() || file.source.text[site.span.clone()].ends_with(".ok();") {
                    probe
                        .markers
                        .insert(site.start, format!("#[cfg(all({}))] {MARKER}", site.cfgs.join(",")));
                } else if place == 0 {
                    probe.markers.insert(site.start, MARKER.to_owned());
                }
            }
            probe.functions.push((function, sites));
        }
        probe
    }

    /// Its path and new text, if it has edits.
    fn edited(&self) -> Option<(String, String)> {
        let blanks = self.blanks.iter().map(|cover| (cover.clone(), " ".repeat(cover.len())));
        let edits =
            Vec::from_iter(blanks.chain(self.markers.iter().map(|(at, code)| (*at..*at, code.clone()))));
        (!edits.is_empty())
            .then(|| (self.file.path().to_owned(), text::splice(&self.file.source.text, edits)))
    }

    /// Where an offset lies in the edited text, before any marker at that very place.
    fn moved(&self, offset: usize) -> usize {
        offset + self.markers.range(..offset).map(|(_, code)| code.len()).sum::<usize>()
    }

    fn report(&self, said: &[Diagnostic], seen: &mut Examination) {
        let (path, source) = (self.file.path(), &self.file.source);
        let places = |wanted: fn(&Diagnostic) -> bool| {
            let all = said.iter().filter(|said| wanted(said)).flat_map(|said| said.places_in(path));
            Vec::from_iter(all.filter(|place| place.primary).map(|place| place.span.clone()))
        };
        let (results, all) = (places(is_about_a_result), places(|_| true));
        // A statement holds the others that lie in its closures and blocks.
        let is_named = |site: &Site| {
            let [start, value_end, end] =
                [site.span.start, site.value_end, site.span.end].map(|at| self.moved(at));
            results.iter().any(|place| {
                text::contains(&(start..end), place) && (place.end == value_end || place.end + 2 >= end)
            })
        };
        let is_compiled = |(at, code): (&usize, &String)| {
            let start = self.moved(*at);
            all.iter().any(|place| text::contains(&(start..start + code.len()), place))
        };
        let mut left_out = Vec::new();
        for (function, sites) in &self.functions {
            let name = function.path();
            if self.markers.range(function.span.clone()).all(is_compiled) {
                seen.examined += 1;
            } else {
                left_out.push(format!("`{name}`"));
            }
            for site in sites.iter().filter(|site| site.is_certain || is_named(site)) {
                let code = text::one_line(&source.text[site.span.clone()], 80);
                seen.find(
                    Rule::DroppedResult,
                    (path, source.line(site.span.start)),
                    &format!("{name} {code}"),
                    format!("`{name}` drops an error: {code}"),
                );
            }
        }
        if !left_out.is_empty() {
            seen.problems.push(format!(
                "NOT_COMPILED: {path}: silent-errors cannot judge {}, since the build leaves code there out. If a feature turns it on, give --all-features.",
                text::clip(&left_out.join(", "), 300)
            ));
        }
    }
}

/// Whether a macro may be given the function's body.
fn meets_a_macro(function: &Item) -> bool {
    let is_built_in = |attr: &syn::Attribute| {
        is_one_of(
            &last_name(attr.path()),
            "doc cfg inline cold must_use track_caller allow expect deprecated",
        )
    };
    function.around.within.is_some() || !function.attrs.iter().all(is_built_in)
}

fn is_about_a_result(said: &Diagnostic) -> bool {
    said.lint() == Some(LINTS[1])
        || (said.lint() == Some(LINTS[0]) && said.message.contains("Result` that must be used"))
}
