//! How a source is averaged over each row's channel and integration.
//!
//! Along each of the two axes, smearing is too small to matter, or dims the source as it would a point at its centre,
//! or is a sum over sub-samples at the nodes of Gauss's rule.

use std::f64::consts::PI;

use super::sub_samples::{Smearing, SubSample};
use crate::error::{Result, invalid};
use crate::instrument::{Beam, Swept};
use crate::model::{Shell, Source};
use crate::numerics::gauss_rule;
use crate::plan::engine::setting::Setting;

/// The part of a source's flux that each axis may err by. The rest of 1e-3 is for what the shells leave out.
pub(crate) const AXIS_TOLERANCE: f64 = 4.5e-4;
pub(crate) const TAIL: f64 = 4e-5;
const MOST_ALONG_AXIS: usize = 256;
const MOST_SUB_SAMPLES: usize = 4096;

/// A bound on how much the logarithm of a source's brightness changes with that of the frequency: through this spectral
/// index, and through a beam that it reaches so far into.
pub(crate) fn colour(index: Option<f64>, beam: Option<&Beam>, (frequency, farthest): (f64, f64)) -> f64 {
    let scaling = beam.filter(|beam| beam.scales_with_frequency());
    index.map_or(0.0, |index| index.abs() + 0.5)
        + scaling.map_or(0.0, |beam| (2.3 * farthest * beam.aperture(frequency)).min(1.5))
}

/// The logarithm of the error of Gauss's rule on a wave that gains one radian from the middle to an end.
fn log_gauss_error(count: usize) -> f64 {
    let (count, log_factorial) = (count as f64, |number: f64| libm::lgamma(number + 1.0));
    count * 4f64.ln() + 4.0 * log_factorial(count) - (2.0 * count + 1.0).ln() - 3.0 * log_factorial(2.0 * count)
}

impl Smearing {
    /// For terms whose centres are within `scatter` of `place`, each with these `shells` about it.
    pub fn new(
        setting: &Setting<'_>,
        source: &Source<'_>,
        (place, scatter): ([f64; 2], f64),
        shells: &[Shell],
    ) -> Result<Self> {
        let Some(sweeps) = setting.sweeps else { return Ok(Self::default()) };
        let (direction, outer) =
            (setting.instrument.direction(place, setting.coverage.has_w), shells[shells.len() - 1].radius);
        let (mut counts, mut smearing, mut has_loss) = ([1; 2], Self::default(), false);
        for (axis, count) in counts.iter_mut().enumerate() {
            // For each pointing that may see it smeared: each shell's part of the flux there, and how that is swept.
            let mut seen: Vec<Vec<(f64, Swept)>> = Vec::new();
            for index in setting.pointings() {
                let (bounds, groups) = (&sweeps.pointings[index][axis], &setting.coverage.pointings[index].groups);
                let (beam, [lowest, highest]) = (setting.beam(groups.start), setting.coverage.band(groups));
                let angle = beam.map_or(0.0, |beam| beam.angle_to(place));
                let brightest = beam.map_or(1.0, |beam| beam.form(lowest).envelope((angle - scatter - outer).max(0.0)));
                let swept = |shell: &Shell| {
                    let sweep = bounds.longest.min(bounds.rate * shell.longest_baseline());
                    let index = source.spectrum.map(|(index, _)| index);
                    let slope =
                        if axis == 0 { colour(index, beam, (highest, angle + scatter + shell.radius)) } else { 0.0 };
                    let centre = sweep * (bounds.distance_to(direction) + scatter);
                    (
                        brightest * shell.flux,
                        Swept { centre, spread: sweep * shell.radius, colour: slope * sweeps.stretch },
                    )
                };
                has_loss |= brightest * (PI * bounds.loss).powi(2) / 6.0 > TAIL;
                if brightest * swept(&Shell::whole(outer)).1.half_phase().powi(2) / 6.0 > AXIS_TOLERANCE {
                    seen.push(shells.iter().map(swept).collect());
                }
            }
            let is_enough = |error: &dyn Fn(Swept) -> f64, share: f64| {
                seen.iter().all(|shells| {
                    shells.iter().map(|&(flux, swept)| flux * error(swept)).sum::<f64>() <= share * AXIS_TOLERANCE
                })
            };
            let serves = |count: usize, share: f64| {
                let constant = log_gauss_error(count);
                is_enough(&|swept| (constant + 2.0 * count as f64 * swept.half_phase().ln()).exp().min(2.0), share)
            };
            if seen.is_empty() || serves(1, 1.0) {
                continue;
            }
            smearing.is_dimmed[axis] = is_enough(&Swept::error_at_centre, 1.0);
            if !smearing.is_dimmed[axis] {
                smearing.is_chromatic |= !is_enough(&Swept::error_without_colour, 0.5);
                *count = (2..=MOST_ALONG_AXIS).find(|&count| serves(count, 0.5)).unwrap_or(usize::MAX);
            }
        }
        if counts[0].saturating_mul(counts[1]) > MOST_SUB_SAMPLES {
            return Err(invalid!(
                "a row's channel or integration smears the component over hundreds of fringes, which is too many to add \
                 up; make it smaller, leave out the longest baselines, or turn smearing off"
            ));
        }
        if counts != [1; 2] || smearing.is_dimmed != [false; 2] || has_loss {
            let (band, time) = (gauss_rule(counts[0], 0.0)?, gauss_rule(counts[1], 0.0)?);
            let pairs = band.iter().flat_map(|band| time.iter().map(move |time| (band, time)));
            let sub_sample =
                |(a, b): (&[f64; 2], &[f64; 2])| SubSample { place: [0.5 * a[0], 0.5 * b[0]], share: a[1] * b[1] };
            smearing.sub_samples = pairs.map(sub_sample).collect();
        }
        Ok(smearing)
    }
}
