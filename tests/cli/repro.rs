//! `repro`, and `harden --blind`.

use std::path::PathBuf;

use crate::support::{BOUNDARY, FEES, MANIFEST, Project, Ran, fenced, files_in, run};

/// The example with its fix committed, and on top of that a whole fix.
fn history() -> Project {
    let project = Project::copy_of("examples/retries").in_git();
    project.git("apply fix.patch");
    project.git("commit --quiet --all --message=FIX-MESSAGE");
    project.git("tag fix");
    project.edit(
        "src/lib.rs",
        "let mut seen = std::collections::BTreeSet::new();",
        "let mut first = std::collections::BTreeMap::new();",
    );
    let whole = "{ let at = *first.entry(request.order).or_insert(request.at); (at == request.at || request.at - at > 60) && { first.insert(request.order, request.at); true } }";
    project.edit("src/lib.rs", "seen.insert((request.order, request.at / 60))", whole);
    project.git("commit --quiet --all --message=whole");
    project
}

fn repro(project: &Project, revisions: &str, command: &str) -> Ran {
    let mut repro = project.crucible(&[
        "repro",
        "--json",
        "--report",
        "report.md",
        "--tester",
        "command",
        "--tester-command",
        command,
    ]);
    run(repro.args(revisions.split(' ')))
}

#[test]
#[ignore = "slow"]
fn the_example_exposes_a_fix_whose_own_test_is_green() {
    let project = history();
    project.git("checkout --quiet fix");
    project.assert_cargo_test_is_clean();
    let before = project.files();
    let ran = repro(&project, "--before fix~ --after fix", "cat reply.md").exits(1);
    assert_eq!(ran.json["verdict"], "fix_incomplete");
    assert_eq!(ran.json["repro"]["sealed_sha256"], ran.json_file("repro.json")["sealed_sha256"]);
    assert!(project.files() == before);
    project.run("apply").exits(0).says("tests/reported_bug.rs");
    run(project.command("cargo").arg("test").env("CARGO_TARGET_DIR", project.outside().join("target")))
        .exits(101);
}

#[test]
#[ignore = "slow"]
fn only_a_test_that_fails_before_meets_the_fix_and_no_prompt_shows_code() {
    let project = history();
    let test = |call: &str| {
        fenced(&format!(
            "use retries::*;\n#[test]\nfn once() {{\n    let both = [58, 61].map(|at| Request {{ order: 1, at }});\n    assert_eq!({call}, both[..1]);\n}}"
        ))
    };
    let waiting =
        project.run("repro --json --report report.md --before fix~ --after main --tester manual").exits(2);
    project.write(waiting.json["reply_file"].as_str().unwrap(), test("charges(&both, 60)"));
    let repair = project.run("resume --json").exits(2);
    project.write(repair.json["reply_file"].as_str().unwrap(), test("charges(&both)"));
    project.run("resume").exits(0).says("before: fails").says("after:  passes").says("confirmed");
    let prompts = files_in(&waiting.run_dir().join("rounds"))
        .into_iter()
        .filter(|(name, _)| name.to_string_lossy().contains("prompt"));
    let prompts: Vec<_> = prompts.map(|(_, text)| String::from_utf8(text).unwrap()).collect();
    assert_eq!(prompts.len(), 2);
    for prompt in prompts {
        assert!(
            prompt.contains("Order 4711") && prompt.contains("pub fn charges(requests: &[Request])"),
            "{prompt}"
        );
        assert!(
            ["to_vec", "BTree", "FIX-MESSAGE", "a_retry_is_not"]
                .iter()
                .all(|secret| !prompt.contains(secret)),
            "{prompt}"
        );
    }

    let pins = "#[test]\nfn all() { let both = [1, 2].map(|at| retries::Request { order: 1, at }); assert_eq!(retries::charges(&both).len(), 2); }";
    project.write("two.md", test("charges(&both)") + &fenced(pins));
    assert_eq!(
        repro(&project, "--before fix~ --after main", "cat two.md").exits(1).json["verdict"],
        "fix_incomplete"
    );

    project.write("inline.md", test("charges(&both)").replace("use retries::*", "use super::*"));
    assert_eq!(
        repro(&project, "--before fix~ --after main --lib", "cat inline.md").exits(0).json["place"],
        "src/lib.rs"
    );

    project.write("passes.md", test("charges(&both[..1])"));
    let passed = repro(&project, "--before fix~ --after main", "cat passes.md").exits(4);
    assert!(
        passed.json["verdict"] == "not_reproduced" && passed.json["repro"]["tests"][0]["after"].is_null()
    );
    repro(&project, "--before main --after HEAD", "true").exits(64).says("the same commit");
    repro(&project, "--before nowhere --after HEAD", "true").exits(64).says("no commit `nowhere`");
}

