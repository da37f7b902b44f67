//! The pass of the normal equations: it predicts every walker on a short span of rows, and multiplies them in pairs.

use std::ops::Range;

use bytemuck::Zeroable;

use super::calibrate::Calibrated;
use super::chunk::{Aligned, CHUNK, Chunk, Pair, Reader};
use super::pass::{KeptState, Pass, TermState};
use crate::error::Result;
use crate::objective::{NormalEquations, Products};
use crate::runtime::simd::*;
use crate::runtime::{Buffer, Team, try_filled};

/// An odd number keeps the spans from competing for the same sets of the cache.
const CHUNKS_IN_SPAN: usize = 3;
/// The rows and columns of the matrix whose sums stay in registers together.
const TILE: [usize; 2] = [4, 3];
/// What the sums of the slabs that run side by side may take, if there are more of those than threads.
const SUMS_BYTES: usize = 4 << 20;

/// A complex number for each row of a span, in double whatever the plan's precision.
type Span = [Pair<f64>; CHUNKS_IN_SPAN];

fn flat(span: &Span) -> &[f64; 2 * CHUNK * CHUNKS_IN_SPAN] {
    bytemuck::cast_ref(span)
}

/// The data's side of a span.
#[derive(Clone, Copy, Zeroable)]
#[repr(C)]
struct Comparison {
    /// For the real and the imaginary parts alike.
    weights: Span,
    /// w (V_obs − V).
    residuals: Span,
    /// The basis functions of one row of tiles, times the weights.
    weighted: [Span; TILE[0]],
}

#[inline(always)]
fn tile<S: Simd>(simd: S, left: &[Span; TILE[0]], right: [&Span; TILE[1]]) -> [[f64; TILE[1]]; TILE[0]] {
    let mut sums = [[splat(simd, 0f64); TILE[1]]; TILE[0]];
    for vector in 0..flat(right[0]).len() / S::f64s::LEN {
        let at = vector * S::f64s::LEN;
        let columns: [_; TILE[1]] = each(
            #[inline(always)]
            |column| load(simd, flat(right[column]), at),
        );
        for (sums, left) in sums.iter_mut().zip(left) {
            let left = load(simd, flat(left), at);
            for (sum, column) in sums.iter_mut().zip(columns) {
                *sum = left.mul_add(column, *sum);
            }
        }
    }
    let mut totals = [[0.0; TILE[1]]; TILE[0]];
    for (total, sum) in totals.as_flattened_mut().iter_mut().zip(sums.as_flattened()) {
        *total = sum.reduce_sum();
    }
    totals
}

impl Comparison {
    /// Adds a span to `sums`, which are as [`NormalEquations::add`] takes them.
    #[inline(always)]
    fn multiply<S: Simd>(&mut self, simd: S, basis: &[Span], sums: &mut [f64]) {
        let size = basis.len();
        // The residuals follow the basis as one more row.
        for top in (0..=size).step_by(TILE[0]) {
            let rows = top..(top + TILE[0]).min(size + 1);
            for (row, weighted) in rows.clone().zip(&mut self.weighted) {
                let Some(function) = basis.get(row) else {
                    *weighted = self.residuals;
                    continue;
                };
                let factors = flat(function).iter().zip(flat(&self.weights));
                for (product, (value, weight)) in weighted.as_flattened_mut().as_flattened_mut().iter_mut().zip(factors)
                {
                    *product = value * weight;
                }
            }
            for first in (0..rows.end.min(size)).step_by(TILE[1]) {
                let products = tile(simd, &self.weighted, each(|column| &basis[(first + column).min(size - 1)]));
                for (row, products) in rows.clone().zip(products) {
                    let own = &mut sums[row * size..][first..size];
                    own.iter_mut().zip(products).for_each(|(sum, product)| *sum += product);
                }
            }
        }
    }
}

/// Adds to the lower triangle of `totals` the products of whole vectors, which lie one after another: a basis, and then
/// residuals. All have their weights in them already.
pub(crate) fn multiply_vectors(vectors: &[f64], team: Team, totals: &mut NormalEquations) -> Result<()> {
    const REALS: usize = size_of::<Span>() / size_of::<f64>();
    const MOST_SLABS: usize = 64;
    let size = totals.vector.len();
    let len = vectors.len() / (size + 1);
    let multiply_slab = |slab: Range<usize>| -> Result<Vec<f64>> {
        let (mut spans, mut sums) = (try_filled(Span::zeroed(), size + 1)?, try_filled(0.0, (size + 1) * size)?);
        let Aligned(data) = &mut Aligned(Comparison { weights: bytemuck::cast([1.0; REALS]), ..Zeroable::zeroed() });
        for first in slab.clone().step_by(REALS) {
            for (span, vector) in spans.iter_mut().zip(vectors.chunks(len)) {
                let given = &vector[first..slab.end.min(first + REALS)];
                let (filled, rest) = span.as_flattened_mut().as_flattened_mut().split_at_mut(given.len());
                filled.copy_from_slice(given);
                rest.fill(0.0);
            }
            data.residuals = spans[size];
            with_simd!(simd => data.multiply(simd, &spans[..size], &mut sums));
        }
        Ok(sums)
    };
    let slab_len = len.div_ceil(MOST_SLABS).next_multiple_of(REALS);
    let slabs = (0..len).step_by(slab_len).map(|start| start..len.min(start + slab_len));
    team.map(slabs, multiply_slab)?.into_iter().try_for_each(|sums| sums.map(|sums| totals.add(&sums)))
}

