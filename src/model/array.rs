//! Borrowed arrays of either precision, in host or GPU memory.

use std::marker::PhantomData;
use std::ops::Range;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

use num_complex::{Complex32, Complex64};

use crate::error::{Result, require};
use crate::runtime::{Precision, try_collect};

/// Contiguous real numbers in the memory of a CUDA device.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct DeviceArray<'a> {
    pub(crate) address: u64,
    pub(crate) len: usize,
    pub(crate) precision: Precision,
    pub(crate) ordinal: usize,
    pub(crate) stream: u64,
    borrow: PhantomData<&'a [f64]>,
}

impl DeviceArray<'_> {
    /// Describes `len` reals at `address` on CUDA device `ordinal`. A complex number counts as two.
    ///
    /// A call first waits, on the GPU, for the work already queued on `stream` (a `cudaStream_t`; 0 is the
    /// default stream). It has finished with the array when it returns.
    ///
    /// # Safety
    /// The memory and the stream must belong to the device's primary context, the one that the CUDA runtime
    /// uses, and stay valid while this value is in use.
    pub unsafe fn new(address: u64, len: usize, precision: Precision, ordinal: usize, stream: u64) -> Self {
        Self { address, len, precision, ordinal, stream, borrow: PhantomData }
    }

    pub(crate) fn addresses(self) -> Range<usize> {
        self.address as usize..(self.address as usize).saturating_add(self.len.saturating_mul(self.precision.bytes()))
    }

    pub(crate) fn slice(self, range: Range<usize>) -> Self {
        assert!(range.start <= range.end && range.end <= self.len);
        Self { address: self.address + (range.start * self.precision.bytes()) as u64, len: range.len(), ..self }
    }
}

/// An array that a call reads.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Reals<'a> {
    Single(&'a [f32]),
    Double(&'a [f64]),
    Device(DeviceArray<'a>),
}

impl<'a> Reals<'a> {
    pub fn on_gpu(self) -> Option<DeviceArray<'a>> {
        if let Self::Device(array) = self { Some(array) } else { None }
    }

    /// A copy in doubles. `download` makes that of an array on a GPU.
    pub fn to_vec(self, download: impl FnOnce(DeviceArray<'a>) -> Result<Vec<f64>>) -> Result<Vec<f64>> {
        match self {
            Self::Single(values) => try_collect(values.iter().map(|&value| value.into())),
            Self::Double(values) => try_collect(values.iter().copied()),
            Self::Device(array) => download(array),
        }
    }

    pub fn len(self) -> usize {
        match self {
            Self::Single(values) => values.len(),
            Self::Double(values) => values.len(),
            Self::Device(array) => array.len,
        }
    }

    pub fn address(self) -> u64 {
        match self {
            Self::Single(values) => values.as_ptr().addr() as u64,
            Self::Double(values) => values.as_ptr().addr() as u64,
            Self::Device(array) => array.address,
        }
    }

    pub fn precision(self) -> Precision {
        match self {
            Self::Single(_) => Precision::Single,
            Self::Double(_) => Precision::Double,
            Self::Device(array) => array.precision,
        }
    }

    pub fn slice(self, range: Range<usize>) -> Self {
        match self {
            Self::Single(values) => Self::Single(&values[range]),
            Self::Double(values) => Self::Double(&values[range]),
            Self::Device(array) => Self::Device(array.slice(range)),
        }
    }
}

/// Two arrays are equal when they are the same memory, which is how walkers come to share a table.
impl PartialEq for Reals<'_> {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Single(a), Self::Single(b)) => std::ptr::eq(*a, *b),
            (Self::Double(a), Self::Double(b)) => std::ptr::eq(*a, *b),
            (Self::Device(a), Self::Device(b)) => a == b,
            _ => false,
        }
    }
}

/// Where a call writes its result: a real or complex slice of either precision, or a [`DeviceArray`].
///
/// Its precision need not be the plan's. After an error its contents are unspecified.
#[derive(Debug)]
pub struct Output<'a>(pub(crate) Target<'a>);

