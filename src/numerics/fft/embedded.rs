//! FFTs by RustFFT, which is compiled in.

use std::sync::Arc;

use bytemuck::cast_slice_mut as complex;

use super::planned::PlannedFft;
use crate::error::Result;
use crate::runtime::simd::Real;

impl<T: Real> PlannedFft for Arc<dyn rustfft::Fft<T>> {
    fn scratch_len(&self) -> usize {
        self.get_outofplace_scratch_len()
    }

    fn forward(&self, input: &mut [u8], output: &mut [u8], scratch: &mut [u8]) {
        self.process_outofplace_with_scratch(complex(input), complex(output), complex(scratch));
    }
}

pub(super) fn plan<T: Real>(len: usize) -> Result<Box<dyn PlannedFft>> {
    Ok(Box::new(rustfft::FftPlanner::<T>::new().plan_fft_forward(len)))
}
