//! Terms that are sums of [`Wave`]s, which is how a beam is applied across a round source.

use std::ops::Range;

use bytemuck::Zeroable;

use super::chunk::{Aligned, CHUNK, Chunk, Line, Lookup, Pair, project, split, vectors};
use super::pass::{Pass, TermState, seen_by};
use super::{radial, shaping};
use crate::numerics::{Term, TermKind, Wave};
use crate::runtime::simd::*;

/// 1 for each row in the term's annulus, and 0 for the others; or `None` if there are none in it.
#[inline(always)]
fn in_annulus<T: Real>(term: &Term, [u, v]: [&Line<f64>; 2]) -> Option<Line<T>> {
    let ([low, high], mut inside, mut any) = (term.annulus, [T::of(1.0); CHUNK], false);
    if term.annulus == [0.0, f64::INFINITY] {
        return Some(inside);
    }
    for row in 0..CHUNK {
        let square = u[row] * u[row] + v[row] * v[row];
        let is_inside = (low <= square) & (square < high);
        (inside[row], any) = (if is_inside { T::of(1.0) } else { T::ZERO }, any | is_inside);
    }
    any.then_some(inside)
}

impl<T: Real> Pass<'_, T> {
    /// The rows of each group in a chunk, with the term's waves there.
    #[inline(always)]
    fn runs<'c>(&'c self, term: &'c Term, chunk: &'c Chunk<'_, T>) -> impl Iterator<Item = (Range<usize>, &'c [Wave])> {
        let mut start = 0;
        std::iter::from_fn(move || {
            let group = *chunk.group.get(start)?;
            let end =
                if group == chunk.group[CHUNK - 1] { CHUNK } else { chunk.group.partition_point(|&own| own <= group) };
            let entry = self.entry(term, group);
            Some((
                std::mem::replace(&mut start, end)..end,
                &self.step.waves[entry.first_wave as usize..][..entry.waves as usize],
            ))
        })
    }

    /// Calls `visit` with the chunk as each wave sees it, and with the wave's factor at each row.
    #[inline(always)]
    pub fn for_each_wave<S: Simd>(
        &self,
        simd: S,
        term: &Term,
        chunk: &Chunk<'_, T>,
        mut visit: impl FnMut(&Chunk<'_, T>, &Pair<T>),
    ) {
        let Some(inside) = in_annulus::<T>(term, chunk.uv) else { return };
        let (Aligned(uv), Aligned(factor)) = &mut (Aligned(Pair::<f64>::zeroed()), Aligned(Pair::<T>::zeroed()));
        for index in 0..self.runs(term, chunk).map(|(_, waves)| waves.len()).max().unwrap_or(0) {
            for (rows, waves) in self.runs(term, chunk) {
                let wave = waves.get(index).copied().unwrap_or_default();
                for part in 0..2 {
                    let (detour, amplitude) = (wave.detour[part], T::of(wave.factor[part]));
                    for row in rows.clone() {
                        (uv[part][row], factor[part][row]) = (chunk.uv[part][row] + detour, inside[row] * amplitude);
                    }
                }
            }
            if term.blur > 0.0 {
                shaping::blur(simd, term, uv.each_ref(), factor);
            }
            visit(&Chunk { uv: uv.each_ref(), ..*chunk }, factor);
        }
    }

    /// The sum of the waves of a table with no mode, height or blur. They need no lines of their own, and are read only
    /// from the first to the last row of each group that is `inside`.
    #[inline(always)]
    fn sum_plain_waves<S: Simd>(
        &self,
        simd: S,
        term: &Term,
        (chunk, inside): (&Chunk<'_, T>, &Line<T>),
        state: &mut TermState<T>,
    ) {
        let ([a, b, c, d], table) = (term.map, &self.radials[term.offset as usize..]);
        let (Aligned([x, y]), Aligned(sum)) = &mut (Aligned(Pair::<f64>::zeroed()), Aligned(Pair::<T>::zeroed()));
        let uv = seen_by(simd, term, chunk, &mut state.tilted);
        for at in vectors::<S, f64>() {
            store(project(simd, uv, [a, b], at), x, at);
            store(project(simd, uv, [c, d], at), y, at);
        }
        let Lookup { cell: [cells, radii], t: [places, _], value, .. } = &mut state.lookup;
        let (lanes, doubles) = (lanes::<S, T>(simd), S::f64s::LEN);
        *value = Pair::<T>::zeroed();
        for (rows, waves) in self.runs(term, chunk) {
            let is_inside = |row: &usize| inside[*row] != T::ZERO;
            let Some((first, last)) = rows.clone().find(is_inside).zip(rows.rev().find(is_inside)) else { continue };
            // The bounds tell the compiler that no index needs a check.
            let span = first.min(CHUNK - 1) / lanes..last.min(CHUNK - 1) / lanes + 1;
            *sum = Pair::<T>::zeroed();
            for &Wave { detour: [east, north], factor } in waves {
                let (across, along, factor) = (a * east + b * north, c * east + d * north, factor.map(T::of));
                if term.octave_parts > 0 {
                    for row in span.start * lanes..span.end * lanes {
                        (cells[row], places[row], _) = shaping::in_octaves(term, x[row] + across, y[row] + along);
                    }
                } else {
                    for at in (span.start * lanes / doubles..span.end * lanes / doubles).map(|vector| vector * doubles)
                    {
                        let (x, y) = (load(simd, x, at) + across, load(simd, y, at) + along);
                        store(x.mul_add(x, y * y).sqrt(), radii, at);
                    }
                    for at in span.clone().map(|vector| vector * lanes) {
                        let t = T::narrow::<S>(
                            #[inline(always)]
                            |lane| split::<S>(load(simd, radii, at + lane).min(term.limit), cells, at + lane),
                        );
                        store(t, places, at);
                    }
                }
                for at in span.clone().map(|vector| vector * lanes) {
                    let intervals = (radial::shared_interval::<S, T>(simd, cells, at), &cells[at..]);
                    let [value, _] = radial::read::<S, T, false>(simd, table, intervals, load(simd, places, at));
                    store(value.mul_add(factor[0], load(simd, &sum[0], at)), &mut sum[0], at);
                    store(value.mul_add(factor[1], load(simd, &sum[1], at)), &mut sum[1], at);
                }
            }
            for (value, sum) in value.iter_mut().zip(&*sum) {
                value[first..=last].copy_from_slice(&sum[first..=last]);
            }
        }
    }

    /// As [`Pass::evaluate`] without slopes, for a term with waves. Its value is complex.
    #[inline(never)]
    pub fn sum_waves<S: Simd>(&self, simd: S, term: &Term, chunk: &Chunk<'_, T>, state: &mut TermState<T>) {
        simd.vectorize(
            #[inline(always)]
            || {
                let Some(inside) = in_annulus::<T>(term, chunk.uv) else {
                    (state.lookup.value, state.gain) = (Pair::<T>::zeroed(), [T::ZERO; CHUNK]);
                    return;
                };
                if term.kind == TermKind::Radial && term.mode == 0 && term.blur == 0.0 && !term.has_height() {
                    self.sum_plain_waves(simd, term, (chunk, &inside), state);
                } else {
                    let Aligned(sum) = &mut Aligned(Pair::<T>::zeroed());
                    self.for_each_wave(
                        simd,
                        term,
                        chunk,
                        #[inline(always)]
                        |seen, factor| {
                            self.look_up::<S, false>(simd, term, seen, state);
                            for (sum, factor) in sum.iter_mut().zip(factor) {
                                (0..CHUNK).for_each(|row| sum[row] += factor[row] * state.lookup.value[0][row]);
                            }
                        },
                    );
                    state.lookup.value = *sum;
                }
                self.shift(simd, term, chunk, state);
                state.gain.iter_mut().zip(inside).for_each(|(gain, inside)| *gain *= inside);
            },
        )
    }
}
