//! The loop, and what each kind of test earns.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::support::{BOUNDARY, FEES, Project};

const HALF: &str = "#[test]\nfn large_orders_are_free() { assert_eq!(fee(900), 0); }";

/// Panics for a total of exactly 3, where `>=` would not.
const OFF_BY_ONE: &str = "\
pub fn fee(total: usize) -> u32 {
    if total > 3 {
        return 0;
    }
    [9, 9, 9][total]
}

#[test]
fn ends() {
    assert_eq!((fee(1), fee(8)), (9, 0));
}
";

#[test]
#[ignore = "slow"]
fn tester_then_critic_leave_receipts_and_no_trace_in_the_tree() {
    let project = Project::with_module(FEES);
    let before = project.files();
    let tester = format!("MY REASONING\n```rust\n// MY REASONING\n{HALF}\n```");
    let ran = project
        .harden("--tester-model claude-a --critic-model gpt-b", &[&tester, BOUNDARY])
        .exits(0)
        .says("different families");
    assert!(project.files() == before);
    assert_eq!(
        (&ran.json["verdict"], &ran.json["score"], &ran.json["total_cost_usd"]),
        (&json!("clean"), &json!(100.0), &Value::Null)
    );
    assert_eq!(ran.outcomes(), [("free_from_fifty", "kept"), ("large_orders_are_free", "redundant")].into());
    let mutant = ran.mutant("with <=");
    assert_eq!(
        [&mutant["baseline_status"], &mutant["status"], &mutant["killed_by"]],
        ["survived", "killed", "free_from_fifty"]
    );

    let (tester, critic) = (ran.file("rounds/00-tester.prompt.md"), ran.file("rounds/01-critic.prompt.md"));
    assert!(
        ran.column("mutants", "id").iter().all(|id| !tester.contains(id)) && !tester.contains("total <= 50")
    );
    assert!(
        critic.contains(mutant["id"].as_str().unwrap())
            && critic.contains("+    if total <= 50 {")
            && !critic.contains("MY REASONING")
    );

    let hash =
        |text: &str| json!(Sha256::digest(text).iter().map(|byte| format!("{byte:02x}")).collect::<String>());
    let receipt = ran.file("receipt.jsonl");
    let lines: Vec<Value> = receipt.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(lines[1]["prev_sha256"], hash(receipt.lines().next().unwrap()));
    assert_eq!(
        (&lines[0]["prompt_sha256"], &lines[0]["survivors_after"]),
        (&hash(&tester), &lines[1]["survivors_before"])
    );
    assert_eq!(lines.iter().map(|line| line["kills"].as_array().unwrap().len()).collect::<Vec<_>>(), [2, 3]);
    assert_eq!(ran.json_file("meta.json")["arm"], "loop-cross");
}

#[test]
#[ignore = "slow"]
fn each_test_is_judged_by_itself() {
    let project = Project::with_module(FEES);
    let counter = project.outside().join("counter");
    let reply = format!(
        r#"
        {HALF}
        #[test] fn wrong() {{ assert_eq!(fee(50), 5); }}
        #[test] fn unknown_name() {{ assert_eq!(charge(50), 0); }}
        #[test] fn kills_nothing() {{ assert_eq!(fee(1), 5); }}
        #[test] fn peeks() {{ assert!(include_str!("fees.rs").contains("total < 50")); }}
        #[test] #[ignore] fn never_runs() {{ assert_eq!(fee(50), 0); }}
        #[test] fn every_other_time() {{ assert_eq!(fee(50), 0); std::fs::create_dir({counter:?}).unwrap_or_else(|_| {{ std::fs::remove_dir({counter:?}).ok(); panic!() }}); }}
        static USED: std::sync::atomic::AtomicBool = std::sync::atomic::AtomicBool::new(false);
        fn first() -> bool {{ !USED.swap(true, std::sync::atomic::Ordering::SeqCst) }}
        #[test] fn goes_first() {{ assert!(first()); }}
        #[test] fn wants_to_go_first() {{ assert_eq!(fee(49), 5); assert!(first()); }}
        "#
    );
    let flags = format!("--critic none --allow-write {}", project.outside().display());
    let ran = project.harden(&flags, &[&reply]).exits(0);
    let expected = [
        ("large_orders_are_free", "kept"),
        ("wrong", "fails_on_original"),
        ("unknown_name", "uncompilable"),
        ("kills_nothing", "redundant"),
        ("peeks", "forbidden"),
        ("never_runs", "forbidden"),
        ("every_other_time", "flaky"),
        ("goes_first", "redundant"),
        ("wants_to_go_first", "flaky"),
    ];
    assert_eq!(ran.outcomes(), expected.into());
    assert_eq!((&ran.json["verdict"], &ran.json["counts"]["survived"]), (&json!("oneshot"), &json!(3)));
    assert!(ran.file("discarded.txt").contains("cannot find function `charge`"));

    // Only its own assertion failed, so the mutants under which it passes stay fair game.
    let (bug, mutant) = (&ran.list("suspected_bugs")[0], ran.mutant("with <="));
    assert_eq!((&bug["cause"], &mutant["candidate_fix"]), (&json!("assertion"), &json!(false)));
    assert!(bug["fixed_by"].as_array().unwrap().contains(&mutant["id"]));
}

