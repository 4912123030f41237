use crate::mutate::*;
use crate::project::Source;
use crate::text;

fn mutants(code: &str) -> Vec<Mutant> {
    generate(&Source::parse("src/m.rs", code.to_owned()).unwrap(), Default::default()).unwrap().mutants
}

/// What a function's body becomes under each mutant of one operator.
fn patched(operator: Operator, body: &str) -> Vec<String> {
    let code = format!("fn f() {{{body}}}");
    let of_kind = mutants(&code).into_iter().filter(|mutant| mutant.operator == operator);
    of_kind
        .map(|mutant| text::splice(&code, [mutant.edit()]))
        .map(|code| code[8..code.len() - 1].to_owned())
        .collect()
}

#[test]
fn each_operator_makes_its_near_misses() {
    use Operator::*;
    let cases: &[(Operator, &str, &[&str])] = &[
        (Arithmetic, "a - b % c", &["a + b % c", "a - b / c"]),
        (Arithmetic, "a**b", &["a/ *b", "a+ *b"]),
        (Bit, "a & b << c", &["a | b << c", "a & b >> c"]),
        (Bit, "a as u8 >> b", &["(a as u8) << b"]),
        (Method, "a.saturating_sub(b)", &["a.saturating_add(b)", "a.wrapping_sub(b)"]),
        (Boundary, "a >= b", &["a > b"]),
        (Inversion, "a < b", &["a >= b"]),
        (Logical, "a && b", &["a || b"]),
        (Logical, "if let Some(x) = a && x {}", &[]),
        (Assignment, "a -= b", &["a += b"]),
        (Negation, "g(!a, -b, *c)", &["g(a, -b, *c)", "g(!a, b, *c)"]),
        (Condition, "if a { g() }", &["if true { g() }", "if false { g() }"]),
        (Condition, "while a { g() }", &["while false { g() }"]),
        (Literal, "0x10u8", &["0x11u8", "0xfu8"]),
        (Literal, "1_000", &["1_001", "999"]),
        (
            Literal,
            "(0, true, 'a', 1.5)",
            &["(1, true, 'a', 1.5)", "(0, false, 'a', 1.5)", "(0, true, 'b', 1.5)", "(0, true, 'a', 3.0)"],
        ),
        (Literal, r#"write!(f, "{}", "x")"#, &[r#"write!(f, "{}", "")"#]),
        (RangeEnd, "&s[a..b]", &["&s[a..=b]"]),
        (RangeEnd, "matches!(c, 'a'..='z')", &["matches!(c, 'b'..='z')", "matches!(c, 'a'..='y')"]),
        (
            Arm,
            "match a { A | B => x, _ => y }",
            &["match a {  _ => y }", "match a { B => x, _ => y }", "match a { A => x, _ => y }"],
        ),
        (Arm, "match a { A => x, None => y }", &[]),
        (
            Guard,
            "match a { A if g => x, _ => y }",
            &["match a { A if true => x, _ => y }", "match a { A if false => x, _ => y }"],
        ),
        (Statement, "g(); let x; x = h(); a.b = c;", &[" let x; x = h(); a.b = c;", "g(); let x; x = h(); "]),
        (Call, "a.trim().len()", &["a.len()"]),
        (
            Jump,
            "loop { break; continue 'a; }",
            &["loop { continue; continue 'a; }", "loop { break; break 'a; }"],
        ),
        (
            SwallowedError,
            "g()?; Err(h()?)",
            &["let _ = g(); Err(h()?)", "g()?; Ok(Default::default())", "g()?; Err(h().unwrap_or_default())"],
        ),
        (
            Method,
            "a.first().any(u8::min(b, c))",
            &["a.last().any(u8::min(b, c))", "a.first().all(u8::min(b, c))", "a.first().any(u8::max(b, c))"],
        ),
        (Entry, r#"[("a", m::a), ("f", f)]"#, &[r#"[ ("f", f)]"#, r#"[("a", m::a), ]"#]),
        (Entry, "vec![Box::new(A), Box::new(B)]", &["vec![ Box::new(B)]", "vec![Box::new(A), ]"]),
        (Entry, "let t: [F; 2] = [f, || g];", &["let t: [F; 2] = [|| g, || g];", "let t: [F; 2] = [f, f];"]),
        (Entry, r#"[("x", x), ("y", y)]; [A::B, A::C]"#, &[]),
        (
            Field,
            "#[derive(Serialize)] struct S { pub a: A, #[serde(skip)] b: B } struct T { c: C }",
            &[
                "#[derive(Serialize)] struct S { #[serde(skip)] pub a: A, #[serde(skip)] b: B } struct T { c: C }",
            ],
        ),
        (ExitCode, "exit(if n > 7 { 0 } else { n })", &["exit(if n > 7 { 1 } else { n })"]),
        (Option, "g(Some(a))", &["g(None)"]),
        (DefaultField, "S { a, b: 0, ..Default::default() }", &["S {  b: 0, ..Default::default() }"]),
        (DefaultField, "S { b: 0, ..base }; S { a }", &["S {  ..base }; S { a }"]),
        (
            Variable,
            "let (w, h) = s; g(w); w * h",
            &["let (w, h) = s; g(w); h * h", "let (w, h) = s; g(w); w * w"],
        ),
        (Variable, "let (lo, hi) = s; lo < hi", &[]),
        (Variable, "let a: u8 = 1; g(a); let b: u8 = 2; let c: i8 = 3; (c, || b)", &[]),
        (Variable, "let a: u8 = 1; let b: u8 = 2; let a = h(); b", &[]),
        (
            Variable,
            "struct S { a: A, b: B, c: A } fn g(s: &S) { h(s.a, s.b) }",
            &["struct S { a: A, b: B, c: A } fn g(s: &S) { h(s.c, s.b) }"],
        ),
        (
            Arguments,
            "let (src, dst) = s; g(1, &src, &dst); src.max(src, dst)",
            &["let (src, dst) = s; g(1, &dst, &src); src.max(src, dst)"],
        ),
        (
            Arguments,
            "fn g(a: u8, b: u8) {} g(1, 2); g(1, 1); m::g(1, 2)",
            &["fn g(a: u8, b: u8) {} g(2, 1); g(1, 1); m::g(1, 2)"],
        ),
        (ExitCode, "ExitCode::FAILURE", &["ExitCode::SUCCESS"]),
        (ExitCode, "enum Exit { A, B } Exit::A", &["enum Exit { A, B } Exit::B"]),
        (
            ExitCode,
            "const EXIT_A: u8 = A; const EXIT_B: u8 = B; EXIT_B",
            &["const EXIT_A: u8 = A; const EXIT_B: u8 = B; EXIT_A"],
        ),
    ];
    for (operator, body, expected) in cases {
        assert_eq!(patched(*operator, body), *expected, "{operator:?} of {body}");
    }
}

#[test]
fn arms_and_registrations_are_wiring_only_where_they_dispatch() {
    let code = r#"fn f() -> ! {
        t.insert("f", f); t.insert("n", n); s.serialize_field("a", &a)?;
        match name { "go" => go(), "ns" => Ok(Unit::Nano), A => a(), _ => other }
    }"#;
    let source = Source::parse("src/m.rs", code.to_owned()).unwrap();
    let wiring = mutants(code).into_iter().filter(|mutant| mutant.is_wiring(&source));
    assert_eq!(
        Vec::from_iter(wiring.map(|mutant| &code[mutant.span])),
        [r#"t.insert("f", f);"#, r#"s.serialize_field("a", &a)?;"#, r#""go" => go(),"#]
    );
}

#[test]
fn results_follow_the_return_type() {
    let cases: &[(&str, &[&str])] = &[
        ("", &["()"]),
        (
            "-> io::Result<Option<bool>>",
            &["Ok(None)", "Ok(Some(true))", "Ok(Some(false))", "Err(std::io::ErrorKind::Other.into())"],
        ),
        ("-> (u8, &str)", &["(0, \"\")"]),
        ("-> &mut T", &[]),
    ];
    for (output, expected) in cases {
        let found: Vec<_> = mutants(&format!("fn f() {output} {{ g }}"))
            .into_iter()
            .map(|mutant| mutant.replacement)
            .collect();
        assert_eq!(found, *expected, "{output}");
    }
}

#[test]
fn test_code_and_noise_are_not_mutated() {
    let code = r#"
        #[cfg(test)] mod tests { fn helper() -> u8 { 1 } }
        #[cfg(all(test, unix))] const N: u8 = 1;
        #[tokio::test] async fn t() { g(1); }
        impl T { #[cfg(test)] fn only_for_tests() -> u8 { 1 } }
        fn quiet() { log::debug!("{}", a + 1); debug_assert!(a > 1); v.reserve(a * 2); }
        fn hinted() -> ! { if a > 1 { warn!("big"); } Vec::with_capacity(a + 1).pop().expect("empty") }
    "#;
    assert_eq!(mutants(code).iter().map(|mutant| &mutant.change).collect::<Vec<_>>(), [] as [&String; 0]);
}

#[test]
fn a_projects_own_method_is_no_noise_whatever_its_name() {
    let body = "self.reserve(a - b); self.expect(c - d); if send(e - f).is_err() { warn!(); } stock.reserve(id, g - h);";
    assert_eq!(patched(Operator::Arithmetic, body).len(), 5);
}

#[test]
fn only_what_the_compiler_evaluates_needs_its_own_build() {
    let found = mutants("static T: Lazy<u8> = Lazy::new(a - b, || c - d);");
    assert_eq!(found.iter().map(|mutant| mutant.host == Host::OwnBuild).collect::<Vec<_>>(), [true, false]);
}

#[test]
fn marks_skip_what_they_stand_on() {
    let code = r#"
        #[cfg_attr(test, mutants::skip)]
        fn a() -> ! { x - y }
        /// Docs.
        // crucible: skip only for show
        #[inline]
        fn b() -> ! { x - y }
        fn c() -> ! {
            // crucible: skip: tuning
            let n = x - y;
            let m = x - y; // crucible: skip a hint
            let s = ("// crucible: skip no", x - y);
            let t = (
                // crucible: skip the first
                x - y,
                x - y,
            );
            // crucible: skip nothing follows
        }
        fn d() -> ! { x - y }
    "#;
    let arithmetic = mutants(code).into_iter().filter(|mutant| mutant.operator == Operator::Arithmetic);
    let reasons: Vec<_> = arithmetic.map(|mutant| mutant.skip.unwrap_or_default()).collect();
    assert_eq!(
        reasons,
        ["marked #[mutants::skip]", "only for show", "tuning", "a hint", "", "the first", "", ""]
    );
}

#[test]
fn a_skip_comment_needs_a_reason() {
    let source = Source::parse("src/m.rs", "fn f() {\n// crucible: skip\ng();\n}".to_owned()).unwrap();
    assert!(
        generate(&source, Default::default())
            .err()
            .unwrap()
            .to_string()
            .starts_with("src/m.rs:2: this skip comment has no reason")
    );
}

#[test]
fn cfgs_add_up_from_the_outside_in() {
    let found = mutants(r#"#[cfg(unix)] impl T { fn f() -> ! { #[cfg(feature = "x")] g(); h } }"#);
    assert_eq!(found[0].cfg.as_deref(), Some(r#"all(unix, feature = "x")"#));
}

#[test]
fn ids_are_distinct_and_outlive_edits_elsewhere() {
    let ids = |code: &str| -> Vec<_> { mutants(code).into_iter().map(|mutant| mutant.id).collect() };
    let before = ids("fn f() -> u8 { g(a - b); g(a - b); c - d }");
    let after = ids(
        "fn new() { h(); }\r\n\r\nfn f() -> u8 {\r\n x(y - z);\r\n g(a - b);\r\n g(a - b);\r\n c\r\n - d }",
    );
    assert_eq!(before.iter().collect::<std::collections::BTreeSet<_>>().len(), before.len());
    assert!(before.iter().all(|id| after.contains(id)));
}

#[test]
fn a_mutant_has_a_name_and_a_diff() {
    let code = "\u{feff}impl Add for Größe {\r\n    fn add() -> ! { ä - 1.0 }\r\n}";
    let mutant = &mutants(code)[0];
    assert_eq!(mutant.name(), "src/m.rs:2:23: replace - with + in <Größe as Add>::add");
    let expected = "@@ -1,3 +1,3 @@\n impl Add for Größe {\n-    fn add() -> ! { ä - 1.0 }\n+    fn add() -> ! { ä + 1.0 }\n }\n";
    assert_eq!(mutant.diff(code), expected);
}

#[test]
fn a_body_fails_with_an_error_that_fits_its_type() {
    let failing = |code: &str| {
        let all = mutants(code).into_iter().map(|mutant| mutant.replacement);
        String::from_iter(all.filter(|value| value.starts_with("Err(")))
    };
    for (code, expected) in [
        ("use anyhow::Result; fn f() -> Result<u8> { g() }", r#"Err(anyhow::anyhow!("xyzzy"))"#),
        ("use std::io::Error; fn f() -> Result<u8, Error> { g() }", "Err(std::io::ErrorKind::Other.into())"),
        (
            "impl T for U { type Err = String; fn f() -> Result<u8, Self::Err> { g() } }",
            "Err(Default::default())",
        ),
        ("fn f() -> Result<u8, Box<dyn Error>> { g() }", r#"Err("xyzzy".into())"#),
        (
            "fn f(n: u8) -> Result<u8, E> { if a { Err(E::new(n)) } else { Err(E::new(1)) } }",
            "Err(E::new(1))",
        ),
        ("fn f() -> Result<u8, E> { g() } fn fmt() -> io::Result<()> { g() }", ""),
    ] {
        assert_eq!(failing(code), expected, "{code}");
    }
}

#[test]
fn code_in_macros_is_found_wherever_it_stands() {
    for code in [
        "fn f() { ensure!(a < b, \"{}\", c < d); }",
        "fn f() { log_if!(a < b); }",
        "macro_rules! test_bit { () => { a < b } }",
        "fn f() { assert!(a < b, \"{}\", c < d); }",
        "fn f() { select! { biased; Some(n) = rx.recv() => { g(a < b) } _ = stop => break, } }",
        "fn f() { select! { n = rx.recv(), if a < b => n } }",
        "fn f() { json!({ \"a\": { \"b\": [a < b] } }) }",
        "fn f() { map! { 1 => a < b, 2 => c } }",
        "lazy_static! { static ref A: HashMap<K, V> = g(a < b); }",
        "cfg_if! { if #[cfg(unix)] { fn f() { a < b } } }",
        "impl S { methods! { fn f(&self) { a < b } } }",
        "macro_rules! m { ($a:expr) => { $a < b }; }",
        "macro_rules! m { ($($t:ty),*) => { $(impl<K, V> T for $t { $v fn f($($x: u8),*) { if a < b $then } })* } }",
        "macro_rules! m { () => { match n { $($p => a < b,)+ } } }",
    ] {
        let boundaries = mutants(code).into_iter().filter(|mutant| mutant.operator == Operator::Boundary);
        let patched = Vec::from_iter(boundaries.map(|mutant| text::splice(code, [mutant.edit()])));
        assert_eq!(patched, [code.replace("a < b", "a <= b")]);
    }
    for code in [
        "fn f() -> ! { (stringify!(a < b), info_span!(\"\", a < b), panic!(\"{}\", a < b)) }",
        "macro_rules! m { () => { #[test] fn t() { g(a < b) } } }",
        "impls!(A, cfg(feature = \"std\"), doc = \"Needs std.\");",
        "cases! { #[test] fn t(a in 0..9) { g(a < b) } }",
    ] {
        assert_eq!(mutants(code).len(), 0, "{code}");
    }
}

#[test]
fn each_branch_of_cfg_if_has_its_own_predicate() {
    let found = mutants("cfg_if! { if #[cfg(unix)] { fn f() { g(); } } else { fn f() { g(); } } }");
    let cfgs = Vec::from_iter(
        found.iter().filter(|mutant| mutant.operator == Operator::Result).flat_map(|mutant| &mutant.cfg),
    );
    assert_eq!(cfgs, ["all(unix)", "not(all(unix))"]);
}

#[test]
fn logic_that_gets_no_mutant_is_listed() {
    let code = "fn f() { quote!(if a { b });\nquote!(a);\nhtml! { <p> a == b </p> }; }";
    let source = Source::parse("", code.to_owned()).unwrap();
    let lines = generate(&source, Default::default()).unwrap().unmutated.into_iter().map(|place| place.line);
    assert_eq!(Vec::from_iter(lines), [1, 3]);
}

#[test]
fn a_later_generation_leaves_the_ids_of_the_first_alone() {
    let code = "fn f() -> io::Result<u8> { m!(a - b); Ok(a - b) }";
    let source = Source::parse("src/m.rs", code.to_owned()).unwrap();
    let first = generate(&source, operators::Context { generation: Generation::FIRST, ..Default::default() })
        .unwrap();
    let (old, new): (Vec<_>, Vec<_>) =
        mutants(code).into_iter().partition(|mutant| mutant.since == Generation::FIRST);
    assert_eq!(
        Vec::from_iter(old.iter().map(|mutant| &mutant.id)),
        Vec::from_iter(first.mutants.iter().map(|mutant| &mutant.id))
    );
    assert_eq!(
        Vec::from_iter(new.iter().map(|mutant| mutant.replacement.as_str())),
        ["Err(std::io::ErrorKind::Other.into())", "+"]
    );
}

#[test]
fn mutants_with_the_same_patched_text_are_one() {
    let code = "fn a() -> bool { true }\nfn b() {\n    g();\n}\nfn c() -> ! { g(); g(); h(\" \", \" \") }";
    let kept = duplicates::drop(&Source::parse("src/m.rs", code.to_owned()).unwrap(), mutants(code));
    assert_eq!(
        Vec::from_iter(kept.iter().map(|mutant| mutant.change.as_str())),
        [
            "replace the body with false",
            "replace the body with ()",
            "delete g();",
            r#"replace " " with """#,
            r#"replace " " with """#
        ]
    );
}

/// The changes in the last function of a file that is a whole workspace, each with its generation.
fn changes_in_f(code: &str) -> Vec<String> {
    let definitions = crate::project::Definitions::in_texts([code]);
    let context = operators::Context { definitions: Some(&definitions), ..Default::default() };
    let all = generate(&Source::parse("src/m.rs", code.to_owned()).unwrap(), context).unwrap().mutants;
    let own = all.into_iter().filter(|mutant| mutant.item.name == "f" && mutant.operator != Operator::Result);
    own.map(|mutant| format!("{}{}", if mutant.since.is_first() { "first: " } else { "" }, mutant.change))
        .collect()
}

#[test]
fn a_variant_of_the_workspaces_enum_becomes_the_next() {
    let code =
        "enum Access { None, Read, All(u8) } fn f() { g(a::Access::Read, Access::All, Foreign::Read) }";
    assert_eq!(changes_in_f(code), ["replace a::Access::Read with None"]);
}

#[test]
fn only_the_early_exit_of_an_if_let_is_deleted() {
    assert_eq!(patched(Operator::Statement, "if let A = a { return; }"), ["if let A = a {  }"]);
    for body in ["if a { return; }", "if let A = a { return; } else { b }"] {
        assert!(patched(Operator::Statement, body).is_empty(), "{body}");
    }
}

#[test]
fn an_earlier_generation_keeps_its_mutants() {
    let code =
        "enum E { A, B } fn f() { let _ = g(E::A); if let E::B = e { return; } if h(Some(x)) { warn!(); } }";
    let (source, definitions) =
        (Source::parse("src/m.rs", code.to_owned()).unwrap(), crate::project::Definitions::in_texts([code]));
    let count = |generation| {
        let context =
            operators::Context { generation, definitions: Some(&definitions), ..Default::default() };
        generate(&source, context).unwrap().mutants.len()
    };
    assert_eq!([Generation::FIRST, Generation::SECOND, Generation::THIRD].map(count), [1, 1, 6]);
}

#[test]
fn a_name_that_the_workspace_gives_another_meaning_is_no_noise() {
    let reserving = "fn f() { if a { stock.reserve(0); } }";
    assert!(changes_in_f(reserving).is_empty());
    assert_eq!(
        changes_in_f(&format!("impl Stock {{ fn reserve() {{}} }} {reserving}")),
        ["replace a with true", "replace a with false", "delete stock.reserve(0);", "replace 0 with 1"]
    );
    for (rules, count) in [
        ("return Err($m.into())", 2),
        ("LOG.lock().push($m)", 2),
        ("eprintln!(\"{}\", $m.trim())", 0),
        ("", 0),
    ] {
        let code =
            format!("macro_rules! error {{ ($m:expr) => {{ {rules} }} }} fn f() {{ if a {{ error!(m); }} }}");
        assert_eq!(changes_in_f(&code).len(), count, "{rules}");
    }
}

#[test]
fn a_condition_that_only_decides_on_logging_is_mutated_where_it_does_work() {
    assert!(changes_in_f("fn f() { if !quiet && start.elapsed() > LIMIT { warn!(m); } }").is_empty());
    assert_eq!(
        changes_in_f("fn f() { if !dry && !save(0) && big > 2 { warn!(m); } }"),
        ["replace !dry && !save(0) && big > 2 with false", "delete the ! of !dry", "replace 0 with 1"]
    );
}

#[test]
fn a_call_whose_result_is_discarded_is_deleted() {
    assert_eq!(changes_in_f("fn f() { let _ = done.send(n); let _ = n; }"), ["delete let _ = done.send(n);"]);
}

/// The generations of the mutants of each `a < b` in a whole workspace, and what is named as having no mutant.
fn boundaries_and_unmutated(code: &str, generation: Generation) -> (Vec<Generation>, Vec<String>) {
    let (module, _folder) = samples::module_of(&format!("{code} fn other() {{ g(); }}")).unwrap();
    let definitions = Some(module.workspace.definitions());
    let context = operators::Context { generation, files: &module.files, definitions, error_values: &[] };
    let Planted { mutants, unmutated, .. } = generate(&module.source, context).unwrap();
    let boundaries = mutants.iter().filter(|mutant| mutant.operator == Operator::Boundary);
    (boundaries.map(|mutant| mutant.since).collect(), unmutated.into_iter().map(|place| place.what).collect())
}

#[test]
fn production_code_is_told_from_the_tests_and_logging_around_it() {
    for code in [
        "macro_rules! m { ($t:ty) => { impl $t { fn f() { a < b } } #[cfg(test)] mod t { #[test] fn t() { a < b } } } }",
        "macro_rules! m { ($($t:ident)*) => { $(fn $t() { a < b } #[cfg(test)] mod $t { #[test] fn t() { a < b } })* } }",
        "const _: () = { impl Fee { fn f() { a < b } } };",
        "macro_rules! speed_test { ($i:item) => { $i } } speed_test! { fn f() { a < b } }",
        "fn f() { let y = dbg!(a < b); dbg!(a < b); }",
        "fn f() -> bool { dbg!(a < b) }",
        "fn f() { let v = unwrap_or_log!(g(a < b), \"{}\", a < b); }",
    ] {
        assert_eq!(
            boundaries_and_unmutated(code, Generation::THIRD),
            (vec![Generation::THIRD], vec![]),
            "{code}"
        );
    }
    for code in [
        "fn f() { if a < b { dbg!(g()) } }",
        "const _: () = { const fn check() -> bool { a < b } assert!(check()) };",
        "macro_rules! cfg_test { ($i:item) => { #[cfg(test)] $i } } cfg_test! { fn f() { a < b } }",
        "macro_rules! mark { ($i:item) => { #[test] $i } } macro_rules! tests { ($i:item) => { mark!($i); } }
         tests! { fn t() { a < b } } mark! { fn u() { a < b } }",
        "fn f() { g(|| log_error!(\"{}\", a < b), || warn!(\"{}\", a < b), debug_span!(a < b, \"s\")); }",
    ] {
        assert_eq!(boundaries_and_unmutated(code, Generation::THIRD), (vec![], vec![]), "{code}");
    }
}

#[test]
fn code_that_may_belong_to_a_macros_tests_is_only_named() {
    let code = "macro_rules! m { ($max:expr) => { fn f() { a < b } #[test] fn t() { f() } } } m!(100);";
    let named = ["the code beside the tests of `m!`", "the arguments of `m!`, which also writes tests"];
    assert_eq!(boundaries_and_unmutated(code, Generation::THIRD), (vec![], named.map(str::to_owned).into()));
}

#[test]
fn only_earlier_generations_mutate_the_test_branch_of_cfg_if() {
    let code = "cfg_if! { if #[cfg(test)] { fn f() { a < b } } else { fn f() { a < b } } }";
    let count = |generation| boundaries_and_unmutated(code, generation).0.len();
    assert_eq!([Generation::SECOND, Generation::THIRD].map(count), [2, 1]);
}

#[test]
fn a_use_in_a_macro_that_one_generation_leaves_out_takes_no_mutant_from_the_use_before() {
    let swaps = |statement: &str, generation| {
        let code = format!("fn f(a: u8, b: u8) -> u8 {{ let c = a * 2;\n{statement} c + b }}");
        let source = Source::parse("src/m.rs", code).unwrap();
        let all = generate(&source, operators::Context { generation, ..Default::default() }).unwrap().mutants;
        let swaps = all.into_iter().filter(|mutant| mutant.change == "replace a with b");
        Vec::from_iter(swaps.map(|mutant| (mutant.line, mutant.since, mutant.id)))
    };
    let plain = swaps("", Generation::SECOND);
    assert_eq!(plain.len(), 1);
    for statement in [
        "let v = unwrap_or_log!(g(a), \"failed\");",
        "let y = dbg!(a + 1);",
        "m! { g(a); #[test] fn t() {} }",
        "m! { g(a); #[cfg(test)] mod t { #[test] fn t() {} } }",
    ] {
        for generation in [Generation::SECOND, Generation::THIRD] {
            assert_eq!(swaps(statement, generation), plain, "{statement}");
        }
    }
    for (generation, line) in [(Generation::SECOND, 2), (Generation::THIRD, 1)] {
        let swaps = swaps("cfg_if! { if #[cfg(test)] { assert!(g(a)); } };", generation);
        assert!(matches!(swaps[..], [(at, since, _)] if (at, since) == (line, generation)), "{swaps:?}");
    }
}
