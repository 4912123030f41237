//! The gates that ask the referee.

use crate::support::{FEES, Project};

const CRITICAL: &str = "[[critical]]\nmodule = \"src/fees.rs\"\n";

#[test]
fn a_critical_module_must_reach_its_floor() {
    let project = Project::with_module(FEES);
    project.write("crucible.toml", CRITICAL);
    let ran = project.audit("mutation-score").is("fail").says("54.5% with 5 survivors, and its floor is 60%");
    project
        .run(&format!("report {}", ran.json["score_run"].as_str().unwrap().rsplit('/').next().unwrap()))
        .says("54.5%");
    project.run("score --compare .crucible/runs --ratchet").exits(64).says("holds no run with a score");
    project.write("crucible.toml", format!("{CRITICAL}fail_under = 50"));
    assert_eq!(project.audit("mutation-score --module fees").is("pass").json["gates"][0]["examined"], 11);
    project.write("src/lib.rs", "pub mod fees;\npub mod untested;");
    project.write("src/untested.rs", "pub fn on() -> bool { true }");
    let narrowed = project.audit("mutation-score --module src/*.rs --exclude src/untested.rs");
    assert_eq!(narrowed.json["gates"][0]["examined"], 11);
    project.edit("src/fees.rs", "(10), 5", "(10), 4");
    project.audit("mutation-score").is("unjudged").says("small_orders_pay");
}

#[test]
fn a_test_that_reaches_mutants_and_kills_none_is_hollow() {
    // The second is never the first to kill, but can.
    let tests =
        "#[test] fn vague() { assert!(fee(10) < 100); }\n#[test] fn same_again() { assert_eq!(fee(10), 5); }";
    let ran = Project::with_module(&format!("{FEES}{tests}")).audit("hollow-assertions --module src/fees.rs");
    assert_eq!(ran.is("fail").findings(), [("kills-nothing", "vague")]);
}

#[test]
#[ignore = "slow"]
fn a_critical_module_is_killed_by_several_kinds_of_test_and_signed_off() {
    let project = Project::with_module(FEES);
    project.write("crucible.toml", CRITICAL);
    project.write("tests/till.rs", "#[test] fn pays() { assert!(shop::fees::fee(10) < 100); }");
    project.audit("oracles").is("fail").says("killed by 1 kind of test (example), and it needs 2");

    let tests = "use shop::fees::fee;\n#[test] fn pays() { assert_eq!(fee(10), 5); }\n\
                 #[test] fn prop_never_rises() { for n in 0..99 { assert!(fee(n) >= fee(n + 1)); } }";
    project.write("tests/till.rs", tests);
    project.write("crucible.toml", format!("{CRITICAL}oracles = 4\nsign_off = true\n"));
    let ran = project.audit("oracles").is("fail").says("3 kinds of test (example, property, integration)");
    let hash = ran.column("findings", "message")[0].rsplit(' ').next().unwrap();

    let signed = format!(
        "{CRITICAL}sign_off = true\n[[signed_off]]\nmodule = \"fees\"\nby = \"the owner\"\nsha256 = \"{hash}\""
    );
    project.write("crucible.toml", signed);
    project.audit("oracles").is("pass");
    project.edit("src/fees.rs", "< 50", "< 51");
    project.audit("oracles").is("review").says("it has changed since the owner signed it off");
}

const PROGRAM: &str = r#"
pub fn greet() -> u8 { 1 }
pub fn part() -> u8 { 2 }
pub fn discount(total: u8) -> u8 { total - rebate() }
fn rebate() -> u8 { 1 }
const COMMANDS: &[(&str, fn() -> u8)] = &[("greet", greet), ("part", part)];
pub fn run(name: &str) {
    match COMMANDS.iter().find(|command| command.0 == name) {
        Some(command) => print!("{}", command.1()),
        None => std::process::exit(64),
    }
}
#[test]
fn units() { assert_eq!((greet(), discount(3)), (1, 2)); }
"#;

