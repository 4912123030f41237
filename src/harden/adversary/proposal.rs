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
        let blocks = blocks::of(&blocks::answer(reply));
        let sentences_follow = sentences_follow(&blocks);
        let proposal = |block: Block| Self {
            description: match sentences_follow {
                true => sentence(block.after.trim().split("\n\n").next().unwrap_or_default()),
                false => sentence(&block.before),
            },
            // Where the provider gives a stop reason, it knows better than an open fence.
            is_cut: block.closed == Closed::No && stop != Some(Stop::Complete),
            diff: block.code,
        };
        blocks.into_iter().map(proposal).collect()
    }
}

/// Whether each sentence stands after its diff: the reply ends with one, and opens with at most an introduction.
fn sentences_follow(blocks: &[Block]) -> bool {
    let Some((first, last)) = blocks.first().zip(blocks.last()) else { return false };
    if sentence(&first.before).is_empty() {
        return !last.after.trim().is_empty() || last.closed == Closed::No;
    }
    // A defect's sentence names code, and "Here they are:" does not.
    first.before.trim_end().ends_with(':')
        && !first.before.contains('`')
        && blocks
            .iter()
            .all(|block| block.after.trim().split("\n\n").next().is_some_and(|it| it.contains('`')))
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

    #[test]
    fn the_sentences_may_follow_their_diffs() {
        for reply in [
            "DIFF`f` wraps.\n\nDIFF`g` forgets.\n",
            "## Defect 1\nDIFF\n`f` wraps.\n\n## Defect 2\nDIFF\n`g` forgets.\n\nThat is all.",
            "Here they are:\nDIFF`f` wraps.\n\nDIFF`g` forgets.\n",
            "`f` wraps:\nDIFF`g` forgets:\nDIFFBoth pass `cargo test`.",
        ] {
            let all = Proposal::all_in(&reply.replace("DIFF", "```diff\n-a\n```\n"), None);
            assert_eq!(
                Vec::from_iter(all.iter().map(|it| &it.description)),
                ["`f` wraps", "`g` forgets"],
                "{reply}"
            );
        }
    }
}
