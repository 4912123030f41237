//! One mutant's verdict, from how the tests that reach it end. It starts no test itself.

use std::collections::VecDeque;

use anyhow::Result;

use super::{Chances, show_again};
use crate::judge::{Status, Verdict};
use crate::runner::{Patience, TestOutcome};

/// Tests that run in one process. No tests means the whole program.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Batch {
    pub program: usize,
    pub tests: Vec<String>,
}

/// One run under the mutant.
pub struct Seen {
    pub outcome: TestOutcome,
    /// The first test that failed, or the one that did not end.
    pub culprit: Option<String>,
    /// It was stopped with no proof that it would not have ended.
    pub ran_out_of_hits: bool,
}

#[derive(Default)]
pub struct Judged {
    /// None where only a build of its own can tell.
    pub verdict: Option<Verdict>,
    /// What ran to earn the kill.
    pub killer: Option<Batch>,
    /// Those that both failed and passed under the mutant.
    pub doubted: Vec<Batch>,
    /// What was stopped for its hits, where that leaves the verdict open.
    pub unended: Option<Batch>,
}

/// The verdict for a mutant under which a test seldom failed.
pub fn by_chance(test: &str) -> Verdict {
    Verdict::because(Status::Survived, format!("{test} failed with it, but too seldom to count"))
}

/// With `may_exit`, another test of the killer's program may hide its failure. `name` takes a program and a test.
pub fn decide(
    batches: Vec<Batch>,
    may_exit: bool,
    name: impl Fn(usize, Option<&str>) -> String,
    mut run: impl FnMut(&Batch, Patience) -> Result<Seen>,
) -> Result<Judged> {
    let status = if batches.is_empty() { Status::Unreached } else { Status::Survived };
    let mut judged = Judged { verdict: Some(Verdict::bare(status)), ..Judged::default() };
    let mut queue: VecDeque<_> = batches.iter().map(|batch| (batch.clone(), Patience::FirstLook)).collect();
    let mut ran_away = false;
    while let Some((mut batch, patience)) = queue.pop_front() {
        let mut run = |batch: &Batch| run(batch, patience);
        let whole = Batch { program: batch.program, tests: Vec::new() };
        let (mut seen, mut others, mut has_failed_twice) = (run(&batch)?, Vec::new(), false);
        let culprit = seen.culprit.clone();
        if let Some(test) = culprit.clone().filter(|test| batch.tests.len() > 1 && batch.tests.contains(test))
        {
            others = std::mem::replace(&mut batch.tests, vec![test.clone()]);
            others.retain(|other| *other != test);
            // Only a test alone and the whole program are known to pass on the original.
            if seen.outcome == TestOutcome::Failed {
                (seen, has_failed_twice) = (run(&batch)?, true);
                if seen.outcome == TestOutcome::Passed {
                    judged.doubted.push(std::mem::replace(&mut batch, whole));
                    (seen, has_failed_twice) = (run(&batch)?, false);
                }
            }
        }
        if seen.outcome == TestOutcome::Failed && !has_failed_twice {
            let again = show_again(
                Chances::ExistingTest,
                || run(&batch),
                |seen| seen.outcome == TestOutcome::Passed,
            )?;
            judged.doubted.extend(std::iter::repeat_n(batch.clone(), again.misses));
            if again.misses > 0 {
                let test = name(batch.program, batch.tests.first().map(String::as_str));
                judged.verdict = judged.verdict.map(|_| by_chance(&test));
            }
            let Some(second) = again.run else { continue };
            seen = second;
        }
        let status = match seen.outcome {
            TestOutcome::Passed => continue,
            TestOutcome::Runaway if seen.ran_out_of_hits && patience == Patience::FirstLook => {
                ran_away = true;
                if !others.is_empty() && !batch.tests.is_empty() {
                    queue.push_front((Batch { program: batch.program, tests: others }, Patience::FirstLook));
                }
                let program = batch.program;
                queue.push_back((batch, Patience::Full));
                // The whole program goes last: it holds that test, and would take far longer to give up on it.
                queue
                    .make_contiguous()
                    .sort_by_key(|(other, _)| other.program == program && other.tests.is_empty());
                continue;
            }
            TestOutcome::Runaway if seen.ran_out_of_hits => {
                return Ok(Judged { verdict: None, unended: Some(batch), ..judged });
            }
            TestOutcome::Inconclusive => {
                judged.verdict = None;
                continue;
            }
            TestOutcome::LeftEarly => return Ok(Judged { verdict: None, ..judged }),
            _ if may_exit && another_exits(&batch, &batches, &mut run)? => {
                return Ok(Judged { verdict: None, ..judged });
            }
            // Under `cargo test`, the test that ran away would most likely keep this one from being heard.
            TestOutcome::Failed if ran_away && patience == Patience::FirstLook => Status::Timeout,
            TestOutcome::Failed => Status::Killed,
            TestOutcome::Runaway => Status::Timeout,
        };
        let killed_by =
            Some(name(batch.program, batch.tests.first().or(culprit.as_ref()).map(String::as_str)));
        return Ok(Judged {
            verdict: Some(Verdict { killed_by, ..Verdict::bare(status) }),
            killer: Some(batch),
            ..judged
        });
    }
    Ok(judged)
}

