//! Carries a stored run over an edit to the sources. No verdict comes along: the mutants are judged again, and the
//! rounds are played again from their stored replies.

use std::rc::Rc;

use anyhow::Result;

use crate::error::refuse;
use crate::harden::Saved;
use crate::mutate::{Basis, Module, MutantSet};
use crate::project::source::items::File;
use crate::project::{Workspace, is_rust};
use crate::run::meta;
use crate::run::plan::sha256_of;
use crate::store::{self, Layout, Meta, Part, Round, RunFolder, Sources, Standing};

/// Makes the run one of today's sources, or refuses and leaves it as it is. `edit` says what has changed.
pub fn take_in(mut meta: Meta, folder: &RunFolder, workspace: &Rc<Workspace>, edit: &str) -> Result<Meta> {
    let (modules, parts): (Vec<_>, Vec<_>) = meta.judged_parts(folder).into_iter().unzip();
    let has_changed = |file: &String| !meta.is_unchanged(&workspace.root, file);
    // Its tests may be in the tree by now, where they would make each stored reply look useless.
    let mut patched =
        folder.result().into_iter().filter(|it| it.patch.is_some()).flat_map(|it| it.each_module());
    if let Some(place) = patched.find_map(|module| module.place.filter(has_changed)) {
        refuse!(
            "{place} has changed since this run made its patch, so the run cannot go on. `crucible apply` still adds its tests; after that, harden again for what is left."
        );
    }
    let set = meta::mutants(&meta, Rc::clone(workspace), &parts, &[]).ok();
    let Some(set) = set.filter(|set| has_the_same_mutants(&meta, folder, set)) else {
        refuse!(
            "{} since this run began, and with it what the run is about.\n\
             Undo the change, or give the run's first command again with `--replay {}`: that takes the replies which are there, and asks only for the rest.",
            modules
                .into_iter()
                .find(has_changed)
                .map_or(edit.to_owned(), |module| format!("{module} has changed")),
            folder.path().display()
        );
    };
    let unjudged = code_outside(&meta, &set);
    meta.layout.iter_mut().for_each(|layout| leave_out(layout, &unjudged));

    // The hashes go last, so that a process which is killed on the way leaves the edit to be found again.
    for own in parts.iter().chain([folder]) {
        own.discard(store::RESULT)?;
        own.discard(store::PATCH)?;
    }
    for part in parts.iter().filter(|part| part.file(store::STATE).exists()) {
        if let Saved { settings, state: Some(mut state) } = part.read(store::STATE)? {
            state.is_outdated = true;
            state.rounds = state.rounds.into_iter().filter_map(Round::void).collect();
            state.save(&settings, part)?;
        }
    }
    meta::renew(meta, &set, folder, &parts)
}

fn has_the_same_mutants(meta: &Meta, folder: &RunFolder, set: &MutantSet) -> bool {
    if meta.layout.as_ref().is_some_and(|layout| layout.shard.is_some()) {
        // All shards must have the same sources.
        return meta::first_edit(meta, &set.workspace, &[]).is_none();
    }
    let ids = Vec::from_iter(set.modules.iter().flat_map(Module::ids));
    let has_same_ids = match &meta.layout {
        Some(layout) => layout.mutants_sha256 == sha256_of(&ids),
        None => (folder.read::<Saved>(store::STATE))
            .is_ok_and(|saved| saved.state.is_none_or(|state| state.ids[..state.first_defect()] == ids)),
    };
    let sources: Sources = folder.read(store::SOURCES).unwrap_or_default();
    let code = |text: &String| File::parse("", text.clone(), false).ok().map(|file| file.production);
    let ids_tell = |module: &Module| match &module.source {
        source if meta.is_unchanged(&set.workspace.root, &source.path) => true,
        // Another tool's mutants are placed by line and column.
        _ if module.listed.is_some() => false,
        // The ids that a diff has left say nothing of new code.
        source => !module.is_narrowed || sources.get(&source.path).and_then(code) == code(&source.text),
    };
    has_same_ids && set.modules.iter().all(ids_tell)
}

/// The new or changed files that have mutants, and that the run does not judge.
fn code_outside(meta: &Meta, set: &MutantSet) -> Vec<String> {
    let workspace = &set.workspace;
    let files = set.inputs().into_iter().filter(|file| is_rust(file));
    let changed = files.filter(|file| !meta.is_unchanged(&workspace.root, &workspace.relative(file)));
    let modules = changed.flat_map(|file| Module::of(workspace, &file, set.suite.clone(), Basis::default()));
    let paths = modules.map(|module| module.source.path);
    paths.filter(|path| set.modules.iter().all(|module| module.source.path != *path)).collect()
}

/// A run that found its own modules might have taken these too, so its result names them beside the score.
fn leave_out(layout: &mut Layout, files: &[String]) {
    let has_found_its_own = layout.whole_workspace || layout.in_diff || !layout.globs.is_empty();
    for file in files.iter().filter(|_| has_found_its_own) {
        let standing = Standing::Unmutated(format!("{file} was edited after the run began"));
        layout.parts.retain(|part| part.module != *file);
        layout.parts.push(Part { module: file.clone(), fail_under: None, is_implied: true, standing });
    }
}
