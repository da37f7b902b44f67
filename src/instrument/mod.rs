//! What the telescope does to the sky: its beams, w, its channels' response and each dataset's calibration.

mod beam;
mod calibration;
mod effects;
mod facet;
mod response;
mod scene;
mod whitening;

pub use beam::Beam;
pub(crate) use calibration::Calibration;
pub(crate) use effects::Instrument;
pub(crate) use facet::Facet;
pub use response::Hanning;
pub(crate) use scene::Scene;
pub(crate) use whitening::{BUNDLE, Factor, Link, NO_ROW, Spacing, Whitening, live_links};
