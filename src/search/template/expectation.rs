//! What a new test asserts, given what the drivers saw at an assertion or a failed `unwrap` of its template.

use super::driver::Record;
use super::expected::Notation;
use super::{Actual, Assertion, Template};
use crate::search::api::Api;
use crate::search::code::path;
use crate::search::plan::views::literal::is_of_the_platform;
use crate::search::shown::Shown;

/// An expectation may be this much longer than the one that it replaces.
const MAX_GROWTH: usize = 200;

/// What a test asserts where the drivers printed this for a view. None if it must not be pinned.
pub fn expectation(template: &Template, api: &Api, view: usize, text: &str) -> Option<String> {
    let notation = Notation { source: &template.text, index: &api.index };
    let Some((_, assertion)) = template.assertion(view) else {
        let (unwrap, shown) = text.split_once(' ')?;
        // The number keeps apart two failures that read alike.
        return Some(format!("{unwrap} {}", outcome(&notation, shown)?));
    };
    let Record { holds, shown } = Record::of(text);
    match assertion {
        Assertion::Dropped { .. } => match shown {
            "true" => Some("assert!(‹0›);".to_owned()),
            "false" => Some("assert!(!‹0›);".to_owned()),
            _ if shown.parse::<i32>().is_ok() => Some(format!("assert_eq!(‹0›, {shown});")),
            _ => outcome(&notation, shown),
        },
        Assertion::Outcome { .. } if !shown.is_empty() => outcome(&notation, shown),
        Assertion::Equal { expected, .. } if holds => Some(template.text[expected.clone()].to_owned()),
        _ if holds => Some(String::new()),
        Assertion::Equal { expected, model, actual } if !is_of_the_platform(shown) => {
            let is_message =
                matches!(actual, Actual::Searched(_)) || shown.starts_with("Err(") || shown.contains(": ");
            let code = notation.like(model, &Shown::parse(shown)?)?;
            let is_own = !is_message || api.wording.is_own(&code);
            Some(code).filter(|code| is_own && code.len() <= expected.len() * 3 / 2 + MAX_GROWTH)
        }
        Assertion::Truth { .. } => Some("!".to_owned()),
        _ => None,
    }
}

/// A statement about an `Option` or a `Result` that has this `Debug` text. Of an error it asserts only the kind.
fn outcome(notation: &Notation, shown: &str) -> Option<String> {
    let parsed = Shown::parse(shown);
    let inner = parsed.as_ref().and_then(|parsed| parsed.values().first().copied());
    let code = match (shown.split('(').next()?, inner) {
        ("None", _) => "assert!(‹0›.is_none());".to_owned(),
        ("Err", Some(error)) if let Some(kind) = error.io_error_kind() => {
            format!("assert_eq!(‹0›.err().unwrap().kind(), {}::{kind});", path("std::io::ErrorKind"))
        }
        ("Err", Some(error)) if let Some(variant) = notation.variant(error) => {
            format!("assert!(matches!(‹0›, Err({})));", variant.pattern())
        }
        ("Err", _) => "assert!(‹0›.is_err());".to_owned(),
        ("Ok" | "Some", Some(Shown::Word(word))) if word.parse::<i32>().is_ok() => {
            format!("assert_eq!(‹0›.unwrap(), {word});")
        }
        ("Ok", _) => "assert!(‹0›.is_ok());".to_owned(),
        ("Some", _) => "assert!(‹0›.is_some());".to_owned(),
        _ => return None,
    };
    Some(code)
}
