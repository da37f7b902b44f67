//! Identities that hold for any sky, on seeded random shapes, geometries and tolerances.

use std::f64::consts::TAU;

use cittert::Field::*;
use cittert::{ARCSEC, Complex64, Device, Kind, Options, Plan, Precision};
use fastrand::Rng;

use crate::gradients::FIELDS;
use crate::reference::{Part, model};
use crate::samples::*;

on_each_device!(
    visibilities_are_linear_in_the_sky,
    an_offset_only_turns_the_phase,
    opposite_baselines_are_conjugate,
    the_order_of_the_rows_does_not_matter,
    threads_and_earlier_calls_leave_every_bit_alone,
    many_threads_share_one_plan,
    a_plan_gives_back_its_data,
);

struct Case {
    observation: Observation,
    options: Options,
    part: Part,
    /// A bound on rounding in a sample.
    rounding: f64,
}

impl Case {
    fn sample(&self, observation: &Observation, part: &Part) -> Vec<Complex64> {
        observation.sample(self.options.clone(), std::slice::from_ref(part))
    }

    fn assert_equal(&self, actual: &[Complex64], expected: impl IntoIterator<Item = Complex64>) {
        let errors = actual.iter().zip(expected).map(|(actual, expected)| (actual - expected).norm());
        let worst = errors.max_by(f64::total_cmp).unwrap();
        assert!(worst <= self.rounding, "{:?} {:?} {:?}: {worst:e}", self.part.kind, self.part.shape, self.options);
    }
}

fn cases(device: Device, seed: u64) -> impl Iterator<Item = Case> {
    let mut rng = Rng::with_seed(seed);
    (0..30).map(move |_| {
        let accuracy = rng.choice(accuracies().collect::<Vec<_>>()).unwrap();
        let mut part = one_of_each(&mut rng).swap_remove(rng.usize(..10));
        if part.kind == Kind::Image || rng.u8(..4) == 0 {
            let shape = [rng.usize(1..90), rng.usize(1..90)];
            let pixels = uniform(&mut rng, shape[0] * shape[1], -1.0, 1.0);
            part =
                Part::image(pixels, shape, rng.f64() * 0.5 / LONGEST).placed(TAU * rng.f64(), rng.f64() * ARCSEC, 0.0);
        }
        let flux = BANDS.map(|band| part.absolute_flux(band)).into_iter().fold(0.0, f64::max);
        let rounding = flux * if accuracy.0 == Precision::Single { 2e-5 } else { 1e-11 };
        let observation = Observation::new(rng.usize(6..3000), rng.u64(..)).in_bands();
        Case { observation, options: options(device, accuracy), part, rounding }
    })
}

fn visibilities_are_linear_in_the_sky(device: Device) {
    for case in cases(device, 1) {
        let field = [Pixels, Intensity, Flux].into_iter().find(|&field| case.part.kind.has(field)).unwrap();
        let values = case.part.array(field);
        let sample = |values: Vec<f64>| case.sample(&case.observation, &case.part.clone().with_array(field, values));
        let (own, reversed) = (sample(values.to_vec()), sample(values.iter().rev().copied().collect()));
        let mixed = sample(values.iter().zip(values.iter().rev()).map(|(a, b)| 0.7 * a - 0.2 * b).collect());
        case.assert_equal(&mixed, own.iter().zip(reversed).map(|(a, b)| 0.7 * a - 0.2 * b));
    }
}

fn an_offset_only_turns_the_phase(device: Device) {
    let [east, north] = [3.0 * ARCSEC, -7.0 * ARCSEC];
    for case in cases(device, 2) {
        let Case { observation, part, .. } = &case;
        let moved = part.clone().with(Dra, part.number(Dra) + east).with(Ddec, part.number(Ddec) + north);
        let phases =
            observation.u.iter().zip(&observation.v).map(|(u, v)| Complex64::cis(TAU * (u * east + v * north)));
        let turned = case.sample(observation, part).into_iter().zip(phases).map(|(vis, phase)| vis * phase);
        case.assert_equal(&case.sample(observation, &moved), turned);
    }
}

