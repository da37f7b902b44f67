//! Chooses how to compute one source, and says what that takes in memory.

use std::sync::Arc;

use super::draft::Drafter;
use crate::error::Result;
use crate::model::{Beam, Picture, Pixels, Reals, Scattered, Shape, Source, rotate};
use crate::numerics::{
    ChannelEntry, Form, GridLayout, NODES, Radial, RadialContent, Raster, SUMS, TERMS, Term, beam_form,
};

/// The parts of the tolerance that go to the table of a beam, and to the image under it.
const BEAM_SHARE: f64 = 0.1;
const UNDER_BEAM_SHARE: f64 = 0.85;

/// Nanoseconds on one core, to set beside [`GridLayout::cost`].
const DIRECT_COST_PER_PAIR: f64 = 1.2;
const SPREAD_COST_PER_TAP: f64 = 0.25;

pub(super) enum Method<'a> {
    Point {
        flux: f64,
    },
    /// One term for each point.
    Direct(Scattered<'a>),
    Radial {
        table: Radial<'a>,
        gain: f64,
    },
    /// `planes` has an element for each of the plan's channels if the picture is a cube.
    Picture {
        picture: Picture<'a>,
        layout: Arc<GridLayout>,
        planes: Vec<usize>,
    },
    Raster {
        points: Scattered<'a>,
        raster: Raster,
        layout: Arc<GridLayout>,
    },
}

pub(super) struct Recipe<'a> {
    pub source: &'a Source<'a>,
    pub method: Method<'a>,
    pub beam: Option<&'a Beam>,
    term_bytes: usize,
    table_bytes: usize,
}

/// Where the beam points in a picture's own frame, to the east and north of its centre.
pub(super) fn pointing_in_frame(beam: &Beam, source: &Source<'_>) -> [f64; 2] {
    rotate([beam.pointing[0] - source.offset[0], beam.pointing[1] - source.offset[1]], -source.pa)
}

impl<'a> Drafter<'a> {
    /// The table of the beam over a picture.
    pub fn beam_table(
        &self,
        beam: &Beam,
        frequency: f64,
        source: &Source<'_>,
        picture: &Picture<'_>,
    ) -> Result<Radial<'a>> {
        let [east, north] = pointing_in_frame(beam, source);
        let corner = 0.5 * (picture.shape[0] as f64 + 2.0).hypot(picture.shape[1] as f64 + 2.0) * picture.pixel_size;
        Radial::form(
            beam_form(beam, frequency),
            east.hypot(north) + corner,
            BEAM_SHARE * self.engine.options.chosen_tolerance(),
        )
    }

    fn layout(&self, shape: [usize; 2], reach: f64, transforms: usize, tolerance: f64) -> Result<Arc<GridLayout>> {
        GridLayout::accurate(
            shape,
            reach,
            self.engine.coverage.rows / transforms,
            tolerance,
            self.engine.options.precision,
        )
    }

    fn picture_method(&self, picture: Picture<'a>, beam: Option<&Beam>) -> Result<Method<'a>> {
        let coverage = &self.engine.coverage;
        let reach = coverage.longest * picture.pixel_size;
        let channels = if picture.frequency.is_some() { coverage.channels() } else { 0 };
        let plane = |channel| picture.plane_at(coverage.frequency(channel)).expect("the frequencies were checked");
        let planes: Vec<usize> = (0..channels).map(plane).collect();
        let layout = match (picture.bilinear, picture.pixels) {
            (true, Pixels::Swept(sweep)) => {
                let lit = (2.0 * sweep.outer_radius().max(0.0).ceil() + 1.0) as usize;
                GridLayout::bilinear(picture.shape.map(|side| side.min(lit)), picture.shape, reach)?
            }
            (true, _) => GridLayout::bilinear(picture.shape, picture.shape, reach)?,
            (false, _) => {
                let scaled = beam.is_some_and(Beam::scales_with_frequency);
                let transforms =
                    if scaled { coverage.channels() } else { planes.chunk_by(|a, b| a == b).count().max(1) };
                let share = if beam.is_some() { UNDER_BEAM_SHARE } else { 1.0 };
                self.layout(picture.shape, reach, transforms, share * self.engine.options.chosen_tolerance())?
            }
        };
        Ok(Method::Picture { picture, layout, planes })
    }

    fn points_method(&self, points: Scattered<'a>, beam: Option<&Beam>) -> Result<Method<'a>> {
        let (coverage, tolerance) = (&self.engine.coverage, self.engine.options.chosen_tolerance());
        let direct_cost = DIRECT_COST_PER_PAIR * points.flux.len() as f64 * coverage.rows as f64;
        let transforms = if beam.is_some_and(Beam::scales_with_frequency) { coverage.channels() } else { 1 };
        // No raster beats a handful of points, so its windows need not be designed.
        if points.flux.len() <= 4 {
            return Ok(Method::Direct(points));
        }
        let Some(raster) = Raster::new(&points, coverage.longest, tolerance)? else {
            return Ok(Method::Direct(points));
        };
        let layout = self.layout(raster.shape, Raster::REACH, transforms, raster.image_tolerance(tolerance))?;
        let spreading = SPREAD_COST_PER_TAP * (points.flux.len() * raster.window.width.pow(2)) as f64;
        let raster_cost = transforms as f64 * (spreading + layout.cost(layout.width(), coverage.rows / transforms));
        Ok(if direct_cost <= raster_cost { Method::Direct(points) } else { Method::Raster { points, raster, layout } })
    }

    pub fn recipe(&self, source: &'a Source<'a>) -> Result<Recipe<'a>> {
        let (coverage, options) = (&self.engine.coverage, &self.engine.options);
        let (longest, tolerance, beam) =
            (coverage.longest, options.chosen_tolerance(), options.beam.as_ref().filter(|_| source.attenuated));
        let closed = |form, gain| Ok(Method::Radial { table: Radial::form(form, longest, tolerance)?, gain });
        let method = match source.shape {
            Shape::Point { flux } => Ok(Method::Point { flux }),
            Shape::Disk { flux, radius } => closed(Form::Disk { radius }, flux),
            Shape::Ring { flux, radius, sigma } => closed(Form::Ring { radius, sigma }, flux),
            Shape::Profile { radius, intensity } => Ok(Method::Radial {
                table: Radial::profile(radius, intensity, longest, tolerance, self.team)?,
                gain: std::f64::consts::TAU * source.inc.cos().abs(),
            }),
            Shape::Picture(picture) => self.picture_method(picture, beam),
            Shape::Points(points) => self.points_method(points, beam),
        }?;

        let real = options.precision.bytes();
        let differentiating = usize::from(self.outputs.is_some());
        let radial_bytes =
            |table: &Radial<'_>| table.intervals() * TERMS * (real + 8 * differentiating) + table.scratch_bytes();
        let grid_bytes = |layout: &GridLayout, pixels| {
            layout.cells() * 2 * (real + 8 * differentiating)
                + self.backend.grid_scratch_bytes(layout, pixels)
                + differentiating * real * layout.shape[0] * layout.shape[1]
        };
        let table_bytes = match &method {
            Method::Point { .. } | Method::Direct(_) => 0,
            Method::Radial { table, .. } => radial_bytes(table),
            Method::Picture { picture, layout, .. } => {
                let finest = |beam| self.beam_table(beam, coverage.frequency(coverage.channels() - 1), source, picture);
                grid_bytes(layout, picture.pixels) + beam.map(finest).transpose()?.as_ref().map_or(0, radial_bytes)
            }
            Method::Raster { raster, layout, .. } => {
                grid_bytes(layout, Pixels::Stored(Reals::Double(&[]))) + 8 * raster.shape[0] * raster.shape[1]
            }
        };
        Ok(Recipe { source, method, beam, term_bytes: size_of::<Term>() + 8 * SUMS * differentiating, table_bytes })
    }
}

