//! `--mutants` and `.cargo/mutants.toml`: another tool's mutants, and its exclusions.

use serde_json::{Value, json};

use crate::engines::verdicts;
use crate::support::{BOUNDARY, FEES, Project, SCORE};

/// Where `text` first stands in the module.
fn place(module: &str, text: &str) -> Value {
    let position = |at: usize| {
        let line = module[..at].rsplit('\n').next().unwrap();
        json!({"line": module[..at].matches('\n').count() + 1, "column": line.chars().count() + 1})
    };
    let start = module.find(text).expect(text);
    json!({"start": position(start), "end": position(start + text.len())})
}

fn stryker(module: &str, edits: &[(&str, &str)]) -> Value {
    let mutant = |(old, new): &(&str, &str)| json!({"id": format!("{old} → {new}"), "location": place(module, old), "replacement": new, "status": "Killed"});
    json!({"schemaVersion": "2", "files": {"src/fees.rs": {"source": module, "mutants": edits.iter().map(mutant).collect::<Vec<_>>()}}})
}

pub fn cargo_mutants() -> Value {
    let mutant = |old: &str, new: &str| {
        json!({
            "name": format!("src/fees.rs:2:14: replace {old} with {new} in fee"), "file": "src/fees.rs", "span": place(FEES, old), "replacement": new,
            "function": {"function_name": "fee"}, "diff": "--- src/fees.rs\n+++ x\n@@ -2,1 +2,1 @@\n-    if total < 50 {\n+    if x {\n",
        })
    };
    json!([mutant("<", "=="), mutant("<", "<="), mutant("<", "<="), mutant("<", "+")])
}

#[test]
#[ignore = "slow"]
fn a_stryker_report_is_judged_by_nodes_on_the_fast_path() {
    let module = r#"
pub struct Pair { pub left: u8, pub right: u8 }
pub fn größe(a: u32, b: u32) -> u32 { a * b * 2 }
pub fn pair(left: u8) -> Pair { let mut seen = Vec::new(); seen.push(left); Pair { left, right: seen.len() as u8 } }
pub fn width(text: &str) -> usize { text.trim().len() }
pub fn first(list: &[u8]) -> Option<u8> { for item in list { match item { 0 => continue, _ => return Some(*item) } } None }
#[test]
fn t() { assert_eq!((größe(2, 2), pair(3).right, first(&[0, 7])), (8, 1, Some(7))); }
"#;
    let cases = [
        // As text it would give 2 + 2 * 2.
        ("a * b", "(a) + (b)", "survived"),
        ("{ a * b * 2 }", "0", "killed"),
        ("{ a * b * 2 }", "{ let a: u32 = Default::default(); a * b * 2 }", "killed"),
        ("seen.push(left);", "", "unviable"),
        ("seen.len()", "Default::default()", "unviable"),
        ("Vec::new()", "vec![1]", "killed"),
        ("continue", "break", "killed"),
        ("Some(*item)", "None", "killed"),
        ("text.trim()", "Default::default()", "unviable"),
        ("Some(*item)", "::gamma_rt::default_after(Some(*item))", "skipped"),
        ("0 => continue", "=> continue", "skipped"),
        ("(8, 1", "(9, 1", "skipped"),
    ];
    let project = Project::with_module(&module.replace('\n', "\r\n"));
    let report = stryker(module, &cases.iter().map(|(old, new, _)| (*old, *new)).collect::<Vec<_>>());
    project.write("report.json", format!("\u{feff}{report}"));
    let ran = project.run("score -v --json --no-doctests --mutants report.json").exits(0);
    for (old, new, status) in cases {
        let mutant =
            ran.list("mutants").iter().find(|mutant| mutant["id"] == format!("{old} → {new}")).unwrap();
        assert_eq!(
            (mutant["status"].as_str(), mutant["reason"].is_null()),
            (Some(status), !["skipped", "unviable"].contains(&status)),
            "{mutant}"
        );
    }
    assert!(!ran.had_stage("one by one"), "{}", ran.stderr);
    assert_eq!(
        verdicts(&ran),
        verdicts(&project.run("score --json --no-doctests --mutants report.json --engine rebuild"))
    );
}

