//! The fused pass: looks up each term, shifts its phase, adds the terms, subtracts the data and sums.

use std::ops::Range;

use bytemuck::Zeroable;

use super::chunk::{ABREAST, Aligned, CHUNK, Chunk, Line, Lookup, Pair, Reader, groups, index, project, vectors};
use super::gather::{self, Cells};
use super::radial;
use super::taps::{self, Taps, with_width};
use crate::numerics::{Baselines, ChannelEntry, MOST_PLAIN_TERMS, Samples, Step, TERMS, Term, TermKind};
use crate::runtime::Team;
use crate::runtime::simd::*;

/// Walkers that share each chunk of data while it is in the cache.
const WALKERS_TOGETHER: usize = 8;

/// A step whose tables have been built.
pub(super) struct Pass<'a, T: Real> {
    pub step: &'a Step<'a>,
    pub rows: &'a Baselines<'a, T>,
    pub radials: &'a [[T; TERMS]],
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
    pub taps: [Taps<T>; 2],
}

/// Runs of whole chunks, each summed on its own. They depend on the rows alone, so no sum depends on the threads.
pub(super) fn slabs(rows: &Range<usize>) -> impl Iterator<Item = Range<usize>> + Clone + use<> {
    let (len, end) = (rows.len().div_ceil(128).max(1024).next_multiple_of(CHUNK), rows.end);
    rows.clone().step_by(len).map(move |start| start..end.min(start + len))
}

pub(super) fn is_complex(term: &Term) -> bool {
    matches!(term.kind, TermKind::Grid | TermKind::Bilinear)
}

/// The complex product of a vector with the vector of `other` at `at`.
#[inline(always)]
pub(super) fn times<S: Simd, T: Real>(
    simd: S,
    [re, im]: [Lanes<S, T>; 2],
    other: &Pair<T>,
    at: usize,
) -> [Lanes<S, T>; 2] {
    let (a, b) = (load(simd, &other[0], at), load(simd, &other[1], at));
    [re.mul_sub(a, im * b), re.mul_add(b, im * a)]
}

