//! Finds the spot for new tests within one file: its top level, a module of tests, or a new module.

use std::collections::BTreeSet;
use std::path::Path;

use syn::Item;

use super::{Layout, Place, pieces_of};
use crate::build::Targets;
use crate::harden::patch::piece::{defined_name, free_name};
use crate::mutate::Module;
use crate::project::source::{Source, attrs, span};
use crate::project::{Access, is_library};
use crate::text;

pub fn own_targets(module: &Module) -> Targets {
    let target = &module.in_crate.target;
    if is_library(target) { Targets::Library } else { Targets::Binary(target.name.clone()) }
}

pub fn new_file(module: &Module, file: &Path) -> Place {
    let (path, targets) = (module.workspace.relative(file), Targets::Integration(stem(file)));
    Place {
        path,
        original: None,
        access: Access::Outside,
        targets,
        layout: Layout::TopLevel,
        at: 0,
        imports_at: None,
        existing: Vec::new(),
    }
}

pub fn top_level(source: &Source, access: Access, targets: Targets) -> Place {
    among(source, &source.syntax.items, access, targets, Layout::TopLevel, source.text.len())
}

/// In a file of tests: at its top level, unless all its tests are in a module.
pub fn among_tests(source: &Source, access: Access, targets: Targets) -> Place {
    let has_own = source.syntax.items.iter().any(|item| attrs::marks_test(&attrs::of(item)));
    let inner = test_module(source, access, targets.clone(), |_| !has_own);
    inner.filter(Place::has_tests).unwrap_or_else(|| top_level(source, access, targets))
}

pub fn new_module(module: &Module, source: &Source, access: Access) -> Place {
    let taken: BTreeSet<_> = source.syntax.items.iter().filter_map(defined_name).collect();
    let name = if taken.contains("tests") {
        free_name("more_tests", |name| taken.contains(name))
    } else {
        "tests".to_owned()
    };
    among(source, &[], access, own_targets(module), Layout::NewModule(name), source.text.len())
}

pub fn existing_module(module: &Module, source: &Source, access: Access) -> Option<Place> {
    test_module(source, access, own_targets(module), attrs::is_test_code)
}

/// The plainest `mod` whose attributes fit, if its closing brace stands alone so that lines can go before it.
fn test_module(
    source: &Source,
    access: Access,
    targets: Targets,
    fits: impl Fn(&[syn::Attribute]) -> bool,
) -> Option<Place> {
    let modules = source.syntax.items.iter().filter_map(|item| match item {
        Item::Mod(inner) if fits(&inner.attrs) => Some((inner, inner.content.as_ref()?)),
        _ => None,
    });
    let usable = modules.filter_map(|(inner, (_, items))| {
        let name = inner.ident.to_string();
        let holds_tests =
            name.contains("test") || items.iter().any(|item| attrs::marks_test(&attrs::of(item)));
        let brace = span(inner).end - 1;
        let at = text::line_start(&source.text, brace);
        let rank = (attrs::cfgs(&inner.attrs).any(|cfg| cfg != "test"), !name.starts_with("test"));
        (holds_tests && source.text[at..brace].trim().is_empty()).then_some((rank, items, at))
    });
    let (_, items, at) = usable.min_by_key(|(rank, ..)| *rank)?;
    Some(among(source, items, access, targets, Layout::InModule, at))
}

fn among(
    source: &Source,
    items: &[Item],
    access: Access,
    targets: Targets,
    layout: Layout,
    at: usize,
) -> Place {
    let text = &source.text;
    let last_import = items
        .iter()
        .take_while(|item| !matches!(item, Item::Fn(_)))
        .filter(|item| matches!(item, Item::Use(_) | Item::ExternCrate(_)))
        .last();
    let imports_at = last_import
        .map(|item| (span(item).end, text::line_end(text, span(item).end)))
        .filter(|&(end, next)| text[end..next].trim().is_empty() && next < at);
    let existing = items.iter().flat_map(|item| pieces_of(source, item)).collect();
    Place {
        path: source.path.clone(),
        original: Some(text.clone()),
        access,
        targets,
        layout,
        at,
        imports_at: imports_at.map(|(_, next)| next),
        existing,
    }
}

pub fn stem(file: &Path) -> String {
    file.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}
