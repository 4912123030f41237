//! With no `/proc`, as on macOS, the verdicts are the same.

use std::process::Command;

use crate::support::{FEES, Project, Ran, run};

/// Code that a unit test runs, a loop whose mutants never end, and code that only a program with a cleared environment runs.
fn project() -> Project {
    let more = "pub fn halvings(mut n: u8) -> u8 { let mut all = 0u8; while n > 1 { n /= 2; all = all.wrapping_add(1); } all }
        #[test] fn eight() { assert_eq!(halvings(8), 3); }
        pub fn rate(is_member: bool) -> u32 { if is_member { 2 } else { 7 } }";
    let project = Project::with_module(&format!("{FEES}{more}"));
    project.write("src/main.rs", "fn main() { print!(\"{}\", shop::fees::rate(true)); }");
    project.write(
        "tests/cli.rs",
        "#[test] fn prints() {
            let mut shop = std::process::Command::new(env!(\"CARGO_BIN_EXE_shop\"));
            assert_eq!(shop.env_clear().output().unwrap().stdout, b\"2\");
        }",
    );
    project
}

const SCORE: [&str; 8] = [
    "score",
    "--json",
    "--module=fees",
    "--no-doctests",
    "--fresh",
    "--timeout=3",
    "--no-sandbox",
    "--jobs=2",
];

/// The toolchain finds its own parts through `/proc` too, unless it is told where they are.
fn hiding_proc(project: &Project) -> Command {
    let sysroot = run(project.command("rustc").args(["--print", "sysroot"])).exits(0).stdout;
    let mut unshare = project.command("unshare");
    unshare
        .args(["--map-root-user", "--mount", "sh", "-c", "mount -t tmpfs none /proc && exec \"$@\"", "sh"])
        .env("LD_LIBRARY_PATH", format!("{}/lib", sysroot.trim()));
    if cfg!(target_arch = "x86_64") {
        unshare.env("RUSTFLAGS", "-C linker-features=-lld");
    }
    unshare
}

#[test]
#[ignore = "slow"]
fn hiding_proc_changes_no_verdict() {
    let project = project();
    let usual = run(&mut project.crucible(&SCORE)).exits(0);
    let status = |ran: &Ran, words| ran.mutant(words)["status"].as_str().unwrap().to_owned();
    assert_eq!(
        ["2 with 3 in rate", "7 with 8 in rate"].map(|it| status(&usual, it)),
        ["killed", "unreached"]
    );
    assert!(usual.json["counts"]["timeout"].as_u64() > Some(0));

    let hidden = run(hiding_proc(&project).arg(env!("CARGO_BIN_EXE_crucible")).args(SCORE)).exits(0);
    assert_eq!(hidden.statuses(), usual.statuses());
}
