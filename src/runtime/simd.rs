//! Vector arithmetic for either precision, on the widest instructions that the CPU has.
//!
//! Code that uses it must be inlined into a [`Simd::vectorize`] closure; elsewhere each operation is a call.

use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

pub(crate) use fearless_simd::prelude::*;
use fearless_simd::{Level, SimdFloatElement};

/// The native vector of `T`.
pub(crate) type Vector<S, T> = <T as SimdFloatElement>::Native<S>;

/// `f32` or `f64`.
pub(crate) trait Real:
    SimdFloatElement + rustfft::FftNum + num_traits::NumAssign + bytemuck::Pod + Into<f64>
{
    const IS_SINGLE: bool;
    const ZERO: Self;

    fn of(value: f64) -> Self;

    /// One vector of this precision from as many vectors of doubles as it takes. `part` gets each one's first lane.
    fn narrow<S: Simd>(part: impl FnMut(usize) -> S::f64s) -> Vector<S, Self>;

    /// Doubles with the same sum as the lanes of `vector`.
    fn widen_sum<S: Simd>(vector: Vector<S, Self>) -> S::f64s;

    /// The sum of the even lanes, and that of the odd lanes.
    fn complex_sum<S: Simd>(vector: Vector<S, Self>) -> [Self; 2];
}

impl Real for f64 {
    const IS_SINGLE: bool = false;
    const ZERO: Self = 0.0;

    #[inline(always)]
    fn of(value: f64) -> Self {
        value
    }

    #[inline(always)]
    fn narrow<S: Simd>(mut part: impl FnMut(usize) -> S::f64s) -> S::f64s {
        part(0)
    }

    #[inline(always)]
    fn widen_sum<S: Simd>(vector: S::f64s) -> S::f64s {
        vector
    }

    #[inline(always)]
    fn complex_sum<S: Simd>(vector: S::f64s) -> [Self; 2] {
        *sum_blocks(vector)
    }
}

impl Real for f32 {
    const IS_SINGLE: bool = true;
    const ZERO: Self = 0.0;

    #[inline(always)]
    fn of(value: f64) -> Self {
        value as f32
    }

    #[inline(always)]
    fn narrow<S: Simd>(mut part: impl FnMut(usize) -> S::f64s) -> S::f32s {
        part(0).narrow(part(S::f64s::LEN))
    }

    #[inline(always)]
    fn widen_sum<S: Simd>(vector: S::f32s) -> S::f64s {
        let (low, high) = vector.widen();
        low + high
    }

    #[inline(always)]
    fn complex_sum<S: Simd>(vector: S::f32s) -> [Self; 2] {
        let block = sum_blocks(vector);
        let sum = block + block.rotate_elements_left::<2>();
        [sum[0], sum[1]]
    }
}

/// The sum of a vector's 128-bit blocks.
#[inline(always)]
fn sum_blocks<S: Simd, V: SimdBase<S>>(vector: V) -> V::Block {
    let block = |index: usize| {
        V::Block::from_slice(vector.token(), &vector.as_slice()[index * V::Block::LEN..][..V::Block::LEN])
    };
    match V::LEN / V::Block::LEN {
        1 => block(0),
        2 => block(0) + block(1),
        _ => (block(0) + block(2)) + (block(1) + block(3)),
    }
}

#[inline(always)]
pub(crate) fn lanes<S: Simd, T: Real>(_: S) -> usize {
    Vector::<S, T>::LEN
}

/// The vector that starts at `values[at]`.
#[inline(always)]
pub(crate) fn load<S: Simd, T: Real>(simd: S, values: &[T], at: usize) -> Vector<S, T> {
    Vector::<S, T>::from_slice(simd, &values[at..at + Vector::<S, T>::LEN])
}

#[inline(always)]
pub(crate) fn store<S: Simd, V: SimdBase<S>>(vector: V, values: &mut [V::Element], at: usize) {
    vector.store_slice(&mut values[at..at + V::LEN]);
}

#[inline(always)]
pub(crate) fn splat<S: Simd, T: Real>(simd: S, value: T) -> Vector<S, T> {
    Vector::<S, T>::splat(simd, value)
}

/// Asks for `values[range]` to be brought into the cache. The range may reach past the end.
#[inline(always)]
pub(crate) fn prefetch<T>(values: &[T], range: std::ops::Range<usize>) {
    #[cfg(target_arch = "x86_64")]
    for index in range.clone().step_by(64 / size_of::<T>()) {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        // SAFETY: a prefetch reads nothing, so any address will do.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(values.as_ptr().wrapping_add(index).cast()) };
    }
    let _ = (values, range);
}

