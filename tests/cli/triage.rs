//! Working through survivors by hand: `list`, `show`, `accept`, `--mutant` and `--survivors`. Also what an agent reads.

use serde_json::json;

use crate::support::{BOUNDARY, FEES, Project, Ran};

fn id(ran: &Ran, words: &str) -> String {
    ran.mutant(words)["id"].as_str().unwrap().to_owned()
}

#[test]
fn mutants_are_listed_and_shown_with_no_build() {
    for newline in ["\n", "\r\n"] {
        let module = FEES.replace('\n', newline);
        let project = Project::with_module(&module).in_git();
        let listed = project.run("list --json").exits(0);
        assert!(listed.column("mutants", "status").iter().all(|status| *status == "unjudged"));
        assert_eq!(listed.json["score"], json!(null));
        let short = &id(&listed, "with <=")[..7];
        project.run("list --module fees").exits(0).says(&format!("{short}  src/fees.rs:2"));
        project.run(&format!("show {short}")).exits(0).says("+    if total <= 50 {").says("not judged yet");

        project.write("../mutant.patch", &project.run(&format!("show {short} --diff")).exits(0).stdout);
        project.git("apply ../mutant.patch");
        assert_eq!(project.read("src/fees.rs"), module.replace("< 50", "<= 50"));
        assert!(!project.root.join(".crucible").exists() && !project.outside().join("cache").exists());
    }
}

#[test]
fn an_unknown_id_is_wrong_usage_and_writes_nothing() {
    let project = Project::with_module(FEES);
    let (known, before) = (id(&project.run("list --json"), "with <="), project.files());
    for line in ["show ffff0000", "score --mutant ffff0000", &format!("accept {known} ffff0000 --reason x")] {
        project.run(line).exits(64).says("no mutant of today's code has the id `ffff0000`");
    }
    project.run(&format!("accept {known} --reason=")).exits(64).says("say why");
    project.run("score --survivors").exits(64).says("Run `crucible score` first");
    project.run("list --module none.rs").exits(4).says("none.rs");
    assert_eq!(project.files(), before);

    project.edit("src/fees.rs", "} else {", "} else");
    project.run(&format!("score --mutant {known}")).exits(4).says("src/fees.rs");
}

#[test]
#[ignore = "slow"]
fn a_survivor_is_looked_at_killed_or_accepted() {
    let project = Project::workspace();
    project.write("crucible.toml", "# Ours.\n");
    let whole = project.run("score --json --no-doctests").exits(0);
    let (boundary, free) = (id(&whole, "with <="), id(&whole, "replace 0 with"));
    let show = |id: &str| project.run(&format!("show {}", &id[..5])).exits(0);
    show(&boundary).says("Reached by:").says("small_orders_pay").says("probably an input");
    show(&free).says("no test runs this code");

    let again = |flags: &str| project.run(&format!("score --no-doctests {flags}"));
    again(&format!("--mutant {} --fail-under 100", &boundary[..5])).exits(1).says("1 mutant only");
    show(&boundary).says("probably an input");
    project.edit("shop/src/fees.rs", "    #[test]", &format!("{BOUNDARY}\n    #[test]"));
    show(&boundary).says("shop/src/fees.rs has changed since that run");
    again(&format!("--mutant {boundary}")).exits(0).says("Killed (1)").says("killed by");
    show(&boundary).says("killed by");

    let rest = again("--survivors --json").exits(0);
    let survivors = |ran: &Ran| {
        ran.json["counts"]["survived"].as_u64().unwrap() + ran.json["counts"]["unreached"].as_u64().unwrap()
    };
    assert_eq!(
        (rest.list("mutants").len() as u64, &rest.json["chosen"]),
        (survivors(&whole), &json!("survivors"))
    );
    assert_eq!(rest.mutant("with <=")["status"], "killed");
    project.run("verify").exits(0);
    let compared = again("--json --compare .crucible/runs").exits(0);
    assert_eq!(compared.json["comparison"]["earlier"], whole.json["run_dir"]);

    let left = rest.list("mutants").iter().find(|mutant| mutant["status"] == "survived").unwrap();
    let other = left["id"].as_str().unwrap();
    project.run(&format!("accept {} --reason fine", &other[..6])).exits(0).says("Accepted: ");
    let config = project.read("crucible.toml");
    project.run(&format!("accept {other} --reason twice")).exits(0).says("Already accepted");
    assert!(config.starts_with("# Ours.\n") && config == project.read("crucible.toml"));
    assert_eq!(again(&format!("--json --mutant {other}")).exits(0).column("mutants", "accepted"), ["fine"]);
    assert_eq!(again("--json --module shop/src/fees.rs").exits(0).json["problems"], json!([]));
    project.write("crucible.toml", config.replace(other, "0123456789ab"));
    again("--module shop/src/fees.rs").exits(0).says("accepts 0123456789ab, which matches no mutant");
}

