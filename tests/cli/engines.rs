//! The central claim: the switched build gives the verdicts of patching and plain `cargo test`.

use crate::support::{MANIFEST, Project, Ran};

/// The reference cannot tell unreached from survived, and may see a failure before it sees a hang.
pub fn verdicts(ran: &Ran) -> Vec<(&str, &str)> {
    let coarse = |status| match status {
        "unreached" => "survived",
        "timeout" => "killed",
        other => other,
    };
    ran.column("mutants", "name")
        .into_iter()
        .zip(ran.column("mutants", "status").into_iter().map(coarse))
        .collect()
}

pub fn agreed(module: &str) -> Ran {
    agreed_in(&Project::with_module(module))
}

fn agreed_in(project: &Project) -> Ran {
    let module = project.read("src/fees.rs");
    let switched = project.run("score -v --json --no-doctests --module src/fees.rs").exits(0);
    let rebuilt = project.run("score --json --no-doctests --module src/fees.rs --engine rebuild").exits(0);
    assert_eq!(verdicts(&switched), verdicts(&rebuilt), "{module}");
    assert!(!switched.stderr.contains("the tests fail when all mutants"), "{}", switched.stderr);
    switched
}

#[test]
#[ignore = "slow"]
fn on_arms_precedence_and_places() {
    let ran = agreed(
        r#"
        pub fn class(c: char, strict: bool) -> &'static [u8] {
            match c {
                'a'..='f' | 'x' if strict => b"l",
                '0'..='9' => b"d",
                _ => b"",
            }
        }
        pub fn either(a: bool, b: bool, c: bool) -> bool { a || b && c }
        pub fn bump(cells: &mut [i8; 2]) { match cells[1] { ref mut cell => *cell -= 1 } }
        #[test]
        fn t() {
            assert_eq!([class('a', true), class('x', true), class('9', true)], [b"l", b"l", b"d"]);
            assert!(either(true, false, false));
            let mut cells = [5, 5];
            bump(&mut cells);
            assert_eq!(cells, [5, 4]);
        }
        "#,
    );
    assert_eq!(ran.mutant("replace 'f' with 'e'")["status"], "survived");
    assert_eq!(ran.mutant("replace 1 with 2 in bump")["status"], "unviable");
}

#[test]
#[ignore = "slow"]
fn on_code_that_compiles_only_beside_the_original() {
    let ran = agreed(
        r#"
        pub fn share(n: u8) -> [u8; 1] { let parts = 1; [n / parts] }
        pub fn any() -> &'static bool { let mut v = Vec::new(); v.push('a'); if v.is_empty() { &false } else { &true } }
        #[deny(unused_variables)]
        pub const fn same(n: u8) -> u8 { n }
        #[test]
        fn t() { assert_eq!((share(3), any(), same(2)), ([3], &true, 2)); }
        "#,
    );
    for words in ["replace 1 with 0 in share", "delete v.push('a');", "the body with 0 in same"] {
        assert_eq!(ran.mutant(words)["status"], "unviable", "{words}");
    }
}

#[test]
#[ignore = "slow"]
fn a_move_in_a_loop_costs_only_the_deleted_assignments_a_copy_of_the_function() {
    let ran = agreed(
        r#"
        pub fn split(text: &str) -> Vec<String> {
            let (mut all, mut word): (Vec<String>, String) = (Vec::new(), String::new());
            for letter in text.chars() {
                if letter == ' ' && word.len() > 1 {
                    all.push(word);
                    word = String::new();
                } else if letter == ',' {
                    all.insert(0, word);
                    word = String::new();
                } else {
                    word.push(letter);
                }
            }
            all
        }
        #[test] fn t() { assert_eq!(split("ab c,"), ["c", "ab"]); }
        "#,
    );
    assert_eq!(ran.mutant("delete word = ")["status"], "unviable");
    let bodies =
        ran.column("mutants", "operator").into_iter().filter(|operator| *operator == "result").count();
    assert!(ran.stderr.contains(&format!("copies of a function's body: {bodies}\n")), "{}", ran.stderr);
}

#[test]
#[ignore = "slow"]
fn on_guards_that_live_through_a_branch_and_on_coercions() {
    let ran = agreed(
        r#"
        use std::cell::RefCell;
        pub fn held(cell: &RefCell<Vec<u8>>, skip: bool) -> bool {
            if skip { false } else if let Some(_) = cell.borrow().first().copied() { cell.try_borrow_mut().is_err() } else { false }
        }
        pub fn yes(line: &String) -> bool { match line.trim() { "y" => true, _ => false } }
        #[test]
        fn t() { assert!(held(&RefCell::new(vec![1]), false) && yes(&" y".into())); }
        "#,
    );
    assert_eq!(ran.mutant("delete .trim()")["status"], "unviable");
}

#[test]
#[ignore = "slow"]
fn on_a_mutant_that_is_only_slower() {
    let ran = agreed(
        "// crucible: skip not the point
        fn prime(n: u64, fits: fn(u64, u64) -> bool) -> bool { (2..n).take_while(|&i| fits(i, n)).all(|i| n % i != 0) }
        // crucible: skip not the point
        pub fn is_prime(n: u64) -> bool { prime(n, fits) }
        fn fits(i: u64, n: u64) -> bool { i * i <= n }
        #[test]
        fn t() { assert!(is_prime(15_485_863)); }",
    );
    assert_eq!(ran.mutant("replace * with +")["status"], "survived");
}

