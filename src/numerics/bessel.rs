//! The matrix of Jₘ(2πqr) between the nodes of a Hankel transform's panels in r and those in q.
//!
//! It depends on the order and the number of panels alone, never on the radial grid, and it is symmetric.

use std::f64::consts::{FRAC_2_PI, TAU};
use std::ops::Range;

use super::basis::{Basis, NODES, combine};
use crate::error::Result;
use crate::runtime::simd::*;
use crate::runtime::{Team, try_filled};

/// From here on, Hankel's asymptotic series is exact to rounding for every order up to 8.
pub(crate) const BESSEL_FAR: f64 = 40.0;

/// The coefficients of 1 / x to each power in Hankel's asymptotic series.
pub(crate) fn asymptotic_series(order: u32) -> [f64; 14] {
    let mut series = [1.0; 14];
    for k in 1..series.len() {
        let (sign, odd) = (if k % 2 == 0 { -1.0 } else { 1.0 }, (2 * k - 1) as f64);
        series[k] = sign * series[k - 1] * (odd * odd - f64::from(4 * order * order)) / (8 * k) as f64;
    }
    series
}

#[inline(always)]
fn far<S: Simd>(simd: S, (order, series): (u32, &[f64; 14]), x: S::f64s) -> S::f64s {
    let (inverse, half) = (x.recip(), series.len() / 2);
    let in_phase = polynomial(inverse * inverse, half, |k| splat(simd, series[2 * k]));
    let quadrature = inverse * polynomial(inverse * inverse, half, |k| splat(simd, series[2 * k + 1]));
    let turns = reduce_turns::<S>(x * (1.0 / TAU) - (0.125 + 0.25 * f64::from(order)));
    let [[sin], [cos]] = sin_cos_turns::<S, f64, 1>(simd, [turns]);
    (inverse * FRAC_2_PI).sqrt() * in_phase.mul_add(cos, quadrature * sin)
}

/// A whole matrix: that of Bessel's function of this order, between so many panels on each side.
#[derive(Clone, Copy)]
pub(crate) struct Kernel<'a> {
    pub basis: &'a Basis,
    pub order: u32,
    pub panels: usize,
}

/// The part of the matrix from the first so many panels of sources to some panels of results.
#[derive(Debug)]
pub(crate) struct Block {
    /// For each panel of results, one row for each node of the sources.
    pub rows: Vec<[f64; NODES]>,
    first_result: usize,
    sources: usize,
}

impl Block {
    pub fn whole(kernel: Kernel<'_>, team: Team) -> Result<Self> {
        Self::new(kernel, 0..kernel.panels, kernel.panels, team)
    }

    pub fn new(kernel: Kernel<'_>, results: Range<usize>, sources: usize, team: Team) -> Result<Self> {
        let (Kernel { basis, order, panels }, series) = (kernel, asymptotic_series(kernel.order));
        let mut rows = try_filled([0.0; NODES], results.len() * sources * NODES)?;
        team.map(results.clone().zip(rows.chunks_mut(sources * NODES)), |(panel, rows)| {
            let phases = basis.nodes.map(|node| (panel as f64 + node) * basis.panel_phase / panels as f64);
            with_simd!(simd => {
                for (row, position) in rows.iter_mut().zip(basis.positions(sources)) {
                    if phases[0] * position < BESSEL_FAR {
                        *row = phases.map(|phase| libm::jn(order as i32, phase * position));
                    } else {
                        for at in (0..NODES).step_by(lanes::<_, f64>(simd)) {
                            store(far(simd, (order, &series), load(simd, &phases, at) * position), row, at);
                        }
                    }
                }
            })
        })?;
        Ok(Self { rows, first_result: results.start, sources })
    }

    /// What its sources' `masses` give at the nodes of one of its panels of results.
    #[inline(always)]
    pub fn times<S: Simd>(&self, simd: S, panel: usize, masses: &[[f64; NODES]]) -> [f64; NODES] {
        let len = self.sources * NODES;
        combine(simd, &self.rows[(panel - self.first_result) * len..][..len], masses.as_flattened())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_asymptotic_series_matches_libm() {
        for (order, step) in (0..=8).flat_map(|order| (0..2000).map(move |step| (order, step))) {
            let (x, series) = (BESSEL_FAR * 1.004f64.powi(step), asymptotic_series(order));
            let error = with_simd!(simd => far(simd, (order, &series), splat(simd, x))[0]) - libm::jn(order as i32, x);
            assert!(error.abs() < 3e-16 * x.sqrt(), "order {order} at {x}: {error:e}");
        }
    }
}
