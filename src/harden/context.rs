//! What a model is shown of the crate.

use std::collections::BTreeSet;

use serde::Serialize;
use syn::visit::Visit;
use syn::{ImplItem, Item, Visibility};

use super::blind::{Shown, signatures};
use super::piece::{PieceKind, defined_name};
use super::place::{self, Place};
use crate::mutant::attrs;
use crate::mutant::source::{Source, bare_span, identifiers, span, type_name};
use crate::referee::{Scope, Sight};
use crate::text::{self, Span};

/// A longer module is shown as an outline, and its functions go with the batches.
const WHOLE_MODULE: usize = 60_000;
const RELATED: usize = 22_000;
const EXISTING_TESTS: usize = 8_000;

#[derive(Serialize)]
pub struct Context {
    crate_name: String,
    edition: &'static str,
    rust_version: Option<String>,
    no_std: bool,
    features: BTreeSet<String>,
    dependencies: BTreeSet<String>,
    module: String,
    module_path: String,
    source: String,
    pub outlined: bool,
    related: Vec<Excerpt>,
    place: String,
    place_kind: Sight,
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
    pub fn new(scope: &Scope, place: &Place) -> Self {
        let source = &scope.source;
        let tests = attrs::test_spans(&source.syntax);
        let whole = without(&source.text, 0..source.text.len(), tests.iter().map(|span| (span.clone(), "")));
        let outlined = whole.len() > WHOLE_MODULE;
        let usable = scope.package.dependencies.iter().filter(|dependency| {
            !dependency.optional && dependency.kind != cargo_metadata::DependencyKind::Build
        });
        let items = source.production_items();
        Self {
            crate_name: scope.crate_name(),
            edition: scope.module.target.edition.as_str(),
            rust_version: scope.package.rust_version.as_ref().map(ToString::to_string),
            no_std: scope.lacks_std(),
            features: scope.features(&scope.suite),
            dependencies: usable
                .map(|dependency| dependency.rename.as_ref().unwrap_or(&dependency.name).replace('-', "_"))
                .collect(),
            module: source.path.clone(),
            module_path: place.module_path(scope),
            source: if outlined {
                text::clip(
                    &items.map(|item| outline(source, item, true)).collect::<Vec<_>>().join("\n"),
                    WHOLE_MODULE,
                )
            } else {
                whole
            },
            outlined,
            related: related(scope),
            place: place.path.clone(),
            place_kind: place.sight,
            existing: existing_tests(scope, place),
        }
    }

    /// With signatures and docs in the place of all code but the tests'.
    pub fn blind(scope: &Scope, place: &Place) -> Self {
        let outline = |source| text::clip(&signatures(source, Shown::All), WHOLE_MODULE);
        let seeing = Self::new(scope, place);
        let (siblings, mut room) = (siblings(scope), Room(RELATED));
        let related =
            siblings.iter().filter(|source| seeing.related.iter().any(|excerpt| excerpt.path == source.path));
        let related = related.map(|source| Excerpt { path: source.path.clone(), code: outline(source) });
        Self {
            source: format!(
                "// Bodies and values are withheld: go by the signatures and the docs.\n\n{}",
                outline(&scope.source)
            ),
            outlined: false,
            related: related.filter(|excerpt| room.takes(&excerpt.code)).collect(),
            ..seeing
        }
    }
}

/// The public signatures and docs of each file of the module's crate, by module path, while there is room. The module's come first.
pub fn public_api(scope: &Scope) -> Vec<Excerpt> {
    let mut files: Vec<_> =
        scope.files.iter().filter(|file| file.target == scope.module.target && !file.test_only).collect();
    files.sort_by_key(|file| (file.file != scope.module.file, !file.public));
    let excerpt = |file: &crate::referee::ModuleFile| {
        let code = text::clip(&signatures(&place::read(scope, &file.file)?, Shown::Public), WHOLE_MODULE);
        Some(Excerpt { path: [vec![scope.crate_name()], file.path.clone()].concat().join("::"), code })
    };
    let mut room = Room(2 * WHOLE_MODULE);
    let excerpts = files.into_iter().filter_map(excerpt).filter(|excerpt| !excerpt.code.is_empty());
    excerpts.filter(|excerpt| room.takes(&excerpt.code)).collect()
}

/// The names by which a test would get at the module: its own, and those of its callers.
pub fn entry_points(scope: &Scope) -> BTreeSet<String> {
    let own = exported(&scope.source);
    let callers = siblings(scope)
        .iter()
        .flat_map(|source| {
            functions(source)
                .into_iter()
                .filter(|function| function.calls(&own))
                .map(|function| function.name)
        })
        .collect::<Vec<_>>();
    let common = ["new", "default", "from", "fmt", "main"];
    own.into_iter().chain(callers).filter(|name| !common.contains(&name.as_str())).collect()
}

