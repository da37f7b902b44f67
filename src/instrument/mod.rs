//! What the telescope does to the sky: its beams, w, smearing, its channels' response, its antennas' gains and each
//! dataset's calibration.

mod beam;
mod calibration;
mod continuum;
mod effects;
mod facet;
mod gains;
mod lines;
mod response;
mod scene;
mod setup;
mod spectra;
mod whitening;

pub use beam::Beam;
pub(crate) use calibration::Calibration;
pub(crate) use continuum::Continuum;
pub(crate) use effects::{BeamAccuracy, Instrument};
pub(crate) use facet::Facet;
pub use gains::{ClosureKind, Gain, Gains};
pub(crate) use lines::even_step;
pub(crate) use response::Channel;
pub use response::Hanning;
pub(crate) use scene::Scene;
pub use setup::Setup;
pub(crate) use setup::{Smear, Swept, dot, sinc};
pub(crate) use spectra::in_spectra;
pub(crate) use whitening::{BUNDLE, Factor, Link, NO_ROW, Whitening, live_links};
