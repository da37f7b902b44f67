//! The tolerance promise for closed forms, cubes, scattered points, spectra, beams and sums.

use cittert::Field::*;
use cittert::{ARCSEC, Component, Device, Kind, Options, Precision};
use fastrand::Rng;

use crate::reference::{Dish, Part, Pattern, model};
use crate::samples::*;

on_each_device!(
    each_kind_holds_under_each_beam,
    sums_hold,
    closed_forms_of_any_size_hold,
    one_bright_point_among_many_holds,
    a_long_direct_sum_holds,
    a_million_equal_addends_hold,
    a_corner_pixel_holds_under_a_beam,
    every_row_may_have_its_own_frequency,
);

fn each_kind_holds_under_each_beam(device: Device) {
    for (seed, dish) in (1..).zip(dishes()) {
        let observation = Observation::new(900, seed).in_bands().through(dish);
        for part in one_of_each(&mut Rng::with_seed(seed)) {
            let part = if seed % 2 == 0 { part } else { with_spectrum(part, 2.5) };
            observation.assert_promise(device, &[part], ARCSEC, KEY_ACCURACIES);
        }
    }
}

fn sums_hold(device: Device) {
    let in_turn = |(index, part): (i32, Part)| with_spectrum(part, f64::from(index % 3 - 1));
    for dish in dishes() {
        let parts = Vec::from_iter((0..).zip(one_of_each(&mut Rng::with_seed(5))).map(in_turn));
        Observation::new(600, 5).in_bands().through(dish).assert_promise(device, &parts, ARCSEC, KEY_ACCURACIES);
    }
}

fn closed_forms_of_any_size_hold(device: Device) {
    let observation = Observation::new(400, 6);
    // Short baselines too, where the widest forms still have some flux.
    let shrunk =
        |values: &[f64]| values.iter().enumerate().map(|(row, value)| value * 0.1f64.powi(row as i32 / 100)).collect();
    let observation = Observation { u: shrunk(&observation.u), v: shrunk(&observation.v), ..observation };
    for size in [0.0, 1e-5, 0.02, 1.0, 30.0].map(|size| size * ARCSEC) {
        let sized =
            |kind, field| Part::new(kind, [(Flux, vec![-2.0]), (field, vec![size])]).with(Inc, 1.0).with(Pa, 0.4);
        let rings = [0.0, 0.05].map(|blur| sized(Kind::Ring, Radius).with(Sigma, blur * size));
        let others = [sized(Kind::Gaussian, Sigma), sized(Kind::Disk, Radius), sized(Kind::Sphere, Radius)];
        for part in rings.into_iter().chain(others) {
            observation.assert_promise(device, &[part], size, accuracies());
        }
    }
}

/// All the flux is in a corner of the raster, where no error averages out.
fn one_bright_point_among_many_holds(device: Device) {
    let mut rng = Rng::with_seed(7);
    let [mut east, mut north] = [(); 2].map(|()| uniform(&mut rng, 1500, -0.5 * ARCSEC, 0.5 * ARCSEC));
    let mut flux = vec![0.0; 1500];
    (east[0], north[0], flux[0]) = (0.5 * ARCSEC, -0.5 * ARCSEC, 1.0);
    let points = Part::new(Kind::Points, [(East, east), (North, north), (Flux, flux)]).placed(1.0, 2.0 * ARCSEC, 0.0);
    Observation::new(4000, 7).assert_promise(device, &[points], 3.0 * ARCSEC, accuracies());
}

/// Few rows choose the direct sum, and equal fluxes at the zero baseline round the same way every time.
fn a_long_direct_sum_holds(device: Device) {
    const POINTS: usize = 100_000;
    let [east, north] = [1, 2].map(|seed| uniform(&mut Rng::with_seed(seed), POINTS, -ARCSEC, ARCSEC));
    let points = [Part::new(Kind::Points, [(East, east), (North, north), (Flux, vec![1.0 / POINTS as f64; POINTS])])];
    let observation = Observation::new(1, 0);
    for accuracy in KEY_ACCURACIES {
        let plan = observation.plan(options(device, accuracy));
        assert_close(&plan.sample(&model(&points)).unwrap(), &[1.0, 0.0], accuracy.1);
        let gradient = plan.gradient(&model(&points)).unwrap();
        assert_close(gradient.chi2(), &[observation.chi2(&[1.0.into()])], 4.0 * accuracy.1);
    }
}

/// Points on one spot, and the segments of a flat profile in one interval, round the same way every time.
fn a_million_equal_addends_hold(device: Device) {
    const COUNT: usize = 1_000_000;
    let plan = Observation::new(5000, 11).plan(options(device, (Precision::Double, 1e-12)));
    let (zeros, fluxes) = (vec![0.0; COUNT], vec![1.0 / COUNT as f64; COUNT]);
    let (radius, intensity) = (spaced(COUNT, 0.0, 1e-14), vec![1e28 / std::f64::consts::PI; COUNT]);
    for unresolved in [Component::points(&zeros, &zeros, &fluxes), Component::profile(&radius, &intensity)] {
        let samples = plan.sample(&unresolved.into()).unwrap();
        assert_close(&samples, &[1.0, 0.0].repeat(samples.len()), 1e-12);
    }
}

fn a_corner_pixel_holds_under_a_beam(device: Device) {
    let mut pixels = vec![0.0; 90 * 70];
    pixels[0] = 1.0;
    let corner = [Part::image(pixels, [90, 70], 0.02 * ARCSEC)];
    for pattern in [
        Pattern::Airy { diameter: 12.0 },
        Pattern::Airy { diameter: 3000.0 },
        Pattern::Gaussian { fwhm: 0.05 * ARCSEC, reference: None },
    ] {
        let dish = Dish(pattern, [0.68 * ARCSEC, 0.88 * ARCSEC]);
        Observation::new(300, 8).in_bands().through(Some(dish)).assert_promise(device, &corner, ARCSEC, accuracies());
    }
}

fn every_row_may_have_its_own_frequency(device: Device) {
    let mut observation = Observation::new(300, 9).in_bands().through(dishes()[3]);
    observation.frequency.iter_mut().flatten().zip(0..).for_each(|(frequency, row)| *frequency += 1e6 * f64::from(row));
    let (parts, options) = (coloured(9, 1.5), options(device, (Precision::Double, 1e-9)));
    assert_close(&observation.sample(options, &parts), &observation.exact(&parts), 1e-8);
}

#[test]
fn beam_variation_is_the_change_across_a_centred_component() {
    let (fwhm, radius) = (20.0 * ARCSEC, 3.0 * ARCSEC);
    let dish = Dish(Pattern::Gaussian { fwhm, reference: None }, [0.0; 2]);
    let plan = Observation::new(10, 10).through(Some(dish)).plan(Options::new());
    let variation = |part| plan.beam_variation(&model(&[part])).unwrap();
    let at_edge = 1.0 - 0.5f64.powf((2.0 * radius / fwhm).powi(2));
    assert_close(&[variation(Part::disk(1.0, radius))], &[at_edge], 1e-12);
    // Radii past the emission do not count.
    let padded = Part::profile(spaced(3001, 0.0, 10.0 * radius), |r| if r < radius { 1.0 } else { 0.0 });
    assert_close(&[variation(padded)], &[at_edge], 0.02);
    assert_eq!(variation(Part::image(vec![1.0], [1, 1], 1e-8)), 0.0);
}
