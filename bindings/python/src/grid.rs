//! The functions on pixel grids that need no plan.

use cittert::Canvas;
use numpy::{PyArrayDyn, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::array::shaped;
use crate::call::{options, run};
use crate::model::{Parts, parse_origin, with_batch};

pub type Grid<'py> = Bound<'py, PyArrayDyn<f64>>;

#[pyfunction]
pub fn image_size(u: PyReadonlyArray1<'_, f64>, v: PyReadonlyArray1<'_, f64>, field: f64) -> PyResult<(usize, f64)> {
    let (py, u, v) = (u.py(), u.as_slice()?, v.as_slice()?);
    run(py, || cittert::image_size(u, v, field))
}

#[pyfunction]
pub fn pixel_coordinates<'py>(
    shape: [usize; 2],
    pixel_size: f64,
    origin: &Bound<'py, PyAny>,
    pa: f64,
    offset: [f64; 2],
) -> PyResult<(Grid<'py>, Grid<'py>)> {
    let (py, origin) = (origin.py(), parse_origin(origin)?);
    let [east, north] = run(py, || cittert::pixel_coordinates(shape, pixel_size, origin, pa, offset))?;
    Ok((shaped(py, east, shape.into())?, shaped(py, north, shape.into())?))
}

/// With no `centre`, a lone component is drawn about its own, and a sum about the phase centre.
#[pyfunction]
pub fn to_image<'py>(
    model: &Bound<'py, PyAny>,
    shape: [usize; 2],
    pixel_size: f64,
    origin: &Bound<'py, PyAny>,
    centre: Option<[f64; 2]>,
    frequency: Option<f64>,
) -> PyResult<Grid<'py>> {
    let (py, parts) = (model.py(), Parts::read(model)?);
    let canvas = Canvas::new(shape, pixel_size).origin(parse_origin(origin)?);
    let canvas = centre.map_or(canvas.about_lone_component(), |[dra, ddec]| canvas.centre(dra, ddec));
    let canvas = frequency.map_or(canvas, |frequency| canvas.frequency(frequency));
    let (model, batch) = parts.model()?;
    shaped(py, run(py, || cittert::to_image_at(&model, &canvas, &options()))?, with_batch(batch, &shape))
}
