//! Multiplies vectors on the device in pairs, for the normal equations.
//!
//! The vectors lie one after another: the model, each function of the basis, and the weighted residuals.

use super::arguments::{Address, ProductArguments, Reduction, THREADS, TILE};
use super::compile::{Kernels, Program};
use super::stream::Stream;
use crate::error::Result;
use crate::objective::NormalEquations;
use crate::runtime::simd::Real;

/// About so many blocks fill a large GPU.
const MOST_BLOCKS: usize = 1024;
/// A block with fewer rows than this would spend its time on storing its sums.
const LEAST_ROWS_IN_BLOCK: usize = 64;

/// How the matrix of a basis is cut into tiles, and the rows into blocks.
#[derive(Clone, Copy)]
pub(super) struct Tiling {
    size: usize,
    most_blocks: usize,
}

impl Tiling {
    /// For a basis of `size` functions, with partial sums that take at most about `bytes`.
    pub fn new(size: usize, bytes: usize) -> Self {
        let one = Self { size, most_blocks: 1 };
        Self { most_blocks: (MOST_BLOCKS / one.tiles().count()).min(bytes / one.partial_bytes()).max(1), ..one }
    }

    /// The first row and column of each tile of the lower triangle. The residuals are its last row.
    fn tiles(self) -> impl Iterator<Item = [usize; 2]> {
        (0..=self.size).step_by(TILE).flat_map(|top| (0..=top).step_by(TILE).map(move |left| [top, left]))
    }

    /// The sums that it makes.
    pub fn slots(self) -> usize {
        self.tiles().count() * TILE * TILE
    }

    pub fn partial_bytes(self) -> usize {
        size_of::<f64>() * self.slots() * self.most_blocks
    }

    /// Queues the products, and writes their sums at `totals`, or adds them to what is there.
    ///
    /// # Safety
    /// `arguments` must describe vectors of `T` that have been queued, and room for the partial sums. `totals` must have
    /// room for every slot.
    pub unsafe fn launch<T: Real>(
        self,
        arguments: ProductArguments,
        (totals, add): (Address, bool),
        stream: &Stream,
    ) -> Result<()> {
        let blocks = (arguments.reals as usize).div_ceil(2 * LEAST_ROWS_IN_BLOCK).min(self.most_blocks);
        let arguments = ProductArguments { size: self.size as u32, ..arguments };
        let reduction = Reduction { partials: arguments.partials, totals, blocks: blocks as u32, add: add.into() };
        let kernel = (Program::new::<T>(Kernels::Products), c"multiply");
        // SAFETY: each kernel gets the struct that it declares, and the caller vouches for the arrays.
        unsafe {
            stream.launch(kernel, [blocks, self.tiles().count()], THREADS, &arguments)?;
            stream.launch((Program::new::<f64>(Kernels::Reduce), c"reduce"), [self.slots(), 1], THREADS, &reduction)
        }
    }

    /// Adds the sums in the slots to the lower triangle of `totals`.
    pub fn add(self, slots: &[f64], totals: &mut NormalEquations) {
        for ([top, left], tile) in self.tiles().zip(slots.chunks(TILE * TILE)) {
            for (row, sums) in (top..=self.size).zip(tile.chunks(TILE)) {
                let own = totals.lower_row(row).iter_mut().skip(left);
                own.zip(sums).for_each(|(total, sum)| *total += sum);
            }
        }
    }
}
