//! How far smearing moves an engine's baselines.

use crate::error::Result;
use crate::instrument::{Instrument, Smear, dot};
use crate::rows::{Columns, Coverage};
use crate::runtime::simd::Real;
use crate::runtime::{try_collect, try_filled};

/// Bounds on one axis of smearing, over the rows of one pointing.
#[derive(Clone, Copy, Default)]
pub(super) struct SweepBounds {
    pub longest: f64,
    /// The largest ratio of a sweep to its baseline's length in (u, v).
    pub rate: f64,
    /// The most turns in the loss that an earlier average left.
    pub loss: f64,
    /// The least and the greatest of each coordinate of the centres.
    centres: Option<[[f64; 2]; 3]>,
}

impl SweepBounds {
    /// How far a direction is from the farthest centre.
    pub fn distance_to(&self, direction: [f64; 3]) -> f64 {
        let Some(centres) = self.centres else { return 0.0 };
        let apart = [0, 1, 2].map(|axis| (direction[axis] - centres[axis][0]).max(centres[axis][1] - direction[axis]));
        dot(apart, apart).sqrt()
    }

    fn include(&mut self, centre: [f64; 3]) {
        let known = self.centres.unwrap_or(centre.map(|coordinate| [coordinate; 2]));
        self.centres = Some([0, 1, 2].map(|axis| [known[axis][0].min(centre[axis]), known[axis][1].max(centre[axis])]));
    }
}

pub(crate) struct Sweeps {
    /// See [`Step::smears`](crate::numerics::Step::smears).
    pub(super) table: Vec<Smear>,
    /// For each group, the mean of its channels' widths over their frequency.
    pub(super) stretches: Vec<f64>,
    /// For each of the coverage's pointings.
    pub(super) pointings: Vec<[SweepBounds; 2]>,
    /// The largest of `stretches`.
    pub(super) stretch: f64,
    /// The most that a sub-sample lengthens a baseline by.
    pub lengthening: f64,
}

impl Sweeps {
    /// `None` if the instrument smears nothing.
    pub fn new<T: Real>(
        instrument: &Instrument,
        columns: &Columns<'_, T>,
        coverage: &Coverage,
    ) -> Result<Option<Self>> {
        if !instrument.smears() {
            return Ok(None);
        }
        let mut table = try_collect(instrument.smear_table(coverage.has_w))?;
        table.push(Smear::default());
        let (mut stretches, mut pointings) = (try_filled(0.0, coverage.groups.len())?, Vec::new());
        for extent in &coverage.pointings {
            let (mut bounds, mut last) = ([SweepBounds::default(); 2], table.len() - 1);
            for group in extent.groups.clone() {
                let (rows, frequency) =
                    (coverage.rows_of(&(group..group + 1), &(0..usize::MAX)), coverage.groups[group].frequency);
                for row in rows.clone() {
                    let setup = columns.setup.get(row).map_or(0, |&setup| setup as usize);
                    let Some(smear) = table[..table.len() - 1].get(setup) else { continue };
                    let baseline = [columns.u[row], columns.v[row], columns.w.get(row).copied().unwrap_or(0.0)];
                    let is_new = std::mem::replace(&mut last, setup) != setup;
                    stretches[group] += smear.stretch(frequency) / rows.len() as f64;
                    for (axis, (bounds, sweep)) in bounds.iter_mut().zip(smear.sweeps(baseline, frequency)).enumerate()
                    {
                        // The first two are squares until the end.
                        bounds.longest = bounds.longest.max(dot(sweep, sweep));
                        bounds.rate = bounds.rate.max(dot(sweep, sweep) / (baseline[0].powi(2) + baseline[1].powi(2)));
                        bounds.loss = bounds.loss.max(dot(sweep, smear.losses[axis]).abs());
                        if is_new {
                            bounds.include(smear.centres[axis]);
                        }
                    }
                }
            }
            pointings.push(bounds.map(|own| SweepBounds { longest: own.longest.sqrt(), rate: own.rate.sqrt(), ..own }));
        }
        let lengthening = pointings.iter().map(|[band, time]| 0.5 * (band.longest + time.longest)).fold(0.0, f64::max);
        let stretch = stretches.iter().copied().fold(0.0, f64::max);
        Ok(Some(Self { table, stretches, pointings, stretch, lengthening }))
    }
}