/// Only a test that reaches the mutant can be led to it.
fn another_exits(killer: &Batch, all: &[Batch], mut run: impl FnMut(&Batch) -> Result<Seen>) -> Result<bool> {
    for batch in all.iter().filter(|batch| batch.program == killer.program && *batch != killer) {
        if run(batch)?.outcome == TestOutcome::LeftEarly {
            return Ok(true);
        }
    }
    Ok(false)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Tests are letters, `*` is the whole program, and `!` asks for full patience. Each run of the script says what
    /// must be asked for, then how it ends and by which test. It gives the verdict and the batches in doubt.
    fn play(batches: &str, may_exit: bool, script: &str) -> String {
        let letters =
            |batch: &Batch| if batch.tests.is_empty() { "*".to_owned() } else { batch.tests.concat() };
        let batch = |tests: &str| Batch {
            program: 0,
            tests: tests.chars().filter(|test| *test != '*').map(String::from).collect(),
        };
        let mut script = script.split_terminator(", ");
        let name = |_, test: Option<&str>| test.unwrap_or("*").to_owned();
        let judged =
            decide(batches.split_whitespace().map(batch).collect(), may_exit, name, |batch, patience| {
                let words = Vec::from_iter(script.next().expect("one run too many").split(' '));
                assert_eq!(letters(batch) + if patience == Patience::Full { "!" } else { "" }, words[0]);
                let outcome = match words[1] {
                    "passes" => TestOutcome::Passed,
                    "fails" => TestOutcome::Failed,
                    "loops" | "hangs" => TestOutcome::Runaway,
                    "exits" => TestOutcome::LeftEarly,
                    _ => TestOutcome::Inconclusive,
                };
                Ok(Seen {
                    outcome,
                    culprit: words.get(2).map(|test| test.to_string()),
                    ran_out_of_hits: words[1] == "loops",
                })
            });
        let Judged { verdict, killer, doubted, unended } = judged.unwrap();
        assert_eq!(script.next(), None, "a run too few");
        let words = [
            Some(verdict.as_ref().map_or("open".to_owned(), |verdict| format!("{:?}", verdict.status))),
            verdict.and_then(|verdict| verdict.killed_by.or(verdict.reason)),
            killer.map(|killer| format!("in {}", letters(&killer))),
            unended.map(|batch| format!("waiting for {}", letters(&batch))),
            (!doubted.is_empty())
                .then(|| format!("doubting {}", String::from_iter(doubted.iter().map(letters)))),
        ];
        Vec::from_iter(words.into_iter().flatten()).join(" ")
    }

    #[track_caller]
    fn check(cases: &[(&str, &str, &str)]) {
        for (batches, script, verdict) in cases {
            assert_eq!(play(batches, false, script), *verdict, "{script}");
        }
    }

    #[test]
    fn a_kill_shows_twice_and_once_alone() {
        check(&[
            ("", "", "Unreached"),
            ("ab c", "ab passes, c passes", "Survived"),
            ("a b", "a passes, b fails b, b fails b", "Killed b in b"),
            ("ab", "ab fails b, b fails b", "Killed b in b"),
            ("ab", "ab fails x, ab fails x", "Killed a in ab"),
            ("*", "* fails b, * fails b", "Killed b in *"),
            ("ab", "ab fails b, b passes, * fails b, * fails b", "Killed b in * doubting b"),
            ("ab", "ab fails b, b passes, * passes", "Survived doubting b"),
            (
                "ab",
                "ab fails x, ab passes, ab passes, ab passes, ab passes, ab passes",
                "Survived a failed with it, but too seldom to count doubting ababababab",
            ),
            ("a", "a fails a, a passes, a fails a, a fails a", "Killed a in a doubting a"),
            (
                "a",
                "a fails a, a passes, a fails a, a passes, a passes, a passes, a passes",
                "Survived a failed with it, but too seldom to count doubting aaaaa",
            ),
            (
                "a",
                "a fails a, a passes, a passes, a passes, a passes, a passes",
                "Survived a failed with it, but too seldom to count doubting aaaaa",
            ),
        ]);
    }

    #[test]
    fn a_failure_that_does_not_come_again_settles_nothing() {
        check(&[
            ("a", "a fails a, a loops a, a! passes", "Survived"),
            (
                "a",
                "a fails a, a passes, a loops a, a loops a, a! passes",
                "Survived a failed with it, but too seldom to count doubting a",
            ),
            (
                "a b",
                "a fails a, a passes, a passes, a passes, a passes, a passes, b fails b, b fails b",
                "Killed b in b doubting aaaaa",
            ),
        ]);
    }

    #[test]
    fn a_loop_gets_its_full_time_only_after_every_other_test() {
        check(&[
            ("a", "a hangs a", "Timeout a in a"),
            ("a b", "a loops a, b passes, a! hangs a", "Timeout a in a"),
            ("a b", "a loops a, b loops b, a! loops a", "open waiting for a"),
            ("a", "a fails a, a passes, a loops a, a loops a, a! loops a", "open waiting for a doubting a"),
            ("a", "a loops a, a! passes", "Survived"),
            ("a b *", "a loops a, b passes, a! loops a", "open waiting for a"),
            ("a *", "a loops a, a! passes, * fails b, * fails b", "Timeout b in *"),
            ("a", "a loops a, a! fails a, a! fails a", "Killed a in a"),
            ("abc d", "abc loops b, ac passes, d passes, b! passes", "Survived"),
            ("ab", "ab loops a, b fails b, b fails b", "Timeout b in b"),
            ("ab", "ab fails a, a passes, * loops a, *! passes", "Survived doubting a"),
        ]);
    }

    #[test]
    fn a_run_that_cannot_start_gives_no_verdict() {
        let batches = ["a", "b"].map(|test| Batch { program: 0, tests: vec![test.to_owned()] });
        let judged = decide(
            batches.into(),
            true,
            |_, _| String::new(),
            |batch, _| {
                anyhow::ensure!(batch.tests == ["a"], "cannot start");
                Ok(Seen { outcome: TestOutcome::Failed, culprit: None, ran_out_of_hits: false })
            },
        );
        assert_eq!(judged.err().unwrap().to_string(), "cannot start");
    }

    #[test]
    fn what_the_switch_cannot_tell_is_left_open() {
        check(&[
            ("a b", "a vanishes, b passes", "open"),
            ("a b", "a vanishes, b fails b, b fails b", "Killed b in b"),
            ("a b", "a exits", "open"),
        ]);
        assert_eq!(play("a b c", true, "a fails a, a fails a, b passes, c exits"), "open");
        assert_eq!(play("ab", true, "ab fails a, a fails a, ab exits"), "open");
        assert_eq!(play("a b", true, "a fails a, a fails a, b fails b"), "Killed a in a");
        assert_eq!(play("*", true, "* fails a, * fails a"), "Killed a in *");
    }
}
