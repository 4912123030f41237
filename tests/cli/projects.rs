//! Kinds of project that a copy, a switch or a trace could get wrong.

use crate::support::{BOUNDARY, FEES, MANIFEST, Project, SCORE, files_in, run};

/// [`FEES`], with a test that needs this to hold too.
fn needing(check: &str) -> String {
    FEES.replace("assert_eq!(fee(10), 5);", &format!("{check}; assert_eq!(fee(10), 5);"))
}

#[test]
fn configuration_above_the_project_and_its_own_build_folder_hold() {
    let check = r#"assert_eq!(std::fs::read_to_string(env!("RATES")).unwrap(), "5"); assert!(std::fs::exists("out/CACHEDIR.TAG").unwrap())"#;
    let project = Project::new(&[
        (
            ".cargo/config.toml",
            "[env]\nRATES = { value = \"rates.txt\", relative = true }\n[build]\ntarget-dir = \"deep/shop/out\"",
        ),
        ("rates.txt", "5"),
        ("deep/shop/Cargo.toml", MANIFEST),
        ("deep/shop/src/lib.rs", &needing(check)),
    ]);
    let before = project.files();
    project.run("score deep/shop --json --module src/lib.rs").scores_as_fees();
    assert!(project.files() == before);
}

#[test]
fn a_python_environment_is_copied_and_a_cache_is_not() {
    let check = r#"assert_eq!([".venv", ".cache"].map(|it| std::fs::exists(it).unwrap()), [true, false])"#;
    let project = Project::with_module(&needing(check));
    for file in [".venv/CACHEDIR.TAG", ".venv/pyvenv.cfg", ".cache/CACHEDIR.TAG"] {
        project.write(file, "");
    }
    project.run("score --json --lib").scores_as_fees();
}

