//! Which files a run is about.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{Changes, Only};
use crate::error::{refuse, usage};
use crate::mutate::{Generation, List};
use crate::project::{self, Given, Named, PathPattern, Suite, Workspace};
use crate::store::Shard;

/// A `--module`, or an entry of `[[critical]]`.
#[derive(Clone)]
pub struct Wanted {
    pub name: String,
    pub fail_under: Option<f64>,
}

#[derive(Default)]
pub struct Request {
    /// With none, the files of the list, or else of the diff, or else of the members that `cargo test` takes.
    pub modules: Vec<Wanted>,
    /// Every file of every member is taken besides.
    pub all_members: bool,
    /// Patterns of files to leave out.
    pub exclude: Vec<String>,
    pub suite: Suite,
    pub list: Option<List>,
    pub generation: Generation,
    pub changes: Option<Changes>,
    pub shard: Option<Shard>,
    pub only: Option<Only>,
}

/// A file to judge, or why a name leads to none.
pub struct Found {
    pub name: String,
    pub file: Result<PathBuf>,
    pub fail_under: Option<f64>,
    /// Only a glob, the diff or the walk of the workspace led to it.
    pub is_implied: bool,
    /// By its path or its module path.
    is_named: bool,
}

pub struct Selection {
    /// Each once, in the order in which they were named.
    pub files: Vec<Found>,
    /// The files that each glob fits.
    pub globs: BTreeMap<String, Vec<String>>,
}

impl Request {
    pub fn takes_whole_workspace(&self) -> bool {
        self.walks_the_members() && self.only.is_none()
    }

    fn walks_the_members(&self) -> bool {
        (self.all_members || self.modules.is_empty()) && self.list.is_none() && self.changes.is_none()
    }

    pub fn select(&self, workspace: &Workspace) -> Result<Selection> {
        let packages = &self.suite.packages;
        packages.iter().try_for_each(|name| workspace.package(name).map(drop))?;
        let at = |file: &Path, fail_under, is_implied| Found {
            name: workspace.relative(file),
            file: Ok(file.to_owned()),
            fail_under,
            is_implied,
            is_named: false,
        };
        let listed = self.list.iter().flat_map(|list| list.0.keys()).filter(|_| self.modules.is_empty());
        let listed: Vec<_> = listed.map(|name| Wanted { name: name.clone(), fail_under: None }).collect();
        let (mut all, mut globs) = (Vec::new(), BTreeMap::new());
        for Wanted { name, fail_under } in self.modules.iter().chain(&listed) {
            let given = if fail_under.is_some() { Given::InConfig } else { Given::AsFlag };
            match project::find_given(workspace, name, packages, given) {
                Ok(Named::One(file)) => all.push(Found { is_named: true, ..at(&file, *fail_under, false) }),
                Ok(Named::All { files, .. }) => {
                    globs.insert(name.clone(), files.iter().map(|file| workspace.relative(file)).collect());
                    let is_implied = files.len() > 1 || self.changes.is_some();
                    all.extend(files.iter().map(|file| at(file, *fail_under, is_implied)));
                }
                Err(error) => all.push(Found {
                    name: name.clone(),
                    file: Err(error),
                    fail_under: *fail_under,
                    is_implied: false,
                    is_named: true,
                }),
            }
        }
        match (&self.changes, &self.list) {
            (_, Some(_)) if all.is_empty() => {
                refuse!("the list holds no mutants. Make it again, for a file with function bodies.")
            }
            (Some(changes), None) if self.all_members || self.modules.is_empty() => {
                let is_chosen = |file: &&Path| {
                    workspace
                        .owner(file)
                        .is_some_and(|owner| packages.is_empty() || packages.contains(&owner.name))
                };
                all.extend(changes.files().filter(is_chosen).map(|file| at(file, None, true)));
            }
            _ if self.walks_the_members() => {
                all.extend(self.member_files(workspace).iter().map(|file| at(file, None, true)))
            }
            _ => {}
        }

        let patterns = self
            .exclude
            .iter()
            .map(|pattern| PathPattern::excluding(workspace, pattern))
            .collect::<Result<Vec<_>>>()?;
        let had_files = !all.is_empty();
        all.retain(|found| !patterns.iter().any(|pattern| pattern.fits(&found.name)));
        if had_files && all.is_empty() && self.changes.is_none() {
            usage!("--exclude leaves no file to judge; give a narrower pattern");
        }
        let is_touched = |found: &Found| {
            (self.changes.as_ref().zip(found.file.as_ref().ok()))
                .is_none_or(|(changes, file)| changes.files().any(|changed| changed == file))
        };
        Ok(Selection { files: distinct(all.into_iter().filter(is_touched)), globs })
    }

    /// The modules of the chosen members' libraries and binaries, in the order of their paths.
    fn member_files(&self, workspace: &Workspace) -> Vec<PathBuf> {
        let members = workspace.packages.iter().filter(|package| match &self.suite.packages[..] {
            [] => self.all_members || self.only.is_some() || workspace.default_members.contains(&package.id),
            named => named.contains(&package.name),
        });
        let modules = members.flat_map(|package| self.generation.files_of(workspace, package).to_vec());
        let own = modules.filter(|module| !module.test_only && module.file.starts_with(&workspace.root));
        let mut files: Vec<_> = own.map(|module| module.file).collect();
        files.sort();
        files
    }
}

/// An entry that names a file beats a glob; among equals, the higher floor holds.
fn distinct(all: impl Iterator<Item = Found>) -> Vec<Found> {
    let rank = |found: &Found| (found.is_named, found.fail_under, !found.is_implied);
    let (mut files, mut places) = (Vec::<Found>::new(), HashMap::new());
    for found in all {
        let place = *places.entry(found.name.clone()).or_insert(files.len());
        match files.get_mut(place) {
            Some(known) if rank(&found) > rank(known) => *known = found,
            Some(_) => {}
            None => files.push(found),
        }
    }
    files
}
