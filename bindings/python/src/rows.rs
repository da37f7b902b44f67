//! The columns of an observation, in and out.

use std::borrow::Cow;
use std::iter::repeat_n;

use cittert::{Complex64, Data, OwnedData};
use numpy::prelude::*;
use numpy::{Element, PyReadonlyArray1};
use pyo3::exceptions::PyMemoryError;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::call::run;

/// Places in a short list of values.
#[derive(FromPyObject)]
enum Codes<'py> {
    Bytes(PyReadonlyArray1<'py, u8>),
    Shorts(PyReadonlyArray1<'py, u16>),
    Words(PyReadonlyArray1<'py, u32>),
}

/// Values or their codes, one for each row or one for each spectrum.
#[derive(FromPyObject)]
enum Column<'py, T: Element> {
    Plain(PyReadonlyArray1<'py, T>),
    Coded(PyReadonlyArray1<'py, T>, Codes<'py>),
}

fn with_room<T>(rows: usize) -> PyResult<Vec<T>> {
    let mut column = Vec::new();
    column.try_reserve_exact(rows).map_err(|error| PyMemoryError::new_err(error.to_string()))?;
    Ok(column)
}

fn decoded<T: Copy, C: Element + Copy + Into<u32>>(values: &[T], codes: &PyReadonlyArray1<'_, C>) -> PyResult<Vec<T>> {
    let mut column = with_room(codes.len())?;
    column.extend(codes.as_array().iter().map(|&code| values[code.into() as usize]));
    Ok(column)
}

impl<T: Element + Copy> Column<'_, T> {
    /// One value for each row. The spectra have these `lengths`.
    fn unpacked(&self, lengths: Option<&[usize]>) -> PyResult<Cow<'_, [T]>> {
        let values: Cow<'_, [T]> = match self {
            Self::Plain(values) => values.as_slice()?.into(),
            Self::Coded(values, Codes::Bytes(codes)) => decoded(values.as_slice()?, codes)?.into(),
            Self::Coded(values, Codes::Shorts(codes)) => decoded(values.as_slice()?, codes)?.into(),
            Self::Coded(values, Codes::Words(codes)) => decoded(values.as_slice()?, codes)?.into(),
        };
        let Some(lengths) = lengths.filter(|lengths| lengths.len() == values.len()) else { return Ok(values) };
        let mut column = with_room(lengths.iter().sum())?;
        lengths.iter().zip(&*values).for_each(|(&length, &value)| column.extend(repeat_n(value, length)));
        Ok(column.into())
    }
}

/// The package's `Rows`. With `lengths` they are spectra, whose u, v and w are in light seconds.
#[derive(FromPyObject)]
pub struct Columns<'py> {
    u: Column<'py, f64>,
    v: Column<'py, f64>,
    vis: Option<PyReadonlyArray1<'py, Complex64>>,
    weights: Option<Column<'py, f64>>,
    frequency: Option<Column<'py, f64>>,
    w: Option<Column<'py, f64>>,
    pointing: Option<Column<'py, u32>>,
    dataset: Option<Column<'py, u32>>,
    spectrum: Option<Column<'py, u32>>,
    channel: Option<Column<'py, u32>>,
    setup: Option<Column<'py, u32>>,
    antenna1: Option<Column<'py, u32>>,
    antenna2: Option<Column<'py, u32>>,
    interval: Option<Column<'py, u32>>,
    lengths: Option<PyReadonlyArray1<'py, usize>>,
}

impl Columns<'_> {
    /// Lends the rows to the core. Columns that are flat already are not copied.
    pub fn with_data<R>(&self, task: impl FnOnce(Data<'_>) -> PyResult<R>) -> PyResult<R> {
        let lengths = self.lengths.as_ref().map(PyReadonlyArray1::as_slice).transpose()?;
        let frequency = optional(&self.frequency, lengths)?;
        let (mut u, mut v, mut w) = (self.u.unpacked(lengths)?, self.v.unpacked(lengths)?, optional(&self.w, lengths)?);
        if let Some(frequency) = frequency.as_deref().filter(|_| lengths.is_some()) {
            for column in [&mut u, &mut v].into_iter().chain(&mut w) {
                column.to_mut().iter_mut().zip(frequency).for_each(|(seconds, hertz)| *seconds *= hertz);
            }
        }
        let vis = self.vis.as_ref().map(PyReadonlyArray1::as_slice).transpose()?;
        let weights = optional(&self.weights, lengths)?;
        let (pointing, dataset) = (optional(&self.pointing, lengths)?, optional(&self.dataset, lengths)?);
        let (spectrum, channel) = (optional(&self.spectrum, lengths)?, optional(&self.channel, lengths)?);
        let (setup, interval) = (optional(&self.setup, lengths)?, optional(&self.interval, lengths)?);
        let antennas = optional(&self.antenna1, lengths)?.zip(optional(&self.antenna2, lengths)?);

        let data = setup.as_deref().into_iter().fold(Data::new(&u, &v), Data::setup);
        let data = vis.into_iter().fold(data, Data::vis);
        let data = weights.as_deref().into_iter().fold(data, Data::weights);
        let data = w.as_deref().into_iter().fold(data, Data::w);
        let data = pointing.as_deref().into_iter().fold(data, Data::pointing);
        let data = dataset.as_deref().into_iter().fold(data, Data::dataset);
        let data = spectrum.as_deref().into_iter().fold(data, Data::spectrum);
        let data = channel.as_deref().into_iter().fold(data, Data::channel);
        let data = interval.as_deref().into_iter().fold(data, Data::interval);
        let data = antennas.iter().fold(data, |data, (first, second)| data.antennas(first, second));
        task(frequency.as_deref().into_iter().fold(data, Data::frequency))
    }

    /// A copy of flat columns.
    pub fn to_owned(&self) -> PyResult<OwnedData> {
        fn copy<T: Element + Copy>(column: &Option<Column<'_, T>>) -> PyResult<Option<Vec<T>>> {
            Ok(optional(column, None)?.map(Cow::into_owned))
        }
        let mut data = OwnedData::default();
        (data.u, data.v) = (self.u.unpacked(None)?.into_owned(), self.v.unpacked(None)?.into_owned());
        data.vis = self.vis.as_ref().map(|vis| vis.to_vec()).transpose()?;
        data.weights = copy(&self.weights)?.unwrap_or_default();
        (data.frequency, data.pointing) = (copy(&self.frequency)?, copy(&self.pointing)?);
        (data.w, data.dataset, data.setup) = (copy(&self.w)?, copy(&self.dataset)?, copy(&self.setup)?);
        (data.spectrum, data.channel) = (copy(&self.spectrum)?, copy(&self.channel)?);
        Ok(data)
    }
}

fn optional<'a, T: Element + Copy>(
    column: &'a Option<Column<'_, T>>,
    lengths: Option<&[usize]>,
) -> PyResult<Option<Cow<'a, [T]>>> {
    column.as_ref().map(|column| column.unpacked(lengths)).transpose()
}

#[pyfunction]
pub fn check_rows(py: Python<'_>, columns: Columns<'_>) -> PyResult<()> {
    columns.with_data(|data| run(py, || data.check()))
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
    columns.set_item("setup", data.setup.map(|setup| setup.into_pyarray(py)))?;
    if let (Some([first, second]), Some(interval)) = (data.antennas, data.interval) {
        for (name, column) in [("antenna1", first), ("antenna2", second), ("interval", interval)] {
            columns.set_item(name, column.into_pyarray(py))?;
        }
    }
    Ok(columns)
}
