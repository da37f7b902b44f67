//! A costly band-limited function, made cheap to read one value at a time.

use std::f64::consts::TAU;

use super::basis::{Basis, COEFFICIENTS};
use crate::error::Result;
use crate::runtime::{try_collect, try_filled};

pub(crate) struct Tabulated {
    pub polynomials: Vec<[f64; COEFFICIENTS]>,
    /// Intervals for each unit of the argument.
    pub scale: f64,
}

impl Tabulated {
    /// `function` from 0 to `end`, where it makes at most `bandwidth` cycles for each unit.
    pub fn new(function: impl Fn(f64) -> f64, bandwidth: f64, end: f64, tolerance: f64) -> Result<Self> {
        let basis = Basis::new(tolerance)?;
        let panels = (TAU * bandwidth * end / basis.panel_phase).min(1e12) as usize + 1;
        let mut polynomials = try_filled([0.0; COEFFICIENTS], panels * basis.intervals_per_panel)?;
        let positions: Vec<f64> = basis.positions(panels).collect();
        let values = try_collect(positions.into_iter().map(|position| function(position * end / panels as f64)))?;
        basis.refine(&values, polynomials.as_flattened_mut());
        Ok(Self { scale: polynomials.len() as f64 / end, polynomials })
    }

    pub fn at(&self, argument: f64) -> f64 {
        let position = argument * self.scale;
        let interval = (position as usize).min(self.polynomials.len() - 1);
        let t = position - interval as f64 - 0.5;
        self.polynomials[interval].iter().rev().fold(0.0, |sum, coefficient| sum * t + coefficient)
    }
}
