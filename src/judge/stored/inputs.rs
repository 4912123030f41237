//! Everything that a verdict rests on, as hashes.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::calendar;
use super::outline::Outline;
use crate::judge::Options;
use crate::mutate::MutantSet;
use crate::project::inventory::{self, Entry};
use crate::project::{CargoConfig, Source, Workspace, is_rust};
use crate::sys::{self, Stamp};
use crate::text;

/// A larger file goes by its stamp, and so do the files of a folder outside the project that has more entries.
const HASHED_BYTES: u64 = 16 << 20;
const HASHED_ENTRIES: usize = 2000;
const SCRIPT_BYTES: u64 = 64 << 10;
/// What the names of variables start with that differ from one shell or CI job to the next.
/// Each counts only where a source file or a script of the project names it.
const PASSING: &str = "PWD OLDPWD SHLVL COLUMNS LINES WINDOWID STY TMUX TERM_SESSION SSH_ XDG_SESSION DBUS_ VSCODE_ \
    INVOCATION_ID JOURNAL_STREAM SYSTEMD_EXEC GITHUB_ RUNNER_ ACTIONS_ INPUT_ CI_ CRUCIBLE_";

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
        let outside = named_paths(&texts, &[&workspace.root, cache])
            .into_iter()
            .chain(named_programs(&texts))
            .chain(PACKAGE_LISTS.map(PathBuf::from));
        data.extend(outside.map(|path| format!("{path:?} {}\n", hasher.outside(&path))));
        data += &installed_programs(&workspace.root).to_string();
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

/// The absolute paths that string literals spell, that stand in the variables which they name, or that they give from the home folder. Left out are the
/// machine's own folders, and those that hold or lie in one of `ours`.
fn named_paths(sources: &BTreeMap<String, String>, ours: &[&Path]) -> BTreeSet<PathBuf> {
    let variables: HashMap<_, _> = std::env::vars_os().collect();
    let between_quotes = sources.values().flat_map(|text| text.split('"'));
    let paths =
        between_quotes.map(|word| variables.get(OsStr::new(word)).map_or(PathBuf::from(word), PathBuf::from));
    let in_home = sources
        .values()
        .filter(|text| text.contains("home_dir") || text.contains("\"HOME\""))
        .flat_map(|text| {
            let words =
                text.split('"').skip(1).step_by(2).map(|word| word.trim_start_matches(['~', '{', '}', '/']));
            words
                .filter(|word| word.contains(char::is_alphanumeric))
                .filter_map(|word| Some(std::env::home_dir()?.join(word)))
        });
    let is_input = |path: &PathBuf| {
        path.is_absolute()
            && path.components().count() > 2
            && !["/dev", "/proc", "/sys"].iter().any(|folder| path.starts_with(folder))
            && !ours.iter().any(|folder| folder.starts_with(path) || path.starts_with(folder))
            && path.exists()
    };
    paths.chain(in_home).filter(is_input).collect()
}

/// The programs on PATH that the code starts or looks for by name.
fn named_programs(sources: &BTreeMap<String, String>) -> BTreeSet<PathBuf> {
    let calls = sources
        .values()
        .flat_map(|text| ["Command::new(\"", "which(\"", "cmd!(\""].map(|call| text.split(call).skip(1)));
    let names: BTreeSet<_> = calls.flatten().filter_map(|rest| rest.split('"').next()).collect();
    names.into_iter().filter_map(|name| which::which_global(name).ok()).collect()
}

/// A dependency may start any program, so all on PATH count. Their sizes tell versions apart, and unlike their times are
/// the same in each CI job. A name with a dot is a library or a link's target, and WSL has thousands that are slow to look at.
fn installed_programs(workspace: &Path) -> u64 {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let folders =
        std::env::split_paths(&path).filter(|folder| folder.is_absolute() && !folder.starts_with(workspace));
    let files = folders.flat_map(fs::read_dir).flatten().flatten().map(|entry| entry.path());
    let sized = |file: PathBuf| Some((fs::metadata(&file).ok().filter(fs::Metadata::is_file)?.len(), file));
    let programs = files.filter(|file| file.extension().is_none()).filter_map(sized);
    programs.map(sys::fingerprint).fold(0, u64::wrapping_add)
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
        let is_named =
            || scripts.contains(name) || sources.values().any(|text| text.contains(&format!("\"{name}\"")));
        name == "_" || (PASSING.split_whitespace().any(|start| name.starts_with(start)) && !is_named())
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

/// Hashes files, and remembers each hash for as long as the file's stamp is the same.
pub struct FileHasher {
    record: PathBuf,
    known: HashMap<u64, u64>,
    used: RefCell<HashMap<u64, u64>>,
}

impl FileHasher {
    pub fn open(record: PathBuf) -> Self {
        let known = fs::read(&record).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        Self { record, known: known.unwrap_or_default(), used: RefCell::default() }
    }

    /// A failure only costs time.
    pub fn save(&self) {
        if *self.used.borrow() != self.known {
            let _ = serde_json::to_vec(&self.used).map(|bytes| fs::write(&self.record, bytes));
        }
    }

    fn entry(&self, Entry { path, stamp }: &Entry) -> u64 {
        let key = sys::fingerprint((path, stamp));
        if stamp.kind.is_symlink() {
            return sys::fingerprint(fs::read_link(path).ok());
        } else if !stamp.kind.is_file() {
            return 0;
        } else if stamp.len > HASHED_BYTES {
            return key;
        }
        let read = || {
            let hash = sys::fingerprint((fs::read(path).ok(), stamp.mode & 0o100));
            // A file that changes under our hands matches no other run's.
            if Stamp::of(path) == Some(*stamp) { hash } else { fastrand::u64(..) }
        };
        let hash = self.known.get(&key).copied().unwrap_or_else(read);
        self.used.borrow_mut().extend(stamp.is_settled().then_some((key, hash)));
        hash
    }

    /// A fingerprint of a file or folder outside the project. For a `.git` folder, it covers the current commit.
    pub fn outside(&self, path: &Path) -> String {
        if let Some(checkout) = path.parent().filter(|_| path.ends_with(".git")) {
            let commit = sys::git(checkout, &["log", "--max-count=1", "--decorate", "--format=%H %D"]);
            return text::sha256(format!("{:?}", commit.ok()));
        }
        let Some((real, stamp)) =
            path.canonicalize().ok().and_then(|real| Some((real.clone(), Stamp::of(&real)?)))
        else {
            return "absent".to_owned();
        };
        let mut entries = inventory::list(&real, &[real.join("target")].into());
        entries.push(Entry { path: real, stamp });
        let is_small = entries.len() <= HASHED_ENTRIES;
        let hash = |entry: &Entry| if is_small { self.entry(entry) } else { sys::fingerprint(entry.stamp) };
        text::sha256(String::from_iter(
            entries.iter().map(|entry| format!("{:?} {}\n", entry.path, hash(entry))),
        ))
    }
}
