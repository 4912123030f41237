//! What the search must not do, and what it must not pin.

use super::{added, search, undriven};
use crate::support::Project;

#[test]
#[ignore = "slow"]
fn a_call_that_reaches_outside_is_refused_and_makes_no_test() {
    let project = Project::with_module("");
    let mark = project.outside().join("mark");
    project.write(
        "src/fees.rs",
        format!(
            "pub fn by_path(n: u8) -> bool {{ std::fs::write({mark:?}, [n]).is_ok() || n > 1 }}
            pub fn by_name(name: &str) -> bool {{ std::fs::remove_dir_all(format!(\"./{{name:?}}\")).is_ok() || name.len() > 1 }}
            pub fn by_temp(n: u8) -> bool {{ std::fs::write(std::env::temp_dir().join(\"cache-of-fees\"), [n]).is_ok() && n > 1 }}
            pub fn by_reading(n: u8) -> bool {{ std::fs::read(\"Cargo.toml\").is_ok() && n > 1 }}
            pub fn by_process(n: u8) -> bool {{ std::process::Command::new(\"touch\").arg({mark:?}).status().is_ok() || n > 1 }}
            pub fn by_socket(n: u8) -> bool {{ std::net::TcpListener::bind(\"127.0.0.1:0\").is_ok() && n > 1 }}
            pub fn by_input(n: u8) -> bool {{ std::io::stdin().lines().next().is_none() && n > 1 }}
            pub fn by_sleep(n: u8) -> bool {{ std::thread::sleep(std::time::Duration::from_secs(9)); n > 1 }}
            pub fn by_thread(n: u8) -> bool {{ std::thread::spawn(|| ()); n > 1 }}
            pub fn by_setting(n: u8) -> bool {{ std::env::var(\"SHOP_DATABASE\").is_ok_and(|url| url.starts_with(\"db:\")) || n > 1 }}
            pub fn by_terminal(n: u8) -> bool {{ std::io::IsTerminal::is_terminal(&std::io::stdout()) || n > 1 }}
            pub fn by_memory(n: u8) -> bool {{ std::hint::black_box(vec![0u8; 1 << 30]).len() > 9 && n > 1 }}
            pub fn by_growth(n: u8) -> bool {{ let mut all = vec![n]; all.reserve(1 << 30); n > 1 }}
            pub struct Guard(pub u8);
            impl Guard {{ pub fn by_drop(&self) -> bool {{ self.0 > 1 }} }}
            impl Drop for Guard {{ fn drop(&mut self) {{ let _ = std::fs::remove_file({mark:?}); }} }}
            pub fn by_build(n: u8) -> String {{ env!(\"CARGO_PKG_VERSION\").repeat(usize::from(n % 2)) }}
            pub fn by_profile(n: u8) -> bool {{ cfg!(debug_assertions) && n > 1 }}
            pub unsafe fn raw(n: u8) -> bool {{ n > 1 }}
            pub fn opaque(n: &dyn std::any::Any) -> bool {{ n.is::<u8>() }}
            pub fn mostly_pure(n: u8) -> bool {{ if n == 200 {{ return std::fs::write({mark:?}, [n]).is_ok(); }} n > 1 }}"
        ),
    );
    let ran = search(&project, "");
    assert!(!mark.exists());
    let expected = [
        ("by_path", "uses files"),
        ("by_name", "uses files"),
        ("by_temp", "uses files"),
        ("by_reading", "uses files"),
        ("by_process", "starts or signals a program"),
        ("by_socket", "uses the network"),
        ("by_input", "the standard input"),
        ("by_sleep", "waits for the clock"),
        ("by_thread", "starts a thread"),
        ("by_setting", "reads an environment variable"),
        ("by_terminal", "uses the terminal"),
        ("by_memory", "256 MiB of memory"),
        ("by_growth", "256 MiB of memory"),
        ("Guard::by_drop", "uses files"),
        ("by_build", "`env!`"),
        ("by_profile", "`cfg!`"),
        ("raw", "`unsafe fn`"),
        ("opaque", "cannot make a `&dyn std::any::Any`"),
    ];
    let found = undriven(&ran);
    for (function, why) in expected {
        assert!(
            found.iter().any(|(name, reason)| *name == function && reason.contains(why)),
            "{function}: {found:#?}"
        );
    }
    let patch = added(&ran);
    assert!(!patch.contains("by_") && !patch.contains("200"), "{patch}");
    assert_eq!(ran.mutant("with >= in mostly_pure")["status"], "killed");
    project.run("resume").says("Why the search wrote no test");
}

#[test]
#[ignore = "slow"]
fn what_follows_from_the_clock_or_the_environment_is_not_pinned() {
    let project = Project::with_module(
        "use std::time::{Instant, SystemTime, UNIX_EPOCH};
        fn now() -> u64 { SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs() }
        pub fn by_year(n: u8) -> u64 { now() / 31_557_600 + u64::from(n) }
        pub fn by_speed(n: u8) -> bool { Instant::now().elapsed().as_secs() < 5 && n > 1 }
        pub fn by_zone(n: u8) -> bool { std::env::var(\"TZ\").is_ok_and(|zone| zone.contains(\"DDD\")) || n > 1 }
        pub fn by_setting(n: u8) -> bool { std::env::var_os(\"SHOP_IS_CLOSED\").is_none() && n > 1 }
        pub fn by_folder(n: u8) -> usize { std::env::current_dir().map_or(0, |it| it.iter().count()) + usize::from(n) }
        pub fn steady(n: u8) -> bool { let _began = Instant::now(); n > 1 }",
    );
    let ran = search(&project, "");
    let patch = added(&ran);
    // However slow the machine, `by_speed` is false for a small number.
    let mut unsteady =
        patch.lines().filter(|line| line.contains("assert") && !line.contains("assert!(!by_speed("));
    assert!(unsteady.all(|line| !line.contains("by_")), "{patch}");
    assert_eq!(ran.mutant("with >= in steady")["status"], "killed");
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
fn what_varies_on_some_inputs_is_pinned_on_those_that_avoid_the_cause() {
    let project = Project::with_module(
        "pub fn stamp(age: u8) -> u64 {
            if age < 18 { return 5; }
            std::time::UNIX_EPOCH.elapsed().unwrap().as_secs() + 1
        }
        pub fn workers() -> usize { std::thread::available_parallelism().unwrap().get() * 2 }
        pub fn best(votes: &[u8]) -> Option<u8> {
            let mut counts = std::collections::HashMap::new();
            votes.iter().for_each(|vote| *counts.entry(*vote).or_insert(0) += 1);
            counts.into_iter().max_by_key(|entry| entry.1).map(|entry| entry.0)
        }",
    );
    let ran = search(&project, "--apply");
    super::assert_kills(&ran, &["replace 5 with 6", "replace the body with None"]);
    assert_eq!(
        ["replace + with -", "replace 2 with 3"].map(|words| ran.mutant(words)["status"] == "killed"),
        [false; 2]
    );
    (0..10).for_each(|_| project.assert_cargo_test_is_clean());
}
