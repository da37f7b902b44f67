//! The ways in which a prediction meets the data: on the rows, under antenna gains, as whitened spectra, or on
//! compressed nodes.

mod comparison;
mod compression;
mod flagged;
mod gains;
mod normal;
mod observation;
mod router;
mod whitened;

pub(super) use comparison::Comparison;
pub use compression::Compressed;
pub(super) use compression::{AnyCompressor, Compressor, ErrorBudget, Scope, Spectra, SpectrumCompressor};
pub(super) use gains::Marginalised;
pub use gains::Solved;
pub(super) use normal::LeastSquares;
pub(super) use observation::Observation;
pub(super) use router::refusal;
