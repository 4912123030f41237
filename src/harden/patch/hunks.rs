//! A diff as models write it. Its hunks are placed by their text, since the line numbers are often wrong.

use std::cmp::Reverse;

use crate::text::{self, Span};

pub struct Diff {
    /// The files that the diff's headers name.
    pub files: Vec<String>,
    hunks: Vec<Hunk>,
}

#[derive(Clone, Default)]
struct Hunk {
    /// Where it claims to start.
    line: Option<usize>,
    /// What follows the line numbers.
    heading: String,
    lines: Vec<(Sign, String)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Sign {
    Context,
    Removed,
    Added,
}

impl Diff {
    pub fn parse(diff: &str) -> Self {
        let (mut files, mut hunks) = (Vec::new(), vec![Hunk::default()]);
        for line in diff.lines() {
            let header = line.strip_prefix("--- ").or(line.strip_prefix("+++ "));
            if let Some(path) = header.and_then(|header| header.split('\t').next()).map(str::trim) {
                let path = path.strip_prefix("a/").or(path.strip_prefix("b/")).unwrap_or(path);
                files.extend(path.contains('.').then(|| path.to_owned()));
                hunks.push(Hunk::default());
            } else if let Some(head) = line.trim_start().strip_prefix("@@") {
                let number =
                    head.strip_prefix(" -").and_then(|rest| rest.split([',', ' ']).next()?.parse().ok());
                hunks.push(Hunk { line: number, heading: head.to_owned(), lines: Vec::new() });
            } else if ["...", "…", "// ..."].contains(&line.trim()) {
                hunks.push(Hunk::default());
            } else if !["diff --git", "index ", "new file", "\\ No", "*** "]
                .iter()
                .any(|start| line.starts_with(start))
            {
                let signed = match line.split_at_checked(1) {
                    Some(("-", rest)) => (Sign::Removed, rest),
                    Some(("+", rest)) => (Sign::Added, rest),
                    Some((" ", rest)) => (Sign::Context, rest),
                    _ => (Sign::Context, line),
                };
                hunks
                    .last_mut()
                    .into_iter()
                    .for_each(|hunk| hunk.lines.push((signed.0, signed.1.to_owned())));
            }
        }
        hunks.retain(Hunk::changes_anything);
        Self { files, hunks }
    }

    pub fn without_comments(mut self) -> Self {
        self.hunks.iter_mut().for_each(|hunk| hunk.lines.retain(|(_, line)| is_code(line)));
        self.hunks.retain(Hunk::changes_anything);
        self
    }

    /// Each hunk from its first added line on, as it reads afterwards.
    pub fn additions(&self) -> Vec<String> {
        let text = |hunk: &Hunk| {
            let first = hunk.lines.iter().position(|(sign, _)| *sign == Sign::Added)?;
            // An attribute may be shared with the item that follows.
            let attributes =
                hunk.lines[..first].iter().rev().take_while(|(_, line)| line.trim().starts_with("#["));
            let last = hunk.lines.iter().rposition(|(sign, _)| *sign == Sign::Added)?;
            let closing = hunk.lines[last + 1..].iter().take_while(|(_, line)| line.trim().starts_with('}'));
            let lines = &hunk.lines[first - attributes.count()..=last + closing.count()];
            Some(
                lines
                    .iter()
                    .filter(|(sign, _)| *sign != Sign::Removed)
                    .flat_map(|(_, line)| [line, "\n"])
                    .collect(),
            )
        };
        self.hunks.iter().filter_map(text).collect()
    }

    /// Where a hunk fits twice, the function that it or `hint` names decides, then its indentation and then its line number.
    pub fn apply(&self, text: &str, hint: &str) -> Result<String, String> {
        let (file, mut edits) = (File::of(text), Vec::<(Span, String)>::new());
        for hunk in &self.hunks {
            let after = |edits: &[(Span, String)]| edits.last().map(|(span, _)| span.end);
            if let Ok(whole) = file.place(hunk, hint, after(&edits)) {
                edits.extend(whole);
                continue;
            }
            // Models misquote and leave out lines of context.
            for change in hunk.changes() {
                let mut tries = change.with_less_context().map(|less| file.place(&less, hint, after(&edits)));
                match tries.find(|placed| !matches!(placed, Err(Misfit::Nowhere))) {
                    Some(Ok(placed)) => edits.extend(placed),
                    Some(Err(_)) => return Err(format!("{} fits in several places", change.quote())),
                    None => edits.push(
                        change.within_a_line(text).ok_or(format!("the file has no {}", change.quote()))?,
                    ),
                }
            }
        }
        let mut spans = Vec::from_iter(edits.iter().map(|(span, _)| (span.start, span.end)));
        spans.sort();
        match spans.windows(2).any(|pair| pair[0].1 > pair[1].0) {
            true => Err("two of its hunks change the same line".to_owned()),
            false => Ok(text::splice(text, edits)),
        }
    }
}

impl Hunk {
    fn changes_anything(&self) -> bool {
        self.lines.iter().any(|(sign, _)| *sign != Sign::Context)
    }

