//! A calibration, between the prediction and the objective.

use std::f64::consts::TAU;

use bytemuck::Zeroable;

use super::chunk::{CHUNK, Chunk, Line, Pair, fill_phasor, times, vectors};
use crate::numerics::{DatasetEntry, Step};
use crate::runtime::simd::*;

/// One walker's calibration on one chunk.
#[derive(Clone, Copy, Zeroable)]
#[repr(C)]
pub(super) struct Calibrated<T> {
    phasor: Pair<T>,
    gain: Line<T>,
    /// The chunk's weights, scaled.
    pub weight: Line<T>,
    /// The observations of nodes, which hold the weights and so are scaled too.
    pub observed: Pair<T>,
    /// The prediction with its phase turned, before the gain.
    turned: Pair<T>,
}

/// The runs of a chunk's lanes that share a group, each with its dataset.
#[inline(always)]
fn runs<T>(step: &Step<'_>, chunk: &Chunk<'_, T>) -> impl Iterator<Item = (std::ops::Range<usize>, usize)> {
    let mut start = 0;
    std::iter::from_fn(move || {
        let group = *chunk.group.get(start)?;
        let end =
            if group == chunk.group[CHUNK - 1] { CHUNK } else { chunk.group.partition_point(|&other| other <= group) };
        Some((std::mem::replace(&mut start, end)..end, step.datasets[group as usize - step.groups.start] as usize))
    })
}

impl<T: Real> Calibrated<T> {
    /// Multiplies `model` by the gain and phasor of each row's dataset, and scales the weights.
    #[inline(never)]
    pub fn apply<S: Simd>(
        &mut self,
        simd: S,
        (step, walker): (&Step<'_>, usize),
        (chunk, has_nodes): (&Chunk<'_, T>, bool),
        model: &mut Pair<T>,
    ) {
        simd.vectorize(
            #[inline(always)]
            || {
                let (entries, mut turns) = (step.calibration_of(walker), [0.0; CHUNK]);
                for (lanes, dataset) in runs(step, chunk) {
                    let DatasetEntry { gain, shift, weight_scale } = entries[dataset];
                    self.gain[lanes.clone()].fill(T::of(gain));
                    for (scaled, observed) in self.observed.iter_mut().zip(chunk.observed).filter(|_| has_nodes) {
                        lanes.clone().for_each(|lane| scaled[lane] = observed[lane] * T::of(weight_scale));
                    }
                    for lane in lanes {
                        turns[lane] = chunk.uv[0][lane] * shift[0] + chunk.uv[1][lane] * shift[1];
                        self.weight[lane] = chunk.weight[lane] * T::of(weight_scale);
                    }
                }
                fill_phasor(
                    simd,
                    #[inline(always)]
                    |at| load(simd, &turns, at),
                    &mut self.phasor,
                );
                for at in vectors::<S, T>() {
                    let turned = times(simd, [load(simd, &model[0], at), load(simd, &model[1], at)], &self.phasor, at);
                    for (part, turned) in turned.into_iter().enumerate() {
                        store(turned, &mut self.turned[part], at);
                        store(turned * load(simd, &self.gain, at), &mut model[part], at);
                    }
                }
            },
        )
    }

    /// Adds the derivatives by each dataset's entry to `sums`, and takes `cotangent` back to before the calibration.
    #[inline(never)]
    pub fn pull_back<S: Simd>(
        &self,
        simd: S,
        (step, walker): (&Step<'_>, usize),
        (chunk, has_nodes): (&Chunk<'_, T>, bool),
        cotangent: &mut Pair<T>,
        sums: &mut [[f64; 4]],
    ) {
        simd.vectorize(
            #[inline(always)]
            || {
                // The derivatives by the gain, by the phase over the gain, and twice that by the weight's logarithm.
                let mut slopes = [[T::ZERO; CHUNK]; 3];
                for at in vectors::<S, T>() {
                    let (conjugate, gain) =
                        ([load(simd, &cotangent[0], at), -load(simd, &cotangent[1], at)], load(simd, &self.gain, at));
                    let [by_gain, quadrature] = times(simd, conjugate, &self.turned, at);
                    let with_data = if has_nodes {
                        let [re, im] = each(
                            #[inline(always)]
                            |part| load(simd, &self.observed[part], at) * load(simd, &self.turned[part], at),
                        );
                        (re + im) * (gain + gain)
                    } else {
                        conjugate[0] * load(simd, chunk.observed[0], at)
                            - conjugate[1] * load(simd, chunk.observed[1], at)
                    };
                    for (slope, line) in [by_gain, -quadrature, by_gain * gain - with_data].into_iter().zip(&mut slopes)
                    {
                        store(slope, line, at);
                    }
                    let [re, im] = times(simd, conjugate, &self.phasor, at);
                    store(re * gain, &mut cotangent[0], at);
                    store(-im * gain, &mut cotangent[1], at);
                }
                for (lanes, dataset) in runs(step, chunk) {
                    let DatasetEntry { gain, weight_scale, .. } = step.calibration_of(walker)[dataset];
                    let mut run = [0.0; 4];
                    for lane in lanes {
                        let [by_gain, by_phase, by_weight]: [f64; 3] = each(|slope| slopes[slope][lane].into());
                        let parts = [by_gain, by_phase * chunk.uv[0][lane], by_phase * chunk.uv[1][lane], by_weight];
                        run = each(|field| run[field] + parts[field]);
                    }
                    let factors = [1.0, TAU * gain, TAU * gain, 0.5 / weight_scale];
                    sums[dataset] = each(|field| sums[dataset][field] + factors[field] * run[field]);
                }
            },
        )
    }
}
