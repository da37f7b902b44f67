//! Reading a radial table, and the transpose of that.
//!
//! Rows are sorted so that the lanes of a vector often share an interval, and then its coefficients. Nodes seldom do.

use super::chunk::{Line, Lookup, index, project, split, vectors};
use crate::numerics::{COEFFICIENTS, Term};
use crate::runtime::simd::*;

/// The interval of the vector at `at`, if all its lanes have the same one.
#[inline(always)]
pub(super) fn shared_interval<S: Simd, T: Real>(simd: S, cells: &Line<f64>, at: usize) -> Option<usize> {
    let mut same = load(simd, cells, at).simd_eq(cells[at]);
    if T::IS_SINGLE {
        same &= load(simd, cells, at + S::f64s::LEN).simd_eq(cells[at]);
    }
    same.all_true().then(|| index(cells[at]))
}

/// A polynomial and its slope by Estrin's scheme, whose chains are short enough for the CPU to overlap.
#[inline(always)]
fn estrin<S: Simd, T: Real>(coefficient: impl Fn(usize) -> Vector<S, T>, t: Vector<S, T>) -> [Vector<S, T>; 2] {
    let c: [_; COEFFICIENTS] = each(coefficient);
    let [a0, a1, a2, a3] = each(
        #[inline(always)]
        |k| c[2 * k + 1].mul_add(t, c[2 * k]),
    );
    let (square, fourth) = (t * t, (t * t) * (t * t));
    let odd = c[7].mul_add(square, c[5]).mul_add(fourth, c[3].mul_add(square, c[1]));
    let even = (a3 * T::of(3.0)).mul_add(fourth, (a2 + a2).mul_add(square, a1));
    [a3.mul_add(square, a2).mul_add(fourth, a1.mul_add(square, a0)), even.mul_add(t + t, odd)]
}

/// A polynomial and its slope where each lane has its own interval. A vector holds an even and an odd coefficient of half
/// the lanes, as they lie in memory, and goes through Horner's rule in t².
#[inline(always)]
fn apart<S: Simd, T: Real, const SLOPES: bool>(
    simd: S,
    table: &[[T; COEFFICIENTS]],
    cells: &[f64],
    t: Vector<S, T>,
) -> [Vector<S, T>; 2] {
    let half = Vector::<S, T>::LEN / 2;
    let mut rows = [&table[0]; 16];
    for (row, &cell) in rows.iter_mut().zip(&cells[..2 * half]) {
        *row = &table[index(cell)];
    }
    let square = t * t;
    let squares: [_; 2] = square.interleave(square).into();
    let [(low, low_slope), (high, high_slope)] = each(
        #[inline(always)]
        |side| {
            let pairs: [_; COEFFICIENTS / 2] = each(
                #[inline(always)]
                |pair| Vector::<S, T>::from_fn(simd, |lane| rows[side * half + lane / 2][2 * pair + lane % 2]),
            );
            let (mut sum, mut slope) = (pairs[pairs.len() - 1], splat(simd, T::ZERO));
            for &pair in pairs.iter().rev().skip(1) {
                if SLOPES {
                    slope = slope.mul_add(squares[side], sum);
                }
                sum = sum.mul_add(squares[side], pair);
            }
            (sum, slope)
        },
    );
    let ((even, odd), (even_slope, odd_slope)) = (low.deinterleave(high), low_slope.deinterleave(high_slope));
    [odd.mul_add(t, even), odd_slope.mul_add(t, even_slope).mul_add(t + t, odd)]
}

/// Finds each row's interval and its place there. With `SLOPES`, those are left with the derivatives of that place.
#[inline(always)]
pub(super) fn locate<S: Simd, T: Real, const SLOPES: bool>(
    simd: S,
    term: &Term,
    uv: [&Line<f64>; 2],
    out: &mut Lookup<T>,
) {
    let ([a, b, c, d], limit) = (term.map, term.limit);
    // The square roots have a loop of their own, so that nothing queues up behind them.
    let [cells, radii] = &mut out.cell;
    for at in vectors::<S, f64>() {
        let (x, y) = (project(simd, uv, [a, b], at), project(simd, uv, [c, d], at));
        store(x.mul_add(x, y * y).sqrt(), radii, at);
    }
    for at in vectors::<S, T>() {
        let t = T::narrow::<S>(
            #[inline(always)]
            |lane| split::<S>(load(simd, radii, at + lane).min(limit), cells, at + lane),
        );
        store(t, &mut out.t[0], at);
        if SLOPES {
            let inverse = T::narrow::<S>(
                #[inline(always)]
                |lane| load(simd, radii, at + lane).max(1e-30),
            )
            .recip();
            for ([direction, _], map) in out.slope.iter_mut().zip([[a, b], [c, d]]) {
                store(
                    T::narrow::<S>(
                        #[inline(always)]
                        |lane| project(simd, uv, map, at + lane),
                    ) * inverse,
                    direction,
                    at,
                );
            }
        }
    }
}