    /// The lines that it expects in the file.
    fn old(&self) -> impl Iterator<Item = &str> {
        self.lines
            .iter()
            .filter(|(sign, line)| *sign != Sign::Added && is_code(line))
            .map(|(_, line)| line.as_str())
    }

    /// A hunk for each run of changed lines, with the context on either side.
    fn changes(&self) -> Vec<Self> {
        let runs =
            Vec::from_iter(self.lines.chunk_by(|a, b| (a.0 == Sign::Context) == (b.0 == Sign::Context)));
        let changed = (0..runs.len()).filter(|at| runs[*at][0].0 != Sign::Context);
        changed
            .map(|at| Self {
                lines: runs[at.saturating_sub(1)..runs.len().min(at + 2)].concat(),
                ..self.clone()
            })
            .collect()
    }

    /// With all of it first.
    fn with_less_context(&self) -> impl Iterator<Item = Self> {
        let is_context = |(sign, _): &&(Sign, String)| *sign == Sign::Context;
        let before = self.lines.iter().take_while(is_context).count();
        let after = self.lines.iter().rev().take_while(is_context).count();
        let mut cuts =
            Vec::from_iter((0..=before).flat_map(|head| (0..=after).map(move |tail| (head, tail))));
        cuts.sort_by_key(|(head, tail)| head + tail);
        let less =
            |(head, tail)| Self { lines: self.lines[head..self.lines.len() - tail].to_vec(), ..self.clone() };
        // A brace alone would fit anywhere.
        cuts.into_iter().map(less).filter(|less| less.old().any(|line| line.contains(char::is_alphanumeric)))
    }

    /// For a model that has broken a line of the file in two, and changes one part.
    fn within_a_line(&self, text: &str) -> Option<(Span, String)> {
        let of =
            |wanted| self.lines.iter().filter(move |(sign, _)| *sign == wanted).map(|(_, line)| line.trim());
        let [removed] = Vec::from_iter(of(Sign::Removed))[..] else { return None };
        let [(at, _)] = Vec::from_iter(text.match_indices(removed))[..] else { return None };
        Some((at..at + removed.len(), Vec::from_iter(of(Sign::Added)).join("\n")))
    }

    fn quote(&self) -> String {
        let removed =
            self.lines.iter().find(|(sign, _)| *sign == Sign::Removed).map(|(_, line)| line.as_str());
        let line = removed.or(self.old().find(|line| line.contains(char::is_alphanumeric)));
        line.map_or("line of context".to_owned(), |line| format!("`{}`", text::one_line(line, 80)))
    }
}

fn is_code(line: &str) -> bool {
    !line.trim().is_empty() && !line.trim_start().starts_with("//")
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

fn squeezed(line: &str) -> String {
    line.trim_start_matches('\u{feff}').split_whitespace().collect()
}

/// The lines of a file that hold code.
struct File<'t>(Vec<Line<'t>>);

struct Line<'t> {
    number: usize,
    /// With its newline.
    span: Span,
    indent: usize,
    squeezed: String,
    /// The last that began at it or above.
    function: &'t str,
}

enum Misfit {
    Nowhere,
    Ambiguous,
}

impl<'t> File<'t> {
    fn of(text: &'t str) -> Self {
        let (mut lines, mut end, mut function) = (Vec::new(), 0, "");
        for (number, line) in (1..).zip(text.split_inclusive('\n')) {
            end += line.len();
            if is_code(line) {
                function = text::words(line).skip_while(|word| *word != "fn").nth(1).unwrap_or(function);
                lines.push(Line {
                    number,
                    span: end - line.len()..end,
                    indent: indent(line),
                    squeezed: squeezed(line),
                    function,
                });
            }
        }
        Self(lines)
    }

