//! The first stage: chooses how to compute each source, and says what that takes.

use std::f64::consts::TAU;
use std::ops::Range;
use std::sync::Arc;

use super::cut::Load;
use crate::backend::Backend;
use crate::error::Result;
use crate::model::{Beam, Picture, Reals, Scattered, Shape, Source};
use crate::numerics::{
    COEFFICIENTS, GridLayout, GroupEntry, NODES, Pixels, Radial, RadialContent, Raster, SUMS, Sweep, Term,
};
use crate::rows::Coverage;
use crate::runtime::{Precision, Team};

/// The parts of the tolerance that go to the table of a beam, and to the image under it.
const BEAM_SHARE: f64 = 0.1;
const UNDER_BEAM_SHARE: f64 = 0.85;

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
    pub backend: &'a dyn Backend,
    pub beam: Option<&'a Beam>,
    pub tolerance: f64,
    pub precision: Precision,
    pub pictures: PictureMethod<'a>,
    pub differentiating: bool,
    pub team: Team<'a>,
}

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
    /// `planes` has an element for each group if the picture is a cube.
    Picture {
        picture: Picture<'a>,
        pixels: Pixels<'a>,
        layout: Arc<GridLayout>,
        planes: Vec<usize>,
    },
    Raster {
        points: Scattered<'a>,
        raster: Raster,
        layout: Arc<GridLayout>,
    },
}

pub(super) struct Choice<'a> {
    pub source: &'a Source<'a>,
    pub method: Method<'a>,
    pub beam: Option<&'a Beam>,
    term_bytes: usize,
    table_bytes: usize,
}

/// Whether a picture may need different tables for different groups.
pub(super) fn has_many_tables(picture: &Picture<'_>, beam: Option<&Beam>) -> bool {
    picture.frequency.is_some() || beam.is_some_and(Beam::scales_with_frequency)
}

impl<'a> Setting<'a> {
    pub fn frequency(&self, group: usize) -> f64 {
        self.coverage.groups[group].frequency
    }

