//! One interval's antennas and cells, and Newton's method on its gains.

use std::f64::consts::{PI, TAU};

use num_complex::Complex64;

use super::sums::Sums;
use crate::error::Result;
use crate::instrument::{ClosureKind, Gains};
use crate::numerics::Cholesky;
use crate::runtime::{try_collect, try_filled};

const MOST_STEPS: usize = 100;
/// Falls of χ² that a step promises: one that ends the search, and one so small that rounding could hide it.
const SETTLED: f64 = 1e-13;
const UNTESTED: f64 = 1e-3;
/// A free amplitude that no data hold would sink without end.
const LARGEST_LOGARITHM: f64 = 40.0;

pub(super) const AMPLITUDE: usize = 0;
pub(super) const PHASE: usize = 1;

/// A real or an imaginary part of a gain's logarithm that is not held.
#[derive(Clone, Copy)]
pub(super) struct Variable {
    pub antenna: usize,
    pub part: usize,
    /// The reciprocal of its prior's variance, which is 0 if it is free.
    pub precision: f64,
}

/// The second derivatives of half a cell's χ²: by its amplitude, by its phase, and by both.
pub(super) type Curvature = [f64; 3];

/// The vectors have a spare last element, which stands for all that is held, and so no loop over the cells branches.
pub(crate) struct Network<'a> {
    pub(super) ends: &'a [[u32; 2]],
    pub(super) only: Option<ClosureKind>,
    pub(super) variables: Vec<Variable>,
    /// For each antenna, the places of its amplitude and its phase in a vector.
    pub(super) places: Vec<[usize; 2]>,
    /// As they were given.
    pub(super) given: Vec<Sums>,
    /// The same under each cell's [own factor](Self::own_factor).
    pub(super) sums: Vec<Sums>,
}

/// Some gains, and what they make of the cells.
pub(super) struct Trial {
    pub logarithms: Vec<f64>,
    /// Each cell's sums with the gains on its model.
    pub seen: Vec<Sums>,
    /// With the priors, and less Σ w |V_obs|².
    pub chi2: f64,
}

impl<'a> Network<'a> {
    /// The weights that made `sums` are multiplied by `weight_scale`.
    pub fn new(
        gains: &Gains,
        antennas: &[u32],
        ends: &'a [[u32; 2]],
        sums: &[Sums],
        weight_scale: f64,
    ) -> Result<Self> {
        let mut variables = Vec::new();
        for (antenna, &number) in antennas.iter().enumerate() {
            let unheld = gains.widths(number).into_iter().enumerate().filter(|&(_, width)| width > 0.0);
            variables.extend(unheld.map(|(part, width)| Variable { antenna, part, precision: width.powi(-2) }));
        }
        let mut places = vec![[variables.len(); 2]; antennas.len()];
        variables.iter().enumerate().for_each(|(place, one)| places[one.antenna][one.part] = place);
        let scaled = |sums: &Sums| Sums { overlap: sums.overlap * weight_scale, power: sums.power * weight_scale };
        let given = try_collect(sums.iter().map(scaled))?;
        let mut network = Self { ends, only: gains.only, variables, places, given, sums: Vec::new() };
        network.sums = try_collect(network.given.iter().map(|&given| given.under(network.own_factor(given))))?;
        Ok(network)
    }

    /// What a cell's free amplitude or free phase, if it has one, multiplies its model by.
    #[inline(always)]
    pub(super) fn own_factor(&self, Sums { overlap, power }: Sums) -> Complex64 {
        match self.only {
            Some(ClosureKind::Phases) if power > 0.0 => (overlap.norm() / power).into(),
            Some(ClosureKind::Amplitudes) if overlap != Complex64::ZERO => overlap / overlap.norm(),
            _ => Complex64::ONE,
        }
    }

    pub(super) fn zeros(&self) -> Vec<f64> {
        vec![0.0; self.variables.len() + 1]
    }

    pub(super) fn has(&self, part: usize) -> bool {
        self.variables.iter().any(|variable| variable.part == part)
    }

    #[inline(always)]
    pub(super) fn places_of(&self, ends: [u32; 2]) -> [[usize; 2]; 2] {
        ends.map(|end| self.places[end as usize])
    }

    /// The change in a cell's logarithm under a change in the variables.
    pub(super) fn across(&self, ends: [u32; 2], vector: &[f64]) -> Complex64 {
        let [first, second] = self.places_of(ends);
        Complex64::new(vector[first[0]] + vector[second[0]], vector[first[1]] - vector[second[1]])
    }

    /// The transpose of [`Self::across`], for a number in each cell.
    pub(super) fn gathered(&self, of_cells: impl Iterator<Item = Complex64>) -> Vec<f64> {
        let mut vector = self.zeros();
        for (&ends, value) in self.ends.iter().zip(of_cells) {
            let [first, second] = self.places_of(ends);
            vector[first[0]] += value.re;
            vector[second[0]] += value.re;
            vector[first[1]] += value.im;
            vector[second[1]] -= value.im;
        }
        vector[self.variables.len()] = 0.0;
        vector
    }

    /// What the antennas' gains multiply each cell's model by.
    pub(super) fn factors(&self, logarithms: &[f64]) -> impl ExactSizeIterator<Item = Complex64> {
        let gain = |places: &[usize; 2]| Complex64::new(logarithms[places[0]], logarithms[places[1]]).exp();
        let gains = Vec::from_iter(self.places.iter().map(gain));
        self.ends.iter().map(move |&[first, second]| gains[first as usize] * gains[second as usize].conj())
    }

