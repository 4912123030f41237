//! What systems other than Linux get. These need `--features portable`.

use crate::support::{BOUNDARY, FEES, Project, SCORE};

#[test]
fn with_no_sandbox_it_asks_first_and_then_gives_the_same_verdicts() {
    let project = Project::with_module(FEES);
    project.run(SCORE).exits(4).says("this system has no sandbox");
    project.run(&format!("{SCORE} --no-sandbox")).scores_as_fees();
    assert_eq!(project.harden("--rounds 0 --no-sandbox", &[BOUNDARY]).exits(0).json["score"], 100.0);
}

#[test]
fn a_mutant_that_waits_forever_is_ended_by_the_clock() {
    let module = "pub fn wait(is_ready: bool) { if !is_ready { loop { std::thread::park() } } }\n#[test] fn ready() { wait(true) }";
    let ran = Project::with_module(module).run("score --json --lib --no-sandbox --module fees").exits(0);
    assert_eq!(ran.mutant("with true")["status"], "timeout");
}

#[test]
fn with_no_watch_on_effects_the_search_goes_by_names() {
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
    let ran = project.run("harden --json --no-sandbox --module fees --inputs 6000").exits(0);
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
    let found = crate::search::undriven(&ran);
    for (function, why) in expected {
        assert!(
            found.iter().any(|(name, reason)| *name == function && reason.contains(why)),
            "{function}: {found:#?}"
        );
    }
    for harmless in ["with >= in pure", "with >= in harmless"] {
        assert_eq!(ran.mutant(harmless)["status"], "killed");
    }
}
