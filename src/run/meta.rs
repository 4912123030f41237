//! Writes down what a run is about, and finds that again in a later process.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::Path;
use std::rc::Rc;
use std::time::SystemTime;

use anyhow::Result;

use super::{Job, Plan};
use crate::error::refuse;
use crate::judge::Engine;
use crate::mutate::{Basis, Generation, List, Module, MutantSet};
use crate::project::inventory::{self, Entry};
use crate::project::{Addition, Suite, Workspace, is_saved_result};
use crate::store::{self, Meta, Report, Roles, RunFolder, Sources};
use crate::{sys, text};

/// The fields of `meta.json` that depend only on the workspace.
pub fn of_workspace(workspace: &Workspace, suite: &Suite, engine: Engine, roles: Roles) -> Meta {
    let git = |args: &[&str]| Some(sys::git(&workspace.root, args).ok()?.ok()?.trim().to_owned());
    Meta {
        format: store::FORMAT,
        tool_version: env!("CARGO_PKG_VERSION").to_owned(),
        started_at: humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
        workspace: workspace.root.clone(),
        dir: workspace.relative(&workspace.dir).into(),
        repo_prefix: git(&["rev-parse", "--show-prefix"]).unwrap_or_default(),
        module: String::new(),
        package: String::new(),
        only: None,
        layout: None,
        head_sha: git(&["rev-parse", "HEAD"]),
        uncommitted: git(&["status", "--porcelain", "."]).map(|changes| !changes.is_empty()),
        source_hashes: BTreeMap::new(),
        other_files_sha256: None,
        toolchain: workspace.compiler().and_then(|version| version.lines().next()).map(str::to_owned),
        engine,
        mutant_set: Generation::default(),
        sandbox: suite.sandbox.protection(),
        suite: suite.clone(),
        roles,
    }
}

/// `meta` with the names of these modules, and the hashes of all that their verdicts rest on.
pub fn covering(meta: &Meta, set: &MutantSet) -> Meta {
    let hash = |file: &_| Some((set.workspace.relative(file), store::hash_file(file)?));
    let mut source_hashes: BTreeMap<_, _> = set.inputs().iter().map(AsRef::as_ref).filter_map(hash).collect();
    source_hashes.extend(set.modules.iter().map(own_hash));
    let modules: Vec<_> = set.modules.iter().map(|module| module.source.path.as_str()).collect();
    let packages: BTreeSet<_> = set.modules.iter().map(|module| module.package.name.as_str()).collect();
    Meta {
        module: modules.join(", "),
        package: Vec::from_iter(packages).join(", "),
        source_hashes,
        ..meta.clone()
    }
}

/// Whether the fixtures, the lock file and all else that tests may read are as the run found them, but for the files in `patched`.
pub(super) fn has_the_same_other_files(
    meta: &Meta,
    root: &Path,
    folder: &RunFolder,
    patched: &[&str],
) -> bool {
    meta.other_files_sha256.as_ref().is_none_or(|hash| *hash == hash_other_files(meta, root, folder, patched))
}

/// A file goes by its size if it is too large to be worth reading, and by its stamp if git ignores it. The runs beside
/// `folder` do not count, nor does a saved result, or an ignored byproduct that no source names. Ignored folders may be
/// huge, so they count only for a run with roles, whose verdicts `resume` and `apply` build on.
fn hash_other_files(meta: &Meta, root: &Path, folder: &RunFolder, patched: &[&str]) -> String {
    let takes_ignored_folders = meta.roles.has_any();
    let quoted = quoted_names(meta, root);
    let (mut left_out, ignored): (HashSet<_>, HashSet<_>) =
        inventory::ignored_by_git(root).into_iter().partition(|path| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            name == "target"
                || (is_byproduct(&name) && !quoted.contains(&*name))
                || (!takes_ignored_folders && path.is_dir())
        });
    left_out.extend(folder.path().parent().map(Path::to_owned));
    left_out.extend(patched.iter().map(|file| root.join(file)));
    let line = |entry: Entry| {
        let path = entry.path.strip_prefix(root).ok()?.to_string_lossy();
        let file = entry.path.metadata().ok();
        let size = file.filter(|file| file.is_file() && !meta.source_hashes.contains_key(&*path))?.len();
        let is_in_ignored_folder = entry.path.ancestors().skip(1).any(|outer| ignored.contains(outer));
        if !is_in_ignored_folder && is_saved_result(&entry.path, size) {
            return None;
        }
        Some(if is_in_ignored_folder || ignored.contains(&entry.path) {
            format!("{path} {}\n", sys::fingerprint(entry.stamp))
        } else {
            format!("{path} {size} {:?}\n", (size < 1 << 20).then(|| store::hash_file(&entry.path)))
        })
    };
    text::sha256(String::from_iter(inventory::list(root, &left_out).into_iter().filter_map(line)))
}

