//! Which modules a run is about, and which of their mutants.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Result;

use super::Changes;
use crate::error::{Barren, Interrupted, Usage, refuse, usage};
use crate::mutant::{List, MutantId};
use crate::receipt::{self, Layout, Meta, Part, RunFolder, Shard, Standing};
use crate::referee::{self, Basis, Named, Scope, Suite, Workspace};
use crate::text;

/// A `--module`, or an entry of `[[critical]]`.
pub struct Wanted {
    pub name: String,
    pub fail_under: Option<f64>,
}

pub struct Request {
    /// With none, the files of the list, or else of the diff.
    pub modules: Vec<Wanted>,
    pub suite: Suite,
    pub list: Option<List>,
    pub changes: Option<Changes>,
    pub shard: Option<Shard>,
}

pub struct Plan {
    pub(super) workspace: Rc<Workspace>,
    pub(super) suite: Suite,
    pub(super) layout: Layout,
    /// One that other shards judge has no mutants here.
    pub(super) in_all_shards: Vec<Scope>,
}

/// A file to judge, or why a name leads to none.
struct Found {
    name: String,
    file: Result<PathBuf>,
    fail_under: Option<f64>,
    /// Only a glob or the diff led to it.
    is_implied: bool,
    /// By its path or its module path.
    is_named: bool,
}

impl Plan {
    pub fn new(workspace: impl Into<Rc<Workspace>>, request: &Request) -> Result<Self> {
        let (workspace, changes) = (workspace.into(), request.changes.as_ref());
        let mut plan = Self {
            suite: request.suite.clone(),
            layout: Layout { in_diff: changes.is_some(), shard: request.shard, ..Layout::default() },
            in_all_shards: Vec::new(),
            workspace,
        };
        for found in files(&plan.workspace, request, &mut plan.layout)? {
            plan.add(found, request)?;
        }
        for file in changes.iter().flat_map(|changes| changes.files()) {
            let module = plan.workspace.relative(file);
            if plan.layout.parts.iter().all(|part| part.module != module) {
                let standing =
                    Standing::Skipped(format!("{module} has changed, but is not among the modules to judge"));
                plan.layout.parts.push(Part { module, fail_under: None, is_implied: true, standing });
            }
        }
        if plan.layout.is_one_module() {
            match &mut plan.layout.parts[0].standing {
                Standing::Judged(folder) => folder.clear(),
                Standing::Skipped(reason) | Standing::Refused(reason) => refuse!("{reason}"),
            }
            plan.layout.parts[0].is_implied = false;
        }

        let ids: Vec<_> = plan.in_all_shards.iter().flat_map(Scope::ids).collect();
        plan.layout.mutants_sha256 = sha256_of(&ids);
        if let Some(shard) = request.shard {
            let (share, mut numbers) = (shard.share(ids.len()), 0..);
            for scope in &mut plan.in_all_shards {
                scope.narrow(|_| numbers.next().is_some_and(|number| share.contains(&number)));
            }
        }
        Ok(plan)
    }

    fn add(
        &mut self,
        Found { name, file, fail_under, is_implied, .. }: Found,
        request: &Request,
    ) -> Result<()> {
        let basis = Basis { list: request.list.as_ref(), unpatched: &[], is_unmutated: false };
        let scope = file.and_then(|file| Scope::of(&self.workspace, &file, request.suite.clone(), basis));
        let standing = match scope {
            Ok(mut scope) => {
                request.changes.iter().for_each(|changes| changes.narrow(&mut scope));
                let stem = scope.module.file.file_stem().unwrap_or_default().to_string_lossy();
                let folder = format!("parts/{}-{stem}", self.in_all_shards.len() + 1);
                if scope.mutants.is_empty() {
                    Standing::Skipped(format!("{name} has no mutant on a changed line"))
                } else {
                    self.in_all_shards.push(scope);
                    Standing::Judged(folder.into())
                }
            }
            Err(error) if error.is::<Usage>() || error.is::<Interrupted>() => return Err(error),
            Err(error) if error.is::<Barren>() && is_implied => Standing::Skipped(cause_of(&error)),
            Err(error) if fail_under.is_some() => Standing::Refused(
                format!("{error:#}").replace("as --module", "in its [[critical]] entry of crucible.toml"),
            ),
            Err(error) => Standing::Refused(format!("{error:#}")),
        };
        self.layout.parts.push(Part { module: name, fail_under, is_implied, standing });
        Ok(())
    }

