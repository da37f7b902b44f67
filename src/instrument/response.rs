//! What a channel takes of a spectrum, and what noise it shares with its neighbours.

use std::f64::consts::PI;

use crate::runtime::simd::sin_turns;

/// How far Hanning's response is followed, in raw channels: unbinned, and binned. Its tails alternate from channel to
/// channel, which whitening magnifies unless the channels are binned. So far out they hold 2e-5 of a whitened line.
const HANNING_REACH: [f64; 2] = [32.0, 10.0];

/// Channels that were Hanning-smoothed, and then averaged in bins of `binning`; with 0, channels that were not
/// smoothed. It is public for the Python package.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hanning {
    pub binning: u32,
}

impl Hanning {
    /// The part of a channel's signal that comes from each of its two neighbours.
    pub fn leak(self) -> f64 {
        if self.binning == 0 { 0.0 } else { 0.25 / f64::from(self.binning) }
    }

    /// The correlation of the noise in two channels that are `gap` apart.
    pub fn correlation(self, gap: u32) -> f64 {
        match (self.binning, gap) {
            (_, 0) => 1.0,
            (1, 1) => 2.0 / 3.0,
            (1, 2) => 1.0 / 6.0,
            (binning @ 2.., 1) => 0.375 / (f64::from(binning) - 0.75),
            _ => 0.0,
        }
    }
}

/// The channels of one window.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Channel {
    /// From one to the next, in Hz.
    pub width: f64,
    pub smoothing: Hanning,
}

impl Channel {
    /// The width of the channels that were binned.
    pub fn raw_width(self) -> f64 {
        self.width / f64::from(self.smoothing.binning.max(1))
    }

    /// How far from its middle it takes anything, in Hz.
    pub fn reach(self) -> f64 {
        0.5 * self.width + if self.smoothing.binning == 0 { 0.0 } else { (self.raw_reach() - 0.5) * self.raw_width() }
    }

    fn raw_reach(self) -> f64 {
        HANNING_REACH[usize::from(self.smoothing.binning > 1)]
    }

    /// What it takes of the spectrum so many Hz from its middle, within its reach. The integral is about its width.
    #[inline]
    pub fn response(self, offset: f64) -> f64 {
        let Some(last) = self.smoothing.binning.checked_sub(1).map(f64::from) else { return 1.0 };
        let place = offset / self.raw_width() + 0.5 * last;
        let (whole, reach) = ((place + 0.5_f64.copysign(place)) as i64, self.raw_reach());
        let sine = sin_turns(0.5 * (place - whole as f64));
        let of_raw = |raw: i64| match (place - raw as f64, (whole - raw).abs()) {
            (_, 0) if sine.abs() < 1e-7 => 0.5,
            (_, 1) if sine.abs() < 1e-7 => 0.25,
            (x, apart) => (if apart % 2 == 0 { sine } else { -sine }) / (2.0 * PI * x * (1.0 - x * x)),
        };
        if self.smoothing.binning == 1 {
            return if place.abs() < reach { of_raw(0) } else { 0.0 };
        }
        ((place - reach + 1.0).max(0.0) as i64..=(place + reach).min(last) as i64).map(of_raw).sum()
    }
}
