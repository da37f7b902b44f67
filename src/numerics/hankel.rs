//! The Hankel transform of a piecewise-linear profile.
//!
//! J₀(2πqr) is band-limited in r by the longest baseline, and in q by the outer radius. So the profile is
//! projected exactly onto the fine basis in r, coarsened, multiplied by a matrix of J₀ between the two sets of
//! nodes, and refined in q. That matrix is symmetric, so the adjoint runs through the same three steps.

use std::f64::consts::TAU;
use std::ops::Range;
use std::sync::Arc;

use super::basis::{Basis, COEFFICIENTS, NODES, combine};
use super::bessel::Block;
use super::convolution::Convolution;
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

/// Past this many panels FFTs are quicker than the matrix.
const MOST_DENSE_PANELS: usize = 24;
/// From this many on, the team shares the panels out.
const FEWEST_SHARED_PANELS: usize = 4;

#[derive(Clone, Debug)]
pub(crate) struct Hankel {
    pub basis: Arc<Basis>,
    pub panels: usize,
    /// The width of one fine interval in r, in radians.
    pub interval: f64,
}

enum Matrix {
    Dense(Block),
    Convolved(Convolution),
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

/// Adds `weight` × `t^k` to `sums[k]`, in short chains that the CPU can overlap.
#[inline(always)]
fn add_powers_abreast<S: Simd, V: SimdFloat<S>>(sums: &mut [V; COEFFICIENTS], weight: V, t: V) {
    let square = t * t;
    let (low, high) = ([weight, weight * t], square * square);
    let quarter = [low[0], low[1], low[0] * square, low[1] * square];
    for (power, term) in quarter.into_iter().enumerate() {
        sums[power] += term;
        sums[power + 4] = term.mul_add(high, sums[power + 4]);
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
    pub fn new(basis: Arc<Basis>, outer_radius: f64, longest: f64) -> Self {
        let panel_width = basis.panel_phase / (TAU * longest);
        let needed = (outer_radius / panel_width * (1.0 + 1e-12)) as usize + 1;
        // Four large sizes to an octave, so that an outer radius that is being fitted meets few matrices.
        let panels = if needed <= 16 { needed } else { needed.next_multiple_of(1 << (needed.ilog2() - 2)) };
        Self { interval: panel_width / basis.intervals_per_panel as f64, panels, basis }
    }

    pub fn intervals(&self) -> usize {
        self.panels * self.basis.intervals_per_panel
    }

    fn matrix(&self, team: Team) -> Result<Arc<Matrix>> {
        static MATRICES: Cache<(i32, usize), Matrix> = Cache::new(256 << 20);
        let Self { ref basis, panels, .. } = *self;
        if panels <= MOST_DENSE_PANELS {
            let make = || Block::new(basis, panels, 0..panels, panels, team).map(Matrix::Dense);
            return MATRICES.get((basis.grade, panels), 8 * (panels * NODES).pow(2), make);
        }
        let make = || Convolution::new(basis, panels, team).map(Matrix::Convolved);
        MATRICES.get((basis.grade, panels), Convolution::bytes(basis, panels), make)
    }

    /// From the masses that `masses_of` gives for each panel on one side of the transform, to polynomial coefficients
    /// on the other.
    fn apply<T: Real>(
        &self,
        masses_of: impl Fn(usize) -> [f64; NODES] + Sync,
        team: Team,
        coefficients: &mut [T],
    ) -> Result<()> {
        let team = if self.panels < FEWEST_SHARED_PANELS { team.alone() } else { team };
        let (matrix, masses) = (self.matrix(team)?, team.map(0..self.panels, masses_of)?);
        let inner = if let Matrix::Convolved(fast) = &*matrix { fast.apply(&masses, team)? } else { Vec::new() };
        team.map(coefficients.chunks_mut(self.basis.panel_len()).enumerate(), |(panel, coefficients)| {
            let values = with_simd!(simd => match &*matrix {
                Matrix::Dense(block) => block.times(simd, panel, &masses),
                Matrix::Convolved(fast) => fast.times(simd, panel, &masses, &inner),
            });
            self.basis.refine(&values, coefficients);
        })
        .map(drop)
    }

    /// Each of these intervals, with the segments that overlap it.
    #[inline(always)]
    fn overlaps(&self, radius: &[f64], intervals: Range<usize>) -> impl Iterator<Item = (usize, Range<usize>)> {
        let mut first = radius[1..].partition_point(|&outer| outer <= intervals.start as f64 * self.interval);
        intervals.map(move |interval| {
            let ([low, high], segments) =
                ([interval, interval + 1].map(|edge| edge as f64 * self.interval), radius.len() - 1);
            first += radius[first + 1..].iter().take_while(|&&outer| outer <= low).count();
            let end = first + radius[first..segments].iter().take_while(|&&inner| inner < high).count();
            let overlap = first..end;
            first = first.max(end.saturating_sub(1));
            (interval, overlap)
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

    /// The masses at one panel's nodes that stand for the profile there.
    #[inline(always)]
    fn project<S: Simd>(&self, simd: S, radius: &[f64], intensity: &[f64], panel: usize) -> [f64; NODES] {
        let count = self.basis.intervals_per_panel;
        let mut moments = vec![[0.0; COEFFICIENTS]; count];
        for (moments, (interval, overlap)) in
            moments.iter_mut().zip(self.overlaps(radius, panel * count..(panel + 1) * count))
        {
            let mut sums = [splat(simd, 0f64); COEFFICIENTS];
            for first in overlap.step_by(lanes::<_, f64>(simd)) {
                let segments = self.segments(simd, radius, interval, first);
                let inner = load_padded(simd, intensity, first);
                let rise = load_padded(simd, intensity, first + 1) - inner;
                for node in GAUSS {
                    let [weight, along, t] = segments.node(node);
                    add_powers_abreast(&mut sums, weight * rise.mul_add(along, inner), t);
                }
            }
            *moments = each(
                #[inline(always)]
                |power| sums[power].reduce_sum(),
            );
        }
        combine(simd, &self.basis.coarsen, moments.as_flattened())
    }

    /// Writes the coefficients of ∫ I(r) J₀(2πqr) r dr, for q from 0 to the longest baseline.
    pub fn forward<T: Real>(
        &self,
        radius: &[f64],
        intensity: &[f64],
        team: Team,
        coefficients: &mut [T],
    ) -> Result<()> {
        self.apply(|panel| with_simd!(simd => self.project(simd, radius, intensity, panel)), team, coefficients)
    }

    /// The adjoint of [`Hankel::forward`]: from derivatives by each coefficient to those by each intensity.
    pub fn adjoint(&self, radius: &[f64], moments: &[f64], team: Team) -> Result<Vec<f64>> {
        const MOST_LANES: usize = 8;
        let (mut coefficients, len) = (vec![[0.0; COEFFICIENTS]; self.intervals()], self.basis.panel_len());
        let masses_of = |panel| with_simd!(simd => combine(simd, &self.basis.coarsen, &moments[panel * len..][..len]));
        self.apply(masses_of, team, coefficients.as_flattened_mut())?;
        let mut derivatives = try_filled(0.0, radius.len() + MOST_LANES)?;
        with_simd!(simd => {
            for (interval, overlap) in self.overlaps(radius, 0..self.intervals()) {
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
