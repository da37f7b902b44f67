//! The third stage: writes the chosen methods of one cut as a step's terms, tables and entries for each group.

use std::borrow::Cow;
use std::f64::consts::{PI, SQRT_2};
use std::ops::Range;
use std::sync::Arc;

use super::entries::Entries;
use super::methods::cluster::Cluster;
use super::methods::curvature::Series;
use super::methods::sub_samples::{Smearing, SubSample};
use super::methods::{Choice, Method};
use super::outputs::{Outputs, Role};
use super::setting::Setting;
use super::table_index::TableIndex;
use crate::error::Result;
use crate::instrument::Facet;
use crate::model::{Picture, Route, Shaping, Source, survey};
use crate::numerics::{
    Cloud, DatasetEntry, Grid, GridBeam, GridContent, GridLayout, Leak, Pixels, Radial, RadialContent, Raster, Sink,
    Step, Term, TermKind,
};
use crate::runtime::{try_collect, try_extend};

/// The first group that reads a grid, its beam's frequency, and a raster's points and the series that it is part of.
type GridRole<'a> = (usize, f64, Option<(Cluster<'a>, Series)>);

/// A step, and what the chain rule needs to know about it.
#[derive(Default)]
pub(super) struct Packed<'a> {
    pub step: Step<'a>,
    pub term_roles: Vec<Role<'a>>,
    pub radial_roles: Vec<Role<'a>>,
    pub grid_roles: Vec<GridRole<'a>>,
    radial_index: TableIndex,
    grid_index: TableIndex,
}

/// The step for the walkers from `first_walker` on that have these choices, on the part of `rows` in `groups`.
pub(super) fn pack<'a>(
    setting: &Setting<'a>,
    outputs: Option<&Outputs<'a>>,
    (first_walker, choices): (usize, &[Vec<Choice<'a>>]),
    (rows, groups): (&Range<usize>, &Range<usize>),
) -> Result<Packed<'a>> {
    let mut step = Step {
        walkers: first_walker..first_walker + choices.len(),
        rows: setting.coverage.rows_of(groups, rows),
        groups: groups.clone(),
        term_starts: vec![0],
        ..Step::default()
    };
    if let Some(calibrations) = setting.scene.calibrations.get(step.walkers.clone()) {
        let coverage = setting.coverage;
        step.datasets = try_collect(coverage.groups[groups.clone()].iter().map(|group| group.dataset))?;
        for calibration in calibrations {
            let entry =
                |[gain, east, north, weight_scale]: [f64; 4]| DatasetEntry { gain, shift: [east, north], weight_scale };
            try_extend(
                &mut step.calibrations,
                (0..coverage.datasets.len()).map(|dataset| entry(calibration.of(dataset))),
            )?;
        }
    }
    let mut packed = Packed { step, ..Packed::default() };
    for (walker, choices) in (first_walker..).zip(choices) {
        for choice in choices {
            setting.team.check()?;
            let (role, sub_samples) = (Role { walker, source: choice.source, point: 0 }, choice.smearing.sub_samples());
            Packer { setting, outputs, packed: &mut packed, choice, role, layer: 0, part: 0.0, sub_samples }.add()?;
        }
        packed.step.term_starts.push(packed.step.terms.len() as u32);
    }
    if let Some(sweeps) = setting.sweeps.filter(|_| packed.step.terms.iter().any(Term::is_smeared)) {
        packed.step.smears = &sweeps.table;
        packed.step.frequencies = try_collect(groups.clone().map(|group| setting.frequency(group)))?;
    }
    Ok(packed)
}

/// The map from (u, v) to a table whose axes are turned by `pa` and have these scales.
fn rotated([x, y]: [f64; 2], pa: f64) -> [f64; 4] {
    let (sin, cos) = pa.sin_cos();
    [x * cos, -x * sin, y * sin, y * cos]
}

/// A radial term with the source's mode and height.
fn shaped(term: Term, table: &Radial<'_>, source: &Source<'_>) -> Term {
    let Shaping { mode, mode_angle, .. } = source.shaping;
    if mode == 0 && source.height() == 0.0 {
        return term;
    }
    let (sin, cos) = (f64::from(mode) * mode_angle).sin_cos();
    let [east, north, ..] = rotated([table.height_scale().unwrap_or(SQRT_2 * PI * source.height()), 0.0], source.pa);
    Term { mode, mode_phase: [cos, -sin], height: [east, north], ..term }
}

