//! The Hankel transform of a piecewise-linear profile.
//!
//! Jₘ(2πqr) is band-limited in r by the longest baseline, and in q by the outer radius. So the profile is
//! projected exactly onto the fine basis in r, coarsened, multiplied by a matrix of Jₘ between the two sets of
//! nodes, and refined in q. That matrix is symmetric, so the adjoint runs through the same three steps.

use std::f64::consts::TAU;
use std::ops::Range;
use std::sync::Arc;

use super::basis::{Basis, COEFFICIENTS, NODES, combine};
use super::bessel::{Block, Kernel};
use super::convolution::Convolution;
use super::strata::Strata;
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
/// From this many panels on, the team shares them out.
const FEWEST_SHARED_PANELS: usize = 4;

#[derive(Clone, Debug)]
pub(crate) struct Hankel {
    pub basis: Arc<Basis>,
    /// The order of the Bessel function, which is the azimuthal mode.
    pub order: u32,
    pub panels: usize,
    /// The width of one fine interval in r, in radians.
    pub interval: f64,
    /// The layers of a thick profile, each of which has a table.
    pub strata: Option<Strata>,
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
    pub fn new(basis: Arc<Basis>, order: u32, [outer_radius, longest]: [f64; 2], strata: Option<Strata>) -> Self {
        let panel_width = basis.panel_phase / (TAU * longest);
        let needed = basis.panels_for(TAU * longest * outer_radius * (1.0 + 1e-12));
        // Four large sizes to an octave, so that an outer radius that is being fitted meets few matrices.
        let panels = if needed <= 16 { needed } else { needed.next_multiple_of(1 << (needed.ilog2() - 2)) };
        Self { interval: panel_width / basis.intervals_per_panel as f64, order, panels, basis, strata }
    }

    pub fn intervals(&self) -> usize {
        self.panels * self.basis.intervals_per_panel
    }

