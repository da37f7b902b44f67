//! The transpose of reading a grid: spreads cotangents through the window.
//!
//! Each thread owns a strip of columns and takes the rows in order, so every cell adds the same numbers in the
//! same order however the strips are cut. It works in double whatever the plan's precision, because a central cell
//! adds up millions of rows.

use std::ops::Range;

use bytemuck::Zeroable;
use num_complex::Complex;

use super::backward::sensitivity;
use super::chunk::{Aligned, CHUNK, Line, Pair, Reader, index, project, vectors};
use super::pass::{Pass, TermState, seen_by};
use super::taps::{self, doubled, vectors_across, weigh, with_width};
use crate::error::Result;
use crate::numerics::{Grid, Term, WIDEST, Window};
use crate::runtime::Team;
use crate::runtime::simd::*;

struct Strip<'a> {
    grid: &'a Grid<'a>,
    /// The rows to spread, in this piece.
    rows: Range<usize>,
    columns: Range<usize>,
    reals: &'a mut [f64],
}

/// Adds `state.lookup.value` around the located rows of a chunk.
#[inline(never)]
fn through_window<S: Simd, const WIDTH: usize>(
    simd: S,
    window: &Window,
    rows: Range<usize>,
    state: &mut TermState<f64>,
    strip: &mut Strip<'_>,
) {
    let TermState { lookup, taps: [weights, _], .. } = state;
    simd.vectorize(
        #[inline(always)]
        || {
            for (t, weights) in lookup.t.iter().zip(weights.iter_mut()) {
                weigh(simd, &window.taps, 1.0, t, &mut weights[..WIDTH]);
            }
            let (count, lanes, stride) = (vectors_across::<S, f64>(WIDTH), S::f64s::LEN, 2 * strip.grid.layout.stride);
            let (Range { start, end }, reals) = (strip.columns.clone(), &mut *strip.reals);
            for row in rows.start..rows.end.min(CHUNK) {
                let (first, cell) = (index(lookup.cell[0][row]), index(lookup.cell[1][row]));
                let value = S::f64s::from_fn(simd, |lane| lookup.value[lane % 2][row]);
                let mut along = [value; WIDEST];
                for (vector, along) in along.iter_mut().enumerate().take(count) {
                    *along *= doubled(simd, &weights[1][..WIDTH], row, vector);
                }
                for tap in start.saturating_sub(first)..end.saturating_sub(first).min(WIDTH) {
                    let column = &mut reals[(first + tap - start) * stride + 2 * cell..][..count * lanes];
                    let weight = splat(simd, weights[0][tap][row]);
                    for (vector, along) in along.iter().enumerate().take(count) {
                        store(along.mul_add(weight, load(simd, column, vector * lanes)), column, vector * lanes);
                    }
                }
            }
        },
    )
}

/// Whether the window of any row of the chunk may reach `columns`.
#[inline(always)]
fn reaches<S: Simd>(simd: S, term: &Term, uv: [&Line<f64>; 2], columns: &Range<usize>) -> bool {
    let (mut least, mut most) = (splat(simd, f64::INFINITY), splat(simd, 0f64));
    for at in vectors::<S, f64>() {
        let x = project(simd, uv, [term.map[0], term.map[1]], at).abs();
        (least, most) = (least.min(x), most.max(x));
    }
    least.reduce_min() <= columns.end as f64 && most.reduce_max() + f64::from(term.width) >= columns.start as f64
}

