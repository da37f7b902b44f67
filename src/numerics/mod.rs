//! The sizes, windows and coefficients that both devices compute with, and the work they are handed.

mod aperture;
mod atlas;
mod basis;
mod bessel;
pub(crate) mod chebyshev;
mod cholesky;
mod convolution;
mod drawing;
mod fft;
mod galaxies;
mod grid;
mod hankel;
mod image;
mod quadrature;
mod radial;
mod raster;
mod sink;
mod stencil;
mod step;
mod strata;
mod sweep;
mod tabulated;
mod term;
mod weights;
mod window;

pub(crate) use aperture::{Aperture, Errors, class_of};
pub(crate) use basis::{COEFFICIENTS, NODES};
pub(crate) use bessel::{BESSEL_FAR, Block, asymptotic_series};
pub(crate) use cholesky::Cholesky;
pub(crate) use drawing::{
    CENTRE_SIDE, CentreLine, Drawing, FILTERED_SIDE, HAND_OVER, Knot, NARROWEST_IN_PIXEL, Outline, Patch, RUN,
    centre_lines, filter,
};
pub(crate) use fft::{FFT_ENGINE, Fft};
pub(crate) use grid::{GridLayout, fast_length};
pub(crate) use hankel::{GAUSS, Hankel};
pub(crate) use image::{Cloud, Grid, GridAdjoint, GridBeam, GridContent, HostSink, Leak, Pixels};
pub(crate) use quadrature::gauss_rule;
pub(crate) use radial::{Radial, RadialContent, share_out};
pub(crate) use raster::Raster;
pub(crate) use sink::Sink;
pub(crate) use stencil::Stencil;
pub(crate) use step::{Adjoint, Step};
pub(crate) use sweep::Sweep;
pub(crate) use tabulated::Tabulated;
pub(crate) use term::{DatasetEntry, GroupEntry, MOST_PLAIN_TERMS, SUMS, Term, TermKind, Wave, sum};
pub(crate) use weights::{BLOCK, Blocks, Share, Span, Weights, lagrange};
pub(crate) use window::{MOST_TAP_COEFFICIENTS, WIDEST, WIDEST_IN_SINGLE, Window};
