//! The refereeing of one Critic round, against one incremental build.

use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};

use crate::common::Bench;
use crate::common::measure::succeed;
use crate::subject::LIBRARIES;

/// For a subject, a check that holds and reaches survivors. `N` makes each round's a new test.
const CHECKS: [(&str, &str); 6] = [
    ("humantime", "assert_eq!(parse_duration(\"N.5h\").unwrap().as_secs(), N * 3600 + 1800)"),
    (
        "semver",
        "assert!(semver::VersionReq::parse(\">N.2\").unwrap().matches(&semver::Version::new(N, 3, 0)))",
    ),
    ("shlex", "assert_eq!(try_quote(b\"^N a\").unwrap().as_ref(), b\"'^N a'\")"),
    (
        "httpdate",
        "assert_eq!(\"Thu, 01 Jan 1970 00:00:0N GMT\".parse::<crate::HttpDate>().unwrap().to_string().len(), 29)",
    ),
    ("strsim", "assert_eq!(strsim::damerau_levenshtein(\"abN\", \"baN\"), 1)"),
    (
        "lru",
        "let mut cache = LruCache::new(NonZeroUsize::new(N).unwrap()); cache.put(1, 2); assert_eq!(cache.cap().get(), N)",
    ),
];
const ROUNDS: usize = 4;

pub fn table(bench: &Bench) -> Result<()> {
    println!(
        "\n| Crate | Incremental build, s | Round, s | Of that, tests running | The rest, in builds |\n|---|---|---|---|---|"
    );
    for (subject, (name, check)) in LIBRARIES.iter().zip(CHECKS) {
        let (dir, runs) = (subject.unpack(bench)?, tempfile::tempdir()?);
        let build = subject.floor(bench, &dir)?.rebuild;
        let model = format!(
            "n=$(($(cat {:?}/*/receipt.jsonl | wc -l) + 1)); sed s/N\\\\b/$n/g <<'END'\n#[test]\nfn probe() {{ {check}; }}\nEND",
            runs.path()
        );
        let mut harden = bench.crucible(&dir, "harden", subject.modules);
        harden.args([
            "--verbose",
            "--no-witnesses",
            "--tester",
            "none",
            "--critic",
            "command",
            "--critic-command",
            &model,
        ]);
        harden.arg("--runs-dir").arg(runs.path());
        let done =
            succeed(harden.args(["--rounds", &ROUNDS.to_string(), "--dry-rounds", &ROUNDS.to_string()]))?;
        let report: serde_json::Value = serde_json::from_str(&done.stdout)?;
        let is_valid = |test: &serde_json::Value| test["outcome"] == "kept" || test["outcome"] == "redundant";
        let valid = report["tests"].as_array().into_iter().flatten().filter(|test| is_valid(test)).count();
        ensure!(valid == ROUNDS, "the test for {name} was not judged in each round: {}", report["tests"]);

        // From one round's prompt to the next.
        let prompts = Path::new(report["run_dir"].as_str().unwrap_or_default()).join("rounds");
        let at = |round: usize| {
            let [whole, first] =
                ["", "-1"].map(|batch| prompts.join(format!("{round:02}-critic{batch}.prompt.md")));
            fs::metadata(whole).or_else(|_| fs::metadata(first))?.modified()
        };
        let round = at(ROUNDS)?.duration_since(at(1)?)? / (ROUNDS as u32 - 1);
        // As if all jobs had been busy with them, which counts against us.
        let in_rounds = done.stderr.split("Asking the critic").skip(1).take(ROUNDS - 1);
        let micros = in_rounds.flat_map(|log| log.split("the tests took ").skip(1));
        let micros: u64 = micros.filter_map(|rest| rest.split(' ').next()?.parse::<u64>().ok()).sum();
        let running = Duration::from_micros(micros) / (bench.jobs * (ROUNDS - 1)) as u32;
        println!(
            "| {name} | {:.2} | {:.2} | {:.2} | {:.1} |",
            build.as_secs_f64(),
            round.as_secs_f64(),
            running.as_secs_f64(),
            (round - running).div_duration_f64(build)
        );
    }
    Ok(())
}
