//! Writes one source into a step: its terms, its tables and how they vary with frequency.

use std::ops::Range;
use std::sync::Arc;

use super::draft::{Draft, Drafter, Role};
use super::recipe::{Method, Recipe, pointing_in_frame};
use crate::cpu::scatter;
use crate::error::Result;
use crate::model::{Field, Picture, Pixels, Scattered, Source, rotate};
use crate::numerics::{
    ChannelEntry, Grid, GridBeam, GridLayout, GridPixels, Radial, RadialContent, Raster, Sink, Term, TermKind,
    beam_response,
};
use crate::runtime::try_collect;

/// The map from (u, v) to a table whose axes are turned by `pa` and have these scales.
fn turned([x, y]: [f64; 2], pa: f64) -> [f64; 4] {
    let (sin, cos) = pa.sin_cos();
    [x * cos, -x * sin, y * sin, y * cos]
}

/// Where a position in a source's own frame lies on the sky.
pub(super) fn on_sky(source: &Source<'_>, position: [f64; 2]) -> [f64; 2] {
    let [east, north] = rotate(position, source.pa);
    [east + source.offset[0], north + source.offset[1]]
}

fn radial_term(table: &Radial<'_>, map: [f64; 4]) -> Term {
    let (offset, has_adjoint) = (table.offset as u64, table.sink.is_wanted().into());
    Term { kind: TermKind::Radial, map, limit: table.limit(), offset, has_adjoint, channels: -1, ..Term::default() }
}

impl<'a> Draft<'a> {
    fn push_radial(&mut self, table: Radial<'a>, role: Role) -> &Radial<'a> {
        self.step.radials.push(Radial { offset: self.step.intervals(), ..table });
        self.radial_roles.push(role);
        &self.step.radials[self.radial_roles.len() - 1]
    }

    fn grid_term(&mut self, layout: &GridLayout, pixel_size: f64, north: f64, pa: f64) -> Term {
        let window = layout.window.as_ref().map(|window| {
            self.step.windows.iter().position(|known| Arc::ptr_eq(known, window)).unwrap_or_else(|| {
                self.step.windows.push(window.clone());
                self.step.windows.len() - 1
            })
        });
        Term {
            kind: if window.is_some() { TermKind::Grid } else { TermKind::Bilinear },
            map: turned([pixel_size * layout.fft[1] as f64, north * pixel_size * layout.fft[0] as f64], pa),
            gain: 1.0,
            width: layout.width() as u32,
            window: window.unwrap_or(0) as u32,
            stride: layout.stride as u32,
            half_height: layout.half_height as u32,
            ..Term::default()
        }
    }
}

/// One source on its way into a step.
pub(super) struct Entry<'a, 'b> {
    pub drafter: &'b Drafter<'a>,
    pub draft: &'b mut Draft<'a>,
    pub recipe: &'b Recipe<'a>,
    pub role: Role,
    pub channels: &'b Range<usize>,
}

impl<'a> Entry<'a, '_> {
    pub fn add(&mut self) -> Result<()> {
        let source = self.recipe.source;
        match &self.recipe.method {
            Method::Point { flux } => self.push_term(Term { gain: *flux, ..Term::default() }, [0.0; 2], &[]),
            Method::Direct(points) => {
                for (point, &flux) in points.flux.iter().enumerate() {
                    self.role.point = point;
                    self.push_term(
                        Term { gain: flux, ..Term::default() },
                        [points.east[point], points.north[point]],
                        &[],
                    );
                }
            }
            Method::Radial { table, gain } => {
                let map = turned([source.inc.cos() * table.scale(), table.scale()], source.pa);
                let term = match self.draft.find_radial(table).filter(|_| self.drafter.outputs.is_none()) {
                    Some(shared) => radial_term(shared, map),
                    None => radial_term(
                        self.draft.push_radial(Radial { sink: self.radial_sink(table), ..table.clone() }, self.role),
                        map,
                    ),
                };
                self.push_term(Term { gain: *gain, ..term }, [0.0; 2], &[]);
            }
            Method::Picture { picture, layout, planes } => {
                let term = self.draft.grid_term(layout, picture.pixel_size, picture.origin.north(), source.pa);
                self.push_grids(term, [0.0; 2], |entry, channel| {
                    entry.picture_grid(picture, layout, planes.get(channel).copied(), channel)
                })?;
            }
            Method::Raster { points, raster, layout } => {
                let term = self.draft.grid_term(layout, raster.pixel_size, 1.0, source.pa);
                self.push_grids(term, raster.centre, |entry, channel| {
                    entry.raster_grid(points, raster, layout, channel)
                })?;
            }
        }
        Ok(())
    }

    fn frequency(&self, channel: usize) -> f64 {
        self.drafter.engine.coverage.frequency(channel)
    }

    fn wants(&self, field: Field) -> bool {
        self.drafter.outputs.is_some_and(|outputs| outputs.of(self.role, field).is_some())
    }

