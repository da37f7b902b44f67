//! GPU arrays in and out through DLPack. Its unversioned capsule is the one that every framework speaks.

use std::ffi::{CStr, c_void};
use std::ptr::{self, NonNull};
use std::sync::Arc;

use cittert::{DeviceArray, DeviceBuffer, Precision};
use numpy::prelude::*;
use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::exceptions::PyValueError;
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::call::run;
use crate::layout::Layout;

/// A consumer that takes over a capsule's tensor gives the capsule another name.
const UNUSED_CAPSULE: &CStr = c"dltensor";
/// CUDA's legacy default stream.
pub const LEGACY_STREAM: u64 = 1;
const CUDA: i32 = 2;
const CUDA_MANAGED: i32 = 13;
const FLOAT: u8 = 2;
const COMPLEX: u8 = 5;

/// `DLManagedTensor` of dlpack.h, with its inner structs spelled out.
#[repr(C)]
struct ManagedTensor {
    data: *mut c_void,
    device_type: i32,
    device_id: i32,
    ndim: i32,
    type_code: u8,
    bits: u8,
    lanes: u16,
    shape: *const i64,
    /// In elements; null means C order.
    strides: *const i64,
    byte_offset: u64,
    manager: *mut c_void,
    deleter: Option<unsafe extern "C" fn(*mut ManagedTensor)>,
}

fn c_order_strides(shape: &[i64]) -> Vec<i64> {
    (1..=shape.len()).map(|axis| shape[axis..].iter().product()).collect()
}

/// Another library's GPU array. The capsule is left unused, so that its own destructor releases the array.
#[pyclass(frozen, module = "cittert._core")]
pub struct Tensor {
    pub layout: Layout,
    pub address: usize,
    /// The CUDA stream on which it is ready.
    pub stream: u64,
    capsule: Py<PyCapsule>,
}

impl Tensor {
    fn array(&self) -> DeviceArray<'_> {
        let Layout { precision, gpu, .. } = self.layout;
        let gpu = gpu.expect("a tensor is on a GPU");
        // SAFETY: the capsule keeps the memory alive, and the package vouches for the stream.
        unsafe { DeviceArray::new(self.address as u64, self.layout.reals(), precision, gpu, self.stream) }
    }
}

#[pymethods]
impl Tensor {
    #[getter]
    fn shape(&self) -> Vec<usize> {
        self.layout.shape.clone()
    }

    #[getter]
    fn dtype(&self) -> &'static str {
        self.layout.dtype()
    }

    fn reshape(&self, py: Python<'_>, shape: Vec<usize>) -> PyResult<Self> {
        let layout = Layout { shape, ..self.layout.clone() };
        if layout.reals() != self.layout.reals() {
            return Err(PyValueError::new_err("a tensor cannot be reshaped to another size"));
        }
        Ok(Self { layout, capsule: self.capsule.clone_ref(py), ..*self })
    }

    /// The reals, as doubles.
    fn to_host<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray1<f64>>> {
        Ok(run(py, || self.array().to_host())?.into_pyarray(py))
    }

    /// Overwrites the reals. The package has checked that it may.
    fn assign(&self, py: Python<'_>, values: PyReadonlyArray1<'_, f64>) -> PyResult<()> {
        let values = values.as_slice()?;
        run(py, || self.array().assign(values))
    }
}

/// Views the array in a DLPack capsule, if it is on a GPU and holds aligned single or double floats in C order. It is
/// ready on `stream`, which outlives the view.
#[pyfunction]
#[pyo3(signature = (capsule, stream = LEGACY_STREAM))]
pub fn borrow(capsule: Bound<'_, PyCapsule>, stream: u64) -> PyResult<Option<Tensor>> {
    // SAFETY: a capsule of this name points to a `DLManagedTensor`, which lives as long as it does.
    let tensor = unsafe { capsule.pointer_checked(Some(UNUSED_CAPSULE))?.cast::<ManagedTensor>().as_ref() };
    let per_axis = |values: *const i64| {
        // SAFETY: the shape, and the strides unless they are null, have one value for each axis.
        (tensor.ndim > 0 && !values.is_null())
            .then(|| unsafe { std::slice::from_raw_parts(values, tensor.ndim as usize) })
    };
    let (precision, complex) = match (tensor.type_code, tensor.bits, tensor.lanes) {
        (FLOAT, 32, 1) => (Precision::Single, false),
        (FLOAT, 64, 1) => (Precision::Double, false),
        (COMPLEX, 64, 1) => (Precision::Single, true),
        (COMPLEX, 128, 1) => (Precision::Double, true),
        _ => return Ok(None),
    };
    let shape = per_axis(tensor.shape).unwrap_or_default();
    let in_order = per_axis(tensor.strides).is_none_or(|strides| {
        let mut axes = shape.iter().zip(strides).zip(c_order_strides(shape));
        shape.contains(&0) || axes.all(|((&len, &stride), expected)| len == 1 || stride == expected)
    });
    let address = tensor.data as usize + tensor.byte_offset as usize;
    let aligned = address.is_multiple_of(usize::from(tensor.bits / 8));
    let usable = in_order && aligned && matches!(tensor.device_type, CUDA | CUDA_MANAGED);
    let shape = shape.iter().map(|&len| len as usize).collect();
    let layout = Layout { shape, precision, complex, gpu: Some(tensor.device_id as usize) };
    Ok(usable.then(|| Tensor { layout, address, stream, capsule: capsule.unbind() }))
}

