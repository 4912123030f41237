//! The user's workspace as cargo describes it. Reading it writes nothing, not even a lock file.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context, Result};
use cargo_metadata::{Metadata, Package, PackageId, Target, TargetKind};
use globset::{GlobBuilder, GlobSet};

use super::inventory::{self, Entry};
use super::members::{Members, Starter};
use super::{Decoys, ModuleFile, PeerConfig, is_rust, modules, secret_files};
use super::{Definitions, Mentions};
use crate::error::{refuse, usage};
use crate::sys::{self, Limits};
use crate::text;

pub struct Workspace {
    pub root: PathBuf,
    /// The folder that the user pointed at.
    pub dir: PathBuf,
    pub target_dir: PathBuf,
    /// Where cargo keeps what it builds on the way, which is usually the same.
    pub build_dir: PathBuf,
    pub packages: Vec<Package>,
    /// The members that a plain `cargo test` in `dir` takes.
    pub default_members: Vec<PackageId>,
    /// For a workspace as it was before a change, the text that some files had then. None for one that did not exist.
    pub earlier_texts: BTreeMap<String, Option<String>>,
    files: RefCell<HashMap<PackageId, Rc<[ModuleFile]>>>,
    test_files: RefCell<HashMap<PackageId, Rc<[ModuleFile]>>>,
    inventory: OnceCell<Vec<Entry>>,
    borrowers: OnceCell<Vec<PackageId>>,
    decoys: OnceCell<Decoys>,
    peer_config: OnceCell<PeerConfig>,
    compiler: OnceCell<Option<String>>,
    mentions: OnceCell<Mentions>,
    definitions: OnceCell<Definitions>,
    starters: OnceCell<Vec<Starter>>,
}

impl Workspace {
    pub fn load(dir: &Path) -> Result<Self> {
        let Some(dir) = dir.canonicalize().ok().filter(|dir| dir.is_dir()) else {
            usage!(
                "{} is not a folder; give the folder of a cargo project, and the file with --module",
                dir.display()
            );
        };
        let mut command = sys::keyless("cargo");
        command.args(["metadata", "--no-deps", "--format-version=1"]).current_dir(&dir);
        let done = sys::run(&mut command, Limits::WIDE).context("is cargo installed and on PATH?")?;
        if !done.success() {
            refuse!(
                "cargo cannot read a project in {}:\n{}\nMend that, or give the project's folder as DIR.",
                dir.display(),
                text::tail(&done.stderr, 12)
            );
        }
        let metadata: Metadata =
            serde_json::from_str(&done.stdout).context("cannot read cargo's metadata")?;
        Ok(Self {
            root: metadata.workspace_root.canonicalize()?,
            dir,
            build_dir: metadata.build_directory.unwrap_or(metadata.target_directory.clone()).into(),
            target_dir: metadata.target_directory.into(),
            // A cargo that is too old to say is refused later, with better words.
            default_members: match metadata.workspace_default_members.is_available() {
                true => metadata.workspace_default_members.to_vec(),
                false => metadata.workspace_members,
            },
            inventory: OnceCell::new(),
            borrowers: OnceCell::new(),
            decoys: OnceCell::new(),
            peer_config: OnceCell::new(),
            compiler: OnceCell::new(),
            mentions: OnceCell::new(),
            definitions: OnceCell::new(),
            starters: OnceCell::new(),
            packages: metadata.packages,
            earlier_texts: BTreeMap::new(),
            files: RefCell::default(),
            test_files: RefCell::default(),
        })
    }

    /// The text of a file of code.
    pub fn read(&self, file: &Path) -> std::io::Result<String> {
        match self.earlier_texts.get(&self.relative(file)) {
            Some(text) => text.clone().ok_or(std::io::ErrorKind::NotFound.into()),
            None => std::fs::read_to_string(file),
        }
    }

    /// The compiler that cargo would use here.
    pub fn rustc(&self) -> Option<std::process::Command> {
        let config = cargo_config2::Config::load_with_cwd(&self.dir).ok()?;
        let mut rustc = sys::keyless(config.build.rustc.unwrap_or("rustc".into()));
        rustc.current_dir(&self.dir);
        Some(rustc)
    }

