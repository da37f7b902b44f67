//! The plan and its calls.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use cittert::{Device, NormalEquations};
use numpy::PyArray1;
use numpy::prelude::*;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyFloat};

use crate::array::{Array, shaped, shown};
use crate::call::run;
use crate::derivatives::{Requested, Slots};
use crate::grid::Grid;
use crate::layout::Layout;
use crate::model::{Parts, parse_origin, with_batch};
use crate::options::{Choices, Gains};
use crate::pieces::{self, Pieces, Summary};
use crate::rows::{self, Columns};

#[pyclass(frozen, module = "cittert._core")]
pub struct Plan {
    plan: cittert::Plan,
    /// The shape that u was given in.
    #[pyo3(get)]
    shape: Vec<usize>,
    profiling: AtomicBool,
}

impl Plan {
    fn without_rows(plan: cittert::Plan) -> Self {
        Self { shape: vec![plan.rows()], plan, profiling: false.into() }
    }

    fn first_gpu(&self) -> PyResult<usize> {
        let gpu = |device: &Device| if let Device::Cuda(ordinal) = device { Some(*ordinal) } else { None };
        let found = self.plan.devices().iter().find_map(gpu);
        found.ok_or_else(|| PyValueError::new_err("on_device=True needs a plan on a GPU, but this one is on the CPU"))
    }
}

fn per_walker(py: Python<'_>, chi2: Vec<f64>, batch: Option<usize>) -> Bound<'_, PyAny> {
    match batch {
        Some(_) => chi2.into_pyarray(py).into_any(),
        None => PyFloat::new(py, chi2[0]).into_any(),
    }
}

fn shaped_as_samples<'py>(name: &str, object: &Bound<'py, PyAny>, shape: &[usize]) -> PyResult<Array<'py>> {
    let fault = match Array::of(object).filter(|array| array.layout.complex) {
        None => "must be a contiguous array of complex64 or complex128, in C order".into(),
        Some(array) if array.layout.shape != shape => {
            format!("has shape {}, but the samples have shape {}", shown(&array.layout.shape), shown(shape))
        }
        Some(array) => return Ok(array),
    };
    Err(PyValueError::new_err(format!("{name} {fault}")))
}

fn checked_out<'py>(out: &Bound<'py, PyAny>, shape: &[usize], parts: &Parts<'py>) -> PyResult<Array<'py>> {
    let out = shaped_as_samples("out", out, shape)?;
    if parts.arrays().any(|array| array.overlaps(&out)) {
        return Err(PyValueError::new_err("out shares memory with the model"));
    }
    Ok(out)
}

#[pymethods]
impl Plan {
    #[new]
    fn new(py: Python<'_>, shape: Vec<usize>, columns: Columns<'_>, choices: Choices<'_>) -> PyResult<Self> {
        let options = choices.options()?;
        let plan = columns.with_data(|data| run(py, || cittert::Plan::new(data, &options)))?;
        Ok(Self { plan, shape, profiling: false.into() })
    }

    #[staticmethod]
    fn from_pieces(py: Python<'_>, pieces: &mut Pieces) -> PyResult<Self> {
        let pieces = pieces.take()?;
        run(py, || pieces.finish()).map(Self::without_rows)
    }

    #[staticmethod]
    fn from_compressed(py: Python<'_>, nodes: Columns<'_>, summary: Summary, choices: Choices<'_>) -> PyResult<Self> {
        let (compressed, options) = (summary.with_nodes(&nodes)?, choices.options()?);
        run(py, || cittert::Plan::from_compressed(compressed, &options)).map(Self::without_rows)
    }

    /// What a plan without rows holds instead.
    fn compressed<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyDict>>> {
        self.plan.compressed().map(|compressed| pieces::to_dict(py, compressed)).transpose()
    }

