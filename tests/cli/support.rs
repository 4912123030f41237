//! Projects to work on, and a `crucible` that can reach no real provider.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::rc::Rc;

use serde_json::Value;
use tempfile::TempDir;
use walkdir::WalkDir;

pub const MANIFEST: &str = "[package]\nname = \"shop\"\nversion = \"0.1.0\"\nedition = \"2021\"\n";

pub const SCORE: &str = "score --json --module src/fees.rs";

/// Its one test leaves the mutants of `fee`'s condition and of its second branch standing.
pub const FEES: &str = "\
pub fn fee(total: u32) -> u32 {
    if total < 50 {
        5
    } else {
        0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn small_orders_pay() {
        assert_eq!(fee(10), 5);
    }
}
";

/// Its one test misses a body that always gives 0.
pub const CHANGE: &str = "\
pub fn change(paid: u16, total: u16) -> i32 {
    i32::from(paid) - i32::from(total)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exact_payment_leaves_nothing() {
        assert_eq!(change(7, 7), 0);
    }
}
";

/// Kills every survivor of [`FEES`].
pub const BOUNDARY: &str = "#[test]\nfn free_from_fifty() { assert_eq!((fee(49), fee(50)), (5, 0)); }";

pub struct Project {
    home: Rc<TempDir>,
    pub root: PathBuf,
    is_quick: bool,
}

pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
    /// Null without `--json`.
    pub json: Value,
    /// Keeps the run's folder when the project is dropped first.
    _home: Option<Rc<TempDir>>,
}

impl Project {
    pub fn new(files: &[(&str, &str)]) -> Self {
        let home = Rc::new(tempfile::tempdir().unwrap());
        let project =
            Self { root: home.path().canonicalize().unwrap().join("a project"), home, is_quick: true };
        fs::create_dir_all(&project.root).unwrap();
        project.stand_in("claude", "echo 'not the real client' >&2; exit 1");
        files.iter().for_each(|(path, text)| project.write(path, text));
        project
    }

    /// The crate `shop`, whose `src/fees.rs` is `module`.
    pub fn with_module(module: &str) -> Self {
        Self::new(&[("Cargo.toml", MANIFEST), ("src/lib.rs", "pub mod fees;\n"), ("src/fees.rs", module)])
    }

    /// The members `shop`, with `fees` and its tests, and `till`, which uses it and has [`CHANGE`].
    pub fn workspace() -> Self {
        let till = MANIFEST.replace("shop", "till") + "[dependencies]\nshop = { path = \"../shop\" }\n";
        Self::new(&[
            ("Cargo.toml", "[workspace]\nmembers = [\"shop\", \"till\"]\nresolver = \"2\"\n"),
            ("shop/Cargo.toml", MANIFEST),
            ("shop/src/lib.rs", "pub mod fees;\n"),
            ("shop/src/fees.rs", FEES),
            ("till/Cargo.toml", &till),
            ("till/src/lib.rs", "pub mod change;\n"),
            ("till/src/change.rs", CHANGE),
        ])
    }

    /// Commits everything on `main` of a new repository.
    pub fn in_git(self) -> Self {
        for line in ["init --quiet --initial-branch=main", "add --all", "commit --quiet --message=first"] {
            self.git(line);
        }
        self
    }

    pub fn edit(&self, path: &str, old: &str, new: &str) {
        let text = self.read(path);
        assert!(text.contains(old), "no {old:?} in {path}");
        self.write(path, text.replacen(old, new, 1));
    }

    /// A copy of a folder of this repository.
    pub fn copy_of(folder: &str) -> Self {
        let (project, from) = (Self::new(&[]), Path::new(env!("CARGO_MANIFEST_DIR")).join(folder));
        for (path, bytes) in files_in(&from).iter().filter(|(path, _)| !path.starts_with("target")) {
            project.write(path, bytes);
        }
        project.with_no_shortcut()
    }

