//! One-dimensional forward FFTs, from FFTW or from the embedded engine. Neither plans by timing.

#[cfg(not(feature = "fftw"))]
mod embedded;
#[cfg(feature = "fftw")]
mod fftw;
mod planned;

use std::sync::Arc;

use num_complex::Complex;

#[cfg(not(feature = "fftw"))]
use self::embedded::plan;
#[cfg(feature = "fftw")]
use self::fftw::plan;
use self::planned::PlannedFft;
use crate::error::Result;
use crate::runtime::Cache;
use crate::runtime::simd::Real;

pub(crate) const FFT_ENGINE: &str = if cfg!(feature = "fftw") { "FFTW" } else { "embedded (RustFFT)" };

#[derive(Clone)]
pub(crate) struct Fft {
    pub len: usize,
    planned: Arc<Box<dyn PlannedFft>>,
}

impl Fft {
    pub fn new<T: Real>(len: usize) -> Result<Self> {
        static PLANS: Cache<(usize, bool), Box<dyn PlannedFft>> = Cache::new(32);
        Ok(Self { len, planned: PLANS.get((len, T::IS_SINGLE), 1, || plan::<T>(len))? })
    }

    pub fn scratch_len(&self) -> usize {
        self.planned.scratch_len()
    }

    /// Overwrites `input` too. Both arrays must start on a cache line.
    pub fn forward<T: Real>(&self, input: &mut [Complex<T>], output: &mut [Complex<T>], scratch: &mut [Complex<T>]) {
        use bytemuck::cast_slice_mut as bytes;
        self.planned.forward(bytes(&mut input[..self.len]), bytes(&mut output[..self.len]), bytes(scratch));
    }
}
