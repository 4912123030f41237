//! Reads the Adversary's reply: for each defect, a sentence and a diff.

use crate::harden::generate::reply::blocks::{self, Block, Closed};
use crate::llm::Stop;
use crate::text;

pub struct Proposal {
    /// Empty if the model gave none.
    pub description: String,
    pub diff: String,
    /// The reply ends within its diff.
    pub is_cut: bool,
}

impl Proposal {
    pub fn all_in(reply: &str, stop: Option<Stop>) -> Vec<Self> {
        let proposal = |block: Block| Self {
            description: sentence(&block.before),
            // Where the provider gives a stop reason, it knows better than an open fence.
            is_cut: block.closed == Closed::No && stop != Some(Stop::Complete),
            diff: block.code,
        };
        blocks::of(&blocks::answer(reply)).into_iter().map(proposal).collect()
    }
}

/// The last paragraph, without its Markdown, its number and its last mark.
fn sentence(prose: &str) -> String {
    let paragraph = prose.trim().rsplit("\n\n").next().unwrap_or_default().replace("**", "");
    let is_lead = |c: char| c.is_whitespace() || c.is_ascii_digit() || "#-*.):".contains(c);
    let words = paragraph.trim_start_matches(is_lead);
    let numbered = words.strip_prefix("Defect").filter(|rest| rest.starts_with([' ', ':']));
    text::one_line(numbered.unwrap_or(words).trim_start_matches(is_lead).trim_end_matches(['.', ':']), 200)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_diff_gets_the_sentence_before_it() {
        let reply = "Here are some.\r\n\r\n1. **It forgets the fee.**\r\n```diff\r\n-a\r\n```\r\n\
            ### Defect 2: `b` stands for `c`:\n\n```diff\n-b\n+c\n```\n```\n-d\n";
        let all = Proposal::all_in(reply, None);
        let read =
            Vec::from_iter(all.iter().map(|it| (it.description.as_str(), it.diff.as_str(), it.is_cut)));
        let expected = [
            ("It forgets the fee", "-a\n", false),
            ("`b` stands for `c`", "-b\n+c\n", false),
            ("", "-d\n", true),
        ];
        assert_eq!(read, expected);
    }
}
