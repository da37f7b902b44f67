//! A large matrix of Bessel functions, applied by FFTs.
//!
//! Jₘ(2πqr) depends on ln q + ln r alone, so between even grids in those it is a convolution. The masses are spread onto
//! the one grid, and the results read from the other, through an interpolating window. The first panels, where the
//! logarithm stretches without end, keep their part of the matrix.

use std::f64::consts::TAU;

use num_complex::Complex64;

use super::basis::{Basis, NODES};
use super::bessel::{Block, Kernel};
use super::fft::Fft;
use super::grid::fast_length;
use super::window::Window;
use crate::error::Result;
use crate::runtime::simd::*;
use crate::runtime::{Buffer, Pool, Team, try_collect, try_with_capacity};

const DIRECT_PANELS: usize = 2;

pub(super) struct Convolution {
    /// From all sources to the first panels, and from those to the other results.
    edges: [Block; 2],
    width: usize,
    /// For each node past the first panels: the first cell of its window, and the window's weights.
    first_cells: Vec<usize>,
    weights: Vec<f64>,
    fft: Fft,
    /// The conjugate of the kernel's FFT, over its length.
    spectrum: Vec<Complex64>,
    scratch: Pool<Buffer>,
}

impl Convolution {
    /// The window's band, in cycles a cell, and the step of the grids.
    fn band_and_step(basis: &Basis, panels: usize) -> [f64; 2] {
        // No window is accurate enough for the finest tolerances on the wider band.
        let band = if basis.tolerance() < 1e-11 { 0.2 } else { 0.25 };
        // The windows reach past the last node, to where the kernel waves a little faster.
        let fastest = basis.panel_phase * panels as f64 + TAU * band * Window::WIDEST_INTERPOLATING as f64;
        [band, TAU * band / fastest]
    }

    fn fft_len(basis: &Basis, panels: usize) -> usize {
        let [_, step] = Self::band_and_step(basis, panels);
        let cells = ((panels as f64 / DIRECT_PANELS as f64).ln() / step) as usize + Window::WIDEST_INTERPOLATING;
        fast_length(2 * cells)
    }

    /// Roughly the bytes that a convolution holds.
    pub fn bytes(basis: &Basis, panels: usize) -> usize {
        let for_each_node = 8 * (2 * DIRECT_PANELS * NODES + Window::WIDEST_INTERPOLATING);
        panels * NODES * for_each_node + 3 * size_of::<Complex64>() * Self::fft_len(basis, panels)
    }

    pub fn new(of: Kernel<'_>, team: Team) -> Result<Self> {
        let Kernel { basis, order, panels } = of;
        let [band, step] = Self::band_and_step(basis, panels);
        // Far finer than the tolerance, where a window can be, so that the result agrees with a GPU's, which uses the matrix.
        let error = (basis.tolerance() / 1024.0).max((basis.tolerance() / 16.0).min(1e-12));
        let window = Window::interpolating(band, error)?;
        let (width, count) = (window.width, (panels - DIRECT_PANELS) * NODES);
        let (mut first_cells, mut weights) = (try_with_capacity(count)?, try_with_capacity(count * width)?);
        for position in basis.positions(panels).skip(DIRECT_PANELS * NODES) {
            // The grids run down from the outer edge, where the phase is large and its rounding counts.
            let place = -(position / panels as f64).ln() / step;
            first_cells.push(place as usize);
            weights.extend(window.weights(place.fract() - 0.5));
        }
        let edges = [
            Block::new(of, 0..DIRECT_PANELS, panels, team)?,
            Block::new(of, DIRECT_PANELS..panels, DIRECT_PANELS, team)?,
        ];
        let fft = Fft::new::<f64>(Self::fft_len(basis, panels))?;
        let mut buffer = Buffer::default();
        let [kernel, transformed, scratch] = Self::arrays(&fft, &mut buffer, team)?;
        for (cell, value) in kernel.iter_mut().enumerate() {
            let below_edge = (cell as f64 - (width - 2) as f64) * step;
            *value = libm::jn(order as i32, basis.panel_phase * panels as f64 * (-below_edge).exp()).into();
        }
        fft.forward(kernel, transformed, scratch);
        let spectrum = try_collect(transformed.iter().map(|wave| wave.conj() / fft.len as f64))?;
        Ok(Self { edges, width, first_cells, weights, fft, spectrum, scratch: Pool::new() })
    }