#[test]
#[ignore = "slow"]
fn code_and_connections_that_no_entry_point_shows_to_work_are_named() {
    let project = Project::with_module(PROGRAM);
    project.write("src/main.rs", "fn main() { shop::fees::run(&std::env::args().nth(1).unwrap()) }");
    let audit = || project.audit("wiring --module src/fees.rs");
    let tests = r#"
        fn shop(name: &str) -> (String, Option<i32>) {
            let output = std::process::Command::new(env!("CARGO_BIN_EXE_shop")).arg(name).output().unwrap();
            (String::from_utf8(output.stdout).unwrap(), output.status.code())
        }
        #[test] fn greets() { assert_eq!(shop("greet").0, "1"); assert_ne!(shop("x").1, Some(0)); }
    "#;
    project.write("tests/shop.rs", tests);
    let ran = audit().is("fail").says("drop the entry (\\\"part\\\", part)").says("replace 64 with");
    let rules = Vec::from_iter(ran.findings().into_iter().filter(|(rule, _)| *rule == "unwired"));
    assert_eq!(rules, [("unwired", "discount")]);

    project.edit("src/fees.rs", "{ 2 }", "{ discount(3) }");
    let more =
        r#"#[test] fn parts() { assert_eq!((shop("part").0.as_str(), shop("x").1), ("2", Some(64))); }"#;
    project.write("tests/shop.rs", format!("{tests}{more}"));
    audit().is("pass");
}

#[test]
#[ignore = "slow"]
fn a_field_that_no_round_trip_checks_is_named() {
    let module = r#"
        #[derive(Default, serde::Serialize, serde::Deserialize)]
        pub struct Order { pub total: u32, pub note: String }
        #[test]
        fn survives_a_round_trip() {
            let text = serde_json::to_string(&Order { total: 7, note: "gift".into() }).unwrap();
            let order: Order = serde_json::from_str(&text).unwrap();
            assert_eq!(order.total, 7);
        }
    "#;
    let project = Project::with_module(module);
    let dependencies =
        "[dependencies]\nserde = { version = \"1\", features = [\"derive\"] }\nserde_json = \"1\"\n";
    project.write("Cargo.toml", project.read("Cargo.toml") + dependencies);
    let ran = project.audit("wiring --offline").is("fail");
    assert_eq!(
        ran.column("findings", "message"),
        ["no test notices this defect: drop the serialised field note in Order"]
    );
    project.edit("src/fees.rs", "order.total, 7", "(order.total, &*order.note), (7, \"gift\")");
    project.audit("wiring --offline").is("pass");
}

#[test]
#[ignore = "slow"]
fn a_floor_holds_for_a_name_that_only_the_package_settles() {
    let project = Project::workspace();
    project.write("till/src/lib.rs", "pub mod fees;");
    project.write("till/src/fees.rs", FEES);
    project.write("crucible.toml", "[[critical]]\nmodule = \"fees\"\nfail_under = 90");
    project.audit("mutation-score -p shop").is("fail").says("its floor is 90%");
    project.write("crucible.toml", "[[critical]]\nmodule = \"src/*.rs\"\nfail_under = 90");
    project.audit("mutation-score --module shop/src/fees.rs -p till").is("fail").says("its floor is 90%");
}

#[test]
#[ignore = "slow"]
fn a_module_with_no_mutant_still_needs_its_sign_off() {
    let project = Project::with_module(FEES);
    project.write("src/lib.rs", "pub mod fees;\n#[cfg(test)]\nmod checks;");
    project.write("src/checks.rs", "");
    project.write("crucible.toml", "[[critical]]\nmodule = \"src/*.rs\"\noracles = 1\nsign_off = true");
    assert_eq!(
        project.audit("oracles").is("review").column("findings", "file"),
        ["src/fees.rs", "src/lib.rs"]
    );
}
