//! Chooses the release of CUDA whose NVRTC and cuFFT suit both the driver and the GPUs.

use std::cmp::Reverse;

use super::cufft::Cufft;
use super::loader::unusable;
use super::nvrtc::Nvrtc;
use crate::error::Result;

/// The kernels need compute capability 6.0.
pub(super) const OLDEST_ARCHITECTURE: i32 = 60;

/// Each major release of CUDA, newest first, with the oldest architecture that it serves.
const RELEASES: [(i32, i32); 2] = [(13, 75), (12, OLDEST_ARCHITECTURE)];

/// NVRTC and cuFFT of one release.
#[derive(Clone, Copy)]
pub(super) struct Toolkit {
    pub nvrtc: Nvrtc,
    pub cufft: Cufft,
}

impl Toolkit {
    /// For a driver of the major release `driver`, and GPUs of these architectures.
    pub fn load(driver: i32, architectures: &[i32]) -> Result<Self> {
        choose(driver, architectures, |cuda| {
            Ok(Self { nvrtc: Nvrtc::load(cuda).ok_or("NVRTC")?, cufft: Cufft::load(cuda).ok_or("cuFFT")? })
        })
    }
}

/// Loads the installed release that serves the most GPUs, and of those the newest. `load` names what one lacks.
fn choose<T>(
    driver: i32,
    architectures: &[i32],
    load: impl Fn(i32) -> std::result::Result<T, &'static str>,
) -> Result<T> {
    let served = |oldest: i32| architectures.iter().filter(|&&architecture| architecture >= oldest).count();
    let mut releases: Vec<_> = RELEASES.into_iter().filter(|&(cuda, _)| cuda <= driver).collect();
    // GPUs that are too old for any release are refused one by one, when they are asked for.
    releases.retain(|&(_, oldest)| served(oldest) > 0 || served(OLDEST_ARCHITECTURE) == 0);
    releases.sort_by_key(|&(_, oldest)| Reverse(served(oldest)));

    let mut advice = None;
    for (cuda, _) in releases {
        match load(cuda) {
            Ok(toolkit) => return Ok(toolkit),
            Err(library) => advice.get_or_insert(format!(
                "{library} was not found for CUDA {cuda}, which suits this driver and its GPUs; \
                pip install \"cittert[cuda{cuda}]\", or install the CUDA {cuda} toolkit"
            )),
        };
    }
    let [.., (oldest, _)] = RELEASES;
    Err(unusable(advice.unwrap_or_else(|| {
        format!("the NVIDIA driver is for CUDA {driver}; update it to one for CUDA {oldest} or later")
    })))
}

#[cfg(test)]
mod tests {
    use super::*;

    const K80: i32 = 37;
    const P100: i32 = 60;
    const V100: i32 = 70;
    const T4: i32 = 75;
    const H100: i32 = 90;

    fn chosen(driver: i32, architectures: &[i32], installed: &[i32]) -> std::result::Result<i32, String> {
        let load = |cuda| if installed.contains(&cuda) { Ok(cuda) } else { Err("NVRTC") };
        choose(driver, architectures, load).map_err(|error| error.to_string())
    }

    #[test]
    fn the_newest_release_that_the_driver_runs_is_taken() {
        assert_eq!([12, 13, 14].map(|driver| chosen(driver, &[T4, H100], &[12, 13])), [12, 13, 13].map(Ok));
        assert_eq!(chosen(13, &[H100], &[12]), Ok(12));
    }

    #[test]
    fn the_oldest_usable_gpu_decides() {
        for architectures in [&[P100][..], &[V100], &[H100, V100]] {
            assert_eq!(chosen(13, architectures, &[12, 13]), Ok(12));
        }
        assert_eq!(chosen(13, &[K80, H100], &[12, 13]), Ok(13));
    }

    #[test]
    fn an_old_gpu_does_not_cost_a_new_one_its_only_toolkit() {
        assert_eq!(chosen(13, &[V100, H100], &[13]), Ok(13));
    }

    #[test]
    fn a_failure_names_what_to_install() {
        assert!(chosen(13, &[V100], &[13]).unwrap_err().contains("cittert[cuda12]"));
        assert!(chosen(12, &[H100], &[13]).unwrap_err().contains("cittert[cuda12]"));
        assert!(chosen(13, &[H100], &[]).unwrap_err().contains("cittert[cuda13]"));
        assert!(chosen(11, &[V100], &[12, 13]).unwrap_err().contains("update it to one for CUDA 12"));
    }
}
