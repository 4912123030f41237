//! `experiment`, and the published ones.

use std::path::Path;

use serde_json::{Value, json};

use crate::support::{BOUNDARY, FEES, MANIFEST, Project, Ran, fenced, files_in, run};

const HEAD: &str = "title = \"Fees\"\nreplicates = 1\nseed = 1\nmissing_cell = \"drop_pair\"\nreruns = 1\n";
const SUBJECT: &str =
    "[[subject]]\nname = \"shop\"\npath = \"shop\"\nmodule = \"fees\"\nno_doctests = true\n";
const REPOSITORY: &str = env!("CARGO_MANIFEST_DIR");

fn hypothesis(id: &str, arm: &str, versus: &str) -> String {
    format!(
        "[[hypothesis]]\nid = \"{id}\"\nclaim = \"More.\"\ntest = \"mcnemar\"\nalpha = 0.1\narm = \"{arm}\"\nversus = \"{versus}\"\n"
    )
}

fn answering(arm: &str, command: &str) -> String {
    format!(
        "[[arm]]\nname = \"{arm}\"\nkind = \"oneshot\"\ntester = {{ provider = \"command\", command = \"{command}\" }}\n"
    )
}

fn with_protocol(protocol: &str) -> Project {
    Project::new(&[
        ("shop/Cargo.toml", MANIFEST),
        ("shop/src/lib.rs", "pub mod fees;\n"),
        ("shop/src/fees.rs", FEES),
        ("reply.md", &fenced(BOUNDARY)),
        ("fees.toml", protocol),
    ])
}

fn registered(protocol: &str) -> Project {
    let project = with_protocol(protocol);
    project.run("experiment register fees.toml").exits(0);
    project.in_git()
}

fn analysis(project: &Project, flags: &str) -> Ran {
    project.run(&format!("experiment analyze fees.toml --json{flags}")).exits(0)
}

#[test]
#[ignore = "slow"]
fn replies_that_are_cut_short_in_one_arm_decide_no_hypothesis() {
    let arms = [
        ("whole", "cat reply.md"),
        ("cut", "head -c 60 reply.md"),
        ("weak", "echo '```rust'; echo '#[test] fn t() { assert_eq!(fee(1), 5); }'; echo '```'"),
    ];
    let hypotheses =
        [("H1", "whole", "cut"), ("H2", "whole", "weak"), ("H3", "weak", "whole"), ("H4", "cut", "weak")];
    let project = registered(
        &[
            HEAD,
            SUBJECT,
            &arms.map(|(arm, command)| answering(arm, command)).concat(),
            &hypotheses.map(|(id, a, b)| hypothesis(id, a, b)).concat(),
        ]
        .concat(),
    );
    project.run("experiment run fees.toml").exits(4).says("run cat reply.md").says("--trust");
    assert_eq!(analysis(&project, "").column("hypotheses", "verdict"), ["withheld"; 4]);
    project.run("experiment run fees.toml --trust").exits(0).says("3 cells with a verdict");

    let found = analysis(&project, "");
    assert_eq!(found.column("hypotheses", "verdict"), ["withheld", "supported", "not_supported", "withheld"]);
    assert_eq!(found.column("hypotheses", "evidence")[..2], ["5 against 0 in 1 subject, p = 0.0625"; 2]);
    let page = project.read("fees/analysis.md");
    assert!(
        page.contains("**`cut`: 1 of 1 round came back truncated**") && page.contains("**Not supported**"),
        "{page}"
    );
    assert!(project.read("fees/analysis.svg").contains("1 round lost"));
}

