//! Takes a reply apart. One broken or unfinished item does not cost the others their place.

pub mod blocks;
mod property;
mod remarks;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use blocks::{Block, Closed};
use syn::Item;

use crate::harden::patch::hunks::Diff;
use crate::harden::patch::piece::{Piece, PieceKind, declared_by, defined_name, free_name, reindent};
use crate::mutate::MutantId;
use crate::project::source::{attrs, identifiers, last_name, parse_file, span};
use crate::text;

pub const MAX_TESTS: usize = 500;
/// An item that has not come to an end by then never will.
const MAX_ITEM_BYTES: usize = 64 << 10;

pub fn count_tests(reply: &str) -> usize {
    reply
        .match_indices("#[")
        .filter(|(at, _)| starts_test(&reply[*at..reply.floor_char_boundary(at + 80)]))
        .count()
}

#[derive(Debug, Default)]
pub struct Parsed {
    pub pieces: Vec<Piece>,
    /// Tests that are not Rust, with the parser's complaint.
    pub malformed: Vec<(Piece, String)>,
    /// Tests that no repair can help, each with the reason.
    pub unusable: Vec<(Piece, String)>,
    /// The names of items that may only quote the module: in a block with no test, or outside the `mod` of the tests.
    pub aside: Vec<String>,
    /// Mutants that the model calls equivalent, and why.
    pub opinions: Vec<(MutantId, String)>,
    /// Mutants that the model will not write a test for, and why.
    pub declined: Vec<(MutantId, String)>,
    /// The text stops in the middle of the code.
    pub cut_short: bool,
}

/// `files` are the texts that the reply may repeat whole, or hold a diff of.
pub fn parse(reply: &str, files: &[&str]) -> Parsed {
    let reply = blocks::answer(reply);
    let remarks = |word| remarks::all_in(&reply, word);
    let mut parsed =
        Parsed { opinions: remarks("EQUIVALENT"), declined: remarks("DECLINED"), ..Parsed::default() };
    let is_rust = |Block { label, code, .. }: &Block| {
        label.starts_with("rust") || label == "rs" || (label.is_empty() && parse_file(code).is_ok())
    };
    let mut blocks = blocks::of(&reply);
    blocks.retain(|block| block.is_diff() || is_rust(block) || block.code.lines().any(starts_test));
    if blocks.is_empty() && reply.lines().any(starts_test) {
        parsed.take_block(&reply, Closed::Unfenced);
    }
    for block in blocks {
        match block.is_diff() {
            true => parsed.take_diff(&Diff::parse(&block.code), block.closed, files),
            false => parsed.take_block(&block.code, block.closed),
        }
    }
    parsed.mark_forgotten_tests();

    let is_test = |piece: &&Piece| piece.kind == PieceKind::Test;
    let identity = |test: &Piece| (test.name.clone(), test.fingerprint());
    let old: Vec<_> = files.iter().flat_map(|file| Parsed::of_code(file).pieces).collect();
    let old: BTreeSet<_> = old.iter().filter(is_test).map(identity).collect();
    // Where it has nothing else, the repeated tests are listed as such.
    if parsed.pieces.iter().filter(is_test).any(|test| !old.contains(&identity(test))) {
        parsed.pieces.retain(|piece| !is_test(&piece) || !old.contains(&identity(piece)));
    }
    parsed
}

fn starts_test(line: &str) -> bool {
    let attribute = line.trim_start().strip_prefix("#[").and_then(|rest| rest.split([']', '(']).next());
    attribute.is_some_and(|path| ["test", "test_case", "test_matrix"].iter().any(|end| path.ends_with(end)))
}

impl Parsed {
    /// For code that comes with no prose around it.
    pub fn of_code(code: &str) -> Self {
        let mut parsed = Self::default();
        parsed.take_block(code, Closed::Yes);
        parsed
    }

    /// As the whole file that it makes, or failing that as the lines that it adds.
    fn take_diff(&mut self, diff: &Diff, closed: Closed, files: &[&str]) {
        let patched =
            files.iter().filter_map(|file| diff.apply(file, "").ok()).find(|file| parse_file(file).is_ok());
        for code in patched.map_or_else(|| diff.additions(), |file| vec![file]) {
            self.take_block(&code, if closed == Closed::No { closed } else { Closed::Yes });
        }
    }

    /// A function that asserts, and that nothing could call, lacks only its attribute.
    fn mark_forgotten_tests(&mut self) {
        let is_called = |name: &String| {
            self.pieces.iter().any(|other| other.name != *name && other.mentions().contains(name))
        };
        let is_forgotten = |piece: &Piece| {
            let is_plain = |it: syn::ItemFn| {
                it.attrs.is_empty() && it.sig.inputs.is_empty() && it.sig.asyncness.is_none()
            };
            piece.name != "main"
                && piece.code.contains("assert")
                && syn::parse_str(&piece.code).is_ok_and(is_plain)
                && !is_called(&piece.name)
        };
        for place in Vec::from_iter((0..self.pieces.len()).filter(|place| is_forgotten(&self.pieces[*place])))
        {
            let piece = &mut self.pieces[place];
            piece.code.insert_str(piece.head(), "#[test]\n");
            piece.kind = PieceKind::Test;
        }
    }

    fn take_block(&mut self, code: &str, closed: Closed) {
        let start = self.pieces.len();
        match parse_file(code) {
            Ok(file) => self.take_file(&file, code),
            Err(_) => self.salvage(code, closed),
        }
        self.close_scope(start);
        if self.pieces[start..].iter().all(|piece| piece.kind != PieceKind::Test) {
            self.aside.extend(self.pieces[start..].iter().map(|piece| piece.name.clone()));
        }
        self.cut_short |= closed == Closed::No;
    }