#[test]
fn a_copy_of_the_function_kills_nothing() {
    let reply = format!("fn fee(total: u32) -> u32 {{ if total < 50 {{ 5 }} else {{ 0 }} }}\n{BOUNDARY}");
    let ran = Project::with_module(FEES).harden("--critic none", &[&reply]).exits(0);
    assert_eq!((ran.column("tests", "outcome"), &ran.json["patch"]), (vec!["redundant"], &Value::Null));
}

#[test]
#[ignore = "slow"]
fn a_quotation_of_the_function_is_no_copy_of_it() {
    let reply = format!(
        "The code is:\n```rust\npub fn fee(total: u32) -> u32 {{ todo!() }}\n```\n```rust\n{BOUNDARY}\n```"
    );
    assert_eq!(Project::with_module(FEES).harden("--critic none", &[&reply]).exits(0).json["score"], 100.0);
}

#[test]
#[ignore = "slow"]
fn compile_errors_go_to_the_compiler_first_and_then_back_to_the_model() {
    let reply = "#[test] fn by_table() { assert_eq!(HashMap::from([(0, fee(900))])[&0], 0); }\n#[test] fn free_from_fifty() { fee(\"49\"); }";
    let ran = Project::with_module(FEES).harden("", &[reply, BOUNDARY]).exits(0);
    let repair = ran.file("rounds/00-tester-repair-1.prompt.md");
    assert!(repair.contains("E0308") && !repair.contains("by_table"));
    assert_eq!(ran.outcomes(), [("by_table", "redundant"), ("free_from_fifty", "kept")].into());
    assert_eq!((&ran.json["verdict"], ran.list("rounds").len()), (&json!("clean"), 1));
}

#[test]
#[ignore = "slow"]
fn a_truncated_reply_is_salvaged_and_is_no_dry_round() {
    let cut = |whole: &str| format!("```rust\n{whole}\n#[test]\nfn unfinished() {{ assert_eq!(fee(");
    let ran = Project::with_module(FEES).harden("--dry-rounds 1", &[&cut(HALF), &cut("")]).exits(0);
    assert_eq!(ran.column("rounds", "status"), ["truncated", "truncated", "rejected"]);
    assert_eq!(
        (ran.outcomes(), &ran.json["verdict"]),
        ([("large_orders_are_free", "kept"), ("unfinished", "uncompilable")].into(), &json!("dry"))
    );
}

#[test]
#[ignore = "slow"]
fn an_opinion_changes_no_score_and_the_cap_ends_the_run() {
    let project = Project::with_module(FEES);
    let id = project.run("score --json --module fees").mutant("with <=")["id"].as_str().unwrap().to_owned();
    let ran = project
        .harden(
            "--rounds 1 --fail-under 80",
            &[HALF, &format!("```rust\n```\nEQUIVALENT {id}: it looks alike")],
        )
        .exits(1);
    assert_eq!(
        [&ran.json["verdict"], &ran.mutant("with <=")["status"], &ran.mutant("with <=")["opinion"]],
        ["cap", "survived", "it looks alike"]
    );
}

