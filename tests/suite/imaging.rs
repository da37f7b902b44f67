//! Dirty images, images of round components, and the grids for them.

use std::f64::consts::TAU;

use cittert::Field::*;
use cittert::{ARCSEC, Complex64, Device, Kind, Options, Origin, Precision, image_size, pixel_coordinates, to_image};
use fastrand::Rng;

use crate::reference::{Part, model};
use crate::samples::*;

on_each_device!(
    single_precision_adds_up_a_million_rows,
    a_point_source_peaks_at_its_flux_and_position,
    a_dirty_image_of_residuals_is_their_direct_sum
);

const PIXEL: f64 = 0.2 / LONGEST;

fn a_point_source_peaks_at_its_flux_and_position(device: Device) {
    let mut observation = Observation::new(2000, 1);
    observation.vis =
        observation.exact(&[Part::new(Kind::Point, [(Flux, vec![0.7])]).placed(0.0, 9.0 * PIXEL, 5.0 * PIXEL)]);
    for (accuracy, (origin, row)) in
        [KEY_ACCURACIES[0], KEY_ACCURACIES[2]].into_iter().zip([(Origin::Upper, 20 - 5), (Origin::Lower, 20 + 5)])
    {
        let image = observation.plan(options(device, accuracy)).dirty_image([41, 50], PIXEL, origin, None).unwrap();
        let (peak, &height) = image.iter().enumerate().max_by(|a, b| a.1.total_cmp(b.1)).unwrap();
        assert_eq!((peak / 50, peak % 50), (row, 25 - 9));
        assert_close(&[height], &[0.7], accuracy.1);
    }
}

/// The pixels are so small that all the rows fall in a few cells.
fn single_precision_adds_up_a_million_rows(device: Device) {
    let observation = Observation { vis: vec![Complex64::ONE; 1_000_000], ..Observation::new(1_000_000, 5) };
    let plan = observation.plan(options(device, KEY_ACCURACIES[3]));
    let image = plan.dirty_image([8, 8], PIXEL / 100.0, Origin::Upper, None).unwrap();
    assert_close(&[image[4 * 8 + 4]], &[1.0], 1e-5);
}

/// The pixels all lie where the beam is bright, so none fades.
fn a_dirty_image_of_residuals_is_their_direct_sum(device: Device) {
    let (observation, parts) =
        (Observation::new(300, 2).in_bands().through(dishes()[3]), one_of_each(&mut Rng::with_seed(2)));
    let plan = observation.plan(options(device, (Precision::Double, 1e-10)));
    let residuals: Vec<_> =
        observation.vis.iter().zip(observation.exact(&parts)).map(|(vis, model)| vis - model).collect();
    let Observation { u, v, weights, .. } = &observation;
    let [east, north] = pixel_coordinates([9, 12], PIXEL / 4.0, Origin::Lower, 0.0, [0.0; 2]).unwrap();
    let direct = east.iter().zip(north).map(|(east, north)| {
        let beam = |row: usize| observation.dish.unwrap().power([*east, north], observation.frequency_of(row));
        let fringe = |row: usize| (residuals[row] * Complex64::cis(-TAU * (u[row] * east + v[row] * north))).re;
        let sensitivity: f64 = (0..300).map(|row| weights[row] * beam(row).powi(2)).sum();
        (0..300).map(|row| weights[row] * beam(row) * fringe(row)).sum::<f64>() / sensitivity
    });
    let image = plan.dirty_image([9, 12], PIXEL / 4.0, Origin::Lower, Some(&model(&parts))).unwrap();
    assert_close(&image, &direct.collect::<Vec<_>>(), 1e-7);
}

#[test]
fn the_image_of_a_round_component_has_its_visibilities() {
    let (observation, shape, pixel_size) = (Observation::new(200, 3), [201, 196], 0.25 / LONGEST);
    let plan = observation.plan(Options::new().tolerance(1e-9));
    for (part, origin) in
        one_of_each(&mut Rng::with_seed(3)).drain(2..7).zip([Origin::Upper, Origin::Lower].into_iter().cycle())
    {
        let parts = [part.clone()];
        let pixels = to_image(&model(&parts), shape, pixel_size, origin).unwrap();
        let image =
            Part { origin, ..Part::image(pixels, shape, pixel_size) }.placed(0.0, part.number(Dra), part.number(Ddec));
        assert_close(&plan.sample(&model(&[image])).unwrap(), &observation.exact(&parts), 1e-6);
    }
}

#[test]
fn pixel_coordinates_are_where_an_image_puts_its_pixels() {
    let observation = Observation::new(50, 4);
    let (pixels, offset) = (uniform(&mut Rng::with_seed(4), 12, 0.0, 1.0), [0.1 * ARCSEC, -0.3 * ARCSEC]);
    for origin in [Origin::Upper, Origin::Lower] {
        let [east, north] = pixel_coordinates([3, 4], PIXEL, origin, 0.8, offset).unwrap();
        let points = Part::new(Kind::Points, [(East, east), (North, north), (Flux, pixels.clone())]);
        let image = Part { origin, ..Part::image(pixels.clone(), [3, 4], PIXEL) }.placed(0.8, offset[0], offset[1]);
        assert_close(&observation.exact(&[points]), &observation.exact(&[image]), 1e-13);
    }
}

#[test]
fn image_size_covers_the_field_with_five_pixels_to_a_fringe() {
    assert_eq!(image_size(&[3e5, 0.0], &[-4e5, 1.0], 100.5 * 4e-7), Ok((102, 4e-7)));
    assert!(image_size(&[3e5], &[4e5], 3.0).unwrap_err().to_string().contains("arcsec"));
}
