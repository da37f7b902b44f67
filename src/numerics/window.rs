//! Interpolation windows, as one polynomial for each tap.

use std::f64::consts::{PI, TAU};
use std::sync::Arc;

use num_complex::Complex64;

use super::chebyshev;
use crate::error::Result;
use crate::runtime::Cache;

/// The most taps of a Kaiser–Bessel window.
pub(crate) const WIDEST: usize = 16;
pub(crate) const WIDEST_IN_SINGLE: usize = 10;
/// The most coefficients of a tap's polynomial.
pub(crate) const MOST_TAP_COEFFICIENTS: usize = 18;

/// The weights of `width` grid points around a position that lies `t`, from −½ to ½, past the middle of a cell.
///
/// Only the first half of the taps are stored: tap `width − 1 − k` at `t` is tap `k` at `−t`.
#[derive(Debug)]
pub(crate) struct Window {
    pub width: usize,
    pub taps: Vec<[f64; MOST_TAP_COEFFICIENTS]>,
    /// The derivatives of `taps` with respect to `t`.
    pub slopes: Vec<[f64; MOST_TAP_COEFFICIENTS]>,
    /// The measured worst error along one axis, over all offsets and the whole band.
    pub error: f64,
    beta: f64,
}

fn bessel_i0(x: f64) -> f64 {
    let terms = (1..).scan(1.0, |term, k: u32| {
        *term *= (0.5 * x / f64::from(k)).powi(2);
        Some(*term)
    });
    1.0 + terms.take(40 + x as usize).sum::<f64>()
}

fn kaiser(beta: f64, width: usize, distance: f64) -> f64 {
    bessel_i0(beta * (1.0 - (2.0 * distance / width as f64).powi(2)).max(0.0).sqrt()) / bessel_i0(beta)
}

impl Window {
    /// How many coefficients of each tap are in use.
    pub const fn coefficients(width: usize) -> usize {
        if width + 2 < MOST_TAP_COEFFICIENTS { width + 2 } else { MOST_TAP_COEFFICIENTS }
    }

    fn distance(width: usize, tap: usize, t: f64) -> f64 {
        tap as f64 - (width as f64 - 1.0) / 2.0 - t
    }

    fn from_shape(width: usize, beta: f64, shape: impl Fn(f64) -> f64) -> Self {
        let padded = |powers: &[f64]| std::array::from_fn(|power| powers.get(power).copied().unwrap_or(0.0));
        let fit = |tap| padded(&chebyshev::fit(Self::coefficients(width), |t| shape(Self::distance(width, tap, t))));
        let taps: Vec<[f64; MOST_TAP_COEFFICIENTS]> = (0..width / 2).map(fit).collect();
        let derivative = |tap: &[f64; MOST_TAP_COEFFICIENTS]| {
            (1..MOST_TAP_COEFFICIENTS).map(|k| k as f64 * tap[k]).collect::<Vec<_>>()
        };
        let slopes = taps.iter().map(|tap| padded(&derivative(tap))).collect();
        Self { width, taps, slopes, error: f64::NAN, beta }
    }

    pub(super) fn weights(&self, t: f64) -> Vec<f64> {
        let at = |tap: &[f64; MOST_TAP_COEFFICIENTS], t: f64| {
            tap.iter().rev().fold(0.0, |sum, coefficient| sum * t + coefficient)
        };
        self.taps.iter().map(|tap| at(tap, t)).chain(self.taps.iter().rev().map(|tap| at(tap, -t))).collect()
    }

