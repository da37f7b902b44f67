//! Radial functions known in closed form: the visibilities of rings and disks, and the primary beams.

use std::f64::consts::{PI, TAU};

use crate::model::{Beam, Pattern, Reals, Shape, Source};

const SPEED_OF_LIGHT: f64 = 299_792_458.0;

/// A function of q that is 1 at 0: the Fourier transform of a round shape of unit flux.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Form {
    Ring {
        radius: f64,
        sigma: f64,
    },
    Disk {
        radius: f64,
    },
    /// The square of a disk's.
    Airy {
        radius: f64,
    },
}

/// 2 J₁(x) / x.
fn jinc(x: f64) -> f64 {
    if x < 1e-4 { 1.0 - x * x / 8.0 } else { 2.0 * libm::j1(x) / x }
}

fn jinc_slope(x: f64) -> f64 {
    if x < 1e-4 { -x / 4.0 + x.powi(3) / 48.0 } else { -2.0 * libm::jn(2, x) / x }
}

fn blur(sigma: f64, q: f64) -> f64 {
    (-2.0 * (PI * sigma * q).powi(2)).exp()
}

impl Form {
    pub fn value(self, q: f64) -> f64 {
        match self {
            Self::Ring { radius, sigma } => libm::j0(TAU * radius * q) * blur(sigma, q),
            Self::Disk { radius } => jinc(TAU * radius * q),
            Self::Airy { radius } => jinc(TAU * radius * q).powi(2),
        }
    }

    /// The radius and σ.
    fn sizes(self) -> [f64; 2] {
        match self {
            Self::Ring { radius, sigma } => [radius, sigma],
            Self::Disk { radius } | Self::Airy { radius } => [radius, 0.0],
        }
    }

    /// The derivatives with respect to radius × q and to σ × q, the only way that the three enter.
    fn scaled_slopes(self, q: f64) -> [f64; 2] {
        match self {
            Self::Ring { radius, sigma } => {
                [-TAU * libm::j1(TAU * radius * q) * blur(sigma, q), -TAU * TAU * sigma * q * self.value(q)]
            }
            Self::Disk { radius } => [TAU * jinc_slope(TAU * radius * q), 0.0],
            Self::Airy { radius } => [2.0 * TAU * jinc(TAU * radius * q) * jinc_slope(TAU * radius * q), 0.0],
        }
    }

    /// The derivatives with respect to the radius and to σ.
    pub fn size_slopes(self, q: f64) -> [f64; 2] {
        self.scaled_slopes(q).map(|slope| slope * q)
    }

    fn slope(self, q: f64) -> f64 {
        self.scaled_slopes(q).iter().zip(self.sizes()).map(|(slope, size)| slope * size).sum()
    }

    /// How many σ of a Gaussian matter, on the sky or in q.
    fn sigmas(tolerance: f64) -> f64 {
        (-2.0 * (tolerance / 100.0).ln()).sqrt()
    }

    /// The radius that holds all the flux that matters, which sets how fast the function can wave.
    pub fn extent(self, tolerance: f64) -> f64 {
        match self {
            Self::Ring { radius, sigma } => radius + Self::sigmas(tolerance) * sigma,
            Self::Disk { radius } => radius,
            Self::Airy { radius } => 2.0 * radius,
        }
    }

    /// The q past which the function may be taken as zero.
    pub fn cutoff(self, tolerance: f64) -> f64 {
        Self::sigmas(tolerance) / (TAU * self.sizes()[1].abs())
    }
}

/// The beam at `frequency`, as a function of the angle from its pointing.
pub(crate) fn beam_form(beam: &Beam, frequency: f64) -> Form {
    match beam.pattern {
        Pattern::Gaussian { fwhm, reference_frequency } => {
            let fwhm = fwhm * reference_frequency.map_or(1.0, |reference| reference / frequency);
            Form::Ring { radius: 0.0, sigma: (8.0 * 2f64.ln()).sqrt() / (TAU * fwhm) }
        }
        Pattern::Airy { diameter } => Form::Airy { radius: 0.5 * diameter * frequency / SPEED_OF_LIGHT },
    }
}

/// The beam at a position on the sky, then its derivatives as that position moves east and north.
pub(crate) fn beam_response(beam: &Beam, frequency: f64, position: [f64; 2]) -> [f64; 3] {
    let form = beam_form(beam, frequency);
    let [east, north] = [0, 1].map(|axis| position[axis] - beam.pointing[axis]);
    let angle = east.hypot(north);
    let slope = if angle > 0.0 { form.slope(angle) / angle } else { 0.0 };
    [form.value(angle), slope * east, slope * north]
}

/// The radius that holds 99% of the flux of a source that is attenuated at its centre; 0 for the others.
fn bulk_radius(shape: &Shape<'_>) -> f64 {
    match *shape {
        Shape::Disk { radius, .. } => radius,
        Shape::Ring { radius, sigma, .. } => radius + 3.0 * sigma,
        Shape::Profile { radius, intensity: Reals::Double(intensity) } => {
            let annuli = radius.windows(2).zip(intensity.windows(2));
            let fluxes = annuli.map(|(r, i)| (r[0] * i[0].abs() + r[1] * i[1].abs()) * (r[1] - r[0]));
            let mut left = 0.99 * fluxes.clone().sum::<f64>();
            let inner = fluxes.take_while(|flux| {
                left -= flux;
                left > 0.0
            });
            radius[(inner.count() + 1).min(radius.len() - 1)]
        }
        Shape::Profile { radius, .. } => radius[radius.len() - 1],
        Shape::Picture(_) | Shape::Point { .. } | Shape::Points(_) => 0.0,
    }
}

/// The largest change of the beam across a source, as a fraction of its value at the source's centre.
pub(crate) fn beam_variation(beam: &Beam, frequency: f64, source: &Source<'_>) -> f64 {
    let (form, radius) = (beam_form(beam, frequency), bulk_radius(&source.shape));
    let centre = (source.offset[0] - beam.pointing[0]).hypot(source.offset[1] - beam.pointing[1]);
    let across = (-4..=4).map(|step| form.value((centre + radius * f64::from(step) / 4.0).max(0.0)));
    let reference = form.value(centre);
    across.map(|value| (value - reference).abs()).fold(0.0, f64::max) / reference.max(f64::MIN_POSITIVE)
}
