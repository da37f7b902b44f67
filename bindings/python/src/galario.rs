//! What `cittert.galario` is written on. The package hands over plain arrays on the host.

use cittert::galario::{self, Brightness, Call, Observed, Profile};
use cittert::{Precision, Values};
use numpy::IntoPyArray;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

use crate::array::Array;
use crate::call::{exception, interrupted, run};
use crate::layout::Layout;
use crate::model::parse_origin;

type Object<'py> = Bound<'py, PyAny>;
type Flat<'py> = Bound<'py, numpy::PyArray1<f64>>;

struct Plain<'py>(Array<'py>);

impl<'py> FromPyObject<'_, 'py> for Plain<'py> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        Array::of(&object).map(Self).ok_or_else(|| PyTypeError::new_err("expected a contiguous array of floats"))
    }
}

fn values<'a, const N: usize>(arrays: &'a [Plain<'_>; N]) -> [Values<'a>; N] {
    arrays.each_ref().map(|array| array.0.values())
}

/// The arguments of `sweep`, in its order.
#[derive(FromPyObject)]
struct Swept<'py>(Plain<'py>, f64, f64, usize, f64, f64);

impl Swept<'_> {
    fn profile(&self) -> Profile<'_> {
        let Self(ref intensity, first_radius, radius_step, side, pixel_size, inc) = *self;
        Profile { intensity: intensity.0.values(), first_radius, radius_step, side, pixel_size, inc }
    }
}

#[derive(FromPyObject)]
enum Sampled<'py> {
    /// The pixels, their shape and size, and the origin.
    Image(Plain<'py>, [usize; 2], f64, Object<'py>),
    Profile(Swept<'py>),
}

/// The functions are static methods, to keep their names out of the module.
#[pyclass(frozen, module = "cittert._core")]
pub struct Galario;

#[pymethods]
impl Galario {
    /// χ² if there is an observation, or else the visibilities.
    #[staticmethod]
    fn evaluate<'py>(
        sampled: Sampled<'py>,
        placement: [f64; 3],
        uv: [Plain<'py>; 2],
        observed: Option<[Plain<'py>; 3]>,
        method: (bool, bool, String),
    ) -> PyResult<Object<'py>> {
        let ([dra, ddec, pa], (exact, single, device)) = (placement, method);
        let (brightness, pixel_size) = match &sampled {
            Sampled::Image(pixels, shape, pixel_size, origin) => {
                let (pixels, origin) = (pixels.0.values(), parse_origin(origin)?);
                (Brightness::Image { pixels, shape: *shape, origin }, *pixel_size)
            }
            Sampled::Profile(swept) => (Brightness::Profile(swept.profile()), swept.profile().pixel_size),
        };
        let (py, device) = (uv[0].0.owner.py(), device.parse().map_err(exception)?);
        let precision = if single { Precision::Single } else { Precision::Double };
        let call = Call {
            brightness,
            pixel_size,
            pa,
            offset: [dra, ddec],
            uv: values(&uv),
            exact,
            precision,
            device,
            interrupt: Some(interrupted),
        };
        if let Some(observed) = &observed {
            let observed = Observed(values(observed));
            return Ok(run(py, || call.chi2(&observed))?.into_pyobject(py)?.into_any());
        }
        let mut samples = Array::empty(py, Layout { precision, complex: true, gpu: None, ..uv[0].0.layout.clone() })?;
        // SAFETY: the array is new.
        let out = unsafe { samples.output() };
        run(py, || call.sample(out))?;
        samples.into_result()
    }

    #[staticmethod]
    fn sweep<'py>(py: Python<'py>, swept: Swept<'py>) -> PyResult<Flat<'py>> {
        let profile = swept.profile();
        flat(py, || profile.sweep(0))
    }

    #[staticmethod]
    fn rotate<'py>(py: Python<'py>, pa: f64, uv: [Plain<'py>; 2]) -> PyResult<[Flat<'py>; 2]> {
        let uv = values(&uv);
        Ok(run(py, || galario::rotate(pa, &uv))?.map(|along| along.into_pyarray(py)))
    }

    #[staticmethod]
    fn shift_phase<'py>(offset: [f64; 2], uv: [Plain<'py>; 2], vis: Plain<'py>) -> PyResult<Flat<'py>> {
        let (py, uv, vis) = (vis.0.owner.py(), values(&uv), vis.0.values());
        flat(py, || galario::shift_phase(offset, &uv, &vis))
    }

    #[staticmethod]
    fn reduce_chi2(observed: [Plain<'_>; 3], vis: Plain<'_>) -> PyResult<f64> {
        let (py, observed, vis) = (vis.0.owner.py(), Observed(values(&observed)), vis.0.values());
        run(py, || galario::reduce_chi2(&observed, &vis))
    }

    #[staticmethod]
    fn interpolate<'py>(
        table: Plain<'py>,
        shape: [usize; 2],
        spacing: f64,
        origin: &Object<'py>,
        uv: [Plain<'py>; 2],
    ) -> PyResult<Flat<'py>> {
        let (py, table, origin, uv) = (origin.py(), table.0.values(), parse_origin(origin)?, values(&uv));
        flat(py, || galario::interpolate(&table, shape, spacing, origin, &uv))
    }

    #[staticmethod]
    fn fft2d(padded: Plain<'_>, shape: [usize; 2]) -> PyResult<Flat<'_>> {
        let (py, padded) = (padded.0.owner.py(), padded.0.values());
        flat(py, || galario::fft2d(&padded, shape))
    }

    #[staticmethod]
    fn fftshift(padded: Plain<'_>, shape: [usize; 2]) -> PyResult<Flat<'_>> {
        let (py, padded) = (padded.0.owner.py(), padded.0.values());
        flat(py, || galario::fftshift(&padded, shape))
    }

    /// Sets the default if `count` is not 0, and returns it.
    #[staticmethod]
    fn threads(count: usize) -> usize {
        if count != 0 {
            cittert::set_default_threads(Some(count));
        }
        cittert::default_threads()
    }
}

fn flat(py: Python<'_>, work: impl FnOnce() -> cittert::Result<Vec<f64>> + Send) -> PyResult<Flat<'_>> {
    Ok(run(py, work)?.into_pyarray(py))
}