/// The parts of the paths that the run's sources may spell.
pub(super) fn quoted_names(meta: &Meta, root: &Path) -> HashSet<String> {
    let sources = meta.source_hashes.keys().flat_map(|file| std::fs::read_to_string(root.join(file)));
    sources.flat_map(|text| Vec::from_iter(text.split(['"', '/']).map(str::to_owned))).collect()
}

/// A log, a draft, a report, or an editor's own file or folder.
fn is_byproduct(name: &str) -> bool {
    let end = name.rsplit_once('.').map_or("", |(_, end)| end);
    text::is_one_of(end, "log md html svg sarif tmp bak orig swp idea vscode DS_Store") || name.ends_with('~')
}

fn own_hash(module: &Module) -> (String, String) {
    (module.source.path.clone(), text::sha256(&module.source.text))
}

/// Makes the run's folder and those of its parts. `more` adds to it before it gets its name.
pub(super) fn create_folder(
    job: &Job,
    plan: &Plan,
    engine: Engine,
    roles: Roles,
    more: impl FnOnce(&RunFolder) -> Result<()>,
) -> Result<RunFolder> {
    let (set, root) = (&plan.set, &plan.set.workspace.root);
    let mutant_set = set.modules.first().map_or(Generation::default(), |module| module.generation);
    let meta = Meta { mutant_set, ..of_workspace(&set.workspace, &set.suite, engine, roles) };
    RunFolder::create(root, job.runs_dir, &plan.layout.title(), |folder| {
        let layout = Some(plan.layout.clone()).filter(|_| !plan.is_one_module());
        let mut whole = Meta { layout, ..covering(&meta, set) };
        // Only `verify` asks what has changed since a `score`, and for a clean commit git can tell it.
        let is_needed = whole.roles.has_any() || whole.clean_commit().is_none();
        whole.other_files_sha256 = is_needed.then(|| hash_other_files(&whole, root, folder, &[]));
        whole.save(folder, root)?;
        folder.write_receipt(&[])?;
        for work in plan.work() {
            let (module, own) = (work.module, folder.part(work.folder));
            if !plan.is_one_module() {
                let about = Meta {
                    module: module.source.path.clone(),
                    package: module.package.name.to_string(),
                    only: module.is_narrowed.then(|| module.ids()),
                    source_hashes: [own_hash(module)].into(),
                    ..meta.placed_in(&own, root)
                };
                own.write_quickly(store::META, &store::json(&about)?)?;
                own.write_quickly(store::RECEIPT, "")?;
            }
            if let Some(listed) = &module.listed {
                own.write_quickly(
                    store::LIST,
                    &store::json(&List([(module.source.path.clone(), listed.clone())].into()))?,
                )?;
            }
        }
        folder.write(store::SOURCES, &sources(set))?;
        more(folder)
    })
}

/// Stores a run in `dir` that ended before its mutants were chosen.
pub fn save_refusal(job: &Job, dir: &Path, error: &anyhow::Error) -> Result<()> {
    let workspace = Workspace::load(dir)?;
    let meta = of_workspace(&workspace, &Suite::default(), Engine::Auto, Roles::default());
    let fill = |folder: &RunFolder| {
        meta.save(folder, &workspace.root)?;
        folder.write_receipt(&[])?;
        folder.write(store::RESULT, &Report::failed(error, None))
    };
    RunFolder::create(&workspace.root, job.runs_dir, "refused", fill).map(drop)
}