    /// `after` is where the hunk before it ended.
    fn place(&self, hunk: &Hunk, hint: &str, after: Option<usize>) -> Result<Vec<(Span, String)>, Misfit> {
        let old = Vec::from_iter(hunk.old().map(squeezed));
        let fits =
            self.0.windows(old.len().max(1)).filter(|lines| lines.iter().map(|line| &line.squeezed).eq(&old));
        let rank = |lines: &[Line]| {
            let (first, last) = (&lines[0], &lines[lines.len() - 1]);
            let is_named =
                |text| text::words(text).any(|word| word == first.function || word == last.function);
            let next = after.map(|after| Reverse(first.span.start.wrapping_sub(after)));
            let near = hunk.line.map(|line| Reverse(first.number.abs_diff(line)));
            let is_as_indented = lines.iter().map(|line| line.indent).eq(hunk.old().map(indent));
            (is_named(&hunk.heading), is_named(hint), is_as_indented, near, next)
        };
        let mut ranked = Vec::from_iter(fits.map(|lines| (rank(lines), lines)));
        ranked.sort_by_key(|(rank, _)| Reverse(*rank));
        let lines = match ranked[..] {
            [] => return Err(Misfit::Nowhere),
            [(first, _), (second, _), ..] if first == second => return Err(Misfit::Ambiguous),
            [(_, lines), ..] => lines,
        };
        let (mut edits, mut at, mut lines) = (Vec::new(), lines[0].span.start, lines.iter());
        for (sign, code) in &hunk.lines {
            if *sign == Sign::Added {
                edits.push((at..at, format!("{code}\n")));
            } else if let Some(line) = is_code(code).then(|| lines.next()).flatten() {
                edits.extend((*sign == Sign::Removed).then(|| (line.span.clone(), String::new())));
                at = line.span.end;
            }
        }
        Ok(edits)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FILE: &str = "fn first(a: u8) {\n    check(a);\n\n    // Why.\n    send(a);\n}\n\
        fn second(a: u8) {\n    check(a);\n    store(a);\n}\nfn third() -> u8 { 1 + 2 }\n";

    fn apply(diff: &str, hint: &str) -> Result<String, String> {
        Diff::parse(diff).apply(FILE, hint)
    }

    #[test]
    fn a_hunk_goes_where_its_text_is_whatever_else_is_wrong_with_it() {
        for diff in [
            "--- a/src/a.rs\n+++ b/src/a.rs\n@@ -90,3 +90,3 @@\n     check(a);\n \n     // Why.\n-    send(a);\n+    send(0);\n }",
            "check(a);\n-send( a );\n+    send(0);",
            "@@\n     verify(a);\n-    send(a);\n+    send(0);\n     Ok(())",
            " fn first(a: u8) {\n ...\n-    send(a);\n+    send(0);",
        ] {
            assert_eq!(apply(diff, ""), Ok(FILE.replace("send(a)", "send(0)")), "{diff}");
        }
        assert_eq!(apply("-    1 + 2\n+    1 + 3", ""), Ok(FILE.replace("1 + 2", "1 + 3")));
        assert_eq!(
            apply("     store(a);\n+    log();\n }", ""),
            Ok(FILE.replace("store(a);", "store(a);\n    log();"))
        );
    }

    #[test]
    fn of_two_places_the_named_function_is_taken_and_then_the_nearer() {
        let second = Ok(FILE.replace("    check(a);\n    store", "    store"));
        assert_eq!(apply("@@ -1,1 +1,0 @@ fn second(a: u8) {\n-    check(a);", ""), second);
        assert_eq!(apply("@@ -1,1 +1,0 @@\n-    check(a);", "`second` forgets to check"), second);
        assert_eq!(apply("@@ -7,1 +7,0 @@\n-    check(a);", ""), second);
        assert_eq!(apply("-    check(a);", ""), Err("`check(a);` fits in several places".to_owned()));
    }

    #[test]
    fn indentation_tells_two_places_of_one_function_apart() {
        let file = "fn f() {\n    g();\n    loop {\n        g();\n    }\n}\n";
        assert_eq!(Diff::parse("-        g();").apply(file, "f"), Ok(file.replace("        g();\n", "")));
    }

    #[test]
    fn what_is_not_there_is_named() {
        assert_eq!(apply("     check(a);\n-    post(a);", ""), Err("the file has no `post(a);`".to_owned()));
        assert_eq!(apply("+    post(a);", ""), Err("the file has no line of context".to_owned()));
        assert!(apply("@@\n-    send(a);\n@@\n-    send(a);\n+    x();", "").is_err());
    }
}