    /// What it says of its version, in several lines.
    pub fn compiler(&self) -> Option<&str> {
        let ask = || {
            let done = sys::run(self.rustc()?.arg("-vV"), Limits::WIDE).ok()?;
            done.success().then_some(done.stdout)
        };
        self.compiler.get_or_init(ask).as_deref()
    }

    pub fn package(&self, name: &str) -> Result<&Package> {
        match self.packages.iter().find(|package| package.name == name) {
            Some(package) => Ok(package),
            None => {
                let names: Vec<_> = self.packages.iter().map(|package| package.name.as_str()).collect();
                usage!("the workspace has no package `{name}`; -p takes one of: {}", names.join(", "))
            }
        }
    }

    /// The files of a package's library and binaries. Each package is parsed once.
    pub fn files_of(&self, package: &Package) -> Rc<[ModuleFile]> {
        let mut files = self.files.borrow_mut();
        files.entry(package.id.clone()).or_insert_with(|| modules::of(self, package).into()).clone()
    }

    /// The files of a package's integration tests. Each package is parsed once.
    pub fn test_files_of(&self, package: &Package) -> Rc<[ModuleFile]> {
        let parse = || modules::below(self, package.targets.iter().filter(|target| target.is_test())).into();
        self.test_files.borrow_mut().entry(package.id.clone()).or_insert_with(parse).clone()
    }

    /// Both kinds.
    pub fn all_files_of(&self, package: &Package) -> Vec<ModuleFile> {
        [self.files_of(package), self.test_files_of(package)].concat()
    }

    /// Whether its library, its binaries or its integration tests are built from the file.
    pub fn builds_from(&self, package: &Package, file: &Path) -> bool {
        let has_it = |files: Rc<[ModuleFile]>| files.iter().any(|known| known.file == file);
        has_it(self.files_of(package)) || has_it(self.test_files_of(package))
    }

    /// The files right in its `tests/` that hold a test and belong to no target, as with `autotests = false`.
    pub fn stray_test_files_of(&self, package: &Package) -> Vec<PathBuf> {
        let tests = folder(package).join("tests");
        let is_stray = |file: &&PathBuf| {
            file.parent() == Some(&tests)
                && is_rust(file)
                && package.targets.iter().all(|target| target.src_path != **file)
                && self.read(file).is_ok_and(|text| text.contains("#[test]"))
                && !self.builds_from(package, file)
        };
        self.paths().filter(is_stray).cloned().collect()
    }

    /// Every file, folder and link in it. They are listed once, so that all stages see the same.
    pub fn inventory(&self) -> &[Entry] {
        self.inventory.get_or_init(|| {
            let skips_ignored = self.peer_config().is_ok_and(|config| config.gitignore);
            let mut left_out =
                if skips_ignored { inventory::ignored_by_git(&self.root) } else { HashSet::new() };
            left_out.extend([self.target_dir.clone(), self.build_dir.clone()]);
            inventory::list(&self.root, &left_out)
        })
    }

    pub fn peer_config(&self) -> Result<&PeerConfig> {
        if let Some(config) = self.peer_config.get() {
            return Ok(config);
        }
        let config = PeerConfig::load(&self.root)?;
        Ok(self.peer_config.get_or_init(|| config))
    }

