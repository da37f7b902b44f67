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
//! use cittert::{ARCSEC, Component, Data, Options, Plan};
//!
//! let plan = Plan::new(Data::new(&[0.0, 2e5], &[0.0, 1e5]), &Options::new())?;
//! let samples = plan.sample(&(Component::disk(0.2, 0.5 * ARCSEC) + Component::point(0.1)))?;
//! assert!((samples[0].re - 0.3).abs() < 1e-6);
//! # Ok::<(), cittert::Error>(())
//! ```

mod backend;
mod cpu;
mod cuda;
mod error;
#[cfg(feature = "capi")]
mod ffi;
#[doc(hidden)]
pub mod galario;
mod instrument;
mod model;
mod numerics;
mod objective;
mod plan;
mod rows;
mod runtime;

pub use cuda::DeviceBuffer;
pub use error::{Error, ErrorKind, Result, Warning, WarningKind};
pub use instrument::{Beam, ClosureKind, Gain, Gains, Hanning, Setup};
pub use model::{ARCSEC, Component, DEG, DeviceArray, Field, Kind, Model, Origin, Output, Values};
pub use num_complex::{Complex32, Complex64};
pub use objective::NormalEquations;
pub use plan::{
    Canvas, Compressed, Derivative, Derivatives, Device, Gradient, Options, Pieces, Plan, Solved,
    add_cuda_library_path, describe, devices, enclosing_radius, image_size, pixel_coordinates, to_image, to_image_at,
    to_image_with,
};
pub use rows::{Data, OwnedData};
pub use runtime::{Precision, Stats, default_threads, set_default_threads};

/// The version of this library.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Runs the manual's example with the other documentation tests.
#[cfg(doctest)]
#[doc = include_str!("../docs/rust.md")]
struct Manual;
