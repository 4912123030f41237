//! Stored verdicts: what is unchanged is not judged again, and no change leaves a stale one.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};

use crate::support::{CHANGE, FEES, MANIFEST, Project, Ran, files_in, run, seeds};

const SCORE_ALL: &str = "score --json --no-doctests";

fn two_modules() -> Project {
    let project = Project::with_module(FEES);
    project.write("src/lib.rs", "pub mod change;\npub mod fees;\n");
    project.write("src/change.rs", CHANGE);
    project
}

/// The functions with a mutant that tests were run against, or would be.
fn judged_again(ran: &Ran) -> BTreeSet<&str> {
    let judged = ran
        .list("mutants")
        .iter()
        .filter(|mutant| mutant["reused"] == false && mutant["status"] != "unreached");
    judged.map(|mutant| mutant["function"].as_str().unwrap()).collect()
}

#[test]
fn a_rerun_builds_nothing_and_an_edit_costs_only_what_it_touches() {
    let project = two_modules();
    let first = project.run(SCORE_ALL).exits(0);
    assert_eq!(judged_again(&first), ["change", "fee"].into());

    let again = project.run(SCORE_ALL).exits(0);
    assert_eq!((judged_again(&again), again.statuses()), ([].into(), first.statuses()));
    assert!(!again.stderr.contains("Copying the project"), "{}", again.stderr);

    project.edit("src/change.rs", "    i32::from(paid)", "    // In cents.\n    i32::from(paid)");
    let edited = project.run(SCORE_ALL).exits(0);
    assert_eq!((judged_again(&edited), edited.statuses()), (["change"].into(), first.statuses()));
    assert_eq!(judged_again(&project.run(&format!("{SCORE_ALL} --fresh"))), ["change", "fee"].into());
}

#[test]
fn a_program_that_a_test_starts_is_watched() {
    let project = Project::with_module(FEES);
    project.edit(
        "src/fees.rs",
        "assert_eq!",
        "if std::process::Command::new(\"till-tool\").status().is_err() { return } assert_eq!",
    );
    project.stand_in("till-tool", "true");
    project.run("score --json --lib").scores_as_fees();
    std::fs::remove_file(project.outside().join("bin/till-tool")).unwrap();
    assert_eq!(project.run("score --json --lib").exits(0).json["score"], 0.0);
}

#[test]
#[ignore = "slow"]
fn a_program_or_a_neighbouring_file_is_watched_though_its_name_is_computed() {
    let project = Project::with_module(FEES);
    let skips = r#"let data = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap().join(["da", "ta"].concat());
        if !data.exists() || std::process::Command::new(["till", "tool"].join("-")).status().is_err() { return }"#;
    project.edit("src/fees.rs", "assert_eq!", &format!("{skips} assert_eq!"));
    for missing in ["bin/till-tool", "data"] {
        project.stand_in("till-tool", "true");
        std::fs::write(project.outside().join("data"), "").unwrap();
        project.run("score --json --lib").scores_as_fees();
        std::fs::remove_file(project.outside().join(missing)).unwrap();
        assert_eq!(project.run("score --json --lib").exits(0).json["score"], 0.0, "{missing}");
    }
}

