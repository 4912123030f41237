//! Builds the project with some files changed, always in a scratch copy. It does not know what the changes mean.

mod builder;
mod cargo;
pub mod dep_info;
mod diagnostic;
mod frameworks;
mod library;
mod output;
mod scratch;

pub use builder::{Build, Builder, Built, Recipe};
pub use cargo::{Features, Profile, Targets};
pub use diagnostic::{Diagnostic, within};
pub use library::Library;
pub use output::{BuildFailure, CargoOutput};
pub use scratch::{Blob, Cache, Content, Overlay, Replacements, Scratch, fetch_with, remove};
