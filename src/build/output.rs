//! What a call of cargo came to. This is the one place that reads what cargo says of a build.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use cargo_metadata::{Artifact, Message};

use super::{Diagnostic, Library};
use crate::mutate::switch::Trace;
use crate::sys::{Exit, Finished, Limit};
use crate::text;

pub struct CargoOutput {
    pub done: Finished,
    /// Whether everything compiled.
    pub succeeded: bool,
    pub diagnostics: Vec<Diagnostic>,
    /// By the path of the executable.
    pub test_programs: HashMap<PathBuf, Artifact>,
    /// The folders of the packages that come from a path, not from a registry or a repository.
    pub local_packages: HashSet<PathBuf>,
    pub libraries: Vec<Library>,
    /// All that was built from those packages, or was up to date.
    pub(super) artifacts: Vec<Artifact>,
    /// Whether the profile optimises any part.
    pub is_optimised: bool,
    /// Standard output without cargo's JSON.
    pub printed: String,
    /// The switched code that ran in build scripts and procedural macros.
    pub trace: Trace,
    /// The sandbox seems to have refused it something.
    pub(super) met_the_sandbox: bool,
}

#[derive(Debug, PartialEq)]
pub enum BuildFailure<'a> {
    /// The first error that points at some code.
    Compiler(&'a Diagnostic),
    Exceeded(Limit),
    BuildScript,
    /// A build script failed, and might not have outside the sandbox.
    Sandbox,
    UnknownFeature,
    /// The target that was asked for needs features that are off.
    RequiresFeatures,
    NoLibrary,
    Other,
}

impl CargoOutput {
    pub(super) fn read(done: Finished, trace: Trace, root: &Path) -> Self {
        // The user knows these files by their places in the project.
        let done = Finished { stderr: done.stderr.replace(&format!("{}/", root.display()), ""), ..done };
        let mut output = Self {
            done,
            succeeded: false,
            diagnostics: Vec::new(),
            test_programs: HashMap::new(),
            local_packages: HashSet::new(),
            libraries: Vec::new(),
            artifacts: Vec::new(),
            is_optimised: false,
            printed: String::new(),
            trace,
            met_the_sandbox: false,
        };
        // A library and its tests draw the same diagnostics, though a lint may be denied in only one of them.
        let mut seen = HashSet::new();
        for line in output.done.stdout.lines() {
            // Once the build has finished, every line is a test's, whatever it looks like.
            match serde_json::from_str(if output.succeeded { "" } else { line }) {
                Ok(Message::CompilerMessage(message)) => {
                    let diagnostic = Diagnostic::from_rustc(message.message, root);
                    let is_new = |new: &Diagnostic| {
                        seen.insert((new.is_error, new.message.clone(), new.places.clone()))
                    };
                    output.diagnostics.extend(diagnostic.filter(is_new));
                }
                Ok(Message::CompilerArtifact(artifact)) => {
                    output.is_optimised |= artifact.profile.opt_level != "0";
                    let folder = artifact
                        .manifest_path
                        .parent()
                        .filter(|_| artifact.package_id.repr.contains("path+file:"));
                    output.artifacts.extend(folder.map(|_| artifact.clone()));
                    output.local_packages.extend(folder.map(PathBuf::from));
                    output.libraries.extend(Library::of(&artifact));
                    let program = artifact.executable.clone().filter(|_| artifact.profile.test);
                    output.test_programs.extend(program.map(|path| (path.into(), artifact)));
                }
                Ok(Message::BuildFinished(finished)) => output.succeeded = finished.success,
                Ok(_) => {}
                Err(_) => output.printed.extend([line, "\n"]),
            }
        }
        // Under `build.warnings = "deny"`, cargo fails the build and leaves each lint a warning.
        if output.done.stderr.contains("warnings are denied by `build.warnings`") {
            output
                .diagnostics
                .iter_mut()
                .for_each(|diagnostic| diagnostic.is_error |= diagnostic.code.is_some());
        }
        output
    }

    pub fn errors(&self) -> impl Iterator<Item = &Diagnostic> {
        self.diagnostics.iter().filter(|diagnostic| diagnostic.is_error)
    }

    /// Why a build that did not succeed failed.
    pub fn failure(&self) -> BuildFailure<'_> {
        let said = |words: &str| self.done.stderr.contains(words);
        match self.errors().find(|error| !error.places.is_empty()) {
            Some(error) => BuildFailure::Compiler(error),
            None if let Exit::Exceeded(limit) = self.done.exit => BuildFailure::Exceeded(limit),
            None if said("failed to run custom build command") => {
                if self.met_the_sandbox {
                    BuildFailure::Sandbox
                } else {
                    BuildFailure::BuildScript
                }
            }
            None if said("requires the features") => BuildFailure::RequiresFeatures,
            None if ["the feature", "this feature", "these features"].into_iter().any(said) => {
                BuildFailure::UnknownFeature
            }
            None if said("no library targets") => BuildFailure::NoLibrary,
            None => BuildFailure::Other,
        }
    }

    pub fn could_not_look_up_a_dependency(&self) -> bool {
        self.done.stderr.contains("error: failed to get `")
    }

    /// Says why the build failed, for a person: the first error, or else cargo's last words.
    pub fn describe_failure(&self) -> String {
        self.errors()
            .next()
            .map_or_else(|| self.last_words(), |error| text::clip(error.rendered.trim_end(), 2000))
    }

    pub fn last_words(&self) -> String {
        let said = text::tail(&self.done.stderr, 15);
        match self.done.exit {
            Exit::Exceeded(limit) => format!("{said}\nIt went past the limit on {limit}."),
            Exit::Ended(_) => said,
        }
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::process::ExitStatusExt;

    use serde_json::json;

    use super::*;

    /// No such cargo installs yet, so this output is written from the source of cargo 1.97.
    #[test]
    fn a_warning_that_cargo_denies_is_an_error() {
        let warning = json!({
            "reason": "compiler-message", "package_id": "path+file:///shop#0.1.0", "manifest_path": "/shop/Cargo.toml",
            "target": {"name": "shop", "kind": ["lib"], "src_path": "/shop/src/lib.rs"},
            "message": {
                "message": "unused variable", "level": "warning", "code": {"code": "unused_variables"}, "spans": [], "children": [],
            },
        });
        let errors = |stderr: &str| {
            let done = Finished {
                exit: Exit::Ended(std::process::ExitStatus::from_raw(101 << 8)),
                stdout: format!("{warning}\n{}\n", json!({"reason": "build-finished", "success": false})),
                stderr: stderr.to_owned(),
                elapsed: Default::default(),
                longest_lap: Default::default(),
                peak_memory: 0,
                denied: Default::default(),
            };
            CargoOutput::read(done, Trace::default(), Path::new("/shop")).errors().count()
        };
        assert_eq!(
            ["error: warnings are denied by `build.warnings` configuration", "error: linking failed"]
                .map(errors),
            [1, 0]
        );
    }
}