#[test]
#[ignore = "slow"]
fn on_an_exit_that_hides_another_tests_failure() {
    let ran = agreed(
        r#"
        pub fn is_done(left: u8) -> bool { left == 0 }
        // crucible: skip not the point
        pub fn step(left: u8) { if is_done(left) { std::process::exit(if left > 5 { 3 } else { 0 }) } }
        pub fn far() -> u8 { 0 }
        #[test] fn a() { assert!(!is_done(1)); }
        #[test] fn b() { std::thread::sleep(std::time::Duration::from_millis(60)); step(1); }
        #[test] fn c() { if far() > 0 { std::process::exit(3) } }
        "#,
    );
    assert_eq!(
        [&ran.mutant("== with !=")["status"], &ran.mutant("with 1 in far")["status"]],
        ["survived", "killed"]
    );
}

#[test]
#[ignore = "slow"]
fn on_a_stack_that_only_the_switch_overflows() {
    let ran = agreed(
        r#"
        pub fn depth() -> usize { 1 }
        pub fn ends(left: usize) -> bool { left == 0 }
        pub fn dig(left: usize) { if ends(left) { return } std::hint::black_box(([0u8; 40_000].is_empty(), true)); dig(left.wrapping_sub(ONE)) }
        // crucible: skip not the point
        const ONE: usize = 1;
        #[test] fn t() { dig(depth() * 15); }
        "#,
    );
    assert_eq!(ran.mutant("the body with false in ends")["status"], "killed");
}

#[test]
#[ignore = "slow"]
fn an_overflow_in_a_doctest_is_judged_without_the_switch() {
    let project = Project::with_module(
        "/// ```\n/// shop::fees::dig(3);\n/// ```
        pub fn dig(left: usize) { if left > 0 { dig(left.saturating_sub(1)) } }",
    );
    let ran = project.run("score -v --json --module src/fees.rs").exits(0);
    assert_eq!(ran.mutant("> with >=")["status"], "killed");
    assert!(ran.stderr.lines().any(|line| line.contains("own build:") && line.contains("> with >=")));
}

#[test]
#[ignore = "slow"]
fn on_constants_and_types_that_need_a_copy_of_the_function() {
    let ran = agreed(
        r#"
        pub fn hours(days: u8) -> u8 { const DAY: u8 = 4 * 6; match days { DAY => 0, _ => days * DAY } }
        pub fn total(list: &[u8]) -> u8 { let all = list.iter().rev(); all.sum() }
        #[test]
        fn t() { assert_eq!((hours(2), total(&[1, 2])), (48, 3)); }
        "#,
    );
    assert_eq!(
        [&ran.mutant("* with + in hours::DAY")["status"], &ran.mutant("delete .rev()")["status"]],
        ["killed", "survived"]
    );
    assert!(!ran.had_stage("one by one"), "{}", ran.stderr);
}

#[test]
#[ignore = "slow"]
fn on_a_loop_that_goes_in_circles_until_something_else_lets_it_out() {
    let ran = agreed(
        r#"
        pub fn wait(is_over: &mut dyn FnMut() -> bool) { while !is_over() { rest(); } }
        // crucible: skip not the point
        fn rest() { std::thread::sleep(std::time::Duration::from_millis(20)) }
        #[test]
        fn for_a_thread() {
            let worker = std::thread::spawn(|| std::thread::sleep(std::time::Duration::from_millis(150)));
            wait(&mut || worker.is_finished());
        }
        #[test]
        fn for_a_child() {
            let mut child = std::process::Command::new("sleep").arg("0.3").spawn().unwrap();
            wait(&mut || child.try_wait().unwrap().is_some());
        }
        "#,
    );
    assert_eq!(ran.mutant("delete rest();")["status"], "survived");
}

#[test]
#[ignore = "slow"]
fn on_a_loop_that_waits_for_the_clock() {
    let ran = agreed(
        r#"
        use std::time::{Duration, Instant};
        pub fn wait(end: &Instant) { while is_early(end) { rest(); } }
        // crucible: skip not the point
        fn is_early(end: &Instant) -> bool { Instant::now() < *end }
        // crucible: skip not the point
        fn rest() { std::thread::sleep(Duration::from_millis(20)) }
        #[test]
        fn t() { wait(&(Instant::now() + Duration::from_millis(400))); }
        "#,
    );
    assert_eq!(ran.mutant("delete rest();")["status"], "survived");
}

