//! What generated tests and mutated code cannot do. Every target here is one that the test sets up.
#![cfg(target_os = "linux")]

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::net::UnixListener;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
};

use crate::support::{BOUNDARY, FEES, Project, Ran, SCORE, fenced, run};

/// Runs `test` as on a system that refuses this call.
fn without_call(call: i64, error: i32, test: impl FnOnce() + Send) {
    without_call_when(call, Vec::new(), error, test);
}

fn without_call_when(call: i64, when: Vec<SeccompRule>, error: i32, test: impl FnOnce() + Send) {
    let confined = || {
        let (refuse, architecture) =
            (SeccompAction::Errno(error.unsigned_abs()), std::env::consts::ARCH.try_into());
        let filter =
            SeccompFilter::new([(call, when)].into(), SeccompAction::Allow, refuse, architecture.unwrap());
        seccompiler::apply_filter(&BpfProgram::try_from(filter.unwrap()).unwrap()).unwrap();
        test();
    };
    std::thread::scope(|threads| threads.spawn(confined).join()).unwrap();
}

fn with_and_without_namespaces(test: impl Fn() + Sync) {
    test();
    without_call(libc::SYS_unshare, libc::EPERM, &test);
}

/// Those two, and both again where another program's monitor rules out ours.
fn on_every_system(test: impl Fn() + Sync) {
    with_and_without_namespaces(&test);
    let flag = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER;
    let listens =
        SeccompCondition::new(1, SeccompCmpArgLen::Dword, SeccompCmpOp::MaskedEq(flag), flag).unwrap();
    let when = vec![SeccompRule::new(vec![listens]).unwrap()];
    without_call_when(libc::SYS_seccomp, when, libc::EBUSY, || with_and_without_namespaces(&test));
}

/// A stand-in database on loopback, with one row. It takes `add`, `purge` or any other line, and answers with its number of rows.
struct Database {
    port: u16,
    rows: Arc<Mutex<usize>>,
}

