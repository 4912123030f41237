//! A new test as text: its pieces, the place where it goes, and how it is fitted in there. Nothing here builds.

pub mod adopt;
pub mod cases;
pub mod draft;
mod fields;
mod fixed_arguments;
pub mod hunks;
pub mod imports;
pub mod piece;
pub mod place;
pub mod prelude;
pub mod related;
pub mod rustfmt;
