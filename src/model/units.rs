//! Units of angle, and the speed of light.

/// One degree in radians.
pub const DEG: f64 = std::f64::consts::PI / 180.0;
/// One arcsecond in radians.
pub const ARCSEC: f64 = DEG / 3600.0;
/// In m/s.
pub(crate) const SPEED_OF_LIGHT: f64 = 299_792_458.0;
