//! Batched one-dimensional FFTs by cuFFT, on one stream and with one work area.

use cudarc::cufft::{result, sys};

use super::arguments::Address;
use super::context::Context;
use super::libraries::unusable;
use super::memory::DeviceMemory;
use super::stream::Stream;
use crate::error::{Error, ErrorKind, Result};

const MOST_PLANS: usize = 16;

impl From<result::CufftError> for Error {
    fn from(error: result::CufftError) -> Self {
        match error.0 {
            sys::cufftResult::CUFFT_ALLOC_FAILED => {
                Self::new(ErrorKind::OutOfMemory, "cuFFT is out of GPU memory; free some, or use a smaller image")
            }
            code => unusable(format!("cuFFT reports {code:?}; is the GPU's memory full?")),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Shape {
    pub len: usize,
    pub count: usize,
    pub single: bool,
}

struct Plan {
    context: &'static Context,
    shape: Shape,
    handle: sys::cufftHandle,
    work_bytes: usize,
}

impl Plan {
    fn new(shape: Shape, stream: &Stream) -> Result<Self> {
        let mut plan = Self { context: stream.context, shape, handle: result::create()?, work_bytes: 0 };
        let kind = if shape.single { sys::cufftType::CUFFT_C2C } else { sys::cufftType::CUFFT_Z2Z };
        let (mut len, count, none) = (shape.len as i64, shape.count as i64, std::ptr::null_mut());
        // SAFETY: the handle and the stream are live, and null layouts mean contiguous transforms.
        unsafe {
            sys::cufftSetAutoAllocation(plan.handle, 0).result()?;
            sys::cufftMakePlanMany64(
                plan.handle,
                1,
                &mut len,
                none,
                1,
                shape.len as i64,
                none,
                1,
                shape.len as i64,
                kind,
                count,
                &mut plan.work_bytes,
            )
            .result()?;
            sys::cufftSetStream(plan.handle, stream.handle.0.cast()).result()?;
        }
        Ok(plan)
    }
}

impl Drop for Plan {
    fn drop(&mut self) {
        // SAFETY: this owns the handle.
        self.context.release(|| unsafe { result::destroy(self.handle) });
    }
}

pub(super) struct Ffts {
    /// The most recently used first.
    plans: Vec<Plan>,
    pub work: DeviceMemory,
}

impl Ffts {
    pub fn new(context: &'static Context) -> Self {
        Self { plans: Vec::new(), work: DeviceMemory::empty(context) }
    }

    /// Transforms in place.
    ///
    /// # Safety
    /// `data` must hold complex numbers of this shape until the stream has run, and the stream must always be the same.
    pub unsafe fn forward(&mut self, shape: Shape, data: Address, stream: &Stream) -> Result<()> {
        match self.plans.iter().position(|plan| plan.shape == shape) {
            Some(index) => self.plans[..=index].rotate_right(1),
            None => {
                // The plan that is dropped, or the work area that grows, may still be in use.
                stream.wait()?;
                self.plans.truncate(MOST_PLANS - 1);
                self.plans.insert(0, Plan::new(shape, stream)?);
            }
        }
        let Plan { handle, work_bytes, .. } = self.plans[0];
        self.work.reserve(work_bytes)?;
        const FORWARD: i32 = -1;
        // SAFETY: the work area is as large as the plan asked for, and the caller answers for the data.
        unsafe {
            if work_bytes > 0 {
                sys::cufftSetWorkArea(handle, self.work.address as *mut _).result()?;
            }
            if shape.single {
                Ok(result::exec_c2c(handle, data as *mut _, data as *mut _, FORWARD)?)
            } else {
                Ok(result::exec_z2z(handle, data as *mut _, data as *mut _, FORWARD)?)
            }
        }
    }
}
