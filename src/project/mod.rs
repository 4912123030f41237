//! The user's project as it lies on disk: its packages, files, modules and suite. Nothing here writes to it.

mod addition;
mod cargo_config;
mod definitions;
mod harness;
pub mod inventory;
mod members;
mod mentions;
mod module_arg;
mod modules;
mod own_output;
mod path_pattern;
mod peer_config;
pub mod run_files;
mod secret_files;
pub mod source;
mod statics;
mod suite;
mod workspace;

pub use addition::Addition;
pub use cargo_config::CargoConfig;
pub use definitions::Definitions;
pub use harness::{has_harness, has_own_harness};
pub use mentions::{FileKind, Mentions};
pub use module_arg::{Given, Named, find, find_given, is_rust};
pub use modules::{Access, ModuleFile, below as files_below};
pub use own_output::is_saved_result;
pub use path_pattern::PathPattern;
pub use peer_config::PeerConfig;
pub use secret_files::Decoys;
pub use source::Source;
pub use suite::{Suite, TestTool, TimeLimit};
pub use workspace::{Workspace, build_script_has, folder, is_library};
