//! Rewrites a sky as one that the engine can compute, and pulls the derivatives back to the first.

mod lowering;
mod render;
mod wide_source;

pub(super) use lowering::{Lowering, apply, run};
pub(super) use render::{Lattice, Taper};
