//! From a test's text to the text of one that is grown from it.

use std::collections::BTreeMap;

use super::*;
use crate::search::api::{Api, Guard, Wording};
use crate::search::samples;

const CRATE: &str = "pub enum Level { Low, High } pub enum Fault { Empty, TooLong(usize) }";

fn templates(test: &str, helper: &str) -> Vec<Template> {
    let at_hand = Vec::from_iter((!helper.is_empty()).then(|| helper.to_owned()));
    let example = Example { test: format!("#[test]\nfn t() {{\n{test}\n}}"), support: Vec::new(), at_hand };
    all_of(&[example], &samples::index(CRATE))
}

fn text(text: &str) -> Value {
    Value::Text(text.to_owned())
}

/// The body on one line, where some values are changed and the drivers printed `seen` for some views. The last is asserted.
fn grown(template: &Template, changes: &[(usize, Value)], seen: &[(usize, &str)]) -> Option<String> {
    let api = Api::new(samples::index(CRATE), &BTreeMap::new(), Wording::default(), Guard::Watch);
    let mut values = template.seeds[0].clone();
    changes.iter().for_each(|(at, value)| values[*at] = value.clone());
    let printed = |view| Some(seen.iter().find(|(other, _)| *other == view)?.1);
    let filled = Rewriter { template, values: &values, api: &api, seen: &printed }.filled(seen.last()?.0)?;
    Some(crate::search::code::short(&filled.statements()).split_whitespace().collect::<Vec<_>>().join(" "))
}

#[test]
fn assertions_that_differ_in_their_literals_are_one_template() {
    let all = templates(
        r#"assert_eq!(f("a", 1), 2); assert_eq!(f("b", 3), 4, "why"); assert!(g(Level::Low));"#,
        "",
    );
    let seeds: Vec<_> = all.iter().map(|template| template.seeds.clone()).collect();
    let on = Value::Bool(true);
    assert_eq!(
        seeds,
        [
            vec![vec![text("a"), Value::Int(1), on.clone()], vec![text("b"), Value::Int(3), on.clone()]],
            vec![vec![Value::Int(0), on]]
        ]
    );
    assert_eq!(grown(&all[1], &[(0, Value::Int(1))], &[(1, "x")]).unwrap(), "assert!(!g(Level::High));");
}

#[test]
fn each_row_of_a_table_is_a_seed() {
    let test = r#"let cases = [("a", 1), ("b", 2)];
        for (input, expected) in cases.iter() { assert_eq!(f(input), *expected, "{input}"); }"#;
    let [template] = &templates(test, "")[..] else { panic!("not one template") };
    assert_eq!(Vec::from_iter(template.seeds.iter().map(|seed| seed[0].clone())), [text("a"), text("b")]);
    assert_eq!(
        grown(template, &[(0, text("c"))], &[(1, "x7")]).unwrap(),
        r#"let input = "c"; assert_eq!(f(input), 7);"#
    );
}

