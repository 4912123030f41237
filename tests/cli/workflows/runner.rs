//! As much of GitHub Actions as the example workflows use. Shell steps really run, and other actions are played.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use regex::{Captures, Regex};
use serde_json::Value;

use crate::support::{Project, files_in, run};

pub const ACTION: &str = "OWNER/crucible@main";
pub const REPOSITORY: &str = env!("CARGO_MANIFEST_DIR");

/// What expressions can name, by dotted path.
type Context = BTreeMap<String, String>;

/// The project stands for the repository on GitHub.
pub struct Runner<'a> {
    project: &'a Project,
    branch: &'a str,
    /// What started the run.
    pub event: &'a str,
    /// What the workflow sets for every step.
    pub env: Context,
    /// Of the programs that steps find first.
    path: Vec<PathBuf>,
    /// What the steps printed, and the step summaries.
    pub log: String,
}

pub fn read(file: &str) -> Value {
    yaml_serde::from_str(&fs::read_to_string(Path::new(REPOSITORY).join(file)).unwrap()).unwrap()
}

fn entries(map: &Value) -> impl Iterator<Item = (&String, &Value)> {
    map.as_object().into_iter().flatten()
}

fn expand(value: &Value, context: &Context) -> String {
    let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let look_up = |found: &Captures| context.get(&found[1]).cloned().unwrap_or_default();
    Regex::new(r"\$\{\{ (\S+) \}\}").unwrap().replace_all(&text, look_up).into_owned()
}

fn holds(condition: &Value, context: &Context, has_failed: bool, is_cancelled: bool) -> bool {
    let text = condition.as_str().unwrap_or_default().trim_start_matches("${{ ").trim_end_matches(" }}");
    let term = |term: &str| match term.split(' ').collect::<Vec<_>>()[..] {
        [name, sign, text] => {
            (context.get(name).map_or("", String::as_str) == text.trim_matches('\'')) == (sign == "==")
        }
        ["" | "!cancelled()" | "always()"] => true,
        _ => panic!("{term}"),
    };
    let is_reached = !is_cancelled && (!has_failed || text.contains("!cancelled()"));
    (is_reached || text.contains("always()")) && text.split(" && ").all(term)
}

fn copy(from: &Path, to: &Path) {
    let files = if from.is_file() {
        [(from.file_name().unwrap().into(), fs::read(from).unwrap())].into()
    } else {
        files_in(from)
    };
    for (path, bytes) in files {
        fs::create_dir_all(to.join(&path).parent().unwrap()).unwrap();
        fs::write(to.join(path), bytes).unwrap();
    }
}

impl<'a> Runner<'a> {
    pub fn new(project: &'a Project, branch: &'a str) -> Self {
        Self { project, branch, event: "push", env: Context::new(), path: Vec::new(), log: String::new() }
    }

    fn folder(&self, name: &str) -> PathBuf {
        self.project.outside().join(name)
    }

    /// A step cancels its job by making this file in the runner's temp folder.
    fn is_cancelled(&self) -> bool {
        self.folder("temp").join("cancelled").exists()
    }

    /// The keys in the cache, oldest first. What was saved under each is in `saved/`, by its place in this list.
    pub fn saved_keys(&self) -> Vec<String> {
        fs::read_to_string(self.folder("keys")).unwrap_or_default().lines().map(str::to_owned).collect()
    }

