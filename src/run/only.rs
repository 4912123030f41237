//! `--mutant` and `--survivors`: narrows a run to the mutants that are asked about.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;

use crate::error::{refuse, usage};
use crate::mutate::{Module, MutantId};
use crate::store::{Chosen, MutantReport, Part, RunFolder, Standing};

pub enum Only {
    /// As they were typed.
    Ids(Vec<String>),
    Survivors(Vec<MutantReport>),
}

impl Only {
    /// The survivors of the latest run below `runs` that judged mutants. A run of chosen ids counts only if
    /// there is no other.
    /// What only that run's new tests kill is among them, since the tree may not have those tests.
    pub fn survivors_in(runs: &Path) -> Result<Self> {
        let judged = || RunFolder::finished(runs).map(|(_, run)| run).filter(|run| !run.mutants.is_empty());
        let last = judged().find(|run| run.scope.chosen != Some(Chosen::Ids)).or_else(|| judged().next());
        match last {
            Some(run) => Ok(Self::Survivors(
                run.ordinary().filter(|it| it.baseline_status.is_survivor()).cloned().collect(),
            )),
            None => usage!(
                "{} holds no run with survivors to judge again. Run `crucible score` first.",
                runs.display()
            ),
        }
    }

    pub(super) fn kind(&self) -> Chosen {
        match self {
            Self::Ids(_) => Chosen::Ids,
            Self::Survivors(_) => Chosen::Survivors,
        }
    }

    /// A file that cannot be read stays in the run, and fails it, if the user named it or it had a survivor.
    pub(super) fn narrow(&self, modules: &mut Vec<Module>, parts: &mut Vec<Part>) -> Result<()> {
        let planted = Vec::from_iter(modules.iter().flat_map(Module::ids));
        let (ids, files): (BTreeSet<_>, BTreeSet<_>) = match self {
            Self::Survivors(all) => all.iter().map(|it| (&it.id, &it.file)).unzip(),
            Self::Ids(typed) => {
                let meant = |typed: &String| {
                    MutantId::meant_by(typed, &planted)?.map_or_else(|| unknown(typed, parts), Ok)
                };
                (typed.iter().map(meant).collect::<Result<_>>()?, BTreeSet::new())
            }
        };
        modules.iter_mut().for_each(|module| module.narrow(|mutant| ids.contains(&mutant.id)));
        modules.retain(|module| !module.mutants.is_empty());
        parts.retain(|part| match part.standing {
            Standing::Refused(_) => !part.is_implied || files.contains(&part.module),
            _ => modules.iter().any(|module| module.source.path == part.module),
        });
        Ok(())
    }
}

/// The error for an id that fits no mutant of these parts.
pub(super) fn unknown<T>(typed: &str, parts: &[Part]) -> Result<T> {
    for part in parts {
        if let Standing::Refused(why) = &part.standing {
            refuse!(
                "no mutant has the id `{typed}`, but it may lie in {}, which has none: {why}",
                part.module
            );
        }
    }
    usage!(
        "no mutant of today's code has the id `{typed}`. Give at least four digits of one that `crucible list` shows; an id changes with the code that it mutates. An Adversary's defect can be judged only within its run."
    )
}
