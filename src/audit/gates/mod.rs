//! A file for each gate but `mutation-score`, which `scored` has.

pub(super) mod count;
pub(super) mod drift;
pub(super) mod hollow;
pub(super) mod ignored;
pub(super) mod oracles;
pub(super) mod silent;
pub(super) mod trace;
pub(super) mod wiring;