#[test]
#[ignore = "slow"]
fn on_code_whose_copy_would_mean_something_else() {
    let ran = agreed(
        r#"
        macro_rules! as_written { ($text:tt) => { stringify!($text) } }
        pub fn is_tall(least: usize) -> bool { as_written!("a
            b").lines().count() > least }
        pub const fn wrap<T>(value: T) -> Option<T> { Some(value) }
        const fn one() -> u8 { const ONE: u8 = 1; ONE }
        pub fn two() -> u8 { const TWO: u8 = one() << 1; TWO }
        pub enum Mode { None }
        pub fn mode() -> Option<Mode> { use Mode::*; Some(None) }
        #[test]
        fn t() { assert!(is_tall(1) && wrap(two()) == Some(2) && mode().is_some()); }
        "#,
    );
    assert_eq!(ran.mutant("the body with None in wrap")["status"], "unviable");
    assert_eq!(ran.mutant("the body with None in mode")["status"], "killed");
}

#[test]
#[ignore = "slow"]
fn on_tables_and_exit_codes() {
    let ran = agreed(
        r#"
        #[derive(Debug, PartialEq)]
        pub enum Exit { Done, Usage }
        fn one() -> Exit { Exit::Done }
        fn two() -> Exit { Exit::Usage }
        pub fn run(name: char) -> Option<Exit> {
            let table: [(char, fn() -> Exit); 2] = [('a', one), ('b', two)];
            table.into_iter().find(|entry| entry.0 == name).map(|entry| entry.1())
        }
        #[test]
        fn t() { assert_eq!(run('a'), Some(Exit::Done)); }
        "#,
    );
    assert_eq!(ran.mutant("drop the entry ('a', one)")["status"], "killed");
    assert_eq!(ran.mutant("drop the entry ('b', two)")["status"], "survived");
    assert_eq!(ran.mutant("replace Done with Usage")["status"], "killed");
}

#[test]
#[ignore = "slow"]
fn on_a_closures_error_type_and_a_method_that_is_left_unused() {
    let ran = agreed(
        r#"
        pub fn fits(n: u8) -> bool { let check = |n: u8| if n > 9 { Err("big") } else { Ok(n) }; check(n).is_ok() }
        #[deny(dead_code)]
        pub mod ends {
            pub struct Pair(pub u8, pub u8);
            impl Pair { fn first(&self) -> u8 { self.0 } fn last(&self) -> u8 { self.1 } }
            pub fn span(pair: &Pair) -> u8 { pair.last() - pair.first() }
        }
        #[test]
        fn t() { assert!(fits(9) && !fits(10) && ends::span(&ends::Pair(1, 3)) == 2); }
        "#,
    );
    for words in ["with Ok(Default::default())", "replace first with last"] {
        assert_eq!(ran.mutant(words)["status"], "unviable", "{words}");
    }
}

#[test]
#[ignore = "slow"]
fn where_one_test_leaves_state_behind_for_the_next() {
    let project = Project::with_module(
        "use std::sync::{OnceLock, atomic::{AtomicBool, AtomicU32, Ordering::SeqCst}};
        static WORKERS: OnceLock<u32> = OnceLock::new();
        static CLOSED: AtomicBool = AtomicBool::new(false);
        pub fn configure(n: u32) { let _ = WORKERS.set(n); }
        pub fn workers() -> u32 { *WORKERS.get_or_init(|| 8) }
        pub fn migrate() { CLOSED.store(true, SeqCst); CLOSED.store(false, SeqCst); }
        pub fn is_closed() -> bool { CLOSED.load(SeqCst) }
        static NEXT: AtomicU32 = AtomicU32::new(0);
        pub fn next_id() -> u32 { NEXT.fetch_add(2, SeqCst) + 1 }
        static SIZE: OnceLock<u32> = OnceLock::new();
        pub fn size(wish: u32) -> u32 { *SIZE.get_or_init(|| wish / 3) }
        #[test] fn a() { configure(8); migrate(); next_id(); size(0); }
        #[test] fn b() { assert_eq!((workers(), is_closed()), (8, false)); }
        #[test] fn c() { assert_ne!(next_id(), 0); assert!(size(6) < 3); }",
    );
    project.write(".cargo/config.toml", "env.RUST_TEST_THREADS = '1'");
    let ran = agreed_in(&project);
    let statuses = ["8 with 9", "delete CLOSED.store(false", "+ with *", "/ with *"]
        .map(|words| &ran.mutant(words)["status"]);
    assert_eq!(statuses, ["survived", "killed", "survived", "survived"]);
}

#[test]
#[ignore = "slow"]
fn where_the_state_that_tests_share_is_in_a_file_with_no_mutant() {
    let project = Project::with_module(
        "pub fn migrate() { crate::doors::set_closed(true); crate::doors::set_closed(false); }
        pub fn fee(total: u32) -> u32 { crate::doors::rate(total / 10) }
        #[test] fn c() { assert_eq!(fee(50), 5); }
        #[test] fn a() { migrate(); }
        #[test] fn b() { assert!(!crate::doors::are_closed()); }",
    );
    project.write("src/lib.rs", "#![deny(warnings, unused_qualifications)] pub mod doors; pub mod fees;");
    project.write(
        "src/doors.rs",
        "use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
        static CLOSED: AtomicBool = AtomicBool::new(false);
        pub fn set_closed(closed: bool) { CLOSED.store(closed, SeqCst) }
        pub fn are_closed() -> bool { CLOSED.load(SeqCst) }
        static RATE: std::sync::OnceLock<u32> = std::sync::OnceLock::new();
        pub fn rate(wish: u32) -> u32 { *RATE.get_or_init(|| wish) }
        #[test] fn first() { assert_eq!(rate(5), 5); }",
    );
    project.write(".cargo/config.toml", "env.RUST_TEST_THREADS = '1'");
    let ran = agreed_in(&project);
    let statuses =
        ["delete crate::doors::set_closed(false", "/ with *"].map(|words| &ran.mutant(words)["status"]);
    assert_eq!(statuses, ["killed", "survived"]);
}

#[test]
#[ignore = "slow"]
fn where_the_state_that_tests_share_is_inside_another_crates_type() {
    let project = Project::with_module(
        "use std::sync::LazyLock;
        static OPEN: LazyLock<meter::Gauge> = LazyLock::new(meter::Gauge::default);
        pub fn migrate() { OPEN.set(true); OPEN.set(false); }
        pub fn is_open() -> bool { OPEN.get() }
        #[test] fn a() { migrate(); }
        #[test] fn b() { assert!(!is_open()); }",
    );
    project.write("Cargo.toml", format!("{MANIFEST}[dependencies]\nmeter.path = '../meter'"));
    project.write("../meter/Cargo.toml", MANIFEST.replace("shop", "meter"));
    project.write(
        "../meter/src/lib.rs",
        "#[derive(Default)] pub struct Gauge(std::sync::Mutex<bool>);
        impl Gauge {
            pub fn set(&self, value: bool) { *self.0.lock().unwrap() = value }
            pub fn get(&self) -> bool { *self.0.lock().unwrap() }
        }",
    );
    project.write(".cargo/config.toml", "env.RUST_TEST_THREADS = '1'");
    assert_eq!(agreed_in(&project).mutant("delete OPEN.set(false")["status"], "killed");
}

#[test]
#[ignore = "slow"]
fn where_waits_overlap_and_a_log_sounds_like_cargo() {
    let project = Project::with_module(
        r#"use std::time::Duration;
        fn is_busy() -> bool { false }
        #[cfg_attr(any(), mutants::skip)]
        pub fn fetch() -> u8 { if is_busy() { std::thread::sleep(Duration::from_secs(3)) } 7 }
        #[cfg(test)] fn check() {
            std::io::Write::write_all(&mut std::io::stderr(), b"sending SIGKILL\n").unwrap();
            assert_eq!(fetch(), 7);
        }
        #[test] fn a() { check() } #[test] fn b() { check() } #[test] fn c() { check() } #[test] fn d() { check() }
        pub fn is_even(n: u8) -> bool { n & 1 == 0 }
        #[test] fn e() { fetch(); assert!(is_even(2)) }"#,
    );
    project.write(".cargo/config.toml", "env.RUST_TEST_THREADS = '5'");
    let ran = agreed_in(&project);
    let statuses =
        ["with true in is_busy", "with false in is_even"].map(|words| &ran.mutant(words)["status"]);
    assert_eq!(statuses, ["survived", "killed"]);
}

#[test]
#[ignore = "slow"]
fn where_a_test_program_checks_a_file_that_an_earlier_one_wrote() {
    let project = Project::with_module(
        "pub fn put(file: &str, n: u8) { std::fs::write(file, [n + 1]).unwrap() }
        pub fn get(file: &str) -> Vec<u8> { std::fs::read(file).unwrap() }",
    );
    let file = "concat!(env!(\"CARGO_TARGET_TMPDIR\"), \"/n\")";
    project.write("tests/a.rs", format!("#[test] fn t() {{ shop::fees::put({file}, 1) }}"));
    project.write("tests/b.rs", format!("#[test] fn t() {{ let got = shop::fees::get({file}); std::fs::remove_file({file}).unwrap(); assert_eq!(got, [2]) }}"));
    assert_eq!(agreed_in(&project).mutant("+ with -")["status"], "killed");
}

#[test]
#[ignore = "slow"]
fn where_only_the_tests_build_denies_warnings() {
    let ran = agreed(
        "#![cfg_attr(test, deny(warnings))]
        pub fn note(log: &mut Vec<u8>, entry: u8) { log.clear(); log.push(entry); }
        #[test] fn t() { let mut log = vec![1]; note(&mut log, 2); assert_eq!(log.last(), Some(&2)); }",
    );
    let statuses = ["delete log.clear", "delete log.push"].map(|words| &ran.mutant(words)["status"]);
    assert_eq!(statuses, ["survived", "unviable"]);
    assert!(!ran.had_stage("one by one") && !ran.stderr.contains("braces"), "{}", ran.stderr);
}

#[test]
#[ignore = "slow"]
fn on_constants_and_statics_with_no_build_of_their_own() {
    let ran = agreed(
        r#"
        #![deny(warnings)]
        use std::sync::LazyLock;
        const PARTS: u8 = 1;
        const LAST: usize = 1;
        const TOP: u8 = 254;
        pub const MOST: u8 = 255;
        const FREE: &str = "free";
        const WORDS: [&str; 2] = [FREE, "paid"];
        static NAMES: LazyLock<Vec<String>> = LazyLock::new(|| vec![format!("{}!", FREE)]);
        pub fn share(n: u8) -> u8 { n / PARTS }
        pub mod inner { pub fn first() -> &'static &'static str { let mut all = super::WORDS.iter(); all.next().unwrap() } }
        pub fn last(pair: [u8; 2]) -> u8 { pair[LAST] }
        pub fn top() -> u8 { TOP }
        pub fn name() -> &'static str { &NAMES[0] }
        #[test]
        fn t() { assert_eq!((share(4), top()), (4, TOP)); assert!(!inner::first().is_empty() && !name().is_empty()); }
        "#,
    );
    let status = |words| ran.mutant(words)["status"].as_str().unwrap();
    assert_eq!(["1 with 2 in LAST", "255 with 256"].map(status), ["unviable"; 2]);
    assert_eq!(["1 with 2 in PARTS", "\"free\" with"].map(status), ["killed"; 2]);
    assert_eq!(["254 with 255", "\"paid\" with"].map(status), ["survived"; 2]);
    assert!(!ran.had_stage("one by one"), "{}", ran.stderr);
}

#[test]
#[ignore = "slow"]
fn on_constants_that_other_files_and_crates_read() {
    let project = Project::with_module(
        r#"
        /// See [`PORT`].
        pub const PORT: u16 = 80;
        pub const PROXY_PORT: u16 = PORT + 8000;
        pub(crate) const SCHEMES: [&str; 2] = ["http", "ftp"];
        pub static HOST: &str = "shop";
        #[cfg(unix)] pub const SHELL: &str = "sh";
        #[cfg(not(unix))] pub const SHELL: &str = "cmd";
        pub const MAX: u8 = 9;
        "#,
    );
    project.write(
        "src/lib.rs",
        r#"#![deny(warnings, missing_debug_implementations, unused_qualifications, unreachable_pub, rust_2018_idioms)]
        pub mod fees;
        use fees::{HOST, SCHEMES};
        pub fn scheme() -> &'static &'static str { SCHEMES.iter().next().unwrap() }
        pub fn url() -> String { format!("{}://{HOST}:{}", scheme(), fees::PORT) }
        pub fn spare() -> u8 { u8::MAX - fees::MAX }"#,
    );
    project.write(
        "tests/api.rs",
        r#"use shop::fees::*;
        #[test] fn url() { assert_eq!(shop::url(), format!("http://shop:{PORT}",)); }
        #[test] fn others() { assert!(PROXY_PORT < 8081 && !SHELL.is_empty()); }"#,
    );
    let ran = agreed_in(&project);
    let status = |words| ran.mutant(words)["status"].as_str().unwrap();
    assert_eq!(["80 with 81", "\"http\" with", "\"shop\" with", "\"sh\" with"].map(status), ["killed"; 4]);
    assert_eq!(["\"ftp\" with", "9 with 10"].map(status), ["survived", "unreached"]);
    assert!(!ran.had_stage("one by one"), "{}", ran.stderr);
}

#[test]
#[ignore = "slow"]
fn a_read_that_cannot_be_redirected_costs_only_its_constant_the_switch() {
    let project = Project::with_module(
        "pub struct Config { pub mask: u32 }
        pub const DEFAULT: Config = Config { mask: 1 << 31 };
        pub const MAX: u8 = 9;
        pub fn twice(n: u8) -> u8 { n * 2 }",
    );
    project.write(
        "src/lib.rs",
        r#"pub mod fees;
        use fees::MAX;
        macro_rules! ensure { ($ok:expr, $why:literal) => { if !$ok { return Err(format!($why)) } } }
        pub fn config() -> fees::Config { fees::DEFAULT }
        pub fn check(n: u8) -> Result<(), String> { ensure!(n < 9, "over {MAX}"); Ok(()) }
        #[test] fn t() { assert_eq!((check(9), config().mask > 0), (Err("over 9".into()), true)); }"#,
    );
    let ran = agreed_in(&project);
    assert_eq!(["31 with 32", "9 with 10"].map(|words| &ran.mutant(words)["status"]), ["unviable", "killed"]);
    assert_eq!(ran.mutant("* with + in twice")["status"], "unreached");
}

#[test]
#[ignore = "slow"]
fn on_constants_that_no_switch_can_stand_for() {
    let project = Project::with_module(
        r#"
        pub const SHARED: bool = true;
        pub const PI: bool = false;
        pub const PLAIN: u8 = 3;
        const EMPTY: Vec<bool> = { let _unused = true; Vec::new() };
        const MATCHED: char = 'a';
        pub fn is_first(letter: char) -> bool { matches!(letter, MATCHED) }
        pub fn none() -> Vec<bool> { EMPTY }
        #[test]
        fn t() { assert!(is_first(MATCHED) && none().is_empty()); }
        "#,
    );
    project.write(
        "tests/api.rs",
        "use shop::fees::{PLAIN, SHARED as RENAMED};
        #[test] fn t() { assert!(RENAMED && std::f32::consts::PI > PLAIN.into()); }",
    );
    let ran = agreed_in(&project);
    let statuses = ["in SHARED", "in EMPTY", "in MATCHED"].map(|words| &ran.mutant(words)["status"]);
    assert_eq!(statuses, ["killed", "survived", "survived"]);
    let own_builds = String::from_iter(ran.stderr.lines().filter(|line| line.contains("own build:")));
    assert!(own_builds.contains("in PI") && !own_builds.contains("in PLAIN"), "{own_builds}");
}

#[test]
#[ignore = "slow"]
fn on_serialised_fields_with_no_build_of_their_own() {
    let project = Project::with_module(
        r##"
        use serde::{Deserialize, Serialize};
        #[derive(Debug, Serialize, PartialEq, Deserialize)]
        #[serde(deny_unknown_fields,
            rename_all = "UPPERCASE")]
        pub struct Order { total: u32, #[serde(default)] note: Option<String>, payment: Payment }
        #[derive(Debug, PartialEq, Serialize, Deserialize)]
        #[serde(tag = "by")]
        pub enum Payment { Card { last: u8 }, Cheque { number: u8 } }
        #[derive(Serialize)]
        #[serde(tag = "kind")]
        pub struct Line<'a> { pub text: &'a str }
        #[test]
        fn t() {
            let text = serde_json::json!({"TOTAL": 0, "PAYMENT": {"by": "Card", "last": 4}});
            assert_eq!(Order::deserialize(text).unwrap().payment, Payment::Card { last: 4 });
            assert_eq!(serde_json::to_string(&Line { text: "" }).unwrap(), r#"{"kind":"Line","text":""}"#);
        }
        "##,
    );
    let dependencies = "[dependencies]\nserde = { version = '1', features = ['derive'] }\nserde_json = '1'\n";
    project.write("Cargo.toml", project.read("Cargo.toml") + dependencies);
    let ran = agreed_in(&project);
    let fields = ["total", "note", "payment", "last", "number", "text"];
    let statuses = fields.map(|name| &ran.mutant(&format!("field {name}"))["status"]);
    assert_eq!(statuses, ["killed", "survived", "unviable", "killed", "survived", "killed"]);
    assert!(!ran.had_stage("one by one"), "{}", ran.stderr);
}

