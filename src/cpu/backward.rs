//! The fused pass with derivatives: the objective, its slopes by each term's fields, and the adjoints of radial tables.

use std::f64::consts::TAU;
use std::ops::Range;

use bytemuck::Zeroable;

use super::calibrate::Calibrated;
use super::chunk::{Aligned, CHUNK, Chunk, Pair, Reader, dot, times, vectors};
use super::pass::{KeptState, Pass, TermState, seen_by};
use super::radial::Moments;
use super::shaping;
use crate::error::Result;
use crate::instrument::Facet;
use crate::numerics::{COEFFICIENTS, SUMS, Step, Term, TermKind, sum};
use crate::runtime::simd::*;
use crate::runtime::{Team, try_filled};

/// The derivatives of a step's objective, summed over the rows so far.
pub(super) struct Totals {
    pub terms: Vec<[f64; SUMS]>,
    pub moments: Vec<[f64; COEFFICIENTS]>,
    pub calibrations: Vec<[f64; 4]>,
}

impl Totals {
    pub fn new(step: &Step<'_>) -> Result<Self> {
        Ok(Self {
            terms: try_filled([0.0; SUMS], step.terms.len())?,
            moments: try_filled([0.0; COEFFICIENTS], step.intervals())?,
            calibrations: try_filled([0.0; 4], step.calibrations.len())?,
        })
    }
}

/// One walker's share of the [`Totals`], on one slab.
struct Part {
    value: f64,
    terms: Vec<[f64; SUMS]>,
    moments: Vec<(usize, [f64; COEFFICIENTS])>,
    calibration: Vec<[f64; 4]>,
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
        let TermState {
            lookup,
            phasor,
            gain,
            tilted,
            shaped,
            sweeps,
            taps: [[[by_gain, by_value, response, by_x, by_y, ..], _], _],
            ..
        } = state;
        // The phase changes with the place by the tilted baseline too.
        let uv = seen_by(simd, term, chunk, tilted);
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
            if chunk.w.is_some() {
                store(products[1][0] * gain, by_x, at);
                store(products[2][0] * gain, by_y, at);
            }
            for (axis, coordinate) in uv.into_iter().enumerate() {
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
        if term.is_dimmed != [0; 2] {
            for (sum, slopes) in sums[sum::SHIFT..].iter_mut().zip(&sweeps.slopes) {
                *sum += (0..CHUNK).map(|row| (by_gain[row] * gain[row]).into() * slopes[row]).sum::<f64>();
            }
        }
        // The derivatives by h, which is a third coordinate of a table.
        let mut by_height = None;
        if term.is_shaped() {
            by_height = shaping::add_sums(simd, term, [chunk.uv, uv], [by_gain, gain, by_value], shaped, sums);
        }
        if let Some(w) = chunk.w.filter(|_| term.kind != TermKind::Point) {
            // Moving the term changes its tilt, and with that the baseline that its table sees.
            let (w, map) = (w.map(T::of), term.map);
            let [x, y] = [dot(simd, by_x, &w), dot(simd, by_y, &w)];
            let h = by_height.map_or(0.0, |by_height| dot(simd, &by_height, &w));
            let by_tilt = [0, 1].map(|axis| -(map[axis] * x + map[2 + axis] * y + term.height[axis] * h));
            let by_place = Facet { depth: term.depth, tilt: term.tilt }.tilt_change(by_tilt);
            (0..2).for_each(|axis| sums[sum::SHIFT + axis] += by_place[axis]);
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
            if term.has_shaped_table() {
                shaping::add_moments(simd, term, (lookup, shaped), by_value, moments);
            } else {
                moments.add(simd, term.offset as usize, lookup, by_value);
            }
        }
    }

