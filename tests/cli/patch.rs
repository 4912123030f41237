//! The patch: where it goes, and how it looks.

use crate::support::{BOUNDARY, FEES, MANIFEST, Project, Ran, run};

pub const UNTESTED: &str =
    "pub fn fee(total: u32) -> u32 {\n    if total < 50 {\n        5\n    } else {\n        0\n    }\n}\n";

fn assert_adds_only(ran: &Ran) {
    let patch = ran.file("tests.patch");
    assert!(patch.lines().skip(2).all(|line| !line.starts_with('-')), "{patch}");
}

#[test]
#[ignore = "slow"]
fn only_the_added_lines_are_formatted_and_they_draw_no_warning() {
    let ugly = FEES.replace("fee(10), 5", "fee( 10 ),5");
    let project = Project::with_module(&ugly);
    let reply = "use std::fmt::Write; use std::collections::{BTreeSet, BTreeMap, HashMap}; use shop::fees::fee;\nfn unused() {}\n\
        // The edge.\n#[test] fn small_orders_pay() { let mut spare = 1; let fees=BTreeSet::from([fee(49)]); assert_eq!(BTreeMap::from([(fee(50),fees)])[&0].last(),Some(&5)); }";
    assert_adds_only(&project.harden("--apply", &[reply]).exits(0));
    let imports = "    use super::*;\n\n    use std::collections::{BTreeMap, BTreeSet};\n";
    let test = "
    // The edge.
    #[test]
    fn small_orders_pay_2() {
        let _spare = 1;
        let fees = BTreeSet::from([fee(49)]);
        assert_eq!(BTreeMap::from([(fee(50), fees)])[&0].last(), Some(&5));
    }
}
";
    assert_eq!(
        project.read("src/fees.rs"),
        ugly.replace("    use super::*;\n", imports).strip_suffix("}\n").unwrap().to_owned() + test
    );
    project.assert_cargo_test_is_clean();
}

#[test]
#[ignore = "slow"]
fn line_endings_and_a_missing_final_newline_are_kept() {
    let original = format!("\u{feff}{}", UNTESTED.replace("    ", "\t").trim_end().replace('\n', "\r\n"));
    let added = "\r\n\r\n#[cfg(test)]\r\nmod tests {\r\n\tuse super::*;\r\n\r\n\t#[test]\r\n\tfn free_from_fifty() {\r\n\t\tassert_eq!((fee(49), fee(50)), (5, 0));\r\n\t}\r\n}";
    let project = Project::with_module(&original);
    let ran = project.harden("", &[BOUNDARY]).exits(0);
    assert_adds_only(&ran);
    for tool in ["git", "crucible"] {
        project.write("src/fees.rs", &original);
        match tool {
            "git" => run(project.command("git").arg("apply").arg(ran.run_dir().join("tests.patch"))).exits(0),
            _ => project.run("apply").exits(0),
        };
        assert_eq!(project.read("src/fees.rs"), format!("{original}{added}"), "{tool}");
    }
}

#[test]
#[ignore = "slow"]
fn an_assertion_with_a_message_draws_no_warning_beside_stds_prelude() {
    let project =
        Project::with_module(&FEES.replace("use super::*;", "use std::prelude::v1::*;\n    use super::*;"));
    project.write("Cargo.toml", MANIFEST.replace("2021", "2018"));
    project.write("src/lib.rs", "#![no_std]\n#[cfg(test)]\nextern crate std;\npub mod fees;\n");
    let test = "#[test]\nfn edge() { assert!(fee(50) == 0 && fee(49) == 5, \"{}\", 50); }";
    assert_eq!(project.harden("--rounds 1 --apply", &[test]).exits(0).outcomes()["edge"], "kept");
    project.assert_cargo_test_is_clean();
}

#[test]
fn with_lib_no_test_goes_outside_the_suite() {
    let project = Project::with_module(UNTESTED);
    project.write("tests/fees.rs", "#[test]\nfn small() { assert_eq!(shop::fees::fee(1), 5); }");
    assert_eq!(project.run("scope --json --module fees --lib").exits(0).json["place"], "src/fees.rs");
    project.run("scope --module fees --lib --place tests/fees.rs").exits(64).says("or drop --lib");
}

