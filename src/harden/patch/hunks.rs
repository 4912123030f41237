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
                // A remark may follow, as in `src/lib.rs (original)`.
                let path = path.find(".rs ").map_or(path, |at| &path[..at + ".rs".len()]);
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

    pub fn is_empty(&self) -> bool {
        self.hunks.is_empty()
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
        // Against a hunk that fits whole, a plain word such as "new" is too weak a sign of a function.
        let quoted = Vec::from_iter(hint.split('`').skip(1).step_by(2)).join(" ");
        for hunk in &self.hunks {
            let after = |edits: &[(Span, String)]| edits.last().map(|(span, _)| span.end);
            if let Ok(whole) = file.place(hunk, hint, after(&edits), file.likely_for(hunk, &quoted)) {
                edits.extend(whole);
                continue;
            }
            // Models misquote and leave out lines of context.
            for change in hunk.changes() {
                let is_likely = file.likely_for(&change, hint);
                let mut tries =
                    change.with_less_context().map(|less| file.place(&less, hint, after(&edits), &is_likely));
                match tries.find(|placed| !matches!(placed, Err(Misfit::Nowhere))) {
                    Some(Ok(placed)) => edits.extend(placed),
                    Some(Err(_)) => return Err(format!("{} fits in several places", change.quote())),
                    None => match change.within_a_line(text).filter(|(span, _)| is_likely(span)) {
                        Some(edit) => edits.push(edit),
                        None if change.within_a_line(text).is_some() || file.has_anywhere(&change) => {
                            return Err(format!(
                                "{} is not where the hunk or its sentence puts it",
                                change.quote()
                            ));
                        }
                        None => return Err(format!("the file has no {}", change.quote())),
                    },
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
    /// The last that began at it or above. Empty in another item at the margin, such as a constant.
    function: &'t str,
    starts_item: bool,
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
                let is_at_margin = line.starts_with(char::is_alphabetic) && !line.starts_with("where");
                let item =
                    text::words(line).skip_while(|word| *word != "fn").nth(1).or(is_at_margin.then_some(""));
                function = item.unwrap_or(function);
                lines.push(Line {
                    number,
                    span: end - line.len()..end,
                    indent: indent(line),
                    squeezed: squeezed(line),
                    function,
                    starts_item: item.is_some(),
                });
            }
        }
        Self(lines)
    }

    /// Tells whether a hunk can be meant for a place, since a misquoted line may by chance be that of another function.
    /// It cannot if some function holds more of its context, or holds as much and is the one that is named.
    fn likely_for(&self, hunk: &Hunk, hint: &str) -> impl Fn(&Span) -> bool {
        let context = Vec::from_iter(
            (hunk.lines.iter())
                .filter(|(sign, line)| {
                    *sign == Sign::Context && is_code(line) && line.contains(char::is_alphanumeric)
                })
                .map(|(_, line)| squeezed(line)),
        );
        let held = move |lines: &[&Line]| {
            context.iter().filter(|wanted| lines.iter().any(|line| line.squeezed.contains(*wanted))).count()
        };
        let is_named = move |line: &&Line| {
            text::words(&hunk.heading).chain(text::words(hint)).any(|word| word == line.function)
        };
        let items = Vec::from_iter(self.0.chunk_by(|_, next| !next.starts_item).map(Vec::from_iter));
        let best = items.iter().map(|item| (held(item), is_named(&item[0]))).max().unwrap_or_default();
        move |place| {
            let overlaps = |item: &&Vec<&Line>| {
                item[0].span.start < place.end && place.start < item[item.len() - 1].span.end
            };
            let lines = Vec::from_iter(items.iter().filter(overlaps).flatten().copied());
            // A sentence may name the function that uses a changed constant.
            (held(&lines), lines.iter().any(is_named) || lines.iter().all(|line| line.function.is_empty()))
                >= best
        }
    }

    fn has_anywhere(&self, change: &Hunk) -> bool {
        change
            .with_less_context()
            .any(|less| !matches!(self.place(&less, "", None, |_| true), Err(Misfit::Nowhere)))
    }

    /// `after` is where the hunk before it ended.
    fn place(
        &self,
        hunk: &Hunk,
        hint: &str,
        after: Option<usize>,
        is_likely: impl Fn(&Span) -> bool,
    ) -> Result<Vec<(Span, String)>, Misfit> {
        let old = Vec::from_iter(hunk.old().map(squeezed));
        let fits =
            self.0.windows(old.len().max(1)).filter(|lines| lines.iter().map(|line| &line.squeezed).eq(&old));
        let fits = fits.filter(|lines| is_likely(&(lines[0].span.start..lines[lines.len() - 1].span.end)));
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
    fn a_misquoted_line_is_not_taken_for_that_of_another_function() {
        for (diff, hint) in [
            ("     store(a);\n-    send(a);\n+    send(0);\n }", ""),
            ("     store(a);\n-    send(a);\n+    send(0);\n }", "`second` is unlike `first`"),
            ("     verify(a);\n-    send(a);\n+    send(0);", "second sends nothing"),
            ("     check(a);\n-    send(a);\n+    send(0);", "`second` sends nothing"),
            ("@@ fn second(a: u8) {\n-    send(a);\n+    send(0);", ""),
            ("-    1 + 2\n+    1 + 3", "`second` adds too much"),
        ] {
            assert!(apply(diff, hint).is_err(), "{diff}");
        }
        let misplaced = apply("-    send(a);", "`second` sends nothing").unwrap_err();
        assert_eq!(misplaced, "`send(a);` is not where the hunk or its sentence puts it");
    }

    #[test]
    fn a_sentence_may_name_another_function_than_the_changed_one() {
        let sent = Ok(FILE.replace("send(a)", "send(0)"));
        assert_eq!(
            apply(" fn first(a: u8) {\n     check(a);\n-    send(a);\n+    send(0);", "`third` fails"),
            sent
        );
        assert_eq!(apply("-    send(a);\n+    send(0);", "the second call sends nothing"), sent);
        let file = "fn f() -> u8 { N }\nfn g() {}\nconst N: u8 = 1;\n";
        let diff = Diff::parse("-const N: u8 = 1;\n+const N: u8 = 2;");
        assert_eq!(diff.apply(file, "`f` gives too much"), Ok(file.replace('1', "2")));
    }

    #[test]
    fn a_remark_after_a_path_is_no_part_of_it() {
        let diff = Diff::parse("--- src/a b.rs (original)\n+++ b/src/a b.rs\t2020-01-01\n-a");
        assert_eq!(diff.files, ["src/a b.rs"; 2]);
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
