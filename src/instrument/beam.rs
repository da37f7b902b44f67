//! The primary beam.

use std::f64::consts::TAU;

use crate::error::{Result, require};
use crate::model::{Form, SPEED_OF_LIGHT, Source};
use crate::rows::check_frequency;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Pattern {
    Gaussian { fwhm: f64, reference_frequency: Option<f64> },
    Airy { diameter: f64, other_dish: Option<[f64; 2]> },
}

/// The power pattern of the antennas, which attenuates the sky away from the pointing.
///
/// Every component is attenuated where each part of it lies on the sky, to 1e-4 of its flux. See
/// [`Options::exact_beam`](crate::Options::exact_beam) for more, or less.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Beam {
    pattern: Pattern,
    blockage: f64,
    pub(crate) pointing: [f64; 2],
    pub(crate) trusted_above: f64,
}

/// A beam's main lobe ends where it has fallen to this.
const END_OF_MAIN_LOBE: f64 = 1e-3;
/// An angle times the aperture, far beyond the main lobe of any pattern.
const FARTHEST_LOBE: f64 = 64.0;

impl Beam {
    fn of(pattern: Pattern) -> Self {
        Self { pattern, blockage: 0.0, pointing: [0.0; 2], trusted_above: 0.0 }
    }

    /// A Gaussian with this full width at half maximum, in radians. With a reference frequency in Hz, that is
    /// its width there and it narrows as 1 / frequency; without one it is the same for every row.
    pub fn gaussian(fwhm: f64, reference_frequency: Option<f64>) -> Self {
        Self::of(Pattern::Gaussian { fwhm, reference_frequency })
    }

    /// The pattern (2 J₁(x) / x)² of a uniformly lit dish of this diameter, in metres.
    pub fn airy(diameter: f64) -> Self {
        Self::of(Pattern::Airy { diameter, other_dish: None })
    }

    /// The beam of a baseline between unlike dishes, which is the product of their voltage patterns. Each is given as
    /// its diameter and that of its blockage, in metres.
    pub fn airy_pair([diameter, blockage]: [f64; 2], other_dish: [f64; 2]) -> Self {
        Self::of(Pattern::Airy { diameter, other_dish: Some(other_dish) }).blockage(blockage)
    }

    /// Says that the pattern is a guess, which holds only where it is above this response. A component with over 1% of
    /// its flux farther out is then an error.
    #[must_use]
    pub fn trusted_above(self, response: f64) -> Self {
        Self { trusted_above: response, ..self }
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
            Pattern::Airy { diameter, other_dish } => {
                let own = [diameter, self.blockage];
                Form::airy([own, other_dish.unwrap_or(own)], SPEED_OF_LIGHT / frequency)
            }
        }
    }

    /// The radius in (u, v) over which it spreads a visibility: the dish's diameter, in wavelengths.
    pub(crate) fn aperture(&self, frequency: f64) -> f64 {
        self.form(frequency).extent(1e-4)
    }

    /// The beam as a function of the angle times its [aperture](Beam::aperture), which is the same at every frequency.
    pub(crate) fn unit_form(&self) -> Form {
        let mut form = self.form(1e11);
        form.sizes = if form.sizes[0] > 0.0 { [0.5, 0.0] } else { [0.0, Form::ring([0.0, 1.0]).extent(1e-4).recip()] };
        form
    }

    /// The angle at which it first falls to `response`.
    pub(crate) fn angle_at(&self, frequency: f64, response: f64) -> f64 {
        let form = self.unit_form();
        let (mut inner, mut step) = (0.0, 0.125);
        // Steps may pass over every null of a pattern, so a tiny response might never be met.
        while step > 1e-6 && inner < FARTHEST_LOBE {
            if form.value(inner + step) > response { inner += step } else { step /= 2.0 }
        }
        inner / self.aperture(frequency)
    }

    /// The angle out to which a pointing adds to a dirty image. It is public only for the Python package.
    #[doc(hidden)]
    pub fn main_lobe(&self, frequency: f64) -> f64 {
        self.angle_at(frequency, END_OF_MAIN_LOBE)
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
            Pattern::Airy { diameter, other_dish } => {
                for [diameter, blockage] in [[diameter, self.blockage]].into_iter().chain(other_dish) {
                    require!(
                        diameter > 0.0 && diameter <= 1e4,
                        "the beam's diameter is {diameter}, but must be a dish's, in metres (above 0, at most 10000)"
                    );
                    require!(
                        (0.0..=0.9 * diameter).contains(&blockage),
                        "the beam's blockage is {blockage}, but must be a diameter in metres, from 0 to 0.9 of the dish's"
                    );
                }
            }
        }
        require!(
            (0.0..1.0).contains(&self.trusted_above),
            "the beam's trusted_above is {}, but must be a response, from 0 to below 1",
            self.trusted_above
        );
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
