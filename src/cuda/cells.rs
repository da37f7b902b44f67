//! Adds up each cell's samples on the device, so that only the sums of a plan with gains cross the bus.

use bytemuck::cast_slice;

use super::arguments::{CellArguments, MOST_IN_LAUNCH, THREADS, WARP};
use super::compile::{Kernels, Program};
use super::context::Context;
use super::memory::DeviceMemory;
use super::stream::Stream;
use crate::error::Result;
use crate::runtime::simd::Real;
use crate::runtime::{counting_sort, try_collect};

/// The rows of each cell, rising.
pub(super) struct Members {
    /// The place of each cell's first row and the number of rows, and then the rows.
    pub memory: DeviceMemory,
    cells: usize,
}

impl Members {
    /// From each row's cell. `None` if the rows have none.
    pub fn new(context: &'static Context, of_rows: &[u32]) -> Result<Option<Self>> {
        let Some(cells) = of_rows.iter().max().map(|&last| last as usize + 1) else { return Ok(None) };
        let (members, starts) = counting_sort(of_rows.iter().map(|&cell| cell as usize).zip(0_u32..), cells)?;
        let starts = try_collect(starts.into_iter().map(|start| start as u32))?;
        let memory = DeviceMemory::holding(context, &[cast_slice(&starts), cast_slice(&members)])?;
        Ok(Some(Self { memory, cells }))
    }

    /// Queues the sums over one piece of the rows.
    ///
    /// # Safety
    /// `arguments` must describe that piece's columns and its samples of `T`, which have been queued, and room for the
    /// sums of every walker.
    pub unsafe fn add_up<T: Real>(&self, arguments: CellArguments, stream: &Stream) -> Result<()> {
        assert_eq!(arguments.count as usize, self.cells, "every cell has a row");
        let (starts, bytes) = (self.memory.address, size_of::<u32>() * (self.cells + 1));
        let arguments = CellArguments { starts, members: starts + bytes as u64, ..arguments };
        let blocks = [self.cells.div_ceil(THREADS / WARP), MOST_IN_LAUNCH.min(arguments.walkers as usize)];
        // SAFETY: the kernel reads only members that lie in the piece, and the caller vouches for the rest.
        unsafe { stream.launch((Program::new::<T>(Kernels::Cells), c"add_up_cells"), blocks, THREADS, &arguments) }
    }
}
