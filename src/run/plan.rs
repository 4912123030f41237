//! A run's mutants, and the part of its result that each module gets.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Result;
use cargo_metadata::Package;

use super::selection::{Found, Selection};
use super::{Only, Request, meta};
use crate::error::{Interrupted, NothingToJudge, Usage, refuse};
use crate::mutate::{Basis, Module, MutantId, MutantSet};
use crate::project::{Suite, Workspace};
use crate::store::{Earlier, Layout, Meta, PARTS, Part, RunFolder, Standing};
use crate::text;

/// The most mutants that one run judges.
const MAX_MUTANTS: usize = 100_000;

pub struct Plan {
    pub set: MutantSet,
    pub(super) layout: Layout,
}

/// A module that this run judges.
#[derive(Clone, Copy)]
pub(super) struct Work<'p> {
    pub part: &'p Part,
    /// In the set.
    pub number: usize,
    pub module: &'p Module,
    /// From the run's folder.
    pub folder: &'p Path,
}

impl Plan {
    pub fn new(workspace: impl Into<Rc<Workspace>>, request: &Request) -> Result<Self> {
        let (workspace, changes) = (workspace.into(), request.changes.as_ref());
        let Selection { files, globs } = request.select(&workspace)?;
        let whole_workspace = request.takes_whole_workspace();
        let mut layout = Layout {
            globs,
            whole_workspace,
            in_diff: changes.is_some(),
            weakened_tests: changes.map(|changes| changes.weakened_tests.clone()).unwrap_or_default(),
            has_ratchet: changes.is_some_and(|changes| changes.has_ratchet),
            shard: request.shard,
            chosen: request.only.as_ref().map(Only::kind),
            ..Layout::default()
        };
        // A member with no mutant still has tests, and turns features of the others' dependencies on.
        let owners = files.iter().filter_map(|found| workspace.owner(found.file.as_ref().ok()?));
        let members = Vec::from_iter(owners.filter(|_| whole_workspace).map(|owner| owner.name.to_string()));
        let mut modules = Vec::new();
        let is_alone = files.len() == 1 && !layout.is_partial();
        for Found { name, file, fail_under, is_implied, .. } in files {
            let basis =
                Basis { list: request.list.as_ref(), generation: request.generation, ..Basis::default() };
            let standing =
                match file.and_then(|file| Module::of(&workspace, &file, request.suite.clone(), basis)) {
                    Ok(mut module) => {
                        layout
                            .unchanged
                            .extend(changes.into_iter().flat_map(|changes| changes.narrow(&mut module)));
                        let stem = module.in_crate.file.file_stem().unwrap_or_default().to_string_lossy();
                        let folder = format!("{PARTS}/{}-{stem}", modules.len() + 1);
                        if module.mutants.is_empty() {
                            Standing::Skipped(format!("{name} has no mutant on a changed line"))
                        } else {
                            modules.push(module);
                            Standing::Judged(if is_alone { PathBuf::new() } else { folder.into() })
                        }
                    }
                    Err(error) if error.is::<Usage>() || error.is::<Interrupted>() => return Err(error),
                    Err(error) if is_alone => refuse!("{error:#}"),
                    Err(error) => match error.downcast_ref::<NothingToJudge>() {
                        Some(nothing) if is_implied && nothing.has_logic => {
                            Standing::Unmutated(nothing.cause.clone())
                        }
                        Some(nothing) if is_implied => Standing::Skipped(nothing.cause.clone()),
                        _ => Standing::Refused(format!("{error:#}")),
                    },
                };
            layout.parts.push(Part {
                module: name,
                fail_under,
                is_implied: is_implied && !is_alone,
                standing,
            });
        }
        for module in changes.iter().flat_map(|changes| changes.files()).map(|file| workspace.relative(file))
        {
            if layout.parts.iter().all(|part| part.module != module) {
                let standing =
                    Standing::Skipped(format!("{module} has changed, but is not among the modules to judge"));
                layout.parts.push(Part { module, fail_under: None, is_implied: true, standing });
            }
        }

        if let Some(only) = &request.only {
            only.narrow(&mut modules, &mut layout.parts)?;
        }
        let ids: Vec<_> = modules.iter().flat_map(Module::ids).collect();
        layout.mutants_sha256 = sha256_of(&ids);
        if let Some(shard) = request.shard {
            let (share, mut numbers) = (shard.share(ids.len()), 0..);
            for module in &mut modules {
                module.narrow(|_| numbers.next().is_some_and(|number| share.contains(&number)));
            }
        }
        let mut suite = Suite { implied_packages: whole_workspace, ..request.suite.clone() };
        if suite.packages.is_empty() && !workspace.peer_config()?.chooses_packages() {
            suite.packages = members;
        }
        let takes_the_default = whole_workspace && !request.all_members && request.suite.packages.is_empty();
        let is_unchosen =
            |member: &&Package| takes_the_default && !workspace.default_members.contains(&member.id);
        layout.unchosen_members = (workspace.packages.iter().filter(is_unchosen))
            .map(|member| workspace.relative(member.manifest_path.as_std_path()))
            .collect();
        Ok(Self { set: MutantSet::new(workspace, suite, modules), layout })
    }