/// `[f(0), f(1), ...]`. Unlike `array::from_fn` it is sure to be inlined.
#[inline(always)]
pub(crate) fn each<V: Copy, const N: usize>(mut f: impl FnMut(usize) -> V) -> [V; N] {
    let mut all = [f(0); N];
    for (index, one) in all.iter_mut().enumerate().skip(1) {
        *one = f(index);
    }
    all
}

/// Horner's rule on `count` coefficients, where `coefficient(k)` multiplies `x^k`.
///
/// Each step waits for the one before, so it takes several vectors side by side to keep the arithmetic units busy.
#[inline(always)]
pub(crate) fn polynomials<S: Simd, V: SimdFloat<S>, const N: usize>(
    x: [V; N],
    count: usize,
    mut coefficient: impl FnMut(usize) -> V,
) -> [V; N] {
    let mut sums = [coefficient(count - 1); N];
    for power in (0..count - 1).rev() {
        let coefficient = coefficient(power);
        for (sum, &x) in sums.iter_mut().zip(&x) {
            *sum = sum.mul_add(x, coefficient);
        }
    }
    sums
}

#[inline(always)]
pub(crate) fn polynomial<S: Simd, V: SimdFloat<S>>(x: V, count: usize, coefficient: impl FnMut(usize) -> V) -> V {
    polynomials([x], count, coefficient)[0]
}

/// The transpose of [`polynomial`]: adds `weight` × `x^k` to `sums[k]`.
#[inline(always)]
pub(crate) fn add_powers<V: Copy + std::ops::AddAssign + std::ops::MulAssign>(sums: &mut [V], mut weight: V, x: V) {
    for sum in sums {
        *sum += weight;
        weight *= x;
    }
}

/// Adds a product to the vector of `sums` at `at`, and keeps its rounding error in `carries`, as Kahan's sum does.
#[inline(always)]
pub(crate) fn add_compensated<S: Simd, T: Real>(
    simd: S,
    [a, b]: [Vector<S, T>; 2],
    sums: &mut [T],
    carries: &mut [T],
    at: usize,
) {
    let (before, addend) = (load(simd, sums, at), a.mul_sub(b, load(simd, carries, at)));
    store(before + addend, sums, at);
    store(((before + addend) - before) - addend, carries, at);
}

/// Adding this rounds a double of modest size to a whole number, and leaves that in its low 32 bits.
pub(crate) const ROUNDER: f64 = 6755399441055744.0;

/// The part of `turns` within half a turn of 0.
#[inline(always)]
pub(crate) fn reduce_turns<S: Simd>(turns: S::f64s) -> S::f64s {
    turns - ((turns + ROUNDER) - ROUNDER)
}

/// Coefficients in t² of sin(2πt) / t and of cos(2πt) for |t| ≤ ½, good to 2e-15 in double and 4e-7 in single.
const fn turn_series(single: bool) -> [&'static [f64]; 2] {
    #[rustfmt::skip]
    #[allow(clippy::approx_constant)]
    const SERIES: [[&[f64]; 2]; 2] = [
        [
            &[6.2831853071795845, -41.34170224039827, 81.60524927587791, -76.70585974295835, 42.05869368182453,
              -15.094638639381966, 3.819916667624677, -0.7179191300472632, 0.10353197926616055, -0.010694441844600297],
            &[1.0, -19.739208802178684, 64.93939402266314, -85.45681720637177, 60.24464136156249, -26.426256590531025,
              7.903534122041613, -1.7143738447256551, 0.2819245703565778, -0.03613799133425832, 0.003359676254891574],
        ],
        [
            &[6.283184911827347, -41.34158830218002, 81.59991361943376, -76.61414030094792, 41.3413653854803,
              -12.468818618387557],
            &[1.0, -19.73920446657614, 64.93911592834654, -85.45011342750612, 60.16742979196077, -25.966884612677383,
              6.527705963151927],
        ],
    ];
    SERIES[single as usize]
}

