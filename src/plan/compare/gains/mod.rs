//! The comparison under unknown antenna gains. A pass gives each cell's sums, and the host solves each interval from
//! those.

mod equations;
mod intervals;
mod marginalised;
mod summer;

pub(crate) use marginalised::Marginalised;
pub use marginalised::Solved;
