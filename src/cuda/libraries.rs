//! Starts the driver and loads the toolkit that suits it, or says what to do about the part that is missing.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use cudarc::driver::{DriverError, result, sys};

use super::loader::unusable;
use super::toolkit::Toolkit;
use crate::error::{Error, ErrorKind, Result};
use crate::runtime::Guarded;

const FORKED: &str = "CUDA cannot be used in a process that was forked after it had started; \
    start the workers with spawn, as in multiprocessing.get_context(\"spawn\")";

/// The number of GPUs, and the libraries for them.
static STARTED: Guarded<Option<(usize, Toolkit)>> = Guarded::new(None);
/// The process that started the driver.
static OWNER: AtomicU32 = AtomicU32::new(0);

impl From<DriverError> for Error {
    fn from(error: DriverError) -> Self {
        if error.0 == sys::CUresult::CUDA_ERROR_OUT_OF_MEMORY {
            let advice = "free some, set a memory_limit so that the work is cut to fit, or use a smaller model";
            return Self::new(ErrorKind::OutOfMemory, format!("the GPU is out of memory; {advice}"));
        }
        let reason = error.error_string().map_or("no reason given".into(), |reason| reason.to_string_lossy());
        unusable(format!("the CUDA driver reports {:?} ({reason})", error.0))
    }
}

pub(super) fn check_not_forked() -> Result<()> {
    match OWNER.load(Relaxed) {
        owner if owner == 0 || owner == std::process::id() => Ok(()),
        _ => Err(unusable(FORKED)),
    }
}

/// A GPU's compute capability, as 75 for 7.5.
pub(super) fn architecture(ordinal: usize) -> Result<i32> {
    use sys::CUdevice_attribute::*;
    let device = result::device::get(ordinal as i32)?;
    // SAFETY: `device` comes from the driver.
    let attribute = |name| unsafe { result::device::get_attribute(device, name) };
    let major = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
    Ok(10 * major + attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?)
}

fn start() -> Result<(usize, Toolkit)> {
    // SAFETY: the probe only opens the library.
    if !unsafe { sys::is_culib_present() } {
        return Err(unusable("no NVIDIA driver was found (libcuda.so.1); install one, or use the CPU"));
    }
    OWNER.store(std::process::id(), Relaxed);
    result::init().map_err(|error| match error.0 {
        sys::CUresult::CUDA_ERROR_NOT_INITIALIZED => unusable(FORKED),
        sys::CUresult::CUDA_ERROR_NO_DEVICE => {
            unusable("the driver sees no GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES")
        }
        code => unusable(format!("the NVIDIA driver did not start ({code:?}); check nvidia-smi")),
    })?;
    let mut version = 0;
    // SAFETY: the driver has started, and the pointer is to a live integer.
    unsafe { sys::cuDriverGetVersion(&mut version) }.result()?;
    let count = result::device::get_count()? as usize;
    let architectures = (0..count).map(architecture).collect::<Result<Vec<_>>>()?;
    Ok((count, Toolkit::load(version / 1000, &architectures)?))
}

/// A failure is not remembered, since it may be mended.
fn started() -> Result<(usize, Toolkit)> {
    check_not_forked()?;
    match STARTED.with(|started| *started) {
        Some(started) => Ok(started),
        None => start().inspect(|&result| STARTED.with(|started| *started = Some(result))),
    }
}

pub(super) fn toolkit() -> Result<Toolkit> {
    Ok(started()?.1)
}

/// The number of usable GPUs, or why there is none.
pub(crate) fn device_count() -> Result<usize> {
    Ok(started()?.0)
}
