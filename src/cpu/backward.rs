//! The fused pass with derivatives: the objective, its slopes by each term's fields, and the adjoints of radial tables.

use std::f64::consts::TAU;
use std::ops::Range;

use bytemuck::Zeroable;

use super::chunk::{Aligned, CHUNK, Chunk, Line, Pair, Reader, vectors};
use super::pass::{Pass, TermState, times};
use super::radial::Moments;
use crate::error::Result;
use crate::numerics::{COEFFICIENTS, SUMS, Step, Term, TermKind, sum};
use crate::runtime::simd::*;
use crate::runtime::{Team, try_filled};

/// The derivatives of a step's objective, summed over the rows so far.
pub(super) struct Totals {
    pub terms: Vec<[f64; SUMS]>,
    pub moments: Vec<[f64; COEFFICIENTS]>,
}

impl Totals {
    pub fn new(step: &Step<'_>) -> Result<Self> {
        Ok(Self {
            terms: try_filled([0.0; SUMS], step.terms.len())?,
            moments: try_filled([0.0; COEFFICIENTS], step.intervals())?,
        })
    }
}

/// conj(cotangent) × phasor: times a change in a table's value, its real part is the objective's for unit gain.
#[inline(always)]
pub(super) fn sensitivity<S: Simd, T: Real>(
    simd: S,
    cotangent: &Pair<T>,
    phasor: &Pair<T>,
    at: usize,
) -> [Vector<S, T>; 2] {
    times(simd, [load(simd, &cotangent[0], at), -load(simd, &cotangent[1], at)], phasor, at)
}

#[inline(always)]
fn dot<S: Simd, T: Real>(simd: S, a: &Line<T>, b: &Line<T>) -> f64 {
    let mut sum = splat(simd, T::ZERO);
    for at in vectors::<S, T>() {
        sum = load(simd, a, at).mul_add(load(simd, b, at), sum);
    }
    sum.reduce_sum().into()
}

fn add_to<const N: usize>(totals: &mut [f64; N], parts: [f64; N]) {
    totals.iter_mut().zip(parts).for_each(|(total, part)| *total += part);
}

