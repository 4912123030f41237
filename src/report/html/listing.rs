//! The source, line by line, with each mutant at its place.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;
use serde::Serialize;
use serde_json::{Value, json};

use crate::judge::Status;
use crate::report::{Stored, words};
use crate::store::MutantReport;
use crate::text;

const DIFF_LINES: usize = 24;

/// Only for colour, so it need not be a whole lexer.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(concat!(
        r"(?<comment>//.*|/\*(?s:.*?)\*/)",
        r##"|(?<literal>\bb?r#+"(?s:.*?)"#+|\bb?r"[^"]*"|b?"(?s:\\.|[^"\\])*"|b?'(?:\\[^']+|\\'|[^'\\])'|\b\d\w*|\b(?:true|false)\b)"##,
        r"|\b(?<keyword>as|async|await|break|const|continue|dyn|else|enum|fn|for|if|impl|in|let|loop|match|mod|move",
        r"|mut|pub|ref|return|static|struct|trait|type|unsafe|use|where|while)\b",
    ))
    .expect("a fixed pattern")
});

/// Text with the class that colours it.
#[derive(Serialize)]
pub struct Run<'t>(&'static str, &'t str);

/// What a reader can filter by, in the order of the filters.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
enum Group {
    New,
    Survived,
    Unreached,
    /// The Adversary's, by whether they survive.
    Defect,
    Unjudged,
    Gained,
    Accepted,
    Killed,
    Caught,
    Uncounted,
}

impl Group {
    fn of(mutant: &MutantReport, run: &Stored) -> Self {
        let comparison = run.report.comparison.as_ref();
        match mutant.status {
            status if mutant.is_defect() && status.is_survivor() => Self::Defect,
            status if mutant.is_defect() && status.is_detected() => Self::Caught,
            _ if run.report.is_new_survivor(mutant) => Self::New,
            _ if mutant.status.is_survivor() && !mutant.is_open() => Self::Accepted,
            _ if mutant.is_new_kill()
                || comparison.is_some_and(|with| with.newly_killed.contains(&mutant.id)) =>
            {
                Self::Gained
            }
            Status::Survived => Self::Survived,
            Status::Unreached => Self::Unreached,
            Status::Unjudged => Self::Unjudged,
            Status::Killed | Status::Timeout => Self::Killed,
            Status::Unviable | Status::Skipped => Self::Uncounted,
        }
    }

    fn label(self) -> &'static str {
        match self {
            Self::New => "new survivor",
            Self::Survived => "reached, survived",
            Self::Unreached => "never reached",
            Self::Defect => "Adversary's, survived",
            Self::Caught => "Adversary's, killed",
            Self::Unjudged => "not judged",
            Self::Gained => "newly killed",
            Self::Accepted => "accepted",
            Self::Killed => "killed",
            Self::Uncounted => "not counted",
        }
    }
}

pub fn of(run: &Stored) -> Result<Value> {
    let groups: Vec<_> = run.report.mutants.iter().map(|mutant| Group::of(mutant, run)).collect();
    let mut sizes = BTreeMap::new();
    groups.iter().for_each(|group| *sizes.entry(*group).or_insert(0) += 1);
    // What is left to do, or where nothing is, the next best.
    let last_shown = sizes.keys().next().map_or(Group::Unjudged, |first| Group::Unjudged.max(*first));

    let mut by_line: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (number, (mutant, group)) in run.report.mutants.iter().zip(&groups).enumerate() {
        by_line.entry((&mutant.file, mutant.line)).or_default().push(json!({
            "number": number,
            "id": mutant.id,
            "group": group,
            "label": match mutant.status {
                Status::Unviable => "does not compile",
                Status::Skipped => "skipped",
                Status::Timeout => "timed out",
                _ => group.label(),
            },
            "is_shown": *group <= last_shown,
            "is_open": *group <= Group::Unjudged && sizes[group] <= 40,
            "operator": mutant.operator,
            "change": mutant.change,
            "function": mutant.function,
            "killed_by": mutant.killed_by,
            "reached_by": mutant.reached_by.iter().filter(|_| mutant.status.is_survivor()).collect::<Vec<_>>(),
            "remark": words::remark(mutant),
            "tried": mutant.notes.inputs_tried.filter(|tried| *tried > 0),
            "resisted": mutant.notes.resisted.as_ref().map(|resisted| &resisted.critic),
            "diff": diff(&mutant.diff),
        }));
    }
    let file = |(path, source): (&String, &String)| {
        let source = source.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let lines = (1..).zip(coloured(&source)).map(|(number, code)| {
            json!({"number": number, "code": code, "mutants": by_line.get(&(path, number)).map_or(&[][..], Vec::as_slice)})
        });
        json!({"path": path, "lines": Vec::from_iter(lines)})
    };
    let filters = sizes.iter().map(|(group, size)| {
        json!({"group": group, "label": group.label(), "size": size, "is_shown": *group <= last_shown})
    });
    let (sources, ranked) = (run.sources()?, super::ranking::files(run.report));
    let mut files = Vec::from_iter(&sources);
    files.sort_by_cached_key(|(path, _)| ranked.iter().position(|module| module.module == **path));
    Ok(json!({"filters": Vec::from_iter(filters), "files": Vec::from_iter(files.into_iter().map(file))}))
}

