//! Gives the paths in a test short names, and the imports that those need.

use std::collections::{BTreeMap, BTreeSet};

use crate::project::Access;
use crate::project::source::leaves;
use crate::search::Site;
use crate::search::api::items::index::{Index, Namespace, Resolved};
use crate::search::code::{AFRESH, AWAIT, MOVE, spell_paths};
use crate::text;

/// What std's prelude has and core's has not: the word in a test, and its path.
const ALLOCATED: [(&str, &str); 7] = [
    ("vec!", "vec"),
    ("format!", "format"),
    ("Vec", "vec::Vec"),
    ("String", "string::String"),
    ("Box", "boxed::Box"),
    (".to_string()", "string::ToString"),
    (".to_owned()", "borrow::ToOwned"),
];
const OTHER_NAMES: [&str; 3] = ["subject", "fixture", "other_fixture"];
const PRELUDE: [&str; 5] = ["Vec", "String", "Box", "Option", "Result"];

pub struct Names<'a> {
    index: &'a Index,
    site: &'a Site,
    /// By the name that each brings in.
    imported: BTreeMap<String, String>,
    pub imports: BTreeSet<String>,
}

impl<'a> Names<'a> {
    pub fn new(index: &'a Index, site: &'a Site) -> Self {
        Self { index, site, imported: BTreeMap::new(), imports: BTreeSet::new() }
    }

    pub fn spell(&mut self, code: &str) -> String {
        let code = spell_paths(code, |path| self.name(path))
            .replace([MOVE, AFRESH, AWAIT[0]], "")
            .replace(AWAIT[1], ".await");
        for (_, path) in ALLOCATED.iter().filter(|(word, _)| self.site.lacks_std && code.contains(word)) {
            self.import(&format!("std::{path}"));
        }
        code
    }

    /// A variable may have the name of the helper that made it, unless that helper is called again.
    pub fn unshadowed(&self, code: &str) -> String {
        let helpers = (0..self.index.functions.len()).filter(|id| self.index.is_helper(*id));
        let helpers =
            helpers.map(|id| &self.index.functions[id]).filter(|function| function.owner().is_none());
        let is_member = |before: &str| before.ends_with(['.', ':']) && !before.ends_with("..");
        let (mut code, mut others) = (code.to_owned(), OTHER_NAMES.iter());
        for name in helpers.map(|function| function.sig.ident.to_string()) {
            let words = leaves(code.parse().unwrap_or_default())
                .into_iter()
                .filter(|token| token.to_string() == name);
            let spans = words.map(|word| word.span().byte_range());
            let spans =
                spans.filter(|span| !is_member(&code[..span.start]) && !code[span.end..].starts_with(':'));
            let (calls, variables): (Vec<_>, Vec<_>) =
                spans.partition(|span| code[span.end..].starts_with('('));
            if calls.len() > 1
                && !variables.is_empty()
                && let Some(other) = others.next()
            {
                code = text::splice(&code, variables.into_iter().map(|span| (span, *other)));
            }
        }
        code
    }

    /// A trait needs no name of its own, and std has two that are called `Write`.
    pub fn use_trait(&mut self, path: &str) {
        if path.ends_with("::Write") || self.name(path).contains("::") {
            self.import(&format!("{path} as _"));
        }
    }

    fn name(&mut self, path: &str) -> String {
        if let Some(helper) = path.strip_prefix("self::") {
            return helper.to_owned();
        }
        // A dependency needs no import.
        if !path.contains("::") && !self.site.is_2015 {
            return path.to_owned();
        }
        let name = path.rsplit("::").next().unwrap_or(path);
        // An item may be exported under another name than the one that the module knows it by.
        let mut own_names =
            self.index.defs.iter().enumerate().filter(|(def, _)| self.index.path_of(*def) == path);
        if let Some((_, def)) = own_names.find(|(_, def)| self.is_seen_as(&def.name).as_deref() == Some(path))
        {
            return def.name.clone();
        }
        if path.starts_with("std::") && PRELUDE.contains(&name) && self.is_seen_as(name).is_none() {
            return name.to_owned();
        }
        match self.is_seen_as(name).or_else(|| self.imported.get(name).cloned()) {
            Some(known) if known == path => {}
            Some(_) => return self.rooted(path),
            None => {
                self.imported.insert(name.to_owned(), path.to_owned());
                self.import(path);
            }
        }
        name.to_owned()
    }

    /// The path of what the name already means in the tests.
    fn is_seen_as(&self, name: &str) -> Option<String> {
        let index = self.index;
        let is_a_function =
            || matches!(index.lookup(index.subject, name, Namespace::Value, 0), Some(Resolved::Def(_)));
        if self.site.taken.contains(name) && !(self.site.modules.contains(name) && is_a_function()) {
            return Some(String::new());
        }
        let of_module = || {
            let mut spaces = [Namespace::Value, Namespace::Type].into_iter();
            let meaning = spaces.find_map(|space| index.lookup(index.subject, name, space, 0))?;
            // Elsewhere in the crate, the module's own imports are not seen.
            let is_seen = match &meaning {
                _ if index.access == Access::Outside => false,
                Resolved::Def(def) => {
                    index.access == Access::Child || index.defs[*def].module == index.subject
                }
                Resolved::Foreign(_) => index.access == Access::Child,
                Resolved::Module(_) => true,
            };
            is_seen.then_some(meaning)
        };
        Some(match index.imported_by_tests(name).or_else(of_module)? {
            Resolved::Def(def) => index.path_of(def),
            Resolved::Foreign(path)
                if ["core", "alloc"].contains(&path[0].as_str()) || path == ["tokio", "time", "Duration"] =>
            {
                format!("std::{}", path[1..].join("::"))
            }
            Resolved::Foreign(path) => path.join("::"),
            Resolved::Module(_) => String::new(),
        })
    }

    fn rooted(&mut self, path: &str) -> String {
        match path.split_once("::") {
            Some(("crate", rest)) if self.index.access == Access::Outside => {
                format!("{}::{rest}", self.site.crate_name)
            }
            Some(("std", _)) if self.site.lacks_std => {
                self.imports.insert("extern crate std;".to_owned());
                if self.site.is_2015 { format!("self::{path}") } else { path.to_owned() }
            }
            Some(("std", _)) if self.site.is_2015 => format!("::{path}"),
            _ => path.to_owned(),
        }
    }

    fn import(&mut self, path: &str) {
        let path = self.rooted(path);
        self.imports.insert(format!("use {};", path.trim_start_matches(':')));
    }
}
