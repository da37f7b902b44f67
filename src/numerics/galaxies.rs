//! The Fourier transforms of galaxies of unit flux and unit half-light radius, as functions of k² = (2πq)².

use std::f64::consts::{PI, TAU};

use num_complex::Complex64;

use crate::model::Law;

/// Where a rising function passes ½, between 1e-3 and 30.
fn median(rising: impl Fn(f64) -> f64) -> f64 {
    let halve = |[low, high]: [f64; 2], _| {
        let middle = (low * high).sqrt();
        if rising(middle) < 0.5 { [middle, high] } else { [low, middle] }
    };
    (0..58).fold([1e-3, 30.0], halve)[0]
}

/// The part of a Sérsic galaxy's flux inside b r^(1/n) = y, which is the regularised gamma function of 2n.
fn sersic_inside(index: f64, y: f64) -> f64 {
    let shape = 2.0 * index;
    let terms = (0..120).scan(y.powf(shape) * (-y).exp() / libm::tgamma(shape + 1.0), |term, order| {
        Some(std::mem::replace(term, *term * y / (shape + f64::from(order + 1))))
    });
    terms.sum()
}

/// The part of a Spergel galaxy's flux inside c r = y. It is a mixture of Gaussians, summed over their logarithmic widths.
fn spergel_inside(nu: f64, y: f64) -> f64 {
    const STEP: f64 = 0.2;
    let outside = |log: f64| ((1.0 + nu) * log - log.exp() - 0.25 * y * y * (-log).exp()).exp();
    1.0 - (-100..25).map(|step| outside(STEP * f64::from(step))).sum::<f64>() * STEP / libm::tgamma(1.0 + nu)
}

/// Γ(z), by Stirling's series from 12 further on.
fn gamma(z: Complex64) -> Complex64 {
    const SERIES: [f64; 6] = [1.0 / 12.0, -1.0 / 360.0, 1.0 / 1260.0, -1.0 / 1680.0, 1.0 / 1188.0, -691.0 / 360_360.0];
    let (far, skipped) = (z + 12.0, (0..12).map(|step| z + f64::from(step)).product::<Complex64>());
    let series = SERIES.iter().rev().fold(Complex64::ZERO, |sum, coefficient| sum / (far * far) + coefficient) / far;
    ((far - 0.5) * far.ln() - far + series).exp() * TAU.sqrt() / skipped
}

/// A Mellin–Barnes integral, as a sum of powers of k². The transform of J₀ and the moments of a Sérsic profile are
/// ratios of gamma functions, which fall off exponentially along a line Re s = `line`.
struct Contour {
    line: f64,
    terms: Vec<Complex64>,
}

impl Contour {
    /// The trapezoid rule repeats the function at this many e-folds of k², each time fainter by e^(−period × line).
    const PERIOD: f64 = 148.0;

    fn new(index: f64, b: f64, line: f64) -> Self {
        let (shape, step) = (2.0 * index, TAU / Self::PERIOD);
        let term = |count: u32| {
            let s = Complex64::new(line, step * f64::from(count));
            let moment = gamma(shape * (1.0 - s)) / libm::tgamma(shape) * (s * shape * b.ln()).exp();
            gamma(s) / gamma(1.0 - s) * moment * step / if count == 0 { TAU } else { PI }
        };
        Self { line, terms: (0..).map(term).take_while(|term| term.norm() > 1e-18).collect() }
    }

    fn at<const N: usize>(&self, squares: [f64; N]) -> [f64; N] {
        let logs = squares.map(|square| (0.25 * square).ln());
        let (turns, mut sums) = (logs.map(|log| Complex64::cis(-log * TAU / Self::PERIOD)), [Complex64::ZERO; N]);
        for term in self.terms.iter().rev() {
            sums.iter_mut().zip(turns).for_each(|(sum, turn)| *sum = *sum * turn + term);
        }
        // A line to the left of 0 has passed the pole there, which gives 1.
        std::array::from_fn(|lane| sums[lane].re * (-self.line * logs[lane]).exp() + f64::from(self.line < 0.0))
    }
}

/// The transform of one galaxy, for a few neighbouring values of k² at once.
pub(super) fn transform<const N: usize>(law: Law, index: f64) -> Box<dyn Fn([f64; N]) -> [f64; N]> {
    match law {
        Law::Sersic => {
            let b = median(|y| sersic_inside(index, y));
            // Each is free of cancellation on its own side of k = 1.
            let [short, long] = [-0.25, 0.25].map(|line| Contour::new(index, b, line));
            Box::new(move |squares| if squares[0] < 1.0 { short.at(squares) } else { long.at(squares) })
        }
        Law::Spergel => {
            let c = median(|y| spergel_inside(index, y));
            Box::new(move |squares| squares.map(|square| (-(1.0 + index) * (square / (c * c)).ln_1p()).exp()))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Galaxy;

    #[test]
    fn the_gaussian_and_the_exponential_disc_have_their_closed_forms() {
        // The half-light radius of exp(−r).
        const B: f64 = 1.678_346_990_016_661;
        let [gaussian, disc] = [0.5, 1.0].map(|index| transform::<1>(Law::Sersic, index));
        let spergel = transform::<1>(Law::Spergel, 0.5);
        for square in (-30..40).map(|octave| 1.3 * f64::from(octave).exp2()) {
            let exponential = (1.0 + square / (B * B)).powf(-1.5);
            let expected = [(-square / (4.0 * 2f64.ln())).exp(), exponential, exponential];
            for (found, expected) in [&gaussian, &disc, &spergel].into_iter().zip(expected) {
                assert!(
                    (found([square])[0] - expected).abs() < 3e-14,
                    "{:e} at {square:e}",
                    found([square])[0] - expected
                );
            }
        }
    }

    #[test]
    fn a_galaxy_has_no_more_than_the_tail_beyond_its_radius() {
        for (step, tail) in (0..=20).flat_map(|step| [1e-2, 1e-6, 1e-11].map(|tail| (f64::from(step) / 20.0, tail))) {
            for law in [Law::Sersic, Law::Spergel] {
                let index = law.range()[0] + step * (law.range()[1] - law.range()[0]);
                let inside = |y| if law == Law::Sersic { sersic_inside(index, y) } else { spergel_inside(index, y) };
                let power = if law == Law::Sersic { index.recip() } else { 1.0 };
                let outside = |radius: f64| 1.0 - inside(median(inside) * radius.powf(power));
                let radius = Galaxy { law, radius: 1.0, index }.radius_beyond(tail);
                assert!(outside(radius) < tail && outside(0.3 * radius) > tail, "{law:?} {index} {tail:e}");
            }
        }
    }
}
