//! Weights that give a continuum its true errors on channels that share their noise.
//!
//! A continuum hardly changes from a channel to the next, so all that the shared noise does is raise the variance of a
//! spectrum's weighted mean, by its *noise width*. Each weight is divided by that, and each row counts for as much less.

use super::setup::Setup;
use super::spectra::in_spectra;
use crate::error::Result;
use crate::rows::{Data, DatasetTotals, sum_of_logarithms};
use crate::runtime::{try_collect, try_filled};

/// The noise width of the spectrum that these rows of `data` make up, in the order of their channels.
pub(super) fn noise_width(data: &Data<'_>, rows: &[u32], setups: &[Setup]) -> f64 {
    let setup = setups.get(data.setup.map_or(0, |setup| setup[rows[0] as usize] as usize));
    let Some(correlations) = setup.map(|setup| setup.correlations).filter(|&both| both != [0.0; 2]) else { return 1.0 };
    let (channel, weights) = (data.channel.unwrap_or_default(), data.weights.unwrap_or_default());
    let (mut total, mut shared, mut recent) = (0.0, 0.0, [(0, 0.0); 2]);
    for &row in rows {
        let (own, root) = (channel[row as usize], weights[row as usize].sqrt());
        for (other, its_root) in recent {
            shared += root * its_root * correlations.get((own - other).wrapping_sub(1) as usize).unwrap_or(&0.0);
        }
        (total, recent) = (total + weights[row as usize], [(own, root), recent[0]]);
    }
    1.0 + 2.0 * shared / total
}

pub(crate) struct Continuum {
    pub weights: Vec<f64>,
    pub datasets: Vec<DatasetTotals>,
}

impl Continuum {
    /// For the `live` rows of `data`, which have passed their checks. `None` if they share no noise, or have no vis.
    pub fn new(data: &Data<'_>, live: &[u32], setups: &[Setup]) -> Result<Option<Self>> {
        let (Some(given), Some(_), Some(_)) = (data.weights, data.vis, data.spectrum) else { return Ok(None) };
        if setups.iter().all(|setup| setup.correlations == [0.0; 2]) {
            return Ok(None);
        }
        let mut weights = try_collect(given.iter().copied())?;
        let (mut datasets, mut own) = (try_filled(DatasetTotals::default(), data.datasets())?, Vec::new());
        for rows in in_spectra(data, live)?.spectra() {
            let share = noise_width(data, rows, setups).recip();
            own.clear();
            own.extend(rows.iter().map(|&row| given[row as usize]));
            rows.iter().for_each(|&row| weights[row as usize] *= share);
            let totals = &mut datasets[data.dataset.map_or(0, |dataset| dataset[rows[0] as usize] as usize)];
            totals.rows += share * rows.len() as f64;
            totals.log_weight += share * sum_of_logarithms(&own);
        }
        Ok(Some(Self { weights, datasets }))
    }
}
