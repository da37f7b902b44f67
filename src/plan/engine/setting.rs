//! All that the choice of a source's method depends on, beside the source.

use std::ops::Range;
use std::sync::Arc;

use super::methods::Method;
use super::methods::across::Expansion;
use super::request::PictureMethod;
use super::sweeps::Sweeps;
use crate::backend::Backend;
use crate::error::Result;
use crate::instrument::{Beam, Instrument, Scene};
use crate::model::{Circle, Picture, Reals, Shape, Source};
use crate::numerics::{COEFFICIENTS, DatasetEntry, GridLayout, Pixels, Radial, SUMS, Term};
use crate::rows::{Coverage, Extent, Group};
use crate::runtime::{Precision, Team};

/// The part of the tolerance that goes to the table of a beam.
const BEAM_SHARE: f64 = 0.1;
/// Up to this many points are summed directly, without designing a raster's windows.
pub(crate) const FEW_POINTS: usize = 4;

#[derive(Clone, Copy)]
pub(crate) struct Setting<'a> {
    pub scene: &'a Scene<'a>,
    pub instrument: &'a Instrument,
    pub coverage: &'a Coverage,
    /// The groups being chosen for: all of them, or those of one pointing.
    pub extent: &'a Extent,
    pub backend: &'a dyn Backend,
    pub tolerance: f64,
    pub precision: Precision,
    pub expansion: Option<Expansion<'a>>,
    pub sweeps: Option<&'a Sweeps>,
    pub pictures: PictureMethod<'a>,
    pub differentiating: bool,
    pub team: Team<'a>,
}

/// Whether a mosaic has to take this source pointing by pointing, because its tables may hold a beam.
pub(crate) fn may_be_gridded(source: &Source<'_>) -> bool {
    match source.shape {
        Shape::Picture(_) => true,
        Shape::Points(points) => points.flux.len() > FEW_POINTS,
        _ => false,
    }
}

impl<'a> Setting<'a> {
    pub fn frequency(&self, group: usize) -> f64 {
        self.coverage.groups[group].frequency
    }

    /// The frequency that is this part of a group's channels from their middle.
    pub fn frequency_at(&self, group: usize, part: f64) -> f64 {
        self.frequency(group) * (1.0 + self.sweeps.map_or(0.0, |sweeps| part * sweeps.stretches[group]))
    }

    /// The places of the extent's pointings among the coverage's.
    pub fn pointings(&self) -> Range<usize> {
        let place = |group| self.coverage.pointings.partition_point(|extent| extent.groups.end <= group);
        place(self.extent.groups.start)..place(self.extent.groups.end)
    }

    /// A bound on the baselines that a table centred at `place` sees, after w and smearing.
    pub fn longest_baseline(&self, place: [f64; 2]) -> f64 {
        self.instrument.longest_baseline(self.extent, place, self.sweeps.map_or(0.0, |sweeps| sweeps.lengthening))
    }

    pub fn beam(&self, group: usize) -> Option<&'a Beam> {
        self.instrument.beam(&self.coverage.groups[group])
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
        let is_one_of_many = self.instrument.is_mosaic() && groups[0].pointing == groups[groups.len() - 1].pointing;
        let Some(beam) = self.first_beam().filter(|_| is_one_of_many) else { return 1.0 };
        let (centre, mut radius) = source.circle_of_centres();
        if self.expansion.is_some() && source.is_round() {
            radius = Circle::reach_from(centre, source, self.tolerance / 4.0);
        }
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

    /// The bytes that one walker's calibration adds to a step.
    pub fn calibration_bytes(&self) -> usize {
        let datasets = if self.scene.calibrations.is_empty() { 0 } else { self.coverage.datasets.len() };
        datasets * size_of::<DatasetEntry>() * (1 + usize::from(self.differentiating))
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
