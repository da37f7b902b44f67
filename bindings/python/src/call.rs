//! The way into the core: the GIL is released, and errors, panics, signals and warnings become Python's.

use std::cell::{Cell, RefCell};
use std::panic::{AssertUnwindSafe, catch_unwind};

use cittert::{Error, ErrorKind, Options, Warning};
use pyo3::exceptions::{PyMemoryError, PyRuntimeError, PyUserWarning, PyValueError};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;

pyo3::create_exception!(
    cittert,
    BeamWarning,
    PyUserWarning,
    "A beam that was given may not suit the data's dishes or fields."
);

thread_local! {
    /// What a signal handler raised during this thread's call.
    static RAISED: Cell<Option<PyErr>> = const { Cell::new(None) };
    static WARNINGS: RefCell<Vec<Warning>> = const { RefCell::new(Vec::new()) };
}

/// Runs Python's signal handlers, and says whether one raised. Plans call it during long calls.
pub fn interrupted() -> bool {
    Python::try_attach(|py| py.check_signals()).and_then(Result::err).map(|error| RAISED.set(Some(error))).is_some()
}

/// The default options, with Ctrl-C and warnings passed to [`run`].
pub fn options() -> Options {
    Options::new().interrupt(interrupted).warnings(|warning| WARNINGS.with_borrow_mut(|all| all.push(warning.clone())))
}

fn warn(py: Python<'_>, warning: &Warning) -> PyResult<()> {
    static WARN: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    WARN.import(py, "cittert._base.notices", "warn")?.call1((warning.to_string(),)).map(drop)
}

pub fn exception(error: Error) -> PyErr {
    match error.kind() {
        ErrorKind::InvalidInput => PyValueError::new_err(error.to_string()),
        ErrorKind::OutOfMemory => PyMemoryError::new_err(error.to_string()),
        _ => PyRuntimeError::new_err(error.to_string()),
    }
}

/// Runs `work` without the GIL. A panic becomes a `RuntimeError`, since PyO3's own exception is not an `Exception`
/// and would kill a pool's worker, leaving the pool waiting for ever.
pub fn run<T: Send>(py: Python<'_>, work: impl FnOnce() -> cittert::Result<T> + Send) -> PyResult<T> {
    let outcome = py.detach(|| catch_unwind(AssertUnwindSafe(work)));
    let warnings = WARNINGS.take();
    if let Some(raised) = RAISED.take() {
        return Err(raised);
    }
    warnings.iter().try_for_each(|warning| warn(py, warning))?;
    match outcome {
        Ok(result) => result.map_err(exception),
        Err(panic) => {
            let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            Err(PyRuntimeError::new_err(format!("a bug in cittert: {}", message.unwrap_or("panic"))))
        }
    }
}
