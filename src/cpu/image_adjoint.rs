//! From the derivatives of the objective by a grid's cells to those by its pixels: the steps of `image`, transposed.

use bytemuck::Zeroable;
use num_complex::Complex;

use super::image::{self, FftBuffers, Scratch, TILE_COLUMNS, TILE_ROWS, across_beam, mirrored, read_row, wrapped};
use crate::error::Result;
use crate::numerics::{COEFFICIENTS, Fft, Grid, GridAdjoint, GridLayout, HostSink};
use crate::runtime::Team;
use crate::runtime::simd::*;

/// Transforms up to [`TILE_COLUMNS`] columns into `set`, which holds that many numbers for each row, halved.
#[inline(always)]
fn transform_columns<T: Real>(
    layout: &GridLayout,
    fft: &Fft,
    cells: &[Complex<f64>],
    set: &mut [Complex<T>],
    buffers: &mut FftBuffers<'_, T>,
) {
    let input = &mut buffers.inputs[0][..fft.len];
    for (index, column) in cells.chunks_exact(layout.stride).enumerate() {
        input.fill(Complex::zeroed());
        for (cell, place) in
            column[..layout.height()].iter().zip(wrapped(layout.margin() + layout.half_height, fft.len))
        {
            input[place] += Complex::new(T::of(cell.re), T::of(cell.im));
        }
        fft.forward(input, buffers.output, buffers.scratch);
        let rows = set.chunks_exact_mut(TILE_COLUMNS).zip(&layout.correction[0]);
        for ((row, factor), place) in rows.zip(wrapped(layout.shape[0] / 2, fft.len)) {
            row[index] = buffers.output[place].scale(T::of(0.5 * factor));
        }
    }
}

/// Transforms the rows `row` and `row + 1`, which come out as the real and imaginary parts of `buffers.output`.
#[inline(always)]
fn transform_pair<T: Real>(
    layout: &GridLayout,
    fft: &Fft,
    half_transformed: &[Complex<T>],
    row: usize,
    buffers: &mut FftBuffers<'_, T>,
) {
    let input = &mut buffers.inputs[0][..fft.len];
    input.fill(Complex::zeroed());
    let (set_len, next) =
        (layout.shape[0].next_multiple_of(TILE_ROWS) * TILE_COLUMNS, (row + 1).min(layout.shape[0] - 1));
    for (column, place) in (0..layout.columns).zip(wrapped(layout.margin(), fft.len)) {
        let set = &half_transformed[column / TILE_COLUMNS * set_len + column % TILE_COLUMNS..];
        let (a, b, mirror) = (set[row * TILE_COLUMNS], set[next * TILE_COLUMNS], mirrored(place, fft.len));
        input[place] += Complex::new(a.re - b.im, a.im + b.re);
        input[mirror] += Complex::new(a.re + b.im, b.re - a.im);
    }
    fft.forward(input, buffers.output, buffers.scratch);
}

/// Delivers the derivatives of one band of rows, and returns its share of those by the beam's centre.
#[inline(always)]
fn transform_rows<S: Simd, T: Real>(
    simd: S,
    (grid, fft): (&Grid<'_>, &Fft),
    (half_transformed, radials): (&[Complex<T>], &[[T; COEFFICIENTS]]),
    (first_row, sink): (usize, Option<&HostSink<'_>>),
    buffers: &mut FftBuffers<'_, T>,
) -> [f64; 2] {
    let (layout, [rows, columns]) = (&*grid.layout, grid.layout.shape);
    let mut by_centre = [0.0; 2];
    for row in first_row..rows.min(first_row + TILE_ROWS) {
        if row % 2 == 0 {
            transform_pair(layout, fft, half_transformed, row, buffers);
        }
        let [derivatives, pixels] = &mut buffers.rows;
        let (parts, centre): (&[[T; 2]], _) = (bytemuck::cast_slice(buffers.output), columns / 2);
        for (span, start) in [(centre..columns, 0), (0..centre, fft.len - centre)] {
            let outs = derivatives[span.clone()].iter_mut().zip(&layout.correction[1][span]);
            outs.zip(&parts[start..]).for_each(|((out, factor), parts)| *out = parts[row % 2].into() * factor);
        }
        if let Some(beam) = &grid.beam {
            read_row(grid, row, pixels);
            across_beam::<S, T, true>(
                simd,
                beam,
                radials,
                (row, columns),
                #[inline(always)]
                |span, lookup| {
                    for (lane, column) in span.enumerate() {
                        let by_beam = derivatives[column] * pixels[column] * beam.term.map[0];
                        (0..2).for_each(|axis| by_centre[axis] -= by_beam * lookup.slope[axis][0][lane].into());
                        derivatives[column] *= lookup.value[0][lane].into();
                    }
                },
            );
        }
        if let Some(sink) = sink {
            sink.store(row * columns, derivatives[..columns].iter().copied());
        }
    }
    by_centre
}

pub(super) fn pull_back<T: Real>(
    grid: &Grid<'_>,
    cells: &[Complex<f64>],
    radials: &[[T; COEFFICIENTS]],
    team: Team,
    scratch: &mut Scratch,
) -> Result<GridAdjoint> {
    let (layout, mut adjoint) = (&*grid.layout, GridAdjoint::default());
    if !grid.has_adjoint() {
        return Ok(adjoint);
    }
    let sink = grid.host_sink(&mut adjoint.content)?;
    let ffts = image::ffts::<T>(layout)?;
    let (half, mut per_thread) = scratch.lay_out::<T>(image::half_transformed_len(layout), &ffts, team)?;
    let columns = cells[grid.offset..][..layout.cells()].chunks(TILE_COLUMNS * layout.stride);
    let sets = columns.zip(half.chunks_mut(layout.shape[0].next_multiple_of(TILE_ROWS) * TILE_COLUMNS));
    team.map_with(
        &mut per_thread,
        sets,
        |buffers, (cells, set)| with_simd!(_simd => transform_columns(layout, &ffts[0], cells, set, buffers)),
    )?;
    let shares = team.map_with(&mut per_thread, (0..layout.shape[0]).step_by(TILE_ROWS), |buffers, first_row| {
        with_simd!(simd => transform_rows(simd, (grid, &ffts[1]), (half, radials), (first_row, sink.as_ref()), buffers))
    })?;
    adjoint.beam_centre = [0, 1].map(|axis| shares.iter().map(|share| share[axis]).sum());
    Ok(adjoint)
}