fn exported(source: &Source) -> BTreeSet<String> {
    let visible = source.syntax.items.iter().filter(|item| source.text[bare_span(item)].starts_with("pub"));
    visible.filter_map(defined_name).collect()
}

fn siblings(scope: &Scope) -> Vec<Source> {
    scope.siblings().filter_map(|file| place::read(scope, &file.file)).collect()
}

struct Function {
    name: String,
    /// The head of its `impl`.
    owner: Option<Span>,
    span: Span,
    uses: BTreeSet<String>,
}

impl Function {
    fn calls(&self, names: &BTreeSet<String>) -> bool {
        !self.uses.is_disjoint(names)
    }
}

fn functions(source: &Source) -> Vec<Function> {
    let function = |name: &syn::Ident, owner, span, body: &syn::Block| Function {
        name: name.to_string(),
        owner,
        span,
        uses: identifiers(body).collect(),
    };
    let mut found = Vec::new();
    for item in source.production_items() {
        match item {
            Item::Fn(free) => found.push(function(&free.sig.ident, None, span(item), &free.block)),
            Item::Impl(block) => {
                let head = span(&block.impl_token).start..block.brace_token.span.open().byte_range().end;
                found.extend(block.items.iter().filter_map(|member| match member {
                    ImplItem::Fn(method) => {
                        Some(function(&method.sig.ident, Some(head.clone()), span(method), &method.block))
                    }
                    _ => None,
                }));
            }
            _ => {}
        }
    }
    found
}

/// From the crate's other files, most useful first: what the root exports, who calls the module,
/// and the types, constants and functions that it uses.
fn related(scope: &Scope) -> Vec<Excerpt> {
    let (siblings, own) = (siblings(scope), exported(&scope.source));
    let items = scope.source.production_items();
    let mut used: BTreeSet<_> = items.flat_map(identifiers).collect();
    for name in scope.source.syntax.items.iter().filter_map(defined_name) {
        used.remove(&name);
    }

    let mut found: Vec<(u8, usize, usize, String)> = Vec::new();
    for (file, source) in siblings.iter().enumerate() {
        for caller in functions(source).into_iter().filter(|function| function.calls(&own)) {
            let code = &source.text[text::line_start(&source.text, caller.span.start)..caller.span.end];
            let code =
                caller.owner.map_or(code.to_owned(), |head| format!("{}\n{code}\n}}", &source.text[head]));
            found.push((if code.len() < 2500 { 1 } else { 4 }, file, caller.span.start, code));
        }
        for item in source.production_items() {
            let rank = match item {
                Item::Use(syn::ItemUse { vis: Visibility::Public(_), .. })
                    if identifiers(item)
                        .any(|name| own.contains(&name) || scope.module.path.contains(&name)) =>
                {
                    0
                }
                Item::Mod(_) => continue,
                Item::Impl(block)
                    if used.contains(&type_name(&block.self_ty))
                        || own.contains(&type_name(&block.self_ty)) =>
                {
                    3
                }
                _ if defined_name(item).is_some_and(|name| used.contains(&name)) => 2,
                _ => continue,
            };
            found.push((rank, file, span(item).start, outline(source, item, false)));
        }
    }
    found.sort();
    let mut room = Room(RELATED);
    found.retain(|(.., code)| room.takes(code));
    found.sort_by_key(|(_, file, at, _)| (*file, *at));
    let excerpt = |parts: &[(u8, usize, usize, String)]| Excerpt {
        path: siblings[parts[0].1].path.clone(),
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

/// Imports and helpers in full, then whole tests while there is room, then their names.
fn existing_tests(scope: &Scope, place: &Place) -> String {
    let mut parts: Vec<_> = place
        .existing
        .iter()
        .filter(|piece| piece.kind != PieceKind::Test)
        .map(|piece| text::clip(&piece.code, 2000))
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
    for module in place.existing.iter().filter(|piece| piece.code.ends_with(&format!("mod {};", piece.name)))
    {
        let folder = scope.workspace.root.join(&place.path).with_file_name(&module.name);
        let source = [folder.with_extension("rs"), folder.join("mod.rs")]
            .iter()
            .find_map(|file| place::read(scope, file));
        parts
            .extend(source.map(|source| format!("\n// {}\n{}", source.path, text::clip(&source.text, 3000))));
    }
    parts.join("\n")
}
