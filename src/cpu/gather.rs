//! Reading a grid: through its window, or by galario's bilinear rule.

use super::chunk::{CHUNK, Line, Lookup, vectors};
use super::taps::{Taps, doubled, vectors_across, weigh};
use crate::numerics::{WIDEST, Window};
use crate::runtime::simd::*;

/// The reals of all a step's grids, and where each row's window starts in them.
pub(super) struct Cells<'a, T> {
    pub reals: &'a [T],
    pub starts: &'a Line<usize>,
    /// Reals from one column to the next.
    pub stride: usize,
}

/// The complex sum, over the taps along y, of `sums` times their weights.
#[inline(always)]
fn contract<S: Simd, T: Real>(simd: S, sums: &[Vector<S, T>], weights: &[Line<T>], row: usize) -> [T; 2] {
    let mut totals: [_; 2] = each(
        #[inline(always)]
        // Not `map_or`, which may be left as a call that lacks the SIMD level.
        |k| if k < sums.len() { sums[k] * doubled(simd, weights, row, k) } else { splat(simd, T::ZERO) },
    );
    for (vector, sum) in sums.iter().enumerate().skip(2) {
        totals[vector % 2] = sum.mul_add(doubled(simd, weights, row, vector), totals[vector % 2]);
    }
    let total = if sums.len() > 1 { totals[0] + totals[1] } else { totals[0] };
    T::complex_sum(total)
}

/// The windows of a chunk's rows.
struct Windows<'a, T, const WIDTH: usize> {
    /// The reals from each column of a window on.
    columns: [&'a [T]; WIDTH],
    starts: &'a Line<usize>,
    weights: &'a Taps<T>,
    slopes: &'a Taps<T>,
}

impl<T: Real, const WIDTH: usize> Windows<'_, T, WIDTH> {
    /// Reads one row, with a vector along each column of its window.
    #[inline(always)]
    fn read_one<S: Simd, const SLOPES: bool>(&self, simd: S, row: usize, out: &mut Lookup<T>) {
        let Self { columns, starts, weights, slopes } = *self;
        let (count, lanes) = (vectors_across::<S, T>(WIDTH), Vector::<S, T>::LEN);
        let [mut sums, mut slope_sums] = [[splat(simd, T::ZERO); WIDEST]; 2];
        for tap in 0..WIDTH {
            let column = &columns[tap][starts[row]..][..count * lanes];
            for vector in 0..count {
                let values = load(simd, column, vector * lanes);
                sums[vector] = values.mul_add(weights[0][tap][row], sums[vector]);
                if SLOPES {
                    slope_sums[vector] = values.mul_add(slopes[0][tap][row], slope_sums[vector]);
                }
            }
        }
        [out.value[0][row], out.value[1][row]] = contract(simd, &sums[..count], &weights[1][..WIDTH], row);
        if SLOPES {
            let [along_x, along_y] = &mut out.slope;
            [along_x[0][row], along_x[1][row]] = contract(simd, &slope_sums[..count], &weights[1][..WIDTH], row);
            [along_y[0][row], along_y[1][row]] = contract(simd, &sums[..count], &slopes[1][..WIDTH], row);
        }
    }

    /// Reads the vector of rows at `at`, which have one window. No load then straddles a cache line, and no lanes are
    /// added up.
    #[inline(always)]
    fn read_abreast<S: Simd, const SLOPES: bool>(&self, simd: S, at: usize, out: &mut Lookup<T>) {
        let Self { columns, starts, weights, slopes } = *self;
        let zeros = [splat(simd, T::ZERO); 2];
        let [mut value, mut along_x, mut along_y] = [zeros; 3];
        let window: [_; WIDTH] = each(|tap| columns[tap][starts[at]..][..2 * WIDTH].as_chunks::<2>().0);
        for cell in 0..WIDTH {
            let [mut sums, mut slope_sums] = [zeros; 2];
            for tap in 0..WIDTH {
                for part in 0..2 {
                    let real = window[tap][cell][part];
                    sums[part] = load(simd, &weights[0][tap], at).mul_add(real, sums[part]);
                    if SLOPES {
                        slope_sums[part] = load(simd, &slopes[0][tap], at).mul_add(real, slope_sums[part]);
                    }
                }
            }
            let weight = load(simd, &weights[1][cell], at);
            for part in 0..2 {
                value[part] = sums[part].mul_add(weight, value[part]);
                if SLOPES {
                    along_x[part] = slope_sums[part].mul_add(weight, along_x[part]);
                    along_y[part] = sums[part].mul_add(load(simd, &slopes[1][cell], at), along_y[part]);
                }
            }
        }
        for part in 0..2 {
            store(value[part], &mut out.value[part], at);
            if SLOPES {
                store(along_x[part], &mut out.slope[0][part], at);
                store(along_y[part], &mut out.slope[1][part], at);
            }
        }
    }
}

