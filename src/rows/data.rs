//! The observation as callers give it, and as a plan gives it back.

use num_complex::Complex64;

use super::check::Row;
use super::columns::pick;
use crate::error::{Result, require};
use crate::runtime::{Precision, try_filled, try_with_capacity};

/// The rows of an observation. A plan copies them.
///
/// A row of weight 0 is left out of χ² and may hold anything, NaN included. It is still sampled where the model
/// can be, out to ten times the longest live baseline, and is NaN elsewhere.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Data<'a> {
    pub(crate) u: &'a [f64],
    pub(crate) v: &'a [f64],
    pub(crate) vis: Option<&'a [Complex64]>,
    pub(crate) weights: Option<&'a [f64]>,
    pub(crate) frequency: Option<&'a [f64]>,
}

impl<'a> Data<'a> {
    /// Columns in wavelengths: enough for a plan that only samples.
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

    /// Checks that the columns have one length, and that every live row is finite, with a positive weight and
    /// frequency. A plan does so itself; this is for data that are kept for later.
    pub fn check(&self) -> Result<()> {
        self.check_lengths()?;
        let mut live = (0..self.u.len()).map(|index| (index, self.row(index))).filter(|(_, row)| row.is_live());
        live.try_for_each(|(index, row)| row.check().map_err(|fault| fault.briefly_at(index)))
    }

    fn check_lengths(&self) -> Result<()> {
        let lengths = [
            ("v", Some(self.v.len())),
            ("vis", self.vis.map(<[_]>::len)),
            ("weights", self.weights.map(<[_]>::len)),
            ("frequency", self.frequency.map(<[_]>::len)),
        ];
        let rows = self.u.len();
        for (name, len) in lengths {
            let len = len.unwrap_or(rows);
            require!(len == rows, "{name} has length {len}, but u has length {rows}");
        }
        require!(self.vis.is_none() || self.weights.is_some(), "vis was given without weights");
        Ok(())
    }

    #[inline(always)]
    pub(crate) fn row(&self, index: usize) -> Row {
        Row {
            u: self.u[index],
            v: self.v[index],
            vis: self.vis.map(|vis| [vis[index].re, vis[index].im]),
            weight: self.weights.map(|weights| weights[index]),
            frequency: self.frequency.map(|frequency| frequency[index]),
        }
    }

    pub(super) fn has_groups(&self) -> bool {
        self.frequency.is_some()
    }

    /// Checks every row, and returns the indices of the live ones and of those of weight 0.
    pub(crate) fn partition(&self, precision: Precision) -> Result<(Vec<u32>, Vec<u32>)> {
        let rows = self.u.len();
        require!(rows <= u32::MAX as usize, "u has {rows} rows, and a plan holds at most {}", u32::MAX);
        self.check_lengths()?;
        let (mut live, mut dead) = (try_with_capacity(rows)?, Vec::new());
        for index in 0..rows {
            let row = self.row(index);
            if row.is_live() {
                row.check_for(precision).map_err(|fault| fault.at(fault.column, index))?;
                live.push(index as u32);
            } else {
                dead.push(index as u32);
            }
        }
        Ok((live, dead))
    }

    /// A copy of what sampling needs of these rows: all but their visibilities and weights.
    pub(crate) fn coordinates_of(&self, rows: &[u32]) -> Result<OwnedData> {
        fn copy<T: Copy>(column: Option<&[T]>, rows: &[u32]) -> Result<Option<Vec<T>>> {
            column.map(|column| pick(column, rows, |value| value)).transpose()
        }
        Ok(OwnedData {
            u: pick(self.u, rows, |u| u)?,
            v: pick(self.v, rows, |v| v)?,
            frequency: copy(self.frequency, rows)?,
            ..OwnedData::default()
        })
    }
}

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
        Data { vis: self.vis.as_deref(), weights: Some(&self.weights), ..self.coordinates() }
    }

    pub(crate) fn coordinates(&self) -> Data<'_> {
        Data { frequency: self.frequency.as_deref(), ..Data::new(&self.u, &self.v) }
    }

    pub(crate) fn coordinate_bytes(&self) -> usize {
        8 * (self.u.len() + self.v.len() + self.frequency.as_ref().map_or(0, Vec::len))
    }

    /// `len` rows of weight 0, with these coordinates at `rows` and zeros elsewhere.
    pub(crate) fn spread_out(&self, rows: &[u32], len: usize, observed: bool) -> Result<Self> {
        fn spread<T: Copy + Default>(column: &[T], rows: &[u32], len: usize) -> Result<Vec<T>> {
            let mut all = try_filled(T::default(), len)?;
            rows.iter().zip(column).for_each(|(&row, &value)| all[row as usize] = value);
            Ok(all)
        }
        Ok(Self {
            u: spread(&self.u, rows, len)?,
            v: spread(&self.v, rows, len)?,
            vis: observed.then(|| try_filled(Complex64::ZERO, len)).transpose()?,
            weights: try_filled(0.0, len)?,
            frequency: self.frequency.as_ref().map(|column| spread(column, rows, len)).transpose()?,
        })
    }
}
