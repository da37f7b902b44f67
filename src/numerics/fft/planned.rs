//! What each FFT library has to provide.

/// A complex FFT of one length and precision. It takes bytes so that one cache can hold both precisions.
pub(super) trait PlannedFft: Send + Sync {
    fn scratch_len(&self) -> usize;

    fn forward(&self, input: &mut [u8], output: &mut [u8], scratch: &mut [u8]);
}
