//! Values whose state takes several calls to set up.

use super::{added, assert_kills, search};
use crate::support::{MANIFEST, Project};

#[test]
#[ignore = "slow"]
fn a_map_is_shown_with_too_few_entries_to_have_an_order_and_with_plain_words() {
    let project = Project::with_module(
        "use std::collections::HashMap;
        #[derive(Default)]
        pub struct Settings(HashMap<String, String>);
        impl Settings {
            pub fn set(&mut self, key: &str, value: &str) { self.0.insert(key.to_owned(), value.to_owned()); }
            pub fn text(&self) -> String { self.0.iter().map(|(key, value)| [key, \" = \", value].concat()).collect() }
        }",
    );
    let ran = search(&project, "");
    let patch = added(&ran);
    assert_eq!(ran.mutant("replace \" = \" with \"\"")["status"], "killed", "{}", ran.json["search"]);
    assert!(patch.contains("set(\"key\", \"value\");") && patch.contains("\"key = value\""), "{patch}");
    assert!(ran.outcomes().values().all(|outcome| *outcome != "flaky"), "{:?}", ran.outcomes());
}

#[test]
#[ignore = "slow"]
fn a_shared_value_is_changed_through_its_handle_and_time_passes_for_it() {
    let project = Project::with_module(
        "use std::sync::{Arc, Mutex};
        use tokio::time::{Duration, sleep};
        struct Shared { count: Mutex<u8> }
        pub struct Tickets(Arc<Shared>);
        impl Tickets {
            pub fn new() -> Self { Tickets(Arc::new(Shared { count: Mutex::new(0) })) }
            pub fn issue(&self) -> u8 {
                let shared = Arc::clone(&self.0);
                tokio::spawn(async move { sleep(Duration::from_secs(2)).await; *shared.count.lock().unwrap() = 7; });
                1
            }
            pub fn count(&self) -> u8 { *self.0.count.lock().unwrap() }
        }",
    );
    let tokio = "tokio = { version = \"1\", features = [\"rt\", \"macros\", \"time\", \"test-util\"] }";
    project.write("Cargo.toml", format!("{MANIFEST}[dependencies]\n{tokio}\n"));
    let ran = search(&project, "--inputs 20000");
    assert_eq!(ran.mutant("replace 7 with 8")["status"], "killed", "{}", ran.json["search"]);
    assert!(added(&ran).contains("start_paused = true"), "{}", added(&ran));
}

#[test]
#[ignore = "slow"]
fn an_error_in_the_words_of_std_is_still_expected_to_be_an_error() {
    let module = "pub fn size(text: &str) -> Result<u8, String> {
        match text.parse() { Ok(size) => Ok(size), Err(why) => Err(std::num::ParseIntError::to_string(&why)) }
    }";
    let ran = search(&Project::with_module(module), "");
    let patch = added(&ran);
    assert_eq!(ran.mutant("with Ok(Default::default())")["status"], "killed");
    assert!(patch.contains(".is_err()") && !patch.contains("digit") && !patch.contains("cannot"), "{patch}");
}

#[test]
#[ignore = "slow"]
fn a_size_hint_that_the_items_belie_is_a_suspected_bug_and_is_not_pinned() {
    let module = "pub struct Countdown(u8);
        impl Countdown { pub fn from(start: u8) -> Self { Countdown(start) } }
        impl Iterator for Countdown {
            type Item = u8;
            fn next(&mut self) -> Option<u8> { self.0 = self.0.checked_sub(1)?; Some(self.0) }
            fn size_hint(&self) -> (usize, Option<usize>) { (0, Some(usize::from(self.0) / HALF)) }
        }";
    let ran = search(&Project::with_module(&module.replace("HALF", "2")), "");
    assert_eq!(ran.column("suspected_bugs", "cause"), ["size_hint"]);
    assert!(!added(&ran).contains("from(1).size_hint"), "{}", added(&ran));

    let ran = search(&Project::with_module(&module.replace(" / HALF", "")), "");
    assert!(ran.list("suspected_bugs").is_empty() && added(&ran).contains("size_hint()"), "{}", added(&ran));
}

#[test]
#[ignore = "slow"]
fn a_line_that_varies_does_not_hide_the_others() {
    let module = r#"pub fn head(size: u8) -> String {
        let now = std::time::SystemTime::now().duration_since(std::time::UNIX_EPOCH).unwrap_or_default();
        format!("Date: {}\nSize: {}\n", now.as_secs(), u16::from(size) + 20)
    }"#;
    let ran = search(&Project::with_module(module), "");
    let patch = added(&ran);
    assert_eq!(ran.mutant("replace 20 with 21")["status"], "killed", "{}", ran.json["search"]);
    assert!(patch.contains("Some(\"Size: ") && !patch.contains("Date"), "{patch}");
}

#[test]
#[ignore = "slow"]
fn one_half_of_a_pair_is_tried_without_the_other_and_a_counter_is_not_shared() {
    let module = "use std::sync::{Arc, atomic::{AtomicU8, Ordering::Relaxed}};
        pub struct Door(Arc<AtomicU8>);
        pub struct Key(Arc<AtomicU8>);
        pub fn lock(first: u8) -> (Door, Key) { let state = Arc::new(AtomicU8::new(first)); (Door(state.clone()), Key(state)) }
        impl Door {
            pub fn is_abandoned(&self) -> bool { Arc::strong_count(&self.0) == 1 }
            pub fn knock(&self) -> u8 { self.0.fetch_add(3, Relaxed) }
            pub fn knocks(&self) -> u8 { self.0.load(Relaxed) }
        }
        impl Drop for Key { fn drop(&mut self) { self.0.store(9, Relaxed); } }";
    let ran = search(&Project::with_module(module), "");
    assert_kills(&ran, &["replace 9 with 10", "replace 3 with 4"]);
    assert!(added(&ran).contains("let (door, _) = lock("), "{}", added(&ran));
    assert!(ran.list("suspected_bugs").is_empty(), "{}", ran.json["suspected_bugs"]);
    assert!(
        ran.outcomes().values().all(|outcome| ["kept", "redundant"].contains(outcome)),
        "{:?}",
        ran.outcomes()
    );
}

#[test]
#[ignore = "slow"]
fn shared_state_is_looked_at_after_the_call_and_a_free_function_is_a_step() {
    let project = Project::with_module(
        "use std::sync::atomic::{AtomicU8, Ordering};
        use std::sync::{Arc, Mutex};
        pub fn record(log: &Arc<Mutex<Vec<u8>>>, errors: &AtomicU8, code: u8) {
            if code > 49 { errors.store(code, Ordering::SeqCst) }
            log.lock().unwrap().push(code);
        }
        #[derive(Default)]
        pub struct Door { knocks: u8, is_open: bool, is_old: bool }
        pub fn knock(door: &mut Door) { door.is_open = door.knocks == 2; door.knocks += 1; }
        pub fn is_open(door: &Door) -> bool { door.is_open || door.is_old }",
    );
    let ran = super::search(&project, "--apply");
    super::assert_kills(&ran, &["replace 49 with 50", "delete log.lock()", "replace 2 with 3"]);
}

#[test]
#[ignore = "slow"]
fn an_id_that_one_call_gives_goes_into_the_next() {
    let project = Project::with_module(
        "#[derive(Clone, Copy, Debug, PartialEq)]
        pub struct Ticket(usize);
        #[derive(Default)]
        pub struct Lockers(Vec<u8>);
        impl Lockers {
            pub fn put(&mut self, size: u8) -> Option<Ticket> { self.0.push(size); Some(Ticket(self.0.len())) }
            pub fn is_large(&self, ticket: Ticket) -> bool { self.0[ticket.0 - 1] > 7 }
        }",
    );
    let ran = super::search(&project, "--apply");
    super::assert_kills(&ran, &["replace > with >=", "replace 7 with 8"]);
    let patch = ran.file("tests.patch");
    assert!(patch.contains("let ticket = lockers.put(8).unwrap();"), "{patch}");
    project.assert_cargo_test_is_clean();
}

#[test]
#[ignore = "slow"]
fn a_test_that_changes_what_an_old_one_reads_is_thrown_out() {
    let project = Project::with_module(
        "static NAMES: std::sync::Mutex<Vec<u8>> = std::sync::Mutex::new(Vec::new());
        pub fn register(name: u8) -> bool { NAMES.lock().unwrap().push(name); name > 7 }
        #[test] fn a_starts_empty() { assert!(NAMES.lock().unwrap().is_empty()); }",
    );
    project.write(".cargo/config.toml", "env.RUST_TEST_THREADS = '1'");
    let ran = super::search(&project, "");
    assert!(
        ran.json["patch"].is_null() && ran.stderr.contains("in some order this fails: fees::a_starts_empty")
    );
}

#[test]
#[ignore = "slow"]
fn a_name_says_when_the_earlier_call_was_about_another_key() {
    let project = Project::with_module(
        "#[derive(Default)]
        pub struct Latest(Vec<u8>);
        impl Latest {
            pub fn put(&mut self, key: u8) {
                if self.0.len() > 0 { self.0.clear(); }
                self.0.push(key);
            }
            pub fn put_next(&mut self, key: u8) { self.0.push(key.wrapping_add(1)); }
            pub fn has(&self, key: u8) -> bool { self.0.contains(&key) }
        }
        #[test] fn t() { let mut all = Latest::default(); all.put(1); all.put(2); assert!(all.has(2) && !all.has(1)); }",
    );
    let patch = added(&search(&project, ""));
    assert!(patch.contains("_after_put_next_of_another_key"), "{patch}");
}
