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

/// Replaces `side` rows of `side + 2` reals, the last two of them spare, by the half of their FFT with u ≥ 0.
pub(crate) fn half_transform(cells: &mut [Complex64], side: usize, team: Team) -> Result<()> {
    let (fft, columns, mut scratch) = (Fft::new::<f64>(side)?, side / 2 + 1, Scratch::default());
    let (transposed, mut benches) = scratch.lay_out::<f64>(cells.len(), std::slice::from_ref(&fft), team)?;
    team.map_with(&mut benches, cells.chunks_mut(columns), |bench, row| {
        let pixels: &[f64] = bytemuck::cast_slice(row);
        bench.inputs[0].iter_mut().zip(&pixels[..side]).for_each(|(input, &pixel)| *input = pixel.into());
        fft.forward(bench.inputs[0], bench.output, bench.scratch);
        row.copy_from_slice(&bench.output[..columns]);
    })?;
    let sets = (0..).step_by(TILE_COLUMNS).zip(transposed.chunks_mut(TILE_COLUMNS * side));
    team.map_with(&mut benches, sets, |bench, (first, set)| {
        for (index, row) in cells.chunks(columns).enumerate() {
            bench.inputs.iter_mut().zip(&row[first..]).for_each(|(input, &cell)| input[index] = cell);
        }
        for (input, column) in bench.inputs.iter_mut().zip(set.chunks_mut(side)) {
            fft.forward(input, bench.output, bench.scratch);
            column.copy_from_slice(&bench.output[..side]);
        }
    })?;
    team.map((0..).step_by(TILE_COLUMNS).zip(cells.chunks_mut(TILE_COLUMNS * columns)), |(first, rows)| {
        for (index, column) in transposed.chunks(side).enumerate() {
            rows.chunks_mut(columns).zip(&column[first..]).for_each(|(row, &cell)| row[index] = cell);
        }
    })?;
    Ok(())
}