    fn chi2<'py>(&self, model: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        let (py, parts) = (model.py(), Parts::read(model)?);
        let (model, batch) = parts.model()?;
        Ok(per_walker(py, run(py, || self.plan.chi2_batch(&model))?, batch))
    }

    fn log_likelihood<'py>(&self, model: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        let (py, parts) = (model.py(), Parts::read(model)?);
        let (model, batch) = parts.model()?;
        Ok(per_walker(py, run(py, || self.plan.log_likelihood_batch(&model))?, batch))
    }

    /// The package has checked that `out` is writable.
    fn sample<'py>(
        &self,
        model: &Bound<'py, PyAny>,
        out: Option<&Bound<'py, PyAny>>,
        on_device: bool,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (py, parts) = (model.py(), Parts::read(model)?);
        let (model, batch) = parts.model()?;
        // The core refuses a plan without rows, and the samples of that might not fit in memory.
        if self.plan.compressed().is_some() {
            run(py, || self.plan.sample(&model))?;
        }
        let shape = with_batch(batch, &self.shape);
        let mut samples = match out {
            Some(out) => checked_out(out, &shape, &parts)?,
            None => {
                let gpu = on_device.then(|| self.first_gpu()).transpose()?;
                Array::empty(py, Layout { shape, precision: self.plan.precision(), complex: true, gpu })?
            }
        };
        // SAFETY: the array is new, or is writable and overlaps none of the model's.
        let output = unsafe { samples.output() };
        run(py, || self.plan.sample_into(&model, output))?;
        samples.into_result()
    }

    /// χ², and for each component a dictionary of the derivatives that are `asked` for, or of all that exist.
    fn gradient<'py>(
        &self,
        model: &Bound<'py, PyAny>,
        asked: Option<Vec<Requested<'py>>>,
        is_marginal: bool,
    ) -> PyResult<(Bound<'py, PyAny>, Vec<Bound<'py, PyDict>>)> {
        let (py, parts) = (model.py(), Parts::read(model)?);
        let (model, batch) = parts.model()?;
        let mut slots = Slots::new(py, &parts, batch, asked)?;
        let mut requests = slots.requests();
        let call = if is_marginal { cittert::Plan::marginal_gradient_into } else { cittert::Plan::gradient_into };
        let chi2 = run(py, || call(&self.plan, &model, &mut requests))?;
        Ok((per_walker(py, chi2, batch), slots.into_dictionaries()?))
    }

    /// Each component's derivatives for a cotangent, which the package has made a contiguous complex array.
    fn pull_back<'py>(
        &self,
        model: &Bound<'py, PyAny>,
        cotangent: &Bound<'py, PyAny>,
        asked: Option<Vec<Requested<'py>>>,
    ) -> PyResult<Vec<Bound<'py, PyDict>>> {
        let (py, parts) = (model.py(), Parts::read(model)?);
        let (model, batch) = parts.model()?;
        let cotangent = shaped_as_samples("cotangent", cotangent, &with_batch(batch, &self.shape))?;
        let mut slots = Slots::new(py, &parts, batch, asked)?;
        let (values, mut requests) = (cotangent.values(), slots.requests());
        run(py, || self.plan.pull_back_into(&model, values, &mut requests))?;
        slots.into_dictionaries()
    }

    /// The columns of the best gains, under the plan's priors or these, and their χ².
    fn solve_gains<'py>(&self, model: &Bound<'py, PyAny>, priors: Option<Gains>) -> PyResult<Bound<'py, PyDict>> {
        let (py, parts, priors) = (model.py(), Parts::read(model)?, priors.as_ref().map(Into::into));
        let (model, _) = parts.model()?;
        let (solved, columns) = (run(py, || self.plan.solve_gains_under(&model, priors.as_ref()))?, PyDict::new(py));
        macro_rules! copy {
            ($($name:ident),+) => {
                $(columns.set_item(stringify!($name), PyArray1::from_iter(py, solved.gains.iter().map(|gain| gain.$name)))?;)+
            };
        }
        copy!(dataset, interval, antenna, phase, log_amplitude, phase_error, amplitude_error);
        columns.set_item("chi2", solved.chi2.into_pyarray(py))?;
        columns.set_item("marginal_chi2", solved.marginal_chi2)?;
        Ok(columns)
    }

    fn free_gains(&self, py: Python<'_>) -> PyResult<Vec<f64>> {
        run(py, || self.plan.free_gains())
    }

    #[getter]
    fn has_w(&self) -> bool {
        self.plan.has_w()
    }

    /// For each dataset, its live rows and their Σ ln w.
    fn log_weights(&self, py: Python<'_>, has_line: bool) -> PyResult<Vec<(f64, f64)>> {
        run(py, || self.plan.log_weights(has_line))
    }

    fn normal_equations<'py>(
        &self,
        basis: &Bound<'py, PyAny>,
        model: &Bound<'py, PyAny>,
        differences: bool,
    ) -> PyResult<(Grid<'py>, Grid<'py>)> {
        let (py, of_basis, of_model) = (basis.py(), Parts::read(basis)?, Parts::read(model)?);
        let (basis, model) = (of_basis.model()?.0, of_model.model()?.0);
        let NormalEquations { matrix, vector, .. } = run(py, || match differences {
            true => self.plan.normal_equations_of_differences(&basis, &model),
            false => self.plan.normal_equations(&basis, Some(&model)),
        })?;
        let size = vector.len();
        Ok((shaped(py, matrix, vec![size, size])?, shaped(py, vector, vec![size])?))
    }

    fn dirty_image<'py>(
        &self,
        centre: [f64; 2],
        shape: [usize; 2],
        pixel_size: f64,
        model: &Bound<'py, PyAny>,
        origin: &Bound<'py, PyAny>,
    ) -> PyResult<Grid<'py>> {
        let (py, origin) = (origin.py(), parse_origin(origin)?);
        let parts = Parts::read(model)?;
        let (model, batch) = parts.model()?;
        let pixels = run(py, || self.plan.dirty_image_at(centre, shape, pixel_size, origin, Some(&model)))?;
        shaped(py, pixels, with_batch(batch, &shape))
    }

    /// The rows, from which an equal plan can be built.
    fn data<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        rows::to_dict(py, run(py, || self.plan.data())?)
    }

    fn stats<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let (stats, figures) = (run(py, || Ok(self.plan.stats()))?, PyDict::new(py));
        macro_rules! copy {
            ($($name:ident),+) => { $(figures.set_item(stringify!($name), stats.$name)?;)+ };
        }
        copy!(calls, models, uncompressed_models, bytes_to_device, bytes_from_device, host_memory, device_memory);
        copy!(prepare_seconds, upload_seconds, transform_seconds, pass_seconds, download_seconds);
        Ok(figures)
    }

    #[getter]
    fn profiling(&self) -> bool {
        self.profiling.load(Relaxed)
    }

    fn set_profiling(&self, on: bool) {
        self.profiling.store(on, Relaxed);
        self.plan.set_profiling(on);
    }

    #[getter]
    fn devices(&self) -> Vec<String> {
        self.plan.devices().iter().map(ToString::to_string).collect()
    }

    #[getter]
    fn datasets(&self) -> usize {
        self.plan.datasets()
    }

    #[getter]
    fn nodes(&self) -> usize {
        self.plan.nodes()
    }

    #[getter]
    fn tolerance(&self) -> f64 {
        self.plan.tolerance()
    }

    #[getter]
    fn threads(&self) -> usize {
        self.plan.threads()
    }
}

#[pyfunction]
pub fn enclosing_radius(model: &Bound<'_, PyAny>, choices: Choices<'_>) -> PyResult<f64> {
    let (py, parts, options) = (model.py(), Parts::read(model)?, choices.options()?);
    let (model, _) = parts.model()?;
    run(py, || cittert::enclosing_radius(&model, &options))
}
