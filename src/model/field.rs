//! The table of fields: each one's C code, name and unit.

use std::fmt;
use std::str::FromStr;

use crate::error::{Error, invalid};

/// One row of the table.
pub(crate) struct FieldRow {
    pub field: Field,
    /// Its `cittert_field`, which never changes once released.
    #[cfg_attr(not(feature = "capi"), allow(dead_code))]
    pub code: i32,
    name: &'static str,
    unit: &'static str,
    #[cfg(all(test, feature = "capi"))]
    pub doc: &'static str,
}

macro_rules! fields {
    ($(#[doc = $doc:literal] $field:ident = $code:literal, $name:literal in $unit:literal;)+) => {
        /// A parameter of a [`Component`](crate::Component).
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Field {
            $(#[doc = $doc] $field,)+
        }

        /// In the order of [`Field`].
        pub(crate) const FIELDS: &[FieldRow] =
            &[$(FieldRow { field: Field::$field, code: $code, name: $name, unit: $unit, #[cfg(all(test, feature = "capi"))] doc: $doc }),+];
    };
}

fields! {
    /// The pixels of an image or cube, in Jy/pixel, row after row and plane after plane.
    Pixels = 1, "pixels" in "Jy / pix";
    /// The side of a pixel, in radians.
    PixelSize = 2, "pixel_size" in "rad";
    /// The frequency of each plane of a cube, in Hz.
    Frequency = 3, "frequency" in "Hz";
    /// The increasing radii of a profile or disc, the radius of a closed form, or a galaxy's half-light radius, in radians.
    Radius = 4, "radius" in "rad";
    /// The brightness of a profile or disc at each radius, in Jy/sr; of a thin rotating disc, in Jy/sr times m/s.
    Intensity = 5, "intensity" in "Jy / sr";
    /// The observed flux of a closed form, or of each scattered point, in Jy.
    Flux = 6, "flux" in "Jy";
    /// The standard deviation of a Gaussian or of a ring's blur, in radians; or of a disc's line at each radius, in m/s.
    Sigma = 7, "sigma" in "rad";
    /// The offset of each scattered point to the east, before rotation, in radians.
    East = 8, "east" in "rad";
    /// The offset of each scattered point to the north, before rotation, in radians.
    North = 9, "north" in "rad";
    /// The inclination, in radians; 0 is face-on.
    Inc = 10, "inc" in "rad";
    /// The position angle, in radians east of north.
    Pa = 11, "pa" in "rad";
    /// The offset of the centre to the east, in radians.
    Dra = 12, "dra" in "rad";
    /// The offset of the centre to the north, in radians.
    Ddec = 13, "ddec" in "rad";
    /// Scales the flux by (frequency / reference frequency) to this power.
    SpectralIndex = 14, "spectral_index" in "";
    /// The frequency at which the spectral index leaves the flux as given, in Hz.
    ReferenceFrequency = 15, "reference_frequency" in "Hz";
    /// A calibration's factor on the model, for each dataset.
    Gain = 32, "gain" in "";
    /// A calibration's factor on the weights, for each dataset.
    WeightScale = 33, "weight_scale" in "";
    /// The index of a Sérsic galaxy, from 0.4 to 6.
    Index = 34, "index" in "";
    /// The index of a Spergel galaxy, from -0.85 to 4.
    Nu = 35, "nu" in "";
    /// Multiplies a profile's or ring's brightness by cos mode (azimuth - mode angle). A whole number from 0 to 8.
    Mode = 36, "mode" in "";
    /// The azimuth of a mode's peak in the disc's plane, in radians from its own north towards its own east.
    ModeAngle = 37, "mode_angle" in "rad";
    /// The standard deviation of a profile's or ring's Gaussian height, over the radius. From 0 to 1.
    Aspect = 38, "aspect" in "";
    /// 1 keeps a profile's flux from scaling with its inclination, and 0 does not.
    OpticallyThin = 39, "optically_thin" in "";
    /// The standard deviation of a round Gaussian on the sky that a source is convolved with, in radians.
    BlurSigma = 40, "blur_sigma" in "rad";
    /// A disc's speed of rotation at each radius, in m/s.
    Velocity = 41, "velocity" in "m / s";
    /// The brightness of a flared disc's back surface where it is opaque, at each radius, in Jy/sr.
    BackIntensity = 42, "back_intensity" in "Jy / sr";
    /// The optical depth of each surface of a flared disc at the line's centre, at each radius.
    Tau = 43, "tau" in "";
    /// The height of a flared disc's surfaces at each radius, in radians.
    Height = 44, "height" in "rad";
    /// The frequency of a disc's line at rest, in Hz.
    RestFrequency = 45, "rest_frequency" in "Hz";
    /// A disc's velocity away from us in the radio convention, in m/s.
    SystemicVelocity = 46, "systemic_velocity" in "m / s";
    /// The factor by which a disc's pixels are made finer, from 1 to 64.
    Oversampling = 47, "oversampling" in "";
}

impl Field {
    /// Its unit as astropy spells it, such as `rad` or `Jy / sr`; empty for a pure number.
    pub fn unit(self) -> &'static str {
        FIELDS[self as usize].unit
    }
}

/// The name that Python and the error messages use, such as `pixel_size`.
impl fmt::Display for Field {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(FIELDS[*self as usize].name)
    }
}

impl FromStr for Field {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let found = FIELDS.iter().find(|row| row.name == name);
        found.map(|row| row.field).ok_or_else(|| invalid!("no component has a field called {name:?}"))
    }
}
