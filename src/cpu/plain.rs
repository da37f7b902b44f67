//! The FFT and the bilinear rule on a caller's own table, which lies row after row and keeps every cell.

use bytemuck::Zeroable;
use num_complex::Complex64;

use super::chunk::{Aligned, CHUNK, Lookup};
use super::gather::{self, Cells};
use super::image::{Scratch, TILE_COLUMNS};
use super::taps::Taps;
use crate::error::Result;
use crate::numerics::Fft;
use crate::runtime::Team;
use crate::runtime::simd::*;

/// Where a baseline falls in a table.
pub(crate) struct Place {
    /// The row and the column.
    pub position: [f64; 2],
    /// −1 if it was mirrored into the stored half.
    pub sign: f64,
}

/// Writes two reals for each of `places`, which must lie inside the complex `table`.
pub(crate) fn interpolate<T: Real>(table: &[T], shape: [usize; 2], places: &[Place], samples: &mut [f64]) {
    let (Aligned(lookup), Aligned(corners)) = &mut (Aligned(Lookup::<T>::zeroed()), Aligned(Taps::<T>::zeroed()));
    let mut starts = [0; CHUNK];
    for (places, samples) in places.chunks(CHUNK).zip(samples.chunks_mut(2 * CHUNK)) {
        for (lane, place) in places.iter().enumerate() {
            let cell = [0, 1].map(|axis| (place.position[axis] as usize).min(shape[axis] - 2));
            [lookup.t[0][lane], lookup.t[1][lane]] =
                [0, 1].map(|axis| T::of(place.position[axis] - cell[axis] as f64 - 0.5));
            (starts[lane], lookup.sign[lane]) = (2 * (cell[0] * shape[1] + cell[1]), T::of(place.sign));
        }
        let cells = Cells { reals: table, starts: &starts, stride: 2 * shape[1] };
        with_simd!(simd => gather::bilinear(simd, &cells, corners, lookup));
        for (lane, sample) in samples.chunks_mut(2).enumerate() {
            sample.copy_from_slice(&[lookup.value[0][lane].into(), lookup.value[1][lane].into()]);
        }
    }
}

/// Sets each of `rows` to the first cells of the FFT of `side` numbers. `fill` writes those, given the row's index and
/// what it holds.
pub(crate) fn transform_rows<'a>(
    rows: impl Iterator<Item = (usize, &'a mut [Complex64])>,
    side: usize,
    fill: impl Fn(usize, &[Complex64], &mut [Complex64]) + Sync,
    team: Team,
) -> Result<()> {
    let (fft, mut scratch) = (Fft::new::<f64>(side)?, Scratch::default());
    let (_, mut per_thread) = scratch.lay_out::<f64>(0, std::slice::from_ref(&fft), team)?;
    team.map_with(&mut per_thread, rows, |buffers, (index, row)| {
        fill(index, row, &mut buffers.inputs[0][..side]);
        fft.forward(buffers.inputs[0], buffers.output, buffers.scratch);
        row.copy_from_slice(&buffers.output[..row.len()]);
    })
    .map(drop)
}

/// Replaces each column of `side` rows by its FFT.
pub(crate) fn transform_columns(cells: &mut [Complex64], side: usize, team: Team) -> Result<()> {
    let (fft, columns, mut scratch) = (Fft::new::<f64>(side)?, cells.len() / side, Scratch::default());
    // A large table goes a part at a time, so that it is not held twice.
    let at_once = (columns / 32).max(64).min(columns).next_multiple_of(TILE_COLUMNS);
    let (transposed, mut per_thread) = scratch.lay_out::<f64>(at_once * side, std::slice::from_ref(&fft), team)?;
    for start in (0..columns).step_by(at_once) {
        let transposed = &mut transposed[..at_once.min(columns - start) * side];
        let sets = (start..).step_by(TILE_COLUMNS).zip(transposed.chunks_mut(TILE_COLUMNS * side));
        team.map_with(&mut per_thread, sets, |buffers, (first, set)| {
            for (index, row) in cells.chunks(columns).enumerate() {
                buffers.inputs.iter_mut().zip(&row[first..]).for_each(|(input, &cell)| input[index] = cell);
            }
            for (input, column) in buffers.inputs.iter_mut().zip(set.chunks_mut(side)) {
                fft.forward(input, buffers.output, buffers.scratch);
                column.copy_from_slice(&buffers.output[..side]);
            }
        })?;
        team.map((0..).step_by(TILE_COLUMNS).zip(cells.chunks_mut(TILE_COLUMNS * columns)), |(first, rows)| {
            for (index, column) in (start..).zip(transposed.chunks(side)) {
                rows.chunks_mut(columns).zip(&column[first..]).for_each(|(row, &cell)| row[index] = cell);
            }
        })?;
    }
    Ok(())
}

/// Replaces `side` rows of `side + 2` reals, the last two of them spare, by the half of their FFT with u ≥ 0.
pub(crate) fn half_transform(cells: &mut [Complex64], side: usize, team: Team) -> Result<()> {
    let fill = |_, row: &[Complex64], input: &mut [Complex64]| {
        input.iter_mut().zip(bytemuck::cast_slice::<_, f64>(row)).for_each(|(input, &pixel)| *input = pixel.into());
    };
    transform_rows(cells.chunks_mut(side / 2 + 1).enumerate(), side, fill, team)?;
    transform_columns(cells, side, team)
}