/// The sines and cosines of `turns` × 2π, for |turns| ≤ ½.
#[inline(always)]
pub(crate) fn sin_cos_turns<S: Simd, T: Real, const N: usize>(
    simd: S,
    turns: [Vector<S, T>; N],
) -> [[Vector<S, T>; N]; 2] {
    let [sin, cos] = const { turn_series(T::IS_SINGLE) };
    let squares: [_; N] = each(
        #[inline(always)]
        |k| turns[k] * turns[k],
    );
    let sincs = polynomials(
        squares,
        sin.len(),
        #[inline(always)]
        |power| splat(simd, T::of(sin[power])),
    );
    [
        each(
            #[inline(always)]
            |k| sincs[k] * turns[k],
        ),
        polynomials(
            squares,
            cos.len(),
            #[inline(always)]
            |power| splat(simd, T::of(cos[power])),
        ),
    ]
}

/// The sine alone of one such angle, several times as fast as the library's.
#[inline]
pub(crate) fn sin_turns(turns: f64) -> f64 {
    let [sin, _] = const { turn_series(false) };
    turns * sin.iter().rfold(0.0, |sum, coefficient| sum * (turns * turns) + coefficient)
}

const NAMES: [&str; 3] = ["baseline", "avx2", "avx512"];

/// The index in `NAMES` of the best level that the CPU has and `CITTERT_SIMD` allows.
fn rank() -> u8 {
    static RANK: AtomicU8 = AtomicU8::new(u8::MAX);
    if RANK.load(Relaxed) == u8::MAX {
        let allowed = std::env::var("CITTERT_SIMD").ok().and_then(|name| NAMES.iter().position(|known| *known == name));
        #[cfg(target_arch = "x86_64")]
        let detected = usize::from(Level::new().as_avx2().is_some()) + usize::from(Level::new().as_avx512().is_some());
        #[cfg(not(target_arch = "x86_64"))]
        let detected = 0;
        RANK.store(detected.min(allowed.unwrap_or(detected)) as u8, Relaxed);
    }
    RANK.load(Relaxed)
}

pub(crate) fn level_name() -> &'static str {
    match rank() {
        0 if cfg!(target_arch = "x86_64") => "sse2",
        0 if cfg!(target_arch = "aarch64") => "neon",
        rank => NAMES[rank as usize],
    }
}

#[cfg(target_arch = "x86_64")]
pub(crate) fn level() -> Level {
    let best = Level::new();
    let allowed = match rank() {
        0 => best.as_sse2().map(Level::Sse2),
        1 => best.as_avx2().map(Level::Avx2),
        _ => None,
    };
    allowed.unwrap_or(best)
}

/// Evaluates `$body` with `$simd` bound to the token of the chosen level. Three levels are compiled, not four.
#[cfg(target_arch = "x86_64")]
macro_rules! with_simd {
    ($simd:ident => $body:expr) => {
        match $crate::runtime::simd::level() {
            fearless_simd::Level::Avx512($simd) => $simd.vectorize(
                #[inline(always)]
                || $body,
            ),
            fearless_simd::Level::Avx2($simd) => $simd.vectorize(
                #[inline(always)]
                || $body,
            ),
            level => {
                let $simd = level.as_sse2().expect("x86-64 has SSE2");
                $body
            }
        }
    };
}

#[cfg(not(target_arch = "x86_64"))]
pub(crate) fn level() -> Level {
    Level::new()
}

#[cfg(not(target_arch = "x86_64"))]
macro_rules! with_simd {
    ($simd:ident => $body:expr) => {
        fearless_simd::dispatch!($crate::runtime::simd::level(), $simd => $body)
    };
}

pub(crate) use with_simd;

#[cfg(test)]
mod tests {
    use super::*;

    fn worst_error<T: Real>() -> f64 {
        let errors = (-500..=500).map(|step| {
            let turns = T::of(f64::from(step) / 1000.0);
            let (sin, cos) = with_simd!(simd => {
                let [[sin], [cos]] = sin_cos_turns::<_, T, 1>(simd, [splat(simd, turns)]);
                (sin[0].into(), cos[0].into())
            });
            let exact = (std::f64::consts::TAU * turns.into()).sin_cos();
            f64::hypot(sin - exact.0, cos - exact.1)
        });
        errors.fold(0.0, f64::max)
    }

    #[test]
    #[cfg(target_arch = "aarch64")]
    fn the_vectors_of_arm_are_neons() {
        assert!(with_simd!(simd => simd.level().as_neon().is_some()));
        assert_eq!(level_name(), "neon");
    }

    #[test]
    fn sine_and_cosine_match_the_standard_library() {
        assert!(worst_error::<f64>() < 3e-15);
        assert!(worst_error::<f32>() < 1e-6);
    }
}
