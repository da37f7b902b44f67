//! Making plans and asking about them.

use std::ffi::{CString, c_char, c_int, c_void};
use std::mem::offset_of;

use super::codes::{self, cittert_beam::*, cittert_precision::*};
use super::pointer::{self, Growing};
use super::status::{cittert_status, guard};
use crate::error::{Result, require};
use crate::{Beam, Complex64, Data, Device, Options, Plan, Precision};

/// The data, prepared on their devices. Many threads may call one plan at once. It still works after any failure.
pub struct cittert_plan {
    pub(super) plan: Plan,
    devices: CString,
}

/// Laid out as C's `double complex` and C++'s `std::complex<double>`.
#[repr(C)]
pub struct cittert_complex {
    pub re: f64,
    pub im: f64,
}

/// The rows of an observation, in host memory. A plan copies them.
#[repr(C)]
pub struct cittert_data {
    /// `sizeof(cittert_data)`.
    pub size: usize,
    /// The length of each array.
    pub rows: usize,
    pub u: *const f64,
    pub v: *const f64,
    /// In Jy; NULL for a plan that only samples.
    pub vis: *const cittert_complex,
    /// 1 / variance; `vis` needs them. A row of weight 0 is left out of chi-squared, and may hold NaN.
    pub weights: *const f64,
    /// For cubes, spectral indices and beams that scale; otherwise it may be NULL.
    pub frequency: *const f64,
}

/// How a plan computes. Zero is the default of every field.
#[repr(C)]
pub struct cittert_options {
    /// `sizeof(cittert_options)`.
    pub size: usize,
    /// "cpu" (the default), "cuda", "cuda:N", "auto", or several joined by commas.
    pub device: *const c_char,
    /// A `cittert_precision`.
    pub precision: c_int,
    /// Bounds each visibility's error, as a fraction of the model's summed absolute flux.
    /// Double: 1e-6 by default, down to 1e-12. Single: 1e-4 by default, down to 1e-5.
    pub tolerance: f64,
    /// Host threads for each call, in place of `cittert_get_default_threads`. It never changes a result.
    pub threads: usize,
    /// The bytes that a call may work in on each device; by default a safe share of what is free.
    pub memory_limit: usize,
    /// A `cittert_beam`.
    pub beam: c_int,
    /// The full width at half maximum of a Gaussian beam.
    pub beam_fwhm: f64,
    /// Where a Gaussian beam has that width, narrowing as 1 / frequency; by default it does not scale.
    pub beam_reference_frequency: f64,
    /// The dish of an Airy beam, in metres.
    pub beam_diameter: f64,
    /// The pointing, east of the phase centre.
    pub beam_dra: f64,
    /// The pointing, north of the phase centre.
    pub beam_ddec: f64,
    /// A long call asks this, on the calling thread and about twenty times a second, whether to give up with
    /// CITTERT_INTERRUPTED. It answers yes by returning non-zero, and must not throw or jump out.
    pub interrupt: Option<unsafe extern "C" fn(context: *mut c_void) -> c_int>,
    /// Passed to `interrupt` for as long as the plan lives.
    pub interrupt_context: *mut c_void,
    /// Is told, on the calling thread, of each doubt about the plan or about the model of a call that succeeded, such
    /// as an angle that looks to be in degrees. The text lasts until it returns. It must not throw or jump out.
    pub warn: Option<unsafe extern "C" fn(message: *const c_char, context: *mut c_void)>,
    /// Passed to `warn` for as long as the plan lives.
    pub warn_context: *mut c_void,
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
}

// SAFETY: it is repr(C), starts with its size, and holds only integers and raw pointers.
unsafe impl Growing for cittert_data {
    const LEAST: usize = offset_of!(Self, vis);
}
// SAFETY: as above, with floats and a nullable function pointer too.
unsafe impl Growing for cittert_options {}
// SAFETY: as above.
unsafe impl Growing for cittert_plan_info {}
// SAFETY: as above.
unsafe impl Growing for cittert_stats {}

