//! What the benchmarks share.

pub mod measure;
pub mod published;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

/// With none of these, no benchmark can reach a model.
const MODEL_VARIABLES: [&str; 4] = ["ANTHROPIC_", "OPENAI_", "CLAUDE", "CODEX"];

/// Where peers, subjects and caches are kept, and how each tool is started.
pub struct Bench {
    pub folder: PathBuf,
    pub jobs: usize,
}

impl Bench {
    pub fn command(&self, program: impl AsRef<OsStr>, dir: &Path) -> Command {
        let mut command = Command::new(program);
        for name in std::env::vars_os().filter_map(|(name, _)| name.into_string().ok()) {
            // `cargo bench` sets these for our own package.
            let is_ours = name.starts_with("CARGO_") && name != "CARGO_HOME" && !name.contains("REGISTR");
            if is_ours || MODEL_VARIABLES.iter().any(|prefix| name.starts_with(prefix)) {
                command.env_remove(name);
            }
        }
        command
            .current_dir(dir)
            .env("CRUCIBLE_CACHE_DIR", self.folder.join("cache"))
            .env_remove("RUST_BACKTRACE");
        command
    }
}
