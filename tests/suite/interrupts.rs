//! One heavy model can be stopped partway. Each case here would run for long, as a single step.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use cittert::{ARCSEC, Component, Device, ErrorKind, Model, Options, Origin, to_image_with};
use fastrand::Rng;

use crate::samples::*;

on_each_device!(one_heavy_model_is_stopped_and_the_plan_still_works);

/// Options whose callback says to stop the second time that it is asked, which is well into the work.
fn impatient() -> (Options, Arc<AtomicUsize>) {
    let asked = Arc::new(AtomicUsize::new(0));
    let count = asked.clone();
    (Options::new().interrupt(move || count.fetch_add(1, Relaxed) == 1), asked)
}

fn one_heavy_model_is_stopped_and_the_plan_still_works(device: Device) {
    let (options, asked) = impatient();
    // On a slow machine the light calls last long enough to ask too, so the count starts past the stop.
    asked.store(2, Relaxed);
    let plan = Observation::new(1_000_000, 1).plan(options.device(device));
    let light = Component::disk(1.0, ARCSEC).into();
    let before = plan.chi2(&light).unwrap();

    let [east, north] = [1, 2].map(|seed| uniform(&mut Rng::with_seed(seed), 200_000, -0.01, 0.01));
    let (radius, intensity) = (spaced(100, 0.0, 9000.0 / LONGEST), vec![1.0; 100]);
    let ring = |index: i32| Component::ring(1.0, f64::from(index) * 1e-4 * ARCSEC, 0.0).offset(ARCSEC, 0.0);
    let heavy: [Model<'_>; 3] = [
        Component::points(&east, &north, &east).into(),
        (0..30_000).map(ring).collect(),
        Component::profile(&radius, &intensity).into(),
    ];
    // A GPU is done with the profile before the callback is asked twice.
    for model in &heavy[..if device == Device::Cpu { 3 } else { 2 }] {
        asked.store(0, Relaxed);
        assert_eq!(plan.chi2(model).unwrap_err().kind(), ErrorKind::Interrupted);
        asked.store(0, Relaxed);
        assert_eq!(plan.gradient(model).unwrap_err().kind(), ErrorKind::Interrupted);
        assert_eq!(plan.chi2(&light).unwrap(), before);
    }
}

#[test]
fn a_large_image_of_a_component_is_stopped() {
    let disk = Component::disk(1.0, 8000e-9).into();
    let error = to_image_with(&disk, [16_000; 2], 1e-9, Origin::Upper, &impatient().0).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Interrupted);
}
