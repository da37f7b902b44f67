//! The observation as callers give it, and its checks.

use num_complex::Complex64;

use crate::error::{Result, require};
use crate::model::Precision;
use crate::runtime::try_with_capacity;

/// The rows of an observation. A plan copies them.
///
/// A row of weight 0 is left out of χ² and may hold anything, NaN included. It is still sampled where the model
/// can be, out to ten times the longest live baseline, and is NaN elsewhere.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Data<'a> {
    pub(super) u: &'a [f64],
    pub(super) v: &'a [f64],
    pub(super) vis: Option<&'a [Complex64]>,
    pub(super) weights: Option<&'a [f64]>,
    pub(super) frequency: Option<&'a [f64]>,
}

impl<'a> Data<'a> {
    /// Baselines in wavelengths: enough for a plan that only samples.
    pub fn new(u: &'a [f64], v: &'a [f64]) -> Self {
        Self { u, v, vis: None, weights: None, frequency: None }
    }

    /// Adds the observed visibilities, in Jy. They need weights.
    pub fn vis(self, vis: &'a [Complex64]) -> Self {
        Self { vis: Some(vis), ..self }
    }

    /// Adds the weights, 1 / σ² of the real part and of the imaginary part.
    pub fn weights(self, weights: &'a [f64]) -> Self {
        Self { weights: Some(weights), ..self }
    }

    /// Adds the frequency of each row, in Hz, for cubes, spectral indices and beams that scale.
    pub fn frequency(self, frequency: &'a [f64]) -> Self {
        Self { frequency: Some(frequency), ..self }
    }

    /// Checks every row, and returns the indices of the live ones and of those of weight 0.
    pub(super) fn partition(&self, precision: Precision) -> Result<(Vec<u32>, Vec<u32>)> {
        let rows = self.u.len();
        require!(rows <= u32::MAX as usize, "u has {rows} rows, and a plan holds at most {}", u32::MAX);
        let lengths = [
            ("v", Some(self.v.len())),
            ("vis", self.vis.map(<[_]>::len)),
            ("weights", self.weights.map(<[_]>::len)),
            ("frequency", self.frequency.map(<[_]>::len)),
        ];
        for (name, len) in lengths {
            let len = len.unwrap_or(rows);
            require!(len == rows, "{name} has length {len}, but u has length {rows}");
        }
        require!(self.vis.is_none() || self.weights.is_some(), "vis was given without weights");
        let (mut live, mut dead) = (try_with_capacity(rows)?, Vec::new());
        for row in 0..rows {
            if self.weights.is_some_and(|weights| weights[row] == 0.0) {
                dead.push(row as u32);
            } else {
                self.check_live_row(row, precision)?;
                live.push(row as u32);
            }
        }
        Ok((live, dead))
    }

    fn check_live_row(&self, row: usize, precision: Precision) -> Result<()> {
        let check_range = |name: &str, value: f64| {
            require!(
                precision == Precision::Double || value.abs() <= f32::MAX.into(),
                "{name}[{row}] reaches {value:e}, too large for single precision"
            );
            Ok(())
        };
        if let Some(weight) = self.weights.map(|weights| weights[row]) {
            require!(
                weight > 0.0 && weight.is_finite(),
                "weights[{row}] is {weight}, but must be finite and not negative"
            );
            check_range("weights", weight)?;
            require!(
                precision == Precision::Double || weight >= f32::MIN_POSITIVE.into(),
                "weights[{row}] is {weight:e}, too small for single precision"
            );
        }
        for (name, value) in [("u", self.u[row]), ("v", self.v[row])] {
            require!(value.is_finite(), "{name}[{row}] is {value}");
            require!(value.abs() <= LONGEST_BASELINE, "{name}[{row}] is {value:e} wavelengths, past the limit of 1e15");
        }
        if let Some(vis) = self.vis.map(|vis| vis[row]) {
            require!(vis.is_finite(), "vis[{row}] is {vis}; give the row weight 0 to leave it out");
            check_range("vis", vis.re.abs().max(vis.im.abs()))?;
        }
        if let Some(frequency) = self.frequency.map(|frequency| frequency[row]) {
            require!(
                frequency > 0.0 && frequency.is_finite(),
                "frequency[{row}] is {frequency}, but must be positive and finite"
            );
        }
        Ok(())
    }
}

/// In wavelengths. It is far past any instrument, and keeps squares finite.
pub(crate) const LONGEST_BASELINE: f64 = 1e15;

/// A copy of a plan's rows in their first order, from which an equal plan can be built.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct OwnedData {
    /// In wavelengths.
    pub u: Vec<f64>,
    /// In wavelengths.
    pub v: Vec<f64>,
    /// In Jy, rounded to the plan's precision; 0 in rows of weight 0.
    pub vis: Option<Vec<Complex64>>,
    /// Rounded to the plan's precision. A plan without visibilities keeps only which rows are live, as 1 or 0.
    pub weights: Vec<f64>,
    /// In Hz.
    pub frequency: Option<Vec<f64>>,
}

impl OwnedData {
    /// Borrows the rows for [`Plan::new`](crate::Plan::new).
    pub fn view(&self) -> Data<'_> {
        Data { vis: self.vis.as_deref(), frequency: self.frequency.as_deref(), ..Data::new(&self.u, &self.v) }
            .weights(&self.weights)
    }
}
