//! What the sky is: components, their geometry and their validation. Nothing here knows how a device computes.

mod array;
mod beam;
mod component;
mod field;
mod sky;
mod source;
mod values;

pub use array::{DeviceArray, Output, Precision};
pub(crate) use array::{Reals, Target};
pub use beam::Beam;
pub(crate) use beam::Pattern;
pub use component::{Component, Model, Origin};
pub use field::{Field, Kind};
pub(crate) use sky::{LONGEST_SIDE, Sky};
pub(crate) use source::{Picture, Pixels, Scattered, Shape, Source, Sweep, rotate};
pub use values::Values;

/// One degree in radians.
pub const DEG: f64 = std::f64::consts::PI / 180.0;
/// One arcsecond in radians.
pub const ARCSEC: f64 = DEG / 3600.0;
