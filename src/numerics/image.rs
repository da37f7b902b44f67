//! An image on its way to becoming a grid.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use super::grid::GridLayout;
use super::raster::Raster;
use super::sink::Sink;
use super::sweep::Sweep;
use super::term::Term;
use crate::error::Result;
use crate::model::{Output, Reals, Target};
use crate::runtime::try_filled;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Pixels<'a> {
    Stored(Reals<'a>),
    Swept(Sweep<'a>),
    /// Zeros that are never transformed: only the derivatives by them are wanted.
    Blank,
}

impl Pixels<'_> {
    /// A number that equal pixels share, and few others.
    pub fn key(self) -> u64 {
        if let Self::Stored(pixels) = self { pixels.address() } else { 0 }
    }
}

/// Scattered points that an image stands in for.
#[derive(Debug)]
pub(crate) struct Cloud<'a> {
    pub east: Cow<'a, [f64]>,
    pub north: Cow<'a, [f64]>,
    pub flux: Cow<'a, [f64]>,
    /// The sum of the fluxes' sizes.
    pub summed_flux: f64,
    pub raster: Raster,
    /// Whether a gradient needs the derivatives by the points' positions.
    pub moves: bool,
    /// Empty unless the host has spread the points.
    pub pixels: Vec<f64>,
}

#[derive(Debug)]
pub(crate) enum GridContent<'a> {
    Pixels(Pixels<'a>),
    Cloud(Cloud<'a>),
}

/// The attenuation of an image's pixels.
#[derive(Clone, Copy, Debug)]
pub(crate) struct GridBeam {
    /// The row and column that the beam points at.
    pub centre: [f64; 2],
    /// The beam's radial table, taking offsets in pixels in place of (u, v).
    pub term: Term,
}

/// The planes on either side of a cube's own, which a correlator smooths into it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Leak<'a> {
    /// The part that each neighbour gives. The plane itself keeps the rest.
    pub share: f64,
    pub pixels: [Reals<'a>; 2],
    /// Where the derivatives by the neighbours are added, if they are wanted.
    pub targets: Option<[Target<'a>; 2]>,
}

/// The places on the host that take the derivatives by an image's pixels, each with its share of them.
pub(crate) struct HostSink<'a> {
    pub parts: Vec<(Target<'a>, f64)>,
    /// Whether the derivatives are added to what is there.
    pub add: bool,
}

impl HostSink<'_> {
    #[inline(always)]
    pub fn store(&self, start: usize, derivatives: impl Iterator<Item = f64> + Clone) {
        for &(target, share) in &self.parts {
            target.store(start, derivatives.clone().map(|derivative| share * derivative), self.add);
        }
    }
}

/// One image to transform.
#[derive(Debug)]
pub(crate) struct Grid<'a> {
    pub content: GridContent<'a>,
    pub layout: Arc<GridLayout>,
    pub leak: Option<Leak<'a>>,
    pub beam: Option<Box<GridBeam>>,
    /// Where the table starts among a step's, in cells.
    pub offset: usize,
    /// The terms that read it, which differ only in their smearing, and the rows for which they do. Walkers share no
    /// table in a gradient.
    pub terms: Range<usize>,
    pub rows: Range<usize>,
    pub sink: Sink<'a>,
}

impl<'a> Grid<'a> {
    pub fn pixels(&self) -> Pixels<'_> {
        match &self.content {
            GridContent::Pixels(pixels) => *pixels,
            GridContent::Cloud(cloud) => Pixels::Stored(Reals::Double(&cloud.pixels)),
        }
    }

    /// Where on the host the derivatives by the pixels go, if anywhere.
    pub fn host_sink(&self, returned: &'a mut Vec<f64>) -> Result<Option<HostSink<'a>>> {
        let (own, add) = match self.sink {
            Sink::None | Sink::Target { target: Target::Device(_), .. } => return Ok(None),
            Sink::Target { target, add } => (target, add),
            Sink::Return => {
                *returned = try_filled(0.0, self.layout.shape[0] * self.layout.shape[1])?;
                (Output::from(returned.as_mut_slice()).0, false)
            }
        };
        let parts = match self.leak {
            Some(Leak { share, targets: Some([before, after]), .. }) => {
                vec![(before, share), (own, 1.0 - 2.0 * share), (after, share)]
            }
            _ => vec![(own, 1.0)],
        };
        Ok(Some(HostSink { parts, add }))
    }

    /// Under a beam, the derivatives by the geometry need those by the pixels.
    pub fn has_adjoint(&self) -> bool {
        self.sink.is_wanted() || self.beam.is_some()
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct GridAdjoint {
    /// For [`Sink::Return`]: the derivatives by the pixels, or by a cloud's fluxes.
    pub content: Vec<f64>,
    /// For a cloud that moves: the derivatives by the east and north of each point.
    pub positions: Vec<[f64; 2]>,
    /// The derivatives by [`GridBeam::centre`].
    pub beam_centre: [f64; 2],
}
