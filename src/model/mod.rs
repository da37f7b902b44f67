//! What the sky is: components, their geometry and their validation. Nothing here knows how a device computes.

mod algebra;
mod array;
mod beam;
mod calibration;
mod circle;
mod component;
mod facet;
pub(crate) mod field;
mod form;
mod galaxy;
pub(crate) mod kind;
mod rule;
mod scattered;
mod shaping;
mod sky;
mod source;
mod units;
mod values;

pub use array::{DeviceArray, Output};
pub(crate) use array::{OF_THE_MODEL, Reals, Target, check_apart};
pub use beam::Beam;
pub(crate) use calibration::Calibration;
pub(crate) use circle::Circle;
pub use component::{Component, Model, Origin};
pub(crate) use facet::Facet;
pub use field::Field;
pub(crate) use form::Form;
pub(crate) use galaxy::{Galaxy, Law};
pub use kind::Kind;
pub(crate) use kind::Route;
pub(crate) use scattered::{Scattered, survey};
pub(crate) use shaping::Shaping;
pub(crate) use sky::Sky;
pub(crate) use source::{GAP_BETWEEN_PLANES, LONGEST_SIDE, Picture, Shape, Source, check_sides, rotate};
pub use units::{ARCSEC, DEG};
pub use values::Values;