impl<T: Real> Pass<'_, T> {
    #[inline(always)]
    fn spread_strip<S: Simd>(&self, simd: S, piece: &Range<usize>, cotangents: &[Pair<T>], strip: &mut Strip<'_>) {
        let (Aligned(reader), Aligned(state)) = &mut (Aligned(Reader::zeroed()), Aligned(TermState::<f64>::zeroed()));
        let terms = &self.step.terms[strip.grid.terms.clone()];
        let window = &self.step.windows[terms[0].window as usize];
        let chunks = (strip.rows.start - piece.start) / CHUNK..(strip.rows.end - piece.start).div_ceil(CHUNK);
        let chunks = chunks.clone().zip(&cotangents[chunks]);
        for ((count, cotangent), term) in chunks.flat_map(|chunk| terms.iter().map(move |term| (chunk, term))) {
            let start = piece.start + count * CHUNK;
            let (chunk, mut moved) = (reader.read(self.columns, start, piece.end), None);
            let chunk = state.sweeps.sub_sample(simd, (self.step, term), &chunk, &mut moved);
            let uv = seen_by(simd, term, &chunk, &mut state.tilted);
            if !reaches(simd, term, uv, &strip.columns) {
                continue;
            }
            taps::locate(simd, term, uv, &mut state.lookup);
            self.shift(simd, term, &chunk, state);
            let cotangent: Pair<f64> = cotangent.map(|line| line.map(Into::into));
            for at in vectors::<S, f64>() {
                let ([re, im], gain) = (sensitivity(simd, &cotangent, &state.phasor, at), load(simd, &state.gain, at));
                store(re * gain, &mut state.lookup.value[0], at);
                store(im * gain * load(simd, &state.lookup.sign, at), &mut state.lookup.value[1], at);
            }
            let rows = strip.rows.start.saturating_sub(start)..strip.rows.end - start;
            with_width!(f64, window.width, WIDTH => through_window::<S, WIDTH>(simd, window, rows, state, strip));
        }
    }

    /// The columns at which to cut a grid into `count` strips of about as many rows each.
    fn cuts(&self, grid: &Grid<'_>, rows: &Range<usize>, count: usize) -> Vec<usize> {
        let Term { map, width, .. } = self.step.terms[grid.terms.start];
        let column = |row: usize| {
            (map[0] * self.columns.u[row] + map[1] * self.columns.v[row]).abs() as usize + width as usize / 2
        };
        let mut sample: Vec<usize> = rows.clone().step_by(rows.len() / (128 * count) + 1).map(column).collect();
        sample.sort_unstable();
        let inner = (1..count).filter_map(|strip| sample.get(strip * sample.len() / count).copied());
        let mut cuts: Vec<usize> = [0].into_iter().chain(inner).chain([grid.layout.columns]).collect();
        cuts.dedup();
        cuts
    }

    /// Adds a piece's cotangents to the adjoints of the grids, which the first piece clears.
    pub fn spread(
        &self,
        team: Team,
        piece: &Range<usize>,
        cotangents: &[Pair<T>],
        cells: &mut [Complex<f64>],
    ) -> Result<()> {
        let mut reals: &mut [f64] = bytemuck::cast_slice_mut(cells);
        let mut strips = Vec::new();
        for grid in &self.step.grids {
            let start = grid.rows.start.max(piece.start);
            let rows = start..grid.rows.end.min(piece.end).max(start);
            for cut in self.cuts(grid, &rows, team.threads.div_ceil(self.step.grids.len())).windows(2) {
                let reals =
                    reals.split_off_mut(..2 * (cut[1] - cut[0]) * grid.layout.stride).expect("sized for the step");
                strips.push(Strip { grid, rows: rows.clone(), columns: cut[0]..cut[1], reals });
            }
        }
        team.map(strips.into_iter().filter(|strip| strip.grid.has_adjoint()), |mut strip| {
            if piece.start == self.step.rows.start {
                strip.reals.fill(0.0);
            }
            if !strip.rows.is_empty() {
                let walker =
                    self.step.term_starts.partition_point(|&start| start as usize <= strip.grid.terms.start) - 1;
                let cotangents = &cotangents[walker * piece.len().div_ceil(CHUNK)..];
                with_simd!(simd => self.spread_strip(simd, piece, cotangents, &mut strip));
            }
        })
        .map(drop)
    }
}
