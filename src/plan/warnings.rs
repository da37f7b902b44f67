//! Input that can be computed with, but is probably not what was meant.

use std::f64::consts::{PI, TAU};
use std::fmt;

use crate::model::{Beam, Model, Sky, Source};
use crate::rows::Coverage;

/// No radio interferometer works below this, and every one would if its frequencies were in MHz or GHz.
const LOWEST_FREQUENCY: f64 = 1e6;
/// A fit may take an angle this far past its usual range.
const ANGLE_SLACK: f64 = 1.25;
const MOST_BEAM_VARIATION: f64 = 0.01;

/// What a [`Warning`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum WarningKind {
    /// A value looks to be in degrees, or in GHz.
    Units,
    /// The primary beam changes by more than 1% across a component that is attenuated at its centre alone.
    Beam,
}

/// A doubt about a call that succeeded. Its text names the remedy, and holds no figure that changes in a fit, so
/// that repeats can be told from news.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Warning {
    kind: WarningKind,
    message: String,
}

impl Warning {
    /// What it is about.
    pub fn kind(&self) -> WarningKind {
        self.kind
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

fn too_low(name: &str) -> Warning {
    let message = format!("{name} is below 1 MHz, but frequencies are in Hz; if it is in GHz, multiply it by 1e9");
    Warning { kind: WarningKind::Units, message }
}

fn in_degrees(name: &str) -> Warning {
    let message = format!(
        "{name} is past its range in radians; if it is in degrees, multiply it by π / 180, which is cittert's deg"
    );
    Warning { kind: WarningKind::Units, message }
}

pub(super) fn about_plan(coverage: &Coverage, beam: Option<&Beam>) -> impl Iterator<Item = Warning> {
    let lowest = coverage.frequencies.as_ref().and_then(|frequencies| frequencies.first().copied());
    let named = [("frequency", lowest), ("the beam's reference_frequency", beam.and_then(Beam::reference_frequency))];
    named
        .into_iter()
        .filter(|(_, value)| value.is_some_and(|value| value < LOWEST_FREQUENCY))
        .map(|(name, _)| too_low(name))
}

/// The largest fraction by which the beam changes across a source that is attenuated at its centre.
pub(super) fn beam_variation(coverage: &Coverage, beam: Option<&Beam>, source: &Source<'_>) -> f64 {
    let ends = [coverage.groups.first(), coverage.groups.last()].into_iter().flatten();
    ends.filter_map(|group| Some(beam?.variation(group.frequency, source))).fold(0.0, f64::max)
}

pub(super) fn about_model(model: &Model<'_>, sky: &Sky<'_>, coverage: &Coverage, beam: Option<&Beam>) -> Vec<Warning> {
    let mut warnings = Vec::new();
    for (index, component) in model.components().iter().enumerate() {
        let any =
            |is_it: &dyn Fn(&Source<'_>) -> bool| sky.sources.iter().skip(index).step_by(sky.components).any(is_it);
        let name = || match sky.components {
            1 => format!("the {:?}", component.kind()),
            _ => format!("component {index} ({:?})", component.kind()),
        };
        if any(&|source| source.inc.abs() > ANGLE_SLACK * PI) {
            warnings.push(in_degrees(&format!("the inc of {}", name())));
        }
        if any(&|source| source.pa.abs() > ANGLE_SLACK * TAU) {
            warnings.push(in_degrees(&format!("the pa of {}", name())));
        }
        if any(&|source| source.spectrum.is_some_and(|(_, reference)| reference < LOWEST_FREQUENCY)) {
            warnings.push(too_low(&format!("the reference_frequency of {}", name())));
        }
        if beam.is_some() && any(&|source| beam_variation(coverage, beam, source) > MOST_BEAM_VARIATION) {
            let message = format!(
                "the primary beam changes by more than 1% across {}, which is attenuated at its centre alone; \
                 use its to_image() to attenuate every pixel where it lies",
                name()
            );
            warnings.push(Warning { kind: WarningKind::Beam, message });
        }
    }
    warnings
}
