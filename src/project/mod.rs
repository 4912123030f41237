//! The user's project as it lies on disk: its packages, files, modules and suite. Nothing here writes to it.

mod addition;
pub mod inventory;
mod module_arg;
mod modules;
mod secret_files;
pub mod source;
mod suite;
mod workspace;

pub use addition::Addition;
pub use module_arg::{Named, find, find_given, is_rust, path_pattern};
pub use modules::{Access, ModuleFile};
pub use secret_files::Decoys;
pub use source::Source;
pub use suite::Suite;
pub use workspace::{Workspace, folder, has_harness, is_library};