#[test]
#[ignore = "slow"]
fn tests_go_where_the_crate_keeps_them() {
    let api = "use shop::fees::fee;\n\n#[test]\nfn small() {\n    assert_eq!(fee(1), 5);\n}\n";
    let in_root = "pub mod fees;\n\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn small() {\n        assert_eq!(crate::fees::fee(1), 5);\n    }\n}\n";
    let declared = format!("{UNTESTED}\n#[cfg(test)]\nmod tests;\n");
    let by_chance = "#[test]\nfn starts() {\n    let fee = 1;\n    assert_eq!(fee, 1);\n}\n";
    let private = "mod fees;\npub use fees::fee;\n";
    let cases: [(&[(&str, &str)], &str); 6] = [
        (
            &[
                ("tests/it/main.rs", "mod api;\nmod fee;\n"),
                ("tests/it/api.rs", api),
                ("tests/it/fee.rs", ""),
            ],
            "tests/it/api.rs",
        ),
        (&[("src/lib.rs", private), ("tests/cli.rs", by_chance)], "src/fees.rs"),
        (&[("tests/api.rs", api), ("tests/other.rs", "#[test]\nfn t() {}\n")], "tests/api.rs"),
        (&[("tests/other.rs", "#[test]\nfn t() {}\n")], "tests/fees.rs"),
        (&[("src/lib.rs", in_root)], "src/lib.rs"),
        (&[("src/fees.rs", &declared), ("src/fees/tests.rs", "")], "src/fees/tests.rs"),
    ];
    for (files, place) in cases {
        let project = Project::with_module(UNTESTED);
        files.iter().for_each(|(path, text)| project.write(path, text));
        let ran = project.harden("--apply", &[&format!("use super::*;\n{BOUNDARY}")]).exits(0);
        assert_eq!([&ran.json["verdict"], &ran.json["place"]], ["clean", place]);
        assert!(project.read(place).contains("fn free_from_fifty"));
    }
}

#[test]
#[ignore = "slow"]
fn old_editions_strict_crates_and_binaries_take_new_tests() {
    let old = MANIFEST.replace("edition = \"2021\"\n", "");
    let cases = [
        (old.as_str(), "src/lib.rs", "pub mod fees;", "--place tests/new.rs"),
        (MANIFEST, "src/lib.rs", "#![no_std]\n#![deny(warnings)]\npub mod fees;", "--place inline"),
        (MANIFEST, "src/main.rs", "mod fees;\nfn main() { fees::fee(1); }", ""),
    ];
    for (manifest, root, code, flags) in cases {
        let project = Project::new(&[("Cargo.toml", manifest), (root, code), ("src/fees.rs", UNTESTED)]);
        let reply = format!("use super::fee;\nuse core::cmp::Ordering;\n{BOUNDARY}");
        assert_eq!(
            project.harden(&format!("--apply {flags}"), &[&reply]).exits(0).json["verdict"],
            "clean",
            "{code}"
        );
        project.assert_cargo_test_is_clean();
    }
}

#[test]
#[ignore = "slow"]
fn a_second_run_adds_no_duplicate_and_clashes_with_nothing() {
    let project = Project::with_module(UNTESTED);
    let reply = |total| {
        format!(
            "fn order() -> u32 {{ {total} }}\n#[test]\nfn fee_of_order() {{ assert_eq!(fee(order()), if order() < 50 {{ 5 }} else {{ 0 }}); }}"
        )
    };
    project.harden("--apply --critic none", &[&reply(49)]).exits(0);
    let again = project.harden("--apply", &[&reply(49), &reply(50)]).exits(0);
    assert_eq!(again.column("tests", "outcome"), ["redundant", "kept"]);
    let module = project.read("src/fees.rs");
    assert_eq!((module.matches("mod ").count(), module.matches("#[test]").count()), (1, 2));
    project.assert_cargo_test_is_clean();
}

