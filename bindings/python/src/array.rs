//! Contiguous arrays of floats that Python objects own, on the host or on a GPU.

use std::slice;

use cittert::{Complex32, Complex64, DeviceArray, Output, Precision, Values};
use numpy::prelude::*;
use numpy::{Element, PyArrayDyn};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyTuple;

use crate::dlpack::{Buffer, LEGACY_STREAM, Tensor};
use crate::layout::Layout;

/// Aligned memory in C order, which `owner` keeps alive.
pub struct Array<'py> {
    pub owner: Bound<'py, PyAny>,
    pub layout: Layout,
    address: usize,
    /// The CUDA stream on which an array on a GPU is ready.
    stream: u64,
}

impl<'py> Array<'py> {
    /// Views `object` if the core can use it as it is. Subclasses of `ndarray` may carry units or a mask, so not them.
    pub fn of(object: &Bound<'py, PyAny>) -> Option<Self> {
        Self::of_numpy::<f64>(object, Precision::Double, false)
            .or_else(|| Self::of_numpy::<f32>(object, Precision::Single, false))
            .or_else(|| Self::of_numpy::<Complex64>(object, Precision::Double, true))
            .or_else(|| Self::of_numpy::<Complex32>(object, Precision::Single, true))
            .or_else(|| {
                let Tensor { layout, address, stream, .. } = object.cast::<Tensor>().ok()?.get();
                Some(Self { owner: object.clone(), layout: layout.clone(), address: *address, stream: *stream })
            })
    }

    fn of_numpy<T: Element>(object: &Bound<'py, PyAny>, precision: Precision, complex: bool) -> Option<Self> {
        let array = object.cast_exact::<PyArrayDyn<T>>().ok()?;
        (array.is_c_contiguous() && array.is_aligned()).then(|| Self {
            owner: object.clone(),
            layout: Layout { shape: array.shape().to_vec(), precision, complex, gpu: None },
            address: array.data() as usize,
            stream: 0,
        })
    }

    /// A new NumPy array or [`Buffer`], for a call to fill.
    pub fn empty(py: Python<'py>, layout: Layout) -> PyResult<Self> {
        if let Some(gpu) = layout.gpu {
            let buffer = Buffer::new(py, gpu, layout.clone())?;
            let address = buffer.address();
            return Ok(Self { owner: Bound::new(py, buffer)?.into_any(), layout, address, stream: LEGACY_STREAM });
        }
        // NumPy's own function raises MemoryError, where the constructors of the `numpy` crate panic.
        static EMPTY: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        let array = EMPTY.import(py, "numpy", "empty")?.call1((PyTuple::new(py, &layout.shape)?, layout.dtype()))?;
        Ok(Self::of(&array).expect("a new NumPy array is contiguous"))
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        let end = |array: &Self| array.address + array.layout.reals() * array.layout.bytes_per_real();
        self.layout.gpu == other.layout.gpu && self.address.max(other.address) < end(self).min(end(other))
    }

    fn on_gpu(&self) -> Option<DeviceArray<'_>> {
        let Layout { precision, gpu, .. } = self.layout;
        // SAFETY: `owner` keeps the memory alive. Buffers, and the frameworks that export DLPack, allocate it in
        // the primary context.
        Some(unsafe { DeviceArray::new(self.address as u64, self.layout.reals(), precision, gpu?, self.stream) })
    }

    /// NumPy calls an empty array aligned wherever it lies, but a slice may not start just anywhere.
    fn start<T>(&self) -> *mut T {
        if self.layout.reals() == 0 { std::ptr::dangling_mut() } else { self.address as *mut T }
    }

    pub fn values(&self) -> Values<'_> {
        let len = self.layout.reals();
        match (self.on_gpu(), self.layout.precision) {
            (Some(array), _) => array.into(),
            // SAFETY: `owner` keeps `len` aligned reals alive. As with any NumPy routine that releases the GIL,
            // other Python threads must leave them alone during the call.
            (None, Precision::Single) => unsafe { slice::from_raw_parts(self.start::<f32>(), len) }.into(),
            // SAFETY: as above.
            (None, Precision::Double) => unsafe { slice::from_raw_parts(self.start::<f64>(), len) }.into(),
        }
    }

    /// # Safety
    /// The memory must be writable, and no other array of the call may overlap it.
    pub unsafe fn output(&mut self) -> Output<'_> {
        let len = self.layout.reals();
        match (self.on_gpu(), self.layout.precision) {
            (Some(array), _) => array.into(),
            // SAFETY: as in `values`, and the caller vouches that nothing else refers to them.
            (None, Precision::Single) => unsafe { slice::from_raw_parts_mut(self.start::<f32>(), len) }.into(),
            // SAFETY: as above.
            (None, Precision::Double) => unsafe { slice::from_raw_parts_mut(self.start::<f64>(), len) }.into(),
        }
    }

    /// The filled array, or a float when it is a real on the host with no axis.
    pub fn into_result(self) -> PyResult<Bound<'py, PyAny>> {
        let Layout { shape, complex, gpu, .. } = &self.layout;
        if shape.is_empty() && !complex && gpu.is_none() {
            return self.owner.call_method0(pyo3::intern!(self.owner.py(), "item"));
        }
        Ok(self.owner)
    }
}

/// A shape as Python prints it.
pub fn shown(shape: &[usize]) -> String {
    let lengths: Vec<_> = shape.iter().map(usize::to_string).collect();
    format!("({}{})", lengths.join(", "), if shape.len() == 1 { "," } else { "" })
}

/// Hands `values` to NumPy without a copy.
pub fn shaped<'py>(py: Python<'py>, values: Vec<f64>, shape: Vec<usize>) -> PyResult<Bound<'py, PyArrayDyn<f64>>> {
    values.into_pyarray(py).reshape(shape)
}
