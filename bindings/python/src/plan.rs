//! The plan and its calls.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use cittert::{Derivative, Device, NormalEquations, Precision};
use numpy::prelude::*;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyFloat};

use crate::array::{Array, shaped, shown};
use crate::call::run;
use crate::grid::Grid;
use crate::layout::Layout;
use crate::model::{Entry, Parts, parse_field, parse_origin, with_batch};
use crate::options::Choices;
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

fn checked_out<'py>(out: &Bound<'py, PyAny>, shape: &[usize], parts: &Parts<'py>) -> PyResult<Array<'py>> {
    let fault = match Array::of(out).filter(|out| out.layout.complex) {
        None => "must be a contiguous array of complex64 or complex128, in C order".into(),
        Some(out) if out.layout.shape != shape => {
            format!("has shape {}, but the samples have shape {}", shown(&out.layout.shape), shown(shape))
        }
        Some(out) if parts.arrays().any(|array| array.overlaps(&out)) => "shares memory with the model".into(),
        Some(out) => return Ok(out),
    };
    Err(PyValueError::new_err(format!("out {fault}")))
}

/// The derivative of an array has its precision and its device; that of a number is a double on the host.
fn derivative_layout(entry: &Entry<'_>, batch: Option<usize>) -> Layout {
    let shape = with_batch(batch, entry.shape_per_walker());
    match entry.array().filter(|_| !entry.shape_per_walker().is_empty()) {
        Some(array) => Layout { shape, ..array.layout },
        None => Layout { shape, precision: Precision::Double, complex: false, gpu: None },
    }
}

#[pymethods]
impl Plan {
    #[new]
    fn new(py: Python<'_>, shape: Vec<usize>, columns: Columns<'_>, choices: Choices<'_>) -> PyResult<Self> {
        let (data, options) = (columns.data()?, choices.options()?);
        Ok(Self { plan: run(py, || cittert::Plan::new(data, &options))?, shape, profiling: false.into() })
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

    /// χ², and for each component a dictionary of the `wanted` derivatives, or of all that exist.
    fn gradient<'py>(
        &self,
        model: &Bound<'py, PyAny>,
        wanted: Option<Vec<(usize, String)>>,
    ) -> PyResult<(Bound<'py, PyAny>, Vec<Bound<'py, PyDict>>)> {
        let (py, parts) = (model.py(), Parts::read(model)?);
        let (model, batch) = parts.model()?;
        let parse = |(index, name): &(usize, String)| Ok((*index, parse_field(name)?));
        let wanted: Option<Vec<_>> =
            wanted.map(|wanted| wanted.iter().map(parse).collect::<PyResult<_>>()).transpose()?;
        let mut slots = Vec::new();
        for (index, part) in parts.0.iter().enumerate() {
            for entry in &part.entries {
                let exists = part.kind.has_derivative(entry.field);
                if wanted.as_ref().map_or(exists, |wanted| wanted.contains(&(index, entry.field))) {
                    slots.push((index, entry, Array::empty(py, derivative_layout(entry, batch))?));
                }
            }
        }
        let mut derivatives: Vec<_> = (slots.iter_mut())
            // SAFETY: each array is new.
            .map(|(index, entry, array)| Derivative::new(*index, entry.field, unsafe { array.output() }))
            .collect();
        let chi2 = run(py, || self.plan.gradient_into(&model, &mut derivatives))?;
        drop(derivatives);
        let fields: Vec<_> = parts.0.iter().map(|_| PyDict::new(py)).collect();
        for (index, entry, array) in slots {
            fields[index].set_item(&entry.name, array.into_result()?)?;
        }
        Ok((per_walker(py, chi2, batch), fields))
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
