//! Rotating discs of gas, which shine in one spectral line.

use super::units::SPEED_OF_LIGHT;
use crate::error::{Result, require};

/// The fewest pixels along a disc's radius.
pub(crate) const FEWEST_PIXELS_IN_RADIUS: f64 = 64.0;
/// A line is followed until it has fallen by so many factors of e.
const FAINTEST: f64 = 11.0;

/// The two surfaces of a disc that absorbs.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Flaring<'a> {
    pub back_intensity: &'a [f64],
    pub tau: &'a [f64],
    pub height: &'a [f64],
}

/// Each array after `radius` has one value for all radii, or one for each.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Disc<'a> {
    pub radius: &'a [f64],
    pub intensity: &'a [f64],
    pub velocity: &'a [f64],
    pub sigma: &'a [f64],
    pub flaring: Option<Flaring<'a>>,
    pub rest_frequency: f64,
    pub systemic_velocity: f64,
    pub oversampling: f64,
}

/// A field of a disc at its `index`th radius.
pub(crate) fn at_radius(field: &[f64], index: usize) -> f64 {
    field[index.min(field.len() - 1)]
}

fn largest(field: &[f64]) -> f64 {
    field.iter().fold(0.0, |most, value| value.abs().max(most))
}

impl Disc<'_> {
    pub fn outer_radius(&self) -> f64 {
        self.radius[self.radius.len() - 1]
    }

    pub fn highest(&self) -> f64 {
        self.flaring.map_or(0.0, |flaring| largest(flaring.height))
    }

    /// The Hz by which each m/s lowers the line's frequency.
    pub fn hertz_per_speed(&self) -> f64 {
        self.rest_frequency / SPEED_OF_LIGHT
    }

    /// The frequency of the systemic velocity.
    pub fn centre(&self) -> f64 {
        self.rest_frequency - self.systemic_velocity * self.hertz_per_speed()
    }

    /// The least σ, in Hz.
    pub fn narrowest(&self) -> f64 {
        self.sigma.iter().copied().fold(f64::INFINITY, f64::min) * self.hertz_per_speed()
    }

    /// At each radius, how far the line reaches from its local centre, in m/s.
    pub fn wings(&self) -> impl Iterator<Item = f64> {
        let tau = self.flaring.map_or(&[1.0][..], |flaring| flaring.tau);
        let unit = largest(tau).clamp(f64::MIN_POSITIVE, 1.0);
        let sigmas = move |index| (2.0 * ((at_radius(tau, index) / unit).ln() + FAINTEST).max(0.0)).sqrt();
        (0..self.radius.len()).map(move |index| sigmas(index) * at_radius(self.sigma, index))
    }

    /// How far the whole line reaches from its [centre](Disc::centre), in Hz.
    pub fn half_width(&self, inc: f64) -> f64 {
        let each =
            self.wings().enumerate().map(|(index, wing)| (at_radius(self.velocity, index) * inc.sin()).abs() + wing);
        each.fold(0.0, f64::max) * self.hertz_per_speed()
    }

    /// Checks what no field does alone.
    pub(super) fn check(&self, inc: f64) -> Result<()> {
        let fastest = largest(self.velocity).max(largest(self.sigma)).max(self.systemic_velocity);
        require!(fastest < SPEED_OF_LIGHT, "a velocity is {fastest:e} m/s, which is faster than light");
        let height = self.flaring.map_or(&[][..], |flaring| flaring.height);
        for (index, (heights, radii)) in height.windows(2).zip(self.radius.windows(2)).enumerate() {
            let slope = (heights[1] - heights[0]) / (radii[1] - radii[0]);
            require!(
                (slope * inc.tan()).abs() < 1.0,
                "the surface is too steep for this inclination: from height[{index}] its slope is {slope:.3}, but must \
                 be below 1 / |tan inc|, which is {:.3}",
                inc.tan().abs().recip()
            );
        }
        Ok(())
    }
}
