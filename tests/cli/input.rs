//! Input that is wrong, or larger than any that a person brings.

use crate::support::{BOUNDARY, FEES, Project, SCORE, fenced, run};

#[test]
#[ignore = "slow"]
fn a_module_past_a_limit_is_refused_before_any_build() {
    let cases = [
        (format!("{FEES}// {}", "x".repeat(5 << 20)), "the limit is 4.00 MiB"),
        (
            format!("pub fn f() -> u8 {{\n{}1{} }}", "(".repeat(200_000), ")".repeat(200_000)),
            "src/fees.rs:2: brackets and chains nest deeper",
        ),
        (format!("pub fn f() -> u8 {{ 1{} }}", " + 1".repeat(200_000)), "the limit of 1000"),
        (
            (0..6000).map(|n| format!("pub fn f{n}(a: u8) -> u8 {{ a + 1 }}\n")).collect(),
            "more mutants than the limit of 20000",
        ),
    ];
    for (module, words) in cases {
        let project = Project::with_module(&module);
        project.run(SCORE).exits(4).says(words);
        assert!(!project.outside().join("cache").exists());
    }
}

#[test]
fn a_module_just_within_the_limit_on_nesting_is_judged() {
    let deep = format!(
        "#[allow(unused_parens)] pub fn f() -> bool {{ {}true{} }}",
        "(".repeat(450),
        ")".repeat(450)
    );
    let project = Project::with_module(&format!("{deep}\n#[test] fn t() {{ assert!(f()); }}"));
    assert_eq!(project.run(SCORE).exits(0).mutant("replace true with false")["status"], "killed");
}

#[test]
#[ignore = "slow"]
fn a_reply_past_a_limit_is_refused_and_can_be_replaced() {
    let project = Project::with_module(FEES);
    let waiting = project.run("oneshot --json --module fees --tester manual").exits(2);
    let many: String = (0..600).map(|n| format!("#[test] fn t{n}() {{}}\n")).collect();
    let cases: [(Vec<u8>, _); 3] = [
        (vec![b'x'; 2 << 20], "the limit for a reply is 1.00 MiB"),
        (fenced(&many).into(), "limit of 500"),
        (b"caf\xe9".into(), "save it as UTF-8"),
    ];
    for (reply, words) in cases {
        project.write(waiting.json["reply_file"].as_str().unwrap(), reply);
        project.run("resume").exits(4).says(words).says("00-tester.reply.md");
    }
    let deep = format!("#[test]\nfn deep() {{ {} }}\n{BOUNDARY}", "[".repeat(100_000) + &"]".repeat(100_000));
    project.write(waiting.json["reply_file"].as_str().unwrap(), fenced(&deep));
    let repair = project.run("resume --json").exits(2);
    assert!(project.read(repair.json["prompt_file"].as_str().unwrap()).contains("nest deeper"));
    project.write(repair.json["reply_file"].as_str().unwrap(), "No.");
    assert_eq!(
        project.run("resume --json").exits(0).outcomes(),
        [("deep", "uncompilable"), ("free_from_fifty", "kept")].into()
    );
}

#[test]
fn wrong_usage_exits_64_with_json() {
    let project = Project::with_module(FEES);
    for line in [
        "score --json --workspace --module fees",
        "score --json --nonsense",
        "score --json --module fees -p nobody",
        "harden --json --module fees --tester-model some",
        "apply --json",
    ] {
        assert_eq!(project.run(line).exits(64).json["verdict"], "refused", "{line}");
    }
    run(project.command(env!("CARGO_BIN_EXE_cargo-crucible")).args(["crucible", "score", "--module"]))
        .exits(64)
        .says("--module");
}

#[test]
fn the_usual_mistakes_name_their_cause_and_the_next_step() {
    let project = Project::with_module(FEES);
    project
        .run("score --module Cargo.toml")
        .exits(4)
        .says("Cargo.toml is no Rust file. Give one as --module");
    project.run("score --module fees --features nope").exits(4).says("those of a member's [features]");
    run(&mut project.crucible(&["score", "--", "--skip slow"])).exits(4).says("Unrecognized option");
    project.write("src/fees.rs", "pub fn has(n: u8) -> bool { std::fs::exists(n.to_string()).is_ok() }");
    project.run("harden --module fees --no-doctests").exits(0).says("For what is left: have a model");
    project.run("apply").exits(4).says("it kept no test. `crucible report` says why");
    project.run("report -o run.html").exits(0);
    assert!(project.read("run.html").to_lowercase().starts_with("<!doctype html>"));
}

#[test]
fn oneshot_names_the_flags_that_it_has_no_use_for() {
    let project = Project::with_module(FEES);
    let cases: [(_, &[_]); 3] = [
        (
            "oneshot --tester manual --critic search --rounds 5 --dry-rounds 1",
            &["--rounds", "--dry-rounds", "--critic"],
        ),
        ("oneshot --critic manual", &[]),
        ("harden --tester manual --critic search --rounds 5", &[]),
    ];
    for (line, expected) in cases {
        let ran = project.run(&format!("{line} --module fees")).exits(2);
        let named =
            ran.stderr.lines().filter_map(|line| line.split_once(" does nothing")?.0.rsplit(' ').next());
        assert_eq!(Vec::from_iter(named), expected, "{line}");
    }
}

#[test]
fn a_full_disk_behind_standard_output_is_told_and_a_closed_pipe_is_not() {
    let project = Project::with_module(FEES);
    for args in [&["list", "--json"][..], &["completions", "bash"], &["--help"]] {
        let full = std::fs::File::options().write(true).open("/dev/full").unwrap();
        run(project.crucible(args).stdout(full)).exits(4).says("cannot write to standard output");
        let (_, closed) = std::io::pipe().unwrap();
        assert!(!run(project.crucible(args).stdout(closed)).exits(0).stderr.contains("error"));
    }
}