    pub fn kernel(&self) -> Kernel<'_> {
        Kernel { basis: &self.basis, order: self.order, panels: self.panels }
    }

    pub fn tables(&self) -> usize {
        self.strata.map_or(1, Strata::tables)
    }

    /// The width of one panel in r, in radians.
    pub fn panel_width(&self) -> f64 {
        self.interval * self.basis.intervals_per_panel as f64
    }

    fn matrix(&self, team: Team) -> Result<Arc<Matrix>> {
        static MATRICES: Cache<(i32, u32, usize), Matrix> = Cache::new(256 << 20);
        let (kernel, panels, key) = (self.kernel(), self.panels, (self.basis.grade, self.order, self.panels));
        if panels <= MOST_DENSE_PANELS {
            return MATRICES.get(key, 8 * (panels * NODES).pow(2), || Block::whole(kernel, team).map(Matrix::Dense));
        }
        MATRICES
            .get(key, Convolution::bytes(&self.basis, panels), || Convolution::new(kernel, team).map(Matrix::Convolved))
    }

    fn team_for_panels<'t>(&self, team: Team<'t>) -> Team<'t> {
        if self.panels < FEWEST_SHARED_PANELS { team.alone() } else { team }
    }

    /// Takes masses on one side of the transform to values on the other, and hands each panel's to `take` with its
    /// part of `out`.
    fn apply<O: Send>(
        &self,
        (matrix, masses): (&Matrix, &[[f64; NODES]]),
        team: Team,
        out: impl Iterator<Item = O>,
        take: impl Fn(&[f64; NODES], O) + Sync,
    ) -> Result<()> {
        let inner = if let Matrix::Convolved(fast) = matrix { fast.apply(masses, team)? } else { Vec::new() };
        let of_panel = |(panel, out)| {
            let values = with_simd!(simd => match matrix {
                Matrix::Dense(block) => block.times(simd, panel, masses),
                Matrix::Convolved(fast) => fast.times(simd, panel, masses, &inner),
            });
            take(&values, out);
        };
        self.team_for_panels(team).map((0..self.panels).zip(out), of_panel).map(drop)
    }

    /// For each zone and panel, the weight of every layer at its nodes.
    fn layer_weights(&self, strata: Strata, outer_radius: f64, team: Team) -> Result<Vec<Vec<[f64; NODES]>>> {
        let (shares, scale) = (strata.shares(), self.panel_width() / outer_radius);
        team.map(0..strata.zones * self.panels, |place| {
            let radii = self.basis.nodes.map(|node| ((place % self.panels) as f64 + node) * scale);
            with_simd!(_simd => strata.weights(place / self.panels, &shares, radii))
        })
    }

    /// Multiplies the numbers at the nodes by the weights of one table's layer.
    fn weigh(&self, strata: Strata, weights: &[Vec<[f64; NODES]>], table: usize, numbers: &mut [[f64; NODES]]) {
        for (numbers, weights) in numbers.iter_mut().zip(&weights[table / strata.layers * self.panels..]) {
            numbers.iter_mut().zip(weights[table % strata.layers]).for_each(|(number, weight)| *number *= weight);
        }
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

    /// The vector of segments from `first` on. Segments outside the interval get no length, and so no weight.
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

    /// Writes the coefficients of ∫ I(r) Jₘ(2πqr) r dr, for q from 0 to the longest baseline, at the start of each of
    /// its `tables`.
    pub fn forward<'t, T: Real>(
        &self,
        radius: &[f64],
        intensity: &[f64],
        team: Team,
        mut tables: impl Iterator<Item = &'t mut [T]>,
    ) -> Result<()> {
        let project = |panel| with_simd!(simd => self.project(simd, radius, intensity, panel));
        let (matrix, masses) = (self.matrix(team)?, self.team_for_panels(team).map(0..self.panels, project)?);
        let fill = |masses: &[[f64; NODES]], team, table: &mut [T]| {
            let panels = table.chunks_mut(self.basis.panel_len());
            self.apply((&matrix, masses), team, panels, |values, coefficients| self.basis.refine(values, coefficients))
        };
        let Some(strata) = self.strata else { return fill(&masses, team, tables.next().expect("there is a table")) };
        let weights = self.layer_weights(strata, radius[radius.len() - 1], team)?;
        let filled = team.map(tables.enumerate(), |(index, table)| {
            let mut masses = masses.clone();
            self.weigh(strata, &weights, index, &mut masses);
            fill(&masses, team.alone(), table)
        });
        filled?.into_iter().collect()
    }

    /// The objective's derivatives by the masses, from those by the coefficients of each table.
    fn by_masses<'t>(
        &self,
        outer_radius: f64,
        mut tables: impl Iterator<Item = &'t [f64]>,
        team: Team,
    ) -> Result<Vec<[f64; NODES]>> {
        let matrix = self.matrix(team)?;
        let of_table = |moments: &[f64], team| -> Result<_> {
            let (masses, mut values) = (self.basis.coarsen(moments), vec![[0.0; NODES]; self.panels]);
            self.apply((&matrix, masses.as_chunks().0), team, values.iter_mut(), |values, out| *out = *values)?;
            Ok(values)
        };
        let Some(strata) = self.strata else { return of_table(tables.next().expect("there is a table"), team) };
        let (weights, mut sums) = (self.layer_weights(strata, outer_radius, team)?, vec![[0.0; NODES]; self.panels]);
        for (index, values) in team.map(tables, |moments| of_table(moments, team.alone()))?.into_iter().enumerate() {
            let mut values = values?;
            self.weigh(strata, &weights, index, &mut values);
            sums.as_flattened_mut().iter_mut().zip(values.as_flattened()).for_each(|(sum, value)| *sum += value);
        }
        Ok(sums)
    }

    /// The adjoint of [`Hankel::forward`]: from derivatives by each coefficient to those by each intensity.
    pub fn adjoint<'t>(&self, radius: &[f64], tables: impl Iterator<Item = &'t [f64]>, team: Team) -> Result<Vec<f64>> {
        const MOST_LANES: usize = 8;
        let mut coefficients = vec![[0.0; COEFFICIENTS]; self.intervals()];
        let by_masses = self.by_masses(radius[radius.len() - 1], tables, team)?;
        self.basis.refine(by_masses.as_flattened(), coefficients.as_flattened_mut());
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
