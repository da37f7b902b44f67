//! The stencils of one pattern of beam, and the errors that each leaves, which are measured once and kept.
//!
//! Angles are multiplied by the beam's aperture, so that all frequencies share these. Radii are known by their *class*,
//! of which an octave has four, and a source's distance from the pointing by the *knots* on either side of it.

use std::collections::HashMap;
use std::f64::consts::{FRAC_PI_8, PI};
use std::ops::RangeInclusive;
use std::sync::Arc;

use num_complex::Complex64;

use super::quadrature::gauss_rule;
use super::stencil::Stencil;
use super::tabulated::Tabulated;
use crate::error::Result;
use crate::model::Form;
use crate::runtime::{Cache, Guarded};

/// Beyond this angle the beam is computed, not read.
const END_OF_TABLE: f64 = 32.0;
/// The classes past a stencil's own at which it is checked.
const CHECKED_OUTSIDE: [i32; 8] = [1, 2, 3, 4, 6, 8, 12, 16];
/// Below this many knots they double, and from there on they are an eighth apart.
const DOUBLING_KNOTS: i32 = 12;
/// So many knots span a sidelobe, and later sidelobes are fainter.
const MOST_KNOTS: i32 = 9;
const MOST_KEPT: usize = 1 << 15;

/// The least class whose radius is at least this.
pub(crate) fn class_of(radius: f64) -> i32 {
    (4.0 * radius.log2()).ceil().clamp(-200.0, 200.0) as i32
}

fn radius_of(class: i32) -> f64 {
    (0.25 * f64::from(class)).exp2()
}

/// What a stencil leaves of the beam.
#[derive(Clone, Copy, Default)]
pub(crate) struct Errors {
    /// The largest error within the stencil's own class, and within each of [`CHECKED_OUTSIDE`].
    within: [f64; 1 + CHECKED_OUTSIDE.len()],
    /// The sum of the amplitudes' sizes, by which it magnifies the errors of a source's table.
    pub magnification: f64,
}

impl Errors {
    /// The largest error out to a radius that is so many classes past the stencil's own.
    pub fn within(&self, classes: i32) -> f64 {
        let zone = if classes <= 0 { 0 } else { 1 + CHECKED_OUTSIDE.partition_point(|&checked| checked < classes) };
        self.within.get(zone).copied().unwrap_or(1.0 + self.magnification)
    }

    fn or(mut self, other: Self) -> Self {
        self.within.iter_mut().zip(other.within).for_each(|(own, other)| *own = own.max(other));
        Self { magnification: self.magnification.max(other.magnification), ..self }
    }
}

pub(crate) struct Aperture {
    pub form: Form,
    table: Tabulated,
    /// Along one axis, the beam's waves are about as strong as (1 − frequency²) to this power.
    exponent: f64,
    stencils: Guarded<HashMap<(usize, i32), Arc<Stencil>>>,
    errors: Guarded<HashMap<(usize, i32, i32), Errors>>,
}

/// The value for `key`, which is made outside the lock if it is missing.
fn kept<K: Eq + std::hash::Hash, V: Clone>(
    map: &Guarded<HashMap<K, V>>,
    key: K,
    make: impl FnOnce() -> Result<V>,
) -> Result<V> {
    if let Some(value) = map.with(|map| map.get(&key).cloned()) {
        return Ok(value);
    }
    let value = make()?;
    map.with(|map| {
        if map.len() >= MOST_KEPT {
            map.clear();
        }
        map.insert(key, value.clone());
    });
    Ok(value)
}

impl Aperture {
    /// For a beam whose waves make at most one cycle for each unit of angle.
    pub fn of(form: Form) -> Result<Arc<Self>> {
        static APERTURES: Cache<Form, Aperture> = Cache::new(16);
        APERTURES.get(form, 1, || {
            let table = Tabulated::new(|angle| form.value(angle), form.extent(1e-14), END_OF_TABLE, 1e-14)?;
            let variance = -form.slope(1e-6) / (4.0 * PI * PI * 1e-6);
            let exponent = (0.5 / variance - 1.5).max(0.0);
            Ok(Self { form, table, exponent, stencils: Guarded::default(), errors: Guarded::default() })
        })
    }

