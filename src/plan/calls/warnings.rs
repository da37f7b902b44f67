//! Input that can be computed with, but is probably not what was meant.

use std::f64::consts::{PI, TAU};

use crate::error::{Warning, WarningKind};
use crate::instrument::{Instrument, Scene, Whitening};
use crate::model::{Model, Shape, Source};
use crate::plan::compare::{self, Comparison, Observation};
use crate::rows::Coverage;

/// A fit may take an angle this far past its usual range.
const ANGLE_SLACK: f64 = 1.25;
/// Astrometry is never this many fringes out, but an offset in arcsec that is taken as radians is.
const MOST_OFFSET_FRINGES: f64 = 100.0;
/// A wider field's lattice would have more nodes than a plan can have rows.
const MOST_FIELD_FRINGES: f64 = 2e4;
/// In radians of phase.
const MOST_CURVATURE: f64 = 0.01;

fn in_degrees(name: &str) -> Warning {
    let message = format!(
        "{name} is past its range in radians; if it is in degrees, multiply it by π / 180, which is cittert's deg"
    );
    Warning { kind: WarningKind::Units, message }
}

pub(super) fn about_plan(observation: &Observation, comparison: &Comparison) -> Vec<Warning> {
    let (options, coverage) = (&observation.options, &observation.engine.coverage);
    let wants_nodes = options.field().is_some() && !matches!(comparison, Comparison::Absent);
    let uncompressed = compare::refusal(options).filter(|_| wants_nodes).map(|refusal| Warning {
        kind: WarningKind::Field,
        message: format!("{refusal}, so the rows are not compressed"),
    });
    let uneven = comparison.whitening().and_then(about_channels);
    let is_vast = options.field().is_some_and(|field| field.radius * coverage.all.longest > MOST_FIELD_FRINGES);
    let message = "field_radius is too many fringes to compress any rows; if it is in arcsec, multiply it by cittert's \
                   arcsec";
    let vast = is_vast.then(|| Warning { kind: WarningKind::Units, message: message.into() });
    [vast, uncompressed, uneven].into_iter().flatten().collect()
}

fn about_channels(whitening: &Whitening) -> Option<Warning> {
    let message = "the frequencies do not advance evenly from channel to channel of a spectrum, so rows that are no \
                   neighbours are taken as correlated; put the channels along the first axis of u, with each spectral \
                   window in columns of its own, or give each row's spectrum and channel. After averaging channels, \
                   leave out any bin that is not full";
    whitening.is_uneven.then(|| Warning { kind: WarningKind::Channels, message: message.into() })
}

/// The phase that treating a source as flat leaves out, at its edge and on the deepest row.
fn curvature(coverage: &Coverage, instrument: &Instrument, source: &Source<'_>) -> f64 {
    let radius = match source.shape {
        Shape::Picture(picture) => picture.corner(),
        Shape::Disc(disc) => disc.outer_radius(),
        _ => source.bulk_radius(),
    };
    instrument.facet(source.offset).curvature(radius, coverage.all.deepest)
}

pub(super) fn about_dirty_image(frame: &Source<'_>, coverage: &Coverage, instrument: &Instrument) -> Vec<Warning> {
    let message = "the sky's curvature shifts the phase by more than 0.01 rad across the dirty image, which is taken \
                   as flat; to see a source near its edge unblurred, centre a smaller image there";
    let is_curved = coverage.has_w && curvature(coverage, instrument, frame) > MOST_CURVATURE;
    Vec::from_iter(is_curved.then(|| Warning { kind: WarningKind::Curvature, message: message.into() }))
}

pub(super) fn about_model(
    model: &Model<'_>,
    scene: &Scene<'_>,
    coverage: &Coverage,
    instrument: &Instrument,
) -> Vec<Warning> {
    let mut warnings = Vec::new();
    let sky = &scene.sky;
    let first = if sky.walkers() == 0 { &[] } else { sky.of_walker(0) };
    for (index, &Source { component, .. }) in first.iter().enumerate() {
        let any =
            |is_it: &dyn Fn(&Source<'_>) -> bool| (0..sky.walkers()).any(|walker| is_it(&sky.of_walker(walker)[index]));
        let name = || match (first.len(), model.components[component].kind()) {
            (1, kind) => format!("the {kind:?}"),
            (_, kind) => format!("component {component} ({kind:?})"),
        };
        if any(&|source| source.inc.abs() > ANGLE_SLACK * PI) {
            warnings.push(in_degrees(&format!("the inc of {}", name())));
        }
        if any(&|source| source.pa.abs() > ANGLE_SLACK * TAU) {
            warnings.push(in_degrees(&format!("the pa of {}", name())));
        }
        if any(&|source| source.shaping.mode_angle.abs() > ANGLE_SLACK * TAU) {
            warnings.push(in_degrees(&format!("the mode_angle of {}", name())));
        }
        if coverage.has_w && any(&|source| curvature(coverage, instrument, source) > MOST_CURVATURE) {
            let message = format!(
                "the sky's curvature shifts the phase by more than 0.01 rad across {}, which is taken as flat; \
                 cut it into smaller components, or describe it with Points, which are exact",
                name()
            );
            warnings.push(Warning { kind: WarningKind::Curvature, message });
        }
    }
    let offsets = scene.calibrations.iter().flat_map(|calibration| calibration.largest_offsets());
    if offsets.fold(0.0, f64::max) * coverage.all.longest > MOST_OFFSET_FRINGES {
        let message = "the calibration's dra or ddec is over 100 fringes; if it is in arcsec, multiply it by cittert's \
                       arcsec";
        warnings.push(Warning { kind: WarningKind::Units, message: message.into() });
    }
    warnings
}
