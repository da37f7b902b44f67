//! How a correlator mixes neighbouring channels.

/// Channels that were Hanning-smoothed, and then averaged in bins of `binning`. It is public for the Python package.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hanning {
    pub binning: u32,
}

impl Hanning {
    /// The part of a channel's signal that comes from each of its two neighbours.
    pub fn leak(self) -> f64 {
        0.25 / f64::from(self.binning)
    }

    /// The correlation of the noise in two channels that are `gap` apart.
    pub fn correlation(self, gap: u32) -> f64 {
        match (self.binning, gap) {
            (_, 0) => 1.0,
            (1, 1) => 2.0 / 3.0,
            (1, 2) => 1.0 / 6.0,
            (binning, 1) => 0.375 / (f64::from(binning) - 0.75),
            _ => 0.0,
        }
    }
}
