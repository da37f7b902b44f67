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
    /// The b and the n for which its wings fall no slower than exp(−b (r / radius)^(1/n)).
    fn fall(self) -> [f64; 2] {
        match self.law {
            Law::Sersic => [low_median(2.0 * self.index), self.index],
            Law::Spergel => [1.3 * low_median(self.index + 1.0).sqrt(), 1.0],
        }
    }

    /// A radius outside which it has at most the part `tail` of its flux.
    pub fn radius_beyond(self, tail: f64) -> f64 {
        // A Spergel profile's wings fall faster than those of this gamma distribution.
        let shape = if self.law == Law::Sersic { 2.0 * self.index } else { self.index + 2.0 };
        let [b, n] = self.fall();
        self.radius * (gamma_tail(shape, tail) / b).powf(n)
    }

    /// At a radius, about its flux for each unit of ln r, and how steeply its wings fall in ln r.
    pub fn density(self) -> impl Fn(f64) -> [f64; 2] {
        let shape = if self.law == Law::Sersic { 2.0 * self.index } else { 2.0 + self.index + self.index.min(0.0) };
        let ([b, n], normalisation) = (self.fall(), libm::lgamma(shape));
        move |radius| {
            let y = b * (radius / self.radius).powf(n.recip());
            [(shape * y.ln() - y - normalisation).exp() / n, y / n]
        }
    }
}
