//! The antennas' best gains for a model.

use super::model::cittert_model;
use super::plan::cittert_plan;
use super::pointer;
use super::status::{cittert_status, guard};
use crate::Gain;
use crate::error::require;

/// The best gain of one antenna in one interval.
#[repr(C)]
pub struct cittert_gain {
    pub dataset: u32,
    pub interval: u32,
    pub antenna: u32,
    /// Free phases are relative to that of the lowest antenna which baselines connect them to.
    pub phase: f64,
    pub log_amplitude: f64,
    /// The sigma of `phase` with the model held, which is 0 for a phase that is held or is the reference.
    pub phase_error: f64,
    /// The same for `log_amplitude`.
    pub amplitude_error: f64,
}

/// Writes the best gains for one model, in the order of their datasets, intervals and antennas. `count`, the length of
/// `out`, is the `gains` of `cittert_plan_info`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cittert_solve_gains(
    plan: *const cittert_plan,
    model: *const cittert_model,
    out: *mut cittert_gain,
    count: usize,
) -> cittert_status {
    // SAFETY: the header's contract. The output is written once the inputs have been read.
    guard(|| unsafe {
        let gains = pointer::one("plan", plan)?.plan.solve_gains(&pointer::one("model", model)?.borrow()?)?;
        require!(count == gains.len(), "out has room for {count} gains, but must hold {}", gains.len());
        for (out, gain) in pointer::array_mut("out", out, count)?.iter_mut().zip(gains) {
            let Gain { dataset, interval, antenna, phase, log_amplitude, phase_error, amplitude_error } = gain;
            *out = cittert_gain { dataset, interval, antenna, phase, log_amplitude, phase_error, amplitude_error };
        }
        Ok(())
    })
}