    /// The beam at `offset` from a centre, which is itself so far from the pointing.
    fn value(&self, centre: [f64; 2], offset: [f64; 2]) -> f64 {
        let angle = ((centre[0] + offset[0]).powi(2) + (centre[1] + offset[1]).powi(2)).sqrt();
        if angle < END_OF_TABLE { self.table.at(angle) } else { self.form.value(angle) }
    }

    /// The stencil with `len` waves along each axis, for a square of this class. They lie at the nodes of Gauss's rule,
    /// which doubles its order for a source near the pointing.
    pub fn stencil(&self, len: usize, class: i32) -> Result<Arc<Stencil>> {
        kept(&self.stencils, (len, class), || {
            let frequencies = gauss_rule(len, self.exponent)?.iter().map(|[node, _]| *node).collect();
            Ok(Arc::new(Stencil::new(frequencies, radius_of(class))))
        })
    }

    /// A stencil's amplitudes about a centre that is so far from the pointing.
    pub fn amplitudes(&self, stencil: &Stencil, centre: [f64; 2]) -> Vec<Complex64> {
        stencil.amplitudes(|offset| self.value(centre, offset))
    }

    /// The errors of a stencil at any of these distances from the pointing.
    pub fn errors(&self, len: usize, class: i32, distances: &RangeInclusive<f64>) -> Result<Errors> {
        let knot = |distance: f64| match 8.0 * distance {
            eighths @ 1.0.. => eighths - 1.0 + f64::from(DOUBLING_KNOTS),
            eighths => (eighths.log2() + f64::from(DOUBLING_KNOTS)).max(0.5),
        };
        let (first, last) = (knot(*distances.start()).floor() as i32, knot(*distances.end()).ceil() as i32);
        let mut knots = first..=last.min(first.max(DOUBLING_KNOTS).saturating_add(MOST_KNOTS));
        knots.try_fold(Errors::default(), |worst, knot| {
            let distance = match knot - DOUBLING_KNOTS {
                _ if knot == 0 => 0.0,
                doublings @ ..0 => 0.125 * f64::from(doublings).exp2(),
                steps => 0.125 * f64::from(steps + 1),
            };
            let measure = || Ok(self.measure(&*self.stencil(len, class)?, class, distance));
            Ok(worst.or(kept(&self.errors, (len, class, knot), measure)?))
        })
    }

    /// Compares a stencil with the beam on a grid, for three directions to the pointing. The others follow by symmetry.
    fn measure(&self, stencil: &Stencil, class: i32, distance: f64) -> Errors {
        let (len, inside) = (stencil.len(), stencil.len().max(8));
        let radii: Vec<f64> =
            [0].into_iter().chain(CHECKED_OUTSIDE).map(|outside| radius_of(class + outside)).collect();
        let half = (1..inside).map(|step| radii[0] * step as f64 / inside as f64).chain(radii.iter().copied());
        let places = half.flat_map(|place| [place, -place]).chain([0.0]);
        let lines: Vec<_> = places.map(|place| (place, stencil.waves_at(place))).collect();
        let mut errors = Errors::default();
        for direction in [0.0, FRAC_PI_8, 2.0 * FRAC_PI_8] {
            let centre = [distance * direction.cos(), distance * direction.sin()];
            let amplitudes = self.amplitudes(stencil, centre);
            errors.magnification = errors.magnification.max(amplitudes.iter().map(|amplitude| amplitude.norm()).sum());
            for (north, waves) in &lines {
                let along = |line: &[Complex64]| line.iter().zip(waves).map(|(a, b)| a * b).sum();
                let line: Vec<Complex64> = amplitudes.chunks(len).map(along).collect();
                for (east, waves) in &lines {
                    let square = (east * east + north * north) * (1.0 - 1e-9);
                    let Some(zone) = radii.iter().position(|radius| square <= radius * radius) else { continue };
                    let sum: f64 = line.iter().zip(waves).map(|(a, b)| a.re * b.re - a.im * b.im).sum();
                    let error = (sum - self.value(centre, [*east, *north])).abs();
                    // Waves that rounding cannot tell apart give NaN.
                    errors.within[zone] = if error.is_nan() { f64::INFINITY } else { errors.within[zone].max(error) };
                }
            }
        }
        (1..radii.len()).for_each(|zone| errors.within[zone] = errors.within[zone].max(errors.within[zone - 1]));
        errors
    }
}
