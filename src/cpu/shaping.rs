//! Terms that are more than a plain table: galaxies, heights, modes and blurs. See [`Term`] for their definitions.

use std::f64::consts::{LN_2, LOG2_E};

use bytemuck::Zeroable;

use super::chunk::{CHUNK, Line, Lookup, Pair, dot, project, vectors};
use super::radial::{self, Moments};
use crate::numerics::{COEFFICIENTS, SUMS, Term, sum};
use crate::runtime::simd::*;

/// A taper falls no further than exp(−this), far below any tolerance, where floats are still quick.
const LARGEST_EXPONENT: f64 = 46.0;
const MANTISSA_BITS: u32 = f64::MANTISSA_DIGITS - 1;

/// What a shaped radial term leaves beside its [`Lookup`].
#[derive(Clone, Copy, Zeroable)]
#[repr(C)]
pub(super) struct Shaped<T> {
    /// The derivatives of the value by h and by the mode's angle.
    by_height: Line<T>,
    by_angle: Line<T>,
    /// What the table's value was multiplied by.
    factor: Line<T>,
    /// The place in a zone of layers, from −1 to 1.
    in_zone: Line<T>,
}

/// 2 to a whole power.
#[inline(always)]
fn power_of_two(exponent: i64) -> f64 {
    f64::from_bits(((1023 + exponent) as u64) << MANTISSA_BITS)
}

/// Stores an index as [`split`](super::chunk::split) does.
#[inline(always)]
fn as_cell(index: u64) -> f64 {
    f64::from_bits(ROUNDER.to_bits() + index)
}

/// Replaces each x, which is not negative, by exp(−x).
#[inline(always)]
fn decay<S: Simd>(simd: S, values: &mut Line<f64>) {
    const TAYLOR: [f64; 13] = {
        let (mut series, mut power) = ([1.0; 13], 1);
        while power < series.len() {
            series[power] = series[power - 1] * LN_2 / power as f64;
            power += 1;
        }
        series
    };
    let mut wholes = [0.0; CHUNK];
    for at in vectors::<S, f64>() {
        let exponent = load(simd, values, at).min(LARGEST_EXPONENT) * -LOG2_E;
        let rounded = exponent + ROUNDER;
        store(rounded, &mut wholes, at);
        let fraction = exponent - (rounded - ROUNDER);
        store(
            polynomial(
                fraction,
                TAYLOR.len(),
                #[inline(always)]
                |power| splat(simd, TAYLOR[power]),
            ),
            values,
            at,
        );
    }
    for (value, whole) in values.iter_mut().zip(wholes) {
        *value = f64::from_bits(value.to_bits().wrapping_add(whole.to_bits() << MANTISSA_BITS));
    }
}

/// The exponent of a term's blur, less its sign.
#[inline(always)]
fn blur_exponents(term: &Term, [u, v]: [&Line<f64>; 2]) -> Line<f64> {
    each(
        #[inline(always)]
        |row| (term.blur * (u[row] * u[row] + v[row] * v[row])).min(LARGEST_EXPONENT),
    )
}

/// Multiplies a term's phasor by its blur.
#[inline(never)]
pub(super) fn blur<S: Simd, T: Real>(simd: S, term: &Term, uv: [&Line<f64>; 2], phasor: &mut Pair<T>) {
    simd.vectorize(
        #[inline(always)]
        || {
            let mut tapers = blur_exponents(term, uv);
            decay(simd, &mut tapers);
            for part in phasor {
                part.iter_mut().zip(tapers).for_each(|(part, taper)| *part *= T::of(taper));
            }
        },
    )
}

/// In a table by octaves: the interval of (x, y), its place there, and the derivative of that place by x over x.
#[inline(always)]
pub(super) fn in_octaves<T: Real>(term: &Term, x: f64, y: f64) -> (f64, T, f64) {
    let (argument, bits, one) = (1.0 + x * x + y * y, term.octave_parts.trailing_zeros() % 32, 1f64.to_bits());
    let above_one = (if argument < term.limit { argument } else { term.limit }).to_bits() - one;
    (
        as_cell(above_one >> (MANTISSA_BITS - bits)),
        T::of(f64::from_bits(one | above_one << bits & ((1 << MANTISSA_BITS) - 1)) - 1.5),
        power_of_two(i64::from(bits) + 1 - (above_one >> MANTISSA_BITS) as i64),
    )
}

/// As [`radial::locate`], in a table by octaves.
#[inline(always)]
fn locate_by_octaves<T: Real, const SLOPES: bool>(term: &Term, [u, v]: [&Line<f64>; 2], out: &mut Lookup<T>) {
    let [a, b, c, d] = term.map;
    for row in 0..CHUNK {
        let (x, y) = (a * u[row] + b * v[row], c * u[row] + d * v[row]);
        let per_unit;
        (out.cell[0][row], out.t[0][row], per_unit) = in_octaves(term, x, y);
        if SLOPES {
            (out.slope[0][0][row], out.slope[1][0][row]) = (T::of(x * per_unit), T::of(y * per_unit));
        }
    }
}

