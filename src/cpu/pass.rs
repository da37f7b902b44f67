//! The fused pass: looks up each term, shifts its phase, adds the terms, and hands the sum to the objective.

use std::ops::Range;

use bytemuck::Zeroable;

use super::calibrate::Calibrated;
use super::chunk::{Aligned, CHUNK, Chunk, Line, Lookup, Pair, Reader, fill_phasor, index, project, times, vectors};
use super::gather::{self, Cells};
use super::objective::ChunkObjective;
use super::radial;
use super::shaping::{self, Shaped};
use super::smearing::Sweeps;
use super::taps::{self, Taps, with_width};
use crate::error::Result;
use crate::numerics::{COEFFICIENTS, GroupEntry, MOST_PLAIN_TERMS, Step, Term, TermKind};
use crate::objective::Objective;
use crate::rows::Columns;
use crate::runtime::Team;
use crate::runtime::simd::*;

/// Walkers that share each chunk of data while it is in the cache.
const WALKERS_TOGETHER: usize = 8;

/// A step whose tables have been built.
pub(super) struct Pass<'a, T: Real> {
    pub step: &'a Step<'a>,
    pub objective: Objective<'a>,
    pub columns: &'a Columns<'a, T>,
    pub radials: &'a [[T; COEFFICIENTS]],
    pub grids: &'a [T],
}

/// One term on one chunk.
#[derive(Clone, Copy, Zeroable)]
#[repr(C)]
pub(super) struct TermState<T> {
    pub lookup: Lookup<T>,
    pub phasor: Pair<T>,
    pub gain: Line<T>,
    /// The rounding error of a long sum of terms.
    carry: Pair<T>,
    /// See [`seen_by`].
    pub tilted: Pair<f64>,
    pub shaped: Shaped<T>,
    pub sweeps: Sweeps,
    pub taps: [Taps<T>; 2],
}

/// A thread's [`TermState`], which takes too long to clear for each short slab.
pub(super) struct KeptState<T>(Option<Box<Aligned<TermState<T>>>>);

impl<T: Real> KeptState<T> {
    pub fn for_team(team: Team) -> Vec<Self> {
        (0..team.threads).map(|_| Self(None)).collect()
    }

    pub fn get(&mut self) -> &mut TermState<T> {
        &mut self.0.get_or_insert_with(bytemuck::zeroed_box).0
    }
}

/// The baselines that a term's table sees. With a w they are tilted, and kept in `tilted`.
#[inline(always)]
pub(super) fn seen_by<'a, S: Simd, T>(
    simd: S,
    term: &Term,
    chunk: &Chunk<'a, T>,
    tilted: &'a mut Pair<f64>,
) -> [&'a Line<f64>; 2] {
    let Some(w) = chunk.w else { return chunk.uv };
    for (axis, tilted) in tilted.iter_mut().enumerate() {
        for at in vectors::<S, f64>() {
            store(load(simd, w, at).mul_add(-term.tilt[axis], load(simd, chunk.uv[axis], at)), tilted, at);
        }
    }
    [&tilted[0], &tilted[1]]
}