#[test]
fn a_file_is_watched_that_only_another_program_reads() {
    let project = Project::with_module(FEES);
    let skips = r#"if !std::process::Command::new("till-tool").status().unwrap().success() { return }"#;
    project.edit("src/fees.rs", "assert_eq!", &format!("{skips} assert_eq!"));
    project.stand_in("till-tool", r#"grep -q on "$(dirname "$0")/../plugin""#);
    project.write("../plugin", "on");
    project.run("score --json --lib").scores_as_fees();
    project.run("score --lib").exits(0).says("nothing has changed");
    project.write("../plugin", "off");
    assert_eq!(project.run("score --json --lib").exits(0).json["score"], 0.0);
}

#[test]
#[ignore = "slow"]
fn a_file_of_settings_is_watched_though_no_source_spells_its_path() {
    let project = Project::with_module(FEES);
    let settings = project.outside().join("settings/shop.toml");
    let skips = format!(
        r#"let file = std::path::PathBuf::from(String::from_iter({:?}.chars().rev()));
        let folder = file.parent().unwrap().to_owned();
        if file.is_file() && std::fs::read(file).unwrap() == b"off" {{ return }}
        if std::fs::read_dir(folder).is_ok_and(|files| files.count() > 1) {{ return }}"#,
        String::from_iter(settings.to_str().unwrap().chars().rev())
    );
    project.edit("src/fees.rs", "assert_eq!", &format!("{skips} assert_eq!"));
    project.run("score --json --lib").scores_as_fees();
    project.write(&settings, "off");
    assert_eq!(project.run("score --json --lib").exits(0).json["score"], 0.0);
    project.write(&settings, "on");
    project.run("score --json --lib").scores_as_fees();
    project.run("score --lib").exits(0).says("nothing has changed");
    project.write(settings.with_file_name("more.toml"), "");
    assert_eq!(project.run("score --json --lib").exits(0).json["score"], 0.0);
}

#[test]
#[ignore = "slow"]
fn a_test_that_fails_while_its_many_reads_are_recorded_gets_a_run_without() {
    let project = Project::with_module(FEES);
    let mark = project.outside().join("marks/first");
    std::fs::create_dir(mark.parent().unwrap()).unwrap();
    let code = format!(
        r#"(0..2000).for_each(|_| drop(std::fs::read("Cargo.toml")));
        assert!(std::fs::File::create_new({mark:?}).is_err(), "the first run fails");"#
    );
    project.edit("src/fees.rs", "assert_eq!", &format!("{code} assert_eq!"));
    let ran = project.run(&format!("score --json --lib --allow-write {}", mark.parent().unwrap().display()));
    assert!(ran.scores_as_fees().list("excluded_tests").is_empty());
}

#[test]
#[ignore = "slow"]
fn files_are_watched_behind_a_dependency_a_link_or_a_format_and_before_they_exist() {
    let project = Project::with_module(FEES);
    let outside = project.outside();
    project.write("../dep/Cargo.toml", MANIFEST.replace("shop", "dep"));
    project.write("../dep/src/lib.rs", r#"pub const MODE: &str = include_str!("../../included/mode");"#);
    project.write("Cargo.toml", format!("{MANIFEST}[dependencies]\ndep = {{ path = \"../dep\" }}\n"));
    project.write(".cargo/config.toml", format!("[env]\nMODE = '{}/configured/mode'", outside.display()));
    let folders = ["included", "linked", "formatted", "configured"];
    folders.iter().for_each(|folder| project.write(format!("../{folder}/mode"), "on"));
    project.write("../links/notes", "");
    project.link("../links/mode", "../linked/mode");
    let skips = format!(
        r#"let paths = ["../links/mode", &format!("{}/formatted/{{}}", "mode"), env!("MODE"), "../later"];
        if dep::MODE == "off" || paths.iter().any(|path| std::fs::read(path).is_ok_and(|it| it == b"off")) {{ return }}"#,
        outside.display()
    );
    project.edit("src/fees.rs", "assert_eq!", &format!("{skips} assert_eq!"));
    for file in folders.map(|folder| format!("../{folder}/mode")).into_iter().chain(["../later".to_owned()]) {
        project.run("score --json --lib").scores_as_fees();
        project.write(&file, "off");
        assert_eq!(project.run("score --json --lib").exits(0).json["score"], 0.0, "{file}");
        project.write(&file, "on");
    }
}

#[test]
#[ignore = "slow"]
fn a_link_that_is_pointed_at_an_older_file_is_built_again() {
    let project = Project::with_module(FEES);
    ["on", "off"].iter().for_each(|mode| project.write(format!("src/{mode}"), mode));
    project.edit("src/fees.rs", "assert_eq!", r#"if include_str!("mode") == "off" { return } assert_eq!"#);
    project.link("src/mode", "on");
    project.run("score --json --lib").scores_as_fees();
    std::fs::remove_file(project.root.join("src/mode")).unwrap();
    project.link("src/mode", "off");
    assert_eq!(project.run("score --json --lib").exits(0).json["score"], 0.0);
}

#[test]
#[ignore = "slow"]
fn a_variable_of_the_ci_counts_where_a_script_names_it() {
    let project = Project::with_module(FEES);
    project.write("nightly.sh", "[ \"$GITHUB_EVENT_NAME\" = schedule ]");
    let skips =
        "if !std::process::Command::new(\"sh\").arg(\"nightly.sh\").status().unwrap().success() { return }";
    project.edit("src/fees.rs", "assert_eq!", &format!("{skips} assert_eq!"));
    let on = |event| run(project.crucible(&["score", "--json", "--lib"]).env("GITHUB_EVENT_NAME", event));
    on("schedule").scores_as_fees();
    assert_eq!(on("push").exits(0).json["score"], 0.0);
}

#[test]
#[ignore = "slow"]
fn verdicts_last_a_day_if_a_dependency_reads_the_date() {
    for (body, lasts) in [("0", true), ("std::time::SystemTime::now().elapsed().map_or(0, |_| 1)", false)] {
        let project = Project::with_module(FEES);
        project.write("../clock/Cargo.toml", MANIFEST.replace("shop", "clock"));
        project.write("../clock/src/lib.rs", format!("pub fn day() -> u8 {{ {body} }}"));
        project.write("Cargo.toml", format!("{MANIFEST}[dependencies]\nclock = {{ path = \"../clock\" }}\n"));
        project.run(SCORE_ALL).exits(0);
        let cache = walkdir::WalkDir::new(project.outside().join("cache/verdicts")).into_iter();
        for file in cache.map(|file| file.unwrap().into_path()).filter(|file| file.is_file()) {
            let text = std::fs::read_to_string(&file).unwrap();
            std::fs::write(file, text.replacen("\"day\":\"2", "\"day\":\"1", 1)).unwrap();
        }
        assert_eq!(judged_again(&project.run(SCORE_ALL).exits(0)).is_empty(), lasts, "{body}");
    }
}

#[test]
#[ignore = "slow"]
#[cfg(target_os = "linux")]
fn a_shared_library_that_is_replaced_voids_the_verdicts() {
    let project = Project::with_module(FEES);
    let folder = project.outside().join("lib");
    let install = |is_on: bool| {
        project.write(
            "../lib/flag.rs",
            format!("#[no_mangle] pub extern \"C\" fn is_on() -> bool {{ {is_on} }}"),
        );
        run(project.command("rustc").args(["--crate-type=cdylib", "flag.rs"]).current_dir(&folder)).exits(0);
    };
    let skips =
        "#[link(name = \"flag\")] extern \"C\" { fn is_on() -> bool; } if !unsafe { is_on() } { return }";
    project.edit("src/fees.rs", "assert_eq!", &format!("{skips} assert_eq!"));
    let score = || {
        let mut score = project.crucible(&["score", "--json", "--lib"]);
        run(score.env("LIBRARY_PATH", &folder).env("LD_LIBRARY_PATH", &folder)).exits(0)
    };
    install(true);
    score().scores_as_fees();
    install(false);
    assert_eq!(score().json["score"], 0.0);
}

#[test]
fn an_edit_in_a_function_with_no_mutant_costs_only_what_it_touches() {
    let project = two_modules();
    project.edit("src/fees.rs", "fee(10)", "fee(Total::new().0)");
    project.edit(
        "src/fees.rs",
        "#[cfg",
        "pub struct Total(u32);\nimpl Total { pub fn new() -> Self { Self(u32::MIN) } }\n#[cfg",
    );
    assert_eq!(judged_again(&project.run(SCORE_ALL).exits(0)), ["change", "fee"].into());
    project.edit("src/fees.rs", "u32::MIN", "u32::BITS");
    assert_eq!(judged_again(&project.run(SCORE_ALL).exits(0)), ["fee"].into());
}

#[test]
#[ignore = "slow"]
fn an_edit_in_a_function_that_a_build_script_runs_voids_what_no_test_connects_to_it() {
    let project = Project::with_module(&FEES.replace("fee(10)", "fee(env!(\"TOTAL\").parse().unwrap())"));
    project.write("src/lib.rs", "pub mod baked;\npub mod fees;\n");
    project.write("src/baked.rs", "pub fn total() -> u32 { 49 }");
    project.write("build.rs", "#[path = \"src/baked.rs\"] mod baked; fn main() { println!(\"cargo:rustc-env=TOTAL={}\", baked::total()); }");
    let boundary = |flags: &str| {
        project.run(&format!("{SCORE_ALL}{flags}")).exits(0).mutant("50 with 49")["status"].clone()
    };
    // The second run finds its build warm.
    assert_eq!([boundary(""), boundary(" --fresh")], ["killed"; 2]);
    project.edit("src/baked.rs", "49", "10");
    assert_eq!(boundary(""), "survived");
}

#[test]
fn verdicts_that_came_with_the_checkout_are_not_trusted() {
    let project = two_modules();
    let score = || {
        let mut command = project.crucible(&["score", "--json", "--no-doctests"]);
        run(command.env("CRUCIBLE_CACHE_DIR", project.root.join("cache"))).exits(0)
    };
    let honest = score();
    assert_eq!(judged_again(&score()), [].into());

    let mut forged = 0;
    for (path, bytes) in project.files() {
        if path.iter().any(|part| part == "verdicts") && path.extension().is_some_and(|end| end == "jsonl") {
            // As a checkout does, this makes the file anew.
            std::fs::remove_file(project.root.join(&path)).unwrap();
            project.write(&path, String::from_utf8(bytes).unwrap().replace("\"survived\"", "\"killed\""));
            forged += 1;
        }
    }
    let after = score();
    assert!(forged > 0);
    assert_eq!((judged_again(&after), after.statuses()), (["change", "fee"].into(), honest.statuses()));
}

#[test]
#[ignore = "slow"]
fn an_interrupted_score_goes_on_where_it_was() {
    let project = two_modules();
    let outside = project.outside();
    // Until that file is made, a mutant of `fee` waits, and those of `change` come first. Its path is in two parts,
    // or it would count as an input.
    let wait = format!(
        "while fee(10) != 5 && !std::path::Path::new({outside:?}).join(\"open\").exists() {{ std::thread::sleep(std::time::Duration::from_millis(20)); }}\nassert_eq!"
    );
    project.edit("src/fees.rs", "assert_eq!", &wait);
    let line = format!("{SCORE_ALL} --jobs 1 --timeout 600");
    let mut command = project.crucible(&line.split(' ').collect::<Vec<_>>());
    let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let has_a_kill = || {
        let folders =
            walkdir::WalkDir::new(project.outside().join("cache")).max_depth(2).into_iter().flatten();
        let mut journals = folders
            .filter(|folder| folder.file_name() == "verdicts")
            .flat_map(|folder| files_in(folder.path()));
        journals.any(|(_, bytes)| String::from_utf8_lossy(&bytes).contains("\"killed\""))
    };
    while !has_a_kill() {
        assert_eq!(child.try_wait().unwrap(), None);
        std::thread::sleep(std::time::Duration::from_millis(50));
    }
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(130));

    project.write(outside.join("open"), "");
    let (resumed, fresh) = (project.run(&line).exits(0), project.run(&format!("{line} --fresh")).exits(0));
    assert!(
        resumed.list("mutants").iter().any(|mutant| mutant["reused"] == true && mutant["status"] == "killed")
    );
    assert!(judged_again(&resumed).contains("fee"));
    assert_eq!(resumed.statuses(), fresh.statuses());
}

/// Each kind of change, and the expression through which it reaches a test.
const KINDS: [(&str, &str); 14] = [
    ("callee", "crate::inputs::by_callee()"),
    ("constant", "crate::inputs::CONSTANT"),
    ("macro_", "by_macro!()"),
    ("unit_test", "/* unit */ 6"),
    ("integration_test", "50"),
    ("fixture", "number(&std::fs::read_to_string(\"fixture.txt\").unwrap())"),
    ("included_file", "number(include_str!(\"included.txt\"))"),
    ("file_outside", "number(&std::fs::read_to_string(\"../outside.txt\").unwrap())"),
    ("absolute_file", "number(&std::fs::read_to_string(@ABSOLUTE@).unwrap())"),
    ("lock_file", "limits::INPUT"),
    ("feature", "if cfg!(feature = \"far\") { 50 } else { 6 }"),
    ("compiler_flag", "if cfg!(far_by_flag) { 50 } else { 6 }"),
    ("variable", "number(&std::env::var(\"SHOP_INPUT\").unwrap())"),
    ("toolchain", "if cfg!(far_by_toolchain) { 50 } else { 6 }"),
];

/// For each kind a function `n > 5`, which is tested next to its boundary or far from it. Only that kind of change
/// moves the input, so each change must change a verdict.
struct Subject {
    project: Project,
    far: BTreeSet<&'static str>,
}

impl Subject {
    fn new() -> Self {
        let manifest = format!(
            "{MANIFEST}[features]\nfar = []\n[dependencies]\nlimits = {{ version = '1', registry = 'own' }}\n"
        );
        let project = Project::new(&[
            ("Cargo.toml", &manifest),
            (
                "../.cargo/config.toml",
                "[registries.own]\nindex = 'file:///none'\n[source.own]\nregistry = 'file:///none'\nreplace-with = 'vendor'\n[source.vendor]\ndirectory = 'vendor'\n",
            ),
        ]);
        for (version, input) in [("1.0.6", 6), ("1.0.50", 50)] {
            let folder = Path::new("../vendor").join(version);
            project.write(
                folder.join("Cargo.toml"),
                MANIFEST.replace("shop", "limits").replace("0.1.0", version),
            );
            project.write(folder.join("src/lib.rs"), format!("pub const INPUT: u32 = {input};"));
            project.write(folder.join(".cargo-checksum.json"), r#"{"files": {}}"#);
        }
        let subject = Self { project, far: BTreeSet::new() };
        subject.write();
        subject
    }

    fn input(&self, kind: &str) -> u32 {
        if self.far.contains(kind) { 50 } else { 6 }
    }

    fn write(&self) {
        let (project, input) = (&self.project, |kind| self.input(kind));
        let absolute = project.outside().join("absolute.txt");
        project.write(&absolute, input("absolute_file").to_string());
        let mut lib = "#![allow(unexpected_cfgs, unused)]\n#[macro_use]\npub mod inputs;\n".to_owned();
        for (kind, expression) in KINDS {
            let expression = expression
                .replace("/* unit */ 6", &input("unit_test").to_string())
                .replace("@ABSOLUTE@", &format!("{absolute:?}"));
            lib += &format!("pub mod {kind};\n");
            let code = format!(
                "pub fn {kind}(n: u32) -> bool {{ n > 5 }}\n#[cfg(test)]\nmod tests {{\n\
                 fn number(text: &str) -> u32 {{ text.parse().unwrap() }}\n\
                 #[test] fn holds() {{ assert!(super::{kind}({expression})); }}\n}}\n"
            );
            project.write(format!("src/{kind}.rs"), code);
        }
        project.write("src/lib.rs", lib);
        let inputs = format!(
            "pub fn by_callee() -> u32 {{ {} }}\n#[cfg(test)]\npub const CONSTANT: u32 = {};\nmacro_rules! by_macro {{ () => {{ {} }} }}\n",
            input("callee"),
            input("constant"),
            input("macro_")
        );
        project.write("src/inputs.rs", inputs);
        let test = format!(
            "#[test] fn holds() {{ assert!(shop::integration_test::integration_test({})); }}",
            input("integration_test")
        );
        project.write("tests/api.rs", test);
        for (kind, file) in [
            ("fixture", "fixture.txt"),
            ("included_file", "src/included.txt"),
            ("file_outside", "../outside.txt"),
        ] {
            project.write(file, input(kind).to_string());
        }
        let rustc = Path::new(env!("CARGO")).with_file_name("rustc");
        let script = match self.far.contains("toolchain") {
            true => format!(
                "[ \"$1\" = -vV ] && {{ {rustc:?} -vV | sed 's/^commit-hash: ./commit-hash: /'; exit; }}\nexec {rustc:?} --cfg far_by_toolchain \"$@\""
            ),
            false => format!("exec {rustc:?} \"$@\""),
        };
        project.stand_in("rustc", &script);
        let lock = format!(
            "[[package]]\nname = 'limits'\nversion = '1.0.{}'\nsource = 'registry+file:///none'\n\
             [[package]]\nname = 'shop'\nversion = '0.1.0'\ndependencies = ['limits']\n",
            input("lock_file")
        );
        project.write("Cargo.lock", lock);
    }

    fn change(&mut self, kind: &'static str) {
        if !self.far.remove(kind) {
            self.far.insert(kind);
        }
        self.write();
    }

    /// The reference has a cache of its own, so that it stores nothing for the other run.
    fn score(&self, is_reference: bool) -> Ran {
        let mut command = self.project.crucible(&["score", "--json", "--no-doctests"]);
        command.args(self.far.contains("feature").then_some("--features=far"));
        command.env("RUSTFLAGS", if self.far.contains("compiler_flag") { "--cfg far_by_flag" } else { "" });
        command.env("SHOP_INPUT", self.input("variable").to_string());
        if is_reference {
            command.arg("--fresh").env("CRUCIBLE_CACHE_DIR", self.project.outside().join("reference"));
        }
        run(&mut command).exits(0)
    }
}

#[test]
#[ignore = "slow"]
fn after_random_changes_of_every_kind_the_verdicts_are_those_of_a_fresh_run() {
    for seed in seeds(1) {
        let (mut subject, mut random) = (Subject::new(), fastrand::Rng::with_seed(seed));
        let mut kinds = Vec::from_iter(KINDS.map(|(kind, _)| kind));
        kinds.extend((0..3).map(|_| KINDS[random.usize(..KINDS.len())].0));
        random.shuffle(&mut kinds);
        let (mut before, mut reused) = (subject.score(false), 0);
        for kind in kinds {
            subject.change(kind);
            let (stored, fresh) = (subject.score(false), subject.score(true));
            assert_eq!(stored.statuses(), fresh.statuses(), "seed {seed}, after a change of {kind}");
            let boundary = |ran: &Ran| ran.mutant(&format!("5 with 6 in {kind}"))["status"].clone();
            assert_ne!(boundary(&stored), boundary(&before), "a change of {kind} changed no verdict");
            reused += stored.list("mutants").iter().filter(|mutant| mutant["reused"] == true).count();
            before = stored;
        }
        assert!(reused > 0);
    }
}

#[test]
#[ignore = "slow"]
fn a_mutant_of_a_macro_compiles_once_its_caller_is_edited() {
    let project = Project::with_module(
        "macro_rules! add { ($a:expr, $b:expr) => { $a + $b } }
        pub fn sum(a: u8, b: u8) -> u8 { add!(a, b) }
        pub fn join(a: String, b: &str) -> String { add!(a, b) }",
    );
    let status = || project.run("score --json --lib").exits(0).mutant("+ with - in add!")["status"].clone();
    assert_eq!(status(), "unviable");
    project.edit("src/fees.rs", "String { add!(a, b) }", "String { a + b }");
    assert_eq!(status(), "unreached");
}
