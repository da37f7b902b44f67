//! One step, with all that a lane needs to run it.

use std::ops::Range;

use super::rows::Rows;
use crate::numerics::Step;
use crate::objective::{Objective, Products};
use crate::runtime::simd::Real;
use crate::runtime::{Meter, Team};

/// A kernel cannot be interrupted, so a piece holds this much at most, in the units of `Term::work`.
const MOST_WORK_IN_PIECE: usize = 1 << 33;
/// The rows that fill a large GPU. No piece is cut shorter to bound its work.
const ROWS_THAT_FILL: usize = 1 << 18;

#[derive(Clone, Copy)]
pub(super) struct Work<'a, T: Real> {
    pub step: &'a Step<'a>,
    pub objective: Objective<'a>,
    pub differentiate: bool,
    /// Set if the step makes normal equations in place of the objective's values.
    pub products: Option<Products>,
    pub rows: &'a Rows<'a, T>,
    pub team: Team<'a>,
    pub meter: &'a Meter,
    /// The most that a piece of the rows may take.
    pub piece_bytes: usize,
}

impl<T: Real> Work<'_, T> {
    pub fn pieces(&self, bytes_per_row: usize) -> impl Iterator<Item = Range<usize>> + use<T> {
        let within_work = (MOST_WORK_IN_PIECE / self.step.work_per_row()).max(ROWS_THAT_FILL);
        self.step.pieces((self.piece_bytes / bytes_per_row.max(1)).min(within_work))
    }

    /// Whether the step takes so long that the host should wait for each piece, and ask whether to go on.
    pub fn is_long(&self) -> bool {
        self.step.work_per_row().saturating_mul(self.step.rows.len()) > MOST_WORK_IN_PIECE / 8
    }
}
