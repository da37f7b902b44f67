//! The seam between predicting and comparing. A pass predicts V at each row and hands it to an [`Objective`], which
//! gives a value to add up and a cotangent: the derivatives of that value by the real and imaginary parts of V. A
//! gradient pulls the cotangent back, whatever made it. `kernels/objective.cuh` is the GPU's side of this seam.

use std::ops::Range;

use num_complex::Complex64;

use super::gains::SumsTarget;
use crate::model::{DeviceArray, Output, Reals, Target};
use crate::runtime::simd::*;

/// Where a complex number for each row goes: `rows` of them for each walker, in the caller's order.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RowTarget<'a> {
    pub target: Target<'a>,
    pub rows: usize,
}

impl<'a> RowTarget<'a> {
    /// The target of one walker.
    pub fn of(values: &'a mut [Complex64]) -> Self {
        Self { rows: values.len(), target: Output::from(values).0 }
    }

    pub fn of_walkers(self, walkers: &Range<usize>) -> Self {
        Self { target: self.target.slice(2 * walkers.start * self.rows..2 * walkers.end * self.rows), ..self }
    }

    /// Writes to host memory.
    #[inline(always)]
    pub fn store(self, walker: usize, row: usize, value: [f64; 2]) {
        self.target.store(2 * (walker * self.rows + row), value, false);
    }

    /// Asks for a row that is about to be stored. The rows of a chunk lie far apart in the caller's order.
    #[inline(always)]
    pub fn prefetch(self, walker: usize, row: usize) {
        let place = 2 * (walker * self.rows + row);
        match self.target {
            Target::Single(cells) => prefetch(cells, place..place + 1),
            Target::Double(cells) => prefetch(cells, place..place + 1),
            Target::Device(_) => {}
        }
    }
}

/// A complex number for each row, laid out as in a [`RowTarget`].
#[derive(Clone, Copy, Debug)]
pub(crate) struct Cotangent<'a> {
    pub values: Reals<'a>,
    pub rows: usize,
}

impl<'a> Cotangent<'a> {
    /// The cotangent of one walker.
    pub fn of(values: &'a [Complex64]) -> Self {
        Self { values: Reals::Double(bytemuck::cast_slice(values)), rows: values.len() }
    }

    /// Reads host memory.
    #[inline(always)]
    pub fn at<T: Real>(self, walker: usize, row: usize) -> [T; 2] {
        let place = walker * self.rows + row;
        match self.values {
            Reals::Single(values) => values.as_chunks().0[place].map(|part| T::of(part.into())),
            Reals::Double(values) => values.as_chunks().0[place].map(T::of),
            Reals::Device(_) => unreachable!("a plan copies to the host a cotangent that its back ends cannot read"),
        }
    }
}

/// The objectives that write have the value 0, or NaN if what they wrote is not finite, and no derivatives.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Objective<'a> {
    /// Σ w |V − V_obs|².
    Chi2,
    /// Re Σ c* V, whose cotangent is the given c.
    Projection(Cotangent<'a>),
    /// Writes V.
    Sample(RowTarget<'a>),
    /// Writes the cotangent of χ², 2 w (V − V_obs).
    Residuals(RowTarget<'a>),
    /// Σ (W |V|² − 2 Re D* V), with W in the place of the weights and D in that of V_obs: χ² on nodes, less a constant.
    Quadratic,
    /// Adds to the sums of each row's cell. A GPU writes V, and then adds that up.
    Sums(SumsTarget<'a>),
}

impl<'a> Objective<'a> {
    /// The names that the kernels know the objectives by, in the order of [`Objective::code`].
    pub const NAMES: [&'static str; 5] = ["CHI2", "PROJECTION", "SAMPLE", "RESIDUALS", "QUADRATIC"];

    pub fn code(self) -> usize {
        match self {
            Self::Chi2 => 0,
            Self::Projection(_) => 1,
            Self::Sample(_) | Self::Sums(_) => 2,
            Self::Residuals(_) => 3,
            Self::Quadratic => 4,
        }
    }

    /// The objective of some of the walkers, which it numbers from 0.
    pub fn of_walkers(self, walkers: &Range<usize>) -> Self {
        match self {
            Self::Chi2 | Self::Quadratic => self,
            Self::Projection(Cotangent { values, rows }) => Self::Projection(Cotangent {
                values: values.slice(2 * walkers.start * rows..2 * walkers.end * rows),
                rows,
            }),
            Self::Sample(out) => Self::Sample(out.of_walkers(walkers)),
            Self::Sums(out) => Self::Sums(out.of_walkers(walkers)),
            Self::Residuals(out) => Self::Residuals(out.of_walkers(walkers)),
        }
    }

    pub fn target(self) -> Option<RowTarget<'a>> {
        match self {
            Self::Sample(target) | Self::Residuals(target) => Some(target),
            Self::Chi2 | Self::Quadratic | Self::Projection(_) | Self::Sums(_) => None,
        }
    }

    /// The complex numbers that it reads or writes for each walker.
    pub fn rows(self) -> usize {
        match self {
            Self::Chi2 | Self::Quadratic | Self::Sums(_) => 0,
            Self::Projection(Cotangent { rows, .. })
            | Self::Sample(RowTarget { rows, .. })
            | Self::Residuals(RowTarget { rows, .. }) => rows,
        }
    }

    /// The array that it reads or writes, if that is on a GPU.
    pub fn device_array(self) -> Option<DeviceArray<'a>> {
        if let Self::Projection(cotangent) = self { cotangent.values.on_gpu() } else { self.target()?.target.on_gpu() }
    }
}

/// The terms of χ² for a vector of rows, and their cotangents.
#[inline(always)]
pub(crate) fn chi2<S: Simd, T: Real>(
    predicted: [Vector<S, T>; 2],
    observed: [Vector<S, T>; 2],
    weight: Vector<S, T>,
) -> (Vector<S, T>, [Vector<S, T>; 2]) {
    let (re, im) = (predicted[0] - observed[0], predicted[1] - observed[1]);
    // Weighted first, so that no square underflows unless its term of χ² does.
    let (weighted_re, weighted_im) = (re * weight, im * weight);
    (weighted_re.mul_add(re, weighted_im * im), [weighted_re + weighted_re, weighted_im + weighted_im])
}

/// The terms of χ² for a vector of nodes, and their cotangents. A weight may be 0 or negative, so there is no V_obs.
#[inline(always)]
pub(crate) fn quadratic<S: Simd, T: Real>(
    predicted: [Vector<S, T>; 2],
    weighted: [Vector<S, T>; 2],
    weight: Vector<S, T>,
) -> (Vector<S, T>, [Vector<S, T>; 2]) {
    let (re, im) = (predicted[0].mul_sub(weight, weighted[0]), predicted[1].mul_sub(weight, weighted[1]));
    ((re - weighted[0]).mul_add(predicted[0], (im - weighted[1]) * predicted[1]), [re + re, im + im])
}
