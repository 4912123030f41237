//! `drill`.

use crate::support::{FEES, Project, run};

const PLANT: &str = r#"plant = { file = "src/fees.rs", find = "< 50", replace = "< 5" }"#;

fn drill(name: &str, gate: &str, rest: &str) -> String {
    format!("[[drill]]\nname = \"{name}\"\ngate = {gate:?}\n{rest}\n")
}

#[test]
#[ignore = "slow"]
fn only_green_and_then_the_expected_red_is_behavioral() {
    let project = Project::with_module(FEES);
    let (gate, usual) = (
        "grep -q '< 50' src/fees.rs || { echo the bound moved; exit 1; }",
        format!("{PLANT}\nexpect = \"bound moved\""),
    );
    let cases = [
        (
            "tests",
            "cargo test --lib",
            format!("{PLANT}\nexpect = 'small_orders_pay .* FAILED'\nupstream = ['cargo check']"),
            "it went red with: test fees::",
        ),
        (
            "patched",
            gate,
            "plant = { patch = 'plant.patch' }\nexpect = 'bound moved'".to_owned(),
            "it went red with: the bound moved",
        ),
        (
            "mended",
            gate,
            format!("{usual}\nupstream = ['sed -i \"s/< 5 /< 50 /\" src/fees.rs; touch left']"),
            "it went red with",
        ),
        ("swallowed", "cargo test --lib || true", usual.clone(), "still green"),
        ("always", "echo the bound moved; false", usual.clone(), "not green before"),
        ("other", "grep -q '< 50' src/fees.rs", usual.clone(), "another reason"),
        (
            "hangs",
            "grep -q '< 50' src/fees.rs || { echo the bound moved; sleep 600; }",
            format!("{usual}\ntimeout = 2"),
            "did not end",
        ),
        ("loud", gate, format!("{usual}\nupstream = ['cargo test --lib']"), "too loud"),
        ("stale", gate, usual.replace("\"< 50\"", "\"<= 50\""), "no longer applies"),
        ("vague", "echo the bound moved; grep -q '< 50' src/fees.rs", usual.clone(), "another reason"),
        ("bare", gate, String::new(), "neither a plant"),
    ];
    project.write(
        "crucible.toml",
        cases.iter().map(|(name, gate, rest, _)| drill(name, gate, rest)).collect::<String>(),
    );
    project.write(
        "plant.patch",
        "--- a/src/fees.rs\n+++ b/src/fees.rs\n@@ -2 +2 @@\n-    if total < 50 {\n+    if total < 5 {\n",
    );
    project.write(".github/workflows/ci.yml", "steps:\n  - run: cargo test || true\n");
    let before = project.files();

    let ran = project.run("drill --json").exits(1);
    assert_eq!(ran.column("drills", "status"), [&["BEHAVIORAL"; 3][..], &["DECLARED-GAP"; 8]].concat());
    for (reason, (name, .., words)) in ran.column("drills", "reason").into_iter().zip(&cases) {
        assert!(reason.contains(words), "{name}: {reason}");
    }
    assert!(project.files() == before);
    project
        .run("drill --name patched")
        .exits(0)
        .says("BEHAVIORAL    patched")
        .says(".github/workflows/ci.yml:2: - run");
    // The plant is gone from the copy too.
    project.run("score --json --module fees").scores_as_fees();
}

