//! Plans from pieces, and what is stored of one.

use cittert::Compressed;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::call::run;
use crate::options::{Beam, Choices, Setup};
use crate::rows::{self, Columns};

#[pyclass(module = "cittert._core")]
pub struct Pieces(Option<cittert::Pieces>);

fn finished() -> PyErr {
    PyValueError::new_err("these pieces have already become a plan")
}

impl Pieces {
    pub fn take(&mut self) -> PyResult<cittert::Pieces> {
        self.0.take().ok_or_else(finished)
    }
}

#[pymethods]
impl Pieces {
    #[new]
    fn new(py: Python<'_>, choices: Choices<'_>) -> PyResult<Self> {
        let options = choices.options()?;
        Ok(Self(Some(run(py, || cittert::Pieces::new(&options))?)))
    }

    fn add_beam(&mut self, py: Python<'_>, beam: &Beam) -> PyResult<()> {
        let pieces = self.0.as_mut().ok_or_else(finished)?;
        run(py, || pieces.add_beam(beam.0))
    }

    fn add_setup(&mut self, py: Python<'_>, setup: Setup) -> PyResult<()> {
        let pieces = self.0.as_mut().ok_or_else(finished)?;
        run(py, || pieces.add_setup((&setup).into()))
    }

    fn add(&mut self, py: Python<'_>, columns: Columns<'_>) -> PyResult<()> {
        let pieces = self.0.as_mut().ok_or_else(finished)?;
        columns.with_data(|data| run(py, || pieces.add(data)))
    }
}

/// What [`to_dict`] has beside the nodes.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Summary {
    rows: usize,
    datasets: Vec<(f64, f64, f64)>,
    limits: [f64; 2],
    interpolated: bool,
}

impl Summary {
    pub fn with_nodes(self, nodes: &Columns<'_>) -> PyResult<Compressed> {
        let Self { rows, datasets, limits, interpolated } = self;
        Ok(Compressed { nodes: nodes.to_owned()?, rows, datasets, limits, interpolated })
    }
}

pub fn to_dict<'py>(py: Python<'py>, compressed: &Compressed) -> PyResult<Bound<'py, PyDict>> {
    let stored = PyDict::new(py);
    stored.set_item("nodes", rows::to_dict(py, compressed.nodes.clone())?)?;
    stored.set_item("rows", compressed.rows)?;
    stored.set_item("datasets", &compressed.datasets)?;
    stored.set_item("limits", compressed.limits)?;
    stored.set_item("interpolated", compressed.interpolated)?;
    Ok(stored)
}
