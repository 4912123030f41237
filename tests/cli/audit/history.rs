//! The gates that compare with a base.

use crate::support::{FEES, MANIFEST, Project, run};

impl Project {
    /// With a subject line, and this below it.
    fn commit(&self, body: &str) {
        self.git("add --all");
        let identity = ["-c", "user.name=t", "-c", "user.email=t@example.com"];
        run(self.command("git").args(identity).args(["commit", "--allow-empty", "-m", "Change", "-m", body]))
            .exits(0);
    }

    fn on_a_branch(self) -> Self {
        let project = self.in_git();
        project.git("checkout --quiet -b work");
        project
    }
}

#[test]
fn a_test_is_switched_on_with_a_run_and_off_with_a_reason() {
    let project = Project::with_module(&FEES.replace("#[test]", "#[test]\n    #[ignore]")).on_a_branch();
    let audit = || project.audit("ignored-tests --base main");
    audit().is("unjudged").says("nothing has changed since the base");
    project.commit("CI-Run: 41");
    audit().is("pass");

    project.edit("src/fees.rs", "#[ignore]", "");
    assert_eq!(audit().is("fail").findings(), [("unproven-unignore", "small_orders_pay")]);
    project.git("mv src/fees.rs src/costs.rs");
    project.write("src/lib.rs", "pub mod costs;");
    project.edit("src/costs.rs", "< 50", "< 51");
    audit().is("fail");
    project.commit("CI-Run:");
    audit().is("fail");
    project.commit("CI-Run: 42");
    audit().is("pass").says("CI-Run: 42");

    let tests = "#[test] #[ignore] fn bare() {}\n#[test] #[ignore = \"\"] fn blank() {}\n#[test] #[cfg_attr(unix, ignore)] fn hidden() {}\n\
                 #[test] #[ignore = \"needs a printer\"] fn explained() {}\n#[test] #[cfg_attr(miri, ignore)] fn slow() {}";
    project.write("tests/new.rs", tests);
    assert_eq!(
        audit().is("fail").findings(),
        ["bare", "blank", "hidden"].map(|name| ("unexplained-ignore", name))
    );
}

#[test]
fn code_that_changes_with_its_expected_values_waits_for_a_person() {
    let project = Project::with_module(FEES);
    project.write("tests/snapshots/package_fees.snap", "fee: 5\n");
    project.write("tests/fixtures/orders.csv", "10\n");
    project.write("tests/till.rs", "struct FakeBank;\nimpl FakeBank { fn balance(&self) -> u32 { 5 } }\n#[test] fn waits() { pause(1); }");
    let project = project.on_a_branch();
    let audit = || project.audit("mock-drift --base main");

    // New cases, messages, docs and set-up are no drift, nor is an expectation that changes alone.
    project.edit("src/fees.rs", "< 50", "< 60");
    project.edit("src/fees.rs", "(10), 5);", "(10), 5, \"small\");\n        assert_eq!(fee(60), 0);");
    project.write("tests/fixtures/orders.csv", "10\n60\n");
    project.edit("tests/till.rs", "pause(1)", "pause(2)");
    project.commit("");
    project.edit("src/fees.rs", "pub fn", "/// In cents.\npub fn");
    project.edit("src/fees.rs", "fee(10)", "fee(11)");
    project.commit("");
    assert_eq!(audit().is("pass").json["gates"][0]["examined"], 2);

    project.edit("src/fees.rs", "        5\n", "        6\n");
    project.edit("src/fees.rs", "(11), 5", "(11), 6");
    project.edit("tests/till.rs", "5", "6");
    project.write("tests/snapshots/package_fees.snap", "fee: 6\n");
    project.write("tests/fixtures/orders.csv", "11\n60\n");
    let ran = audit().is("review").says("`small_orders_pay` (5 became 6)");
    let files =
        ["src/fees.rs", "tests/fixtures/orders.csv", "tests/snapshots/package_fees.snap", "tests/till.rs"];
    assert_eq!(ran.column("findings", "file"), files);
    let narrowed = project.audit("mock-drift --base main --exclude snapshots --exclude till.rs");
    assert_eq!(narrowed.column("findings", "file"), files[..2]);
    project.commit("Spec-Change: the fee is 6 from May");
    assert_eq!(audit().is("pass").list("waived").len(), 4);

    // A trailer answers for one commit.
    project.edit("src/fees.rs", "        6\n", "        7\n");
    project.edit("src/fees.rs", "(11), 6", "(11), 7");
    project.edit("src/fees.rs", "small_orders_pay", "small_orders_pay_seven");
    project.commit("");
    let commit = project.git("rev-parse --short HEAD");
    project.commit("Spec-Change: something else");
    audit().is("review");
    project.commit(&format!("Spec-Change: another matter\nSpec-Change: {} raises it again", commit.trim()));
    audit().is("pass");
}

#[test]
fn tests_that_cargo_no_longer_lists_are_named() {
    let tests =
        |name: &str, count| (0..count).map(|n| format!("#[test] fn {name}_{n}() {{}}\n")).collect::<String>();
    let project = Project::new(&[
        ("Cargo.toml", &format!("{MANIFEST}[features]\ndefault = [\"tax\"]\ntax = []\n")),
        ("src/lib.rs", "mod old;\nmod fees;\n#[cfg(feature = \"tax\")]\nmod tax;\n"),
        ("src/old.rs", &tests("moved", 6)),
        ("src/fees.rs", &tests("fee", 5)),
        ("src/tax.rs", &tests("tax", 1)),
    ]);
    // The base builds only with the bytes and the mode that it had.
    project.write("build.rs", "fn main() { let _: &[u8; 2] = include_bytes!(\"key\"); std::process::Command::new(\"./gen.sh\").status().unwrap(); }");
    project.write("key", [0xff, 0xfe]);
    project.write("gen.sh", "#!/bin/sh\n");
    run(project.command("chmod").args(["+x", "gen.sh"])).exits(0);
    let project = project.on_a_branch();
    let audit = || project.audit("test-count --base main");
    project.write("key", [0xfe, 0xff]);
    project.git("rm --quiet gen.sh build.rs");
    project.git("mv src/old.rs src/new.rs");
    project.edit("src/lib.rs", "mod old;\nmod fees;", "mod new;");
    project.commit("");
    audit().is("pass");

    project.edit("Cargo.toml", "[\"tax\"]", "[]");
    let before = project.files();
    let ran = audit().is("fail").says("6 tests where the base had 12").says("fees::fee_4, tax::tax_0");
    assert!(!ran.stdout.contains("moved_") && project.files() == before, "{}", ran.stdout);
    project.audit("test-count --base main --exclude src/lib.rs").is("fail");
    project.commit("Tests-Removed: tax has its own crate");
    audit().is("pass");
}