    /// Gives the jobs that failed. `jobs` is their order.
    pub fn workflow(&mut self, file: &str, jobs: &[&str]) -> Vec<String> {
        let (workflow, mut failed) = (read(file), Vec::new());
        assert_eq!(entries(&workflow["jobs"]).count(), jobs.len());
        let mut context = Context::from([("github.base_ref".to_owned(), "main".to_owned())]);
        for (name, job) in jobs.iter().map(|name| (name, &workflow["jobs"][name])) {
            let shards = job["strategy"]["matrix"]["shard"].as_array().cloned().unwrap_or(vec![Value::Null]);
            for shard in shards
                .iter()
                .filter(|_| holds(&job["if"], &context, !failed.is_empty(), false))
                .collect::<Vec<_>>()
            {
                let mut own = context.clone();
                own.insert("matrix.shard".to_owned(), shard.to_string());
                own.insert("github.job".to_owned(), name.to_string());
                if !self.job(&job["steps"], &mut own) {
                    failed.push(name.to_string());
                }
                let outputs = entries(&job["outputs"]);
                context.extend(
                    outputs.map(|(key, value)| (format!("needs.{name}.outputs.{key}"), expand(value, &own))),
                );
            }
        }
        failed
    }

    /// On a new machine. Whether it passed.
    pub fn job(&mut self, steps: &Value, context: &mut Context) -> bool {
        for folder in ["work", "temp"].map(|name| self.folder(name)) {
            let _ = fs::remove_dir_all(&folder);
            fs::create_dir(folder).unwrap();
        }
        self.path.clear();
        context.insert("runner.temp".to_owned(), self.folder("temp").display().to_string());
        context.insert("github.action_repository".to_owned(), "OWNER/crucible".to_owned());
        context.insert("github.token".to_owned(), "the job's token".to_owned());
        if self.event == "pull_request" {
            context.insert("github.event.pull_request.number".to_owned(), "12".to_owned());
        }
        self.steps(steps, context, &self.env.clone())
    }

    fn steps(&mut self, steps: &Value, context: &mut Context, env: &Context) -> bool {
        let mut has_failed = false;
        for step in steps.as_array().unwrap() {
            if !holds(&step["if"], context, has_failed, self.is_cancelled()) {
                continue;
            }
            let expanded = |key: &str| {
                entries(&step[key]).map(|(name, value)| (name.clone(), expand(value, context))).collect()
            };
            let (with, step_env): (Context, Context) = (expanded("with"), expanded("env"));
            let own_env = env.clone().into_iter().chain(step_env).collect();
            let (passed, outputs) = match step["uses"].as_str() {
                Some(ACTION) => self.composite(&with, context, &own_env),
                Some(other) => (self.play(other, &with), Context::new()),
                None => self.shell(step, context, &own_env),
            };
            has_failed |= !passed;
            let id = step["id"].as_str().unwrap_or_default();
            context
                .extend(outputs.into_iter().map(|(key, value)| (format!("steps.{id}.outputs.{key}"), value)));
        }
        !has_failed
    }

    fn composite(&mut self, with: &Context, outer: &Context, env: &Context) -> (bool, Context) {
        let (action, mut context) = (read("action.yml"), outer.clone());
        assert!(with.keys().all(|name| action["inputs"].get(name).is_some()), "{with:?}");
        for (name, input) in entries(&action["inputs"]) {
            context.insert(
                format!("inputs.{name}"),
                with.get(name).cloned().unwrap_or(expand(&input["default"], outer)),
            );
        }
        let passed = self.steps(&action["runs"]["steps"], &mut context, env);
        (
            passed,
            entries(&action["outputs"])
                .map(|(name, output)| (name.clone(), expand(&output["value"], &context)))
                .collect(),
        )
    }