    pub fn with_no_shortcut(self) -> Self {
        Self { is_quick: false, ..self }
    }

    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let file = self.root.join(path);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, content).unwrap();
    }

    pub fn read(&self, path: impl AsRef<Path>) -> String {
        fs::read_to_string(self.root.join(path)).unwrap()
    }

    pub fn link(&self, path: &str, target: impl AsRef<Path>) {
        std::os::unix::fs::symlink(target, self.root.join(path)).unwrap();
    }

    /// `line` is split at spaces.
    pub fn git(&self, line: &str) -> String {
        let mut git = self.command("git");
        run(git.args(["-c", "user.name=t", "-c", "user.email=t@example.com"]).args(line.split(' ')))
            .exits(0)
            .stdout
    }

    /// A folder beside the project.
    pub fn outside(&self) -> &Path {
        self.home.path()
    }

    /// Puts a shell script first on PATH.
    pub fn stand_in(&self, name: &str, script: &str) {
        let file = self.outside().join("bin").join(name);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(&file, format!("#!/bin/sh\n{script}\n")).unwrap();
        fs::set_permissions(file, fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// Everything in the tree but our runs.
    pub fn files(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        files_in(&self.root)
    }

    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        for (name, _) in std::env::vars_os() {
            let foreign = [
                "ANTHROPIC_",
                "OPENAI_",
                "CLAUDE",
                "CODEX",
                "CARGO_TARGET_DIR",
                "GITHUB_",
                "CRUCIBLE_NO_SANDBOX",
            ];
            if foreign.iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
                command.env_remove(name);
            }
        }
        let mut path = std::env::var("PATH").unwrap();
        // On projects this small, rustup's proxies and incremental state take a third of the time.
        if self.is_quick {
            path = format!("{}:{path}", Path::new(env!("CARGO")).parent().unwrap().display());
            command.env("CARGO_INCREMENTAL", "0");
        }
        let path = format!("{}:{path}", self.outside().join("bin").display());
        command
            .current_dir(&self.root)
            .env("PATH", path)
            .env("CLAUDE_CONFIG_DIR", self.outside().join("claude"))
            .env("CRUCIBLE_CACHE_DIR", self.outside().join("cache"));
        command
    }

    pub fn crucible(&self, args: &[&str]) -> Command {
        let mut command = self.command(env!("CARGO_BIN_EXE_crucible"));
        command.args(args);
        command
    }

    /// `line` is split at spaces.
    pub fn run(&self, line: &str) -> Ran {
        self.keep(run(&mut self.crucible(&line.split(' ').collect::<Vec<_>>())))
    }

    /// Hardens `src/fees.rs` with a model that gives these replies in turn, and then none.
    pub fn harden(&self, flags: &str, replies: &[&str]) -> Ran {
        let folder = tempfile::tempdir_in(self.outside()).unwrap();
        for (index, reply) in replies.iter().enumerate() {
            fs::write(
                folder.path().join(index.to_string()),
                if reply.contains("```") { reply.to_string() } else { fenced(reply) },
            )
            .unwrap();
        }
        let script = format!(
            "cd '{}'; n=0; until mkdir turn$n 2>/dev/null; do n=$((n+1)); done; cat $n 2>/dev/null || echo Nothing.",
            folder.path().display()
        );
        let mut command = self.crucible(&[
            "harden",
            "--json",
            "--module",
            "src/fees.rs",
            "--tester",
            "command",
            "--tester-command",
            &script,
        ]);
        // Most tests are not about the search, which would double their time.
        command.args((!flags.contains("--inputs")).then_some("--no-witnesses"));
        self.keep(run(command.args(flags.split_whitespace())))
    }

    fn keep(&self, ran: Ran) -> Ran {
        Ran { _home: Some(Rc::clone(&self.home)), ..ran }
    }

    /// Passes, with no warning.
    pub fn assert_cargo_test_is_clean(&self) {
        let ran =
            run(self.command("cargo").arg("test").env("CARGO_TARGET_DIR", self.outside().join("target")));
        assert!(ran.code == 0 && !ran.stderr.contains("warning: unused"), "{}{}", ran.stdout, ran.stderr);
    }
}