    pub(super) fn trial(&self, mut logarithms: Vec<f64>) -> Result<Trial> {
        let mut chi2 = 0.0;
        for (value, variable) in logarithms.iter_mut().zip(&self.variables) {
            *value = match variable.part {
                PHASE if value.abs() > PI => *value - TAU * (*value / TAU).round(),
                _ => value.clamp(-LARGEST_LOGARITHM, LARGEST_LOGARITHM),
            };
            chi2 += variable.precision * *value * *value;
        }
        let seen = try_collect(self.factors(&logarithms).zip(&self.sums).map(|(factor, sums)| sums.under(factor)))?;
        chi2 += seen.iter().map(|seen| seen.power - 2.0 * seen.overlap.re).sum::<f64>();
        Ok(Trial { logarithms, seen, chi2 })
    }

    /// The factor of the cells' curvatures and the priors'. A free variable gets the precision `floor`.
    pub(super) fn factor(&self, cells: impl Iterator<Item = Curvature>, floor: f64) -> Result<Option<Cholesky>> {
        let (size, has) = (self.variables.len(), [AMPLITUDE, PHASE].map(|part| self.has(part)));
        let stride = size + 1;
        // Each cell adds its mixed terms on one side of the diagonal alone, and half of its others.
        let mut half = try_filled(0.0, stride * stride)?;
        for (&ends, [amplitude, phase, both]) in self.ends.iter().zip(cells) {
            let [first, second] = self.places_of(ends);
            for (part, own, sign) in [(AMPLITUDE, amplitude, 1.0), (PHASE, phase, -1.0)] {
                if has[part] {
                    half[first[part] * (stride + 1)] += 0.5 * own;
                    half[second[part] * (stride + 1)] += 0.5 * own;
                    half[first[part] * stride + second[part]] += sign * own;
                }
            }
            if has == [true; 2] && both != 0.0 {
                for row in [first[AMPLITUDE], second[AMPLITUDE]] {
                    half[row * stride + first[PHASE]] += both;
                    half[row * stride + second[PHASE]] -= both;
                }
            }
        }
        let mut upper = try_filled(0.0, size * size)?;
        for (row, variable) in self.variables.iter().enumerate() {
            for column in row..size {
                upper[row * size + column] = half[row * stride + column] + half[column * stride + row];
            }
            upper[row * (size + 1)] += if variable.precision > 0.0 { variable.precision } else { floor };
        }
        Ok(Cholesky::new(upper, size))
    }

    /// As [`Self::factor`], for cells that pull on their amplitude and their phase alike, with this strength.
    pub(super) fn positive_factor(&self, cells: impl Iterator<Item = f64>, floor: f64) -> Result<Option<Cholesky>> {
        self.factor(cells.map(|strength| [strength, strength, 0.0]), floor)
    }

    /// The factor of the whole second derivative or, away from a minimum, of a bound on that. `None` after an overflow.
    pub(super) fn curvature(&self, trial: &Trial, floor: f64) -> Result<Option<Cholesky>> {
        let whole = |&Sums { overlap, power }: &Sums| [2.0 * power - overlap.re, overlap.re, -overlap.im];
        match self.factor(trial.seen.iter().map(whole), floor)? {
            None => self.positive_factor(trial.seen.iter().map(|seen| seen.power.max(seen.overlap.norm())), floor),
            factor => Ok(factor),
        }
    }

    /// The best gains near these logarithms, and the curvature there. `None` if the sums overflow.
    pub(super) fn minimum(&self, start: Vec<f64>) -> Result<Option<(Trial, Cholesky)>> {
        let mut trial = self.trial(start)?;
        for steps_left in (0..MOST_STEPS).rev() {
            let Some(curvature) = self.curvature(&trial, 0.0)? else { break };
            let mut pull = self.gathered(trial.seen.iter().map(|seen| seen.overlap - seen.power));
            for ((pull, variable), value) in pull.iter_mut().zip(&self.variables).zip(&trial.logarithms) {
                *pull -= variable.precision * value;
            }
            let mut step = pull.clone();
            curvature.solve(&mut step);
            let promise = step.iter().zip(&pull).map(|(step, pull)| step * pull).sum();
            match if steps_left > 0 { self.descend(&trial, &step, promise)? } else { None } {
                Some(better) => trial = better,
                None => return Ok(Some((trial, curvature))),
            }
        }
        Ok(None)
    }

    /// Takes as much of a step as lowers χ², if any does.
    fn descend(&self, from: &Trial, step: &[f64], promise: f64) -> Result<Option<Trial>> {
        let longest = step.iter().fold(0.0, |most, part| part.abs().max(most));
        let mut share = longest.max(1.0).recip();
        // At a very high signal-to-noise ratio, rounding keeps the promise above any bound.
        while share * promise > SETTLED && share * longest > 1e-14 {
            let trial = self.trial(from.logarithms.iter().zip(step).map(|(old, step)| old + share * step).collect())?;
            if trial.chi2 < from.chi2 || (share == 1.0 && (promise < UNTESTED || longest < 1e-6)) {
                return Ok(Some(trial));
            }
            share /= 4.0;
        }
        Ok(None)
    }
}
