//! Takes a reply apart. One broken or unfinished item does not cost the others their place.

use syn::Item;

use crate::harden::patch::piece::{Piece, PieceKind, defined_name, free_name, reindent};
use crate::mutate::MutantId;
use crate::project::source::{attrs, identifiers, parse_file, span};
use crate::text;

pub const MAX_TESTS: usize = 500;
/// An item that has not come to an end by then never will.
const MAX_ITEM_BYTES: usize = 64 << 10;

pub fn count_tests(reply: &str) -> usize {
    reply.matches("test]").count()
}

#[derive(Debug, Default)]
pub struct Parsed {
    pub pieces: Vec<Piece>,
    /// Tests that are not Rust, with the parser's complaint.
    pub malformed: Vec<(Piece, String)>,
    /// The names in blocks with no test, which may only quote the module.
    pub aside: Vec<String>,
    /// Mutants that the model calls equivalent, and why.
    pub opinions: Vec<(MutantId, String)>,
    /// The text stops in the middle of the code.
    pub cut_short: bool,
}

pub fn parse(reply: &str) -> Parsed {
    let reply = reply.replace("\r\n", "\n");
    // Some servers leave a model's thinking in the text, with drafts in it.
    let end = if reply.trim_start().starts_with("<think>") { "</think>" } else { "\n</think>\n" };
    let reply = reply.split_once(end).map_or(reply.as_str(), |(_, answer)| answer);
    let mut parsed = Parsed { opinions: reply.lines().filter_map(opinion).collect(), ..Parsed::default() };
    for (code, closed) in code_blocks(reply) {
        parsed.take_block(&code, closed);
    }
    parsed
}

#[derive(Clone, Copy, PartialEq)]
enum Closed {
    Yes,
    No,
    /// The reply has no fence at all.
    Unfenced,
}

fn code_blocks(reply: &str) -> Vec<(String, Closed)> {
    let (mut blocks, mut lines) = (Vec::new(), reply.lines());
    while let Some(line) = lines.next() {
        let Some(mark) = ['`', '~'].into_iter().find(|mark| line.contains(&mark.to_string().repeat(3)))
        else {
            continue;
        };
        let opening = &line[line.find(&mark.to_string().repeat(3)).unwrap_or(0)..];
        let label = opening.trim_start_matches(mark);
        if label.contains(mark) {
            continue;
        }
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
        let label = label.trim().to_lowercase();
        let is_rust =
            label.starts_with("rust") || label == "rs" || (label.is_empty() && parse_file(&code).is_ok());
        if is_rust || (label != "diff" && code.lines().any(starts_test)) {
            blocks.push((code, closed));
        }
    }
    if blocks.is_empty() && reply.lines().any(starts_test) {
        blocks.push((reply.to_owned(), Closed::Unfenced));
    }
    blocks
}

fn starts_test(line: &str) -> bool {
    let attribute = line.trim_start().strip_prefix("#[").and_then(|rest| rest.split([']', '(']).next());
    attribute.is_some_and(|path| path.ends_with("test"))
}

fn opinion(line: &str) -> Option<(MutantId, String)> {
    let rest = line.trim_start_matches(|c: char| !c.is_alphanumeric()).strip_prefix("EQUIVALENT")?;
    let rest = rest.trim_start_matches(|c: char| !c.is_alphanumeric());
    let (id, reason) = rest.split_at(rest.find(|c: char| !c.is_ascii_hexdigit())?);
    let reason = reason.trim_start_matches(['`', '*', '>']).trim_start_matches([':', ' ', '-']);
    (!id.is_empty()).then(|| (MutantId(id.to_owned()), text::one_line(reason, 400)))
}

impl Parsed {
    /// For code that comes with no prose around it.
    pub fn of_code(code: &str) -> Self {
        let mut parsed = Self::default();
        parsed.take_block(code, Closed::Yes);
        parsed
    }