#[test]
#[ignore = "slow"]
fn a_fetched_fix_may_have_a_test_of_the_same_name_and_clean_removes_the_checkouts() {
    let main = "fn half(n: u8) -> u8 { n / 3 }\nfn main() { half(include!(\"n\")); }\n\
                #[cfg(test)]\nmod tests {\n    use super::*;\n    #[test]\n    fn zero() { assert_eq!(half(0), 0); }\n}\n";
    let origin = Project::new(&[("Cargo.toml", MANIFEST), ("src/main.rs", main)]).in_git();
    origin.git("commit --quiet --allow-empty --message=older");
    origin.git("commit --quiet --allow-empty --message=unbuildable");
    origin.write("src/n", "1");
    origin.git("add --all");
    origin.git("commit --quiet --message=bug");
    origin.git("checkout --quiet -b fix");
    origin.write("src/main.rs", main.replace("/ 3", "/ 2").replace("zero", "halves"));
    origin.git("commit --quiet --all --message=fix");
    origin.git("checkout --quiet main");
    let project = Project::new(&[]);
    let url = format!("file://{}", origin.root.display());
    run(project.command("git").args(["clone", "--depth=3", "--no-single-branch", &url, "."])).exits(0);
    project.write("report.md", "Half of 4 is not 1.");
    project.write("reply.md", fenced("#[test]\nfn halves() { assert_eq!(half(4), 2); }"));

    for _ in ["cold", "warm"] {
        repro(&project, "--before HEAD~ --after HEAD", "false").exits(4).says("only what is committed");
    }
    let ran = repro(&project, "--before HEAD --after origin/fix", "cat reply.md").exits(0);
    assert_eq!(ran.json["verdict"], "confirmed");
    project.run("clean").exits(0);
    assert_eq!(
        Vec::from_iter(files_in(&project.outside().join("cache")).into_keys()),
        [""; 0].map(PathBuf::from)
    );
}

#[test]
#[ignore = "slow"]
fn a_blind_tester_sees_no_body_in_a_repair_either_and_the_critic_does() {
    let project = Project::with_module(&format!(
        "/// Adds the toll.\npub fn toll(total: u32) -> u32 {{ total + 4321 }}\n{FEES}"
    ));
    let broken = "#[test]\nfn tolled() { assert_eq!(toll(), 1); }";
    let ran = project
        .harden("--blind --rounds 1", &[broken, "#[test]\nfn tolled() { toll(1); }", BOUNDARY])
        .exits(0);
    for name in ["00-tester", "00-tester-repair-1"] {
        let prompt = ran.file(&format!("rounds/{name}.prompt.md"));
        assert!(
            prompt.contains("/// Adds the toll.") && !prompt.contains("4321") && !prompt.contains("< 50"),
            "{prompt}"
        );
    }
    assert!(ran.file("rounds/00-tester-repair-1.prompt.md").contains("takes 1 argument"));
    assert!(
        ran.file("rounds/01-critic.prompt.md").contains("4321")
            && ran.json_file("meta.json")["blind"] == true
    );
}
