//! The CUDA back end. The driver, NVRTC and cuFFT are loaded at run time, so the build needs no toolkit.

mod arguments;
mod array;
mod cells;
mod cloud;
mod compile;
mod context;
mod cufft;
mod fft;
mod hankel;
mod image;
mod lane;
mod layout;
mod libraries;
mod loader;
mod memory;
mod nvrtc;
mod pass;
mod per_device;
mod planes;
mod products;
mod rows;
mod session;
mod stream;
mod toolkit;
mod transfer;
mod whiten;
mod work;

pub use array::DeviceBuffer;
pub(crate) use array::{check, clear, download, fill_with_nan, upload};
pub(crate) use context::device_names;
pub(crate) use libraries::device_count;
pub(crate) use loader::add_library_path;
pub(crate) use planes::planes;
pub(crate) use session::{backend, transient_backend};
pub(crate) use whiten::whitener;
