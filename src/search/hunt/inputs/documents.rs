//! Makes and changes the JSON, TOML and command lines that the crate's own types are read from.

use serde_json::{Map, Value};

use super::scalars::Scalars;
use crate::search::api::Api;
use crate::search::api::schema::command_line;
use crate::search::api::schema::{Entry, Schema};
use crate::search::api::types::ty::Int;
use crate::search::document::{self, Document, Format};

/// The crates that read each format. A YAML parser reads JSON too.
const READERS: [(Format, &[&str]); 2] =
    [(Format::Json, &["serde_json", "serde_yaml", "serde_yml"]), (Format::Toml, &["toml"])];

pub struct Documents {
    /// For each struct that the module defines or names, its entries in each format.
    records: Vec<(Format, Vec<Entry>)>,
}

impl Documents {
    /// `source` is the module's text.
    pub fn of(api: &Api, source: &str) -> Self {
        let (index, words) = (&api.index, Vec::from_iter(crate::text::words(source)));
        let readers_among = |has: &dyn Fn(&str) -> bool| {
            Vec::from_iter(
                READERS.iter().filter(|(_, names)| names.iter().any(|name| has(name))).map(|it| it.0),
            )
        };
        let formats = Some(readers_among(&|name| words.contains(&name))).filter(|own| !own.is_empty());
        let formats = formats.unwrap_or_else(|| readers_among(&|name| index.dependencies.contains(name)));
        let named = (0..index.defs.len()).filter(|def| words.contains(&index.defs[*def].name.as_str()));
        let of_struct = |def| match (command_line::forms(index, def), Schema::of_struct(index, def)) {
            (Some(forms), _) => forms.into_iter().map(|entries| (Format::CommandLine, entries)).collect(),
            (_, Some(Schema::Record(entries))) => {
                formats.iter().map(|format| (*format, entries.clone())).collect()
            }
            _ => Vec::new(),
        };
        Self { records: named.flat_map(of_struct).collect() }
    }

    /// None where the module reads no documents.
    pub fn fresh(&self, scalars: &mut Scalars) -> Option<Vec<u8>> {
        let (format, entries) = scalars.rng.pick(&self.records)?;
        Some(Document { format: *format, entries: record(entries, scalars) }.text())
    }

    /// With one entry added, replaced or removed. None for a text that is no document of the crate's.
    pub fn changed(&self, text: &[u8], scalars: &mut Scalars) -> Option<Vec<u8>> {
        let mut document = Document::parse(text)?;
        // The name of a subcommand tells its form from the others.
        let weight = |entry: &Entry| match (document.entries.get(&entry.key), &entry.value) {
            (Some(word), Schema::OneOf(names)) if names.len() == 1 && *word == names[0] => 10,
            (value, _) => usize::from(value.is_some()),
        };
        let shared = |record: &&Vec<Entry>| record.iter().map(weight).sum::<usize>();
        let record = self
            .records
            .iter()
            .map(|(_, entries)| entries)
            .max_by_key(shared)
            .filter(|record| shared(record) > 0)?;
        let entry = scalars.rng.pick(record)?;
        if !scalars.rng.percent(15) || document.entries.remove(&entry.key).is_none() {
            document.entries.insert(entry.key.clone(), value(&entry.value, &entry.key, scalars));
        }
        Some(document.text())
    }

    pub fn are_any(&self) -> bool {
        !self.records.is_empty()
    }
}

fn record(entries: &[Entry], scalars: &mut Scalars) -> Map<String, Value> {
    let entry = |entry: &Entry| {
        let is_there = !entry.is_optional || scalars.rng.percent(40);
        is_there.then(|| (entry.key.clone(), value(&entry.value, &entry.key, scalars)))
    };
    entries.iter().filter_map(entry).collect()
}

fn value(schema: &Schema, key: &str, scalars: &mut Scalars) -> Value {
    let lossy = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).into_owned();
    match schema {
        Schema::Bool => scalars.rng.percent(50).into(),
        Schema::Int(int) => {
            // TOML has no wider numbers.
            let within = Int { min: int.min.max(i64::MIN.into()), max: int.max.min(i64::MAX.into()), ..*int };
            i64::try_from(scalars.integer(within)).unwrap_or_default().into()
        }
        Schema::Float => Some(scalars.float()).filter(|number| number.is_finite()).unwrap_or(0.5).into(),
        Schema::Text => match scalars.rng.below(10) {
            0..=2 => Some(document::name_in(key)).filter(|name| !name.is_empty()).unwrap_or("foo").into(),
            3..=7 => lossy(scalars.word_of_the_module()).into(),
            8 => "".into(),
            _ => lossy(scalars.plain_text()).into(),
        },
        Schema::OneOf(names) => scalars.rng.pick(names).map_or(key, String::as_str).into(),
        Schema::List(item) => (0..scalars.rng.streak(60, 3)).map(|_| value(item, key, scalars)).collect(),
        Schema::Map(item) => {
            let keys = ["first", "second"].into_iter().take(scalars.rng.streak(60, 2));
            Value::Object(keys.map(|key| (key.to_owned(), value(item, key, scalars))).collect())
        }
        Schema::Record(entries) => Value::Object(record(entries, scalars)),
    }
}
