//! Streams, events and launches. The context must be current for all but dropping.

use std::ffi::CStr;

use bytemuck::NoUninit;
use cudarc::driver::{result, sys};

use super::arguments::{Address, MOST_IN_LAUNCH};
use super::compile::Program;
use super::context::{Context, Handle};
use crate::error::Result;

pub(super) struct Event {
    context: &'static Context,
    handle: Handle<sys::CUevent>,
}

impl Event {
    pub fn new(context: &'static Context) -> Result<Self> {
        Ok(Self { context, handle: Handle(result::event::create(sys::CUevent_flags::CU_EVENT_DISABLE_TIMING)?) })
    }

    pub fn record(&self, stream: &Stream) -> Result<()> {
        // SAFETY: both handles are live.
        Ok(unsafe { result::event::record(self.handle.0, stream.handle.0) }?)
    }

    /// Returns at once if the event was never recorded.
    pub fn wait(&self) -> Result<()> {
        // SAFETY: the handle is live.
        Ok(unsafe { result::event::synchronize(self.handle.0) }?)
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: this owns the handle.
        self.context.release(|| unsafe { result::event::destroy(self.handle.0) });
    }
}

/// A stream that neither waits for the default stream nor holds it up.
pub(super) struct Stream {
    pub context: &'static Context,
    pub handle: Handle<sys::CUstream>,
    marker: Event,
}

impl Stream {
    pub fn new(context: &'static Context) -> Result<Self> {
        let marker = Event::new(context)?;
        Ok(Self { context, handle: Handle(result::stream::create(result::stream::StreamKind::NonBlocking)?), marker })
    }

    pub fn wait(&self) -> Result<()> {
        // SAFETY: the handle is live.
        Ok(unsafe { result::stream::synchronize(self.handle.0) }?)
    }

    /// Has later work wait, on the device, for what is now queued on a caller's stream.
    ///
    /// # Safety
    /// `other` must be a live stream of this context, or one of CUDA's numbers for a default stream.
    pub unsafe fn follow(&self, other: u64) -> Result<()> {
        // SAFETY: the caller answers for `other`, and the other handles are live.
        unsafe {
            result::event::record(self.marker.handle.0, other as sys::CUstream)?;
            Ok(result::stream::wait_event(
                self.handle.0,
                self.marker.handle.0,
                sys::CUevent_wait_flags::CU_EVENT_WAIT_DEFAULT,
            )?)
        }
    }

    /// # Safety
    /// The range must be device memory that nothing else is using.
    pub unsafe fn clear(&self, address: Address, bytes: usize) -> Result<()> {
        if bytes > 0 {
            // SAFETY: the caller answers for the range.
            unsafe { result::memset_d8_async(address, 0, bytes, self.handle.0) }?;
        }
        Ok(())
    }

    /// Launches `blocks` blocks of `threads` threads.
    ///
    /// # Safety
    /// `argument` must be the kernel's one parameter, and describe memory that stays valid until it has run.
    pub unsafe fn launch(
        &self,
        (program, name): (Program, &CStr),
        blocks: [usize; 2],
        threads: usize,
        argument: &impl NoUninit,
    ) -> Result<()> {
        let kernel = self.context.kernel(program, name)?;
        let ([x, y], parameters) =
            (blocks.map(|count| count as u32), &mut [std::ptr::from_ref(argument).cast_mut().cast()]);
        // SAFETY: the caller answers for the argument, which the driver copies before it returns.
        Ok(unsafe { result::launch_kernel(kernel.0, (x, y, 1), (threads as u32, 1, 1), 0, self.handle.0, parameters) }?)
    }

    /// Launches a kernel that takes a pointer to `items`, which are at `address`, with a row of blocks for each.
    ///
    /// # Safety
    /// The items must have been queued for upload, and describe memory that stays valid until the kernel has run.
    pub unsafe fn launch_for_each<I>(
        &self,
        kernel: (Program, &CStr),
        (items, address): (&[I], Address),
        blocks: impl Fn(&I) -> usize,
        threads: usize,
    ) -> Result<()> {
        for (index, items) in items.chunks(MOST_IN_LAUNCH).enumerate() {
            let first = address + (index * MOST_IN_LAUNCH * size_of::<I>()) as u64;
            let blocks = items.iter().map(&blocks).max().unwrap_or(0);
            // SAFETY: passed on from the caller.
            unsafe { self.launch(kernel, [blocks, items.len()], threads, &first) }?;
        }
        Ok(())
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // SAFETY: this owns the handle.
        self.context.release(|| unsafe { result::stream::destroy(self.handle.0) });
    }
}
