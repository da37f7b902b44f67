//! Band-limited images of sources: their visibilities on a lattice, tapered and transformed back.
//!
//! The transform is Hartley's, which takes the real array Re V − Im V to the real image with one real FFT.

use std::ops::Range;

use num_complex::Complex64;

use crate::cpu::plain;
use crate::error::Result;
use crate::instrument::Scene;
use crate::model::Source;
use crate::numerics::fast_length;
use crate::objective::{Cotangent, Objective, RowTarget};
use crate::plan::engine::{Engine, Request, Wanted};
use crate::plan::options::Options;
use crate::rows::Columns;
use crate::runtime::{Team, try_with_capacity, try_zeroed};

/// Each part of a lattice has at least so many baselines, since it builds its own table.
const FEWEST_AT_ONCE: usize = 1 << 15;

/// A smooth fall from 1 to 0, in cycles a pixel.
#[derive(Clone, Copy)]
pub(crate) struct Taper {
    pub middle: f64,
    pub scale: f64,
}

impl Taper {
    /// The taper that is within `error` of 1 up to `pass`, and of 0 from half a cycle on.
    pub fn falling_from(pass: f64, error: f64) -> Self {
        Self { middle: 0.5 * (pass + 0.5), scale: 0.5 * (0.5 - pass) / (-error.ln()).sqrt() }
    }

    /// The pixels in which its kernel falls to `error`.
    pub fn reach(self, error: f64) -> f64 {
        (-error.ln()).sqrt() / (std::f64::consts::PI * self.scale)
    }

    fn at(self, cycles: f64) -> f64 {
        let distance = (cycles - self.middle) / self.scale;
        if distance < -6.0 { 1.0 } else { 0.5 * libm::erfc(distance) }
    }
}

/// The baselines with v ≥ 0, up to half a cycle a pixel, on which an image repeats every `period` pixels.
pub(crate) struct Lattice {
    pub period: usize,
    pub pixel_size: f64,
    taper: Taper,
}

/// One period of an image, with north towards row 0.
pub(crate) struct Periodic {
    period: usize,
    /// The FFT, with as many of its columns from 0 to half the period as are wanted.
    cells: Vec<Complex64>,
}

/// The place of an index that is within one period of 0.
fn wrap(index: isize, period: usize) -> usize {
    if index < 0 { period.wrapping_add_signed(index) } else { index as usize }
}

impl Periodic {
    /// The pixels that lie `down` rows from the centre, and so many columns across.
    pub fn row(&self, down: isize, across: impl Iterator<Item = isize>) -> impl Iterator<Item = f64> {
        let (period, columns) = (self.period, self.cells.len() / self.period);
        let [row, mirror] = [down, -down].map(|down| &self.cells[wrap(down, period) * columns..][..columns]);
        across.map(move |across| match wrap(across, period) {
            column if column < columns => row[column].re - row[column].im,
            column => mirror[period - column].re + mirror[period - column].im,
        })
    }
}

impl Lattice {
    /// With a period of at least `least_period`.
    pub fn new(least_period: usize, pixel_size: f64, taper: Taper) -> Self {
        Self { period: fast_length(least_period), pixel_size, taper }
    }

    /// The steps along u of the line that is `down` steps along v.
    fn line(&self, down: usize) -> Range<isize> {
        let last = ((self.period / 2).pow(2) - down * down - 1).isqrt() as isize;
        -last..last + 1
    }

    /// The weight in the image of the baseline that is so many steps along u and v.
    fn weight(&self, across: isize, down: usize) -> f64 {
        let period = self.period as f64;
        self.taper.at(((across.unsigned_abs().pow(2) + down * down) as f64).sqrt() / period) / (period * period)
    }

