//! The image that stands in for scattered points.
//!
//! Each point is spread with a windowed sinc, so the image has the points' visibilities at every baseline of the
//! data with no correction afterwards, and the rest is an ordinary image's work.

use std::sync::Arc;

use super::window::Window;
use crate::error::Result;
use crate::model::{LONGEST_SIDE, Scattered};

#[derive(Clone, Debug)]
pub(crate) struct Raster {
    pub shape: [usize; 2],
    pub pixel_size: f64,
    /// East and north of the central pixel, in the points' own frame.
    pub centre: [f64; 2],
    pub window: Arc<Window>,
    /// Whether so many points could fall on one pixel that their sum must carry its rounding error along.
    pub compensated: bool,
}

impl Raster {
    /// The longest baseline, in cycles a pixel.
    pub const REACH: f64 = 0.2;
    /// Vectors may reach this far past the last tap of a row.
    pub const OVERRUN: usize = 8;

    /// `None` when the points spread too far for any image.
    pub fn new(points: &Scattered<'_>, longest: f64, tolerance: f64) -> Result<Option<Self>> {
        let window = Window::interpolating(Self::REACH, tolerance / 8.0)?;
        let pixel_size = Self::REACH / longest.max(1.0);
        let [columns, rows] = points.bounds.map(|[least, most]| {
            let needed = ((most - least) / pixel_size) as usize + window.width + 2 * Self::OVERRUN + 4;
            // Few sizes, so that points that move from call to call meet few layouts.
            needed.next_multiple_of(1 << (needed.ilog2() - 2))
        });
        let centre = points.centre();
        // Equal addends can all round the same way.
        let compensated = points.flux.len() as f64 * f64::EPSILON > tolerance / 20.0;
        let raster = Self { shape: [rows, columns], pixel_size, centre, window, compensated };
        Ok((rows.max(columns) <= LONGEST_SIDE).then_some(raster))
    }

    /// What spreading the points takes.
    pub fn bytes(&self) -> usize {
        8 * self.shape[0] * self.shape[1] * (1 + usize::from(self.compensated))
    }

    /// What is left of `tolerance` for the image, whose errors the window can magnify.
    pub fn image_tolerance(&self, tolerance: f64) -> f64 {
        0.7 * tolerance / self.window.magnification().powi(2)
    }

    /// The row and column of the first tap of a point at the centre.
    #[inline(always)]
    pub fn first_tap(&self) -> [f64; 2] {
        self.shape.map(|side| (side / 2 + 1 - self.window.width / 2) as f64)
    }

    /// A point's row and column, shifted so that their whole parts are those of the window's first tap.
    #[inline(always)]
    pub fn position(&self, east: f64, north: f64) -> [f64; 2] {
        let [row, column] = self.first_tap();
        [row - (north - self.centre[1]) / self.pixel_size, column - (east - self.centre[0]) / self.pixel_size]
    }
}
