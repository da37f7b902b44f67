//! The CPU back end.

mod backward;
mod calibrate;
mod chunk;
pub(crate) mod disc;
mod gather;
mod image;
mod image_adjoint;
mod mixing;
mod objective;
mod pass;
pub(crate) mod plain;
mod planes;
mod products;
mod radial;
pub(crate) mod scatter;
mod session;
mod shaping;
mod smearing;
mod spread;
mod sums;
mod taps;
mod waves;
mod whiten;

pub(crate) use planes::planes;
pub(crate) use products::multiply_vectors;
pub(crate) use session::{backend, most_table_bytes, transient_backend};
pub(crate) use whiten::whitener;
