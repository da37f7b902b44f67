//! The matrix of J₀(2πqr) between the nodes of a Hankel transform's panels in r and those in q.
//!
//! It depends on the number of panels alone, never on the radial grid, and it is symmetric.

use std::f64::consts::{FRAC_2_PI, TAU};
use std::ops::Range;

use super::basis::{Basis, NODES, combine};
use crate::error::Result;
use crate::runtime::simd::*;
use crate::runtime::{Team, try_filled};

/// From here on, Hankel's asymptotic series for J₀ is exact to rounding.
pub(crate) const J0_FAR: f64 = 40.0;

/// Its coefficients of 1 / x to each power.
pub(crate) const J0_SERIES: [f64; 14] = {
    let (mut series, mut k) = ([1.0; 14], 1);
    while k < series.len() {
        let sign = if k % 2 == 0 { -1.0 } else { 1.0 };
        series[k] = sign * series[k - 1] * ((2 * k - 1) * (2 * k - 1)) as f64 / (8 * k) as f64;
        k += 1;
    }
    series
};

#[inline(always)]
fn j0_far<S: Simd>(simd: S, x: S::f64s) -> S::f64s {
    let (inverse, half) = (x.recip(), J0_SERIES.len() / 2);
    let in_phase = polynomial(inverse * inverse, half, |k| splat(simd, J0_SERIES[2 * k]));
    let quadrature = inverse * polynomial(inverse * inverse, half, |k| splat(simd, J0_SERIES[2 * k + 1]));
    let [[sin], [cos]] = sin_cos_turns::<S, f64, 1>(simd, [reduce_turns::<S>(x * (1.0 / TAU) - 0.125)]);
    (inverse * FRAC_2_PI).sqrt() * in_phase.mul_add(cos, quadrature * sin)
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
    /// Out of a matrix of `panels` by `panels`.
    pub fn new(basis: &Basis, panels: usize, results: Range<usize>, sources: usize, team: Team) -> Result<Self> {
        let mut rows = try_filled([0.0; NODES], results.len() * sources * NODES)?;
        team.map(results.clone().zip(rows.chunks_mut(sources * NODES)), |(panel, rows)| {
            let phases = basis.nodes.map(|node| (panel as f64 + node) * basis.panel_phase / panels as f64);
            with_simd!(simd => {
                for (row, position) in rows.iter_mut().zip(basis.positions(sources)) {
                    if phases[0] * position < J0_FAR {
                        *row = phases.map(|phase| libm::j0(phase * position));
                    } else {
                        for at in (0..NODES).step_by(lanes::<_, f64>(simd)) {
                            store(j0_far(simd, load(simd, &phases, at) * position), row, at);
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
        for x in (0..2000).map(|step| J0_FAR * 1.004f64.powi(step)) {
            let error = with_simd!(simd => j0_far(simd, splat(simd, x))[0]) - libm::j0(x);
            assert!(error.abs() < 3e-16 * x.sqrt(), "{x}: {error:e}");
        }
    }
}
