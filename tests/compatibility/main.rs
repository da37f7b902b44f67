//! A Rust program written for cittert 0.1.0, which uses nothing later. It must not be changed to suit a new release.

use std::f64::consts::{PI, TAU};

use cittert::{ARCSEC, Complex64, Component, DEG, Data, Device, Error, ErrorKind, Field, Model};
use cittert::{Options, Origin, Plan, Precision};

const U: [f64; 3] = [0.0, 2e5, -4e5];
const V: [f64; 3] = [0.0, 1e5, 3e5];
const SIGMA: f64 = 0.1 * ARCSEC;
const EAST: f64 = 0.2 * ARCSEC;

/// The visibilities of a Gaussian of 1 Jy.
fn exact() -> [Complex64; 3] {
    [0, 1, 2].map(|row| {
        Complex64::from_polar((-2.0 * (PI * SIGMA * U[row].hypot(V[row])).powi(2)).exp(), TAU * U[row] * EAST)
    })
}

fn plan(options: &Options) -> Result<Plan, Error> {
    Plan::new(Data::new(&U, &V).vis(&exact()).weights(&[100.0; 3]).frequency(&[2.3e11; 3]), options)
}

#[test]
fn samples_in_either_precision() -> Result<(), Error> {
    let model: Model<'_> = Component::gaussian(1.0, SIGMA).offset(EAST, 0.0).into();
    for (precision, tolerance) in [(Precision::Double, 1e-10), (Precision::Single, 1e-4)] {
        let options = Options::new().device(Device::Cpu).precision(precision).tolerance(tolerance).threads(2);
        let samples = plan(&options)?.sample(&model)?;
        assert_eq!(samples.len(), 3);
        assert!(samples.iter().zip(exact()).all(|(ours, exact)| (ours - exact).norm() < tolerance));
    }
    Ok(())
}

#[test]
fn chi2_of_a_batch_and_its_gradient() -> Result<(), Error> {
    let plan = plan(&Options::new())?;
    let power: f64 = exact().iter().map(|vis| 100.0 * vis.norm_sqr()).sum();
    let chi2 = plan.chi2_batch(&Component::gaussian(&[0.0, 1.0, 3.0], SIGMA).offset(EAST, 0.0).into())?;
    assert_eq!(chi2.iter().map(|chi2| (1e3 * chi2 / power).round()).collect::<Vec<_>>(), [1e3, 0.0, 4e3]);
    let gradient = plan.gradient(&Component::gaussian(2.0, SIGMA).offset(EAST, 0.0).into())?;
    assert!((gradient.get(0, Field::Flux).unwrap()[0] / power - 2.0).abs() < 1e-4);
    assert_eq!(plan.stats().calls, 2);
    Ok(())
}

#[test]
fn a_sum_of_components_has_their_flux() -> Result<(), Error> {
    let (radius, intensity) = ([0.0, SIGMA], [1.0 / (PI * SIGMA * SIGMA); 2]);
    let model = Component::profile(&radius, &intensity).pa(86.0 * DEG)
        + Component::image(&[0.25; 4], [2, 2], SIGMA).origin(Origin::Lower)
        + Component::points(&[0.0, EAST], &[EAST, 0.0], &[0.5, 0.5])
        + Component::ring(1.0, EAST, SIGMA).inc(35.0 * DEG)
        + Component::disk(1.0, EAST)
        + Component::point(1.0);
    assert!((plan(&Options::new())?.sample(&model)?[0] - 6.0).norm() < 6e-6);
    Ok(())
}

#[test]
fn an_error_has_its_kind_and_names_its_cause() {
    let error = plan(&Options::new()).unwrap().chi2(&Component::gaussian(1.0, f64::NAN).into()).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidInput);
    assert!(error.to_string().contains("sigma"), "{error}");
}