/// A result in GPU memory, which lives until this and every capsule made from it are gone.
#[pyclass(frozen, module = "cittert._core")]
pub struct Buffer {
    memory: Arc<DeviceBuffer>,
    layout: Layout,
    #[pyo3(get)]
    gpu: usize,
}

/// What an exported tensor points into.
#[repr(C)]
struct Export {
    tensor: ManagedTensor,
    _memory: Arc<DeviceBuffer>,
    _axes: [Vec<i64>; 2],
}

/// # Safety
/// `tensor` must come from [`Buffer::capsule`], and not be used again.
unsafe extern "C" fn delete_export(tensor: *mut ManagedTensor) {
    // SAFETY: the tensor is the first field of an `Export` that `Buffer::capsule` leaked, and is deleted once.
    drop(unsafe { Box::from_raw(tensor.cast::<Export>()) });
}

/// # Safety
/// `capsule` must come from [`Buffer::capsule`], and Python must be destroying it.
unsafe extern "C" fn delete_if_unused(capsule: *mut ffi::PyObject) {
    // SAFETY: Python passes the capsule that it is destroying, which still owns its export if it has its first name.
    unsafe {
        if ffi::PyCapsule_IsValid(capsule, UNUSED_CAPSULE.as_ptr()) == 1 {
            delete_export(ffi::PyCapsule_GetPointer(capsule, UNUSED_CAPSULE.as_ptr()).cast());
        }
    }
}

impl Buffer {
    pub fn new(py: Python<'_>, gpu: usize, layout: Layout) -> PyResult<Self> {
        let memory = run(py, || DeviceBuffer::new(gpu, layout.reals(), layout.precision))?;
        Ok(Self { memory: Arc::new(memory), layout, gpu })
    }
}

#[pymethods]
impl Buffer {
    #[getter]
    pub fn address(&self) -> usize {
        self.memory.address() as usize
    }

    #[getter]
    fn shape(&self) -> Vec<usize> {
        self.layout.shape.clone()
    }

    #[getter]
    fn dtype(&self) -> &'static str {
        self.layout.dtype()
    }

    /// The reals, as doubles.
    fn to_host<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray1<f64>>> {
        Ok(run(py, || self.memory.to_host())?.into_pyarray(py))
    }

    fn capsule<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        let shape: Vec<i64> = self.layout.shape.iter().map(|&len| len as i64).collect();
        let strides = c_order_strides(&shape);
        let (type_code, reals) = if self.layout.complex { (COMPLEX, 2) } else { (FLOAT, 1) };
        let tensor = ManagedTensor {
            data: self.address() as *mut c_void,
            device_type: CUDA,
            device_id: self.gpu as i32,
            ndim: shape.len() as i32,
            type_code,
            bits: 8 * reals * self.layout.bytes_per_real() as u8,
            lanes: 1,
            shape: shape.as_ptr(),
            strides: strides.as_ptr(),
            byte_offset: 0,
            manager: ptr::null_mut(),
            deleter: Some(delete_export),
        };
        let export = Box::leak(Box::new(Export { tensor, _memory: self.memory.clone(), _axes: [shape, strides] }));
        let pointer = NonNull::from(export).cast();
        // SAFETY: the export stays valid until the capsule's destructor, or its consumer, deletes it.
        unsafe { PyCapsule::new_with_pointer_and_destructor(py, pointer, UNUSED_CAPSULE, Some(delete_if_unused)) }
    }
}
