//! The first stage: chooses how to compute each source, and says what that takes.

use std::f64::consts::TAU;
use std::ops::Range;
use std::sync::Arc;

use super::band::Band;
use super::curvature::Series;
use super::cut::Load;
use super::method::{Choice, Method};
use crate::backend::Backend;
use crate::error::Result;
use crate::model::{Beam, Facet, Picture, Reals, Scattered, Shape, Source};
use crate::numerics::{COEFFICIENTS, DatasetEntry, GridLayout, Pixels, Radial, Raster, SUMS, Sweep, Term};
use crate::rows::{Coverage, Extent, Group};
use crate::runtime::{Precision, Team};

/// The parts of the tolerance that go to the table of a beam, and to the image under it.
const BEAM_SHARE: f64 = 0.1;
const UNDER_BEAM_SHARE: f64 = 0.85;

/// The loosest tolerance that a faint pointing is given. No layout is cheaper past it.
const LOOSEST: f64 = 0.1;
/// No raster beats so few points, so its windows need not be designed.
const FEW_POINTS: usize = 4;

/// Nanoseconds on one core, to set beside [`GridLayout::cost`].
const DIRECT_COST_PER_PAIR: f64 = 1.2;
const SPREAD_COST_PER_TAP: f64 = 0.25;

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

