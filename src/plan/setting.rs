//! All that the choice of a source's method depends on, beside the source.

use std::sync::Arc;

use super::method::Method;
use crate::backend::Backend;
use crate::error::Result;
use crate::model::{Beam, Facet, Picture, Reals, Scattered, Shape, Source};
use crate::numerics::{COEFFICIENTS, DatasetEntry, GridLayout, Pixels, Radial, SUMS, Sweep, Term};
use crate::rows::{Coverage, Extent, Group, Hanning};
use crate::runtime::{Precision, Team};

/// The part of the tolerance that goes to the table of a beam.
const BEAM_SHARE: f64 = 0.1;
/// No raster beats so few points, so its windows need not be designed.
pub(super) const FEW_POINTS: usize = 4;

/// How a call treats its images and cubes.
#[derive(Clone, Copy, Debug)]
pub(crate) enum PictureMethod<'a> {
    Accurate,
    /// As [`Pixels::Blank`], whatever they hold.
    Blank,
    /// As galario does, with no promise of accuracy.
    Bilinear,
    /// The same, with these pixels in place of their own.
    Swept(Sweep<'a>),
}

#[derive(Clone, Copy)]
pub(super) struct Setting<'a> {
    pub coverage: &'a Coverage,
    /// The groups being chosen for: all of them, or those of one pointing.
    pub extent: &'a Extent,
    pub backend: &'a dyn Backend,
    pub beams: &'a [Beam],
    pub w_centre: [f64; 2],
    /// What smooths a cube's planes.
    pub response: Option<Hanning>,
    pub tolerance: f64,
    pub precision: Precision,
    pub pictures: PictureMethod<'a>,
    pub differentiating: bool,
    pub team: Team<'a>,
}

/// Whether a mosaic has to take this source pointing by pointing, because its tables may hold a beam.
pub(super) fn may_be_gridded(source: &Source<'_>) -> bool {
    match source.shape {
        Shape::Picture(_) => true,
        Shape::Points(points) => points.flux.len() > FEW_POINTS,
        _ => false,
    }
}

/// A bound on the baselines that a table centred at `place` sees, which w lengthens.
pub(super) fn reach(extent: &Extent, place: [f64; 2], w_centre: [f64; 2]) -> f64 {
    if extent.deepest == 0.0 {
        return extent.longest;
    }
    // In a few sizes, so that a source that moves keeps its tables.
    let further = (extent.deepest * Facet::at(place, w_centre).steepness()).max(extent.longest / 128.0);
    extent.longest + further.log2().ceil().exp2()
}

impl<'a> Setting<'a> {
    pub fn frequency(&self, group: usize) -> f64 {
        self.coverage.groups[group].frequency
    }

    pub fn beam(&self, group: usize) -> Option<&'a Beam> {
        self.beams.get(self.coverage.groups[group].pointing as usize)
    }

    pub fn groups(&self) -> &'a [Group] {
        &self.coverage.groups[self.extent.groups.clone()]
    }

    pub fn first_beam(&self) -> Option<&'a Beam> {
        self.beam(self.extent.groups.start)
    }

    /// The table of the beam over a picture.
    pub fn beam_table(
        &self,
        beam: &Beam,
        frequency: f64,
        source: &Source<'_>,
        picture: &Picture<'_>,
    ) -> Result<Radial<'a>> {
        let farthest = beam.angle_to(source.offset) + picture.corner();
        Radial::form(beam.form(frequency), farthest, BEAM_SHARE * self.tolerance / picture.magnification)
    }

    /// A bound on the beam over a source, in one pointing of a mosaic; otherwise 1.
    pub fn brightest_beam(&self, source: &Source<'_>) -> f64 {
        let groups = self.groups();
        let is_one_of_many = self.beams.len() > 1 && groups[0].pointing == groups[groups.len() - 1].pointing;
        let Some(beam) = self.first_beam().filter(|_| is_one_of_many) else { return 1.0 };
        let (centre, radius) = match source.shape {
            Shape::Picture(picture) => (source.offset, picture.corner()),
            Shape::Points(points @ Scattered { bounds: [east, north], .. }) => {
                (source.on_sky(points.centre()), 0.5 * (east[1] - east[0]).hypot(north[1] - north[0]))
            }
            _ => (source.offset, 0.0),
        };
        beam.form(groups[0].frequency).envelope((beam.angle_to(centre) - radius).max(0.0))
    }

    pub fn layout(&self, shape: [usize; 2], reach: f64, transforms: usize, tolerance: f64) -> Result<Arc<GridLayout>> {
        GridLayout::accurate(shape, reach, self.extent.rows / transforms, tolerance, self.precision)
    }

    /// The transforms of one image: one for each frequency under a beam that scales.
    pub fn transforms_under_beam(&self) -> Option<usize> {
        let frequencies = || self.groups().chunk_by(|a, b| a.frequency == b.frequency).count();
        self.first_beam().filter(|beam| beam.scales_with_frequency()).map(|_| frequencies())
    }

    pub fn term_bytes(&self) -> usize {
        size_of::<Term>() + if self.differentiating { 8 * SUMS } else { 0 }
    }

    pub fn table_bytes(&self, source: &Source<'_>, method: &Method<'_>) -> Result<usize> {
        let (real, differentiating) = (self.precision.bytes(), usize::from(self.differentiating));
        let radial_bytes = |table: &Radial<'_>| {
            table.intervals() * COEFFICIENTS * (real + 8 * differentiating) + table.scratch_bytes()
        };
        let grid_bytes = |layout: &GridLayout, pixels| {
            layout.cells() * 2 * (real + 8 * differentiating)
                + self.backend.grid_scratch_bytes(layout, pixels)
                + differentiating * real * layout.shape[0] * layout.shape[1]
        };
        Ok(match method {
            Method::Unseen | Method::Point { .. } | Method::Direct(_) => 0,
            Method::Calibration(_) => self.coverage.datasets.len() * size_of::<DatasetEntry>() * (1 + differentiating),
            Method::Radial { table, .. } => radial_bytes(table),
            Method::Picture { picture, pixels, layout, .. } => {
                let highest = self.frequency(self.extent.groups.end - 1);
                let finest =
                    self.first_beam().map(|beam| self.beam_table(beam, highest, source, picture)).transpose()?;
                method.terms() * (grid_bytes(layout, *pixels) + finest.as_ref().map_or(0, radial_bytes))
            }
            Method::Raster { cluster, series, raster, layout } => {
                let of_spreading = raster.bytes() + 3 * size_of::<f64>() * cluster.len();
                series.orders as usize * (grid_bytes(layout, Pixels::Stored(Reals::Double(&[]))) + of_spreading)
            }
        })
    }
}
