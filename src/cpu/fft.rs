//! One-dimensional forward FFTs, from FFTW or from the embedded engine. Neither plans by timing.

use std::sync::Arc;

use num_complex::Complex;

use crate::error::Result;
use crate::runtime::Cache;
use crate::runtime::simd::Real;

pub(crate) const FFT_ENGINE: &str = if cfg!(feature = "fftw") { "FFTW" } else { "embedded (RustFFT)" };

/// A complex FFT of one length and precision. It takes bytes so that one cache can hold both precisions.
trait Engine: Send + Sync {
    fn scratch_len(&self) -> usize;

    fn forward(&self, input: &mut [u8], output: &mut [u8], scratch: &mut [u8]);
}

#[derive(Clone)]
pub(super) struct Fft {
    pub len: usize,
    engine: Arc<Box<dyn Engine>>,
}

impl Fft {
    pub fn new<T: Real>(len: usize) -> Result<Self> {
        static ENGINES: Cache<(usize, bool), Box<dyn Engine>> = Cache::new(32);
        Ok(Self { len, engine: ENGINES.get((len, T::IS_SINGLE), 1, || engine::plan::<T>(len))? })
    }

    pub fn scratch_len(&self) -> usize {
        self.engine.scratch_len()
    }

    /// Overwrites `input` too. Both arrays must start on a cache line.
    pub fn forward<T: Real>(&self, input: &mut [Complex<T>], output: &mut [Complex<T>], scratch: &mut [Complex<T>]) {
        use bytemuck::cast_slice_mut as bytes;
        self.engine.forward(bytes(&mut input[..self.len]), bytes(&mut output[..self.len]), bytes(scratch));
    }
}

#[cfg(not(feature = "fftw"))]
mod engine {
    use bytemuck::cast_slice_mut as complex;

    use super::*;

    impl<T: Real> Engine for Arc<dyn rustfft::Fft<T>> {
        fn scratch_len(&self) -> usize {
            self.get_outofplace_scratch_len()
        }

        fn forward(&self, input: &mut [u8], output: &mut [u8], scratch: &mut [u8]) {
            self.process_outofplace_with_scratch(complex(input), complex(output), complex(scratch));
        }
    }

    pub(super) fn plan<T: Real>(len: usize) -> Result<Box<dyn Engine>> {
        Ok(Box::new(rustfft::FftPlanner::<T>::new().plan_fft_forward(len)))
    }
}

#[cfg(feature = "fftw")]
mod engine {
    use std::ffi::c_void;
    use std::sync::PoisonError;

    use fftw_sys as ffi;

    use super::*;
    use crate::runtime::{Buffer, Guarded};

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

    impl Engine for Plan {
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

    pub(super) fn plan<T: Real>(len: usize) -> Result<Box<dyn Engine>> {
        let (mut input, mut output) = (Buffer::default(), Buffer::default());
        let (input, output) =
            (input.take::<Complex<T>>(len)?.as_mut_ptr(), output.take::<Complex<T>>(len)?.as_mut_ptr());
        let (n, sign, flags) = (len as i32, ffi::FFTW_FORWARD, ffi::FFTW_ESTIMATE | ffi::FFTW_DESTROY_INPUT);
        // SAFETY: both arrays hold `len` complex numbers of the precision that the planner is called for.
        let handle: *mut c_void = with_planner(|| unsafe {
            if T::IS_SINGLE {
                ffi::fftwf_plan_dft_1d(n, input.cast(), output.cast(), sign, flags).cast()
            } else {
                ffi::fftw_plan_dft_1d(n, input.cast(), output.cast(), sign, flags).cast()
            }
        });
        assert!(!handle.is_null(), "FFTW plans every length");
        Ok(Box::new(Plan { handle, single: T::IS_SINGLE, bytes: len * size_of::<Complex<T>>() }))
    }
}
