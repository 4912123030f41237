//! A text that is a JSON object, a TOML table or a command line, so that the search can change and simplify it entry by entry.

use serde_json::{Map, Value};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    Json,
    Toml,
    /// The keys are the places of positional arguments, from 1, and flags. A flag that follows such an argument
    /// begins with its place, as in `1--force`, so that the keys sort in the order of the words.
    CommandLine,
}

/// The first word of a command line, which the parser skips.
pub const PROGRAM: &str = "app";

#[derive(Clone, Debug, PartialEq)]
pub struct Document {
    pub format: Format,
    pub entries: Map<String, Value>,
}

impl Document {
    /// None for any other text, and for one with no entry.
    pub fn parse(text: &[u8]) -> Option<Self> {
        let (format, entries): (_, Map<_, _>) = match text.first()? {
            b'{' => (Format::Json, serde_json::from_slice(text).ok()?),
            _ if text.strip_prefix(PROGRAM.as_bytes()).is_some_and(|rest| rest.starts_with(b" ")) => {
                (Format::CommandLine, arguments(text))
            }
            _ if text.windows(3).any(|part| part == b" = ") => (Format::Toml, toml::from_slice(text).ok()?),
            _ => return None,
        };
        (!entries.is_empty()).then_some(Self { format, entries })
    }

    /// As a person would type it into a test.
    pub fn text(&self) -> Vec<u8> {
        match self.format {
            Format::Json => on_one_line(&Value::Object(self.entries.clone())).into(),
            Format::CommandLine => {
                let word =
                    |(key, value): (&String, &Value)| match (key.trim_start_matches(char::is_numeric), value)
                    {
                        (flag, Value::Bool(is_on)) => is_on.then(|| flag.to_owned()),
                        ("", _) => Some(bare(value)),
                        (flag, _) => Some(format!("{flag}={}", bare(value))),
                    };
                let words = [PROGRAM.to_owned()].into_iter().chain(self.entries.iter().filter_map(word));
                Vec::from_iter(words).join(" ").into()
            }
            Format::Toml => toml::to_string(&self.entries).unwrap_or_default().trim_end().into(),
        }
    }

    /// The values that hold no others, each as its JSON pointer.
    fn leaves(&self) -> Vec<(String, Value)> {
        let mut all = places(&Value::Object(self.entries.clone()), "");
        all.retain(|(_, value)| !value.is_object() && !value.is_array());
        all
    }

    /// The texts and numbers in it, with the keys left out: a reader knows those from the source.
    pub fn values(&self) -> impl Iterator<Item = String> {
        self.leaves().into_iter().map(|(_, value)| bare(&value))
    }

    /// Without each entry or item, and with each text replaced by its key.
    pub fn simpler(&self) -> Vec<Self> {
        let whole = Value::Object(self.entries.clone());
        let mut all = Vec::new();
        for (pointer, value) in places(&whole, "") {
            let Some((parent, key)) = pointer.rsplit_once('/') else { continue };
            let mut without = whole.clone();
            match without.pointer_mut(parent) {
                Some(Value::Object(entries)) => _ = entries.remove(key),
                Some(Value::Array(items)) => _ = key.parse().map(|at: usize| items.remove(at)),
                _ => {}
            }
            let mut named = whole.clone();
            if let Some(place) = named.pointer_mut(&pointer).filter(|_| value.is_string()) {
                *place = Some(name_in(key)).filter(|name| !name.is_empty()).unwrap_or("foo").into();
            }
            all.extend([without, named].into_iter().filter(|other| *other != whole));
        }
        let entries = all.into_iter().filter_map(|value| value.as_object().cloned());
        entries.map(|entries| Self { format: self.format, entries }).collect()
    }

    /// Whether this text is the value of an entry with the same key, as `host = "host"` has it.
    pub fn is_named_by_its_key(&self, text: &str) -> bool {
        self.leaves().iter().any(|(pointer, value)| {
            value == text && pointer.strip_suffix(text).is_some_and(|start| start.ends_with(['/', '-']))
        })
    }
}

/// A key without the place and the dashes that it has on a command line.
pub fn name_in(key: &str) -> &str {
    key.trim_start_matches(|c: char| c.is_numeric() || c == '-')
}

fn bare(value: &Value) -> String {
    value.as_str().map_or(value.to_string(), str::to_owned)
}

fn arguments(line: &[u8]) -> Map<String, Value> {
    let typed = |word: &str| word.parse::<i64>().map_or(word.into(), Value::from);
    let mut places = 0;
    let entry = |word: &str| {
        places += usize::from(!word.starts_with('-'));
        let place = if places > 0 { places.to_string() } else { String::new() };
        match word.split_once('=') {
            _ if !word.starts_with('-') => (place, typed(word)),
            Some((flag, value)) => (place + flag, typed(value)),
            None => (place + word, true.into()),
        }
    };
    String::from_utf8_lossy(line).split(' ').skip(1).map(entry).collect()
}

/// Every value inside this one, with its JSON pointer.
fn places(value: &Value, pointer: &str) -> Vec<(String, Value)> {
    let children: Vec<_> = match value {
        Value::Object(entries) => entries.iter().map(|(key, child)| (key.clone(), child)).collect(),
        Value::Array(items) => items.iter().enumerate().map(|(at, child)| (at.to_string(), child)).collect(),
        _ => Vec::new(),
    };
    let with_descendants = |(key, child): (String, &Value)| {
        let own = format!("{pointer}/{key}");
        [vec![(own.clone(), child.clone())], places(child, &own)].concat()
    };
    children.into_iter().flat_map(with_descendants).collect()
}

fn on_one_line(value: &Value) -> String {
    match value {
        Value::Object(entries) => {
            let entry =
                |(key, value): (&String, &Value)| format!("{}: {}", Value::from(&**key), on_one_line(value));
            format!("{{{}}}", Vec::from_iter(entries.iter().map(entry)).join(", "))
        }
        Value::Array(items) => format!("[{}]", Vec::from_iter(items.iter().map(on_one_line)).join(", ")),
        other => other.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn simpler(text: &str) -> Vec<String> {
        let all = Document::parse(text.as_bytes()).unwrap().simpler();
        all.iter().map(|document| String::from_utf8(document.text()).unwrap()).collect()
    }

    #[test]
    fn a_document_is_simplified_an_entry_at_a_time_and_keeps_its_format() {
        assert_eq!(
            simpler("host = \"x#\"\nport = 80"),
            ["port = 80", "host = \"host\"\nport = 80", "host = \"x#\""]
        );
        assert_eq!(simpler("app --all 7"), ["app 7", "app --all"]);
        assert_eq!(
            simpler("app add --qty=2 7"),
            ["app --qty=2 7", "app foo --qty=2 7", "app add 7", "app add --qty=2"]
        );
        assert_eq!(simpler(r#"{"a":[1,2]}"#), ["{}", r#"{"a": [2]}"#, r#"{"a": [1]}"#]);
        assert_eq!(
            ["", "{}", "[1]", "a = ", "plain"].map(|text| Document::parse(text.as_bytes()).is_some()),
            [false; 5]
        );
    }
}
