//! Derivatives against central differences of the independent reference, and the adjoint identity.

use cittert::Field::*;
use cittert::{ARCSEC, Derivative, Device, Field, Kind, Precision};
use fastrand::Rng;

use crate::reference::{Part, model};
use crate::samples::*;

on_each_device!(
    every_derivative_matches_central_differences,
    linear_maps_and_their_adjoints_agree_to_rounding,
    single_precision_follows_double,
    a_derivative_does_not_depend_on_which_others_are_asked_for,
    a_profile_too_wide_for_a_stored_matrix_has_its_adjoint,
);

pub const FIELDS: [Field; 10] = [Pixels, Intensity, Flux, Radius, Sigma, Inc, Pa, Dra, Ddec, SpectralIndex];

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn every_derivative_matches_central_differences(device: Device) {
    for (seed, dish) in (1..).zip(dishes()) {
        let (mut rng, observation) = (Rng::with_seed(seed), Observation::new(330, seed).in_bands().through(dish));
        let colour = |part| if seed == 2 { part } else { with_spectrum(part, 0.7) };
        let parts = Vec::from_iter(one_of_each(&mut rng).into_iter().map(colour));
        let gradient = observation.plan(options(device, (Precision::Double, 1e-11))).gradient(&model(&parts)).unwrap();
        let exact = observation.exact(&parts);
        assert_close(gradient.chi2(), &[observation.chi2(&exact)], 1e-9);
        for (index, part) in parts.iter().enumerate() {
            let others: Vec<_> =
                exact.iter().zip(observation.exact(std::slice::from_ref(part))).map(|(all, own)| all - own).collect();
            let is_used = |&field: &Field| part.kind.has_derivative(field) && (field != SpectralIndex || seed != 2);
            for field in FIELDS.into_iter().filter(is_used) {
                let step = match field {
                    Radius | Sigma | Dra | Ddec => 2e-7 * ARCSEC,
                    Intensity => 1e6,
                    _ => 1e-6,
                };
                let direction = uniform(&mut rng, part.array(field).len(), 0.2 * step, step);
                let [ahead, behind] = [1.0, -1.0].map(|sign| {
                    let moved =
                        part.array(field).iter().zip(&direction).map(|(value, step)| value + sign * step).collect();
                    let own = observation.exact(&[part.clone().with_array(field, moved)]);
                    observation.chi2(&own.iter().zip(&others).map(|(own, others)| own + others).collect::<Vec<_>>())
                });
                let (ours, expected) = (dot(gradient.get(index, field).unwrap(), &direction), (ahead - behind) / 2.0);
                let (kind, bound) = (part.kind, 2e-6 * expected.abs() + 2e-12);
                assert!((ours - expected).abs() <= bound, "{kind:?} {field} {dish:?}: {ours:e}, not {expected:e}");
            }
        }
    }
}

/// For V = A x, the gradient is 2 Re Aᴴ w (V − V_obs), so its product with any y is 2 Re ⟨w (V − V_obs), A y⟩.
fn assert_adjoint(device: Device, observation: &Observation, part: Part, accuracy: (Precision, f64)) {
    let field = [Pixels, Intensity, Flux].into_iter().find(|&field| part.kind.has(field)).unwrap();
    let plan = observation.plan(options(device, accuracy));
    let other = uniform(&mut Rng::with_seed(0), part.array(field).len(), -1.0, 1.0);
    let [own, others] =
        [part.clone(), part.clone().with_array(field, other.clone())].map(|part| plan.sample(&model(&[part])).unwrap());
    let rows = own.iter().zip(&observation.vis).zip(&observation.weights).zip(others);
    let products: Vec<f64> =
        rows.map(|(((own, vis), weight), other)| 2.0 * weight * ((own - vis).conj() * other).re).collect();
    let ours = dot(plan.gradient(&model(std::slice::from_ref(&part))).unwrap().get(0, field).unwrap(), &other);
    let error = (ours - products.iter().sum::<f64>()).abs() / products.iter().map(|product| product.abs()).sum::<f64>();
    assert!(error <= rounding(accuracy.0), "{:?} {:?} {accuracy:?}: {error:e}", part.kind, part.shape);
}

/// At a loose tolerance only a true adjoint agrees to rounding.
fn linear_maps_and_their_adjoints_agree_to_rounding(device: Device) {
    for accuracy in
        [(Precision::Double, 1e-2), (Precision::Double, 1e-6), (Precision::Double, 1e-12), (Precision::Single, 1e-2)]
    {
        for dish in dishes() {
            let observation = Observation::new(5000, 5).in_bands().through(dish);
            one_of_each(&mut Rng::with_seed(5))
                .into_iter()
                .for_each(|part| assert_adjoint(device, &observation, part, accuracy));
        }
        for shape in [[1, 1], [2, 3], [1, 40], [37, 70], [128, 128]] {
            let image =
                Part::image(uniform(&mut Rng::with_seed(6), shape[0] * shape[1], 0.0, 0.01), shape, 0.5 / LONGEST);
            assert_adjoint(device, &Observation::new(20_000, 6), image, accuracy);
        }
        let fine = Part::profile(spaced(2500, 0.0, ARCSEC), |r| 1e10 * (r / ARCSEC * 20.0).cos());
        assert_adjoint(device, &Observation::new(50_000, 6), fine, accuracy);
    }
}

fn a_profile_too_wide_for_a_stored_matrix_has_its_adjoint(device: Device) {
    let wide = Part::profile(spaced(500, 0.0, 40.0 * ARCSEC), |_| 1e7);
    assert_adjoint(device, &Observation::new(300, 7), wide, (Precision::Double, 1e-6));
}

fn single_precision_follows_double(device: Device) {
    let observation = Observation::new(3000, 8).in_bands().through(dishes()[3]);
    let parts = coloured(8, 1.0);
    let [single, double] = [(Precision::Single, 1e-5), (Precision::Double, 1e-9)]
        .map(|accuracy| observation.plan(options(device, accuracy)).gradient(&model(&parts)).unwrap());
    for (index, field) in (0..parts.len()).flat_map(|index| FIELDS.map(|field| (index, field))) {
        assert_close(single.get(index, field).unwrap_or(&[]), double.get(index, field).unwrap_or(&[]), 2e-3);
    }
}

fn a_derivative_does_not_depend_on_which_others_are_asked_for(device: Device) {
    for dish in [None, dishes()[3]] {
        let plan = Observation::new(3000, 9).in_bands().through(dish).plan(options(device, (Precision::Double, 1e-6)));
        let parts = one_of_each(&mut Rng::with_seed(9));
        let all = plan.gradient(&model(&parts)).unwrap();
        for (index, part) in parts.iter().enumerate() {
            let field = if part.kind == Kind::Ring { Sigma } else { Pa };
            let mut alone = [f64::NAN];
            plan.gradient_into(&model(&parts), &mut [Derivative::new(index, field, alone.as_mut_slice())]).unwrap();
            assert_close(&alone, all.get(index, field).unwrap(), 1e-9);
        }
    }
}
