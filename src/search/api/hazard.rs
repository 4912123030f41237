//! Screens out, by name, the functions that must not be called with made-up input, and those whose
//! results must not be pinned.

use std::collections::BTreeMap;
use std::fmt;

use syn::Item;

use super::graph::Graph;
use super::index::{Index, Namespace, Resolved};
use crate::referee::Scope;

/// Modules, types, functions and crates that reach outside the process.
const OUTSIDE: &str = "fs File OpenOptions DirBuilder process Command Child os TcpStream TcpListener UdpSocket \
    UnixStream UnixListener UnixDatagram ToSocketAddrs stdin stdout stderr asm global_asm \
    libc nix rustix winapi windows windows_sys tokio async_std smol mio socket2 reqwest ureq hyper curl isahc \
    attohttpc tonic tungstenite lettre ssh2 git2 gix rusqlite sqlx diesel postgres mysql redis mongodb sled \
    rocksdb tempfile walkdir glob ignore fs_err fs_extra memmap memmap2 notify dirs duct subprocess xshell \
    which libloading pyo3 crossterm termion dialoguer rustyline";
/// The methods of `Path` and others that do.
const OUTSIDE_METHODS: &str = "exists try_exists metadata symlink_metadata canonicalize read_dir read_link is_file \
    is_dir is_symlink to_socket_addrs spawn exec persist sync_all";
/// In a dependency that we know nothing of, a name with one of these words may.
const OUTSIDE_WORDS: &str = "file files dir path open create remove delete save load store download upload fetch \
    connect connection client server socket send request http spawn exec execute run shell command kill db database";
/// What differs between runs or machines.
const VARYING: &str = "env thread now elapsed thread_rng from_entropy from_os_rng OsRng getrandom fastrand random \
    new_v4 now_utc now_local Local available_parallelism num_cpus type_name TypeId Backtrace MAIN_SEPARATOR";

#[derive(Clone, Debug, PartialEq)]
pub enum Hazard {
    /// By way of this name.
    Outside(String),
    Varying(String),
}

impl fmt::Display for Hazard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Hazard::Outside(name) => write!(f, "it may reach files, processes or the network (`{name}`)"),
            Hazard::Varying(name) => write!(f, "its result may vary between runs or machines (`{name}`)"),
        }
    }
}

/// The crates that the module's crate can name, each with whether its source is known to reach outside.
pub fn dependencies(scope: &Scope) -> BTreeMap<String, bool> {
    let describe = |dependency: &cargo_metadata::Dependency| {
        let name = dependency.rename.as_ref().unwrap_or(&dependency.name).replace('-', "_");
        let reaches_outside = listed(OUTSIDE, &dependency.name.replace('-', "_"))
            || dependency.name.ends_with("-sys")
            || dependency.path.as_ref().is_some_and(|folder| mentions_outside(folder.join("src").as_ref()));
        (name, reaches_outside)
    };
    let mut all: BTreeMap<_, _> = scope.package.dependencies.iter().map(describe).collect();
    // A binary names its package's library.
    let libraries = scope.package.targets.iter().filter(|target| crate::referee::is_library(target));
    for library in libraries.filter(|library| **library != scope.module.target) {
        let folder = library.src_path.parent().unwrap_or(&library.src_path);
        all.insert(library.name.replace('-', "_"), mentions_outside(folder.as_ref()));
    }
    all
}

fn mentions_outside(folder: &std::path::Path) -> bool {
    let files = walkdir::WalkDir::new(folder).into_iter().flatten();
    files.filter_map(|file| std::fs::read_to_string(file.path()).ok()).any(|text| {
        let tokens: proc_macro2::TokenStream = text.parse().unwrap_or_default();
        crate::mutant::source::identifiers(&tokens)
            .any(|word| listed(OUTSIDE, &word) && word != "ignore" && word != "windows")
    })
}

/// By the function's number in the index.
pub fn screen(
    index: &Index,
    graph: &Graph,
    dependencies: &BTreeMap<String, bool>,
) -> BTreeMap<usize, Hazard> {
    let own = graph.nodes.iter().enumerate().filter_map(|(id, node)| {
        let def = id.checked_sub(index.functions.len()).map(|def| &index.defs[def]);
        if def.is_some_and(|def| matches!(def.item, Item::ForeignMod(_))) {
            return Some((id, Hazard::Outside("extern".to_owned())));
        }
        // A glob hides where a name comes from.
        let globs = index.modules[node.module].globs.iter().filter(|_| def.is_none());
        let globs =
            globs.filter_map(|(glob, _)| match index.resolve(node.module, glob, Namespace::Type)? {
                Resolved::Foreign(path) => Some([path, vec!["*".to_owned()]].concat()),
                _ => None,
            });
        let paths = node.paths.iter().cloned().chain(globs);
        let hazards = paths.filter_map(|path| of_path(index, &path, dependencies));
        Some((id, hazards.min_by_key(|hazard| matches!(hazard, Hazard::Varying(_)))?))
    });
    graph.leading_to(own.collect::<Vec<_>>()).into_iter().collect()
}

fn of_path(index: &Index, path: &[String], dependencies: &BTreeMap<String, bool>) -> Option<Hazard> {
    let shown = || if path[0].is_empty() { format!(".{}()", path[1]) } else { path.join("::") };
    let is_own = |name: &String| index.defs.iter().any(|def| def.name == *name);
    let any = |list| match path {
        // A word alone is a variable, unless it is a type or a macro.
        [alone] => {
            listed(list, alone)
                && !is_own(alone)
                && (alone.starts_with(char::is_uppercase) || alone.ends_with("asm"))
        }
        [start, ..] if start.is_empty() || start == "Self" || is_own(start) => false,
        [.., last] if start_is_own(path) && is_own(last) => false,
        _ => path.iter().any(|name| listed(list, name)),
    };
    let is_method = |list| path[0].is_empty() && listed(list, &path[1]);
    let in_dependency =
        dependencies.get(&path[0]).filter(|_| path.len() > 1).is_some_and(|reaches_outside| {
            let mut words = path.iter().flat_map(|name| {
                crate::text::snake_case(name).split('_').map(str::to_owned).collect::<Vec<_>>()
            });
            *reaches_outside || words.any(|word| listed(OUTSIDE_WORDS, &word))
        });
    let is_path_call = path.len() > 1
        && path.iter().any(|name| name == "Path")
        && path.iter().any(|name| listed(OUTSIDE_METHODS, name));
    if any(OUTSIDE) || is_method(OUTSIDE_METHODS) || is_path_call || in_dependency {
        Some(Hazard::Outside(shown()))
    } else if any(VARYING) || is_method("elapsed") || path == ["rand", "rng"] {
        Some(Hazard::Varying(shown()))
    } else {
        None
    }
}

fn start_is_own(path: &[String]) -> bool {
    ["crate", "super", "self"].contains(&path[0].as_str())
}

fn listed(list: &str, name: &str) -> bool {
    list.split_whitespace().any(|word| word == name)
}
