//! Device memory, and pinned host memory that the device can reach.

use cudarc::driver::{result, sys};

use super::arguments::Address;
use super::context::{Context, Handle};
use crate::error::Result;

pub(super) struct DeviceMemory {
    pub context: &'static Context,
    pub address: Address,
    pub bytes: usize,
}

impl DeviceMemory {
    pub fn empty(context: &'static Context) -> Self {
        Self { context, address: 0, bytes: 0 }
    }

    pub fn new(context: &'static Context, bytes: usize) -> Result<Self> {
        let _entered = context.enter()?;
        // SAFETY: the context is current, and the memory is written before it is read.
        let address = if bytes == 0 { 0 } else { unsafe { result::malloc_sync(bytes) }? };
        Ok(Self { context, address, bytes })
    }

    /// `parts` one after another, for memory that is filled once.
    pub fn holding(context: &'static Context, parts: &[&[u8]]) -> Result<Self> {
        let memory = Self::new(context, parts.iter().map(|part| part.len()).sum())?;
        let (_entered, mut address) = (context.enter()?, memory.address);
        for part in parts.iter().filter(|part| !part.is_empty()) {
            // SAFETY: the parts add up to the allocation's size.
            unsafe { result::memcpy_htod_sync(address, part) }?;
            address += part.len() as u64;
        }
        // SAFETY: the default stream always exists. A copy from pageable memory may return before it has landed.
        unsafe { result::stream::synchronize(result::stream::null()) }?;
        Ok(memory)
    }

    /// Makes it at least `bytes` long. Growing loses the contents, and waits for the device.
    pub fn reserve(&mut self, bytes: usize) -> Result<()> {
        if bytes > self.bytes {
            *self = Self::empty(self.context);
            *self = Self::new(self.context, bytes)?;
        }
        Ok(())
    }
}

impl Drop for DeviceMemory {
    fn drop(&mut self) {
        if self.address != 0 {
            // SAFETY: this owns the allocation, and freeing waits for the kernels that use it.
            self.context.release(|| unsafe { result::free_sync(self.address) });
        }
    }
}

/// With unified addressing, which every 64-bit platform has, its host address is valid on the device too.
pub(super) struct PinnedMemory {
    context: &'static Context,
    pointer: Handle<*mut u8>,
    pub bytes: usize,
}

impl PinnedMemory {
    pub fn empty(context: &'static Context) -> Self {
        Self { context, pointer: Handle(std::ptr::NonNull::<f64>::dangling().as_ptr().cast()), bytes: 0 }
    }

    /// Makes it at least `bytes` long, losing the contents. The device must have finished with it.
    pub fn reserve(&mut self, bytes: usize) -> Result<()> {
        if bytes > self.bytes {
            *self = Self::empty(self.context);
            let (_entered, bytes) = (self.context.enter()?, bytes.next_power_of_two().max(4096));
            // SAFETY: the context is current, and the whole allocation is cleared before it is seen as bytes.
            unsafe {
                self.pointer = Handle(result::malloc_host(bytes, sys::CU_MEMHOSTALLOC_DEVICEMAP)?.cast());
                self.pointer.0.write_bytes(0, bytes);
            }
            self.bytes = bytes;
        }
        Ok(())
    }

    pub fn address(&self) -> Address {
        self.pointer.0 as Address
    }

    /// # Safety
    /// The device must not be using `range` while the slice lives.
    pub unsafe fn slice(&mut self, range: std::ops::Range<usize>) -> &mut [u8] {
        assert!(range.start <= range.end && range.end <= self.bytes);
        // SAFETY: the range lies in the allocation, and the caller answers for the device.
        unsafe { std::slice::from_raw_parts_mut(self.pointer.0.add(range.start), range.len()) }
    }
}

impl Drop for PinnedMemory {
    fn drop(&mut self) {
        if self.bytes != 0 {
            // SAFETY: this owns the allocation, and freeing waits for the copies that use it.
            self.context.release(|| unsafe { result::free_host(self.pointer.0.cast()) });
        }
    }
}
