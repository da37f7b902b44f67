//! Smeared rows. One that dims the whole field alike is a sharp row with other coefficients, and so can be compressed.

use super::scope::{Scope, Spectra};
use crate::error::Result;
use crate::instrument::{Beam, Instrument, Smear, Swept, dot, sinc};
use crate::plan::engine::{AXIS_TOLERANCE, colour};
use crate::runtime::try_collect;

/// The spectral index up to which a channel's own width is allowed for.
const USUAL_INDEX: f64 = 4.0;

pub(super) struct Dimming {
    table: Vec<Smear>,
    scope: Scope,
    /// That of the field's centre.
    direction: [f64; 3],
}

impl Dimming {
    /// `None` if the instrument smears nothing.
    pub fn new(instrument: &Instrument, scope: Scope, has_w: bool) -> Result<Option<Self>> {
        let direction = instrument.direction(scope.circle.centre, has_w);
        let table = instrument.smears().then(|| try_collect(instrument.smear_table(has_w))).transpose()?;
        Ok(table.map(|table| Self { table, scope, direction }))
    }

    /// The factor by which a row dims everything in the field, if there is one.
    pub fn of_row(&self, setup: u32, beam: Option<&Beam>, baseline: [f64; 3], frequency: f64) -> Option<f64> {
        let (smear, circle) = (&self.table[setup as usize], self.scope.circle);
        let index = (self.scope.spectra == Spectra::Smooth).then_some(USUAL_INDEX);
        let farthest = beam.map_or(0.0, |beam| beam.angle_to(circle.centre) + circle.radius);
        let colours = [smear.stretch(frequency) * colour(index, beam, (frequency, farthest)), 0.0];
        let (mut factor, mut error) = (1.0, 0.0);
        for (axis, sweep) in smear.sweeps(baseline, frequency).into_iter().enumerate() {
            let turns = dot(sweep, self.direction) - dot(sweep, smear.centres[axis]);
            let spread = dot(sweep, sweep).sqrt() * circle.radius;
            error += Swept { centre: turns.abs(), spread, colour: colours[axis] }.error_at_centre();
            factor *= sinc(turns) * smear.loss(axis, sweep);
        }
        (error <= 2.0 * AXIS_TOLERANCE).then_some(factor)
    }
}