impl<T: Real> Pass<'_, T> {
    /// Adds one chunk's share of the derivatives by a term's fields, and by its table if that is radial.
    #[inline(always)]
    fn backpropagate<S: Simd>(
        &self,
        simd: S,
        term: &Term,
        (chunk, cotangent): (&Chunk<'_, T>, &Pair<T>),
        state: &mut TermState<T>,
        (sums, moments): (&mut [f64; SUMS], &mut Moments),
    ) {
        // The window's weights are no longer needed, so their lines serve as scratch.
        let TermState { lookup, phasor, gain, taps: [[[by_gain, by_value, response, ..], _], _], .. } = state;
        let complex = term.reads_grid();
        let mut unweighted = splat(simd, T::ZERO);
        // The derivatives by the phase, by x and by y, each times u and times v.
        let mut by_coordinate = [[unweighted; 2]; 3];
        for at in vectors::<S, T>() {
            let (gain, factor) = (load(simd, gain, at), sensitivity(simd, cotangent, phasor, at));
            let mut products = [factor; 3];
            for (product, pair) in products.iter_mut().zip([&lookup.value, &lookup.slope[0], &lookup.slope[1]]) {
                let real = load(simd, &pair[0], at);
                *product = if complex { times(simd, factor, pair, at) } else { [factor[0] * real, factor[1] * real] };
            }
            unweighted += products[0][0];
            store(products[0][0], by_gain, at);
            store(factor[0] * gain, by_value, at);
            for (axis, coordinate) in chunk.uv.into_iter().enumerate() {
                let scaled = T::narrow::<S>(
                    #[inline(always)]
                    |lane| load(simd, coordinate, at + lane),
                ) * gain;
                for (sums, slope) in by_coordinate.iter_mut().zip([products[0][1], products[1][0], products[2][0]]) {
                    sums[axis] = slope.mul_add(scaled, sums[axis]);
                }
            }
        }
        for axis in 0..2 {
            sums[sum::SHIFT + axis] -= TAU * by_coordinate[0][axis].reduce_sum().into();
            if term.kind != TermKind::Point {
                sums[sum::MAP + axis] += by_coordinate[1][axis].reduce_sum().into();
                sums[sum::MAP + 2 + axis] += by_coordinate[2][axis].reduce_sum().into();
            }
        }
        if term.entries < 0 {
            sums[sum::GAIN] += unweighted.reduce_sum().into();
        } else {
            // The first four sums are in the order of a group's response.
            for (element, sum) in sums.iter_mut().enumerate().take(4) {
                self.respond(term, chunk, element, if element == sum::GAIN { 1.0 } else { term.gain }, response);
                *sum += dot(simd, by_gain, response);
            }
        }
        if term.kind == TermKind::Radial && term.has_adjoint != 0 {
            moments.add(simd, term, lookup, by_value);
        }
    }

    #[inline(always)]
    fn run_slab_backward<S: Simd>(
        &self,
        simd: S,
        slab: Range<usize>,
        walker: usize,
        kept: &mut [Pair<T>],
    ) -> (f64, Vec<[f64; SUMS]>, Moments) {
        let (Aligned(reader), Aligned(state), Aligned(cotangent)) =
            &mut (Aligned(Reader::zeroed()), Aligned(TermState::zeroed()), Aligned(Pair::<T>::zeroed()));
        let terms = if self.step.is_blank() { &[] } else { &self.step.terms[self.step.terms_of(walker)] };
        let (mut sums, mut moments) = (vec![[0.0; SUMS]; terms.len()], Moments::new(self.step.intervals()));
        let mut value = splat(simd, 0f64);
        for (count, start) in slab.clone().step_by(CHUNK).enumerate() {
            let chunk = reader.read(self.columns, start, slab.end);
            self.predict::<S, true>(simd, terms, &chunk, state, cotangent);
            value += self.meeting(walker, &chunk).meet::<S, true>(simd, cotangent);
            for (done, (term, sums)) in terms.iter().zip(&mut sums).rev().enumerate() {
                if done > 0 {
                    self.evaluate::<S, true>(simd, term, &chunk, state);
                }
                self.backpropagate(simd, term, (&chunk, cotangent), state, (sums, &mut moments));
            }
            if let Some(kept) = kept.get_mut(count) {
                *kept = *cotangent;
            }
        }
        (value.reduce_sum(), sums, moments)
    }

    /// Adds a piece of the rows to `values` and `totals`. Unless it is empty, `cotangents` gets every walker's chunks.
    pub fn run_backward(
        &self,
        team: Team,
        piece: &Range<usize>,
        mut cotangents: &mut [Pair<T>],
        values: &mut [f64],
        totals: &mut Totals,
    ) -> Result<()> {
        let tasks = (0..self.step.walkers.len()).flat_map(|walker| self.slabs(piece).map(move |slab| (walker, slab)));
        let tasks = tasks.map(|(walker, slab)| {
            (walker, cotangents.split_off_mut(..slab.len().div_ceil(CHUNK)).unwrap_or_default(), slab)
        });
        let results = team.map(tasks, |(walker, kept, slab)| {
            let (value, sums, moments) = with_simd!(simd => self.run_slab_backward(simd, slab, walker, kept));
            (walker, value, sums, moments.touched)
        })?;
        for (walker, part, sums, moments) in results {
            values[walker] += part;
            totals.terms[self.step.terms_of(walker)].iter_mut().zip(sums).for_each(|(total, sums)| add_to(total, sums));
            moments.into_iter().for_each(|(interval, moments)| add_to(&mut totals.moments[interval], moments));
        }
        Ok(())
    }
}
