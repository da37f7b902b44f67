//! `cittert._core`, the private extension module under the Python package. `_core.pyi` holds its types.

mod array;
mod call;
mod derivatives;
mod dlpack;
mod galario;
mod grid;
mod layout;
mod model;
mod options;
mod pieces;
mod plan;
mod rows;

use pyo3::prelude::*;

#[pymodule]
mod _core {
    use std::path::PathBuf;

    use numpy::prelude::*;
    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::call::BeamWarning;
    use crate::call::run;
    #[pymodule_export]
    use crate::dlpack::{Buffer, Tensor, borrow};
    #[pymodule_export]
    use crate::galario::Galario;
    #[pymodule_export]
    use crate::grid::{image_size, pixel_coordinates, to_image};
    #[pymodule_export]
    use crate::model::{field_range, has_derivative, name_for_units, rank, takes_one_for_all, unit};
    #[pymodule_export]
    use crate::options::Beam;
    #[pymodule_export]
    use crate::pieces::Pieces;
    #[pymodule_export]
    use crate::plan::{Plan, enclosing_radius};
    #[pymodule_export]
    use crate::rows::check_rows;

    #[pymodule_export]
    const VERSION: &str = cittert::VERSION;
    #[pymodule_export]
    const ARCSEC: f64 = cittert::ARCSEC;
    #[pymodule_export]
    const DEG: f64 = cittert::DEG;

    /// The `numpy` crate finds NumPy on first use, and panics if Ctrl-C is pending then.
    #[pymodule_init]
    fn find_numpy(module: &Bound<'_, PyModule>) -> PyResult<()> {
        module.py().import("numpy")?;
        Ok(vec![0.0].into_pyarray(module.py()).try_readonly().map(drop)?)
    }

    /// The correlation of the noise in two Hanning-smoothed and binned channels that are `gap` apart.
    #[pyfunction]
    fn hanning_correlation(binning: u32, gap: u32) -> f64 {
        cittert::Hanning { binning }.correlation(gap)
    }

    #[pyfunction]
    fn devices(py: Python<'_>) -> PyResult<Vec<String>> {
        run(py, || Ok(cittert::devices().iter().map(ToString::to_string).collect()))
    }

    #[pyfunction]
    fn describe(py: Python<'_>) -> PyResult<String> {
        run(py, || Ok(cittert::describe()))
    }

    #[pyfunction]
    fn add_cuda_library_path(folder: PathBuf) {
        cittert::add_cuda_library_path(folder);
    }

    #[pyfunction]
    fn set_default_threads(threads: Option<usize>) {
        cittert::set_default_threads(threads);
    }
}