/// Moves each row's cell to the first layer of its zone, and leaves the derivative of its place there in `by_height`.
#[inline(always)]
fn locate_zones<T: Real>(term: &Term, heights: &Line<f64>, cells: &mut Line<f64>, shaped: &mut Shaped<T>) {
    let (last, in_zone) =
        (power_of_two(2 * i64::from(term.zones) - 2).next_down(), u64::from(term.layers * term.stride));
    for row in 0..CHUNK {
        let square = heights[row] * heights[row];
        let z = if square < last { square } else { last };
        let zone = (z.to_bits() >> MANTISSA_BITS).saturating_sub(1021) / 2;
        let (scale, start) = if zone == 0 { (2.0, 1.0) } else { (power_of_two(3 - 2 * zone as i64) / 3.0, 5.0 / 3.0) };
        cells[row] = f64::from_bits(cells[row].to_bits() + zone * in_zone);
        (shaped.in_zone[row], shaped.by_height[row]) = (T::of(z * scale - start), T::of(2.0 * heights[row] * scale));
    }
}

/// Sums the Chebyshev series whose coefficients the layers hold.
#[inline(always)]
fn read_layers<S: Simd, T: Real, const SLOPES: bool>(
    simd: S,
    term: &Term,
    table: &[[T; COEFFICIENTS]],
    out: &mut Lookup<T>,
    shaped: &mut Shaped<T>,
) {
    let (zero, one) = (splat(simd, T::ZERO), splat(simd, T::of(1.0)));
    for at in vectors::<S, T>() {
        let (t, place) = (load(simd, &out.t[0], at), load(simd, &shaped.in_zone, at));
        let (shared, twice) = (radial::shared_interval::<S, T>(simd, &out.cell[0], at), place + place);
        // This layer's polynomial and the one before it, and their slopes.
        let ([mut now, mut before], [mut rise, mut rise_before]) = ([one, place], [zero, one]);
        let [mut value, mut by_t, mut by_place] = [zero; 3];
        for layer in 0..term.layers as usize {
            let own = &table[layer * term.stride as usize..];
            let [coefficient, slope] = radial::read::<S, T, SLOPES>(simd, own, (shared, &out.cell[0][at..]), t);
            value = coefficient.mul_add(now, value);
            if SLOPES {
                (by_t, by_place) = (slope.mul_add(now, by_t), coefficient.mul_add(rise, by_place));
                (rise, rise_before) = (twice.mul_sub(rise, rise_before) + now + now, rise);
            }
            (now, before) = (twice.mul_sub(now, before), now);
        }
        store(value, &mut out.value[0], at);
        if SLOPES {
            store(load(simd, &shaped.by_height, at) * by_place, &mut shaped.by_height, at);
            radial::scale_slopes(simd, out, by_t, at);
        }
    }
}

/// Multiplies the value by exp(−h²).
#[inline(always)]
fn taper<S: Simd, T: Real, const SLOPES: bool>(
    simd: S,
    heights: &Line<f64>,
    out: &mut Lookup<T>,
    shaped: &mut Shaped<T>,
) {
    let mut tapers = heights.map(|height| height * height);
    decay(simd, &mut tapers);
    for row in 0..CHUNK {
        let taper = T::of(tapers[row]);
        out.value[0][row] *= taper;
        if SLOPES {
            out.slope.iter_mut().for_each(|[slope, _]| slope[row] *= taper);
            (shaped.by_height[row], shaped.factor[row]) = (T::of(-2.0 * heights[row]) * out.value[0][row], taper);
        }
    }
}

/// Multiplies the value by cos mode (θ − angle).
#[inline(always)]
fn modulate<S: Simd, T: Real, const SLOPES: bool>(
    simd: S,
    term: &Term,
    uv: [&Line<f64>; 2],
    out: &mut Lookup<T>,
    shaped: &mut Shaped<T>,
) {
    /// Within this part of an interval from the origin, the value over the radius is better had from the slope.
    const NEAR: f64 = 1e-3;
    let ([a, b, c, d], mode) = (term.map, T::of(term.mode.into()));
    for at in vectors::<S, T>() {
        let radius = T::narrow::<S>(
            #[inline(always)]
            |lane| load(simd, &out.cell[1], at + lane).max(1e-30),
        );
        let inverse = radius.recip();
        let sin = T::narrow::<S>(
            #[inline(always)]
            |lane| project(simd, uv, [a, b], at + lane),
        ) * inverse;
        let cos = T::narrow::<S>(
            #[inline(always)]
            |lane| project(simd, uv, [c, d], at + lane),
        ) * inverse;
        let [mut even, mut odd] = [splat(simd, T::of(term.mode_phase[0])), splat(simd, T::of(term.mode_phase[1]))];
        for _ in 0..term.mode {
            [even, odd] = [even.mul_sub(cos, odd * sin), even.mul_add(sin, odd * cos)];
        }
        let value = load(simd, &out.value[0], at);
        store(value * even, &mut out.value[0], at);
        if SLOPES {
            let [by_x, by_y] = [load(simd, &out.slope[0][0], at), load(simd, &out.slope[1][0], at)];
            let turning =
                radius.simd_lt(T::of(NEAR)).select(by_x.mul_add(sin, by_y * cos), value * inverse * mode) * odd;
            store(by_x.mul_sub(even, turning * cos), &mut out.slope[0][0], at);
            store(by_y.mul_add(even, turning * sin), &mut out.slope[1][0], at);
            store(value * odd * mode, &mut shaped.by_angle, at);
            for line in [&mut shaped.by_height, &mut shaped.factor] {
                store(load(simd, line, at) * even, line, at);
            }
        }
    }
}