#[test]
#[ignore = "slow"]
fn a_panic_of_the_original_is_a_bug_and_its_fixes_are_left_alone() {
    let table = "#[test]\nfn fees() {\n    for (total, expected) in [(0, 9), (3, 0), (2, 9), (4, 0), (5, 77)] {\n        assert_eq!(fee(total), expected);\n    }\n}";
    let pin = "#[test]\n#[should_panic]\nfn three_panics() { fee(3); }";
    let ran = Project::with_module(OFF_BY_ONE).harden("--rounds 1", &[&format!("{table}\n{pin}")]).exits(0);
    assert_eq!(
        ran.outcomes(),
        [("fees", "fails_on_original"), ("fees_cases", "kept"), ("three_panics", "forbidden")].into()
    );
    assert_eq!(ran.column("suspected_bugs", "cause"), ["panic", "assertion"]);

    let (bug, fix) = (&ran.list("suspected_bugs")[0], ran.mutant("replace > with >="));
    assert_eq!(
        (&bug["location"], &fix["status"], &fix["candidate_fix"]),
        (&json!("src/fees.rs:5"), &json!("survived"), &json!(true))
    );
    assert!(
        bug["fixed_by"].as_array().unwrap().contains(&fix["id"])
            && bug["message"].as_str().unwrap().contains("index out of bounds")
    );
    assert!(ran.file("tests.patch").contains("[(0, 9), (2, 9), (4, 0)]"));
}

#[test]
#[ignore = "slow"]
fn a_kept_test_goes_when_its_panic_turns_out_to_be_a_bug() {
    let module = OFF_BY_ONE.replace("[9, 9, 9][total]", "*[9, 9, 9].get(total).expect(\"in range\")");
    let replies = [
        "#[test]\n#[should_panic]\nfn three_panics() { fee(3); }",
        "#[test]\nfn three_is_free() { assert_eq!(fee(3), 0); }",
    ];
    let ran = Project::with_module(&module).harden("--rounds 2", &replies).exits(0);
    assert_eq!((ran.outcomes()["three_panics"], &ran.json["patch"]), ("forbidden", &Value::Null));
    assert_ne!(ran.list("rounds")[0]["kills"], json!([]));
    assert!(!ran.file("rounds/02-critic.prompt.md").contains(ran.mutant("with >=")["id"].as_str().unwrap()));
}

#[test]
#[ignore = "slow"]
fn a_mutant_with_no_switch_can_be_killed_too() {
    let module = "const FEE: u32 = 5;\npub fn fee() -> u32 { FEE }\n";
    let ran =
        Project::with_module(module).harden("", &["#[test] fn is_five() { assert_eq!(fee(), 5); }"]).exits(0);
    assert_eq!([&ran.json["verdict"], &ran.mutant("in FEE")["killed_by"]], ["clean", "is_five"]);
}

#[test]
#[ignore = "slow"]
fn many_survivors_go_in_batches_that_share_a_prefix() {
    let module: String = (0..25).map(|n| format!("pub fn f{n}(x: u32) -> u32 {{ x - 2 }}\n")).collect();
    let ran = Project::with_module(&module)
        .run("harden --json --module fees --tester none --critic manual")
        .exits(2);
    let prompts = ["1", "2"].map(|batch| ran.file(&format!("rounds/01-critic-{batch}.prompt.md")));
    assert_eq!(
        (ran.list("waiting").len(), prompts[0].split("# Your task").next()),
        (2, prompts[1].split("# Your task").next())
    );
    for id in ran.column("mutants", "id") {
        assert_eq!(prompts.iter().filter(|prompt| prompt.contains(id)).count(), 1);
    }
}

#[test]
fn templates_can_be_replaced() {
    let project = Project::with_module(FEES);
    project.write("my/tester.md", "Be {{ \"brief\" }}.");
    assert!(
        project
            .run("harden --json --module fees --tester manual --prompts my")
            .exits(2)
            .file("rounds/00-tester.prompt.md")
            .ends_with("Be brief.")
    );
    project.write("my/critic.md", "{% if");
    project.run("harden --module fees --tester manual --prompts my").exits(64).says("critic.md");
}

