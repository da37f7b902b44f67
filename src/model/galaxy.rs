//! Galaxies: round profiles that never end, each of a family with one index.

/// A family of profiles.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Law {
    /// exp(−b r^(1/n)).
    Sersic,
    /// The profile whose transform is (1 + (k / c)²)^−(1+ν).
    Spergel,
}

impl Law {
    /// The least and the greatest index.
    pub const fn range(self) -> [f64; 2] {
        match self {
            Self::Sersic => [0.4, 6.0],
            Self::Spergel => [-0.85, 4.0],
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Galaxy {
    pub law: Law,
    /// The half-light radius.
    pub radius: f64,
    pub index: f64,
}

/// A little under the median of the gamma distribution of this shape.
fn low_median(shape: f64) -> f64 {
    (-shape.recip()).exp2() * (shape + 0.359)
}

/// A point beyond which the gamma distribution of this shape has at most `tail`, which is small.
fn gamma_tail(shape: f64, tail: f64) -> f64 {
    let constant = -tail.ln() - libm::lgamma(shape);
    let step = |y: f64| constant + shape * y.ln() - y.min(y - shape + 1.0).ln();
    (0..12).fold(4.0 * (shape - tail.ln()), |y, _| step(y))
}

impl Galaxy {
    /// A radius outside which it has at most the part `tail` of its flux.
    pub fn radius_beyond(self, tail: f64) -> f64 {
        let Self { law, radius, index } = self;
        radius
            * match law {
                Law::Sersic => (gamma_tail(2.0 * index, tail) / low_median(2.0 * index)).powf(index),
                // Its wings fall faster than those of this gamma distribution, and c is no less than this.
                Law::Spergel => gamma_tail(index + 2.0, tail) / (1.3 * low_median(index + 1.0).sqrt()),
            }
    }
}
