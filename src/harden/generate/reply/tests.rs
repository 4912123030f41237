//! Replies as models and editors leave them.

use super::*;

fn parse(reply: &str) -> Parsed {
    super::parse(reply, &[])
}

const A: &str = "#[test]\nfn a() {\n    assert_eq!(f(\"}\"), 1);\n}";

fn tests_in(parsed: &Parsed) -> Vec<&str> {
    parsed
        .pieces
        .iter()
        .filter(|piece| piece.kind == PieceKind::Test)
        .map(|piece| piece.code.as_str())
        .collect()
}

#[test]
fn the_same_test_comes_out_however_it_is_wrapped() {
    let indented = reindent(A, "", "    ");
    let replies = [
        format!("```rust\n{A}\n```"),
        format!("Here's my test:\r\n\r\n```Rust\r\n{}\r\n```\r\nDone.", A.replace('\n', "\r\n")),
        format!("~~~rs\n{A}\n~~~\n```text\nfn b() {{}}\n```"),
        format!("````\n{A}\n````"),
        format!("Sure: ```rust,ignore\n{A}```"),
        format!("1. Test\n    ```rust\n{indented}\n    ```"),
        format!("```rust\n#[cfg(test)]\nmod tests {{\n    use super::*;\n{indented}\n}}\n```"),
        format!("<think>\n```rust\n#[test]\nfn draft() {{}}\n```\n</think>\n```rust\n{A}\n```"),
        format!("It's short.\n\n{A}\n\nThat's all."),
    ];
    for reply in replies {
        let parsed = parse(&reply);
        assert_eq!(
            (tests_in(&parsed), parsed.cut_short, parsed.malformed.len()),
            (vec![A], false, 0),
            "{reply}"
        );
    }
}

#[test]
fn wherever_a_reply_is_cut_its_whole_tests_remain() {
    let first = format!("```rust\n#[cfg(test)]\nmod tests {{\nuse super::*;\n{A}\n");
    let reply = format!("{first}\n#[test]\nfn b() {{\n    assert_eq!(f(\"é\"), '{{');\n");
    for end in (first.len()..reply.len()).filter(|&end| reply.is_char_boundary(end)) {
        let parsed = parse(&reply[..end]);
        assert_eq!(
            (tests_in(&parsed), parsed.cut_short, parsed.malformed.len()),
            (vec![A], true, 0),
            "{}",
            &reply[..end]
        );
    }
}

/// Some tests, and a reply that holds them as a model or an editor might leave it.
fn any_reply(dice: &mut fastrand::Rng) -> (Vec<String>, String) {
    let values = ["1", "\"}\"", "'{'", "\"é```\"", "r#\"\" #[test]\"#", "{ f(|x| [x; 2]) }", "/* } */ 2"];
    let test = |number| {
        let line = |_| format!("    assert_eq!(f({}), 0);\n", dice.choice(values).unwrap());
        format!("#[test]\nfn t{number}() {{\n{}}}", (0..3).map(line).collect::<String>())
    };
    let tests: Vec<_> = (0..4).map(test).collect();
    let mut reply = String::new();
    for block in tests.chunks(dice.usize(1..=4)) {
        let mut code = block.join(dice.choice(["\n", "\n\n", "\n\nfn helper() {}\n"]).unwrap());
        if dice.bool() {
            code = format!("#[cfg(test)]\nmod tests {{\n{}\n}}", reindent(&code, "", "    "));
        }
        let prose =
            dice.choice(["", "Here's one (of `two`:\n", "```text\nok\n```\n", "## Tests\n\n"]).unwrap();
        let (fence, label) = (
            dice.choice(["```", "````", "~~~"]).unwrap(),
            dice.choice(["rust", "Rust", "rs", "", " rust title=x", "python"]).unwrap(),
        );
        reply += &format!("{prose}{fence}{label}\n{code}\n{fence}\n");
    }
    let reply = if dice.bool() { reply.trim_end() } else { &reply };
    (tests, if dice.bool() { reply.replace('\n', "\r\n") } else { reply.to_owned() })
}

#[test]
fn any_reply_gives_its_tests_and_any_cut_gives_only_whole_ones() {
    for seed in 0..300 {
        let mut dice = fastrand::Rng::with_seed(seed);
        let (tests, reply) = any_reply(&mut dice);
        let parsed = parse(&reply);
        assert_eq!(
            (tests_in(&parsed), parsed.cut_short),
            (tests.iter().map(String::as_str).collect(), false),
            "{reply}"
        );

        let cut = &reply[..reply.floor_char_boundary(dice.usize(..reply.len()))];
        let begun = cut.matches("fn t").count();
        let parsed = parse(cut);
        let whole = tests_in(&parsed);
        assert!(whole.len() + 1 >= begun && whole.iter().eq(&tests[..whole.len()]), "{cut}");
    }
}

#[test]
fn damage_to_one_test_spares_the_others() {
    for seed in 0..300 {
        let mut dice = fastrand::Rng::with_seed(seed);
        let (tests, mut reply) = any_reply(&mut dice);
        let at = reply.find(&format!("fn t{}() {{", dice.usize(..4))).unwrap() + "fn t0() {".len();
        reply.insert_str(at, dice.choice(["(", "]", "{", " let ", "\u{0}", "'", "<|", "\\"]).unwrap());
        let parsed = parse(&reply);
        assert_eq!(
            tests.iter().filter(|test| tests_in(&parsed).contains(&test.as_str())).count(),
            3,
            "{reply}"
        );
    }
}

