//! Finds the secrets that a project's files hold.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use super::{Workspace, folder, inventory, is_rust, own_output};
use crate::sys::secrets::{self, Secret, detect};
use crate::text::{self, Span};

const CONFIGURATION: &str = "toml json yaml yml ini cfg conf properties pem key ron json5 hcl tfvars";
/// A larger file holds data.
const MAX_CONFIGURATION_BYTES: u64 = 64 << 10;

/// An ignored folder with more entries holds data or another tool's files.
const MAX_ENTRIES_OF_SETTINGS: usize = 40;

/// The text of each `.env` file and ignored file of settings or code, with made-up values in the place of its secrets.
/// The keys are paths from the workspace root.
pub type Decoys = BTreeMap<String, String>;

/// From now on they are concealed, and so are their decoys.
pub(super) fn learn(workspace: &Workspace) -> Decoys {
    let (mut found, mut decoys) = (Vec::new(), Decoys::new());
    let (dotenv, ignored) = (dotenv_files(workspace), inventory::ignored_by_git(&workspace.root));
    let texts = texts(workspace);
    // What a file that git ignores holds is private, unless the code spells it too.
    let is_private = |value: &str| {
        let part = detect::random_parts(value).next().unwrap_or(value);
        !texts.iter().any(|(file, text)| is_rust(file) && !ignored.contains(*file) && text.contains(part))
    };
    for file in dotenv.union(&ignored_settings(workspace, &ignored)) {
        let (path, Some(text)) = (workspace.relative(file), read_unless_ours(file)) else { continue };
        let file_name = file.file_name().unwrap_or_default().to_string_lossy();
        let secrets_in = |text: &str| -> Vec<(String, Span)> {
            let mut all = detect::in_dotenv(text);
            if !dotenv.contains(file) {
                all.retain(|(_, place)| is_private(&text[place.clone()]));
                all.extend(detect::in_settings(&file_name, text));
            }
            all.into_iter().map(|(name, place)| (name.to_owned(), place)).collect()
        };
        for (name, place) in secrets_in(&text) {
            let value = &text[place];
            found.extend([
                Secret::named(value, &format!("{name} in {path}")),
                Secret::nameless(&decoy(value)),
            ]);
        }
        // From the file's own bytes, or a byte order mark and line endings would differ too.
        let is_seen = !file.starts_with(&workspace.root) || workspace.paths().any(|copied| copied == file);
        if let Some(raw) = std::fs::read_to_string(file).ok().filter(|_| is_seen) {
            let secrets = secrets_in(&raw).into_iter().map(|(_, place)| place);
            decoys.extend(with_decoys(&raw, secrets.chain(detect::passwords(&raw))).map(|text| (path, text)));
        }
    }
    for file in settings_in_home(workspace) {
        let (name, Ok(text)) =
            (file.file_name().unwrap_or_default().to_string_lossy(), text::read_as_saved(&file))
        else {
            continue;
        };
        let secrets = detect::in_settings(&name, &text).into_iter();
        found.extend(secrets.map(|(key, place)| Secret::named(&text[place], &format!("{key} in {name}"))));
    }
    let mut names = workspace.root.to_string_lossy().into_owned();
    for (file, text) in &texts {
        found.extend(detect::in_text(text, is_rust(file)).into_iter().map(Secret::nameless));
        if is_rust(file) && ignored.contains(*file) && text.len() as u64 <= MAX_CONFIGURATION_BYTES {
            found.extend(detect::random_literals(text).filter(|word| is_private(word)).map(Secret::nameless));
            let passwords = Vec::from_iter(detect::assignments(text));
            let telling = passwords.iter().map(|it| &text[it.telling.clone()]);
            found.extend(telling.filter(|part| is_private(part)).map(Secret::nameless));
            let decoy = with_decoys(text, passwords.into_iter().map(|it| it.password));
            decoys.extend(decoy.map(|decoy| (workspace.relative(file), decoy)));
        }
        names.extend(is_rust(file).then(|| workspace.relative(file) + " "));
    }
    names.extend(workspace.packages.iter().flat_map(|package| [package.name.as_str(), " "]));
    secrets::learn(found, &names);
    decoys
}

/// The Rust files and the small files of settings, each with its text.
fn texts(workspace: &Workspace) -> Vec<(&Path, String)> {
    let files = workspace.inventory().iter().filter(|entry| {
        let end = entry.path.extension().unwrap_or_default().to_string_lossy();
        let is_settings = text::is_one_of(&end, CONFIGURATION) && entry.stamp.len <= MAX_CONFIGURATION_BYTES;
        entry.stamp.kind.is_file() && (is_rust(&entry.path) || is_settings)
    });
    files.filter_map(|entry| Some((entry.path.as_path(), read_unless_ours(&entry.path)?))).collect()
}

