//! Naming, listing and choosing devices.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use crate::error::{Error, invalid};
use crate::numerics::FFT_ENGINE;
use crate::{cuda, runtime};

/// Where a plan computes. It parses from, and prints as, `cpu`, `cuda:N` or `auto`; `cuda` is `cuda:0`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Device {
    /// The host's cores.
    #[default]
    Cpu,
    /// The CUDA device with this ordinal.
    Cuda(usize),
    /// The GPU that matches this process's local MPI or SLURM rank, or the CPU when no GPU is usable.
    Auto,
}

impl Device {
    pub(super) fn resolve(self) -> Self {
        match self {
            Self::Auto => Self::for_rank(runtime::local_rank(), cuda::device_count().unwrap_or(0)),
            chosen => chosen,
        }
    }

    fn for_rank(rank: usize, gpus: usize) -> Self {
        rank.checked_rem(gpus).map_or(Self::Cpu, Self::Cuda)
    }
}

impl fmt::Display for Device {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cpu => formatter.write_str("cpu"),
            Self::Cuda(ordinal) => write!(formatter, "cuda:{ordinal}"),
            Self::Auto => formatter.write_str("auto"),
        }
    }
}

impl FromStr for Device {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        match name {
            "cpu" => Ok(Self::Cpu),
            "cuda" => Ok(Self::Cuda(0)),
            "auto" => Ok(Self::Auto),
            _ => (name.strip_prefix("cuda:").and_then(|ordinal| ordinal.parse().ok()).map(Self::Cuda))
                .ok_or_else(|| invalid!(r#"device is {name:?}, but must be "cpu", "cuda", "cuda:N" or "auto""#)),
        }
    }
}

/// The CPU, then each usable GPU. This starts the CUDA driver, which a child forked afterwards cannot use.
pub fn devices() -> Vec<Device> {
    std::iter::once(Device::Cpu).chain((0..cuda::device_count().unwrap_or(0)).map(Device::Cuda)).collect()
}

/// Adds a folder in which to look for NVRTC and cuFFT, before the system's. Call it before any GPU is used.
pub fn add_cuda_library_path(folder: impl Into<PathBuf>) {
    cuda::add_library_path(folder.into());
}

/// A few lines on this build and machine: version, SIMD level, FFT engine, threads, devices, and why no GPU is
/// usable if none is. It is meant for people; its wording may change.
pub fn describe() -> String {
    let gpus = match cuda::device_names() {
        Ok(names) => names.iter().enumerate().map(|(ordinal, name)| format!(", cuda:{ordinal} ({name})")).collect(),
        Err(error) => format!("\nGPU:        not usable: {error}"),
    };
    format!(
        "cittert {}\nSIMD:       {}\nFFT engine: {}\nthreads:    {} ({})\ndevices:    cpu{gpus}",
        env!("CARGO_PKG_VERSION"),
        runtime::simd::level_name(),
        FFT_ENGINE,
        runtime::default_threads(),
        if cfg!(openmp) { "OpenMP" } else { "built without OpenMP" },
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranks_take_gpus_in_turn_and_the_cpu_when_there_is_none() {
        assert_eq!([0, 1, 2, 5].map(|rank| Device::for_rank(rank, 2)), [0, 1, 0, 1].map(Device::Cuda));
        assert_eq!(Device::for_rank(3, 0), Device::Cpu);
    }
}
