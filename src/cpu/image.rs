//! From images to grids: FFTs along the rows, then down the columns that the data reach.
//!
//! Pixels are real, so two rows go through one complex FFT. The padding rows are zero and go through none.

use std::ops::Range;

use bytemuck::Zeroable;
use num_complex::Complex;

use super::chunk::{Aligned, CHUNK, Lookup};
use super::radial;
use crate::error::Result;
use crate::model::Reals;
use crate::numerics::{COEFFICIENTS, Fft, Grid, GridBeam, GridLayout, Leak, Pixels};
use crate::runtime::simd::*;
use crate::runtime::{Buffer, Team};

/// The transposition moves tiles of this many rows and columns.
pub(super) const TILE_ROWS: usize = 16;
pub(super) const TILE_COLUMNS: usize = 4;

/// Longer rows are left to the CPU's own prefetcher.
const PREFETCHED_PIXELS: usize = 1024;

/// The complex numbers between the two rounds of FFTs.
pub(super) fn half_transformed_len(layout: &GridLayout) -> usize {
    layout.shape[0].next_multiple_of(TILE_ROWS) * layout.columns.next_multiple_of(TILE_COLUMNS)
}

#[derive(Default)]
pub(super) struct Scratch {
    half_transformed: Buffer,
    threads: Vec<[Buffer; 2]>,
}

/// One thread's arrays.
pub(super) struct FftBuffers<'a, T> {
    pub inputs: Vec<&'a mut [Complex<T>]>,
    pub output: &'a mut [Complex<T>],
    pub scratch: &'a mut [Complex<T>],
    /// Two rows of pixels.
    pub rows: [&'a mut [f64]; 2],
}

type ThreadBuffers<'a, T> = Vec<FftBuffers<'a, T>>;

impl Scratch {
    pub fn bytes(&self) -> usize {
        self.threads.iter().flatten().chain([&self.half_transformed]).map(Buffer::bytes).sum()
    }

    /// `len` half-transformed numbers, and buffers for each thread that suit all of `ffts`.
    pub fn lay_out<T: Real>(
        &mut self,
        len: usize,
        ffts: &[Fft],
        team: Team,
    ) -> Result<(&mut [Complex<T>], ThreadBuffers<'_, T>)> {
        let longest = ffts.iter().map(|fft| fft.len).max().unwrap_or(0).next_multiple_of(CHUNK);
        // The gap keeps the inputs, which are filled side by side, off each other's cache sets.
        let stride = longest + 16;
        let scratch_len = ffts.iter().map(Fft::scratch_len).max().unwrap_or(0);
        self.threads.resize_with(team.threads.max(self.threads.len()), Default::default);
        let per_thread = self.threads[..team.threads].iter_mut().map(|[complex, real]| {
            let (arrays, scratch) = complex
                .take((TILE_COLUMNS + 1) * stride + scratch_len, team)?
                .split_at_mut((TILE_COLUMNS + 1) * stride);
            let (output, inputs) = arrays.split_at_mut(stride);
            let rows = real.take(2 * longest, team)?.split_at_mut(longest).into();
            Ok(FftBuffers { inputs: inputs.chunks_mut(stride).collect(), output, scratch, rows })
        });
        Ok((self.half_transformed.take(len, team)?, per_thread.collect::<Result<_>>()?))
    }
}

/// The places in an FFT of `len` of the wavenumbers or offsets from `-below` upwards.
#[inline(always)]
pub(super) fn wrapped(below: usize, len: usize) -> impl Iterator<Item = usize> {
    let start = below.next_multiple_of(len) - below;
    std::iter::successors(Some(start), move |&place| Some(if place + 1 == len { 0 } else { place + 1 }))
}

#[inline(always)]
pub(super) fn mirrored(place: usize, len: usize) -> usize {
    if place == 0 { 0 } else { len - place }
}

