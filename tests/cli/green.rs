//! A patch is green wherever the project was: with other features, under clippy, with `--release`, in any time zone.

use crate::patch::UNTESTED;
use crate::support::{BOUNDARY, MANIFEST, Project, run};

fn assert_green(project: &Project, cargo: &str) {
    let ran = run(project.command("cargo").args(cargo.split(' '))).exits(0);
    assert!(!ran.stderr.contains("warning"), "{}", ran.stderr);
}

#[test]
#[ignore = "slow"]
fn tests_that_need_a_feature_are_gated_on_it() {
    for (module, gated) in
        [(format!("#[cfg(feature = \"extra\")]\n{UNTESTED}"), true), (UNTESTED.to_owned(), false)]
    {
        let project = Project::with_module(&module);
        project.write("Cargo.toml", format!("{MANIFEST}[features]\nextra = []"));
        assert_eq!(project.harden("--apply --features extra", &[BOUNDARY]).exits(0).json["verdict"], "clean");
        assert_eq!(
            project.read("src/fees.rs").contains("    #[cfg(feature = \"extra\")]\n    #[test]"),
            gated
        );
        project.assert_cargo_test_is_clean();
    }
}

#[test]
#[ignore = "slow"]
fn only_the_test_that_needs_a_default_feature_is_gated_and_on_no_other() {
    let tip = "pub fn tip(total: u32) -> u32 {\n    total / 10\n}\n";
    let project = Project::with_module(&format!("{UNTESTED}{tip}"));
    project.write("src/lib.rs", "pub mod fees;\n#[cfg(feature = \"menu\")]\npub const DINNER: u32 = 70;\n");
    project.write(
        "Cargo.toml",
        format!("{MANIFEST}[features]\ndefault = [\"log\", \"menu\"]\nlog = []\nmenu = []"),
    );
    let reply =
        format!("use crate::DINNER;\n{BOUNDARY}\n#[test] fn tips() {{ assert_eq!(tip(DINNER + 39), 10); }}");
    assert_eq!(project.harden("--apply", &[&reply]).exits(0).json["score"], 100.0);
    let (text, gate) = (project.read("src/fees.rs"), "    #[cfg(feature = \"menu\")]\n");
    assert!(text.contains(&format!("{gate}    use crate::DINNER;")), "{text}");
    assert!(text.contains(&format!("{gate}    #[test]\n    fn tips")), "{text}");
    assert_eq!(text.matches("cfg(feature").count(), 2, "{text}");
    assert_green(&project, "test --lib --no-default-features");
}

#[test]
#[ignore = "slow"]
fn a_test_carries_the_platform_of_the_function_that_it_calls() {
    let project = Project::with_module(&format!("#[cfg(unix)]\n{UNTESTED}"));
    assert_eq!(project.harden("--apply", &[BOUNDARY]).exits(0).json["score"], 100.0);
    assert!(project.read("src/fees.rs").contains("    #[cfg(unix)]\n    #[test]"));
}

#[test]
#[ignore = "slow"]
fn a_crate_that_is_clean_under_clippy_stays_so() {
    let code = "pub fn turn() -> f64 {\n    2.0 * std::f64::consts::PI\n}\npub fn is_big(n: u8) -> bool {\n    n > 9\n}\n";
    let project = Project::with_module(code);
    let reply = "#[test] fn full_turn() { assert!((turn() - 6.283185).abs() < 1e-5); }\n\
        #[test] fn big_from_ten() { assert_eq!(is_big(9), false); assert_eq!(is_big(10), true); }";
    assert_eq!(project.harden("--apply", &[reply]).exits(0).json["score"], 100.0);
    let text = project.read("src/fees.rs");
    assert!(text.contains("assert!(!is_big(9));") && text.matches("#[allow(").count() == 1, "{text}");
    assert_green(&project, "clippy --all-targets -- -D warnings");
}

