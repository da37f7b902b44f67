//! The columns of an observation, in and out.

use cittert::{Complex64, Data, OwnedData};
use numpy::prelude::*;
use numpy::{Element, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::call::run;

type Column<'py, T> = Option<PyReadonlyArray1<'py, T>>;

/// The flat columns of the package's `Rows`.
#[derive(FromPyObject)]
pub struct Columns<'py> {
    u: PyReadonlyArray1<'py, f64>,
    v: PyReadonlyArray1<'py, f64>,
    vis: Column<'py, Complex64>,
    weights: Column<'py, f64>,
    frequency: Column<'py, f64>,
    w: Column<'py, f64>,
    pointing: Column<'py, u32>,
    dataset: Column<'py, u32>,
    spectrum: Column<'py, u32>,
    channel: Column<'py, u32>,
}

fn slice<'a, T: Element>(column: &'a Column<'_, T>) -> PyResult<impl Iterator<Item = &'a [T]>> {
    Ok(column.as_ref().map(PyReadonlyArray1::as_slice).transpose()?.into_iter())
}

impl Columns<'_> {
    pub fn data(&self) -> PyResult<Data<'_>> {
        let data = Data::new(self.u.as_slice()?, self.v.as_slice()?);
        let data = slice(&self.vis)?.fold(data, Data::vis);
        let data = slice(&self.weights)?.fold(data, Data::weights);
        let data = slice(&self.w)?.fold(data, Data::w);
        let data = slice(&self.pointing)?.fold(data, Data::pointing);
        let data = slice(&self.dataset)?.fold(data, Data::dataset);
        let data = slice(&self.spectrum)?.fold(data, Data::spectrum);
        let data = slice(&self.channel)?.fold(data, Data::channel);
        Ok(slice(&self.frequency)?.fold(data, Data::frequency))
    }

    pub fn to_owned(&self) -> PyResult<OwnedData> {
        fn copy<T: Element + Copy>(column: &Column<'_, T>) -> PyResult<Option<Vec<T>>> {
            Ok(slice(column)?.next().map(<[T]>::to_vec))
        }
        let mut data = OwnedData::default();
        (data.u, data.v, data.w) = (self.u.to_vec()?, self.v.to_vec()?, copy(&self.w)?);
        (data.vis, data.weights) = (copy(&self.vis)?, copy(&self.weights)?.unwrap_or_default());
        (data.frequency, data.pointing) = (copy(&self.frequency)?, copy(&self.pointing)?);
        data.dataset = copy(&self.dataset)?;
        Ok(data)
    }
}

#[pyfunction]
pub fn check_rows(py: Python<'_>, columns: Columns<'_>) -> PyResult<()> {
    let data = columns.data()?;
    run(py, || data.check())
}

pub fn to_dict(py: Python<'_>, data: OwnedData) -> PyResult<Bound<'_, PyDict>> {
    let columns = PyDict::new(py);
    columns.set_item("u", data.u.into_pyarray(py))?;
    columns.set_item("v", data.v.into_pyarray(py))?;
    columns.set_item("vis", data.vis.map(|vis| vis.into_pyarray(py)))?;
    columns.set_item("weights", data.weights.into_pyarray(py))?;
    columns.set_item("frequency", data.frequency.map(|frequency| frequency.into_pyarray(py)))?;
    columns.set_item("w", data.w.map(|w| w.into_pyarray(py)))?;
    columns.set_item("pointing", data.pointing.map(|pointing| pointing.into_pyarray(py)))?;
    columns.set_item("dataset", data.dataset.map(|dataset| dataset.into_pyarray(py)))?;
    columns.set_item("spectrum", data.spectrum.map(|spectrum| spectrum.into_pyarray(py)))?;
    columns.set_item("channel", data.channel.map(|channel| channel.into_pyarray(py)))?;
    Ok(columns)
}