#[test]
#[ignore = "slow"]
fn only_a_registered_committed_and_unchanged_protocol_runs() {
    let protocol = [
        HEAD,
        SUBJECT,
        &answering("a", "cat reply.md"),
        &answering("b", "cat reply.md"),
        &hypothesis("H1", "a", "b"),
    ]
    .concat();
    let (project, go) = (with_protocol(&protocol), "experiment run fees.toml --trust --shard 1/2");
    project.run(go).exits(4).says("is not registered");
    project.run("experiment register fees.toml").exits(0);
    project.run(go).exits(4).says("is not committed");
    let project = project.in_git();
    project.run(go).exits(0).says("0 cells");

    project.edit("shop/src/fees.rs", "50", "51");
    project.run(go).exits(4).says("the subject `shop` has changed");
    project.git("checkout --quiet .");
    project.edit("fees.toml", "alpha = 0.1", "alpha = 0.5");
    for line in [go, "experiment register fees.toml", "experiment analyze fees.toml"] {
        project.run(line).exits(4).says("has changed since it was registered");
    }
    project.write(
        "fees.toml",
        project.read("fees.toml") + "[[amendment]]\ndate = 2026-01-02\nreason = \"A slip.\"\n",
    );
    project.run("experiment register fees.toml").exits(0);
    project.run(go).exits(4).says("is not committed");
    project.write(
        "fees/registration.json",
        project.read("fees/registration.json").replace(env!("CARGO_PKG_VERSION"), "0.0.1"),
    );
    project.git("commit --quiet --all --message=amend");
    project
        .run("experiment run fees.toml --trust --shard 0/2")
        .exits(0)
        .says("registered with crucible 0.0.1");
    analysis(&project, "")
        .says("Amended on 2026-01-02: A slip.")
        .says("registered with crucible 0.0.1, and cells were run with");

    project.git("add --all");
    project.git("commit --quiet --message=results");
    std::fs::remove_dir_all(project.root.join("fees/cells/shop/a")).unwrap();
    project.run(go).exits(4).says("was committed but is gone");
    project.git("commit --quiet --all --message=hide");
    project.run(go).exits(4).says("was committed but is gone");
    for (old, new, words) in [
        ("seed", "sead", "line 3: unknown key `sead`"),
        ("versus = \"b\"", "versus = \"c\"", "the arm `c`"),
        ("path =", "git =", "pin the subject"),
    ] {
        project.write("wrong.toml", protocol.replace(old, new));
        project.run("experiment register wrong.toml").exits(64).says(words);
    }
}

#[test]
#[ignore = "slow"]
fn a_cell_is_resumed_after_a_break_and_begun_again_only_with_a_reason() {
    let arms = answering("a", "echo >> asked; cat reply.md") + &answering("b", "cat late.md");
    let project = registered(&[HEAD, SUBJECT, &arms, &hypothesis("H1", "a", "b")].concat());
    let go = "experiment run fees.toml --trust";
    project.run(go).exits(4).says("shop/b/1: the tester's provider failed");
    let first = files_in(&project.root.join("fees/cells/shop/a"));
    analysis(&project, "").says("1 cell has not been run to the end");

    std::fs::remove_dir_all(project.root.join("fees/work")).unwrap();
    project.run(go).exits(4).says("its working folder is not here");
    project.run(&format!("{go} --give-up lost")).exits(0).says("1 cell with a verdict, 1 without");
    analysis(&project, "").says("no subject gives pairs").says("given up (lost)");
    assert!(project.read("fees/cells/shop/b/1/calls.json").contains("00-tester"));
    project.run(&format!("{go} --rerun outage")).exits(4);
    project.write("late.md", fenced(BOUNDARY));
    project.run(go).exits(0).says("2 cells with a verdict");
    assert_eq!(
        analysis(&project, "").says("shop/b/1 was begun again: outage").column("hypotheses", "verdict"),
        ["not_supported"]
    );
    assert!(project.read("asked") == "\n" && files_in(&project.root.join("fees/cells/shop/a")) == first);
}