#[test]
#[ignore = "slow"]
fn a_mutant_that_breaks_something_else_is_no_candidate_fix() {
    let reply = "#[test] fn zero() { assert!(!is_big(0)); }\n#[test] fn huge() { assert!(is_big(200)); }";
    let ran = Project::with_module("pub fn is_big(n: u8) -> bool { n * 2 > 10 }")
        .harden("--critic none", &[reply])
        .exits(0);
    let always = ran.mutant("the body with true");
    assert!(ran.list("suspected_bugs")[0]["fixed_by"].as_array().unwrap().contains(&always["id"]));
    assert_eq!([&always["status"], &always["killed_by"]], ["killed", "zero"]);
}

#[test]
#[ignore = "slow"]
fn a_documented_panic_is_no_bug_and_an_unannounced_one_is_not_pinned() {
    let module = "/// # Panics\n/// If `n` is 0.\npub fn pred(n: i8) -> i8 {\n    assert!(n != 0);\n    n - 1\n}\n\
        /// Never panics.\npub fn head(v: &[u8]) -> u8 {\n    v[0]\n}\n";
    let reply = "#[test] fn wrong() { assert_eq!(pred(0), -1); }\n#[test] #[should_panic] fn right() { pred(0); }\n\
        #[test] fn pins() { assert!(std::thread::spawn(|| head(&[])).join().is_err()); }";
    let ran = Project::with_module(module).harden("--critic none", &[reply]).exits(0);
    assert_eq!(
        ran.outcomes(),
        [("pins", "forbidden"), ("right", "kept"), ("wrong", "fails_on_original")].into()
    );
    assert_eq!(ran.column("suspected_bugs", "cause"), ["assertion"]);
}

#[test]
#[ignore = "slow"]
fn a_repair_may_change_only_a_helper() {
    let reply = |total| {
        format!(
            "fn edge() -> u32 {{ {total} }}\nfn both() -> [u32; 2] {{ [fee(edge() - 1), fee(edge())] }}\n#[test] fn t() {{ assert_eq!(both(), [5, 0]); }}"
        )
    };
    assert_eq!(
        Project::with_module(FEES).harden("--critic none", &[&reply("fifty()"), &reply("50")]).exits(0).json
            ["score"],
        100.0
    );
}

#[test]
#[ignore = "slow"]
fn a_command_that_only_complains_has_failed_whatever_its_status() {
    let project = Project::with_module(FEES);
    project.stand_in("model", "echo 'who are you?' >&2");
    let ran = project.run("harden --json --module fees --tester command --tester-command model").exits(4);
    assert_eq!(ran.says("who are you?").column("rounds", "status"), ["aborted"]);
}

#[test]
#[ignore = "slow"]
fn what_only_a_new_test_reaches_is_no_longer_unreached() {
    let project = Project::with_module(&format!("pub fn is_big(n: u8) -> bool {{ n > 9 }}\n{FEES}"));
    let ran = project.harden("--rounds 1 --apply", &["#[test]\nfn big() { assert!(is_big(99)); }"]).exits(0);
    let edge = ran.mutant("replace > with >=");
    assert_eq!([&edge["baseline_status"], &edge["status"]], ["unreached", "survived"]);
    assert_eq!(ran.json["counts"], project.run("score --json --module fees").json["counts"]);
}

#[test]
#[ignore = "slow"]
fn a_returned_error_of_many_lines_is_no_crash() {
    let reply = "#[test] fn t() -> Result<(), std::io::Error> { fee(1); Err(std::io::Error::other(Long)) }
        struct Long;
        impl std::error::Error for Long {}
        impl std::fmt::Display for Long { fn fmt(&self, _: &mut std::fmt::Formatter) -> std::fmt::Result { Ok(()) } }
        impl std::fmt::Debug for Long {
            fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result { f.write_str(\"wrong\\na\\nb\\nc\\nd\") }
        }";
    let ran = Project::with_module(FEES).harden("--critic none", &[reply]).exits(0);
    assert_eq!(ran.column("suspected_bugs", "cause"), ["assertion"]);
}
