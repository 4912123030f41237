//! Tells what a failing gate says of the plant from what it prints in any case.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use regex::Regex;

use crate::text;

/// With its padding, and its unit if that is one of time.
static NUMBER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\s*\d+(\.\d+)?( ?([nµum]?s|m|h)\b)?").expect("it is valid"));
/// A duration, a time of day or a progress counter.
static TIME: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\s*(\d+(\.\d+)? ?([nµum]?s|m|h)\b|\d+:\d\d:\d\d([.,]\d+)?|[(\[] *\d+ */ *\d+ *[)\]])")
        .expect("it is valid")
});

/// The lines of the first match in the `red` output that the `green` one does not account for.
/// The name of a test that passed, for one, says nothing about this failure.
pub fn new_match<'r>(expect: &Regex, red: &'r str, green: &str) -> Option<&'r str> {
    let mut surplus = HashMap::new();
    for (output, step) in [(red, 1), (green, -1)] {
        matches(expect, output).for_each(|(_, gist)| *surplus.entry(gist).or_insert(0) += step);
    }
    let usual: HashSet<_> = green.lines().map(str::trim_end).collect();
    let is_usual = |lines: &str| lines.lines().all(|line| usual.contains(line.trim_end()));
    matches(expect, red).find(|(lines, gist)| surplus[gist] > 0 && !is_usual(lines)).map(|(lines, _)| lines)
}

/// The lines of each match, and their gist, which lacks what varies between runs. Within the match that is
/// only a time, since `expect` may be about a number.
fn matches<'o>(expect: &Regex, output: &'o str) -> impl Iterator<Item = (&'o str, String)> {
    expect.find_iter(output).map(move |found| {
        let start = text::line_start(output, found.start());
        let end = text::line_end(output, found.end()).max(found.end());
        let end = if found.as_str().ends_with('\n') { found.end() } else { end };
        let gist = [
            NUMBER.replace_all(&output[start..found.start()], ""),
            TIME.replace_all(found.as_str(), ""),
            NUMBER.replace_all(&output[found.end()..end], ""),
        ];
        (output[start..end].trim_end(), gist.concat().trim_end().to_owned())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found<'r>(expect: &str, red: &'r str, green: &str) -> Option<&'r str> {
        new_match(&Regex::new(expect).unwrap(), red, green)
    }

    #[test]
    fn another_time_or_count_makes_no_line_new() {
        for (red, green) in [
            ("test adds ... ok <0.007s>", "test adds ... ok <0.001s>"),
            ("14:57:42.43 INFO adds", "14:57:41.02 INFO adds"),
            ("PASS [  12.004s] (2/10) adds", "PASS [   0.004s] (1/9) adds"),
            ("adds took 1m 3s", "adds took 850ms"),
        ] {
            for expect in ["adds", ".*adds.*"] {
                assert_eq!(found(expect, &format!("{red}\ndisk full"), green), None, "{expect} in {red}");
            }
        }
    }

    #[test]
    fn other_words_an_expected_number_and_one_more_line_are_new() {
        assert_eq!(found("adds", "adds FAILED 2s\n", "adds ok 1s\n"), Some("adds FAILED 2s"));
        assert_eq!(found(r"\d+ errors", "3 errors", "0 errors"), Some("3 errors"));
        assert_eq!(found("unused", "a:1: unused\na:7: unused", "a:1: unused"), Some("a:7: unused"));
    }
}
