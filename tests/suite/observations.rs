//! w, mosaics and calibration through the Rust interface. The Python tests sweep them against their definitions.

use std::f64::consts::TAU;

use cittert::Field::*;
use cittert::{ARCSEC, Complex64, Component, Device, Options, Origin, Plan, Values};
use fastrand::Rng;

use crate::reference::{Part, model};
use crate::samples::*;

on_each_device!(a_calibrated_mosaic_is_its_pointings_and_datasets_one_by_one, an_exact_beam_is_that_on_an_image);

const ROWS: usize = 3000;
const GAINS: [f64; 2] = [1.0, 1.1];
const OFFSETS: [f64; 2] = [0.0, 0.02 * ARCSEC];
const WEIGHT_SCALES: [f64; 2] = [1.0, 0.4];

fn a_calibrated_mosaic_is_its_pointings_and_datasets_one_by_one(device: Device) {
    let (observation, parts) = (Observation::new(ROWS, 1).in_bands(), one_of_each(&mut Rng::with_seed(1)));
    let Observation { u, vis, weights, .. } = &observation;
    let [pointing, dataset] =
        [(7, 3), (5, 2)].map(|(run, count)| Vec::from_iter((0..ROWS as u32).map(|row| row / run % count)));
    let dishes = [1, 2, 3].map(|index| dishes()[index].unwrap());
    let each = dishes.map(|dish| observation.clone().through(Some(dish)).exact(&parts));
    let (mut expected, mut likelihood, mut by_gain) = (Vec::new(), 0.0, [0.0; 2]);
    for row in 0..ROWS {
        let set = dataset[row] as usize;
        let seen = each[pointing[row] as usize][row] * GAINS[set] * Complex64::cis(TAU * u[row] * OFFSETS[set]);
        let weight = weights[row] * WEIGHT_SCALES[set];
        likelihood += (weight / TAU).ln() - 0.5 * weight * (seen - vis[row]).norm_sqr();
        by_gain[set] += 2.0 * weight * ((seen - vis[row]).conj() * seen).re / GAINS[set];
        expected.push(seen);
    }

    let calibration =
        Component::calibration().with(Gain, &GAINS).offset(&OFFSETS, 0.0).with(WeightScale, &WEIGHT_SCALES);
    let (sky, zeros) = (model(&parts) + calibration.clone(), vec![0.0; ROWS]);
    let data = observation.data().w(&zeros).pointing(&pointing).dataset(&dataset);
    for accuracy @ (_, tolerance) in KEY_ACCURACIES {
        let plan = Plan::new(data, &options(device, accuracy).exact_beam(false).beams(dishes.map(|dish| dish.beam())))
            .unwrap();
        assert_close(&plan.sample(&sky).unwrap(), &expected, 3.0 * tolerance);
        assert_close(&[plan.log_likelihood(&sky).unwrap()], &[likelihood], 10.0 * tolerance);
        assert_close(plan.gradient(&sky).unwrap().get(parts.len(), Gain).unwrap(), &by_gain, 10.0 * tolerance);
        let kept = plan.data().unwrap();
        assert_eq!(kept.w.as_ref(), Some(&zeros));
        assert_eq!((kept.pointing.as_ref(), kept.dataset.as_ref()), (Some(&pointing), Some(&dataset)));

        let two = model(&parts) + calibration.clone().with(Gain, Values::batched(&[2.0, 2.0, GAINS[0], GAINS[1]], 2));
        assert_close(&plan.log_likelihood_batch(&two).unwrap()[1..], &[likelihood], 10.0 * tolerance);
        assert!(plan.chi2(&(sky.clone() + calibration.clone())).unwrap_err().to_string().contains("only one"));
    }
}

fn an_exact_beam_is_that_on_an_image(device: Device) {
    let observation = Observation::new(ROWS, 2).in_bands();
    let w = uniform(&mut Rng::with_seed(2), ROWS, -1e10, 1e10);
    let options = Options::new().device(device).beam(dishes()[3].unwrap().beam().blockage(100.0)).tolerance(1e-8);
    let ring = [Part::ring(1.0, 0.3 * ARCSEC, 0.0).with(Inc, 0.7).placed(1.0, 0.2 * ARCSEC, 0.0)];
    let (shape, pixel_size) = ([160; 2], 0.2 / LONGEST);
    let pixels = cittert::to_image(&model(&ring), shape, pixel_size, Origin::Upper).unwrap();
    let image = Component::image(&pixels, shape, pixel_size).offset(0.2 * ARCSEC, 0.0).into();

    let plan = Plan::new(observation.data().w(&w), &options.exact_beam(true)).unwrap();
    assert_eq!(plan.beam_variation(&model(&ring)), Ok(0.0));
    assert_close(&plan.sample(&model(&ring)).unwrap(), &plan.sample(&image).unwrap(), 1e-5);
    let [rendered, drawn] = [model(&ring), image].map(|model| plan.gradient(&model).unwrap());
    assert_close(rendered.get(0, Dra).unwrap(), drawn.get(0, Dra).unwrap(), 1e-4);
}