impl<T: Real> Pass<'_, T> {
    /// Runs of whole chunks, each summed on its own. No thread count enters, so none changes a sum.
    pub fn slabs(&self, piece: &Range<usize>) -> impl Iterator<Item = Range<usize>> + Clone + use<T> {
        let shortest = if self.step.terms.len() > 1024 * self.step.walkers.len() { CHUNK } else { 1024 };
        let (len, end) = (piece.len().div_ceil(128).max(shortest).next_multiple_of(CHUNK), piece.end);
        piece.clone().step_by(len).map(move |start| start..end.min(start + len))
    }

    /// The step's walkers, in the sets that go through the rows together.
    pub fn sets(&self) -> impl Iterator<Item = Range<usize>> + use<T> {
        let walkers = self.step.walkers.len();
        (0..walkers).step_by(WALKERS_TOGETHER).map(move |first| first..walkers.min(first + WALKERS_TOGETHER))
    }

    pub fn has_nodes(&self) -> bool {
        matches!(self.objective, Objective::Quadratic)
    }

    /// Hands the prediction of the step's `walker`th walker to the objective, through any calibration.
    /// See [`ChunkObjective::apply_objective`].
    #[inline(always)]
    pub fn apply_objective<S: Simd, const COTANGENT: bool>(
        &self,
        simd: S,
        walker: usize,
        (chunk, calibrated): (&Chunk<'_, T>, &mut Calibrated<T>),
        model: &mut Pair<T>,
    ) -> S::f64s {
        let mut chunk = *chunk;
        if self.step.is_calibrated() {
            calibrated.apply(simd, (self.step, walker), (&chunk, self.has_nodes()), model);
            chunk.weight = &calibrated.weight;
            if self.has_nodes() {
                chunk.observed = calibrated.observed.each_ref();
            }
        }
        let walker = self.step.walkers.start + walker;
        ChunkObjective { objective: self.objective, columns: self.columns, chunk: &chunk, walker }
            .apply_objective::<S, COTANGENT>(simd, model)
    }

    /// How `term` differs in a row's group. The term must have entries.
    #[inline(always)]
    pub fn entry(&self, term: &Term, group: u32) -> &GroupEntry {
        &self.step.entries[term.entries as usize + group as usize - self.step.groups.start]
    }

    /// `scale` times one element of each row's [`GroupEntry::response`].
    #[inline(always)]
    pub fn respond<R: Real>(&self, term: &Term, chunk: &Chunk<'_, T>, element: usize, scale: f64, out: &mut Line<R>) {
        let response = |group| R::of(scale * self.entry(term, group).response[element]);
        if term.entries < 0 {
            out.fill(R::of(scale));
        } else if chunk.group[0] == chunk.group[CHUNK - 1] {
            out.fill(response(chunk.group[0]));
        } else {
            *out = chunk.group.map(response);
        }
    }

    /// Fills the gain and the phasor of a term's shift, which takes in its smearing, and its blur unless it has waves.
    #[inline(always)]
    pub fn shift<S: Simd, R: Real>(&self, simd: S, term: &Term, chunk: &Chunk<'_, T>, state: &mut TermState<R>) {
        self.respond(term, chunk, 0, term.gain, &mut state.gain);
        Self::turn(simd, term, chunk, state);
        if term.blur > 0.0 && term.has_waves == 0 {
            shaping::blur(simd, term, chunk.uv, &mut state.phasor);
        }
        if term.is_smeared() {
            state.sweeps.dim(simd, term, &mut state.phasor);
        }
    }

    #[inline(always)]
    fn turn<S: Simd, R: Real>(simd: S, term: &Term, chunk: &Chunk<'_, T>, state: &mut TermState<R>) {
        // Each power of i is a quarter of a turn.
        let (shift, uv, quarters) = (term.shift, chunk.uv, 0.25 * f64::from((term.w_power + term.mode) % 4));
        let Some(w) = chunk.w.or(chunk.lag.and(Some(&[0.0; CHUNK]))) else {
            if shift == [0.0; 2] && quarters == 0.0 {
                return state.phasor = [[R::of(1.0); CHUNK], [R::ZERO; CHUNK]];
            }
            return fill_phasor(
                simd,
                #[inline(always)]
                |at| load(simd, uv[0], at).mul_add(shift[0], load(simd, uv[1], at).mul_add(shift[1], quarters)),
                &mut state.phasor,
            );
        };
        let lag = chunk.lag.unwrap_or(&[0.0; CHUNK]);
        fill_phasor(
            simd,
            #[inline(always)]
            |at| {
                load(simd, w, at).mul_add(term.depth, project(simd, uv, shift, at) + (-load(simd, lag, at) + quarters))
            },
            &mut state.phasor,
        );
        for _ in 0..term.w_power {
            state.gain.iter_mut().zip(w).for_each(|(gain, w)| *gain *= R::of(w * term.w_scale));
        }
    }

    #[inline(always)]
    fn look_up_grid<S: Simd, const SLOPES: bool>(
        &self,
        simd: S,
        term: &Term,
        chunk: &Chunk<'_, T>,
        state: &mut TermState<T>,
    ) {
        let TermState { lookup, taps, tilted, .. } = state;
        taps::locate(simd, term, seen_by(simd, term, chunk, tilted), lookup);
        let (offset, stride) = (term.offset as usize, term.stride as usize);
        let mut starts = [0; CHUNK];
        for (row, start) in starts.iter_mut().enumerate() {
            *start = 2 * (offset + index(lookup.cell[0][row]) * stride + index(lookup.cell[1][row]));
        }
        if term.entries >= 0 {
            for (start, &group) in starts.iter_mut().zip(chunk.group) {
                *start += 2 * self.entry(term, group).offset as usize;
            }
        }
        let cells = Cells { reals: self.grids, starts: &starts, stride: 2 * stride };
        if term.kind == TermKind::Bilinear {
            return gather::bilinear(simd, &cells, &mut taps[0], lookup);
        }
        let window = &self.step.windows[term.window as usize];
        with_width!(T, window.width, WIDTH => {
            gather::through_window::<S, T, WIDTH, SLOPES>(simd, window, &cells, taps, lookup)
        });
    }

    /// Reads a term's table.
    #[inline(never)]
    pub fn look_up<S: Simd, const SLOPES: bool>(
        &self,
        simd: S,
        term: &Term,
        chunk: &Chunk<'_, T>,
        state: &mut TermState<T>,
    ) {
        simd.vectorize(
            #[inline(always)]
            || match term.kind {
                TermKind::Point => state.lookup.value[0].fill(T::of(1.0)),
                TermKind::Radial => {
                    let uv = seen_by(simd, term, chunk, &mut state.tilted);
                    if term.has_shaped_table() {
                        let out = (&mut state.lookup, &mut state.shaped);
                        shaping::look_up::<S, T, SLOPES>(simd, term, uv, self.radials, out)
                    } else {
                        radial::look_up::<S, T, SLOPES>(simd, term, uv, self.radials, &mut state.lookup)
                    }
                }
                TermKind::Grid | TermKind::Bilinear => self.look_up_grid::<S, SLOPES>(simd, term, chunk, state),
            },
        )
    }

    /// Fills all of `state` that a term's visibility is made of, and with `SLOPES` its derivatives, unless it has
    /// waves.
    #[inline(never)]
    pub fn evaluate<S: Simd, const SLOPES: bool>(
        &self,
        simd: S,
        term: &Term,
        chunk: &Chunk<'_, T>,
        state: &mut TermState<T>,
    ) {
        let mut moved = None;
        let chunk = &state.sweeps.sub_sample(simd, (self.step, term), chunk, &mut moved);
        if term.has_waves != 0 {
            return self.sum_waves(simd, term, chunk, state);
        }
        self.look_up::<S, SLOPES>(simd, term, chunk, state);
        simd.vectorize(
            #[inline(always)]
            || self.shift(simd, term, chunk, state),
        )
    }

    /// The model's visibilities. With `SLOPES`, `state` is left with the derivatives of the last term.
    #[inline(always)]
    pub fn predict<S: Simd, const SLOPES: bool>(
        &self,
        simd: S,
        terms: &[Term],
        chunk: &Chunk<'_, T>,
        state: &mut TermState<T>,
        model: &mut Pair<T>,
    ) {
        if terms.is_empty() {
            *model = Pair::<T>::zeroed();
        }
        let compensated = terms.len() > MOST_PLAIN_TERMS;
        if compensated {
            state.carry = Pair::<T>::zeroed();
        }
        for (count, term) in (1..).zip(terms) {
            if SLOPES && count == terms.len() {
                self.evaluate::<S, true>(simd, term, chunk, state);
            } else {
                self.evaluate::<S, false>(simd, term, chunk, state);
            }
            let complex = term.is_complex();
            for at in vectors::<S, T>() {
                let mut gain = load(simd, &state.gain, at);
                let mut shifted = [load(simd, &state.phasor[0], at), load(simd, &state.phasor[1], at)];
                if complex {
                    shifted = times(simd, shifted, &state.lookup.value, at);
                } else {
                    gain *= load(simd, &state.lookup.value[0], at);
                }
                for ((part, sum), carry) in shifted.into_iter().zip(model.iter_mut()).zip(&mut state.carry) {
                    if count == 1 {
                        store(part * gain, sum, at);
                    } else if compensated {
                        add_compensated(simd, [part, gain], sum, carry, at);
                    } else {
                        store(part.mul_add(gain, load(simd, sum, at)), sum, at);
                    }
                }
            }
        }
    }

    #[inline(always)]
    fn run_slab<S: Simd>(
        &self,
        simd: S,
        (slab, walkers): (Range<usize>, Range<usize>),
        state: &mut TermState<T>,
    ) -> [f64; WALKERS_TOGETHER] {
        let (Aligned(reader), Aligned(model)) = &mut (Aligned(Reader::zeroed()), Aligned(Pair::<T>::zeroed()));
        let Aligned(calibrated) = &mut Aligned(Calibrated::zeroed());
        let mut sums = [splat(simd, 0f64); WALKERS_TOGETHER];
        for start in slab.clone().step_by(CHUNK) {
            let chunk = reader.read(self.columns, start, slab.end);
            for (walker, sum) in walkers.clone().zip(&mut sums) {
                self.predict::<S, false>(simd, &self.step.terms[self.step.terms_of(walker)], &chunk, state, model);
                *sum += self.apply_objective::<S, false>(simd, walker, (&chunk, calibrated), model);
            }
        }
        each(
            #[inline(always)]
            |walker| sums[walker].reduce_sum(),
        )
    }

    /// Adds a piece of the rows to the value of each of the step's walkers.
    pub fn run(&self, team: Team, piece: &Range<usize>, values: &mut [f64]) -> Result<()> {
        let tasks = self.slabs(piece).flat_map(|slab| self.sets().map(move |set| (slab.clone(), set)));
        let run = |kept: &mut KeptState<T>, task: (_, Range<usize>)| {
            (task.1.clone(), with_simd!(simd => self.run_slab(simd, task, kept.get())))
        };
        for (set, sums) in team.map_with(&mut KeptState::for_team(team), tasks, run)? {
            values[set].iter_mut().zip(sums).for_each(|(value, sum)| *value += sum);
        }
        Ok(())
    }
}