    /// That of a run which was begun earlier. Its parts cannot widen the sandbox.
    pub(super) fn stored(meta: &Meta, folder: &RunFolder, workspace: Rc<Workspace>) -> Result<Self> {
        let mut in_all_shards = Vec::new();
        for (_, part) in meta.judged_parts(folder) {
            let mut own: Meta = part.read(receipt::META)?;
            own.suite.leeway = meta.suite.leeway.clone();
            let scope = own.scope(&workspace, &part, &[])?;
            meta.require_no_new_test(&scope, &[])?;
            in_all_shards.push(scope);
        }
        let only = Part {
            module: meta.module.clone(),
            fail_under: None,
            is_implied: false,
            standing: Standing::Judged(PathBuf::new()),
        };
        let alone = Layout { parts: vec![only], ..Layout::default() };
        Ok(Self {
            workspace,
            suite: meta.suite.clone(),
            layout: meta.layout.clone().unwrap_or(alone),
            in_all_shards,
        })
    }

    pub fn is_one_module(&self) -> bool {
        self.layout.is_one_module()
    }

    /// Those that this run judges.
    pub(super) fn scopes(&self) -> impl Iterator<Item = &Scope> {
        self.in_all_shards.iter().filter(|scope| !scope.mutants.is_empty())
    }

    /// A part's scope and the name of its folder, if this run judges it.
    pub(super) fn work_of<'p>(&self, part: &'p Part) -> Option<(&Scope, &'p Path)> {
        let Standing::Judged(folder) = &part.standing else { return None };
        Some((self.scopes().find(|scope| scope.source.path == part.module)?, folder))
    }
}

pub(super) fn sha256_of(ids: &[MutantId]) -> String {
    text::sha256(ids.iter().flat_map(|id| [&id.0, "\n"]).collect::<String>())
}

/// A refusal without its advice, which is for someone who named the file.
pub(super) fn cause_of(refusal: &anyhow::Error) -> String {
    refusal.to_string().split(". ").next().unwrap_or_default().to_owned()
}

/// Each once, in the order in which they were named. The layout gains the globs.
fn files(workspace: &Workspace, request: &Request, layout: &mut Layout) -> Result<Vec<Found>> {
    let packages = &request.suite.packages;
    let at = |file: &Path, fail_under, is_implied| Found {
        name: workspace.relative(file),
        file: Ok(file.to_owned()),
        fail_under,
        is_implied,
        is_named: false,
    };
    let listed = request.list.iter().flat_map(|list| list.0.keys()).filter(|_| request.modules.is_empty());
    let listed: Vec<_> = listed.map(|name| Wanted { name: name.clone(), fail_under: None }).collect();
    let mut all = Vec::new();
    for Wanted { name, fail_under } in request.modules.iter().chain(&listed) {
        match referee::find(workspace, name, packages) {
            Ok(Named::One(file)) => all.push(Found { is_named: true, ..at(&file, *fail_under, false) }),
            Ok(Named::All(files)) => {
                layout
                    .globs
                    .insert(name.clone(), files.iter().map(|file| workspace.relative(file)).collect());
                let is_implied = files.len() > 1 || request.changes.is_some();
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
    match (&request.changes, &request.list) {
        _ if !all.is_empty() => {}
        (Some(changes), None) => {
            let is_chosen = |file: &&Path| {
                let owner = workspace.owner(file);
                owner.is_some_and(|owner| packages.is_empty() || packages.contains(&owner.name))
            };
            all.extend(changes.files().filter(is_chosen).map(|file| at(file, None, true)));
        }
        (_, Some(_)) => refuse!("the list holds no mutants. Make it again, for a file with function bodies."),
        (None, None) => usage!(
            "name the module with --module, for example --module src/lib.rs, or list it in crucible.toml (see `crucible init`)"
        ),
    }

    let is_touched = |found: &Found| {
        (request.changes.as_ref().zip(found.file.as_ref().ok()))
            .is_none_or(|(changes, file)| changes.files().any(|changed| changed == file))
    };
    let mut distinct: Vec<Found> = Vec::new();
    for found in all.into_iter().filter(is_touched) {
        // An entry that names a file beats a glob; among equals, the higher floor holds.
        let rank = |found: &Found| (found.is_named, found.fail_under, !found.is_implied);
        match distinct.iter_mut().find(|known| known.name == found.name) {
            Some(known) if rank(&found) > rank(known) => *known = found,
            Some(_) => {}
            None => distinct.push(found),
        }
    }
    Ok(distinct)
}