impl Recipe<'_> {
    fn terms(&self) -> usize {
        if let Method::Direct(points) = &self.method { points.flux.len() } else { 1 }
    }

    /// Terms times rows, and the elements of a Hankel matrix: the costs that a step's bytes do not bound.
    pub fn work(&self, rows: usize) -> usize {
        let matrix = match &self.method {
            Method::Radial { table: Radial { content: RadialContent::Profile { hankel, .. }, .. }, .. } => {
                (hankel.panels * NODES).pow(2)
            }
            _ => 0,
        };
        self.terms() * rows + matrix
    }

    fn is_gridded(&self) -> bool {
        matches!(self.method, Method::Picture { .. } | Method::Raster { .. })
    }

    /// The beam, if it is to be applied as a gain at each term's centre.
    pub fn beam_at_centre(&self) -> Option<&Beam> {
        self.beam.filter(|_| !self.is_gridded())
    }

    /// Whether different channels may read different tables.
    pub fn has_many_tables(&self) -> bool {
        let is_cube = matches!(&self.method, Method::Picture { planes, .. } if !planes.is_empty());
        is_cube || (self.is_gridded() && self.beam.is_some_and(Beam::scales_with_frequency))
    }

    pub fn has_channel_entries(&self) -> bool {
        self.source.spectrum.is_some() || self.beam_at_centre().is_some() || self.has_many_tables()
    }

    /// Whether `channel` needs another table than the channel before it.
    pub fn changes_table_at(&self, channel: usize) -> bool {
        match &self.method {
            _ if self.beam.is_some_and(Beam::scales_with_frequency) => self.is_gridded(),
            Method::Picture { planes, .. } => planes.get(channel).is_some_and(|&plane| plane != planes[channel - 1]),
            _ => false,
        }
    }

    /// The bytes for the first channel of a step, less the table if another walker has brought it.
    pub fn first_bytes(&self, shares_table: bool) -> usize {
        self.terms() * self.term_bytes + self.entry_bytes() + if shares_table { 0 } else { self.table_bytes }
    }

    pub fn further_bytes(&self, channel: usize) -> usize {
        self.entry_bytes() + if self.changes_table_at(channel) { self.table_bytes } else { 0 }
    }

    fn entry_bytes(&self) -> usize {
        if self.has_channel_entries() { self.terms() * size_of::<ChannelEntry>() } else { 0 }
    }
}