#[test]
#[ignore = "slow"]
fn arms_share_a_frozen_round_and_never_see_the_held_out_mutants() {
    let upstream =
        Project::with_module(&format!("pub fn tip(total: u32) -> u32 {{ total / 10 + 1 }}\n{FEES}")).in_git();
    let pin = format!("git = {:?}\ncommit = {:?}", upstream.root, upstream.git("rev-parse HEAD").trim());
    let arms = "[[arm]]\nname = \"loop\"\nkind = \"loop-same\"\nrounds = 1\n[[arm]]\nname = \"once\"\nkind = \"oneshot\"\n";
    let design = "frozen_round = true\nhold_out = 0.5\n[tester]\nprovider = \"manual\"\n";
    let project = registered(
        &[HEAD, design, &SUBJECT.replace("path = \"shop\"", &pin), arms, &hypothesis("H1", "loop", "once")]
            .concat(),
    );
    let answer = |reply: &str| {
        let waiting = project.run("experiment run fees.toml --json").exits(2);
        assert_eq!(waiting.list("waiting").len(), 1);
        project.write(waiting.json["reply_file"].as_str().unwrap(), fenced(reply));
        project.read(waiting.json["prompt_file"].as_str().unwrap())
    };
    answer(BOUNDARY);
    let prompt = answer("#[test] fn tips() { assert_eq!([tip(9), tip(10), tip(99)], [1, 2, 10]); }");
    project.run("experiment run fees.toml").exits(0).says("2 cells with a verdict");

    let cell: Value = serde_json::from_str(&project.read("fees/cells/shop/loop/1/cell.json")).unwrap();
    let (hidden, receipt) =
        (cell["held_out"].as_array().unwrap(), project.read("fees/cells/shop/loop/1/receipt.jsonl"));
    assert!(hidden.iter().flat_map(Value::as_str).all(|id| !prompt.contains(id) && !receipt.contains(id)));
    let found = analysis(&project, "");
    let [looped, once] = [0, 1].map(|arm| &found.list("cells")[arm]["held_out"]);
    assert_eq!(looped, &json!({"survivors": hidden.len(), "killed": hidden.len()}));
    assert!(
        once["survivors"] == hidden.len()
            && (1..hidden.len() as u64).contains(&once["killed"].as_u64().unwrap()),
        "{once}"
    );
    assert!(
        files_in(&project.root.join("fees/cells"))
            .values()
            .all(|file| !String::from_utf8_lossy(file).contains("total")
                || String::from_utf8_lossy(file).contains("total_cost_usd"))
    );

    project.run("experiment run fees.toml --runs-dir asked").exits(2);
    project
        .run("experiment run fees.toml --replay --runs-dir asked")
        .exits(4)
        .says("was begun with `manual`");
    project.run("experiment run fees.toml --runs-dir asked --rerun impatient").exits(2);
    project.run("experiment run fees.toml --runs-dir asked --give-up unanswered").exits(0).says("2 without");
    let closed = project.run("report asked/cells/shop/round-0/1").exits(0);
    closed.says("given up (unanswered): it was waiting for a reply");
    project.run("experiment run fees.toml --replay --runs-dir again").exits(0);
    assert_eq!(analysis(&project, " --runs-dir again").json["comparisons"], found.json["comparisons"]);
    project.edit("fees/cells/shop/once/1/receipt.jsonl", "\"ok\"", "\"refused\"");
    project.run("experiment analyze fees.toml").exits(4).says("has changed since its cell ended");
}

#[test]
#[ignore = "needs the registry"]
fn a_crate_with_another_checksum_is_refused() {
    let pin = format!("crate = \"strsim@0.11.1\"\nchecksum = \"{}\"", "0".repeat(64));
    let arms = "[[arm]]\nname = \"a\"\nkind = \"search\"\n";
    let project = registered(
        &[HEAD, &SUBJECT.replace("path = \"shop\"", &pin), arms, &hypothesis("H1", "a", "a")].concat(),
    );
    project.run("experiment run fees.toml").exits(4).says("has the checksum 7da8b5736845");
}

#[test]
#[ignore = "needs the registry"]
fn a_crate_that_has_only_a_binary_is_fetched() {
    let checksum = "c5fe697e6fdd7bd20438836076f8901094926ae40cf13f3f7255c1f3f085122c";
    let subject = format!(
        "[[subject]]\nname = \"tool\"\ncrate = \"hyperfine@1.20.0\"\nchecksum = \"{checksum}\"\nmodule = \"src/eror.rs\"\n"
    );
    let arms = "[[arm]]\nname = \"a\"\nkind = \"search\"\n";
    let project = registered(&[HEAD, &subject, arms, &hypothesis("H1", "a", "a")].concat());
    // The mistyped module spares a build, and only the crate's own files can suggest the right one.
    project.run("experiment run fees.toml").exits(4).says("src/error.rs");
}

#[test]
fn the_published_tables_follow_from_the_published_receipts() {
    let project = Project::copy_of("experiments");
    let published = project.files();
    let protocols: Vec<_> = published
        .keys()
        .filter(|file| file.extension().is_some_and(|end| end == "toml") && file.iter().count() == 1)
        .collect();
    assert_eq!(protocols.len(), 4);
    for protocol in protocols {
        std::fs::remove_file(project.root.join(protocol.with_extension("")).join("analysis.md")).unwrap();
        run(project.crucible(&["experiment", "analyze"]).arg(protocol)).exits(0);
    }
    let again = project.files();
    assert_eq!(
        again.iter().find(|(file, bytes)| published.get(*file) != Some(bytes)).map(|(file, _)| file),
        None
    );
}