    fn take_block(&mut self, code: &str, closed: Closed) {
        let start = self.pieces.len();
        match parse_file(code) {
            Ok(file) => self.take_items(&file.items, code),
            Err(_) => self.salvage(code, closed),
        }
        self.close_scope(start);
        if self.pieces[start..].iter().all(|piece| piece.kind != PieceKind::Test) {
            self.aside.extend(self.pieces[start..].iter().map(|piece| piece.name.clone()));
        }
        self.cut_short |= closed == Closed::No;
    }

    fn take_items(&mut self, items: &[Item], code: &str) {
        for item in items {
            match item {
                Item::Mod(module)
                    if attrs::is_test_code(&module.attrs)
                        || identifiers(module).any(|word| word == "test") =>
                {
                    let start = self.pieces.len();
                    self.take_items(module.content.as_ref().map_or(&[], |(_, items)| items), code);
                    self.close_scope(start);
                }
                _ => self.pieces.extend(Piece::of(item, &with_comments(code, span(item)))),
            }
        }
    }

    /// The pieces from `start` on had a module or a block to themselves, and now join the others.
    fn close_scope(&mut self, start: usize) {
        let mut own = self.pieces.split_off(start);
        let defines = |piece: &&Piece| {
            piece.kind == PieceKind::Helper
                && syn::parse_str(&piece.code).ok().as_ref().and_then(defined_name).is_some()
        };
        let clashes = |piece: &&Piece| {
            !self.pieces.contains(piece)
                && self.pieces.iter().any(|other| other.name == piece.name && defines(&other))
        };
        for name in
            own.iter().filter(clashes).filter(defines).map(|piece| piece.name.clone()).collect::<Vec<_>>()
        {
            let new = free_name(&name, |name| self.pieces.iter().chain(&own).any(|piece| piece.name == name));
            own.iter_mut().for_each(|piece| piece.rename(&name, &new));
        }
        for piece in own {
            if !self.pieces.contains(&piece) {
                self.pieces.push(piece);
            }
        }
    }

    /// Collects lines until they make an item, and starts afresh at each test.
    fn salvage(&mut self, code: &str, closed: Closed) {
        let (mut chunk, mut margin) = (String::new(), None);
        for line in code.lines() {
            let trimmed = line.trim();
            let opens_module =
                trimmed.trim_start_matches("pub ").starts_with("mod ") && trimmed.ends_with('{');
            margin.take_if(|_| chunk.is_empty());
            let is_prose = margin.is_none() && !trimmed.is_empty() && !could_start_item(trimmed);
            if opens_module || trimmed == "#[cfg(test)]" || is_prose {
                continue;
            }
            if (starts_test(line) && chunk.contains("fn ")) || chunk.len() > MAX_ITEM_BYTES {
                self.give_up_on(&std::mem::take(&mut chunk));
                margin = None;
            }
            chunk.extend([line, "\n"]);
            let indent = line.len() - line.trim_start().len();
            if !trimmed.is_empty() && !trimmed.starts_with("//") {
                margin.get_or_insert(indent);
            }
            // Trying after every line of a long item would take quadratic time.
            if trimmed.contains(['}', ';'])
                && (chunk.len() < 2000 || (margin >= Some(indent) && trimmed.starts_with(['}', ']', ')'])))
                && let Ok(file) = parse_file(&chunk)
                && !file.items.is_empty()
            {
                self.take_items(&file.items, &std::mem::take(&mut chunk));
            }
        }
        let unbalanced = chunk.parse::<proc_macro2::TokenStream>().is_err();
        match closed {
            Closed::No => {}
            Closed::Unfenced if unbalanced && chunk.lines().any(starts_test) => self.cut_short = true,
            _ => self.give_up_on(&chunk),
        }
    }

    fn give_up_on(&mut self, chunk: &str) {
        let name = chunk
            .split("fn ")
            .nth(1)
            .and_then(|rest| rest.split(|c: char| !c.is_alphanumeric() && c != '_').next());
        if let (Some(name), Err(error), true) = (name, parse_file(chunk), chunk.lines().any(starts_test)) {
            let piece = Piece {
                kind: PieceKind::Test,
                name: name.to_owned(),
                code: text::clip(chunk.trim(), 20_000),
            };
            self.malformed.push((piece, format!("error: `{name}` is not valid Rust: {error}")));
        }
    }
}

