//! `review`: asks about each suspected bug and each new test, and adds the tests that are taken.

use std::io::{IsTerminal, Write};

use anyhow::Result;
use console::{Key, Term, style};

use crate::error::{Interrupted, usage};
use crate::harden::require_patch;
use crate::run::{self, Job, Pick};
use crate::store::{Decision, Ending, Oracle, Report, Review, RunFolder, SuspectedBug, TestReport};
use crate::sys::SandboxOptions;
use crate::sys::secrets::conceal;
use crate::text::{count, one_line, printable};

const SHOWN_KILLS: usize = 8;
const OF_A_BUG: [(char, Decision, &str); 2] =
    [('w', Decision::Wrong, "the code is wrong"), ('l', Decision::Leave, "leave it: the code is right")];
const OF_A_TEST: [(char, Decision, &str); 3] = [
    ('t', Decision::Take, "take it"),
    ('l', Decision::Leave, "leave it"),
    ('w', Decision::Wrong, "it expects wrong behaviour"),
];

/// Each answer is stored at once, and a later review asks only the rest unless it starts `anew`.
pub fn review(job: &Job, folder: &RunFolder, anew: bool, sandbox: SandboxOptions) -> Result<Report> {
    let report = folder.result()?;
    if report.suspected_bugs.is_empty() || !report.is_final() {
        require_patch(folder, &report)?;
    }
    if report.repro.is_some() {
        usage!("a run of `repro` has nothing to choose from; `crucible apply` adds its tests");
    }
    let mut review = if anew { Review::default() } else { Review::read(folder)? };
    let tests: Vec<_> = report.tests_in_patch().filter(|_| report.patch.is_some()).collect();
    let is_any_new = ask_all(&report, &tests, &mut review, folder)?;

    let wrong_bugs = report.suspected_bugs.iter().filter(|bug| review.of_bug(bug) == Some(Decision::Wrong));
    let wrong_tests = tests.iter().filter(|test| review.of_test(test) == Some(Decision::Wrong));
    let mut wrong: Vec<_> =
        wrong_bugs.map(|bug| format!("{}: {}", bug.test, one_line(&bug.message, 200))).collect();
    wrong.extend(wrong_tests.map(|test| format!("{}: what it expects today", test.name)));
    if !wrong.is_empty() {
        show(
            &format!("Wrong behaviour to mend ({}; the code is in the run's review.json)", wrong.len()),
            &wrong.join("\n"),
        );
    }
    let with = |decision| tests.iter().filter(|test| review.of_test(test) == decision).count();
    let reason = match (with(None), with(Some(Decision::Take))) {
        (0, 1..) => return run::apply(job, folder, Pick::Except(&[]), sandbox),
        (0, _) if !is_any_new => {
            "All is reviewed, and no test is taken. `crucible review --anew` asks again".to_owned()
        }
        (0, _) => "No test is taken, so nothing was changed".to_owned(),
        (open, _) => {
            format!("{} to go, and nothing was changed. `crucible review` goes on", count(open, "test"))
        }
    };
    Ok(Report { reason: Some(reason), ..Report::new(Ending::Reviewed, Some(folder)) })
}

/// Until the user quits. Returns whether anything was answered.
fn ask_all(report: &Report, tests: &[&TestReport], review: &mut Review, folder: &RunFolder) -> Result<bool> {
    let mut is_any_new = false;
    for (index, bug) in report.suspected_bugs.iter().enumerate() {
        if review.of_bug(bug).is_none() {
            show(&format!("Suspected bug {} of {}", index + 1, report.suspected_bugs.len()), &about_bug(bug));
            let Some(decision) = ask(&OF_A_BUG, is_any_new)? else { return Ok(is_any_new) };
            review.decide_bug(bug, decision);
            is_any_new = review.save(folder).map(|()| true)?;
        }
    }
    for (index, test) in tests.iter().enumerate() {
        if review.of_test(test).is_none() {
            let module = test.module.as_deref().unwrap_or_default();
            show(&format!("Test {} of {}, for {module}", index + 1, tests.len()), &about_test(test, report));
            let Some(decision) = ask(&OF_A_TEST, is_any_new)? else { return Ok(is_any_new) };
            review.decide_test(test, decision);
            is_any_new = review.save(folder).map(|()| true)?;
        }
    }
    Ok(is_any_new)
}

fn about_bug(bug: &SuspectedBug) -> String {
    let at = bug.location.as_ref().map_or("It fails".to_owned(), |location| format!("{location} panics"));
    format!("{}\n\n{at}: {}", bug.code.trim_end(), bug.message)
}

fn about_test(test: &TestReport, report: &Report) -> String {
    let kills: Vec<_> = report.mutants.iter().filter(|mutant| test.kills.contains(&mutant.id)).collect();
    let mut lines = vec![test.code.clone().unwrap_or_default(), String::new()];
    if test.oracle == Oracle::Pinned {
        lines.push("The expected values are what the code gives today. Are they right?".to_owned());
    }
    lines.push(format!("It kills {}:", count(kills.len(), "mutant")));
    lines.extend(kills.iter().take(SHOWN_KILLS).map(|mutant| format!("  {}", mutant.name)));
    lines.extend((kills.len() > SHOWN_KILLS).then(|| format!("  and {} more", kills.len() - SHOWN_KILLS)));
    lines.join("\n")
}

/// Standard output is left to the result.
fn show(heading: &str, text: &str) {
    let heading = style(printable(heading)).for_stderr().bold();
    // Nobody can answer what nobody sees, so the next read ends the review.
    let _ = writeln!(std::io::stderr(), "\n{heading}\n{}", conceal(&printable(text)));
}

/// None if the user quits. One key answers at a terminal, and one line in a pipe.
fn ask(choices: &[(char, Decision, &str)], has_answered: bool) -> Result<Option<Decision>> {
    let menu: String = choices.iter().map(|(key, _, words)| format!("[{key}] {words}   ")).collect();
    let terminal = Term::stderr();
    loop {
        terminal.write_line(&format!("\n{menu}[q] quit, and go on later"))?;
        let key = if std::io::stdin().is_terminal() && terminal.is_term() {
            match terminal.read_key_raw()? {
                Key::Char(key) => Some(key),
                Key::CtrlC => return Err(Interrupted.into()),
                Key::Escape => Some('q'),
                _ => None,
            }
        } else {
            match std::io::stdin().lines().next().transpose()? {
                Some(line) => line.trim().chars().next(),
                None if has_answered => Some('q'),
                None => usage!(
                    "`review` needs answers on standard input. A script can choose with `apply --only` and `--except`."
                ),
            }
        };
        let key = key.map(|key| key.to_ascii_lowercase());
        match choices.iter().find(|(own, ..)| Some(*own) == key) {
            Some((_, decision, _)) => return Ok(Some(*decision)),
            None if key == Some('q') => return Ok(None),
            None => {}
        }
    }
}
