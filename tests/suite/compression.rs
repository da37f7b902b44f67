//! Fields and pieces through the Rust interface. The Python tests sweep the promise.

use std::f64::consts::TAU;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use cittert::{ARCSEC, Complex64, Component, Data, Device, ErrorKind, Field, Model, Options, Pieces, Plan};
use fastrand::Rng;

use crate::samples::*;

on_each_device!(a_field_and_its_pieces_give_the_chi2_of_the_rows);

const ROWS: usize = 30_000;
const RADIUS: f64 = 0.5 * ARCSEC;

fn a_field_and_its_pieces_give_the_chi2_of_the_rows(device: Device) {
    let mut rng = Rng::with_seed(1);
    let [u, v, weights] = [(-1e6, 1e6), (-1e6, 1e6), (1.0, 2.0)].map(|(low, high)| uniform(&mut rng, ROWS, low, high));
    let vis: Vec<_> = u.iter().map(|u| Complex64::new((TAU * u * RADIUS).cos(), 0.1 * rng.f64())).collect();
    let rows = |from: usize, to| Data::new(&u[from..to], &v[from..to]).vis(&vis[from..to]).weights(&weights[from..to]);
    let model: Model<'_> = Component::point(0.5).offset(RADIUS, 0.0) + Component::point(0.5).offset(-RADIUS, 0.0);
    let exact: f64 = vis.iter().zip(&weights).map(|(vis, weight)| weight * vis.im * vis.im).sum();
    let by_north: f64 = (0..ROWS).map(|row| -TAU * weights[row] * v[row] * vis[row].re * vis[row].im).sum();

    let options = Options::new().device(device).field_radius(RADIUS);
    let mut pieces = Pieces::new(&options).unwrap();
    [rows(0, 7), rows(7, 7), rows(7, ROWS)].into_iter().for_each(|piece| pieces.add(piece).unwrap());
    for plan in [Plan::new(rows(0, ROWS), &options).unwrap(), pieces.finish().unwrap()] {
        assert!(plan.rows() == ROWS && plan.nodes() < ROWS / 10);
        let gradient = plan.gradient(&model).unwrap();
        assert!((gradient.chi2()[0] - exact).abs() < 1e-10 * weights.iter().sum::<f64>());
        assert_close(gradient.get(0, Field::Ddec).unwrap(), &[by_north], 1e-6);
    }
    let radius = cittert::enclosing_radius(&model, &options.field_centre(RADIUS, 0.0)).unwrap();
    assert_close(&[radius], &[2.0 * RADIUS], 1e-12);
}

#[test]
fn pieces_that_were_interrupted_make_no_plan() {
    let (stop, mut rng) = (Arc::new(AtomicBool::new(false)), Rng::with_seed(2));
    let asked = stop.clone();
    let options = Options::new().field_radius(RADIUS).threads(1).interrupt(move || asked.load(Relaxed));
    let (values, vis) = (uniform(&mut rng, 1 << 20, 1.0, 1e7), vec![Complex64::ONE; 1 << 20]);
    let (piece, mut pieces) = (Data::new(&values, &values).vis(&vis).weights(&values), Pieces::new(&options).unwrap());
    stop.store(true, Relaxed);
    let error = std::iter::repeat_n(piece, 200).find_map(|piece| pieces.add(piece).err()).expect("one is interrupted");
    assert_eq!(error.kind(), ErrorKind::Interrupted);
    stop.store(false, Relaxed);
    assert!(pieces.finish().unwrap_err().to_string().contains("incomplete"));
}
