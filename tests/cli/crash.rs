//! Whenever a run is cut off, nothing is lost and nothing is paid for twice.

use std::process::Stdio;
use std::time::Instant;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use crate::support::{BOUNDARY, FEES, Project, Ran, fenced, files_in, run, seeds};

/// A project, and the arguments for a run of a Tester round, a repair and a Critic round. Its model
/// answers by the prompt alone, and writes down each time that it is asked.
fn prepared(before_replying: &str) -> (Project, Vec<String>) {
    let project = Project::with_module(FEES);
    let replies = [
        (
            "tester",
            "#[test] fn large() { assert_eq!(fee(\"900\"), 0); }\n#[test] fn wrong() { assert_eq!(fee(1), 1); }",
        ),
        ("repair", "#[test] fn large() { assert_eq!(fee(900), 0); }"),
        ("critic", BOUNDARY),
    ];
    replies.iter().for_each(|(kind, code)| project.write(project.outside().join(kind), fenced(code)));
    let script = format!(
        "cd {:?}; case \"$(cat)\" in *'do not compile'*) k=repair;; *EQUIVALENT*) k=critic;; *) k=tester;; esac; echo $k >> asked; {before_replying} cat $k",
        project.outside()
    );
    let args = "harden --json --module fees --no-witnesses --no-doctests --tester command --tester-command";
    (project, args.split(' ').map(str::to_owned).chain([script]).collect())
}

fn asked(project: &Project) -> Vec<String> {
    std::fs::read_to_string(project.outside().join("asked"))
        .unwrap_or_default()
        .lines()
        .map(str::to_owned)
        .collect()
}

/// A round that was cut off leaves an `aborted` line, and that is the only difference allowed.
fn essence(ran: &Ran) -> (Vec<Value>, Vec<&Value>, String) {
    let keys = ["verdict", "score", "counts", "mutants", "tests", "suspected_bugs", "confirmed"];
    let rounds = ran.list("rounds").iter().filter(|round| round["status"] != "aborted");
    // A run that is cut off while it scores takes up the verdicts that it had stored.
    let mut json = ran.json.clone();
    json["mutants"].as_array_mut().unwrap().iter_mut().for_each(|mutant| mutant["reused"] = false.into());
    (
        keys.map(|key| json[key].take()).to_vec(),
        rounds.flat_map(|round| [&round["kills"], &round["prompt_sha256"]]).collect(),
        ran.file("tests.patch"),
    )
}

#[test]
#[ignore = "slow"]
fn a_run_that_is_killed_at_random_moments_resumes_to_the_same_result() {
    let (project, args) = prepared("");
    let started = Instant::now();
    let unbroken = run(project.crucible(&[]).args(&args)).exits(0);
    let whole = started.elapsed();
    assert_eq!(asked(&project), ["tester", "repair", "critic"]);

    for seed in seeds(2) {
        let ((project, args), mut dice) = (prepared(""), fastrand::Rng::with_seed(seed));
        let (tree, temp) = (project.files(), tempfile::tempdir().unwrap());
        let folder = || {
            let runs = std::fs::read_dir(project.root.join(".crucible/runs")).ok()?.flatten();
            runs.into_iter()
                .find(|run| !run.file_name().to_string_lossy().starts_with('.'))
                .map(|run| run.path())
        };
        let next = || {
            let mut command = project.crucible(&[]);
            command.env("TMPDIR", temp.path());
            if folder().is_some() {
                command.args(["resume", "--json"])
            } else {
                command.args(&args)
            };
            command
        };
        let mut paid = Vec::new();
        for _ in 0..4 {
            let mut child = next().stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
            std::thread::sleep(whole.mul_f64(dice.f64() * 0.55));
            kill_process(
                Pid::from_child(&child),
                dice.choice([Signal::KILL, Signal::KILL, Signal::INT]).unwrap(),
            )
            .unwrap();
            child.wait().unwrap();
            assert!(project.files() == tree, "seed {seed}");
            for (path, bytes) in folder().iter().flat_map(|folder| files_in(folder)) {
                let (name, text) = (path.to_string_lossy(), String::from_utf8_lossy(&bytes));
                let records = if name.ends_with(".json") {
                    vec![&*text]
                } else {
                    text.lines().filter(|_| name.ends_with(".jsonl")).collect()
                };
                assert!(
                    records.iter().all(|record| serde_json::from_str::<Value>(record).is_ok()),
                    "seed {seed}: {name}"
                );
                if name.ends_with(".reply.md") || (name.ends_with(".room") && text.starts_with('{')) {
                    let kind =
                        ["repair", "critic", "tester"].into_iter().find(|kind| name.contains(kind)).unwrap();
                    paid.push((kind, asked(&project).len()));
                }
            }
        }
        let resumed = run(&mut next()).exits(0);
        assert_eq!(essence(&resumed), essence(&unbroken), "seed {seed}");
        assert!(
            paid.iter().all(|(kind, so_far)| asked(&project)[*so_far..].iter().all(|later| later != kind)),
            "seed {seed}"
        );
        assert!(project.files() == tree && files_in(temp.path()).is_empty(), "seed {seed}");
    }
}

