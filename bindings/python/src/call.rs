//! The way into the core: the GIL is released, and errors, panics and signals become exceptions.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};

use cittert::{Error, ErrorKind};
use pyo3::exceptions::{PyMemoryError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;

thread_local! {
    /// What a signal handler raised during this thread's call.
    static RAISED: Cell<Option<PyErr>> = const { Cell::new(None) };
}

/// Runs Python's signal handlers, and says whether one raised. Plans call it during long calls.
pub fn interrupted() -> bool {
    Python::try_attach(|py| py.check_signals()).and_then(Result::err).map(|error| RAISED.set(Some(error))).is_some()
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
    if let Some(raised) = RAISED.take() {
        return Err(raised);
    }
    match outcome {
        Ok(result) => result.map_err(exception),
        Err(panic) => {
            let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            Err(PyRuntimeError::new_err(format!("a bug in cittert: {}", message.unwrap_or("panic"))))
        }
    }
}
