//! What a pass adds up for each cell.

use std::ops::{AddAssign, Range};

use bytemuck::{Pod, Zeroable};
use num_complex::Complex64;

use crate::model::{Output, Target};

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Sums {
    /// Σ w V_obs V*.
    pub overlap: Complex64,
    /// Σ w |V|².
    pub power: f64,
}

impl Sums {
    const REALS: usize = 3;

    #[inline(always)]
    pub fn of_row(predicted: Complex64, observed: Complex64, weight: f64) -> Self {
        let weighted = predicted * weight;
        Self { overlap: observed * weighted.conj(), power: weighted.re * predicted.re + weighted.im * predicted.im }
    }

    /// Those of the model times a factor.
    #[inline(always)]
    pub fn under(self, factor: Complex64) -> Self {
        Self { overlap: factor.conj() * self.overlap, power: factor.norm_sqr() * self.power }
    }

    pub fn is_finite(self) -> bool {
        self.overlap.is_finite() && self.power.is_finite()
    }
}

impl AddAssign for Sums {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        self.overlap += other.overlap;
        self.power += other.power;
    }
}

/// Where the sums of so many `cells` go, walker after walker, on the host.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SumsTarget<'a> {
    target: Target<'a>,
    pub cells: usize,
    /// Whether each row's observation is first taken from its prediction, which keeps the digits of a small difference.
    pub differences: bool,
}

impl<'a> SumsTarget<'a> {
    pub fn new(sums: &'a mut [Sums], cells: usize, differences: bool) -> Self {
        Self { target: Output::from(bytemuck::cast_slice_mut::<_, f64>(sums)).0, cells, differences }
    }

    pub fn of_walkers(self, walkers: &Range<usize>) -> Self {
        let len = Sums::REALS * self.cells;
        Self { target: self.target.slice(walkers.start * len..walkers.end * len), ..self }
    }

    /// Adds `reals` to the sums' own, from the `first` on.
    pub fn add_reals(self, first: usize, reals: &[f64]) {
        self.target.store(first, reals.iter().copied(), true);
    }

    /// No two threads may add to one cell.
    #[inline(always)]
    pub fn add(self, walker: usize, cell: u32, sums: Sums) {
        let place = Sums::REALS * (walker * self.cells + cell as usize);
        self.target.store(place, [sums.overlap.re, sums.overlap.im, sums.power], true);
    }
}
