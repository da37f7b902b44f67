//! Band-limited images of round sources: their visibilities on a lattice, tapered and transformed back.
//!
//! The transform is Hartley's, which takes the real array Re V − Im V to the real image with one real FFT.

use num_complex::Complex64;

use super::options::Options;
use super::outputs::Wanted;
use super::run::Engine;
use crate::cpu::plain;
use crate::error::Result;
use crate::model::{Output, Sky, Source};
use crate::numerics::fast_length;
use crate::objective::{Cotangent, Objective, RowTarget};
use crate::rows::Columns;
use crate::runtime::{Team, try_with_capacity, try_zeroed};

/// A smooth fall from 1 to 0, in cycles a pixel.
#[derive(Clone, Copy)]
pub(super) struct Taper {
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
pub(super) struct Lattice {
    pub period: usize,
    pub pixel_size: f64,
    taper: Taper,
    u: Vec<f64>,
    v: Vec<f64>,
}

/// One period of an image, with north towards row 0.
pub(super) struct Periodic {
    period: usize,
    /// The half of the FFT with columns from 0 to half the period.
    cells: Vec<Complex64>,
}

/// The place of an index that is within one period of 0.
fn wrap(index: isize, period: usize) -> usize {
    if index < 0 { period.wrapping_add_signed(index) } else { index as usize }
}

impl Periodic {
    /// The pixels that lie `down` rows from the centre, and so many columns across.
    pub fn row(&self, down: isize, across: impl Iterator<Item = isize>) -> impl Iterator<Item = f64> {
        let (period, columns) = (self.period, self.period / 2 + 1);
        let [row, mirror] = [down, -down].map(|down| &self.cells[wrap(down, period) * columns..][..columns]);
        across.map(move |across| match wrap(across, period) {
            column if column < columns => row[column].re - row[column].im,
            column => mirror[period - column].re + mirror[period - column].im,
        })
    }
}

impl Lattice {
    /// The step along v of each line of the lattice, and its last step along u, to either side.
    fn lines(period: usize) -> impl Iterator<Item = (isize, isize)> {
        let half = period as isize / 2;
        (0..half).map(move |down| (down, (half * half - down * down - 1).isqrt()))
    }

    /// With a period of at least `least_period`.
    pub fn new(least_period: usize, pixel_size: f64, taper: Taper, team: Team) -> Result<Self> {
        let period = fast_length(least_period);
        let len = Self::lines(period).map(|(_, last)| 2 * last as usize + 1).sum();
        let (mut u, mut v) = (try_with_capacity(len)?, try_with_capacity(len)?);
        let spacing = 1.0 / (period as f64 * pixel_size);
        for (down, last) in Self::lines(period) {
            team.check()?;
            u.extend((-last..=last).map(|across| across as f64 * spacing));
            v.extend((-last..=last).map(|_| down as f64 * spacing));
        }
        Ok(Self { period, pixel_size, taper, u, v })
    }

    /// Calls `visit` with the index of each baseline, its steps along u and v, and its weight in the image.
    fn for_each(&self, team: Team, mut visit: impl FnMut(usize, [isize; 2], f64)) -> Result<()> {
        let (period, mut index) = (self.period as f64, 0);
        for (down, last) in Self::lines(self.period) {
            team.check()?;
            for across in -last..=last {
                let cycles = ((across * across + down * down) as f64).sqrt() / period;
                visit(index, [across, down], self.taper.at(cycles) / (period * period));
                index += 1;
            }
        }
        Ok(())
    }

    fn engine(&self, tolerance: f64) -> Result<Engine<'_>> {
        let columns = Columns { u: self.u.as_slice().into(), v: self.v.as_slice().into(), ..Columns::default() };
        Engine::transient::<f64>(columns, 0.5 / self.pixel_size, &Options::new().tolerance(tolerance.max(1e-12)))
    }

    fn centred(source: Source<'_>) -> Sky<'_> {
        Sky::single(Source { offset: [0.0; 2], spectrum: None, ..source })
    }

    /// The image, in Jy/pixel, of a source that is in host memory. Its offset and spectrum are left out.
    pub fn render(&self, source: Source<'_>, tolerance: f64, team: Team) -> Result<Periodic> {
        let (period, rows) = (self.period, self.u.len());
        let mut samples = try_zeroed::<Complex64>(rows, team)?;
        let (engine, sky) = (self.engine(tolerance)?, Self::centred(source));
        let target = RowTarget { target: Output::from(samples.as_mut_slice()).0, rows };
        engine.evaluate(engine.request(&sky, Objective::Sample(target), team))?;

        let mut cells = try_zeroed::<Complex64>(period * (period / 2 + 1), team)?;
        let reals: &mut [f64] = bytemuck::cast_slice_mut(&mut cells);
        let place = |across: isize, down: isize| wrap(down, period) * (period + 2) + wrap(across, period);
        self.for_each(team, |index, [across, down], weight| {
            let vis = samples[index] * weight;
            reals[place(-across, -down)] = vis.re + vis.im;
            reals[place(across, down)] = vis.re - vis.im;
        })?;
        drop(samples);
        plain::half_transform(&mut cells, period, team)?;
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
        let (period, half, rows) = (self.period, self.period / 2, self.u.len());
        let mut cells = try_zeroed::<Complex64>(period * (half + 1), team)?;
        let padded = bytemuck::cast_slice_mut::<_, f64>(&mut cells).chunks_mut(period + 2);
        for (padded, row) in padded.zip(by_pixels.chunks(period).cycle().skip(half)) {
            padded[..half].copy_from_slice(&row[half..]);
            padded[half..period].copy_from_slice(&row[..half]);
        }
        plain::half_transform(&mut cells, period, team)?;

        let mut values = try_with_capacity(rows)?;
        self.for_each(team, |_, [across, down], weight| {
            let cell = cells[wrap(if across < 0 { -down } else { down }, period) * (half + 1) + across.unsigned_abs()];
            // Each baseline stands for its mirror image too, except on the first line, which lists both.
            values.push(if across < 0 { cell.conj() } else { cell } * weight * if down == 0 { 1.0 } else { 2.0 });
        })?;
        drop(cells);
        let (engine, sky) = (self.engine(tolerance)?, Self::centred(source));
        let objective = Objective::Projection(Cotangent { values: &values, rows });
        engine.differentiate(engine.request(&sky, objective, team), wanted).map(drop)
    }
}
