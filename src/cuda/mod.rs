//! The CUDA back end.

use std::path::PathBuf;
use std::sync::Arc;

use crate::error::{Error, ErrorKind, Result};
use crate::model::{DeviceArray, Precision};
use crate::numerics::{Backend, Baselines};
use crate::runtime::Meter;
use crate::runtime::simd::Real;

fn unavailable<T>() -> Result<T> {
    Err(Error::new(ErrorKind::Device, "this build has no CUDA back end; use the CPU"))
}

pub(crate) fn device_count() -> Result<usize> {
    unavailable()
}
pub(crate) fn device_names() -> Result<Vec<String>> {
    unavailable()
}
pub(crate) fn add_library_path(_: PathBuf) {}
pub(crate) fn download(_: DeviceArray<'_>) -> Result<Vec<f64>> {
    unavailable()
}
pub(crate) fn upload(_: &[f64], _: DeviceArray<'_>) -> Result<()> {
    unavailable()
}
pub(crate) fn fill(_: DeviceArray<'_>, _: f64) -> Result<()> {
    unavailable()
}
pub(crate) fn backend<'a, T: Real>(
    _: usize,
    _: Baselines<'a, T>,
    _: Option<usize>,
    _: Arc<Meter>,
) -> Result<Box<dyn Backend + 'a>> {
    unavailable()
}
pub(crate) fn transient_backend<'a, T: Real>(
    _: usize,
    _: Baselines<'a, T>,
    _: Arc<Meter>,
) -> Result<Box<dyn Backend + 'a>> {
    unavailable()
}

/// GPU memory owned by the library.
#[derive(Debug)]
pub struct DeviceBuffer(DeviceArray<'static>);

#[allow(missing_docs)]
impl DeviceBuffer {
    pub fn new(_: usize, _: usize, _: Precision) -> Result<Self> {
        unavailable()
    }
    pub fn from_host(_: usize, _: &[f64], _: Precision) -> Result<Self> {
        unavailable()
    }
    pub fn address(&self) -> u64 {
        self.0.address
    }
    pub fn array(&self) -> DeviceArray<'_> {
        self.0
    }
    pub fn to_host(&self) -> Result<Vec<f64>> {
        download(self.0)
    }
}
