//! What a model is shown of the crate.

use std::collections::BTreeSet;

use serde::Serialize;
use syn::visit::Visit;
use syn::{ImplItem, Item, Visibility};

use super::signatures::{Shown, signatures};
use super::tools::Tools;
use crate::harden::patch::piece::PieceKind;
use crate::harden::patch::place;
use crate::harden::patch::place::Place;
use crate::harden::patch::related::{Part, Related, Tie};
use crate::mutate::Module;
use crate::project::Access;
use crate::project::source::{Source, attrs, span};
use crate::text;
use crate::text::Span;

/// A longer module is shown as an outline, and its functions go with the batches.
const WHOLE_MODULE: usize = 60_000;
const RELATED: usize = 22_000;
const EXISTING_TESTS: usize = 8_000;
const EXISTING_HELPERS: usize = 16_000;

#[derive(Serialize)]
pub struct Context {
    crate_name: String,
    edition: &'static str,
    rust_version: Option<String>,
    no_std: bool,
    features: BTreeSet<String>,
    #[serde(flatten)]
    tools: Tools,
    module: String,
    module_path: String,
    source: String,
    pub outlined: bool,
    related: Vec<Excerpt>,
    place: String,
    place_kind: Access,
    existing: String,
}

#[derive(Serialize)]
pub struct Excerpt {
    path: String,
    code: String,
}

/// The bytes that are left for a part of the prompt.
struct Room(usize);

impl Room {
    /// False if it does not fit, though something shorter still may.
    fn takes(&mut self, code: &str) -> bool {
        self.0.checked_sub(code.len()).map(|left| self.0 = left).is_some()
    }
}

impl Context {
    pub fn new(module: &Module, place: &Place) -> Self {
        let source = &module.source;
        let tests = attrs::test_spans(&source.syntax);
        let whole = without(&source.text, 0..source.text.len(), tests.iter().map(|span| (span.clone(), "")));
        let outlined = whole.len() > WHOLE_MODULE;
        let items = source.production_items();
        Self {
            crate_name: module.crate_name(),
            edition: module.in_crate.target.edition.as_str(),
            rust_version: module.package.rust_version.as_ref().map(ToString::to_string),
            no_std: module.lacks_std(),
            features: module.features(&module.suite),
            tools: Tools::of(module),
            module: source.path.clone(),
            module_path: place.module_path(module),
            source: if outlined {
                text::clip(
                    &items.map(|item| outline(source, item, true)).collect::<Vec<_>>().join("\n"),
                    WHOLE_MODULE,
                )
            } else {
                whole
            },
            outlined,
            related: related(module),
            place: place.path.clone(),
            place_kind: place.access,
            existing: existing_tests(module, place),
        }
    }

    /// With signatures and docs in the place of all code but the tests'.
    pub fn blind(module: &Module, place: &Place) -> Self {
        let outline = |source: &Source| text::clip(&signatures(source, Shown::All), WHOLE_MODULE);
        let seeing = Self::new(module, place);
        let mut room = Room(RELATED);
        let related = seeing
            .related
            .iter()
            .filter_map(|excerpt| place::read(module, &module.workspace.root.join(&excerpt.path)));
        let related = related.map(|source| Excerpt { code: outline(&source), path: source.path });
        Self {
            source: format!(
                "// Bodies and values are withheld: go by the signatures and the docs.\n\n{}",
                outline(&module.source)
            ),
            outlined: false,
            related: related.filter(|excerpt| room.takes(&excerpt.code)).collect(),
            ..seeing
        }
    }
}

/// The public signatures and docs of each file of the module's crate, by module path, while there is room. The module's come first.
pub fn public_api(module: &Module) -> Vec<Excerpt> {
    let mut files: Vec<_> =
        module.files.iter().filter(|file| file.target == module.in_crate.target && !file.test_only).collect();
    files.sort_by_key(|file| (file.file != module.in_crate.file, !file.public));
    let excerpt = |file: &crate::project::ModuleFile| {
        let code = text::clip(&signatures(&place::read(module, &file.file)?, Shown::Public), WHOLE_MODULE);
        Some(Excerpt { path: [vec![module.crate_name()], file.path.clone()].concat().join("::"), code })
    };
    let mut room = Room(2 * WHOLE_MODULE);
    let excerpts = files.into_iter().filter_map(excerpt).filter(|excerpt| !excerpt.code.is_empty());
    excerpts.filter(|excerpt| room.takes(&excerpt.code)).collect()
}

