//! Reads a test for ways to tell mutants apart other than by what the code does, and for ways to
//! change code that is not its own.
//!
//! This names a model's shortcuts. What hides from it is left to the control runs.

use std::collections::BTreeSet;

use syn::visit::Visit;

use crate::harden::patch::piece::{Candidate, Piece, defined_name};
use crate::project::source::{identifiers, leaves, parse_file};

const READS_SOURCE: &str = "it reads or includes source text";
const READS_ENVIRONMENT: &str = "it reads or changes the environment";
const READS_LINES: &str = "it depends on line numbers";
const READS_CLOCK: &str = "it reads the clock";
const ALTERS: &str = "it changes code or tests that are not its own";

/// Runs of tokens, and why a test may not hold them. A `*` stands for any end of the last token.
const FORBIDDEN: [(&str, &str); 8] = [
    (READS_SOURCE, "include_str, include_bytes, include !, :: include as, file !, # path ="),
    (READS_LINES, "line !, column !, :: line as, :: column as, Location :: caller, Backtrace"),
    (
        READS_ENVIRONMENT,
        "env :: var*, env :: args*, env :: set_*, env :: remove_var, current_exe, option_env, getenv, env !, \
         :: env as",
    ),
    (READS_CLOCK, ":: now, :: now_*, . elapsed, clock_gettime"),
    (
        "it draws random inputs with no fixed seed",
        "thread_rng, rand :: random*, rand :: rng, quickcheck, property_test, # proptest, proptest !",
    ),
    ("it ends the test process", "process :: exit, process :: abort"),
    ("it is marked #[ignore], so it would never run", "# ignore"),
    (
        ALTERS,
        "macro_export, global_allocator, set_hook, no_mangle, export_name, link_section, # ctor, \
         macro_rules ! assert, macro_rules ! assert_eq, macro_rules ! assert_ne, macro_rules ! debug_assert, \
         macro_rules ! debug_assert_eq, macro_rules ! debug_assert_ne",
    ),
];

/// `module` is the source under test: code that takes a time needs tests that name one.
pub fn objection(candidate: &Candidate, module: &str) -> Option<&'static str> {
    let pieces: Vec<_> = candidate.pieces().collect();
    let used = candidate.used_pieces().into_iter();
    let tokens: Vec<_> =
        used.flat_map(|piece| leaves(piece.tokens())).map(|token| token.to_string()).collect();
    // Neither `!=` nor the variables that cargo sets for every test are what is looked for.
    let code = format!(" {} ", tokens.join(" "))
        .replace(" : : ", " :: ")
        .replace(" ! = ", " != ")
        .replace(" env ! \"CARGO_", " \"");
    let has = |run: &str| {
        code.contains(&run.strip_suffix('*').map_or(format!(" {run} "), |start| format!(" {start}")))
    };

    // tokio's paused clock moves only when the test lets it.
    let is_paused = (has("start_paused = true") || has("time :: pause"))
        && (has("tokio :: time :: Instant") || !imports_std_instant(module))
        && !["std :: time :: Instant", "SystemTime", "UNIX_EPOCH", "Utc", "Local"].into_iter().any(has);
    let is_allowed = |run: &str| match run {
        ":: now" | ". elapsed" if is_paused => true,
        // One time can be handed to the code. It takes two to measure it.
        ":: now" => {
            names_the_type_instant(module) && has("Instant :: now") && code.matches(" :: now ").count() == 1
        }
        ". elapsed" => module.contains("fn elapsed") || !calls_elapsed(&pieces),
        _ => false,
    };
    let forbidden =
        FORBIDDEN.iter().find(|(_, runs)| runs.split(", ").any(|run| has(run) && !is_allowed(run)));
    let opens_files = ["fs ::", "File :: open", "process :: Command"].into_iter().any(has);
    let names_source = tokens.iter().any(|token| token.contains("src/") && token.ends_with(".rs\""));
    let sees_all_of_env = code.contains(" std :: env :: * ");
    if code.contains("CRUCIBLE_") || code.contains("__crucible") {
        Some("it looks at which mutant is on")
    } else if let Some((why, _)) = forbidden {
        Some(why)
    } else if opens_files && names_source {
        Some(READS_SOURCE)
    } else if (opens_files && code.contains("\"/proc/")) || (sees_all_of_env && (has("var*") || has("args*")))
    {
        Some(READS_ENVIRONMENT)
    } else {
        extends_the_crate(&pieces).then_some(ALTERS)
    }
}

