//! Gains that are near enough to the best for Newton's method.

use num_complex::Complex64;

use super::network::{AMPLITUDE, Network, PHASE};
use crate::error::Result;
use crate::runtime::try_filled;

const SWEEPS: usize = 2;

/// Under priors as wide as 1 the data alone must find the gains. The guess then follows any change of those exactly, so
/// that χ² does not depend on them.
pub(super) fn first_guess(network: &Network<'_>) -> Result<Vec<f64>> {
    let is_wide = |part| network.variables.iter().any(|variable| variable.part == part && variable.precision <= 1.0);
    let mut logarithms = if is_wide(AMPLITUDE) { amplitudes(network)? } else { network.zeros() };
    if network.has(PHASE) {
        let mut phases = Phases::new(network, &logarithms)?;
        if is_wide(PHASE) {
            phases.grow();
        }
        (0..SWEEPS).for_each(|_| phases.sweep());
        let reference = phases.reference();
        for (places, phasor) in network.places.iter().zip(phases.phasors) {
            logarithms[places[PHASE]] = (phasor * reference.conj()).arg();
        }
        logarithms[network.variables.len()] = 0.0;
    }
    Ok(logarithms)
}

/// By least squares on the logarithms, in which each cell counts by its signal-to-noise ratio.
fn amplitudes(network: &Network<'_>) -> Result<Vec<f64>> {
    let cells = network.sums.iter().map(|sums| match sums.overlap.norm() {
        size if size > 0.0 && sums.power > 0.0 => (size * (size / sums.power), (size / sums.power).ln()),
        _ => (0.0, 0.0),
    });
    let mut logarithms = network.gathered(cells.clone().map(|(strength, value)| (strength * value).into()));
    match network.positive_factor(cells.map(|(strength, _)| strength), 0.0)? {
        Some(factor) => factor.solve(&mut logarithms),
        None => logarithms.fill(0.0),
    }
    Ok(logarithms)
}

struct Phases {
    /// For every two antennas, how the second's phasor pulls on the first's.
    links: Vec<Complex64>,
    /// How each prior pulls towards a phase of 0: not at all if it is free, and infinitely if it is held.
    priors: Vec<f64>,
    phasors: Vec<Complex64>,
}

fn direction(pull: Complex64) -> Complex64 {
    let size = pull.norm_sqr().sqrt();
    if size > 0.0 && size.is_finite() { pull / size } else { Complex64::ONE }
}

impl Phases {
    fn new(network: &Network<'_>, amplitudes: &[f64]) -> Result<Self> {
        let count = network.places.len();
        let mut links = try_filled(Complex64::ZERO, count * count)?;
        for ((ends, sums), factor) in network.ends.iter().zip(&network.sums).zip(network.factors(amplitudes)) {
            let [first, second] = ends.map(|end| end as usize);
            if first != second {
                links[first * count + second] += sums.overlap * factor.re;
                links[second * count + first] += sums.overlap.conj() * factor.re;
            }
        }
        let prior =
            |places: &[usize; 2]| network.variables.get(places[PHASE]).map_or(f64::INFINITY, |one| one.precision);
        Ok(Self { links, priors: network.places.iter().map(prior).collect(), phasors: vec![Complex64::ONE; count] })
    }

    /// Sets the antennas one by one, each time the one that those before it pull hardest, and of equals the lowest.
    fn grow(&mut self) {
        let count = self.phasors.len();
        let (mut pulls, mut left) = (Vec::from_iter(self.priors.iter().map(Complex64::from)), Vec::from_iter(0..count));
        let strength = |pull: Complex64| pull.norm_sqr();
        while let Some(next) =
            (0..left.len()).max_by(|&a, &b| strength(pulls[left[a]]).total_cmp(&strength(pulls[left[b]])))
        {
            let antenna = left.remove(next);
            let phasor = direction(pulls[antenna]);
            self.phasors[antenna] = phasor;
            pulls.iter_mut().zip(&self.links[antenna * count..]).for_each(|(pull, link)| *pull += link.conj() * phasor);
        }
    }

    /// Gives each antenna in turn its best phase, with the others held.
    fn sweep(&mut self) {
        for (antenna, links) in self.links.chunks(self.phasors.len()).enumerate() {
            let pull: Complex64 = links.iter().zip(&self.phasors).map(|(link, phasor)| link * phasor).sum();
            self.phasors[antenna] = direction(pull + self.priors[antenna]);
        }
    }

    /// The common phase, which the data do not see: the priors' choice, or else that of the lowest antenna.
    fn reference(&self) -> Complex64 {
        if self.priors.iter().all(|&prior| prior == 0.0) {
            return self.phasors[self.phasors.len() - 1];
        }
        direction(self.phasors.iter().zip(&self.priors).map(|(phasor, prior)| phasor * prior).sum())
    }
}