/// One thread's scratch for predicting.
struct Predictor<'a, T: Real> {
    pass: &'a Pass<'a, T>,
    products: Products,
    state: &'a mut TermState<T>,
    calibrated: &'a mut Calibrated<T>,
    predicted: &'a mut Pair<T>,
}

impl<T: Real> Predictor<'_, T> {
    /// Writes a walker's visibilities, less `origin`.
    #[inline(always)]
    fn predict<S: Simd>(
        &mut self,
        simd: S,
        (walker, chunk): (usize, &Chunk<'_, T>),
        origin: &Pair<f64>,
        out: &mut Pair<f64>,
    ) {
        let step = self.pass.step;
        self.pass.predict::<S, false>(simd, &step.terms[step.terms_of(walker)], chunk, self.state, self.predicted);
        if step.is_calibrated() {
            self.calibrated.apply(simd, (step, walker), (chunk, self.products.has_nodes), self.predicted);
        }
        let values = self.predicted.as_flattened().iter().zip(origin.as_flattened());
        for (out, (&value, origin)) in out.as_flattened_mut().iter_mut().zip(values) {
            *out = value.into() - origin;
        }
    }

    /// Fills the `place`th chunk of a span.
    #[inline(always)]
    fn fill<S: Simd>(
        &mut self,
        simd: S,
        (place, chunk): (usize, &Chunk<'_, T>),
        data: &mut Comparison,
        basis: &mut [Span],
    ) {
        const NOTHING: &Pair<f64> = &[[0.0; CHUNK]; 2];
        let Aligned(model) = &mut Aligned(*NOTHING);
        self.predict(simd, (0, chunk), NOTHING, model);
        let is_calibrated = self.pass.step.is_calibrated();
        let weights = if is_calibrated { &self.calibrated.weight } else { chunk.weight };
        let has_nodes = self.products.has_nodes;
        for (part, model) in model.iter().enumerate() {
            let observed =
                if is_calibrated && has_nodes { &self.calibrated.observed[part] } else { chunk.observed[part] };
            for lane in 0..CHUNK {
                let (weight, observed, model): (f64, f64, _) =
                    (weights[lane].into(), observed[lane].into(), model[lane]);
                data.weights[place][part][lane] = weight;
                data.residuals[place][part][lane] =
                    if has_nodes { observed - weight * model } else { weight * (observed - model) };
            }
        }
        let origin = if self.products.differences { model } else { NOTHING };
        for (walker, function) in (1..).zip(basis) {
            self.predict(simd, (walker, chunk), origin, &mut function[place]);
        }
    }
}

impl<T: Real> Pass<'_, T> {
    #[inline(always)]
    fn multiply_slab<S: Simd>(
        &self,
        simd: S,
        (slab, products): (Range<usize>, Products),
        (state, basis): (&mut TermState<T>, &mut [Span]),
        sums: &mut [f64],
    ) {
        let (Aligned(reader), Aligned(data)) = &mut (Aligned(Reader::zeroed()), Aligned(Comparison::zeroed()));
        let (Aligned(calibrated), Aligned(predicted)) =
            &mut (Aligned(Calibrated::zeroed()), Aligned(Pair::<T>::zeroed()));
        let mut predictor = Predictor { pass: self, products, state, calibrated, predicted };
        sums.fill(0.0);
        for first in slab.clone().step_by(CHUNKS_IN_SPAN * CHUNK) {
            for (place, start) in (first..).step_by(CHUNK).take(CHUNKS_IN_SPAN).enumerate() {
                if start < slab.end {
                    predictor.fill(simd, (place, &reader.read(self.columns, start, slab.end)), data, basis);
                } else {
                    basis.iter_mut().for_each(|function| function[place] = Zeroable::zeroed());
                }
            }
            data.multiply(simd, basis, sums);
        }
    }

    /// Adds a piece of the rows to the lower triangle of `totals`.
    pub fn multiply(
        &self,
        team: Team,
        (piece, products): (&Range<usize>, Products),
        [spans, sums]: [&mut Buffer; 2],
        totals: &mut NormalEquations,
    ) -> Result<()> {
        let (size, slabs) = (totals.vector.len(), Vec::from_iter(self.slabs(piece)));
        let sums_len = (size + 1) * size;
        let together = (SUMS_BYTES / size_of::<f64>() / sums_len).max(team.threads).min(slabs.len());
        let sums = sums.take::<f64>(together * sums_len, team)?;
        let spans = spans.take::<Span>(team.threads * size, team)?;
        let mut scratch = Vec::from_iter(KeptState::for_team(team).into_iter().zip(spans.chunks_mut(size)));
        for slabs in slabs.chunks(together) {
            let tasks = slabs.iter().cloned().zip(sums.chunks_mut(sums_len));
            team.map_with(&mut scratch, tasks, |(kept, basis), (slab, sums)| {
                with_simd!(simd => self.multiply_slab(simd, (slab, products), (kept.get(), basis), sums))
            })?;
            sums.chunks(sums_len).take(slabs.len()).for_each(|sums| totals.add(sums));
        }
        Ok(())
    }
}
