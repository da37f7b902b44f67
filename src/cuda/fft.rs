//! Batched one-dimensional FFTs by cuFFT, on one stream and with one work area.

use super::arguments::Address;
use super::context::Context;
use super::cufft::{Cufft, PlanHandle, Shape};
use super::libraries::toolkit;
use super::memory::DeviceMemory;
use super::stream::Stream;
use crate::error::Result;

const MOST_PLANS: usize = 16;

struct Plan {
    context: &'static Context,
    cufft: Cufft,
    shape: Shape,
    handle: PlanHandle,
    work_bytes: usize,
}

impl Plan {
    fn new(shape: Shape, stream: &Stream) -> Result<Self> {
        let cufft = toolkit()?.cufft;
        let mut plan = Self { context: stream.context, cufft, shape, handle: cufft.create()?, work_bytes: 0 };
        // SAFETY: the handle is new, and the stream outlives its use.
        plan.work_bytes = unsafe { cufft.plan(plan.handle, shape, stream.handle.0) }?;
        Ok(plan)
    }
}

impl Drop for Plan {
    fn drop(&mut self) {
        // SAFETY: this owns the handle.
        self.context.release(|| unsafe { self.cufft.destroy(self.handle) });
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
        let Plan { cufft, handle, work_bytes, .. } = self.plans[0];
        self.work.reserve(work_bytes)?;
        // SAFETY: the work area is as large as the plan asked for, and the caller answers for the data.
        unsafe {
            if work_bytes > 0 {
                cufft.set_work_area(handle, self.work.address)?;
            }
            cufft.forward(handle, shape, data)
        }
    }
}