impl cittert_data {
    /// # Safety
    /// Each column must be null, or hold `rows` values that nothing writes to while the result lives.
    unsafe fn borrow(&self) -> Result<Data<'_>> {
        // SAFETY: the caller vouches for the arrays, and the two complex types have one layout.
        unsafe {
            let mut data = Data::new(pointer::array("u", self.u, self.rows)?, pointer::array("v", self.v, self.rows)?);
            // An empty array may well be null, so a plan with no rows is taken to have all of them.
            if !self.vis.is_null() || self.rows == 0 {
                data = data.vis(pointer::array("vis", self.vis.cast::<Complex64>(), self.rows)?);
            }
            if !self.weights.is_null() || self.rows == 0 {
                data = data.weights(pointer::array("weights", self.weights, self.rows)?);
            }
            if !self.frequency.is_null() || self.rows == 0 {
                data = data.frequency(pointer::array("frequency", self.frequency, self.rows)?);
            }
            Ok(data)
        }
    }
}

impl cittert_options {
    fn primary_beam(&self) -> Result<Option<Beam>> {
        let reference = (self.beam_reference_frequency != 0.0).then_some(self.beam_reference_frequency);
        let beam = match codes::beam(self.beam)? {
            CITTERT_BEAM_NONE => None,
            CITTERT_BEAM_GAUSSIAN => Some((Beam::gaussian(self.beam_fwhm, reference), 0..4)),
            CITTERT_BEAM_AIRY => Some((Beam::airy(self.beam_diameter), 2..5)),
        };
        let fields = [
            ("beam_fwhm", self.beam_fwhm),
            ("beam_reference_frequency", self.beam_reference_frequency),
            ("beam_dra", self.beam_dra),
            ("beam_ddec", self.beam_ddec),
            ("beam_diameter", self.beam_diameter),
        ];
        for (index, (name, value)) in fields.into_iter().enumerate() {
            let is_used = beam.as_ref().is_some_and(|(_, used)| used.contains(&index));
            require!(is_used || value == 0.0, "{name} is set, but options.beam names no beam that has one");
        }
        Ok(beam.map(|(beam, _)| beam.offset(self.beam_dra, self.beam_ddec)))
    }

    /// # Safety
    /// The device string must be valid now, and the callback for as long as the result is used.
    unsafe fn decode(&self) -> Result<Options> {
        let mut options = Options::new().precision(codes::precision(self.precision)?);
        if !self.device.is_null() {
            // SAFETY: the caller vouches for the string.
            let names = unsafe { pointer::text("device", self.device) }?.split(',');
            options = options.devices(names.map(|name| name.trim().parse()).collect::<Result<Vec<Device>>>()?);
        }
        if self.tolerance != 0.0 {
            options = options.tolerance(self.tolerance);
        }
        if self.threads != 0 {
            options = options.threads(self.threads);
        }
        if self.memory_limit != 0 {
            options = options.memory_limit(self.memory_limit);
        }
        if let Some(beam) = self.primary_beam()? {
            options = options.beam(beam);
        }
        if let Some(stop) = self.interrupt {
            let context = self.interrupt_context.expose_provenance();
            // SAFETY: the caller vouches for the callback and its context, on any thread that calls the plan.
            options = options.interrupt(move || unsafe { stop(std::ptr::with_exposed_provenance_mut(context)) } != 0);
        }
        if let Some(warn) = self.warn {
            let context = self.warn_context.expose_provenance();
            options = options.warnings(move |warning| {
                let message = pointer::c_string(&warning.to_string());
                // SAFETY: as above.
                unsafe { warn(message.as_ptr(), std::ptr::with_exposed_provenance_mut(context)) }
            });
        }
        Ok(options)
    }
}

/// Prepares the data. `options` may be NULL for the defaults. `*plan` is NULL after a failure.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cittert_plan_new(
    data: *const cittert_data,
    options: *const cittert_options,
    plan: *mut *mut cittert_plan,
) -> cittert_status {
    // SAFETY: the header's contract.
    guard(|| unsafe {
        pointer::create("plan", plan, || {
            let options = pointer::read_or_default("options", options)?.decode()?;
            let plan = Plan::new(pointer::read("data", data)?.borrow()?, &options)?;
            let devices: Vec<_> = plan.devices().iter().map(Device::to_string).collect();
            Ok(cittert_plan { plan, devices: pointer::c_string(&devices.join(",")) })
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