/// One row of pixels, as doubles.
#[inline(always)]
pub(super) fn read_row(grid: &Grid<'_>, row: usize, out: &mut [f64]) {
    let [rows, columns] = grid.layout.shape;
    let span = row * columns..(row + 1) * columns;
    match grid.pixels() {
        Pixels::Stored(Reals::Double(pixels)) => out[..columns].copy_from_slice(&pixels[span]),
        Pixels::Stored(Reals::Single(pixels)) => {
            out.iter_mut().zip(&pixels[span]).for_each(|(out, &pixel)| *out = pixel.into())
        }
        Pixels::Stored(Reals::Device(_)) => unreachable!("a plan copies device arrays to the host for the CPU"),
        Pixels::Blank => out[..columns].fill(0.0),
        Pixels::Swept(sweep) => {
            for (column, out) in out[..columns].iter_mut().enumerate() {
                *out = sweep.pixel(row as f64 - (rows / 2) as f64, column as f64 - (columns / 2) as f64);
            }
        }
    }
    let Some(Leak { share, pixels, .. }) = grid.leak else { return };
    match pixels.map(|plane| plane.slice(row * columns..(row + 1) * columns)) {
        [Reals::Double(before), Reals::Double(after)] => smooth(share, [before, after], out),
        [Reals::Single(before), Reals::Single(after)] => smooth(share, [before, after], out),
        _ => unreachable!("the planes are parts of one array on the host"),
    }
}

/// Mixes a `share` of each neighbouring plane into a row of pixels.
#[inline(always)]
fn smooth<P: Copy + Into<f64>>(share: f64, [before, after]: [&[P]; 2], pixels: &mut [f64]) {
    for (pixel, (&before, &after)) in pixels.iter_mut().zip(before.iter().zip(after)) {
        *pixel = (1.0 - 2.0 * share) * *pixel + share * (before.into() + after.into());
    }
}

/// Calls `visit` with the columns of each chunk of a row of pixels, and the beam there.
#[inline(always)]
pub(super) fn across_beam<S: Simd, T: Real, const SLOPES: bool>(
    simd: S,
    beam: &GridBeam,
    radials: &[[T; COEFFICIENTS]],
    (row, columns): (usize, usize),
    mut visit: impl FnMut(Range<usize>, &Lookup<T>),
) {
    let Aligned(lookup) = &mut Aligned(Lookup::zeroed());
    let down = [row as f64 - beam.centre[0]; CHUNK];
    for first in (0..columns).step_by(CHUNK) {
        let across = std::array::from_fn(|lane| (first + lane) as f64 - beam.centre[1]);
        radial::look_up::<S, T, SLOPES>(simd, &beam.term, [&down, &across], radials, lookup);
        visit(first..columns.min(first + CHUNK), lookup);
    }
}

/// Lays two corrected rows into the real and imaginary parts of an FFT's input, with the centre first.
#[inline(always)]
fn pack<T: Real, P: Copy + Into<f64>>(rows: [&[P]; 2], correction: &[f64], input: &mut [Complex<T>]) {
    let (columns, centre, len) = (correction.len(), correction.len() / 2, input.len());
    // The next two rows, so that they arrive during the FFT.
    prefetch(rows[1], columns..(3 * columns).min(columns + PREFETCHED_PIXELS));
    input[columns - centre..len - centre].fill(Complex::zeroed());
    for (span, start) in [(centre..columns, 0), (0..centre, len - centre)] {
        let pixels = rows[0][span.clone()].iter().zip(&rows[1][span.clone()]).zip(&correction[span]);
        for (out, ((&a, &b), &factor)) in input[start..].iter_mut().zip(pixels) {
            *out = Complex::new(T::of(a.into() * factor), T::of(b.into() * factor));
        }
    }
}

/// Separates the FFT of two rows into theirs, times `factors`, at `place` and the next in each column of `band`.
#[inline(always)]
fn unpack<T: Real>(
    both: &[Complex<T>],
    layout: &GridLayout,
    [a, b]: [T; 2],
    (band, place): (&mut [Complex<T>], usize),
) {
    let separate = |column: &mut [Complex<T>; TILE_ROWS], z: Complex<T>, mirror: Complex<T>| {
        let (sum, difference) = (z + mirror, z - mirror);
        column.as_chunks_mut().0[place % TILE_ROWS / 2] =
            [Complex::new(sum.re * a, difference.im * a), Complex::new(sum.im * b, difference.re * -b)];
    };
    let (mut columns, mut wave) =
        (&mut band.as_chunks_mut().0[..layout.columns], wrapped(layout.margin(), both.len()).next().expect("endless"));
    // Between multiples of the FFT's length, the wavenumbers and their mirror images are plain runs.
    while let Some((first, rest)) = std::mem::take(&mut columns).split_first_mut() {
        separate(first, both[wave], both[mirrored(wave, both.len())]);
        let run;
        (run, columns) = rest.split_at_mut(rest.len().min(both.len() - wave - 1));
        for (column, (&z, &mirror)) in
            run.iter_mut().zip(both[wave + 1..].iter().zip(both[..both.len() - wave].iter().rev()))
        {
            separate(column, z, mirror);
        }
        wave = 0;
    }
}

