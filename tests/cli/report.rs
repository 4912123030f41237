//! `report`. The ignored tests need what `.ci/tools` installs.

use std::path::Path;

use crate::support::{BOUNDARY, FEES, Project, Ran, run};

const HOSTILE: &str = r#"
// </script><img id=injected src=x onerror=alert(1)>
pub fn banner(loud: bool) -> &'static str {
    if loud { "```\n::error::INJECTED ##[error] ␛[2J</pre></details><img id=injected src=x> [a](http://x) | {0} @team" } else { "é" }
}
pub fn share(total: u32, ways: u32) -> u32 { total / ways }
"#;

/// A run in a member of a repository, with survivors, a kept test, a broken one and a bug.
fn hostile() -> (Project, Ran) {
    let project = Project::with_module(&(HOSTILE.replace('␛', "\x1b") + FEES));
    run(project.command("git").args(["init", "--quiet", ".."])).exits(0);
    let reply = format!(
        "{BOUNDARY}\n#[test] fn nobody() {{ assert_eq!(share(1, 0), 0); }}\n\
         #[test] fn wrong() {{ assert!(fee(1) == 0, \"<img id=injected>`INJECTED\\n::error::INJECTED\\x1b[2J\"); }}"
    );
    let ran = project.harden("--rounds 0", &[&reply]).exits(0);
    // From receipts alone.
    std::fs::remove_file(project.root.join("src/fees.rs")).unwrap();
    (project, ran)
}

pub fn tool(project: &Project, script: &str, args: &[&str]) {
    run(project
        .command("node")
        .arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/tools").join(script))
        .args(args))
    .exits(0);
}

#[test]
#[ignore = "slow"]
fn every_format_tells_the_runs_result_and_keeps_foreign_text_as_text() {
    let (project, ran) = hostile();
    let report = |format: &str| project.run(&format!("report --format {format}")).exits(0);
    let survivors = ran
        .column("mutants", "status")
        .iter()
        .filter(|status| ["survived", "unreached"].contains(status))
        .count();
    for format in ["text", "json", "markdown", "html", "sarif", "stryker", "badge"] {
        let page = report(format).stdout;
        assert!(!page.contains(['\x1b', '\r']) && !page.contains("##["), "{format}: {page}");
        assert!(!page.lines().any(|line| line.trim_start().starts_with("::")), "{format}: {page}");
    }
    assert_eq!(report("json").json, ran.json);
    assert!(!report("html").stdout.contains("<img"));
    assert_eq!(report("badge").json["message"], format!("{}%", ran.json["score"].as_f64().unwrap().floor()));
    report("markdown")
        .says("### Suspected bugs (1)")
        .says(&format!("Survivors ({survivors})"))
        .says("`free_from_fifty` kills 5");

    let sarif = report("sarif");
    let results = sarif.json["runs"][0]["results"].as_array().unwrap();
    assert_eq!((results.len(), &results[0]["ruleId"]), (survivors + 5 + 1, &"suspected-bug".into()));
    let unapplied = "free_from_fifty in tests.patch kills it";
    assert_eq!(sarif.stdout.matches(unapplied).count(), 5);
    assert_eq!(
        results[1]["locations"][0]["physicalLocation"]["artifactLocation"]["uri"],
        "a%20project/src/fees.rs"
    );

    // Its spans and replacements are right if they give the same verdicts again.
    let stryker = report("stryker").says(unapplied);
    assert_eq!(stryker.stdout.matches("\"Killed\"").count(), ran.json["baseline_counts"]["killed"]);
    project.write("src/fees.rs", stryker.json["files"]["src/fees.rs"]["source"].as_str().unwrap());
    project.write("stryker.json", &stryker.stdout);
    let mut in_actions =
        project.crucible(&["score", "--json", "--mutants", "stryker.json", "--fail-under", "99"]);
    let again = run(in_actions.env("GITHUB_ACTIONS", "true")).exits(1);
    assert_eq!(again.column("mutants", "status"), ran.column("mutants", "baseline_status"));

    let commands: Vec<_> = again.stderr.lines().filter(|line| line.starts_with("::")).collect();
    assert!(
        commands[0].starts_with("::error file=a project/src/fees.rs,line=1,title=Mutation score::"),
        "{commands:#?}"
    );
    assert!(
        commands[1].starts_with("::warning file=a project/src/fees.rs,line=4,endLine=4,col=5,"),
        "{commands:#?}"
    );
    assert_eq!((commands.len(), commands[11].starts_with("::notice")), (12, true));
}

#[test]
fn a_run_that_was_stored_without_its_source_needs_that_unchanged() {
    let project = crate::example::checkout();
    std::fs::remove_file(project.root.join("runs/invoice/sources.json")).unwrap();
    project.run("report runs/invoice --format html").exits(0).says("100.0%");
    project.edit("examples/invoice/src/money.rs", "pub ", "pub  ");
    project.run("report runs/invoice --format html").exits(4).says("lacks src/money.rs as it was judged");
    project.run("report runs/invoice --format markdown").exits(0).says("58.2% before");
}