    /// The plan of a run that was begun earlier.
    pub(super) fn stored(meta: &Meta, folder: &RunFolder, workspace: Rc<Workspace>) -> Result<Self> {
        let only = Part {
            module: meta.module.clone(),
            fail_under: None,
            is_implied: false,
            standing: Standing::Judged(PathBuf::new()),
        };
        let layout = meta.layout.clone().unwrap_or(Layout { parts: vec![only], ..Layout::default() });
        let parts = Vec::from_iter(meta.judged_parts(folder).into_iter().map(|(_, part)| part));
        Ok(Self { set: meta::mutants(meta, workspace, &parts, &[])?, layout })
    }

    /// For a plan whose mutants are to be built. Any number can be listed.
    pub fn within_limit(self) -> Result<Self> {
        let mutants = self.set.refs().count();
        if mutants > MAX_MUTANTS {
            let shards = (mutants * self.layout.shard.map_or(1, |shard| shard.count as usize))
                .div_ceil(MAX_MUTANTS / 2);
            refuse!(
                "this run has {mutants} mutants, and one run takes at most {MAX_MUTANTS}.\n\
                 Run it in shards, from --shard 0/{shards} on, and join those with `crucible merge`; or narrow it with --module or --in-diff."
            );
        }
        Ok(self)
    }

    /// A diff has only some of the mutants, so the files of the earlier run's survivors are read to see which are gone.
    pub fn prepare_comparison(&self, earlier: &mut Earlier) {
        let is_of_a_diff = |first: &&Module| self.layout.in_diff && first.listed.is_none();
        let Some(first) = self.set.modules.first().filter(is_of_a_diff) else { return };
        let (workspace, basis) =
            (&self.set.workspace, Basis { generation: first.generation, ..Basis::default() });
        earlier.mark_gone(|path| {
            let file = workspace.root.join(path);
            match Module::of(workspace, &file, self.set.suite.clone(), basis) {
                Ok(module) => Some(module.ids().into_iter().collect()),
                Err(error) => (!file.exists() || error.is::<NothingToJudge>()).then(BTreeSet::new),
            }
        });
    }

    pub fn is_one_module(&self) -> bool {
        self.layout.is_one_module()
    }

    pub fn takes_whole_workspace(&self) -> bool {
        self.layout.whole_workspace
    }

    /// Returns None for a part that needs no build, or that other shards judge.
    pub(super) fn work_of<'p>(&'p self, part: &'p Part) -> Option<Work<'p>> {
        let Standing::Judged(folder) = &part.standing else { return None };
        let (number, module) = self.set.mutated().find(|(_, module)| module.source.path == part.module)?;
        Some(Work { part, number, module, folder })
    }

    pub(super) fn work(&self) -> impl Iterator<Item = Work<'_>> {
        self.layout.parts.iter().filter_map(|part| self.work_of(part))
    }
}

pub(super) fn sha256_of(ids: &[MutantId]) -> String {
    text::sha256(ids.iter().flat_map(|id| [&id.0, "\n"]).collect::<String>())
}