/// Fills the value, and with `SLOPES` its derivatives, of rows that have been located.
#[inline(never)]
pub(super) fn through_window<S: Simd, T: Real, const WIDTH: usize, const SLOPES: bool>(
    simd: S,
    window: &Window,
    cells: &Cells<'_, T>,
    [weights, slopes]: &mut [Taps<T>; 2],
    out: &mut Lookup<T>,
) {
    simd.vectorize(
        #[inline(always)]
        || {
            for axis in 0..2 {
                weigh(simd, &window.taps, 1.0, &out.t[axis], &mut weights[axis][..WIDTH]);
                if SLOPES {
                    weigh(simd, &window.slopes, -1.0, &out.t[axis], &mut slopes[axis][..WIDTH]);
                }
            }
            // Views of one length need one bounds check between them.
            let (starts, len) = (cells.starts, cells.reals.len() - (WIDTH - 1) * cells.stride);
            let columns = each(|tap| &cells.reals[tap * cells.stride..][..len]);
            let windows = Windows::<T, WIDTH> { columns, starts, weights, slopes };
            // Dense rows lie in their order with the others of their cell. Only the widest vectors gain by that.
            let has_wide_vectors = S::f64s::LEN == 8;
            let together = if has_wide_vectors { Vector::<S, T>::LEN } else { CHUNK };
            for at in (0..CHUNK / together).map(|run| run * together) {
                let is_one_cell =
                    || starts[at..at + together].iter().fold(true, |same, &own| same & (own == starts[at]));
                if has_wide_vectors && is_one_cell() {
                    windows.read_abreast::<S, SLOPES>(simd, at, out);
                    continue;
                }
                for row in at..at + together {
                    windows.read_one::<S, SLOPES>(simd, row, out);
                }
            }
            // A mirrored row sees the conjugate, and its slopes change sign as well.
            for at in vectors::<S, T>() {
                let sign = load(simd, &out.sign, at);
                store(load(simd, &out.value[1], at) * sign, &mut out.value[1], at);
                for [re, _] in out.slope.iter_mut().filter(|_| SLOPES) {
                    store(load(simd, re, at) * sign, re, at);
                }
            }
        },
    )
}

/// The amplitude is interpolated between the corners' amplitudes, and the phase is that of their interpolation.
#[inline(always)]
pub(super) fn bilinear<S: Simd, T: Real>(simd: S, cells: &Cells<'_, T>, corners: &mut Taps<T>, out: &mut Lookup<T>) {
    for (row, &start) in cells.starts.iter().enumerate() {
        for (side, corners) in corners.iter_mut().enumerate() {
            for (corner, &real) in corners.iter_mut().zip(&cells.reals[start + side * cells.stride..][..4]) {
                corner[row] = real;
            }
        }
    }
    let (zero, half) = (splat(simd, T::ZERO), splat(simd, T::of(0.5)));
    for at in vectors::<S, T>() {
        let (x, y) = (load(simd, &out.t[0], at), load(simd, &out.t[1], at));
        // Measured against the largest part, no square underflows or overflows.
        let mut unit = splat(simd, T::of(if T::IS_SINGLE { f32::MIN_POSITIVE.into() } else { f64::MIN_POSITIVE }));
        for part in corners.iter().flat_map(|corners| &corners[..4]) {
            unit = unit.max(load(simd, part, at).abs());
        }
        let inverse = splat(simd, T::of(1.0)) / unit;
        let [mut re, mut im, mut amplitude] = [zero; 3];
        for (corners, across) in corners.iter().zip([half - x, half + x]) {
            for (corner, along) in [(0, half - y), (2, half + y)] {
                let a = load(simd, &corners[corner], at) * inverse;
                let b = load(simd, &corners[corner + 1], at) * inverse;
                re = a.mul_add(across * along, re);
                im = b.mul_add(across * along, im);
                amplitude = a.mul_add(a, b * b).sqrt().mul_add(across * along, amplitude);
            }
        }
        let norm = re.mul_add(re, im * im).sqrt();
        let (has_phase, scale) = (norm.simd_gt(zero), amplitude / norm);
        store(has_phase.select(re * scale, amplitude) * unit, &mut out.value[0], at);
        store(has_phase.select(im * scale * load(simd, &out.sign, at), zero) * unit, &mut out.value[1], at);
    }
}
