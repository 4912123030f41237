//! `ignored-tests`: a test that was switched on with no proof that it ran, or off with no reason.

use std::collections::BTreeMap;

use anyhow::Result;
use proc_macro2::TokenTree;
use quote::ToTokens;
use syn::Attribute;

use crate::audit::code::Code;
use crate::audit::history::History;
use crate::audit::{Examination, speaks_of};
use crate::project::source::items::{File, Item};
use crate::project::source::{identifiers, leaves, span};
use crate::store::Rule;

pub fn examine(history: &History, code: &Code) -> Result<Examination> {
    let mut seen = Examination { examined: code.tests().count(), ..Examination::default() };
    let files = history.parse(&history.net, code)?;
    let mut switches = None;
    for (file, test, earlier) in with_earlier_selves(&files) {
        let (place, name) = ((file.path(), test.line), &test.name);
        match (earlier.and_then(|(file, test)| Some((file, test, ignore(test)?))), ignore(test)) {
            (Some(_), None) => {
                let message =
                    format!("`{name}` is no longer ignored, and no commit since shows a run of it in CI");
                let switches = match &switches {
                    Some(known) => known,
                    None => switches.insert(switched_on(history, code)?),
                };
                seen.find(Rule::UnprovenUnignore, place, &test.path(), message).waiver =
                    history.trailer("CI-Run", switches.get(name).copied().unwrap_or(0));
            }
            (before, Some(attr))
                if !has_reason(file, test, attr)
                    && before.is_none_or(|(file, test, attr)| has_reason(file, test, attr)) =>
            {
                let place = (file.path(), file.source.line(span(attr).start));
                seen.find(
                    Rule::UnexplainedIgnore,
                    place,
                    &test.path(),
                    format!("`{name}` is ignored with no reason"),
                );
            }
            _ => {}
        }
    }
    Ok(seen.or_unjudged("there is no test"))
}

type Test<'f> = (&'f File, &'f Item);

/// Each test of the newer sides, and what it was before. It may have moved between modules or files.
fn with_earlier_selves(files: &[[Option<File>; 2]]) -> Vec<(&File, &Item, Option<Test<'_>>)> {
    fn in_file<'f>(file: &'f Option<File>, test: &Item) -> Option<Test<'f>> {
        let file = file.as_ref()?;
        Some((file, file.tests().find(|other| other.path() == test.path())?))
    }
    fn tests(file: &Option<File>) -> impl Iterator<Item = Test<'_>> {
        file.iter().flat_map(|file| file.tests().map(move |test| (file, test)))
    }
    let gone = Vec::from_iter(
        files
            .iter()
            .flat_map(|[before, after]| tests(before).filter(|(_, test)| in_file(after, test).is_none())),
    );
    let mut all = Vec::new();
    for [before, after] in files {
        for (file, test) in tests(after) {
            let is_it =
                |(_, old): &&Test| old.name == test.name || old.body.to_string() == test.body.to_string();
            all.push((file, test, in_file(before, test).or_else(|| gone.iter().find(is_it).copied())));
        }
    }
    all
}

/// By a test's name, the last step that took the `#[ignore]` from it. A run from before that proves nothing.
fn switched_on(history: &History, code: &Code) -> Result<BTreeMap<String, usize>> {
    let mut last = BTreeMap::new();
    for (place, step) in history.steps.iter().enumerate() {
        for (_, test, earlier) in with_earlier_selves(&history.parse(&step.changes, code)?) {
            if ignore(test).is_none() && earlier.is_some_and(|(_, old)| ignore(old).is_some()) {
                last.insert(test.name.clone(), place);
            }
        }
    }
    Ok(last)
}

/// One for Miri alone hides nothing from an ordinary run.
fn ignore(test: &Item) -> Option<&Attribute> {
    test.attrs.iter().find(|attr| {
        let words = Vec::from_iter(identifiers(*attr));
        attr.path().is_ident("ignore")
            || (attr.path().is_ident("cfg_attr")
                && words.contains(&"ignore".into())
                && words.get(1).is_some_and(|cfg| cfg != "miri"))
    })
}

fn has_reason(file: &File, test: &Item, attr: &Attribute) -> bool {
    let mut rest =
        leaves(attr.to_token_stream()).into_iter().skip_while(|token| token.to_string() != "ignore");
    let is_text = |token: TokenTree| matches!(token, TokenTree::Literal(text) if text.to_string().contains(char::is_alphanumeric));
    // A comment above the whole test may only say what it does.
    let says_why = speaks_of(
        &file.comments_at(test.span.start),
        "ignore ignored need require slow flaky because disabled",
    );
    rest.any(is_text)
        || says_why
        || file.comments_at(span(attr).start).lines().any(|line| !line.starts_with("///"))
}
