//! Cotangents and smoothed channels through the Rust interface. The Python tests take every kind of model and plan.

use cittert::{
    ARCSEC, Complex64, Component, Data, Derivative, Device, DeviceBuffer, Field, Model, Options, Plan, Precision,
};
use fastrand::Rng;

use crate::devices::gpu;
use crate::samples::*;

on_each_device!(the_cotangent_of_chi2_gives_its_gradient, smoothed_noise_has_the_chi2_of_the_least_noise_that_makes_it);

const ROWS: usize = 1200;

fn the_cotangent_of_chi2_gives_its_gradient(device: Device) {
    let mut rng = Rng::with_seed(1);
    let [u, v, weights] = [(-1e6, 1e6), (-1e6, 1e6), (1.0, 2.0)].map(|(low, high)| uniform(&mut rng, ROWS, low, high));
    let vis: Vec<_> = (0..ROWS).map(|_| Complex64::new(rng.f64(), rng.f64())).collect();
    let plan = Plan::new(Data::new(&u, &v).vis(&vis).weights(&weights), &Options::new().device(device)).unwrap();
    let model: Model<'_> = Component::disk(1.0, 0.3 * ARCSEC).offset(0.1 * ARCSEC, 0.0).into();
    let samples = plan.sample(&model).unwrap();
    let cotangent = Vec::from_iter((0..ROWS).map(|row| 2.0 * weights[row] * (samples[row] - vis[row])));
    let (pulled, gradient) = (plan.pull_back(&model, &cotangent).unwrap(), plan.gradient(&model).unwrap());
    for field in [Field::Flux, Field::Radius, Field::Dra] {
        assert_close(pulled.get(0, field).unwrap(), gradient.get(0, field).unwrap(), 1e-10);
    }
}

/// Smoothing is B x, with B = [1, 2, 1] / √6. For x = Bᵀ a, which is the least x that gives its B x, χ² is |x|².
fn smoothed_noise_has_the_chi2_of_the_least_noise_that_makes_it(device: Device) {
    // The longest spectrum that is given no white noise.
    const ROWS: usize = 64;
    let smooth = |values: &[f64]| Vec::from_iter(values.windows(3).map(|x| (x[0] + 2.0 * x[1] + x[2]) / 6f64.sqrt()));
    let white = smooth(&[&[0.0; 2], &uniform(&mut Rng::with_seed(2), ROWS, -1.0, 1.0)[..], &[0.0; 2]].concat());
    let vis = Vec::from_iter(smooth(&white).into_iter().map(|value| Complex64::new(0.6, -0.8) * value));
    let (u, channel) = ([1e5; ROWS], Vec::from_iter(0..ROWS as u32));
    let data = Data::new(&u, &u).vis(&vis).weights(&[1.0; ROWS]).spectrum(&[4; ROWS]).channel(&channel);
    let options = Options::new().device(device).hanning(1);
    let plan = Plan::new(data, &options).unwrap();
    let again = Plan::new(plan.data().unwrap().view(), &options).unwrap();
    let chi2 = [plan, again].map(|plan| plan.chi2(&Model::default()).unwrap());
    assert_close(&chi2, &[white.iter().map(|value| value * value).sum::<f64>(); 2], 1e-10);
}

#[test]
#[ignore = "needs a GPU"]
fn a_cotangent_and_a_smoothed_cubes_derivatives_stay_on_the_gpu() {
    let mut rng = Rng::with_seed(3);
    let [u, v] = [0, 1].map(|_| uniform(&mut rng, ROWS, -1e6, 1e6));
    let (planes, pixels) = ([2e11, 2.1e11, 2.2e11], uniform(&mut rng, 3 * 30, 0.0, 1.0));
    let (frequency, cotangent) =
        (Vec::from_iter((0..ROWS).map(|row| planes[row % 3])), uniform(&mut rng, 2 * ROWS, -1.0, 1.0));
    let model: Model<'_> = Component::cube(&pixels, [5, 6], 1e-7, &planes).into();
    let plan =
        |device| Plan::new(Data::new(&u, &v).frequency(&frequency), &Options::new().device(device).hanning(1)).unwrap();
    let expected = plan(Device::Cpu).pull_back(&model, bytemuck::cast_slice(&cotangent)).unwrap();

    let given = DeviceBuffer::from_host(0, &cotangent, Precision::Double).unwrap();
    let out = DeviceBuffer::new(0, pixels.len(), Precision::Double).unwrap();
    plan(gpu()).pull_back_into(&model, given.array(), &mut [Derivative::new(0, Field::Pixels, out.array())]).unwrap();
    assert_close(&out.to_host().unwrap(), expected.get(0, Field::Pixels).unwrap(), 1e-9);
}