/// Whether a row of pixels is known to hold only zeros.
#[inline(always)]
fn is_dark(grid: &Grid<'_>, row: usize) -> bool {
    #[inline(always)]
    fn has_only_zeros<P: Real>(pixels: &[P]) -> bool {
        let is_dark = |run: &[P]| run.iter().fold(true, |all, &pixel| all & (pixel == P::ZERO));
        pixels[pixels.len() / 2] == P::ZERO && pixels.chunks(CHUNK).all(is_dark)
    }
    let span = row * grid.layout.shape[1]..(row + 1) * grid.layout.shape[1];
    match grid.pixels() {
        _ if grid.leak.is_some() => false,
        Pixels::Stored(Reals::Double(pixels)) => has_only_zeros(&pixels[span]),
        Pixels::Stored(Reals::Single(pixels)) => has_only_zeros(&pixels[span]),
        _ => false,
    }
}

/// Transforms one band of rows into `band`, which holds [`TILE_ROWS`] numbers for each column.
#[inline(always)]
fn transform_rows<S: Simd, T: Real>(
    simd: S,
    (grid, fft): (&Grid<'_>, &Fft),
    radials: &[[T; COEFFICIENTS]],
    (first_row, band): (usize, &mut [Complex<T>]),
    buffers: &mut FftBuffers<'_, T>,
) {
    let (layout, [rows, columns]) = (&*grid.layout, grid.layout.shape);
    let input = &mut buffers.inputs[0][..fft.len];
    for row in (first_row..rows.min(first_row + TILE_ROWS)).step_by(2) {
        // An odd last row pairs with itself, and the copy is ignored.
        let pair = [row, (row + 1).min(rows - 1)];
        // Most rows of a line's channel are dark.
        if pair.into_iter().all(|row| is_dark(grid, row)) {
            let columns = band.as_chunks_mut::<TILE_ROWS>().0.iter_mut();
            columns.for_each(|column| column[row % TILE_ROWS..][..2].fill(Complex::zeroed()));
            continue;
        }
        let correction = &layout.correction[1];
        match (grid.pixels(), &grid.beam) {
            (Pixels::Stored(Reals::Double(pixels)), None) if grid.leak.is_none() => {
                pack(pair.map(|row| &pixels[row * columns..]), correction, input)
            }
            (Pixels::Stored(Reals::Single(pixels)), None) if grid.leak.is_none() => {
                pack(pair.map(|row| &pixels[row * columns..]), correction, input)
            }
            (_, beam) => {
                for (row, pixels) in pair.into_iter().zip(&mut buffers.rows) {
                    read_row(grid, row, pixels);
                    let Some(beam) = beam else { continue };
                    across_beam::<S, T, false>(
                        simd,
                        beam,
                        radials,
                        (row, columns),
                        #[inline(always)]
                        |span, beam| {
                            pixels[span].iter_mut().zip(beam.value[0]).for_each(|(pixel, beam)| *pixel *= beam.into());
                        },
                    );
                }
                pack([&*buffers.rows[0], &*buffers.rows[1]], correction, input);
            }
        }
        fft.forward(input, buffers.output, buffers.scratch);
        let factors = pair.map(|row| T::of(0.5 * layout.correction[0][row]));
        unpack(&buffers.output[..fft.len], layout, factors, (band, row % TILE_ROWS));
    }
}

/// Transforms up to [`TILE_COLUMNS`] columns into `cells`.
#[inline(always)]
fn transform_columns<T: Real>(
    (grid, fft): (&Grid<'_>, &Fft),
    half_transformed: &[Complex<T>],
    (first_column, cells): (usize, &mut [Complex<T>]),
    buffers: &mut FftBuffers<'_, T>,
) {
    let layout = &*grid.layout;
    let (rows, centre, len) = (layout.shape[0], layout.shape[0] / 2, fft.len);
    let inputs = &mut buffers.inputs[..cells.len() / layout.stride];
    let bands = half_transformed.chunks_exact(layout.columns.next_multiple_of(TILE_COLUMNS) * TILE_ROWS);
    for (first_row, band) in (0..rows).step_by(TILE_ROWS).zip(bands) {
        let tile = band[first_column * TILE_ROWS..].as_chunks::<TILE_ROWS>().0;
        let start = if first_row < centre { len + first_row - centre } else { first_row - centre };
        let is_one_run = first_row + TILE_ROWS <= rows && start + TILE_ROWS <= len;
        for (input, values) in inputs.iter_mut().zip(tile) {
            if is_one_run {
                input[start..start + TILE_ROWS].copy_from_slice(values);
            } else {
                (start..).zip(values).take(rows - first_row).for_each(|(place, &value)| input[place % len] = value);
            }
        }
    }
    for (input, column) in inputs.iter_mut().zip(cells.chunks_exact_mut(layout.stride)) {
        input[rows - centre..len - centre].fill(Complex::zeroed());
        fft.forward(input, buffers.output, buffers.scratch);
        let (mut cells, padding) = column.split_at_mut(layout.height());
        padding.fill(Complex::zeroed());
        let mut place = wrapped(layout.margin() + layout.half_height, len).next().expect("endless");
        while let Some(run) = cells.split_off_mut(..cells.len().min(len - place)).filter(|run| !run.is_empty()) {
            run.copy_from_slice(&buffers.output[place..place + run.len()]);
            place = 0;
        }
        // A sweep is symmetric, so these parts are rounding alone, which would turn a bilinear phase near a null.
        if matches!(grid.pixels(), Pixels::Swept(_)) {
            column.iter_mut().for_each(|cell| cell.im = T::ZERO);
        }
    }
}

/// The FFTs down the columns and along the rows.
pub(super) fn ffts<T: Real>(layout: &GridLayout) -> Result<[Fft; 2]> {
    Ok([Fft::new::<T>(layout.fft[0])?, Fft::new::<T>(layout.fft[1])?])
}

/// Fills `cells` with the tables of all `grids`. Their tasks are pooled, so small images keep the team busy too.
pub(super) fn transform<T: Real>(
    grids: &[Grid<'_>],
    radials: &[[T; COEFFICIENTS]],
    team: Team,
    scratch: &mut Scratch,
    mut cells: &mut [Complex<T>],
) -> Result<()> {
    let ffts = grids.iter().map(|grid| ffts::<T>(&grid.layout)).collect::<Result<Vec<_>>>()?;
    let lens = grids.iter().map(|grid| half_transformed_len(&grid.layout));
    let (mut all, mut per_thread) = scratch.lay_out::<T>(lens.clone().sum(), ffts.as_flattened(), team)?;
    let mut halves: Vec<_> = lens.map(|len| all.split_off_mut(..len).expect("sized for the grids")).collect();

    let bands = grids.iter().zip(&ffts).zip(&mut halves).flat_map(|((grid, [_, fft]), half)| {
        let bands = half.chunks_mut(grid.layout.columns.next_multiple_of(TILE_COLUMNS) * TILE_ROWS);
        (0..).step_by(TILE_ROWS).zip(bands).map(move |band| ((grid, fft), band))
    });
    team.map_with(
        &mut per_thread,
        bands,
        |buffers, (grid, band)| with_simd!(simd => transform_rows(simd, grid, radials, band, buffers)),
    )?;

    let sets = grids.iter().zip(&ffts).zip(&halves).flat_map(|((grid, [fft, _]), half)| {
        let table = cells.split_off_mut(..grid.layout.cells()).expect("sized for the grids");
        let sets = (0..).step_by(TILE_COLUMNS).zip(table.chunks_mut(TILE_COLUMNS * grid.layout.stride));
        sets.map(move |set| ((grid, fft), half, set))
    });
    team.map_with(
        &mut per_thread,
        sets,
        |buffers, (grid, half, set)| with_simd!(_simd => transform_columns(grid, half, set, buffers)),
    )?;
    Ok(())
}
