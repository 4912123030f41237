//! Reads another tool's mutants: `cargo mutants --list --json`, or a Stryker report.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::error::{Usage, usage};
use crate::mutate::MutantId;
use crate::project::Source;
use crate::text::{self, Span};

/// By the path of each file, as the list gives it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct List(pub BTreeMap<String, Listed>);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Listed {
    pub mutants: Vec<Foreign>,
    /// The lines that the list quotes from the file, by number.
    pub quoted: BTreeMap<usize, String>,
    /// A replacement takes the place of a node of the syntax tree, not of its text.
    pub replaces_nodes: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Foreign {
    pub id: MutantId,
    pub place: Place,
    pub replacement: Option<String>,
    /// What changes, in the other tool's words.
    pub change: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Place {
    pub start: Position,
    pub end: Position,
}

impl Place {
    /// Returns None if it lies outside the file, or ends before it starts.
    pub fn span_in(self, source: &Source) -> Option<Span> {
        let [start, end] = [self.start, self.end].map(|end| source.offset(end.line, end.column));
        Some(start?..end?).filter(|span| span.start <= span.end)
    }
}

/// Both count from 1, the column in characters.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Position {
    pub line: usize,
    pub column: usize,
}

#[derive(Deserialize)]
struct CargoMutant {
    name: Option<String>,
    file: String,
    span: Place,
    replacement: String,
    diff: Option<String>,
    #[serde(default)]
    function: Value,
}

#[derive(Deserialize)]
struct StrykerReport {
    files: BTreeMap<String, StrykerFile>,
}

#[derive(Deserialize)]
struct StrykerFile {
    source: Option<String>,
    mutants: Vec<StrykerMutant>,
}

#[derive(Deserialize)]
struct StrykerMutant {
    /// A number in the first version of the schema.
    id: Value,
    location: Place,
    replacement: Option<String>,
    description: Option<String>,
}

impl List {
    pub fn read(file: &Path) -> Result<Self> {
        let text = text::read_as_saved(file).map_err(|error| Usage(format!("{error:#}")))?;
        let read = match text.trim_start().chars().next() {
            Some('[') => serde_json::from_str(&text).map(Self::of_cargo_mutants),
            _ => serde_json::from_str(&text).map(Self::of_stryker),
        };
        match read {
            Ok(mut list) => {
                list.0.values_mut().for_each(Listed::make_ids_unique);
                Ok(list)
            }
            Err(error) => usage!(
                "{} is no list of mutants: {error}\n--mutants takes what `cargo mutants --list --json` prints, or a Stryker report such as gamma-report.json.",
                file.display()
            ),
        }
    }

    fn of_cargo_mutants(mutants: Vec<CargoMutant>) -> Self {
        let mut list = Self::default();
        for CargoMutant { name, file, span, replacement, diff, function } in mutants {
            let at = format!("{file}:{}:{}: ", span.start.line, span.start.column);
            let within = format!(" in {}", function["function_name"].as_str().unwrap_or_default());
            let words = name.as_deref().and_then(|name| name.strip_prefix(&at));
            let change = words.map(|words| words.strip_suffix(&within).unwrap_or(words).to_owned());
            let id = MutantId(name.unwrap_or_else(|| format!("{at}replace with {replacement}")));
            let listed = list.0.entry(file.replace('\\', "/")).or_default();
            listed.quoted.extend(diff.iter().flat_map(|diff| old_lines(diff)));
            listed.mutants.push(Foreign { id, place: span, replacement: Some(replacement), change });
        }
        list
    }

    fn of_stryker(report: StrykerReport) -> Self {
        let foreign = |StrykerMutant { id, location, replacement, description }| {
            let id = id.as_str().map_or_else(|| id.to_string(), str::to_owned);
            crate::text::digest::adopt(&id);
            Foreign { id: MutantId(id), place: location, replacement, change: description }
        };
        let listed = |file: StrykerFile| Listed {
            quoted: (1..)
                .zip(file.source.iter().flat_map(|source| source.lines()).map(str::to_owned))
                .collect(),
            mutants: file.mutants.into_iter().map(foreign).collect(),
            replaces_nodes: true,
        };
        let files = report.files.into_iter().filter(|(_, file)| !file.mutants.is_empty());
        Self(files.map(|(path, file)| (path.replace('\\', "/"), listed(file))).collect())
    }
}

impl Listed {
    /// A mutant that is listed twice counts once. Two that share a name get a number.
    fn make_ids_unique(&mut self) {
        let mut seen: HashMap<String, Vec<_>> = HashMap::new();
        self.mutants.retain_mut(|mutant| {
            let (namesakes, edit) =
                (seen.entry(mutant.id.0.clone()).or_default(), (mutant.place, mutant.replacement.clone()));
            if namesakes.contains(&edit) {
                return false;
            }
            namesakes.push(edit);
            if namesakes.len() > 1 {
                mutant.id.0 += &format!(" #{}", namesakes.len());
            }
            true
        });
    }
}

/// The lines of the original that a unified diff shows, by number.
fn old_lines(diff: &str) -> Vec<(usize, String)> {
    let (mut lines, mut next) = (Vec::new(), None);
    for line in diff.lines() {
        if let Some(range) = line.strip_prefix("@@ -") {
            next = range.split([',', ' ']).next().and_then(|start| start.parse().ok());
        } else if let (Some(number), Some(text)) = (next, line.strip_prefix([' ', '-'])) {
            lines.push((number, text.to_owned()));
            next = Some(number + 1);
        }
    }
    lines
}