fn could_start_item(line: &str) -> bool {
    let keywords = [
        "use",
        "fn",
        "pub",
        "const",
        "static",
        "struct",
        "enum",
        "impl",
        "type",
        "trait",
        "async",
        "unsafe",
        "extern",
        "macro_rules",
    ];
    line.starts_with("#[")
        || line.starts_with("//")
        || line.split([' ', '<', '!']).next().is_some_and(|word| keywords.contains(&word))
}

/// An item's text at the left margin, with the comment lines directly above it.
fn with_comments(code: &str, item: text::Span) -> String {
    let mut start = text::line_start(code, item.start);
    let margin = &code[start..item.start];
    if !margin.trim().is_empty() {
        return code[item].to_owned();
    }
    while start > 0
        && code[text::line_start(code, start - 1)..start]
            .trim_start()
            .strip_prefix("//")
            .is_some_and(|rest| !rest.starts_with('!'))
    {
        start = text::line_start(code, start - 1);
    }
    reindent(&code[start..item.end], margin, "")
}

#[cfg(test)]
mod tests {
    use super::*;

    const A: &str = "#[test]\nfn a() {\n    assert_eq!(f(\"}\"), 1);\n}";

    fn tests_in(parsed: &Parsed) -> Vec<&str> {
        parsed
            .pieces
            .iter()
            .filter(|piece| piece.kind == PieceKind::Test)
            .map(|piece| piece.code.as_str())
            .collect()
    }

    #[test]
    fn the_same_test_comes_out_however_it_is_wrapped() {
        let indented = reindent(A, "", "    ");
        let replies = [
            format!("```rust\n{A}\n```"),
            format!("Here's my test:\r\n\r\n```Rust\r\n{}\r\n```\r\nDone.", A.replace('\n', "\r\n")),
            format!("~~~rs\n{A}\n~~~\n```text\nfn b() {{}}\n```"),
            format!("````\n{A}\n````"),
            format!("Sure: ```rust,ignore\n{A}```"),
            format!("1. Test\n    ```rust\n{indented}\n    ```"),
            format!("```rust\n#[cfg(test)]\nmod tests {{\n    use super::*;\n{indented}\n}}\n```"),
            format!("<think>\n```rust\n#[test]\nfn draft() {{}}\n```\n</think>\n```rust\n{A}\n```"),
            format!("It's short.\n\n{A}\n\nThat's all."),
        ];
        for reply in replies {
            let parsed = parse(&reply);
            assert_eq!(
                (tests_in(&parsed), parsed.cut_short, parsed.malformed.len()),
                (vec![A], false, 0),
                "{reply}"
            );
        }
    }

    #[test]
    fn wherever_a_reply_is_cut_its_whole_tests_remain() {
        let first = format!("```rust\n#[cfg(test)]\nmod tests {{\nuse super::*;\n{A}\n");
        let reply = format!("{first}\n#[test]\nfn b() {{\n    assert_eq!(f(\"é\"), '{{');\n");
        for end in (first.len()..reply.len()).filter(|&end| reply.is_char_boundary(end)) {
            let parsed = parse(&reply[..end]);
            assert_eq!(
                (tests_in(&parsed), parsed.cut_short, parsed.malformed.len()),
                (vec![A], true, 0),
                "{}",
                &reply[..end]
            );
        }
    }