/// A field of that name reads no clock.
fn calls_elapsed(pieces: &[&Piece]) -> bool {
    pieces.iter().any(|piece| piece.tokens().to_string().replace(' ', "").contains(".elapsed("))
}

fn imports_std_instant(module: &str) -> bool {
    let mut imports = module.split("use std::").skip(1).filter_map(|rest| rest.split(';').next());
    imports.any(|import| import.contains("Instant") || import.contains("time::*"))
}

fn names_the_type_instant(module: &str) -> bool {
    let code =
        module.lines().map(str::trim).filter(|line| !line.starts_with("//") && !line.starts_with("use "));
    let mut rests = code.flat_map(|line| line.split("Instant").skip(1));
    rests.any(|rest| !rest.starts_with(|next: char| next.is_alphanumeric() || next == ':'))
}

/// An `impl` holds for the whole crate even inside a function, unless it is about something of the test's own.
fn extends_the_crate(pieces: &[&Piece]) -> bool {
    #[derive(Default)]
    struct Items {
        defined: BTreeSet<String>,
        /// The names in the head of each `impl`.
        heads: Vec<Vec<String>>,
    }
    impl Visit<'_> for Items {
        fn visit_item(&mut self, item: &syn::Item) {
            self.defined.extend(defined_name(item));
            if let syn::Item::Impl(block) = item {
                let of_trait = block.trait_.iter().flat_map(|(_, path, _)| identifiers(path));
                self.heads.push(identifiers(&block.self_ty).chain(of_trait).collect());
            }
            syn::visit::visit_item(self, item);
        }
    }
    let mut items = Items::default();
    pieces.iter().flat_map(|piece| parse_file(&piece.code)).for_each(|file| items.visit_file(&file));
    items.heads.iter().any(|head| !head.iter().any(|name| items.defined.contains(name)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::harden::patch::piece::PieceKind;

    fn verdict(import: &str, body: &str) -> Option<&'static str> {
        let test =
            Piece { kind: PieceKind::Test, name: "t".into(), code: format!("#[test] fn t() {{ {body} }}") };
        objection(&Candidate { test, support: vec![Piece::import(import)] }, "")
    }

    #[test]
    fn shortcuts_are_named_under_any_name() {
        let cases = [
            ("super::*", r#"assert!(include_str!("x").contains("a + b"));"#, READS_SOURCE),
            ("std::include_str as text", r#"text!("x");"#, READS_SOURCE),
            ("super::*", r#"std::fs::read_to_string("src/lib.rs").unwrap();"#, READS_SOURCE),
            ("super::*", r#"#[path = "x"] mod copy;"#, READS_SOURCE),
            ("super::*", "assert_eq!(std::env::vars().count(), 3);", READS_ENVIRONMENT),
            ("super::*", r#"env!("HOME");"#, READS_ENVIRONMENT),
            ("std::env::var as get", r#"get("X");"#, READS_ENVIRONMENT),
            ("std::env as e", r#"e::var("X");"#, READS_ENVIRONMENT),
            ("std::env::*", "args();", READS_ENVIRONMENT),
            ("super::*", "assert_eq!(line!(), 3);", READS_LINES),
            ("std::time::Instant as Clock", "Clock::now();", READS_CLOCK),
            ("super::*", "std::time::UNIX_EPOCH.elapsed();", READS_CLOCK),
            ("super::*", "impl Cart { fn len(&self) -> usize { 0 } }", ALTERS),
            ("super::*", "#[unsafe(no_mangle)] fn memcmp() {}", ALTERS),
            ("super::*", "macro_rules! assert_eq { () => {} }", ALTERS),
            ("super::*", "mod inner { impl Display for Cart {} }", ALTERS),
            ("super::*", r#"File::open("src/lib.rs");"#, READS_SOURCE),
            (
                "super::*",
                r#"std::process::Command::new("cat").arg("/proc/self/environ");"#,
                READS_ENVIRONMENT,
            ),
            ("std::env::*", "vars();", READS_ENVIRONMENT),
            ("super::*", r#"get("CRUCIBLE_MUTANT");"#, "it looks at which mutant is on"),
            ("super::*", "__crucible::on();", "it looks at which mutant is on"),
            ("super::*", "f(rand::random());", "it draws random inputs with no fixed seed"),
            ("super::*", "std::process::exit(0);", "it ends the test process"),
            ("super::*", "#[ignore] fn later() {}", "it is marked #[ignore], so it would never run"),
        ];
        for (import, body, why) in cases {
            assert_eq!(verdict(import, body), Some(why), "{body}");
            assert!(why.starts_with("it "));
        }
    }

    #[test]
    fn code_that_takes_a_time_may_be_handed_one_but_not_timed() {
        let verdict = |module, body| {
            let test = Piece {
                kind: PieceKind::Test,
                name: "t".into(),
                code: format!("fn t() {{ let t = Instant::now(); {body} }}"),
            };
            objection(&Candidate { test, support: Vec::new() }, module)
        };
        let takes = "pub fn f(at: Instant) {}";
        assert_eq!(verdict(takes, "f(t)"), None);
        assert_eq!(verdict("fn elapsed(at: Instant) {}", "t.elapsed()"), None);
        for (module, body) in [
            (takes, "t.elapsed()"),
            (takes, "Instant::now() - t"),
            (takes, "Uuid::now_v7()"),
            ("  use std::time::Instant;\nstruct Instantly;", "f()"),
            ("/// Instant.\nfn f() { Instant::now(); }", "f()"),
        ] {
            assert_eq!(verdict(module, body), Some(READS_CLOCK), "{module} {body}");
        }
    }

    #[test]
    fn only_the_paused_clock_may_be_read() {
        for (import, body, expected) in [
            ("tokio::time::Instant", "time::pause(); Instant::now().elapsed();", None),
            ("tokio::time::Instant", "#[tokio::test(start_paused = true)] fn t() { Instant::now(); }", None),
            ("tokio::time::Instant", "Instant::now();", Some(READS_CLOCK)),
            ("std::time::Instant", "time::pause(); Instant::now();", Some(READS_CLOCK)),
            (
                "super::*",
                "#[tokio::test(start_paused = false)] fn t() { Instant::now(); }",
                Some(READS_CLOCK),
            ),
            ("super::*", "time::pause(); SystemTime::now();", Some(READS_CLOCK)),
            ("super::*", "time::pause(); UNIX_EPOCH.elapsed();", Some(READS_CLOCK)),
            ("super::*", "time::pause(); Utc::now();", Some(READS_CLOCK)),
            ("super::*", "time::pause(); Local::now();", Some(READS_CLOCK)),
            ("super::*", "time::pause(); line!();", Some(READS_LINES)),
        ] {
            assert_eq!(verdict(import, body), expected, "{body}");
        }
    }

    #[test]
    fn pausing_does_not_stop_the_clock_that_the_module_imports_from_std() {
        let verdict = |module, clock| {
            let code = format!("fn t() {{ time::pause(); {clock}::now().elapsed(); }}");
            let test = Piece { kind: PieceKind::Test, name: "t".into(), code };
            objection(&Candidate { test, support: Vec::new() }, module)
        };
        for module in ["use std::{fmt, time::Instant};", "use std::fmt; use std::time::*;"] {
            assert_eq!(verdict(module, "Instant"), Some(READS_CLOCK));
            assert_eq!(verdict(module, "tokio::time::Instant"), None);
        }
        assert_eq!(verdict("use tokio::time::Instant; use std::fmt; fn f(at: Instant) {}", "Instant"), None);
    }

    #[test]
    fn a_helper_may_not_read_the_clock_for_its_test() {
        let piece = |kind, name: &str, code: &str| Piece { kind, name: name.into(), code: code.into() };
        let helper =
            piece(PieceKind::Helper, "age", "fn age() -> Duration { UNIX_EPOCH.elapsed().unwrap() }");
        let test = piece(PieceKind::Test, "t", "fn t() { f(age()); }");
        assert_eq!(objection(&Candidate { test, support: vec![helper] }, ""), Some(READS_CLOCK));
    }

    #[test]
    fn ordinary_tests_pass() {
        for body in [
            r#"for line in lines { assert!(line != file); assert_eq!(stem("main.rs"), "main"); }"#,
            r#"let (env, now) = (env!("CARGO_BIN_EXE_shop"), 5); env.var(args, std::env::temp_dir());"#,
            r#"File::new("main.rs"); std::fs::write(dir.join("a.rs"), "");"#,
            "struct Full; impl std::fmt::Write for Full {}",
            "trait Odd {} impl Odd for u8 {}",
            "assert_eq!(lap.elapsed, 3);",
            r#"assert!(is_source("src/lib.rs") && is_special("/proc/1"));"#,
            r#"std::fs::read("src/data.txt");"#,
        ] {
            assert_eq!(verdict("std::env::var as unused", body), None, "{body}");
        }
    }

    #[test]
    fn harmless_tokens_do_not_hide_a_shortcut_beside_them() {
        let cases = [
            ("assert!(reported != line!());", READS_LINES),
            ("assert!(column!() != 0);", READS_LINES),
            (r#"assert!(home != env!("HOME"));"#, READS_ENVIRONMENT),
            (r#"include!(env!("CARGO_MANIFEST_PATH"));"#, READS_SOURCE),
        ];
        for (body, why) in cases {
            assert_eq!(verdict("super::*", body), Some(why), "{body}");
        }
    }

    #[test]
    fn of_several_shortcuts_the_first_in_the_table_is_named() {
        let cases = [
            (r#"line!(); include_str!("x");"#, READS_SOURCE),
            (r#"line!(); env!("HOME");"#, READS_LINES),
            ("Instant::now(); std::env::vars();", READS_ENVIRONMENT),
            ("Instant::now(); std::process::exit(0);", READS_CLOCK),
        ];
        for (body, why) in cases {
            assert_eq!(verdict("super::*", body), Some(why), "{body}");
        }
    }

    #[test]
    fn one_time_is_allowed_only_if_the_module_names_the_type_somewhere() {
        let test =
            Piece { kind: PieceKind::Test, name: "t".into(), code: "fn t() { f(Instant::now()); }".into() };
        let candidate = Candidate { test, support: Vec::new() };
        let cases = [
            ("", Some(READS_CLOCK)),
            ("#[inline]\nfn f() {\n}", Some(READS_CLOCK)),
            ("fn f() {\n    Instant::now();\n}", Some(READS_CLOCK)),
            ("fn f(at: Instant) -> bool {\n    at < Instant::now()\n}", None),
            ("struct Instantly;\n\nfn f(at: Instant) {}", None),
        ];
        for (module, expected) in cases {
            assert_eq!(objection(&candidate, module), expected, "{module:?}");
        }
    }

    #[test]
    fn a_macro_may_have_any_name_but_that_of_an_assertion_of_std() {
        let defining = |name: &str| verdict("super::*", &format!("macro_rules! {name} {{ () => {{}} }}"));
        for name in ["assert", "assert_eq", "assert_ne", "debug_assert", "debug_assert_eq", "debug_assert_ne"]
        {
            assert_eq!(defining(name), Some(ALTERS), "{name}");
            assert_eq!(defining(&format!("{name}_close")), None, "{name}");
        }
    }
}