/// The workspace, if its sources are still those of the run, but for the files in `patched`.
pub(super) fn unchanged_workspace(
    meta: &Meta,
    folder: &RunFolder,
    patched: &[&str],
    advice: &str,
) -> Result<Rc<Workspace>> {
    let workspace = Workspace::load(&meta.workspace_root(folder)?.join(&meta.dir))?;
    if let Some(edit) = first_edit(meta, &workspace, patched) {
        refuse!("{edit} since this run began, so its verdicts no longer hold.\n{advice}");
    }
    Ok(Rc::new(workspace))
}

/// Such as "src/a.rs has changed". The files in `patched` do not count.
pub(super) fn first_edit(meta: &Meta, workspace: &Workspace, patched: &[&str]) -> Option<String> {
    let counts = |file: &&String| !patched.contains(&file.as_str());
    let changed =
        meta.source_hashes.keys().filter(counts).find(|file| !meta.is_unchanged(&workspace.root, file));
    // cargo finds a new file in `tests/` with no change to any other.
    let files = Vec::from_iter(
        workspace.sources_of(&meta.suite.packages).iter().map(|file| workspace.relative(file)),
    );
    let is_new_test = |file: &&String| {
        file.split('/').any(|part| part == "tests") && !meta.source_hashes.contains_key(*file)
    };
    let new = || files.iter().filter(counts).find(is_new_test).map(|file| format!("{file} is new"));
    changed.map(|file| format!("{file} has changed")).or_else(new)
}

/// Writes down today's sources for a run and its `parts`, which are those of `set`.
pub(super) fn renew(meta: Meta, set: &MutantSet, folder: &RunFolder, parts: &[RunFolder]) -> Result<Meta> {
    let Meta { head_sha, uncommitted, toolchain, .. } =
        of_workspace(&set.workspace, &set.suite, meta.engine, Roles::default());
    let mut whole = covering(&Meta { head_sha, uncommitted, toolchain, ..meta }, set);
    whole.other_files_sha256 = Some(hash_other_files(&whole, &set.workspace.root, folder, &[]));
    for (part, module) in parts.iter().zip(&set.modules).filter(|_| whole.layout.is_some()) {
        let own: Meta = part.read(store::META)?;
        let (head_sha, uncommitted) = (whole.head_sha.clone(), whole.uncommitted);
        part.write(
            store::META,
            &Meta { head_sha, uncommitted, source_hashes: [own_hash(module)].into(), ..own },
        )?;
    }
    folder.write(store::SOURCES, &sources(set))?;
    folder.write(store::META, &whole)?;
    Ok(whole)
}

fn sources(set: &MutantSet) -> Sources {
    set.mutated()
        .map(|(_, module)| (module.source.path.clone(), sys::secrets::mask(&module.source.text)))
        .collect()
}

/// The mutants of some parts of a run, as they were judged. The sandbox is that of `meta`: no part can widen it.
/// `applied` are the additions that the project already holds.
pub(super) fn mutants(
    meta: &Meta,
    workspace: Rc<Workspace>,
    parts: &[RunFolder],
    applied: &[&Addition],
) -> Result<MutantSet> {
    let module = |part: &RunFolder| {
        let (own, list): (Meta, _) = (part.read(store::META)?, part.list()?);
        let suite = Suite { sandbox: meta.suite.sandbox.clone(), ..own.suite };
        let basis = Basis {
            list: list.as_ref(),
            unpatched: applied,
            is_unmutated: false,
            generation: own.mutant_set,
        };
        let mut module = Module::of(&workspace, &workspace.root.join(&own.module), suite, basis)?;
        if let Some(only) = own.only.map(BTreeSet::from_iter) {
            module.narrow(|mutant| only.contains(&mutant.id));
        }
        Ok(module)
    };
    let modules = parts.iter().map(module).collect::<Result<_>>()?;
    Ok(MutantSet::new(workspace, meta.suite.clone(), modules))
}
