//! The search from the project's own tests.

use super::{added, assert_kills, search};
use crate::support::{MANIFEST, Project};

/// No signature says how to make one of these.
const TILL: &str = "pub trait Prices { fn of(&self, item: &str) -> u32; }
pub fn total(prices: &dyn Prices, item: &str, count: u32) -> Result<u32, Fault> {
    if count > 12 { return Err(Fault::TooMany); }
    Ok(prices.of(item) * count)
}
#[derive(Debug)]
pub enum Fault { TooMany }
";
const FLAT: &str = "struct Flat;
impl Prices for Flat { fn of(&self, _: &str) -> u32 { 5 } }
";

#[track_caller]
fn assert_finds_the_limit(project: &Project, flags: &str, words: &[&str]) {
    let ran = search(project, &format!("--apply {flags}"));
    let patch = added(&ran);
    assert_kills(&ran, &["replace > with >=", "replace 12 with 13"]);
    words.iter().for_each(|words| assert!(patch.contains(words), "{words} in {patch}"));
    project.assert_cargo_test_is_clean();
}

#[test]
#[ignore = "slow"]
fn a_test_is_varied_in_its_own_style_and_an_unwrap_that_fails_is_asserted() {
    for edition in ["2015", "2024"] {
        let tests = format!(
            "#[cfg(test)]\nmod tests {{\nuse super::*;\n{FLAT}
            fn check(count: u32, expected: u32) {{ assert_eq!(total(&Flat, \"tea\", count).unwrap(), expected); }}
            #[test] fn one_item() {{ check(1, 5); }}
            #[test] fn two_items() {{ let sum = total(&Flat, \"tea\", 2).unwrap(); assert!(sum > 0); }}\n}}\n"
        );
        let project = Project::with_module(&format!("{TILL}{tests}"));
        project.write("Cargo.toml", MANIFEST.replace("2021", edition));
        assert_finds_the_limit(&project, "", &["check(12, 60);", "Err(Fault::TooMany)"]);
    }
}

#[test]
#[ignore = "slow"]
fn a_doc_example_is_a_template() {
    let example = format!(
        "use shop::fees::{{Prices, total}};\n{FLAT}assert_eq!(total(&Flat, \"tea\", 2).unwrap(), 10);"
    );
    let docs: String = ["```"]
        .into_iter()
        .chain(example.lines())
        .chain(["```"])
        .map(|line| format!("//! {line}\n"))
        .collect();
    assert_finds_the_limit(
        &Project::with_module(&format!("{docs}{TILL}")),
        "",
        &["struct Flat;", "12).unwrap(), 60);"],
    );
}

#[test]
#[ignore = "slow"]
fn a_models_test_is_a_template() {
    let reply =
        format!("{FLAT}#[test]\nfn two_items() {{ assert_eq!(total(&Flat, \"tea\", 2).unwrap(), 10); }}");
    let ran = Project::with_module(TILL).harden("--critic search --inputs 3000", &[&reply]).exits(0);
    assert_eq!(ran.mutant("replace 12 with 13")["status"], "killed", "{}", ran.json["search"]);
}

#[test]
#[ignore = "slow"]
fn a_template_keeps_its_temporary_folder_and_its_own_listener() {
    let module = "use std::io::{Read, Write};
        pub fn save(path: &std::path::Path, lines: usize) { std::fs::write(path, \"x\".repeat(lines.min(7))).unwrap() }
        pub fn reply(mut peer: std::net::TcpStream, code: u8) { peer.write_all(&[if code > 40 { 1 } else { 2 }]).unwrap() }
        pub fn first(mut peer: std::net::TcpStream) -> u8 { let mut byte = [0]; peer.read_exact(&mut byte).unwrap(); byte[0] }
        #[cfg(test)]
        mod tests {
            use super::*;
            fn scratch() -> std::path::PathBuf {
                std::env::temp_dir().join(format!(\"shop-{}-{:?}\", std::process::id(), std::thread::current().id()))
            }
            #[test]
            fn saves() {
                let path = scratch();
                save(&path, 2);
                assert_eq!(std::fs::read_to_string(&path).unwrap(), \"xx\");
            }
            #[test]
            fn replies() {
                let listener = std::net::TcpListener::bind(\"127.0.0.1:0\").unwrap();
                let client = std::net::TcpStream::connect(listener.local_addr().unwrap()).unwrap();
                reply(listener.accept().unwrap().0, 3);
                assert_eq!(first(client), 2);
            }
        }
";
    let ran = search(&Project::with_module(module), "--inputs 60000");
    assert_kills(&ran, &["replace 7 with 8", "replace > with >="]);
}

#[test]
#[ignore = "slow"]
fn a_template_is_not_turned_on_a_folder_that_may_exist_or_on_another_port() {
    let module = "use std::net::{TcpListener, TcpStream};
        pub fn clean(folder: &str) -> bool { (1..20).contains(&folder.len()) && !folder.contains(char::is_control) && (std::fs::remove_dir_all(folder).is_ok() || folder == \"cache\") }
        pub fn is_up(own: &TcpListener, offset: u16) -> bool {
            TcpStream::connect((\"127.0.0.1\", own.local_addr().unwrap().port() ^ offset)).is_ok() || offset > 9
        }
        #[test]
        fn no_folder() { assert!(!clean(\"\")); }
        #[test]
        fn own_port() { assert!(is_up(&TcpListener::bind(\"127.0.0.1:0\").unwrap(), 0)); }
";
    let ran = search(&Project::with_module(module), "");
    for mutant in ["replace == with !=", "replace > with >="] {
        assert_ne!(ran.mutant(mutant)["status"], "killed", "{}", ran.file("tests.patch"));
    }
    let found = super::undriven(&ran);
    assert!(found.iter().any(|(_, why)| why.contains("uses the network")), "{found:?}");
}

#[test]
#[ignore = "slow"]
fn a_result_that_a_test_drops_is_asserted() {
    let module = "pub trait Log { fn note(&mut self, line: &str); }
        pub fn record(log: &mut dyn Log, line: &str) -> usize { log.note(line); line.len() + 1 }
        #[cfg(test)]
        mod tests {
            use super::*;
            struct Lines(Vec<String>);
            impl Log for Lines { fn note(&mut self, line: &str) { self.0.push(line.to_owned()) } }
            #[test]
            fn records() {
                let mut log = Lines(Vec::new());
                record(&mut log, \"tea\");
                assert_eq!(log.0.len(), 1);
            }
        }
";
    let project = Project::with_module(module);
    let ran = search(&project, "--apply");
    assert!(added(&ran).contains("assert_eq!(record(&mut log, \"tea\"), 4);"), "{}", added(&ran));
    project.assert_cargo_test_is_clean();
}
