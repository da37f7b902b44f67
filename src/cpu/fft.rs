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
#[path = "fftw.rs"]
mod engine;
