//! Rewrites a sky as one that the engine can compute, and pulls the derivatives back to the first.

mod exact_beam;
mod lowering;
mod render;

pub(super) use lowering::{Lowering, apply, run};
pub(super) use render::{Lattice, Taper};