    /// An FFT's input, output and scratch.
    fn arrays<'a>(fft: &Fft, buffer: &'a mut Buffer, team: Team) -> Result<[&'a mut [Complex64]; 3]> {
        let (input, rest) = buffer.take(2 * fft.len + fft.scratch_len(), team)?.split_at_mut(fft.len);
        let (output, scratch) = rest.split_at_mut(fft.len);
        Ok([input, output, scratch])
    }

    /// What the masses past the first panels give at the nodes past them.
    pub fn apply(&self, masses: &[[f64; NODES]], team: Team) -> Result<Vec<[f64; NODES]>> {
        let mut buffer = self.scratch.take().unwrap_or_default();
        let [cells, waves, scratch] = Self::arrays(&self.fft, &mut buffer, team)?;
        let windows = || self.first_cells.iter().zip(self.weights.chunks_exact(self.width));
        let mut values = vec![[0.0; NODES]; masses.len() - DIRECT_PANELS];
        with_simd!(_simd => {
            cells.fill(Complex64::ZERO);
            for ((&first, weights), mass) in windows().zip(masses[DIRECT_PANELS..].as_flattened()) {
                cells[first..].iter_mut().zip(weights).for_each(|(cell, weight)| cell.re += weight * mass);
            }
            // The kernel is read at the sum of two places, not their difference, so both transforms go forward.
            self.fft.forward(cells, waves, scratch);
            waves.iter_mut().zip(&self.spectrum).for_each(|(wave, factor)| *wave *= factor);
            self.fft.forward(waves, cells, scratch);
            for ((&first, weights), value) in windows().zip(values.as_flattened_mut()) {
                let pairs = cells[first..].chunks_exact(2).zip(weights.chunks_exact(2));
                let [even, odd] = pairs.fold([0.0; 2], |sums, (cells, weights)| {
                    [sums[0] + cells[0].re * weights[0], sums[1] + cells[1].re * weights[1]]
                });
                *value = even + odd;
            }
        });
        self.scratch.put(buffer);
        Ok(values)
    }

    /// All that the masses give at one panel of results, where `inner` is what [`Convolution::apply`] returned.
    #[inline(always)]
    pub fn times<S: Simd>(
        &self,
        simd: S,
        panel: usize,
        masses: &[[f64; NODES]],
        inner: &[[f64; NODES]],
    ) -> [f64; NODES] {
        let Some(index) = panel.checked_sub(DIRECT_PANELS) else { return self.edges[0].times(simd, panel, masses) };
        let of_edge = self.edges[1].times(simd, panel, masses);
        each(|node| of_edge[node] + inner[index][node])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_column_is_that_of_the_matrix() {
        let team = Team::new(Some(1));
        let cases = [(1e-3, 20, 0), (1e-6, 20, 8), (1e-6, 96, 0), (1e-11, 20, 1), (1e-12, 20, 0), (1e-12, 64, 5)];
        for (tolerance, panels, order) in cases {
            let kernel = Kernel { basis: &Basis::new(tolerance).unwrap(), order, panels };
            let (fast, whole) = (Convolution::new(kernel, team).unwrap(), Block::whole(kernel, team));
            for node in [0, 63, 64, 70, 100, panels * 20, panels * NODES - 9, panels * NODES - 1] {
                let mut masses = vec![[0.0; NODES]; panels];
                masses.as_flattened_mut()[node] = 1.0;
                let inner = fast.apply(&masses, team).unwrap();
                for panel in 0..panels {
                    let (found, exact) = with_simd!(simd => {
                        (fast.times(simd, panel, &masses, &inner), whole.as_ref().unwrap().times(simd, panel, &masses))
                    });
                    let error = found.iter().zip(exact).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max);
                    assert!(error < 0.2 * tolerance, "{error:e} at {tolerance:e}, {panels} panels, node {node}");
                }
            }
        }
    }
}
