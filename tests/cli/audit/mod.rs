//! `audit`. Each gate meets planted violations, and sound twins on which it stays quiet.

mod history;
mod mutants;
mod text;

use crate::support::{FEES, Project, Ran};

impl Ran {
    /// Each finding's rule, and the first name in its message.
    fn findings(&self) -> Vec<(&str, &str)> {
        let names = self
            .column("findings", "message")
            .into_iter()
            .map(|message| message.split('`').nth(1).unwrap_or(""));
        self.column("findings", "rule").into_iter().zip(names).collect()
    }

    /// The one gate that ran has this status, and so the command this exit code.
    #[track_caller]
    fn is(self, status: &str) -> Self {
        assert_eq!(
            self.column("gates", "status"),
            [status],
            "{} {}",
            self.json["gates"],
            self.json["findings"]
        );
        self.exits(match status {
            "pass" => 0,
            "fail" => 1,
            "review" => 2,
            _ => 4,
        })
    }
}

impl Project {
    fn audit(&self, flags: &str) -> Ran {
        self.run(&format!("audit --json --no-doctests --gate {flags}"))
    }
}

const HOLLOW: &str = "#[test]\nfn runs() {\n    fee(1);\n}\n";

#[test]
fn a_gate_that_is_not_configured_does_not_run_and_one_with_nothing_to_examine_is_no_pass() {
    let project = Project::with_module(FEES);
    let before = project.files();
    let ran = project.run("audit --json").exits(0);
    let gates = ran.column("gates", "gate").into_iter().zip(ran.column("gates", "status"));
    let passed: Vec<_> = gates.filter(|(_, status)| *status != "not_run").collect();
    assert_eq!(
        (ran.list("gates").len(), passed),
        (9, vec![("hollow-assertions", "pass"), ("silent-errors", "pass")])
    );
    assert_eq!((&ran.json["gates"][1]["examined"], project.files()), (&1.into(), before));
    project.audit("oracles").is("not_run");

    project.write("src/fees.rs", "pub fn fee() {}");
    project.audit("hollow-assertions").is("unjudged").says("there is no #[test] function");
    project.run("audit --base main").exits(64).says("--base main");
    project.run("audit --gate hollow").exits(64).says("hollow-assertions");
}

#[test]
fn a_violation_is_not_hidden_by_a_gate_that_cannot_judge() {
    let project = Project::with_module(&format!("{FEES}{HOLLOW}pub fn broken() -> u8 {{ \"\" }}"));
    let ran = project.audit("hollow-assertions --gate silent-errors").exits(1);
    assert_eq!(ran.column("gates", "status"), ["fail", "unjudged"]);
}

#[test]
fn a_finding_is_waived_with_a_reason_and_then_still_listed() {
    let project = Project::with_module(&format!("{FEES}{HOLLOW}"));
    let ran = project.audit("hollow-assertions").is("fail");
    let id = ran.column("findings", "id")[0];
    project.write("tests/sound.rs", "#[test] fn free() { assert_eq!(shop::fees::fee(50), 0); }");
    assert_eq!(
        project.audit("hollow-assertions --exclude fees.rs").is("pass").json["gates"][0]["examined"],
        1
    );

    project.write("src/fees.rs", format!("\n\n{FEES}{HOLLOW}"));
    project.write("crucible.toml", format!("[[waived]]\nid = \"{id}\"\nreason = \"a benchmark\""));
    assert_eq!(project.audit("hollow-assertions").is("pass").column("waived", "waiver"), ["a benchmark"]);
    project.edit("crucible.toml", "a benchmark", " ");
    project.audit("hollow-assertions").exits(64).says("empty `reason`");

    project.write("crucible.toml", "");
    project.edit("src/fees.rs", "#[test]\nfn runs", "// crucible: allow wiring why\n#[test]\nfn runs");
    project.audit("hollow-assertions").is("fail");
    project.edit("src/fees.rs", "wiring why", "hollow-assertions warms a cache");
    assert_eq!(project.audit("hollow-assertions").is("pass").column("waived", "waiver"), ["warms a cache"]);
    project.edit("src/fees.rs", " warms a cache", "");
    project
        .audit("hollow-assertions")
        .exits(64)
        .says("src/fees.rs:20: write `// crucible: allow GATE REASON`");
}

fn with_hostile_finding() -> (Project, Ran) {
    let test = "#[test]\nfn runs() { assert!(Some(\"<img id=injected> ##[error] | `INJECTED\").is_some()); }";
    let project = Project::with_module(&format!("{FEES}{test}"));
    let ran = project.audit("hollow-assertions --gate oracles").exits(1);
    (project, ran)
}

#[test]
fn findings_appear_in_the_report_formats() {
    let (project, ran) = with_hostile_finding();
    let report = |format: &str| project.run(&format!("report --format {format}"));
    for format in ["text", "markdown", "html", "sarif"] {
        let page = report(format)
            .exits(0)
            .says("src/fees.rs")
            .says("shape-only")
            .says("Compare the value inside")
            .stdout;
        assert!(!page.contains("##["), "{page}");
    }
    assert_eq!(report("json").json, ran.json);
    assert!(!report("html").stdout.contains("<img"));
    assert_eq!(
        report("sarif").json["runs"][0]["results"][0]["locations"][0]["physicalLocation"]["region"]["startLine"],
        19
    );
    report("github").says("::error file=src/fees.rs,line=19,title=shape-only::");
    report("badge").exits(64).says("an audit has no score");
    project.run("verify").exits(64).says("claims no kill");
}

#[test]
#[ignore = "needs .ci/tools"]
fn its_sarif_passes_the_schema_and_its_markdown_keeps_text_as_text() {
    let (project, _) = with_hostile_finding();
    for format in ["sarif", "markdown"] {
        project.run(&format!("report --format {format} --output report.{format}")).exits(0);
    }
    crate::report::tool(&project, "formats.js", &["report.sarif", "report.markdown"]);
}
