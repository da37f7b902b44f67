//! FFTs by FFTW. Its planner is shared with the rest of the process.

use std::ffi::{c_int, c_void};
use std::sync::PoisonError;

use fftw_sys as ffi;
use num_complex::Complex;

use super::planned::PlannedFft;
use crate::error::Result;
use crate::runtime::simd::Real;
use crate::runtime::{Buffer, Guarded, Team};

struct Plan {
    handle: *mut c_void,
    single: bool,
    bytes: usize,
}

// SAFETY: FFTW lets any number of threads execute one plan on arrays of their own.
unsafe impl Send for Plan {}
// SAFETY: as above.
unsafe impl Sync for Plan {}

/// FFTW's planner is not thread-safe, and a fork must not catch it halfway.
fn with_planner<R>(work: impl FnOnce() -> R) -> R {
    static PLANNER: Guarded<()> = Guarded::new(());
    PLANNER.with(|()| {
        let _others = fftw::FFTW_MUTEX.lock().unwrap_or_else(PoisonError::into_inner);
        work()
    })
}

/// Runs `plan` with the planner on one thread. A host that turned FFTW's threads on would otherwise have each of our
/// short FFTs start threads inside the team, which is ten times slower. `suffix` is FFTW's for the precision.
fn on_one_thread<R>(suffix: &str, plan: impl FnOnce() -> R) -> R {
    use libloading::os::unix::{Library, RTLD_LAZY};
    // SAFETY: only a library that is already loaded is opened, and the two functions have these signatures. The
    // count is set only when it is above 1, which means that the host has initialised FFTW's threads.
    unsafe {
        let open = |flavour| {
            Library::open(Some(format!("libfftw3{suffix}_{flavour}.so.3")), RTLD_LAZY | libc::RTLD_NOLOAD).ok()
        };
        let library = open("omp").or_else(|| open("threads")).unwrap_or_else(Library::this);
        let count =
            library.get::<extern "C" fn() -> c_int>(format!("fftw{suffix}_planner_nthreads").as_str()).map(|get| get());
        let (Ok(count @ 2..), Ok(set)) =
            (count, library.get::<extern "C" fn(c_int)>(format!("fftw{suffix}_plan_with_nthreads").as_str()))
        else {
            return plan();
        };
        set(1);
        let planned = plan();
        set(count);
        planned
    }
}

impl PlannedFft for Plan {
    fn scratch_len(&self) -> usize {
        0
    }

    fn forward(&self, input: &mut [u8], output: &mut [u8], _: &mut [u8]) {
        assert!([&input, &output].iter().all(|array| array.len() == self.bytes && array.as_ptr().addr() % 64 == 0));
        let (input, output) = (input.as_mut_ptr(), output.as_mut_ptr());
        // SAFETY: the arrays are distinct, and have the length and alignment that were planned for.
        unsafe {
            if self.single {
                ffi::fftwf_execute_dft(self.handle.cast(), input.cast(), output.cast());
            } else {
                ffi::fftw_execute_dft(self.handle.cast(), input.cast(), output.cast());
            }
        }
    }
}

impl Drop for Plan {
    fn drop(&mut self) {
        // SAFETY: the handle is a live plan of this precision, and nothing uses it afterwards.
        with_planner(|| unsafe {
            if self.single {
                ffi::fftwf_destroy_plan(self.handle.cast())
            } else {
                ffi::fftw_destroy_plan(self.handle.cast())
            }
        });
    }
}

pub(super) fn plan<T: Real>(len: usize) -> Result<Box<dyn PlannedFft>> {
    let (mut input, mut output) = (Buffer::default(), Buffer::default());
    let start = |buffer: &mut Buffer| buffer.take::<Complex<T>>(len, Team::new(Some(1))).map(<[_]>::as_mut_ptr);
    let (input, output) = (start(&mut input)?, start(&mut output)?);
    let (n, sign, flags) = (len as i32, ffi::FFTW_FORWARD, ffi::FFTW_ESTIMATE | ffi::FFTW_DESTROY_INPUT);
    // SAFETY: both arrays hold `len` complex numbers of the precision that the planner is called for.
    let make = || unsafe {
        if T::IS_SINGLE {
            ffi::fftwf_plan_dft_1d(n, input.cast(), output.cast(), sign, flags).cast()
        } else {
            ffi::fftw_plan_dft_1d(n, input.cast(), output.cast(), sign, flags).cast()
        }
    };
    let handle: *mut c_void = with_planner(|| on_one_thread(if T::IS_SINGLE { "f" } else { "" }, make));
    assert!(!handle.is_null(), "FFTW plans every length");
    Ok(Box::new(Plan { handle, single: T::IS_SINGLE, bytes: len * size_of::<Complex<T>>() }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[ignore = "needs libfftw3_omp"]
    fn a_hosts_threads_are_off_while_planning_and_on_again_afterwards() {
        // SAFETY: these are FFTW's signatures, and the planner is locked while its state changes.
        unsafe {
            let library = Box::leak(Box::new(libloading::Library::new("libfftw3_omp.so.3").unwrap()));
            let count = library.get::<extern "C" fn() -> c_int>("fftw_planner_nthreads").unwrap();
            let set = library.get::<extern "C" fn(c_int)>("fftw_plan_with_nthreads").unwrap();
            let counts = with_planner(|| {
                set(3);
                [on_one_thread("", || count()), count()]
            });
            assert_eq!(counts, [1, 3]);
        }
    }
}