    /// An engine on the baselines of these lines, one after another.
    fn engine(&self, lines: Range<usize>, tolerance: f64, team: Team) -> Result<Engine<'static>> {
        let len = lines.clone().map(|down| self.line(down).len()).sum();
        let (mut u, mut v) = (try_with_capacity(len)?, try_with_capacity(len)?);
        let spacing = 1.0 / (self.period as f64 * self.pixel_size);
        for down in lines {
            team.check()?;
            u.extend(self.line(down).map(|across| across as f64 * spacing));
            v.extend(self.line(down).map(|_| down as f64 * spacing));
        }
        let columns = Columns { u: u.into(), v: v.into(), ..Columns::default() };
        let options = Options::new().tolerance(tolerance.max(1e-12));
        let mut engine = Engine::transient::<f64>(columns, 0.5 / self.pixel_size, &options)?;
        // The lattice's own size is what limits a model, and an image may be drawn finer than its pixels.
        engine.limits = [0.0; 2];
        Ok(engine)
    }

    /// A source without its offset and spectrum.
    pub fn centred(source: Source<'_>) -> Scene<'_> {
        Scene::single(Source { offset: [0.0; 2], spectrum: None, ..source })
    }

    /// The image, in Jy/pixel, of one walker that is in host memory, at any frequency and out to `widest` columns to
    /// either side.
    pub fn render(
        &self,
        (scene, frequency): (&Scene<'_>, Option<f64>),
        widest: usize,
        tolerance: f64,
        team: Team,
    ) -> Result<Periodic> {
        let (period, half) = (self.period, self.period / 2);
        let columns = widest.min(half) + 1;
        let mut cells = try_zeroed::<Complex64>(period * columns, team)?;
        // The baselines and their visibilities would take several times the image, so they come in parts.
        let lines_at_once = (columns / 32).max(FEWEST_AT_ONCE.div_ceil(period));
        for first in (0..half).step_by(lines_at_once) {
            let lines = first..half.min(first + lines_at_once);
            let mut engine = self.engine(lines.clone(), tolerance, team)?;
            engine.coverage.frequencies = frequency.map(|frequency| vec![frequency]);
            engine.coverage.groups[0].frequency = frequency.unwrap_or(f64::NAN);
            let mut samples = try_zeroed::<Complex64>(engine.coverage.all.rows, team)?;
            engine.run(engine.request(scene, Objective::Sample(RowTarget::of(&mut samples)), team))?;

            let mut rest = samples.as_slice();
            let by_line: Vec<_> = lines.clone().filter_map(|down| rest.split_off(..self.line(down).len())).collect();
            let line_of = |row: usize| row.min(period - row);
            let fill = |row: usize, _: &[Complex64], input: &mut [Complex64]| {
                let (down, is_mirrored) = (line_of(row), row > half);
                input.fill(Complex64::ZERO);
                for (across, vis) in self.line(down).zip(by_line[down - first]) {
                    let (place, real) =
                        if is_mirrored { (-across, vis.re + vis.im) } else { (across, vis.re - vis.im) };
                    input[wrap(place, period)].re = real * self.weight(across, down);
                }
            };
            let rows = cells.chunks_mut(columns).enumerate().filter(|(row, _)| lines.contains(&line_of(*row)));
            plain::transform_rows(rows, period, fill, team)?;
        }
        plain::transform_columns(&mut cells, period, team)?;
        Ok(Periodic { period, cells })
    }

    /// The transpose of [`Lattice::render`]: writes the `wanted` derivatives of the source, given those by one period
    /// of its pixels with the centre in the middle.
    pub fn pull_back(
        &self,
        source: Source<'_>,
        tolerance: f64,
        by_pixels: &[f64],
        wanted: &[Wanted<'_>],
        team: Team,
    ) -> Result<()> {
        let (period, half) = (self.period, self.period / 2);
        let mut cells = try_zeroed::<Complex64>(period * (half + 1), team)?;
        let padded = bytemuck::cast_slice_mut::<_, f64>(&mut cells).chunks_mut(period + 2);
        for (padded, row) in padded.zip(by_pixels.chunks(period).cycle().skip(half)) {
            padded[..half].copy_from_slice(&row[half..]);
            padded[half..period].copy_from_slice(&row[..half]);
        }
        plain::half_transform(&mut cells, period, team)?;

        let (engine, scene) = (self.engine(0..half, tolerance, team)?, Self::centred(source));
        let rows = engine.coverage.all.rows;
        let mut values = try_with_capacity(rows)?;
        for down in 0..half {
            team.check()?;
            // Each baseline stands for its mirror image too, except on the first line, which lists both.
            let (mirror, count) = if down == 0 { (0, 1.0) } else { (period - down, 2.0) };
            values.extend(self.line(down).map(|across| {
                let cell = cells[if across < 0 { mirror } else { down } * (half + 1) + across.unsigned_abs()];
                (if across < 0 { cell.conj() } else { cell }) * self.weight(across, down) * count
            }));
        }
        drop(cells);
        let objective = Objective::Projection(Cotangent::of(&values));
        engine.run(Request { wanted: Some(wanted), ..engine.request(&scene, objective, team) }).map(drop)
    }
}
