//! The primary beam.

use crate::error::{Result, require};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Pattern {
    Gaussian { fwhm: f64, reference_frequency: Option<f64> },
    Airy { diameter: f64 },
}

/// The power pattern of the antennas, which attenuates the sky away from the pointing.
///
/// Images, cubes and scattered points are attenuated where each pixel or point lies on the sky. Profiles and
/// closed forms are attenuated at their centres: see [`Plan::beam_variation`](crate::Plan::beam_variation).
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Beam {
    pub(crate) pattern: Pattern,
    pub(crate) pointing: [f64; 2],
}

impl Beam {
    /// A Gaussian with this full width at half maximum, in radians. With a reference frequency in Hz, that is
    /// its width there and it narrows as 1 / frequency; without one it is the same for every row.
    pub fn gaussian(fwhm: f64, reference_frequency: Option<f64>) -> Self {
        Self { pattern: Pattern::Gaussian { fwhm, reference_frequency }, pointing: [0.0; 2] }
    }

    /// The pattern (2 J₁(x) / x)² of a uniformly lit dish of this diameter, in metres.
    pub fn airy(diameter: f64) -> Self {
        Self { pattern: Pattern::Airy { diameter }, pointing: [0.0; 2] }
    }

    /// Points the beam to the east and to the north of the phase centre, in radians.
    #[must_use]
    pub fn offset(self, dra: f64, ddec: f64) -> Self {
        Self { pointing: [dra, ddec], ..self }
    }

    pub(crate) fn scales_with_frequency(&self) -> bool {
        !matches!(self.pattern, Pattern::Gaussian { reference_frequency: None, .. })
    }

    pub(crate) fn check(&self, has_frequency: bool) -> Result<()> {
        match self.pattern {
            Pattern::Gaussian { fwhm, reference_frequency } => {
                require!(fwhm > 0.0, "the beam's fwhm is {fwhm}, but must be positive");
                require!(
                    fwhm <= std::f64::consts::PI,
                    "the beam's fwhm is {fwhm} radians, wider than the sky; is it in arcsec or degrees?"
                );
                let reference = reference_frequency.unwrap_or(1.0);
                require!(
                    reference > 0.0 && reference.is_finite(),
                    "the beam's reference_frequency is {reference}, but must be positive and finite"
                );
            }
            Pattern::Airy { diameter } => {
                require!(
                    diameter > 0.0 && diameter <= 1e4,
                    "the beam's diameter is {diameter}, but must be a dish's, in metres (above 0, at most 10000)"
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
