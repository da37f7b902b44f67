//! The kinds of component, and the fields that each has.

use std::fmt;
use std::str::FromStr;

use crate::error::{Error, invalid};

/// A parameter of a [`Component`](super::Component).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Field {
    /// The pixels of an image or cube, in Jy/pixel, row after row and plane after plane.
    Pixels,
    /// The side of a pixel, in radians.
    PixelSize,
    /// The frequency of each plane of a cube, in Hz.
    Frequency,
    /// The increasing radii of a profile, or the radius of a disk or ring, in radians.
    Radius,
    /// The brightness of a profile at each radius, in Jy/sr.
    Intensity,
    /// The observed flux of a closed form, or of each scattered point, in Jy.
    Flux,
    /// The standard deviation of a Gaussian, or of a ring's blur, in radians.
    Sigma,
    /// The offset of each scattered point to the east, before rotation, in radians.
    East,
    /// The offset of each scattered point to the north, before rotation, in radians.
    North,
    /// The inclination, in radians; 0 is face-on.
    Inc,
    /// The position angle, in radians east of north.
    Pa,
    /// The offset of the centre to the east, in radians.
    Dra,
    /// The offset of the centre to the north, in radians.
    Ddec,
    /// The power of frequency that the flux follows.
    SpectralIndex,
    /// The frequency at which the spectral index leaves the flux as given, in Hz.
    ReferenceFrequency,
}

pub(super) const FIELDS: [(Field, &str); 15] = [
    (Field::Pixels, "pixels"),
    (Field::PixelSize, "pixel_size"),
    (Field::Frequency, "frequency"),
    (Field::Radius, "radius"),
    (Field::Intensity, "intensity"),
    (Field::Flux, "flux"),
    (Field::Sigma, "sigma"),
    (Field::East, "east"),
    (Field::North, "north"),
    (Field::Inc, "inc"),
    (Field::Pa, "pa"),
    (Field::Dra, "dra"),
    (Field::Ddec, "ddec"),
    (Field::SpectralIndex, "spectral_index"),
    (Field::ReferenceFrequency, "reference_frequency"),
];

/// The name that Python and the error messages use, such as `pixel_size`.
impl fmt::Display for Field {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(FIELDS[*self as usize].1)
    }
}

impl FromStr for Field {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let found = FIELDS.iter().find(|(_, known)| *known == name);
        found.map(|(field, _)| *field).ok_or_else(|| invalid!("no component has a field called {name:?}"))
    }
}

/// What a [`Component`](super::Component) is; its constructors describe each kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Kind {
    Image,
    Cube,
    Profile,
    Point,
    Gaussian,
    Disk,
    Ring,
    Points,
}

impl Kind {
    /// The fields that the constructor takes. The others are optional.
    pub(super) fn required(self) -> &'static [Field] {
        use Field::*;
        match self {
            Self::Image => &[Pixels, PixelSize],
            Self::Cube => &[Pixels, PixelSize, Frequency],
            Self::Profile => &[Radius, Intensity],
            Self::Point => &[Flux],
            Self::Gaussian => &[Flux, Sigma],
            Self::Disk => &[Flux, Radius],
            Self::Ring => &[Flux, Radius, Sigma],
            Self::Points => &[East, North, Flux],
        }
    }

    /// Whether this kind of component has `field`.
    pub fn has(self, field: Field) -> bool {
        use Field::*;
        match field {
            Inc => !matches!(self, Self::Image | Self::Cube | Self::Points),
            Pa | Dra | Ddec | SpectralIndex | ReferenceFrequency => true,
            _ => self.required().contains(&field),
        }
    }

    /// Whether `field` holds an array for each walker, rather than one number.
    pub fn holds_array(self, field: Field) -> bool {
        field != Field::PixelSize
            && matches!(self, Self::Image | Self::Cube | Self::Profile | Self::Points)
            && self.required().contains(&field)
    }

    /// Whether a plan can give the derivative of χ² with respect to `field`.
    pub fn has_derivative(self, field: Field) -> bool {
        use Field::*;
        let fixed = matches!(field, PixelSize | Frequency | East | North | ReferenceFrequency);
        self.has(field) && !fixed && (self, field) != (Self::Profile, Radius)
    }
}