#[test]
#[ignore = "slow"]
fn one_mutant_is_hardened_through_brief_answers() {
    let project = Project::with_module(FEES);
    let boundary = id(&project.run("list --json"), "with <=");
    let flags = "--tester manual --no-doctests --json --brief";
    let waiting = project.run(&format!("harden --mutant {boundary} {flags}")).exits(2);
    assert_eq!((waiting.json.get("mutants"), &waiting.json["mutants_count"]), (None, &json!(1)));
    project.write(waiting.column("waiting", "reply_file")[0], BOUNDARY);
    let ran = project.run("resume --json --brief").exits(0);
    assert_eq!((&ran.json["score"], &ran.json["rounds"][0]["kills_count"]), (&json!(100.0), &json!(1)));
    assert_eq!(ran.json_file("result.json")["mutants"][0]["id"], boundary);
    project.run(&format!("show {boundary}")).exits(0).says("killed by the new test");
    project.run("score --survivors --no-doctests").exits(0).says("1 survived");
    project.run(&format!("apply {}", ran.run_dir().file_name().unwrap().to_str().unwrap())).exits(0);
    project.run("score --survivors --no-doctests").exits(0).says("1 killed");
    project.run("score --survivors --no-doctests").exits(0).says("No score");
}

#[test]
fn the_skill_is_written_once_and_its_manifests_have_this_version() {
    let (project, file) = (Project::with_module(FEES), ".agents/skills/crucible/SKILL.md");
    project.run("init --skill").exits(0);
    assert!(project.read(file).starts_with("---\nname: crucible\n"));
    project.run("init --skill").exits(0).says("up to date");
    project.write(file, "Mine.");
    project.run("init --skill").exits(64).says("Move it away");
    assert!(project.read(file) == "Mine." && !project.root.join("crucible.toml").exists());

    for manifest in [
        include_str!("../../plugin.json"),
        include_str!("../../gemini-extension.json"),
        include_str!("../../.claude-plugin/plugin.json"),
        include_str!("../../.codex-plugin/plugin.json"),
        include_str!("../../.cursor-plugin/plugin.json"),
    ] {
        let manifest: serde_json::Value = serde_json::from_str(manifest).unwrap();
        assert_eq!([&manifest["name"], &manifest["version"]], ["crucible", env!("CARGO_PKG_VERSION")]);
    }
}

#[test]
fn a_test_file_that_cargo_leaves_out_is_named() {
    let project = Project::with_module(FEES);
    project.edit("Cargo.toml", "edition", "autotests = false\nedition");
    project.write("Cargo.toml", project.read("Cargo.toml") + "[[test]]\nname = \"all\"\n");
    for (file, code) in [("all", "mod part;"), ("part", "#[test] fn a() {}"), ("probe", "#[test] fn b() {}")]
    {
        project.write(format!("tests/{file}.rs"), code);
    }
    let ran = project.run("score --no-doctests").exits(0).says("does not run the tests in tests/probe.rs");
    assert_eq!(ran.stderr.matches("does not run").count(), 1);
}
