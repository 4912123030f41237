//! Reads what libtest prints. Exit statuses decide; this only puts names to them.

/// The names in `--list --format=terse`.
pub fn listed(output: &str) -> Vec<String> {
    output.lines().filter_map(|line| line.strip_suffix(": test")).map(str::to_owned).collect()
}

/// Whether a test began, so that a failure is the test's and not the loader's.
pub fn started(output: &str) -> bool {
    output.lines().any(|line| line.starts_with("running ") && !line.starts_with("running 0 "))
}

/// A test that calls `exit` keeps the others from being heard.
pub fn finished(output: &str) -> bool {
    output.contains("test result: ")
}

pub fn overflowed_its_stack(stderr: &str) -> bool {
    stderr.contains("has overflowed its stack")
}

/// As in a doctest, or in the output of a program that a test starts. No variable gives that thread a larger stack.
pub fn main_thread_overflowed(output: &str) -> bool {
    output.lines().any(|line| line.contains("thread 'main'") && overflowed_its_stack(line))
}

pub fn met_a_taken_port(output: &str) -> bool {
    output.contains("Address already in use")
}

/// Each test that began, with what follows on its line.
fn results(output: &str) -> impl DoubleEndedIterator<Item = (&str, &str)> {
    let lines = output.lines().filter_map(|line| line.strip_prefix("test "));
    let results = lines.filter_map(|line| line.split_once(" ... "));
    results.map(|(name, result)| (name.trim_end_matches(" - should panic"), result))
}

/// What is printed when a test has failed and the next begins, where they run in turn.
pub const GOES_ON_AFTER_FAILURE: &str = " ... FAILED\ntest ";

/// For output that stops before the list of failures.
pub fn failed_so_far(output: &str) -> Vec<String> {
    results(output).filter(|(_, result)| *result == "FAILED").map(|(name, _)| name.to_owned()).collect()
}

pub fn has_passed(output: &str, test: &str) -> bool {
    results(output).any(|result| result == (test, "ok"))
}

pub fn passed(output: &str) -> usize {
    let summaries = output.lines().filter_map(|line| line.strip_prefix("test result: "));
    let counts = summaries.filter_map(|summary| summary.split(' ').nth(1));
    counts.filter_map(|count| count.parse::<usize>().ok()).sum()
}

/// The tests that failed, or else the one that was running when the output stopped.
pub fn failed(output: &str) -> Vec<String> {
    let lists = output.split("\nfailures:\n").skip(1);
    let names = lists.flat_map(|list| list.lines().map_while(|line| line.strip_prefix("    ")));
    let mut names: Vec<_> = names.map(str::to_owned).collect();
    if names.is_empty() {
        let last = results(output).next_back();
        let unfinished = last.filter(|(_, result)| *result != "ok" && !result.starts_with("ignored"));
        names.extend(unfinished.map(|(name, _)| name.to_owned()));
    }
    names
}

/// The name of the doctest whose program holds `symbols`, as `output` lists it.
pub fn doctest_name(symbols: &[u8], output: &str) -> Option<String> {
    const MAIN: &[u8] = b"_doctest_main_";
    let at = symbols.windows(MAIN.len()).rposition(|window| window == MAIN)? + MAIN.len();
    let fits = |name: &&str| {
        let (file, line) =
            (name.split(" - ").next().unwrap_or_default(), name.rsplit("(line ").next().unwrap_or_default());
        let id = format!("{file}_{}_", line.split(')').next().unwrap_or_default())
            .replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        symbols[at..].starts_with(id.as_bytes())
    };
    results(output).map(|(name, _)| name).find(fits).map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_is_known_while_the_next_test_runs() {
        assert!(!"test a ... ok\ntest b ... FAILED\n\nfailures:".contains(GOES_ON_AFTER_FAILURE));
        let output = "running 3 tests\ntest a ... ok\ntest b - should panic ... FAILED\ntest c ... ";
        assert_eq!(
            (output.contains(GOES_ON_AFTER_FAILURE), failed_so_far(output)),
            (true, vec!["b".to_owned()])
        );
    }

    #[test]
    fn failures_are_named_from_the_closing_list() {
        let output = "running 2 tests\ntest a ... FAILED\ntest b ... ok\n\nfailures:\n\n---- a stdout ----\nboom\n\nfailures:\n    a\n\ntest result: FAILED. 1 passed; 1 failed";
        assert_eq!((failed(output), passed(output), started(output)), (vec!["a".to_owned()], 1, true));
    }

    #[test]
    fn a_crash_names_the_test_that_was_running() {
        assert_eq!(failed("running 2 tests\ntest a ... ok\ntest b ... "), ["b"]);
        assert!(failed("running 2 tests\ntest a ... ok\n").is_empty());
    }

    #[test]
    fn what_the_system_says_of_a_stack_or_a_port_is_known() {
        let said = [
            "thread 't' (7) has overflowed its stack",
            "Os { code: 98, message: \"Address already in use\" }",
        ];
        assert_eq!(
            (said.map(overflowed_its_stack), said.map(met_a_taken_port)),
            ([true, false], [false, true])
        );
    }

    #[test]
    fn an_overflow_is_the_main_threads_only_if_one_line_says_both() {
        // A failure must not print these, or it would itself pass for an overflow.
        let said = [
            "running 1 test\nthread 'main' (7) has overflowed its stack",
            "thread 'main' panicked\nthread 't' (7) has overflowed its stack",
        ];
        assert_eq!(said.map(main_thread_overflowed), [true, false]);
    }

    #[test]
    fn a_run_of_no_tests_did_not_start() {
        assert!(!started("\nrunning 0 tests\n"));
        assert!(!started("error while loading shared libraries"));
    }

    #[test]
    fn only_a_tests_own_line_says_that_it_passed() {
        let output = "test ab ... ok\ntest b - should panic ... ok\ntest c ... FAILED\ntest result: ok. 2 passed\ntest result: ok. 3 passed";
        assert_eq!(
            ["a", "ab", "b", "c", "z"].map(|test| has_passed(output, test)),
            [false, true, true, false, false]
        );
        assert_eq!((passed(output), finished(output), finished("test a ... ")), (5, true, false));
        assert_eq!(listed("a::b: test\nc: benchmark\n\n1 test"), ["a::b"]);
    }

    #[test]
    fn the_test_that_was_running_is_named_only_where_no_list_follows() {
        assert_eq!(failed("test a - should panic ... "), ["a"]);
        assert_eq!(failed("test a ... it prints ... ok"), ["a"]);
        assert!(failed("test a ... ignored, slow").is_empty());
        assert_eq!(
            failed("    x\ntest a ... FAILED\ntest b ... FAILED\n\nfailures:\n    a\n    b\n"),
            ["a", "b"]
        );
    }

    #[test]
    fn a_doctest_is_known_by_its_last_symbol() {
        let output = "test src/a.rs - f (line 1) ... ok\ntest src/a.rs - g (line 12) - compile ... ok";
        let name = |symbols: &str| doctest_name(symbols.as_bytes(), output);
        assert_eq!(
            name("x_doctest_main_ y_doctest_main_src_a_rs_12_0").unwrap(),
            "src/a.rs - g (line 12) - compile"
        );
        assert_eq!((name("_doctest_main_src_b_rs_1_0"), name("main")), (None, None));
    }
}