    /// As [`Pass::backpropagate`], for each wave of a term. A wave stays where it is on the sky as the term moves.
    #[inline(never)]
    fn backpropagate_waves<S: Simd>(
        &self,
        simd: S,
        term: &Term,
        (chunk, cotangent): (&Chunk<'_, T>, &Pair<T>),
        state: &mut TermState<T>,
        (sums, moments): (&mut [f64; SUMS], &mut Moments),
    ) {
        let mut shifted = None;
        simd.vectorize(
            #[inline(always)]
            || {
                self.for_each_wave(
                    simd,
                    term,
                    chunk,
                    #[inline(always)]
                    |seen, factor| {
                        if shifted.is_none() {
                            self.shift(simd, term, chunk, state);
                        }
                        let phasor = shifted.get_or_insert(state.phasor);
                        for at in vectors::<S, T>() {
                            let [re, im] =
                                times(simd, [load(simd, &phasor[0], at), load(simd, &phasor[1], at)], factor, at);
                            store(re, &mut state.phasor[0], at);
                            store(im, &mut state.phasor[1], at);
                        }
                        self.look_up::<S, true>(simd, term, seen, state);
                        self.backpropagate(simd, term, (seen, cotangent), state, (sums, moments));
                    },
                )
            },
        )
    }

    #[inline(always)]
    fn run_slab_backward<S: Simd>(
        &self,
        simd: S,
        (slab, walker): (Range<usize>, usize),
        kept: &mut [Pair<T>],
        state: &mut TermState<T>,
    ) -> Result<Part> {
        let (Aligned(reader), Aligned(cotangent)) = &mut (Aligned(Reader::zeroed()), Aligned(Pair::<T>::zeroed()));
        let terms = if self.step.is_blank() { &[] } else { &self.step.terms[self.step.terms_of(walker)] };
        let (mut sums, mut moments) = (vec![[0.0; SUMS]; terms.len()], Moments::new(self.step.intervals()));
        let Aligned(calibrated) = &mut Aligned(Calibrated::zeroed());
        let mut calibration = try_filled([0.0; 4], self.step.dataset_count())?;
        let mut value = splat(simd, 0f64);
        for (count, start) in slab.clone().step_by(CHUNK).enumerate() {
            let chunk = reader.read(self.columns, start, slab.end);
            self.predict::<S, true>(simd, terms, &chunk, state, cotangent);
            value += self.apply_objective::<S, true>(simd, walker, (&chunk, calibrated), cotangent);
            if self.step.is_calibrated() {
                calibrated.pull_back(
                    simd,
                    (self.step, walker),
                    (&chunk, self.has_nodes()),
                    cotangent,
                    &mut calibration,
                );
            }
            for (done, (term, sums)) in terms.iter().zip(&mut sums).rev().enumerate() {
                let mut moved = None;
                let seen = &state.sweeps.sub_sample(simd, (self.step, term), &chunk, &mut moved);
                if term.has_waves != 0 {
                    self.backpropagate_waves(simd, term, (seen, cotangent), state, (sums, &mut moments));
                    continue;
                }
                if done > 0 {
                    self.evaluate::<S, true>(simd, term, &chunk, state);
                }
                self.backpropagate(simd, term, (seen, cotangent), state, (sums, &mut moments));
            }
            if let Some(kept) = kept.get_mut(count) {
                *kept = *cotangent;
            }
        }
        Ok(Part { value: value.reduce_sum(), terms: sums, moments: moments.touched, calibration })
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
        let parts = team.map_with(&mut KeptState::for_team(team), tasks, |state, (walker, kept, slab)| {
            (walker, with_simd!(simd => self.run_slab_backward(simd, (slab, walker), kept, state.get())))
        })?;
        for (walker, part) in parts {
            let part = part?;
            values[walker] += part.value;
            totals.terms[self.step.terms_of(walker)]
                .iter_mut()
                .zip(part.terms)
                .for_each(|(total, sums)| add_to(total, sums));
            part.moments.into_iter().for_each(|(interval, moments)| add_to(&mut totals.moments[interval], moments));
            let calibration = &mut totals.calibrations[walker * part.calibration.len()..];
            calibration.iter_mut().zip(part.calibration).for_each(|(total, sums)| add_to(total, sums));
        }
        Ok(())
    }
}
