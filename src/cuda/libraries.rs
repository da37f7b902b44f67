//! Finds and starts the driver, NVRTC and cuFFT, or says what to do about the one that is missing.

use std::path::PathBuf;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use cudarc::cufft;
use cudarc::driver::{DriverError, result, sys};
use libloading::Library;

use super::nvrtc::Nvrtc;
use crate::error::{Error, ErrorKind, Result};
use crate::runtime::Guarded;

const OLDEST_CUDA: i32 = 12;
const NEWEST_CUDA: i32 = 13;
const FORKED: &str = "CUDA cannot be used in a process that was forked after it had started; \
    start the workers with spawn, as in multiprocessing.get_context(\"spawn\")";

static FOLDERS: Guarded<Vec<PathBuf>> = Guarded::new(Vec::new());
/// The number of GPUs, and the compiler for them.
static STARTED: Guarded<Option<(usize, Nvrtc)>> = Guarded::new(None);
/// The process that started the driver.
static OWNER: AtomicU32 = AtomicU32::new(0);

pub(super) fn unusable(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Device, message)
}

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

pub(crate) fn add_library_path(folder: PathBuf) {
    FOLDERS.with(|folders| {
        if !folders.contains(&folder) {
            folders.push(folder);
        }
    });
}

pub(super) fn check_not_forked() -> Result<()> {
    match OWNER.load(Relaxed) {
        owner if owner == 0 || owner == std::process::id() => Ok(()),
        _ => Err(unusable(FORKED)),
    }
}

/// Opens a library for good, so that a later search by its bare name finds this copy.
fn preload(file: &str) -> Option<&'static Library> {
    let toolkits = std::env::var_os("CUDA_HOME").map(PathBuf::from).into_iter().chain(["/usr/local/cuda".into()]);
    let folders = FOLDERS.with(|folders| folders.clone()).into_iter().chain([PathBuf::new()]);
    folders.chain(toolkits.map(|toolkit| toolkit.join("lib64"))).find_map(|folder| {
        // SAFETY: NVIDIA's libraries have no initialisers with preconditions.
        unsafe { Library::new(folder.join(file)) }.ok().map(|library| &*Box::leak(Box::new(library)))
    })
}

/// Loads the newest NVRTC whose code a driver for CUDA `newest` runs.
pub(super) fn load_nvrtc(newest: i32) -> Result<Nvrtc> {
    let found = (OLDEST_CUDA..=newest).rev().find_map(|major| preload(&format!("libnvrtc.so.{major}")));
    found.map(Nvrtc).ok_or_else(|| {
        unusable(format!(
            "NVRTC was not found; pip install \"cittert[cuda{newest}]\", or install the CUDA {newest} toolkit"
        ))
    })
}

fn start() -> Result<(usize, Nvrtc)> {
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
    if version / 1000 < OLDEST_CUDA {
        return Err(unusable(format!(
            "the NVIDIA driver is for CUDA {}; update it to one for CUDA {OLDEST_CUDA} or later",
            version / 1000
        )));
    }
    let nvrtc = load_nvrtc((version / 1000).min(NEWEST_CUDA))?;
    let [major, _] = nvrtc.version()?;
    // cuFFT needs nvJitLink, which pip may have put in another folder, and its number is one behind CUDA's.
    preload(&format!("libnvJitLink.so.{major}"));
    preload(&format!("libcufft.so.{}", major - 1));
    // SAFETY: the probe only opens the library.
    if !unsafe { cufft::sys::is_culib_present() } {
        return Err(unusable(format!(
            "cuFFT was not found; pip install \"cittert[cuda{major}]\", or install the CUDA {major} toolkit"
        )));
    }
    Ok((result::device::get_count()? as usize, nvrtc))
}

/// A failure is not remembered, since it may be mended.
pub(super) fn started() -> Result<(usize, Nvrtc)> {
    check_not_forked()?;
    match STARTED.with(|started| *started) {
        Some(started) => Ok(started),
        None => start().inspect(|&result| STARTED.with(|started| *started = Some(result))),
    }
}

/// The number of usable GPUs, or why there is none.
pub(crate) fn device_count() -> Result<usize> {
    Ok(started()?.0)
}
