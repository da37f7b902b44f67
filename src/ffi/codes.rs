//! The named constants. They cross the boundary as plain integers, so that a bad one is an error like any other.

use std::ffi::c_int;

use crate::error::{Result, invalid};
use crate::{Field, Kind, Origin, Precision};

/// The floating-point format of a plan's arithmetic, or of an array.
#[repr(C)]
pub enum cittert_precision {
    CITTERT_DOUBLE = 0,
    CITTERT_SINGLE = 1,
}

/// Which way up an image is stored. East is always to the left.
#[repr(C)]
pub enum cittert_origin {
    /// Row 0 is the northernmost.
    CITTERT_ORIGIN_UPPER = 0,
    /// Row 0 is the southernmost, as in FITS.
    CITTERT_ORIGIN_LOWER = 1,
}

/// The pattern of the primary beam.
#[repr(C)]
pub enum cittert_beam {
    CITTERT_BEAM_NONE = 0,
    CITTERT_BEAM_GAUSSIAN = 1,
    /// That of a uniformly lit dish. It needs a frequency for each row.
    CITTERT_BEAM_AIRY = 2,
}

/// What a component is, and the fields that it needs. All may also have PA, DRA, DDEC, and SPECTRAL_INDEX with
/// REFERENCE_FREQUENCY; profiles and closed forms may have INC.
#[repr(C)]
pub enum cittert_kind {
    /// A shape, PIXELS and PIXEL_SIZE.
    CITTERT_KIND_IMAGE = 1,
    /// A shape, PIXELS, PIXEL_SIZE and the FREQUENCY of each plane.
    CITTERT_KIND_CUBE = 2,
    /// Arrays of RADIUS and INTENSITY: linear between the radii, zero outside them.
    CITTERT_KIND_PROFILE = 3,
    /// FLUX.
    CITTERT_KIND_POINT = 4,
    /// FLUX and SIGMA.
    CITTERT_KIND_GAUSSIAN = 5,
    /// FLUX and RADIUS.
    CITTERT_KIND_DISK = 6,
    /// FLUX, RADIUS and SIGMA: a thin ring, blurred by a Gaussian in its own plane.
    CITTERT_KIND_RING = 7,
    /// Arrays of EAST, NORTH and FLUX.
    CITTERT_KIND_POINTS = 8,
}

/// A parameter of a component.
#[repr(C)]
pub enum cittert_field {
    /// Jy/pixel, row after row and plane after plane.
    CITTERT_PIXELS = 1,
    CITTERT_PIXEL_SIZE = 2,
    CITTERT_FREQUENCY = 3,
    CITTERT_RADIUS = 4,
    /// Jy/sr.
    CITTERT_INTENSITY = 5,
    /// The observed Jy.
    CITTERT_FLUX = 6,
    CITTERT_SIGMA = 7,
    CITTERT_EAST = 8,
    CITTERT_NORTH = 9,
    /// The inclination; 0 is face-on.
    CITTERT_INC = 10,
    /// The position angle, east of north.
    CITTERT_PA = 11,
    /// The offset to the east.
    CITTERT_DRA = 12,
    /// The offset to the north.
    CITTERT_DDEC = 13,
    /// Scales the flux by (frequency / reference frequency) to this power.
    CITTERT_SPECTRAL_INDEX = 14,
    CITTERT_REFERENCE_FREQUENCY = 15,
}

/// Defines the function that turns an integer into the value which its constant stands for.
macro_rules! decoder {
    ($function:ident: $constants:ident -> $target:ty { $($constant:ident => $value:expr,)+ }) => {
        pub(super) fn $function(code: c_int) -> Result<$target> {
            $(if code == $constants::$constant as c_int {
                return Ok($value);
            })+
            Err(invalid!("{} is {code}, which is no {}", stringify!($function), stringify!($constants)))
        }
    };
}

decoder!(precision: cittert_precision -> Precision {
    CITTERT_DOUBLE => Precision::Double,
    CITTERT_SINGLE => Precision::Single,
});

decoder!(origin: cittert_origin -> Origin {
    CITTERT_ORIGIN_UPPER => Origin::Upper,
    CITTERT_ORIGIN_LOWER => Origin::Lower,
});

decoder!(beam: cittert_beam -> cittert_beam {
    CITTERT_BEAM_NONE => cittert_beam::CITTERT_BEAM_NONE,
    CITTERT_BEAM_GAUSSIAN => cittert_beam::CITTERT_BEAM_GAUSSIAN,
    CITTERT_BEAM_AIRY => cittert_beam::CITTERT_BEAM_AIRY,
});

decoder!(kind: cittert_kind -> Kind {
    CITTERT_KIND_IMAGE => Kind::Image,
    CITTERT_KIND_CUBE => Kind::Cube,
    CITTERT_KIND_PROFILE => Kind::Profile,
    CITTERT_KIND_POINT => Kind::Point,
    CITTERT_KIND_GAUSSIAN => Kind::Gaussian,
    CITTERT_KIND_DISK => Kind::Disk,
    CITTERT_KIND_RING => Kind::Ring,
    CITTERT_KIND_POINTS => Kind::Points,
});

decoder!(field: cittert_field -> Field {
    CITTERT_PIXELS => Field::Pixels,
    CITTERT_PIXEL_SIZE => Field::PixelSize,
    CITTERT_FREQUENCY => Field::Frequency,
    CITTERT_RADIUS => Field::Radius,
    CITTERT_INTENSITY => Field::Intensity,
    CITTERT_FLUX => Field::Flux,
    CITTERT_SIGMA => Field::Sigma,
    CITTERT_EAST => Field::East,
    CITTERT_NORTH => Field::North,
    CITTERT_INC => Field::Inc,
    CITTERT_PA => Field::Pa,
    CITTERT_DRA => Field::Dra,
    CITTERT_DDEC => Field::Ddec,
    CITTERT_SPECTRAL_INDEX => Field::SpectralIndex,
    CITTERT_REFERENCE_FREQUENCY => Field::ReferenceFrequency,
});