/// As many of the related parts as fit, by file.
fn related(module: &Module) -> Vec<Excerpt> {
    let related = Related::to(module);
    let source = |file: usize| &related.files[file].1;
    let shown = |(tie, file, at, part)| match part {
        Part::Item(item) => (tie, file, at, outline(source(file), item, false)),
        Part::Caller(caller) => (tie, file, at, caller.code),
    };
    let (mut found, mut room) = (Vec::from_iter(related.parts(module).into_iter().map(shown)), Room(RELATED));
    found.sort();
    found.retain(|(.., code)| room.takes(code));
    found.sort_by_key(|(_, file, at, _)| (*file, *at));
    let excerpt = |parts: &[(Tie, usize, usize, String)]| Excerpt {
        path: source(parts[0].1).path.clone(),
        code: parts.iter().map(|(.., code)| code.as_str()).collect::<Vec<_>>().join("\n\n"),
    };
    found.chunk_by(|a, b| a.1 == b.1).map(excerpt).collect()
}

/// An item without function bodies, and with only the first paragraph of each doc comment.
fn outline(source: &Source, item: &Item, private_too: bool) -> String {
    struct Cuts(Vec<(Span, &'static str)>);
    impl Visit<'_> for Cuts {
        fn visit_block(&mut self, body: &syn::Block) {
            self.0.push((span(body), "{ … }"));
        }
    }
    let mut cuts = Cuts(Vec::new());
    cuts.visit_item(item);
    if let Item::Impl(block @ syn::ItemImpl { trait_: None, .. }) = item {
        let hidden = block.items.iter().filter(|member| {
            !private_too && matches!(member, ImplItem::Fn(method) if method.vis == Visibility::Inherited)
        });
        cuts.0.extend(hidden.map(|member| (span(member), "")));
    }
    let mut in_first_paragraph = true;
    let code = without(&source.text, span(item), cuts.0);
    let lines = code.lines().filter(|line| {
        let doc = line.trim_start().strip_prefix("///");
        in_first_paragraph = doc.is_none_or(|doc| in_first_paragraph && !doc.trim().is_empty());
        in_first_paragraph && !line.trim().is_empty()
    });
    lines.collect::<Vec<_>>().join("\n")
}

fn without<'a>(text: &str, part: Span, cuts: impl IntoIterator<Item = (Span, &'a str)>) -> String {
    let cuts = cuts.into_iter().map(|(cut, filler)| (cut.start - part.start..cut.end - part.start, filler));
    text::splice(&text[part.clone()], cuts).trim_start_matches('\u{feff}').trim_end().to_owned()
}

/// Imports and helpers, then whole tests, each while there is room; then the names of the other tests.
fn existing_tests(module: &Module, place: &Place) -> String {
    let mut for_helpers = Room(EXISTING_HELPERS);
    let mut parts: Vec<_> = place
        .existing
        .iter()
        .filter(|piece| piece.kind != PieceKind::Test)
        .map(|piece| text::clip(&piece.code, 2000))
        .filter(|code| for_helpers.takes(code))
        .collect();
    let mut room = Room(EXISTING_TESTS);
    let mut unshown = Vec::new();
    for test in place.existing.iter().filter(|piece| piece.kind == PieceKind::Test) {
        if test.code.len() < EXISTING_TESTS / 3 && room.takes(&test.code) {
            parts.push(format!("\n{}", test.code));
        } else {
            unshown.push(test.name.as_str());
        }
    }
    if !unshown.is_empty() {
        parts.push(format!("\n// Not shown: {}", text::clip(&unshown.join(", "), 4000)));
    }
    // Helpers in `tests/common` and the like are modules of the test's file.
    for declared in place.existing.iter().filter(|piece| piece.declares_module()) {
        let folder = module.workspace.root.join(&place.path).with_file_name(&declared.name);
        let source = [folder.with_extension("rs"), folder.join("mod.rs")]
            .iter()
            .find_map(|file| place::read(module, file))
            .filter(|source| !source.syntax.items.iter().any(|item| attrs::marks_test(&attrs::of(item))));
        let code = source.map(|source| format!("\n// {}\n{}", source.path, text::clip(&source.text, 3000)));
        parts.extend(code.filter(|code| for_helpers.takes(code)));
    }
    parts.join("\n")
}
