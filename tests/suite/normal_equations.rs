//! Normal equations through the Rust interface. The Python tests take every kind of model and plan.

use std::f64::consts::TAU;

use cittert::{ARCSEC, Complex64, Component, Data, Device, Model, Options, Plan};
use fastrand::Rng;

use crate::samples::*;

on_each_device!(the_equations_are_the_products_of_direct_sums);

fn the_equations_are_the_products_of_direct_sums(device: Device) {
    const ROWS: usize = 2500;
    let mut rng = Rng::with_seed(1);
    let [u, v, weights] = [(-1e6, 1e6), (-1e6, 1e6), (1.0, 2.0)].map(|(low, high)| uniform(&mut rng, ROWS, low, high));
    let vis: Vec<_> = (0..ROWS).map(|_| Complex64::new(rng.f64(), rng.f64())).collect();
    let plan = Plan::new(Data::new(&u, &v).vis(&vis).weights(&weights), &Options::new().device(device)).unwrap();
    let east = uniform(&mut rng, 7, -ARCSEC, ARCSEC);
    let (basis, model): (Model<'_>, Model<'_>) =
        (Component::point(1.0).offset(east.as_slice(), 0.0).into(), Component::point(0.3).into());

    let plain = (plan.normal_equations(&basis, Some(&model)), 0.0);
    for (equations, less) in [plain, (plan.normal_equations_of_differences(&basis, &model), 0.3)] {
        let function = |east: f64, row: usize| Complex64::cis(TAU * u[row] * east) - less;
        let sum = |east: f64, other: &dyn Fn(usize) -> Complex64| -> f64 {
            (0..ROWS).map(|row| weights[row] * (function(east, row).conj() * other(row)).re).sum()
        };
        let pairs = east.iter().flat_map(|&first| east.iter().map(move |&second| (first, second)));
        let matrix = Vec::from_iter(pairs.map(|(first, second)| sum(first, &|row| function(second, row))));
        let vector = Vec::from_iter(east.iter().map(|&east| sum(east, &|row| vis[row] - 0.3)));
        let equations = equations.unwrap();
        assert_close(&equations.matrix, &matrix, 1e-11);
        assert_close(&equations.vector, &vector, 1e-11);
    }
}
