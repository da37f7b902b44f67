//! Rewrites a sky as one that the engine can compute, and pulls the derivatives back to the first.

mod line;
mod lowering;
mod render;
mod tuning;
mod wide_source;

pub(super) use lowering::{apply, run, together};
pub(super) use render::{Lattice, Taper};
