//! What the prompts tell a model, so that it need not be asked again.

use crate::support::{FEES, MANIFEST, Project};

#[test]
#[ignore = "slow"]
fn the_tester_of_a_private_trait_is_shown_the_way_in_and_what_it_may_use() {
    let project = Project::with_module(
        "pub(crate) trait Charge { fn charge(&self) -> u32; }\n\
         impl Charge for u32 { fn charge(&self) -> u32 { if *self < 50 { 5 } else { 0 } } }\n",
    );
    project.write(
        "Cargo.toml",
        format!("{MANIFEST}[dev-dependencies]\nclock = {{ path = 'clock', features = ['fast'] }}\n"),
    );
    project.write("clock/Cargo.toml", MANIFEST.replace("shop", "clock") + "[features]\nfast = []\n");
    project.write("clock/src/lib.rs", "");
    project.write(
        "src/lib.rs",
        "mod fees;\nuse fees::Charge;\nfn with_fee(total: u32) -> u32 { total + total.charge() }\n\
         pub fn checkout(total: u32) -> u32 { with_fee(total) }\n",
    );
    project.write(
        "tests/flow.rs",
        "fn basket() -> u32 { 10 }\n#[test]\nfn pays() { assert_eq!(shop::checkout(basket()), 15); }\n",
    );
    let line = "harden --json --module fees --tester manual --no-doctests --place tests/new.rs";
    // The second time, the verdicts are stored ones.
    for _ in 0..2 {
        let prompt = project.read(project.run(line).exits(2).json["prompt_file"].as_str().unwrap());
        for told in [
            "The existing test `pays` was seen to run",
            "`checkout` calls `with_fee` calls `u32::charge`",
            "fn basket() -> u32 { 10 }",
            "(features fast)",
            "servers on `127.0.0.1`",
        ] {
            assert!(prompt.contains(told), "{told}\n{prompt}");
        }
    }
}

#[test]
#[ignore = "slow"]
fn the_critic_hears_what_was_refused_and_what_each_survivor_lacks() {
    let project = Project::with_module(FEES);
    let peeks = "#[test] fn peeks() { assert_eq!(fee(std::env::args().count() as u32 * 100), 0); }";
    let prompt =
        project.harden("--rounds 1 --no-doctests", &[peeks]).exits(0).file("rounds/01-critic.prompt.md");
    for told in ["peeks: it reads or changes the environment", "not noticed by any test, lacks an input"] {
        assert!(prompt.contains(told), "{told}\n{prompt}");
    }
}

#[test]
#[ignore = "slow"]
fn the_critic_is_shown_the_kept_helpers_and_a_copy_of_one_is_kept_once() {
    let helper = "fn is_free(total: u32) -> bool {\n    fee(total) == 0\n}";
    let large = format!("{helper}\n#[test] fn large() {{ assert!(is_free(90) && tip() == 2); }}");
    let edge = format!("{helper}\n#[test] fn edge() {{ assert!(is_free(50) && !is_free(49)); }}");
    let project = Project::with_module(&format!("{FEES}pub fn tip() -> u32 {{ 2 }}\n"));
    let ran = project.harden("--rounds 1 --no-doctests", &[&large, &edge]).exits(0);
    assert!(ran.file("rounds/01-critic.prompt.md").contains(helper));
    assert_eq!((ran.outcomes()["large"], ran.outcomes()["edge"]), ("kept", "kept"));
    assert_eq!(ran.file("tests.patch").matches("fn is_free").count(), 1);
}