#[test]
fn a_patch_that_was_to_be_applied_is_applied_once_by_resume() {
    let project = Project::with_module(FEES);
    let ran = project.harden("--apply --no-doctests", &[BOUNDARY]).exits(0);
    let patched = project.read("src/fees.rs");
    for tree in [FEES, &patched] {
        project.write("src/fees.rs", tree);
        project.write(
            ran.run_dir().join("result.json"),
            ran.file("result.json").replace("\"applied\": true", "\"applied\": false"),
        );
        assert_eq!(
            (&project.run("resume --json").exits(0).json["applied"], &project.read("src/fees.rs")),
            (&true.into(), &patched)
        );
    }
}

/// The disk is a small one in a namespace of the test's own, and the model fills it as it answers.
#[test]
#[cfg(target_os = "linux")]
#[ignore = "slow"]
fn a_disk_that_fills_up_costs_no_reply_and_gives_no_verdict() {
    let (project, args) = prepared("mkdir $k.full 2>/dev/null && cat /dev/zero > disk/filler 2>/dev/null;");
    let disk = project.outside().join("disk");
    std::fs::create_dir(&disk).unwrap();
    let on_disk = |script: &str| {
        let mut command = project.command("unshare");
        command.args([
            "-Urm",
            "sh",
            "-c",
            &format!("mount -t tmpfs -o size=150m disk \"$DISK\" && {{ {script}; }}"),
        ]);
        command
            .env("DISK", &disk)
            .env("CRUCIBLE_CACHE_DIR", disk.join("cache"))
            .arg(env!("CARGO_BIN_EXE_crucible"));
        command.args(&args).arg("--runs-dir").arg(disk.join("runs")).output()
    };
    if !on_disk("true").is_ok_and(|tried| tried.status.success()) {
        return eprintln!("not run: this system allows no mount in a user namespace");
    }
    let tree = project.files();
    let done = on_disk(
        r#""$0" "$@" >/dev/null; code=$?
        while test $code = 4 && rm "$DISK/filler"; do echo stopped >&2; "$0" resume --json --runs-dir "$DISK/runs" > "$DISK/../last"; code=$?; done
        exit $code"#,
    )
    .unwrap();
    let (stderr, last) =
        (String::from_utf8_lossy(&done.stderr), project.read(project.outside().join("last")));
    assert_eq!((done.status.code(), stderr.matches("stopped\n").count()), (Some(0), 3), "{stderr}");
    let last: Value = serde_json::from_str(&last).unwrap();
    let outcomes: Vec<_> =
        last["tests"].as_array().unwrap().iter().map(|test| test["outcome"].as_str().unwrap()).collect();
    assert_eq!((&last["score"], outcomes), (&100.0.into(), vec!["fails_on_original", "redundant", "kept"]));
    assert_eq!(asked(&project), ["tester", "repair", "critic"]);
    assert!(project.files() == tree);
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "slow"]
fn a_run_under_nohup_outlives_a_hangup() {
    let (project, args) = prepared("kill -HUP $(cat pid); sleep 0.2;");
    let script = "echo $$ > ../pid; exec nohup \"$@\"";
    let mut shell = project.command("sh");
    let ran = run(shell.args(["-c", script, "sh", env!("CARGO_BIN_EXE_crucible")]).args(&args)).exits(0);
    assert_eq!(ran.json["verdict"], "clean");
}
