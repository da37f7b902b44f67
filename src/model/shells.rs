//! How far a source's flux lies from its centre, for bounding what an effect that changes across it may do.

use std::f64::consts::{LN_2, PI};

use super::circle::Circle;
use super::source::{Shape, Source};

/// Each shell of a Gaussian leaves this part of the flux to the shells outside it.
const REMAINDER: f64 = 0.4;
/// A galaxy's shells, which double in area, reach this many half-octaves inside its half-light radius.
const HALF_OCTAVES_INSIDE: i32 = 24;

/// A part of a source's summed absolute flux, which lies within `radius` of its centre.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Shell {
    pub radius: f64,
    pub flux: f64,
    /// The σ of a Gaussian that the part is at least as smooth as, so that long baselines do not see it.
    pub smoothness: f64,
}

impl Shell {
    /// All the flux, with sharp edges.
    pub fn whole(radius: f64) -> Self {
        Self { radius, flux: 1.0, smoothness: 0.0 }
    }

    /// A bound on what baselines from `shortest` on see of it. It falls half as fast as the Gaussian's own transform,
    /// which leaves room for a polynomial factor on the sky.
    pub fn seen(self, shortest: f64) -> f64 {
        self.flux * (-(PI * self.smoothness * shortest).powi(2)).exp()
    }

    /// The baseline beyond which a ten-thousandth of it is seen.
    pub fn longest_baseline(self) -> f64 {
        3.0 / (PI * self.smoothness)
    }

    /// The shells of a source, from the innermost. They leave out the part `tail` of its flux.
    pub fn all(source: &Source<'_>, tail: f64) -> Vec<Self> {
        let (blur, squash) = (source.shaping.blur, source.inc.cos().abs());
        let reach = |tail| Circle::reach_from(source.offset, source, tail);
        let smoothness = match source.shape {
            Shape::Galaxy { galaxy, .. } if galaxy.radius > 0.0 => {
                let (density, last) = (galaxy.density(), galaxy.radius_beyond(tail));
                let radii = (-HALF_OCTAVES_INSIDE..).map(|step| galaxy.radius * (0.5 * f64::from(step)).exp2());
                let mut shells = Vec::from_iter(radii.take_while(|&radius| radius < 1.5 * last).map(|radius| {
                    let [flux, steepness] = density(radius * (-0.25_f64).exp2());
                    let smoothness = (0.7 * radius * squash / (steepness + 1.5).sqrt()).hypot(blur);
                    Self { radius: radius + 3.0 * blur, flux: 0.5 * LN_2 * flux, smoothness }
                }));
                shells[0].flux += (1.0 - shells.iter().map(|shell| shell.flux).sum::<f64>()).max(0.0);
                return shells;
            }
            Shape::Closed { form, .. } => (form.sizes[1] * squash).hypot(blur),
            _ => blur,
        };
        if reach(REMAINDER) == reach(tail) {
            return vec![Self { smoothness, ..Self::whole(reach(tail)) }];
        }
        let outside = std::iter::successors(Some(1.0), |flux| Some(flux * REMAINDER)).take_while(|&flux| flux > tail);
        outside
            .map(|flux| Self { radius: reach(flux * REMAINDER), flux: flux * (1.0 - REMAINDER), smoothness })
            .collect()
    }
}
