//! Screens out functions by the names in them: those whose results depend on the build and, on a system
//! where effects cannot be watched, those that must not be called with made-up input.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use cargo_metadata::{Dependency, DependencyKind};
use syn::Item;

use super::Graph;
use super::mentions::{Mention, Use};
use crate::mutate::Module;
use crate::project::source::identifiers;
use crate::search::api::items::index::{Index, Namespace, Resolved};
use crate::text::{is_one_of, snake_case};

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
/// A method that is not the crate's own may, if its name has one of these words.
const OUTSIDE_VERBS: &str =
    "open delete save download upload connect listen bind send exec execute kill file dir";
/// So may a path into a dependency that we know nothing of, also with one of these.
const OUTSIDE_WORDS: &str = "files path create remove load store fetch connection client server socket request http \
    spawn run shell command db database";
/// What differs between runs or machines.
pub const VARYING: &str = "env thread now elapsed thread_rng from_entropy from_os_rng OsRng getrandom fastrand random \
    new_v4 now_utc now_local Local available_parallelism num_cpus Backtrace today";
/// What differs between compilers or platforms, which no run on one machine shows.
const BY_BUILD: &str = "type_name TypeId DefaultHasher MAIN_SEPARATOR";

/// What keeps a call from doing harm, and a test from pinning what varies.
#[derive(Clone, Copy, PartialEq)]
pub enum Guard {
    /// Each call's effects are watched and refused.
    Watch,
    Names,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Hazard {
    /// By way of this name.
    Outside(String),
    Varying(String),
    ByBuild(String),
}

impl fmt::Display for Hazard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Hazard::Outside(name) => write!(
                f,
                "by the names in it, it may lead to `{name}`, and so to files, processes or the network"
            ),
            Hazard::Varying(name) => write!(f, "its result may vary between runs or machines (`{name}`)"),
            Hazard::ByBuild(name) => {
                write!(f, "its result may depend on how or where it is built (`{name}`)")
            }
        }
    }
}

/// The crates that the module's crate can name, each with whether it is known to reach outside.
pub fn dependencies(module: &Module) -> BTreeMap<String, bool> {
    let describe = |dependency: &Dependency| {
        (
            dependency.rename.as_ref().unwrap_or(&dependency.name).replace('-', "_"),
            reaches_outside(module, dependency, 0),
        )
    };
    let mut all: BTreeMap<_, _> = module.package.dependencies.iter().map(describe).collect();
    // A binary names its package's library.
    let libraries = module.package.targets.iter().filter(|target| crate::project::is_library(target));
    for library in libraries.filter(|library| **library != module.in_crate.target) {
        let folder = library.src_path.parent().unwrap_or(&library.src_path);
        all.insert(
            library.name.replace('-', "_"),
            all.values().any(|reaches| *reaches) || mentions_outside(folder.as_ref()),
        );
    }
    all
}

fn reaches_outside(module: &Module, dependency: &Dependency, depth: usize) -> bool {
    let member = module
        .workspace
        .packages
        .iter()
        .find(|member| member.name == dependency.name && dependency.path.is_some());
    let mut further = member
        .into_iter()
        .flat_map(|member| &member.dependencies)
        .filter(|next| next.kind == DependencyKind::Normal);
    is_one_of(&dependency.name.replace('-', "_"), OUTSIDE)
        || dependency.name.ends_with("-sys")
        || dependency.path.as_ref().is_some_and(|folder| mentions_outside(folder.join("src").as_ref()))
        || further.any(|next| depth > 3 || reaches_outside(module, next, depth + 1))
}

fn mentions_outside(folder: &std::path::Path) -> bool {
    let files = walkdir::WalkDir::new(folder).into_iter().flatten();
    files.filter_map(|file| std::fs::read_to_string(file.path()).ok()).any(|text| {
        let tokens: proc_macro2::TokenStream = text.parse().unwrap_or_default();
        identifiers(&tokens).any(|word| is_one_of(&word, OUTSIDE) && word != "ignore" && word != "windows")
    })
}

