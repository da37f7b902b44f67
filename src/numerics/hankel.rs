//! The Hankel transform of a piecewise-linear profile.
//!
//! J₀(2πqr) is band-limited in r by the longest baseline, and in q by the outer radius. So the profile is
//! projected exactly onto the fine basis in r, coarsened, multiplied by a matrix of J₀ between the two sets of
//! nodes, and refined in q. That matrix depends on the number of panels alone, never on the radial grid, and it
//! is symmetric, so the adjoint runs through the same three steps.

use std::f64::consts::{FRAC_2_PI, TAU};
use std::sync::Arc;

use super::basis::{Basis, COEFFICIENTS, NODES, combine};
use crate::error::Result;
use crate::runtime::simd::*;
use crate::runtime::{Cache, Team, try_filled};

/// Gauss–Legendre nodes and weights on [0, 1], exact for r × a line × a polynomial of the fine basis.
pub(crate) const GAUSS: [[f64; 2]; 5] = [
    [0.046910077030668004, 0.11846344252809454],
    [0.23076534494715845, 0.23931433524968324],
    [0.5, 0.28444444444444444],
    [0.7692346550528415, 0.23931433524968324],
    [0.953089922969332, 0.11846344252809454],
];

/// Past this many panels the matrix is computed as it is used. All the smaller ones of one tolerance fit in the
/// cache together, so no batch can make it thrash.
const MOST_STORED_PANELS: usize = 96;
/// From this many on, the matrix outgrows one core's cache, and the team shares it out.
const FEWEST_SHARED_PANELS: usize = 6;

#[derive(Clone, Debug)]
pub(crate) struct Hankel {
    pub basis: Arc<Basis>,
    pub panels: usize,
    /// The width of one fine interval in r, in radians.
    pub interval: f64,
    /// For each panel of results, one row for each node.
    pub matrix: Option<Arc<Vec<[f64; NODES]>>>,
}

/// J₀ by Hankel's asymptotic series, which is exact to rounding from 40 on.
#[inline(always)]
fn bessel_j0_far<S: Simd>(simd: S, x: S::f64s) -> S::f64s {
    const SERIES: [f64; 14] = {
        let (mut series, mut k) = ([1.0; 14], 1);
        while k < series.len() {
            let sign = if k % 2 == 0 { -1.0 } else { 1.0 };
            series[k] = sign * series[k - 1] * ((2 * k - 1) * (2 * k - 1)) as f64 / (8 * k) as f64;
            k += 1;
        }
        series
    };
    let inverse = x.recip();
    let in_phase = polynomial(inverse * inverse, SERIES.len() / 2, |k| splat(simd, SERIES[2 * k]));
    let quadrature = inverse * polynomial(inverse * inverse, SERIES.len() / 2, |k| splat(simd, SERIES[2 * k + 1]));
    let [[sin], [cos]] = sin_cos_turns::<S, f64, 1>(simd, [reduce_turns::<S>(x * (1.0 / TAU) - 0.125)]);
    (inverse * FRAC_2_PI).sqrt() * in_phase.mul_add(cos, quadrature * sin)
}

/// Fills the rows of the matrix that lead to one panel of results.
fn fill_rows(basis: &Basis, panels: usize, panel: usize, rows: &mut [[f64; NODES]]) {
    let results = basis.nodes.map(|node| (panel as f64 + node) * basis.panel_phase / panels as f64);
    with_simd!(simd => {
        for (row, position) in rows.iter_mut().zip(basis.positions(panels)) {
            if results[0] * position < 40.0 {
                *row = results.map(|result| libm::j0(result * position));
            } else {
                for at in (0..NODES).step_by(lanes::<_, f64>(simd)) {
                    store(bessel_j0_far(simd, load(simd, &results, at) * position), row, at);
                }
            }
        }
    })
}

/// The Gauss nodes of a vector of segments, clipped to one interval.
struct Segments<S: Simd> {
    inner: S::f64s,
    /// From `inner` to where the clipped segment starts.
    start: S::f64s,
    length: S::f64s,
    per_length: S::f64s,
    per_interval: f64,
    middle: f64,
}

impl<S: Simd> Segments<S> {
    /// The node's weight in ∫ r dr, how far along its segment it is, and its position `t` in the interval.
    #[inline(always)]
    fn node(&self, [position, weight]: [f64; 2]) -> [S::f64s; 3] {
        let along = self.length.mul_add(position, self.start);
        let radius = self.inner + along;
        [radius * self.length * weight, along * self.per_length, radius.mul_sub(self.per_interval, self.middle)]
    }
}

/// The vector from `values[at]` on, with the last value repeated past the end.
#[inline(always)]
fn load_padded<S: Simd>(simd: S, values: &[f64], at: usize) -> S::f64s {
    if at + S::f64s::LEN <= values.len() {
        load(simd, values, at)
    } else {
        S::f64s::from_fn(simd, |lane| values[(at + lane).min(values.len() - 1)])
    }
}

impl Hankel {
    /// The transform for profiles out to `outer_radius` and baselines up to `longest`.
    pub fn new(basis: Arc<Basis>, outer_radius: f64, longest: f64, team: Team) -> Result<Self> {
        static MATRICES: Cache<(i32, usize), Vec<[f64; NODES]>> = Cache::new(256 << 20);
        let panel_width = basis.panel_phase / (TAU * longest);
        let needed = (outer_radius / panel_width * (1.0 + 1e-12)) as usize + 1;
        // Four large sizes to an octave, so that an outer radius that is being fitted meets few matrices.
        let panels = if needed <= 16 { needed } else { needed.next_multiple_of(1 << (needed.ilog2() - 2)) };
        let rows = panels * NODES;
        let make = || {
            let mut matrix = try_filled([0.0; NODES], panels * rows)?;
            team.map(matrix.chunks_mut(rows).enumerate(), |(panel, rows)| fill_rows(&basis, panels, panel, rows))?;
            Ok(matrix)
        };
        let stored = (panels <= MOST_STORED_PANELS).then(|| MATRICES.get((basis.grade, panels), 8 * rows * rows, make));
        Ok(Self {
            matrix: stored.transpose()?,
            interval: panel_width / basis.intervals_per_panel as f64,
            panels,
            basis,
        })
    }