#[test]
#[ignore = "slow"]
fn a_run_on_the_list_of_cargo_mutants_is_hardened_resumed_and_verified_without_it() {
    let project = Project::with_module(FEES);
    project.write("list.json", cargo_mutants().to_string());
    let waiting = project
        .run("harden --json --no-doctests --no-witnesses --mutants list.json --tester none --critic manual")
        .exits(2);
    assert_eq!(waiting.column("mutants", "status"), ["killed", "survived", "unviable"]);
    let survivor = waiting.mutant("replace < with <= in fee");
    assert_eq!(survivor["id"], survivor["name"]);
    std::fs::remove_file(project.root.join("list.json")).unwrap();

    let prompt = project.read(waiting.json["prompt_file"].as_str().unwrap());
    let handle = prompt.lines().find_map(|line| line.split_once(", line 2, ")).unwrap().0;
    let reply = format!("EQUIVALENT {handle}: no matter\n{}", crate::support::fenced(BOUNDARY));
    project.write(waiting.json["reply_file"].as_str().unwrap(), reply);
    let ran = project.run("resume --json").exits(0);
    assert_eq!(
        ran.json_file("state.json")["state"]["opinions"][survivor["id"].as_str().unwrap()],
        "no matter"
    );
    assert_eq!(ran.list("tests")[0]["kills"], json!([survivor["id"]]));
    project.run("apply").exits(0);
    project.run("verify").exits(0).says("2 kills proven");
}

#[test]
fn a_list_that_does_not_fit_is_refused_with_the_cause() {
    let project = Project::with_module(FEES);
    let list = cargo_mutants().to_string();
    let cases = [
        (list.replace("if total < 50", "if total < 60"), 4, "line 2 differs"),
        (list.replace("\"line\":2", "\"line\":99"), 4, "lies outside src/fees.rs"),
        (list.replace("src/fees.rs", "src/lib.rs"), 4, "no mutant in src/fees.rs. Its files are: src/lib.rs"),
        (stryker(&FEES.replace("50", "60"), &[("<", ">")]).to_string(), 4, "line 2 differs"),
        ("src/fees.rs:2:14: replace < with <= in fee".to_owned(), 64, "cargo mutants --list --json"),
        (list[..90].to_owned(), 64, "EOF while parsing"),
    ];
    for (text, code, words) in cases {
        project.write("list.json", text);
        project.run(&format!("{SCORE} --mutants list.json")).exits(code).says(words);
    }
    project.write("list.json", list.replacen("\"file\":\"src/fees.rs", "\"file\":\"src/lib.rs", 1));
    let each = project.run("score --json --mutants list.json").exits(4).says("made for another src/lib.rs");
    assert_eq!(each.column("modules", "verdict"), ["scored", "refused"]);
}

#[test]
fn the_exclusions_of_cargo_mutants_hold_for_our_own() {
    let extra = "pub struct Id;\nimpl std::fmt::Debug for Id { fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result { f.pad(\"id\") } }\n\
        pub fn wait() -> bool { std::time::Duration::from_secs(2 * 3).is_zero() }\n";
    let project = Project::with_module(&format!("{extra}{FEES}"));
    project.write(".cargo/mutants.toml", "timeout_multiplier = 2.0\nexclude_re = [\"impl std::fmt::Debug for\", \"wait -> bool with\"]\nskip_calls = [\"from_secs\"]");
    let ran = project.run(SCORE).scores_as_fees();
    assert_eq!(
        ran.mutant("with true in wait")["reason"],
        "exclude_re \"wait -> bool with\" in .cargo/mutants.toml"
    );
    project.write(".cargo/mutants.toml", "exclude_globs = [\"fee*.rs\"]");
    project.run(SCORE).exits(4).says("is excluded by \"fee*.rs\"");
    project.write(".cargo/mutants.toml", "exclude_re = [\"(\"]");
    project.run(SCORE).exits(64).says(".cargo/mutants.toml: regex parse error");
}