fn opposite_baselines_are_conjugate(device: Device) {
    for case in cases(device, 3) {
        let mut opposite = case.observation.clone();
        opposite.u.iter_mut().chain(&mut opposite.v).for_each(|value| *value = -*value);
        let (mirrored, own) = (case.sample(&opposite, &case.part), case.sample(&case.observation, &case.part));
        // Row 0 is the origin, its own opposite: its imaginary part is an error, which the tolerance sweeps bound.
        case.assert_equal(&mirrored[1..], own[1..].iter().map(Complex64::conj));
    }
}

fn the_order_of_the_rows_does_not_matter(device: Device) {
    for case in cases(device, 4) {
        let mut reversed = case.observation.clone();
        [&mut reversed.u, &mut reversed.v, reversed.frequency.as_mut().unwrap()]
            .into_iter()
            .for_each(|values| values.reverse());
        assert!(case.sample(&reversed, &case.part).into_iter().rev().eq(case.sample(&case.observation, &case.part)));
    }
}

fn threads_and_earlier_calls_leave_every_bit_alone(device: Device) {
    let (parts, others) = (one_of_each(&mut Rng::with_seed(5)), one_of_each(&mut Rng::with_seed(6)));
    for (accuracy, dish) in KEY_ACCURACIES.into_iter().zip(dishes()) {
        let observation = Observation::new(20_000, 5).in_bands().through(dish);
        let results = [1, 2, 3, 7].map(|threads| {
            let plan = observation.plan(options(device, accuracy).threads(threads));
            plan.gradient(&model(&others[..threads])).unwrap();
            let gradient = plan.gradient(&model(&parts)).unwrap();
            let fields =
                (0..parts.len()).flat_map(|index| FIELDS.map(|field| gradient.get(index, field).map(<[f64]>::to_vec)));
            // A GPU spreads with atomic additions, in no fixed order.
            let derivatives: Vec<_> = fields.filter(|_| device == Device::Cpu).collect();
            (plan.chi2(&model(&parts)).unwrap(), plan.sample(&model(&parts)).unwrap(), derivatives)
        });
        assert!(results.iter().all(|result| *result == results[0]), "{accuracy:?}");
    }
}

fn many_threads_share_one_plan(device: Device) {
    let plan = Observation::new(5000, 7).in_bands().plan(Options::new().device(device));
    let skies: Vec<_> = (0..6).map(|seed| one_of_each(&mut Rng::with_seed(seed))).collect();
    let expected: Vec<f64> = skies.iter().map(|parts| plan.chi2(&model(parts)).unwrap()).collect();
    std::thread::scope(|scope| {
        for (parts, &expected) in skies.iter().zip(&expected) {
            let plan = &plan;
            scope.spawn(move || (0..5).for_each(|_| assert_eq!(plan.chi2(&model(parts)).unwrap(), expected)));
        }
    });
}

fn a_plan_gives_back_its_data(device: Device) {
    let mut observation = Observation::new(500, 8).in_bands();
    (observation.weights[7], observation.vis[7]) = (0.0, Complex64::ZERO);
    let data = observation.plan(Options::new().device(device)).data().unwrap();
    let Observation { u, v, vis, weights, frequency, .. } = observation.clone();
    assert_eq!((data.u, data.v, data.vis, data.weights, data.frequency), (u, v, Some(vis), weights, frequency));

    let (single, parts) = (options(device, KEY_ACCURACIES[2]), one_of_each(&mut Rng::with_seed(8)));
    let plan = observation.plan(single.clone());
    let again = Plan::new(plan.data().unwrap().view(), &single).unwrap();
    assert_eq!(again.chi2(&model(&parts)), plan.chi2(&model(&parts)));
}