/// An [`Output`] that many threads write at once. Relaxed atomics make that safe and compile to plain moves.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Target<'a> {
    Single(&'a [AtomicU32]),
    Double(&'a [AtomicU64]),
    Device(DeviceArray<'a>),
}

impl<'a> Target<'a> {
    pub fn on_gpu(self) -> Option<DeviceArray<'a>> {
        if let Self::Device(array) = self { Some(array) } else { None }
    }

    pub fn len(self) -> usize {
        match self {
            Self::Single(cells) => cells.len(),
            Self::Double(cells) => cells.len(),
            Self::Device(array) => array.len,
        }
    }

    pub fn slice(self, range: Range<usize>) -> Self {
        match self {
            Self::Single(cells) => Self::Single(&cells[range]),
            Self::Double(cells) => Self::Double(&cells[range]),
            Self::Device(array) => Self::Device(array.slice(range)),
        }
    }

    /// Writes `values` to host memory from `start` on, or adds them to what is there.
    #[inline(always)]
    pub fn store(self, start: usize, values: impl IntoIterator<Item = f64>, add: bool) {
        match self {
            Self::Single(cells) => cells[start..].iter().zip(values).for_each(|(cell, value)| {
                let value = if add { f32::from_bits(cell.load(Relaxed)) + value as f32 } else { value as f32 };
                cell.store(value.to_bits(), Relaxed);
            }),
            Self::Double(cells) => cells[start..].iter().zip(values).for_each(|(cell, value)| {
                let value = if add { f64::from_bits(cell.load(Relaxed)) + value } else { value };
                cell.store(value.to_bits(), Relaxed);
            }),
            Self::Device(_) => unreachable!("a plan stages the device outputs that its back ends cannot write"),
        }
    }
}

impl<'a> From<&'a mut [f64]> for Output<'a> {
    fn from(values: &'a mut [f64]) -> Self {
        const { assert!(align_of::<AtomicU64>() == align_of::<f64>()) };
        // SAFETY: the two types have one size and alignment, and the exclusive borrow lasts as long as the result.
        Self(Target::Double(unsafe { std::slice::from_raw_parts(values.as_mut_ptr().cast(), values.len()) }))
    }
}

impl<'a> From<&'a mut [f32]> for Output<'a> {
    fn from(values: &'a mut [f32]) -> Self {
        // SAFETY: the two types have one size and alignment, and the exclusive borrow lasts as long as the result.
        Self(Target::Single(unsafe { std::slice::from_raw_parts(values.as_mut_ptr().cast(), values.len()) }))
    }
}

impl<'a> From<&'a mut [Complex64]> for Output<'a> {
    fn from(values: &'a mut [Complex64]) -> Self {
        bytemuck::cast_slice_mut::<_, f64>(values).into()
    }
}

impl<'a> From<&'a mut [Complex32]> for Output<'a> {
    fn from(values: &'a mut [Complex32]) -> Self {
        bytemuck::cast_slice_mut::<_, f32>(values).into()
    }
}

impl<'a> From<DeviceArray<'a>> for Output<'a> {
    fn from(array: DeviceArray<'a>) -> Self {
        Self(Target::Device(array))
    }
}

/// The name of the inputs that [`check_apart`] is most often given.
pub(crate) const OF_THE_MODEL: &str = "one of the model's arrays";

/// Refuses outputs that share memory with each other or with an input: threads write them while others read.
/// CUDA gives the host and the GPUs one address space.
pub(crate) fn check_apart(
    outputs: impl Iterator<Item = Range<usize>>,
    (name, inputs): (&str, impl Iterator<Item = Range<usize>>),
) -> Result<()> {
    let mut outputs: Vec<_> = outputs.filter(|addresses| !addresses.is_empty()).collect();
    outputs.sort_by_key(|addresses| addresses.start);
    require!(outputs.windows(2).all(|pair| pair[0].end <= pair[1].start), "two derivatives' out arrays overlap");
    for input in inputs.filter(|addresses| !addresses.is_empty()) {
        let next = outputs.get(outputs.partition_point(|output| output.end <= input.start));
        require!(next.is_none_or(|output| output.start >= input.end), "out overlaps {name}");
    }
    Ok(())
}
