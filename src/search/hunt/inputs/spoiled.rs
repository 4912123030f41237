//! The package's own texts with one thing wrong in each. These are the inputs that a person would write for a parser.
//! Random changes find a few of them among much noise, so they are tried one by one.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashSet};

use super::corpus;
use super::scalars::tokens;
use crate::search::hunt::sample::{Outcome, Sample};
use crate::search::plan::Plan;
use crate::search::plan::makers::written;
use crate::search::plan::value::{Case, Value};

/// A shorter text is too simple to spoil, and a longer one has too many ways.
const LENGTHS: std::ops::RangeInclusive<usize> = 6..=300;
/// How many of the package's texts are tried in the place of one made-up text.
const MAX_STAND_INS: usize = 150;
const MAX_ORIGINS: usize = 16;

/// Inputs like these, with each of the package's texts in the place of their longest text.
pub fn with_known_texts(cases: &[&Case], known: &[Vec<u8>], plan: &Plan) -> Vec<Case> {
    let known = Vec::from_iter(known.iter().filter(|text| LENGTHS.contains(&text.len())).take(MAX_STAND_INS));
    let (mut places, mut all) = (BTreeSet::new(), Vec::new());
    for case in cases.iter().filter(|case| plan.probes[case.probe].template.is_none()) {
        let texts = case.nodes(plan).into_iter().filter(|(.., value)| value.bytes().is_some());
        let Some((route, _, value)) = texts.max_by_key(|(.., value)| value.bytes().map(<[u8]>::len)) else {
            continue;
        };
        if places.insert((case.probe, route.clone())) {
            all.extend(
                known.iter().filter_map(|text| Some(case.with(&route, value.with_bytes(text.to_vec())?))),
            );
        }
    }
    all
}

/// A few of these samples that between them reach all the sites that any does, each spoiled in every way.
pub fn cases(samples: &[Sample], plan: &Plan) -> Vec<Case> {
    let is_known = |value: &Value| {
        value.bytes().is_some_and(|text| LENGTHS.contains(&text.len()) && plan.familiar.has(text))
    };
    let mut origins = Vec::from_iter(samples.iter().filter(|sample| {
        matches!(sample.outcome, Outcome::Seen(_))
            && sample.case.nodes(plan).iter().any(|(.., value)| is_known(value))
    }));
    origins.sort_by_cached_key(|sample| (Reverse(sample.sites.len()), sample.case.size(plan)));
    // The maintainer's own tests get their turn, whatever a call from a signature reaches.
    let mut reached = HashSet::new();
    origins.retain(|sample| {
        let (before, is_template) = (reached.len(), plan.probes[sample.case.probe].template.is_some());
        reached.extend(sample.sites.iter().map(|(site, _)| (is_template, *site)));
        reached.len() > before
    });

    let mut cases = Vec::new();
    for Sample { case, .. } in origins.into_iter().take(MAX_ORIGINS) {
        cases.push(case.clone());
        for (route, _, value) in case.nodes(plan).into_iter().filter(|(.., value)| is_known(value)) {
            let texts = value.bytes().into_iter().flat_map(variants);
            cases.extend(texts.filter_map(|text| Some(case.with(&route, value.with_bytes(text)?))));
        }
    }
    let mut distinct = HashSet::new();
    cases.retain(|case| written::is_read(case, plan) && distinct.insert(corpus::digest(case)));
    cases
}

/// The text cut short at each token, and with each token missing or wrong.
fn variants(text: &[u8]) -> Vec<Vec<u8>> {
    let mut all = Vec::new();
    let is_padding = |at: usize| at > 0 && text[at - 1..=at] == *b"  ";
    for token in tokens(text).into_iter().filter(|token| !is_padding(token.start)) {
        let (before, own, after) = (&text[..token.start], &text[token.clone()], &text[token.end..]);
        let wrong: Vec<Vec<u8>> = match own[0] {
            b'0'..=b'9' => vec![
                b"x".repeat(own.len()),
                b"0".into(),
                [b"0", own].concat(),
                [b"-", own].concat(),
                b"99999".into(),
                b"\xff".into(),
            ],
            letter if letter.is_ascii_alphabetic() => {
                vec![
                    b"x".repeat(own.len()),
                    own.to_ascii_uppercase(),
                    own.to_ascii_lowercase(),
                    b"\xff".into(),
                ]
            }
            _ => vec![b"x".into(), own.repeat(2)],
        };
        all.extend(
            wrong.iter().map(Vec::as_slice).chain([&b""[..]]).map(|new| [before, new, after].concat()),
        );
        all.extend([token.start, token.start + 1, token.end - 1].map(|end| text[..end].to_vec()));
    }
    all.retain(|other| other != text);
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_variant_has_one_thing_wrong() {
        let all =
            BTreeSet::from_iter(variants(b"port=80").into_iter().map(|it| it.escape_ascii().to_string()));
        for cut in ["", "p", "por", "port", "port=", "port=8"] {
            assert!(all.contains(cut), "{cut}");
        }
        for wrong in ["=80", "PORT=80", "port80", "port==80", "port=xx", "port=080", "port=-80", r"port=\xff"]
        {
            assert!(all.contains(wrong), "{wrong}");
        }
        assert!(!all.contains("port=80") && !all.contains("xxxx=xx"));
    }

    #[test]
    fn a_run_of_spaces_is_spoiled_once() {
        assert_eq!(variants(b"a        b").len(), variants(b"a b").len());
    }
}