#[test]
fn the_projects_toolchain_file_holds() {
    let project = Project::with_module(&needing(r#"env!("PINNED")"#)).with_no_shortcut();
    let Ok(real) = project.command("rustup").args(["which", "cargo"]).output() else {
        // Without rustup, the file means nothing to cargo either.
        return;
    };
    let real = std::path::PathBuf::from(String::from_utf8(real.stdout).unwrap().trim());
    for tool in ["cargo", "rustc", "rustdoc"] {
        project.stand_in(
            &format!("pinned/bin/{tool}"),
            &format!("PINNED=1 exec {:?} \"$@\"", real.with_file_name(tool)),
        );
    }
    let toolchain = project.outside().join("bin/pinned");
    std::fs::create_dir(toolchain.join("lib")).unwrap();
    project.write("rust-toolchain.toml", format!("[toolchain]\npath = {toolchain:?}"));
    run(project.crucible(&["score", "--json", "--module", "fees"]).env_remove("RUSTUP_TOOLCHAIN"))
        .scores_as_fees();
}

#[test]
#[ignore = "slow"]
fn a_module_may_come_by_include_or_by_path_from_outside_its_packages() {
    let included = Project::with_module(FEES);
    included.write("src/lib.rs", "pub mod shop { include!(\"fees.rs\"); }");
    assert_eq!(included.harden("", &[BOUNDARY]).exits(0).json["score"], 100.0);

    let borrows = "#[path = \"../../common/fees.rs\"] pub mod fees;";
    let lent = Project::new(&[
        ("Cargo.toml", "[workspace]\nmembers = [\"shop\", \"till\"]\nresolver = \"2\""),
        ("common/fees.rs", FEES),
        ("shop/Cargo.toml", MANIFEST),
        ("shop/src/lib.rs", borrows),
        ("till/Cargo.toml", &MANIFEST.replace("shop", "till")),
        ("till/src/lib.rs", &format!("{borrows}\nuse fees::fee;\n{BOUNDARY}")),
    ]);
    assert_eq!(lent.run("score --json --module common/fees.rs").exits(0).json["score"], 100.0);
}

#[test]
#[ignore = "slow"]
fn a_module_behind_a_link_that_leaves_the_project_is_scored_and_never_written() {
    let project = Project::new(&[
        ("Cargo.toml", MANIFEST),
        ("src/lib.rs", "pub mod fees;\npub mod lent { pub mod fees; }"),
    ]);
    let shared = project.outside().join("shared");
    project.write(shared.join("fees.rs"), FEES);
    project.link("src/fees.rs", "../../shared/fees.rs");
    project.link("src/lent", &shared);
    let before = files_in(&shared);
    for module in ["src/fees.rs", "src/lent/fees.rs"] {
        project.run(&format!("score --json --no-sandbox --module {module}")).scores_as_fees();
    }
    project.write("tests/writes.rs", "#[test] fn t() { std::fs::write(\"src/lent/out\", \"\").unwrap(); }");
    // The link leads into the temporary folder, of which the test gets a private copy.
    project.run(SCORE).scores_as_fees();
    std::fs::remove_file(project.root.join("tests/writes.rs")).unwrap();
    project.harden("", &[BOUNDARY]).exits(4).says("behind a link").says("--place");
    let reply = format!("use shop::fees::fee;\n{BOUNDARY}");
    assert_eq!(project.harden("--apply --place tests/fees.rs", &[&reply]).exits(0).json["score"], 100.0);
    assert!(files_in(&shared) == before);
}

#[test]
fn tests_find_the_checkout_with_its_ignored_and_uncommitted_files_and_cannot_change_it() {
    let check = r#"
        let git = |args: &str| String::from_utf8(std::process::Command::new("git").args(args.split(' ')).output().unwrap().stdout).unwrap();
        assert_eq!(git("log --format=%s"), "first\n");
        assert!(git("status --short").contains("src/fees.rs") && std::fs::exists("local.env").unwrap());
        git("tag made-by-a-test")"#;
    let project = Project::with_module("");
    project.write(".gitignore", "local.env\n");
    project.git("init -q");
    project.git("add .");
    project.git("commit -q -m first");
    project.git("worktree add -q linked");
    for folder in [".", "linked"] {
        project.write(format!("{folder}/local.env"), "");
        project.write(format!("{folder}/src/fees.rs"), needing(check));
        let before = project.files();
        let ran =
            project.run(&format!("score {folder} --json --no-sandbox --module src/fees.rs")).scores_as_fees();
        assert!(project.files() == before);
        let meta = ran.json_file("meta.json");
        assert_eq!(
            (meta["head_sha"].as_str(), &meta["uncommitted"]),
            (Some(project.git("rev-parse HEAD").trim()), &true.into())
        );
    }
}

#[test]
fn a_project_below_the_top_of_its_checkout_finds_it_too() {
    let check = r#"assert!(std::process::Command::new("git").args(["cat-file", "-e", "HEAD:shop/Cargo.toml"]).status().unwrap().success())"#;
    let project = Project::new(&[("shop/Cargo.toml", MANIFEST), ("shop/src/lib.rs", &needing(check))]);
    for line in ["init -q", "add .", "commit -q -m first"] {
        project.git(line);
    }
    project.run("score shop --json --module src/lib.rs").scores_as_fees();
}

#[test]
#[ignore = "slow"]
fn any_path_may_have_spaces_and_letters_beyond_ascii() {
    let project = Project::new(&[
        ("größe #1/Cargo.toml", MANIFEST),
        ("größe #1/src/lib.rs", "#[path = \"料 金.rs\"] pub mod fees;"),
        ("größe #1/src/料 金.rs", FEES),
    ]);
    let odd = project.outside().join("zwischen ablage é");
    std::fs::create_dir(&odd).unwrap();
    let mut command =
        project.crucible(&["harden", "größe #1", "--json", "--module", "src/料 金.rs", "--inputs", "500"]);
    let ran = run(command.env("CRUCIBLE_CACHE_DIR", odd.join("cache")).env("TMPDIR", &odd)).exits(0);
    assert_eq!((&ran.json["score"], &ran.json_file("meta.json")["head_sha"]), (&100.0.into(), &().into()));
    run(project.command("git").args(["-C", "größe #1", "apply"]).arg(ran.json["patch"].as_str().unwrap()))
        .exits(0);
}

#[test]
fn a_static_that_is_filled_once_is_reached_by_every_test_that_needs_it() {
    let module = "pub fn rate() -> u32 { 5 }
        // crucible: skip not the point
        pub static RATE: std::sync::LazyLock<u32> = std::sync::LazyLock::new(rate);
        #[test] fn a_fills() { let _ = *RATE; }
        #[test] fn b_checks() { assert_eq!(*RATE, 5); }";
    assert_eq!(Project::with_module(module).run(SCORE).exits(0).json["score"], 100.0);
}

#[test]
#[ignore = "slow"]
fn tests_that_share_a_fixed_file_or_port_kill_nothing_by_meeting() {
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let hold = "std::thread::sleep(std::time::Duration::from_millis(60))";
    let file = |path| {
        format!(
            "let file = {path}; std::fs::File::create_new(&file).unwrap(); {hold}; std::fs::remove_file(file).unwrap()"
        )
    };
    for check in [
        file("std::env::temp_dir().join(\"fixed\")"),
        file("\"fixed\""),
        format!("let _port = std::net::TcpListener::bind(\"{port}\").unwrap(); {hold}"),
    ] {
        Project::with_module(&needing(&check)).run(&format!("{SCORE} -j 4")).scores_as_fees();
    }
}

#[test]
fn a_mutant_that_writes_into_the_project_kills_no_other_and_slows_no_other() {
    let save = "pub fn save(is_wanted: bool) {\n    if is_wanted {\n        std::fs::write(\"out\", \"\").ok();\n    }\n}\n\
        #[test]\nfn unwanted() { save(false); }\n";
    let project = Project::with_module(&format!("{save}{FEES}"));
    project.edit(
        "src/fees.rs",
        "assert_eq!",
        "assert!(!std::path::Path::new(\"out\").exists());\nassert_eq!",
    );
    let ran = project.run(&format!("{SCORE} --no-doctests -j 2")).exits(0);
    assert_eq!(ran.mutant("is_wanted with true")["status"], "survived");
    assert_eq!((&ran.json["counts"]["killed"], ran.stderr.contains("one at a time")), (&6.into(), false));
}

#[test]
#[ignore = "slow"]
fn what_a_failing_test_leaves_behind_kills_no_later_mutant() {
    for (folder, engine) in
        [("std::env::temp_dir()", "rebuild"), ("std::path::Path::new(env!(\"CARGO_TARGET_TMPDIR\"))", "auto")]
    {
        let project = Project::with_module(FEES.split("#[cfg").next().unwrap());
        project.write("big", vec![0; 2 << 20]);
        let mark = |byte| {
            format!(
                "std::os::unix::fs::FileExt::write_at(&std::fs::File::options().write(true).open(\"big\").unwrap(), &[{byte}], 0).unwrap();"
            )
        };
        project.write(
            "tests/untidy.rs",
            format!(
                "#[test] fn t() {{ let own = {folder}.join(\"own\"); std::fs::create_dir(&own).unwrap(); assert_eq!(std::fs::read(\"big\").unwrap()[0], 0); \
                 {} assert_eq!(shop::fees::fee(10), 5); {} std::fs::remove_dir(own).unwrap(); }}",
                mark(1),
                mark(0)
            ),
        );
        let ran = project.run(&format!("{SCORE} --no-doctests --engine {engine}")).exits(0);
        assert_eq!(
            (&ran.json["counts"]["killed"], ran.list("excluded_tests").len()),
            (&6.into(), 0),
            "{engine}"
        );
    }
}

#[test]
#[ignore = "slow"]
fn tests_made_by_macros_count_and_are_not_mutated() {
    let attribute = r##"#[proc_macro_attribute]
        pub fn test(_: proc_macro::TokenStream, item: proc_macro::TokenStream) -> proc_macro::TokenStream {
            let (head, body) = item.to_string().replace("async ", "").split_once('{').map(|(a, b)| (a.to_owned(), b.to_owned())).unwrap();
            format!("#[test] {head} {{ let _ = std::future::Future::poll(std::pin::pin!(async {{ {body}), &mut std::task::Context::from_waker(std::task::Waker::noop())); }}").parse().unwrap()
        }"##;
    let project = Project::with_module(
        "pub async fn fee(total: u32) -> u32 { if total < 50 { 5 } else { 0 } }
        #[cfg(test)] #[tokio::test] async fn small() { assert_eq!(fee(10).await, 2 + 3); }
        macro_rules! case { ($name:ident, $total:expr) => { #[test] fn $name() { let _ = fee($total); } } }
        case!(large, 1 + 99);",
    );
    project.write("Cargo.toml", format!("{MANIFEST}[dev-dependencies]\ntokio = {{ path = \"tokio\" }}"));
    project.write("tokio/Cargo.toml", MANIFEST.replace("shop", "tokio") + "[lib]\nproc-macro = true");
    project.write("tokio/src/lib.rs", attribute);
    let reply = "#[tokio::test]\nasync fn edge() { assert_eq!((fee(49).await, fee(50).await), (5, 0)); }";
    let ran = project.harden("", &[reply]).exits(0);
    assert_eq!(
        (&ran.json["baseline_counts"]["killed"], &ran.json["counts"]["killed"]),
        (&6.into(), &11.into())
    );
}

#[test]
#[cfg(target_os = "linux")]
fn a_deadlock_is_a_timeout() {
    let module = "pub fn twice(lock: &std::sync::Mutex<()>) { let first = lock.lock(); drop(first); let _second = lock.lock(); }
        #[test] fn t() { twice(&std::sync::Mutex::new(())); }";
    assert_eq!(Project::with_module(module).run(SCORE).exits(0).mutant("delete drop")["status"], "timeout");
}

#[test]
#[ignore = "slow"]
fn a_deadlock_that_does_not_come_again_is_no_timeout() {
    let project = Project::with_module(
        r#"pub fn is_locked() -> bool { false }
        #[test] fn t() {
            let (lock, mark) = (std::sync::Mutex::new(()), concat!(env!("CARGO_MANIFEST_DIR"), "/../marks/seen"));
            let _first = lock.lock();
            if is_locked() && std::fs::create_dir(mark).is_ok() { let _second = lock.lock(); }
        }"#,
    );
    project.write("../marks/notes", "");
    let ran = project.run(&format!("{SCORE} --allow-write {}/marks", project.outside().display())).exits(0);
    assert!(project.outside().join("marks/seen").exists());
    assert_eq!(ran.mutant("with true")["status"], "survived");
}

#[test]
#[ignore = "slow"]
fn a_failure_after_far_more_work_is_judged_without_the_switches_where_a_test_has_a_deadline() {
    let project = Project::with_module(
        "pub fn rounds(is_quick: bool) -> usize { (0..if is_quick { 1 } else { 1 << 20 }).filter(|n| *n >= 0).count() }
        #[test] fn t() {
            let (sender, receiver) = std::sync::mpsc::channel();
            sender.send(rounds(true)).unwrap();
            assert_eq!(receiver.recv_timeout(std::time::Duration::from_secs(60)), Ok(1));
        }",
    );
    let ran = project.run(&format!("{SCORE} -v")).exits(0);
    assert_eq!(ran.mutant("is_quick with false")["status"], "killed");
    assert!(ran.had_stage("one by one"), "{}", ran.stderr);
}

#[test]
fn members_that_do_not_depend_on_the_module_are_not_built() {
    let member = |name: &str, rest: &str| format!("{}{rest}", MANIFEST.replace("shop", name));
    let project = Project::new(&[
        ("Cargo.toml", "[workspace]\nmembers = [\"shop\", \"till\", \"broken\"]\nresolver = \"2\""),
        ("shop/Cargo.toml", MANIFEST),
        ("shop/src/lib.rs", FEES),
        ("till/Cargo.toml", &member("till", "[dev-dependencies]\nshop = { path = \"../shop\" }")),
        ("till/src/lib.rs", "#[test] fn edge() { assert_eq!((shop::fee(49), shop::fee(50)), (5, 0)); }"),
        ("broken/Cargo.toml", &member("broken", "")),
        ("broken/src/lib.rs", "compile_error!(\"must not be built\");"),
    ]);
    assert_eq!(
        project.run("score --json --module shop/src/lib.rs").exits(0).mutant("with <=")["killed_by"],
        "till::edge"
    );
    assert_eq!(
        project.run("score --json --module src/lib.rs -p shop").exits(0).mutant("with <=")["status"],
        "survived"
    );
}

#[test]
fn the_users_cargo_configuration_holds() {
    let project = Project::with_module(&FEES.replace("assert_eq!(fee(10), 5);", "assert!(cfg!(flagged) && std::env::var(\"BY_RUNNER\").is_ok()); assert_eq!(fee(10), std::env::var(\"FEE\").unwrap().parse().unwrap());"));
    let config = "[build]\nrustflags = [\"--cfg\", \"flagged\"]\n[env]\nFEE = \"5\"\n[target.'cfg(unix)']\nrunner = [\"env\", \"BY_RUNNER=1\"]";
    project.write(".cargo/config.toml", config);
    let ran =
        run(project.crucible(&["score", "--json", "--module", "fees"]).env_remove("RUSTFLAGS")).exits(0);
    assert_eq!((&ran.json["counts"]["killed"], &ran.json["counts"]["unreached"]), (&6.into(), &1.into()));
}

#[test]
fn a_program_started_with_no_environment_still_gets_the_mutant() {
    let project = Project::with_module("pub fn fee() -> u32 { 5 }");
    project.write("src/main.rs", "fn main() { print!(\"{}\", shop::fees::fee()); }");
    project.write("tests/cli.rs", "#[test] fn prints() { assert_eq!(std::process::Command::new(env!(\"CARGO_BIN_EXE_shop\")).env_clear().output().unwrap().stdout, b\"5\"); }");
    assert_eq!(project.run(SCORE).exits(0).json["score"], 100.0);
}

#[test]
#[ignore = "slow"]
fn code_that_a_build_script_runs_gets_builds_of_its_own() {
    let project = Project::with_module("pub fn fee() -> u32 { 5 }");
    project.write("build.rs", "#[path = \"src/fees.rs\"] mod fees; fn main() { println!(\"cargo:rustc-env=FEE={}\", fees::fee()); }");
    project.write("tests/fee.rs", "#[test] fn baked() { assert_eq!(env!(\"FEE\"), \"5\"); }");
    assert_eq!(project.run(SCORE).exits(0).json["score"], 100.0);
}

#[test]
fn every_lint_may_be_denied() {
    let project = Project::with_module("pub(crate) fn fee(total: u32) -> u32 {\n    total - 1\n}\n");
    let lints = "rust_2018_idioms, rust_2021_compatibility, rust_2024_compatibility, unused, unused_results, unused_qualifications, \
        unreachable_pub, trivial_casts, trivial_numeric_casts, unsafe_code, let_underscore_drop, redundant_imports, unit_bindings";
    project.write("src/lib.rs", format!("#![deny(warnings, {lints})]\nmod fees;\npub use self::outer::api;\nmod outer {{ pub fn api() {{ assert_eq!(crate::fees::fee(1), 0); }} }}\n"));
    let ran = project.run(SCORE).exits(0);
    assert_eq!(
        (&ran.mutant("with +")["status"], &ran.mutant("the body")["status"]),
        (&"unreached".into(), &"unviable".into())
    );
}

#[test]
fn the_module_may_be_the_allocator() {
    let module = "use std::alloc::*;\npub struct Counting;\nfn sane(size: usize) -> bool { size < usize::MAX }\n\
        // crucible: skip undefined behaviour\nunsafe impl GlobalAlloc for Counting {\n\
        unsafe fn alloc(&self, l: Layout) -> *mut u8 { assert!(sane(l.size())); System.alloc(l) }\n\
        unsafe fn dealloc(&self, p: *mut u8, l: Layout) { System.dealloc(p, l) }\n}\n\
        #[global_allocator] static A: Counting = Counting;\n#[test] fn t() { assert!(!sane(usize::MAX)); }";
    assert_eq!(Project::with_module(module).run(SCORE).exits(0).mutant("with <=")["status"], "killed");
}

#[test]
fn a_link_to_the_users_build_folder_is_not_built_through() {
    let project = Project::with_module(FEES);
    let real = project.outside().join("builds");
    std::fs::create_dir(&real).unwrap();
    std::fs::write(real.join("CACHEDIR.TAG"), "").unwrap();
    std::os::unix::fs::symlink(&real, project.root.join("target")).unwrap();
    run(project.crucible(&["score", "--module", "fees"]).env("CARGO_TARGET_DIR", &real)).exits(0);
    assert_eq!(std::fs::read_dir(real).unwrap().count(), 1);
}

#[test]
fn tests_that_share_a_file_beside_the_build_run_one_at_a_time() {
    let project = Project::with_module(FEES);
    project.write(
        "tests/out.rs",
        "#[test] fn t() { std::fs::write(concat!(env!(\"CARGO_TARGET_TMPDIR\"), \"/out\"), \"\").unwrap(); }",
    );
    project.run(SCORE).exits(0).says("one at a time");
}

#[test]
#[ignore = "slow"]
fn a_build_that_finds_the_index_half_written_is_made_again() {
    let project = Project::with_module(FEES);
    let script = format!(
        "if head -n 2 src/fees.rs | grep -q 'total <= 50' && mkdir target/once 2>/dev/null; then
            echo 'error: failed to get `syn` as a dependency of package `shop`' >&2; exit 101
        fi
        exec '{}' \"$@\"",
        env!("CARGO")
    );
    project.stand_in("cargo", &script);
    let ran = project.run("score --json --lib --engine rebuild").exits(0);
    assert_eq!(ran.mutant("< with <=")["status"], "survived");
}
