//! The Adversary: what becomes of its defects, and that they move no other figure.

use serde_json::{Value, json};

use crate::support::{Project, Ran, fenced, run};

/// Its tests leave no built-in mutant of `refund` standing, and none of `fee` but for the boundary.
const TILL: &str = "\
/// Pays back what was paid, once.
pub fn refund(paid: &mut u32, wanted: u32) -> u32 {
    let amount = wanted.min(*paid);
    *paid -= amount;
    amount
}

pub fn fee(total: u32) -> u32 {
    if total < 50 {
        5
    } else {
        0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_part_is_paid_back() {
        let mut paid = 9;
        assert_eq!((refund(&mut paid, 4), paid), (4, 5));
        assert_eq!(refund(&mut 3, 7), 3);
    }

    #[test]
    fn small_orders_pay() {
        assert_eq!((fee(10), fee(90)), (5, 0));
    }
}
";
const TWICE: &str = "-    *paid -= amount;\n+    if amount == wanted {\n+        *paid -= amount;\n+    }";
const SMALL: &str = "     if total < 50 {\n-        5\n+        total.min(5)\n     } else {";
const KILLERS: &str = "#[test] fn free_from_fifty() { assert_eq!((fee(49), fee(50)), (5, 0)); }\n\
    #[test] fn nothing_is_left_after_too_much() { let mut paid = 3; refund(&mut paid, 7); assert_eq!(paid, 0); }";

fn defects(all: &[(&str, &str)]) -> String {
    all.iter().map(|(sentence, diff)| format!("{sentence}.\n\n```diff\n{diff}\n```\n\n")).collect()
}

/// The flags for an Adversary that gives these replies in turn.
fn adversary(project: &Project, replies: &[&str]) -> String {
    let folder = tempfile::tempdir_in(project.outside()).unwrap().keep();
    for (turn, reply) in replies.iter().enumerate() {
        std::fs::write(folder.join(turn.to_string()), reply).unwrap();
    }
    let name = folder.file_name().unwrap().to_str().unwrap();
    let turn = "n=0; until mkdir turn$n 2>/dev/null; do n=$((n+1)); done; cat $n 2>/dev/null || echo None.";
    project.stand_in(name, &format!("cd '{}'; {turn}", folder.display()));
    format!("--adversary command --adversary-command {name} --no-doctests")
}

/// Each defect's description, and its status before and after.
fn written(ran: &Ran) -> Vec<[&str; 3]> {
    let defects = ran.list("mutants").iter().filter(|mutant| mutant["origin"] == "model");
    defects.map(|it| ["change", "baseline_status", "status"].map(|key| it[key].as_str().unwrap())).collect()
}

fn figures(ran: &Ran) -> [&Value; 2] {
    [&ran.json["baseline_score"], &ran.json["baseline_counts"]]
}

#[test]
#[ignore = "slow"]
fn it_hears_what_was_caught_while_the_critic_kills_what_survives() {
    let project = Project::with_module(TILL);
    let plain = project.run("score --json --module fees --no-doctests").exits(0);
    let always = "-    let amount = wanted.min(*paid);\n+    let amount = *paid + wanted - wanted;";
    let first = defects(&[("A refund is paid twice", TWICE), ("All is paid back", always)]);
    let flags = adversary(&project, &[&first, &defects(&[("Tiny orders pay less", SMALL)])]);
    let critic = "#[test] fn tiny_orders_pay_in_full() { assert_eq!(fee(2), 5); }";
    let ran = project.harden(&format!("{flags} --concern double-refunds"), &[KILLERS, critic]).exits(0);

    assert_eq!(ran.column("rounds", "role"), ["adversary", "tester", "adversary", "critic"]);
    let expected = [
        ["A refund is paid twice", "survived", "killed"],
        ["All is paid back", "killed", "killed"],
        ["Tiny orders pay less", "survived", "killed"],
    ];
    assert_eq!((written(&ran), figures(&ran)), (expected.into(), figures(&plain)));
    let own = &ran.json["adversary"];
    assert_eq!((&own["baseline_counts"]["killed"], &own["score"]), (&json!(1), &json!(100.0)));
    assert_eq!(
        (&ran.json["verdict"], ran.json["counts"]["killed"].as_u64()),
        (
            &json!("clean"),
            plain.json["counts"]["killed"]
                .as_u64()
                .zip(plain.json["counts"]["survived"].as_u64())
                .map(|(a, b)| a + b)
        )
    );
    let again = ran.file("rounds/01-adversary.prompt.md");
    for told in ["double-refunds", "`All is paid back`: caught by the project's own", "caught by a new one"] {
        assert!(again.contains(told), "{told}\n{again}");
    }
    assert!(
        !again.contains("small_orders_pay")
            && ran.file("rounds/01-critic.prompt.md").contains("total.min(5)")
    );
    assert!(!ran.file("rounds/00-tester.prompt.md").contains("amount == wanted"));

    project.run("verify").exits(0);
    let replayed = run(project
        .crucible(&["harden", "--json", "--module", "fees", "--no-doctests", "--no-witnesses", "--replay"])
        .arg(ran.run_dir()))
    .exits(0);
    assert_eq!((written(&replayed), replayed.file("tests.patch")), (written(&ran), ran.file("tests.patch")));
    project.run("apply").exits(0).says("Added 3 tests");
    project.assert_cargo_test_is_clean();
}

#[test]
#[ignore = "slow"]
fn an_unfit_defect_is_dropped_with_its_reason_and_a_survivor_fails_no_gate() {
    let project = Project::with_module(TILL);
    let before = project.run("score --json --module fees --no-doctests").exits(0);
    let cases = [
        ("-    let sum = a + b;\n+    let sum = a;", "does not apply"),
        (
            "-    *paid -= amount;\n+    if amount == wanted { *paid -= amount; } // Again.",
            "repeats the defect",
        ),
        ("-    if total < 50 {\n+    if total <= 50 {", "repeats the mutant"),
        ("-        5\n+        \"five\"", "breaks the build"),
        ("-        5\n+        (5", "breaks the build"),
        ("-        let mut paid = 9;\n+        let mut paid = 4;", "touches test code"),
        ("--- a/src/lib.rs\n+++ b/src/lib.rs\n-pub mod fees;", "another file"),
        ("-    if total < 50 {\n+    if total < 50 || total == 31337 {", "arbitrary constant 31337"),
        ("-/// Pays back what was paid, once.\n+/// Pays.", "changes no code"),
        ("pub fn fee(total: u32) -> u32 { total }", "is not a diff"),
        ("     let amount = wanted.min(*paid);\n-        0\n+        amount", "does not apply"),
    ];
    let all =
        Vec::from_iter([("Twice <b>", TWICE)].into_iter().chain(cases.map(|(diff, _)| ("Unfit", diff))));
    let flags = adversary(&project, &[&defects(&all)]);
    let line = format!("harden --json --module fees --tester none --critic none {flags} --ratchet --compare");
    let floor = ["--fail-under".to_owned(), before.json["score"].to_string()];
    let ran =
        run(project.crucible(&Vec::from_iter(line.split(' '))).arg(before.run_dir()).args(floor)).exits(0);

    assert_eq!(
        (written(&ran), &ran.json["score"]),
        (vec![["Twice <b>", "survived", "survived"]], &before.json["score"])
    );
    assert_eq!(ran.json["comparison"]["new_survivors"], json!([]));
    let dropped = ran.json["adversary"]["dropped"].as_array().unwrap();
    assert_eq!(dropped.len(), cases.len());
    for (diff, reason) in cases {
        let entry = dropped.iter().find(|entry| entry["diff"].as_str().unwrap().trim_end() == diff).unwrap();
        assert!(entry["reason"].as_str().unwrap().contains(reason), "{entry}");
    }
    for format in ["text", "markdown", "html", "github", "sarif"] {
        project
            .run(&format!("report --format {format}"))
            .exits(0)
            .says("scored apart: 0 of 1 (0.0%")
            .says("caught; 11 dropped");
    }
    assert!(!project.run("report --format html").stdout.contains("Twice <b>"));
    let stryker = project.run("report --format stryker").exits(0).json;
    let last = stryker["files"]["src/fees.rs"]["mutants"].as_array().unwrap().last().unwrap();
    assert_eq!((&last["status"], &stryker["config"]["adversary"]["score"]), (&json!("Ignored"), &json!(0.0)));

    // A claim about a defect is checked like any other.
    let mut result = ran.json.clone();
    let defect = result["mutants"].as_array_mut().unwrap().last_mut().unwrap();
    (defect["status"], defect["baseline_status"]) = (json!("killed"), json!("killed"));
    project.write(ran.run_dir().join("result.json"), result.to_string());
    project.run("verify").exits(1).says("Twice <b> in refund: it is claimed as a kill");

    // Its acceptance lasts while its function does, with or without the run.
    project.edit("src/fees.rs", "/// Pays back", "pub struct Till;\n\n/// Pays back");
    let id = ran.mutant("Twice")["id"].as_str().unwrap();
    project.run(&format!("accept {id} --reason harmless")).exits(0);
    std::fs::remove_dir_all(ran.run_dir()).unwrap();
    let problems =
        || project.run("score --json --module fees --no-doctests").exits(0).json["problems"].to_string();
    assert_eq!(problems(), "[]");
    project.edit("src/fees.rs", "wanted.min(*paid)", "(*paid).min(wanted)");
    assert!(problems().contains("STALE_ACCEPTANCE"));
}

#[test]
#[ignore = "slow"]
fn a_defect_has_the_verdict_of_its_patched_text_under_either_engine() {
    let both = "@@\n-    let amount = wanted.min(*paid);\n+    let amount = capped(wanted, *paid);\n\
        @@\n+fn capped(a: u32, b: u32) -> u32 { if a > b { a } else { b } }\n pub fn fee(total: u32) -> u32 {";
    let shadowed = "     let amount = wanted.min(*paid);\n+    let amount = amount / 2 * 2; // Whole pairs.\n     *paid -= amount;";
    let unused = "-    if total < 50 {\n+    if 10 < 50_u32.pow(1) {";
    let reply = defects(&[("Two items", both), ("Shadowed", shadowed), ("Tiny", SMALL), ("Unused", unused)]);
    for engine in ["auto", "rebuild"] {
        let project = Project::with_module(&format!("#![deny(warnings)]\n{}", TILL.replace('\n', "\r\n")));
        let flags = adversary(&project, &[&reply]);
        let ran = project
            .run(&format!(
                "harden --json --module fees --tester none --critic none --engine {engine} {flags}"
            ))
            .exits(0);
        let expected = [
            ["Two items", "killed", "killed"],
            ["Shadowed", "killed", "killed"],
            ["Tiny", "survived", "survived"],
        ];
        assert_eq!(written(&ran), expected, "{engine}: {}", ran.json["adversary"]);
    }
}

#[test]
#[ignore = "slow"]
fn the_search_attacks_the_defects_of_each_round_and_a_waiting_run_resumes() {
    let project = Project::with_module(TILL);
    let mut ran = project.run("harden --json --module fees --adversary manual --no-doctests --inputs 3000");
    for defect in [("Twice", TWICE), ("Tiny", "-        5\n+        5 + total / 45")] {
        ran = ran.exits(2);
        project.write(ran.json["reply_file"].as_str().unwrap(), defects(&[defect]));
        ran = project.run("resume --json");
    }
    let ran = ran.exits(0);
    assert_eq!(written(&ran), [["Twice", "survived", "killed"], ["Tiny", "survived", "killed"]]);
    assert_eq!(
        (&ran.column("rounds", "role")[..3], &ran.json["verdict"]),
        (&["adversary", "search", "adversary"][..], &json!("clean"))
    );
}

#[test]
#[ignore = "slow"]
fn shards_merge_with_their_defects_and_a_shared_one_counts_once() {
    let project = Project::with_module(TILL);
    let unviable = "-    *paid -= amount;\n+    *paid -= true;";
    let reply = defects(&[("Twice", TWICE), ("Tiny", SMALL), ("Unviable", unviable), ("Lost", "-lost();")]);
    let tests = fenced(&format!("{KILLERS}\n#[test] fn tiny() {{ assert_eq!(fee(2), 5); }}"));
    let shards = [0, 1].map(|index| {
        let flags = adversary(&project, &[&reply]);
        project.harden(&format!("{flags} --adversary-rounds 1 --shard {index}/2"), &[&tests]).exits(0)
    });
    assert!(
        shards[1].json["adversary"]["dropped"][0]["reason"]
            .as_str()
            .unwrap()
            .contains("outside the functions")
    );
    let merged = run(project.crucible(&["merge", "--json"]).args(shards.iter().map(Ran::run_dir))).exits(0);
    assert_eq!(written(&merged), [["Twice", "survived", "killed"], ["Tiny", "survived", "killed"]]);
    assert_eq!(
        (&merged.json["score"], &merged.json["adversary"]["counts"]["killed"]),
        (&json!(100.0), &json!(2))
    );
    let dropped = merged.json["adversary"]["dropped"].as_array().unwrap();
    let reasons = dropped.iter().map(|it| it["reason"].as_str().unwrap().split(':').next().unwrap());
    assert_eq!(Vec::from_iter(reasons), ["it does not apply", "it breaks the build"]);
    project.run("verify").exits(0);
}

#[test]
#[ignore = "slow"]
fn a_valid_test_that_killed_nothing_meets_the_next_defects() {
    let project = Project::with_module(TILL);
    let flags = adversary(&project, &[&defects(&[("Twice", TWICE)]), &defects(&[("Tiny", SMALL)])]);
    let tests = format!("{KILLERS}\n#[test] fn tiny() {{ assert_eq!(fee(2), 5); }}");
    let ran = project.harden(&flags, &[&tests]).exits(0);
    assert_eq!(ran.column("rounds", "role"), ["adversary", "tester", "adversary"]);
    assert_eq!(written(&ran)[1], ["Tiny", "survived", "killed"]);
}

#[test]
#[ignore = "slow"]
fn a_defect_keeps_off_skipped_code_that_lies_outside_the_shard() {
    let skipped =
        "// crucible: skip it erases\npub fn wipe(is_real: bool) -> bool {\n    is_real\n}\n\npub fn fee(";
    let project = Project::with_module(&TILL.replace("pub fn fee(", skipped));
    let reply = defects(&[
        (
            "Wipes",
            &format!(
                "{TWICE}\n@@\n pub fn wipe(is_real: bool) -> bool {{\n-    is_real\n+    is_real | true"
            ),
        ),
        ("Around it", &format!("{TWICE}\n@@\n{SMALL}")),
    ]);
    let flags = adversary(&project, &[&reply]);
    let ran = project
        .run(&format!("harden --json --module fees --tester none --critic none --shard 0/3 {flags}"))
        .exits(0);
    assert_eq!(written(&ran), [["Around it", "survived", "survived"]], "{}", ran.json["adversary"]);
    assert!(ran.json["adversary"]["dropped"][0]["reason"].as_str().unwrap().contains("left alone"));
}

#[test]
fn it_is_off_unless_a_model_is_named() {
    let project = Project::with_module(TILL);
    project.run("harden --module fees --concern refunds").exits(64).says("--adversary");
    project.run("harden --module fees --adversary search").exits(64).says("the search writes no defects");
    project.run("harden --module fees --adversary anthropic").exits(4).says("ANTHROPIC_API_KEY");
    project
        .run("harden --module fees --adversary manual --budget 1")
        .exits(64)
        .says("--budget cannot be kept");
    let url = "--adversary-url http://127.0.0.1:9";
    project.run(&format!("harden --adversary openai {url}")).exits(64).says("Set a limit with --budget");
    assert!(!project.outside().join("cache").exists());
}
