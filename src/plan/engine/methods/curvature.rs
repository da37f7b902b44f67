//! Scattered points on a curved sky, through a raster that is flat.
//!
//! A point lies a height h below the facet at the raster's centre, which leaves it the phase exp(2πi w h). The
//! series of that is a sum of powers of w, each times an ordinary raster of the fluxes times a power of h.

use std::f64::consts::TAU;

use crate::instrument::Facet;
use crate::model::{Scattered, Source};

/// Past this many radians the series loses digits, and a direct sum is usually as quick.
const LARGEST_PHASE: f64 = 2.0;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Series {
    /// The powers of w in use, from 0.
    pub orders: u32,
    /// A bound on the phase.
    phase: f64,
    /// The largest |w|, in units of which the powers are taken.
    pub deepest: f64,
    w_centre: [f64; 2],
    /// The raster's centre on the sky.
    pub centre: [f64; 2],
}

impl Series {
    /// `None` when the points spread too far for it.
    pub fn new(
        source: &Source<'_>,
        points: &Scattered<'_>,
        (deepest, w_centre): (f64, [f64; 2]),
        tolerance: f64,
    ) -> Option<Self> {
        let mut series = Self { orders: 1, phase: 0.0, deepest, w_centre, centre: source.on_sky(points.centre()) };
        if deepest == 0.0 {
            return Some(series);
        }
        // The height is concave, so it is lowest at a corner. One past the horizon gives NaN.
        let phases = points.corners().map(|corner| series.phase_at(source.on_sky(corner)).abs());
        phases.iter().all(|&phase| phase <= LARGEST_PHASE).then_some(())?;
        series.phase = phases.into_iter().fold(0.0, f64::max);
        let mut left_out = series.phase;
        while left_out > 0.1 * tolerance {
            series.orders += 1;
            left_out *= series.phase / f64::from(series.orders);
        }
        Some(series)
    }

    /// What is left of `tolerance` for each raster.
    pub fn raster_tolerance(&self, tolerance: f64) -> f64 {
        // In whole halvings, so that points that move from call to call meet few windows.
        if self.deepest == 0.0 { tolerance } else { tolerance / (self.phase.exp() / 0.9).log2().ceil().exp2() }
    }

    fn facet(&self, place: [f64; 2]) -> Facet {
        Facet::at(place, self.w_centre)
    }

    fn step_to(&self, place: [f64; 2]) -> [f64; 2] {
        [place[0] - self.centre[0], place[1] - self.centre[1]]
    }

    /// The phase left at `place` on the deepest row.
    fn phase_at(&self, place: [f64; 2]) -> f64 {
        TAU * self.deepest * self.facet(self.centre).height_of(self.facet(place), self.step_to(place))
    }

    /// The factor on the flux at `place` in the raster of this order.
    pub fn factor(&self, order: u32, place: [f64; 2]) -> f64 {
        let phase = if order == 0 { 0.0 } else { self.phase_at(place) };
        (1..=order).map(|power| phase / f64::from(power)).product()
    }

    /// The derivatives of that factor as `place` moves, and as the centre does.
    pub fn slopes(&self, order: u32, place: [f64; 2]) -> [[f64; 2]; 2] {
        let by_height = TAU * self.deepest * self.factor(order - 1, place);
        let (facet, tilt) = (self.facet(self.centre), self.facet(place).tilt);
        let by_place = [facet.tilt[0] - tilt[0], facet.tilt[1] - tilt[1]];
        [by_place, facet.tilt_change(self.step_to(place))].map(|slopes| slopes.map(|slope| by_height * slope))
    }
}