    fn shell(&mut self, step: &Value, context: &Context, env: &Context) -> (bool, Context) {
        let script = step["run"].as_str().unwrap();
        assert!(!script.contains("${{"), "an expression is pasted into a shell line: {script}");
        let files =
            ["GITHUB_OUTPUT", "GITHUB_PATH", "GITHUB_STEP_SUMMARY"].map(|name| (name, self.folder(name)));
        files.iter().for_each(|(_, file)| fs::write(file, "").unwrap());
        let (mut bash, folder) = (
            self.project.command("bash"),
            step.get("working-directory").map(|folder| expand(folder, context)),
        );
        let usual = bash.get_envs().find(|(name, _)| *name == "PATH").unwrap().1.unwrap().to_owned();
        bash.env(
            "PATH",
            std::env::join_paths(self.path.iter().cloned().chain(std::env::split_paths(&usual))).unwrap(),
        );
        bash.args(["-e", "-o", "pipefail", "-c", script])
            .current_dir(self.folder("work").join(folder.unwrap_or_default()));
        bash.env_remove("CRUCIBLE_CACHE_DIR")
            .envs(env)
            .envs(files.clone())
            .env("RUNNER_TEMP", self.folder("temp"))
            .envs([("RUNNER_OS", "Linux"), ("RUNNER_ARCH", "X64")])
            .env("GITHUB_SERVER_URL", format!("file://{}", self.folder("server").display()))
            .env("GITHUB_ACTION_PATH", REPOSITORY);
        let facts = [
            ("ACTIONS", "true"),
            ("EVENT_NAME", self.event),
            ("JOB", context.get("github.job").map_or("job", String::as_str)),
            ("WORKFLOW", "CI"),
            ("RUN_ID", "7"),
            ("RUN_ATTEMPT", "1"),
            ("REF_NAME", self.branch),
            ("REPOSITORY", "a/b"),
        ];
        let ran = run(bash.envs(facts.map(|(name, value)| (format!("GITHUB_{name}"), value))));

        let [outputs, path, summary] = files.map(|(_, file)| fs::read_to_string(file).unwrap());
        self.path.extend(path.lines().map(PathBuf::from));
        self.log.extend([ran.stderr, ran.stdout, summary]);
        let outputs = outputs.lines().map(|line| line.split_once('=').unwrap());
        (ran.code == 0, outputs.map(|(name, value)| (name.to_owned(), value.to_owned())).collect())
    }

    fn play(&self, action: &str, with: &Context) -> bool {
        let (path, artifacts) =
            (Path::new(with.get("path").map_or("", String::as_str)), self.folder("artifacts"));
        match action.strip_prefix("actions/").and_then(|name| name.split('@').next()).unwrap() {
            "checkout" => {
                let mut clone = self.project.command("git");
                clone
                    .args(["clone", "--quiet", "--branch", self.branch])
                    .args((!with.contains_key("fetch-depth")).then_some("--depth=1"));
                run(clone.arg(format!("file://{}", self.project.root.display())).arg(self.folder("work")))
                    .exits(0);
            }
            // The tool's cache always misses.
            "cache/restore" | "cache/save" if with["key"].starts_with("crucible-tool") => {}
            "cache/restore" => {
                let keys = self.saved_keys();
                let mut prefixes = [with["key"].as_str()].into_iter().chain(with["restore-keys"].lines());
                let latest = |prefix| keys.iter().rposition(|key| key.starts_with(prefix));
                if let Some(place) = prefixes.find_map(latest) {
                    copy(&self.folder(&format!("saved/{place}")), path);
                }
            }
            "cache/save" => {
                let mut keys = self.saved_keys();
                // As on GitHub, what a key holds never changes.
                if !keys.contains(&with["key"]) {
                    copy(path, &self.folder(&format!("saved/{}", keys.len())));
                    keys.push(with["key"].clone());
                    fs::write(self.folder("keys"), keys.join("\n")).unwrap();
                }
            }
            "upload-artifact" => copy(path, &artifacts.join(&with["name"])),
            "download-artifact" if with.contains_key("name") => copy(&artifacts.join(&with["name"]), path),
            "download-artifact" => {
                let names = fs::read_dir(&artifacts)
                    .unwrap()
                    .map(|entry| entry.unwrap().file_name().into_string().unwrap());
                let fitting = Vec::from_iter(
                    names.filter(|name| name.starts_with(with["pattern"].trim_end_matches('*'))),
                );
                for name in &fitting {
                    // One alone gets no folder of its own.
                    copy(&artifacts.join(name), &path.join(if fitting.len() > 1 { name } else { "" }));
                }
            }
            other => panic!("{other}"),
        }
        true
    }
}
