//! What follows from an interval's best gains: its χ² and determinant, and how those change with the model.

use std::f64::consts::TAU;

use num_complex::Complex64;

use super::network::{AMPLITUDE, Network, PHASE, Trial};
use super::start::first_guess;
use super::sums::Sums;
use crate::error::Result;
use crate::instrument::ClosureKind;
use crate::numerics::Cholesky;
use crate::runtime::{try_collect, try_filled};

/// In the determinant a free variable has this variance. That normalises a phase which is uniform over a turn, and
/// keeps the likelihood finite where the data hold nothing.
const FREE_VARIANCE: f64 = TAU;

/// The derivatives of a number by a cell's [`Sums`], and the factor on its model at the best gains.
#[derive(Clone, Copy, Default)]
pub(crate) struct Slope {
    pub by: Sums,
    pub factor: Complex64,
}

impl Slope {
    /// The derivatives by a row's prediction, for each unit of its weight.
    #[inline(always)]
    pub fn cotangent(self, predicted: Complex64, observed: Complex64) -> Complex64 {
        predicted * (2.0 * self.by.power) + self.by.overlap.conj() * observed
    }
}

pub(crate) struct Solution<'a> {
    network: Network<'a>,
    best: Trial,
    curvature: Cholesky,
    /// The same with [`FREE_VARIANCE`], if any variable is free.
    bounded: Option<Cholesky>,
}

fn dot(a: Complex64, b: Complex64) -> f64 {
    a.re * b.re + a.im * b.im
}

impl<'a> Solution<'a> {
    /// `None` if the sums overflow.
    pub fn of(network: Network<'a>) -> Result<Option<Self>> {
        let Some((best, curvature)) = network.minimum(first_guess(&network)?)? else { return Ok(None) };
        let has_free = network.variables.iter().any(|variable| variable.precision == 0.0);
        let bounded = if has_free { network.curvature(&best, FREE_VARIANCE.recip())? } else { None };
        Ok(best.chi2.is_finite().then_some(Self { network, best, curvature, bounded }))
    }

    /// With the priors, and less Σ w |V_obs|².
    pub fn chi2(&self) -> f64 {
        self.best.chi2
    }

    fn has_free_cell_phases(&self) -> bool {
        self.network.only == Some(ClosureKind::Amplitudes)
    }

    /// The logarithm of the curvature's determinant, over that of the priors alone.
    pub fn log_determinant(&self) -> f64 {
        let (factor, variables) = (self.bounded.as_ref().unwrap_or(&self.curvature), &self.network.variables);
        let kept = variables.iter().enumerate().filter(|&(index, _)| !factor.is_dropped(index));
        let of_priors = kept.map(|(_, one)| if one.precision > 0.0 { -one.precision.ln() } else { FREE_VARIANCE.ln() });
        let of_cells = self.best.seen.iter().filter(|_| self.has_free_cell_phases());
        let of_cells = of_cells.map(|seen| (FREE_VARIANCE * seen.overlap.re).ln_1p());
        factor.log_determinant() + of_priors.sum::<f64>() + of_cells.sum::<f64>()
    }

    /// How many of the data's numbers the free gains, and the cells' own, use up.
    pub fn free(&self) -> usize {
        let variables = self.network.variables.iter().enumerate();
        let of_antennas = variables.filter(|&(index, one)| one.precision == 0.0 && !self.curvature.is_dropped(index));
        of_antennas.count() + if self.network.only.is_some() { self.network.ends.len() } else { 0 }
    }

    /// The inverse of a factor's matrix, with a row and a column of zeros for what is held.
    fn covariance(&self, factor: &Cholesky) -> Result<Vec<f64>> {
        let stride = self.network.variables.len() + 1;
        let mut covariance = try_filled(0.0, stride * stride)?;
        for (index, row) in covariance.chunks_mut(stride).take(stride - 1).enumerate() {
            row[index] = 1.0;
            factor.solve(row);
        }
        Ok(covariance)
    }

    /// For each antenna, the logarithm of its gain and the errors of that's two parts.
    pub fn gains(&self) -> Result<impl ExactSizeIterator<Item = [[f64; 2]; 2]>> {
        let (covariance, stride) = (self.covariance(&self.curvature)?, self.network.variables.len() + 1);
        let of_antenna = move |places: &[usize; 2]| {
            [
                places.map(|place| self.best.logarithms[place]),
                places.map(|place| covariance[place * (stride + 1)].sqrt()),
            ]
        };
        Ok(self.network.places.iter().map(of_antenna))
    }