    /// Records the worst error in interpolating waves of up to `band` cycles a cell, scaled by `correction`.
    fn measured(mut self, band: f64, correction: impl Fn(&Self, f64) -> f64) -> Self {
        let (offsets, waves) = (16, 4 * self.width);
        let scales: Vec<_> =
            (0..=waves).map(|step| band * step as f64 / waves as f64).map(|f| (f, correction(&self, f))).collect();
        self.error = 0.0;
        // The error is even in t.
        for t in (0..=offsets).map(|step| 0.5 * f64::from(step) / f64::from(offsets)) {
            let weights = self.weights(t);
            for &(frequency, scale) in &scales {
                let advance = Complex64::cis(TAU * frequency);
                let sum = weights.iter().rev().fold(Complex64::ZERO, |sum, weight| sum * advance + weight);
                let wave = sum * Complex64::cis(TAU * frequency * Self::distance(self.width, 0, t));
                self.error = self.error.max((wave * scale - 1.0).norm());
            }
        }
        self
    }

    /// The best of a few Kaiser–Bessel windows for a grid this many times finer than its image needs.
    pub fn kaiser_bessel(width: usize, oversampling: f64) -> Result<Arc<Self>> {
        static WINDOWS: Cache<(usize, f64), Window> = Cache::new(64);
        WINDOWS.get((width, oversampling), 1, || {
            let band = 0.5 / oversampling;
            // Where the first alias falls among the side lobes changes the error severalfold.
            let candidates = [0.65, 0.7, 0.75, 0.8, 0.85, 0.95].map(|retreat| {
                let beta = PI * ((width as f64 * (1.0 - band)).powi(2) - retreat).sqrt();
                Self::from_shape(width, beta, |distance| kaiser(beta, width, distance)).measured(band, Self::correction)
            });
            Ok(candidates.into_iter().min_by(|a, b| a.error.total_cmp(&b.error)).expect("there are candidates"))
        })
    }

    /// The reciprocal of a Kaiser–Bessel window's Fourier transform at `frequency` cycles a cell.
    pub fn correction(&self, frequency: f64) -> f64 {
        let root = (self.beta.powi(2) - (PI * self.width as f64 * frequency).powi(2)).sqrt();
        bessel_i0(self.beta) * root / (self.width as f64 * root.sinh())
    }

    /// A windowed sinc that interpolates waves of up to `band` cycles a cell within `error`, with no correction.
    pub fn interpolating(band: f64, error: f64) -> Result<Arc<Self>> {
        static WINDOWS: Cache<(f64, f64), Window> = Cache::new(32);
        WINDOWS.get((band, error), 1, || {
            let beta_per_tap = PI * (0.5 - band);
            let mut width = ((-error.ln() / beta_per_tap) as usize / 2 * 2).clamp(4, Self::WIDEST_INTERPOLATING);
            loop {
                let beta = beta_per_tap * width as f64;
                let shape = |distance: f64| (PI * distance).sin() / (PI * distance) * kaiser(beta, width, distance);
                let window = Self::from_shape(width, beta, shape).measured(band, |_, _| 1.0);
                if window.error <= error || width == Self::WIDEST_INTERPOLATING {
                    return Ok(window);
                }
                width += 2;
            }
        })
    }

    pub const WIDEST_INTERPOLATING: usize = 40;

    /// The largest sum of absolute weights: how much an interpolating window can magnify another error.
    pub fn magnification(&self) -> f64 {
        self.weights(0.0).iter().map(|weight| weight.abs()).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_usual_pairs_of_width_and_oversampling_hold() {
        for (width, oversampling, tolerance) in
            [(8, 2.0, 1e-6), (10, 1.5, 1e-6), (12, 1.25, 1e-6), (16, 1.75, 1e-12), (6, 2.0, 1e-4)]
        {
            let error = 2.0 * Window::kaiser_bessel(width, oversampling).unwrap().error;
            assert!(error < 0.85 * tolerance, "{width} taps at {oversampling}: {error:e}");
        }
    }

    #[test]
    fn interpolating_windows_reach_the_error_asked() {
        for error in [1e-3, 1e-7, 1e-13] {
            let window = Window::interpolating(0.2, error).unwrap();
            assert!(window.error <= error && window.magnification() < 3.0, "{window:?}");
        }
    }
}