/// By the node's number in the graph.
pub fn screen(
    index: &Index,
    graph: &Graph,
    dependencies: &BTreeMap<String, bool>,
    guard: Guard,
) -> BTreeMap<usize, Hazard> {
    let variants = index.defs.iter().flat_map(|def| match &def.item {
        Item::Enum(item) => item.variants.iter().map(|variant| variant.ident.to_string()).collect(),
        _ => Vec::new(),
    });
    let screen = Screen { graph, dependencies, variants: variants.collect() };
    let own = graph.nodes.iter().enumerate().filter_map(|(id, node)| {
        let def = id.checked_sub(index.functions.len()).map(|def| &index.defs[def]);
        if guard == Guard::Names && def.is_some_and(|def| matches!(def.item, Item::ForeignMod(_))) {
            return Some((id, Hazard::Outside("extern".to_owned())));
        }
        // A glob or an `include!` hides where a name comes from.
        let module = &index.modules[node.module];
        let globs = module.globs.iter().filter(|_| def.is_none()).filter_map(|(glob, _)| {
            match index.resolve(node.module, glob, Namespace::Type)? {
                Resolved::Foreign(path) => {
                    Some(Mention { path: [path, vec!["*".to_owned()]].concat(), how: Use::Named })
                }
                _ => None,
            }
        });
        let unseen = |mention: &Mention| match (mention.how, mention.path.len()) {
            (Use::Call, 1) if module.includes => Mention { how: Use::Unseen, ..mention.clone() },
            _ => mention.clone(),
        };
        let hazards = node.mentions.iter().map(unseen).chain(globs).filter_map(|mention| {
            Some(&mention)
                .filter(|_| guard == Guard::Names)
                .and_then(|mention| screen.judge(mention))
                .or_else(|| by_build(&mention))
        });
        Some((id, hazards.min_by_key(|hazard| !matches!(hazard, Hazard::Outside(_)))?))
    });
    graph.leading_to(own.collect::<Vec<_>>()).into_iter().collect()
}

fn by_build(Mention { path, how }: &Mention) -> Option<Hazard> {
    let name = match (how, path.as_slice()) {
        (Use::Macro, [name]) if is_one_of(name, "env option_env cfg_of_build crate_version") => {
            format!("{}!", name.trim_end_matches("_of_build"))
        }
        (Use::Call | Use::Named, [_, _, ..]) if path.iter().any(|name| is_one_of(name, BY_BUILD)) => {
            path.join("::")
        }
        // Another member's, which is released with this one.
        (Use::Call | Use::Named, [_, .., last])
            if last.ends_with("VERSION") && !path.contains(&"Self".to_owned()) =>
        {
            path.join("::")
        }
        _ => return None,
    };
    Some(Hazard::ByBuild(name))
}

struct Screen<'a> {
    graph: &'a Graph,
    dependencies: &'a BTreeMap<String, bool>,
    variants: BTreeSet<String>,
}

impl Screen<'_> {
    fn judge(&self, Mention { path, how }: &Mention) -> Option<Hazard> {
        let (first, is_own) = (&path[0], self.graph.by_name.contains_key(&path[0]));
        let has_word = |list, name: &String| snake_case(name).split('_').any(|word| is_one_of(word, list));
        let (is_outside, varies) = match (how, path.len()) {
            (Use::Method, _) => (
                is_one_of(first, OUTSIDE_METHODS) || (!is_own && has_word(OUTSIDE_VERBS, first)),
                first == "elapsed",
            ),
            (Use::Macro, 1) => (first.ends_with("asm"), false),
            (Use::Unseen, _) => (
                !is_own
                    && first.starts_with(char::is_lowercase)
                    && syn::parse_str::<syn::Ident>(first).is_ok(),
                false,
            ),
            // A word alone is a variable, unless it is a type.
            (_, 1) if !first.starts_with(char::is_uppercase) || self.variants.contains(first) => {
                (false, false)
            }
            _ if first == "Self" || (is_own && first.starts_with(char::is_uppercase)) => (false, false),
            _ => {
                let any = |list| path.iter().any(|name| is_one_of(name, list));
                let in_dependency = self.dependencies.get(first).is_some_and(|reaches| {
                    *reaches
                        || path
                            .iter()
                            .any(|name| has_word(OUTSIDE_WORDS, name) || has_word(OUTSIDE_VERBS, name))
                });
                (
                    any(OUTSIDE) || in_dependency || (any("Path PathBuf") && any(OUTSIDE_METHODS)),
                    any(VARYING) || path == &["rand", "rng"],
                )
            }
        };
        let shown = match how {
            Use::Method => format!(".{first}()"),
            Use::Macro => format!("{}!", path.join("::")),
            _ => path.join("::"),
        };
        if is_outside { Some(Hazard::Outside(shown)) } else { varies.then_some(Hazard::Varying(shown)) }
    }
}
