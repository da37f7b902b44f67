//! Interferometer visibilities and χ² from images, radial profiles and closed forms, on CPU and GPU, at a
//! guaranteed accuracy.
//!
//! # Conventions
//!
//! - `V(u, v) = Σ I(l, m) exp(+2πi(ul + vm))`, with l to the east and m to the north; `χ² = Σ w |V_obs − V|²`.
//! - Angles are in radians, (u, v) in wavelengths, images in Jy/pixel, profiles in Jy/sr, frequencies in Hz.
//! - The position angle is east of north. An image's centre is pixel `[rows / 2, columns / 2]`, east to the left.
//! - No visibility is further from the exact one than the tolerance times the model's summed absolute flux.
//! - On one machine and build, the same inputs and options give the same bits, whatever the thread count.
//!
//! # Example
//!
//! A [`Plan`] prepares the data once; each call then evaluates a [`Model`], a sum of [`Component`]s.
//!
//! ```
//! use cittert::{ARCSEC, Complex64, Component, DEG, Data, Field, Options, Plan};
//!
//! let (u, v) = ([0.0, 2e5, -4e5], [0.0, 1e5, 3e5]);
//! let vis = [Complex64::new(0.3, 0.0), Complex64::new(0.1, 0.0), Complex64::new(-0.02, 0.0)];
//! let plan = Plan::new(Data::new(&u, &v).vis(&vis).weights(&[100.0; 3]), &Options::new())?;
//!
//! let (radius, intensity) = ([0.0, 0.3 * ARCSEC, 0.8 * ARCSEC], [3e10, 1e10, 0.0]);
//! let disc = Component::profile(&radius, &intensity).pa(86.0 * DEG);
//! let model = disc.clone().inc(35.0 * DEG) + Component::point(1e-3).offset(0.4 * ARCSEC, 0.0);
//! let chi2 = plan.chi2(&model)?;
//! let slope = plan.gradient(&model)?.get(0, Field::Inc).unwrap()[0];
//! assert!(chi2 > 0.0 && slope != 0.0);
//!
//! // An array in place of a number is a batch of walkers.
//! let inclinations = [20.0 * DEG, 35.0 * DEG, 50.0 * DEG];
//! assert_eq!(plan.chi2_batch(&disc.inc(&inclinations).into())?.len(), 3);
//! # Ok::<(), cittert::Error>(())
//! ```

mod cpu;
mod cuda;
mod error;
#[cfg(feature = "capi")]
mod ffi;
#[doc(hidden)]
pub mod galario;
mod model;
mod numerics;
mod plan;
mod runtime;

pub use cuda::DeviceBuffer;
pub use error::{Error, ErrorKind, Result};
pub use model::{ARCSEC, Beam, Component, DEG, DeviceArray, Field, Kind, Model, Origin, Output, Precision, Values};
pub use num_complex::{Complex32, Complex64};
pub use plan::{
    Data, Derivative, Device, Gradient, Options, OwnedData, Plan, add_cuda_library_path, describe, devices, image_size,
    pixel_coordinates, to_image,
};
pub use runtime::{Stats, default_threads, set_default_threads};

/// The version of this library.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");
