//! Finds the fenced blocks of a reply.

use super::starts_test;
use crate::project::source::parse_file;

pub struct Block {
    /// The prose since the block before.
    pub before: String,
    /// The prose up to the next block, or to the end.
    pub after: String,
    /// In lower case.
    pub label: String,
    pub code: String,
    pub closed: Closed,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Closed {
    Yes,
    No,
    /// The reply has no fence at all.
    Unfenced,
}

impl Block {
    /// A diff in a test's string literal does not make it one.
    pub fn is_diff(&self) -> bool {
        let has = |start| self.code.lines().any(|line| line.starts_with(start));
        let mut above_tests = self.code.lines().take_while(|line| !starts_test(line));
        let looks_like_one = ["diff", "patch"].iter().any(|label| self.label.starts_with(label))
            || (above_tests.any(|line| line.starts_with("@@")) && (has("+") || has("-")));
        looks_like_one && parse_file(&self.code).is_err()
    }
}

/// Some servers leave a model's thinking in the text, with drafts in it.
pub fn answer(reply: &str) -> String {
    let reply = reply.replace("\r\n", "\n");
    let end = if reply.trim_start().starts_with("<think>") { "</think>" } else { "\n</think>\n" };
    reply.split_once(end).map_or(reply.as_str(), |(_, answer)| answer).to_owned()
}

/// A diff with no fence around it is a block too.
pub fn of(answer: &str) -> Vec<Block> {
    let (mut blocks, mut lines, mut before) = (Vec::new(), answer.lines(), String::new());
    while let Some(line) = lines.next() {
        let opening =
            ["```", "~~~"].into_iter().find_map(|marks| line.find(marks)).map(|at| line.split_at(at));
        let opening =
            opening.map(|(prose, rest)| (prose, rest, if rest.starts_with('`') { '`' } else { '~' }));
        let Some((prose, opening, mark)) =
            opening.filter(|(_, rest, mark)| !rest.trim_start_matches(*mark).contains(*mark))
        else {
            before.extend([line, "\n"]);
            continue;
        };
        let label = opening.trim_start_matches(mark);
        let fence = &opening[..opening.len() - label.len()];
        let margin = &line[..line.len() - line.trim_start().len()];
        let (mut code, mut closed) = (String::new(), Closed::No);
        for line in lines.by_ref() {
            // Some models close the fence on the last line of code.
            if let Some(last) = line.trim_end().strip_suffix(fence).map(|last| last.trim_end_matches(mark))
                && ["", "}"].contains(&last.trim())
            {
                code += last;
                closed = Closed::Yes;
                break;
            }
            code.extend([line.strip_prefix(margin).unwrap_or(line), "\n"]);
        }
        let before = std::mem::take(&mut before) + prose;
        blocks.last_mut().into_iter().for_each(|last: &mut Block| last.after.clone_from(&before));
        blocks.push(Block { before, after: String::new(), label: label.trim().to_lowercase(), code, closed });
    }
    if let Some(last) = blocks.last_mut() {
        last.after = before;
    }
    let start = ["--- ", "@@"]
        .into_iter()
        .filter_map(|start| format!("\n{answer}").find(&format!("\n{start}")))
        .min();
    let bare =
        start.filter(|_| blocks.is_empty()).map(|at| answer.split_at(at)).map(|(before, code)| Block {
            before: before.to_owned(),
            after: String::new(),
            label: String::new(),
            code: code.to_owned(),
            closed: Closed::Unfenced,
        });
    blocks.extend(bare.filter(|bare| bare.is_diff() && !bare.before.lines().any(starts_test)));
    blocks
}
