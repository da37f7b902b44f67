//! cuFFT, through the one copy that was chosen for the driver and the GPUs. The signatures are those of `cufft.h`.

use std::ffi::{c_int, c_longlong, c_void};
use std::ptr::null_mut;

use cudarc::driver::sys::CUstream;
use libloading::Library;

use super::arguments::Address;
use super::loader::{open, unusable};
use crate::error::{Error, ErrorKind, Result};

pub(super) type PlanHandle = c_int;
type Status = c_int;

const SUCCESS: Status = 0;
const ALLOC_FAILED: Status = 2;
const SINGLE_COMPLEX: c_int = 0x29;
const DOUBLE_COMPLEX: c_int = 0x69;
const FORWARD: c_int = -1;

type MakePlan = unsafe extern "C" fn(
    plan: PlanHandle,
    rank: c_int,
    lengths: *mut c_longlong,
    input_layout: *mut c_longlong,
    input_stride: c_longlong,
    input_distance: c_longlong,
    output_layout: *mut c_longlong,
    output_stride: c_longlong,
    output_distance: c_longlong,
    kind: c_int,
    count: c_longlong,
    work_bytes: *mut usize,
) -> Status;
type Execute = unsafe extern "C" fn(PlanHandle, input: *mut c_void, output: *mut c_void, direction: c_int) -> Status;

/// `count` contiguous complex transforms of `len` points each.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Shape {
    pub len: usize,
    pub count: usize,
    pub single: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Cufft {
    create: unsafe extern "C" fn(*mut PlanHandle) -> Status,
    destroy: unsafe extern "C" fn(PlanHandle) -> Status,
    set_auto_allocation: unsafe extern "C" fn(PlanHandle, c_int) -> Status,
    make_plan: MakePlan,
    set_stream: unsafe extern "C" fn(PlanHandle, CUstream) -> Status,
    set_work_area: unsafe extern "C" fn(PlanHandle, *mut c_void) -> Status,
    execute_single: Execute,
    execute_double: Execute,
}

fn check(action: &str, status: Status) -> Result<()> {
    match status {
        SUCCESS => Ok(()),
        ALLOC_FAILED => {
            Err(Error::new(ErrorKind::OutOfMemory, "cuFFT is out of GPU memory; free some, or use a smaller image"))
        }
        _ => Err(unusable(format!("cuFFT could not {action} (cufftResult {status}); is the GPU's memory full?"))),
    }
}

impl Cufft {
    /// The cuFFT of a major release of CUDA, if it is installed.
    pub fn load(cuda: i32) -> Option<Self> {
        // cuFFT needs nvJitLink, which pip may have put in another folder, and its number is one behind CUDA's.
        open(&format!("libnvJitLink.so.{cuda}"));
        Self::functions_of(open(&format!("libcufft.so.{}", cuda - 1))?).ok()
    }

    fn functions_of(library: &'static Library) -> std::result::Result<Self, libloading::Error> {
        // SAFETY: each field has its function's signature, and the library is never closed.
        unsafe {
            Ok(Self {
                create: *library.get("cufftCreate")?,
                destroy: *library.get("cufftDestroy")?,
                set_auto_allocation: *library.get("cufftSetAutoAllocation")?,
                make_plan: *library.get("cufftMakePlanMany64")?,
                set_stream: *library.get("cufftSetStream")?,
                set_work_area: *library.get("cufftSetWorkArea")?,
                execute_single: *library.get("cufftExecC2C")?,
                execute_double: *library.get("cufftExecZ2Z")?,
            })
        }
    }

    pub fn create(self) -> Result<PlanHandle> {
        let mut handle = 0;
        // SAFETY: the pointer is to a live integer.
        check("start", unsafe { (self.create)(&mut handle) }).map(|()| handle)
    }

    /// Plans `shape` on `stream`, and returns the bytes of the work area that it must be given.
    ///
    /// # Safety
    /// `handle` must be fresh from `create`, and `stream` live whenever the plan runs.
    pub unsafe fn plan(self, handle: PlanHandle, shape: Shape, stream: CUstream) -> Result<usize> {
        let kind = if shape.single { SINGLE_COMPLEX } else { DOUBLE_COMPLEX };
        let (len, count, none) = (shape.len as c_longlong, shape.count as c_longlong, null_mut());
        let (mut lengths, mut work_bytes) = (len, 0);
        // SAFETY: the caller answers for the handle and the stream, and null layouts mean contiguous transforms.
        unsafe {
            check("leave out its work area", (self.set_auto_allocation)(handle, 0))?;
            let status =
                (self.make_plan)(handle, 1, &mut lengths, none, 1, len, none, 1, len, kind, count, &mut work_bytes);
            check("plan a transform", status)?;
            check("take a stream", (self.set_stream)(handle, stream))?;
        }
        Ok(work_bytes)
    }

    /// # Safety
    /// `handle` must be planned, and `work` device memory of the size that it asked for.
    pub unsafe fn set_work_area(self, handle: PlanHandle, work: Address) -> Result<()> {
        // SAFETY: the caller answers for both.
        check("take a work area", unsafe { (self.set_work_area)(handle, work as *mut c_void) })
    }

    /// Transforms in place.
    ///
    /// # Safety
    /// `handle` must be planned for `shape` and have its work area. The area and `data` must last until the stream has run.
    pub unsafe fn forward(self, handle: PlanHandle, shape: Shape, data: Address) -> Result<()> {
        let execute = if shape.single { self.execute_single } else { self.execute_double };
        // SAFETY: the caller answers for the plan and the data.
        check("run a transform", unsafe { execute(handle, data as *mut c_void, data as *mut c_void, FORWARD) })
    }

    /// # Safety
    /// `handle` must come from `create`, and not be used again.
    pub unsafe fn destroy(self, handle: PlanHandle) -> Result<()> {
        // SAFETY: the caller answers for the handle.
        check("free a plan", unsafe { (self.destroy)(handle) })
    }
}
