//! What lies outside the project and is named in its sources, so that a test may use it.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use crate::project::{CargoConfig, Workspace, inventory, is_rust};
use crate::sys;

/// The absolute paths that string literals spell, that stand in the variables which they name, or that they give from
/// the home folder. Left out are the machine's own folders, and those that hold or lie in the workspace or the `cache`.
pub fn paths(sources: &BTreeMap<String, String>, workspace: &Workspace, cache: &Path) -> BTreeSet<PathBuf> {
    let ours = [&workspace.root, cache];
    let variables: HashMap<_, _> =
        CargoConfig::variables(&workspace.dir).into_iter().chain(std::env::vars_os()).collect();
    let between_quotes = sources.values().flat_map(|text| text.split('"'));
    let paths = between_quotes
        .map(|word| variables.get(OsStr::new(word)).map_or(fixed_part(word).into(), PathBuf::from));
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

/// Of a format such as `/data/{name}.txt`, the folder before its first field. A folder of the system, such as
/// `/var/log`, is too large and changes too often to be watched whole.
fn fixed_part(literal: &str) -> &str {
    let folder =
        literal.split_once('{').and_then(|(start, _)| start.rsplit_once('/')).map(|(folder, _)| folder);
    let is_the_systems = |folder: &&str| {
        folder.rsplit_once('/').is_some_and(|(parent, _)| ["/var", "/run", "/usr"].contains(&parent))
    };
    folder.filter(|folder| !is_the_systems(folder)).unwrap_or(literal)
}

/// The paths in a source's string literals that start with `../`.
fn climbing(source: &str) -> impl Iterator<Item = &str> {
    source
        .split('"')
        .map(|word| fixed_part(word.trim_start_matches('/')))
        .filter(|path| path.starts_with("../"))
}

/// The paths with `../` that the sources name and that lead nowhere yet. Reads of the others are seen as they happen.
pub fn absent_neighbours(sources: &BTreeMap<String, String>, root: &Path) -> BTreeSet<PathBuf> {
    let in_file = |(file, text): (&String, &String)| {
        let (file, named) = (root.join(file), Vec::from_iter(climbing(text)));
        let packages = file.ancestors().filter(|folder| folder.starts_with(root));
        let paths = packages.flat_map(|folder| named.iter().map(|path| folder.join(path)));
        Vec::from_iter(paths.filter(|path| !path.exists()))
    };
    sources.iter().flat_map(in_file).collect()
}

/// What a package outside the workspace takes from around it: the manifests above it, and what its sources name by `../`.
pub fn around_package(package: &Path) -> BTreeSet<PathBuf> {
    let mut paths = Vec::from_iter(package.ancestors().skip(1).map(|folder| folder.join("Cargo.toml")));
    let files = inventory::list(package, &[package.join("target")].into());
    for file in files.into_iter().map(|entry| entry.path).filter(|path| is_rust(path)) {
        let text = fs::read_to_string(&file).unwrap_or_default();
        // A macro starts from its file, and a build script from the package.
        for path in climbing(&text) {
            paths.extend(file.parent().into_iter().chain([package]).map(|start| start.join(path)));
        }
    }
    let real = paths.into_iter().filter_map(|path| path.canonicalize().ok());
    real.filter(|path| !path.starts_with(package) && !package.starts_with(path)).collect()
}

/// The programs on PATH that the code starts or looks for by name.
pub fn programs(sources: &BTreeMap<String, String>) -> BTreeSet<PathBuf> {
    let calls = sources
        .values()
        .flat_map(|text| ["Command::new(\"", "which(\"", "cmd!(\""].map(|call| text.split(call).skip(1)));
    let names: BTreeSet<_> = calls.flatten().filter_map(|rest| rest.split('"').next()).collect();
    names.into_iter().filter_map(|name| which::which_global(name).ok()).collect()
}

/// A dependency may start any program, so all on PATH count. Their sizes tell versions apart, and unlike their times are
/// the same in each CI job. A name with a dot is a library or a link's target, and WSL has thousands that are slow to look at.
pub fn installed_programs(workspace: &Path) -> u64 {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let folders =
        std::env::split_paths(&path).filter(|folder| folder.is_absolute() && !folder.starts_with(workspace));
    let files = folders.flat_map(fs::read_dir).flatten().flatten().map(|entry| entry.path());
    let sized = |file: PathBuf| Some((fs::metadata(&file).ok().filter(fs::Metadata::is_file)?.len(), file));
    let programs = files.filter(|file| file.extension().is_none()).filter_map(sized);
    programs.map(sys::fingerprint).fold(0, u64::wrapping_add)
}