#[test]
#[ignore = "slow"]
fn an_import_cannot_change_what_existing_tests_see() {
    let module = FEES
        .replace("pub fn fee", "pub struct Error;\npub fn fee")
        .replace("        assert_eq!", "        let _: Error = Error;\n        assert_eq!");
    let project = Project::with_module(&module);
    let reply = "use std::error::Error;\n#[test]\nfn edge() -> Result<(), Box<dyn std::error::Error>> {\n    let total: Result<u32, Box<dyn Error>> = Ok(50);\n    assert_eq!((fee(49), fee(total?)), (5, 0));\n    Ok(())\n}";
    assert_eq!(project.harden("--apply", &[reply]).exits(0).json["verdict"], "clean");
    assert!(project.read("src/fees.rs").contains("{\n        use std::error::Error;\n"));
}

#[test]
#[ignore = "slow"]
fn a_test_that_breaks_plain_cargo_test_goes_and_takes_only_its_own_kills() {
    let project = Project::with_module(FEES);
    project.write("src/lib.rs", "pub mod fees;\npub const FIFTY: u32 = 50;");
    project.write("src/main.rs", "mod fees;\nfn main() { fees::fee(1); }");
    let reply = "#[test] fn large() { assert_eq!(fee(900), 0); }\n\
        #[test] fn library_only() { assert_eq!((fee(49), fee(crate::FIFTY)), (5, 0)); }";
    let ran = project.harden("--apply --dry-rounds 1", &[reply]).exits(0);
    assert_eq!(ran.outcomes(), [("large", "kept"), ("library_only", "flaky")].into());
    assert_eq!([&ran.json["verdict"], &ran.mutant("with <=")["status"]], ["dry", "survived"]);
    project.assert_cargo_test_is_clean();
}

#[test]
#[ignore = "slow"]
fn a_test_that_disturbs_an_old_one_goes() {
    let shared = "static USED: std::sync::Mutex<u8> = std::sync::Mutex::new(0);\n    fn first() -> bool { let mut used = USED.lock().unwrap(); *used += 1; *used == 1 }\n    #[test]";
    let project = Project::with_module(
        &FEES.replace("#[test]", shared).replace("assert_eq!", "assert!(first()); assert_eq!"),
    );
    let reply = "#[test] fn large() { assert_eq!(fee(900), 0); }\n#[test] fn rude() { assert_eq!(fee(49), 5); assert!(first()); }";
    assert_eq!(
        project.harden("--critic none", &[reply]).exits(0).outcomes(),
        [("large", "kept"), ("rude", "flaky")].into()
    );
}

#[test]
#[ignore = "slow"]
fn an_old_glob_import_is_not_left_unused() {
    let project = Project::with_module(UNTESTED);
    project.write(
        "tests/api.rs",
        "use shop::fees::*;\n\n#[test]\nfn small() {\n    assert_eq!(fee(1), 5);\n}\n",
    );
    assert_eq!(
        project.harden("--apply", &[&format!("use shop::fees::fee;\n{BOUNDARY}")]).exits(0).json["verdict"],
        "clean"
    );
    project.assert_cargo_test_is_clean();
}

#[test]
#[ignore = "slow"]
fn a_library_with_no_unit_tests_gets_a_file_in_tests() {
    let project = Project::with_module(UNTESTED);
    project.write("Cargo.toml", format!("{MANIFEST}[lib]\ntest = false\n"));
    let ran = project.harden("--apply", &[&format!("use shop::fees::fee;\n{BOUNDARY}")]).exits(0);
    assert_eq!((&ran.json["place"], &ran.json["score"]), (&"tests/fees.rs".into(), &100.0.into()));
    project.assert_cargo_test_is_clean();
}

#[test]
#[ignore = "slow"]
fn a_file_of_tests_that_keeps_them_in_a_module_gets_the_new_ones_there() {
    let project = Project::with_module(UNTESTED);
    let old = "mod tests {\n    use shop::fees::fee;\n\n    #[test]\n    fn small() {\n        assert_eq!(fee(10), 5);\n    }\n";
    project.write("tests/api.rs", format!("{old}}}\n"));
    project.harden("--apply", &[BOUNDARY]).exits(0);
    let new = project.read("tests/api.rs");
    assert!(new.starts_with(&format!("{old}\n    #[test]\n    fn free_from_fifty")), "{new}");
}
