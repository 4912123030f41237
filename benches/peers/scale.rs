//! How time and memory grow with the mutants, the tests and the modules, on a generated crate.

use std::fs;

use anyhow::Result;

use crate::common::Bench;
use crate::common::measure::succeed;

/// Of each generated module. A function yields 28 mutants.
const FUNCTIONS: usize = 9;
const TESTS: usize = 10;

/// A crate of a usual size, and one with ten times its modules, mutants and tests.
pub fn table(bench: &Bench) -> Result<()> {
    println!("\n| Modules | Mutants | Tests | Seconds | MB (own) |\n|---|---|---|---|---|");
    for modules in [20, 200] {
        let dir = crate_of_modules(bench, modules, |_| module(FUNCTIONS, TESTS))?;
        let done = succeed(&mut bench.crucible(dir.path(), "score", &[]))?;
        let report: serde_json::Value = serde_json::from_str(&done.stdout)?;
        let mutants = report["mutants"].as_array().map_or(0, Vec::len);
        let (tests, seconds) = (modules * TESTS, done.time.as_secs_f64());
        println!("| {modules} | {mutants} | {tests} | {seconds:.1} | {} ({}) |", done.all_mb, done.own_mb);
    }
    Ok(())
}

/// The same 300 functions, each with a test: in one file, and in a file each.
pub fn modules(bench: &Bench) -> Result<()> {
    println!("\n| Files | Seconds |\n|---|---|");
    let code = |n| format!("{}#[test] fn t{n}() {{ assert_eq!(f{n}(1), 1); }}\n", function(n));
    let one = new_crate(bench, &String::from_iter((0..300).map(code)))?;
    let many = crate_of_modules(bench, 300, code)?;
    for (files, dir) in [(1, one), (300, many)] {
        println!(
            "| {files} | {:.1} |",
            succeed(&mut bench.crucible(dir.path(), "score", &[]))?.time.as_secs_f64()
        );
    }
    Ok(())
}

fn crate_of_modules(
    bench: &Bench,
    count: usize,
    code: impl Fn(usize) -> String,
) -> Result<tempfile::TempDir> {
    let dir = new_crate(bench, &String::from_iter((0..count).map(|n| format!("pub mod m{n};\n"))))?;
    (0..count).try_for_each(|n| fs::write(dir.path().join(format!("src/m{n}.rs")), code(n)))?;
    Ok(dir)
}

fn new_crate(bench: &Bench, lib: &str) -> Result<tempfile::TempDir> {
    let dir = tempfile::tempdir_in(&bench.folder)?;
    fs::create_dir(dir.path().join("src"))?;
    fs::write(dir.path().join("Cargo.toml"), "[package]\nname = \"scale\"\nedition = \"2021\"")?;
    fs::write(dir.path().join("src/lib.rs"), lib)?;
    Ok(dir)
}

fn function(n: usize) -> String {
    format!("pub fn f{n}(a: i64) -> i64 {{ if a < {n} + 7 {{ a * 3 - 2 }} else {{ a / 2 + {n} }} }}\n")
}

/// Each test checks a tenth of the functions, away from their boundaries, so that some mutants survive.
fn module(functions: usize, tests: usize) -> String {
    let group = |first: usize| {
        let check =
            |n| format!("assert_eq!(f{n}(a), a * 3 - 2); assert_eq!(f{n}(9000 - a), (9000 - a) / 2 + {n}); ");
        format!(
            "#[cfg(test)] fn check{first}(a: i64) {{ {} }}\n",
            (first..functions).step_by(10).map(check).collect::<String>()
        )
    };
    let test = |n: usize| format!("#[test] fn t{n}() {{ check{}(-{n}); }}\n", n % 10);
    (0..functions).map(function).chain((0..10).map(group)).chain((0..tests).map(test)).collect()
}