/// As [`radial::look_up`], for a term that [is shaped](Term::has_shaped_table).
#[inline(never)]
pub(super) fn look_up<S: Simd, T: Real, const SLOPES: bool>(
    simd: S,
    term: &Term,
    uv: [&Line<f64>; 2],
    radials: &[[T; COEFFICIENTS]],
    (out, shaped): (&mut Lookup<T>, &mut Shaped<T>),
) {
    simd.vectorize(
        #[inline(always)]
        || {
            let table = &radials[term.offset as usize..];
            if term.octave_parts > 0 {
                locate_by_octaves::<T, SLOPES>(term, uv, out);
            } else {
                radial::locate::<S, T, SLOPES>(simd, term, uv, out);
            }
            if SLOPES {
                (shaped.by_height, shaped.by_angle, shaped.factor) =
                    ([T::ZERO; CHUNK], [T::ZERO; CHUNK], [T::of(1.0); CHUNK]);
            }
            let mut heights = [0.0; CHUNK];
            if term.has_height() {
                vectors::<S, f64>().for_each(
                    #[inline(always)]
                    |at| store(project(simd, uv, term.height, at), &mut heights, at),
                );
            }
            if term.layers > 0 {
                locate_zones(term, &heights, &mut out.cell[0], shaped);
                read_layers::<S, T, SLOPES>(simd, term, table, out, shaped);
            } else {
                radial::read_located::<S, T, SLOPES>(simd, table, out);
                if term.has_height() {
                    taper::<S, T, SLOPES>(simd, &heights, out, shaped);
                }
            }
            if term.mode > 0 {
                modulate::<S, T, SLOPES>(simd, term, uv, out, shaped);
            }
        },
    )
}

/// Adds the derivatives by a term's blur, height and mode angle, and returns each row's by h if there is one. `seen`
/// are the baselines as its table sees them.
#[inline(never)]
pub(super) fn add_sums<S: Simd, T: Real>(
    simd: S,
    term: &Term,
    [uv, seen]: [[&Line<f64>; 2]; 2],
    [by_gain, gain, by_value]: [&Line<T>; 3],
    shaped: &Shaped<T>,
    sums: &mut [f64; SUMS],
) -> Option<Line<T>> {
    let product = |a: &Line<T>, b: &Line<T>| -> Line<T> {
        each(
            #[inline(always)]
            |row| a[row] * b[row],
        )
    };
    simd.vectorize(
        #[inline(always)]
        || {
            if term.blur > 0.0 {
                sums[sum::BLUR] -= dot(simd, &product(by_gain, gain), &blur_exponents(term, uv).map(T::of));
            }
            if term.mode > 0 {
                sums[sum::MODE_ANGLE] += dot(simd, by_value, &shaped.by_angle);
            }
            let by_height = term.has_height().then(|| product(by_value, &shaped.by_height))?;
            for (sum, coordinate) in sums[sum::HEIGHT..].iter_mut().zip(seen) {
                *sum += dot(simd, &by_height, &coordinate.map(T::of));
            }
            Some(by_height)
        },
    )
}

/// The transpose of [`look_up`], where `weights` are the objective's derivatives by the values.
#[inline(never)]
pub(super) fn add_moments<S: Simd, T: Real>(
    simd: S,
    term: &Term,
    (lookup, shaped): (&Lookup<T>, &Shaped<T>),
    weights: &Line<T>,
    moments: &mut Moments,
) {
    simd.vectorize(
        #[inline(always)]
        || {
            let mut now: Line<T> = each(
                #[inline(always)]
                |row| weights[row] * shaped.factor[row],
            );
            let mut before: Line<T> = each(
                #[inline(always)]
                |row| now[row] * shaped.in_zone[row],
            );
            for layer in 0..term.layers.max(1) as usize {
                moments.add(simd, term.offset as usize + layer * term.stride as usize, lookup, &now);
                for ((now, before), &place) in now.iter_mut().zip(&mut before).zip(&shaped.in_zone) {
                    (*now, *before) = ((place + place) * *now - *before, *now);
                }
            }
        },
    )
}
