//! Everything that a verdict rests on, as hashes.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::hasher::FileHasher;
use super::outline::Outline;
use super::{calendar, named};
use crate::judge::Options;
use crate::mutate::MutantSet;
use crate::project::inventory::Entry;
use crate::project::{CargoConfig, Source, Workspace, is_rust};
use crate::sys;
use crate::text;

const SCRIPT_BYTES: u64 = 64 << 10;
/// The variables that differ from one shell or CI job to the next. One that ends in `_` stands for all that start so.
/// Each counts only where a source file or a script of the project names it.
const PASSING: &str = "PWD OLDPWD SHLVL COLUMNS LINES WINDOWID STY TMUX TMUX_ TERM_SESSION_ SSH_ XDG_SESSION_ DBUS_ \
    VSCODE_ INVOCATION_ID JOURNAL_STREAM SYSTEMD_EXEC_ GITHUB_ RUNNER_ ACTIONS_ INPUT_ CI_ CRUCIBLE_";

/// What changes when the system's packages do: those of dpkg, apk, rpm and pacman. Tests use their libraries and data.
const PACKAGE_LISTS: [&str; 5] = [
    "/var/lib/dpkg/status",
    "/lib/apk/db/installed",
    "/var/lib/rpm/rpmdb.sqlite",
    "/var/lib/rpm/Packages",
    "/var/log/pacman.log",
];

/// A function, by its file and its place among the bodies there.
pub type FunctionKey = (String, usize);

#[derive(Clone, Serialize, Deserialize)]
pub struct Inputs {
    /// This program, the compiler, cargo's configuration, the flags and the environment.
    pub settings: String,
    /// All in the workspace but its Rust files, ignored files too, the paths and programs that those name, the
    /// other programs on PATH, the system's packages, and the date if they ask for it.
    data: String,
    sources: BTreeMap<String, String>,
    /// The outline of each mutated file.
    outlines: BTreeMap<String, Outline>,
}

impl Inputs {
    /// `cache` is our own folder, which may lie in the project.
    pub fn of(set: &MutantSet, options: Options, cache: &Path, hasher: &FileHasher) -> Result<Self> {
        let workspace = &set.workspace;
        let mut texts: BTreeMap<_, _> = set
            .modules
            .iter()
            .map(|module| (module.source.path.clone(), module.source.text.clone()))
            .collect();
        let (mut data, mut scripts) = (String::new(), String::new());
        for entry in workspace.inventory().iter().filter(|entry| !entry.path.starts_with(cache)) {
            sys::check_interrupt()?;
            let path = entry.path.strip_prefix(&workspace.root)?.to_string_lossy();
            if entry.stamp.kind.is_file()
                && is_rust(&entry.path)
                && let Ok(text) = fs::read_to_string(&entry.path)
            {
                texts.entry(path.into_owned()).or_insert(text);
                continue;
            }
            data += &format!("{path:?} {}\n", hasher.entry(entry));
            scripts.extend(is_script(&path, entry).then(|| fs::read_to_string(&entry.path).ok()).flatten());
            let behind_link = entry.stamp.kind.is_symlink().then(|| entry.path.canonicalize().ok()).flatten();
            data.extend(
                behind_link
                    .filter(|real| !real.starts_with(&workspace.root))
                    .map(|real| hasher.outside(&real)),
            );
        }
        let outside = named::paths(&texts, workspace, cache)
            .into_iter()
            .chain(named::programs(&texts))
            .chain(named::absent_neighbours(&texts, &workspace.root))
            .chain(PACKAGE_LISTS.map(PathBuf::from));
        data.extend(outside.map(|path| format!("{path:?} {}\n", hasher.outside(&path))));
        data += &named::installed_programs(&workspace.root).to_string();
        if texts.values().any(|text| calendar::is_read_by(text)) {
            data += &calendar::today();
        }
        Ok(Self {
            settings: settings(set, options, &texts, &scripts)?,
            data: text::sha256(data),
            sources: texts.iter().map(|(path, text)| (path.clone(), text::sha256(text))).collect(),
            outlines: set
                .mutated()
                .map(|(_, module)| (module.source.path.clone(), Outline::of(&module.source)))
                .collect(),
        })
    }

    /// The functions whose bodies have changed. Returns None if anything else has.
    pub fn edited_since(&self, earlier: &Self, workspace: &Workspace) -> Option<BTreeSet<FunctionKey>> {
        if (&self.settings, &self.data) != (&earlier.settings, &earlier.data)
            || !self.sources.keys().eq(earlier.sources.keys())
        {
            return None;
        }
        let mut edited = BTreeSet::new();
        for (path, _) in self.sources.iter().filter(|(path, hash)| earlier.sources[*path] != **hash) {
            let read = || {
                Some(Outline::of(
                    &Source::parse(path, fs::read_to_string(workspace.root.join(path)).ok()?).ok()?,
                ))
            };
            let (then, now) = (earlier.outlines.get(path)?, self.outlines.get(path).cloned().or_else(read)?);
            edited.extend(now.edited_since(then)?.into_iter().map(|place| (path.clone(), place)));
        }
        Some(edited)
    }
}

/// One that a test may start. Those in hidden folders, such as `.github`, are the CI's own.
fn is_script(path: &str, entry: &Entry) -> bool {
    let end = entry.path.extension().unwrap_or_default().to_string_lossy();
    let is_executable = entry.stamp.mode & 0o100 != 0;
    (is_executable || text::is_one_of(&end, "sh bash py js rb pl"))
        && entry.stamp.kind.is_file()
        && entry.stamp.len <= SCRIPT_BYTES
        && !path.split('/').any(|name| name.starts_with('.') || name == "node_modules")
}

fn settings(
    set: &MutantSet,
    options: Options,
    sources: &BTreeMap<String, String>,
    scripts: &str,
) -> Result<String> {
    let is_passing = |name: &str| {
        let is_quoted = |words: &str| sources.values().any(|text| text.contains(&format!("\"{words}")));
        // A name may be put together, as by `format!("INPUT_{key}")`.
        let is_named = |start: &str| {
            scripts.contains(name)
                || [format!("{name}\""), format!("{start}\""), format!("{start}{{")]
                    .iter()
                    .any(|it| is_quoted(it))
        };
        let is_it = |it: &&str| name == *it || (it.ends_with('_') && name.starts_with(it));
        name == "_" || PASSING.split_whitespace().find(is_it).is_some_and(|start| !is_named(start))
    };
    let environment: BTreeMap<_, _> =
        std::env::vars_os().filter(|(name, _)| !is_passing(&name.to_string_lossy())).collect();
    let configuration =
        Vec::from_iter(CargoConfig::files(&set.workspace.dir).iter().map(|file| fs::read(file).ok()));
    let program = fs::metadata(crate::sys::own_program()?)?;
    Ok(text::sha256(format!(
        "{:?}",
        (
            (
                env!("CARGO_PKG_VERSION"),
                program.len(),
                humantime::format_rfc3339_seconds(program.modified()?).to_string()
            ),
            (set.workspace.compiler(), configuration, environment),
            (&set.suite, set.suite.sandbox.protection(), set.manifest_folder(), options.engine, options.jobs),
        )
    )))
}
