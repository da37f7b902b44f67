//! The Gaussian likelihood, whose normalisation matters once the scale of the weights is fitted.

use std::f64::consts::TAU;

use crate::instrument::Calibration;
use crate::rows::DatasetTotals;

/// −χ² / 2 + Σ ln(w / 2π) over the live rows, with the calibration's weights.
pub(crate) fn log_likelihood(chi2: f64, datasets: &[DatasetTotals], calibration: Calibration<'_>) -> f64 {
    let normalisations = datasets.iter().enumerate().map(|(dataset, totals)| {
        let [.., weight_scale] = calibration.of(dataset);
        totals.log_weight + totals.rows * (weight_scale.ln() - TAU.ln())
    });
    normalisations.sum::<f64>() - 0.5 * chi2
}
