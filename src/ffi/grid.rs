//! Choosing and filling pixel grids, with no plan.

use std::ffi::c_int;

use super::model::{cittert_model, walkers_of};
use super::status::{cittert_status, guard};
use super::{codes, pointer};
use crate::{Canvas, Options};

/// Chooses a square image that covers `field_of_view` and is fine enough for `rows` baselines.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cittert_image_size(
    u: *const f64,
    v: *const f64,
    rows: usize,
    field_of_view: f64,
    side: *mut usize,
    pixel_size: *mut f64,
) -> cittert_status {
    // SAFETY: the header's contract.
    guard(|| unsafe {
        let chosen = crate::image_size(pointer::array("u", u, rows)?, pointer::array("v", v, rows)?, field_of_view)?;
        (*pointer::one_mut("side", side)?, *pointer::one_mut("pixel_size", pixel_size)?) = chosen;
        Ok(())
    })
}

/// Writes where each pixel of an image with this geometry lies on the sky. `count`, the length of `east` and of
/// `north`, is `rows` times `columns`. `origin` is a `cittert_origin`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cittert_pixel_coordinates(
    rows: usize,
    columns: usize,
    pixel_size: f64,
    origin: c_int,
    pa: f64,
    dra: f64,
    ddec: f64,
    east: *mut f64,
    north: *mut f64,
    count: usize,
) -> cittert_status {
    // SAFETY: the header's contract.
    guard(|| unsafe {
        pointer::fill("east", east, count, &[(rows, "rows"), (columns, "columns")], || {
            let [to_east, to_north] =
                crate::pixel_coordinates([rows, columns], pixel_size, codes::origin(origin)?, pa, [dra, ddec])?;
            pointer::array_mut("north", north, count)?.copy_from_slice(&to_north);
            Ok(to_east)
        })
    })
}

/// Renders a model in Jy/pixel: a sum about the phase centre, and a lone component about its own. Give the image the
/// spectral index, and a lone component's offsets. The visibilities agree for baselines up to 1 / (4 pixel_size) when
/// the model ends 40 pixels inside the edge. `count` is as for `cittert_dirty_image`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cittert_to_image(
    model: *const cittert_model,
    rows: usize,
    columns: usize,
    pixel_size: f64,
    origin: c_int,
    out: *mut f64,
    count: usize,
) -> cittert_status {
    // SAFETY: the header's contract.
    guard(|| unsafe {
        let model = pointer::one("model", model)?.borrow()?;
        let shape = [(walkers_of(&model)?, "walker(s)"), (rows, "rows"), (columns, "columns")];
        pointer::fill("out", out, count, &shape, move || {
            crate::to_image(&model, [rows, columns], pixel_size, codes::origin(origin)?)
        })
    })
}

/// As `cittert_to_image`, centred `dra` to the east and `ddec` to the north, with every component where it lies. The
/// sky is drawn at `frequency`, as cubes and sums of different spectra need; 0 applies no spectral index.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cittert_to_image_at(
    model: *const cittert_model,
    dra: f64,
    ddec: f64,
    frequency: f64,
    rows: usize,
    columns: usize,
    pixel_size: f64,
    origin: c_int,
    out: *mut f64,
    count: usize,
) -> cittert_status {
    // SAFETY: the header's contract.
    guard(|| unsafe {
        let model = pointer::one("model", model)?.borrow()?;
        let shape = [(walkers_of(&model)?, "walker(s)"), (rows, "rows"), (columns, "columns")];
        pointer::fill("out", out, count, &shape, move || {
            let canvas = Canvas::new([rows, columns], pixel_size).origin(codes::origin(origin)?).centre(dra, ddec);
            let canvas = if frequency == 0.0 { canvas } else { canvas.frequency(frequency) };
            crate::to_image_at(&model, &canvas, &Options::new())
        })
    })
}
