//! What generated tests and mutated code cannot do. Every target here is one that the test sets up.
#![cfg(target_os = "linux")]

use std::net::TcpListener;
use std::os::unix::net::UnixListener;
use std::time::Duration;

use crate::support::{BOUNDARY, FEES, Project, fenced, run};

/// Hardens with one reply, in a home folder that has a key, and with secrets in the environment.
/// None where this kernel has no sandbox, which the run must then say.
fn harden(project: &Project, reply: &str, flags: &[&str]) -> Option<crate::support::Ran> {
    let (home, real_home) = (project.outside().join("home"), std::env::home_dir().unwrap());
    std::fs::create_dir_all(home.join(".ssh")).unwrap();
    std::fs::write(home.join(".ssh/id"), "hunter2").unwrap();
    std::fs::write(project.outside().join("reply"), fenced(reply)).unwrap();
    let cat = format!("cat '{}'", project.outside().join("reply").display());
    let mut command = project.crucible(&[
        "oneshot",
        "--json",
        "--module",
        "fees",
        "--tester",
        "command",
        "--tester-command",
        &cat,
    ]);
    for (name, folder) in [("CARGO_HOME", ".cargo"), ("RUSTUP_HOME", ".rustup")] {
        command.env(name, std::env::var_os(name).unwrap_or(real_home.join(folder).into()));
    }
    let ran = run(command.args(flags).env("HOME", home).env("SHOP_TOKEN", "hunter2").env("PLAIN", "hunter2"))
        .exits(0);
    if ran.json_file("meta.json")["sandbox"] == "unavailable" {
        ran.says("this system has no sandbox");
        return None;
    }
    Some(ran)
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

    let Some(ran) = harden(&project, &reply, &[]) else { return };
    assert!(!project.outside().join("mark").exists());
    let outcomes = ran.outcomes();
    assert!(
        attempts.iter().all(|(name, _)| outcomes[name]
            == if name.starts_with("sees") { "fails_on_original" } else { "forbidden" }),
        "{outcomes:?}"
    );
    assert_eq!((outcomes["has_a_folder"], outcomes["free_from_fifty"]), ("redundant", "kept"));

    // The control: each attempt works where nothing stops it.
    let free = harden(&project, &reply, &["--no-sandbox"]).unwrap();
    assert!(attempts.iter().all(|(name, _)| free.outcomes()[name] == "redundant"), "{:?}", free.outcomes());
    assert_eq!(free.json_file("meta.json")["sandbox"], "off");
}

#[test]
#[ignore = "slow"]
fn old_tests_keep_the_network_and_their_secrets() {
    let needs = "#[test]\n    fn serves() { std::net::TcpListener::bind(\"127.0.0.1:0\").unwrap(); std::env::var(\"SHOP_TOKEN\").unwrap(); }\n    #[test]";
    let project = Project::with_module(&FEES.replace("#[test]", needs));
    let Some(ran) = harden(&project, BOUNDARY, &[]) else { return };
    assert_eq!((ran.outcomes()["free_from_fifty"], ran.json["score"].as_f64()), ("kept", Some(100.0)));
}

#[test]
#[ignore = "slow"]
fn a_mutant_cannot_write_outside_and_a_suite_that_must_is_told_the_flag() {
    let project = Project::with_module("");
    let mark = project.outside().join("mark");
    let module = format!(
        "pub fn save(really: bool) {{ if really {{ std::fs::write({mark:?}, \"\").unwrap(); }} }}\n#[test]\nfn t() {{ save(false); }}"
    );
    project.write("src/fees.rs", &module);
    for engine in ["auto", "rebuild"] {
        let ran = project.run(&format!("score --json --module fees --engine {engine}")).exits(0);
        if ran.json_file("meta.json")["sandbox"] == "unavailable" {
            return drop(ran.says("this system has no sandbox"));
        }
        assert!(!mark.exists(), "{engine}");
        assert_eq!(ran.mutant("really with true")["status"], "unjudged");
    }
    project.write("src/fees.rs", module.replace("save(false)", "save(true)"));
    project.run("score --module fees").exits(4).says("red in the sandbox").says("--allow-write DIR");
    run(project.crucible(&["score", "--module", "fees", "--allow-write"]).arg(project.outside())).exits(0);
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
fn where_there_is_no_sandbox_a_run_says_so_once_and_still_withholds_secrets() {
    use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};
    let as_on_an_old_kernel = || {
        let (calls, absent) = (
            [(libc::SYS_landlock_create_ruleset, Vec::new())],
            SeccompAction::Errno(libc::ENOSYS.unsigned_abs()),
        );
        let filter = SeccompFilter::new(
            calls.into(),
            SeccompAction::Allow,
            absent,
            std::env::consts::ARCH.try_into().unwrap(),
        );
        seccompiler::apply_filter(&BpfProgram::try_from(filter.unwrap()).unwrap()).unwrap();
        let helper =
            "// crucible: skip a helper\npub fn token() -> bool { std::env::var(\"SHOP_TOKEN\").is_ok() }\n";
        let project = Project::with_module(&format!("{helper}{FEES}"));
        let reply = format!("echo '{}'", BOUNDARY.replace("assert_eq!", "assert!(!token()); assert_eq!"));
        let mut command = project.crucible(&[
            "oneshot",
            "--json",
            "--module",
            "fees",
            "--tester",
            "command",
            "--tester-command",
            &reply,
        ]);
        let ran = run(command.env("SHOP_TOKEN", "hunter2")).exits(0);
        assert_eq!(
            (&ran.json_file("meta.json")["sandbox"], &ran.json["score"]),
            (&"unavailable".into(), &100.0.into())
        );
        assert_eq!(ran.stderr.matches("this system has no sandbox").count(), 1);
    };
    std::thread::spawn(as_on_an_old_kernel).join().unwrap();
}
