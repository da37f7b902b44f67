//! What a plan asks of a device.

use std::ops::Range;

use crate::error::Result;
use crate::model::{Reals, Target};
use crate::numerics::{Adjoint, Drawing, GridLayout, Pixels, Step, Weights};
use crate::objective::{NormalEquations, Objective, Products};
use crate::rows::Columns;
use crate::runtime::{Precision, Team};

/// The bytes of tables in one step.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Budget {
    /// Steps are cut to this, unless one walker on one group needs more.
    pub preferred: usize,
    pub most: usize,
}

/// One device, holding the rows in one precision.
pub(crate) trait Backend: Send + Sync {
    fn budget(&self) -> Budget;

    /// The scratch that transforming an image takes, beside its table.
    fn grid_scratch_bytes(&self, layout: &GridLayout, pixels: Pixels<'_>) -> usize;

    /// Starts a call on this many walkers. Any number of calls may be open at once.
    fn open<'a>(&'a self, walkers: usize, objective: Objective<'a>, team: Team<'a>) -> Result<Box<dyn Session + 'a>>;

    /// Adds a step to the lower triangle of `totals`.
    fn multiply(&self, step: &mut Step<'_>, products: Products, team: Team, totals: &mut NormalEquations)
    -> Result<()>;

    /// Whether it takes [`Objective::Sums`].
    fn adds_up_cells(&self) -> bool;

    fn columns(&self) -> Result<Columns<'static, f64>>;

    /// The bytes held on the host and on the device.
    fn memory(&self) -> [usize; 2];
}

/// One call on one device. A step's arrays are no longer needed when its method returns, unless they are on a GPU.
pub(crate) trait Session {
    /// Adds to each walker's value of the objective. The work may still be running on return.
    fn evaluate(&mut self, step: &mut Step<'_>) -> Result<()>;

    /// Adds to each walker's value, and pulls the objective's cotangent back to the step's terms and tables.
    fn differentiate(&mut self, step: &mut Step<'_>) -> Result<Adjoint>;

    /// Waits for all steps, and returns each walker's value.
    fn finish(&mut self) -> Result<Vec<f64>>;
}

/// Memory on one device for the planes of a cube that the library makes.
pub(crate) trait Planes: Send + Sync {
    /// Makes room for this many pixels, which hold whatever was left there.
    fn resize(&mut self, len: usize, precision: Precision, team: Team) -> Result<()>;

    fn pixels(&self) -> Reals<'_>;

    fn target(&mut self) -> Target<'_>;

    fn draw(&mut self, drawing: &Drawing, team: Team) -> Result<()>;

    /// Fills a plane for each row of `weights`, from an array on its own device with one for each column.
    fn mix_from(&mut self, weights: &Weights, from: Reals<'_>, team: Team) -> Result<()>;

    /// The same, from these planes to such an array.
    fn mix_into(&mut self, weights: &Weights, into: Target<'_>, adds: bool, team: Team) -> Result<()>;

    /// The ordinal of its GPU, or `None` on the host.
    fn gpu(&self) -> Option<usize>;

    fn bytes(&self) -> usize;
}

/// One pass of a [`Whitening`](crate::instrument::Whitening) over some of the [`RowVectors`].
#[derive(Clone, Debug, Default)]
pub(crate) struct WhiteningPass<'a> {
    pub vectors: Range<usize>,
    /// Whether the vectors hold 2 w times their values, as [`Objective::Residuals`] writes them.
    pub is_weighted: bool,
    /// Whether the first of all the vectors is taken from each.
    pub differences: bool,
    /// A factor on the values of each spectrum; empty for none.
    pub scales: &'a [f64],
    /// Whether each vector is left holding the derivatives of its sum by its values, rather than its whitened values.
    pub pulls_back: bool,
}

/// One device, holding a [`Whitening`](crate::instrument::Whitening).
pub(crate) trait Whitener: Send + Sync {
    /// The bytes of vectors that keep the device busy.
    fn preferred_bytes(&self) -> usize;

    /// Lends this many vectors, which hold whatever was left there.
    fn lend<'a>(&'a self, vectors: usize, team: Team<'a>) -> Result<Box<dyn RowVectors + 'a>>;

    /// The bytes held on the host and on the device.
    fn memory(&self) -> [usize; 2];
}

/// Vectors on one device, each with a complex double for each row in the caller's order.
pub(crate) trait RowVectors {
    fn target(&mut self) -> Target<'_>;

    fn values(&self) -> Reals<'_>;

    /// Whitens the live rows in place. Returns Σ |y|² for each vector and each lane of the bundles.
    fn whiten(&mut self, pass: WhiteningPass<'_>) -> Result<&[f64]>;

    /// Adds to the lower triangle of `totals` the products of the vectors that follow the first: a basis, then
    /// residuals.
    fn multiply(&mut self, totals: &mut NormalEquations) -> Result<()>;
}