#[test]
#[ignore = "needs .ci/tools"]
fn the_formats_pass_their_schemas_and_the_page_works_in_a_browser() {
    let (project, _) = hostile();
    for format in ["sarif", "stryker", "markdown", "html"] {
        project.run(&format!("report --format {format} --output report.{format}")).exits(0);
    }
    tool(&project, "formats.js", &["report.sarif", "report.markdown", "report.stryker"]);
    tool(&project, "page.js", &["hardened", "report.html"]);
}

#[test]
#[ignore = "needs .ci/tools"]
fn the_page_of_a_workspace_leads_from_its_ranking_to_a_line() {
    let project = Project::workspace();
    project.run("score --no-doctests --module change --module fees").exits(0);
    project.run("report --output report.html").exits(0);
    tool(&project, "page.js", &["workspace", "report.html"]);
}

#[test]
fn code_scanning_gets_one_alert_for_each_open_survivor_and_for_a_module_with_no_verdict() {
    let project = Project::with_module(FEES);
    let listed = project.run("list --json").exits(0);
    let accepted = listed.mutant("< with <=")["id"].as_str().unwrap();
    project.run(&format!("accept {accepted} --reason harmless")).exits(0);
    project.write("src/loose.rs", "pub fn one() -> u8 { 1 }");
    project.run("score --no-doctests --module fees --module src/loose.rs").exits(4);
    let sarif = project.run("report --format sarif").exits(0);
    let run = &sarif.json["runs"][0];
    let (results, hash) = (run["results"].as_array().unwrap(), "primaryLocationLineHash");
    assert_eq!(
        (&run["invocations"][0]["executionSuccessful"], &results[0]["ruleId"]),
        (&true.into(), &"no-verdict".into())
    );
    let hashes = std::collections::BTreeSet::from_iter(
        results.iter().flat_map(|it| it["partialFingerprints"][hash].as_str()),
    );
    assert_eq!((results.len(), hashes.len(), sarif.stdout.contains(accepted)), (5, 4, false));

    project.run("score --no-doctests --module src/loose.rs").exits(4);
    let sarif = project.run("report --format sarif").exits(0);
    assert_eq!(sarif.json["runs"][0]["invocations"][0]["executionSuccessful"], false);
}

#[test]
fn an_earlier_score_does_not_pass_for_a_run_that_was_refused_or_cut_off() {
    let project = Project::with_module(FEES);
    let scored = project.run("score --json --lib --module fees").exits(0);
    project.write("src/fees.rs", "pub fn (");
    project.run("score --lib --module fees").exits(4);
    project.run("report --format badge").exits(0).says("no score");
    for format in ["text", "markdown", "html", "sarif"] {
        project.run(&format!("report --format {format}")).exits(0).says("cannot parse");
    }
    project.run("verify").exits(4).says("cannot parse").says("Run it again");

    std::fs::remove_file(project.run("report --json").run_dir().join("result.json")).unwrap();
    for line in ["report --format badge", "verify"] {
        project
            .run(line)
            .exits(4)
            .says("was cut off")
            .says(scored.run_dir().to_str().unwrap())
            .says("Run it again");
    }

    // Ctrl-C while the mutants are chosen is no refusal to save.
    project.stand_in("git", "kill -INT $PPID; sleep 5");
    let stopped = project.run("score --lib --in-diff HEAD").exits(130);
    assert!(!stopped.stderr.contains("PERSIST_FAILED"), "{}", stopped.stderr);
}

#[test]
#[ignore = "needs .ci/tools"]
fn five_thousand_mutants_can_be_searched_and_fit_a_comment() {
    let function = |n| {
        format!(
            "pub fn f{n:04}(a: i64) -> i64 {{\n    if a < {n} + 7 {{ a * 3 - 2 }} else {{ a / 2 + {n} }}\n}}\n\n"
        )
    };
    let project = Project::with_module(&(0..200).map(function).collect::<String>());
    project.run("score --module fees --no-doctests").exits(0);
    project.run("report --format html --output report.html").exits(0);
    tool(&project, "page.js", &["large", "report.html"]);
    assert!(
        project.run("report --format markdown").exits(0).says("more, in `crucible report").stdout.len()
            < 65_536
    );
}

#[test]
#[ignore = "slow"]
fn a_badge_says_what_its_score_is_of_and_is_written_through_a_link() {
    let project = Project::with_module(FEES);
    project.link("badge.json", "site.json");
    let badge = || {
        let badge: serde_json::Value = serde_json::from_str(&project.read("site.json")).unwrap();
        format!("{} {}", badge["label"], badge["message"]).replace('"', "")
    };
    project.harden("--no-doctests --badge badge.json", &[BOUNDARY]).exits(0);
    assert_eq!(badge(), "mutation, with the patch 100%");
    project.run("report --json --format html").exits(64).says("send this format to a file with -o");
    project.harden("--no-doctests --badge badge.json --apply", &[BOUNDARY]).exits(0);
    assert_eq!(badge(), "mutation 100%");
    assert_eq!(project.run("report --format sarif").json["runs"][0]["results"], serde_json::json!([]));
    project.write("crucible.toml", "[[critical]]\nmodule = \"src/fees.rs\"");
    project
        .run("harden --module renamed --badge badge.json")
        .exits(4)
        .says("floors in crucible.toml do not apply");
    assert_eq!(badge(), "mutation no score");
}
