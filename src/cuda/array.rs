//! Whole arrays on a device: results that the library owns, and plain copies that no call's speed depends on.

use std::fmt;

use bytemuck::Pod;
use cudarc::driver::{result, sys};

use super::context::Context;
use super::memory::DeviceMemory;
use super::per_device::PerDevice;
use crate::error::{Error, ErrorKind, Result, require};
use crate::model::DeviceArray;
use crate::runtime::{Guarded, Precision, try_collect, try_filled};

const MOST_SPARE_BYTES: usize = 256 << 20;
const MOST_SPARES: usize = 8;

/// Memory of dropped results, since allocating takes longer than many calls do.
fn spare_results(context: &Context) -> &'static Guarded<Vec<DeviceMemory>> {
    static SPARES: PerDevice<Guarded<Vec<DeviceMemory>>> = PerDevice::new();
    SPARES.get(context.ordinal, Guarded::default)
}

/// Checks that both ends of `array` are on its device: a kernel that met a stray address would end the context.
pub(crate) fn check(array: DeviceArray<'_>) -> Result<()> {
    let (_entered, size) = (Context::get(array.ordinal)?.enter()?, array.precision.bytes() as u64);
    require!(array.address.is_multiple_of(size), "the device array at {:#x} is not aligned", array.address);
    let last = (array.len as u64).saturating_sub(1).saturating_mul(size).saturating_add(array.address);
    for address in [array.address, last].into_iter().take(array.len) {
        let (attribute, mut ordinal) = (sys::CUpointer_attribute::CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, -1i32);
        // SAFETY: the attribute is an integer, and the driver only looks the address up.
        let known = unsafe { sys::cuPointerGetAttribute((&raw mut ordinal).cast(), attribute, address) }.result();
        require!(
            known.is_ok() && ordinal as usize == array.ordinal,
            "the array of {} values at {:#x} is not in the memory of cuda:{}",
            array.len,
            array.address,
            array.ordinal
        );
    }
    Ok(())
}

/// Queues `work` on the array's own stream, and waits for it.
fn on_its_stream(
    array: DeviceArray<'_>,
    work: impl FnOnce(sys::CUstream) -> std::result::Result<(), result::DriverError>,
) -> Result<()> {
    if array.len > 0 {
        let _entered = Context::get(array.ordinal)?.enter()?;
        work(array.stream as sys::CUstream)?;
        // SAFETY: whoever made the array vouched for its stream.
        unsafe { result::stream::synchronize(array.stream as sys::CUstream) }?;
    }
    Ok(())
}

pub(crate) fn download(array: DeviceArray<'_>) -> Result<Vec<f64>> {
    fn read<T: Pod>(array: DeviceArray<'_>) -> Result<Vec<T>> {
        let mut values = try_filled(T::zeroed(), array.len)?;
        // SAFETY: `T` is the array's type, and the copy has landed before `values` is used.
        on_its_stream(array, |stream| unsafe { result::memcpy_dtoh_async(&mut values, array.address, stream) })?;
        Ok(values)
    }
    match array.precision {
        Precision::Single => try_collect(read::<f32>(array)?.into_iter().map(f64::from)),
        Precision::Double => read(array),
    }
}

pub(crate) fn upload(values: &[f64], array: DeviceArray<'_>) -> Result<()> {
    assert_eq!(values.len(), array.len);
    let write = |bytes: &[u8]| {
        // SAFETY: the bytes are as many as the array has, and outlive the copy.
        on_its_stream(array, |stream| unsafe { result::memcpy_htod_async(array.address, bytes, stream) })
    };
    match array.precision {
        Precision::Single => write(bytemuck::cast_slice(&try_collect(values.iter().map(|&value| value as f32))?)),
        Precision::Double => write(bytemuck::cast_slice(values)),
    }
}

/// Copies between an array and the host. It is public only for the Python package, which XLA hands its arrays to.
#[doc(hidden)]
impl DeviceArray<'_> {
    pub fn to_host(self) -> Result<Vec<f64>> {
        check(self).and_then(|()| download(self))
    }

    pub fn assign(self, values: &[f64]) -> Result<()> {
        require!(values.len() == self.len, "{} values were given for an array of {}", values.len(), self.len);
        check(self).and_then(|()| upload(values, self))
    }
}

fn fill_with_byte(array: DeviceArray<'_>, byte: u8) -> Result<()> {
    // SAFETY: the range is the array's.
    on_its_stream(array, |stream| unsafe {
        result::memset_d8_async(array.address, byte, array.len * array.precision.bytes(), stream)
    })
}

pub(crate) fn clear(array: DeviceArray<'_>) -> Result<()> {
    fill_with_byte(array, 0)
}

pub(crate) fn fill_with_nan(array: DeviceArray<'_>) -> Result<()> {
    fill_with_byte(array, u8::MAX)
}

/// GPU memory that the library owns, for results that stay on the device. Dropping it waits for the device.
pub struct DeviceBuffer {
    memory: DeviceMemory,
    len: usize,
    precision: Precision,
}

impl DeviceBuffer {
    /// Room for `len` reals on CUDA device `ordinal`, holding unspecified values.
    pub fn new(ordinal: usize, len: usize, precision: Precision) -> Result<Self> {
        let context = Context::get(ordinal)?;
        let bytes = len.checked_mul(precision.bytes()).ok_or_else(|| {
            Error::new(ErrorKind::OutOfMemory, format!("{len} values do not fit in the GPU's memory"))
        })?;
        let spare = spare_results(context)
            .with(|spares| Some(spares.remove(spares.iter().position(|spare| spare.bytes == bytes)?)));
        Ok(Self { memory: spare.map_or_else(|| DeviceMemory::new(context, bytes), Ok)?, len, precision })
    }

    /// A copy of `values`, rounded to `precision`.
    pub fn from_host(ordinal: usize, values: &[f64], precision: Precision) -> Result<Self> {
        let buffer = Self::new(ordinal, values.len(), precision)?;
        upload(values, buffer.array())?;
        Ok(buffer)
    }

    /// The device address of the first value.
    pub fn address(&self) -> u64 {
        self.memory.address
    }

    /// The buffer as a field of a model, or as the output of a call, in the order of the default stream.
    pub fn array(&self) -> DeviceArray<'_> {
        // SAFETY: the memory is from the primary context, and the result borrows it.
        unsafe { DeviceArray::new(self.memory.address, self.len, self.precision, self.memory.context.ordinal, 0) }
    }

    /// A copy of the values.
    pub fn to_host(&self) -> Result<Vec<f64>> {
        download(self.array())
    }
}

impl Drop for DeviceBuffer {
    fn drop(&mut self) {
        let context = self.memory.context;
        // A framework that was lent the memory may still have kernels reading it.
        if self.memory.bytes <= MOST_SPARE_BYTES
            && context.enter().is_ok_and(|_entered| result::ctx::synchronize().is_ok())
        {
            let memory = std::mem::replace(&mut self.memory, DeviceMemory::empty(context));
            drop(spare_results(context).with(|spares| {
                spares.insert(0, memory);
                let totals = spares.iter().scan(0, |total, spare| {
                    *total += spare.bytes;
                    Some(*total)
                });
                spares.split_off(totals.take(MOST_SPARES).take_while(|&total| total <= MOST_SPARE_BYTES).count())
            }));
        }
    }
}

impl fmt::Debug for DeviceBuffer {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("DeviceBuffer").field(&self.array()).finish()
    }
}
