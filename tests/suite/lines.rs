//! Rotating discs against closed forms. The Python tests hold every kind of disc and channel to a direct sum.

use std::f64::consts::{PI, TAU};

use cittert::{ARCSEC, Complex64, Component, Data, Device, Field, Options, Plan, Setup};
use fastrand::Rng;

use crate::samples::*;

on_each_device!(a_solid_body_that_turns_is_a_gaussian_in_each_channel, the_front_surface_absorbs_the_back);

const LIGHT: f64 = 299_792_458.0;
const REST: f64 = 230.538e9;
/// The σ of the disc's brightness, and that of its local line.
const SIZE: f64 = 0.3 * ARCSEC;
const SIGMA: f64 = 300.0;
const BOUND: f64 = 3e-3;

/// Compares a disc with `expected(u, v, velocity)`, in channels that are much narrower than its line.
fn check(disc: Component<'_>, device: Device, expected: impl Fn(f64, f64, f64) -> Complex64) {
    const ROWS: usize = 300;
    let mut rng = Rng::with_seed(1);
    let [u, v] = [(); 2].map(|()| uniform(&mut rng, ROWS, -3e5, 3e5));
    let velocity = Vec::from_iter((0..ROWS).map(|row| 200.0 * (row % 15) as f64 - 1400.0));
    let frequency = Vec::from_iter(velocity.iter().map(|velocity| REST * (1.0 - velocity / LIGHT)));
    let options = Options::new().device(device).setups([Setup::new().channel_spacing(REST * 10.0 / LIGHT)]);
    let found = Plan::new(Data::new(&u, &v).frequency(&frequency), &options).unwrap().sample(&disc.into()).unwrap();
    let peak = expected(0.0, 0.0, 0.0).norm();
    for row in 0..ROWS {
        let error = (found[row] - expected(u[row], v[row], velocity[row])).norm();
        assert!(error < BOUND * peak, "row {row} is off by {:e} of the peak", error / peak);
    }
}

/// Radii, and a Gaussian brightness at them that sums to 1.
fn gaussian() -> [Vec<f64>; 2] {
    let radius = Vec::from_iter((0..=250).map(|step| 0.02 * SIZE * f64::from(step)));
    let intensity = radius.iter().map(|radius| (-0.5 * (radius / SIZE).powi(2)).exp() / (TAU * SIZE * SIZE)).collect();
    [radius, intensity]
}

fn taper(sigma: f64, baseline: f64) -> f64 {
    (-2.0 * (PI * sigma * baseline).powi(2)).exp()
}

fn a_solid_body_that_turns_is_a_gaussian_in_each_channel(device: Device) {
    let ([radius, intensity], inc, systemic, spin) = (gaussian(), 0.9_f64, 150.0, 500.0 / SIZE);
    let velocity = Vec::from_iter(radius.iter().map(|radius| spin * radius));
    let disc = Component::rotating_disk(radius, intensity, velocity, SIGMA, REST);
    // North recedes, by so much for each radian.
    let slope = spin * inc.sin();
    let width = SIGMA.hypot(slope * SIZE);
    check(disc.inc(inc).with(Field::SystemicVelocity, systemic), device, |u, v, velocity| {
        let flux = (-0.5 * ((velocity - systemic) / width).powi(2)).exp() / (TAU.sqrt() * width);
        let north = slope * (SIZE / width).powi(2) * (velocity - systemic);
        flux * taper(SIZE * inc.cos(), u) * taper(SIZE * SIGMA / width, v) * Complex64::cis(TAU * v * north)
    });
}

fn the_front_surface_absorbs_the_back(device: Device) {
    let ([radius, front], tau) = (gaussian(), 2.0);
    let back = Vec::from_iter(front.iter().map(|front| 0.6 * front));
    let disc = Component::rotating_disk(radius, front, 0.0, SIGMA, REST).flared(back, tau, 0.0);
    check(disc, device, |u, v, velocity| {
        let through = (-tau * (-0.5 * (velocity / SIGMA).powi(2)).exp()).exp();
        ((1.0 - through) * (1.0 + 0.6 * through) * taper(SIZE, u.hypot(v))).into()
    });
}