#[test]
fn a_syntax_error_costs_one_test() {
    let parsed = parse(&format!("```rust\n#[test]\nfn bad() {{\n    assert!((1);\n}}\n\n{A}\n```"));
    assert_eq!(tests_in(&parsed), [A]);
    assert_eq!(parsed.malformed.iter().map(|(piece, _)| piece.name.as_str()).collect::<Vec<_>>(), ["bad"]);
}

#[test]
fn each_module_keeps_its_own_helper() {
    let module = |n| format!("mod m{n} {{ fn check() {{ f({n}) }} #[test] fn t{n}() {{ check(); }} }}");
    let parsed = parse(&format!("```rust\n{}\n{}\n```", module(1), module(2)));
    assert_eq!(tests_in(&parsed), ["#[test] fn t1() { check(); }", "#[test] fn t2() { check_2(); }"]);
    assert_eq!(parsed.pieces[2].code, "fn check_2() { f(2) }");
}

#[test]
fn a_test_may_mention_the_end_of_thinking() {
    let test = A.replace('}', "</think>").replace("\n</think>", "\n}");
    assert_eq!(tests_in(&parse(&format!("```rust\n{test}\n```"))), [test]);
}

#[test]
fn a_diff_gives_its_new_tests_whether_or_not_it_applies() {
    let file = "fn f() {}\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn old() {\n        f();\n    }\n}\n";
    let added: String = reindent(A, "", "    ").lines().map(|line| format!("+{line}\n")).collect();
    let shifted = added.replacen("+    #[test]\n", "", 1) + "+    #[test]\n";
    for diff in [
        format!("@@ -1,2 +1,9 @@\n         f();\n     }}\n+\n{added} }}\n"),
        format!(" mod tests {{\n     #[test]\n{shifted}     fn old() {{\n"),
        format!("--- /dev/null\n+++ b/tests/new.rs\n@@ -0,0 +1,4 @@\n{added}"),
        format!("@@\n     misquoted();\n     }}\n{added} }}\n"),
    ] {
        let parsed = super::parse(&format!("```diff\n{diff}```"), &[file]);
        assert_eq!((tests_in(&parsed), parsed.malformed.len()), (vec![A], 0), "{diff}");
    }
}

#[test]
fn of_a_whole_file_the_code_is_set_aside_and_the_old_tests_are_left_out() {
    let file = "fn f() {}\n#[cfg(test)]\nmod tests {\n#[test] fn old() { f(); }\n}\n";
    let reply = file.replace("#[test]", &format!("{A}\n#[test]"));
    let parsed = super::parse(&format!("```rust\n{reply}```"), &[file]);
    assert_eq!((tests_in(&parsed), &parsed.aside[..]), (vec![A], &["f".to_owned()][..]));
}

#[test]
fn what_was_meant_as_a_test_is_one_or_is_listed() {
    let parsed = parse(
        "```rust\nfn forgotten() { assert!(f()); }\nfn helper() { assert!(g()); }\n#[test] fn a() { helper(); }\n\
         parses!(empty_text, \"\", 0);\nquickcheck! { fn any(n: u8) -> bool { f(n) } }\n```\n\
         ```rust\n#[test]\nfn last() {\n    assert!(",
    );
    let tests = [
        "#[test]\nfn forgotten() { assert!(f()); }",
        "#[test] fn a() { helper(); }",
        "parses!(empty_text, \"\", 0);",
    ];
    assert_eq!(tests_in(&parsed), tests);
    assert_eq!(Vec::from_iter(parsed.unusable.iter().map(|(piece, _)| piece.name.as_str())), ["any", "last"]);
}

#[test]
fn a_composed_strategy_is_a_helper() {
    let parsed = parse("```rust\nprop_compose! { fn small()(n in 0..9u8) -> u8 { n } }\n```");
    assert_eq!((parsed.pieces[0].kind, parsed.pieces[0].name.as_str()), (PieceKind::Helper, "small"));
    assert!(parsed.unusable.is_empty());
}

#[test]
fn a_diff_in_a_string_is_not_the_reply() {
    let literal = "\"\\\n@@ -1 +1,2 @@\n-a\n+b\n\"";
    let test = format!("#[test]\nfn b() {{\n    f({literal});\n}}");
    for (reply, expected) in [
        (format!("```rust\nconst DIFF: &str = {literal};\n{A}\n```"), vec![A]),
        (format!("```rust\n{test}\n{A}\n#[test]\nfn cut() {{"), vec![&test, A]),
        (format!("{test}\n{A}\n"), vec![&test, A]),
    ] {
        assert_eq!(tests_in(&parse(&reply)), expected, "{reply}");
    }
}

#[test]
fn each_module_keeps_its_own_mock() {
    let module = |n| {
        format!(
            "mod m{n} {{ struct M; impl T for M {{ const N: u8 = {n}; }} fn m() -> M {{ M }} #[test] fn t{n}() {{ m(); }} }}"
        )
    };
    let parsed = Parsed::of_code(&(module(1) + &module(2)));
    assert_eq!(
        Vec::from_iter(parsed.pieces[4..].iter().map(|piece| piece.code.as_str())),
        [
            "struct M_2;",
            "impl T for M_2 { const N: u8 = 2; }",
            "fn m_2() -> M_2 { M_2 }",
            "#[test] fn t2() { m_2(); }"
        ]
    );
}

#[test]
fn the_condition_of_a_module_stays_on_its_pieces() {
    let parsed = Parsed::of_code("#[cfg(test)] #[cfg(unix)] mod m { use a::B; #[test] fn t() {} }");
    assert_eq!(
        Vec::from_iter(parsed.pieces.iter().map(|piece| piece.code.as_str())),
        ["#[cfg(unix)]\nuse a::B;", "#[cfg(unix)]\n#[test] fn t() {}"]
    );
}
