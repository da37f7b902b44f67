//! What a plan counts.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Instant;

/// What a plan has done and what it holds, from [`Plan::stats`](crate::Plan::stats).
///
/// The times grow only while [profiling](crate::Plan::set_profiling) is on.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Stats {
    /// Calls that evaluated a model or a batch.
    pub calls: u64,
    /// Models evaluated: a batch counts once for each walker.
    pub models: u64,
    /// Bytes copied from the host to GPUs, the data included.
    pub bytes_to_device: u64,
    /// Bytes copied from GPUs to the host.
    pub bytes_from_device: u64,
    /// Bytes of host memory held between calls.
    pub host_memory: u64,
    /// Bytes of GPU memory held between calls.
    pub device_memory: u64,
    /// Checking models and laying out their tables, on the host.
    pub prepare_seconds: f64,
    /// Copying to GPUs.
    pub upload_seconds: f64,
    /// FFTs and Hankel transforms.
    pub transform_seconds: f64,
    /// The fused pass over the data.
    pub pass_seconds: f64,
    /// Copying from GPUs.
    pub download_seconds: f64,
    /// Models whose χ² was computed on the rows although the plan has a [field](crate::Options::field_radius): they
    /// reach outside it or have too steep a spectrum, or their nodes would save no time or not fit in memory.
    pub uncompressed_models: u64,
}

#[derive(Clone, Copy)]
pub(crate) enum Stage {
    Prepare,
    Upload,
    Transform,
    Pass,
    Download,
}

#[derive(Default)]
pub(crate) struct Meter {
    pub calls: AtomicU64,
    pub models: AtomicU64,
    pub uncompressed_models: AtomicU64,
    pub bytes_to_device: AtomicU64,
    pub bytes_from_device: AtomicU64,
    pub profiling: AtomicBool,
    nanoseconds: [AtomicU64; 5],
}

impl Meter {
    pub fn time<R>(&self, stage: Stage, work: impl FnOnce() -> R) -> R {
        let start = self.profiling.load(Relaxed).then(Instant::now);
        let result = work();
        if let Some(start) = start {
            self.nanoseconds[stage as usize].fetch_add(start.elapsed().as_nanos() as u64, Relaxed);
        }
        result
    }

    pub fn stats(&self, [host_memory, device_memory]: [usize; 2]) -> Stats {
        let seconds = |stage: Stage| self.nanoseconds[stage as usize].load(Relaxed) as f64 * 1e-9;
        Stats {
            calls: self.calls.load(Relaxed),
            models: self.models.load(Relaxed),
            uncompressed_models: self.uncompressed_models.load(Relaxed),
            bytes_to_device: self.bytes_to_device.load(Relaxed),
            bytes_from_device: self.bytes_from_device.load(Relaxed),
            host_memory: host_memory as u64,
            device_memory: device_memory as u64,
            prepare_seconds: seconds(Stage::Prepare),
            upload_seconds: seconds(Stage::Upload),
            transform_seconds: seconds(Stage::Transform),
            pass_seconds: seconds(Stage::Pass),
            download_seconds: seconds(Stage::Download),
        }
    }
}
