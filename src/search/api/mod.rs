//! What the crate offers to a test, read from its source alone.

pub mod calls;
pub mod graph;
pub mod items;
pub mod schema;
pub mod types;
mod wording;

use std::collections::{BTreeMap, BTreeSet};

use calls::{Call, Chance, Files, Obstacle};
use graph::Graph;
pub use graph::hazard::{Guard, dependencies};
use graph::mentions::Mention;
use graph::{hazard, mentions};
use items::index;
use items::index::Index;
pub use items::other_crates::OtherCrates;
use quote::ToTokens;
pub use wording::Wording;

use crate::project::source::leaves;
use crate::text::is_one_of;

/// The functions of tokio that panic outside a runtime.
const IN_RUNTIME: &str = "spawn spawn_blocking sleep sleep_until interval interval_at timeout current";
/// Names by which code uses files, through std or another crate.
const OF_FILES: &str = "fs File OpenOptions exists try_exists is_file is_dir read_dir metadata canonicalize \
    open from_path from_file WalkDir WalkBuilder";
/// What `Metadata` tells that does not follow from a file's content.
const OF_METADATA: &str =
    "modified created accessed mtime ctime atime uid gid ino dev blocks blksize mode permissions";

pub struct Api {
    pub index: Index,
    /// For each function of the index, the ways to call it.
    pub calls: Vec<Result<Vec<Call>, Obstacle>>,
    pub wording: Wording,
    pub other_crates: OtherCrates,
    graph: Graph,
    hazards: BTreeMap<usize, hazard::Hazard>,
}

impl Api {
    pub fn new(
        mut index: Index,
        dependencies: &BTreeMap<String, bool>,
        wording: Wording,
        guard: Guard,
    ) -> Self {
        index.dependencies = dependencies.keys().cloned().collect();
        let graph = Graph::new(&index, dependencies);
        let hazards = hazard::screen(&index, &graph, dependencies, guard);
        let leading_to = |fits: &dyn Fn(&Mention) -> bool| {
            let starts = graph.nodes.iter().enumerate().filter(|(_, node)| node.mentions.iter().any(fits));
            BTreeSet::from_iter(
                graph.leading_to(starts.map(|(id, _)| (id, ()))).into_iter().map(|(id, ())| id),
            )
        };
        let in_runtime = leading_to(
            &|mention| matches!(&mention.path[..], [first, .., last] if first == "tokio" && is_one_of(last, IN_RUNTIME)),
        );
        let sleeping = leading_to(
            &|mention| matches!(&mention.path[..], [first, .., last] if first == "tokio" && is_one_of(last, "sleep sleep_until timeout")),
        );
        let naming = |names| leading_to(&|mention| mention.path.iter().any(|name| is_one_of(name, names)));
        let [with_files, with_metadata, with_details, with_sockets] =
            [OF_FILES, "metadata Metadata", OF_METADATA, "TcpStream"].map(naming);
        let breaks_lines = index.functions.iter().enumerate().filter(|(_, function)| {
            let mut tokens =
                leaves(function.body.to_token_stream()).into_iter().map(|token| token.to_string());
            tokens.any(|token| token == "writeln" || token.contains("\\n"))
        });
        let with_lines = BTreeMap::from_iter(graph.leading_to(breaks_lines.map(|(id, _)| (id, ()))));
        let is_static = |name: &String| {
            index.defs.iter().any(|def| def.name == *name && matches!(def.item, syn::Item::Static(_)))
        };
        let by_chance = leading_to(&|mention| {
            mention
                .path
                .iter()
                .any(|name| is_one_of(name, hazard::VARYING) || name == "rand" || is_static(name))
        });
        let by_order = naming("HashMap HashSet");
        let chance = |id| match () {
            _ if by_chance.contains(&id) || with_files.contains(&id) => Chance::Other,
            _ if by_order.contains(&id) => Chance::HashOrder,
            _ => Chance::None,
        };
        let files = |id| match with_files.contains(&id) && guard == Guard::Watch {
            true if with_metadata.contains(&id) && with_details.contains(&id) => Files::Metadata,
            true => Files::Content,
            false => Files::Untouched,
        };
        let calls = (0..index.functions.len()).map(|id| {
            if let Some(hazard) = hazards.get(&id) {
                return Err(Obstacle::Hazard(hazard.clone()));
            }
            let mut calls = Call::all_of(&index, id)?;
            for call in &mut calls {
                call.needs_runtime |= in_runtime.contains(&id);
                call.is_foreign = index.is_helper(id);
                call.files = files(id);
                call.chance = chance(id);
                call.sleeps = sleeping.contains(&id) && call.awaits();
                call.writes_lines = with_lines.contains_key(&id);
                call.has_socket = with_sockets.contains(&id) && guard == Guard::Watch;
            }
            calls.extend(Vec::from_iter(calls.iter().filter_map(Call::with_paths_for_texts)));
            Ok(calls)
        });
        Self { calls: calls.collect(), index, wording, other_crates: OtherCrates::default(), graph, hazards }
    }

    /// Whether a value of this type may do harm unasked, as when it is dropped.
    pub fn is_hazardous(&self, def: index::DefId) -> bool {
        self.hazards.contains_key(&(self.index.functions.len() + def))
    }

    /// Whether a function reports how much std has allocated, which std does not promise.
    pub fn shows_capacity(&self, function: usize) -> bool {
        let name = self.index.functions[function].sig.ident.to_string();
        (name == "fmt" || name.contains("capacity"))
            && self.graph.nodes[function]
                .mentions
                .iter()
                .any(|mention| mention.how == mentions::Use::Method && mention.path == ["capacity"])
            && self.mentions(&["with_capacity", "reserve"])
    }

    /// Whether a call is of a function that the tests have for their own use.
    pub fn is_helper(&self, call: &Call) -> bool {
        call.function.is_some_and(|id| self.index.is_helper(id))
    }

    pub fn all_calls(&self) -> impl Iterator<Item = &Call> {
        self.calls.iter().flatten().flatten()
    }

    /// The functions of the file under test whose code holds this offset. A trait's method is there
    /// once for each type that has it.
    pub fn functions_at(&self, offset: usize) -> impl Iterator<Item = usize> {
        let holds = move |id: &usize| {
            self.index.functions[*id].span.as_ref().is_some_and(|span| span.contains(&offset))
        };
        (0..self.index.functions.len()).filter(holds)
    }

    /// The functions that may lead to one of these, nearest first.
    pub fn leading_to(&self, functions: impl IntoIterator<Item = usize>) -> impl Iterator<Item = usize> {
        let nodes = self.graph.leading_to(functions.into_iter().map(|id| (id, ())));
        nodes.into_iter().map(|(id, ())| id).filter(|id| *id < self.index.functions.len())
    }

    pub fn calls_by_name(&self, caller: usize, callees: &[usize]) -> bool {
        callees.iter().any(|callee| self.graph.callers[*callee].contains(&caller))
    }

    /// Whether any code of the crate holds one of these names.
    pub fn mentions(&self, names: &[&str]) -> bool {
        self.graph
            .nodes
            .iter()
            .flat_map(|node| &node.mentions)
            .flat_map(|mention| &mention.path)
            .any(|name| names.contains(&name.as_str()))
    }
}
