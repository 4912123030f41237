//! The gates that read the code as it is.

use crate::support::{FEES, MANIFEST, Project};

const PARSER: &str = r#"
pub fn parse(text: &str) -> Result<u32, String> { text.parse().map_err(|_| text.to_owned()) }
pub fn validate(text: &str) -> Result<(), String> { parse(text).map(drop) }
pub fn digits(text: &str) -> Vec<u32> { text.chars().filter_map(|c| c.to_digit(10)).collect() }
"#;

fn with_tests(tests: &[(&str, &str)]) -> Project {
    let helpers = "fn expect_seven(text: &str) { assert_eq!(parse(text), Ok(7)); }\nfn run(text: &str) { digits(text); }\n";
    let tests: String =
        tests.iter().map(|(name, body)| format!("#[test]\nfn {name}() {{ {body} }}\n")).collect();
    Project::with_module(&format!("{PARSER}#[cfg(test)]\nmod tests {{\nuse super::*;\n{helpers}{tests}}}"))
}

#[test]
fn hollow_tests_are_named() {
    let cases = [
        ("no-assertion", "empty", ""),
        ("no-assertion", "prints", r#"println!("{:?}", parse("7"));"#),
        ("no-assertion", "by_helper", r#"run("7");"#),
        ("no-assertion", "typed", r#"let _all: Vec<u32> = digits("7");"#),
        ("no-assertion", "named_like_a_check", r#"let _ = validate("7");"#),
        ("no-assertion", "in_a_loop", r#"for case in ["7"] { digits(case); }"#),
        ("no-assertion", "digits", r#"super::digits("7");"#),
        ("shape-only", "set_up", r#"validate("7").unwrap(); assert_ne!(digits("7").len(), 0);"#),
        ("shape-only", "ok", r#"let result = parse("7"); assert!(result.is_ok(), "{result:?}");"#),
        ("shape-only", "unwraps", r#"parse("7").unwrap();"#),
        ("shape-only", "matches", r#"assert!(matches!(parse("7"), Ok(_)));"#),
        ("shape-only", "some", r#"assert!(!digits("7").is_empty());"#),
        ("self-comparison", "itself", r#"let n = parse("7").unwrap(); assert_eq!(n, n);"#),
        ("self-comparison", "twice", r#"let expected = parse("7"); assert_eq!(parse("7"), expected);"#),
        (
            "self-comparison",
            "copy",
            r#"let text = String::new(); let all = digits(&text); assert_eq!(digits(&text), all.clone());"#,
        ),
        ("self-comparison", "constant", r#"run("7"); assert!(true);"#),
        ("self-comparison", "either", r#"let r = parse("7"); assert!(r.is_ok() || r.is_err());"#),
        ("may-not-run", "loops", r#"let all = digits("77"); for digit in &all { assert_eq!(*digit, 7); }"#),
        ("may-not-run", "every", r#"assert!(digits("77").iter().all(|digit| *digit == 7));"#),
        ("may-not-run", "if_parsed", r#"if let Ok(n) = parse("7") { assert_eq!(n, 7); }"#),
    ];
    let ran = with_tests(&cases.map(|(_, name, body)| (name, body))).audit("hollow-assertions").is("fail");
    assert_eq!(ran.findings(), cases.map(|(rule, name, _)| (rule, name)));
    assert_eq!(
        (&ran.json["findings"][0]["file"], &ran.json["findings"][0]["line"]),
        (&"src/fees.rs".into(), &11.into())
    );
}

#[test]
fn sound_tests_are_left_alone() {
    let tests = [
        ("value", r#"assert!(parse("7").is_ok()); assert_eq!(parse("7"), Ok(7));"#),
        ("by_helper", r#"expect_seven("7");"#),
        ("by_closure", r#"["7", "07"].into_iter().for_each(expect_seven);"#),
        ("by_macro", r#"other::same!(parse("7"), 7);"#),
        ("succeeds", r#"parse("7").unwrap(); validate("7").unwrap();"#),
        ("refuses", r#"assert!(parse("x").is_err());"#),
        ("accepts", r#"assert!(validate("7").is_ok());"#),
        ("by_match", r#"match parse("7") { Ok(7) => {} other => panic!("{other:?}") }"#),
        ("table", r#"for text in ["7", "07"] { assert_eq!(parse(text), Ok(7)); }"#),
        (
            "counted",
            r#"let all = digits("77"); assert!(!all.is_empty()); for digit in all { assert_eq!(digit, 7); }"#,
        ),
        (
            "unchanged",
            r#"let mut all = digits("7"); let before = all.len(); all.dedup(); assert_eq!(all.len(), before);"#,
        ),
        (
            "matched",
            r#"assert!(matches!(parse("7"), Ok(_))); if let Ok(n) = parse("7") { assert_eq!(n, 7); }"#,
        ),
        ("spaces", r#"assert_eq!(digits("1 2"), digits("12"));"#),
        ("never_panics", r#"run("\0");"#),
        ("threads", "fn shared<T: Send>() {} shared::<u32>();"),
    ];
    let ran = with_tests(&tests).audit("hollow-assertions");
    assert_eq!(ran.findings(), []);
    assert_eq!(ran.is("pass").json["gates"][0]["examined"], tests.len());
}

#[test]
fn a_dropped_result_needs_a_log_a_return_or_a_reason() {
    let function = |(name, body): (&str, &str)| format!("pub fn {name}(path: &str) {{\n    {body}\n}}\n");
    let planted = [
        ("wild", "let _ = fs::remove_file(path);"),
        ("assigned", "_ = save(path);"),
        ("dropped", "drop(save(path));"),
        ("as_option", "save(path).ok();"),
        ("named", "let _result = save(path);"),
        ("bare", "#[allow(unused_must_use)]\n{ save(path); }"),
        ("arm", "match save(path) { Ok(()) => println!(), Err(_) => {} }"),
        ("branch", "if let Err(_) = save(path) {}"),
        ("converted", "let _ = save(path).map_err(|error| format!(\"{error}\"));"),
        ("own_send", "let _ = Mailer.send(path);"),
        ("skips", "for _ in 0..2 { if let Err(_) = save(path) { continue; } println!(); }"),
        ("in_macro", "arms! { 1 => { let _ = save(path); } }"),
        ("in_block", "let _ = unsafe { std::mem::transmute::<u8, u8>(0); save(path) };"),
        ("chosen", "let _ = match path { \"\" => Ok(()), _ => save(path) };"),
        ("remote", "let socket = std::net::UdpSocket::bind(path).unwrap(); let _ = socket.send(&[]);"),
        ("nested", "[path].iter().for_each(|path| { let _ = save(path); });"),
    ];
    let sound = [
        ("explained", "// It may be gone already.\n    let _ = fs::remove_file(path);"),
        ("beside", "save(path).ok(); // only a cache"),
        ("logged", "if let Err(error) = save(path) { eprintln!(\"{error}\"); }"),
        ("inspected", "save(path).inspect_err(|error| eprintln!(\"{error}\")).ok();"),
        ("no_result", "let _ = path.len(); let _ = path.to_owned().pop();"),
        ("text", "let mut text = String::new(); let _ = write!(text, \"{path}\");"),
        ("block", "let _ = { path.len() };"),
        ("channel", "let _ = std::sync::mpsc::sync_channel(1).0.try_send(path);"),
        (
            "one_kind",
            "match save(path) { Err(e) if e.kind() == std::io::ErrorKind::NotFound => {} other => other.unwrap() }",
        ),
    ];
    let start = "#![deny(warnings)]\nuse std::{fmt::Write, fs};\nfn save(path: &str) -> std::io::Result<()> { fs::write(path, \"é\") }\n\
                 pub struct Mailer;\nimpl Mailer { pub fn send(&self, to: &str) -> std::io::Result<()> { save(to) } }\n\
                 macro_rules! arms { ($n:literal => $body:block) => { $body } }\n\
                 #[test] fn cleans_up() { let _ = save(\"\"); }\n";
    let sound = start.to_owned() + &sound.map(function).concat();
    let project = Project::with_module(&(sound.clone() + &planted.map(function).concat()));
    assert_eq!(
        project.audit("silent-errors").is("fail").findings(),
        planted.map(|(name, _)| ("dropped-result", name))
    );
    project.write("src/fees.rs", sound);
    project.audit("silent-errors").is("pass");

    // Where the project has no `send` of its own, the receiver's name decides.
    let sends = ["producer", "socket_tx", "transport_sender", "socket"].map(|name| {
        function((name, &format!("let {name} = std::sync::mpsc::channel().0; let _ = {name}.send(path);")))
    });
    project.write("src/fees.rs", sends.concat());
    assert_eq!(project.audit("silent-errors").findings(), [("dropped-result", "socket")]);
}

#[test]
fn code_that_is_not_compiled_is_named_and_not_counted() {
    let module = "use std::{fmt::Display, io::Write};
        pub fn shown(value: &dyn Display) -> String { value.to_string() }
        #[cfg(feature = \"db\")]
        pub fn save(mut file: std::fs::File, name: String) { let _ = writeln!(file, \"{name}\"); }
        pub fn partly() { #[cfg(feature = \"db\")] let _ = std::fs::remove_file(\"x\"); }";
    let project = Project::with_module(module);
    project.write("Cargo.toml", format!("{MANIFEST}[features]\ndb = []\n"));
    let ran = project.audit("silent-errors").is("pass").says("cannot judge `save`, `partly`");
    assert_eq!(ran.json["gates"][0]["examined"], 1);
    let both = ["save", "partly"].map(|name| ("dropped-result", name));
    let ran = project.audit("silent-errors --all-features").is("fail");
    assert_eq!((ran.findings(), &ran.json["gates"][0]["examined"]), (both.into(), &3.into()));

    let picky = "macro_rules! picky { (let _ = $value:expr;) => { $value } } pub fn f() -> u8 { picky!(let _ = u8::pow(1, 1);) }";
    project.write("src/fees.rs", format!("{module}\n{picky}"));
    assert_eq!(project.audit("silent-errors --all-features").says("a macro refuses").findings(), both);
}

#[test]
fn an_integration_test_cites_a_requirement_that_exists() {
    let project = Project::with_module(FEES);
    project.audit("spec-trace").is("not_run");
    project.write("crucible.toml", "specs = [\"specs/*.md\"]");
    project.audit("spec-trace").is("unjudged").says("no file fits `specs/*.md`");
    project.write("specs/fees.md", "## FEE-10: small orders pay\n\n**FEE-2.** Large ones do not.");
    project.audit("spec-trace").is("unjudged").says("no integration test");

    let tests = "/// Validates: FEE-10\n#[test]\nfn cited() {}\n\n#[test]\nfn silent() {}\n\n// Validates: FEE-2, FEE-1\n#[test]\nfn wrong() {}\n\
                 mod large {\n    //! Validates: FEE-2\n    #[test]\n    fn inherits() {}\n}";
    project.write("tests/fees.rs", tests);
    let ran = project.audit("spec-trace").is("fail").says("cites FEE-1,");
    assert_eq!(ran.findings(), [("no-requirement", "silent"), ("unknown-requirement", "wrong")]);
    project.edit("tests/fees.rs", ", FEE-1\n", "\n");
    project.edit("tests/fees.rs", "silent() {}", "silent() {\n    // Validates: FEE-10\n}");
    assert_eq!(project.audit("spec-trace").is("pass").json["gates"][0]["examined"], 4);
}
