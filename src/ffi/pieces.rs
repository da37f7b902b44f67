//! Plans for data that need not fit in memory, and the field that they need.

use super::inputs::{cittert_columns, cittert_data, cittert_options};
use super::model::cittert_model;
use super::plan::cittert_plan;
use super::pointer;
use super::status::{cittert_status, guard};
use crate::Pieces;
use crate::error::{Error, invalid};

/// An observation that is compressed piece by piece, so that no rows are kept. One thread at a time may use it.
pub struct cittert_pieces(Option<Pieces>);

fn finished() -> Error {
    invalid!("these pieces have been finished")
}

/// Starts an observation. `options` must have a `field_radius`. `*pieces` is NULL after a failure.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cittert_pieces_new(
    options: *const cittert_options,
    pieces: *mut *mut cittert_pieces,
) -> cittert_status {
    // SAFETY: the header's contract.
    guard(|| unsafe {
        pointer::create("pieces", pieces, || {
            Ok(cittert_pieces(Some(Pieces::new(&pointer::read("options", options)?.decode()?)?)))
        })
    })
}

/// Takes some rows, whose arrays are not needed afterwards. `columns` may be NULL for none. A piece that fails its
/// checks changes nothing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cittert_pieces_add(
    pieces: *mut cittert_pieces,
    data: *const cittert_data,
    columns: *const cittert_columns,
) -> cittert_status {
    // SAFETY: the header's contract.
    guard(|| unsafe {
        let pieces = pointer::one_mut("pieces", pieces)?.0.as_mut().ok_or_else(finished)?;
        pieces.add(pointer::read("data", data)?.borrow(&pointer::read_or_default("columns", columns)?)?)
    })
}

/// Makes the plan of all the pieces, after which they can only be freed. It gives chi-squared, likelihoods and
/// gradients for models inside the field. Any other model is an error, as are samples and dirty images.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cittert_pieces_finish(
    pieces: *mut cittert_pieces,
    plan: *mut *mut cittert_plan,
) -> cittert_status {
    // SAFETY: the header's contract.
    guard(|| unsafe {
        pointer::create("plan", plan, || {
            pointer::one_mut("pieces", pieces)?.0.take().ok_or_else(finished)?.finish().map(cittert_plan::new)
        })
    })
}

/// NULL is allowed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cittert_pieces_free(pieces: *mut cittert_pieces) -> cittert_status {
    // SAFETY: the header's contract.
    guard(|| unsafe { pointer::destroy("pieces", pieces) })
}

/// The least `field_radius` that holds every walker of `model`, about the field's centre and at the tolerance of
/// `options`, which may be NULL for the defaults.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cittert_enclosing_radius(
    model: *const cittert_model,
    options: *const cittert_options,
    radius: *mut f64,
) -> cittert_status {
    // SAFETY: the header's contract.
    guard(|| unsafe {
        let (model, options) = (pointer::one("model", model)?.borrow()?, pointer::read_or_default("options", options)?);
        let found = crate::enclosing_radius(&model, &options.decode()?)?;
        *pointer::one_mut("radius", radius)? = found;
        Ok(())
    })
}
