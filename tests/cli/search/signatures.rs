//! The search from signatures: what it can drive, and what it writes.

use serde_json::json;

use super::{added, assert_kills, hardened, search};
use crate::support::{BOUNDARY, FEES, MANIFEST, Project};

#[test]
#[ignore = "slow"]
fn with_nothing_configured_it_plays_one_round_and_says_that_its_tests_are_pinned() {
    let project = Project::with_module(FEES);
    let before = project.files();
    let ran = project.run("harden --json --module src/fees.rs").exits(0);
    assert!(project.files() == before);
    assert_eq!((&ran.json["verdict"], &ran.json["total_cost_usd"]), (&json!("clean"), &json!(0.0)));
    assert_eq!(
        (ran.column("rounds", "role"), ran.column("tests", "oracle")),
        (vec!["search"], vec!["pinned"])
    );
    let meta = ran.json_file("meta.json");
    assert_eq!(
        [&meta["arm"], &meta["tester_provider"], &meta["tester_billing"]],
        ["search", "search", "local"]
    );
    let patch = ran.file("tests.patch");
    for words in ["// Pins current behaviour", "fee(49), 5", "fee(50), 0"] {
        assert!(patch.contains(words), "{patch}");
    }
    project.run("resume").exits(0).says("1 test expects what the code does today");
    project.run("apply").exits(0);
    assert_eq!(search(&project, "").json["patch"], json!(null));
}

const STACK: &str = "
#[derive(Clone, Debug, PartialEq)]
pub enum Fault { Full { size: usize }, Bad(char) }
pub struct Stack<T> { items: Vec<T>, limit: usize }
impl<T: Clone> Stack<T> {
    pub fn new(limit: usize) -> Self { Stack { items: Vec::new(), limit } }
    pub fn push(&mut self, item: T) -> Result<(), Fault> {
        if self.items.len() >= self.limit { return Err(Fault::Full { size: self.limit }); }
        self.items.push(item);
        Ok(())
    }
    pub fn top(&self) -> Option<&T> { self.items.last() }
    pub fn down(&self) -> Down<'_, T> { Down(&self.items) }
    pub fn count_if<F: Fn(&T) -> bool>(&self, fits: F) -> usize { self.items.iter().filter(|item| fits(item)).count() }
}
pub struct Down<'a, T: 'a>(&'a [T]);
impl<'a, T> Iterator for Down<'a, T> {
    type Item = &'a T;
    fn next(&mut self) -> Option<&'a T> {
        let (last, rest) = self.0.split_last()?;
        self.0 = rest;
        Some(last)
    }
}
pub struct Code(u8);
impl ::std::str::FromStr for Code {
    type Err = Fault;
    fn from_str(text: &str) -> Result<Code, Fault> {
        match text.chars().next() {
            Some(c @ 'c'..='f') => Ok(Code(c as u8)),
            other => Err(Fault::Bad(other.unwrap_or('?'))),
        }
    }
}
impl ::std::fmt::Display for Code {
    fn fmt(&self, f: &mut ::std::fmt::Formatter) -> ::std::fmt::Result {
        write!(f, \"#{}\", self.0)
    }
}
";

#[test]
#[ignore = "slow"]
fn it_drives_constructors_traits_generics_and_sequences_from_any_place() {
    for (edition, flags) in
        [("2015", "--place inline"), ("2015", "--place tests/new.rs"), ("2024", "--place tests/new.rs")]
    {
        let project = Project::with_module(STACK);
        project.write("Cargo.toml", MANIFEST.replace("2021", edition));
        let patch = hardened(&project, flags);
        for words in ["Fault::Bad('", "stack.push(", "fn code_parse_"] {
            assert!(patch.contains(words), "{words} in {patch}");
        }
    }
}

#[test]
#[ignore = "slow"]
fn it_writes_std_types_as_values_in_a_strict_crate_without_std() {
    let project = Project::with_module(
        "use alloc::{string::String, vec::Vec};
        use core::time::Duration;
        pub fn wait(tries: Option<u8>) -> Duration { Duration::from_millis(tries.map_or(7, u64::from) * 150) }
        pub fn half(value: f64) -> f64 { value / 3.0 }
        pub fn words(text: impl AsRef<str>) -> Vec<String> { text.as_ref().split(';').map(String::from).collect() }
        pub fn blank(bytes: &mut [u8], with: (u8, bool)) { if with.1 { bytes.fill(with.0); } }",
    );
    project.write("src/lib.rs", "#![no_std]\n#![forbid(unsafe_code)]\n#![deny(warnings, unused_results, unused_qualifications)]\nextern crate alloc;\npub mod fees;\n");
    let patch = hardened(&project, "");
    for words in ["Duration::from_millis(1050)", ".abs() < 1e-9", "vec![\"\", \"\"]", "blank(&mut bytes, "] {
        assert!(patch.contains(words), "{words} in {patch}");
    }
}

#[test]
#[ignore = "slow"]
fn the_seed_alone_decides_the_patch() {
    let hashed = "pub fn repeats(text: &str) -> bool {
        let mut counts = std::collections::HashMap::new();
        text.chars().for_each(|c| *counts.entry(c).or_insert(0) += 1);
        counts.values().any(|count| *count > 2)
    }";
    let project = Project::with_module(&format!("{STACK}{hashed}"));
    let patch = |flags| search(&project, flags).file("tests.patch");
    let first = patch("--seed 7 -j 1");
    assert_eq!(first, patch("--seed 7 -j 3"));
    assert_ne!(first, patch("--seed 8"));
}