    fn take_file(&mut self, file: &syn::File, code: &str) {
        if file.items.iter().any(|item| matches!(item, Item::Mod(module) if holds_tests(module))) {
            let outside = file.items.iter().filter(|item| !attrs::is_test_code(&attrs::of(item)));
            self.aside.extend(outside.flat_map(|item| Piece::of(item, "")).map(|piece| piece.name));
        }
        let seeded = Some(property::with_fixed_seeds(code, file)).filter(|seeded| seeded != code);
        match seeded.and_then(|seeded| Some((parse_file(&seeded).ok()?, seeded))) {
            Some((file, seeded)) => self.take_items(&file.items, &seeded),
            None => self.take_items(&file.items, code),
        }
    }

    fn take_items(&mut self, items: &[Item], code: &str) {
        for item in items {
            match item {
                Item::Macro(call) if call.ident.is_none() => {
                    self.take_macro(call, with_comments(code, span(item)))
                }
                Item::Mod(module) if holds_tests(module) => {
                    let start = self.pieces.len();
                    self.take_items(module.content.as_ref().map_or(&[], |(_, items)| items), code);
                    for predicate in
                        attrs::cfgs(&module.attrs).filter(|it| text::words(it).all(|word| word != "test"))
                    {
                        self.pieces[start..].iter_mut().for_each(|piece| piece.require(&predicate));
                    }
                    self.close_scope(start);
                }
                _ => self.pieces.extend(Piece::of(item, &with_comments(code, span(item)))),
            }
        }
    }

    /// A crate's own macro that makes a test takes its name first. Whether it does, the harness will tell.
    fn take_macro(&mut self, call: &syn::ItemMacro, code: String) {
        let words = Vec::from_iter(call.mac.tokens.clone().into_iter().map(|token| token.to_string()));
        let test = |name: &String| Piece { kind: PieceKind::Test, name: name.clone(), code: code.clone() };
        let function = words.windows(2).find(|pair| pair[0] == "fn");
        match (&words[..], function) {
            ([name, next, ..], _)
                if name.starts_with(char::is_lowercase) && text::is_one_of(next, ", : =") =>
            {
                self.pieces.push(test(name))
            }
            (_, Some(pair)) if declared_by(&call.mac).is_empty() => {
                let reason = format!(
                    "it stands inside `{}!`, and cannot be judged by itself",
                    last_name(&call.mac.path)
                );
                self.unusable.push((test(&pair[1]), reason));
            }
            _ => self.pieces.extend(Piece::of(&call.clone().into(), &code)),
        }
    }

    /// The pieces from `start` on had a module or a block to themselves, and now join the others.
    fn close_scope(&mut self, start: usize) {
        let mut own = self.pieces.split_off(start);
        let defines = |piece: &&Piece| {
            piece.kind == PieceKind::Helper
                && syn::parse_str(&piece.code).ok().as_ref().and_then(defined_name).is_some()
        };
        // A type is another one if any of its impls is.
        let clashing = |own: &[Piece]| {
            let differs = |piece: &&Piece| piece.kind == PieceKind::Helper && !self.pieces.contains(piece);
            let is_defined_in = |pieces: &[Piece], name: &str| {
                pieces.iter().any(|piece| piece.name == name && defines(&piece))
            };
            let mut names = own.iter().filter(differs).map(|piece| piece.name.clone());
            names.find(|name| is_defined_in(own, name) && is_defined_in(&self.pieces, name))
        };
        while let Some(name) = clashing(&own) {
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
            if (starts_test(line) && chunk.contains("fn ") && !calls_a_macro(&chunk))
                || chunk.len() > MAX_ITEM_BYTES
            {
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
                self.take_file(&file, &std::mem::take(&mut chunk));
            }
        }
        let unbalanced = chunk.parse::<proc_macro2::TokenStream>().is_err();
        let is_cut = closed == Closed::No
            || (closed == Closed::Unfenced && unbalanced && chunk.lines().any(starts_test));
        self.cut_short |= is_cut;
        if is_cut {
            self.unusable
                .extend(test_in(&chunk).map(|test| (test, "the reply was cut off in it".to_owned())));
        } else {
            self.give_up_on(&chunk);
        }
    }

    fn give_up_on(&mut self, chunk: &str) {
        if let (Some(test), Err(error)) = (test_in(chunk), parse_file(chunk)) {
            let errors = format!("error: `{}` is not valid Rust: {error}", test.name);
            self.malformed.push((test, errors));
        }
    }
}

fn holds_tests(module: &syn::ItemMod) -> bool {
    attrs::is_test_code(&module.attrs)
        || identifiers(module).any(|word| text::is_one_of(&word, "test rstest test_case"))
}

/// For text that does not parse.
fn test_in(chunk: &str) -> Option<Piece> {
    let name = chunk.split("fn ").nth(1)?.split(|c: char| !c.is_alphanumeric() && c != '_').next()?;
    let test = Piece { kind: PieceKind::Test, name: name.to_owned(), code: text::clip(chunk.trim(), 20_000) };
    (chunk.lines().any(starts_test) && !name.is_empty()).then_some(test)
}

fn calls_a_macro(code: &str) -> bool {
    let rest = code.trim_start().trim_start_matches(|c: char| c.is_alphanumeric() || c == '_');
    rest.strip_prefix('!').is_some_and(|arguments| arguments.trim_start().starts_with(['(', '{']))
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
        || calls_a_macro(line)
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
