//! Solving many intervals side by side.

use crate::error::Result;
use crate::instrument::{Calibration, Gains};
use crate::objective::{Network, Solution, Sums};
use crate::plan::compare::observation::Observation;
use crate::rows::Interval;
use crate::runtime::{Team, try_collect, try_with_capacity};

/// A task of fewer cells is not worth a thread's while.
const CELLS_IN_TASK: usize = 512;

pub(super) fn weight_scale(calibration: Calibration<'_>, dataset: u32) -> f64 {
    calibration.of(dataset as usize)[Calibration::WEIGHT_SCALE]
}

/// Runs `work` on every item, with the interval that is its own and that one's index. The intervals repeat.
pub(super) fn each_interval<I: Send, R: Send>(
    Observation { cells, .. }: &Observation,
    items: impl ExactSizeIterator<Item = I>,
    team: Team,
    work: impl Fn(usize, &Interval, I) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let count = cells.intervals.len();
    let mut slots = try_collect(items.enumerate().map(|(index, item)| (index % count, Some(item), None)))?;
    let together = (CELLS_IN_TASK * count / cells.ends.len().max(1)).max(slots.len() / 4096).max(1);
    team.map(slots.chunks_mut(together), |slots| {
        for (index, item, result) in slots {
            *result = item.take().map(|item| work(*index, &cells.intervals[*index], item));
        }
    })?;
    let mut results = try_with_capacity(slots.len())?;
    slots.into_iter().filter_map(|slot| slot.2).try_for_each(|result| result.map(|result| results.push(result)))?;
    Ok(results)
}

pub(super) fn solve_interval<'a>(
    observation: &'a Observation,
    (interval, sums): (&Interval, &[Sums]),
    priors: Option<&Gains>,
    scale: f64,
) -> Result<Solution<'a>> {
    let (cells, own) = (&observation.cells, interval.cells.clone());
    let priors = priors.or(observation.options.instrument.gains.as_ref()).expect("the plan has gains");
    let network =
        Network::new(priors, &cells.antennas[interval.antennas.clone()], &cells.ends[own.clone()], &sums[own], scale)?;
    Solution::of(network)?.ok_or_else(|| observation.engine.overflow())
}
