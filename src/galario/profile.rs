//! A profile on evenly spaced radii, and the two ways to read it: swept over pixels, or as it is.

use std::borrow::Cow;

use super::arguments::{even_side, on_host};
use crate::error::{Result, require, require_finite, require_positive};
use crate::model::{Field, Values, check_finite};
use crate::numerics::Sweep;
use crate::runtime::{Team, try_collect, try_filled};

/// The fewest steps of a profile inside the central pixel.
const CENTRAL_STEPS: f64 = 5.0;

/// Jy/sr at the radii `first_radius + k * radius_step`, and the square image to sweep them over.
#[allow(missing_docs)]
pub struct Profile<'a> {
    pub intensity: Values<'a>,
    pub first_radius: f64,
    pub radius_step: f64,
    pub side: usize,
    pub pixel_size: f64,
    pub inc: f64,
}

impl Profile<'_> {
    /// The image in Jy/pixel, with `padding` zeros after each row.
    pub fn sweep(&self, padding: usize) -> Result<Vec<f64>> {
        self.with_sweep(|sweep| {
            let (stride, centre) = (self.side + padding, (self.side / 2) as f64);
            let mut image = try_filled(0.0, self.side * stride)?;
            Team::new(None).map(image.chunks_mut(stride).enumerate(), |(row, pixels)| {
                for (column, pixel) in pixels[..self.side].iter_mut().enumerate() {
                    *pixel = sweep.pixel(row as f64 - centre, column as f64 - centre);
                }
            })?;
            Ok(image)
        })
    }

    fn radius(&self, index: usize) -> f64 {
        self.first_radius + self.radius_step * index as f64
    }

    fn checked_intensity(&self) -> Result<Cow<'_, [f64]>> {
        let Self { first_radius, pixel_size, .. } = *self;
        require_finite([("inc", self.inc)])?;
        require_positive("dR", self.radius_step)?;
        require_positive("dxy", pixel_size)?;
        require!(
            (0.0..pixel_size).contains(&first_radius),
            "Rmin is {first_radius:e}, but must be at least 0 and below dxy, {pixel_size:e}"
        );
        let intensity = on_host::<f64>("intensity", &self.intensity)?;
        require!(intensity.len() >= 2, "intensity has length {}, but a profile needs at least 2", intensity.len());
        check_finite(Field::Intensity, &intensity).map(|()| intensity)
    }

    /// The radii and intensities. A sweep leaves no hole inside the first radius, so the first segment runs on to 0.
    ///
    /// Each of the profile's pixels is `on_sky` radians wide and keeps its flux: in C++, `duv` sets the scale.
    pub(super) fn out_from_centre(&self, on_sky: f64) -> Result<[Vec<f64>; 2]> {
        let (intensity, scale) = (self.checked_intensity()?, on_sky / self.pixel_size);
        require_positive("1 / (nxy duv)", on_sky)?;
        let mut radius = try_collect((0..intensity.len()).map(|index| scale * self.radius(index)))?;
        require!(
            radius.is_sorted_by(|inner, outer| inner < outer),
            "dR is {:e}, too small to tell the radii apart",
            self.radius_step
        );
        let mut intensity = try_collect(intensity.iter().map(|value| value / (scale * scale)))?;
        intensity[0] -= (intensity[1] - intensity[0]) * self.first_radius / self.radius_step;
        radius[0] = 0.0;
        Ok([radius, intensity])
    }

    pub(super) fn with_sweep<R>(&self, work: impl FnOnce(Sweep<'_>) -> Result<R>) -> Result<R> {
        let intensity = self.checked_intensity()?;
        even_side([self.side; 2]).map_err(|error| error.within("nxy"))?;
        let values = try_collect(intensity.iter().map(|value| value * self.pixel_size.powi(2)))?;
        work(Sweep {
            centre: self.central_mean(&values)?,
            values: &values,
            first_radius: self.first_radius / self.pixel_size,
            radius_step: self.radius_step / self.pixel_size,
            cos_inc: self.inc.cos(),
        })
    }

    /// The mean of `values` over the annulus from the first radius to half a pixel, by the trapezoid rule.
    fn central_mean(&self, values: &[f64]) -> Result<f64> {
        let edge = self.pixel_size / 2.0;
        let steps = (edge - self.first_radius) / self.radius_step;
        // The slack admits a step that was computed to give exactly five, in either precision.
        require!(
            steps >= CENTRAL_STEPS * (1.0 - 1e-6),
            "(dxy/2 - Rmin) / dR is {steps:.4}, but the central pixel needs at least {CENTRAL_STEPS}: \
             lower dR or Rmin, or sample with exact=True"
        );
        require!(
            steps <= (values.len() - 1) as f64,
            "the profile ends at {:e} radians, inside the central pixel, which reaches {edge:e}: \
             lower dxy, or sample with exact=True",
            self.radius(values.len() - 1)
        );
        let last = (steps as usize).min(values.len() - 2);
        let (rest, moment) = (steps - last as f64, |index: usize| self.radius(index) * values[index]);
        let at_edge = edge * (values[last] + rest * (values[last + 1] - values[last]));
        let whole: f64 = (0..last).map(|index| moment(index) + moment(index + 1)).sum();
        Ok((whole + rest * (moment(last) + at_edge)) * self.radius_step / (edge.powi(2) - self.first_radius.powi(2)))
    }
}
