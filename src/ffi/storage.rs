//! A caller's array of either precision, in host or GPU memory.

use std::ffi::{c_char, c_int, c_void};
use std::ops::Range;

use super::codes;
use super::pointer::{self, Growing};
use crate::error::{Result, invalid, require};
use crate::{Device, DeviceArray, Output, Precision, Values};

/// How an array is stored. Where a function takes a pointer to one, NULL means doubles in host memory.
#[repr(C)]
pub struct cittert_storage {
    /// `sizeof(cittert_storage)`.
    pub size: usize,
    /// A `cittert_precision`: doubles or floats. It need not be the plan's.
    pub precision: c_int,
    /// NULL or "cpu" for host memory; "cuda" or "cuda:N" for memory that the CUDA runtime gave on that GPU.
    pub device: *const c_char,
    /// For GPU memory, the `cudaStream_t` whose queued work a call waits for; NULL is the default stream.
    /// The call has finished with the array when it returns.
    pub stream: *mut c_void,
}

// SAFETY: it is repr(C), starts with its size, and holds only integers and raw pointers.
unsafe impl Growing for cittert_storage {}

/// An array that is borrowed only while a call runs, so that its owner may write to it in between.
#[derive(Clone, Copy)]
pub(super) struct Span {
    start: *const c_void,
    reals: usize,
    precision: Precision,
    /// The ordinal and the stream.
    gpu: Option<(usize, u64)>,
}

impl From<&[f64]> for Span {
    fn from(values: &[f64]) -> Self {
        Self { start: values.as_ptr().cast(), reals: values.len(), precision: Precision::Double, gpu: None }
    }
}

impl Span {
    /// `count` elements of `WIDTH` reals each.
    ///
    /// # Safety
    /// `storage` must be null, or valid together with its device string. `start` is not read.
    pub unsafe fn new<const WIDTH: usize>(
        name: &str,
        start: *const c_void,
        count: usize,
        storage: *const cittert_storage,
    ) -> Result<Self> {
        // SAFETY: the caller vouches for the struct and its string.
        let (storage, device) = unsafe {
            let storage = pointer::read_or_default("storage", storage)?;
            let device = if storage.device.is_null() { "cpu" } else { pointer::text("device", storage.device)? };
            (storage, device)
        };
        let precision = codes::precision(storage.precision)?;
        match precision {
            Precision::Single => pointer::check(name, start.cast::<[f32; WIDTH]>(), count)?,
            Precision::Double => pointer::check(name, start.cast::<[f64; WIDTH]>(), count)?,
        }
        let gpu = match device.parse()? {
            Device::Cpu => None,
            Device::Cuda(ordinal) => Some((ordinal, storage.stream.addr() as u64)),
            Device::Auto => return Err(invalid!(r#"storage.device is "auto", but must say where {name} is"#)),
        };
        require!(gpu.is_some() || storage.stream.is_null(), "storage has a stream, but its device is not a GPU");
        Ok(Self { start, reals: count * WIDTH, precision, gpu })
    }

    /// The addresses that the array spans. CUDA gives the host and the GPUs one address space.
    pub fn bytes(self) -> Range<usize> {
        self.start.addr()..self.start.addr() + self.reals * self.precision.bytes()
    }

    /// # Safety
    /// GPU memory must be from the device's primary context, and it and its stream must be live for `'a`.
    unsafe fn on_gpu<'a>(self) -> Option<DeviceArray<'a>> {
        let (ordinal, stream) = self.gpu?;
        // SAFETY: the caller vouches for the memory and the stream.
        Some(unsafe { DeviceArray::new(self.start.addr() as u64, self.reals, self.precision, ordinal, stream) })
    }

    /// # Safety
    /// The memory must be valid, and not written to, for `'a`. A GPU array's stream must be live for as long.
    pub unsafe fn values<'a>(self) -> Result<Values<'a>> {
        // SAFETY: the caller vouches for the memory.
        Ok(unsafe {
            match (self.on_gpu(), self.precision) {
                (Some(array), _) => array.into(),
                (None, Precision::Single) => pointer::array("values", self.start.cast::<f32>(), self.reals)?.into(),
                (None, Precision::Double) => pointer::array("values", self.start.cast::<f64>(), self.reals)?.into(),
            }
        })
    }

    /// # Safety
    /// The memory must be writable, and otherwise unused, for `'a`. A GPU array's stream must be live for as long.
    pub unsafe fn output<'a>(self) -> Result<Output<'a>> {
        let start = self.start.cast_mut();
        // SAFETY: the caller vouches for the memory.
        Ok(unsafe {
            match (self.on_gpu(), self.precision) {
                (Some(array), _) => array.into(),
                (None, Precision::Single) => pointer::array_mut("out", start.cast::<f32>(), self.reals)?.into(),
                (None, Precision::Double) => pointer::array_mut("out", start.cast::<f64>(), self.reals)?.into(),
            }
        })
    }
}
