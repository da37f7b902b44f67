//! Batched one-dimensional FFTs by cuFFT, on one stream and with one work area.

use std::sync::{Mutex, MutexGuard, PoisonError};

use cudarc::driver::result;

use super::arguments::Address;
use super::context::Context;
use super::cufft::{Cufft, PlanHandle, Shape};
use super::libraries::toolkit;
use super::memory::DeviceMemory;
use super::stream::Stream;
use crate::error::Result;

const MOST_PLANS: usize = 16;

/// Plans share cuFFT's code and tables on the device, so threads take turns to make and free them. A forked child cannot
/// enter a context, and so never waits here.
fn take_turn() -> MutexGuard<'static, ()> {
    static PLANNING: Mutex<()> = Mutex::new(());
    PLANNING.lock().unwrap_or_else(PoisonError::into_inner)
}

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
        let handle = {
            let _turn = take_turn();
            cufft.create()?
        };
        let mut plan = Self { context: stream.context, cufft, shape, handle, work_bytes: 0 };
        let _turn = take_turn();
        // SAFETY: the handle is new, and the stream outlives its use. The default stream always exists.
        unsafe {
            plan.work_bytes = cufft.plan(handle, shape, stream.handle.0)?;
            // What cuFFT copied to the device may not have landed, and our streams do not wait for the default one.
            result::stream::synchronize(result::stream::null())?;
        }
        Ok(plan)
    }
}

impl Drop for Plan {
    fn drop(&mut self) {
        self.context.release(|| {
            let _turn = take_turn();
            // SAFETY: this owns the handle.
            unsafe { self.cufft.destroy(self.handle) }
        });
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
