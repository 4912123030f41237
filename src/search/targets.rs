//! What the search takes from the module before it starts: where to put sites, and which words to use.

use std::collections::{BTreeSet, HashSet};

use super::api::Api;
use super::hunt::Target;
use super::hunt::inputs::words::Words;
use crate::mutate::{Host, Module, Mutant, Operator, WrittenIn};
use crate::project::source::identifiers;
use crate::text;

pub fn target(module: &Module, api: &Api, index: usize) -> Target {
    let (mutant, code) = (&module.mutants[index], &module.source.text);
    let line = &code[text::line_start(code, mutant.span.start)..text::line_end(code, mutant.span.start)];
    // A line by itself seldom has its brackets closed.
    let line = format!("{line} {}", mutant.replacement).replace(['{', '}'], " ");
    let words = [Words::in_code(&line), Words::in_code(&code[mutant.item.span.clone()])];
    let mut target = Target::new(index, words, api.functions_at(mutant.span.start).collect());
    target.loses_an_error = mutant.operator == Operator::SwallowedError;
    target
}

/// The survivors, and one detected mutant for each other site.
pub fn with_sites(
    module: &Module,
    survivors: &[usize],
    detected: &[usize],
    drivers: &str,
) -> BTreeSet<usize> {
    let mutant = |index: &usize| &module.mutants[*index];
    let mut hosts: HashSet<_> = survivors.iter().map(|index| &mutant(index).host).collect();
    // A site takes the `const` from its function, which may cost a pass of the compiler. A twin is a second copy to compile.
    let is_cheap = |index: &&usize| {
        let is_free = mutant(index).item.const_keyword.is_none() && !mutant(index).host.is_twin();
        is_free || survivors.iter().any(|other| mutant(other).item == mutant(index).item)
    };
    let others = detected.iter().filter(is_cheap).filter(|index| hosts.insert(&mutant(index).host));
    // The drivers may name a constant themselves, where no switch would reach it. They call nothing that a macro declares.
    let has_site = |index: &usize| {
        let Mutant { host, item, .. } = mutant(index);
        let is_bypassed = matches!(host, Host::Constant(constant) if constant.is_named_in(drivers));
        *host != Host::OwnBuild && !is_bypassed && item.written_in == WrittenIn::File
    };
    survivors.iter().chain(others).copied().filter(has_site).collect()
}

/// How often a hash map calls these is a matter of chance, which must not steer the search.
pub fn is_hash_driven(api: &Api, mutant: &Mutant) -> bool {
    ["::eq", "::hash", "::borrow", "::from_ref"].iter().any(|name| mutant.item.name.ends_with(name))
        && api.mentions(&["HashMap", "HashSet", "RandomState"])
}

/// Whether one mutant could leave something behind that the next would find.
pub fn needs_isolation(module: &Module, api: &Api) -> bool {
    has_lazy_statics(api)
        || module.source.production_items().any(|item| identifiers(item).any(|word| word == "unsafe"))
}

pub fn has_lazy_statics(api: &Api) -> bool {
    api.mentions(&["OnceLock", "OnceCell", "LazyLock", "Lazy", "Once", "lazy_static", "thread_local"])
}

pub fn module_words(module: &Module) -> Words {
    Words::in_code(
        &module.source.production_items().map(|item| module.source.of(item)).collect::<Vec<_>>().join("\n"),
    )
}

/// The package's files that hold no password, with the module's first, since the list of their words is cut.
pub fn package_texts(module: &Module) -> Vec<String> {
    let folder = crate::project::folder(&module.package);
    let mut files: Vec<_> = module
        .workspace
        .sources_of(&module.suite.packages)
        .into_iter()
        .filter(|file| file.starts_with(&folder) && !file.ends_with("Cargo.toml"))
        .collect();
    files.retain(|file| !module.workspace.learn_secrets().contains_key(&module.workspace.relative(file)));
    files.sort_by_key(|file| (*file != module.in_crate.file, !file.starts_with(folder.join("tests"))));
    files
        .iter()
        .chain([&folder.join("README.md")])
        .filter_map(|file| std::fs::read_to_string(file).ok())
        .collect()
}
