//! A temporary folder with one file in it, for code that takes a path.
//!
//! The drivers and the tests both know the folder as `dir`, and the path of the file as `path`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;

use super::value::{Case, Value};
use super::view::{Check, Fixture, Gate, Subject, View, view};
use super::{Plan, Role};
use crate::search::api::calls::{Call, Files};
use crate::search::api::ty::{Int, Ty};
use crate::search::code::path;
use crate::text::is_one_of;

pub const FRAME: &str = include_str!("folder.rs.in");

/// For a package that has no `tempfile`, whose type of this name it stands in for.
pub const HELPER: &str = "/// A new folder, which is removed when this is dropped.
struct TempDir(«std::path::PathBuf»);

impl TempDir {
    fn new() -> «std::io»::Result<Self> {
        let mut count = 0;
        loop {
            let name = format!(\"{}-{}-{}\", env!(\"CARGO_PKG_NAME\"), «std::process»::id(), count);
            let path = «std::env»::temp_dir().join(name);
            match «std::fs»::create_dir(&path) {
                Err(ref error) if error.kind() == «std::io»::ErrorKind::AlreadyExists => count += 1,
                made => return made.map(|()| TempDir(path)),
            }
        }
    }

    fn path(&self) -> &«std::path::Path» {
        &self.0
    }
}

impl Drop for TempDir {
    fn drop(&mut self) {
        let _ = «std::fs»::remove_dir_all(&self.0);
    }
}

";
pub const TEMP_DIR: &str = "«tempfile::TempDir»";

/// Where a path leads. A maker that has an argument first writes that to the file.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Spot {
    File,
    Folder,
    InMissingFolder,
}

impl Spot {
    pub fn code(self, file_name: &str) -> String {
        match self {
            Spot::File => "&path".to_owned(),
            Spot::Folder => "dir.path()".to_owned(),
            Spot::InMissingFolder => format!("&dir.path().join(\"missing\").join({file_name:?})"),
        }
    }

    /// For the name of a test.
    pub fn words(self, has_file: bool) -> Option<&'static str> {
        match (self, has_file) {
            (Spot::File, false) => Some("missing_file"),
            (Spot::Folder, false) => Some("empty_folder"),
            (Spot::InMissingFolder, _) => Some("missing_folder"),
            (_, true) => None,
        }
    }
}

/// The ways to make a path into the folder, or an open file there.
pub fn makers(ty: &Ty) -> Vec<(Call, Role)> {
    let borrowed = Ty::path().borrowed();
    let from_a_path = |code: String, role| vec![(Call::plain(code, [borrowed.clone()], ty.clone()), role)];
    match ty {
        _ if *ty == borrowed => {
            let (text, bytes) = (Some(Ty::Str.borrowed()), Some(Ty::BYTE.in_slice()));
            let spots = [
                (Spot::File, None),
                (Spot::File, text.clone()),
                (Spot::File, bytes),
                (Spot::Folder, None),
                (Spot::Folder, text),
                (Spot::InMissingFolder, None),
            ];
            let maker = |(spot, content): (Spot, Option<Ty>)| {
                let code = if content.is_some() { "«std::fs»::write(&path, ‹0›)" } else { "" };
                let mut call = Call::plain(code, content, ty.clone());
                call.params.iter_mut().for_each(|param| "content".clone_into(&mut param.name));
                (call, Role::InFolder(spot))
            };
            spots.map(maker).into()
        }
        Ty::Foreign(foreign, _) if foreign.path == "std::path::PathBuf" => {
            from_a_path("‹0›.to_path_buf()".to_owned(), Role::Build)
        }
        Ty::Foreign(foreign, _) if foreign.path == "std::fs::File" => ["open", "create"]
            .into_iter()
            .flat_map(|how| from_a_path(format!("{}::{how}(‹0›)", path(&foreign.path)), Role::Unwrap(1)))
            .collect(),
        _ => Vec::new(),
    }
}

/// What a call left in the folder.
pub fn views() -> Vec<View> {
    let of = |code, words, gates, ty| View {
        subject: Subject::Fixture { fixture: Fixture::Folder, code, words },
        gates,
        // If the folder is gone, the code is not to blame.
        announces_panic: true,
        ..view("‹0›", Check::Equal(ty))
    };
    vec![
        of("path.exists()", "file_exists", Vec::new(), Ty::Bool),
        of("«std::fs»::read_to_string(&path)", "file_content", vec![Gate::Ok], Ty::STRING),
        of("«std::fs»::read(&path)", "file_content", vec![Gate::Ok], Ty::BYTE.in_vec()),
        of("«std::fs»::read_dir(dir.path()).unwrap().count()", "file_count", Vec::new(), Ty::Int(Int::USIZE)),
    ]
}

pub fn is_used_by(case: &Case, plan: &Plan) -> bool {
    let is_in_folder = |maker: &usize| matches!(plan.makers[*maker].role, Role::InFolder(_));
    case.nodes(plan).iter().any(|(.., value)| matches!(value, Value::Made(maker, _) if is_in_folder(maker)))
}

/// False where a path makes the result depend on the machine: an odd one, or one whose metadata is read.
pub fn is_portable(case: &Case, plan: &Plan, has_system_calls: bool) -> bool {
    if !plan.has_folder {
        return true;
    }
    // Each system has its own answer to these.
    let is_odd_path = |(_, kind, value): &(_, usize, &Value)| {
        let is_path =
            matches!(plan.kinds[*kind].ty.bare(), Ty::Foreign(it, _) if it.path.starts_with("std::path::"));
        is_path
            && matches!(value, Value::Made(maker, _) if !matches!(plan.makers[*maker].role, Role::InFolder(_)))
            && matches!(value.children(), [Value::Text(text)] if text.contains('\0') || (text.is_empty() && has_system_calls))
    };
    let shows_metadata = || case.calls(plan).iter().any(|call| call.files == Files::Metadata);
    !(case.nodes(plan).iter().any(is_odd_path) || (shows_metadata() && is_used_by(case, plan)))
}

/// The one that the package's sources use most, since code may look for a name or go by an extension.
pub fn file_name(sources: &[String]) -> String {
    static NAME: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r#""(?:[\w.-]+/)*([A-Za-z_][\w-]*|)\.([a-z]{2,5})""#).ok());
    let mut counts = BTreeMap::<_, usize>::new();
    for found in sources.iter().flat_map(|source| NAME.iter().flat_map(|name| name.captures_iter(source))) {
        if !is_one_of(&found[2], "rs md com org net io exe")
            && &found[1] != "Cargo"
            && (!found[1].is_empty() || &found[2] == "env")
        {
            *counts.entry(format!("{}.{}", &found[1], &found[2])).or_default() += 1;
        }
    }
    counts.into_iter().max_by_key(|(_, count)| *count).map_or("file.txt".to_owned(), |(name, _)| name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_file_is_named_as_the_package_names_its_own() {
        let named = |source: &str| file_name(&[source.to_owned()]);
        assert_eq!(
            named(r#"load("tests/app.ini"); load("app.ini"); load("a.csv"); "src/lib.rs""#),
            "app.ini"
        );
        assert_eq!(named(r#"dir.join(".env")"#), ".env");
        assert_eq!(named(r#""example.com" "1.5" "Cargo.toml" ".gz""#), "file.txt");
    }
}
