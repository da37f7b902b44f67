//! Antenna gains, marginalised by Laplace's method. An interval's χ² needs only a few sums for each of its cells.
//!
//! The unknowns are the logarithms of the gains. A cell sees that of its first antenna plus the conjugate of its
//! second's.

mod network;
mod solution;
mod start;
mod sums;

pub(crate) use network::Network;
pub(crate) use solution::{Absorber, Slope, Solution};
pub(crate) use sums::{Sums, SumsTarget};