/// The receipts are the Python tool's, and no part of this repository.
#[test]
#[ignore = "needs CRUCIBLE_TEST_RECEIPTS"]
fn the_python_tools_receipts_give_its_published_figures() {
    let Some(receipts) = std::env::var_os("CRUCIBLE_TEST_RECEIPTS") else {
        return eprintln!("not run: CRUCIBLE_TEST_RECEIPTS names no folder");
    };
    let (project, receipts) = (Project::new(&[]), Path::new(REPOSITORY).join(receipts));
    let page = run(project.crucible(&["experiment", "analyze"]).arg(&receipts)).exits(0).stdout;
    let table = |title: &str| page.split("\n## ").find(|table| table.starts_with(title)).expect(title);
    let rows = [
        "| graph-guard | 12 | 5 | 0 | 5 | 0.0625 |\n| idna | 123 | 64 | 0 | 0 | 1.084e-19 |\n| packaging | 36 | 32 | 0 | 1 | 4.657e-10 |",
        "| rag-guard | 21 | 4 | 0 | 0 | 0.1250 |\n| **Pooled** | 192 | 105 | 0 | 6 | 4.930e-32 |",
    ];
    assert!(table("loop-same and oneshot").ends_with(&format!("|---|\n{}\n", rows.join("\n"))), "{page}");
    assert!(
        table("loop-cross and loop-same").contains("| **Pooled** | 297 | 5 | 0 | 1 | 0.0625 |"),
        "{page}"
    );
    for (arm, cells, figures) in [
        ("oneshot", 5, "254 | 0.4844 | 0.0019"),
        ("loop-same", 4, "297 | 2.4170 | 0.0081"),
        ("loop-cross", 5, "556 | 1.3293 | 0.0024"),
    ] {
        assert!(
            table("Arms")
                .lines()
                .any(|row| row.starts_with(&format!("| {arm} | {cells} |")) && row.contains(figures)),
            "{page}"
        );
    }
    assert!(
        table("Cells").contains("| attrition-risk-ml | loop-same | 1 | **missing**: it has no result.json |"),
        "{page}"
    );

    let report = |subject: &str| {
        run(project
            .crucible(&["report", "--json"])
            .args(["loop-same", "oneshot"].map(|arm| receipts.join(subject).join(arm))))
    };
    assert_eq!(
        report("graph-guard").exits(0).json["paired"],
        json!({"both": 12, "a_only": 5, "b_only": 0, "neither": 5, "p": 0.0625})
    );
    report("attrition-risk-ml").exits(4).says("it has no result.json");
}

/// Killing nothing on both sides looks like no gap.
#[test]
#[ignore = "slow"]
fn truncation_does_not_pass_for_tests_that_generalise() {
    let subjects =
        ["a", "b", "c"].map(|name| SUBJECT.replace("name = \"shop\"", &format!("name = \"{name}\"")));
    let gap = "[[hypothesis]]\nid = \"H2\"\nclaim = \"\"\ntest = \"bootstrap\"\narm = \"cut\"\nmeasure = \"held_out_gap\"\nabove = -0.1\n";
    let arm = answering("cut", "head -c 60 reply.md");
    let project = registered(&[HEAD, "hold_out = 0.5\n", &subjects.concat(), &arm, gap].concat());
    project.run("experiment run fees.toml --trust").exits(0);
    let found = analysis(&project, "");
    assert_eq!(found.column("hypotheses", "evidence"), ["0.000 [0.000, 0.000] over 3 subjects"]);
    assert_eq!(found.column("hypotheses", "verdict"), ["withheld"]);
}

#[test]
#[ignore = "slow"]
fn an_arms_adversary_is_filed_and_replayed_and_moves_no_figure() {
    let adversary =
        "adversary = { provider = \"command\", command = \"cat defects.md\" }\nconcern = \"fees\"\n";
    let arms = [answering("plain", "cat reply.md"), answering("armed", "cat reply.md") + adversary].concat();
    let project = with_protocol(&[HEAD, SUBJECT, &arms, &hypothesis("H", "armed", "plain")].concat());
    project.write("defects.md", "Tiny orders pay less.\n```diff\n-        5\n+        total.min(5)\n```");
    project.run("experiment register fees.toml").exits(0);
    let project = project.in_git();
    project.run("experiment run fees.toml --trust").exits(0);
    std::fs::remove_file(project.root.join("defects.md")).unwrap();
    project.run("experiment run fees.toml --replay --runs-dir again").exits(0);
    for results in ["fees", "again"] {
        let [plain, armed] = ["plain", "armed"]
            .map(|arm| project.run(&format!("report --json {results}/cells/shop/{arm}/1")).exits(0).json);
        assert_eq!(
            (&armed["counts"], &armed["adversary"]["counts"]["survived"]),
            (&plain["counts"], &json!(1))
        );
    }
    assert_eq!(analysis(&project, "").json["hypotheses"][0]["verdict"], "not_supported");
}
