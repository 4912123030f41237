//! Brings a subject onto this machine, exactly as it is pinned.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::protocol::{Pin, Subject};
use crate::build::{Cache, fetch_with};
use crate::error::refuse;
use crate::project::Workspace;
use crate::text;

/// Its folder. `from` is where relative paths start.
pub fn fetch(subject: &Subject, from: &Path) -> Result<PathBuf> {
    let fetched = match subject.pin().context("the protocol was checked")? {
        Pin::Path(path) => Ok(from.join(path)),
        Pin::Git { url, commit } => Cache::open()?.checkout(url, commit, from),
        Pin::Crate { name, version, checksum } => Cache::open()?
            .fetched(&format!("{name}-{version}-{checksum}"), |tree| unpack(name, version, checksum, tree)),
    };
    fetched.with_context(|| format!("the subject `{}`", subject.name))
}

/// cargo fetches it for a project that depends on it, and checks the archive against the lock file.
fn unpack(name: &str, version: &str, checksum: &str, to: &Path) -> Result<()> {
    let user = to.with_file_name("user");
    let manifest = format!(
        "[package]\nname = \"crucible-fetch\"\nedition = \"2021\"\n[workspace]\n[dependencies]\n{name} = \"={version}\""
    );
    text::write_atomically(&user.join("Cargo.toml"), manifest)?;
    text::write_atomically(&user.join("src/lib.rs"), "")?;
    // `cargo metadata` would leave out a package that has no library.
    fetch_with("cargo", &["vendor", "--respect-source-config", "--versioned-dirs"], &user)?;
    let lock: toml::Table = fs::read_to_string(user.join("Cargo.lock"))?.parse()?;
    let locked = lock.get("package").and_then(toml::Value::as_array).into_iter().flatten();
    let field = |package: &toml::Value, key| Some(package.get(key)?.as_str()?.to_owned());
    let found = locked
        .filter(|package| {
            field(package, "name").as_deref() == Some(name)
                && field(package, "version").as_deref() == Some(version)
        })
        .find_map(|package| field(package, "checksum"));
    if !found.as_ref().is_some_and(|found| found.eq_ignore_ascii_case(checksum)) {
        refuse!(
            "the registry's {name} {version} has the checksum {}, and not the protocol's. If the protocol is wrong, amend it.",
            found.unwrap_or("none".to_owned())
        );
    }
    text::copy_files(&user.join(format!("vendor/{name}-{version}")), to)
}

/// Hashes the manifests and Rust files of the workspace in a folder, whatever their line endings.
pub fn sha256_of(folder: &Path) -> Result<String> {
    let workspace = Workspace::load(folder)?;
    let mut files = workspace.sources();
    files.sort();
    let line = |file: &PathBuf| {
        let text = String::from_utf8_lossy(&fs::read(file)?).replace("\r\n", "\n");
        Ok(format!("{} {}\n", text::sha256(text), workspace.relative(file)))
    };
    Ok(text::sha256(files.iter().map(line).collect::<Result<String>>()?))
}