#[test]
#[ignore = "slow"]
fn an_unannounced_panic_is_a_suspected_bug_and_a_documented_one_is_pinned() {
    let project = Project::with_module(
        "pub fn fee(total: usize) -> u32 { if total > 3 { return 0; } [9, 9, 9][total] }
        /// # Panics
        /// If `parts` is odd.
        pub fn pairs(parts: u8) -> u8 { assert!(parts % 2 == 0, \"parts must be even\"); parts / 2 }",
    );
    let ran = search(&project, "");
    let [bug] = ran.list("suspected_bugs") else { panic!("{}", ran.json["suspected_bugs"]) };
    assert_eq!([&bug["input"], &bug["location"], &bug["cause"]], ["fee(3)", "src/fees.rs:1", "panic"]);
    let fix = ran.mutant("replace > with >=");
    assert!(bug["fixed_by"].as_array().unwrap().contains(&fix["id"]) && fix["candidate_fix"] == true);
    assert_eq!(ran.mutant("replace total > 3 with true")["status"], "killed");
    let patch = ran.file("tests.patch");
    assert!(
        !patch.contains("fee(3)") && patch.contains("#[should_panic(expected = \"parts must be even\")]"),
        "{patch}"
    );
}

#[test]
#[ignore = "slow"]
fn an_overflow_that_needs_a_limit_and_a_huge_number_together_is_blamed_on_the_modules_own_call() {
    let project = Project::with_module(
        r#"/// Adds up laps such as `2s 500ms`, `3s` or `250ms`.
        pub fn laps(text: &str) -> Option<std::time::Duration> {
            let (mut secs, mut millis) = (0_u64, 0_u32);
            for lap in text.split(' ') {
                match lap.strip_suffix("ms") {
                    Some(number) => millis = millis.checked_add(number.parse().ok()?)?,
                    None => secs = secs.checked_add(lap.strip_suffix('s')?.parse().ok()?)?,
                }
            }
            if millis > 1000 {
                secs = secs.checked_add((millis / 1000).into())?;
                millis %= 1000;
            }
            Some(std::time::Duration::new(secs, millis * 1_000_000))
        }"#,
    );
    project.write(
        "src/lib.rs",
        "pub mod fees;\npub fn seconds(text: &str) -> Option<u64> { Some(fees::laps(text)?.as_secs()) }\n",
    );
    let ran = search(&project, "");
    let [input] = ran.column("suspected_bugs", "input")[..] else { panic!("{}", ran.json["suspected_bugs"]) };
    assert!(input.starts_with("laps(") && input.contains("18446744073709551615s"), "{input}");
}

#[test]
#[ignore = "slow"]
fn an_assigning_operator_that_panics_is_shown_on_a_variable() {
    let module = "pub struct Stock(pub u8);
        impl std::ops::SubAssign<u8> for Stock { fn sub_assign(&mut self, sold: u8) { self.0 -= sold; } }";
    let ran = search(&Project::with_module(module), "");
    let [input] = ran.column("suspected_bugs", "input")[..] else { panic!("{}", ran.json["suspected_bugs"]) };
    assert!(input.starts_with("let mut stock = Stock(1);\nstock -= ") && input.ends_with("_u8"), "{input}");
}

#[test]
#[ignore = "slow"]
fn a_mutant_that_hangs_or_aborts_costs_only_itself_and_a_slow_one_is_no_kill() {
    let project = Project::with_module(
        "pub fn halvings(mut n: u8) -> u8 { let mut count = 0; while n > 1 { n /= 2; count = 1; } count }
        pub fn depth(n: u8) -> u8 { if n == 0 { 0 } else { depth(n / 2) | 1 } }
        pub fn room(big: bool) -> usize { vec![1u8; if big && false { 1 << 46 } else { 2 }].len() }
        pub fn sum(n: u32) -> u64 { if n > 9 { return u64::from(n); } let mut i = 0; while i < n { i += 1; } i.into() }
        pub fn fib(n: u8) -> u64 { walk(n % 64, &mut [0; 64]) }
        fn walk(n: u8, known: &mut [u64; 64]) -> u64 {
            if known[usize::from(n)] != 0 { return known[usize::from(n)]; }
            let sum = if n < 2 { 1 } else { walk(n - 1, known) + walk(n - 2, known) };
            known[usize::from(n)] = sum;
            sum
        }",
    );
    let ran = search(&project, "");
    for (words, status) in [
        ("delete n /= 2;", "timeout"),
        ("replace n == 0 with false", "killed"),
        ("replace big && false with true", "killed"),
        ("replace 1 with 2 in halvings", "killed"),
        ("replace n > 9 with false", "survived"),
        ("delete known[usize::from(n)] = sum;", "survived"),
    ] {
        assert_eq!(ran.mutant(words)["status"], status, "{words}");
    }
}

#[test]
#[ignore = "slow"]
fn a_private_function_gets_only_the_inputs_that_its_callers_give_it() {
    let project = Project::with_module(
        "pub fn fee(total: u8) -> u8 { rate(total % 10) }
        fn rate(digit: u8) -> u8 { if digit > 200 { 1 } else { digit / 2 } }
        #[allow(dead_code)]
        pub(crate) fn unused(n: u8) -> u8 { n / 3 }",
    );
    let ran = search(&project, "");
    let patch = added(&ran);
    assert!(!patch.contains("rate(") && patch.contains("unused("), "{patch}");
    assert!(ran.mutant("replace 200 with 201")["inputs_tried"].as_u64() > Some(100));
}

#[test]
#[ignore = "slow"]
fn a_survivor_in_a_constant_is_tried_in_a_build_of_its_own() {
    let project =
        Project::with_module("const LIMIT: u8 = 77;\npub fn fits(n: u8) -> bool { (..LIMIT).contains(&n) }");
    assert!(hardened(&project, "").contains("fits(77)"));
}

#[test]
#[ignore = "slow"]
fn filling_a_static_is_not_taken_for_a_hang() {
    let project = Project::with_module(
        "static SUM: std::sync::LazyLock<u32> = std::sync::LazyLock::new(|| (0..300_000).fold(0, |sum, n| sum ^ n ^ 5));\npub fn fits(n: u8) -> bool { *SUM < 9 && n < 77 }",
    );
    let ran = search(&project, "");
    assert!(ran.list("suspected_bugs").is_empty());
    assert_eq!(ran.mutant("replace 77 with 78")["status"], "killed");
}

#[test]
#[ignore = "slow"]
fn a_binary_is_driven_too() {
    let project = Project::new(&[
        ("Cargo.toml", MANIFEST),
        ("src/main.rs", "mod fees;\nfn main() { println!(\"{}\", fees::fee(1)); }"),
        ("src/fees.rs", FEES),
    ]);
    assert!(hardened(&project, "").contains("fee(50)"));
}

#[test]
#[ignore = "slow"]
fn a_model_critic_gets_inputs_without_outputs_and_what_resisted_comes_last() {
    let module = format!(
        "pub fn least(a: u8, b: u8) -> u8 {{ if a < b {{ a }} else {{ b }} }}\n{}",
        FEES.replace("        0\n", "        40 + 2\n")
    );
    let project = Project::with_module(&module);
    let ran = project.harden("--rounds 1 --inputs 3000", &["", BOUNDARY]).exits(0);
    let (tester, critic) = (ran.file("rounds/00-tester.prompt.md"), ran.file("rounds/01-critic.prompt.md"));
    assert!(
        !tester.contains("fee(50)") && critic.contains("It differs on this input:\n```rust\nfee(50)\n```"),
        "{critic}"
    );
    assert!(!critic.contains(" 42"), "{critic}");
    assert!(critic.rfind("It differs on").unwrap() < critic.find("resisted a search of ").unwrap());
    assert!(ran.column("tests", "oracle").iter().all(|oracle| *oracle == "stated"));

    let plain = project.harden("--rounds 1", &["", BOUNDARY]).exits(0);
    assert!(!plain.file("rounds/01-critic.prompt.md").contains("search") && plain.json["search"].is_null());
}

#[test]
#[ignore = "slow"]
fn it_can_follow_a_model() {
    let project = Project::with_module(FEES);
    let ran = project
        .harden("--critic search", &["#[test]\nfn large_orders_are_free() { assert_eq!(fee(900), 0); }"])
        .exits(0);
    assert_eq!(
        (ran.column("rounds", "role"), &ran.json["verdict"]),
        (vec!["tester", "search"], &json!("clean"))
    );
}

#[test]
#[ignore = "slow"]
fn a_hidden_variant_is_never_passed_in() {
    let module = "pub enum Style { Plain, Bold, #[doc(hidden)] __Nonexhaustive }
        pub fn weight(style: Style) -> u16 { match style { Style::Plain => 400, Style::Bold => 700, _ => unreachable!() } }";
    let ran = search(&Project::with_module(module), "");
    assert!(added(&ran).contains("Style::Bold") && ran.list("suspected_bugs").is_empty(), "{}", ran.json);
}

#[test]
#[ignore = "slow"]
fn a_function_whose_callers_pass_constants_is_called_by_itself() {
    for visibility in ["pub(crate) ", ""] {
        let module = format!(
            "{visibility}fn allowed(used: u32, limit: u32) -> bool {{ used < limit }}\npub fn admit() -> bool {{ allowed(1, 10) }}"
        );
        let project = Project::with_module(&module);
        project.write("tests/fees.rs", "#[test]\nfn admits() { assert!(shop::fees::admit()); }\n");
        let ran = search(&project, "");
        assert_eq!(ran.mutant("replace < with <=")["status"], "killed", "{visibility}");
    }
}

#[test]
#[ignore = "slow"]
fn no_denied_lint_and_no_namesake_stops_it() {
    let project = Project::with_module(FEES);
    let lints = "[lints.rust]\nunused_qualifications = \"deny\"\nsingle_use_lifetimes = \"deny\"\nunused_macro_rules = \"deny\"\n";
    project.write("Cargo.toml", format!("{}{lints}", MANIFEST.replace("2021", "2024")));
    project.write("src/lib.rs", "pub mod fees;\npub struct Jobs;\nimpl Jobs { pub fn fee(&self) -> std::env::Args { std::env::args() } }");
    assert!(hardened(&project, "").contains("fee(50)"));
}

#[test]
#[ignore = "slow"]
fn it_makes_cursors_paths_and_the_types_of_other_crates() {
    let project = Project::with_module(
        "use std::{io::Cursor, path::Path};
        pub fn short_len(src: &mut Cursor<&[u8]>) -> Option<u8> {
            let byte = *src.get_ref().get(src.position() as usize)?;
            (byte < 64).then_some(byte)
        }
        pub fn is_manifest(path: &Path) -> bool { path.ends_with(\"Cargo.toml\") }
        pub fn is_heavy(weight: &units::Grams) -> bool { weight.get() > 500 }",
    );
    project.write("Cargo.toml", format!("{MANIFEST}[dependencies]\nunits = {{ path = \"units\" }}\n"));
    project.write("units/Cargo.toml", MANIFEST.replace("shop", "units"));
    project.write(
        "units/src/lib.rs",
        "pub struct Grams(u16);
        impl Grams { pub fn get(&self) -> u16 { self.0 } }
        impl std::str::FromStr for Grams {
            type Err = std::num::ParseIntError;
            fn from_str(text: &str) -> Result<Self, Self::Err> { text.parse().map(Grams) }
        }",
    );
    let patch = hardened(&project, "--inputs 20000");
    for words in ["Cursor::new(", "Path::new(", ".parse::<Grams>()"] {
        assert!(patch.contains(words), "{words} in {patch}");
    }
}

#[test]
#[ignore = "slow"]
fn it_fails_a_write_and_reads_a_borrowed_buffer_afterwards() {
    let project = Project::with_module(
        "use std::io::{self, Write};
        pub fn greet(out: &mut impl Write) -> io::Result<()> { out.write_all(b\"hi\")?; out.write_all(b\" you\")?; out.write_all(b\"!\") }
        pub fn open(tries: u8) -> Result<std::time::SystemTime, u8> {
            if tries < 3 { Ok(std::time::SystemTime::now()) } else { Err(tries) }
        }
        pub struct Loud<'a>(&'a mut String);
        pub fn loud(text: &mut String) -> Loud<'_> { Loud(text) }
        impl Loud<'_> { pub fn say(&mut self, word: &str) { self.0.push_str(word); self.0.push('!'); } }",
    );
    let patch = hardened(&project, "");
    for words in
        ["fn greet_passes_on_a_write_error", "for byte in 0..7 {", "open(2).is_ok()", "loud(&mut text).say("]
    {
        assert!(patch.contains(words), "{words} in {patch}");
    }
}

#[test]
#[ignore = "slow"]
fn it_makes_trait_objects_boxed_closures_and_the_errors_of_std() {
    let project = Project::with_module(
        "use std::{io, num::ParseIntError};
        pub trait Priced { fn price(&self) -> u8; }
        pub struct Tea(pub u8);
        impl Priced for Tea { fn price(&self) -> u8 { self.0 } }
        pub fn dearest(all: &[Box<dyn Priced + Send>]) -> Option<u8> { all.iter().map(|it| it.price()).max() }
        pub fn on_offer(price: u8) -> Box<dyn Priced> { Box::new(Tea(price / 2)) }
        pub fn both(holds: Box<dyn Fn(u8) -> bool>, other: &dyn Fn(u8) -> bool, n: u8) -> bool { holds(n) && other(n) }
        pub enum Fault { Io(io::Error), Parse(ParseIntError) }
        pub fn status(fault: &Fault) -> u16 {
            match fault { Fault::Io(cause) if cause.kind() == io::ErrorKind::TimedOut => 504, Fault::Io(_) => 500, Fault::Parse(_) => 400 }
        }",
    );
    let patch = hardened(&project, "");
    for words in
        ["as Box<dyn Priced + Send>", ").price(), ", "ErrorKind::TimedOut", ".parse::<i32>().unwrap_err()"]
    {
        assert!(patch.contains(words), "{words} in {patch}");
    }
}

#[test]
#[ignore = "slow"]
fn it_awaits_on_the_runtime_that_the_package_has() {
    let module = "pub async fn is_late(minutes: u8) -> bool { minutes > 15 }";
    let project = Project::with_module(module);
    assert_eq!(
        super::undriven(&search(&project, "")),
        [("is_late", "it is `async`, and the package has no runtime that a test could use")]
    );

    project.write("Cargo.toml", format!("{MANIFEST}[dependencies]\ntokio = {{ version = \"1\", features = [\"rt\", \"macros\", \"time\", \"test-util\"] }}\n"));
    project.write(
        "src/fees.rs",
        module.replace(
            "{ minutes",
            "{ tokio::time::sleep(std::time::Duration::from_secs(minutes.into())).await; minutes",
        ),
    );
    let ran = search(&project, "");
    let patch = added(&ran);
    assert!(
        patch.contains("#[tokio::test(start_paused = true)]") && patch.contains("is_late(16).await"),
        "{patch}"
    );
    assert_eq!(ran.mutant("replace > with >=")["status"], "killed");
}

#[test]
#[ignore = "slow"]
fn a_value_that_is_not_read_back_from_its_text_is_a_suspected_bug() {
    let module = "#[derive(Debug, PartialEq)]
        pub struct Seat(u8);
        impl std::str::FromStr for Seat {
            type Err = ();
            fn from_str(text: &str) -> Result<Self, ()> { text.parse().map(Seat).map_err(drop) }
        }
        impl std::fmt::Display for Seat {
            fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result { write!(f, \"{}\", if self.0 == 13 { 14 } else { self.0 }) }
        }";
    let ran = search(&Project::with_module(module), "");
    let [bug] = ran.list("suspected_bugs") else { panic!("{}", ran.json["suspected_bugs"]) };
    assert_eq!([&bug["cause"], &bug["input"]], ["round_trip", "\"13\".parse::<Seat>()"]);
    assert!(!added(&ran).contains("\"13\""), "{}", added(&ran));
}

#[test]
#[ignore = "slow"]
fn it_pins_no_message_of_another_crate_and_no_private_state() {
    let project = Project::with_module(
        "pub fn size(text: &str) -> Result<u8, String> { text.trim().parse::<u8>().map_err(|error| error.to_string()) }
        #[derive(Debug, PartialEq)]
        pub struct Locker { used: u8, spare: u8 }
        impl Locker {
            pub fn new() -> Self { Locker { used: 0, spare: 3 } }
            pub fn put(&mut self) { self.used = self.used.saturating_add(1); }
            pub fn is_full(&self) -> bool { self.used > 1 }
        }",
    );
    let ran = search(&project, "--place inline");
    let patch = added(&ran);
    assert!(patch.contains("locker.put();") && patch.matches("// Pins").count() == 1, "{patch}");
    for words in ["invalid digit", "cannot parse", "spare", "{:?}\", Locker"] {
        assert!(!patch.contains(words), "{words} in {patch}");
    }
}

#[test]
#[ignore = "slow"]
fn it_pins_no_result_of_a_cast_that_wraps_unless_the_function_works_on_bits() {
    let project = Project::with_module(
        "#![deny(warnings)]
        pub fn slots(wish: u32) -> u8 { if wish > 300 { (wish + 1) as u8 } else { 7 } }
        pub fn low_byte(word: u16) -> u8 { if word > 300 { (word >> 1) as u8 } else { word as u8 } }",
    );
    let ran = search(&project, "");
    assert_kills(&ran, &["7 with 8 in slots", ">> with << in low_byte"]);
    assert_eq!(ran.mutant("+ with - in slots")["status"], "unreached", "{}", added(&ran));
    assert!(ran.json["search"].to_string().contains("may be a bug"), "{}", ran.json["search"]);
}

#[test]
#[ignore = "slow"]
fn it_makes_the_iterators_and_wrappers_of_std() {
    let project = Project::with_module(
        r#"use std::{fmt::Display, iter::Peekable, ops::Bound, str::{Chars, Lines}};
        pub fn skip_digits(chars: &mut Peekable<Chars>) { while chars.next_if(char::is_ascii_digit).is_some() {} }
        pub fn width(lines: &mut Lines) -> usize { lines.next().map_or(7, str::len) }
        pub fn sum(items: std::slice::Iter<u8>) -> u32 { items.map(|item| u32::from(*item) + 2).sum() }
        pub fn least(bound: Bound<u8>) -> u32 { match bound { Bound::Excluded(n) => u32::from(n) + 3, _ => 0 } }
        pub fn tag(value: &dyn Display) -> String { value.to_string().repeat(4) }"#,
    );
    let ran = search(&project, "--apply");
    assert_kills(&ran, &["the body with () in skip_digits", "7 with 8", "2 with 3", "3 with 4", "4 with 5"]);
    project.assert_cargo_test_is_clean();
}

#[test]
#[ignore = "slow"]
fn more_inputs_are_advised_only_where_there_are_more() {
    let advises = |module: &str| {
        Project::with_module(module)
            .run("harden --module fees --inputs 3000")
            .exits(0)
            .screen()
            .contains("try more --inputs")
    };
    let least = |ty| format!("pub fn least(a: {ty}, b: {ty}) -> {ty} {{ if a < b {{ a }} else {{ b }} }}");
    assert_eq!([advises(&least("bool")), advises(&least("u64"))], [false, true]);
}

#[test]
#[ignore = "slow"]
fn one_end_of_a_pair_is_made_with_the_other_alive_and_private_state_is_not_written() {
    let project = Project::with_module(
        "use std::sync::Arc;
        pub struct Near(Arc<u8>);
        pub struct Far(#[allow(dead_code)] Arc<u8>);
        pub fn line(size: u8) -> (Near, Far) { let shared = Arc::new(size); (Near(Arc::clone(&shared)), Far(shared)) }
        impl Near { pub fn fits(&self, size: u8) -> bool { Arc::strong_count(&self.0) == 2 && size <= *self.0 } }
        #[allow(dead_code)]
        struct Inner { a: u8, b: u8, c: u8 }
        #[allow(dead_code)]
        impl Inner { fn is_even(&self) -> bool { self.a == self.b && self.c > 1 } }",
    );
    let ran = search(&project, "--place inline --apply");
    let patch = added(&ran);
    assert!(patch.contains("let (near, _far) = line(") && !patch.contains("Inner"), "{patch}");
    assert_eq!(ran.mutant("replace <= with <")["status"], "killed");
    project.assert_cargo_test_is_clean();
}

#[test]
#[ignore = "slow"]
fn a_test_is_named_for_its_case_and_asks_of_every_variant() {
    let project = Project::with_module(
        "pub enum Size { Small, Medium, Large }
        impl Size {
            pub fn is_large(&self) -> bool { matches!(self, Size::Large) }
        }
        pub fn code(text: &str) -> Result<usize, String> {
            if text.is_empty() { Err(\"missing code\".to_owned()) } else { Ok(text.len()) }
        }\n",
    );
    search(&project, "--apply");
    let text = project.read("src/fees.rs");
    for expected in [
        "fn size_is_large_only_for_large(",
        "(Size::Small, false)",
        "(Size::Medium, false)",
        "fn code_reports_missing_code(",
    ] {
        assert!(text.contains(expected), "{expected}: {text}");
    }
}

#[test]
#[ignore = "slow"]
fn maps_paths_and_settings_are_written_as_a_person_would() {
    let project = Project::with_module(
        "use std::{collections::HashMap, path::PathBuf};
        pub fn doubled(key: u8) -> HashMap<u8, bool> { HashMap::from([(key, true), (key / 2, false)]) }
        pub struct Config { pub port: u16, pub cores: usize, pub dir: PathBuf, pub debug: bool, #[cfg(unix)] pub nice: u8 }
        impl Default for Config {
            // crucible: skip it differs between machines
            fn default() -> Self {
                let cores = std::thread::available_parallelism().unwrap().get();
                Self { port: 80, cores, dir: PathBuf::new(), debug: false, #[cfg(unix)] nice: 0 }
            }
        }
        impl Config {
            pub fn is_privileged(&self) -> bool { self.port < 1024 }
            pub fn log(&self) -> PathBuf { self.dir.join(\"log\") }
        }
        pub struct Link { pub port: u8, #[cfg(windows)] pub pipe: bool }
        pub fn is_open(link: &Link) -> bool { link.port == 3 }",
    );
    let patch = hardened(&project, "--inputs 20000");
    for part in ["HashMap::from([(", "PathBuf::from(\"log\")", "..Default::default()", "#[cfg(windows)]"] {
        assert!(patch.contains(part), "{part}\n{patch}");
    }
}
