//! Rows of weight 0. They take no part in χ² and limit no model, but are sampled wherever a model can be.

use std::collections::HashMap;
use std::sync::Arc;

use super::data::LONGEST_BASELINE;
use super::{Data, Engine, Job, OwnedData, sort, staging};
use crate::error::Result;
use crate::model::Sky;
use crate::numerics::Samples;
use crate::runtime::{Guarded, try_collect};

/// Rows this many times longer than the longest live one are taken for junk, whose tables could take seconds.
const FARTHEST: f64 = 10.0;

/// The rows that the last model could reach, prepared.
type Prepared = Arc<(Vec<u32>, Engine<'static>)>;

/// In order of baseline length, with the rows that have none last.
pub(super) struct Flagged {
    origin: Vec<u32>,
    u: Vec<f64>,
    v: Vec<f64>,
    frequency: Option<Vec<f64>>,
    prepared: Guarded<Option<Prepared>>,
}

impl Flagged {
    pub fn new(data: &Data<'_>, mut origin: Vec<u32>) -> Result<Self> {
        // The bits of a NaN sort after those of every length.
        origin.sort_unstable_by_key(|&row| (sort::length(data.u[row as usize], data.v[row as usize]).to_bits(), row));
        let pick = |values: &[f64]| try_collect(origin.iter().map(|&row| values[row as usize]));
        let (u, v, frequency) = (pick(data.u)?, pick(data.v)?, data.frequency.map(pick).transpose()?);
        Ok(Self { origin, u, v, frequency, prepared: Guarded::new(None) })
    }

    pub fn restore(&self, data: &mut OwnedData) {
        for (index, row) in self.origin.iter().map(|&row| row as usize).enumerate() {
            (data.u[row], data.v[row]) = (self.u[index], self.v[index]);
            if let (Some(all), Some(own)) = (&mut data.frequency, &self.frequency) {
                all[row] = own[index];
            }
        }
    }

    pub fn memory(&self) -> [usize; 2] {
        let [host, device] =
            self.prepared.with(|prepared| prepared.clone()).map_or([0; 2], |prepared| prepared.1.memory());
        [host + self.origin.len() * if self.frequency.is_some() { 28 } else { 20 }, device]
    }

    /// The rows at which every source of `sky` can be sampled.
    fn within_reach(&self, sky: &Sky<'_>, longest: f64) -> Result<Vec<u32>> {
        let mut rows = try_collect(0..self.origin.len() as u32)?;
        rows.truncate(rows.partition_point(|&row| {
            let length = sort::length(self.u[row as usize], self.v[row as usize]);
            length <= longest && sky.check(|source| source.check_baseline(length)).is_ok()
        }));
        if let Some(frequencies) = &self.frequency {
            let mut verdicts = HashMap::new();
            rows.retain(|&row| {
                let frequency = frequencies[row as usize];
                let defined = || sky.check(|source| source.check_frequencies(Some(&[frequency]))).is_ok();
                frequency > 0.0 && frequency.is_finite() && *verdicts.entry(frequency.to_bits()).or_insert_with(defined)
            });
        }
        Ok(rows)
    }

    /// Writes these rows' samples, or NaN. It may overwrite the live rows, so they must come afterwards.
    pub fn sample(&self, live: &Engine<'_>, sky: &Sky<'_>, samples: Samples<'_>) -> Result<()> {
        if self.origin.is_empty() {
            return Ok(());
        }
        let longest = if live.coverage.longest > 0.0 { FARTHEST * live.coverage.longest } else { LONGEST_BASELINE };
        let rows = self.within_reach(sky, longest)?;
        if rows.len() < self.origin.len() {
            staging::fill_with_nan(samples.target)?;
        }
        let prepared = match self.prepared.with(|prepared| prepared.clone()).filter(|prepared| prepared.0 == rows) {
            Some(prepared) => prepared,
            None => {
                let data = Data { frequency: self.frequency.as_deref(), ..Data::new(&self.u, &self.v) };
                let origin = |row: u32| self.origin[row as usize];
                let engine = sort::prepare_moved(&data, &rows, origin, live.options.clone(), live.meter.clone())?;
                let prepared = Arc::new((rows, engine));
                drop(self.prepared.with(|stale| stale.replace(prepared.clone())));
                prepared
            }
        };
        prepared.1.run(sky, Job::Sample(samples)).map(drop)
    }
}
