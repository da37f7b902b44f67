//! Making plans and asking about them.

use std::ffi::{CString, c_char, c_int};

use super::codes::cittert_precision::*;
use super::inputs::{cittert_columns, cittert_data, cittert_options};
use super::pointer::{self, Growing};
use super::status::{cittert_status, guard};
use crate::{Device, Plan, Precision};

/// The data, prepared on their devices. Many threads may call one plan at once. It still works after any failure.
pub struct cittert_plan {
    pub(super) plan: Plan,
    devices: CString,
}

impl cittert_plan {
    pub(super) fn new(plan: Plan) -> Self {
        let devices: Vec<_> = plan.devices().iter().map(Device::to_string).collect();
        Self { plan, devices: pointer::c_string(&devices.join(",")) }
    }
}

/// What a plan chose.
#[repr(C)]
pub struct cittert_plan_info {
    /// `sizeof(cittert_plan_info)`, set by the caller.
    pub size: usize,
    pub rows: usize,
    /// As in `cittert_options`, with "auto" resolved. The plan owns the string.
    pub device: *const c_char,
    /// A `cittert_precision`.
    pub precision: c_int,
    pub tolerance: f64,
    pub threads: usize,
    /// The length of a calibration's arrays.
    pub datasets: usize,
    /// The terms in the chi-squared of a model with no spectrum and no calibration: the live rows, or fewer if
    /// compressed.
    pub nodes: usize,
    /// How many gains `cittert_solve_gains` writes.
    pub gains: usize,
}

/// What a plan has done and what it holds. The times grow only while profiling is on.
#[repr(C)]
pub struct cittert_stats {
    /// `sizeof(cittert_stats)`, set by the caller.
    pub size: usize,
    pub calls: u64,
    /// A batch counts once for each walker.
    pub models: u64,
    pub bytes_to_device: u64,
    pub bytes_from_device: u64,
    /// Bytes held between calls.
    pub host_memory: u64,
    /// Bytes held between calls.
    pub device_memory: u64,
    /// Checking models and laying out their tables.
    pub prepare_seconds: f64,
    pub upload_seconds: f64,
    /// FFTs and Hankel transforms.
    pub transform_seconds: f64,
    /// The fused pass over the data.
    pub pass_seconds: f64,
    pub download_seconds: f64,
    /// The models that a plan with a field computed on its rows, for whatever reason.
    pub uncompressed_models: u64,
}

// SAFETY: it is repr(C), starts with its size, and holds only numbers and raw pointers.
unsafe impl Growing for cittert_plan_info {}
// SAFETY: as above.
unsafe impl Growing for cittert_stats {}

/// Prepares the data. `options` may be NULL for the defaults. `*plan` is NULL after a failure.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cittert_plan_new(
    data: *const cittert_data,
    options: *const cittert_options,
    plan: *mut *mut cittert_plan,
) -> cittert_status {
    // SAFETY: the header's contract.
    unsafe { cittert_plan_new_with_columns(data, std::ptr::null(), options, plan) }
}

/// As `cittert_plan_new`, for rows with further columns. `columns` may be NULL for none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cittert_plan_new_with_columns(
    data: *const cittert_data,
    columns: *const cittert_columns,
    options: *const cittert_options,
    plan: *mut *mut cittert_plan,
) -> cittert_status {
    // SAFETY: the header's contract.
    guard(|| unsafe {
        pointer::create("plan", plan, || {
            let options = pointer::read_or_default("options", options)?.decode()?;
            let columns = pointer::read_or_default("columns", columns)?;
            Plan::new(pointer::read("data", data)?.borrow(&columns)?, &options).map(cittert_plan::new)
        })
    })
}

/// Frees a plan that no thread is using. NULL is allowed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cittert_plan_free(plan: *mut cittert_plan) -> cittert_status {
    // SAFETY: the header's contract.
    guard(|| unsafe { pointer::destroy("plan", plan) })
}

/// Fills `info`, whose `size` the caller has set.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cittert_plan_get_info(
    plan: *const cittert_plan,
    info: *mut cittert_plan_info,
) -> cittert_status {
    // SAFETY: the header's contract.
    guard(|| unsafe {
        let cittert_plan { plan, devices } = pointer::one("plan", plan)?;
        let precision = if plan.precision() == Precision::Single { CITTERT_SINGLE } else { CITTERT_DOUBLE };
        let chosen = cittert_plan_info {
            size: 0,
            rows: plan.rows(),
            device: devices.as_ptr(),
            precision: precision as c_int,
            tolerance: plan.tolerance(),
            threads: plan.threads(),
            datasets: plan.datasets(),
            nodes: plan.nodes(),
            gains: plan.gains(),
        };
        pointer::write("info", info, chosen)
    })
}

/// Fills `stats`, whose `size` the caller has set.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cittert_plan_get_stats(
    plan: *const cittert_plan,
    stats: *mut cittert_stats,
) -> cittert_status {
    // SAFETY: the header's contract.
    guard(|| unsafe {
        let now = pointer::one("plan", plan)?.plan.stats();
        let counted = cittert_stats {
            size: 0,
            calls: now.calls,
            models: now.models,
            bytes_to_device: now.bytes_to_device,
            bytes_from_device: now.bytes_from_device,
            host_memory: now.host_memory,
            device_memory: now.device_memory,
            prepare_seconds: now.prepare_seconds,
            upload_seconds: now.upload_seconds,
            transform_seconds: now.transform_seconds,
            pass_seconds: now.pass_seconds,
            download_seconds: now.download_seconds,
            uncompressed_models: now.uncompressed_models,
        };
        pointer::write("stats", stats, counted)
    })
}

/// Turns the timing of each stage on (non-zero) or off.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cittert_plan_set_profiling(plan: *const cittert_plan, on: c_int) -> cittert_status {
    // SAFETY: the header's contract.
    guard(|| unsafe { pointer::one("plan", plan) }.map(|handle| handle.plan.set_profiling(on != 0)))
}
