//! Measures how deep a syntax tree will be, before anything walks it by recursion.

use proc_macro2::{Delimiter, Spacing, Span, TokenStream, TokenTree, token_stream};

/// Each bracket counts, and each link in a chain of operators, calls or `else if`s.
pub const MAX_DEPTH: usize = 1000;

struct Group {
    tokens: std::iter::Peekable<token_stream::IntoIter>,
    /// In a macro's braces, which are not read as expressions.
    is_opaque: bool,
    /// The links of the chain under way, and the deepest group in it.
    links: usize,
    inner: usize,
    deepest: usize,
    alternatives: usize,
    /// The last token, if that was punctuation.
    after: Option<char>,
}

impl Group {
    fn new(tokens: TokenStream, is_opaque: bool) -> Self {
        Self {
            tokens: tokens.into_iter().peekable(),
            is_opaque,
            links: 0,
            inner: 0,
            deepest: 0,
            alternatives: 0,
            after: None,
        }
    }

    fn end_chain(&mut self) {
        self.deepest = self.deepest.max(self.links + self.inner);
        (self.links, self.inner) = (0, 0);
    }
}

/// Where the tokens go past [`MAX_DEPTH`], if they do.
pub fn too_deep(tokens: &TokenStream) -> Option<Span> {
    let mut open = vec![Group::new(tokens.clone(), false)];
    loop {
        let level = open.len();
        let group = open.last_mut()?;
        let Some(token) = group.tokens.next() else {
            group.end_chain();
            let depth = open.pop()?.deepest + 1;
            let outer = open.last_mut()?;
            outer.inner = outer.inner.max(depth);
            continue;
        };
        if level + group.links + group.inner > MAX_DEPTH {
            return Some(token.span());
        }
        let (after, link) = (group.after.take(), usize::from(!group.is_opaque));
        match token {
            TokenTree::Punct(punct) => {
                let mark = punct.as_char();
                group.after = Some(if after == Some('#') && mark == '!' { '#' } else { mark });
                match mark {
                    ',' | ';' => group.end_chain(),
                    '>' if after == Some('=') => group.end_chain(),
                    '!' | '-' | '*' | '&' | '<' if group.after != Some('#') => group.links += link,
                    _ if group.after == Some('#') || punct.spacing() == Spacing::Joint => {}
                    // The pattern of a table may have thousands of alternatives and ranges, and is flat.
                    '=' if after == Some('.') => {}
                    '|' if matches!(group.tokens.peek(), Some(TokenTree::Literal(_))) => {
                        group.alternatives += 1;
                        group.links += usize::from(group.alternatives.is_multiple_of(10)) * link;
                    }
                    _ => group.links += link,
                }
            }
            TokenTree::Ident(word) if word == "as" || word == "return" => group.links += link,
            TokenTree::Group(inner) => {
                let is_block = inner.delimiter() == Delimiter::Brace;
                let goes_on = match group.tokens.peek() {
                    Some(TokenTree::Ident(next)) => next == "else" || next == "as",
                    Some(TokenTree::Punct(next)) => next.as_char() != '#',
                    _ => false,
                };
                if is_block && !goes_on {
                    group.end_chain();
                } else if goes_on && is_block || !is_block && after.is_none() {
                    group.links += link;
                }
                let is_opaque = group.is_opaque || (is_block && after == Some('!'));
                open.push(Group::new(inner.stream(), is_opaque));
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_too_deep(start: &str, middle: &str, end: &str, times: usize) -> bool {
        too_deep(&[&start.repeat(times), middle, &end.repeat(times)].concat().parse().unwrap()).is_some()
    }

    #[test]
    fn every_way_to_nest_counts() {
        for (start, end) in [
            ("(", ")"),
            ("{", "}"),
            ("!", ""),
            ("", " + 1"),
            ("", ".f()"),
            ("", "[0]"),
            ("if a {} else ", ""),
            ("Vec< ", " >"),
        ] {
            assert!(is_too_deep(start, "x", end, 4 * MAX_DEPTH), "{start} {end}");
            assert!(!is_too_deep(start, "x", end, 300), "{start} {end}");
        }
    }

    #[test]
    fn length_alone_does_not() {
        for part in [
            "/// Docs.\n",
            "//! Docs.\n",
            "fn f() -> u8 { 1 }",
            "1 + 2, ",
            "f(x);",
            "A | B => {} ",
            "m! { <a><b> }",
            "if a { f(); }",
            "'a'..='z' | ",
        ] {
            assert!(!is_too_deep(part, "", "", 5000), "{part}");
        }
    }
}
