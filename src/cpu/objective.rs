//! Where a chunk's prediction meets the objective.

use std::ops::Range;

use super::chunk::{CHUNK, Chunk, Pair, vectors};
use crate::objective::{self, Cotangent, Objective, RowTarget};
use crate::rows::Columns;
use crate::runtime::simd::*;

/// One walker of a call, on one chunk of its rows.
#[derive(Clone, Copy)]
pub(super) struct ChunkObjective<'a, T: Real> {
    pub objective: Objective<'a>,
    pub columns: &'a Columns<'a, T>,
    pub chunk: &'a Chunk<'a, T>,
    pub walker: usize,
}

impl<T: Real> ChunkObjective<'_, T> {
    /// Returns the chunk's value in lanes. With `COTANGENT`, replaces `model` by the derivatives of that by it.
    #[inline(always)]
    pub fn apply_objective<S: Simd, const COTANGENT: bool>(self, simd: S, model: &mut Pair<T>) -> S::f64s {
        let value = match self.objective {
            Objective::Chi2 => return self.compare::<S, COTANGENT, false>(simd, model),
            Objective::Quadratic => return self.compare::<S, COTANGENT, true>(simd, model),
            Objective::Projection(cotangent) => self.project(cotangent, model),
            Objective::Sample(target) => self.write(target, model),
            Objective::Sums(_) => unreachable!("sums have a pass of their own"),
            Objective::Residuals(target) => {
                self.compare::<S, true, false>(simd, model);
                self.write(target, model)
            }
        };
        S::f64s::from_fn(simd, |lane| if lane == 0 { value } else { 0.0 })
    }

    #[inline(always)]
    fn compare<S: Simd, const COTANGENT: bool, const NODES: bool>(self, simd: S, model: &mut Pair<T>) -> S::f64s {
        let (chunk, mut sum) = (self.chunk, splat(simd, 0f64));
        for at in vectors::<S, T>() {
            let predicted = [load(simd, &model[0], at), load(simd, &model[1], at)];
            let observed = [load(simd, chunk.observed[0], at), load(simd, chunk.observed[1], at)];
            let weight = load(simd, chunk.weight, at);
            let (terms, [re, im]) = if NODES {
                objective::quadratic::<S, T>(predicted, observed, weight)
            } else {
                objective::chi2::<S, T>(predicted, observed, weight)
            };
            sum += T::widen_sum::<S>(terms);
            if COTANGENT {
                store(re, &mut model[0], at);
                store(im, &mut model[1], at);
            }
        }
        sum
    }

    fn rows(self) -> Range<usize> {
        self.chunk.start..self.chunk.start + self.chunk.len
    }

    fn project(self, cotangent: Cotangent<'_>, [re, im]: &mut Pair<T>) -> f64 {
        let mut sum = 0.0;
        for (lane, row) in self.rows().enumerate() {
            let given = cotangent.at::<T>(self.walker, self.columns.origin_of(row));
            sum += (given[0] * re[lane] + given[1] * im[lane]).into();
            [re[lane], im[lane]] = given;
        }
        [re, im].into_iter().for_each(|line| line[self.chunk.len..].fill(T::ZERO));
        sum
    }

    /// Returns 0, or NaN if a value is not finite.
    fn write(self, target: RowTarget<'_>, [re, im]: &Pair<T>) -> f64 {
        let mut check = T::ZERO;
        for (row, (&re, &im)) in self.rows().zip(re.iter().zip(im)) {
            target.prefetch(self.walker, self.columns.origin_of(row + CHUNK));
            target.store(self.walker, self.columns.origin_of(row), [re.into(), im.into()]);
            check += re * T::ZERO + im * T::ZERO;
        }
        check.into()
    }
}
