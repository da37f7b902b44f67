//! Terms on rows that are means over a band and a time. See [`Smear`](crate::instrument::Smear) for the words.

use std::f64::consts::PI;

use bytemuck::Zeroable;

use super::chunk::{CHUNK, Chunk, Line, Pair, fill_phasor};
use crate::instrument::dot;
use crate::numerics::{Step, Term};
use crate::runtime::simd::*;

/// What all the smeared terms of one chunk share.
#[derive(Clone, Copy, Zeroable)]
#[repr(C)]
pub(super) struct Sweeps {
    /// The u, v and w of the sweep along each axis.
    baselines: [[Line<f64>; 3]; 2],
    /// The turns that each sweep takes the phase of its centre through.
    lags: [Line<f64>; 2],
    loss: Line<f64>,
    /// The derivatives of the logarithm of the last term's dimming, as the term moves east and north.
    pub slopes: Pair<f64>,
    /// One more than the first row of the chunk that this is for, and padding.
    chunk: [usize; 8],
}

/// The u, v, w and lag of a sub-sample.
pub(super) type Moved = [Line<f64>; 4];

impl Sweeps {
    #[inline(always)]
    fn fill<T>(&mut self, step: &Step<'_>, chunk: &Chunk<'_, T>) {
        for row in 0..CHUNK {
            let smear = &step.smears[(chunk.setup[row] as usize).min(step.smears.len() - 1)];
            let baseline = [chunk.uv[0][row], chunk.uv[1][row], chunk.w.map_or(0.0, |w| w[row])];
            let sweeps = smear.sweeps(baseline, step.frequencies[chunk.group[row] as usize - step.groups.start]);
            self.loss[row] = 1.0;
            for (axis, sweep) in sweeps.into_iter().enumerate() {
                self.baselines[axis].iter_mut().zip(sweep).for_each(|(line, length)| line[row] = length);
                self.lags[axis][row] = dot(sweep, smear.centres[axis]);
                self.loss[row] *= smear.loss(axis, sweep);
            }
        }
        self.chunk[0] = chunk.start + 1;
    }

    /// The chunk as `term` sees it, whose baselines are then in `moved`.
    #[inline(always)]
    pub fn sub_sample<'a, S: Simd, T: Copy>(
        &mut self,
        simd: S,
        (step, term): (&Step<'_>, &Term),
        chunk: &Chunk<'a, T>,
        moved: &'a mut Option<Moved>,
    ) -> Chunk<'a, T> {
        if term.is_smeared() { self.move_chunk(simd, (step, term), chunk, moved) } else { *chunk }
    }

    #[inline(never)]
    fn move_chunk<'a, S: Simd, T: Copy>(
        &mut self,
        simd: S,
        (step, term): (&Step<'_>, &Term),
        chunk: &Chunk<'a, T>,
        moved: &'a mut Option<Moved>,
    ) -> Chunk<'a, T> {
        simd.vectorize(
            #[inline(always)]
            || {
                if self.chunk[0] != chunk.start + 1 {
                    self.fill(step, chunk);
                }
                if term.sub_sample == [0.0; 2] {
                    return *chunk;
                }
                let moved = moved.insert([*chunk.uv[0], *chunk.uv[1], *chunk.w.unwrap_or(&[0.0; CHUNK]), [0.0; CHUNK]]);
                for (axis, part) in term.sub_sample.into_iter().enumerate() {
                    for (line, sweep) in moved.iter_mut().zip(self.baselines[axis].iter().chain([&self.lags[axis]])) {
                        line.iter_mut().zip(sweep).for_each(|(length, sweep)| *length += part * sweep);
                    }
                }
                let [u, v, w, lag] = &*moved;
                Chunk { uv: [u, v], w: chunk.w.and(Some(w)), lag: Some(lag), ..*chunk }
            },
        )
    }

    /// Multiplies a smeared term's phasor by its share and its dimming, and leaves the slopes of that.
    #[inline(never)]
    pub fn dim<S: Simd, T: Real>(&mut self, simd: S, term: &Term, phasor: &mut Pair<T>) {
        simd.vectorize(
            #[inline(always)]
            || {
                let mut factors = self.loss.map(|loss| loss * term.share);
                self.slopes = [[0.0; CHUNK]; 2];
                for axis in (0..2).filter(|&axis| term.is_dimmed[axis] != 0) {
                    let ([u, v, w], lag, mut half) = (&self.baselines[axis], &self.lags[axis], [[0.0; CHUNK]; 2]);
                    let turns: Line<f64> = each(
                        #[inline(always)]
                        |row| u[row] * term.shift[0] + v[row] * term.shift[1] + w[row] * term.depth - lag[row],
                    );
                    fill_phasor(
                        simd,
                        #[inline(always)]
                        |at| load(simd, &turns, at) * 0.5,
                        &mut half,
                    );
                    for row in 0..CHUNK {
                        // The slope is divided by the sine, which must therefore not be 0.
                        let (angle, cos, sin) = (PI * turns[row], half[0][row], half[1][row] + 1e-25);
                        let is_small = angle.abs() < 1e-3;
                        factors[row] *= if is_small { 1.0 - angle * angle / 6.0 } else { sin / angle };
                        let slope = PI * if is_small { -angle / 3.0 } else { (angle * cos - sin) / (angle * sin) };
                        self.slopes[0][row] += slope * (u[row] - w[row] * term.tilt[0]);
                        self.slopes[1][row] += slope * (v[row] - w[row] * term.tilt[1]);
                    }
                }
                for part in phasor {
                    part.iter_mut().zip(factors).for_each(|(part, factor)| *part *= T::of(factor));
                }
            },
        )
    }
}