#[test]
fn a_result_is_written_in_the_notation_of_the_old_one() {
    for (model, shown, written) in [
        ("0o644", "493", Some("0o755")),
        (r#""a".as_bytes()"#, "[104, 105]", Some(r#""hi".as_bytes()"#)),
        (r#"Some(String::from("a"))"#, r#"Some("b\n")"#, Some(r#"Some(String::from("b\n"))"#)),
        (r#"vec![("a", 1)]"#, r#"[("b", 2), ("c", -3)]"#, Some(r#"vec![("b", 2), ("c", -3)]"#)),
        ("P { y: 1, x: 2.0 }", "P { x: 0.5, y: 4 }", Some("P { y: 4, x: 0.5 }")),
        ("Ok(1)", "Err(TooLong(9))", Some("Err(Fault::TooLong(9))")),
        ("json!([1])", r#"Object {"a": Null}"#, Some(r#"json!({ "a": null })"#)),
        ("1.5", "0.8414709848078965", None),
        ("Version::new(1, 2)", "Version { major: 1, minor: 3 }", None),
        ("Ok(1)", "Err(ParseIntError { kind: Empty })", None),
    ] {
        let all = templates(&format!("assert_eq!({model}, f(x));"), "");
        let expected = written.map(|code| format!("assert_eq!({code}, f(x));"));
        assert_eq!(grown(&all[0], &[], &[(1, &format!("x{shown}"))]), expected, "{model}");
    }
}

#[test]
fn the_argument_that_a_helper_compares_with_is_the_expectation() {
    let helper = "fn check(input: &str, output: &str) { assert_eq!(String::from(output), run(input)); }";
    let all = templates(r#"check("a", "b");"#, helper);
    assert_eq!(all[0].seeds, [[text("a"), Value::Bool(true)]]);
    assert_eq!(grown(&all[0], &[(0, text("c"))], &[(1, r#"x"d""#)]).unwrap(), r#"check("c", "d");"#);
}

#[test]
fn a_test_ends_at_the_unwrap_that_fails_and_asserts_the_kind_of_the_error() {
    let test = r#"let mut reader = open("a"); let limit = 3; // As the docs say.
        { let first = reader.next().unwrap(); assert_eq!(first.size(), 1); }
        let second = reader.next().unwrap(); assert!(second.fits(limit));"#;
    let all = templates(test, "");
    for (error, assertion) in [
        ("Kind(InvalidData)", "assert_eq!(reader.next().err().unwrap().kind(), ErrorKind::InvalidData);"),
        ("TooLong(9)", "assert!(matches!(reader.next(), Err(Fault::TooLong(..))));"),
        ("a message, in words", "assert!(reader.next().is_err());"),
    ] {
        assert_eq!(
            grown(&all[0], &[(2, Value::Bool(false))], &[(0, &format!("1 Err({error})"))]).unwrap(),
            format!(r#"let mut reader = open("a"); reader.next().unwrap(); {assertion}"#)
        );
    }
}

#[test]
fn what_is_nearer_to_the_authors_values_is_simpler() {
    let all = templates(r#"let mut a = f("size=10;mode=7"); a.step(); assert!(a.is_fine());"#, "");
    let spoiled = [text("size=1?;mode=?"), Value::Bool(true), Value::Bool(true)];
    let simpler = all[0].with(&spoiled).simpler(2);
    assert!(simpler.iter().any(|values| values[0] == text("size=10;mode=?")), "{simpler:?}");
    assert!(simpler.iter().any(|values| values[1] == Value::Bool(false)));
    assert!(simpler.iter().all(|values| values[2] == Value::Bool(true)));
}

#[test]
fn a_test_does_not_end_with_a_loop_whose_flag_it_has_yet_to_check() {
    let test = "let mut found = false; for n in f(1) { assert_eq!(n, g(n)); found = true; } assert!(found);";
    let template = &templates(test, "")[0];
    assert_eq!([1, 2].map(|view| template.with(&template.seeds[0]).is_readable(view)), [false, true]);
}

#[test]
fn messages_formats_addresses_and_lengths_are_no_holes() {
    let test = r#"let socket = Listener::bind("127.0.0.1:0").expect("a port"); let buffer = [0; 4];
        assert_eq!(socket.send(format!("{}", 7), buffer), 1);"#;
    assert_eq!(templates(test, "")[0].seeds, [[Value::Int(7), Value::Bool(true)]]);
}

#[test]
fn attributes_paths_comments_and_tail_expressions_do_no_harm() {
    for (test, written) in [
        ("#![allow(unused)] assert_eq!(f(P { x: 1 }), 2)", "#![allow(unused)] assert_eq!(f(P { x: 1 }), 3);"),
        ("{ /* later */ } // 1 → 2\n pretty::assert_eq!(f(\"é\"), 2);", "pretty::assert_eq!(f(\"é\"), 3);"),
        (
            "#[cfg(unix)] { set_up(); } assert_eq!(f(1), 2);",
            "#[cfg(unix)] { set_up(); } assert_eq!(f(1), 3);",
        ),
    ] {
        let all = templates(test, "");
        assert_eq!(grown(&all[0], &[], &[(1, "x3")]).unwrap(), written);
        let (drivers, _) = Instrumented { template: &all[0] }.code(0, |_| true, |_| true);
        assert!(syn::parse_file(&drivers).is_ok() && drivers.contains(" record_assert_eq!"), "{drivers}");
    }
}

#[test]
fn a_test_still_cleans_up_and_one_that_sets_a_variable_is_no_template() {
    let test = "let path = made(); assert_eq!(f(&path), 1); assert_eq!(g(&path), 2); fs::remove_file(path).unwrap();";
    assert_eq!(
        grown(&templates(test, "")[0], &[], &[(1, "=")]).unwrap(),
        "let path = made(); assert_eq!(f(&path), 1); fs::remove_file(path).unwrap();"
    );
    assert!(templates(r#"env::set_var("MODE", "x"); assert_eq!(f(1), 2);"#, "").is_empty());
}

#[test]
fn a_binding_stays_where_the_failing_statement_uses_it_and_would_hide_it() {
    let all = templates(
        r#"let reader = open("a"); let reader = reader.next().unwrap(); assert!(reader.is_done());"#,
        "",
    );
    assert_eq!(
        grown(&all[0], &[(0, text(""))], &[(0, "0 None")]).unwrap(),
        r#"let reader = open(""); assert!(reader.next().is_none());"#
    );
}
