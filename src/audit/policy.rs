//! What `crucible.toml` asks of the suite.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::project;
use crate::project::{Named, Workspace};
use crate::run::Wanted;

pub const USUAL_FLOOR: f64 = 60.0;
pub const USUAL_ORACLES: usize = 2;
/// The fewest digits of a hash that make a sign-off.
const DIGITS: usize = 12;

pub struct Policy<'a> {
    pub critical: &'a [Critical],
    /// Globs, from the workspace root.
    pub specs: &'a [String],
    pub sign_offs: &'a [SignOff],
    pub waivers: &'a [Waiver],
    /// From `-p`. They settle a module's name that fits several files.
    pub packages: &'a [String],
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Critical {
    pub module: String,
    #[serde(default = "usual_floor")]
    pub fail_under: f64,
    /// How many kinds of test must kill.
    #[serde(default = "usual_oracles")]
    pub oracles: usize,
    #[serde(default)]
    pub sign_off: bool,
}

fn usual_floor() -> f64 {
    USUAL_FLOOR
}

fn usual_oracles() -> usize {
    USUAL_ORACLES
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SignOff {
    pub module: String,
    pub by: String,
    /// The hash of the module's text as the signer read it.
    pub sha256: String,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Waiver {
    pub id: String,
    pub reason: String,
}

impl Critical {
    pub fn wanted(&self, workspace: &Workspace) -> Wanted {
        Wanted { name: from_root(workspace, &self.module), fail_under: Some(self.fail_under) }
    }
}

/// Wherever the command is run, a path in the file starts at the root.
fn from_root(workspace: &Workspace, name: &str) -> String {
    let file = workspace.root.join(name);
    if file.is_file() { file.to_string_lossy().into_owned() } else { name.to_owned() }
}

impl Policy<'_> {
    pub fn mistake(&self) -> Option<String> {
        let critical = self.critical.iter().find_map(|Critical { module, fail_under, oracles, .. }| {
            let floor = (!(0.0..=100.0).contains(fail_under))
                .then(|| format!("`fail_under` of {module} must be from 0 to 100"));
            floor
                .or((!(1..=4).contains(oracles))
                    .then(|| format!("`oracles` of {module} must be from 1 to 4")))
        });
        let sign_off = self
            .sign_offs
            .iter()
            .find(|entry| entry.by.trim().is_empty() || entry.sha256.trim().len() < DIGITS);
        let waiver = self.waivers.iter().find(|entry| entry.reason.trim().is_empty());
        critical
            .or(sign_off.map(|entry| {
                format!("[[signed_off]] {} must say `by` whom, and give {DIGITS} or more digits of the `sha256` that `audit` prints", entry.module)
            }))
            .or(waiver.map(|entry| format!("[[waived]] {} has an empty `reason`; say why this finding may stay", entry.id)))
            .or(self.specs.iter().find_map(|glob| Some(format!("`specs`: {}", globset::Glob::new(glob).err()?))))
    }

    /// A glob speaks of all that it fits, whichever packages' tests are run.
    fn find(&self, workspace: &Workspace, name: &str) -> anyhow::Result<Named> {
        let name = from_root(workspace, name);
        let find = |packages| project::find_given(workspace, &name, packages, project::Given::InConfig);
        find(&[]).or_else(|_| find(self.packages))
    }

    /// By module, the entries that speak of it. One that names it beats a glob.
    pub(super) fn entries(&self, workspace: &Workspace) -> BTreeMap<String, Vec<&Critical>> {
        let (mut named, mut globbed) = (BTreeMap::new(), BTreeMap::<_, Vec<_>>::new());
        for entry in self.critical {
            let (entries, files) = match self.find(workspace, &entry.module) {
                Ok(Named::One(file)) => (&mut named, vec![file]),
                Ok(Named::All { files, .. }) => (&mut globbed, files),
                Err(_) => continue,
            };
            files.iter().for_each(|file| entries.entry(workspace.relative(file)).or_default().push(entry));
        }
        globbed.append(&mut named);
        globbed
    }

    pub(super) fn sign_offs_of(&self, workspace: &Workspace, module: &str) -> Vec<&SignOff> {
        let is_it = |entry: &&SignOff| {
            let found = self.find(workspace, &entry.module);
            matches!(found, Ok(Named::One(file)) if workspace.relative(&file) == module)
        };
        self.sign_offs.iter().filter(is_it).collect()
    }
}
