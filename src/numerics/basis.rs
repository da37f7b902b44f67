//! Two descriptions of a band-limited function of radius, and the matrices between them.
//!
//! The coarse one holds [`NODES`] Chebyshev values in each wide *panel*, close to the fewest possible. The fine
//! one, which is quick to evaluate, holds a polynomial of [`COEFFICIENTS`] coefficients in each narrow *interval*.

use std::sync::Arc;

use super::chebyshev;
use crate::error::Result;
use crate::runtime::Cache;
use crate::runtime::simd::*;

pub(crate) const NODES: usize = 32;
pub(crate) const COEFFICIENTS: usize = 8;

#[derive(Debug)]
pub(crate) struct Basis {
    /// The tolerance is 10^−(grade / 3).
    pub grade: i32,
    /// The radians of phase that the fastest wave may gain across one panel.
    pub panel_phase: f64,
    pub intervals_per_panel: usize,
    /// The positions of the nodes in a panel, from 0 to 1.
    pub nodes: [f64; NODES],
    /// From node values to coefficients: for each run of [`NODES`] coefficients, one row for each node.
    pub refine: Vec<[f64; NODES]>,
    /// The transpose of `refine`, from moments to masses at the nodes: one row for each moment.
    pub coarsen: Vec<[f64; NODES]>,
}

/// The sum of `rows`, each times its element of `weights`.
#[inline(always)]
pub(super) fn combine<S: Simd>(simd: S, rows: &[[f64; NODES]], weights: &[f64]) -> [f64; NODES] {
    let lanes = S::f64s::LEN;
    let mut sums = [splat(simd, 0f64); NODES / 2];
    for (row, &weight) in rows.iter().zip(weights) {
        for (vector, sum) in sums.iter_mut().enumerate().take(NODES / lanes) {
            *sum = load(simd, row, vector * lanes).mul_add(weight, *sum);
        }
    }
    let mut combined = [0.0; NODES];
    (0..NODES / lanes).for_each(|vector| store(sums[vector], &mut combined, vector * lanes));
    combined
}

impl Basis {
    pub fn new(tolerance: f64) -> Result<Arc<Self>> {
        static BASES: Cache<i32, Basis> = Cache::new(32);
        let grade = (-3.0 * tolerance.log10() - 1e-4).ceil().max(6.0) as i32;
        BASES.get(grade, 1, || Ok(Self::design(grade)))
    }

    fn design(grade: i32) -> Self {
        // A profile is interpolated four times, finely and coarsely on each side of its transform.
        let error = Self::tolerance_of(grade) / 5.0;
        let half_phases = (1..).map(|step| 0.25 * f64::from(step));
        let half_phase =
            half_phases.take_while(|&theta| chebyshev::wave_error(NODES, theta) <= error).last().unwrap_or(1.0);
        let mut counts = (1..).map(|step| step * NODES / COEFFICIENTS);
        let intervals_per_panel = counts
            .find(|&count| chebyshev::wave_error(COEFFICIENTS, half_phase / count as f64) <= error)
            .expect("endless");
        let nodes = std::array::from_fn(|node| 0.5 + chebyshev::node(node, NODES));
        let mut coarsen = vec![[0.0; NODES]; intervals_per_panel * COEFFICIENTS];
        let mut refine = coarsen.clone();
        for (interval, node) in
            (0..intervals_per_panel).flat_map(|interval| (0..NODES).map(move |node| (interval, node)))
        {
            let position = |t: f64| (interval as f64 + 0.5 + t) / intervals_per_panel as f64;
            let fitted = chebyshev::fit(COEFFICIENTS, |t| chebyshev::cardinal(&nodes, node, position(t)));
            for (index, coefficient) in (interval * COEFFICIENTS..).zip(fitted) {
                coarsen[index][node] = coefficient;
                refine[index / NODES * NODES + node][index % NODES] = coefficient;
            }
        }
        Self { grade, panel_phase: 2.0 * half_phase, intervals_per_panel, nodes, refine, coarsen }
    }

    fn tolerance_of(grade: i32) -> f64 {
        10f64.powf(-f64::from(grade) / 3.0)
    }

    pub fn tolerance(&self) -> f64 {
        Self::tolerance_of(self.grade)
    }

    /// The panels that hold so many radians of phase. The ceiling keeps sizes from overflowing: no memory budget admits
    /// it.
    pub fn panels_for(&self, phase: f64) -> usize {
        (phase / self.panel_phase).clamp(0.0, 1e10) as usize + 1
    }

    /// The number of coefficients, or moments, in a panel.
    pub fn panel_len(&self) -> usize {
        self.intervals_per_panel * COEFFICIENTS
    }

    /// The position of every node of `panels` panels, in panel widths.
    pub fn positions(&self, panels: usize) -> impl Iterator<Item = f64> {
        (0..panels).flat_map(|panel| self.nodes.map(|node| panel as f64 + node))
    }

    /// Turns node values into polynomial coefficients.
    pub fn refine<T: Real>(&self, values: &[f64], coefficients: &mut [T]) {
        with_simd!(simd => {
            for (values, panel) in values.chunks_exact(NODES).zip(coefficients.chunks_exact_mut(self.panel_len())) {
                for (rows, run) in self.refine.chunks_exact(NODES).zip(panel.chunks_exact_mut(NODES)) {
                    run.iter_mut().zip(combine(simd, rows, values)).for_each(|(out, sum)| *out = T::of(sum));
                }
            }
        })
    }

    /// Turns the moments of a measure in each interval into masses at the nodes that integrate alike.
    pub fn coarsen(&self, moments: &[f64]) -> Vec<f64> {
        let mut masses = Vec::with_capacity(moments.len() / self.panel_len() * NODES);
        with_simd!(simd => {
            for panel in moments.chunks_exact(self.panel_len()) {
                masses.extend(combine(simd, &self.coarsen, panel));
            }
        });
        masses
    }
}
