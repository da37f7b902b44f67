//! The primary beam.

use std::f64::consts::TAU;

use crate::error::{Result, require};
use crate::model::{Form, SPEED_OF_LIGHT, Source};
use crate::rows::check_frequency;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Pattern {
    Gaussian { fwhm: f64, reference_frequency: Option<f64> },
    Airy { diameter: f64 },
}

/// The power pattern of the antennas, which attenuates the sky away from the pointing.
///
/// Images, cubes and scattered points are attenuated where each pixel or point lies on the sky. Profiles and
/// closed forms are attenuated at their centres, unless the plan has an [exact beam](crate::Options::exact_beam).
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Beam {
    pattern: Pattern,
    blockage: f64,
    pub(crate) pointing: [f64; 2],
}

impl Beam {
    /// A Gaussian with this full width at half maximum, in radians. With a reference frequency in Hz, that is
    /// its width there and it narrows as 1 / frequency; without one it is the same for every row.
    pub fn gaussian(fwhm: f64, reference_frequency: Option<f64>) -> Self {
        Self { pattern: Pattern::Gaussian { fwhm, reference_frequency }, blockage: 0.0, pointing: [0.0; 2] }
    }

    /// The pattern (2 J₁(x) / x)² of a uniformly lit dish of this diameter, in metres.
    pub fn airy(diameter: f64) -> Self {
        Self { pattern: Pattern::Airy { diameter }, blockage: 0.0, pointing: [0.0; 2] }
    }

    /// Blocks the middle of an Airy beam's dish, over this diameter in metres.
    #[must_use]
    pub fn blockage(self, blockage: f64) -> Self {
        Self { blockage, ..self }
    }

    /// Points the beam to the east and to the north of the phase centre, in radians.
    #[must_use]
    pub fn offset(self, dra: f64, ddec: f64) -> Self {
        Self { pointing: [dra, ddec], ..self }
    }

    pub(crate) fn scales_with_frequency(&self) -> bool {
        !matches!(self.pattern, Pattern::Gaussian { reference_frequency: None, .. })
    }

    /// The beam at `frequency`, as a function of the angle from its pointing.
    pub(crate) fn form(&self, frequency: f64) -> Form {
        match self.pattern {
            Pattern::Gaussian { fwhm, reference_frequency } => {
                let fwhm = fwhm * reference_frequency.map_or(1.0, |reference| reference / frequency);
                Form::ring([0.0, (8.0 * 2f64.ln()).sqrt() / (TAU * fwhm)])
            }
            Pattern::Airy { diameter } => {
                Form::airy(0.5 * diameter * frequency / SPEED_OF_LIGHT, self.blockage / diameter)
            }
        }
    }

    pub(crate) fn value(&self, frequency: f64, place: [f64; 2]) -> f64 {
        self.form(frequency).value(self.angle_to(place))
    }

    /// The beam at a place on the sky, then its derivatives as that place moves east and north.
    pub(crate) fn response(&self, frequency: f64, place: [f64; 2]) -> [f64; 3] {
        let form = self.form(frequency);
        let [east, north] = [0, 1].map(|axis| place[axis] - self.pointing[axis]);
        let angle = east.hypot(north);
        let slope = if angle > 0.0 { form.slope(angle) / angle } else { 0.0 };
        [form.value(angle), slope * east, slope * north]
    }

    /// The angle from the pointing to a place on the sky.
    pub(crate) fn angle_to(&self, place: [f64; 2]) -> f64 {
        (place[0] - self.pointing[0]).hypot(place[1] - self.pointing[1])
    }

    /// The beam at the centre of a source that is attenuated there, and its largest change across the source.
    pub(crate) fn variation(&self, frequency: f64, source: &Source<'_>, radius: f64) -> [f64; 2] {
        let (form, centre) = (self.form(frequency), self.angle_to(source.offset));
        let across = (-4..=4).map(|step| form.value((centre + radius * f64::from(step) / 4.0).max(0.0)));
        let reference = form.value(centre);
        [reference, across.map(|value| (value - reference).abs()).fold(0.0, f64::max)]
    }

    pub(crate) fn check(&self, has_frequency: bool) -> Result<()> {
        match self.pattern {
            Pattern::Gaussian { fwhm, reference_frequency } => {
                require!(fwhm > 0.0, "the beam's fwhm is {fwhm}, but must be positive");
                require!(
                    fwhm <= std::f64::consts::PI,
                    "the beam's fwhm is {fwhm} radians, wider than the sky; is it in arcsec or degrees?"
                );
                require!(self.blockage == 0.0, "a Gaussian beam has no blockage");
                reference_frequency.map_or(Ok(()), |hertz| check_frequency("the beam's reference_frequency", hertz))?;
            }
            Pattern::Airy { diameter } => {
                require!(
                    diameter > 0.0 && diameter <= 1e4,
                    "the beam's diameter is {diameter}, but must be a dish's, in metres (above 0, at most 10000)"
                );
                require!(
                    (0.0..=0.9 * diameter).contains(&self.blockage),
                    "the beam's blockage is {}, but must be a diameter in metres, from 0 to 0.9 of the dish's",
                    self.blockage
                );
            }
        }
        for (name, offset) in ["dra", "ddec"].into_iter().zip(self.pointing) {
            require!(
                offset.abs() <= 1.0,
                "the beam's {name} is {offset}, but must be within 1 radian; is it in arcsec?"
            );
        }
        require!(
            has_frequency || !self.scales_with_frequency(),
            "the beam scales with frequency, so the plan needs a frequency for each row"
        );
        Ok(())
    }
}