    /// The sink for `span` of a field's array. See [`Outputs::needs_clearing`] for when it starts at zero.
    fn sink(&self, field: Field, span: Range<usize>) -> Sink<'a> {
        let add = self.channels.start > 0 || self.recipe.has_many_tables();
        let target = self.drafter.outputs.and_then(|outputs| outputs.of(self.role, field));
        target.map_or(Sink::None, |target| Sink::Target { target: target.slice(span), add })
    }

    fn radial_sink(&self, table: &Radial<'_>) -> Sink<'a> {
        match &table.content {
            RadialContent::Profile { radius, .. } => self.sink(Field::Intensity, 0..radius.len()),
            RadialContent::Form(_) if self.wants(Field::Radius) || self.wants(Field::Sigma) => Sink::Return,
            RadialContent::Form(_) => Sink::None,
        }
    }

    /// Adds a term centred at `position` in the source's frame. `offsets` are each channel's, if they differ.
    fn push_term(&mut self, mut term: Term, position: [f64; 2], offsets: &[usize]) {
        let source = self.recipe.source;
        (term.shift, term.channels) = (on_sky(source, position), -1);
        if self.recipe.has_channel_entries() {
            term.channels = self.draft.step.channels.len() as i64;
            for (index, channel) in self.channels.clone().enumerate() {
                let frequency = self.frequency(channel);
                let (alpha, logarithm) =
                    source.spectrum.map_or((0.0, 0.0), |(alpha, reference)| (alpha, (frequency / reference).ln()));
                let [beam, east, north] = self
                    .recipe
                    .beam_at_centre()
                    .map_or([1.0, 0.0, 0.0], |beam| beam_response(beam, frequency, term.shift));
                let response = [beam, beam * logarithm, east, north].map(|part| part * (alpha * logarithm).exp());
                self.draft
                    .step
                    .channels
                    .push(ChannelEntry { response, offset: offsets.get(index).map_or(0, |&offset| offset as u64) });
            }
        }
        self.draft.step.terms.push(term);
        self.draft.term_roles.push(self.role);
    }

    /// Adds a term that reads grids. `grid` adds the one for a channel, or finds it, and returns its offset.
    fn push_grids(
        &mut self,
        mut term: Term,
        position: [f64; 2],
        grid: impl Fn(&mut Self, usize) -> Result<usize>,
    ) -> Result<()> {
        let mut offsets = Vec::new();
        let channels = if self.recipe.has_many_tables() {
            self.channels.clone()
        } else {
            self.channels.start..self.channels.start + 1
        };
        for channel in channels {
            let known = offsets.last().copied().filter(|_| !self.recipe.changes_table_at(channel));
            offsets.push(known.map_or_else(|| grid(self, channel), Ok)?);
        }
        if !self.recipe.has_many_tables() {
            term.offset = offsets.remove(0) as u64;
        }
        term.has_adjoint = self.draft.step.grids.last().is_some_and(Grid::has_adjoint).into();
        self.push_term(term, position, &offsets);
        Ok(())
    }

    /// Adds the grid that serves from `channel` until the table next changes.
    fn push_grid(
        &mut self,
        pixels: GridPixels<'a>,
        layout: &Arc<GridLayout>,
        (beam, raster): (Option<GridBeam>, Option<Raster>),
        sink: Sink<'a>,
        channel: usize,
    ) -> usize {
        let end = (channel + 1..self.channels.end)
            .find(|&later| self.recipe.changes_table_at(later))
            .unwrap_or(self.channels.end);
        self.draft.grid_roles.push((raster, self.frequency(channel)));
        let step = &mut self.draft.step;
        let (offset, rows) = (step.cells(), self.drafter.engine.coverage.rows_of(&(channel..end), &step.rows));
        step.grids.push(Grid { pixels, layout: layout.clone(), beam, offset, term: step.terms.len(), rows, sink });
        offset
    }

    fn picture_grid(
        &mut self,
        picture: &Picture<'a>,
        layout: &Arc<GridLayout>,
        plane: Option<usize>,
        channel: usize,
    ) -> Result<usize> {
        let (source, [rows, columns], plane) = (self.recipe.source, picture.shape, plane.unwrap_or(0));
        let span = plane * rows * columns..(plane + 1) * rows * columns;
        let pixels = if let Pixels::Stored(pixels) = picture.pixels {
            Pixels::Stored(pixels.slice(span.clone()))
        } else {
            picture.pixels
        };
        let mut attenuation = None;
        if let Some(beam) = self.recipe.beam {
            let table = self.drafter.beam_table(beam, self.frequency(channel), source, picture)?;
            let (scale, [east, north]) = (table.scale() * picture.pixel_size, pointing_in_frame(beam, source));
            let centre = [
                (rows / 2) as f64 - picture.origin.north() * north / picture.pixel_size,
                (columns / 2) as f64 - east / picture.pixel_size,
            ];
            attenuation = Some(GridBeam {
                centre,
                term: radial_term(self.draft.push_radial(table, self.role), [scale, 0.0, 0.0, scale]),
            });
        } else if let Some(shared) = self.draft.find_grid(pixels, layout).filter(|_| self.drafter.outputs.is_none()) {
            return Ok(shared.offset);
        }
        Ok(self.push_grid(
            GridPixels::Borrowed(pixels),
            layout,
            (attenuation, None),
            self.sink(Field::Pixels, span),
            channel,
        ))
    }

    fn raster_grid(
        &mut self,
        points: &Scattered<'_>,
        raster: &Raster,
        layout: &Arc<GridLayout>,
        channel: usize,
    ) -> Result<usize> {
        let (source, frequency) = (self.recipe.source, self.frequency(channel));
        let attenuate = |beam| {
            let response = |point: usize| {
                beam_response(beam, frequency, on_sky(source, [points.east[point], points.north[point]]))[0]
            };
            try_collect(points.flux.iter().enumerate().map(|(point, flux)| flux * response(point)))
        };
        let attenuated = self.recipe.beam.map(attenuate).transpose()?;
        let pixels = scatter::spread(raster, points, attenuated.as_deref().unwrap_or(points.flux), self.drafter.team)?;
        let wanted = self.wants(Field::Flux) || (self.drafter.outputs.is_some() && attenuated.is_some());
        let sink = if wanted { Sink::Return } else { Sink::None };
        Ok(self.push_grid(GridPixels::Owned(pixels), layout, (None, Some(raster.clone())), sink, channel))
    }
}
