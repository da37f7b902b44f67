//! Radial functions known in closed form: the visibilities of round shapes, and the primary beams.

use std::f64::consts::{PI, TAU};

/// A form's radius and the σ of its blur, in radians. One that a kind lacks is 0.
pub(crate) type Sizes = [f64; 2];

/// The Fourier transform of a sharp round shape of unit flux, as a function of x = 2π × radius × q.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Curve {
    /// The transform of one azimuthal mode of a ring, less its angular factor.
    Ring {
        mode: u32,
    },
    Disk,
    Sphere,
    /// Two disks convolved with each other.
    Airy([Aperture; 2]),
}

/// A disk with a hole. Its radius is in units of the form's, and the hole's in units of its own.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Aperture {
    radius: f64,
    hole: f64,
}

impl Aperture {
    /// Its transform, given that of a whole disk. `power` is 1 for a slope and 0 for anything else.
    fn combine(self, of_disk: fn(f64) -> f64, x: f64, sign: f64, power: i32) -> f64 {
        let Self { radius, hole } = self;
        let of_hole = if hole > 0.0 { hole.powi(2 + power) * of_disk(hole * radius * x) } else { 0.0 };
        radius.powi(power) * (of_disk(radius * x) + sign * of_hole) / (1.0 - hole * hole)
    }

    fn value(self, x: f64) -> f64 {
        self.combine(jinc, x, -1.0, 0)
    }

    fn slope(self, x: f64) -> f64 {
        self.combine(jinc_slope, x, -1.0, 1)
    }

    fn envelope(self, x: f64) -> f64 {
        // √x |J₁(x)| is never above 0.826.
        self.combine(|x| (1.652 / (x * x.sqrt())).min(1.0), x, 1.0, 0).min(1.0)
    }
}

/// 2 J₁(x) / x.
fn jinc(x: f64) -> f64 {
    if x < 1e-4 { 1.0 - x * x / 8.0 } else { 2.0 * libm::j1(x) / x }
}

fn jinc_slope(x: f64) -> f64 {
    if x < 1e-4 { -x / 4.0 + x.powi(3) / 48.0 } else { -2.0 * libm::jn(2, x) / x }
}

/// 3 (sin x − x cos x) / x³, and its slope.
fn ball(x: f64) -> [f64; 2] {
    if x >= 1.0 {
        let (sin, cos) = x.sin_cos();
        let value = 3.0 * (sin - x * cos) / x.powi(3);
        return [value, 3.0 * (sin / x - value) / x];
    }
    // Below that the two terms cancel, and the series is quick.
    let (mut term, [mut value, mut slope]) = (1.0, [1.0, 0.0]);
    for order in (2..=18).step_by(2).map(f64::from) {
        let over_x = -term * x / (order * (order + 3.0));
        term = over_x * x;
        value += term;
        slope += order * over_x;
    }
    [value, slope]
}

impl Curve {
    fn value(self, x: f64) -> f64 {
        match self {
            Self::Ring { mode } => libm::jn(mode as i32, x),
            Self::Disk => jinc(x),
            Self::Sphere => ball(x)[0],
            Self::Airy([one, other]) if one == other => one.value(x).powi(2),
            Self::Airy([one, other]) => one.value(x) * other.value(x),
        }
    }

    fn slope(self, x: f64) -> f64 {
        match self {
            Self::Ring { mode } => 0.5 * (libm::jn(mode as i32 - 1, x) - libm::jn(mode as i32 + 1, x)),
            Self::Disk => jinc_slope(x),
            Self::Sphere => ball(x)[1],
            Self::Airy([one, other]) if one == other => 2.0 * one.value(x) * one.slope(x),
            Self::Airy([one, other]) => one.value(x) * other.slope(x) + one.slope(x) * other.value(x),
        }
    }

    /// How far the shape reaches, in radii.
    fn reach(self) -> f64 {
        if matches!(self, Self::Airy(_)) { 2.0 } else { 1.0 }
    }
}

/// A function of q that is 1 at 0: the Fourier transform of a round shape of unit flux, blurred by a Gaussian.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Form {
    curve: Curve,
    pub sizes: Sizes,
}

impl Form {
    /// A Gaussian is a ring of radius 0.
    pub fn ring(sizes: Sizes) -> Self {
        Self { curve: Curve::Ring { mode: 0 }, sizes }
    }

    /// The radial part of a ring's azimuthal mode, which is 0 at 0. Only a ring has any.
    pub fn of_mode(self, mode: u32) -> Self {
        if mode == 0 { self } else { Self { curve: Curve::Ring { mode }, ..self } }
    }

    pub fn disk(sizes: Sizes) -> Self {
        Self { curve: Curve::Disk, sizes }
    }

    pub fn sphere(sizes: Sizes) -> Self {
        Self { curve: Curve::Sphere, sizes }
    }

    /// The product of two dishes' voltage patterns. Each has a diameter and a blockage, in units of `wavelength`'s.
    pub fn airy(dishes: [[f64; 2]; 2], wavelength: f64) -> Self {
        let mean = dishes[0][0].midpoint(dishes[1][0]);
        let apertures =
            dishes.map(|[diameter, blockage]| Aperture { radius: diameter / mean, hole: blockage / diameter });
        Self { curve: Curve::Airy(apertures), sizes: [0.5 * mean / wavelength, 0.0] }
    }

    fn blur(self, q: f64) -> f64 {
        (-2.0 * (PI * self.sizes[1] * q).powi(2)).exp()
    }

    pub fn value(self, q: f64) -> f64 {
        self.curve.value(TAU * self.sizes[0] * q) * self.blur(q)
    }

    /// A bound on the function from `q` on.
    pub fn envelope(self, q: f64) -> f64 {
        let Curve::Airy(apertures) = self.curve else { return self.blur(q) };
        apertures.iter().map(|aperture| aperture.envelope(TAU * self.sizes[0] * q)).product()
    }

    /// The derivatives with respect to radius × q and to σ × q, the only way that the three enter.
    fn scaled_slopes(self, q: f64) -> Sizes {
        let [radius, sigma] = self.sizes;
        let by_blur = if sigma == 0.0 { 0.0 } else { -TAU * TAU * sigma * q * self.value(q) };
        [TAU * self.curve.slope(TAU * radius * q) * self.blur(q), by_blur]
    }

    /// The derivatives with respect to the sizes.
    pub fn size_slopes(self, q: f64) -> Sizes {
        self.scaled_slopes(q).map(|slope| slope * q)
    }

    pub fn slope(self, q: f64) -> f64 {
        self.scaled_slopes(q).iter().zip(self.sizes).map(|(slope, size)| slope * size).sum()
    }

    /// How many σ of a Gaussian matter, on the sky or in q.
    fn sigmas(tolerance: f64) -> f64 {
        (-2.0 * (tolerance / 100.0).ln()).sqrt()
    }

    /// The radius at which the shape ends, taking its blur to end at `sigmas` σ.
    pub fn radius_within(self, sigmas: f64) -> f64 {
        self.curve.reach() * self.sizes[0] + sigmas * self.sizes[1]
    }

    /// The radius that holds all the flux that matters, which sets how fast the function can wave.
    pub fn extent(self, tolerance: f64) -> f64 {
        self.radius_within(Self::sigmas(tolerance))
    }

    /// The q past which the function may be taken as zero.
    pub fn cutoff(self, tolerance: f64) -> f64 {
        Self::sigmas(tolerance) / (TAU * self.sizes[1].abs())
    }
}