    pub fn intervals(&self) -> usize {
        self.panels * self.basis.intervals_per_panel
    }

    /// From moments on one side of the transform to polynomial coefficients on the other.
    fn apply<T: Real>(&self, moments: &[f64], team: Team, coefficients: &mut [T]) -> Result<()> {
        let masses = self.basis.coarsen(moments);
        let team = if self.panels < FEWEST_SHARED_PANELS { team.alone() } else { team };
        let values = team.map_with(&mut vec![Vec::new(); team.threads], 0..self.panels, |scratch, panel| {
            let rows = match &self.matrix {
                Some(matrix) => &matrix[panel * masses.len()..][..masses.len()],
                None => {
                    scratch.resize(masses.len(), [0.0; NODES]);
                    fill_rows(&self.basis, self.panels, panel, scratch);
                    scratch.as_slice()
                }
            };
            with_simd!(simd => combine(simd, rows, &masses))
        })?;
        self.basis.refine(values.as_flattened(), coefficients);
        Ok(())
    }

    /// The segments that overlap each interval, for the intervals that the profile reaches.
    fn overlaps(&self, radius: &[f64]) -> impl Iterator<Item = (usize, std::ops::Range<usize>)> {
        let mut first = 0;
        let segments = radius.len() - 1;
        (0..self.intervals()).map(move |interval| {
            let [low, high] = [interval, interval + 1].map(|edge| edge as f64 * self.interval);
            first += radius[first + 1..].partition_point(|&outer| outer <= low);
            (interval, first..first + radius[first..segments].partition_point(|&inner| inner < high))
        })
    }

    /// The vector of segments from `first` on. Those outside the interval get no length, and so no weight.
    #[inline(always)]
    fn segments<S: Simd>(&self, simd: S, radius: &[f64], interval: usize, first: usize) -> Segments<S> {
        let [low, high] = [interval, interval + 1].map(|edge| edge as f64 * self.interval);
        let (inner, outer) = (load_padded(simd, radius, first), load_padded(simd, radius, first + 1));
        let start = inner.max(low);
        Segments {
            inner,
            start: start - inner,
            length: (outer.min(high) - start).max(0.0),
            per_length: (outer - inner).max(f64::MIN_POSITIVE).recip(),
            per_interval: 1.0 / self.interval,
            middle: interval as f64 + 0.5,
        }
    }

    /// Writes the coefficients of ∫ I(r) J₀(2πqr) r dr, for q from 0 to the longest baseline.
    pub fn forward<T: Real>(
        &self,
        radius: &[f64],
        intensity: &[f64],
        team: Team,
        coefficients: &mut [T],
    ) -> Result<()> {
        let mut moments = vec![[0.0; COEFFICIENTS]; self.intervals()];
        with_simd!(simd => {
            for (interval, overlap) in self.overlaps(radius) {
                let mut sums = [splat(simd, 0f64); COEFFICIENTS];
                for first in overlap.step_by(lanes::<_, f64>(simd)) {
                    let segments = self.segments(simd, radius, interval, first);
                    let inner = load_padded(simd, intensity, first);
                    let rise = load_padded(simd, intensity, first + 1) - inner;
                    for node in GAUSS {
                        let [weight, along, t] = segments.node(node);
                        add_powers(&mut sums, weight * rise.mul_add(along, inner), t);
                    }
                }
                for (moment, sum) in moments[interval].iter_mut().zip(sums) {
                    *moment = sum.reduce_sum();
                }
            }
        });
        self.apply(moments.as_flattened(), team, coefficients)
    }

    /// The adjoint of [`Hankel::forward`]: from derivatives by each coefficient to those by each intensity.
    pub fn adjoint(&self, radius: &[f64], moments: &[f64], team: Team) -> Result<Vec<f64>> {
        const MOST_LANES: usize = 8;
        let mut coefficients = vec![[0.0; COEFFICIENTS]; self.intervals()];
        self.apply(moments, team, coefficients.as_flattened_mut())?;
        let mut derivatives = try_filled(0.0, radius.len() + MOST_LANES)?;
        with_simd!(simd => {
            for (interval, overlap) in self.overlaps(radius) {
                for first in overlap.step_by(lanes::<_, f64>(simd)) {
                    let segments = self.segments(simd, radius, interval, first);
                    let [mut whole, mut outer] = [splat(simd, 0f64); 2];
                    for node in GAUSS {
                        let [weight, along, t] = segments.node(node);
                        let value = weight * polynomial(t, COEFFICIENTS, |power| splat(simd, coefficients[interval][power]));
                        whole += value;
                        outer = value.mul_add(along, outer);
                    }
                    store(load(simd, &derivatives, first) + (whole - outer), &mut derivatives, first);
                    store(load(simd, &derivatives, first + 1) + outer, &mut derivatives, first + 1);
                }
            }
        });
        derivatives.truncate(radius.len());
        Ok(derivatives)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_asymptotic_series_matches_libm() {
        for x in (0..2000).map(|step| 40.0 * 1.004f64.powi(step)) {
            let error = with_simd!(simd => bessel_j0_far(simd, splat(simd, x))[0]) - libm::j0(x);
            assert!(error.abs() < 3e-16 * x.sqrt(), "{x}: {error:e}");
        }
    }
}