    /// Some tests, and a reply that holds them as a model or an editor might leave it.
    fn any_reply(dice: &mut fastrand::Rng) -> (Vec<String>, String) {
        let values = ["1", "\"}\"", "'{'", "\"é```\"", "r#\"\" #[test]\"#", "{ f(|x| [x; 2]) }", "/* } */ 2"];
        let test = |number| {
            let line = |_| format!("    assert_eq!(f({}), 0);\n", dice.choice(values).unwrap());
            format!("#[test]\nfn t{number}() {{\n{}}}", (0..3).map(line).collect::<String>())
        };
        let tests: Vec<_> = (0..4).map(test).collect();
        let mut reply = String::new();
        for block in tests.chunks(dice.usize(1..=4)) {
            let mut code = block.join(dice.choice(["\n", "\n\n", "\n\nfn helper() {}\n"]).unwrap());
            if dice.bool() {
                code = format!("#[cfg(test)]\nmod tests {{\n{}\n}}", reindent(&code, "", "    "));
            }
            let prose =
                dice.choice(["", "Here's one (of `two`:\n", "```text\nok\n```\n", "## Tests\n\n"]).unwrap();
            let (fence, label) = (
                dice.choice(["```", "````", "~~~"]).unwrap(),
                dice.choice(["rust", "Rust", "rs", "", " rust title=x", "python"]).unwrap(),
            );
            reply += &format!("{prose}{fence}{label}\n{code}\n{fence}\n");
        }
        let reply = if dice.bool() { reply.trim_end() } else { &reply };
        (tests, if dice.bool() { reply.replace('\n', "\r\n") } else { reply.to_owned() })
    }

    #[test]
    fn any_reply_gives_its_tests_and_any_cut_gives_only_whole_ones() {
        for seed in 0..300 {
            let mut dice = fastrand::Rng::with_seed(seed);
            let (tests, reply) = any_reply(&mut dice);
            let parsed = parse(&reply);
            assert_eq!(
                (tests_in(&parsed), parsed.cut_short),
                (tests.iter().map(String::as_str).collect(), false),
                "{reply}"
            );

            let cut = &reply[..reply.floor_char_boundary(dice.usize(..reply.len()))];
            let begun = cut.matches("fn t").count();
            let parsed = parse(cut);
            let whole = tests_in(&parsed);
            assert!(whole.len() + 1 >= begun && whole.iter().eq(&tests[..whole.len()]), "{cut}");
        }
    }

    #[test]
    fn damage_to_one_test_spares_the_others() {
        for seed in 0..300 {
            let mut dice = fastrand::Rng::with_seed(seed);
            let (tests, mut reply) = any_reply(&mut dice);
            let at = reply.find(&format!("fn t{}() {{", dice.usize(..4))).unwrap() + "fn t0() {".len();
            reply.insert_str(at, dice.choice(["(", "]", "{", " let ", "\u{0}", "'", "<|", "\\"]).unwrap());
            let parsed = parse(&reply);
            assert_eq!(
                tests.iter().filter(|test| tests_in(&parsed).contains(&test.as_str())).count(),
                3,
                "{reply}"
            );
        }
    }

    #[test]
    fn a_syntax_error_costs_one_test() {
        let parsed = parse(&format!("```rust\n#[test]\nfn bad() {{\n    assert!((1);\n}}\n\n{A}\n```"));
        assert_eq!(tests_in(&parsed), [A]);
        assert_eq!(
            parsed.malformed.iter().map(|(piece, _)| piece.name.as_str()).collect::<Vec<_>>(),
            ["bad"]
        );
    }

    #[test]
    fn each_module_keeps_its_own_helper() {
        let module = |n| format!("mod m{n} {{ fn check() {{ f({n}) }} #[test] fn t{n}() {{ check(); }} }}");
        let parsed = parse(&format!("```rust\n{}\n{}\n```", module(1), module(2)));
        assert_eq!(tests_in(&parsed), ["#[test] fn t1() { check(); }", "#[test] fn t2() { check_2(); }"]);
        assert_eq!(parsed.pieces[2].code, "fn check_2() { f(2) }");
    }

    #[test]
    fn a_test_may_mention_the_end_of_thinking() {
        let test = A.replace('}', "</think>").replace("\n</think>", "\n}");
        assert_eq!(tests_in(&parse(&format!("```rust\n{test}\n```"))), [test]);
    }

    #[test]
    fn opinions_are_read_through_markdown() {
        let parsed = parse(
            "EQUIVALENT 0a1b: `a` is 0\n- **EQUIVALENT `ffee`**: never negative\nNot EQUIVALENT 12: no",
        );
        assert_eq!(
            parsed.opinions,
            [
                (MutantId("0a1b".into()), "`a` is 0".into()),
                (MutantId("ffee".into()), "never negative".into())
            ]
        );
    }
}