    /// The derivatives of the determinant's logarithm by what each cell sees, with the gains following the model.
    fn slopes_of_determinant(&self) -> Result<Vec<Sums>> {
        let (network, stride) = (&self.network, self.network.variables.len() + 1);
        let covariance = self.covariance(self.bounded.as_ref().unwrap_or(&self.curvature))?;
        let mut slopes = try_collect(network.ends.iter().zip(&self.best.seen).map(|(&ends, seen)| {
            let [first, second] = network.places_of(ends);
            let with = |place: usize| network.across(ends, &covariance[place * stride..]);
            let of_amplitude = with(first[AMPLITUDE]) + with(second[AMPLITUDE]);
            let mut of_phase = (with(first[PHASE]) - with(second[PHASE])).im;
            if self.has_free_cell_phases() {
                of_phase += (FREE_VARIANCE.recip() + seen.overlap.re).recip();
            }
            let overlap = Complex64::new(of_phase - of_amplitude.re, -2.0 * of_amplitude.im);
            Sums { overlap, power: 2.0 * of_amplitude.re }
        }))?;
        let by_gains = slopes
            .iter()
            .zip(&self.best.seen)
            .map(|(by, seen)| by.overlap.conj() * seen.overlap + 2.0 * by.power * seen.power);
        let mut following = network.gathered(by_gains);
        self.curvature.solve(&mut following);
        for (by, &ends) in slopes.iter_mut().zip(network.ends) {
            let change = network.across(ends, &following);
            *by += Sums { overlap: change, power: -change.re };
        }
        Ok(slopes)
    }

    /// Writes each cell's slope, for χ² plus `share` times the determinant's logarithm. Returns the derivative of that
    /// by the logarithm of the weights, less Σ w |V_obs|².
    pub fn slopes(&self, share: f64, out: &mut [Slope]) -> Result<f64> {
        let (network, mut by_weights) = (&self.network, 0.0);
        let of_determinant = if share > 0.0 { self.slopes_of_determinant()? } else { Vec::new() };
        for (cell, (out, gain)) in out.iter_mut().zip(network.factors(&self.best.logarithms)).enumerate() {
            let (more, given) = (of_determinant.get(cell).copied().unwrap_or_default(), network.given[cell]);
            let by = Sums { overlap: share * more.overlap - 2.0, power: share * more.power + 1.0 }.under(gain.conj());
            let by = self.through_own_factor(by, given, network.sums[cell]);
            by_weights += dot(by.overlap, given.overlap) + by.power * given.power;
            *out = Slope { by, factor: gain * network.own_factor(given) };
        }
        Ok(by_weights)
    }

    /// From derivatives by a cell's `sums` under its own factor, to those by the `given` ones.
    fn through_own_factor(&self, by: Sums, given: Sums, sums: Sums) -> Sums {
        let Some(only) = self.network.only else { return by };
        let size = given.overlap.norm();
        if size == 0.0 || given.power == 0.0 {
            return Sums::default();
        }
        let direction = given.overlap / size;
        match only {
            ClosureKind::Amplitudes => Sums { overlap: direction * by.overlap.re, ..by },
            ClosureKind::Phases => Sums {
                overlap: (by.overlap + direction * (dot(by.overlap, direction) + 2.0 * by.power))
                    * (size / given.power),
                power: -(dot(by.overlap, sums.overlap) + by.power * sums.power) / given.power,
            },
        }
    }

    /// `None` after an overflow.
    pub fn absorber(&self) -> Result<Option<Absorber<'_>>> {
        let factor = self.network.positive_factor(self.best.seen.iter().map(|seen| seen.power), 0.0)?;
        Ok(factor.map(|factor| Absorber { solution: self, factor }))
    }
}

/// What an interval's gains can take up of any change B in the model.
pub(crate) struct Absorber<'a> {
    solution: &'a Solution<'a>,
    factor: Cholesky,
}

impl Absorber<'_> {
    /// The gains' unknowns, and the cells' own.
    pub fn unknowns(&self) -> usize {
        let network = &self.solution.network;
        network.variables.len() + if network.only.is_some() { network.ends.len() } else { 0 }
    }

    /// Fills a zero for each unknown, so that their squares add up to the part of B's that the gains take away.
    /// `overlap` gives a cell's Σ w V* B, on the weights of the corrected data.
    pub fn absorb(&self, overlap: impl Fn(usize) -> Complex64, out: &mut [f64]) {
        let (Solution { network, best: Trial { seen, .. }, .. }, size) =
            (self.solution, self.solution.network.variables.len());
        let (of_antennas, of_cells) = out.split_at_mut(size);
        of_antennas.copy_from_slice(&network.gathered((0..seen.len()).map(&overlap))[..size]);
        self.factor.whiten(of_antennas);
        for (cell, (out, seen)) in of_cells.iter_mut().zip(seen).enumerate().filter(|(_, own)| own.1.power > 0.0) {
            let part = if self.solution.has_free_cell_phases() { overlap(cell).im } else { overlap(cell).re };
            *out = part / seen.power.sqrt();
        }
    }
}
