//! The window's weights for a chunk of rows, and the place of each row in a grid.

use super::chunk::{ABREAST, CHUNK, Line, Lookup, abreast, project, split, vectors};
use crate::numerics::{MOST_TAP_COEFFICIENTS, Term, WIDEST, Window};
use crate::runtime::simd::*;

/// The weight of each tap along x, then along y.
pub(super) type Taps<T> = [[Line<T>; WIDEST]; 2];

/// Evaluates `$body` with the constant `$constant` equal to `$width`.
macro_rules! with_width {
    ($real:ty, $width:expr, $constant:ident => $body:expr) => {
        with_width!(@among [4, 6, 8, 10, 12, 14, 16], $real, $width, $constant => $body)
    };
    (@among [$($known:literal),+], $real:ty, $width:expr, $constant:ident => $body:expr) => {
        match $width {
            // The guard keeps widths that single precision never chooses out of the build.
            $($known if const { !<$real>::IS_SINGLE || $known <= $crate::numerics::WIDEST_IN_SINGLE } => {
                const $constant: usize = $known;
                $body
            })+
            width => unreachable!("no window is {width} wide"),
        }
    };
}
pub(super) use with_width;

/// Fills `weights[tap]` from the polynomials of the first half of the taps. `mirror` is −1 for their slopes.
#[inline(always)]
pub(super) fn weigh<S: Simd, T: Real>(
    simd: S,
    first_half: &[[f64; MOST_TAP_COEFFICIENTS]],
    mirror: f64,
    t: &Line<T>,
    weights: &mut [Line<T>],
) {
    let (width, half_count) = (weights.len(), Window::coefficients(weights.len()) / 2);
    for set in abreast::<S, T>() {
        let t: [_; ABREAST] = each(
            #[inline(always)]
            |k| load(simd, t, set[k]),
        );
        let squares: [_; ABREAST] = each(
            #[inline(always)]
            |k| t[k] * t[k],
        );
        for (tap, powers) in first_half[..width / 2].iter().enumerate() {
            let even = polynomials(
                squares,
                half_count,
                #[inline(always)]
                |k| splat(simd, T::of(powers[2 * k])),
            );
            let odd = polynomials(
                squares,
                half_count,
                #[inline(always)]
                |k| splat(simd, T::of(powers[2 * k + 1])),
            );
            for (k, at) in set.into_iter().enumerate() {
                store(odd[k].mul_add(t[k], even[k]), &mut weights[tap], at);
                let mirrored =
                    if mirror > 0.0 { (-odd[k]).mul_add(t[k], even[k]) } else { odd[k].mul_sub(t[k], even[k]) };
                store(mirrored, &mut weights[width - 1 - tap], at);
            }
        }
    }
}

/// Mirrors the rows into x ≥ 0, and finds the first cell of each one's window.
#[inline(always)]
pub(super) fn locate<S: Simd, T: Real>(simd: S, term: &Term, uv: [&Line<f64>; 2], out: &mut Lookup<T>) {
    let ([a, b, c, d], half_height) = (term.map, f64::from(term.half_height));
    let [columns, rows] = &mut out.cell;
    for at in vectors::<S, T>() {
        let mut parts = [[splat(simd, 0f64); 3]; 2];
        for (part, results) in parts.iter_mut().enumerate().take(1 + T::IS_SINGLE as usize) {
            let at = at + part * S::f64s::LEN;
            let (x, y) = (project(simd, uv, [a, b], at), project(simd, uv, [c, d], at));
            let sign = splat(simd, 1f64).copysign(x);
            let along_y = split::<S>(y * sign, rows, at);
            // Moved after the split, so that the offset costs no precision.
            store(load(simd, rows, at) + half_height, rows, at);
            *results = [split::<S>(x.abs(), columns, at), along_y, sign];
        }
        store(T::narrow::<S>(|lane| parts[lane / S::f64s::LEN][0]), &mut out.t[0], at);
        store(T::narrow::<S>(|lane| parts[lane / S::f64s::LEN][1]), &mut out.t[1], at);
        store(T::narrow::<S>(|lane| parts[lane / S::f64s::LEN][2]), &mut out.sign, at);
    }
}

/// How many vectors cover `width` complex cells.
#[inline(always)]
pub(super) const fn vectors_across<S: Simd, T: Real>(width: usize) -> usize {
    (2 * width).div_ceil(Vector::<S, T>::LEN)
}

/// The `vector`th vector of one row's weights, each repeated for a real and an imaginary part.
#[inline(always)]
pub(super) fn doubled<S: Simd, T: Real>(simd: S, weights: &[Line<T>], row: usize, vector: usize) -> Vector<S, T> {
    let first = vector * Vector::<S, T>::LEN / 2;
    Vector::<S, T>::from_fn(simd, |lane| weights.get(first + lane / 2).map_or(T::ZERO, |tap| tap[row % CHUNK]))
}
