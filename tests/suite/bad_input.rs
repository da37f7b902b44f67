//! Bad input gets an error that names its cause, and leaves the plan working.

use std::fmt::Debug;

use cittert::Field::*;
use cittert::{
    ARCSEC, Beam, Complex64, Component, Data, Derivative, Device, ErrorKind, Kind, Model, Options, Plan, Precision,
    Values,
};

use crate::reference::{Part, batch, model};
use crate::samples::*;

on_each_device!(
    bad_models_are_named_and_the_plan_still_works,
    a_nan_is_found_in_any_pixel_by_every_kind_of_call,
    rows_of_weight_zero_are_left_out_but_sampled_where_they_can_be,
    a_flagged_row_is_sampled_for_each_walker_as_it_is_alone,
    no_rows_give_zero,
);

#[track_caller]
fn assert_invalid<T: Debug>(result: cittert::Result<T>, words: &str) {
    let error = result.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidInput, "{error}");
    assert!(error.to_string().contains(words), "{error:?} does not say {words:?}");
}

fn bad_models_are_named_and_the_plan_still_works(device: Device) {
    let plan = Observation::new(50, 1).in_bands().plan(Options::new().device(device));
    let (radius, ones) = ([0.0, 1e-6, 2e-6], [1.0; 3]);
    let (profile, image) = (Component::profile(&radius, &ones), |size: f64| Component::image(&ones, [1, 3], size));
    let good = profile.clone() + image(1e-7);
    let before = plan.chi2(&good).unwrap();
    let cases: [(Model<'_>, &str); 31] = [
        (Component::profile(&radius, &[1.0, 1.0]).into(), "intensity has length 2, but radius has length 3"),
        (Component::profile(&[1e-6], &[1.0]).into(), "at least 2"),
        (Component::profile(&[0.0, 2e-6, 1e-6], &ones).into(), "radius[2]"),
        (Component::profile(&[0.0, f64::NAN, 1e-6], &ones).into(), "radius[1] is NaN"),
        (Component::profile(&[-1e-6, 0.0, 1e-6], &ones).into(), "radius[0]"),
        (Component::profile(&radius, &[1.0, 1.0, f64::INFINITY]).into(), "intensity[2] is inf"),
        (Component::profile(&[0.0, 0.5, 1.0], &ones).into(), "arcsec"),
        (profile.clone().inc(f64::NAN).into(), "inc is NaN"),
        (profile.clone().offset(0.3, 0.0).into(), "dra"),
        (profile.clone().pa(&[0.0, f64::NAN]).into(), "walker 1: pa is NaN"),
        (profile.clone().pa(&[0.0; 2]).inc(&ones).into(), "pa is a batch of 2, but inc is a batch of 3"),
        (
            Component::profile(&radius, Values::batched(&[1.0, 1.0, 1.0, 1.0, f64::NAN, 1.0], 2)).into(),
            "walker 1: intensity[1]",
        ),
        (Component::profile(&radius, Values::batched(&ones, 2)).into(), "cannot share out"),
        (profile.clone().with(SpectralIndex, 2.0).into(), "reference_frequency"),
        (image(0.0).into(), "pixel_size"),
        (image(-1e-7).into(), "pixel_size"),
        (image(1.26e-7).into(), "at most 1.249999e-7 radians"),
        (image(0.01).into(), "arcsec passed as radians"),
        (image(1e-7).inc(0.1).into(), "Image has no inc"),
        (Component::image(&ones, [2, 2], 1e-7).into(), "pixels has 3 values"),
        (Component::image(&[0.0; 0], [0, 3], 1e-7).into(), "0 rows"),
        (Component::cube(&ones, [1, 1], 1e-7, &[100e9, 230e9, 400e9]).into(), "345000000000 Hz have no plane"),
        (Component::cube(&ones, [1, 1], 1e-7, &[100e9, 345e9, 230e9]).into(), "frequency[2]"),
        (Component::cube(&[1.0, f64::INFINITY, 1.0], [1, 1], 1e-7, &BANDS).into(), "pixels[1, 0, 0]"),
        (profile.clone() + Component::disk(&[1.0, 2.0, f64::NAN], 1e-6), "walker 2: component 1: flux"),
        (profile.clone() + Component::gaussian(1.0, -1e-6), "component 1: sigma"),
        (Component::new(Kind::Disk).with(Flux, 1.0).into(), "Disk needs its radius"),
        (Component::points(&radius, &radius, &[1.0, f64::NAN, 1.0]).into(), "flux[1]"),
        (Component::points(&radius, &[0.0, 0.0, f64::NAN], &ones).into(), "north[2]"),
        (Component::points(&radius, &[0.0], &ones).into(), "north has length 1"),
        (Component::point(1e200).into(), "overflows"),
    ];
    for (bad, words) in cases {
        assert_invalid(plan.chi2_batch(&bad), words);
    }
    assert_invalid(plan.sample_into(&good, [Complex64::ZERO; 49].as_mut_slice()), "out has room for 49");
    let derivative =
        |component, field, out: &mut [f64]| plan.gradient_into(&good, &mut [Derivative::new(component, field, out)]);
    assert_invalid(derivative(0, Radius, &mut [0.0; 3]), "no derivative by radius");
    assert_invalid(derivative(1, Pixels, &mut [0.0; 2]), "has 3 values");
    assert_invalid(derivative(2, Pa, &mut [0.0]), "component 2");
    assert_eq!(plan.chi2(&good).unwrap(), before);
}

fn a_nan_is_found_in_any_pixel_by_every_kind_of_call(device: Device) {
    for accuracy in [KEY_ACCURACIES[0], KEY_ACCURACIES[2]] {
        let plan = Observation::new(50, 2).plan(options(device, accuracy));
        for (pixel, bad) in (0..35).zip([f64::NAN, f64::INFINITY, f64::NEG_INFINITY].into_iter().cycle()) {
            let mut pixels = vec![1.0; 35];
            pixels[pixel] = bad;
            let image = Component::image(&pixels, [5, 7], 1e-7).into();
            let words = format!("pixels[{}, {}] is {bad}", pixel / 7, pixel % 7);
            assert_invalid(plan.chi2(&image), &words);
            assert_invalid(plan.sample(&image), &words);
            assert_invalid(plan.gradient(&image), &words);
        }
    }
}

fn rows_of_weight_zero_are_left_out_but_sampled_where_they_can_be(device: Device) {
    let mut observation = Observation::new(40, 3);
    observation.u[10..13].copy_from_slice(&[1.5 * LONGEST, f64::NAN, 100.0 * LONGEST]);
    let image = [Part::image(vec![1.0, 2.0, 3.0, 4.0], [2, 2], 0.5 / LONGEST)];
    let disk = [Part::disk(1.0, 0.1 * ARCSEC)];
    let mut flagged = observation.clone();
    for row in 9..13 {
        (flagged.weights[row], flagged.vis[row]) = (0.0, f64::NAN.into());
    }
    let plan = flagged.plan(options(device, (Precision::Double, 1e-9)));
    for (parts, unreachable) in [(&image, &[10, 11, 12][..]), (&disk, &[11, 12]), (&image, &[10, 11, 12])] {
        let (mut samples, mut exact) = (plan.sample(&model(parts)).unwrap(), observation.exact(parts));
        for &row in unreachable {
            assert!(samples[row].is_nan());
            (samples[row], exact[row]) = Default::default();
        }
        assert_close(&samples, &exact, 1e-9);
        exact[9..13].copy_from_slice(&observation.vis[9..13]);
        assert_close(&[plan.chi2(&model(parts)).unwrap()], &[observation.chi2(&exact)], 1e-8);
    }
}

fn a_flagged_row_is_sampled_for_each_walker_as_it_is_alone(device: Device) {
    let mut observation = Observation::new(8, 5).in_bands();
    (observation.u[6], observation.frequency.as_mut().unwrap()[7]) = (1.9 * LONGEST, 400e9);
    observation.weights[6..].fill(0.0);
    let plan = observation.plan(Options::new().device(device));
    // The first row needs fine pixels, and the second a plane at 400 GHz.
    let walkers = [(0.2, 400e9), (0.5, 400e9), (0.2, 500e9), (0.2, 500e9), (0.2, 400e9)].map(|(pixel, last)| {
        let image = Part::image(spaced(16, 0.1, 1.0), [2, 2], pixel / LONGEST);
        vec![Part { kind: Kind::Cube, ..image }.with_array(Frequency, vec![100e9, 230e9, 345e9, last])]
    });
    let samples = plan.sample(&batch(&walkers)).unwrap();
    let unreachable = [None, Some(6), Some(7), Some(7), None];
    for ((parts, samples), unreachable) in walkers.iter().zip(samples.chunks(8)).zip(unreachable) {
        for (row, (ours, exact)) in samples.iter().zip(observation.exact(parts)).enumerate() {
            assert!(if Some(row) == unreachable { ours.is_nan() } else { (ours - exact).norm() < 1e-5 }, "row {row}");
        }
    }
}

fn no_rows_give_zero(device: Device) {
    let plan = Observation::new(0, 4).in_bands().plan(Options::new().device(device));
    let image = Component::image(&[1.0, 2.0], [1, 2], 1e-7).into();
    assert_eq!((plan.chi2(&image), plan.sample(&image)), (Ok(0.0), Ok(vec![])));
    assert_eq!(plan.gradient(&image).unwrap().get(0, Pixels), Some(&[0.0; 2][..]));
    assert_invalid(plan.chi2(&Component::image(&[1.0, f64::NAN], [1, 2], 1e-7).into()), "pixels[0, 1]");
}

#[test]
fn bad_data_and_options_are_named() {
    let (ones, vis, defaults) = ([1.0; 3], [Complex64::ONE; 3], Options::new());
    let (data, single) = (Data::new(&ones, &ones), Options::new().precision(Precision::Single));
    for (bad, words) in [
        (Data::new(&ones, &ones[..2]), "v has length 2, but u has length 3"),
        (Data::new(&[1.0, f64::NAN, f64::NAN], &ones), "u[1] is NaN"),
        (Data::new(&ones, &[f64::INFINITY, 1.0, 1.0]), "v[0] is inf"),
        (data.vis(&vis), "without weights"),
        (data.vis(&vis).weights(&[1.0, f64::NAN, 1.0]), "weights[1] is NaN"),
        (data.vis(&vis).weights(&[1.0, 1.0, -1.0]), "weights[2] is -1"),
        (data.vis(&vis).weights(&[f64::INFINITY, 1.0, 1.0]), "weights[0] is inf"),
        (data.vis(&[vis[0], f64::NAN.into(), vis[0]]).weights(&ones), "vis[1]"),
        (data.frequency(&[230e9, 0.0, 230e9]), "frequency[1]"),
        (data.frequency(&[1e6, 1e6, 230.0]), "frequency[2] is 230, which is below 1 MHz"),
    ] {
        assert_invalid(Plan::new(bad, &defaults), words);
    }
    for (bad, words) in [
        (Options::new().tolerance(1e-13), "at least 1e-12"),
        (single.clone().tolerance(1e-6), "at least 1e-5"),
        (Options::new().tolerance(f64::NAN), "tolerance"),
        (Options::new().threads(0), "threads"),
        (Options::new().devices([]), "device"),
        (Options::new().beam(Beam::airy(12.0)), "frequency"),
        (Options::new().beam(Beam::gaussian(25.0, None)), "arcsec"),
    ] {
        assert_invalid(Plan::new(data, &bad), words);
    }
    assert_invalid(Plan::new(data.vis(&vis).weights(&[1e-46; 3]), &single), "too small");
    assert_invalid("gpu".parse::<Device>(), "cuda:N");
    let sampler = Plan::new(data, &defaults).unwrap();
    assert_invalid(sampler.chi2(&Component::point(1.0).into()), "only samples");
    assert_invalid(sampler.sample(&Component::point(1.0).spectral_index(2.0, 1e9).into()), "frequency for each row");
}

#[test]
fn a_missing_gpu_is_an_error_and_never_the_cpu() {
    let error = Plan::new(Data::new(&[], &[]), &Options::new().device(Device::Cuda(999))).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Device);
}

#[test]
fn a_field_is_accepted_to_the_ends_of_its_range_and_no_further() {
    let plan = Plan::new(Data::new(&[1e5], &[0.0]), &Options::new()).unwrap();
    for (kind, field) in [(Kind::Sersic, Index), (Kind::Spergel, Nu), (Kind::Ring, Aspect)] {
        let sized = Component::new(kind).with(Flux, 1.0).with(Radius, 1e-6);
        let base = if kind == Kind::Ring { sized.with(Sigma, 1e-7) } else { sized };
        let is_accepted = |value: f64| plan.sample(&base.clone().with(field, value).into()).is_ok();
        let [least, most] = kind.range(field);
        assert_eq!([least - 1e-9, least, most, most + 1e-9].map(is_accepted), [false, true, true, false], "{field}");
    }
}
