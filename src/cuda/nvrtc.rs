//! NVRTC, through the one copy that was chosen for the driver and the GPUs.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr::{null, null_mut};

use libloading::Library;

use super::loader::{open, unusable};
use crate::error::Result;

#[derive(Clone, Copy)]
pub(super) struct Nvrtc(&'static Library);

/// The compiler's option for a device, and whether it gives machine code rather than PTX.
pub(super) type Target = (String, bool);

/// Calls a function of NVRTC, whose parameters must have exactly the types of the arguments.
macro_rules! call {
    ($nvrtc:expr, $name:expr $(, $argument:expr => $type:ty)*) => {
        match $nvrtc.0.get::<unsafe extern "C" fn($($type),*) -> c_int>($name).map(|function| function($($argument),*)) {
            Ok(0) => Ok(()),
            Ok(code) => Err(unusable(format!("{} failed with code {code}", $name))),
            Err(error) => Err(unusable(format!("NVRTC lacks {}: {error}", $name))),
        }
    };
}

impl Nvrtc {
    /// The NVRTC of a major release of CUDA, if it is installed.
    pub fn load(cuda: i32) -> Option<Self> {
        let nvrtc = Self(open(&format!("libnvrtc.so.{cuda}"))?);
        // NVRTC opens its builtins by their bare name, and the one in the wheel of 13.0 does not look beside itself.
        let [major, minor] = nvrtc.version().ok()?;
        open(&format!("libnvrtc-builtins.so.{major}.{minor}"));
        Some(nvrtc)
    }

    pub fn version(self) -> Result<[c_int; 2]> {
        let [mut major, mut minor] = [0; 2];
        // SAFETY: the pointers are to live integers.
        unsafe { call!(self, "nvrtcVersion", &mut major => *mut c_int, &mut minor => *mut c_int) }?;
        Ok([major, minor])
    }

    /// For a device newer than NVRTC the target is PTX, which the driver finishes.
    pub fn target(self, architecture: c_int) -> Result<Target> {
        let mut count = 0;
        // SAFETY: the pointer is to a live integer.
        unsafe { call!(self, "nvrtcGetNumSupportedArchs", &mut count => *mut c_int) }?;
        let mut known = vec![0; count as usize];
        // SAFETY: the list has the length that NVRTC asked for.
        unsafe { call!(self, "nvrtcGetSupportedArchs", known.as_mut_ptr() => *mut c_int) }?;
        match known.into_iter().filter(|&known| known <= architecture).max() {
            Some(known) if known == architecture => Ok((format!("--gpu-architecture=sm_{known}"), true)),
            Some(older) => Ok((format!("--gpu-architecture=compute_{older}"), false)),
            None => Err(unusable(format!(
                "this NVRTC is too new for a GPU of architecture sm_{architecture}; \
                pip install \"cittert[cuda12]\", or install the CUDA 12 toolkit"
            ))),
        }
    }

    /// One of a program's products: its `CUBIN`, `PTX` or `ProgramLog`.
    ///
    /// # Safety
    /// `program` must be live.
    unsafe fn product(self, program: *mut c_void, name: &str) -> Result<Vec<u8>> {
        let (measure, fetch, mut size) = (format!("nvrtcGet{name}Size"), format!("nvrtcGet{name}"), 0);
        // SAFETY: the caller answers for the program, and the bytes are as many as NVRTC asked for.
        unsafe {
            call!(self, measure.as_str(), program => *mut c_void, &mut size => *mut usize)?;
            let mut bytes = vec![0; size];
            call!(self, fetch.as_str(), program => *mut c_void, bytes.as_mut_ptr() => *mut u8).map(|()| bytes)
        }
    }

    pub fn compile(self, text: &str, (target, is_machine_code): &Target) -> Result<Vec<u8>> {
        let [text, target] = [text, target].map(|string| CString::new(string).expect("it holds no null"));
        let options = [&target, c"--std=c++17", c"--device-as-default-execution-space"].map(CStr::as_ptr);
        type Strings = *const *const c_char;
        let mut program = null_mut();
        // SAFETY: the strings outlive the program, which is live until it is destroyed at the end.
        unsafe {
            call!(self, "nvrtcCreateProgram", &mut program => *mut *mut c_void, text.as_ptr() => *const c_char,
                c"cittert.cu".as_ptr() => *const c_char, 0 => c_int, null() => Strings, null() => Strings)?;
            let compiled = call!(self, "nvrtcCompileProgram", program => *mut c_void, options.len() as c_int => c_int,
                options.as_ptr() => Strings);
            let image = match compiled {
                Ok(()) => self.product(program, if *is_machine_code { "CUBIN" } else { "PTX" }),
                Err(error) => self.product(program, "ProgramLog").and_then(|log| {
                    Err(unusable(format!("{error}: {}", String::from_utf8_lossy(&log).trim_end_matches('\0'))))
                }),
            };
            call!(self, "nvrtcDestroyProgram", &mut program => *mut *mut c_void).and(image)
        }
    }
}
