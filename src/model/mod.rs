//! What the sky is: components, their geometry and their validation. It knows no telescope and no device.

mod algebra;
mod array;
mod circle;
mod component;
pub(crate) mod field;
mod form;
mod galaxy;
pub(crate) mod kind;
mod rule;
mod scattered;
mod shaping;
mod shells;
mod sky;
mod source;
mod units;
mod values;

pub use array::{DeviceArray, Output};
pub(crate) use array::{OF_THE_MODEL, Reals, Target, check_apart};
pub(crate) use circle::Circle;
pub use component::{Component, Model, Origin};
pub use field::Field;
pub(crate) use form::Form;
pub(crate) use galaxy::{Galaxy, Law};
pub use kind::Kind;
pub(crate) use kind::Route;
pub(crate) use scattered::{Scattered, survey};
pub(crate) use shaping::Shaping;
pub(crate) use shells::Shell;
pub(crate) use sky::Sky;
pub(crate) use source::{GAP_BETWEEN_PLANES, LONGEST_SIDE, Picture, Shape, Source, check_offset, check_sides, rotate};
pub(crate) use units::SPEED_OF_LIGHT;
pub use units::{ARCSEC, DEG};
pub use values::Values;