#[test]
#[ignore = "slow"]
fn no_test_pins_a_debug_assertion_and_one_that_needs_a_debug_build_says_so() {
    let code = "/// Panics if `n` is 0.\npub fn last(n: u8) -> u8 {\n    debug_assert!(n > 0);\n    n.wrapping_sub(1)\n}\n\
        pub fn label() -> u8 {\n    if cfg!(debug_assertions) { 1 } else { 2 }\n}\n";
    let project = Project::with_module(code);
    let reply = "#[test] #[should_panic] fn zero() { last(0); }\n#[test] fn five() { assert_eq!(last(5), 4); }\n\
        #[test] fn labelled() { assert_eq!(label(), 1); }";
    let ran = project.harden("--apply --critic none", &[reply]).exits(0);
    assert_eq!(ran.outcomes(), [("zero", "forbidden"), ("five", "kept"), ("labelled", "kept")].into());
    assert!(project.read("src/fees.rs").contains("#[cfg(debug_assertions)]\n    #[test]\n    fn labelled"));
    assert_green(&project, "test --lib --release");
}

#[test]
#[ignore = "slow"]
fn a_test_that_holds_only_in_this_time_zone_is_thrown_out() {
    let hour = "pub fn hour(utc: u32) -> u32 {\n    utc + std::env::var(\"TZ\").map_or(0, |zone| u32::from(zone.contains('-')))\n}\n";
    let project = Project::with_module(&format!("{UNTESTED}{hour}"));
    let ran = project.harden(
        "--critic none",
        &[&format!("{BOUNDARY}\n#[test] fn noon() {{ assert_eq!(hour(12), 12); }}")],
    );
    assert_eq!(
        ran.exits(0).says("another time zone").outcomes(),
        [("free_from_fifty", "kept"), ("noon", "flaky")].into()
    );
}

