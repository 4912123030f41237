//! Finds, by the text of their types, the statics in which one test can leave something for the next.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use regex::Regex;

use crate::text::{is_one_of, words};

static STATIC: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?:^|[^'])\bstatic\s+(?:(ref|mut)\s+)?(\w+)\s*:([^=]*)").expect("a valid pattern")
});
static DATA_TYPE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\b(?:struct|enum|type)\s+([A-Z]\w*)([^;}]*)").expect("a valid pattern"));
/// Parts of the names of the types that can change behind a shared reference.
const CELLS: [&str; 5] = ["Mutex", "RwLock", "Atomic", "DashMap", "ArcSwap"];
/// Types of std and of common crates that cannot, once they have a value.
const CONSTANT_TYPES: &str = "Lazy LazyLock OnceLock OnceCell Once String Vec VecDeque Box Arc Cow Option Result HashMap \
    HashSet BTreeMap BTreeSet IndexMap IndexSet Path PathBuf OsString Duration Instant SystemTime Regex RegexSet Url";

#[derive(Default)]
pub struct Statics {
    /// The names of those whose value can change again and again.
    pub mutable: HashSet<String>,
    /// The names of those that the first caller sets, such as a `OnceLock`.
    pub set_once: HashSet<String>,
}

/// The statics and types of the files that were read so far.
#[derive(Default)]
pub struct Declarations {
    statics: Vec<Static>,
    /// By name, the code that says what a type and its namesakes hold. Empty for an enum, whose variants would pass for types.
    types: HashMap<String, String>,
}

struct Static {
    name: String,
    /// `mut`, the `ref` of `lazy_static!`, or nothing.
    keyword: String,
    ty: String,
}

impl Declarations {
    pub fn read(&mut self, text: &str) {
        self.statics.extend(STATIC.captures_iter(text).map(|found| Static {
            name: found[2].to_owned(),
            keyword: found.get(1).map_or("", |keyword| keyword.as_str()).to_owned(),
            ty: found[3].to_owned(),
        }));
        for found in DATA_TYPE.captures_iter(text) {
            let lines = found[2].lines().filter(|_| !found[0].starts_with("enum"));
            let code = lines.map(str::trim).filter(|line| !line.starts_with(['/', '#']));
            self.types.entry(found[1].to_owned()).or_default().extend(code.flat_map(|line| [line, " "]));
        }
    }

    pub fn statics(&self) -> Statics {
        let is_a_cell = |word: &str| CELLS.iter().any(|cell| word.contains(cell));
        // Another crate's type that is made at run time, such as a metric or a pool, may hide a cell.
        let is_foreign = |word: &str| {
            let is_a_type = word.starts_with(char::is_uppercase) && word.contains(char::is_lowercase);
            is_a_type && !self.types.contains_key(word) && !is_one_of(word, CONSTANT_TYPES)
        };
        let is_mutable = |it: &&Static| {
            let is_lazy = it.keyword == "ref" || it.ty.contains("Lazy") || it.ty.contains("Once");
            it.keyword == "mut"
                || self.holds(&it.ty, is_a_cell)
                || (is_lazy && self.holds(&it.ty, is_foreign))
        };
        let name = |it: &Static| it.name.clone();
        Statics {
            mutable: self.statics.iter().filter(is_mutable).map(name).collect(),
            set_once: self.statics.iter().filter(|it| it.ty.contains("Once")).map(name).collect(),
        }
    }

    /// Whether a type names a wanted one, itself or by way of the workspace's types.
    fn holds(&self, ty: &str, is_wanted: impl Fn(&str) -> bool) -> bool {
        let (mut pending, mut seen) = (Vec::from_iter(words(ty)), HashSet::new());
        while let Some(word) = pending.pop() {
            if is_wanted(word) {
                return true;
            } else if let Some(content) = self.types.get(word).filter(|_| seen.insert(word)) {
                pending.extend(words(content));
            }
        }
        false
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mutable(code: &str) -> String {
        let mut all = Declarations::default();
        all.read(code);
        let names = std::collections::BTreeSet::from_iter(all.statics().mutable);
        String::from_iter(names)
    }

    #[test]
    fn only_a_static_that_can_change_again_is_mutable() {
        let code = "static mut A: u8 = 0; static B: LazyLock<Mutex<u8>> = x; static ref C: AtomicU8 = x;
            static D: OnceLock<u8> = x; static E: &str = \"Mutex\";
            static F: OnceLock<State> = x; struct State { pool: Pool } type Pool = Mutex<u8>; struct Name(u8); static G: Name = x;";
        assert_eq!(mutable(code), "ABCF");
    }

    #[test]
    fn another_crates_type_may_change_if_it_is_made_at_run_time() {
        let code =
            "static A: LazyLock<prometheus::IntCounter> = x; static ref B: Metrics = x; static C: Color = x;
            static D: Lazy<HashMap<Kind, Regex>> = x; static E: OnceLock<Limits> = x;
            struct Metrics { hits: Histogram } enum Kind { Small, Large }
            struct Limits {\n/// The Most.\n#[serde(with = \"Other\")]\nmost: u8 }";
        assert_eq!(mutable(code), "AB");
    }
}
