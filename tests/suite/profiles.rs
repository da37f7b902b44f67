//! The tolerance promise for profiles, against quadrature and closed forms.

use std::f64::consts::{FRAC_PI_2, PI, TAU};

use cittert::Field::*;
use cittert::{ARCSEC, DEG, Device, Kind, Precision};
use fastrand::Rng;

use crate::reference::Part;
use crate::samples::*;

on_each_device!(
    thin_rings_hold_at_every_decade,
    sharp_edges_match_the_closed_form,
    steep_cusps_on_logarithmic_grids_hold,
    every_inclination_and_far_offsets_hold,
    very_wide_and_very_small_profiles_hold,
);

fn thin_rings_hold_at_every_decade(device: Device) {
    let observation = Observation::new(1500, 1);
    for (centre, width) in [(1.0, 1e-9), (0.013, 1e-4), (0.37, 1e-3), (2.9, 0.02)] {
        let radius = [centre - width, centre, centre + width].map(|r| r * ARCSEC).to_vec();
        let ring = Part::new(Kind::Profile, [(Radius, radius), (Intensity, vec![0.0, 1e10 / width, 0.0])]);
        observation.assert_promise(device, &[ring], 0.0, accuracies());
    }
}

fn sharp_edges_match_the_closed_form(device: Device) {
    let (observation, outer) = (Observation::new(500, 2), 1.3 * ARCSEC);
    let flux = PI * outer * outer * 1e10 * 0.6f64.cos();
    let exact = observation.exact(&[Part::disk(flux, outer).with(Inc, 0.6).with(Pa, 1.0)]);
    for radii in [2, 7, 3000] {
        let flat = [Part::profile(spaced(radii, 0.0, outer), |_| 1e10).with(Inc, 0.6).with(Pa, 1.0)];
        for accuracy in accuracies() {
            assert_close(&observation.sample(options(device, accuracy), &flat), &exact, accuracy.1);
        }
    }
}

fn steep_cusps_on_logarithmic_grids_hold(device: Device) {
    let radius: Vec<f64> = spaced(400, -7.0, 0.4).into_iter().map(|power| 10f64.powf(power) * ARCSEC).collect();
    for slope in [-1.0, -2.0, -3.5] {
        let cusp =
            Part::profile(radius.clone(), |r| 1e8 * (r / (1e-3 * ARCSEC)).powf(slope) * 1e3f64.powf(slope + 2.0));
        Observation::new(100, 3).assert_promise(device, &[cusp.with(Inc, 0.4)], 0.0, accuracies());
    }
}

fn every_inclination_and_far_offsets_hold(device: Device) {
    let mut rng = Rng::with_seed(4);
    let mut radius = uniform(&mut rng, 60, 0.0, 1.5 * ARCSEC);
    radius.sort_by(f64::total_cmp);
    let rough = Part::new(Kind::Profile, [(Radius, radius), (Intensity, uniform(&mut rng, 60, -1e10, 3e10))]);
    for inc in [0.0, 35.0 * DEG, 89.9 * DEG, FRAC_PI_2, 130.0 * DEG, -50.0 * DEG] {
        let disc = rough.clone().with(Inc, inc).placed(2.5, -20.0 * ARCSEC, 20.0 * ARCSEC);
        Observation::new(150, 4).assert_promise(device, &[disc], 30.0 * ARCSEC, KEY_ACCURACIES);
    }
}

/// The widest goes through FFTs on the CPU, and has a matrix too large to store on a GPU.
fn very_wide_and_very_small_profiles_hold(device: Device) {
    let accuracies = [(Precision::Double, 1e-6), (Precision::Double, 1e-12), (Precision::Single, 1e-5)];
    for outer in [1e-7 * ARCSEC, 9.0 * ARCSEC, 5000.0 / (TAU * LONGEST)] {
        let radius = [0.0, 0.01, 0.02, 0.999, 0.9995, 1.0].map(|fraction| fraction * outer).to_vec();
        let intensity = [1.0, 1.0, 0.0, 0.0, 1.0, 0.0].map(|level| level / (outer * outer)).to_vec();
        let wide = Part::new(Kind::Profile, [(Radius, radius), (Intensity, intensity)]);
        Observation::new(60, 5).assert_promise(device, &[wide], outer, accuracies);
    }
}
