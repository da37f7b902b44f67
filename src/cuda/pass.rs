//! Launches the fused pass of a step, one piece of its rows at a time.

use std::ops::Range;

use super::arguments::{
    Address, Array, CellArguments, PassArguments, ProductArguments, Reduction, SPREAD_THREADS, THREADS,
    WALKERS_TOGETHER,
};
use super::compile::{Kernels, Program};
use super::hankel::Radials;
use super::image::Grids;
use super::layout::{Layout, Region};
use super::products::Tiling;
use super::stream::Stream;
use super::work::Work;
use crate::error::Result;
use crate::numerics::{MOST_PLAIN_TERMS, MOST_TAP_COEFFICIENTS, SUMS, WIDEST};
use crate::objective::{Objective, Sums};
use crate::rows::PerColumn;
use crate::runtime::simd::Real;

pub(super) struct Pass {
    arguments: PassArguments,
    program: Program,
    /// The sums that the step makes: each walker's value, then each term's derivatives. A blank one has no terms.
    /// With a tiling, the sums are the tiling's.
    pub slots: usize,
    pub tiling: Option<Tiling>,
    pub bytes_per_row: usize,
    /// Where a streamed piece of the rows goes.
    pub streamed: Address,
    /// A complex number for each walker and row of a piece, in the sorted order: its cotangents, what it writes
    /// for the host, or its vector of the normal equations.
    pub per_row: Address,
    /// In the region that a gradient returns.
    pub calibration_sums: Address,
    /// The sums of each walker's cells, and their bytes.
    pub cell_sums: (Address, usize),
}

impl Pass {
    pub fn lay_out<'a, T: Real>(work: &Work<'a, T>, radials: &Radials, grids: &Grids, layout: &mut Layout<'a>) -> Self {
        let (step, walkers) = (work.step, work.step.walkers.len());
        let kernels = if work.differentiate { Kernels::Backward } else { Kernels::Forward };
        let tiling = work.products.map(|_| Tiling::new(walkers - 1, work.piece_bytes / 4));
        let cells = if let Objective::Sums(target) = work.objective { target.cells } else { 0 };
        let stages_rows = cells > 0 || (work.objective.rows() > 0 && work.objective.device_array().is_none());
        let vectors = match tiling {
            Some(_) => walkers + 1,
            None => usize::from(stages_rows || grids.adjoints != 0) * walkers,
        };
        let program = Program {
            objective: work.objective.code(),
            widths: step.terms.iter().fold(0, |widths, term| widths | 1 << term.width) & !1,
            compensated: (0..walkers).any(|walker| step.terms_of(walker).len() > MOST_PLAIN_TERMS),
            has_w: work.rows.has_w(),
            calibrated: step.is_calibrated(),
            shaped: step.is_shaped(),
            has_waves: !step.waves.is_empty(),
            smeared: !step.smears.is_empty(),
            keeps_vectors: tiling.is_some(),
            ..Program::new::<T>(kernels)
        };
        let of_terms = if work.differentiate && !step.is_blank() { program.sums() * step.terms.len() } else { 0 };
        let block_sums = if tiling.is_some() { 0 } else { walkers + of_terms };
        let rows_per_block = THREADS * program.rows_per_thread();
        let (streamed, complexes) = (work.rows.streamed_bytes_per_row(), vectors * 2 * size_of::<T>());
        let weight_bytes = tiling.map_or(0, |_| size_of::<T>());
        let bytes_per_row = streamed + complexes + weight_bytes + (8 * block_sums).div_ceil(rows_per_block);
        let longest = work.pieces(bytes_per_row).next().map_or(0, |piece| piece.len());

