//! New models from old.

use super::model::cittert_model;
use super::pointer;
use super::status::{cittert_status, guard};
use crate::Model;
use crate::error::Result;

/// # Safety
/// The header's contract.
unsafe fn derive(
    model: *const cittert_model,
    out: *mut *mut cittert_model,
    change: impl for<'a> FnOnce(&Model<'a>) -> Result<Model<'a>>,
) -> cittert_status {
    // SAFETY: the caller vouches for both pointers, and for the model's arrays.
    guard(|| unsafe {
        pointer::create("out", out, || {
            let model = pointer::one("model", model)?;
            Ok(model.alike(change(&model.borrow()?)?.owned()?, None))
        })
    })
}

/// Makes a new model, `factor` times as bright. It owns a copy of the numbers that `model` has now, which must be in
/// host memory. Its components keep their places, and it is changed and freed like any other. `*out` is NULL after a
/// failure.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cittert_model_scaled(
    model: *const cittert_model,
    factor: f64,
    out: *mut *mut cittert_model,
) -> cittert_status {
    // SAFETY: the header's contract.
    unsafe { derive(model, out, |model| model.scaled(factor)) }
}

/// As `cittert_model_scaled`, for a model moved `dra` to the east and `ddec` to the north.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cittert_model_shifted(
    model: *const cittert_model,
    dra: f64,
    ddec: f64,
    out: *mut *mut cittert_model,
) -> cittert_status {
    // SAFETY: the header's contract.
    unsafe { derive(model, out, |model| model.shifted(dra, ddec)) }
}

/// As `cittert_model_scaled`, for a model convolved with a round Gaussian on the sky, of standard deviation `sigma`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cittert_model_blurred(
    model: *const cittert_model,
    sigma: f64,
    out: *mut *mut cittert_model,
) -> cittert_status {
    // SAFETY: the header's contract.
    unsafe { derive(model, out, |model| model.blurred(sigma)) }
}

/// As `cittert_model_scaled`, for a batch with a walker for each of `count` models. They must have the same kinds of
/// component, with arrays of the same lengths, and be no batches themselves.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cittert_model_stack(
    models: *const *const cittert_model,
    count: usize,
    out: *mut *mut cittert_model,
) -> cittert_status {
    // SAFETY: the header's contract.
    let stack = || unsafe {
        let handles = pointer::array("models", models, count)?;
        let borrow = |(index, &handle)| pointer::one::<cittert_model>(&format!("models[{index}]"), handle)?.borrow();
        let batch = Model::stack(&handles.iter().enumerate().map(borrow).collect::<Result<Vec<_>>>()?)?;
        Ok(pointer::one("models[0]", handles[0])?.alike(batch, Some(count)))
    };
    guard(|| {
        // `out` may be an element of `models`, so those are read first.
        let stacked = stack();
        // SAFETY: the header's contract.
        unsafe { pointer::create("out", out, || stacked) }
    })
}
