//! Batches, memory limits and device lists: none of them changes a result beyond rounding.

use cittert::Field::*;
use cittert::{ARCSEC, Component, Device, ErrorKind, Kind, Options, Plan, Precision, Values};
use fastrand::Rng;

use crate::gradients::FIELDS;
use crate::reference::{Part, batch, model};
use crate::samples::*;

on_each_device!(
    a_batch_equals_its_walkers,
    walkers_may_share_their_arrays,
    a_memory_limit_of_a_tenth_of_the_data_changes_nothing,
    a_cube_is_cut_between_its_planes,
    a_list_of_devices_equals_one,
    tables_past_the_limit_are_refused_and_the_plan_still_works,
);

const DEFAULTS: [(Precision, f64); 2] = [KEY_ACCURACIES[0], KEY_ACCURACIES[2]];

/// Checks χ², samples and derivatives of a batch on `plan` against each walker alone on `reference`.
pub fn assert_batch(plan: &Plan, reference: &Plan, walkers: &[Vec<Part>]) {
    let (together, rounding) = (batch(walkers), rounding(plan.precision()));
    let alone: Vec<_> = walkers.iter().map(|parts| reference.gradient(&model(parts)).unwrap()).collect();
    let chi2: Vec<f64> = alone.iter().map(|gradient| gradient.chi2()[0]).collect();
    assert_close(&plan.chi2_batch(&together).unwrap(), &chi2, rounding);
    let samples: Vec<_> = walkers.iter().flat_map(|parts| reference.sample(&model(parts)).unwrap()).collect();
    assert_close(&plan.sample(&together).unwrap(), &samples, rounding);
    let gradient = plan.gradient(&together).unwrap();
    assert_close(gradient.chi2(), &chi2, rounding);
    for (index, field) in (0..walkers[0].len()).flat_map(|index| FIELDS.map(|field| (index, field))) {
        let expected: Vec<f64> =
            alone.iter().flat_map(|gradient| gradient.get(index, field).unwrap_or(&[])).copied().collect();
        assert_close(gradient.get(index, field).unwrap_or(&[]), &expected, 100.0 * rounding);
    }
}

fn walkers(count: u64) -> Vec<Vec<Part>> {
    (0..count).map(|seed| coloured(seed, seed as f64 / 10.0)).collect()
}

fn a_batch_equals_its_walkers(device: Device) {
    for (accuracy, dish) in DEFAULTS.into_iter().flat_map(|accuracy| [(accuracy, None), (accuracy, dishes()[3])]) {
        let plan = Observation::new(2500, 1).in_bands().through(dish).plan(options(device, accuracy));
        let mut walkers = walkers(19);
        // Pixel sizes that need tables of different layouts.
        for (walker, parts) in walkers.iter_mut().enumerate() {
            parts[0] = parts[0].clone().with(PixelSize, (0.01 + 0.005 * (walker / 3 % 3) as f64) * ARCSEC);
        }
        assert_batch(&plan, &plan, &walkers);
    }
}

fn walkers_may_share_their_arrays(device: Device) {
    let plan = Observation::new(700, 2).in_bands().plan(options(device, DEFAULTS[0]));
    let moved =
        |walker: i32| walkers(1).remove(0).into_iter().map(move |part| part.placed(f64::from(walker), 0.0, 1e-7));
    assert_batch(&plan, &plan, &(0..5).map(|walker| moved(walker).collect()).collect::<Vec<_>>());
}

fn a_memory_limit_of_a_tenth_of_the_data_changes_nothing(device: Device) {
    const ROWS: usize = 100_000;
    let observation = Observation::new(ROWS, 3).in_bands();
    let walkers: Vec<Vec<Part>> = walkers(7).into_iter().map(|parts| parts[..4].to_vec()).collect();
    for accuracy in DEFAULTS {
        let limit = ROWS * 40 / 10;
        let plan = observation.plan(options(device, accuracy).memory_limit(limit));
        assert_batch(&plan, &observation.plan(options(device, accuracy)), &walkers);
        assert!(plan.stats().device_memory <= limit as u64, "{:?}", plan.stats());
    }
}

fn a_cube_is_cut_between_its_planes(device: Device) {
    let planes = spaced(40, 230e9, 231e9);
    let frequency = Some(planes.repeat(100));
    let observation = Observation { frequency, ..Observation::new(4000, 4) };
    let walker = |seed| {
        let pixels = uniform(&mut Rng::with_seed(seed), 40 * 16 * 16, 0.0, 0.01);
        let cube = Part { kind: Kind::Cube, ..Part::image(pixels, [16, 16], 0.02 * ARCSEC) }
            .with_array(Frequency, planes.clone());
        let [image, _, profile, ..] = &one_of_each(&mut Rng::with_seed(seed))[..] else { unreachable!() };
        vec![cube, image.clone(), profile.clone()]
    };
    let plan = observation.plan(options(device, DEFAULTS[0]).memory_limit(600_000));
    assert_batch(&plan, &observation.plan(options(device, DEFAULTS[0])), &[walker(1), walker(2)]);
}

fn a_list_of_devices_equals_one(device: Device) {
    let observation = Observation::new(5000, 5).in_bands();
    let one = observation.plan(options(device, DEFAULTS[0]));
    for devices in [vec![device; 2], vec![device, Device::Cpu, device]] {
        let several = observation.plan(options(device, DEFAULTS[0]).devices(devices));
        [1, 2, 5].into_iter().for_each(|count| assert_batch(&several, &one, &walkers(count)));
    }
}

fn tables_past_the_limit_are_refused_and_the_plan_still_works(device: Device) {
    let observation = Observation::new(100, 6);
    let plan = observation.plan(Options::new().device(device).memory_limit(200_000));
    let error = plan.chi2(&Component::image(vec![0.0; 512 * 512], [512, 512], 1e-7).into()).unwrap_err();
    assert!(error.kind() == ErrorKind::OutOfMemory && error.to_string().contains("memory_limit"), "{error}");
    assert_close(&[plan.chi2(&Component::point(0.0).into()).unwrap()], &[observation.chi2(&[0.0.into(); 100])], 1e-14);
}

#[test]
fn batches_of_none_and_of_one_keep_their_axis() {
    let plan = Observation::new(10, 8).plan(Options::new());
    let none = Component::profile(&[0.0, 1e-6], Values::batched(Vec::new(), 0)).into();
    assert_eq!((plan.chi2_batch(&none).unwrap(), plan.sample(&none).unwrap()), (vec![], vec![]));
    assert_eq!(plan.gradient(&none).unwrap().get(0, Inc), Some(&[][..]));
    let one = Component::point(&[1.0]).into();
    assert_eq!(plan.chi2_batch(&one).unwrap(), [plan.chi2(&Component::point(1.0).into()).unwrap()]);
    assert!(plan.chi2(&one).unwrap_err().to_string().contains("chi2_batch"));
}

#[test]
fn stats_count_calls_and_time_stages_on_request() {
    let plan = Observation::new(10_000, 9).plan(Options::new());
    let disks = Component::disk(&[1.0, 2.0, 3.0], ARCSEC).into();
    plan.chi2_batch(&disks).unwrap();
    let before = plan.stats();
    assert_eq!((before.calls, before.models, before.pass_seconds), (1, 3, 0.0));
    assert!((440_000..=640_000).contains(&before.host_memory), "{before:?}");
    plan.set_profiling(true);
    plan.chi2_batch(&disks).unwrap();
    assert!(plan.stats().pass_seconds > 0.0 && plan.stats().transform_seconds > 0.0);
}
