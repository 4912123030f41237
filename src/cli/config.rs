//! `crucible.toml`, at the workspace root.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Deserialize;

use crate::audit::{Critical, Policy, SignOff, Waiver};
use crate::drill::{self, Drill};
use crate::error::{Usage, toml_error, usage};
use crate::mutate::{Accepted, MutantId, Site};
use crate::project::{self, TestTool, Workspace};
use crate::store::MutantReport;
use crate::text;

pub const FILE: &str = "crucible.toml";

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub critical: Vec<Critical>,
    accepted: Vec<Acceptance>,
    /// Like `--prices`, from the workspace root.
    pub prices: Option<PathBuf>,
    /// Like `--prompts`, from the workspace root.
    pub prompts: Option<PathBuf>,
    #[serde(rename = "drill")]
    pub drills: Vec<Drill>,
    /// From the workspace root.
    pub drill_ledger: Option<PathBuf>,
    pub features: Vec<String>,
    pub all_features: bool,
    pub no_default_features: bool,
    pub profile: Option<String>,
    pub cargo_args: Vec<String>,
    pub test_tool: Option<TestTool>,
    specs: Vec<String>,
    signed_off: Vec<SignOff>,
    waived: Vec<Waiver>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Acceptance {
    id: String,
    reason: String,
    /// If the Adversary wrote it.
    defect: Option<Site>,
}

impl Acceptance {
    fn id(&self) -> MutantId {
        MutantId(self.id.trim().to_owned())
    }
}

impl Config {
    pub fn load(root: &Path) -> Result<Self> {
        let path = root.join(FILE);
        if path.symlink_metadata().is_err() {
            return Ok(Self::default());
        }
        Self::parse(&text::read_as_saved(&path).map_err(|error| Usage(format!("{error:#}")))?)
    }

    fn parse(text: &str) -> Result<Self> {
        let config: Self = toml::from_str(text).map_err(|error| toml_error(FILE, text, &error))?;
        if let Some(entry) = config.accepted.iter().find(|entry| entry.reason.trim().is_empty()) {
            usage!("{FILE}: [[accepted]] {} has an empty `reason`; say why this survivor may stay", entry.id);
        }
        if let Some(mistake) = config.policy().mistake() {
            usage!("{FILE}: {mistake}");
        }
        for (place, drill) in config.drills.iter().enumerate() {
            let is_repeated = config.drills[..place].iter().any(|earlier| earlier.name == drill.name);
            if let Some(mistake) = drill.mistake().or(is_repeated.then(|| "another has that name".to_owned()))
            {
                usage!("{FILE}: the drill `{}`: {mistake}", drill.name);
            }
        }
        if config.drill_ledger.as_ref().is_some_and(|file| !drill::stays_inside(file)) {
            usage!("{FILE}: give `drill_ledger` as a path within the workspace, from its root");
        }
        Ok(config)
    }

    pub fn policy(&self) -> Policy<'_> {
        Policy {
            critical: &self.critical,
            specs: &self.specs,
            sign_offs: &self.signed_off,
            waivers: &self.waived,
            packages: &[],
        }
    }

    pub fn accepted(&self) -> Accepted {
        self.accepted.iter().map(|entry| (entry.id(), entry.reason.clone())).collect()
    }

    pub fn accepted_defects(&self) -> BTreeMap<MutantId, Site> {
        self.accepted.iter().filter_map(|entry| Some((entry.id(), entry.defect.clone()?))).collect()
    }
}

/// A file that looks like the configuration and is not read: one in a member's folder, or with a misspelt name.
pub fn misplaced(workspace: &Workspace) -> Option<PathBuf> {
    let has_one = workspace.root.join(FILE).exists();
    let members = workspace.packages.iter().filter(|package| workspace.default_members.contains(&package.id));
    let around = workspace.dir.ancestors().filter(|folder| folder.starts_with(&workspace.root));
    let folders = around.map(Path::to_owned).chain(members.map(project::folder));
    let files = folders.filter(|folder| !has_one || *folder != workspace.root).flat_map(std::fs::read_dir);
    let looks_like_it = |file: &std::fs::DirEntry| {
        file.file_name().to_string_lossy().trim_start_matches('.').eq_ignore_ascii_case(FILE)
    };
    files.flatten().flatten().find(looks_like_it).map(|file| file.path())
}

/// Adds `[[accepted]]` entries to the file in `root`, and leaves the rest of its text as it is.
pub fn accept(root: &Path, mutants: &[(&MutantReport, Option<&Site>)], reason: &str) -> Result<()> {
    let path = root.join(FILE);
    // Calls at the same time take turns, where the file system has locks. The file is replaced, so its folder is locked.
    let _turn = std::fs::File::open(root).and_then(|folder| folder.lock().map(|()| folder));
    let mut text = if path.exists() { text::read_as_saved(&path)? } else { String::new() };
    let known = Config::parse(&text)?.accepted();
    for (mutant, site) in mutants.iter().filter(|(mutant, _)| !known.contains_key(&mutant.id)) {
        text = with_acceptance(text, mutant, *site, reason)?;
    }
    Config::parse(&text)?;
    let has_crlf = std::fs::read(&path).is_ok_and(|bytes| bytes.contains(&b'\r'));
    text::write_output(&path, if has_crlf { text.replace('\n', "\r\n") } else { text })
}