/// What crucible wrote holds no secret, but much that looks like one.
fn read_unless_ours(file: &Path) -> Option<String> {
    text::read_as_saved(file).ok().filter(|text| !own_output::is_ours(file, text))
}

/// Also those above the workspace, where `dotenvy` would look, and those that its copy leaves out.
fn dotenv_files(workspace: &Workspace) -> BTreeSet<PathBuf> {
    let folders = workspace.root.ancestors().map(Path::to_owned).chain(workspace.packages.iter().map(folder));
    let beside = folders.flat_map(std::fs::read_dir).flatten().flatten().map(|entry| entry.path());
    let is_dotenv = |file: &PathBuf| {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let is_sample = name.split('.').any(|part| text::is_one_of(part, "example sample template dist"));
        (name.starts_with(".env") || name.ends_with(".env")) && !is_sample && file.is_file()
    };
    beside.chain(workspace.paths().cloned()).filter(is_dotenv).collect()
}

/// The small files that git ignores, by themselves or with a folder that is small or has a name such as `secrets`.
fn ignored_settings(workspace: &Workspace, ignored: &HashSet<PathBuf>) -> BTreeSet<PathBuf> {
    let is_settings = |file: &&PathBuf| {
        let end = file.extension().unwrap_or_default().to_string_lossy();
        // Its decoy could not be started.
        let is_script = || std::fs::read(file).is_ok_and(|bytes| bytes.starts_with(b"#!"));
        (end.is_empty() || text::is_one_of(&end, &format!("{CONFIGURATION} txt local secret token")))
            && !file.iter().any(|part| part == ".cargo")
            && is_small_file(file)
            && !is_script()
    };
    let may_hold_settings = |folder: &&PathBuf| {
        let name = folder.file_name().unwrap_or_default().to_string_lossy();
        let is_small = || WalkDir::new(folder).into_iter().nth(MAX_ENTRIES_OF_SETTINGS).is_none();
        folder.is_dir() && (detect::holds_a_secret_name(&name) || name.ends_with("secrets") || is_small())
    };
    let folders = HashSet::<_>::from_iter(ignored.iter().filter(may_hold_settings).map(PathBuf::as_path));
    let is_private = |folder: &Path| folders.contains(folder);
    let files =
        workspace.paths().filter(|file| ignored.contains(*file) || file.ancestors().skip(1).any(is_private));
    files.filter(is_settings).cloned().collect()
}

/// The small files in which the project's programs would keep their settings, such as `~/.config/NAME/config.toml`.
fn settings_in_home(workspace: &Workspace) -> BTreeSet<PathBuf> {
    let Some(home) = std::env::home_dir() else { return BTreeSet::new() };
    let config = std::env::var_os("XDG_CONFIG_HOME").map_or(home.join(".config"), PathBuf::from);
    let binaries = workspace.packages.iter().flat_map(|package| &package.targets).filter(|it| it.is_bin());
    let names = workspace.packages.iter().map(|package| package.name.as_str());
    let places = names.chain(binaries.map(|binary| binary.name.as_str())).flat_map(|name| {
        let hidden = ["", "rc", ".toml", ".json"].map(|end| home.join(format!(".{name}{end}")));
        hidden.into_iter().chain([config.join(name), config.join(format!("{name}.toml"))])
    });
    let entries =
        places.flat_map(|place| WalkDir::new(place).max_depth(2).into_iter().take(MAX_ENTRIES_OF_SETTINGS));
    entries.flatten().map(DirEntry::into_path).filter(|file| is_small_file(file)).collect()
}

fn is_small_file(path: &Path) -> bool {
    path.metadata().is_ok_and(|it| it.is_file() && it.len() <= MAX_CONFIGURATION_BYTES)
}

/// None if there is no place.
fn with_decoys(text: &str, places: impl Iterator<Item = Span>) -> Option<String> {
    let changes = Vec::from_iter(places.map(|place| (place.clone(), decoy(&text[place]))));
    (!changes.is_empty()).then(|| text::splice(text, changes))
}

/// Each letter and digit becomes another, so that hexadecimal, base 64 and escapes stay what they are.
fn decoy(value: &str) -> String {
    let mut dice = fastrand::Rng::with_seed(crate::sys::fingerprint(value));
    let alphabets = ["0123456789", "abcdef", "ABCDEF", "ghijklmnopqrstuvwxyz", "GHIJKLMNOPQRSTUVWXYZ"];
    let other = |(c, before): (char, char)| {
        let alphabet = alphabets.iter().find(|alphabet| alphabet.contains(c) && before != '\\');
        alphabet
            .and_then(|all| dice.choice(Vec::from_iter(all.chars().filter(|other| *other != c))))
            .unwrap_or(c)
    };
    value.chars().zip([' '].into_iter().chain(value.chars())).map(other).collect()
}