    /// Has the secrets in its files concealed from now on. Call it before any of its text is shown or stored.
    pub fn learn_secrets(&self) -> &Decoys {
        self.decoys.get_or_init(|| secret_files::learn(self))
    }

    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.inventory().iter().map(|entry| &entry.path)
    }

    /// Its manifests and Rust files.
    pub fn sources(&self) -> Vec<PathBuf> {
        self.paths().filter(|file| is_rust(file) || file.ends_with("Cargo.toml")).cloned().collect()
    }

    /// The manifests and Rust files of some members, and those that belong to no member.
    pub fn sources_of(&self, members: &[String]) -> Vec<PathBuf> {
        let mut sources = self.sources();
        sources.retain(|file| self.owner(file).is_none_or(|owner| members.contains(&owner.name)));
        sources
    }

    pub fn mentions(&self) -> &Mentions {
        let with_text = |file: &PathBuf| Some((self.relative(file), self.read(file).ok()?));
        self.mentions.get_or_init(|| {
            Mentions::in_texts(self.paths().filter(Mentions::may_be_in).filter_map(with_text))
        })
    }

    pub fn definitions(&self) -> &Definitions {
        let texts = || self.paths().filter(|file| is_rust(file)).flat_map(|file| self.read(file));
        self.definitions.get_or_init(|| Definitions::in_texts(texts()))
    }

    pub fn members(&self) -> Members<'_> {
        Members { all: &self.packages, starters: self.starters.get_or_init(|| Starter::all_in(self)) }
    }

    /// The packages that compile a file, which `#[path]` can lend to any. The one that it lies in comes first.
    pub fn compilers_of(&self, file: &Path) -> Vec<&Package> {
        let owner = self.owner(file);
        let compiles = |package: &Package| self.files_of(package).iter().any(|known| known.file == file);
        let own = owner.filter(|owner| compiles(owner));
        // Parsing a large workspace takes seconds, so only those that name a Rust file are asked.
        let borrowers = self.borrowers.get_or_init(|| {
            let names_a_file =
                |file: &&PathBuf| std::fs::read_to_string(file).is_ok_and(|text| text.contains(".rs\""));
            let naming = self.paths().filter(|file| is_rust(file)).filter(names_a_file);
            naming.filter_map(|file| Some(self.owner(file)?.id.clone())).collect()
        });
        let others = (self.packages.iter())
            .filter(|package| owner.is_none_or(|owner| owner.id != package.id))
            .filter(|package| (own.is_none() || borrowers.contains(&package.id)) && compiles(package));
        let all: Vec<_> = own.into_iter().chain(others).collect();
        if all.is_empty() { Vec::from_iter(owner) } else { all }
    }

    /// The files that fit a glob from the root, or lie in a folder that does.
    pub fn files_matching(&self, globs: &[String]) -> Vec<PathBuf> {
        let glob = |glob: &String| {
            GlobBuilder::new(glob.trim_start_matches("./").trim_end_matches('/'))
                .literal_separator(true)
                .build()
        };
        let Some(set) = GlobSet::new(globs.iter().flat_map(glob)).ok().filter(|set| !set.is_empty()) else {
            return Vec::new();
        };
        let fits = |file: &&PathBuf| {
            file.strip_prefix(&self.root).is_ok_and(|path| path.ancestors().any(|part| set.is_match(part)))
                && file.is_file()
        };
        self.paths().filter(fits).cloned().collect()
    }

    /// The innermost package around a file.
    pub fn owner(&self, file: &Path) -> Option<&Package> {
        let around = self.packages.iter().filter(|package| file.starts_with(folder(package)));
        around.max_by_key(|package| folder(package).components().count())
    }

    /// The real path of a file that exists, but a link that leaves the workspace is not followed.
    pub fn locate(&self, file: &Path) -> Option<PathBuf> {
        let real = file.canonicalize().ok()?;
        let inside = |part: &Path| {
            let start = part.canonicalize().ok().filter(|start| start.starts_with(&self.root))?;
            Some(start.components().chain(file.strip_prefix(part).ok()?.components()).collect::<PathBuf>())
        };
        let located = file.ancestors().find_map(inside);
        Some(located.filter(|located| !located.iter().any(|part| part == "..")).unwrap_or(real))
    }

    /// Whether writing to this path would change something outside the workspace.
    pub fn leads_outside(root: &Path, file: &Path) -> bool {
        !file.ancestors().find_map(|part| part.canonicalize().ok()).is_some_and(|real| real.starts_with(root))
    }

    pub fn relative(&self, path: &Path) -> String {
        pathdiff::diff_paths(path, &self.root)
            .unwrap_or_else(|| path.to_owned())
            .to_string_lossy()
            .into_owned()
    }
}

pub fn folder(package: &Package) -> PathBuf {
    package.manifest_path.parent().unwrap_or(&package.manifest_path).into()
}

/// Whether the package's build script holds one of these pieces of code.
pub fn build_script_has(package: &Package, pieces: &[&str]) -> bool {
    let scripts = package.targets.iter().filter(|target| target.is_custom_build());
    let mut texts = scripts.flat_map(|script| std::fs::read_to_string(&script.src_path));
    texts.any(|text| pieces.iter().any(|piece| text.contains(piece)))
}

pub fn is_library(target: &Target) -> bool {
    use TargetKind::*;
    target.kind.iter().any(|kind| matches!(kind, Lib | RLib | DyLib | CDyLib | StaticLib | ProcMacro))
}