impl<'a> Packed<'a> {
    fn find_radial(&self, table: &Radial<'_>) -> Option<&Radial<'a>> {
        self.radial_index
            .places(table.key())
            .map(|place| &self.step.radials[place])
            .find(|known| known.same_table(table))
    }

    fn find_grid(&self, (pixels, leak): (Pixels<'_>, Option<Leak<'_>>), layout: &Arc<GridLayout>) -> Option<&Grid<'a>> {
        let same = |grid: &&Grid<'_>| {
            let has_pixels = matches!(grid.content, GridContent::Pixels(known) if known == pixels);
            let has_neighbours = grid.leak.map(|leak| leak.pixels) == leak.map(|leak| leak.pixels);
            has_pixels && has_neighbours && grid.beam.is_none() && Arc::ptr_eq(&grid.layout, layout)
        };
        self.grid_index.places(pixels.key()).map(|place| &self.step.grids[place]).find(same)
    }

    fn push_radial(&mut self, table: Radial<'a>, role: Role<'a>) -> &Radial<'a> {
        self.radial_index.insert(table.key(), self.step.radials.len());
        self.step.radials.push(Radial { offset: self.step.intervals(), ..table });
        self.radial_roles.push(role);
        &self.step.radials[self.radial_roles.len() - 1]
    }

    /// For pixels of this width and height. The height is negative if north is at the last row.
    fn grid_term(&mut self, layout: &GridLayout, [width, height]: [f64; 2], pa: f64) -> Term {
        let window = layout.window.as_ref().map(|window| {
            self.step.windows.iter().position(|known| Arc::ptr_eq(known, window)).unwrap_or_else(|| {
                self.step.windows.push(window.clone());
                self.step.windows.len() - 1
            })
        });
        Term {
            kind: if window.is_some() { TermKind::Grid } else { TermKind::Bilinear },
            map: rotated([width * layout.fft[1] as f64, height * layout.fft[0] as f64], pa),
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
struct Packer<'a, 'b> {
    setting: &'b Setting<'a>,
    outputs: Option<&'b Outputs<'a>>,
    packed: &'b mut Packed<'a>,
    choice: &'b Choice<'a>,
    role: Role<'a>,
    /// The layer of a picture that is being added.
    layer: usize,
    /// The sub-samples that are being added, and the part of a channel above its middle at which their grids hold a
    /// beam.
    sub_samples: &'b [SubSample],
    part: f64,
}

impl<'a> Packer<'a, '_> {
    fn add(&mut self) -> Result<()> {
        let source = self.choice.source;
        match &self.choice.method {
            Method::Unseen => {}
            Method::Point { flux } => self.push_term(Term { gain: *flux, ..Term::default() }, [0.0; 2], &[])?,
            Method::Direct(cluster) => {
                for (count, point) in cluster.members().enumerate() {
                    if count % 64 == 0 {
                        self.setting.team.check()?;
                    }
                    self.role.point = point;
                    let term = Term { gain: cluster.points.flux[point], ..Term::default() };
                    self.push_term(term, cluster.points.position(point), &[])?;
                }
            }
            Method::Radial { table, gain } => {
                let map = rotated([source.inc.cos() * table.scale(), table.scale()], source.pa);
                let term = match self.outputs.is_none().then(|| self.packed.find_radial(table)).flatten() {
                    Some(shared) => shared.term(map),
                    None => {
                        let table = Radial { sink: self.radial_sink(table), ..table.clone() };
                        self.packed.push_radial(table, self.role).term(map)
                    }
                };
                self.push_term(Term { gain: *gain, ..shaped(term, table, source) }, [0.0; 2], &[])?;
            }
            Method::Picture { picture, pixels, layout, .. } => {
                let pixel = [picture.squash, picture.origin.north()].map(|factor| factor * picture.pixel_size);
                let term = self.packed.grid_term(layout, pixel, source.pa);
                for layer in 0..self.choice.method.terms() {
                    self.layer = layer;
                    self.push_grids(term, [0.0; 2], |packer, group| {
                        packer.picture_grid((picture, *pixels), layout, group)
                    })?;
                }
            }
            Method::Raster { cluster, series, raster, layout } => {
                for w_power in 0..series.orders {
                    let term = self.packed.grid_term(layout, [raster.pixel_size; 2], source.pa);
                    let term =
                        Term { w_power, w_scale: if w_power > 0 { series.deepest.recip() } else { 0.0 }, ..term };
                    self.push_grids(term, raster.centre, |packer, group| {
                        packer.raster_grid((cluster, raster), (series, w_power), layout, group)
                    })?;
                }
            }
        }
        Ok(())
    }

    fn wants(&self, is_it: impl Fn(Route) -> bool) -> bool {
        self.outputs.is_some_and(|outputs| outputs.wants(self.role, is_it))
    }

    fn sink(&self, span: Range<usize>) -> Sink<'a> {
        self.outputs.map_or(Sink::None, |outputs| outputs.sink(self.role, span, &self.packed.step.rows))
    }

    fn radial_sink(&self, table: &Radial<'_>) -> Sink<'a> {
        match &table.content {
            RadialContent::Profile { radius, .. } => self.sink(0..radius.len()),
            RadialContent::Form(_) if self.wants(|route| matches!(route, Route::Size(_))) => Sink::Return,
            RadialContent::Galaxy { .. } if self.wants(|route| route == Route::Size(1)) => Sink::Return,
            RadialContent::Form(_) | RadialContent::Galaxy { .. } => Sink::None,
        }
    }

    /// Adds a term centred at `position` in the source's frame. `offsets` are each group's, if they differ.
    fn push_term(&mut self, mut term: Term, position: [f64; 2], offsets: &[usize]) -> Result<()> {
        (term.shift, term.entries) = (self.choice.source.on_sky(position), -1);
        term.blur = 2.0 * (PI * self.choice.source.shaping.blur).powi(2);
        if self.setting.coverage.has_w {
            Facet { depth: term.depth, tilt: term.tilt } = self.setting.instrument.facet(term.shift);
        }
        let Self { setting, choice, layer, .. } = *self;
        term.is_dimmed = choice.smearing.is_dimmed.map(u32::from);
        for index in 0..choice.annuli() {
            let annulus = choice.across.as_ref().map(|across| &across.annuli[index]);
            (term.has_waves, term.annulus) = annulus.map_or((0, [0.0; 2]), |annulus| (1, annulus.squares));
            for sub_samples in Smearing::by_frequency(self.sub_samples) {
                if choice.has_entries() {
                    let entries =
                        Entries { setting, choice, place: term.shift, part: sub_samples[0].place[0], layer, offsets };
                    term.entries = entries.add_to(&mut self.packed.step, annulus)?;
                }
                for &SubSample { place, share } in sub_samples {
                    self.packed.step.terms.push(Term { sub_sample: place, share, ..term });
                    self.packed.term_roles.push(self.role);
                }
            }
        }
        Ok(())
    }

    /// Adds the terms that read some grids. `grid` adds the one for a group, or finds it, and returns its offset.
    fn push_grids(
        &mut self,
        mut term: Term,
        position: [f64; 2],
        grid: impl Fn(&mut Self, usize) -> Result<usize>,
    ) -> Result<()> {
        let (all, is_apart) = (self.choice.smearing.sub_samples(), self.choice.has_grids_within_channels());
        for sub_samples in all.chunk_by(|a, b| !is_apart || a.place[0] == b.place[0]) {
            (self.sub_samples, self.part) = (sub_samples, if is_apart { sub_samples[0].place[0] } else { 0.0 });
            let Step { groups, terms, grids, .. } = &self.packed.step;
            let (groups, first_term, first_grid, mut offsets) = (groups.clone(), terms.len(), grids.len(), Vec::new());
            if self.choice.has_many_tables() {
                for group in groups {
                    let known = offsets.last().copied().filter(|_| !self.choice.changes_table_at(group, self.layer));
                    offsets.push(known.map_or_else(|| grid(self, group), Ok)?);
                }
            } else {
                term.offset = grid(self, groups.start)? as u64;
            }
            term.has_adjoint = self.packed.step.grids.last().is_some_and(Grid::has_adjoint).into();
            self.push_term(term, position, &offsets)?;
            let Step { terms, grids, .. } = &mut self.packed.step;
            grids[first_grid..].iter_mut().for_each(|grid| grid.terms = first_term..terms.len());
        }
        Ok(())
    }

    /// Adds the grid that serves from `group` until the table next changes.
    fn push_grid(
        &mut self,
        (content, leak, beam): (GridContent<'a>, Option<Leak<'a>>, Option<Box<GridBeam>>),
        layout: &Arc<GridLayout>,
        sink: Sink<'a>,
        group: usize,
    ) -> usize {
        let step = &mut self.packed.step;
        let end = (group + 1..step.groups.end).find(|&later| self.choice.changes_table_at(later, self.layer));
        let rows = self.setting.coverage.rows_of(&(group..end.unwrap_or(step.groups.end)), &step.rows);
        let offset = step.cells();
        if let GridContent::Pixels(pixels) = content {
            self.packed.grid_index.insert(pixels.key(), step.grids.len());
        }
        step.grids.push(Grid { content, layout: layout.clone(), leak, beam, offset, terms: 0..0, rows, sink });
        let of_raster = match &self.choice.method {
            Method::Raster { cluster, series, .. } => Some((cluster.clone(), *series)),
            _ => None,
        };
        self.packed.grid_roles.push((group, self.setting.frequency_at(group, self.part), of_raster));
        offset
    }

    /// What is smoothed into a plane of a cube.
    fn leak(&self, picture: &Picture<'a>, plane: usize) -> Option<Leak<'a>> {
        let share = self.setting.instrument.smoothing(self.setting.groups()[0].response)?.leak();
        if share == 0.0 || picture.mixture.is_some() {
            return None;
        }
        let spans = picture.planes_beside(plane)?.map(|plane| picture.span_of(plane));
        let [before, after] = spans.clone().map(|span| self.sink(span).target());
        Some(Leak {
            share,
            pixels: spans.map(|span| picture.pixels.slice(span)),
            targets: before.zip(after).map(Into::into),
        })
    }

    fn picture_grid(
        &mut self,
        (picture, pixels): (&Picture<'a>, Pixels<'a>),
        layout: &Arc<GridLayout>,
        group: usize,
    ) -> Result<usize> {
        let (source, plane) = (self.choice.source, self.choice.plane(group, self.layer));
        let (span, leak) = (picture.span_of(plane), self.leak(picture, plane));
        let pixels = if let Pixels::Stored(all) = pixels { Pixels::Stored(all.slice(span.clone())) } else { pixels };
        let mut attenuation = None;
        if let Some(beam) = self.choice.beam {
            let mut frequency =
                self.choice.band().map_or(self.setting.frequency_at(group, self.part), |band| band.nodes[self.layer]);
            if picture.mixture.is_some() {
                frequency *= picture.frequency_of(plane) / self.setting.frequency(group);
            }
            let table = self.setting.beam_table(beam, frequency, source, picture)?;
            let (scale, centre) =
                (table.scale() * picture.pixel_size, picture.pixel_at(source.in_frame(beam.pointing)));
            let term = self.packed.push_radial(table, self.role).term([scale, 0.0, 0.0, scale * picture.squash]);
            attenuation = Some(Box::new(GridBeam { centre, term }));
        } else if let Some(shared) =
            self.outputs.is_none().then(|| self.packed.find_grid((pixels, leak), layout)).flatten()
        {
            return Ok(shared.offset);
        }
        Ok(self.push_grid((GridContent::Pixels(pixels), leak, attenuation), layout, self.sink(span), group))
    }

    fn raster_grid(
        &mut self,
        (cluster, raster): (&Cluster<'a>, &Raster),
        (series, order): (&Series, u32),
        layout: &Arc<GridLayout>,
        group: usize,
    ) -> Result<usize> {
        self.setting.team.check()?;
        let (source, frequency) = (self.choice.source, self.setting.frequency_at(group, self.part));
        let points = cluster.points;
        let factor = |point| {
            let place = source.on_sky(points.position(point));
            series.factor(order, place) * self.choice.beam.map_or(1.0, |beam| beam.value(frequency, place))
        };
        let has_factors = self.choice.beam.is_some() || order > 0;
        let flux = if has_factors {
            Cow::Owned(try_collect(cluster.members().map(|point| points.flux[point] * factor(point)))?)
        } else {
            cluster.pick(points.flux)?
        };
        // The factors depend on the geometry, whose derivatives then need those by the fluxes.
        let moves = self.wants(|route| matches!(route, Route::Position(_)));
        let is_wanted = moves || self.wants(|route| route == Route::Gain || has_factors);
        let (east, north) = (cluster.pick(points.east)?, cluster.pick(points.north)?);
        let summed_flux = if matches!(flux, Cow::Borrowed(_)) { points.summed_flux } else { survey(&flux).1 };
        let cloud = Cloud { east, north, flux, summed_flux, raster: raster.clone(), moves, pixels: Vec::new() };
        let sink = if is_wanted { Sink::Return } else { Sink::None };
        Ok(self.push_grid((GridContent::Cloud(cloud), None, None), layout, sink, group))
    }
}