#[test]
#[ignore = "slow"]
fn on_fields_that_only_a_test_of_the_schema_notices() {
    let project = Project::with_module(
        r##"
        #![deny(warnings)]
        /// One order.
        #[derive(serde::Serialize, schemars::JsonSchema)]
        pub struct Order { /** In cents. */ pub total: u32, #[schemars(range(min = 1))] pub note: u8, pub next: Option<Box<Order>> }
        #[derive(serde::Serialize)]
        #[cfg_attr(test, derive(Debug))]
        #[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
        pub struct Line { pub count: u8 }
        #[cfg(feature = "schema")]
        #[test]
        fn line() { assert!(schemars::schema_for!(Line).to_value()["properties"]["count"].is_object()); }
        #[test]
        fn t() {
            let schema = schemars::schema_for!(Order).to_value();
            assert_eq!([&schema["title"], &schema["description"]], ["Order", "One order."]);
            assert_eq!(schema["properties"]["total"]["description"], "In cents.");
            assert_eq!(schema["properties"]["next"]["anyOf"][0]["$ref"], "#");
        }
        "##,
    );
    let dependencies = "[dependencies]\nserde = { version = '1', features = ['derive'] }\nschemars = '1'\n[features]\nschema = []\n";
    project.write("Cargo.toml", project.read("Cargo.toml") + dependencies);
    let ran = agreed_in(&project);
    let statuses =
        ["total", "note", "next", "count"].map(|name| &ran.mutant(&format!("field {name}"))["status"]);
    assert_eq!(statuses, ["killed", "survived", "killed", "unreached"]);
    assert!(!ran.had_stage("one by one"), "{}", ran.stderr);
    let with_schema = project.run("score --json --lib --module fees --features schema").exits(0);
    assert_eq!(with_schema.mutant("field count")["status"], "killed");
}

#[test]
#[ignore = "slow"]
fn on_mutants_that_orphan_a_name_alone_or_only_together() {
    let ran = agreed(
        "#![deny(warnings)]
        use std::mem::take;
        // crucible: skip not the point
        fn shared(log: &mut Vec<u8>) { log.push(1) }
        // crucible: skip not the point
        fn single(log: &mut Vec<u8>) { log.push(2) }
        pub fn first(log: &mut Vec<u8>) { shared(log); log.reverse(); }
        pub fn second(log: &mut Vec<u8>) { shared(log); single(log); }
        pub fn third(log: &mut Vec<u8>) { log.reverse(); drop(take(log)); }
        #[test] fn t() { let mut log = Vec::new(); first(&mut log); assert_eq!(log, [1]); }",
    );
    let words =
        ["delete shared(log); in first", "delete shared(log); in second", "delete single", "delete drop"];
    assert_eq!(
        words.map(|words| &ran.mutant(words)["status"]),
        ["killed", "unreached", "unviable", "unviable"]
    );
}

#[test]
#[ignore = "slow"]
fn on_the_arguments_of_macros() {
    let ran = agreed(
        r#"
        macro_rules! ensure { ($ok:expr, $error:expr) => { if !$ok { return Err($error) } } }
        // crucible: skip not the point
        macro_rules! bind { ($name:ident = $value:expr) => { let $name = $value; } }
        // crucible: skip not the point
        macro_rules! on_windows { ($($item:item)*) => { $(#[cfg(windows)] $item)* } }
        on_windows! { pub fn drive() -> char { 'C' } }
        pub fn port(n: u16) -> Result<u16, ()> { ensure!(n > 9, ()); let n = n; bind!(n = n % 8); Ok(n) }
        #[test]
        fn t() { assert_eq!((port(2), port(14)), (Err(()), Ok(6))); }
        "#,
    );
    let statuses =
        ["> with >=", "% with /", "'C' with", "the ! of"].map(|words| &ran.mutant(words)["status"]);
    assert_eq!(statuses, ["survived", "killed", "skipped", "killed"]);
    assert!(!ran.had_stage("one by one"), "{}", ran.stderr);
    assert_eq!(
        ran.column("left_out", "reason"),
        ["in drive, the macro around it leaves it out of this build"]
    );
}

#[test]
#[ignore = "slow"]
fn on_the_bodies_of_macro_rules() {
    let project = Project::with_module(
        r#"
        macro_rules! bounded { ($($name:ident $most:expr),*) => { $(pub fn $name(n: u8) -> bool { n < $most })* } }
        bounded!(small LEAST, large u8::MAX);
        // crucible: skip not the point
        const LEAST: u8 = 4;
        #[macro_export]
        macro_rules! less { ($a:expr, $b:expr) => { $a - $b } }
        macro_rules! width { () => { 2 } }
        pub struct Row(pub [u8; width!()]);
        #[test]
        fn t() { assert!(small(1) && !small(9) && size_of::<Row>() > 1); }
        "#,
    );
    project.write("tests/api.rs", "#[test] fn t() { assert_eq!(shop::less!(5, 2), 3); }");
    let ran = agreed_in(&project);
    let words = ["< with <= in bounded!::$name", "< with >=", "- with + in less!", "2 with 3", "2 with 1"];
    assert_eq!(
        words.map(|words| &ran.mutant(words)["status"]),
        ["survived", "killed", "killed", "survived", "killed"]
    );
}

#[test]
#[ignore = "slow"]
fn on_values_in_the_place_of_others() {
    let ran = agreed(
        r#"
        #[derive(Default, Debug, PartialEq)]
        pub struct Trip { pub from: String, pub to: String, pub seat: Option<char> }
        pub fn trip(from: String, to: String) -> Trip { Trip { from: from, to, seat: Some('a'), ..Trip::default() } }
        pub fn is_round(trip: &Trip) -> bool { let any = Some(trip); any.is_some() && trip.to.starts_with(&trip.from) }
        // crucible: skip not the point
        pub fn span(low: u8, high: u8) -> u8 { high - low }
        pub fn width(low: u8, high: u8) -> u8 { span(low, high) }
        #[test]
        fn t() { assert!(trip("a".into(), "a".into()).from == "a" && is_round(&Trip::default()) && width(1, 2) == 1); }
        "#,
    );
    for (words, status) in [
        ("replace from with to", "unviable"),
        ("delete field from", "killed"),
        ("delete field to", "survived"),
        ("Some('a') with None", "survived"),
        ("Some(trip) with None", "unviable"),
        ("trip.to with trip.from", "survived"),
        ("swap the arguments low and high", "killed"),
    ] {
        assert_eq!(ran.mutant(words)["status"], status, "{words}");
    }
}

#[test]
#[ignore = "slow"]
fn on_captures_guards_in_arguments_and_the_only_hint_of_a_type() {
    let ran = agreed(
        r#"
        use std::{cell::RefCell, rc::Rc};
        pub fn job(permit: Rc<()>) -> Box<dyn FnOnce()> { Box::new(move || { drop(permit); }) }
        pub fn set(port: &mut Option<u16>, text: &str) { let new = text.parse().ok(); *port = new; }
        pub fn check(cell: &RefCell<u8>) { clear(cell, !cell.borrow().is_ascii()); }
        fn clear(cell: &RefCell<u8>, is_due: bool) { if is_due { cell.take(); } }
        #[test]
        fn t() {
            let permit = Rc::new(());
            let _job = job(permit.clone());
            assert_eq!(Rc::strong_count(&permit), 2);
            set(&mut None, "1");
            check(&RefCell::new(1));
        }
        "#,
    );
    let statuses =
        ["delete drop(permit)", "delete *port", "is_due with true"].map(|it| &ran.mutant(it)["status"]);
    assert_eq!(statuses, ["killed", "unviable", "killed"]);
}

#[test]
#[ignore = "slow"]
fn on_a_mutant_that_ends_only_after_very_many_hits() {
    let ran = agreed(
        "pub fn turns(is_short: bool) -> u64 { if is_short { SHORT } else { LONG } }
        // crucible: skip not the point
        const SHORT: u64 = 1; const LONG: u64 = 150_000_000; // crucible: skip not the point
        // crucible: skip not the point
        fn count(last: u64) -> u64 { let mut n = 0; while n < last { n += step(); } n }
        fn step() -> u64 { turns(true).min(SHORT) }
        #[test]
        fn t() { assert!(count(turns(true)) > 0); }",
    );
    assert_eq!(ran.mutant("is_short with false")["status"], "survived");
}

#[test]
#[ignore = "slow"]
fn on_a_loop_that_never_ends_and_never_repeats_itself() {
    let project = Project::with_module(
        "pub fn is_over(n: u64) -> bool { n > 0 }
        #[test]
        fn t() { let mut n = 0u64; while !is_over(n) { n = n.wrapping_add(1) } }",
    );
    let ran = project.run("score -v --json --lib --timeout 20 --module fees").exits(0);
    let mutant = ran.mutant("the body with false");
    assert_eq!([&mutant["status"], &mutant["killed_by"]], ["timeout", "fees::t"]);
    assert!(ran.had_stage("seem to hang") && !ran.had_stage("one by one"), "{}", ran.stderr);
}

#[test]
#[ignore = "slow"]
fn loops_that_go_on_and_on_share_one_build_with_one_that_is_only_long() {
    let project = Project::with_module(
        "pub fn climb(is_short: bool) -> u64 {
            let mut n = u64::MIN;
            while n < if is_short { SHORT } else { LONG } { n = n.wrapping_add(SHORT) }
            n
        }
        // crucible: skip not the point
        const SHORT: u64 = 1; const LONG: u64 = 150_000_000; // crucible: skip not the point
        pub fn spin(is_over: bool) { let mut n = u64::MIN; while !is_over { n = n.wrapping_add(SHORT) } }",
    );
    project.write("src/main.rs", "fn main() { shop::fees::climb(true); shop::fees::spin(true) }");
    project.write(
        "tests/run.rs",
        r#"#[test] fn t() { assert!(std::process::Command::new(env!("CARGO_BIN_EXE_shop")).status().unwrap().success()) }"#,
    );
    let listed = project.run("list --json --module fees").exits(0);
    let ids = ["is_short with false", "the ! of"].map(|words| listed.mutant(words)["id"].as_str().unwrap());
    let ran = project.run(&format!("score -v --json --mutant {} --mutant {}", ids[0], ids[1])).exits(0);
    assert_eq!(ran.column("mutants", "status"), ["survived", "timeout"]);
    let own_builds = Vec::from_iter(ran.stderr.lines().filter(|line| line.contains("own build:")));
    assert!(own_builds.len() == 1 && own_builds[0].contains("is_short"), "{}", ran.stderr);
}

#[test]
#[ignore = "slow"]
fn on_a_body_that_an_attribute_moves_into_an_async_block() {
    let project = Project::with_module(
        "#[moves::to_block]
        pub async fn pick(is_on: bool) -> Result<u8, Odd> { let on = Some(is_on); if on == Some(true) { Ok(1) } else { Err(Odd) } }
        pub struct Odd;",
    );
    project.write("Cargo.toml", project.read("Cargo.toml") + "[dependencies]\nmoves = { path = 'moves' }");
    project.write(".cargo/mutants.toml", "error_values = ['1u8', 'Odd']\nexclude_re = ['with Ok']");
    project.write(
        "moves/Cargo.toml",
        crate::support::MANIFEST.replace("shop", "moves") + "[lib]\nproc-macro = true",
    );
    project.write(
        "moves/src/lib.rs",
        r#"use proc_macro::*;
        #[proc_macro_attribute]
        pub fn to_block(_: TokenStream, item: TokenStream) -> TokenStream {
            let mut tokens = Vec::from_iter(item);
            let parts = ["async move".parse().unwrap(), TokenStream::from(tokens.pop().unwrap()), ".await".parse().unwrap()];
            tokens.into_iter().chain([Group::new(Delimiter::Brace, parts.into_iter().collect()).into()]).collect()
        }"#,
    );
    let ran = agreed_in(&project);
    assert_eq!(
        ["Err(1u8)", "Err(Odd) in", "Some(true) with"].map(|words| &ran.mutant(words)["status"]),
        ["unviable", "unreached", "unreached"]
    );
    assert!(!ran.had_stage("one by one"), "{}", ran.stderr);
}

#[test]
#[ignore = "slow"]
fn on_a_serialised_type_inside_a_function() {
    let project = Project::with_module(
        "pub fn line(n: u8) -> Option<String> {
            #[derive(serde::Serialize)]
            struct Line { n: u8 }
            let text = Some(serde_json::to_string(&Line { n }).ok()?);
            text
        }",
    );
    let dependencies = "[dependencies]\nserde = { version = '1', features = ['derive'] }\nserde_json = '1'\n";
    project.write("Cargo.toml", project.read("Cargo.toml") + dependencies);
    assert_eq!(agreed_in(&project).json["counts"]["unviable"], 0);
}

#[test]
#[ignore = "slow"]
fn on_a_constant_whose_error_shows_in_a_function_with_a_mutant_of_its_own() {
    let ran = agreed(
        "#![deny(warnings)]
        const LAST: usize = 2;
        pub fn last(all: [u8; 3], log: &mut Vec<u8>) -> u8 { log.clear(); log.push(1); all[LAST] }
        #[test] fn picks() { assert_eq!(last([1, 2, 3], &mut Vec::new()), 3); }",
    );
    assert_eq!(ran.mutant("delete log.clear")["status"], "survived");
}