fn with_acceptance(
    mut text: String,
    mutant: &MutantReport,
    site: Option<&Site>,
    reason: &str,
) -> Result<String> {
    #[derive(Deserialize)]
    struct Places {
        accepted: Option<toml::Spanned<toml::Value>>,
    }
    let [id, reason] = [&mutant.id.0, reason].map(toml::Value::from);
    let mut keys = vec![format!("id = {id}"), format!("reason = {reason}")];
    keys.extend(site.map(|site| {
        let [file, hash] = [site.file.as_str(), &site.code_sha256].map(toml::Value::from);
        format!("defect = {{ file = {file}, code_sha256 = {hash} }}")
    }));
    let list = toml::from_str::<Places>(&text)?.accepted.map(|list| list.span().start);
    // A list that is written `accepted = [...]` takes no further `[[accepted]]`.
    if let Some(start) = list.filter(|start| !text[*start..].starts_with("[[")) {
        text.insert_str(start + 1, &format!("\n  {{ {} }},", keys.join(", ")));
        return Ok(text);
    }
    let about = text::one_line(&format!("{}: {} in {}", mutant.file, mutant.change, mutant.function), 160);
    let gap = if text.trim().is_empty() { "" } else { "\n\n" };
    Ok(format!("{}{gap}# {}\n[[accepted]]\n{}\n", text.trim_end(), text::printable(&about), keys.join("\n")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_acceptance_joins_the_file_however_that_is_written() {
        let (id, reason) = (MutantId("b".into()), "it is \"fine\",\nreally \\ é");
        for (before, others) in [
            ("", 0),
            ("# Only a comment", 0),
            ("accepted = []\n", 0),
            ("# Why.\naccepted = [ # Ours.\n  { id = 'a', reason = 'x' }\n]\nfeatures = ['f']\n", 1),
            (
                "\u{feff}[[accepted]] # Ours.\r\nid = 'a'\r\nreason = 'x'\r\n[[critical]]\r\nmodule = 'a.rs'",
                1,
            ),
        ] {
            let root = tempfile::tempdir().unwrap();
            std::fs::write(root.path().join(FILE), before).unwrap();
            let site = Site { file: "a.rs".into(), code_sha256: "c".into() };
            accept(root.path(), &[(&MutantReport::bare(&id, "a.rs"), Some(&site))], reason).unwrap();
            let config = Config::load(root.path()).unwrap();
            assert_eq!(config.accepted_defects(), [(id.clone(), site)].into());
            let accepted = config.accepted();
            assert_eq!((accepted[&id].as_str(), accepted.len()), (reason, others + 1), "{before}");
            let after = std::fs::read_to_string(root.path().join(FILE)).unwrap();
            let mut comments = before.lines().filter_map(|line| line.split_once('#'));
            assert!(comments.all(|(_, comment)| after.contains(comment)), "{after}");
            assert_eq!(after.contains('\r'), before.contains('\r'));
        }
    }

    #[test]
    fn acceptances_at_the_same_time_are_all_kept_once() {
        let root = tempfile::tempdir().unwrap();
        std::thread::scope(|threads| {
            for number in 0..16 {
                let (root, id) = (root.path(), MutantId((number / 2).to_string()));
                threads
                    .spawn(move || accept(root, &[(&MutantReport::bare(&id, "a.rs"), None)], "r").unwrap());
            }
        });
        let config = Config::load(root.path()).unwrap();
        assert_eq!((config.accepted.len(), config.accepted().len()), (8, 8));
    }

    #[test]
    fn mistakes_are_named_with_their_line() {
        let cases = [
            (
                "[[critical]]\nmodule = \"a.rs\"\nfail_undr = 5",
                "crucible.toml, line 3: unknown key `fail_undr`; did you mean `fail_under`?",
            ),
            ("\n[[acepted]]", "crucible.toml, line 2: unknown key `acepted`; did you mean `accepted`?"),
            ("[[accepted]]\nid = \"1\"", "crucible.toml, line 1: missing field `reason`"),
            (
                "[[critical]]\nmodule = \"a.rs\"\nfail_under = 800",
                "crucible.toml: `fail_under` of a.rs must be from 0 to 100",
            ),
        ];
        for (text, message) in cases {
            assert_eq!(Config::parse(text).unwrap_err().to_string(), message);
        }
    }

    #[test]
    fn a_floor_is_sixty_unless_given() {
        let config = Config::parse(
            "[[critical]]\nmodule = \"a.rs\"\n[[critical]]\nmodule = \"b.rs\"\nfail_under = 80",
        )
        .unwrap();
        assert_eq!(config.critical.iter().map(|entry| entry.fail_under).collect::<Vec<_>>(), [60.0, 80.0]);
    }
}