/// The value and the slope of a vector of rows, whose intervals are either one that they share or those in `cells`.
#[inline(always)]
pub(super) fn read<S: Simd, T: Real, const SLOPES: bool>(
    simd: S,
    table: &[[T; COEFFICIENTS]],
    (shared, cells): (Option<usize>, &[f64]),
    t: Vector<S, T>,
) -> [Vector<S, T>; 2] {
    let Some(interval) = shared else { return apart::<S, T, SLOPES>(simd, table, cells, t) };
    let coefficients = &table[interval];
    estrin::<S, T>(
        #[inline(always)]
        |power| splat(simd, coefficients[power]),
        t,
    )
}

#[inline(always)]
pub(super) fn scale_slopes<S: Simd, T: Real>(simd: S, out: &mut Lookup<T>, factor: Vector<S, T>, at: usize) {
    for [slope, _] in &mut out.slope {
        store(load(simd, slope, at) * factor, slope, at);
    }
}

#[inline(always)]
pub(super) fn read_located<S: Simd, T: Real, const SLOPES: bool>(
    simd: S,
    table: &[[T; COEFFICIENTS]],
    out: &mut Lookup<T>,
) {
    for at in vectors::<S, T>() {
        let intervals = (shared_interval::<S, T>(simd, &out.cell[0], at), &out.cell[0][at..]);
        let [value, slope] = read::<S, T, SLOPES>(simd, table, intervals, load(simd, &out.t[0], at));
        store(value, &mut out.value[0], at);
        if SLOPES {
            scale_slopes(simd, out, slope, at);
        }
    }
}

#[inline(always)]
pub(super) fn look_up<S: Simd, T: Real, const SLOPES: bool>(
    simd: S,
    term: &Term,
    uv: [&Line<f64>; 2],
    radials: &[[T; COEFFICIENTS]],
    out: &mut Lookup<T>,
) {
    locate::<S, T, SLOPES>(simd, term, uv, out);
    read_located::<S, T, SLOPES>(simd, &radials[term.offset as usize..], out);
}

/// The objective's derivatives by the coefficients of the few intervals that a run of rows touches.
pub(super) struct Moments {
    /// For each interval of the step, its place in `touched` plus one.
    places: Vec<u32>,
    pub touched: Vec<(usize, [f64; COEFFICIENTS])>,
}

impl Moments {
    pub fn new(intervals: usize) -> Self {
        Self { places: vec![0; intervals], touched: Vec::new() }
    }

    #[inline(always)]
    fn of(&mut self, interval: usize) -> &mut [f64; COEFFICIENTS] {
        if self.places[interval] == 0 {
            self.touched.push((interval, [0.0; COEFFICIENTS]));
            self.places[interval] = self.touched.len() as u32;
        }
        &mut self.touched[self.places[interval] as usize - 1].1
    }

    #[inline(always)]
    fn flush<S: Simd, T: Real>(&mut self, interval: usize, sums: [Vector<S, T>; COEFFICIENTS]) {
        for (moment, sum) in self.of(interval).iter_mut().zip(sums) {
            *moment += sum.reduce_sum().into();
        }
    }

    /// Adds the rows of `lookup` to the table at `offset`, where `weights` are the objective's derivatives by the table's values.
    #[inline(always)]
    pub fn add<S: Simd, T: Real>(&mut self, simd: S, offset: usize, lookup: &Lookup<T>, weights: &Line<T>) {
        let zeros = [splat(simd, T::ZERO); COEFFICIENTS];
        let (mut current, mut sums) = (index(lookup.cell[0][0]), zeros);
        for at in vectors::<S, T>() {
            let Some(interval) = shared_interval::<S, T>(simd, &lookup.cell[0], at) else {
                for (row, &weight) in weights.iter().enumerate().skip(at).take(Vector::<S, T>::LEN) {
                    add_powers(self.of(offset + index(lookup.cell[0][row])), weight.into(), lookup.t[0][row].into());
                }
                continue;
            };
            if interval != current {
                self.flush::<S, T>(offset + current, sums);
                (current, sums) = (interval, zeros);
            }
            add_powers(&mut sums, load(simd, weights, at), load(simd, &lookup.t[0], at));
        }
        self.flush::<S, T>(offset + current, sums);
    }
}
