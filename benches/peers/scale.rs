//! How time and memory grow with the mutants and with the tests, on a generated crate.

use std::fs;

use anyhow::Result;

use crate::Bench;
use crate::measure::succeed;

pub fn table(bench: &Bench) -> Result<()> {
    println!("\n## Scale\n\n| Mutants | Tests | Seconds | MB (own) |\n|---|---|---|---|");
    for (functions, tests) in [(50, 100), (500, 100), (50, 1000)] {
        let dir = tempfile::tempdir_in(&bench.folder)?;
        fs::create_dir(dir.path().join("src"))?;
        fs::write(dir.path().join("Cargo.toml"), "[package]\nname = \"scale\"\nedition = \"2021\"")?;
        fs::write(dir.path().join("src/lib.rs"), module(functions, tests))?;
        let done = succeed(&mut bench.crucible(dir.path(), "score", "src/lib.rs"))?;
        let mutants = serde_json::from_str::<serde_json::Value>(&done.stdout)?["mutants"]
            .as_array()
            .map_or(0, Vec::len);
        println!(
            "| {mutants} | {tests} | {:.1} | {} ({}) |",
            done.time.as_secs_f64(),
            done.all_mb,
            done.own_mb
        );
    }
    Ok(())
}

/// Each test checks a tenth of the functions, away from their boundaries, so that some mutants survive.
fn module(functions: usize, tests: usize) -> String {
    let function = |n| {
        format!("pub fn f{n}(a: i64) -> i64 {{ if a < {n} + 7 {{ a * 3 - 2 }} else {{ a / 2 + {n} }} }}\n")
    };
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