impl<T: Real> Pass<'_, T> {
    /// How `term` differs at a row's frequency. The term must have channel entries.
    #[inline(always)]
    pub fn entry(&self, term: &Term, channel: u32) -> &ChannelEntry {
        &self.step.channels[term.channels as usize + channel as usize - self.step.first_channel]
    }

    /// `scale` times one element of each row's [`ChannelEntry::response`].
    #[inline(always)]
    pub fn respond<R: Real>(&self, term: &Term, chunk: &Chunk<'_, T>, element: usize, scale: f64, out: &mut Line<R>) {
        let response = |channel| R::of(scale * self.entry(term, channel).response[element]);
        if term.channels < 0 {
            out.fill(R::of(scale));
        } else if chunk.channel[0] == chunk.channel[CHUNK - 1] {
            out.fill(response(chunk.channel[0]));
        } else {
            *out = chunk.channel.map(response);
        }
    }

    /// Fills the gain and the phasor of a term's shift.
    #[inline(always)]
    pub fn shift<S: Simd, R: Real>(&self, simd: S, term: &Term, chunk: &Chunk<'_, T>, state: &mut TermState<R>) {
        self.respond(term, chunk, 0, term.gain, &mut state.gain);
        let (shift, uv) = (term.shift, chunk.uv);
        if shift == [0.0; 2] {
            state.phasor = [[R::of(1.0); CHUNK], [R::ZERO; CHUNK]];
            return;
        }
        for group in groups::<S, R>() {
            let mut turns = [splat(simd, R::ZERO); ABREAST];
            for (turns, at) in turns.iter_mut().zip(group) {
                *turns = R::narrow::<S>(
                    #[inline(always)]
                    |lane| reduce_turns::<S>(project(simd, uv, shift, at + lane)),
                );
            }
            let [sin, cos] = sin_cos_turns::<S, R, ABREAST>(simd, turns);
            for (k, at) in group.into_iter().enumerate() {
                store(cos[k], &mut state.phasor[0], at);
                store(sin[k], &mut state.phasor[1], at);
            }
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
        let TermState { lookup, taps, .. } = state;
        taps::locate(simd, term, chunk.uv, lookup);
        let (offset, stride) = (term.offset as usize, term.stride as usize);
        let mut starts = [0; CHUNK];
        for (row, start) in starts.iter_mut().enumerate() {
            *start = 2 * (offset + index(lookup.cell[0][row]) * stride + index(lookup.cell[1][row]));
        }
        if term.channels >= 0 {
            for (start, &channel) in starts.iter_mut().zip(chunk.channel) {
                *start += 2 * self.entry(term, channel).offset as usize;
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

    /// Fills all of `state` that a term's visibility, and with `SLOPES` its derivatives, are made of.
    #[inline(never)]
    pub fn evaluate<S: Simd, const SLOPES: bool>(
        &self,
        simd: S,
        term: &Term,
        chunk: &Chunk<'_, T>,
        state: &mut TermState<T>,
    ) {
        simd.vectorize(
            #[inline(always)]
            || {
                match term.kind {
                    TermKind::Point => state.lookup.value[0].fill(T::of(1.0)),
                    TermKind::Radial => {
                        radial::look_up::<S, T, SLOPES>(simd, term, chunk.uv, self.radials, &mut state.lookup)
                    }
                    TermKind::Grid | TermKind::Bilinear => self.look_up_grid::<S, SLOPES>(simd, term, chunk, state),
                }
                self.shift(simd, term, chunk, state);
            },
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
            let complex = is_complex(term);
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
                        let (before, addend) = (load(simd, sum, at), part.mul_sub(gain, load(simd, carry, at)));
                        store(before + addend, sum, at);
                        store(((before + addend) - before) - addend, carry, at);
                    } else {
                        store(part.mul_add(gain, load(simd, sum, at)), sum, at);
                    }
                }
            }
        }
    }

    /// Returns the chunk's χ² in lanes. With `KEEP`, replaces `model` by its weighted residuals.
    #[inline(always)]
    pub fn compare<S: Simd, const KEEP: bool>(simd: S, chunk: &Chunk<'_, T>, model: &mut Pair<T>) -> S::f64s {
        let mut sum = splat(simd, 0f64);
        for at in vectors::<S, T>() {
            let weight = load(simd, chunk.weight, at);
            let re = load(simd, &model[0], at) - load(simd, chunk.observed[0], at);
            let im = load(simd, &model[1], at) - load(simd, chunk.observed[1], at);
            // Weighted first, so that no square underflows unless its term of χ² does.
            sum += T::widen_sum::<S>((re * weight).mul_add(re, (im * weight) * im));
            if KEEP {
                store(re * weight, &mut model[0], at);
                store(im * weight, &mut model[1], at);
            }
        }
        sum
    }

    /// Writes a chunk's samples, and returns 0, or NaN if one is not finite.
    fn deliver(&self, samples: Samples<'_>, walker: usize, rows: Range<usize>, [re, im]: &Pair<T>) -> f64 {
        let mut check = T::ZERO;
        for (row, (&re, &im)) in rows.zip(re.iter().zip(im)) {
            samples.target.store(2 * (walker * samples.rows + self.rows.origin_of(row)), [re.into(), im.into()], false);
            check += re * T::ZERO + im * T::ZERO;
        }
        check.into()
    }

    #[inline(always)]
    fn sweep<S: Simd>(
        &self,
        simd: S,
        slab: Range<usize>,
        walkers: Range<usize>,
        samples: Option<Samples<'_>>,
    ) -> [f64; WALKERS_TOGETHER] {
        let (Aligned(reader), Aligned(state), Aligned(model)) =
            &mut (Aligned(Reader::zeroed()), Aligned(TermState::zeroed()), Aligned(Pair::<T>::zeroed()));
        let mut sums = [splat(simd, 0f64); WALKERS_TOGETHER];
        for start in slab.clone().step_by(CHUNK) {
            let chunk = reader.read(self.rows, start, slab.end);
            for (walker, sum) in walkers.clone().zip(&mut sums) {
                self.predict::<S, false>(simd, &self.step.terms[self.step.terms_of(walker)], &chunk, state, model);
                match samples {
                    None => *sum += Self::compare::<S, false>(simd, &chunk, model),
                    Some(samples) => {
                        *sum += self.deliver(samples, self.step.walkers.start + walker, start..start + chunk.len, model)
                    }
                }
            }
        }
        sums.map(|sum| sum.reduce_sum())
    }

    /// Adds to the χ² of each of the step's walkers, or writes their samples.
    pub fn run(&self, team: Team, samples: Option<Samples<'_>>, chi2: &mut [f64]) {
        let walkers = self.step.walkers.len();
        let groups = (0..walkers).step_by(WALKERS_TOGETHER).map(|first| first..walkers.min(first + WALKERS_TOGETHER));
        let tasks = slabs(&self.step.rows).flat_map(|slab| groups.clone().map(move |group| (slab.clone(), group)));
        let sums = team
            .map(tasks, |(slab, group)| (group.clone(), with_simd!(simd => self.sweep(simd, slab, group, samples))));
        for (group, sums) in sums {
            chi2[group].iter_mut().zip(sums).for_each(|(chi2, sum)| *chi2 += sum);
        }
    }
}
