//! Rows in, and far fewer nodes out, that give the same χ² for any sky inside a circle.
//!
//! χ² = Σ w |V_obs|² + Σ (w |V|² − 2 Re w V_obs* V). For a sky within R of a centre, V is band-limited by R and |V|² by
//! 2R, so both can be interpolated from a `lattice` in (u, v), and from a few layers along each `axis` of w and
//! frequency. The transpose of that interpolation moves each row's w and w V_obs onto the `nodes`, once and for all.

mod axis;
mod bands;
mod compressor;
mod dimming;
mod either;
mod lattice;
mod nodes;
mod resample;
mod scope;
mod spectra;
mod stack;
mod track;

pub(crate) use compressor::Compressor;
pub(crate) use either::AnyCompressor;
pub use nodes::Compressed;
pub(crate) use scope::{ErrorBudget, LEAST_TOLERANCE, MOST_SPECTRAL_INDEX, Scope, Spectra};
pub(crate) use spectra::SpectrumCompressor;
