//! Antenna gains through the Rust interface. The Python tests hold the likelihood to dense algebra.

use cittert::{ARCSEC, Complex64, Component, Data, Device, Gains, Model, Options, Plan};
use fastrand::Rng;

use crate::samples::*;

on_each_device!(
    free_gains_are_found_and_change_no_chi2,
    the_names_of_the_antennas_and_the_order_of_a_pair_do_not_matter
);

const ANTENNAS: u32 = 9;
const INTERVALS: u32 = 4;

/// Every baseline in every interval.
struct Array {
    u: Vec<f64>,
    v: Vec<f64>,
    ends: [Vec<u32>; 2],
    interval: Vec<u32>,
}

impl Array {
    fn new(rng: &mut Rng) -> Self {
        let pairs = || (0..ANTENNAS).flat_map(|first| (first + 1..ANTENNAS).map(move |second| (first, second)));
        let (interval, (first, second)): (Vec<_>, (Vec<_>, Vec<_>)) =
            (0..INTERVALS).flat_map(|interval| pairs().map(move |pair| (interval, pair))).unzip();
        let [u, v] = [0, 1].map(|_| uniform(rng, interval.len(), -1e5, 1e5));
        Self { u, v, ends: [first, second], interval }
    }

    fn plan(&self, vis: &[Complex64], weights: &[f64], gains: Gains, device: Device) -> Plan {
        let data = Data::new(&self.u, &self.v).vis(vis).weights(weights);
        let data = data.antennas(&self.ends[0], &self.ends[1]).interval(&self.interval);
        Plan::new(data, &Options::new().device(device).gains(gains)).unwrap()
    }

    /// The sky's visibilities, with uniform noise of this width.
    fn observe(&self, rng: &mut Rng, noise: f64) -> Vec<Complex64> {
        let exact = Plan::new(Data::new(&self.u, &self.v), &Options::new()).unwrap().sample(&sky()).unwrap();
        exact.iter().map(|value| value + noise * Complex64::new(rng.f64() - 0.5, rng.f64() - 0.5)).collect()
    }
}

fn sky() -> Model<'static> {
    Component::gaussian(1.0, 0.2 * ARCSEC).offset(0.1 * ARCSEC, 0.0).into()
}

fn free_gains_are_found_and_change_no_chi2(device: Device) {
    for seed in 0..10 {
        let mut rng = Rng::with_seed(seed);
        let array = Array::new(&mut rng);
        let logs = Vec::from_iter((0..ANTENNAS * INTERVALS).map(|_| Complex64::new(rng.f64() - 0.5, 6.0 * rng.f64())));
        let log = |interval: u32, antenna: u32| logs[(interval * ANTENNAS + antenna) as usize];
        let of_row = |row: usize, end: usize| log(array.interval[row], array.ends[end][row]);
        let factors = Vec::from_iter((0..array.u.len()).map(|row| (of_row(row, 0) + of_row(row, 1).conj()).exp()));
        let free = Gains::new(f64::INFINITY, f64::INFINITY);
        // The noise is scaled with the signal, and the weights follow it.
        let spoiled = |vis: &[Complex64]| {
            let vis = Vec::from_iter(vis.iter().zip(&factors).map(|(vis, factor)| vis * factor));
            array.plan(&vis, &Vec::from_iter(factors.iter().map(|x| 1.0 / x.norm_sqr())), free.clone(), device)
        };

        let noisy = array.observe(&mut rng, 0.2);
        let clean = array.plan(&noisy, &vec![1.0; noisy.len()], free.clone(), device);
        assert_close(&[spoiled(&noisy).chi2(&sky()).unwrap()], &[clean.chi2(&sky()).unwrap()], 1e-8);

        let gains = spoiled(&array.observe(&mut rng, 0.0)).solve_gains(&sky()).unwrap();
        assert_eq!(gains.len(), logs.len());
        for gain in gains {
            let expected = log(gain.interval, gain.antenna) - Complex64::I * log(gain.interval, 0).im;
            assert!((Complex64::new(gain.log_amplitude, gain.phase).exp() - expected.exp()).norm() < 1e-6);
        }
    }
}

fn the_names_of_the_antennas_and_the_order_of_a_pair_do_not_matter(device: Device) {
    for seed in 0..10 {
        let mut rng = Rng::with_seed(seed);
        let mut array = Array::new(&mut rng);
        let (mut vis, weights) = (array.observe(&mut rng, 0.5), uniform(&mut rng, array.u.len(), 10.0, 50.0));
        let priors = |special| Gains::new(0.3, 0.05).antenna(special, f64::INFINITY, 0.5);
        let before = array.plan(&vis, &weights, priors(2), device).log_likelihood(&sky()).unwrap();

        let renamed = |antenna: u32| (7 * antenna + 3) % ANTENNAS * 1000;
        for (row, vis) in vis.iter_mut().enumerate() {
            let mut ends = array.ends.each_ref().map(|end| renamed(end[row]));
            if rng.bool() {
                ends.reverse();
                (array.u[row], array.v[row], *vis) = (-array.u[row], -array.v[row], vis.conj());
            }
            [array.ends[0][row], array.ends[1][row]] = ends;
        }
        let after = array.plan(&vis, &weights, priors(renamed(2)), device).log_likelihood(&sky()).unwrap();
        assert_close(&[after], &[before], 1e-9);
    }
}
