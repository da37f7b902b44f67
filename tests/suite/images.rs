//! The tolerance promise for images, against the direct sum.

use cittert::Field::*;
use cittert::{ARCSEC, Component, Device, Origin};
use fastrand::Rng;

use crate::reference::Part;
use crate::samples::*;

on_each_device!(
    a_corner_pixel_holds_at_every_decade,
    any_shape_and_origin_holds,
    far_offsets_hold,
    single_pixels_equal_double_ones
);

const NYQUIST_PIXEL: f64 = 0.5 / LONGEST;

fn lit(shape: [usize; 2], pixel: usize, pixel_size: f64) -> Part {
    let mut pixels = vec![0.0; shape[0] * shape[1]];
    pixels[pixel] = 1.0;
    Part::image(pixels, shape, pixel_size)
}

/// Few rows on a large image choose little oversampling and a wide window; many on a small one the reverse.
fn a_corner_pixel_holds_at_every_decade(device: Device) {
    for (shape, rows) in [([256, 256], 300), ([128, 192], 3000), ([64, 64], 6000), ([32, 32], 30_000)] {
        for (pixel, pixel_size, pa) in [(0, NYQUIST_PIXEL, 0.0), (shape[1] - 1, 0.4 * NYQUIST_PIXEL, 2.0)] {
            let corner = lit(shape, pixel, pixel_size).with(Pa, pa);
            Observation::new(rows, 1).assert_promise(device, &[corner], 0.0, accuracies());
        }
    }
}

fn any_shape_and_origin_holds(device: Device) {
    let (mut rng, observation) = (Rng::with_seed(2), Observation::new(200, 2));
    for shape in [[1, 1], [1, 2], [2, 1], [2, 2], [3, 3], [1, 77], [130, 1], [5, 8], [17, 33], [35, 16], [49, 49]] {
        for (origin, pixel_size, pa) in [
            (Origin::Upper, NYQUIST_PIXEL, 0.0),
            (Origin::Lower, NYQUIST_PIXEL, -0.7),
            (Origin::Lower, 1e-3 * NYQUIST_PIXEL, 1.0),
        ] {
            let image = Part::image(uniform(&mut rng, shape[0] * shape[1], -1.0, 1.0), shape, pixel_size).with(Pa, pa);
            observation.assert_promise(device, &[Part { origin, ..image }], 0.0, KEY_ACCURACIES);
        }
    }
}

fn far_offsets_hold(device: Device) {
    let corner = lit([40, 40], 0, NYQUIST_PIXEL).placed(0.3, 20.0 * ARCSEC, -20.0 * ARCSEC);
    Observation::new(2000, 3).assert_promise(device, &[corner], 29.0 * ARCSEC, accuracies());
}

fn single_pixels_equal_double_ones(device: Device) {
    let single: Vec<f32> =
        uniform(&mut Rng::with_seed(4), 15 * 20, 0.0, 1.0).into_iter().map(|pixel| pixel as f32).collect();
    let double: Vec<f64> = single.iter().map(|&pixel| pixel.into()).collect();
    for accuracy in KEY_ACCURACIES {
        let plan = Observation::new(100, 4).plan(options(device, accuracy));
        let from_single = plan.sample(&Component::image(&single, [15, 20], NYQUIST_PIXEL).into()).unwrap();
        assert_eq!(from_single, plan.sample(&Component::image(&double, [15, 20], NYQUIST_PIXEL).into()).unwrap());
    }
}