#[test]
#[ignore = "slow"]
fn a_test_is_gated_on_the_features_that_change_its_result_whatever_other_members_turn_on() {
    let project = Project::with_module(
        "pub fn port() -> u16 { if cfg!(feature = \"tls\") { 443 } else { 80 } }
        pub fn width() -> u8 { if cfg!(feature = \"wide\") { 120 } else { 72 } }",
    );
    let features = "[features]\ndefault = ['wide']\nwide = []\ntls = []\n[workspace]\nmembers = ['tool']";
    project.write("Cargo.toml", format!("{MANIFEST}{features}"));
    project.write(
        "tool/Cargo.toml",
        "[package]\nname = 'tool'\nedition = '2021'\n[dependencies]\nshop.path = '..'",
    );
    project.write("tool/src/main.rs", "fn main() {}");
    let reply =
        "#[test] fn plain() { assert_eq!(port(), 80); }\n#[test] fn wide() { assert_eq!(width(), 120); }";
    assert_eq!(project.harden("--apply", &[reply]).exits(0).column("tests", "outcome")[..2], ["kept"; 2]);
    assert_green(&project, "test --lib --all-features");
    assert_green(&project, "test --lib -p shop --no-default-features");
}

#[test]
#[ignore = "slow"]
fn a_test_that_depends_on_which_members_are_tested_is_thrown_out() {
    // `till` is in the suite only if it uses `shop`.
    for (uses, first, command) in
        [("", "age", "at the workspace's root"), ("shop.path = '../shop'", "name", "cargo test -p shop")]
    {
        let project = Project::new(&[
            ("Cargo.toml", "[workspace]\nmembers = ['shop', 'till']\nexclude = ['json']\nresolver = '2'"),
            ("json/Cargo.toml", &(MANIFEST.replace("shop", "json") + "[features]\norder = []")),
            ("json/src/lib.rs", "pub const KEEPS_ORDER: bool = cfg!(feature = \"order\");"),
            ("shop/Cargo.toml", &format!("{MANIFEST}[dependencies]\njson.path = '../json'")),
            ("shop/src/lib.rs", "pub mod fees;\n"),
            (
                "shop/src/fees.rs",
                &format!(
                    "{UNTESTED}pub fn first() -> &'static str {{ if json::KEEPS_ORDER {{ \"name\" }} else {{ \"age\" }} }}\n"
                ),
            ),
            ("till/src/main.rs", "fn main() {}"),
        ]);
        let rest =
            format!("[features]\ndefault = ['json/order']\n[dependencies]\njson.path = '../json'\n{uses}");
        project.write("till/Cargo.toml", MANIFEST.replace("shop", "till") + &rest);
        let reply = format!("{BOUNDARY}\n#[test] fn key() {{ assert_eq!(first(), {first:?}); }}");
        let ran = project.harden("--apply --critic none --no-doctests", &[&reply]).exits(0).says(command);
        assert_eq!(ran.outcomes(), [("free_from_fifty", "kept"), ("key", "flaky")].into());
        assert_green(&project, "test --tests");
        assert_green(&project, "test --lib -p shop");
    }
}

#[test]
#[ignore = "slow"]
fn members_that_agree_on_features_cost_no_build() {
    let project = Project::workspace();
    let ran = project.harden("--verbose --critic none --no-doctests", &[BOUNDARY]).exits(0);
    assert!(ran.had_stage("Running clippy") && !ran.had_stage("other members"));
}

#[test]
#[ignore = "slow"]
fn no_test_is_kept_that_fails_next_time_or_makes_an_old_line_warn() {
    let project = Project::with_module(&format!(
        "{UNTESTED}pub fn is_new(dir: &std::path::Path) -> bool {{ std::fs::create_dir(dir).is_ok() }}
        #[expect(dead_code)] fn is_full(n: u8) -> bool {{ n > 9 }}\n"
    ));
    let reply = format!(
        "{BOUNDARY}
        #[test] fn litters() {{ assert!(is_new(&std::env::temp_dir().join(\"a\"))); }}
        #[test] fn tidies() {{
            let dir = std::env::temp_dir().join(\"b\");
            assert!(is_new(&dir) && !is_new(&dir));
            std::fs::remove_dir(dir).unwrap();
        }}
        #[test] fn full() {{ assert!(is_full(10) && !is_full(9)); }}"
    );
    let ran = project.harden("--apply --critic none --no-doctests", &[&reply]).exits(0);
    let expected =
        [("free_from_fifty", "kept"), ("litters", "flaky"), ("tidies", "kept"), ("full", "uncompilable")];
    assert_eq!(ran.outcomes(), expected.into());
    assert!(ran.file("discarded.txt").contains("remove its folder"));
    assert_green(&project, "clippy --all-targets -- -D warnings");
}

#[test]
#[ignore = "slow"]
fn a_new_file_may_use_part_of_the_common_helpers() {
    let project = Project::with_module(UNTESTED);
    project.write("tests/common/mod.rs", "pub fn limit() -> u32 { 50 }\npub fn other() {}\n");
    project.write("tests/old.rs", "mod common;\n#[test]\nfn old() { common::limit(); common::other(); }\n");
    let reply = "mod common;\nuse crate::common::limit;\nuse shop::fees::fee;\n#[cfg(unix)]\nuse std::os::unix::fs::PermissionsExt;\n\
        #[test] fn below() { assert_eq!(fee(limit() - 1), 5); }\n\
        #[cfg(unix)]\n#[test] fn at() { assert_eq!(fee(std::fs::Permissions::from_mode(50).mode()), 0); }";
    let ran = project.harden("--critic none --no-doctests --place tests/fees.rs", &[reply]).exits(0);
    assert_eq!(ran.outcomes(), [("below", "kept"), ("at", "kept")].into());
    // After an edit, `apply` takes the patch apart.
    project.write("README.md", "");
    project.run("apply").exits(0).says("Added 2 tests");
    let text = project.read("tests/fees.rs");
    assert!(text.contains("#[cfg(unix)]\nuse std::os::unix"), "{text}");
    assert_green(&project, "test --tests");
}
