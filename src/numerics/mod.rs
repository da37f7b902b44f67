//! The sizes, windows and coefficients that both devices compute with, and the work they are handed.

mod baselines;
mod basis;
mod chebyshev;
mod form;
mod grid;
mod hankel;
mod radial;
mod raster;
mod step;
mod window;

pub(crate) use baselines::{Baselines, Coverage};
pub(crate) use basis::{Basis, NODES, TERMS};
pub(crate) use form::{Form, beam_form, beam_response, beam_variation};
pub(crate) use grid::GridLayout;
pub(crate) use hankel::{GAUSS, Hankel};
pub(crate) use radial::{Radial, RadialContent};
pub(crate) use raster::Raster;
pub(crate) use step::{
    Adjoint, Backend, Budget, ChannelEntry, Grid, GridAdjoint, GridBeam, GridPixels, MOST_PLAIN_TERMS, SUMS, Samples,
    Session, Sink, Step, Term, TermKind, sum,
};
pub(crate) use window::{MOST_TERMS, WIDEST, WIDEST_IN_SINGLE, Window};
