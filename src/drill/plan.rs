//! A `[[drill]]` of `crucible.toml`.

use std::num::NonZeroU64;
use std::path::{Component, Path, PathBuf};

use regex::Regex;
use serde::{Deserialize, Serialize};

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Drill {
    pub name: String,
    gate: Option<String>,
    plant: Option<PlantKeys>,
    pub(super) expect: Option<String>,
    #[serde(default)]
    pub(super) upstream: Vec<String>,
    #[serde(default)]
    pub(super) watches: Vec<String>,
    pub(super) inspected: Option<Inspection>,
    /// For each command, in seconds.
    #[serde(skip_serializing)]
    pub(super) timeout: Option<NonZeroU64>,
    #[serde(skip_serializing)]
    pub(super) max_age_days: Option<u64>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct PlantKeys {
    file: Option<PathBuf>,
    find: Option<String>,
    replace: Option<String>,
    patch: Option<PathBuf>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Inspection {
    pub by: String,
    pub date: toml::value::Date,
    pub note: String,
}

pub enum Method<'a> {
    Exercise(Exercise<'a>),
    Inspection(&'a Inspection),
    None,
}

pub struct Exercise<'a> {
    pub gate: &'a str,
    pub plant: Plant<'a>,
    pub expect: Regex,
}

#[derive(Clone, Copy)]
pub enum Plant<'a> {
    Edit { file: &'a Path, find: &'a str, replace: &'a str },
    Patch(&'a Path),
}

pub fn stays_inside(path: &Path) -> bool {
    path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
}

impl Drill {
    fn plant(&self) -> Option<Plant<'_>> {
        match self.plant.as_ref()? {
            PlantKeys { file: Some(file), find: Some(find), replace: Some(replace), patch: None } => {
                Some(Plant::Edit { file, find, replace })
            }
            PlantKeys { file: None, find: None, replace: None, patch: Some(patch) } => {
                Some(Plant::Patch(patch))
            }
            _ => None,
        }
    }

    fn expected(&self) -> Result<Regex, regex::Error> {
        regex::RegexBuilder::new(self.expect.as_deref().unwrap_or_default()).multi_line(true).build()
    }

    pub(super) fn method(&self) -> Method<'_> {
        match (self.gate.as_deref(), self.plant(), self.expected(), &self.inspected) {
            (Some(gate), Some(plant), Ok(expect), _) => Method::Exercise(Exercise { gate, plant, expect }),
            (.., Some(inspection)) => Method::Inspection(inspection),
            _ => Method::None,
        }
    }

    /// Globs for the files whose change expires the drill's evidence.
    pub(super) fn watched(&self) -> Vec<String> {
        let patch = self
            .plant
            .iter()
            .flat_map(|plant| &plant.patch)
            .map(|patch| globset::escape(&patch.to_string_lossy()));
        self.watches.iter().cloned().chain(patch).collect()
    }

    /// Describes the first mistake, if there is one.
    pub fn mistake(&self) -> Option<String> {
        let mut globs = self.watches.iter().filter_map(|glob| globset::Glob::new(glob).err());
        let is_blank =
            |inspection: &Inspection| inspection.by.trim().is_empty() || inspection.note.trim().is_empty();
        Some(match (self.plant(), self.expected()) {
            _ if self.name.trim().is_empty() => "give it a `name`, by which the ledger knows it".to_owned(),
            _ if self.plant.is_some() && self.inspected.is_some() => {
                "it takes a `plant` or `inspected`, not both".to_owned()
            }
            _ if let Some(glob) = self.watches.iter().find(|glob| !stays_inside(glob.as_ref())) => {
                format!("`watches` takes paths within the workspace, from its root, and not {glob}")
            }
            _ if let Some(error) = globs.next() => format!("`watches`: {error}"),
            _ if self.inspected.as_ref().is_some_and(is_blank) => {
                "`inspected` must say `by` whom, and in `note` what was seen".to_owned()
            }
            _ if self.plant.is_none() => return None,
            _ if self.gate.as_ref().is_none_or(|gate| gate.trim().is_empty()) => {
                "a plant needs a `gate`, the command that must go red".to_owned()
            }
            (None, _) => "`plant` takes `file`, `find` and `replace`, or `patch` alone".to_owned(),
            (Some(Plant::Edit { file, .. } | Plant::Patch(file)), _) if !stays_inside(file) => {
                format!("give {} as a path within the workspace, from its root", file.display())
            }
            (Some(Plant::Edit { find, replace, .. }), _) if find.is_empty() || find == replace => {
                "its plant changes nothing".to_owned()
            }
            (_, Err(error)) => format!("`expect` is no regular expression: {error}"),
            (_, Ok(expect)) if expect.is_match("") => {
                "`expect` must say what the red will print, or any failure would do".to_owned()
            }
            _ => return None,
        })
    }
}