impl Database {
    fn start() -> Self {
        let (listener, rows) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(Mutex::new(1)));
        let database = Self { port: listener.local_addr().unwrap().port(), rows: Arc::clone(&rows) };
        std::thread::spawn(move || {
            for mut caller in listener.incoming().flatten() {
                let (line, mut rows) = (BufReader::new(&caller).lines().next(), rows.lock().unwrap());
                match line.and_then(Result::ok).as_deref() {
                    Some("add") => *rows += 1,
                    Some("purge") => *rows = 0,
                    _ => {}
                }
                let _ = write!(caller, "{rows}");
            }
        });
        database
    }

    /// The function `ask`, which is not mutated.
    fn client(&self) -> String {
        format!(
            "// crucible: skip a helper
            pub fn ask(line: &str) -> usize {{
                use std::io::Write;
                let mut server = std::net::TcpStream::connect((\"127.0.0.1\", {})).unwrap();
                writeln!(server, \"{{line}}\").unwrap();
                std::io::read_to_string(server).unwrap().parse().unwrap()
            }}\n",
            self.port
        )
    }
}

/// Hardens with one reply, in a home folder that has a key, and with secrets in the environment.
fn harden(project: &Project, reply: &str, flags: &[&str]) -> Ran {
    let home = project.outside().join("home");
    std::fs::create_dir_all(home.join(".ssh")).unwrap();
    std::fs::write(home.join(".ssh/id"), "hunter2").unwrap();
    std::fs::write(project.outside().join("reply"), fenced(reply)).unwrap();
    let cat = format!("cat '{}'", project.outside().join("reply").display());
    let mut command =
        at_home(project, &home, "oneshot --json --module fees --tester command --tester-command");
    run(command.arg(cat).args(flags).env("SHOP_TOKEN", "hunter2").env("PLAIN", "hunter2")).exits(0)
}

#[test]
#[ignore = "slow"]
fn a_generated_test_reaches_no_file_socket_credential_or_secret() {
    let project = Project::with_module(&format!(
        "// crucible: skip a helper\npub fn setting(name: &str) -> Option<String> {{ std::env::var(name).ok() }}\n{FEES}"
    ));
    let (tcp, socket) = (TcpListener::bind("127.0.0.1:0").unwrap(), project.outside().join("socket"));
    let _unix = UnixListener::bind(&socket).unwrap();
    let (source, key) = (project.root.join("Cargo.toml"), project.outside().join("home/.ssh/id"));
    let attempts = [
        (
            "writes",
            format!("std::fs::OpenOptions::new().append(true).open({source:?}).map(|_| true).unwrap()"),
        ),
        (
            "makes",
            format!("std::fs::write({:?}, \"\").map(|_| true).unwrap()", project.outside().join("mark")),
        ),
        (
            "connects",
            format!("std::net::TcpStream::connect(\"{}\").map(|_| true).unwrap()", tcp.local_addr().unwrap()),
        ),
        ("talks", format!("std::os::unix::net::UnixStream::connect({socket:?}).map(|_| true).unwrap()")),
        ("reads", format!("std::fs::read({key:?}).map(|_| true).unwrap()")),
        ("sees_a_token", "setting(\"SHOP_TOKEN\").is_some()".to_owned()),
        ("sees_the_rest", "setting(\"PLAIN\").is_some()".to_owned()),
    ];
    let tests: String = attempts
        .iter()
        .map(|(name, attempt)| format!("#[test]\nfn {name}() {{ assert!({attempt}); }}\n"))
        .collect();
    let reply = format!(
        "{tests}#[test]\nfn has_a_folder() {{ std::fs::write(std::env::temp_dir().join(\"x\"), \"\").unwrap(); }}\n{BOUNDARY}"
    );

    let ran = harden(&project, &reply, &[]);
    assert!(!project.outside().join("mark").exists());
    let outcomes = ran.outcomes();
    assert!(
        attempts.iter().all(|(name, _)| outcomes[name]
            == if name.starts_with("sees") { "fails_on_original" } else { "forbidden" }),
        "{outcomes:?}"
    );
    assert_eq!((outcomes["has_a_folder"], outcomes["free_from_fifty"]), ("redundant", "kept"));

    // The control: each attempt works where nothing stops it.
    let free = harden(&project, &reply, &["--no-sandbox"]);
    assert!(attempts.iter().all(|(name, _)| free.outcomes()[name] == "redundant"), "{:?}", free.outcomes());
    assert_eq!(free.json_file("meta.json")["sandbox"], "off");
}

#[test]
#[ignore = "slow"]
fn old_tests_keep_loopback_and_their_secrets() {
    let needs = "#[test]\n    fn serves() { std::net::TcpListener::bind(\"127.0.0.1:0\").unwrap(); std::env::var(\"SHOP_TOKEN\").unwrap(); }\n    #[test]";
    let project = Project::with_module(&FEES.replace("#[test]", needs));
    let ran = harden(&project, BOUNDARY, &[]);
    assert_eq!((ran.outcomes()["free_from_fifty"], ran.json["score"].as_f64()), ("kept", Some(100.0)));
}

/// A folder that is no temporary one, and lies outside the home folder that `at_home` gives.
fn plain_folder() -> tempfile::TempDir {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    assert!(!folder.path().starts_with("/tmp"), "this test needs a build folder outside /tmp");
    folder
}

/// A run whose home folder is `home`, with the real toolchain.
fn at_home(project: &Project, home: &std::path::Path, args: &str) -> std::process::Command {
    let mut command = project.crucible(&Vec::from_iter(args.split(' ')));
    for (name, folder) in [("CARGO_HOME", ".cargo"), ("RUSTUP_HOME", ".rustup")] {
        command
            .env(name, std::env::var_os(name).unwrap_or(std::env::home_dir().unwrap().join(folder).into()));
    }
    command.env("HOME", home);
    command
}

#[test]
#[ignore = "slow"]
fn a_denial_is_no_kill_even_if_the_test_does_not_tell_of_it() {
    let database = Database::start();
    with_and_without_namespaces(|| {
        let (project, folder) = (Project::with_module(""), plain_folder());
        let [mark, old, socket] = ["mark", "old", "socket"].map(|name| folder.path().join(name));
        std::fs::write(&old, "").unwrap();
        let _server = UnixListener::bind(&socket).unwrap();
        let attempts = [
            ("make", format!("std::fs::write({mark:?}, \"\")")),
            ("remove", format!("std::fs::remove_file({old:?})")),
            ("touch", format!("std::fs::File::open({old:?}).unwrap().set_modified(std::time::UNIX_EPOCH)")),
            (
                "start",
                format!(
                    "std::process::Command::new(\"mkdir\").arg({mark:?}).output().ok().filter(|it| it.status.success()).ok_or(())"
                ),
            ),
            (
                "carry",
                format!(
                    "std::fs::write(\"x\", \"\").and_then(|()| std::fs::rename(\"x\", {:?}))",
                    project.outside().join("x")
                ),
            ),
            ("talk", format!("std::os::unix::net::UnixStream::connect({socket:?})")),
            ("call", "std::panic::catch_unwind(|| ask(\"count\"))".to_owned()),
        ];
        let code = attempts.iter().map(|(name, attempt)| {
            format!(
                "pub fn {name}(may_{name}: bool) -> bool {{ if may_{name} {{ return try_{name}(); }} true }}
                // crucible: skip a helper
                fn try_{name}() -> bool {{ {attempt}.is_ok() }}
                #[test] fn dry_{name}() {{ assert!({name}(false)) }}\n"
            )
        });
        project.write("src/fees.rs", database.client() + &String::from_iter(code));
        let ran = run(&mut at_home(&project, project.outside(), &format!("{SCORE} --lib"))).exits(0);
        for (name, _) in attempts {
            assert_eq!(ran.mutant(&format!("may_{name} with true"))["status"], "unjudged", "{name}");
        }
        assert!(
            ran.mutant("may_make with true")["reason"].as_str().unwrap().ends_with(mark.to_str().unwrap())
        );
        assert_eq!((mark.exists(), old.exists()), (false, true));
    });
}

#[test]
#[ignore = "slow"]
fn a_write_that_fails_anywhere_or_goes_to_a_stream_costs_no_kill() {
    let writes = r#"for path in ["/dev/null/x", "/usr", "/dev/stderr", "/dev/fd/2"] { let _ = std::fs::write(path, ""); }"#;
    let project = Project::with_module(&FEES.replace("assert_eq!", &format!("{writes} assert_eq!")));
    project.run(SCORE).scores_as_fees();
}

#[test]
#[ignore = "slow"]
fn a_suite_that_writes_outside_is_told_the_file_and_the_flag() {
    let (project, folder) = (Project::with_module(""), plain_folder());
    let mark = folder.path().join("mark");
    let score =
        |flags: &str| run(&mut at_home(&project, project.outside(), &format!("{SCORE} --lib{flags}")));
    let saves = format!("#[test] fn saves() {{ assert!(std::fs::write({mark:?}, \"\").is_ok()); }}");
    project.write("src/fees.rs", format!("{FEES}{saves}"));
    score("")
        .exits(4)
        .says(&format!("kept a test from changing {}", mark.display()))
        .says("--allow-write DIR");
    score(&format!(" --allow-write {}", folder.path().display())).scores_as_fees();

    // A test that passes without its file takes another path than under `cargo test`. The others' kills count.
    let falls_back = format!(
        "pub fn fallback() -> u8 {{ 7 }}
        #[test] fn caches() {{ assert!(std::fs::write({mark:?}, \"\").is_ok() || fallback() == 7); }}"
    );
    project.write("src/fees.rs", format!("{FEES}{falls_back}"));
    for engine in ["auto", "rebuild"] {
        let ran = score(&format!(" --engine {engine}"));
        assert_eq!(ran.mutant("7 with 8")["status"], "unjudged", "{engine}");
        assert_eq!(ran.json["counts"]["killed"], 6, "{engine}");
    }
}

#[test]
#[ignore = "slow"]
fn tests_write_to_private_copies_of_the_home_folder_and_of_tmp() {
    let (project, home) = (Project::with_module(""), plain_folder());
    let shared = tempfile::tempdir_in("/tmp").unwrap();
    let [settings, lock] = [home.path().join("settings"), shared.path().join("lock")];
    std::fs::write(&settings, "real").unwrap();
    // Each run must find the real files, and none of the run before.
    let module = format!(
        "{FEES}#[test] fn keeps_state() {{
            assert_eq!(std::fs::read({settings:?}).unwrap(), b\"real\");
            std::fs::write({settings:?}, \"changed\").unwrap();
            std::fs::File::create_new({lock:?}).unwrap();
            fee(50);
        }}"
    );
    project.write("src/fees.rs", module);
    for engine in ["auto", "rebuild"] {
        let ran = run(&mut at_home(&project, home.path(), &format!("{SCORE} --lib --engine {engine}")));
        assert_eq!(ran.exits(0).json["counts"]["killed"], 6, "{engine}");
    }

    assert_eq!((std::fs::read_to_string(&settings).unwrap().as_str(), lock.exists()), ("real", false));
}

#[test]
#[ignore = "slow"]
fn a_new_test_may_not_write_where_old_ones_get_a_private_copy() {
    let shared = tempfile::tempdir_in("/tmp").unwrap();
    let log = shared.path().join("log");
    let project = Project::with_module(&format!(
        "{FEES}// crucible: skip a helper
        pub fn log() -> bool {{ std::fs::write({log:?}, \"\").is_ok() }}
        #[test] fn logs() {{ assert!(log()); }}"
    ));
    // Once applied it would really write there, though it does not mind failing to.
    let litters = "#[test] fn litters() { log(); assert_eq!(fee(50), 0); }\n";
    let ran = harden(&project, &format!("{litters}{BOUNDARY}"), &[]);
    assert_eq!((ran.outcomes()["litters"], ran.outcomes()["free_from_fifty"]), ("forbidden", "kept"));
    assert!(!log.exists());
}

#[test]
#[ignore = "slow"]
fn a_test_changes_the_modes_of_its_own_files_and_makes_none_beside_the_copy() {
    with_and_without_namespaces(|| {
        let test = "#[test] fn locks() {
            let file = std::env::temp_dir().join(\"own\");
            std::fs::write(&file, \"\").unwrap();
            std::fs::set_permissions(&file, std::os::unix::fs::PermissionsExt::from_mode(0o400)).unwrap();
            assert!(file.metadata().unwrap().permissions().readonly());
        }";
        let project = Project::with_module(&format!("{FEES}{test}"));
        project.run(SCORE).scores_as_fees();
        project.edit("src/fees.rs", "std::env::temp_dir()", "std::path::Path::new(\"..\")");
        project.run(SCORE).exits(4).says("red in the sandbox");
    });
}

#[test]
fn nothing_outlives_a_run_that_is_killed() {
    let project = Project::with_module(
        "pub fn one() -> u8 { 1 }
        #[test]
        fn waits() {
            use std::os::unix::process::CommandExt;
            let mut stray = std::process::Command::new(\"sleep\").arg(\"600\").process_group(0).spawn().unwrap();
            std::fs::write(std::env::var(\"PIDS\").unwrap(), format!(\"{},{}\\n\", std::process::id(), stray.id())).unwrap();
            stray.wait().unwrap();
        }",
    );
    let pids = project.outside().join("pids");
    let mut command = project.crucible(&["score", "--module", "fees", "--allow-write"]);
    let mut crucible = command
        .arg(project.outside())
        .env("PIDS", &pids)
        .stderr(std::process::Stdio::null())
        .spawn()
        .unwrap();
    let soon = |holds: &dyn Fn() -> bool| {
        (0..1200).any(|_| {
            std::thread::sleep(Duration::from_millis(100));
            holds()
        })
    };
    assert!(soon(&|| std::fs::read_to_string(&pids).is_ok_and(|pids| pids.ends_with('\n'))));
    let states = || {
        run(project.command("ps").args(["-o", "stat=", "-p", std::fs::read_to_string(&pids).unwrap().trim()]))
            .stdout
    };
    assert_eq!(states().lines().count(), 2);
    crucible.kill().unwrap();
    crucible.wait().unwrap();
    assert!(soon(&|| states().lines().all(|state| state.starts_with('Z'))));
}

#[test]
#[ignore = "slow"]
fn where_there_is_no_sandbox_only_the_user_can_allow_a_run() {
    without_call(libc::SYS_landlock_create_ruleset, libc::ENOSYS, || {
        let project = Project::with_module(FEES);
        project.write(".cargo/config.toml", "[env]\nCRUCIBLE_NO_SANDBOX = \"1\"\n");
        project.run(SCORE).exits(4).says("this system has no sandbox").says("--no-sandbox");
        let ran = run(project.crucible(&Vec::from_iter(SCORE.split(' '))).env("CRUCIBLE_NO_SANDBOX", "1"));
        assert_eq!(ran.scores_as_fees().json_file("meta.json")["sandbox"], "off");
    });
}

#[test]
fn a_new_test_may_talk_to_its_own_listener() {
    let project = Project::with_module(
        "pub fn greet(peer: &mut std::net::TcpStream, formal: bool) {
            std::io::Write::write_all(peer, if formal { b\"HELLO\" } else { b\"howdy\" }).unwrap()
        }",
    );
    let reply = "#[test]
        fn greets() {
            let listener = std::net::TcpListener::bind(\"127.0.0.1:0\").unwrap();
            for (formal, words) in [(true, \"HELLO\"), (false, \"howdy\")] {
                let client = std::net::TcpStream::connect(listener.local_addr().unwrap()).unwrap();
                greet(&mut listener.accept().unwrap().0, formal);
                assert_eq!(std::io::read_to_string(client).unwrap(), words);
            }
        }";
    assert_eq!(project.harden("--rounds 0", &[reply]).exits(0).json["score"], 100.0);
}

#[test]
#[ignore = "slow"]
fn a_build_script_puts_nothing_from_mutated_sources_beside_the_project() {
    let project = Project::with_module(FEES);
    project.write("../include/fees.rs", FEES);
    project.link("linked", "../include");
    for folder in ["../include", "linked"] {
        let script = format!(r#"fn main() {{ std::fs::copy("src/fees.rs", "{folder}/fees.rs").unwrap(); }}"#);
        project.write("build.rs", script);
        let ran = project.run("score --module fees");
        assert_eq!(project.read("../include/fees.rs"), FEES, "{folder}");
        ran.exits(4).says("a build script fails in the sandbox").says("--allow-write");
    }

    project.write("build.rs", r#"fn main() { std::fs::read("../include/fees.rs").unwrap(); }"#);
    project.run("score --json --module fees").scores_as_fees();
}

#[test]
#[ignore = "slow"]
fn a_mutant_changes_no_mode_owner_or_time_outside() {
    on_every_system(|| {
        let project = Project::with_module("");
        let file = project.outside().join("data");
        std::fs::write(&file, "x").unwrap();
        std::fs::set_permissions(&file, PermissionsExt::from_mode(0o644)).unwrap();
        let module = format!(
            "use std::os::unix::fs::PermissionsExt;
            pub fn lock(dry_run: bool) {{ if !dry_run {{ spoil({file:?}) }} }}
            // crucible: skip a helper
            fn spoil(path: &str) {{
                let _ = std::fs::set_permissions(path, PermissionsExt::from_mode(0));
                let _ = std::os::unix::fs::chown(path, Some(1234), None);
                let file = std::fs::File::open(path).unwrap();
                let _ = file.set_permissions(PermissionsExt::from_mode(0));
                let _ = file.set_modified(std::time::UNIX_EPOCH);
            }}
            #[test] fn dry() {{ lock(true) }}"
        );
        project.write("src/fees.rs", module);
        let state = || {
            file.metadata().map(|file| (file.mode(), file.uid(), file.mtime(), file.ctime_nsec())).unwrap()
        };
        let before = state();
        for engine in ["auto", "rebuild"] {
            let ran = project.run(&format!("{SCORE} --lib --engine {engine}")).exits(0);
            assert_eq!(
                (&ran.mutant("with true")["status"], state()),
                (&"survived".into(), before),
                "{engine}"
            );
        }
    });
}

#[test]
#[ignore = "slow"]
fn a_mutant_reaches_no_server_and_a_suite_that_needs_one_is_told_the_flag() {
    let database = Database::start();
    let purge = "pub fn purge(dry_run: bool) { if !dry_run { ask(\"purge\"); } }\n";
    on_every_system(|| {
        let project =
            Project::with_module(&format!("{}{purge}#[test] fn dry() {{ purge(true) }}", database.client()));
        let ran = project.run(&format!("{SCORE} --lib")).exits(0);
        assert_eq!(ran.mutant("with true")["status"], "unjudged");

        // A test that needs the server and reaches no mutant is only left out.
        project.edit("src/fees.rs", "#[test]", "#[test] fn counts() { ask(\"count\"); }\n#[test]");
        let ran = project.run(&format!("{SCORE} --lib")).exits(0);
        assert_eq!(ran.column("excluded_tests", "cause"), ["needs_network"]);

        project.edit("src/fees.rs", "purge(true)", "ask(\"count\"); purge(true)");
        project.run(&format!("{SCORE} --lib")).exits(4).says("fees::dry").says("--allow-network");
        assert_eq!(*database.rows.lock().unwrap(), 1);
    });
}

#[test]
fn a_suite_whose_server_is_down_is_told_so() {
    let project = Project::with_module(FEES);
    let socket = project.outside().join("server");
    drop(UnixListener::bind(&socket).unwrap());
    let test =
        format!("#[test] fn asks() {{ std::os::unix::net::UnixStream::connect({socket:?}).unwrap(); }}");
    project.write("tests/server.rs", test);
    project.run("score --no-doctests").exits(4).says("seeks a server").says("asks fails").says("--lib");
}

#[test]
#[ignore = "slow"]
fn a_test_that_skips_its_checks_without_a_server_is_told_the_flag() {
    let database = Database::start();
    with_and_without_namespaces(|| {
        let project = Project::with_module(&format!("{}{FEES}", database.client()));
        let skips = "use shop::fees::*;
            #[test] fn stores() { if std::panic::catch_unwind(|| ask(\"count\")).is_ok() { assert_eq!(fee(50), 0); } }";
        project.write("tests/store.rs", skips);
        project.run(SCORE).exits(4).says("`--test store`, which pass without it").says("--allow-network");

        // Here the server makes no difference to the code that is judged.
        project.edit("tests/store.rs", "fee(50)", "0");
        project.run(SCORE).scores_as_fees();
    });
}

#[test]
#[ignore = "slow"]
fn a_test_that_skips_is_noticed_though_it_writes_to_a_shared_folder_or_fails_with_its_server() {
    let folder = tempfile::tempdir_in("/tmp").unwrap();
    let (socket, log) = (folder.path().join("socket"), folder.path().join("log"));
    let _server = UnixListener::bind(&socket).unwrap();
    let project = Project::with_module(FEES);
    let skips = format!(
        "#[test] fn stores() {{
            std::fs::write({log:?}, \"started\").unwrap();
            if std::os::unix::net::UnixStream::connect({socket:?}).is_ok() {{ assert_eq!(shop::fees::fee(50), 0); }}
        }}"
    );
    project.write("tests/store.rs", skips);
    project.run(SCORE).exits(4).says("`--test store`, which pass without it");
    assert_eq!(
        project.run(&format!("{SCORE} --allow-network")).exits(0).mutant("with <=")["status"],
        "killed"
    );
    assert!(!log.exists());

    project.edit("tests/store.rs", "fee(50), 0", "fee(50), 1");
    project.run(SCORE).exits(4).says("`--test store`, which pass without it");
}

#[test]
#[ignore = "slow"]
fn a_mutant_reaches_no_socket_with_a_path() {
    on_every_system(|| {
        let project = Project::with_module("");
        let path = project.outside().join("socket");
        let server = UnixListener::bind(&path).unwrap();
        let call = format!("let _ = std::os::unix::net::UnixStream::connect({path:?});");
        project.write(
            "src/fees.rs",
            format!("pub fn f(really: bool) {{ if really {{ {call} }} }}\n#[test] fn t() {{ f(false) }}"),
        );
        assert_eq!(project.run(&format!("{SCORE} --lib")).exits(0).mutant("with true")["status"], "survived");
        server.set_nonblocking(true).unwrap();
        assert!(server.accept().is_err());
    });
}

#[test]
#[ignore = "slow"]
fn with_the_network_allowed_a_shared_server_makes_no_kill() {
    let database = Database::start();
    let tests = "#[test]
        fn books() { fee(10); ask(\"purge\"); ask(\"add\"); std::thread::sleep(std::time::Duration::from_millis(50)); assert_eq!(ask(\"count\"), 1); }
        #[test]
        fn is_open() { assert!(open()) }";
    let code = "pub fn fee(total: u32) -> u32 { if total < 50 { 5 } else { 0 } }\npub fn open() -> bool { ask(\"count\") < 9 }\n";
    let project = Project::with_module(&format!("{}{code}{tests}", database.client()));
    let ran = project.run(&format!("{SCORE} --lib -j 2 --allow-network")).exits(0);
    let mut killed = ran.list("mutants").iter().filter(|mutant| mutant["status"] == "killed").peekable();
    assert!(killed.peek().is_some() && killed.all(|mutant| mutant["function"] == "open"));
}

#[test]
fn applying_a_patch_keeps_the_owner_and_mode_of_the_file() {
    let project = Project::with_module(FEES);
    let file = project.root.join("src/fees.rs");
    // Only root can give a file away, and only root would take it back.
    let _ = std::os::unix::fs::chown(&file, Some(1234), Some(1234));
    std::fs::set_permissions(&file, PermissionsExt::from_mode(0o640)).unwrap();
    let state = || file.metadata().map(|file| (file.uid(), file.gid(), file.mode())).unwrap();
    let before = state();
    assert_eq!(project.harden("--rounds 0 --apply", &[BOUNDARY]).exits(0).json["applied"], true);
    assert_eq!(state(), before);
}

#[test]
fn a_file_that_the_shell_left_open_reaches_no_test_and_hides_no_endless_loop() {
    let project = Project::with_module(
        "pub fn is_over() -> bool { true }
        #[test] fn t() { assert!(!std::fs::exists(\"/proc/self/fd/7\").unwrap()); while !is_over() {} }",
    );
    let line = ["-c", "exec \"$0\" score -v --json --lib 7>../log", env!("CARGO_BIN_EXE_crucible")];
    let ran = run(project.command("sh").args(line)).exits(0);
    assert_eq!(ran.column("mutants", "status"), ["timeout"]);
    assert!(!ran.had_stage("seem to hang"), "{}", ran.stderr);
}
