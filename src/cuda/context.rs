//! One device's primary context, which the CUDA runtime and the frameworks share, and the kernels loaded in it.

use std::collections::HashMap;
use std::ffi::CStr;
use std::marker::PhantomData;

use cudarc::driver::{result, sys};

use super::compile::{self, Program};
use super::libraries::{architecture, check_not_forked, device_count, toolkit};
use super::loader::unusable;
use super::per_device::PerDevice;
use super::toolkit::OLDEST_ARCHITECTURE;
use crate::error::Result;
use crate::runtime::Guarded;

/// A driver handle, which any thread may use.
#[derive(Clone, Copy, Debug)]
pub(super) struct Handle<P>(pub P);

// SAFETY: the driver API is thread-safe, and a handle is never dereferenced here.
unsafe impl<P> Send for Handle<*mut P> {}
// SAFETY: as above.
unsafe impl<P> Sync for Handle<*mut P> {}

pub(super) type Kernel = Handle<sys::CUfunction>;

/// A device's context and its compiled kernels, whose number is bounded. Both live as long as the process.
pub(super) struct Context {
    pub ordinal: usize,
    pub total_bytes: usize,
    handle: Handle<sys::CUcontext>,
    architecture: i32,
    modules: Guarded<HashMap<Program, Handle<sys::CUmodule>>>,
}

/// While this lives the context is the thread's current one. Afterwards the caller's is, as before.
pub(super) struct Entered(PhantomData<*const ()>);

impl Drop for Entered {
    fn drop(&mut self) {
        // SAFETY: `enter` pushed a context on this thread.
        unsafe { sys::cuCtxPopCurrent_v2(&mut std::ptr::null_mut()) };
    }
}

pub(crate) fn device_names() -> Result<Vec<String>> {
    (0..device_count()?).map(|ordinal| Ok(result::device::get_name(result::device::get(ordinal as i32)?)?)).collect()
}

impl Context {
    pub fn get(ordinal: usize) -> Result<&'static Self> {
        static CONTEXTS: PerDevice<Context> = PerDevice::new();
        let count = device_count().map_err(|error| error.within(format_args!("cuda:{ordinal} is not usable")))?;
        if ordinal >= count {
            return Err(unusable(format!(
                "there is no cuda:{ordinal}: this process sees {count} GPU(s), numbered from 0"
            )));
        }
        if let Some(context) = CONTEXTS.find(ordinal) {
            return Ok(context);
        }
        let context = Self::new(ordinal)?;
        Ok(CONTEXTS.get(ordinal, || context))
    }

    fn new(ordinal: usize) -> Result<Self> {
        let (device, architecture) = (result::device::get(ordinal as i32)?, architecture(ordinal)?);
        if architecture < OLDEST_ARCHITECTURE {
            let [found, least] = [architecture, OLDEST_ARCHITECTURE].map(|number| f64::from(number) / 10.0);
            return Err(unusable(format!(
                "cuda:{ordinal} has compute capability {found:.1}, and {least:.1} is the least"
            )));
        }
        // The toolkit may suit only the machine's newer GPUs.
        toolkit()?
            .nvrtc
            .target(architecture)
            .map_err(|error| error.within(format_args!("cuda:{ordinal} is not usable")))?;
        // SAFETY: `device` comes from the driver.
        let (total_bytes, handle) =
            unsafe { (result::device::total_mem(device)?, result::primary_ctx::retain(device)?) };
        Ok(Self { ordinal, total_bytes, handle: Handle(handle), architecture, modules: Guarded::default() })
    }

    pub fn enter(&self) -> Result<Entered> {
        check_not_forked()?;
        // SAFETY: the context is retained for the life of the process.
        unsafe { sys::cuCtxPushCurrent_v2(self.handle.0) }.result()?;
        Ok(Entered(PhantomData))
    }

    /// Gives a resource back. In a forked child it belongs to the parent, and nothing is done.
    pub fn release<R>(&self, destroy: impl FnOnce() -> R) {
        if let Ok(_entered) = self.enter() {
            destroy();
        }
    }

    pub fn free_bytes(&self) -> Result<usize> {
        let _entered = self.enter()?;
        Ok(result::mem_get_info()?.0)
    }

    /// A kernel of `program`, which is compiled or read from the cache on first use. The context must be current.
    pub fn kernel(&self, program: Program, name: &CStr) -> Result<Kernel> {
        let module = match self.modules.with(|modules| modules.get(&program).copied()) {
            Some(module) => module,
            None => {
                let image = compile::cached(program, self.architecture)?;
                // SAFETY: the image is NVRTC's output, verified by its checksum if it came from disk.
                let module = Handle(unsafe { result::module::load_data(image.as_ptr().cast()) }?);
                self.modules.with(|modules| *modules.entry(program).or_insert(module))
            }
        };
        let mut kernel = std::ptr::null_mut();
        // SAFETY: modules are never unloaded, and `name` ends in a null.
        unsafe { sys::cuModuleGetFunction(&mut kernel, module.0, name.as_ptr()) }.result()?;
        Ok(Handle(kernel))
    }
}