/// All that a choice depends on, beside the source.
#[derive(Clone, Copy)]
pub(super) struct Setting<'a> {
    pub coverage: &'a Coverage,
    /// The groups being chosen for: all of them, or those of one pointing.
    pub extent: &'a Extent,
    pub backend: &'a dyn Backend,
    pub beams: &'a [Beam],
    pub w_centre: [f64; 2],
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

    fn groups(&self) -> &'a [Group] {
        &self.coverage.groups[self.extent.groups.clone()]
    }

    fn first_beam(&self) -> Option<&'a Beam> {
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
    fn brightest_beam(&self, source: &Source<'_>) -> f64 {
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

    fn layout(&self, shape: [usize; 2], reach: f64, transforms: usize, tolerance: f64) -> Result<Arc<GridLayout>> {
        GridLayout::accurate(shape, reach, self.extent.rows / transforms, tolerance, self.precision)
    }

    /// The transforms of one image: one for each frequency under a beam that scales.
    fn transforms_under_beam(&self) -> Option<usize> {
        let frequencies = || self.groups().chunk_by(|a, b| a.frequency == b.frequency).count();
        self.first_beam().filter(|beam| beam.scales_with_frequency()).map(|_| frequencies())
    }

    fn picture_method(&self, picture: Picture<'a>, longest: f64, tolerance: f64) -> Result<Method<'a>> {
        let (reach, shape) = (longest * picture.pixel_size, picture.shape);
        let groups = if picture.frequency.is_some() { self.groups() } else { &[] };
        let plane = |group: &Group| picture.plane_at(group.frequency).expect("the frequencies were checked");
        let planes: Vec<usize> = groups.iter().map(plane).collect();
        let accurate = || {
            let planes_in_use = || planes.chunk_by(|a, b| a == b).count().max(1);
            let share = if self.beams.is_empty() { 1.0 } else { UNDER_BEAM_SHARE };
            self.layout(shape, reach, self.transforms_under_beam().unwrap_or_else(planes_in_use), share * tolerance)
        };
        let (pixels, layout) = match self.pictures {
            PictureMethod::Accurate => (Pixels::Stored(picture.pixels), accurate()?),
            PictureMethod::Blank => (Pixels::Blank, accurate()?),
            PictureMethod::Bilinear => (Pixels::Stored(picture.pixels), GridLayout::bilinear(shape, shape, reach)?),
            PictureMethod::Swept(sweep) => {
                let lit = (2.0 * sweep.outer_radius().max(0.0).ceil() + 1.0) as usize;
                (Pixels::Swept(sweep), GridLayout::bilinear(shape.map(|side| side.min(lit)), shape, reach)?)
            }
        };
        Ok(Method::Picture { picture, pixels, layout, planes, band: None })
    }

    /// The same image with its beam interpolated across the band, if that is cheaper than a transform for each
    /// frequency and fits in memory.
    fn interpolated(
        &self,
        source: &Source<'_>,
        each: &Method<'a>,
        longest: f64,
        tolerance: f64,
    ) -> Result<Option<Method<'a>>> {
        let (Method::Picture { picture, pixels, layout: of_each, .. }, Some(beam), Some(channels)) =
            (each, self.first_beam(), self.transforms_under_beam())
        else {
            return Ok(None);
        };
        let ends = [self.extent.groups.start, self.extent.groups.end - 1].map(|group| self.frequency(group));
        let farthest = beam.angle_to(source.offset) + picture.corner();
        let band = Band::new(beam, ends, channels, farthest, self.tolerance / picture.magnification);
        let Some(band) = band.filter(|_| picture.frequency.is_none()) else { return Ok(None) };

        let (finer, rows) = (band.magnification(), self.extent.rows);
        let layout =
            self.layout(picture.shape, longest * picture.pixel_size, 1, UNDER_BEAM_SHARE * tolerance / finer)?;
        let cost = band.nodes.len() as f64 * layout.cost(layout.width(), rows);
        let is_cheaper = cost < channels as f64 * of_each.cost(of_each.width(), rows / channels);
        let picture = Picture { magnification: picture.magnification * finer, ..*picture };
        let method = Method::Picture { picture, pixels: *pixels, layout, planes: Vec::new(), band: Some(band) };
        // The rest of the model needs room too.
        let fits = self.table_bytes(source, &method)? <= self.backend.budget().most / 8;
        Ok((is_cheaper && fits).then_some(method))
    }

    /// A raster for the points, if there is one that is cheaper than their direct sum.
    fn raster_method(&self, source: &Source<'_>, points: Scattered<'a>, tolerance: f64) -> Result<Option<Method<'a>>> {
        let (rows, count) = (self.extent.rows, points.flux.len());
        let series =
            (count > FEW_POINTS).then(|| Series::new(source, &points, (self.extent.deepest, self.w_centre), tolerance));
        let Some(series) = series.flatten() else { return Ok(None) };
        let tolerance = series.raster_tolerance(tolerance);
        let longest = reach(self.extent, series.centre, self.w_centre);
        let Some(raster) = Raster::new(&points, longest, tolerance)? else { return Ok(None) };
        let transforms = self.transforms_under_beam().unwrap_or(1);
        let layout = self.layout(raster.shape, Raster::REACH, transforms, raster.image_tolerance(tolerance))?;
        let spreading = SPREAD_COST_PER_TAP * (count * raster.window.width.pow(2)) as f64;
        let cost_of_each = spreading + layout.cost(layout.width(), rows / transforms);
        let cost = f64::from(series.orders) * transforms as f64 * cost_of_each;
        let direct_cost = DIRECT_COST_PER_PAIR * count as f64 * rows as f64;
        Ok((cost < direct_cost).then_some(Method::Raster { points, series, raster, layout }))
    }

    fn table_bytes(&self, source: &Source<'_>, method: &Method<'_>) -> Result<usize> {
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
            Method::Raster { series, raster, layout, .. } => {
                series.orders as usize * (grid_bytes(layout, Pixels::Stored(Reals::Double(&[]))) + raster.bytes())
            }
        })
    }

    fn method(&self, source: &Source<'a>) -> Result<Method<'a>> {
        let (longest, mut tolerance) = (reach(self.extent, source.offset, self.w_centre), self.tolerance);
        if let Shape::Picture(picture) = source.shape {
            tolerance /= picture.magnification;
        }
        // The beam dims a grid's errors along with the source. Whole halvings keep the layouts few.
        let dimming = self.brightest_beam(source);
        let dimmed = (tolerance / dimming.log2().ceil().exp2()).min(LOOSEST.max(tolerance));
        Ok(match source.shape {
            Shape::Calibration(calibration) => Method::Calibration(calibration),
            _ if dimming <= tolerance / 2.0 => Method::Unseen,
            Shape::Point { flux } => Method::Point { flux },
            Shape::Closed { flux, form, .. } => {
                Method::Radial { table: Radial::form(form, longest, tolerance)?, gain: flux }
            }
            Shape::Profile { radius, intensity } => Method::Radial {
                table: Radial::profile(radius, intensity, longest, tolerance)?,
                gain: TAU * source.inc.cos().abs(),
            },
            Shape::Picture(picture) => {
                let each = self.picture_method(picture, longest, dimmed)?;
                self.interpolated(source, &each, longest, dimmed)?.unwrap_or(each)
            }
            Shape::Points(points) => self.raster_method(source, points, dimmed)?.unwrap_or(Method::Direct(points)),
        })
    }

    pub fn choose(&self, source: &'a Source<'a>) -> Result<Choice<'a>> {
        let method = self.method(source)?;
        Ok(Choice {
            source,
            beam: self.first_beam(),
            groups: (self.groups(), self.extent.groups.start),
            term_bytes: size_of::<Term>() + if self.differentiating { 8 * SUMS } else { 0 },
            table_bytes: self.table_bytes(source, &method)?,
            method,
        })
    }

    /// What a walker with these choices asks of a step on this many `rows` in `groups`, after the walker `before`.
    pub fn load(&self, choices: &[Choice<'_>], before: &[Choice<'_>], rows: usize, groups: &Range<usize>) -> Load {
        let mut load = Load::default();
        for (index, choice) in choices.iter().enumerate() {
            load.first_bytes += choice.terms() * choice.term_bytes + choice.entry_bytes() + choice.table_bytes;
            load.work += choice.work(rows);
            if !self.differentiating && before.get(index).is_some_and(|before| choice.shares_table_with(before)) {
                load.shared_bytes += choice.table_bytes;
            }
            if choice.has_entries() {
                let further = groups.clone().skip(1).map(|group| choice.group_bytes(group));
                load.further_bytes = further.fold(load.further_bytes, usize::saturating_add);
            }
        }
        load
    }
}