#[test]
fn evidence_expires_with_age_and_with_what_it_rests_on() {
    let project = Project::with_module(FEES);
    let today = humantime::format_rfc3339_seconds(std::time::SystemTime::now()).to_string();
    let inspected = format!(
        "watches = ['ci']\ninspected = {{ by = 'the team', date = {}, note = 'it is required' }}",
        &today[..10]
    );
    let exercised = format!("{PLANT}\nexpect = 'moved'\nwatches = ['ci/*.cfg']");
    let gate = "grep -q '< 50' src/fees.rs || { echo moved; false; }";
    project.write(
        "crucible.toml",
        [
            "drill_ledger = 'ci/drills.jsonl'\n",
            &drill("a", gate, &exercised),
            &drill("b", "review", &inspected),
        ]
        .concat(),
    );
    project.write("ci/gate.cfg", "strict");
    let check = |code| project.run("drill --check --json").exits(code);
    check(1).says("never been drilled");
    project.run("drill").exits(0);
    assert_eq!(check(0).column("drills", "status"), ["BEHAVIORAL", "STRUCTURAL"]);
    let ledger = project.read("ci/drills.jsonl");
    assert!(ledger.lines().next().unwrap().contains(r#""expect":"moved","status":null"#), "{ledger}");

    project.write("ci/drills.jsonl", ledger.replace(&today[..4], "2001"));
    check(1).says("`max_age_days` is 90");
    project.write("ci/drills.jsonl", &ledger);
    project.write("ci/gate.cfg", "lax");
    assert_eq!(check(1).says("ci/gate.cfg has changed").column("drills", "status"), ["DECLARED-GAP"; 2]);
    assert_eq!(
        project.run("drill --json").exits(1).column("drills", "status"),
        ["BEHAVIORAL", "DECLARED-GAP"]
    );
    project.edit("crucible.toml", "expect = 'moved'", "expect = 'move'");
    project.edit("crucible.toml", "it is required", "it is still required");
    check(1).says("the drill has changed").says("its inspection has expired");
}

#[test]
fn a_drill_that_could_not_fail_is_a_mistake() {
    let project = Project::with_module(FEES);
    project.run("drill").exits(64).says("no [[drill]]");
    project.write("crucible.toml", drill("", "true", ""));
    project.run("drill").exits(64).says("give it a `name`");
    for (rest, words) in [
        (PLANT.to_owned(), "`expect` must say"),
        (format!("{PLANT}\nexpect = '.*'"), "`expect` must say"),
        (format!("{PLANT}\nexpects = 'a'"), "line 5: unknown key `expects`; did you mean `expect`?"),
        (format!("{}\nexpect = 'a'", PLANT.replace("src/", "../")), "within the workspace"),
    ] {
        project.write("crucible.toml", drill("a", "true", &rest));
        project.run("drill").exits(64).says(words);
    }
}

#[test]
fn a_gate_writes_the_plant_neither_beside_a_nested_workspace_nor_into_the_real_index() {
    let project = Project::with_module(FEES);
    run(project.command("git").args(["init", "--quiet", ".."])).exits(0);
    project.write("../include/api.h", "old");
    let gate = "cp src/fees.rs ../include/api.h; git add --all; grep -q '< 50' src/fees.rs || { echo moved; false; }";
    project.write("crucible.toml", drill("a", gate, &format!("{PLANT}\nexpect = 'moved'")));
    let index = project.outside().join(".git/index");
    run(project.crucible(&["drill"]).env("GIT_INDEX_FILE", &index)).exits(0);
    let is_confined = project.run("score --json --module fees").json_file("meta.json")["sandbox"] == "on";
    assert!(!index.exists() && (project.read("../include/api.h") == "old") == is_confined);
}

#[test]
#[cfg(target_os = "linux")]
fn a_gate_at_the_root_of_its_repository_writes_the_plant_into_no_neighbour() {
    let project = Project::with_module(FEES);
    project.write("../include/api.h", FEES);
    project.write(
        "gate.sh",
        "cp src/fees.rs ../include/api.h; grep -q '< 50' src/fees.rs || { echo moved; false; }",
    );
    project.write("crucible.toml", drill("a", "sh gate.sh", &format!("{PLANT}\nexpect = 'moved'")));
    project.run("drill").exits(0);
    assert_eq!(project.read("../include/api.h"), FEES);
}

#[test]
fn a_gate_that_asks_git_meets_the_plant_as_a_commit() {
    let project = Project::with_module(FEES);
    project.write("generated.txt", FEES);
    let rest = format!("{PLANT}\nexpect = 'if total < 5 '");
    let drills = [("regenerates", "cp src/fees.rs generated.txt"), ("forgot", "true")]
        .map(|(name, generate)| drill(name, &format!("{generate}; git diff --exit-code"), &rest));
    project.write("crucible.toml", drills.concat());
    let project = project.in_git();
    let before = project.files();
    let ran = project.run("drill --json").exits(1).says("still green");
    assert_eq!(ran.column("drills", "status"), ["BEHAVIORAL", "DECLARED-GAP"]);
    assert!(project.files() == before);
}

#[test]
fn a_plant_leaves_a_script_executable_and_may_delete_a_file() {
    let project = Project::with_module(FEES);
    project.write("run.sh", "#!/bin/sh\necho hello\n");
    run(project.command("chmod").args(["+x", "run.sh"])).exits(0);
    project.write("gone.patch", "--- a/run.sh\n+++ /dev/null\n@@ -1,2 +0,0 @@\n-#!/bin/sh\n-echo hello\n");
    let gate = "git diff --quiet HEAD || exit 1; ./run.sh || { echo smoke; false; }";
    let drills = [
        ("gone", "plant = { patch = 'gone.patch' }\nupstream = ['touch run.sh']"),
        ("harmless", "plant = { file = 'run.sh', find = 'hello', replace = 'hello # there' }"),
    ];
    project.write(
        "crucible.toml",
        drills.map(|(name, rest)| drill(name, gate, &format!("{rest}\nexpect = 'smoke'"))).concat(),
    );
    let ran = project.in_git().run("drill --json").exits(1).says("still green");
    assert_eq!(ran.column("drills", "status"), ["BEHAVIORAL", "DECLARED-GAP"]);
}

#[test]
fn an_edit_during_a_drill_expires_its_evidence() {
    let project = Project::with_module(FEES);
    let watched = project.root.join("gate.cfg");
    let gate = format!("echo lax > {watched:?}; grep -q '< 50' src/fees.rs || {{ echo moved; false; }}");
    project.write(watched, "strict");
    project.write(
        "crucible.toml",
        drill("a", &gate, &format!("{PLANT}\nexpect = 'moved'\nwatches = ['gate.cfg']")),
    );
    project.run("drill").exits(0);
    project.run("drill --check").exits(1).says("gate.cfg has changed");
}