/// By line.
pub fn coloured(code: &str) -> Vec<Vec<Run<'_>>> {
    let (code, mut runs, mut done) = (code.trim_end(), Vec::new(), 0);
    for token in TOKEN.captures_iter(code) {
        let class =
            ["comment", "literal"].into_iter().find(|class| token.name(class).is_some()).unwrap_or("keyword");
        let token = token.get_match();
        runs.extend([("", &code[done..token.start()]), (class, token.as_str())]);
        done = token.end();
    }
    let mut lines = vec![Vec::new()];
    for (class, text) in runs.into_iter().chain([("", &code[done..])]) {
        for (index, part) in text.split('\n').enumerate() {
            lines.extend((index > 0).then(Vec::new));
            lines
                .last_mut()
                .into_iter()
                .filter(|_| !part.is_empty())
                .for_each(|line| line.push(Run(class, part)));
        }
    }
    lines
}

/// The lines that go and come, each as its sign and the text before, within and after the change.
fn diff(diff: &str) -> Vec<[String; 4]> {
    let side = |sign| Vec::from_iter(diff.lines().skip(1).filter_map(|line| line.strip_prefix(sign)));
    let (old, new) = (side('-'), side('+'));
    let (start, end) = match (&old[..], &new[..]) {
        ([old], [new]) => shared_ends(old, new),
        _ => (0, 0),
    };
    let lines = |sign: &'static str, lines: Vec<&str>| {
        let cut = (lines.len() > DIFF_LINES)
            .then(|| format!("… {}", text::count(lines.len() - DIFF_LINES, "more line")));
        let split = |line: &str| match start + end {
            0 => [sign, line, "", ""].map(str::to_owned),
            _ => [sign, &line[..start], &line[start..line.len() - end], &line[line.len() - end..]]
                .map(str::to_owned),
        };
        Vec::from_iter(lines.into_iter().take(DIFF_LINES).chain(cut.as_deref()).map(split))
    };
    [lines("-", old), lines("+", new)].concat()
}

/// How many bytes two lines share at their start, and after that at their end, in whole words and operators.
fn shared_ends(old: &str, new: &str) -> (usize, usize) {
    static WORD: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\w+|[<>=!&|]+|.").expect("a fixed pattern"));
    let words = |line| Vec::from_iter(WORD.find_iter(line).map(|word| word.as_str()));
    let (old, new) = (words(old), words(new));
    let start = old.iter().zip(&new).take_while(|(a, b)| a == b).count();
    let end = old[start..].iter().rev().zip(new[start..].iter().rev()).take_while(|(a, b)| a == b).count();
    (old[..start].concat().len(), old[old.len() - end..].concat().len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn colouring_loses_no_character() {
        let code = "let é = r#\"a\n\"b\"#; // 'x\nfn f<'a>(c: char) { '\\'' /* 1\n\n2 */ \"open";
        let lines: Vec<String> =
            coloured(code).iter().map(|line| line.iter().map(|run| run.1).collect()).collect();
        assert_eq!(lines.join("\n"), code);
    }

    #[test]
    fn a_diff_marks_the_whole_operator_that_changes() {
        let lines = diff("@@\n a\n-if é < b {\n+if é <= b {\n");
        assert_eq!(lines, [["-", "if é ", "<", " b {"], ["+", "if é ", "<=", " b {"]]);
    }
}