    /// The table of the beam over a picture.
    pub fn beam_table(
        &self,
        beam: &Beam,
        frequency: f64,
        source: &Source<'_>,
        picture: &Picture<'_>,
    ) -> Result<Radial<'a>> {
        let [east, north] = source.in_frame(beam.pointing);
        let corner = 0.5 * (picture.shape[0] as f64 + 2.0).hypot(picture.shape[1] as f64 + 2.0) * picture.pixel_size;
        Radial::form(beam.form(frequency), east.hypot(north) + corner, BEAM_SHARE * self.tolerance)
    }

    fn layout(&self, shape: [usize; 2], reach: f64, transforms: usize, tolerance: f64) -> Result<Arc<GridLayout>> {
        GridLayout::accurate(shape, reach, self.coverage.rows / transforms, tolerance, self.precision)
    }

    /// The transforms of one image: one for each frequency under a beam that scales.
    fn transforms_under_beam(&self) -> Option<usize> {
        self.beam.filter(|beam| beam.scales_with_frequency()).map(|_| self.coverage.groups.len())
    }

    fn picture_method(&self, picture: Picture<'a>) -> Result<Method<'a>> {
        let (reach, shape) = (self.coverage.longest * picture.pixel_size, picture.shape);
        let groups = if picture.frequency.is_some() { self.coverage.groups.len() } else { 0 };
        let plane = |group| picture.plane_at(self.frequency(group)).expect("the frequencies were checked");
        let planes: Vec<usize> = (0..groups).map(plane).collect();
        let accurate = || {
            let planes_in_use = || planes.chunk_by(|a, b| a == b).count().max(1);
            let share = if self.beam.is_some() { UNDER_BEAM_SHARE } else { 1.0 };
            self.layout(
                shape,
                reach,
                self.transforms_under_beam().unwrap_or_else(planes_in_use),
                share * self.tolerance,
            )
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
        Ok(Method::Picture { picture, pixels, layout, planes })
    }

    fn points_method(&self, points: Scattered<'a>) -> Result<Method<'a>> {
        let (rows, count) = (self.coverage.rows, points.flux.len());
        // No raster beats a handful of points, so its windows need not be designed.
        if count <= 4 {
            return Ok(Method::Direct(points));
        }
        let Some(raster) = Raster::new(&points, self.coverage.longest, self.tolerance)? else {
            return Ok(Method::Direct(points));
        };
        let transforms = self.transforms_under_beam().unwrap_or(1);
        let layout = self.layout(raster.shape, Raster::REACH, transforms, raster.image_tolerance(self.tolerance))?;
        let spreading = SPREAD_COST_PER_TAP * (count * raster.window.width.pow(2)) as f64;
        let raster_cost = transforms as f64 * (spreading + layout.cost(layout.width(), rows / transforms));
        let direct_cost = DIRECT_COST_PER_PAIR * count as f64 * rows as f64;
        Ok(if direct_cost <= raster_cost { Method::Direct(points) } else { Method::Raster { points, raster, layout } })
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
            Method::Point { .. } | Method::Direct(_) => 0,
            Method::Radial { table, .. } => radial_bytes(table),
            Method::Picture { picture, pixels, layout, .. } => {
                let highest = self.frequency(self.coverage.groups.len() - 1);
                let finest = self.beam.map(|beam| self.beam_table(beam, highest, source, picture)).transpose()?;
                grid_bytes(layout, *pixels) + finest.as_ref().map_or(0, radial_bytes)
            }
            Method::Raster { raster, layout, .. } => {
                grid_bytes(layout, Pixels::Stored(Reals::Double(&[]))) + raster.bytes()
            }
        })
    }

    pub fn choose(&self, source: &'a Source<'a>) -> Result<Choice<'a>> {
        let (longest, tolerance) = (self.coverage.longest, self.tolerance);
        let method = match source.shape {
            Shape::Point { flux } => Method::Point { flux },
            Shape::Closed { flux, form, .. } => {
                Method::Radial { table: Radial::form(form, longest, tolerance)?, gain: flux }
            }
            Shape::Profile { radius, intensity } => Method::Radial {
                table: Radial::profile(radius, intensity, longest, tolerance, self.team)?,
                gain: TAU * source.inc.cos().abs(),
            },
            Shape::Picture(picture) => self.picture_method(picture)?,
            Shape::Points(points) => self.points_method(points)?,
        };
        let term_bytes = size_of::<Term>() + if self.differentiating { 8 * SUMS } else { 0 };
        Ok(Choice { source, beam: self.beam, term_bytes, table_bytes: self.table_bytes(source, &method)?, method })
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

impl Choice<'_> {
    fn terms(&self) -> usize {
        if let Method::Direct(points) = &self.method { points.flux.len() } else { 1 }
    }

    /// Terms times rows, and the elements of a Hankel matrix.
    fn work(&self, rows: usize) -> usize {
        let matrix = match &self.method {
            Method::Radial { table: Radial { content: RadialContent::Profile { hankel, .. }, .. }, .. } => {
                (hankel.panels * NODES).pow(2)
            }
            _ => 0,
        };
        self.terms() * rows + matrix
    }

    /// Whether the one table that this needs is the one that `other` needs.
    fn shares_table_with(&self, other: &Self) -> bool {
        match (&self.method, &other.method) {
            (Method::Radial { table, .. }, Method::Radial { table: other, .. }) => table.same_table(other),
            (Method::Picture { pixels, layout, .. }, Method::Picture { pixels: theirs, layout: their_layout, .. }) => {
                self.beam.is_none() && !self.has_many_tables() && pixels == theirs && Arc::ptr_eq(layout, their_layout)
            }
            _ => false,
        }
    }

    fn is_gridded(&self) -> bool {
        matches!(self.method, Method::Picture { .. } | Method::Raster { .. })
    }

    /// The beam, if it is to be applied as a gain at each term's centre.
    pub fn beam_at_centre(&self) -> Option<&Beam> {
        self.beam.filter(|_| !self.is_gridded())
    }

    /// Whether different groups may read different tables.
    pub fn has_many_tables(&self) -> bool {
        match &self.method {
            Method::Picture { picture, .. } => has_many_tables(picture, self.beam),
            _ => self.is_gridded() && self.beam.is_some_and(Beam::scales_with_frequency),
        }
    }

    /// Whether its terms differ from group to group.
    pub fn has_entries(&self) -> bool {
        self.source.spectrum.is_some() || self.beam_at_centre().is_some() || self.has_many_tables()
    }

    /// Whether `group` needs another table than the group before it.
    pub fn changes_table_at(&self, group: usize) -> bool {
        match &self.method {
            _ if self.beam.is_some_and(Beam::scales_with_frequency) => self.is_gridded(),
            Method::Picture { planes, .. } => planes.get(group).is_some_and(|&plane| plane != planes[group - 1]),
            _ => false,
        }
    }

    /// What `group` adds to a step that holds the group before it.
    pub fn group_bytes(&self, group: usize) -> usize {
        self.entry_bytes() + if self.changes_table_at(group) { self.table_bytes } else { 0 }
    }

    fn entry_bytes(&self) -> usize {
        if self.has_entries() { self.terms() * size_of::<GroupEntry>() } else { 0 }
    }
}
