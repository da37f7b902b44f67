//! Rows in short runs, which pass from stage to stage without leaving the first-level cache.

use bytemuck::{Pod, Zeroable};

use crate::rows::Columns;
use crate::runtime::simd::*;

pub(super) const CHUNK: usize = 64;

/// One value for each row of a chunk.
pub(super) type Line<T> = [T; CHUNK];

/// The real and the imaginary parts of a chunk.
pub(super) type Pair<T> = [Line<T>; 2];

/// Keeps scratch on the stack from straddling cache lines.
#[derive(Clone, Copy, Zeroable)]
#[repr(align(64))]
pub(super) struct Aligned<T>(pub T);

/// The first lane of each vector of `T` in a chunk.
#[inline(always)]
pub(super) fn vectors<S: Simd, T: Real>() -> impl Iterator<Item = usize> {
    (0..CHUNK / Vector::<S, T>::LEN).map(|vector| vector * Vector::<S, T>::LEN)
}

/// Vectors that go through a long chain of arithmetic side by side.
pub(super) const ABREAST: usize = 4;

/// The first lanes of each [`ABREAST`] vectors of `T` in a chunk.
#[inline(always)]
pub(super) fn abreast<S: Simd, T: Real>() -> impl Iterator<Item = [usize; ABREAST]> {
    (0..CHUNK / ABREAST / Vector::<S, T>::LEN).map(|set| each(|k| (set * ABREAST + k) * Vector::<S, T>::LEN))
}

/// `a u + b v` for one vector of doubles.
#[inline(always)]
pub(super) fn project<S: Simd>(simd: S, [u, v]: [&Line<f64>; 2], [a, b]: [f64; 2], at: usize) -> S::f64s {
    load(simd, u, at).mul_add(a, load(simd, v, at) * b)
}

#[inline(always)]
pub(super) fn dot<S: Simd, T: Real>(simd: S, a: &Line<T>, b: &Line<T>) -> f64 {
    let mut sum = splat(simd, T::ZERO);
    for at in vectors::<S, T>() {
        sum = load(simd, a, at).mul_add(load(simd, b, at), sum);
    }
    sum.reduce_sum().into()
}

/// The complex product of a vector with the vector of `other` at `at`.
#[inline(always)]
pub(super) fn times<S: Simd, T: Real>(
    simd: S,
    [re, im]: [Vector<S, T>; 2],
    other: &Pair<T>,
    at: usize,
) -> [Vector<S, T>; 2] {
    let (a, b) = (load(simd, &other[0], at), load(simd, &other[1], at));
    [re.mul_sub(a, im * b), re.mul_add(b, im * a)]
}

/// Fills exp(2πi turns), where `turns(at)` is the vector of doubles from lane `at` on.
#[inline(always)]
pub(super) fn fill_phasor<S: Simd, T: Real>(simd: S, turns: impl Fn(usize) -> S::f64s, phasor: &mut Pair<T>) {
    for set in abreast::<S, T>() {
        let mut reduced = [splat(simd, T::ZERO); ABREAST];
        for (reduced, at) in reduced.iter_mut().zip(set) {
            *reduced = T::narrow::<S>(
                #[inline(always)]
                |lane| reduce_turns::<S>(turns(at + lane)),
            );
        }
        let [sin, cos] = sin_cos_turns::<S, T, ABREAST>(simd, reduced);
        for (k, at) in set.into_iter().enumerate() {
            store(cos[k], &mut phasor[0], at);
            store(sin[k], &mut phasor[1], at);
        }
    }
}

/// Stores the whole part of `position` in `cells` and returns the rest, from −½ to ½ about the cell's middle.
#[inline(always)]
pub(super) fn split<S: Simd>(position: S::f64s, cells: &mut Line<f64>, at: usize) -> S::f64s {
    let middle = position - 0.5;
    let rounded = middle + ROUNDER;
    store(rounded, cells, at);
    middle - (rounded - ROUNDER)
}

/// The index that [`split`] stored.
#[inline(always)]
pub(super) fn index(cell: f64) -> usize {
    cell.to_bits() as u32 as usize
}

/// A short last chunk repeats its last baseline with no weight and no visibility.
#[derive(Clone, Copy)]
pub(super) struct Chunk<'a, T> {
    pub start: usize,
    pub len: usize,
    pub uv: [&'a Line<f64>; 2],
    pub w: Option<&'a Line<f64>>,
    pub observed: [&'a Line<T>; 2],
    pub weight: &'a Line<T>,
    pub group: &'a Line<u32>,
    pub setup: &'a Line<u32>,
    /// For baselines that smearing has moved: the turns of phase that the correlator took out meanwhile.
    pub lag: Option<&'a Line<f64>>,
}

/// Holds the padded copies that short chunks need, and zeros for the arrays that a plan lacks.
#[derive(Clone, Copy, Zeroable)]
pub(super) struct Reader<T> {
    uv: [Line<f64>; 2],
    w: Line<f64>,
    data: [Line<T>; 3],
    group: Line<u32>,
    setup: Line<u32>,
}

#[inline(always)]
fn line<'a, T: Pod>(
    source: &'a [T],
    start: usize,
    len: usize,
    padded: &'a mut Line<T>,
    filler: Option<T>,
) -> &'a Line<T> {
    if source.is_empty() {
        return padded;
    }
    // The stages read each array in a burst, too short for the CPU's own prefetcher to keep ahead.
    prefetch(source, start + 2 * CHUNK..start + 3 * CHUNK);
    let source = &source[start..start + len];
    if let Some(whole) = source.first_chunk() {
        return whole;
    }
    padded[..len].copy_from_slice(source);
    padded[len..].fill(filler.unwrap_or(source[len - 1]));
    padded
}

impl<T: Real> Reader<T> {
    /// The chunk from row `start` on, stopping at `end`.
    #[inline(always)]
    pub fn read<'a>(&'a mut self, rows: &'a Columns<'_, T>, start: usize, end: usize) -> Chunk<'a, T> {
        let len = CHUNK.min(end - start);
        let Self { uv: [u, v], w, data: [re, im, weight], group, setup } = self;
        Chunk {
            start,
            len,
            uv: [line(&rows.u, start, len, u, None), line(&rows.v, start, len, v, None)],
            w: if rows.w.is_empty() { None } else { Some(line(&rows.w, start, len, w, None)) },
            observed: [line(&rows.re, start, len, re, Some(T::ZERO)), line(&rows.im, start, len, im, Some(T::ZERO))],
            weight: line(&rows.weight, start, len, weight, Some(T::ZERO)),
            group: line(&rows.group, start, len, group, None),
            setup: line(&rows.setup, start, len, setup, None),
            lag: None,
        }
    }
}

/// Where the rows of a chunk fall in a table, and what the table gives there.
#[derive(Clone, Copy, Zeroable)]
#[repr(C)]
pub(super) struct Lookup<T> {
    /// The cell along x and along y, or the interval; see [`index`].
    pub cell: [Line<f64>; 2],
    /// The position within it.
    pub t: [Line<T>; 2],
    /// −1 where the row was mirrored into the stored half of a grid.
    pub sign: Line<T>,
    /// A radial table fills the real parts alone.
    pub value: Pair<T>,
    /// The derivatives of `value` by x and by y.
    pub slope: [Pair<T>; 2],
}
