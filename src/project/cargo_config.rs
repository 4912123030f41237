//! What cargo's configuration says of how tests are built and started.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use cargo_config2::{Config, ResolveOptions};

use crate::sys;

pub struct CargoConfig {
    pub triple: String,
    /// The target runner and its arguments.
    pub runner: Vec<OsString>,
    pub rustflags: Vec<String>,
    pub rustc_wrapper: Option<PathBuf>,
    /// It, or the environment, names the build folder.
    pub sets_target_dir: bool,
    /// `RUST_TEST_THREADS` of its `[env]`.
    pub test_threads: Option<OsString>,
}

impl CargoConfig {
    /// As cargo would find it from `cwd`. `target` is the one on the command line.
    pub fn load(cwd: &Path, target: Option<&str>) -> Result<Self> {
        let mut all = vec![Config::load_with_cwd(cwd).context("cannot read cargo's configuration")?];
        // cargo-config2 does not follow `include`, so each such file is shown to it as a project's own.
        let stand_in = tempfile::tempdir()?;
        let link = stand_in.path().join(".cargo/config.toml");
        std::fs::create_dir(stand_in.path().join(".cargo"))?;
        let included = included_files(cwd);
        for file in &included {
            std::fs::copy(file, &link)?;
            let config =
                Config::load_with_options(stand_in.path(), ResolveOptions::default().cargo_home(None));
            all.push(config.with_context(|| format!("cannot read {}", file.display()))?);
        }
        let with_target = all.iter().find(|config| config.build.target.is_some()).unwrap_or(&all[0]);
        let triple = with_target
            .build_target_for_config(target)?
            .into_iter()
            .next()
            .context("cargo names no target")?;
        let mut found = Self {
            triple: triple.triple().to_owned(),
            runner: Vec::new(),
            rustflags: Vec::new(),
            rustc_wrapper: all.iter().find_map(|config| config.build.rustc_wrapper.clone()),
            sets_target_dir: all.iter().any(|config| config.build.target_dir.is_some()),
            test_threads: all
                .iter()
                .find_map(|config| Some(config.env.get("RUST_TEST_THREADS")?.value.clone())),
        };
        for (config, file) in all.iter().zip([None].into_iter().chain(included.iter().map(Some))) {
            if let Some(runner) = config.runner(&triple)?.filter(|_| found.runner.is_empty()) {
                // A relative path starts above the folder of the file that gives it.
                let moved = file.and_then(|file| {
                    Some(file.parent()?.parent()?.join(runner.path.strip_prefix(&stand_in).ok()?))
                });
                found.runner = [vec![moved.unwrap_or(runner.path).into()], runner.args].concat();
            }
            let flags = config.rustflags(&triple)?.map(|flags| flags.flags).unwrap_or_default();
            // Those from the environment are in each.
            if flags != found.rustflags {
                found.rustflags.splice(0..0, flags);
            }
        }
        Ok(found)
    }

    /// Those of its `[env]`.
    pub fn variables(cwd: &Path) -> Vec<(OsString, OsString)> {
        let variables = Config::load_with_cwd(cwd).map(|config| config.env).unwrap_or_default();
        variables.into_iter().map(|(name, variable)| (name.into(), variable.value)).collect()
    }

    /// Every file that it may be read from, whether that exists or not.
    pub fn files(cwd: &Path) -> Vec<PathBuf> {
        [usual_files(cwd), included_files(cwd)].concat()
    }
}

fn usual_files(cwd: &Path) -> Vec<PathBuf> {
    let homes = cwd.ancestors().map(|folder| folder.join(".cargo")).chain([sys::cargo_home()]);
    homes.flat_map(|home| ["config", "config.toml"].map(|name| home.join(name))).collect()
}

/// The existing files that cargo's configuration brings in with `include`, the strongest first.
fn included_files(cwd: &Path) -> Vec<PathBuf> {
    let (mut included, mut seen) = (Vec::new(), BTreeSet::new());
    let mut pending = Vec::from_iter(usual_files(cwd).into_iter().rev().map(|file| (file, false)));
    while let Some((file, is_included)) = pending.pop() {
        let table = std::fs::read_to_string(&file).ok().and_then(|text| text.parse::<toml::Table>().ok());
        let Some(table) = table.filter(|_| seen.insert(file.canonicalize().ok())) else { continue };
        let entries = table.get("include").and_then(toml::Value::as_array).into_iter().flatten();
        let paths = entries.filter_map(|entry| entry.get("path").unwrap_or(entry).as_str());
        pending.extend(paths.map(|path| (file.with_file_name("").join(path), true)));
        included.extend(is_included.then_some(file));
    }
    included
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_included_file_is_followed_and_its_runner_found_from_its_own_place() {
        let project = tempfile::tempdir().unwrap();
        let write =
            |path: &str, text: &str| crate::text::write_atomically(&project.path().join(path), text).unwrap();
        write(".cargo/config.toml", r#"include = ["a.toml", { path = "absent.toml", optional = true }]"#);
        write(".cargo/a.toml", "include = ['b.toml', 'a.toml']\n[env]\nRUST_TEST_THREADS = '1'");
        write(".cargo/b.toml", "[target.'cfg(all())']\nrunner = ['ci/wrap', '-x']");
        let config = CargoConfig::load(project.path(), None).unwrap();
        assert_eq!(config.runner, [project.path().join("ci/wrap").into_os_string(), "-x".into()]);
        assert_eq!(config.test_threads.unwrap(), "1");
    }
}