        let halves = step.windows.iter().flat_map(|window| [&window.taps, &window.slopes]);
        let polynomials = halves.flat_map(|taps| {
            (0..WIDEST / 2).map(|tap| taps.get(tap).unwrap_or(&[0.0; MOST_TAP_COEFFICIENTS]).map(T::of))
        });
        let partial_bytes = tiling.map_or(8 * block_sums * longest.div_ceil(rows_per_block), Tiling::partial_bytes);
        let per_row = if vectors > 0 { layout.scratch.take(complexes * longest) } else { 0 };
        let calibration_sums = layout
            .returned
            .take_packed(usize::from(work.differentiate) * size_of::<[f64; 4]>() * step.calibrations.len());
        let arguments = PassArguments {
            terms: layout.packet.borrow(&step.terms),
            term_starts: layout.packet.borrow(&step.term_starts),
            entries: layout.packet.borrow(&step.entries),
            waves: layout.packet.borrow(&step.waves),
            smears: layout.packet.borrow(step.smears),
            smear_count: step.smears.len() as u32,
            frequencies: layout.packet.borrow(&step.frequencies),
            calibrations: layout.packet.borrow(&step.calibrations),
            datasets: layout.packet.borrow(&step.datasets),
            calibration_sums,
            dataset_count: step.dataset_count() as u32,
            is_blank: step.is_blank().into(),
            windows: layout.packet.copy(&polynomials.collect::<Vec<_>>()),
            radials: radials.tables,
            grids: grids.tables,
            partials: layout.scratch.take(partial_bytes),
            kept_weights: layout.scratch.take(weight_bytes * longest),
            cotangents: if grids.adjoints != 0 { per_row } else { 0 },
            adjoint_grids: grids.adjoints,
            moments: radials.moments,
            first_group: step.groups.start as u32,
            walkers: walkers as u32,
            ..PassArguments::default()
        };
        let streamed = layout.scratch.take(if streamed == 0 {
            0
        } else {
            streamed * longest + PerColumn::<Address>::COUNT * Region::ALIGNMENT
        });
        let slots = tiling.map_or(block_sums, Tiling::slots);
        let cell_bytes = size_of::<Sums>() * walkers * cells;
        let cell_sums = (layout.scratch.take(cell_bytes), cell_bytes);
        Self { arguments, program, slots, tiling, bytes_per_row, streamed, per_row, calibration_sums, cell_sums }
    }

    /// Each term's derivatives, from the slots that follow the walkers' values.
    pub fn of_terms(&self, sums: &[f64]) -> Vec<[f64; SUMS]> {
        let padded = |own: &[f64]| std::array::from_fn(|index| own.get(index).copied().unwrap_or(0.0));
        sums.chunks(self.program.sums()).map(padded).collect()
    }

    /// Queues the pass over one piece, whose columns are at `columns`, and adds its sums to those at `totals`.
    ///
    /// # Safety
    /// The layout must be real, the step sound, its tables and rows queued, and `totals` have room for every slot.
    pub unsafe fn launch<T: Real>(
        &self,
        work: &Work<'_, T>,
        piece: &Range<usize>,
        columns: PerColumn<Address>,
        totals: Address,
        stream: &Stream,
    ) -> Result<()> {
        let mut arguments = PassArguments { columns, rows: piece.len() as u32, ..self.arguments };
        if let Some(array) = work.objective.device_array() {
            let rows = work.objective.rows();
            let first = work.step.walkers.start * rows + if columns.origin == 0 { piece.start } else { 0 };
            (arguments.row_values, arguments.row_stride) =
                (Array::of(array.slice(2 * first..array.len), false), rows as u64);
        } else {
            arguments.columns.origin = 0;
            (arguments.row_values, arguments.row_stride) = (Array::new(self.per_row, T::IS_SINGLE), piece.len() as u64);
        }
        let (blocks, walkers) =
            (piece.len().div_ceil(THREADS * self.program.rows_per_thread()), work.step.walkers.len());
        let (kernel, sets) =
            if work.differentiate { (c"backward", walkers) } else { (c"forward", walkers.div_ceil(WALKERS_TOGETHER)) };
        let reduction = Reduction {
            partials: arguments.partials,
            totals,
            blocks: blocks as u32,
            add: (piece.start != work.step.rows.start).into(),
        };
        // SAFETY: each kernel gets the struct that it declares, and no piece is longer than the one laid out for.
        unsafe {
            stream.launch((self.program, kernel), [blocks, sets], THREADS, &arguments)?;
            if let Some((tiling, products)) = self.tiling.zip(work.products) {
                let vectors = ProductArguments {
                    vectors: self.per_row,
                    weights: arguments.kept_weights,
                    partials: arguments.partials,
                    reals: 2 * piece.len() as u64,
                    differences: products.differences.into(),
                    size: 0,
                };
                return tiling.launch::<T>(vectors, (totals, reduction.add != 0), stream);
            }
            stream.launch((Program::new::<f64>(Kernels::Reduce), c"reduce"), [self.slots, 1], THREADS, &reduction)?;
            if let Objective::Sums(target) = work.objective {
                let cells = CellArguments {
                    columns,
                    samples: self.per_row,
                    sums: self.cell_sums.0,
                    first_row: piece.start as u32,
                    rows: arguments.rows,
                    count: target.cells as u32,
                    walkers: arguments.walkers,
                    differences: target.differences.into(),
                    add: reduction.add,
                    ..CellArguments::default()
                };
                work.rows.members.as_ref().expect("the back end adds up cells").add_up::<T>(cells, stream)?;
            }
            if arguments.adjoint_grids != 0 {
                let blocks = [piece.len().div_ceil(SPREAD_THREADS), walkers];
                stream.launch((self.program, c"spread"), blocks, SPREAD_THREADS, &arguments)?;
            }
        }
        Ok(())
    }
}
