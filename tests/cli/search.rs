//! The search: what it can drive, what it writes, and what it must leave alone.

use serde_json::json;

use crate::support::{BOUNDARY, FEES, MANIFEST, Project, Ran};

fn search(project: &Project, flags: &str) -> Ran {
    project.run(format!("harden --json --no-doctests --module fees --inputs 6000 {flags}").trim()).exits(0)
}

/// Every survivor died by a test that compiles as it was first written, and the patched crate is clean.
#[track_caller]
fn hardened(project: &Project, flags: &str) -> String {
    let ran = search(project, &format!("--apply {flags}"));
    let left: Vec<_> = ran
        .list("mutants")
        .iter()
        .filter(|mutant| mutant["status"] == "survived" || mutant["status"] == "unreached")
        .map(|mutant| &mutant["name"])
        .collect();
    assert!(left.is_empty(), "{left:#?}\n{}\n{}", ran.json["search"], ran.file("discarded.txt"));
    let patch = ran.file("tests.patch");
    assert!(!patch.contains("format!(\"{:?}\""), "{patch}");
    project.assert_cargo_test_is_clean();
    patch
}

/// The lines that the patch adds, but for one that only gains a newline.
fn added(ran: &Ran) -> String {
    let patch = ran.file("tests.patch");
    patch
        .lines()
        .filter_map(|line| line.strip_prefix('+'))
        .skip_while(|line| !line.trim().is_empty())
        .collect::<Vec<_>>()
        .join("\n")
}

fn undriven(ran: &Ran) -> Vec<(&str, &str)> {
    let functions = ran.json["search"]["undriven"].as_array().unwrap().iter();
    functions.map(|entry| (entry["function"].as_str().unwrap(), entry["reason"].as_str().unwrap())).collect()
}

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
        f.write_str(\"#\")?;
        write!(f, \"{}\", self.0)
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
        for words in ["Fault::Full { size: ", "Fault::Bad('", "stack.push(", "fn code_parse_"] {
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
fn an_assigning_operator_that_panics_is_shown_on_a_variable() {
    let module = "pub struct Stock(pub u8);
        impl std::ops::SubAssign<u8> for Stock { fn sub_assign(&mut self, sold: u8) { self.0 -= sold; } }";
    let ran = search(&Project::with_module(module), "");
    assert_eq!(ran.column("suspected_bugs", "input"), ["let mut stock = Stock(0);\nstock -= 1_u8"]);
}

#[test]
#[ignore = "slow"]
fn it_calls_nothing_that_is_unsafe_or_may_reach_outside_or_reads_the_clock() {
    let project = Project::with_module("");
    let mark = project.outside().join("mark");
    project.write(
        "src/fees.rs",
        format!(
            "use std::fs::write as put;
            macro_rules! note {{ () => {{ put({mark:?}, \"\").is_ok() }} }}
            fn save() -> bool {{ put({mark:?}, \"\").is_ok() }}
            pub fn by_callee(n: u8) -> bool {{ n > 1 && save() }}
            pub fn by_macro(n: u8) -> bool {{ n > 1 && note!() }}
            pub fn by_process(n: u8) -> bool {{ n > 1 && std::process::Command::new(\"touch\").arg({mark:?}).status().is_ok() }}
            pub struct Guard(pub u8);
            impl Guard {{ pub fn by_drop(&self) -> bool {{ self.0 > 1 }} }}
            impl Drop for Guard {{ fn drop(&mut self) {{ save(); }} }}
            pub fn by_clock(n: u8) -> bool {{ n > 1 && std::time::Instant::now().elapsed().is_zero() }}
            mod sys {{ pub use std::fs::write; }}
            pub fn by_export(n: u8) -> bool {{ n > 1 && sys::write({mark:?}, \"\").is_ok() }}
            pub fn by_root(n: u8) -> bool {{ let n = n.max(1); ::std::fs::write({mark:?}, [n]).is_ok() }}
            #[cfg_attr(all(), path = \"other.rs\")] mod chosen;
            pub fn by_path(n: u8) -> bool {{ n > 1 && chosen::note() }}
            pub trait Store {{ fn keep() -> bool; }}
            impl Store for u8 {{ fn keep() -> bool {{ save() }} }}
            pub fn by_trait<Backend: Store>(n: u8) -> bool {{ n > 1 && Backend::keep() }}
            pub fn by_build(n: u8) -> String {{ env!(\"CARGO_PKG_VERSION\").repeat(usize::from(n % 2)) }}
            pub enum Entry {{ File {{ is_dir: bool }}, Local }}
            impl Entry {{ pub fn debug() -> Entry {{ Entry::Local }} }}
            pub fn harmless(entry: Entry, n: u8) -> bool {{ matches!(entry, Entry::File {{ .. }}) && n > 1 }}
            pub unsafe fn raw(n: u8) -> bool {{ n > 1 }}
            pub async fn later(n: u8) -> bool {{ n > 1 }}
            pub fn opaque(n: &dyn std::any::Any) -> bool {{ n.is::<u8>() }}
            pub fn pure(windows: &[u8]) -> bool {{ windows.windows(2).count() > 1 }}"
        ),
    );
    project.write("src/other.rs", "pub fn note() -> bool { super::save() }");
    let ran = search(&project, "");
    assert!(!mark.exists());
    let expected = [
        ("by_callee", "`std::fs::write`"),
        ("by_macro", "files, processes or the network"),
        ("by_process", "`std::process::Command::new`"),
        ("Guard::by_drop", "files, processes or the network"),
        ("by_export", "`std::fs::write`"),
        ("by_root", "`std::fs::write`"),
        ("by_path", "`std::fs::write`"),
        ("by_trait", "`std::fs::write`"),
        ("by_build", "`env!`"),
        ("by_clock", "may vary"),
        ("raw", "`unsafe fn`"),
        ("later", "`async`"),
        ("opaque", "cannot make a `&dyn std::any::Any`"),
    ];
    let found = undriven(&ran);
    for (function, why) in expected {
        assert!(
            found.iter().any(|(name, reason)| *name == function && reason.contains(why)),
            "{function}: {found:#?}"
        );
    }
    for harmless in ["with >= in pure", "with >= in harmless"] {
        assert_eq!(ran.mutant(harmless)["status"], "killed");
    }
    project.run("resume").says("could not drive; a model can take them");
}

#[test]
#[ignore = "slow"]
fn hash_order_and_addresses_are_not_pinned() {
    let project = Project::with_module(
        "use std::collections::HashSet;
        pub fn spread(n: u8) -> Vec<u8> { HashSet::from([n, n ^ 1]).into_iter().collect() }
        pub fn place(n: u8) -> String { format!(\"{:p} {}\", Box::new(n), n / 2) }
        pub fn set(n: u8) -> HashSet<u8> { HashSet::from([n, n ^ 1]) }",
    );
    let ran = search(&project, "");
    let patch = added(&ran);
    assert!(!patch.contains("spread(") && !patch.contains("place("), "{patch}");
    assert_eq!(ran.mutant("replace 1 with 2 in set")["status"], "killed");
    assert!(ran.outcomes().values().all(|outcome| *outcome == "kept"), "{:?}", ran.outcomes());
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