pub fn fenced(code: &str) -> String {
    format!("Here you are.\n\n```rust\n{code}\n```\n")
}

/// The seeds of a randomised test: a few fixed ones, or as many as `CRUCIBLE_TEST_SEEDS` says.
pub fn seeds(usual: u64) -> std::ops::Range<u64> {
    0..std::env::var("CRUCIBLE_TEST_SEEDS").map_or(usual, |count| count.parse().unwrap())
}

pub fn files_in(root: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let entries =
        WalkDir::new(root).into_iter().filter_entry(|entry| entry.file_name() != ".crucible").flatten();
    let files = entries.filter(|entry| entry.file_type().is_file());
    files
        .map(|file| (file.path().strip_prefix(root).unwrap().to_owned(), fs::read(file.path()).unwrap()))
        .collect()
}

pub fn run(command: &mut Command) -> Ran {
    let output = command.output().unwrap();
    let (stdout, stderr) =
        (String::from_utf8(output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap());
    Ran {
        code: output.status.code().unwrap(),
        json: serde_json::from_str(&stdout).unwrap_or_default(),
        stdout,
        stderr,
        _home: None,
    }
}

impl Ran {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{}", self.stderr);
        self
    }

    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        assert!(
            self.stderr.contains(words) || self.stdout.contains(words),
            "no {words:?} in:\n{}{}",
            self.stderr,
            self.stdout
        );
        self
    }

    /// Only `--verbose` logs every stage.
    #[track_caller]
    pub fn had_stage(&self, words: &str) -> bool {
        let stages = Vec::from_iter(self.stderr.lines().filter(|line| line.contains("cli::progress")));
        assert!(!stages.is_empty(), "the run logged no stage:\n{}", self.stderr);
        stages.iter().any(|line| line.contains(words))
    }

    /// Standard output, with one name for every run's folder.
    pub fn screen(&self) -> String {
        regex::Regex::new(r"\d{8}T\d{6}[\w.-]*").unwrap().replace_all(&self.stdout, "RUN").into_owned()
    }

    pub fn list(&self, key: &str) -> &[Value] {
        self.json[key].as_array().unwrap()
    }

    /// One field of each entry of a list.
    pub fn column(&self, key: &str, field: &str) -> Vec<&str> {
        self.list(key).iter().map(|entry| entry[field].as_str().unwrap_or_default()).collect()
    }

    /// The mutants of [`FEES`] have the verdicts that its one test gives them.
    #[track_caller]
    pub fn scores_as_fees(self) -> Self {
        let counts = ["killed", "survived", "unreached"].map(|status| self.json["counts"][status].as_u64());
        assert_eq!(counts, [6, 4, 1].map(Some), "{}", self.stderr);
        self.exits(0)
    }

    /// Each new test's outcome, by name.
    pub fn outcomes(&self) -> BTreeMap<&str, &str> {
        self.column("tests", "name").into_iter().zip(self.column("tests", "outcome")).collect()
    }

    /// Each mutant's id and status.
    pub fn statuses(&self) -> Vec<(&str, &str)> {
        self.column("mutants", "id").into_iter().zip(self.column("mutants", "status")).collect()
    }

    /// The mutant whose name holds these words.
    #[track_caller]
    pub fn mutant(&self, words: &str) -> &Value {
        self.list("mutants")
            .iter()
            .find(|mutant| mutant["name"].as_str().unwrap().contains(words))
            .expect(words)
    }

    pub fn run_dir(&self) -> &Path {
        Path::new(self.json["run_dir"].as_str().unwrap())
    }

    /// A file of the run's folder.
    pub fn file(&self, name: &str) -> String {
        fs::read_to_string(self.run_dir().join(name)).unwrap()
    }

    pub fn json_file(&self, name: &str) -> Value {
        serde_json::from_str(&self.file(name)).unwrap()
    }
}
