//! The library as a whole: its version, devices and threads.

use std::cell::RefCell;
use std::ffi::{CString, c_char};

use super::pointer;
use super::status::{cittert_status, guard};

/// # Safety
/// `out` must be null, or point to a writable value that nothing else uses during the call.
unsafe fn give<T>(name: &str, out: *mut T, value: impl FnOnce() -> T) -> cittert_status {
    // SAFETY: the caller vouches for the pointer.
    guard(|| unsafe { pointer::one_mut(name, out) }.map(|out| *out = value()))
}

/// Gives the version of the library that is running, such as "0.3.0". The string lasts for ever.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cittert_get_version(version: *mut *const c_char) -> cittert_status {
    // SAFETY: the header's contract.
    unsafe { give("version", version, || concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()) }
}

/// Gives a few lines for people: the version, SIMD level, FFT engine, threads, devices, and why no GPU is usable if
/// none is. The string lasts until this thread asks again or ends. This starts the CUDA driver.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cittert_describe(text: *mut *const c_char) -> cittert_status {
    thread_local! {
        static TEXT: RefCell<CString> = RefCell::default();
    }
    let describe = || {
        TEXT.set(pointer::c_string(&crate::describe()));
        TEXT.with_borrow(|text| text.as_ptr())
    };
    // SAFETY: the header's contract.
    unsafe { give("text", text, describe) }
}

/// Gives the number of usable GPUs, "cuda:0" onwards; having none is no failure. This starts the CUDA driver, which
/// a child forked afterwards cannot use.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cittert_get_gpu_count(count: *mut usize) -> cittert_status {
    // SAFETY: the header's contract.
    unsafe { give("count", count, || crate::devices().len() - 1) }
}

/// Adds a folder in which to look for NVRTC and cuFFT, before the system's. Call it before any GPU is used.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cittert_add_cuda_library_path(folder: *const c_char) -> cittert_status {
    // SAFETY: the header's contract.
    guard(|| unsafe { pointer::text("folder", folder) }.map(crate::add_cuda_library_path))
}

/// Gives the threads that a call uses when its plan names no number: OpenMP's default, as it is now. Unless
/// OMP_NUM_THREADS is set, a forked child uses one, and a rank started by MPI or SLURM its share of the machine.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cittert_get_default_threads(threads: *mut usize) -> cittert_status {
    // SAFETY: the header's contract.
    unsafe { give("threads", threads, crate::default_threads) }
}

/// Sets that default for the whole process; 0 gives the choice back to OpenMP.
#[unsafe(no_mangle)]
pub extern "C" fn cittert_set_default_threads(threads: usize) -> cittert_status {
    guard(|| {
        crate::set_default_threads((threads != 0).then_some(threads));
        Ok(())
    })
}
